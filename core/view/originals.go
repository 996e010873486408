package view

import (
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/lineage"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// MemberPairsRequest asks which members of an archive seem to have been rewritten from others.
type MemberPairsRequest struct{}

// MemberPair names two members.
type MemberPair struct {
	Rewritten string `json:"rewritten"`
	Original  string `json:"original"`
}

// FindMemberPairs lists them.
func FindMemberPairs(b *program.Bundle, _ *MemberPairsRequest) (_ *List[MemberPair], err error) {
	defer work.Catch(&err)()
	outlines := make([]*lineage.Outline, len(b.Members))
	b.Env.Each("reading members", len(b.Members), func(_, i int) {
		budget := b.Env.Budget.Share()
		defer budget.Close()
		if f, err := elf.Open(b.Members[i].Source, work.Env{Budget: budget}); err == nil {
			outlines[i] = lineage.OutlineOf(f)
		}
	})
	var pairs []MemberPair
	for rewritten, original := range lineage.Originals(outlines) {
		pairs = append(pairs, MemberPair{b.Members[rewritten].Name, b.Members[original].Name})
	}
	return ListOf(Page{}, pairs), nil
}
