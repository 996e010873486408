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

// pointee is Program.NamePointer, with a cache: most FDEs share their personality routine and their types.
func (w *frameWriter) pointee(pointer unwind.Pointer) string {
	slot := w.p.SlotOf(pointer)
	name, ok := w.pointed[slot]
	if !ok {
		name = w.p.NamePointer(pointer)
		w.pointed[slot] = name
	}
	return name
}
