package machine

import (
	"iter"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// lowPart is an instruction that could complete an ADRP: it adds a constant to a register, and keeps the sum or loads from it.
type lowPart struct {
	register isa.Register
	constant uint64
	isRead   bool
}

func (m aarch64) lowPartAt(code []byte, effects *isa.Effects) (lowPart, bool) {
	if len(code) < instructionSize {
		return lowPart{}, false
	} else if _, ok := m.LowPart(code); !ok {
		return lowPart{}, false
	}
	m.Effects(code, 0, effects)
	for _, step := range effects.Steps() {
		if (step.Operation == isa.Sum || step.Operation == isa.Load) && step.Base < isa.Stack && step.Constant < PageSize {
			return lowPart{step.Base, step.Constant, step.Operation == isa.Load}, true
		}
	}
	return lowPart{}, false
}

func (m aarch64) LowParts(code []byte) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		var effects isa.Effects
		for instruction := range slices.Chunk(code, instructionSize) {
			if low, ok := m.lowPartAt(instruction, &effects); ok && !low.isRead && !yield(low.constant) {
				return
			}
		}
	}
}

func (m aarch64) Pairs(f Function, pages []uint64, matters func(address uint64, isRead bool) bool) iter.Seq[Pair] {
	return func(yield func(Pair) bool) {
		finder := pageFinder{machine: m, Function: f}
		for i := range f.Graph.Instructions {
			low, ok := m.lowPartAt(f.BytesAt(f.Graph.Instructions[i].Address), &finder.effects)
			if !ok {
				continue
			}
			for _, page := range pages {
				if !matters(page+low.constant, low.isRead) {
					continue
				}
				sources, onlyPages := finder.find(int32(i), low.register)
				isThisPage := func(source int32) bool { return f.Graph.Instructions[source].Target == page }
				isCertain := onlyPages && !slices.ContainsFunc(sources, func(source int32) bool { return !isThisPage(source) })
				if slices.ContainsFunc(sources, isThisPage) && !yield(Pair{page + low.constant, low.isRead, int32(i), sources, isCertain}) {
					return
				}
			}
		}
	}
}

// pageFinder walks a graph backwards, to the ADRP instructions that give a register its value.
type pageFinder struct {
	machine aarch64
	Function
	// predecessors is made on first use. Each jump table counts as one more block, so that its edges are listed once.
	predecessors [][]int32
	effects      isa.Effects
}

const none = -1

// find returns the ADRP instructions whose result a register may hold before an instruction, through
// any number of copies, and whether it can hold nothing else.
func (f *pageFinder) find(instruction int32, register isa.Register) (sources []int32, onlyPages bool) {
	type visit struct {
		block    int32
		register isa.Register
	}
	blocks := f.Graph.Blocks
	start, _ := slices.BinarySearchFunc(blocks, instruction, func(b flow.Block, i int32) int { return int(b.Last - i) })
	if start == len(blocks) {
		return nil, false
	}
	onlyPages = true
	seen, queue := map[visit]bool{}, []visit{{int32(start), register}}
	for k := 0; k < len(queue); k++ {
		v, source := queue[k], int32(none)
		if k == 0 {
			source, v.register = f.lastWrite(blocks[v.block].First, instruction-1, v.register)
		} else if int(v.block) < len(blocks) {
			source, v.register = f.lastWrite(blocks[v.block].First, blocks[v.block].Last, v.register)
		}
		switch {
		case source == none:
			for _, block := range f.before(v.block) {
				if next := (visit{block, v.register}); !seen[next] {
					seen[next], queue = true, append(queue, next)
				}
			}
		case f.Graph.Instructions[source].Use == isa.Page:
			sources = append(sources, source)
		default:
			onlyPages = false
		}
	}
	return sources, onlyPages
}

// lastWrite returns the last of some instructions that sets a register other than by copying another.
// If there is none, it returns the register that holds the value before them all.
func (f *pageFinder) lastWrite(first, last int32, register isa.Register) (int32, isa.Register) {
	for i := last; i >= first; i-- {
		in := &f.Graph.Instructions[i]
		f.machine.Effects(f.BytesAt(in.Address), in.Address, &f.effects)
		// Compiled code reads a register after a call only if the callee keeps it, or returns a value in it.
		if f.effects.Clobbers>>register&1 != 0 && (!in.Flow.IsCall() || register == 0) {
			return i, register
		}
		for _, s := range f.effects.Steps() {
			if s.Value != register || s.Operation == isa.Store || s.Operation == isa.Compare || s.Operation == isa.Transfer {
				continue
			}
			source, isCopy := copySource(s)
			if !isCopy || len(f.effects.Steps()) > 1 {
				return i, register
			}
			register = source
		}
	}
	return none, register
}

// copySource returns the general register that a step copies whole, as MOV or the addition of zero does.
func copySource(s isa.Step) (_ isa.Register, ok bool) {
	if s.Operation == isa.Extend {
		return s.Base, s.Size == 8 && s.Base < isa.Stack
	}
	addsZero := s.Operation == isa.Sum && s.Constant == 0 && s.Shift == 0 && max(s.Base, s.Index) == isa.Zero
	return min(s.Base, s.Index), addsZero && min(s.Base, s.Index) < isa.Stack
}

func (f *pageFinder) before(block int32) []int32 {
	if f.predecessors != nil {
		return f.predecessors[block]
	}
	blocks := f.Graph.Blocks
	f.predecessors = make([][]int32, len(blocks)+len(f.Graph.Tables)-flow.AnyLabel)
	for i := range blocks {
		from := int32(i)
		if dispatch := blocks[i].Dispatch; dispatch != flow.NoDispatch {
			from = int32(len(blocks)) + dispatch - flow.AnyLabel
			if f.predecessors[from] = append(f.predecessors[from], int32(i)); len(f.predecessors[from]) > 1 {
				continue
			}
		}
		for _, edge := range f.Graph.Edges(&blocks[i]) {
			f.predecessors[edge.To] = append(f.predecessors[edge.To], from)
		}
	}
	return f.predecessors[block]
}
