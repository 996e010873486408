package refs

import (
	"sync"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
)

// places tells which addresses a program could mean as places in its code. It is safe for use by several threads.
type places struct {
	in *input.File
	// code spans all the functions.
	code flow.Range
	// starts leads from a *flow.Part to a bit for each of its bytes, which is set where an instruction starts.
	// Few parts are ever asked about, so each is decoded on first use.
	starts sync.Map
}

func newPlaces(in *input.File) *places {
	p := &places{in: in}
	if parts := in.Code.Parts(); len(parts) > 0 {
		p.code = flow.Range{Start: parts[0].Start, End: parts[len(parts)-1].End + 1}
	}
	return p
}

// isPlace reports whether an instruction of a function starts or ends at an address.
func (p *places) isPlace(address uint64) bool {
	_, part := p.in.Code.At(address)
	if part == nil {
		_, before := p.in.Code.At(address - 1)
		return before != nil
	}
	offset := address - part.Start
	return offset == 0 || p.startsIn(part)[offset/8]>>(offset%8)&1 != 0
}

func (p *places) startsIn(part *flow.Part) []byte {
	if known, ok := p.starts.Load(part); ok {
		return known.([]byte)
	}
	starts := make([]byte, part.Size()/8+1)
	p.in.Code.Decode(part.Range, func(run []flow.Instruction) bool {
		for i := range run {
			offset := run[i].Address - part.Start
			starts[offset/8] |= 1 << (offset % 8)
		}
		return true
	})
	p.starts.Store(part, starts)
	return starts
}
