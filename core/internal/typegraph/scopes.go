package typegraph

import (
	"slices"
	"sort"
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/work"
)

// scope is an entry that encloses some type.
type scope struct {
	start, end dwarf.DIEOffset
	parent     int32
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
		for ; KindOf(w.Tag).IsScoped() && listed < len(open); listed++ {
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

func isScope(tag dwarf.Tag) bool {
	kind := KindOf(tag)
	return kind.IsTagged() || kind == Namespace || kind == Subprogram || tag == dwarf.TagModule
}

func (s *Source) scopesOf(u *dwarf.Unit) []scope {
	get, ok := s.scopes.Load(u)
	if !ok {
		get, _ = s.scopes.LoadOrStore(u, work.Once(func() []scope { return indexScopes(u) }))
	}
	return get.(func() []scope)()
}

// enclosing returns the scope that a type or a scope is declared in, or void. C and Go have none.
func (t *Type) enclosing() *Type {
	g, d := t.graph, t.DIE
	if language := t.Language(); language == dwarf.C || language == dwarf.Go || !d.Valid() {
		return g.void()
	} else if declaration, ok := d.Follow(dwarf.AttrSpecification); ok {
		d = declaration
	}
	if t.Language() == dwarf.Zig { // which keeps entries flat, and links each declaration to its container
		parent, _ := d.Follow(dwarf.AttrZigParent)
		return g.Of(parent)
	}
	scopes := g.scopesOf(d.Unit)
	i := sort.Search(len(scopes), func(i int) bool { return scopes[i].start >= d.Offset }) - 1
	for i >= 0 && scopes[i].end <= d.Offset {
		i = int(scopes[i].parent)
	}
	if i < 0 {
		return g.void()
	}
	return g.mention(d.Unit, uint64(scopes[i].start)).resolved()
}

// QualifiedName returns a type's name within its scopes, or "" if it has none.
func (t *Type) QualifiedName() string { return new(speller).qualified(t) }

func (s *speller) qualified(t *Type) string {
	name := s.ownName(t)
	if name == "" {
		return ""
	}
	parts := []string{name}
	for parent := t.enclosing(); parent.Kind != Void && len(parts) < MaxDepth && s.spend(); parent = parent.enclosing() {
		parts = append(parts, s.scopeName(parent))
	}
	slices.Reverse(parts)
	separator := "::"
	if language := t.Language(); language == dwarf.D || language == dwarf.Zig {
		separator = "."
	}
	name = strings.Join(parts, separator)
	t.graph.Meter.Spend(len(name))
	return name
}

func (s *speller) scopeName(t *Type) string {
	switch name := s.ownName(t); {
	case t.Kind == Subprogram:
		return name + "()"
	case name != "":
		return name
	case t.Kind == Namespace:
		return "(anonymous namespace)"
	}
	return "(unnamed)"
}

// BareName drops a name's scopes and template arguments: "a::b<c::d>" gives "b", and "pkg/a.B" gives "B".
func BareName(name string) string {
	start, end := BareRange(name)
	return name[start:end]
}

// BareRange returns where the BareName lies.
func BareRange(name string) (start, end int) {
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
