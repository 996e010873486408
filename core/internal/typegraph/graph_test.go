package typegraph_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/typegraph"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

const source = `
struct node { struct node *next; const char *name; unsigned flag : 3, more : 5; long rows[2][3]; int (*visit)(void *, ...); };
enum wide { ALL = 0xffffffffffffffff };
typedef union { struct node node; enum wide wide; } value;
value first;`

// outline spells a type, and each of its items.
func outline(t *typegraph.Type) string {
	size, _ := t.LeastSize()
	text := fmt.Sprintf("%v, %d bytes:", t.Spell(t.Language()), size)
	for _, it := range t.Underlying().Items() {
		if it.Role == typegraph.Enumerator {
			text += fmt.Sprintf(" %s = %s;", it.Name, t.EnumeratorText(&it))
			continue
		}
		size, _ := it.Type().LeastSize()
		text += fmt.Sprintf(" %s at %d:%d of %d;", it.Name, it.Value, it.Width, size)
	}
	return text
}

func outlines(g *typegraph.Graph) (all []string) {
	for _, t := range g.Complete() {
		if t.Name != "" && t.Kind.IsScoped() {
			all = append(all, outline(t))
		}
	}
	slices.Sort(all)
	return all
}

func readUnit(g *typegraph.Graph, u *dwarf.Unit) {
	for w := u.Walk(); w.Next(); {
		if typegraph.KindOf(w.Tag).IsScoped() {
			g.Read(&w)
		}
	}
}

func TestDWARFAndBTFFillTheSameGraph(t *testing.T) {
	want := []string{
		"enum wide, 8 bytes: ALL = 18446744073709551615;",
		"struct node, 80 bytes: next at 0:0 of 8; name at 64:0 of 8; flag at 128:3 of 4; more at 131:5 of 4;" +
			" rows at 192:0 of 48; visit at 576:0 of 8;",
		"value, 80 bytes: node at 0:0 of 80; wide at 0:0 of 8;",
	}
	file := fixture.Save(t, "types.c", []byte(source))
	for _, flags := range []string{"-gdwarf-5", "-gdwarf-2"} {
		p := specimen.Open(t, fixture.Make(t, "clang-22", "--target=bpfel -c "+flags, file))
		fromDWARF := typegraph.FromDWARF(0, nil).NewGraph()
		for range 2 { // the second time, in the memory of the first
			fromDWARF.Reset()
			if readUnit(fromDWARF, p.DWARF().Units()[0]); !slices.Equal(outlines(fromDWARF), want) || fromDWARF.Err != nil {
				t.Errorf("%s: %q, %v", flags, outlines(fromDWARF), fromDWARF.Err)
			}
		}
		table, err := p.LoadedBTF(0)
		if err != nil {
			t.Fatal(err)
		}
		fromBTF := typegraph.FromBTF(table, nil).NewGraph()
		for id := range table.Own() {
			fromBTF.At(typegraph.Place{ID: id})
		}
		if got := outlines(fromBTF); !slices.Equal(got, want) {
			t.Errorf("BTF: %q", got)
		}
	}
}

func TestATypeIsReadOnlyWhenSomethingLeadsToIt(t *testing.T) {
	p := specimen.Open(t, fixture.Make(t, "gcc", "-g -c", fixture.Save(t, "types.c", []byte(source))))
	g := typegraph.FromDWARF(0, nil).NewGraph()
	for w := p.DWARF().Units()[0].Walk(); w.Next(); {
		if w.Tag == dwarf.TagVariable && g.TypeOf(w.DIE).Underlying().Kind != typegraph.Union {
			t.Error("the variable is no union")
		}
	}
	// They are void, the typedef and the union.
	if before := g.Len(); before != 3 || len(g.Complete()) < 12 {
		t.Errorf("%d types at first, and %d in all", before, g.Len())
	}
}
