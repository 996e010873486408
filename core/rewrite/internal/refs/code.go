package refs

import (
	"cmp"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/rewrite/internal/machine"
)

// codeFacts are what decoding tells the later steps of the survey.
type codeFacts struct {
	// calls are those from or to a guessed function.
	calls []call
	// dataReferences counts the instructions for which a linker needed a relocation.
	dataReferences int
	// constants are those in instructions that fall in the code, if they are read as addresses.
	constants []flow.Label
	// blobs are the runs of functions that the program knows by an address and a size.
	blobs []flow.Range
}

// scanCode decodes the sections of code from end to end. Nothing is patched in the frozen ranges.
func scanCode(s *Survey, frozen []flow.Range) (all codeFacts) {
	const stretchesPerJob = 256
	jobs := slices.Collect(slices.Chunk(s.in.Code.Stretches(), stretchesPerJob))
	facts := make([]codeFacts, len(jobs))
	s.collectEach("finding references", len(jobs), func(job int, found *findings) {
		scanner := codeScanner{findings: found, frozen: frozen}
		for _, stretch := range jobs[job] {
			scanner.scan(stretch)
		}
		facts[job] = scanner.codeFacts
	})
	for _, f := range facts {
		all.calls, all.dataReferences = append(all.calls, f.calls...), all.dataReferences+f.dataReferences
		all.constants, all.blobs = append(all.constants, f.constants...), append(all.blobs, f.blobs...)
	}
	return all
}

// codeScanner decodes stretches: the parts of functions, and the gaps between them.
type codeScanner struct {
	*findings
	codeFacts
	frozen    []flow.Range
	registers constants

	// The rest describes the current stretch. owner is nil for a gap.
	owner *flow.Function
	start uint64
	// isSure means that the stretch is known to be code: it belongs to a function, and all of it decodes.
	isSure bool
	// touchesNext means that control runs on into the next function, or that data lies just before that.
	touchesNext bool
	// hasIndirectJump, formsPages and takesOwnAddress say whether any of its instructions does so.
	hasIndirectJump, formsPages, takesOwnAddress bool
	// mayNameBlob means that it forms an address of code that is aligned as a blob is.
	mayNameBlob bool
	// pages are those that it forms, and which hold code.
	pages []uint64
	// intrusions are its references to the insides of other functions.
	intrusions []flow.Label
	// bases are the entries of the functions from whose address it measures, and measurers the callees that do so for it.
	bases     []uint64
	measurers []flow.Range
}

func (c *codeScanner) scan(stretch flow.Range) {
	code, firstOperand, firstCall := c.in.Code, len(c.operands), len(c.calls)
	firstTaken := len(c.taken.addresses)
	if c.decode(stretch); c.formsPages {
		c.scanPairs(stretch)
	}
	if c.scanConstants(stretch); len(c.bases) > 0 {
		c.sweepFromBases(stretch, c.taken.addresses[firstTaken:])
	}
	if c.mayNameBlob {
		c.findBlobs(stretch)
	}
	// The jump through a table may be in another part than the instruction that forms its address.
	if c.owner != nil && (c.hasIndirectJump || len(c.owner.Parts) > 1) {
		for i := firstTaken; i < len(c.taken.dispatchers); i++ {
			c.taken.dispatchers[i] = uint32(c.owner.Index)
		}
	}
	for _, intrusion := range c.intrusions {
		// Data that is decoded as code leads anywhere, so that counts only if it leads to an instruction.
		if c.isSure || c.places.isPlace(intrusion.Address) {
			c.pin(c.wantedAt(intrusion.Address), "an address inside it is used by "+code.Describe(intrusion.From))
		}
	}
	isNonZero := func(b byte) bool { return b != 0 }
	if c.touchesNext && (c.owner != nil || slices.ContainsFunc(code.Bytes(stretch), isNonZero)) {
		c.keepAddress(c.in.NextPart(stretch.End))
	}
	isFrozen := slices.ContainsFunc(c.frozen, func(r flow.Range) bool { return r.Start < stretch.End && stretch.Start < r.End })
	if !c.isSure || isFrozen {
		for _, operand := range c.operands[firstOperand:] {
			c.noteUnpatched(operand)
		}
		c.operands = c.operands[:firstOperand]
	}
	if !c.isSure {
		c.calls = c.calls[:firstCall]
		c.keepUndecodedTargets(stretch)
	}
}

func (c *codeScanner) decode(stretch flow.Range) {
	c.owner, _ = c.in.Code.At(stretch.Start)
	c.isSure, c.touchesNext, c.pages, c.intrusions = true, false, c.pages[:0], c.intrusions[:0]
	c.hasIndirectJump, c.formsPages, c.takesOwnAddress, c.mayNameBlob, c.bases = false, false, false, false, c.bases[:0]
	c.start, c.measurers = stretch.Start, c.measurers[:0]
	end := stretch.Start
	c.in.Code.Decode(stretch, func(run []flow.Instruction) bool {
		c.touchesNext = c.touchesNext || run[0].Address != end // data has been passed
		for i := range run {
			in := &run[i]
			if (in.Use == isa.Page || in.Use == isa.Address) && c.owner != nil && c.mayFormEntry(in) {
				c.noteBases(in.Address, stretch)
				c.mayNameBlob = c.mayNameBlob || in.Target%blobAlignment == 0
			}
			if in.Use == isa.Page {
				c.notePage(in.Target)
			} else if in.Use != isa.NoField && (in.Use != isa.Destination || !stretch.Contains(in.Target)) {
				c.noteOperand(in)
			}
			if in.Flow == isa.Invalid && !in.Marks.Has(isa.Padding) {
				c.isSure = false
			} else if in.Flow == isa.IndirectJump {
				c.hasIndirectJump = true
			}
		}
		for i := len(run) - 1; i >= 0; i-- {
			if in := &run[i]; !in.Marks.Has(isa.Padding) {
				c.isSure = c.isSure && c.owner != nil
				c.touchesNext = in.Flow.Continues() && !in.Flow.IsCall() || !c.isSure
				break
			}
		}
		end = run[len(run)-1].End()
		return true
	})
	c.touchesNext = c.touchesNext || end < stretch.End && len(c.in.Code.DataIn(flow.Range{Start: end, End: stretch.End})) > 0
}

func (c *codeScanner) mayFormEntry(in *flow.Instruction) bool {
	if in.Use == isa.Page {
		return c.pageHasCode(in.Target)
	}
	return c.places.code.Contains(in.Target) && c.in.Code.Starting(in.Target) != none
}

// pageHasCode reports whether the page's worth of bytes from an address on reaches into the functions.
func (c *codeScanner) pageHasCode(address uint64) bool {
	return address < c.places.code.End && c.places.code.Start < address+machine.PageSize
}

func (c *codeScanner) notePage(page uint64) {
	c.formsPages = true
	if c.dataReferences++; slices.Contains(c.pages, page) {
		return
	}
	if f, _ := c.in.Code.At(page); f != nil || c.in.NextPart(page) < page+machine.PageSize {
		c.pages = append(c.pages, page)
	}
}

// The widths, in bits, of the shortest fields that can lead from old code to new. That of a branch is AArch64's B and BL.
const farBranchWidth, farAddressWidth = 26, 32

func (c *codeScanner) noteOperand(in *flow.Instruction) {
	code, owner := c.in.Code, c.owner
	isFarBranch := in.Use == isa.Destination && in.Width >= farBranchWidth
	// Nearly all are calls between known functions, and this way to tell them reads the least memory.
	callee := code.Starting(in.Target)
	if callee != none && isFarBranch && owner != nil && c.constraints[callee].IsCode && c.constraints[owner.Index].IsCode {
		if c.constraints[callee].IsWanted {
			c.operands = append(c.operands, Operand{in.Address, int32(callee), false})
		}
		return
	}
	f, part := code.At(in.Target)
	if in.Use == isa.Address && (callee == none || IsGuessed(f)) {
		c.taken.add(in.Target, noDispatcher)
		c.takesOwnAddress = c.takesOwnAddress || in.Target == in.Address
	}
	if in.Use == isa.Address && owner != nil && !owner.Parts[0].Contains(in.Target-1) {
		c.pinIfEnd(in.Target, in.Address)
	}
	if f == nil && in.Use != isa.Destination && owner != nil && owner.Parts[0].Origin != flow.FromPLT {
		if s := c.in.ELF.SectionAt(in.Target); s != nil && !s.IsCode() {
			c.dataReferences++
		}
	}
	if callee != none && owner != nil && in.Use == isa.Destination && (IsGuessed(f) || IsGuessed(owner) && isFarBranch) {
		c.calls = append(c.calls, call{owner.Index, callee})
	}
	isShort := in.Width < farBranchWidth || in.Use == isa.Address && in.Width < farAddressWidth
	switch {
	case f == nil && in.Use == isa.Destination && owner != nil && c.in.NextPart(in.Target) == owner.Entry() && !code.IsVacant(in.Target):
		c.pin(owner, "it branches to code just before its entry, at "+code.Describe(in.Address))
	case f == nil || !c.constraints[f.Index].IsWanted:
	case callee != none && isShort && in.Use != isa.Memory:
		c.noteUnpatched(Operand{in.Address, int32(callee), in.Use == isa.Address})
	case callee != none && in.Use != isa.Memory:
		c.operands = append(c.operands, Operand{in.Address, int32(callee), in.Use == isa.Address})
	case f == owner || c.in.IsData(in.Target):
	case in.Flow != isa.Call && in.Use == isa.Destination && part.Start == in.Target && part.Name != "":
		// gcc sends what cannot happen to an empty cold part, which is where the next function's cold part starts.
	case owner == nil && code.EndsUnusedPatch(in):
	default:
		c.intrusions = append(c.intrusions, flow.Label{Address: in.Target, From: in.Address})
	}
}

// scanPairs deals with the addresses that two instructions form. Those are patched only within a function that moves.
func (c *codeScanner) scanPairs(stretch flow.Range) {
	text := c.in.Code.Bytes(stretch)
	c.in.Machine.Addresses(text, stretch.Start, func(address uint64) {
		f, _ := c.in.Code.At(address)
		if f == nil || f.Entry() != address || IsGuessed(f) {
			c.taken.add(address, noDispatcher)
		}
		if f != nil && f != c.owner && f.Entry() != address && c.constraints[f.Index].IsWanted && !c.in.IsData(address) {
			c.intrusions = append(c.intrusions, flow.Label{Address: address, From: stretch.Start})
		}
	})
	if len(c.pages) == 0 {
		return
	}
	// A page may be spilled to the stack between the two instructions, so for entries every page is tried with every low part.
	for low := range c.in.Machine.LowParts(text) {
		for _, page := range c.pages {
			c.keepAddress(page + low)
		}
	}
}

// scanConstants deals with the numbers in instructions. At a fixed address any of them may be an address.
// Elsewhere, code for the large model finds the GOT from its own address, and adds constants to that.
func (c *codeScanner) scanConstants(stretch flow.Range) {
	var base uint64
	if !c.in.IsFixed {
		if !c.takesOwnAddress {
			return
		}
		got := cmp.Or(c.in.ELF.Section(".got.plt"), c.in.ELF.Section(".got"))
		if got == nil {
			return
		}
		base = got.Addr
	}
	for from, constant := range c.in.Machine.Constants(c.in.Code.Bytes(stretch), stretch.Start) {
		if c.notePossibleAddress(base + constant); c.places.code.Contains(base + constant) {
			c.constants = append(c.constants, flow.Label{Address: base + constant, From: from})
		}
		if c.in.IsFixed && c.owner != nil && c.in.Code.Starting(constant) != none {
			c.noteBases(from, stretch)
			c.mayNameBlob = c.mayNameBlob || constant%blobAlignment == 0
		}
	}
}

// keepUndecodedTargets takes every four bytes of a stretch for a PC-relative field, since its instructions are not known.
func (c *codeScanner) keepUndecodedTargets(stretch flow.Range) {
	text := c.in.Code.Bytes(stretch)
	for i := 0; i+4 <= len(text); i++ {
		c.keepAddress(stretch.Start + uint64(i+4) + uint64(int32(c.in.ELF.Order.U32(text[i:]))))
	}
}
