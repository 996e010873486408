package typegraph

import (
	"hash/maphash"
	"runtime"
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

// Hash returns 0 for the empty string, and for no other. It differs from one Source to the next.
func (s *Source) Hash(text string) uint64 {
	if text == "" {
		return 0
	}
	return maphash.String(s.seed, text) | 1
}

// NameOf is DIE.Name, but faster, and it records damage.
func (g *Graph) NameOf(d dwarf.DIE) string {
	if owner, v, ok := d.Inherited(dwarf.AttrName); ok {
		return g.cut(g.textFrom(owner.Unit, v))
	}
	return ""
}

// textFrom returns a string, which may run on past its NUL. One of .debug_str is not touched yet: see finishNames.
func (g *Graph) textFrom(u *dwarf.Unit, v dwarf.Value) string {
	if v.Form == dwarf.FormStrp && u.File == g.stringsFile && v.Raw < uint64(len(g.strings)) {
		return g.strings[v.Raw:]
	}
	if v.Form == dwarf.FormStrp && u.File != g.stringsFile {
		all := cursor.Borrow(u.File.Data(dwarf.Str))
		if g.strings, g.stringsFile = all, u.File; !strings.HasSuffix(all, "\x00") {
			g.strings = "" // the section is damaged, and its reader will say which strings are
		}
	}
	text, err := u.String(v)
	g.fail(err)
	return text
}

// cut ends a text at its NUL.
func (g *Graph) cut(text string) string {
	if end := strings.IndexByte(text, 0); end >= 0 {
		g.Meter.Spend(end)
		return text[:end]
	}
	return text
}

// finishNames cuts and hashes the names of items. A kernel has millions, scattered over .debug_str. Touching those of
// one type together lets their cache misses overlap.
func (g *Graph) finishNames(items []Item) {
	var sum byte
	for i := range items {
		if name := items[i].Name; name != "" {
			sum += name[0]
		}
	}
	runtime.KeepAlive(sum)
	for i := range items {
		it := &items[i]
		it.Name = g.cut(it.Name)
		it.NameHash = g.Hash(it.Name)
	}
}
