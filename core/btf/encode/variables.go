package encode

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/typegraph"
)

type variable struct {
	name uint64
	// typ is the index of an entry at first, and then a node.
	typ     uint32
	section *elf.Section
	offset  uint32
	linkage btf.Linkage
	tags    []declTag
}

// bookkeeping lists the prefixes of the variables that the kernel's macros make by the thousand, and that nobody traces.
var bookkeeping = []string{"__UNIQUE_ID", "__tpstrtab_", "__exitcall_", "__gendwarfksyms_ptr_", "__func_stack_frame_non_standard_"}

func (r *reader) readVariable(d dwarf.DIE) {
	location, _ := d.Find(dwarf.AttrLocation)
	address, isThreadLocal, ok := d.Unit.StaticLocation(d.Unit.Bytes(location))
	section := r.describedSection(address)
	if !ok || isThreadLocal || section == nil || d.Flag(dwarf.AttrArtificial) {
		return
	}
	name, offset := d.Name(), address-section.Addr
	// A linker leaves the address 0 for a variable that it has discarded, and x86's per-CPU section starts there too.
	isDiscarded := offset == 0 && !r.symbols.firstObjects[placedName{section, name}]
	if name == "" || isDiscarded || slices.ContainsFunc(bookkeeping, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
		return
	}
	if typ := r.types.TypeOf(d); btf.IsIdentifier(name) && typ.Kind != typegraph.Void && offset <= math.MaxUint32 {
		v := variable{name: r.nameOfText(name), typ: typ.Index, section: section, offset: uint32(offset)}
		if _, _, isExternal := d.Inherited(dwarf.AttrExternal); isExternal {
			v.linkage = btf.Global
		}
		if v.tags = r.appendDeclTags(nil, 0, typegraph.AnnotationsOf(d)); v.tags == nil {
			if declaration, ok := d.Origin(); ok {
				v.tags = r.appendDeclTags(nil, 0, typegraph.AnnotationsOf(declaration))
			}
		}
		r.result.variables = append(r.result.variables, v)
	} else if r.Features.Has(Force) {
		r.omit(d, "a variable without a type, a C name or a 32-bit offset")
	} else {
		r.fail(fmt.Errorf("the variable %q at %s lacks a type, a C name or a 32-bit offset; the feature encode_force leaves it out",
			name, d.Where()))
	}
}

// describedSection returns the section at an address, if its variables are wanted.
func (r *reader) describedSection(address uint64) *elf.Section {
	if s := r.symbols.perCPU; s != nil && s.Contains(address, 1) && r.Features.Has(PerCPUVariables|GlobalVariables) {
		return s
	} else if r.Features.Has(GlobalVariables) {
		return r.file.SectionAt(address)
	}
	return nil
}

// placedVariable is a variable whose type has been written.
type placedVariable struct {
	*variable
	id btf.ID
}

// writeVariables leaves out those without a size, and those that overlap an earlier one, since the kernel refuses both.
func (w *writer) writeVariables(variables []placedVariable) {
	slices.SortStableFunc(variables, func(a, b placedVariable) int {
		return cmp.Or(a.section.Index-b.section.Index, cmp.Compare(a.offset, b.offset))
	})
	for len(variables) > 0 {
		section, record := variables[0].section, []uint32{0, 0, 0} // the name, the count and the size come last
		var end uint64
		for ; len(variables) > 0 && variables[0].section == section; variables = variables[1:] {
			v := variables[0]
			if size, _ := w.table.SizeOf(v.id); size > 0 && uint64(v.offset) >= end {
				id := w.table.Add(w.name(v.name), btf.Info(btf.Var, 0, false), uint32(v.id), uint32(v.linkage))
				w.writeDeclTags(id, v.tags)
				record, end = append(record, uint32(id), v.offset, uint32(size)), uint64(v.offset)+size
			}
		}
		if count := len(record)/3 - 1; count > btf.MaxItems || end > math.MaxUint32 {
			w.fail(fmt.Errorf("%s has %d variables in %d bytes, and BTF allows %d in 4 GiB", section.Label, count, end, btf.MaxItems))
		} else if count > 0 {
			record[0], record[1], record[2] = w.text(section.Name), btf.Info(btf.DataSection, count, false), uint32(end)
			w.table.Add(record...)
		}
	}
}
