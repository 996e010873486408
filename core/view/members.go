package view

import (
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// MembersRequest asks for the ELF files in an archive.
type MembersRequest struct {
	Name string `json:"name,omitempty" placeholder:"TEXT" help:"Only members whose name contains this."`
	Page
}

// Member is an ELF file in an archive.
type Member struct {
	Name string `json:"name"`
	Size uint64 `json:"size"`
	// Kind is what the file is, or why it cannot be opened.
	Kind    string `json:"kind"`
	Machine string `json:"machine"`
}

// Members lists the ELF files in an archive.
func Members(b *program.Bundle, request *MembersRequest) (_ *List[Member], err error) {
	defer work.Catch(&err)()
	var chosen []int
	for i, m := range b.Members {
		if strings.Contains(m.Name, request.Name) {
			chosen = append(chosen, i)
		}
	}
	list := newList(request.Page, len(chosen), func(from, to int, yield func(*Member)) {
		for _, i := range chosen[from:to] {
			row := Member{Name: b.Members[i].Name, Size: b.Members[i].Source.Size()}
			budget := b.Env.Budget.Share()
			if p, err := b.OpenMember(b.Members[i], work.Env{Budget: budget}); err != nil {
				row.Kind = err.Error()
			} else {
				row.Kind, row.Machine = p.ELF.Kind(), elf.MachineName(p.ELF.Machine)
				b.Release(p)
			}
			budget.Close()
			yield(&row)
		}
	})
	list.Note(b.Omissions()...)
	return list, nil
}
