package loader

import (
	abi "debug/elf"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/reloc"
)

// Obstacle is a relocation that keeps an object out of a shared library.
type Obstacle struct {
	// Where names the first such relocation, and Count says how many share its Reason.
	Where   string
	Section string
	Row     int
	Count   int
	Type    string
	Symbol  string
	Reason  string
}

func (o *Obstacle) String() string {
	return fmt.Sprintf("%s against %s: %s", o.Type, o.Symbol, o.Reason)
}

// UnknownObstacles says why an object was not judged.
const UnknownObstacles = "what keeps an object out of a shared library is known only for x86, AArch64 and RISC-V"

// KnowsObstacles reports whether Obstacles can judge a machine's objects. On others, code that is meant to be
// position-independent also uses these relocations, against symbols that the linker treats specially.
func KnowsObstacles(h *elf.Header) bool {
	return slices.Contains([]abi.Machine{abi.EM_X86_64, abi.EM_386, abi.EM_AARCH64, abi.EM_RISCV}, h.Machine)
}

// Obstacles says why a linker would refuse to put an object in a shared library.
// isHidden tells the symbols that other objects of the link define, or declare, as hidden.
func Obstacles(relocations *reloc.Set, isHidden func(name string) bool) (found []Obstacle) {
	for _, table := range relocations.OfKind(reloc.Static) {
		if table.Target == nil || !table.Target.IsLoaded() {
			continue
		}
		for r := range table.All() {
			reason := obstacleIn(r, relocations.File.WordSize, isHidden)
			if reason == "" {
				continue
			}
			at := slices.IndexFunc(found, func(o Obstacle) bool { return o.Reason == reason })
			if at < 0 {
				at, found = len(found), append(found,
					Obstacle{r.Name(), table.Section.Label, r.Index, 0, r.Type.Name, r.SymbolName(), reason})
			}
			found[at].Count++
		}
	}
	return found
}

func obstacleIn(r *reloc.Relocation, wordSize int, isHidden func(string) bool) string {
	t, s := r.Type, &r.Symbol
	const localExec = "local-exec TLS works only in a program"
	if t.Name == "R_RISCV_TPREL_HI20" { // which package reloc knows only by name
		return localExec
	} else if t.Field == nil || !r.HasSymbol || s.IsAbsolute() || t.Combine != reloc.Replace {
		return ""
	}
	isWholeWord := len(t.Field.Parts) == 0 && int(t.Field.Size) == wordSize
	// The bits of an offset in a page do not depend on where the library lies.
	const pageBits = 12
	hasHighBits := len(t.Field.Parts) == 0 ||
		slices.ContainsFunc(t.Field.Parts, func(p reloc.Part) bool { return p.From+p.Width > pageBits })
	switch isWritable := r.Section.Flags&abi.SHF_WRITE != 0; {
	case t.Operand == reloc.ThreadOffset && !isWritable:
		return localExec
	case t.Operand != reloc.Symbol:
	case t.Origin == reloc.Absolute && isWholeWord && !isWritable:
		return "an address in a read-only section needs a text relocation, which lld refuses"
	case t.Origin == reloc.Absolute && !isWholeWord && hasHighBits:
		return "the field is too small for an address that is known only at load time"
	case t.Origin != reloc.Absolute && !isWritable && mayBeElsewhere(r, isHidden):
		return "it assumes a fixed distance to a symbol that another module may define"
	}
	return ""
}

func mayBeElsewhere(r *reloc.Relocation, isHidden func(string) bool) bool {
	s := &r.Symbol
	if s.Binding() == abi.STB_LOCAL || abi.ST_VISIBILITY(s.Other) != abi.STV_DEFAULT || r.Section.Name == ".eh_frame" {
		return false
	}
	name := r.SymbolName()
	return !slices.Contains([]string{"_GLOBAL_OFFSET_TABLE_", "_DYNAMIC", "__dso_handle", "__ehdr_start"}, name) && !isHidden(name)
}

// HiddenSymbols adds the global symbols that an object keeps inside the module that it is linked into.
func HiddenSymbols(f *elf.File, into map[string]bool) {
	symbols := f.Symbols()
	for i := 1; i < symbols.Len(); i++ {
		if s := symbols.At(i); s.Binding() != abi.STB_LOCAL && abi.ST_VISIBILITY(s.Other) != abi.STV_DEFAULT {
			into[symbols.Name(&s)] = true
		}
	}
}
