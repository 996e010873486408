package types

import (
	"strings"

	"github.com/elfwright/elfwright/core/internal/typegraph"
)

// Find returns the indexes of the entries that a user means by a name. In
// order of preference that is a whole name, a typedef's whole name, a name
// without some scopes or its template arguments, or such a name of a typedef.
func (c *Catalog) Find(name string) []int {
	name = strings.TrimSpace(name)
	for _, prefix := range []string{"struct ", "class ", "union ", "enum ", "::"} {
		name = strings.TrimSpace(strings.TrimPrefix(name, prefix))
	}
	if name == "" {
		return nil
	}
	wanted := strings.ReplaceAll(name, " ", "")
	var found [2][]int // by closeness
	for i := range c.Entries {
		if closeness, ok := matchName(c.Entries[i].Name, wanted); ok {
			found[closeness] = append(found[closeness], i)
		}
	}
	if len(found[0]) > 0 {
		return found[0]
	}
	aliased := c.findTypedefs(wanted)
	for _, list := range [][]int{aliased[0], found[1]} {
		if len(list) > 0 {
			return list
		}
	}
	return aliased[1]
}

// matchName ignores spaces, since compilers and people place them differently. Closeness is 0 for the whole name.
func matchName(name, wanted string) (closeness int, ok bool) {
	if typegraph.BareName(name) != typegraph.BareName(wanted) && !strings.Contains(typegraph.BareName(name), " ") {
		return 0, false
	}
	name = strings.ReplaceAll(name, " ", "")
	if name == wanted {
		return 0, true
	}
	// Inline namespaces are part of a name that nobody types.
	for _, inline := range []string{"__cxx11::", "__1::", "(anonymousnamespace)::"} {
		name, wanted = strings.ReplaceAll(name, inline, ""), strings.ReplaceAll(wanted, inline, "")
	}
	start, end := typegraph.BareRange(name)
	wantedStart, wantedEnd := typegraph.BareRange(wanted)
	scopes, ok := strings.CutSuffix(name[:start], wanted[:wantedStart])
	ok = ok && name[start:end] == wanted[wantedStart:wantedEnd] && (scopes == "" || strings.ContainsAny(scopes[len(scopes)-1:], ":./"))
	return 1, ok && !isDerived(scopes) && matchArguments(name[end:], wanted[wantedEnd:])
}

// isDerived reports whether what comes before a name makes another type of it, as Go's "[]pkg." and Rust's "&pkg::" do.
func isDerived(prefix string) bool {
	return strings.IndexAny(prefix, "&*[") == 0 || strings.Contains(prefix, "]") && !strings.HasSuffix(prefix, "::")
}

// matchArguments lets a user leave out the scopes of template arguments, and trailing arguments, which are often defaults.
func matchArguments(arguments, wanted string) bool {
	if wanted == "" {
		return true
	}
	arguments, wanted = withoutScopes(arguments), withoutScopes(wanted)
	return arguments == wanted || strings.HasPrefix(arguments, wanted[:len(wanted)-1]+",")
}

func withoutScopes(text string) string {
	parts := strings.Split(text, "::")
	for i := range parts[1:] {
		parts[i] = parts[i][:strings.LastIndexAny(parts[i], "<>[(,&*")+1]
	}
	return strings.Join(parts, "")
}

// findTypedefs walks the file again: typedefs far outnumber types, and few searches need them.
func (c *Catalog) findTypedefs(wanted string) (found [2][]int) {
	bare, layouts := typegraph.BareName(wanted), [2]map[string]bool{{}, {}}
	for _, t := range c.gatherTypedefs(everyTypedef, func(t *typegraph.Type) bool { return typegraph.BareName(t.Name) == bare }) {
		if closeness, ok := matchName(t.name, wanted); ok {
			layouts[closeness][t.layout] = true
		}
	}
	for closeness := range found {
		for i := range c.Entries {
			if layouts[closeness][c.Entries[i].Name] {
				found[closeness] = append(found[closeness], i)
			}
		}
	}
	return found
}
