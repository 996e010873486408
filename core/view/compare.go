package view

import (
	"errors"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/compare"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// Original names the file that the open one was made from.
type Original struct {
	Against       program.InputNumber `json:"against,omitempty" placeholder:"ORIGINAL" help:"Also compare the file with the one that it was rewritten from."`
	AgainstMember string              `json:"againstMember,omitempty" placeholder:"NAME" help:"The original, if it is a member of an archive."`
}

type comparison struct {
	*compare.Result
	original *program.Program
	err      error
}

// open returns the original, or why it cannot be compared with p.
func (o Original) open(p *program.Program) (*program.Program, error) {
	type key Original
	c := program.Keep(p, key(o), func() (c comparison) {
		if c.original, c.err = p.OpenNumberedMember(o.Against, o.AgainstMember, p.Env); c.err == nil {
			c.err = compare.Admit(c.original, p)
		}
		return c
	})
	return c.original, c.err
}

// compare is done once for a pair of files.
func (o Original) compare(p *program.Program) (comparison, error) {
	c := program.Keep(p, o, func() (c comparison) {
		if c.original, c.err = o.open(p); c.err == nil {
			c.Result, c.err = compare.Programs(c.original, p)
		}
		return c
	})
	return c, c.err
}

func (o Original) functions(p *program.Program) (comparison, error) {
	if o.Against == 0 {
		return comparison{}, errors.New("the request must name the original, in `against`")
	}
	c, err := o.compare(p)
	if err == nil && c.Functions == nil {
		err = errors.New(c.Findings.Findings()[0].Message)
	}
	return c, err
}

// ChangedFunctionsRequest asks for the functions that a rewrite has moved or changed.
type ChangedFunctionsRequest struct {
	Original
	// Status keeps only those that are "verified", "not verified" or "wrong".
	Status string `json:"status,omitempty"`
	Page
	Naming
}

// ChangedFunction is the verdict on one function.
type ChangedFunction struct {
	Name string `json:"name"`
	// Old and New are its entry in the original and in the open file.
	Old elf.Address `json:"old"`
	New elf.Address `json:"new"`
	// Status is "unchanged", "verified", "not verified" or "wrong".
	Status string `json:"status"`
	Reason string `json:"reason,omitempty"`
}

func (c comparison) describe(index int, naming Naming) ChangedFunction {
	code, verdict := c.original.Code(), c.Functions[index]
	f := &code.Functions[index]
	return ChangedFunction{naming.spell(code.Name(f)), elf.Address{Value: f.Entry()}, elf.Address{Value: verdict.Entry},
		verdict.Status.String(), verdict.Reason}
}

// ChangedFunctions lists them in the original's order.
func ChangedFunctions(p *program.Program, request *ChangedFunctionsRequest) (_ *List[ChangedFunction], err error) {
	defer work.Catch(&err)()
	if !slices.Contains([]string{"", compare.Verified.String(), compare.NotVerified.String(), compare.Wrong.String()}, request.Status) {
		return nil, fmt.Errorf("the status is %q, and must be verified, not verified or wrong", request.Status)
	}
	c, err := request.functions(p)
	if err != nil {
		return nil, err
	}
	var chosen []int
	for i, verdict := range c.Functions {
		if verdict.Status != compare.Unchanged && (request.Status == "" || request.Status == verdict.Status.String()) {
			chosen = append(chosen, i)
		}
	}
	return newList(request.Page, len(chosen), func(from, to int, yield func(*ChangedFunction)) {
		for _, index := range chosen[from:to] {
			yield(new(c.describe(index, request.Naming)))
		}
	}), nil
}

// CounterpartsRequest asks how one function's code corresponds in the two files.
type CounterpartsRequest struct {
	Original
	// Function is a name or an address in the open file, or else in the original.
	Function string `json:"function"`
	Naming
}

// Counterparts pairs the two graphs that `cfg` gives for Old in the original and for New in the open file.
type Counterparts struct {
	ChangedFunction
	// Blocks has each pair of blocks that share an instruction, by their indexes in those graphs.
	Blocks []BlockPair `json:"blocks"`
	// Spans is the map of addresses, in the order of the old ones.
	Spans []SpanPair `json:"spans"`
}

// BlockPair is a block of the original and one of the open file.
type BlockPair struct {
	Old int `json:"old"`
	New int `json:"new"`
}

// SpanPair is a run of instructions in one block of the original. All but the last have the same size in both files.
type SpanPair struct {
	Old     elf.Address `json:"old"`
	New     elf.Address `json:"new"`
	OldSize uint64      `json:"oldSize"`
	NewSize uint64      `json:"newSize"`
}

// FindCounterparts maps one function.
func FindCounterparts(p *program.Program, request *CounterpartsRequest) (_ *Counterparts, err error) {
	defer work.Catch(&err)()
	c, err := request.functions(p)
	if err == nil {
		err = p.CanDecode()
	}
	if err != nil {
		return nil, err
	}
	f, err := c.find(p, request.Function)
	if err != nil {
		return nil, err
	}
	reply := &Counterparts{c.describe(f.Index, request.Naming), []BlockPair{}, []SpanPair{}}
	before, after := c.original.Code().Graph(f), &flow.Graph{}
	if moved, _ := p.Code().At(reply.New.Value); moved != nil {
		after = p.Code().Graph(moved)
	}
	seen := map[BlockPair]bool{}
	for _, s := range c.Map(f) {
		reply.Spans = append(reply.Spans,
			SpanPair{elf.Address{Value: s.Old.Start}, elf.Address{Value: s.New.Start}, s.Old.Size(), s.New.Size()})
		first := before.InstructionAt(s.Old.Start)
		for i := first; i >= 0 && i < len(before.Instructions) && s.Old.Contains(before.Instructions[i].Address); i++ {
			old := before.Instructions[i].Address
			pair := BlockPair{blockAt(before, old), blockAt(after, s.New.Start+old-s.Old.Start)}
			if pair.Old >= 0 && pair.New >= 0 && !seen[pair] {
				seen[pair], reply.Blocks = true, append(reply.Blocks, pair)
			}
		}
	}
	return reply, nil
}

// find returns the original's function that a user means.
func (c comparison) find(p *program.Program, text string) (*flow.Function, error) {
	code := c.original.Code()
	if moved, err := p.Code().Find(text); err == nil {
		if i := slices.IndexFunc(c.Functions, func(v compare.Verdict) bool { return v.Entry == moved.Entry() }); i >= 0 {
			return &code.Functions[i], nil
		}
	}
	return code.Find(text)
}

func blockAt(g *flow.Graph, address uint64) int {
	if len(g.Blocks) == 0 {
		return -1
	}
	return g.BlockOf(g.InstructionAt(address))
}
