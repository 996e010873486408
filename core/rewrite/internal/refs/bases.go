package refs

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/rewrite/internal/machine"
)

// A table may hold offsets from an address in the code that only the table's reader knows. Nothing in the data shows that, so the
// sign is in the code: it adds a variable to a function's address, or subtracts the two. The data that such code names, and
// every section with a name of its own, is then read as offsets from that base.

// constants follows the registers that hold known numbers, through a short run of instructions.
type constants struct {
	values [isa.Registers]uint64
	// known has a bit for each register whose value is set.
	known   uint64
	effects isa.Effects
}

// noteBases follows the address that the instruction at from forms, to see whether the code measures from it.
func (c *codeScanner) noteBases(from uint64, stretch flow.Range) {
	c.registers.known = 0
	c.followRun(from, stretch)
}

// followRun goes on for as long as some register is known. From the scanner's own function it also
// goes into the functions that are called, since the address may be their argument.
func (c *codeScanner) followRun(from uint64, stretch flow.Range) {
	const maxInstructions = 32
	k, all := &c.registers, c.in.Code.Bytes(stretch)
	for n := 0; n < maxInstructions && from-stretch.Start < uint64(len(all)) && (n == 0 || k.known != 0); n++ {
		text := all[from-stretch.Start:]
		in := c.in.Machine.Decode(text, from)
		if in.Use == isa.Destination && !stretch.Contains(in.Target) && stretch.Start == c.start {
			c.followCallee(in.Target)
		}
		c.in.Machine.Effects(text, from, &k.effects)
		for _, step := range k.effects.Steps() {
			c.follow(step)
		}
		if k.known, from = k.known&^k.effects.Clobbers, from+uint64(in.Len); in.Flow == isa.Jump {
			from = in.Target
		} else if !in.Flow.Continues() {
			return
		}
	}
}

func (c *codeScanner) followCallee(address uint64) {
	_, callee := c.in.Code.At(address)
	if callee == nil {
		return
	}
	atCall, found := c.registers, len(c.bases)
	if c.followRun(address, callee.Range); len(c.bases) > found {
		c.measurers = append(c.measurers, callee.Range)
	}
	c.registers = atCall
}

func (k *constants) value(r isa.Register) (uint64, bool) {
	if r == isa.Zero || r == isa.Position {
		return 0, true
	}
	return k.values[r], k.known>>r&1 != 0
}

// sum returns the sum of a step's terms, if they are all known.
func (k *constants) sum(step isa.Step) (uint64, bool) {
	base, hasBase := k.value(step.Base)
	index, hasIndex := k.value(step.Index)
	return base + index<<step.Shift + step.Constant, hasBase && hasIndex
}

func (k *constants) set(r isa.Register, value uint64, isKnown bool) {
	if k.known &^= 1 << r; isKnown {
		k.values[r], k.known = value, k.known|1<<r
	}
}

// follow applies one step of an instruction. Only numbers that could be, or lead to, an address of code are kept.
func (c *codeScanner) follow(step isa.Step) {
	k := &c.registers
	base, hasBase := k.value(step.Base)
	index, hasIndex := k.value(step.Index)
	result, isKnown := k.sum(step)
	switch step.Operation {
	case isa.Store, isa.Compare, isa.Transfer:
		return
	case isa.Sum, isa.Subtract:
		if !isKnown {
			c.noteBase(base, hasBase)
			c.noteBase(index, hasIndex)
			c.noteBase(min(step.Constant, -step.Constant), c.in.IsFixed)
		} else if f := c.measurable(base); f != nil && step.Constant != 0 && base%machine.PageSize != 0 { // A page is not yet an address.
			c.pinBase(f)
		}
		isKnown = isKnown && step.Operation == isa.Sum
	case isa.Extend:
		result, isKnown = base, hasBase && step.Size >= wordSize
	default:
		isKnown = false
	}
	k.set(step.Value, result, isKnown && c.pageHasCode(result))
}

// noteBase records a term of a sum or a difference, if it is a function's entry.
// A guessed function may be an array of constants, so no table is looked for in its case.
func (c *codeScanner) noteBase(term uint64, isKnown bool) {
	if f := c.measurable(term); !isKnown || f == nil {
		return
	} else if !IsGuessed(f) {
		c.bases = append(c.bases, term)
	} else if f != c.owner {
		c.pinBase(f)
	}
}

// measurable returns the function whose entry is at an address, or nil.
// Control-flow integrity measures from arrays of jumps, which keepJumpArrays deals with.
func (c *codeScanner) measurable(address uint64) *flow.Function {
	if !c.places.code.Contains(address) {
		return nil
	} else if f, part := c.in.Code.At(address); f != nil && f.Entry() == address && !onlyJumps(c.in, part) {
		return f
	}
	return nil
}

func (c *codeScanner) pinBase(f *flow.Function) {
	if c.constraints[f.Index].IsWanted {
		c.pin(f, "other addresses are computed from its own, in "+c.in.Code.Name(c.owner))
	}
}

// sweepFromBases pins the bases of a stretch, and looks for the tables that go with them. taken lists the addresses that it forms.
func (c *codeScanner) sweepFromBases(stretch flow.Range, taken []uint64) {
	// A function's jump table may be measured from its own entry.
	isOfJumpTable := func(base uint64) bool { return c.hasIndirectJump && base == c.owner.Entry() }
	bases := slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(c.bases, isOfJumpTable))))
	for _, base := range bases {
		c.pinBase(c.measurable(base))
	}
	for _, table := range c.namedData(append(c.measurers, stretch), taken) {
		if section := c.in.ELF.SectionAt(table); section != nil && holdsOwnData(section) && !section.IsCode() {
			data := c.in.Code.Bytes(flow.Range{Start: table, End: section.End()})
			for _, base := range bases {
				c.sweepOffsetsFrom(base, table, data)
			}
		}
	}
}

// namedData returns the addresses that some stretches form or read, and the starts of the sections that have names of their own.
func (c *codeScanner) namedData(stretches []flow.Range, taken []uint64) []uint64 {
	tables, page := slices.Clone(taken), uint64(0)
	note := func(run []flow.Instruction) bool {
		for i := range run {
			in := &run[i]
			if in.Use == isa.Memory || in.Use == isa.Address {
				tables = append(tables, in.Target)
			} else if in.Use == isa.Page {
				page = in.Target
			} else if page != 0 && in.Flow == isa.Next {
				code := c.in.Code.Bytes(flow.Range{Start: in.Address, End: in.End()})
				if _, mayComplete := c.in.Machine.LowPart(code); mayComplete {
					tables = append(tables, page+c.in.Machine.Numbers(code)[0])
				}
			}
		}
		return true
	}
	for _, stretch := range stretches {
		c.in.Code.Decode(stretch, note)
	}
	for _, section := range c.in.ELF.Loaded() {
		if holdsOwnData(section) && isOwnSection(section) {
			tables = append(tables, section.Addr)
		}
	}
	slices.Sort(tables)
	return slices.Compact(tables)
}

// sweepOffsetsFrom records each field of 32 bits, or else of 16, that names an instruction, for as long as those lie close together.
// It stops at a long way back that misses, since that is an entry of some jump table.
func (c *codeScanner) sweepOffsetsFrom(base, table uint64, data []byte) {
	names := func(offset uint64) bool { return offset != 0 && c.places.isPlace(base+offset) }
	for at, end := 0, maxEntry; at < end && at+2 <= len(data); at += 2 {
		var offset uint64
		if at%wordSize == 0 && at+wordSize <= len(data) {
			offset = uint64(int32(binary.LittleEndian.Uint32(data[at:])))
		}
		if isFarBack := int64(offset) < math.MinInt16; isFarBack && c.places.code.Contains(base+offset) && !names(offset) {
			return
		}
		if !names(offset) && !(isText(data[at]) && isText(data[at+1])) {
			offset = uint64(binary.LittleEndian.Uint16(data[at:]))
		}
		if names(offset) {
			c.noteListed(base+offset, table+uint64(at))
			end = at + wordSize + maxEntry
		}
	}
}
