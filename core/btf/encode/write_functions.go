package encode

import (
	"slices"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/internal/typegraph"
)

// SkippedFunction is one that has code, and that is not described because a tracer would misread its arguments.
type SkippedFunction struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// choice is the description that stands for all those of one name.
type choice struct {
	*function
	// doubt says why the prototype may not hold at every symbol of the name, or is empty.
	doubt string
}

// chooseFunctions prefers the first description of code that has a symbol.
func (w *writer) chooseFunctions(units []unitResult) map[uint64]choice {
	chosen := make(map[uint64]choice, len(w.symbols.functions))
	for i := range units {
		for j := range units[i].functions {
			f := &units[i].functions[j]
			c, isKnown := chosen[f.name]
			if f.hasUnexpectedRegister {
				c.doubt = "an argument arrives in an unexpected register"
			} else if f.isReordered {
				c.doubt = "the compiler has removed a parameter"
			} else if isKnown && c.signature != f.signature {
				c.doubt = "its prototypes differ"
			}
			if !isKnown || f.isAtSymbol && !c.isAtSymbol {
				c.function = f
			}
			chosen[f.name] = c
		}
	}
	return chosen
}

// typedFunction is a function whose parameters' types have been written. Its prototype is written only if it is kept.
type typedFunction struct {
	choice
	record btf.Type
}

func (w *writer) typeFunction(c choice) typedFunction {
	start := w.build(&w.graph.nodes[c.prototype])
	record := slices.Clone(w.stack[start:])
	w.stack = w.stack[:start]
	return typedFunction{c, record}
}

func (w *writer) writeFunctions(functions []typedFunction) {
	written, aligner := typegraph.FromBTF(w.table, nil).NewGraph(), new(typegraph.Aligner)
	for _, f := range functions {
		own := &w.symbols.functions[w.symbols.byName.get(f.name)]
		if w.Features.Has(ConsistentFunctions) {
			if len(own.others) > 0 {
				f.doubt = "its symbols have several addresses"
			} else if w.passesPackedOnStack(f.record, written, aligner) {
				f.doubt = "it is passed a packed struct on the stack"
			}
			if f.doubt != "" {
				w.skipped = append(w.skipped, SkippedFunction{w.graph.text(f.name), f.doubt})
				continue
			}
		}
		if w.Features.Has(Attributes) {
			w.markArenaPointers(f.record, own.kfuncFlags)
		}
		prototype := w.addOnce(f.record...)
		id := w.table.Add(w.name(f.name), btf.Info(btf.Func, int(btf.Static), false), uint32(prototype))
		w.writeDeclTags(id, f.tags)
		if own.isKfunc && w.Features.Has(DeclTags) {
			w.tagWhole(id, btf.KfuncTag)
			if own.kfuncFlags&kfuncFastcall != 0 {
				w.tagWhole(id, btf.FastcallTag)
			}
		}
	}
}

func (w *writer) tagWhole(id btf.ID, text string) {
	w.text(text)
	w.writeDeclTags(id, []declTag{{text: w.source.Hash(text)}})
}

// passesPackedOnStack finds an argument whose place depends on an alignment that BTF does not record.
func (w *writer) passesPackedOnStack(prototype btf.Type, written *typegraph.Graph, aligner *typegraph.Aligner) bool {
	for i := len(argumentRegisters(w.file.Machine)); i < prototype.Len(); i++ {
		if t := written.At(typegraph.Place{ID: prototype.Parameter(i)}); t.Kind == typegraph.Struct && aligner.IsPacked(t) {
			return true
		}
	}
	return false
}

// markArenaPointers changes the result and the first two parameters of a kfunc, as its flags ask.
func (w *writer) markArenaPointers(prototype btf.Type, flags uint32) {
	flag := uint32(kfuncArenaResult)
	prototype.EachReference(func(id *uint32) {
		if pointer := w.table.Type(btf.ID(*id)); flags&flag != 0 && flag < kfuncArenaResult<<3 && pointer.Kind() == btf.Pointer {
			tag := w.addOnce(w.text("address_space(1)"), btf.Info(btf.TypeTag, 0, true), uint32(pointer.Target()))
			*id = uint32(w.addOnce(0, btf.Info(btf.Pointer, 0, false), uint32(tag)))
		}
		flag <<= 1
	})
}
