package types

import (
	"slices"
	"sort"
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
)

// MaxDepth bounds the nesting of scopes, of types held by value, and of
// typedefs, pointers and arrays. C++ promises 256 levels of each.
const MaxDepth = 1024

type scope struct {
	start, end dwarf.DIEOffset
	parent     int32
}

func languageOf(d dwarf.DIE) Language {
	switch d.Unit.Language() {
	case dwarf.C:
		return C
	case dwarf.Go:
		return Go
	case dwarf.Rust:
		return Rust
	}
	return CPP
}

// IsRecord reports whether a tag is that of a struct, a class or a union.
func IsRecord(tag dwarf.Tag) bool {
	return tag == dwarf.TagStructureType || tag == dwarf.TagClassType || tag == dwarf.TagUnionType
}

func isScoped(tag dwarf.Tag) bool {
	return IsRecord(tag) || tag == dwarf.TagTypedef || tag == dwarf.TagEnumerationType
}

func isScope(tag dwarf.Tag) bool {
	isNamespace := tag == dwarf.TagNamespace || tag == dwarf.TagModule
	return isNamespace || IsRecord(tag) || tag == dwarf.TagSubprogram || tag == dwarf.TagEnumerationType
}

// indexScopes keeps only the scopes that hold a type: most functions and classes hold none.
func indexScopes(u *dwarf.Unit) (scopes []scope) {
	type openScope struct {
		start dwarf.DIEOffset
		depth int
		index int32
	}
	var open []openScope
	listed := 0 // how many of open are in scopes
	for w := u.Walk(); w.Next(); {
		for len(open) > 0 && open[len(open)-1].depth >= w.Depth {
			if listed == len(open) {
				listed--
				scopes[open[listed].index].end = w.Offset
			}
			open = open[:len(open)-1]
		}
		for ; isScoped(w.Tag) && listed < len(open); listed++ {
			parent := int32(-1)
			if listed > 0 {
				parent = open[listed-1].index
			}
			open[listed].index = int32(len(scopes))
			scopes = append(scopes, scope{open[listed].start, u.End, parent})
		}
		if w.HasChildren && isScope(w.Tag) && len(open) < MaxDepth {
			open = append(open, openScope{start: w.Offset, depth: w.Depth})
		}
	}
	return scopes
}

// enclosing returns the scope that a type or a scope is declared in, if any. C and Go have none.
func (c *Catalog) enclosing(d dwarf.DIE) (dwarf.DIE, bool) {
	if declaration, ok := d.Follow(dwarf.AttrSpecification); ok {
		d = declaration
	}
	// Zig keeps entries flat, and links each declaration to its container.
	if d.Unit.Language() == dwarf.Zig {
		return d.Follow(dwarf.AttrZigParent)
	}
	if language := languageOf(d); language == C || language == Go || c.scopes[d.Unit] == nil {
		return dwarf.DIE{}, false
	}
	scopes := c.scopes[d.Unit]()
	i := sort.Search(len(scopes), func(i int) bool { return scopes[i].start >= d.Offset }) - 1
	for i >= 0 && scopes[i].end <= d.Offset {
		i = int(scopes[i].parent)
	}
	if i < 0 {
		return dwarf.DIE{}, false
	}
	parent, err := d.Unit.DIEAt(scopes[i].start)
	return parent, err == nil
}

// qualified returns a type's name within its scopes, or "" if it has none.
func (c *Catalog) qualified(d dwarf.DIE) string {
	s := speller{catalog: c}
	return s.qualified(d)
}

func (s *speller) qualified(d dwarf.DIE) string {
	name := s.ownName(d)
	parent, ok := s.catalog.enclosing(d)
	if name == "" || !ok {
		return name
	}
	parts := []string{name}
	for ; ok && len(parts) < MaxDepth && s.spend(); parent, ok = s.catalog.enclosing(parent) {
		parts = append(parts, s.scopeName(parent))
	}
	slices.Reverse(parts)
	separator := "::"
	if language := d.Unit.Language(); language == dwarf.D || language == dwarf.Zig {
		separator = "."
	}
	name = strings.Join(parts, separator)
	s.catalog.env.Meter.Spend(len(name))
	return name
}

func (s *speller) scopeName(d dwarf.DIE) string {
	switch name := s.ownName(d); {
	case d.Tag == dwarf.TagSubprogram:
		return name + "()"
	case name != "":
		return name
	case d.Tag == dwarf.TagNamespace:
		return "(anonymous namespace)"
	}
	return "(unnamed)"
}

// bareName drops a name's scopes and template arguments: "a::b<c::d>" gives "b", and "pkg/a.B" gives "B".
func bareName(name string) string {
	start, end := bareRange(name)
	return name[start:end]
}

func bareRange(name string) (start, end int) {
	end, depth := len(name), 0
	for i, letter := range []byte(name) {
		switch letter {
		case '<', '[':
			if depth++; depth == 1 {
				end = i
			}
		case '>', ']':
			depth--
		case ':', '.':
			if depth == 0 {
				start, end = i+1, len(name)
			}
		}
	}
	return start, end
}
