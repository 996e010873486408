package program

import (
	abi "debug/elf"
	"strings"

	"github.com/elfwright/elfwright/core/symbolize"
	"github.com/elfwright/elfwright/core/types"
)

// Types returns the file's distinct structs, classes and unions.
func (p *Program) Types() *types.Catalog {
	return once(p, func() *types.Catalog {
		return types.Collect(p.DWARF().File, types.ABI{ScalarAlign: scalarAlign(p.ELF.Machine)}, p.Env)
	})
}

func scalarAlign(machine abi.Machine) uint64 {
	switch machine {
	case abi.EM_AVR:
		return 1
	case abi.EM_68K, abi.EM_MSP430:
		return 2
	case abi.EM_386:
		return 4
	case abi.EM_ARM, abi.EM_S390, abi.EM_BPF:
		return 8
	}
	return 16
}

// Symbolizer finds the lines and inlined calls at addresses, which it takes as DWARF().FromFlat gives them.
func (p *Program) Symbolizer() *symbolize.Index {
	return once(p, func() *symbolize.Index { return symbolize.New(p.DWARF().File, p.Env) })
}

type symbolAddresses map[string][]uint64

// SymbolAddresses returns the flat addresses of the symbols that have a name, which is without any version.
func (p *Program) SymbolAddresses(name string) []uint64 {
	return once(p, func() symbolAddresses {
		table, byName := p.ELF.SymbolIndex().Table, symbolAddresses{}
		for i := range table.Len() {
			s := table.At(i)
			if s.Section == nil || !s.Section.IsLoaded() || s.NameOffset == 0 || s.Type() == abi.STT_TLS {
				continue
			}
			name, _, _ := strings.Cut(table.Name(&s), "@")
			if address, known := p.ELF.CodeAddress(&s), byName[name]; len(known) == 0 || known[len(known)-1] != address && known[0] != address {
				byName[name] = append(known, address)
			}
		}
		return byName
	})[name]
}
