package rewrite

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// pageSize is that of isa.Page.
const pageSize = 4096

// redirectPairs covers addresses that a Page and a later instruction form. A compiler
// gives each symbol a Page of its own, so all that complete one must agree on their target.
func (b *builder) redirectPairs(pages []uint64) error {
	finder := sourceFinder{builder: b}
	aimed := map[int32]Fixup{}
	var effects isa.Effects
	for i := range b.g.Instructions {
		in := &b.g.Instructions[i]
		register, low, isRead, ok := completion(b.encoder, b.bytesAt(in.Address), &effects)
		if !ok {
			continue
		}
		for _, page := range pages {
			aim, moves := b.aimFor(page+low, isRead)
			if !moves && (isRead || !b.isInner(page+low)) {
				continue
			}
			sources, isWhole := finder.find(int32(i), register)
			if !slices.ContainsFunc(sources, func(s int32) bool { return b.g.Instructions[s].Target == page }) {
				continue
			} else if !moves {
				return b.failAt(strayAddress, in.Address)
			}
			for _, source := range sources {
				known, isKnown := aimed[source]
				if !isWhole || b.g.Instructions[source].Target != page || isKnown && known != aim {
					return b.failAt("the page of an address that moves cannot be told from others", in.Address)
				} else if !isKnown {
					aimed[source], b.redirects = aim, append(b.redirects, redirect{Fixup: aim, instruction: source})
				}
			}
			aim.Field = Low
			b.redirects = append(b.redirects, redirect{Fixup: aim, instruction: int32(i)})
		}
	}
	return nil
}

// completion reports whether an instruction can complete a Page: which register it takes that from, and what it adds.
func completion(encoder isa.Encoder, code []byte, effects *isa.Effects) (register isa.Register, low uint64, isRead, ok bool) {
	var scratch [4]byte
	if copy(scratch[:], code) < len(scratch) || !encoder.SetLow(scratch[:], 0) {
		return 0, 0, false, false
	}
	encoder.Effects(code, 0, effects)
	for _, step := range effects.Steps() {
		if (step.Operation == isa.Sum || step.Operation == isa.Load) && step.Base < isa.Stack && step.Constant < pageSize {
			return step.Base, step.Constant, step.Operation == isa.Load, true
		}
	}
	return 0, 0, false, false
}

// sourceFinder walks a graph backwards, to the instructions that give a register its value.
type sourceFinder struct {
	*builder
	// predecessors is made on first use. Each dispatch is a further block, so that its edges are listed once.
	predecessors [][]int32
	effects      isa.Effects
}

// find returns the Page instructions whose result a register may hold before an instruction,
// through any copies, and whether it can hold nothing else.
func (f *sourceFinder) find(instruction int32, register isa.Register) (sources []int32, isWhole bool) {
	type visit struct {
		block    int32
		register isa.Register
	}
	blocks := f.g.Blocks
	start, _ := slices.BinarySearchFunc(blocks, instruction, func(b flow.Block, i int32) int { return int(b.Last - i) })
	if start == len(blocks) {
		return nil, false
	}
	isWhole = true
	seen, queue := map[visit]bool{}, []visit{{int32(start), register}}
	for k := 0; k < len(queue); k++ {
		v := queue[k]
		if int(v.block) < len(blocks) {
			from := blocks[v.block].Last
			if k == 0 {
				from = instruction - 1
			}
			var source int32
			if source, v.register = f.lastWrite(blocks[v.block].First, from, v.register); source != none {
				if f.g.Instructions[source].Use == isa.Page {
					sources = append(sources, source)
				} else {
					isWhole = false
				}
				continue
			}
		}
		for _, block := range f.before(v.block) {
			if next := (visit{block, v.register}); !seen[next] {
				seen[next], queue = true, append(queue, next)
			}
		}
	}
	return sources, isWhole
}

// lastWrite returns the last of some instructions that sets a register other than
// by copying another; or none, and the register that holds the value before them all.
func (f *sourceFinder) lastWrite(first, last int32, register isa.Register) (int32, isa.Register) {
	for i := last; i >= first; i-- {
		in := &f.g.Instructions[i]
		f.encoder.Effects(f.bytesAt(in.Address), in.Address, &f.effects)
		// Compiled code reads a register after a call only if the callee keeps it, or returns a value in it.
		if f.effects.Clobbers>>register&1 != 0 && (!in.Flow.IsCall() || register == 0) {
			return i, register
		}
		for _, s := range f.effects.Steps() {
			if s.Value != register || s.Operation == isa.Store || s.Operation == isa.Compare || s.Operation == isa.Transfer {
				continue
			} else if s.Operation != isa.Sum || s.Constant != 0 || s.Shift != 0 || max(s.Base, s.Index) != isa.Zero || min(s.Base, s.Index) >= isa.Stack || len(f.effects.Steps()) > 1 {
				return i, register
			}
			register = min(s.Base, s.Index)
		}
	}
	return none, register
}

func (f *sourceFinder) before(block int32) []int32 {
	if f.predecessors == nil {
		blocks := f.g.Blocks
		f.predecessors = make([][]int32, len(blocks)+len(f.g.Tables)-flow.AnyLabel)
		for i := range blocks {
			from := int32(i)
			if dispatch := blocks[i].Dispatch; dispatch != flow.NoDispatch {
				from = int32(len(blocks)) + dispatch - flow.AnyLabel
				if f.predecessors[from] = append(f.predecessors[from], int32(i)); len(f.predecessors[from]) > 1 {
					continue
				}
			}
			for _, edge := range f.g.Edges(&blocks[i]) {
				f.predecessors[edge.To] = append(f.predecessors[edge.To], from)
			}
		}
	}
	return f.predecessors[block]
}
