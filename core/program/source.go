package program

import (
	abi "debug/elf"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/symbolize"
	"github.com/elfwright/elfwright/core/types"
)

// Types returns the file's distinct structs, classes and unions.
func (p *Program) Types() *types.Catalog {
	return once(p, func() *types.Catalog {
		p.DWARF().Prefetch(dwarf.Info, dwarf.Str, dwarf.Line, dwarf.Abbrevs)
		return types.Collect(p.DWARF().File, p.ABI(), p.Env)
	})
}

// ABI returns what the layouts of the machine's types depend on.
func (p *Program) ABI() types.ABI {
	switch p.ELF.Machine {
	case abi.EM_AVR:
		return types.ABI{ScalarAlign: 1, PointerSize: 2}
	case abi.EM_MSP430:
		return types.ABI{ScalarAlign: 2, PointerSize: 2}
	case abi.EM_68K:
		return types.ABI{ScalarAlign: 2}
	case abi.EM_386:
		return types.ABI{ScalarAlign: 4}
	case abi.EM_ARM, abi.EM_S390, abi.EM_BPF:
		return types.ABI{ScalarAlign: 8}
	case abi.EM_AARCH64, abi.EM_LOONGARCH:
		return types.ABI{ScalarAlign: 16, WideBitInt: true}
	}
	return types.ABI{ScalarAlign: 16}
}

// Symbolizer finds the lines and inlined calls at addresses, which it takes as DWARF().FromFlat gives them.
func (p *Program) Symbolizer() *symbolize.Index {
	return once(p, func() *symbolize.Index {
		p.DWARF().Prefetch(dwarf.Info, dwarf.Line, dwarf.Str, dwarf.Abbrevs, dwarf.RngLists)
		return symbolize.New(p.DWARF().File, sizeAtZero(p.DWARF().Holder.ELF), p.Env)
	})
}
