package rewrite

import (
	"cmp"
	"errors"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
)

func (b *builder) sortInserts() error {
	inserts := b.plan.Inserts
	for i := range inserts {
		switch in := &inserts[i]; in.Place {
		case OnEntry:
			in.Block, in.Index = 0, 0
		case AtStart, OnExit:
			in.Index = 0
		case OnEdge:
			if kind := b.g.Edges(&b.g.Blocks[in.Block])[in.Index].Kind; kind == flow.Goto || kind == flow.Exception {
				return errors.New("its plan inserts code on a " + kind.String() + " edge")
			} else if kind == flow.Case {
				in.Block = b.body.tables[b.g.Blocks[in.Block].Dispatch].dispatcher
			}
		}
	}
	// A count by block puts nearly all in their places. Each block's bound moves up as it is filled, to that of the next.
	from := append(b.insertsFrom[:0], make([]int32, len(b.g.Blocks)+2)...)
	for i := range inserts {
		from[inserts[i].Block+2]++
	}
	for i := 2; i < len(from); i++ {
		from[i] += from[i-1]
	}
	sorted := slices.Grow(b.spareInserts[:0], len(inserts))[:len(inserts)]
	for _, in := range inserts {
		sorted[from[in.Block+1]] = in
		from[in.Block+1]++
	}
	for block := range b.g.Blocks {
		if own := sorted[from[block]:from[block+1]]; len(own) > 1 {
			slices.SortStableFunc(own, func(x, y Insert) int { return cmp.Or(cmp.Compare(x.Place, y.Place), cmp.Compare(x.Index, y.Index)) })
		}
	}
	b.plan.Inserts, b.spareInserts, b.insertsFrom = sorted, inserts, from
	return nil
}

// insertsFor returns a block's inserts for one kind of place, from an index on.
func (b *builder) insertsFor(block int32, place Place, index int32) []Insert {
	own := b.plan.Inserts[b.insertsFrom[block]:b.insertsFrom[block+1]]
	for len(own) > 0 && own[len(own)-1].Place > place {
		own = own[:len(own)-1]
	}
	low, high := 0, len(own)
	for low < high {
		if middle := (low + high) / 2; own[middle].Place < place || own[middle].Index < index {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return own[low:]
}

func (b *builder) insertsAt(block int32, place Place, index int32) []Insert {
	if b.insertsFrom[block] == b.insertsFrom[block+1] {
		return nil
	}
	own, end := b.insertsFor(block, place, index), 0
	for end < len(own) && own[end].Index == index {
		end++
	}
	return own[:end]
}

func (b *builder) emitInserts(inserts []Insert, old uint64) {
	for _, in := range inserts {
		b.add(item{kind: made, old: old, sequence: in.Sequence}, in.Sequence.Code)
		for _, f := range in.Sequence.Fixups {
			f.Addend += in.Addend
			b.fix(f)
		}
	}
}
