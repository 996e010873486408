package header

import (
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/btf"
)

// names holds the names that differ from the table's. A kernel has several types of one name, and C allows one, so the later
// ones get the suffixes ___2, ___3 and so on, which CO-RE ignores.
type names struct {
	ofType       map[btf.ID]string
	ofEnumerator map[enumerator]string
	// isRenamed spares most types a look in those maps.
	isRenamed []bool
}

type enumerator struct {
	enum  btf.ID
	index int
}

// namespace counts the uses of each name.
type namespace map[string]int

func (n namespace) take(name string) string {
	for count := n[name]; count > 0; count = n[name] {
		n[name]++
		name += "___" + strconv.Itoa(count+1)
	}
	n[name] = 1
	return name
}

// chooseNames goes in the order of the table, so that the first type of a name keeps it.
func chooseNames(t *btf.Table, state, uses []uint8) names {
	const usualNamesPerType = 3
	n := names{map[btf.ID]string{}, map[enumerator]string{}, make([]bool, t.End())}
	tags, ordinary := make(namespace, t.End()/8), make(namespace, t.End()/usualNamesPerType)
	// The compiler's own type of this name has another size on BPF.
	ordinary["__builtin_va_list"] = 1
	keywordOf := map[string]btf.Kind{}
	var declarations []btf.ID
	rename := func(id btf.ID, name string) {
		if name != t.Name(id) {
			n.ofType[id], n.isRenamed[id] = name, true
		}
	}
	for id, typ := range t.All() {
		switch {
		case state[id] == 0:
		case typ.Kind() == btf.Typedef:
			rename(id, ordinary.take(identifier(t.Name(id), "__unnamed")))
		case typ.IsDeclaration():
			declarations = append(declarations, id)
		case typ.NameOffset() != 0 || uses[id] > 1:
			name := tags.take(identifier(t.Name(id), "__unnamed_enum"))
			keywordOf[name] = btf.TagKind(typ)
			rename(id, name)
		}
		for i := 0; state[id] != 0 && typ.Kind().IsEnum() && i < typ.Len(); i++ {
			stored := t.String(typ.ItemName(i))
			if name := ordinary.take(identifier(stored, "__unnamed")); name != stored {
				n.ofEnumerator[enumerator{id, i}], n.isRenamed[id] = name, true
			}
		}
	}
	for _, id := range declarations {
		name := identifier(t.Name(id), "__unnamed")
		if kind := btf.TagKind(t.Type(id)); keywordOf[name] != kind {
			name = tags.take(name)
			keywordOf[name] = kind
		}
		rename(id, name)
	}
	return n
}

// identifier makes a name safe to put in C source. Those of Rust, C++ and Go types have other characters, and may be keywords.
func identifier(name, ifEmpty string) string {
	if name == "" {
		return ifEmpty
	} else if isKeyword(name) {
		return name + "_"
	}
	for i := range len(name) {
		if !isIdentifierByte(name[i]) {
			return identifier(strings.Map(replaceOther, name), "")
		}
	}
	if name[0] <= '9' {
		return "_" + name
	}
	return name
}

func isIdentifierByte(c byte) bool { return c|0x20-'a' < 26 || c == '_' || c-'0' < 10 }

func replaceOther(r rune) rune {
	if r < 0x80 && isIdentifierByte(byte(r)) {
		return r
	}
	return '_'
}

func isKeyword(name string) bool {
	switch name {
	case "auto", "break", "case", "char", "const", "continue", "default", "do", "double", "else", "enum", "extern", "float", "for",
		"goto", "if", "inline", "int", "long", "register", "restrict", "return", "short", "signed", "sizeof", "static", "struct",
		"switch", "typedef", "union", "unsigned", "void", "volatile", "while", "asm", "typeof":
		return true
	}
	return false
}
