package leftover

import (
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/flow"
)

// places says where the original's instructions and blocks start. It decodes a function when that is first asked about.
type places struct {
	code *flow.Code
	// starts has a bit for each byte of a part. last is the part of the last question, and lastStarts its bits.
	starts     map[*flow.Part][]uint64
	last       *flow.Part
	lastStarts []uint64
	blocks     map[*flow.Function]map[uint64]flow.Roles
}

func (p *places) isInstruction(address uint64) bool {
	if p.last == nil || !p.last.Contains(address) {
		_, part := p.code.At(address)
		if part == nil {
			return false
		}
		p.last, p.lastStarts = part, p.startsOf(part)
	}
	offset := address - p.last.Start
	return offset/64 < uint64(len(p.lastStarts)) && p.lastStarts[offset/64]>>(offset%64)&1 != 0
}

func (p *places) startsOf(part *flow.Part) []uint64 {
	starts := p.starts[part]
	if starts != nil {
		return starts
	} else if p.starts == nil {
		p.starts = map[*flow.Part][]uint64{}
	}
	starts = make([]uint64, len(p.code.Bytes(part.Range))/64+1)
	p.code.Decode(part.Range, func(run []flow.Instruction) bool {
		for i := range run {
			offset := run[i].Address - part.Start
			starts[offset/64] |= 1 << (offset % 64)
		}
		return true
	})
	p.starts[part] = starts
	return starts
}

// instructionAround returns the start of the instruction that holds an address, or image.Unknown.
func (p *places) instructionAround(address uint64) uint64 {
	const longestInstruction = 15
	for back := range uint64(longestInstruction) {
		if p.isInstruction(address - back) {
			return address - back
		}
	}
	return image.Unknown
}

// blockAt returns the roles of the block that starts at an address, if one does.
func (p *places) blockAt(address uint64) (roles flow.Roles, isBlock bool) {
	f, _ := p.code.At(address)
	if f != nil && p.blocks[f] == nil {
		if p.blocks == nil {
			p.blocks = map[*flow.Function]map[uint64]flow.Roles{}
		}
		p.blocks[f] = map[uint64]flow.Roles{}
		for _, block := range p.code.Graph(f).Blocks {
			p.blocks[f][block.Start] = block.Roles
		}
	}
	roles, isBlock = p.blocks[f][address]
	return roles, isBlock
}
