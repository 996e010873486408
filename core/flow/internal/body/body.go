// Package body decodes one function and links its direct control flow. Its input is a function of a functions.Index.
// Its output is a Body: the instructions, with inline data left out, and for each a Link that says where it leads.
// Indirect jumps are left Unresolved, for package jumptable.
package body

import (
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/flow/internal/functions"
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/isa"
)

// None is the index of no instruction.
const None = -1

// Link is the control flow of one instruction.
type Link struct {
	// To is the instruction that a direct branch leads to, and Pad the landing pad of a call. Either may be None.
	To, Pad int32
	// Leader means that something other than the previous instruction leads here.
	Leader bool
	// Stops means that control does not fall through to the next of Body.Instructions.
	Stops bool
	Exit  Exit
	Roles Roles
}

// Body is one decoded function. Instructions are named by their indexes.
type Body struct {
	Index    *functions.Index
	Function *functions.Function
	// Instructions follows the order of the function's parts. It includes padding, and leaves out Data.
	Instructions []isa.Located
	Links        []Link
	// Notable lists the instructions that change the flow or have a PC-relative field, which is all that most passes need.
	Notable []int32
	Data    []memory.Range
	Doubts  []Doubt

	// text is the bytes of the first part, which starts at entry.
	text  []byte
	entry uint64
	// indexAt maps an offset in the first part to an instruction. It is never cleared, so a hit must be verified.
	indexAt []int32
}

// indexInstructions fills in indexAt and Notable.
func (b *Body) indexInstructions() {
	entry, count := b.Function.Entry(), 0
	indexAt := slices.Grow(b.indexAt[:0], len(b.text))[:len(b.text)]
	notable := slices.Grow(b.Notable[:0], len(b.Instructions))[:len(b.Instructions)]
	for i := range b.Instructions {
		in := &b.Instructions[i]
		if offset := in.Address - entry; offset < uint64(len(indexAt)) {
			indexAt[offset] = int32(i)
		}
		notable[count] = int32(i)
		count += (int(in.Flow) | int(in.Use) + 0xff) >> 8 // 1 unless both are 0, without a branch
	}
	b.entry, b.indexAt, b.Notable = entry, indexAt, notable[:count]
}

// Starting returns the instruction that starts at an address, or None.
func (b *Body) Starting(address uint64) int32 {
	i := int32(None)
	if offset := address - b.entry; offset < uint64(len(b.indexAt)) {
		i = b.indexAt[offset]
	} else if len(b.Function.Parts) > 1 {
		i = int32(b.Covering(address))
	}
	if uint(i) < uint(len(b.Instructions)) && b.Instructions[i].Address == address {
		return i
	}
	return None
}

// Covering returns the instruction that holds an address, or None.
func (b *Body) Covering(address uint64) int { return Covering(b.Function, b.Instructions, address) }

// Covering searches a function's instructions, of which those of the first part come first, whatever their addresses.
func Covering(f *functions.Function, list []isa.Located, address uint64) int {
	main := f.Parts[0].Range
	inMain := main.Contains(address)
	i := sort.Search(len(list), func(i int) bool {
		if in := &list[i]; main.Contains(in.Address) == inMain {
			return in.End() > address
		}
		return inMain
	})
	if i == len(list) || address-list[i].Address >= uint64(list[i].Len) {
		return None
	}
	return i
}

// Holds reports whether an address lies in one of the function's parts.
func (b *Body) Holds(address uint64) bool {
	if b.Function.Parts[0].Contains(address) {
		return true
	} else if len(b.Function.Parts) == 1 {
		return false
	}
	f, _ := b.Index.At(address)
	return f == b.Function
}

// IsInner reports whether an address starts an instruction of the function other than its first.
func (b *Body) IsInner(address uint64) bool {
	return address != b.Function.Entry() && b.Starting(address) != None
}

// BytesOf returns bytes that start with an instruction.
func (b *Body) BytesOf(in *isa.Located) []byte {
	if offset := in.Address - b.entry; offset < uint64(len(b.text)) {
		return b.text[offset:]
	}
	return b.Index.Image.Bytes(memory.Between(in.Address, in.End()))
}

// doubt records a reason for which the function is not understood.
func (b *Body) doubt(reason Reason, at, target uint64) {
	b.Doubts = append(b.Doubts, Doubt{reason, at, target})
}

// MarkTarget makes a leader of the target of a branch or a table entry, and returns it. If no instruction starts there,
// it records a doubt, and returns None or, for a branch over a prefix, the instruction that has the prefix.
func (b *Body) MarkTarget(from, target uint64) int32 {
	i := b.Starting(target)
	if i == None {
		reason := IntoData
		if around := b.Covering(target); around != None {
			if reason = IntoInstruction; b.Index.Image.SkipsPrefix(&b.Instructions[around], target) {
				reason, i = OverPrefix, int32(around)
			}
		}
		b.doubt(reason, from, target)
	}
	if i != None {
		b.Links[i].Leader = true
	}
	return i
}

// MarkLeader makes a leader of the instruction that starts at an address, if there is one, and adds to its roles.
func (b *Body) MarkLeader(address uint64, roles Roles) {
	if i := b.Starting(address); i != None {
		b.Links[i].Leader = true
		b.Links[i].Roles |= roles
	}
}
