package machine

import (
	"encoding/binary"
	"iter"

	"github.com/elfwright/elfwright/core/internal/arch/arm64"
	"github.com/elfwright/elfwright/core/isa"
)

// aarch64 has instructions of four bytes, too few for a whole address. ADRP forms a 4 KiB page, and an ADD, a load or a store
// adds the rest. B and BL reach 128 MiB, and a veneer leads further through x16, which the ABI lets a linker change at any call.
type aarch64 struct{ arm64.Arch }

const (
	instructionSize = 4
	branchReach     = 128 << 20
	// veneer is "adrp x16, 0; add x16, x16, 0; br x16".
	veneer = "\x10\x00\x00\x90\x10\x02\x00\x91\x00\x02\x1f\xd6"
)

// Constants yields the numbers that a MOVZ and one or more MOVK build, as they do for an address in the large code model.
func (aarch64) Constants(code []byte, address uint64) iter.Seq2[uint64, uint64] {
	const opcodeMask, movz, movk = 0x7f800000, 0x52800000, 0x72800000
	return func(yield func(uint64, uint64) bool) {
		var registers [32]uint64
		for at := 0; at+instructionSize <= len(code); at += instructionSize {
			word := binary.LittleEndian.Uint32(code[at:])
			value, shift := &registers[word&31], 16*(word>>21&3)
			if half := uint64(word>>5&0xffff) << shift; word&opcodeMask == movz {
				*value = half
			} else if word&opcodeMask == movk {
				if *value = *value&^(0xffff<<shift) | half; !yield(address+uint64(at), *value) {
					return
				}
			}
		}
	}
}

func (aarch64) Reaches(from, to uint64) bool {
	distance := int64(to - from)
	return distance >= -branchReach && distance <= branchReach-instructionSize
}

// IslandSpacing leaves half of a branch's reach for the island itself and for alignment.
func (aarch64) IslandSpacing() int { return (branchReach - instructionSize) / 2 }

func (aarch64) VeneerSize() int { return len(veneer) }

func (m aarch64) AppendVeneer(b []byte, address, target uint64) ([]byte, bool) {
	b = append(b, veneer...)
	code := b[len(b)-len(veneer):]
	return b, m.Retarget(code, address, target) && m.SetLow(code[instructionSize:], target)
}

// Erratum 843419 of the Cortex-A53 concerns an ADRP in one of the last two words of a page.
const lastButOneWord, lastWord = PageSize - 2*instructionSize, PageSize - instructionSize

func (aarch64) ErratumPeriod() uint32 { return PageSize }

func (m aarch64) MayTriggerErratum(code []byte) bool { return m.IsHazard(code, lastButOneWord) }

func (m aarch64) TriggersErratum(code []byte, address uint64) bool {
	return atPageEnds(code, address, func(rest []byte) bool { return m.IsHazard(rest, lastButOneWord) })
}

func (m aarch64) ErratumGap(code []byte, offset uint32) (gap uint8) {
	const maxGap = 64
	isADRP := func(rest []byte) bool { return m.Decode(rest, 0).Use == isa.Page }
	for gap < maxGap && atPageEnds(code, uint64(offset)+uint64(gap), isADRP) {
		gap += instructionSize
	}
	return gap
}

// atPageEnds reports whether a test holds for any instruction that would lie in the last two words of a page.
func atPageEnds(code []byte, address uint64, test func(rest []byte) bool) bool {
	for _, word := range [...]uint64{lastButOneWord, lastWord} {
		for at := (word - address) % PageSize; at < uint64(len(code)); at += PageSize {
			if test(code[at:]) {
				return true
			}
		}
	}
	return false
}
