// Package btfrules checks BTF: by the kernel's own rules, against the DWARF and symbols beside it, and for whether a BPF object
// loads on given kernels.
package btfrules

import (
	"errors"
	"fmt"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/internal/btf/object"
	"github.com/elfwright/elfwright/core/program"
)

// Family is that of these rules.
const Family = "btf"

// Check examines a file by itself, or on a kernel that is among its companions.
func Check(p *program.Program, c *finding.Collector) { CheckOn(p, nil, c) }

// CheckOn examines a file. If it is a module, kernel is its base.
func CheckOn(p *program.Program, kernel *btf.Table, c *finding.Collector) {
	if !p.HasBTF() {
		return
	}
	b, err := p.BTFOn(kernel)
	if errors.Is(err, btf.ErrNeedsBase) {
		c.Addf(needsBase, "", program.BTFSection, "%v", err)
		return
	} else if err != nil {
		c.Addf(badHeader, "", program.BTFSection, "%v", err)
		return
	}
	c.Examined(Family, finding.Count(b.Len(), "type"))
	if !fitsBase(b, c) {
		return
	}
	isValid := true
	rules := map[btf.Aspect]*finding.Rule{
		btf.OfHeader: badHeader, btf.OfRecord: badRecord, btf.OfName: badName,
		btf.OfReference: badReference, btf.OfMember: badMember, btf.OfSection: badSection,
	}
	b.Validate(b.Data, isCompilerOutput(p), func(f btf.Fault) {
		isValid = isValid && f.Aspect != btf.OfHeader && f.Aspect != btf.OfReference
		c.Add(rules[f.Aspect], "", func() finding.Place { return placeOf(b.Table, f.Type, f.Reason) })
	})
	if o := p.BPFObject(); o != nil {
		checkExt(o, c)
	}
	if isValid {
		compareSymbols(p, b.Table, c)
		compareDWARF(p, b.Table, c)
	}
}

// isCompilerOutput is false for the tables that the kernel reads just as they are.
func isCompilerOutput(p *program.Program) bool {
	return !p.ELF.IsBare() && !p.ELF.IsKernel() && !p.IsModuleBTF()
}

func placeOf(t *btf.Table, id btf.ID, detail string) finding.Place {
	place := finding.Place{Where: program.BTFSection, Detail: detail, Link: finding.Link{Section: program.BTFSection}}
	if id != 0 {
		place.Where, place.Link.Row = t.Label(id), new(int(id))
	}
	return place
}

// fitsBase reports whether the table means anything on its base. One on a distilled base does, whatever the kernel.
func fitsBase(b *program.BTF, c *finding.Collector) bool {
	if b.Kernel == nil {
		return true
	} else if b.HasDistilledBase() {
		_, misfits := b.Relocate(b.Kernel)
		for _, m := range misfits {
			c.Add(wrongBase, "", func() finding.Place { return placeOf(b.Table, m.Type, m.Reason) })
		}
		return true
	}
	misfit, found := b.FindMisfit()
	if found {
		c.Addf(wrongBase, "", fmt.Sprintf("type [%d]", misfit.Type), "on this kernel, %s", misfit.Reason)
	}
	return !found
}

func checkExt(o *object.Object, c *finding.Collector) {
	for _, err := range o.Faults {
		if damage, ok := errors.AsType[*elf.Damage](err); ok {
			c.Addf(badExt, "", damage.Where, "%s", damage.Detail)
		} else {
			c.Addf(badExt, "", ".BTF.ext", "%v", err)
		}
	}
	if len(o.Accesses) > 0 {
		c.Examined(Family, finding.Count(len(o.Accesses), "CO-RE relocation"))
	}
}
