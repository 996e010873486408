package counters

import (
	"encoding/binary"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// arm64CountTarget returns nil for a call that authenticates its target, whose register holds a signature too.
func arm64CountTarget(_ *flow.Instruction, code []byte, site targetSite, atomic bool) *ir.Sequence {
	const br, linkAndRegister = 0xd61f0000, 0x002003e0
	call := binary.LittleEndian.Uint32(code)
	if call&^linkAndRegister != br {
		return nil
	}
	return arm64Saving(func(s *ir.Sequence) {
		words(s, 0xa9bf3fee) // stp x14, x15, [sp, #-16]!
		deepen(s, 16)
		words(s, 0xaa0003ef|call>>5&31<<16) // mov x15, TARGET
		arm64CountInTable(s, site, atomic)
		words(s, 0xa8c13fee) // ldp x14, x15, [sp], #16
		deepen(s, -16)
	})
}

// arm64CountInTable counts the target in x15, with x14, x16 and x17 to use. It leaves the flags as they are.
func arm64CountInTable(s *ir.Sequence, site targetSite, atomic bool) {
	const cbz, cbnz, tbzSign, tbnzSign = 0xb4000000, 0xb5000000, 0xb6f80000, 0xb7f80000
	emit := func(code ...uint32) int {
		words(s, code...)
		return len(s.Code)
	}
	// aim is for CBZ and CBNZ, and for TBZ and TBNZ that go forwards.
	aim := func(end, target int) { arm64{}.aim(s, end, target) }

	arm64Address(s, 16, site.table)
	isAbove := emit(0xcb1001f1, tbzSign|17) // sub x17, x15, x16
	arm64Address(s, 17, site.first)
	isBelow := emit(0xcb1101ef, tbnzSign|15) // sub x15, x15, x17
	arm64Constant(s, 17, uint64(site.salt))
	emit(0x8b0f0231) // add x17, x17, x15
	arm64Constant(s, 14, uint64(site.mask))
	emit(0x8a0e0231, 0x8b110e10) // and x17, x17, x14; add x16, x16, x17, lsl #3
	arm64Constant(s, 17, uint64(site.key))
	probe := emit(0xaa0f822f) // orr x15, x17, x15, lsl #32

	isFound := emit(0xf9400211, 0xca0f022e, cbz|14) // ldr x17, [x16]; eor x14, x17, x15
	isTaken := emit(cbnz | 17)
	aim(emit(0xc85f7e11, cbnz|17), probe) // ldxr x17, [x16]
	aim(emit(0xc80e7e0f, arm64B), probe)  // stxr w14, x15, [x16]
	aim(isTaken, len(s.Code))
	emit(arm64ADD | profile.SlotSize<<10 | 16<<5 | 16)
	aim(emit(0x92401a11, cbnz|17), probe) // and x17, x16, #BucketSize-1
	isFull := emit(arm64B)

	aim(isFound, len(s.Code))
	emit(arm64ADD | profile.CounterSize<<10 | 16<<5 | 16)
	arm64IncrementUsingX15(s, atomic)
	for _, branch := range [...]int{isAbove, isBelow, isFull} {
		aim(branch, len(s.Code))
	}
}
