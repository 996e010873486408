package view

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/core/work"
)

// OptimizeRequest asks for a copy of a program whose code is laid out by profiles.
type OptimizeRequest struct {
	Profiles          []program.InputNumber `json:"profiles" name:"profile" required:"" sep:"none" placeholder:"PATH" help:"A counter file, perf.data, .fdata or YAML. Several are added together."`
	MoreProfiles      []program.InputNumber `json:"-" arg:"" optional:"" name:"more-profiles" sep:"none" help:"More profiles, so that --profile run.*.fdata works."`
	Skip              []string              `json:"skip,omitempty" sep:"none" placeholder:"REGEXP" help:"Do not change functions whose whole name, mangled or demangled, matches."`
	KeepBlockOrder    bool                  `json:"keepBlockOrder,omitempty" help:"Do not reorder blocks."`
	KeepFunctionOrder bool                  `json:"keepFunctionOrder,omitempty" help:"Do not reorder functions."`
	FunctionOrder     program.InputNumber   `json:"functionOrder,omitempty" placeholder:"PATH" help:"A file with one function name on each line. Those functions are placed first."`
	NoSplit           bool                  `json:"noSplit,omitempty" help:"Do not split off the blocks that never ran."`
	KeepPLTCalls      bool                  `json:"keepPltCalls,omitempty" name:"keep-plt-calls" help:"Do not replace hot calls through the PLT with direct calls through the GOT."`
	HugePages         bool                  `json:"hugePages,omitempty" help:"Align the hot code to 2 MiB, and have the program ask Linux for huge pages there. It stays mapped from the file."`
	DebugFile         string                `json:"debugFile,omitempty" kong:"-" help:"The name for an updated copy of the separate debug file, if the input's is available."`
	BoltMarker        bool                  `json:"boltMarker,omitempty" help:"Add an empty .bolt.org.text section, for build scripts that look for it."`
}

// Optimized is that copy, and the report on it.
type Optimized struct {
	Rewritten
	// Weight estimates the instructions that the profiles ran, and MovedWeight those in the functions that were moved.
	Weight      uint64      `json:"weight"`
	MovedWeight uint64      `json:"movedWeight"`
	Before      LayoutCost  `json:"before"`
	After       LayoutCost  `json:"after"`
	Changes     PassChanges `json:"changes"`
	HotCode     HotCode     `json:"hotCode"`
	// Uncounted names the functions that have a loop and no counters. Weight leaves out most of their work.
	Uncounted []string `json:"uncounted,omitempty"`
}

// LayoutCost measures a layout by the profiles.
type LayoutCost struct {
	// TakenBranches counts the jumps and branches within functions that do not go to the next block.
	TakenBranches uint64 `json:"takenBranches"`
	// HotBytes is the size of the functions that ran or, once they are split, of their hot fragments. They lie in HotPages of 4 KiB.
	HotBytes uint64 `json:"hotBytes"`
	HotPages uint64 `json:"hotPages"`
}

// PassChanges says what each pass has done.
type PassChanges struct {
	// Reordered counts the functions whose blocks have a new order, and Split those whose ColdBytes now lie apart.
	Reordered int    `json:"reordered"`
	Split     int    `json:"split"`
	ColdBytes uint64 `json:"coldBytes"`
	// PLTSites counts the calls that now go straight through the GOT. They ran PLTCalls times.
	PLTSites int    `json:"pltSites"`
	PLTCalls uint64 `json:"pltCalls"`
}

// Optimize makes the copy.
func Optimize(p *program.Program, request *OptimizeRequest) (_ *Optimized, err error) {
	defer work.Catch(&err)()
	skip, err := wholeNames(request.Skip)
	if err != nil {
		return nil, err
	}
	options := rewrite.OptimizeOptions{
		Options:        rewrite.Options{Skip: skip, DebugFile: request.DebugFile},
		KeepBlockOrder: request.KeepBlockOrder, KeepFunctionOrder: request.KeepFunctionOrder,
		NoSplit: request.NoSplit, HugePages: request.HugePages, KeepPLTCalls: request.KeepPLTCalls,
	}
	if request.BoltMarker {
		options.MarkerSection = ".bolt.org.text"
	}
	var orderNotes []string
	if request.FunctionOrder != 0 {
		if options.FunctionOrder, orderNotes, err = readFunctionOrder(p, request.FunctionOrder); err != nil {
			return nil, err
		}
	}
	read := func() (*profile.Counts, error) {
		return readCounts(p, append(request.Profiles, request.MoreProfiles...))
	}
	result, err := rewrite.Optimize(p, read, options)
	if err != nil {
		return nil, err
	}
	weight := result.Counts.Weight
	o := &Optimized{Rewritten: describeRewrite(p, result.Result, weight), Before: LayoutCost(result.Before),
		After: LayoutCost(result.After), Changes: PassChanges(result.Changes)}
	o.HotCode = drawHotCode(p, result)
	for _, moved := range result.Moved {
		o.MovedWeight += weight(moved.Function)
	}
	o.Weight = o.MovedWeight
	for _, left := range o.Left {
		o.Weight += left.Weight
	}
	o.noteAll(result.Counts.Notes)
	o.noteAll(orderNotes)
	o.noteUnordered(p, result, options.FunctionOrder)
	o.noteShare(p, result)
	o.noteCosts(result.Counts.Estimated)
	o.noteChanges()
	o.noteIdleSkips(p, request.Skip)
	o.noteDebugFile(request.DebugFile)
	o.noteAll(result.Notes)
	o.noteLeft()
	return o, nil
}

// noteShare says how much of the work was moved, as far as the profile can tell.
func (o *Optimized) noteShare(p *program.Program, result *rewrite.Optimized) {
	moved, ran := 0, 0
	for _, m := range result.Moved {
		moved += int(min(result.Counts.Weight(m.Function), 1))
	}
	for _, left := range o.Left {
		ran += int(min(left.Weight, 1))
	}
	summary := fmt.Sprintf("moved %d of the %s that ran", moved, finding.Count(moved+ran, "function"))
	if result.Counts.Estimated {
		summary += " or probably did"
	}
	var called, others []string
	for _, function := range result.Counts.Uncounted {
		name := p.Code().Name(&p.Code().Functions[function])
		if result.Counts.Weight(function) > 0 {
			called = append(called, name)
		} else {
			others = append(others, name)
		}
	}
	o.Uncounted = slices.Concat(called, others)
	share := percent(o.MovedWeight, o.Weight)
	switch {
	case len(called) > 0:
		o.Notef("%s; their share of the work is not known, since %s ran with no counters. A profile of samples would show it",
			summary, firstAndOthers(called))
	case len(others) > 0:
		o.Notef("%s, with %s%% of the weight that was counted; %s had no counters, and may have run", summary, share,
			firstAndOthers(others))
	default:
		o.Notef("%s, with %s%% of the profile's weight", summary, share)
	}
}

func firstAndOthers(names []string) string {
	if len(names) == 1 {
		return elf.Demangle(names[0])
	}
	return elf.Demangle(names[0]) + " and " + finding.Count(len(names)-1, "other function")
}

func (o *Optimized) noteCosts(estimated bool) {
	branches := "taken branches"
	if estimated {
		branches += " (estimated)"
	}
	o.Notef("%s: %d before, %d after", branches, o.Before.TakenBranches, o.After.TakenBranches)
	size := func(c LayoutCost) string {
		return fmt.Sprintf("%d bytes in %s", c.HotBytes, finding.Count(int(c.HotPages), "page"))
	}
	o.Notef("hot code: %s before, %s after", size(o.Before), size(o.After))
}

func (o *Optimized) noteChanges() {
	c := o.Changes
	o.Notef("reordered the blocks of %s, and split %d cold bytes off %s", finding.Count(c.Reordered, "function"), c.ColdBytes,
		finding.Count(c.Split, "function"))
	if c.PLTSites > 0 {
		o.Notef("bypassed the PLT at %s, for %d of the profile's calls", finding.Count(c.PLTSites, "call site"), c.PLTCalls)
	}
}

func readFunctionOrder(p *program.Program, number program.InputNumber) (functions []int, notes []string, err error) {
	in, err := p.NumberedInput(number)
	if err == nil {
		err = p.CanDecode()
	}
	if err != nil {
		return nil, nil, err
	}
	functions, missing := profile.NewNames(p.Code()).Listed(string(in.Source.Slice(0, in.Source.Size())))
	if len(functions) == 0 {
		return nil, nil, fmt.Errorf("%s names no function of %s", in.Name, p.Name)
	} else if len(missing) > 0 {
		notes = append(notes, fmt.Sprintf("%s names %s, which %s does not have", in.Name, firstAndOthers(missing), p.Name))
	}
	return functions, notes, nil
}

// noteUnordered names the listed functions that cannot take their place in the order.
func (o *Optimized) noteUnordered(p *program.Program, result *rewrite.Optimized, order []int) {
	code := p.Code()
	isListed := make([]bool, len(code.Functions))
	for _, function := range order {
		isListed[function] = true
	}
	var names []string
	for _, moved := range result.Moved {
		if moved.KeepsAddress && isListed[moved.Function] {
			names = append(names, code.Name(&code.Functions[moved.Function]))
		}
	}
	if len(names) > 0 {
		o.Notef("the order does not apply to %s, whose address has to be kept", firstAndOthers(names))
	}
}

// percent rounds down, so that only the whole is 100.
func percent(part, whole uint64) string {
	high, low := bits.Mul64(min(part, whole), 10000)
	hundredths, _ := bits.Div64(high, low, max(whole, 1))
	return fmt.Sprintf("%d.%02d", hundredths/100, hundredths%100)
}

func readCounts(p *program.Program, inputs []program.InputNumber) (*profile.Counts, error) {
	if len(inputs) == 0 {
		return nil, errors.New("name at least one profile")
	}
	target := &profile.Target{Name: p.Name, Code: p.Code()}
	budget := p.Env.Budget.Share()
	defer budget.Close()
	files, err := unpackProfiles(inputs, p.NumberedInput, budget)
	if err != nil {
		return nil, err
	}
	var profiles []*profile.Profile
	for _, in := range files {
		read, err := profile.Read(in.Name, in.Source, target)
		if err != nil {
			return nil, err
		}
		profiles = append(profiles, read)
	}
	return profile.Match(target, profiles...)
}
