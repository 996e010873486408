package machine

import (
	"iter"
	"math"

	"github.com/elfwright/elfwright/core/isa/x86"
)

// x64 needs no address pairs and no veneers: a 32-bit field reaches 2 GiB, and larger files are refused.
// It has no erratum that makes code run wrongly.
type x64 struct{ x86.Arch }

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
