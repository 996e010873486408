package header

import (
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

func newNames(end btf.ID) names {
	return names{map[btf.ID]string{}, map[enumerator]string{}, make([]bool, end)}
}

func (n *names) rename(t *typegraph.Type, name string) {
	if name != t.Name {
		n.ofType[t.ID], n.isRenamed[t.ID] = name, true
	}
}

// chooseOrdinary names the typedefs and enumerators that pass a test. It goes in the order of the table, so that the first
// of a name keeps it. It reads the table through a graph of its own, so it can run while the header is planned.
func (n *names) chooseOrdinary(source *typegraph.Source, isWanted func(btf.ID) bool) {
	const typesPerName = 3
	g, ordinary := source.NewGraph(), make(namespace, source.Table.End()/typesPerName)
	// The compiler's own type of this name has another size on BPF.
	ordinary["__builtin_va_list"] = 1
	for id, record := range source.Table.All() {
		if record.Kind() != btf.Typedef && !record.Kind().IsEnum() || !isWanted(id) {
			continue
		}
		g.Reset()
		t := g.At(typegraph.Place{ID: id})
		if t.Kind == typegraph.Typedef {
			n.rename(t, ordinary.take(identifier(t.Name, "__unnamed")))
		}
		for i, it := range t.Items() {
			if name := ordinary.take(identifier(it.Name, "__unnamed")); name != it.Name {
				n.ofEnumerator[enumerator{id, i}], n.isRenamed[id] = name, true
			}
		}
	}
}

// chooseTags names structs, unions and enums, which must be in the order of the table. A declaration shares the name
// of a definition of its kind.
func (n *names) chooseTags(tagged []*typegraph.Type, uses []uint8) {
	tags, kindOf := make(namespace, len(tagged)), make(map[string]typegraph.Kind, len(tagged))
	var declarations []*typegraph.Type
	for _, t := range tagged {
		if t.Is(typegraph.Declared) {
			declarations = append(declarations, t)
		} else if t.Name != "" || uses[t.ID] > 1 {
			name := tags.take(identifier(t.Name, "__unnamed_enum"))
			kindOf[name] = t.Kind
			n.rename(t, name)
		}
	}
	for _, t := range declarations {
		name := identifier(t.Name, "__unnamed")
		if kindOf[name] != t.Kind {
			name = tags.take(name)
			kindOf[name] = t.Kind
		}
		n.rename(t, name)
	}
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
