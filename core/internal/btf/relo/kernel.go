package relo

import (
	"strings"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/internal/btf/header"
)

// Kernel is the types of a kernel and of any of its modules, by name. Threads may share it.
type Kernel struct {
	// byName has the kernel's own first, and then each module's. Its keys lack any flavour.
	byName map[string][]Found
	table  *btf.Table
	// kfuncs has the functions that are tagged as such. Before Linux 6.10 and pahole 1.27, none is.
	kfuncs map[Found]bool
}

// Found is a type, a function or a variable of a kernel or a module.
type Found struct {
	Table *btf.Table
	ID    btf.ID
}

// NewKernel indexes a kernel's table, and the split tables of some modules.
func NewKernel(table *btf.Table, modules ...*btf.Table) *Kernel {
	k := &Kernel{make(map[string][]Found, table.Len()/2), table, map[Found]bool{}}
	for _, t := range append([]*btf.Table{table}, modules...) {
		for id, typ := range t.Own() {
			if typ.Kind() == btf.DeclTag && t.Name(id) == btf.KfuncTag {
				k.kfuncs[Found{t, typ.Target()}] = true
			} else if typ.NameOffset() != 0 {
				name := EssentialName(t.Name(id))
				k.byName[name] = append(k.byName[name], Found{t, id})
			}
		}
	}
	return k
}

// EssentialName drops a flavour: a program may describe task_struct several times, as task_struct___old and so on.
func EssentialName(name string) string {
	for end := len(name) - 1; end > 0; {
		at := strings.LastIndex(name[:end], "___")
		if at <= 0 {
			break
		} else if name[at-1] != '_' && name[at+3] != '_' {
			return name[:at]
		}
		end = at + 2
	}
	return name
}

// Find returns the first type, function or variable that has exactly a name.
func (k *Kernel) Find(name string, kind btf.Kind) (Found, bool) {
	for _, f := range k.byName[EssentialName(name)] {
		if f.Table.Type(f.ID).Kind() == kind && f.Table.Name(f.ID) == name {
			return f, true
		}
	}
	return Found{}, false
}

// IsKnownNotKfunc reports whether the kernel tags its kfuncs, and has not tagged a function. A module may register any of its own.
func (k *Kernel) IsKnownNotKfunc(f Found) bool {
	return f.Table == k.table && len(k.kfuncs) > 0 && !k.kfuncs[f]
}

// candidates looks in the modules only if the kernel itself has no type of that name and kind.
func (k *Kernel) candidates(t *btf.Table, id btf.ID) (found []Found) {
	for _, f := range k.byName[EssentialName(t.Name(id))] {
		if f.Table != k.table && len(found) > 0 && found[0].Table == k.table {
			break
		} else if isSameKind(f.Table.Type(f.ID), t.Type(id)) {
			found = append(found, f)
		}
	}
	return found
}

func isSameKind(a, b btf.Type) bool {
	return a.Kind() == b.Kind() || a.Kind().IsEnum() && b.Kind().IsEnum()
}

func describe(t *btf.Table, id btf.ID) string { return header.Declaration(t, id, "") }
