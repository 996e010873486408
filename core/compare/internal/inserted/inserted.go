// Package inserted recognises code that a rewriter has added, such as a counter, by running it on symbolic values.
//
// Its input is an address in the output. Its result is where the program resumes, and which registers may have changed.
package inserted

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/isa"
)

// Sequence is inserted code that has been shown to write only to memory of its own, and to put the stack pointer back.
type Sequence struct {
	// End is where the program goes on.
	End uint64
	// Clobbered has a bit for each register, and for isa.StatusFlags, that it may leave changed.
	Clobbered uint64
	// Links are those of them in which a call has put its return address.
	Links       uint64
	UsesRedZone bool
	// EntersKernel means that it makes a system call, which is assumed to be harmless.
	EntersKernel bool
	// Moves follow the stack pointer up to the first branch or call.
	Moves []StackMove
}

// StackMove says how far down the stack pointer is from an offset in a sequence on.
type StackMove struct{ Offset, Depth int32 }

// SuitsEntry reports whether a sequence changes only what the ABI leaves undefined at a call.
func (s *Sequence) SuitsEntry() bool { return s.Clobbered&^(1<<isa.StatusFlags) == 0 }

// value is what is known of a register or a word of the stack.
type value struct {
	kind valueKind
	n    uint64
}

type valueKind uint8

const (
	anything valueKind = iota
	// original is what register n held at the start.
	original
	// onStack is the first stack pointer plus n.
	onStack
	number
	// inFile is address n of the output.
	inFile
	// private is the result of a system call or an address that the original lacks, plus anything.
	// It is taken to stay within the memory that it started in.
	private
)

// maxCallDepth, maxSteps and maxJoins bound what is read as one sequence.
const maxCallDepth, maxSteps, maxJoins = 4, 1 << 16, 1 << 10

// context is a place in a sequence, with the return addresses of the calls that lead there.
type context struct {
	address uint64
	returns [maxCallDepth]uint64
	depth   int
}

type savedWord struct {
	offset int64
	value
}

// machineState is what is known at one place.
type machineState struct {
	context
	// changed has a bit for each register whose entry in registers counts. The others are original.
	changed   uint64
	registers [isa.StatusFlags + 1]value
	stack     []savedWord
	// hasWritten means that memory of the output's own has been written or the kernel entered, which no code of the original does.
	hasWritten bool
}

func (s *machineState) get(r isa.Register) value {
	switch {
	case r == isa.Zero:
		return value{kind: number}
	case r == isa.Position:
		return value{kind: inFile}
	case r == isa.Unknown:
		return value{}
	case s.changed>>r&1 != 0:
		return s.registers[r]
	case r == isa.Stack:
		return value{kind: onStack}
	}
	return value{original, uint64(r)}
}

func (s *machineState) set(r isa.Register, v value) {
	if s.changed &^= 1 << r; r != isa.Zero && v != s.get(r) {
		s.changed, s.registers[r] = s.changed|1<<r, v
	}
}

// copy reuses the memory that s has.
func (s *machineState) copy(from *machineState) {
	s.context, s.changed, s.hasWritten, s.stack = from.context, from.changed, from.hasWritten, append(s.stack[:0], from.stack...)
	for rest := from.changed; rest != 0; rest &= rest - 1 {
		r := bits.TrailingZeros64(rest)
		s.registers[r] = from.registers[r]
	}
}

// Reader runs inserted code on symbolic values. It is for one thread.
type Reader struct {
	*image.Files
	state   machineState
	effects isa.Effects
	found   Sequence
	// joined has the state at each target of a branch, and pending the indexes of those that have changed since they were run.
	joined  []machineState
	pending []int
	// shapes holds each list of stack moves once.
	shapes [][]StackMove
	text   image.TextReader
	// counter is the last sequence that was one instruction which writes a fixed place. Millions differ only in that place.
	counter struct {
		// opening is its bytes up to the displacement, with which it ends.
		opening uint64
		length  uint8
		Sequence
	}
}

func NewReader(c *image.Files) *Reader {
	return &Reader{Files: c, text: image.TextReader{Image: c.New}}
}

// widestStore bounds what one instruction of a sequence writes.
const widestStore = 16

// Read reports whether the code at an address is a sequence. It ends at the first place where it has written, and restored the stack.
func (q *Reader) Read(start uint64) (Sequence, bool) {
	if !q.MayInsert {
		return Sequence{}, false
	}
	code, known := q.text.From(start), &q.counter
	if q.IsCounter(code, start) {
		known.End = start + uint64(known.length)
		return known.Sequence, true
	}
	s, ok := q.evaluate(start)
	if ok {
		in := q.Machine.Decode(code, start)
		endsInDistance := in.Use == isa.Memory && in.Len <= 8 && in.Width == 32 && in.Position == 8*in.Len-32
		if endsInDistance && s.End == start+uint64(in.Len) {
			known.opening, known.length, known.Sequence = cursor.LittleEndian.Uint(code[:in.Len-4]), in.Len, s
		}
	}
	return s, ok
}

// Accept records what is assumed of a sequence that is taken for harmless, so that the report can say so.
func (q *Reader) Accept(s *Sequence) {
	if s.EntersKernel {
		q.AddsSystemCalls.Store(true)
	}
}

// IsCounter reports whether code starts as the last counter did, and writes the output's own memory.
func (q *Reader) IsCounter(code []byte, address uint64) bool {
	length := q.counter.length
	if length == 0 || len(code) < 8 {
		return false
	}
	first, width := binary.LittleEndian.Uint64(code), 8*(length-4)
	target := address + uint64(length) + uint64(int32(first>>width))
	return first&(1<<width-1) == q.counter.opening && q.isAdded(target, widestStore)
}

func (q *Reader) isAdded(address, size uint64) bool {
	return q.AddedMemory.Covers(address) && q.AddedMemory.Covers(address+size-1)
}

func (q *Reader) evaluate(start uint64) (Sequence, bool) {
	q.state.context, q.state.changed, q.state.stack, q.state.hasWritten = context{address: start}, 0, q.state.stack[:0], false
	q.found, q.joined, q.pending = Sequence{End: image.Unknown, Moves: q.found.Moves[:0]}, q.joined[:0], q.pending[:0]
	for range maxSteps {
		goesOn, ok := q.step(start)
		if !ok || len(q.joined) > maxJoins {
			break
		} else if goesOn {
			continue
		} else if len(q.pending) == 0 {
			return q.result(), q.found.End != image.Unknown
		}
		q.state.copy(&q.joined[q.pending[len(q.pending)-1]])
		q.pending = q.pending[:len(q.pending)-1]
	}
	return Sequence{}, false
}

func (q *Reader) result() Sequence {
	s := q.found
	if s.Moves = nil; len(q.found.Moves) > 0 {
		i := slices.IndexFunc(q.shapes, func(shape []StackMove) bool { return slices.Equal(shape, q.found.Moves) })
		if i < 0 {
			const kept = 16
			q.shapes = append(q.shapes[max(len(q.shapes)-kept, 0):], slices.Clone(q.found.Moves))
			i = len(q.shapes) - 1
		}
		s.Moves = q.shapes[i]
	}
	return s
}

// step runs one instruction, and reports whether this path goes on, and whether all is well.
func (q *Reader) step(start uint64) (goesOn, ok bool) {
	s := &q.state
	const temporaries = 1<<isa.Scratch | 1<<isa.Scratch2
	if s.hasWritten && s.depth == 0 && s.changed>>isa.Stack&1 == 0 {
		ok = q.found.End == image.Unknown || q.found.End == s.address
		q.found.End, q.found.Clobbered = s.address, q.found.Clobbered|s.changed&^temporaries
		return false, ok
	}
	code := q.text.From(s.address)
	if len(code) == 0 {
		return false, false
	}
	in := q.Machine.Decode(code, s.address)
	next, before := s.address+uint64(in.Len), s.get(isa.Stack)
	switch in.Flow {
	case isa.Next:
		ok = image.IsNoOp(&in) || q.run(code)
	case isa.Jump, isa.Branch:
		return q.branch(&in, next)
	case isa.Call:
		next, ok = in.Target, q.call(next)
	case isa.Return:
		if ok = s.depth > 0 && in.Marks == 0 && (in.Len == 1 || in.Len == 4) && q.takeReturnAddress(); ok {
			s.depth--
			next, s.returns[s.depth] = s.returns[s.depth], 0
		}
	}
	if after := s.get(isa.Stack); after.kind != onStack || int64(after.n) > 0 {
		return false, false
	} else if after != before && s.depth == 0 && in.Flow == isa.Next && next-start < 1<<10 {
		q.found.Moves = append(q.found.Moves, StackMove{int32(next - start), -int32(after.n)})
	}
	s.address = next
	return true, ok
}

// branch passes the state to the successors. A branch before the stack pointer has moved belongs to the program.
func (q *Reader) branch(in *isa.Instruction, next uint64) (goesOn, ok bool) {
	if s := &q.state; s.depth == 0 && s.changed>>isa.Stack&1 == 0 {
		return false, false
	}
	if in.Flow == isa.Branch && q.Machine.Exactly(q.text.From(q.state.address), q.state.address, &q.effects) != isa.Exact {
		return false, false
	}
	if q.join(in.Target); in.Flow == isa.Branch {
		q.join(next)
	}
	return false, true
}

func (q *Reader) join(address uint64) {
	s := &q.state
	s.address = address
	at := 0
	for at < len(q.joined) && (q.joined[at].address != address || q.joined[at].context != s.context) {
		at++
	}
	if at == len(q.joined) {
		q.joined, q.pending = slices.Grow(q.joined, 1)[:at+1], append(q.pending, at)
		q.joined[at].copy(s)
		return
	}
	known := &q.joined[at]
	words := len(known.stack)
	known.stack = slices.DeleteFunc(known.stack, func(w savedWord) bool { return !slices.Contains(s.stack, w) })
	changed := len(known.stack) != words || s.hasWritten && !known.hasWritten
	known.hasWritten = known.hasWritten || s.hasWritten
	for rest := known.changed | s.changed; rest != 0; rest &= rest - 1 {
		r := isa.Register(bits.TrailingZeros64(rest))
		if was, is := known.get(r), s.get(r); was != is {
			either := value{}
			if q.isPrivate(was) && q.isPrivate(is) && r != isa.Stack {
				either.kind = private
			}
			known.set(r, either)
			changed = changed || either != was
		}
	}
	if changed && !slices.Contains(q.pending, at) {
		q.pending = append(q.pending, at)
	}
}

func (q *Reader) isPrivate(v value) bool {
	return v.kind == private || v.kind == inFile && q.Old.LoadAt(v.n) == nil && q.New.LoadAt(v.n) != nil
}

func (q *Reader) call(returnAddress uint64) bool {
	s := &q.state
	if s.depth == maxCallDepth {
		return false
	}
	s.returns[s.depth], s.depth = returnAddress, s.depth+1
	if q.Convention.Link != isa.Stack {
		q.found.Links = 1 << q.Convention.Link
		s.set(q.Convention.Link, value{inFile, returnAddress})
		return true
	}
	s.set(isa.Stack, value{onStack, s.get(isa.Stack).n - 8})
	return q.store(s.get(isa.Stack), 8, value{inFile, returnAddress})
}

func (q *Reader) takeReturnAddress() bool {
	s := &q.state
	address := s.get(q.Convention.Link)
	if q.Convention.Link == isa.Stack {
		address = q.load(s.get(isa.Stack), 8)
		s.set(isa.Stack, value{onStack, s.get(isa.Stack).n + 8})
	}
	return address == value{inFile, s.returns[s.depth-1]}
}

// run applies an instruction that goes on to the next.
func (q *Reader) run(code []byte) bool {
	s, e := &q.state, &q.effects
	switch q.Machine.Exactly(code, s.address, e) {
	case isa.Inexact:
		return false
	case isa.EntersKernel:
		for r := range isa.Stack {
			if v := s.get(r); v.kind == inFile && q.Old.LoadAt(v.n) != nil && r != q.Convention.Link {
				return false // The kernel might write there.
			}
		}
		s.set(0, value{kind: private})
		s.hasWritten, q.found.EntersKernel = true, true
	}
	for i := range e.Steps() {
		if !q.apply(&e.Steps()[i]) {
			return false
		}
	}
	for r := isa.Register(0); e.Clobbers>>r != 0; r++ {
		if e.Clobbers>>r&1 != 0 {
			s.set(r, value{})
		}
	}
	if e.ChangesFlags {
		s.set(isa.StatusFlags, value{})
	}
	if len(s.stack) > 0 { // A signal handler may overwrite what lies below the red zone.
		safe := int64(s.get(isa.Stack).n) - q.Convention.RedZone
		s.stack = slices.DeleteFunc(s.stack, func(w savedWord) bool { return w.offset < safe })
	}
	return true
}

func (q *Reader) apply(step *isa.Step) bool {
	s := &q.state
	switch step.Operation {
	case isa.Sum:
		s.set(step.Value, q.sum(step))
	case isa.Load:
		s.set(step.Value, q.load(q.sum(step), step.Size))
	case isa.Store:
		return q.store(q.sum(step), step.Size, s.get(step.Value))
	case isa.Compare:
		s.set(isa.StatusFlags, value{})
	case isa.Extend:
		if step.Size == 8 {
			s.set(step.Value, s.get(step.Base))
			break
		}
		fallthrough
	default:
		s.set(step.Value, value{})
	}
	return true
}

func (q *Reader) sum(step *isa.Step) value {
	base, index := q.state.get(step.Base), q.state.get(step.Index)
	switch {
	case index == value{kind: number} && step.Constant == 0:
		return base
	case index.kind == number && (base.kind == onStack || base.kind == number || base.kind == inFile):
		return value{base.kind, base.n + index.n<<step.Shift + step.Constant}
	case q.isPrivate(base):
		return value{kind: private}
	}
	return value{}
}

func (q *Reader) load(address value, size uint8) value {
	if address.kind == onStack && size == 8 {
		for _, w := range q.state.stack {
			if w.offset == int64(address.n) {
				return w.value
			}
		}
	}
	return value{}
}

func (q *Reader) store(address value, size uint8, v value) bool {
	s := &q.state
	if address.kind != onStack {
		s.hasWritten = true
		return address.kind == private || address.kind == inFile && q.isAdded(address.n, uint64(size))
	}
	start := int64(address.n)
	end := start + int64(size)
	s.stack = slices.DeleteFunc(s.stack, func(w savedWord) bool { return w.offset < end && start < w.offset+8 })
	if size == 8 && v.kind != anything {
		s.stack = append(s.stack, savedWord{start, v})
	}
	q.found.UsesRedZone = q.found.UsesRedZone || end > -q.Convention.RedZone
	return end <= 0
}
