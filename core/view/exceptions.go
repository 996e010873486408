package view

import (
	"cmp"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/unwind"
)

// ExceptionTable is an FDE's LSDA.
type ExceptionTable struct {
	Address elf.Address `json:"address"`
	// PadBase is set if the table says what its landing pads are measured from.
	PadBase   *elf.Address    `json:"padBase,omitempty"`
	CallSites []ExceptionSite `json:"callSites"`
}

// ExceptionSite is a range of calls, and what an exception from one of them does.
type ExceptionSite struct {
	Start elf.Address `json:"start"`
	End   elf.Address `json:"end"`
	// LandingPad is absent if the exception passes through.
	LandingPad *elf.Address `json:"landingPad,omitempty"`
	// Actions are tried in order: "cleanup", "catch (T)", "catch (...)" or "throw(T, U)".
	Actions []string `json:"actions,omitempty"`
}

func (w *frameWriter) addExceptions(f *unwind.FDE) {
	if f.LSDA == 0 {
		return
	}
	address := func(flat uint64) *elf.Address { return new(w.p.ELF.Address(flat)) }
	table := &ExceptionTable{Address: w.p.ELF.Address(f.LSDA), CallSites: []ExceptionSite{}}
	w.fde.Exceptions = table
	if f.CIE.PersonalityEncoding == unwind.Omitted {
		w.fde.Problems = append(w.fde.Problems, "the LSDA is not decoded: no personality routine defines its format")
		return
	}
	if w.problem(w.lsda.Read(f)); w.lsda.PadBaseEncoding != unwind.Omitted {
		table.PadBase = address(w.lsda.PadBase)
	}
	chains := map[uint64][]string{0: {"cleanup"}}
	for _, site := range w.lsda.CallSites {
		shown := ExceptionSite{Start: w.p.ELF.Address(site.Start), End: w.p.ELF.Address(site.End)}
		if site.LandingPad != 0 {
			if _, ok := chains[site.Action]; !ok {
				chains[site.Action] = w.actions(site.Action)
			}
			shown.LandingPad, shown.Actions = address(site.LandingPad), chains[site.Action]
		}
		table.CallSites = append(table.CallSites, shown)
	}
}

func (w *frameWriter) actions(action uint64) (actions []string) {
	filters, err := w.lsda.Filters(nil, action)
	if w.problem(err); err != nil && len(filters) == unwind.MaxActions {
		return nil
	}
	for _, filter := range filters {
		switch names := w.typeNames(filter); {
		case filter > 0:
			actions = append(actions, "catch ("+names+")")
		case filter < 0:
			actions = append(actions, "throw("+names+")")
		default:
			actions = append(actions, "cleanup")
		}
	}
	return actions
}

func (w *frameWriter) typeNames(filter int64) string {
	indexes, err := w.lsda.Types(nil, filter)
	if w.problem(err); err != nil && len(indexes) == 0 {
		return "?"
	}
	names := make([]string, len(indexes))
	for i, index := range indexes {
		if pointer, err := w.lsda.Type(index); err != nil {
			w.problem(err)
			names[i] = "?"
		} else {
			names[i] = cmp.Or(strings.TrimPrefix(elf.Demangle(w.pointee(pointer)), "typeinfo for "), "...")
		}
	}
	return strings.Join(names, ", ")
}

// pointee names what a pointer leads to, by the relocation that fills it in or else by its value. It is "" for null.
func (w *frameWriter) pointee(pointer unwind.Pointer) string {
	slot := pointer.Slot
	if pointer.Indirect && w.p.ELF.SectionAt(pointer.Address) != nil {
		slot = pointer.Address
	}
	name, ok := w.pointed[slot]
	if ok {
		return name
	}
	if name = w.relocatedTo(slot, pointer.Address == 0); name == "" {
		target := pointer.Address
		if pointer.Indirect || target == 0 && w.isFilled(slot) {
			target, _ = w.p.Relocations().Pointer(slot)
		}
		if target != 0 {
			name = w.describeTarget(target)
		}
	}
	name, _, _ = strings.Cut(name, "@")
	w.pointed[slot] = name
	return name
}

// describeTarget knows the PLT entry that stands for a personality routine in a program with fixed addresses.
func (w *frameWriter) describeTarget(address uint64) string {
	f := w.p.ELF
	if s := f.SectionAt(address); s != nil && strings.HasPrefix(s.Name, ".plt") {
		return w.p.Code().Describe(address)
	}
	return f.Describe(address)
}

func (w *frameWriter) isFilled(slot uint64) bool {
	_, ok := w.p.Relocations().DynamicAt(slot)
	return ok
}

// relocatedTo returns the symbol that another file may supply for a slot, or that a linker has yet to put in an empty one, or "".
func (w *frameWriter) relocatedTo(slot uint64, isEmpty bool) string {
	relocations := w.p.Relocations()
	if r, ok := relocations.DynamicAt(slot); ok && r.HasSymbol {
		return r.SymbolName()
	}
	if s := w.p.ELF.SectionAt(slot); s != nil && w.p.ELF.IsObject() {
		for r := range relocations.Between(s, slot-s.Addr, slot-s.Addr+1) {
			if r.HasSymbol && (isEmpty || r.Symbol.IsUndefined()) {
				return r.SymbolName()
			}
		}
	}
	return ""
}
