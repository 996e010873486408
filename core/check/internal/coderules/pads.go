package coderules

import (
	abi "debug/elf"
	"fmt"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/reloc"
)

// checkInnerPads looks at the targets of the function's own indirect jumps, and at its
// exception landing pads, to which the unwinder jumps.
func (k *checker) checkInnerPads() {
	g := k.graph
	type use struct {
		dispatch int32
		accepts  isa.Marks
	}
	seen := map[use]bool{}
	need := func(block *flow.Block, accepts isa.Marks, cause string, how func() string) {
		if !g.Instructions[block.First].Marks.Has(accepts) {
			k.reportPad(missingPad, cause, block.Start, how)
		}
	}
	for i := range g.Blocks {
		block := &g.Blocks[i]
		if block.Roles.Has(flow.LandingPad) {
			need(block, isa.JumpPad, "exception landing pads", func() string { return "an exception lands here" })
		}
		jump, u := &g.Instructions[block.Last], use{block.Dispatch, isa.JumpPad}
		if jump.Marks.Has(isa.LikeCall) {
			u.accepts |= isa.CallPad
		}
		if u.dispatch == flow.NoDispatch || jump.Marks.Has(isa.Untracked) || seen[u] || isGuessedTable(g, block) {
			continue
		}
		seen[u] = true
		for _, edge := range g.Edges(block) {
			need(&g.Blocks[edge.To], u.accepts, "jump targets",
				func() string { return "the jump at " + k.describe(jump.Address) + " comes here" })
		}
	}
}

// isGuessedTable reports whether a block's edges may include some that are never taken. Any byte or halfword looks like a valid
// entry, so a table of them that has no bounds check may be read too far.
func isGuessedTable(g *flow.Graph, block *flow.Block) bool {
	return block.Dispatch >= 0 && g.Tables[block.Dispatch].SizedBy < flow.ByBoundsCheck && g.Tables[block.Dispatch].EntrySize < 4
}

func (k *checker) reportPad(rule *finding.Rule, cause string, at uint64, how func() string) {
	k.report(rule, cause, at, func() string {
		return fmt.Sprintf("%s, but it does not start with a suitable %s", how(), k.code.Arch.Properties().LandingPad)
	})
}

// checkEntryPads looks at the functions that may be called indirectly.
func (k *checker) checkEntryPads(relocations *reloc.Set) {
	file := k.code.File
	seen := map[*flow.Function]bool{}
	need := func(rule *finding.Rule, cause string, address uint64, how func() string) {
		f, _ := k.code.At(address)
		if f == nil || f.Entry() != address || seen[f] || isGuessed(f) {
			return
		}
		seen[f] = true
		if text := k.code.Bytes(f.Parts[0].Range); len(text) > 0 && !k.code.Arch.Decode(text, address).Marks.Has(isa.CallPad) {
			k.reportPad(rule, cause, address, how)
		}
	}
	if file.Interpreter() != "" {
		need(missingPad, "entry points", file.Entry, func() string { return "the loader jumps here" })
	}
	for _, pointer := range k.code.Initialisers() {
		need(missingPad, "entry points", pointer.Address, func() string { return "it is an initialiser or a finaliser" })
	}
	k.code.EachPointer(func(slot, target uint64) {
		need(missingPad, "function pointers", target, func() string { return "the pointer at " + k.describe(slot) + " leads here" })
	})
	exports := file.DynamicSymbols()
	for i := range exports.Len() {
		if s := exports.At(i); s.IsFunction() && s.Section != nil && s.Binding() != abi.STB_LOCAL {
			need(missingPad, "exported functions", s.Addr(), func() string { return "it is exported" })
		}
	}
	isComputed, variants := pageFilter(relocations), k.ifuncVariants(relocations)
	for _, address := range k.code.Addressed() {
		if variants[address] {
			need(variantWithoutPad, "", address, func() string { return "an IFUNC's resolver may choose it" })
		} else if isComputed(address) {
			need(perhapsMissingPad, "", address, func() string { return "code computes its address" })
		}
	}
}

// ifuncVariants returns the addresses that the resolvers of IFUNCs compute.
func (k *checker) ifuncVariants(relocations *reloc.Set) map[uint64]bool {
	resolvers, variants := map[uint64]bool{}, map[uint64]bool{}
	for _, symbols := range []*elf.SymbolTable{k.code.File.DynamicSymbols(), k.code.File.Symbols()} {
		for i := range symbols.Len() {
			if s := symbols.At(i); s.Type() == abi.STT_GNU_IFUNC {
				resolvers[s.Addr()] = true
			}
		}
	}
	for _, table := range relocations.OfKind(reloc.Dynamic) {
		for r := range table.All() {
			if r.Type.Operand == reloc.Resolver {
				resolvers[uint64(r.Addend)] = true
			}
		}
	}
	evaluator, canEvaluate := k.code.Arch.(isa.Evaluator)
	for address := range resolvers {
		if _, part := k.code.At(address); part != nil && part.Start == address && canEvaluate {
			evaluator.Addresses(k.code.Bytes(part.Range), part.Start, func(target uint64) { variants[target] = true })
		}
	}
	return variants
}

// pageFilter tells the start of a page that an AArch64 object really computes from
// the one that an ADRP of the GOT seems to, while its field waits for the linker.
func pageFilter(relocations *reloc.Set) func(address uint64) bool {
	const pageSize = 0x1000
	if file := relocations.File; !file.IsObject() || file.Machine != abi.EM_AARCH64 {
		return func(uint64) bool { return true }
	}
	targets := map[uint64]bool{}
	for _, table := range relocations.Tables {
		for r := range table.All() {
			if target, ok := r.Target(); ok && target%pageSize == 0 && r.Type.Origin == reloc.FromPage {
				targets[target] = true
			}
		}
	}
	return func(address uint64) bool { return address%pageSize != 0 || targets[address] }
}
