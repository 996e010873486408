package reloc

import (
	"bytes"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

// The TLS block ends at the thread pointer.
func x64Linker() *linkerBehaviour {
	return &linkerBehaviour{
		gotSections:   []string{".got.plt", ".got"},
		threadPointer: func(tls *elf.Segment, _ uint64) uint64 { return elf.AlignUp(tls.Addr+tls.MemorySize, tls.Align) },
		stubAlign:     8,
		followStub:    x64FollowStub,
		relaxation:    x64Relaxation,
	}
}

func x64FollowStub(s *Set, addr uint64) (stubExit, bool) {
	const (
		endbr64  = "\xf3\x0f\x1e\xfa"
		setIndex = "\x41\xbb" // mold: mov $index, %r11d
	)
	whole := s.File.Memory(addr)
	code := bytes.TrimPrefix(whole, []byte(endbr64))
	if bytes.HasPrefix(code, []byte(setIndex)) {
		code = code[min(len(setIndex)+4, len(code)):]
	}
	// jmp *slot(%rip), with or without bnd; or, in a retpoline, mov slot(%rip), %r11.
	for _, opcode := range []string{"\xff\x25", "\xf2\xff\x25", "\x4c\x8b\x1d"} {
		if field, ok := bytes.CutPrefix(code, []byte(opcode)); ok && len(field) >= 4 {
			end := addr + uint64(len(whole)-len(field)+4)
			return stubExit{end + uint64(int32(cursor.LittleEndian.U32(field))), true}, true
		}
	}
	return stubExit{}, false
}

// x64Relaxation knows the rewrites of the psABI's chapters on linker optimisation and TLS.
func x64Relaxation(v *site) string {
	if v.Type.Operand == BlockOffset && v.matches(threadOffset, v.Type.Field, 0, v.Addend) {
		return toLocalExec
	}
	if v.followsTLSAccess() {
		return callRemoved
	}
	before := v.near(-2)
	if v.Type.Field.Size != 4 || before == nil {
		return ""
	}
	opcode, modRM := before[0], before[1]
	// An immediate is not measured from the instruction's end, so the addend's -4 goes.
	ripRelative, immediate := modRM&0xc7 == 0x05, v.Addend+4
	switch v.Type.Operand {
	case AddressSlot:
		switch {
		case opcode == 0x8d && ripRelative && v.matches(call, signed32, 0, v.Addend):
			return "the load from the GOT became lea"
		case (modRM == 0xe8 || modRM == 0xe9) && v.matches(call, signed32, 0, v.Addend),
			opcode == 0xe9 && v.matches(call, signed32, -1, v.Addend):
			return "the branch through the GOT became a direct one"
		case modRM >= 0xc0 && v.matches(of(Procedure, Absolute), word32, 0, immediate):
			return "the load from the GOT became an immediate"
		}
	case ThreadOffsetSlot, DescriptorSlot:
		if !ripRelative && v.matches(threadOffset, signed32, 0, immediate) {
			return toLocalExec
		} else if opcode == 0x8b && v.matches(of(ThreadOffsetSlot, FromPlace), signed32, 0, v.Addend) {
			return toInitialExec
		}
	case IndexSlot, ModuleSlot:
		return x64DynamicTLS(v, immediate)
	}
	return ""
}

// x64DynamicTLS reads a sequence that now starts with a load of %fs:0. Its
// padding differs with the code model, the class and the linker.
func x64DynamicTLS(v *site, immediate int64) string {
	const (
		start, length = -3, 20
		absoluteZero  = "\x8b\x04\x25\x00\x00\x00\x00"
		moldLoad      = "\x64\x48\x8b\x00" // mov %fs:(%rax), %rax
	)
	code := v.near(start)
	code = code[:min(len(code), length)]
	load := bytes.Index(code, []byte(absoluteZero))
	if v.Type.Operand == ModuleSlot && (load >= 0 || bytes.Contains(code, []byte(moldLoad))) {
		return "relaxed to local exec: the code reads the thread pointer"
	} else if load < 0 {
		return ""
	}
	// A three-byte lea or add follows the load, and then its field.
	field := start + load + len(absoluteZero) + 3
	if v.matches(threadOffset, signed32, field, immediate) {
		return toLocalExec
	} else if v.matches(of(ThreadOffsetSlot, FromPlace), signed32, field, v.Addend) {
		return toInitialExec
	}
	return ""
}
