package machine

import (
	"iter"
	"math"

	"github.com/elfwright/elfwright/core/internal/arch/x86"
	"github.com/elfwright/elfwright/core/isa"
)

// x64 needs no address pairs and no veneers: a 32-bit field reaches 2 GiB, and larger files are refused.
// It has no erratum that makes code run wrongly.
type x64 struct{ x86.Arch }

// Constants yields immediates and displacements of 4 or 8 bytes.
func (m x64) Constants(code []byte, address uint64) iter.Seq2[uint64, uint64] {
	const shortestWithWord = 5
	return func(yield func(uint64, uint64) bool) {
		for at := 0; at < len(code); {
			in := m.Decode(code[at:], 0)
			if in.Len >= shortestWithWord && in.Use != isa.Destination && in.Flow != isa.Invalid {
				for _, number := range m.Numbers(code[at:][:in.Len]) {
					if number+math.MaxInt8+1 > math.MaxUint8 && !yield(address+uint64(at), number) {
						return
					}
				}
			}
			at += int(in.Len)
		}
	}
}

func (x64) SetLow([]byte, uint64) bool                       { return false }
func (x64) AppendPaged(b, _ []byte, _ uint64) ([]byte, bool) { return b, false }
func (x64) LowParts([]byte) iter.Seq[uint64]                 { return func(func(uint64) bool) {} }

func (x64) Pairs(Function, []uint64, func(uint64, bool) bool) iter.Seq[Pair] {
	return func(func(Pair) bool) {}
}

func (x64) Reaches(_, _ uint64) bool                          { return true }
func (x64) IslandSpacing() int                                { return math.MaxInt }
func (x64) VeneerSize() int                                   { return 0 }
func (x64) AppendVeneer(b []byte, _, _ uint64) ([]byte, bool) { return b, false }

func (x64) ErratumPeriod() uint32               { return 0 }
func (x64) MayTriggerErratum([]byte) bool       { return false }
func (x64) TriggersErratum([]byte, uint64) bool { return false }
func (x64) ErratumGap([]byte, uint32) uint8     { return 0 }
