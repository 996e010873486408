package dwarf

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/elfwright/elfwright/core/work"
)

func TestOutlineAgreesWithAPlainTree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var units []*Unit
		var parents, depths []int
		for range rapid.IntRange(1, 3).Draw(t, "units") {
			entries, open := []any{1, "root"}, []int{len(parents)}
			parents, depths = append(parents, -1), append(depths, 0)
			for _, code := range rapid.SliceOfN(rapid.IntRange(0, 2), 150, 400).Draw(t, "codes") {
				if code == 0 && len(open) > 1 {
					entries, open = append(entries, 0), open[:len(open)-1]
				} else if code > 0 {
					entries, parents, depths = append(entries, code, "x"), append(parents, open[len(open)-1]), append(depths, len(open))
					if code == 1 {
						open = append(open, len(parents)-1)
					}
				}
			}
			units = append(units, tree(entries...))
		}
		o := NewOutline(units, work.Env{})
		row := rapid.IntRange(0, len(parents)-1).Draw(t, "row")
		end := row + 1
		var children []uint32
		for ; end < len(depths) && depths[end] > depths[row]; end++ {
			if parents[end] == row {
				children = append(children, uint32(end))
			}
		}
		d, depth := o.At(row)
		found, _ := o.Row(d.Unit, d.Offset+1)
		got := []int{o.Len(), depth, found, o.Parent(row), o.End(row)}
		if want := []int{len(parents), depths[row], row, parents[row], end}; !slices.Equal(got, want) {
			t.Fatalf("length, depth, row, parent and end are %v, want %v", got, want)
		}
		if got := o.AppendShallow(nil, row+1, end, depth+1); !slices.Equal(got, children) {
			t.Fatalf("the children are %v, want %v", got, children)
		}
	})
}
