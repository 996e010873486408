package header

import (
	"slices"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/internal/typegraph"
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
func chooseNames(all []*typegraph.Type, state, uses []uint8) names {
	n := names{map[btf.ID]string{}, map[enumerator]string{}, make([]bool, len(state))}
	planned, ordinaryCount := make([]*typegraph.Type, len(state)), 0
	for _, t := range all {
		if t.Kind != typegraph.Void && state[t.ID] != 0 {
			if planned[t.ID] = t; t.Kind == typegraph.Enum {
				ordinaryCount += len(t.Items())
			}
		}
	}
	planned = slices.DeleteFunc(planned, func(t *typegraph.Type) bool { return t == nil })
	tags, ordinary := make(namespace, len(planned)), make(namespace, ordinaryCount+len(planned)/4)
	// The compiler's own type of this name has another size on BPF.
	ordinary["__builtin_va_list"] = 1
	kindOf := make(map[string]typegraph.Kind, len(planned))
	var declarations []*typegraph.Type
	rename := func(t *typegraph.Type, name string) {
		if name != t.Name {
			n.ofType[t.ID], n.isRenamed[t.ID] = name, true
		}
	}
	for _, t := range planned {
		switch {
		case t.Kind == typegraph.Typedef:
			rename(t, ordinary.take(identifier(t.Name, "__unnamed")))
		case t.Is(typegraph.Declared) || t.Kind == typegraph.Enum && len(t.Items()) == 0:
			declarations = append(declarations, t)
		case t.Name != "" || uses[t.ID] > 1:
			name := tags.take(identifier(t.Name, "__unnamed_enum"))
			kindOf[name] = t.Kind
			rename(t, name)
		}
		for i := 0; t.Kind == typegraph.Enum && i < len(t.Items()); i++ {
			stored := t.Items()[i].Name
			if name := ordinary.take(identifier(stored, "__unnamed")); name != stored {
				n.ofEnumerator[enumerator{t.ID, i}], n.isRenamed[t.ID] = name, true
			}
		}
	}
	for _, t := range declarations {
		name := identifier(t.Name, "__unnamed")
		if kindOf[name] != t.Kind {
			name = tags.take(name)
			kindOf[name] = t.Kind
		}
		rename(t, name)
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
