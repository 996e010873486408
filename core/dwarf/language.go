package dwarf

// Language is a family of source languages that describe their types alike.
type Language uint8

// The families.
const (
	NoLanguage Language = iota
	Assembly
	C
	CPP
	Go
	Rust
	D
	Zig
	// CountsFromOne stands for Ada, COBOL, Fortran, Pascal, Modula, PL/I and Julia (DWARF 5, table 7.17).
	CountsFromOne
	OtherLanguage
)

// familyOf reads a DW_LANG_ code.
func familyOf(code uint64) Language {
	switch code {
	case 0x31, 0x8001:
		return Assembly
	case 0x01, 0x02, 0x0c, 0x1d, 0x2c, 0x3e:
		return C
	case 0x04, 0x19, 0x1a, 0x21, 0x2a, 0x2b, 0x3a:
		return CPP
	case 0x16:
		return Go
	case 0x1c:
		return Rust
	case 0x13:
		return D
	case 0x27:
		return Zig
	case 0x03, 0x05, 0x06, 0x07, 0x08, 0x09, 0x0a, 0x0d, 0x0e, 0x0f, 0x17, 0x1f, 0x22, 0x23, 0x2d, 0x2e, 0x2f, 0x3f:
		return CountsFromOne
	}
	return OtherLanguage
}

// Language is the unit's own. dwz gives a partial unit none, so that has the language of the first unit that imports it.
func (u *Unit) Language() Language {
	if own := u.Info().language; own != NoLanguage {
		return own
	} else if user := u.File.user.Load(); user != nil {
		return user.importedLanguages()[u]
	}
	return u.File.importedLanguages()[u]
}

// passLanguages follows the imports that dwz puts first among a root's children.
func (f *File) passLanguages() map[*Unit]Language {
	passed := map[*Unit]Language{}
	for _, first := range f.Units() {
		language := first.Info().language
		for pending := []*Unit{first}; len(pending) > 0 && language != NoLanguage; pending = pending[1:] {
			w := pending[0].Walk()
			for w.Next(); w.Next() && w.Tag == TagImportedUnit; {
				if root, ok := w.Follow(AttrImport); ok && passed[root.Unit] == NoLanguage {
					passed[root.Unit], pending = language, append(pending, root.Unit)
				}
			}
		}
	}
	return passed
}
