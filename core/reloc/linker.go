package reloc

import "github.com/elfwright/elfwright/core/elf"

// linkerHabits is what the linkers of one machine do beyond filling in fields.
type linkerHabits struct {
	// gotSections are the sections at whose start the GOT's base may be, most likely first.
	gotSections []string
	// threadPointer returns where the thread pointer would be if the TLS block lay at the segment's address.
	threadPointer func(tls *elf.Segment, wordSize uint64) uint64
}

func x86Linker() *linkerHabits {
	return &linkerHabits{
		gotSections:   []string{".got.plt", ".got"},
		threadPointer: func(tls *elf.Segment, _ uint64) uint64 { return elf.AlignUp(tls.Addr+tls.MemorySize, tls.Align) },
	}
}

func aarch64Linker() *linkerHabits {
	return &linkerHabits{
		gotSections: []string{".got"},
		threadPointer: func(tls *elf.Segment, wordSize uint64) uint64 {
			return (tls.Addr - 2*wordSize) &^ (max(tls.Align, 1) - 1)
		},
	}
}
