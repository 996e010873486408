package loader

import (
	abi "debug/elf"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

// Definition is a symbol of an object. The zero value is none.
type Definition struct {
	Object *Object
	Index  int
}

// Symbol returns the definition's entry in the symbol table.
func (d Definition) Symbol() elf.Symbol { return d.Object.exported().symbols.At(d.Index) }

// Label is the name, with its version.
func (d Definition) Label() string {
	e := d.Object.exported()
	return e.symbols.NameAt(d.Index) + e.versions.Suffix(d.Index)
}

// Scope is the objects of a space, ready for lookups from any thread.
type Scope struct {
	space *Space
	// members is flat, since one lookup asks the Bloom filters of dozens of objects.
	members []member
}

type member struct {
	*exports
	object *Object
}

// Scope reads the objects' hash tables.
func (s *Space) Scope() *Scope {
	scope := &Scope{s, make([]member, 0, len(s.Objects))}
	for _, o := range s.Objects {
		if e := o.exported(); e.hash != nil {
			scope.members = append(scope.members, member{e, o})
		}
	}
	return scope
}

// Lookup returns the definition that an object's import is bound to: the first in the scope that suits it.
func (s *Scope) Lookup(by *Object, wanted *Import) Definition {
	for i := range s.members {
		m := &s.members[i]
		if !m.hash.MayHold(wanted.hash) || wanted.Has(Copied) && m.object == by {
			continue
		}
		if index := m.find(wanted, s.space.Libc); index != 0 {
			return Definition{m.object, index}
		}
	}
	// musl dropped its large-file names, such as open64, and binds them to the plain ones for old programs.
	if plain := strings.Replace(wanted.Name, "64", "", 1); s.space.Libc == Musl && hasLargeFileName(wanted.Name, plain) {
		return s.Lookup(by, &Import{Name: plain, Use: wanted.Use, hash: elf.GNUHash(plain)})
	}
	return Definition{}
}

const largeFileFunctions = " aio_cancel aio_error aio_fsync aio_read aio_return aio_suspend aio_write alphasort creat fallocate" +
	" fgetpos fopen freopen fseeko fsetpos fstat fstatat fstatfs fstatvfs ftello ftruncate ftw getdents getrlimit glob globfree" +
	" lio_listio lockf lseek lstat mkostemp mkostemps mkstemp mkstemps mmap nftw open openat posix_fadvise posix_fallocate pread" +
	" preadv prlimit pwrite pwritev readdir scandir sendfile setrlimit stat statfs statvfs tmpfile truncate versionsort" +
	" __fxstat __fxstatat __lxstat __xstat "

func hasLargeFileName(name, plain string) bool {
	return name == "readdir64_r" || name == plain+"64" && strings.Contains(largeFileFunctions, " "+plain+" ")
}

// find returns the index of the module's symbol that suits an import, or 0.
func (e *exports) find(wanted *Import, libc Libc) (found int) {
	var fallback int
	e.hash.Find(wanted.Name, wanted.hash, func(index int) bool {
		if !e.defines(index, wanted, libc) {
			return false
		}
		switch e.fit(index, wanted.Version, libc) {
		case fits:
			found = index
		case fitsIfNoOther:
			fallback = index
		}
		return found != 0
	})
	if found == 0 {
		return fallback
	}
	return found
}

// defines reports whether a symbol has the wanted name, and is of a kind that others may bind to.
func (e *exports) defines(index int, wanted *Import, libc Libc) bool {
	if index >= e.symbols.Len() {
		return false
	}
	var s elf.Symbol
	e.symbols.Read(index, &s)
	names := e.symbols.Names()
	end := uint64(s.NameOffset) + uint64(len(wanted.Name))
	if end >= uint64(len(names)) || names[end] != 0 || cursor.Borrow(names[s.NameOffset:end]) != wanted.Name {
		return false
	}
	if s.IsUndefined() {
		// A program that takes a function's address makes its PLT entry stand for it, except in calls.
		return s.Value != 0 && s.IsFunction() && !wanted.Has(Called) && libc != Bionic
	}
	return IsExported(&s) && (libc != Musl || s.Type() != abi.STT_GNU_IFUNC)
}

// IsExported reports whether a loader would bind other modules' references to a dynamic symbol.
func IsExported(s *elf.Symbol) bool {
	visibility := abi.ST_VISIBILITY(s.Other)
	isVisible := s.Binding() != abi.STB_LOCAL && visibility != abi.STV_HIDDEN && visibility != abi.STV_INTERNAL
	hasValue := s.Value != 0 || s.IsAbsolute() || s.Type() == abi.STT_TLS
	return !s.IsUndefined() && isVisible && hasValue && s.Type() != abi.STT_SECTION && s.Type() != abi.STT_FILE
}

type fit uint8

const (
	misfits fit = iota
	fitsIfNoOther
	fits
)

// fit compares a definition's version with the one that is asked for, which may be none.
func (e *exports) fit(symbol int, wanted *elf.Version, libc Libc) fit {
	const global, oldest = 1, 2
	index, isHidden := e.versions.Index(symbol)
	isDefaultWanted := libc == Musl || libc == Bionic && wanted == nil
	switch {
	case !e.versions.IsPresent(), isDefaultWanted && !isHidden:
		return fits
	case isDefaultWanted:
		return misfits
	case wanted == nil && index <= oldest: // a reference from before the library had versions
		return fits
	case wanted == nil && !isHidden:
		return fitsIfNoOther
	case wanted == nil:
		return misfits
	case index <= global && !isHidden:
		return fits
	}
	if version := e.versions.Numbered(index); version.Hash == wanted.Hash && version.Name == wanted.Name {
		return fits
	}
	return misfits
}

// Bind returns the definition of each of an object's Imports.
func (s *Scope) Bind(o *Object) []Definition {
	definitions := make([]Definition, len(o.Imports()))
	s.bind(o, definitions)
	return definitions
}

// boundBefore is the outcome of binding a module in some space. In any other that has the same
// providers, all that was found then is found again, and only the rest need be looked up.
type boundBefore struct {
	libc      Libc
	providers []*Module
	// undefined leaves out the weak imports.
	undefined []*Import
}

// bind looks every import up, and fills in definitions unless that is nil.
func (s *Scope) bind(o *Object, definitions []Definition) *boundBefore {
	imports, b := o.Imports(), &boundBefore{libc: s.space.Libc}
	for i := range imports {
		isWeak := imports[i].Has(Weak)
		if isWeak && definitions == nil {
			continue
		}
		d := s.Lookup(o, &imports[i])
		if definitions != nil {
			definitions[i] = d
		}
		switch {
		case isWeak:
		case d.Object == nil:
			b.undefined = append(b.undefined, &imports[i])
		case !slices.Contains(b.providers, d.Object.Module):
			b.providers = append(b.providers, d.Object.Module)
		}
	}
	o.lastBound.Store(b)
	return b
}

// undefined returns the imports of an object that nothing defines, apart from the weak ones.
func (s *Scope) undefined(o *Object) []*Import {
	isOutOfScope := func(m *Module) bool { provider := s.space.byModule[m]; return provider == nil || !provider.isInScope }
	before := o.lastBound.Load()
	if before == nil || before.libc != s.space.Libc || slices.ContainsFunc(before.providers, isOutOfScope) {
		before = s.bind(o, nil)
	}
	return slices.DeleteFunc(slices.Clone(before.undefined), func(i *Import) bool { return s.Lookup(o, i).Object != nil })
}

// Definitions returns every exported symbol whose name matches, in the order of the scope.
func (s *Scope) Definitions(matches func(name string) bool) (found []Definition) {
	for _, m := range s.members {
		for i := 1; i < m.symbols.Len(); i++ {
			if symbol := m.symbols.At(i); IsExported(&symbol) && matches(m.symbols.Name(&symbol)) {
				found = append(found, Definition{m.object, i})
			}
		}
	}
	return found
}

// OwnReference returns the definition that an object's references to a symbol of its own are bound to, which another
// object may interpose. It returns none if the object's relocations do not name the symbol.
func (s *Scope) OwnReference(d Definition) Definition {
	o, symbol := d.Object, d.Symbol()
	use, dynamic := o.symbolUses()[d.Index], o.File.Dynamic()
	switch isSymbolic := dynamic.Has(abi.DT_SYMBOLIC) || dynamic.HasFlag(abi.DT_FLAGS, uint64(abi.DF_SYMBOLIC)); {
	case use == 0 || use.Has(Copied):
		return Definition{}
	case s.space.Libc != Musl && (isSymbolic || abi.ST_VISIBILITY(symbol.Other) == abi.STV_PROTECTED):
		return d
	}
	return s.First(d)
}

// First returns the definition that a reference to another's name and version is bound to: that one, unless it is interposed.
func (s *Scope) First(d Definition) Definition {
	e := d.Object.exported()
	own := Import{Name: e.symbols.NameAt(d.Index), Use: Called}
	if index, _ := e.versions.Index(d.Index); index > 1 {
		own.Version = e.versions.Numbered(index)
	}
	own.hash = elf.GNUHash(own.Name)
	return s.Lookup(d.Object, &own)
}
