package link

import (
	abi "debug/elf"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/elfout"
	"github.com/elfwright/elfwright/core/rewrite/internal/frames"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/place"
	"github.com/elfwright/elfwright/core/rewrite/internal/refs"
	"github.com/elfwright/elfwright/core/work"
)

// The sections that are added, beside input.NewCodeSection and the unwind tables.
const (
	startSection     = ".elfwright.start"
	tablesSection    = ".elfwright.tables"
	constantsSection = ".elfwright.rodata"
	dataSection      = ".elfwright.bss"
)

const (
	cacheLine     = 64
	sframeSegment = 0x6474e554 // PT_GNU_SFRAME
)

// plan says where everything in the output goes.
type plan struct {
	layout *elfout.Layout
	moves  *place.Map
	code   elfout.Code
	added  additions
	notes  []string
	pins   []refs.Pin
}

// layOut reserves every range of the output. It stops early if functions have to be pinned.
func layOut(in *input.File, request Request, debugEnv work.Env) (*plan, error) {
	layout, err := elfout.NewLayout(in, request.Additions.DataSize > 0)
	if err != nil {
		return nil, err
	}
	p := &plan{layout: layout}
	if p.added, err = newAdditions(in, request.Additions); err != nil {
		return nil, err
	}
	if p.addCode(in, request); len(p.pins) > 0 {
		return p, nil
	} else if err := p.addTables(in, request); err != nil || len(p.pins) > 0 {
		return p, err
	}
	if p.added.DataSize > 0 {
		p.added.data = layout.AddZeroedData(dataSection, p.added.DataSize, p.added.DataAlignment)
	}
	if err := layout.CheckSpan(); err != nil {
		return nil, err
	}
	p.addDebugSections(in, request.DebugFile, debugEnv)
	if request.MarkerSection != "" {
		layout.AddUnloaded(request.MarkerSection)
	}
	return p, nil
}

func (p *plan) addCode(in *input.File, request Request) {
	const flags = abi.SHF_ALLOC | abi.SHF_EXECINSTR
	p.layout.OpenCodeSegment(max(cacheLine, p.added.HugePageSize))
	p.added.huge.Start = p.layout.End()
	if code := p.added.bytes(in); code != nil {
		at := p.layout.End()
		for in.Machine.TriggersErratum(code, at) {
			at += asm.LoopAlignment
		}
		p.code.Start = elfout.NewSection(startSection, flags, asm.LoopAlignment, code)
		p.layout.AppendAt(p.code.Start, at)
		p.added.code = p.code.Start.Addr
	}
	p.moves, p.pins = place.Bodies(in, request.Request, elf.AlignUp(p.layout.End(), cacheLine))
	p.code.Text = elfout.NewSection(input.NewCodeSection, flags, cacheLine)
	p.code.Text.Size = max(p.moves.Code.Size(), uint64(len(in.Idioms.Trap)))
	if p.added.HugePageSize > 0 {
		p.added.huge.End = elf.AlignUp(endOfHotCode(p.moves), p.added.HugePageSize)
		p.code.Text.Size = max(p.code.Text.Size, p.added.huge.End-p.moves.Code.Start)
	}
	p.layout.Append(p.code.Text)
}

func endOfHotCode(m *place.Map) uint64 {
	end := m.Code.Start
	for _, f := range m.Order {
		end = max(end, f.Range(asm.Hot).End)
	}
	return end
}

func (p *plan) addTables(in *input.File, request Request) error {
	p.layout.OpenTableSegment(p.changedWords(request.Survey))
	if len(p.added.Constants) > 0 {
		constants := elfout.NewSection(constantsSection, abi.SHF_ALLOC, 16, p.added.Constants)
		p.layout.Append(constants)
		p.added.constants = constants.Addr
	}
	copies := elfout.NewSection(tablesSection, abi.SHF_ALLOC, ir.TableAlignment)
	if copies.Size = p.moves.PlaceCopies(elf.AlignUp(p.layout.End(), ir.TableAlignment)); copies.Size > 0 {
		p.layout.Append(copies)
	}
	if err := p.layout.CheckSpan(); err != nil {
		return err
	} else if in.Frames != nil {
		if err := p.addUnwindTables(in, request.TrapsOldCode); err != nil {
			return err
		}
	}
	p.layout.CloseTableSegment()
	return nil
}

func (p *plan) addUnwindTables(in *input.File, trapsOldCode bool) error {
	tables, err := frames.Write(in, p.moves, elf.AlignUp(p.layout.End(), 4), trapsOldCode)
	if err != nil {
		return err
	}
	p.notes, p.pins = append(p.notes, tables.Notes...), tables.Pins
	p.layout.Supersede(tables.Exceptions, abi.PT_NULL)
	p.layout.Supersede(tables.EHFrame, abi.PT_NULL)
	p.layout.Supersede(tables.EHFrameHeader, abi.PT_GNU_EH_FRAME)
	if tables.SFrame.Name != "" && in.ELF.Segment(sframeSegment) != nil {
		p.layout.Supersede(tables.SFrame, sframeSegment)
	} else if tables.SFrame.Name != "" {
		p.layout.Supersede(tables.SFrame, abi.PT_NULL)
	}
	return nil
}

// changedWords yields the words of the input that are to hold a new address.
func (p *plan) changedWords(survey *refs.Survey) elfout.Words {
	return func(yield func(refs.Pointer) bool) {
		if p.added.hook == byInitArray && !yield(refs.Pointer{From: p.added.slot, To: p.added.code, Size: 8}) {
			return
		}
		for _, pointer := range survey.Pointers {
			if p.added.hook == byInitArray && pointer.From == p.added.slot {
				continue
			}
			to := p.moves.Entry(pointer.To)
			if to != pointer.To && p.moves.MayRun(pointer.From) && !yield(refs.Pointer{From: pointer.From, To: to, Size: pointer.Size}) {
				return
			}
		}
		for _, f := range p.moves.Order {
			for _, slot := range f.Slots {
				if !yield(refs.Pointer{From: slot.Word, To: f.Address(slot.Position), Size: 8}) {
					return
				}
			}
		}
	}
}
