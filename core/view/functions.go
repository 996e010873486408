package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// FunctionsRequest asks for the list of functions, or for one in full.
type FunctionsRequest struct {
	Function string `json:"function,omitempty" arg:"" optional:"" help:"Only this function, with its jump tables and calls: a name, or an address in it."`
	FunctionFilter
	Flow  bool `json:"flow,omitempty" help:"Build each function's graph, and show its blocks, jump tables and what is not understood."`
	Calls bool `json:"calls,omitempty" help:"Show each function's callers and callees."`
	// From names a function. With it, the page starts there, or is empty if the filter leaves it out.
	From string `json:"from,omitempty" kong:"-"`
	Naming
	Page
}

// FunctionFilter narrows and orders the list of functions.
type FunctionFilter struct {
	Name          string `json:"name,omitempty" placeholder:"TEXT" help:"Only functions whose name or alias, as stored or as displayed, contains this."`
	NotUnderstood bool   `json:"notUnderstood,omitempty" help:"Only functions whose graph may be incomplete, with the reasons."`
	Sort          string `json:"sort,omitempty" placeholder:"KEY" help:"Order by address (the default), name or size (largest first)."`
}

// Function is a row of the list of functions.
type Function struct {
	Name    string      `json:"name"`
	Address elf.Address `json:"address"`
	// Size counts the split-off parts too.
	Size uint64 `json:"size"`
	// Origin is how it was found: plt, symbol, fde, go, entry, call or reference.
	Origin  string   `json:"origin"`
	Aliases []string `json:"aliases,omitempty"`
	// Parts are those that were split off.
	Parts []FunctionPart `json:"parts,omitempty"`
	Flow  *FlowSummary   `json:"flow,omitempty"`
	Calls *FunctionCalls `json:"calls,omitempty"`
}

// FunctionPart is a named run of code.
type FunctionPart struct {
	Name    string      `json:"name"`
	Address elf.Address `json:"address"`
	Size    uint64      `json:"size"`
}

// FlowSummary describes a function's graph.
type FlowSummary struct {
	Instructions int `json:"instructions"`
	Blocks       int `json:"blocks"`
	// Labels counts the places inside whose address is taken.
	Labels int         `json:"labels"`
	Tables []JumpTable `json:"tables,omitempty"`
	// Doubts is empty if the function is understood.
	Doubts []FlowDoubt `json:"doubts,omitempty"`
}

// JumpTable describes a jump table or a table of labels.
type JumpTable struct {
	Address   elf.Address `json:"address"`
	Entries   int         `json:"entries"`
	EntrySize uint8       `json:"entrySize"`
	// Base is what entries are added to, after being multiplied by Scale. Pointers have none.
	Base    *elf.Address `json:"base,omitempty"`
	Scale   int          `json:"scale"`
	SizedBy string       `json:"sizedBy"`
}

// FlowDoubt is a reason for which a function is not understood.
type FlowDoubt struct {
	Address elf.Address `json:"address"`
	Reason  string      `json:"reason"`
}

// FunctionCalls lists each direct caller and callee once. Tail calls count.
type FunctionCalls struct {
	Callers []FunctionLink `json:"callers,omitempty"`
	Callees []FunctionLink `json:"callees,omitempty"`
}

// FunctionLink names a function. One that is not in the file has no address.
type FunctionLink struct {
	Name    string       `json:"name"`
	Address *elf.Address `json:"address,omitempty"`
}

// Functions lists functions.
func Functions(p *program.Program, request *FunctionsRequest) (_ *List[Function], err error) {
	defer work.Catch(&err)()
	code := p.NamedCode()
	cannotDecode := p.CanDecode()
	if cannotDecode != nil && (request.Flow || request.Calls || request.NotUnderstood) {
		return nil, cannotDecode
	}
	chosen, err := chooseFunctions(p, request)
	if err != nil {
		return nil, err
	}
	page := request.Page
	if request.From != "" {
		f, err := code.Find(request.From)
		if err != nil {
			return nil, err
		}
		page.Offset = uint(len(chosen))
		if at := slices.Index(chosen, uint32(f.Index)); at >= 0 {
			page.Offset = uint(at)
		}
	}
	inFull := request.Function != "" && cannotDecode == nil
	list := newList(page, len(chosen), func(from, to int, yield func(*Function)) {
		builder := work.Once(code.NewBuilder)
		var row Function
		code.PrefetchNames(chosen[from:to])
		for _, index := range chosen[from:to] {
			f := &code.Functions[index]
			row = describeFunction(code, f, request.Naming)
			if inFull || request.Flow || request.NotUnderstood {
				row.Flow = summariseFlow(p.ELF, builder().Build(f))
			}
			if inFull || request.Calls {
				row.Calls = describeCalls(code, f, request.Naming)
			}
			yield(&row)
		}
	})
	noteHeaders(&list.Problems, p.ELF)
	if len(code.Functions) == 0 {
		list.Notef("the file has no functions")
	}
	return list, nil
}

func chooseFunctions(p *program.Program, request *FunctionsRequest) ([]uint32, error) {
	code := p.NamedCode()
	if request.Function != "" {
		f, err := code.Find(request.Function)
		if err != nil {
			return nil, err
		}
		return []uint32{uint32(f.Index)}, nil
	}
	key := FunctionsRequest{FunctionFilter: request.FunctionFilter, Naming: request.Naming}
	if key.Sort = strings.ToLower(cmp.Or(key.Sort, "address")); key.Sort != "address" && key.Sort != "name" && key.Sort != "size" {
		return nil, fmt.Errorf("cannot sort functions by %q: give address, name or size", request.Sort)
	}
	return program.Remember(p, key, func() []uint32 {
		contains := key.containing(key.Name)
		isNamed := func(f *flow.Function) bool {
			return key.Name == "" || contains(code.Name(f)) || slices.ContainsFunc(code.Aliases(f), contains)
		}
		chosen := p.Env.Filter(len(code.Functions), func(from, to int, matches []uint32) []uint32 {
			builder := work.Once(code.NewBuilder)
			for i := from; i < to; i++ {
				if f := &code.Functions[i]; isNamed(f) && (!key.NotUnderstood || !builder().Build(f).Understood()) {
					matches = append(matches, uint32(i))
				}
			}
			return matches
		})
		key.sort(code, chosen)
		return chosen
	}), nil
}

func (r *FunctionsRequest) sort(code *flow.Code, chosen []uint32) {
	switch r.Sort {
	case "size":
		slices.SortFunc(chosen, func(a, b uint32) int {
			return cmp.Or(cmp.Compare(code.Functions[b].Size(), code.Functions[a].Size()), cmp.Compare(a, b))
		})
	case "name":
		names := make([]string, len(code.Functions))
		for _, i := range chosen {
			names[i] = r.spell(code.Name(&code.Functions[i]))
		}
		slices.SortFunc(chosen, func(a, b uint32) int { return cmp.Or(strings.Compare(names[a], names[b]), cmp.Compare(a, b)) })
	}
}

func describeFunction(code *flow.Code, f *flow.Function, naming Naming) Function {
	row := Function{Name: naming.spell(code.Name(f)), Address: code.File.Address(f.Entry()), Size: f.Size(),
		Origin: f.Parts[0].Origin.String()}
	for _, alias := range code.Aliases(f) {
		if alias = naming.spell(alias); alias != row.Name { // a constructor's two symbols read alike
			row.Aliases = append(row.Aliases, alias)
		}
	}
	for _, part := range f.Parts[1:] {
		row.Parts = append(row.Parts, FunctionPart{naming.spell(code.PartName(&part)), code.File.Address(part.Start), part.Size()})
	}
	return row
}

func summariseFlow(file *elf.File, g *flow.Graph) *FlowSummary {
	summary := &FlowSummary{Instructions: len(g.Instructions), Blocks: len(g.Blocks)}
	for i, label := range g.Labels {
		if i == 0 || label.Address != g.Labels[i-1].Address {
			summary.Labels++
		}
	}
	for _, t := range g.Tables {
		table := JumpTable{Address: file.Address(t.Address), Entries: len(t.Targets), EntrySize: t.EntrySize, Scale: 1 << t.Scale,
			SizedBy: t.SizedBy.String()}
		if t.Base != 0 {
			table.Base = new(file.Address(t.Base))
		}
		summary.Tables = append(summary.Tables, table)
	}
	for _, d := range g.Doubts {
		summary.Doubts = append(summary.Doubts, FlowDoubt{file.Address(d.At), d.Reason.String()})
	}
	return summary
}

func describeCalls(code *flow.Code, f *flow.Function, naming Naming) *FunctionCalls {
	link := func(to *flow.Function) FunctionLink {
		return FunctionLink{naming.spell(code.Name(to)), new(code.File.Address(to.Entry()))}
	}
	calls := &FunctionCalls{}
	for _, caller := range code.Callers(f) {
		calls.Callers = append(calls.Callers, link(caller))
	}
	for _, callee := range code.Callees(f) {
		if callee.Function != nil {
			calls.Callees = append(calls.Callees, link(callee.Function))
		} else {
			calls.Callees = append(calls.Callees, FunctionLink{Name: naming.spell(callee.Import)})
		}
	}
	return calls
}
