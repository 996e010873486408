package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/types"
	"github.com/elfwright/elfwright/core/work"
)

// TypesRequest asks for the layouts, or the summaries, of distinct types.
type TypesRequest struct {
	TypeFilter
	CacheLine uint64 `json:"cacheLine,omitempty" placeholder:"BYTES" help:"The size of a cache line; 64 by default."`
	Page
}

// TypeFilter chooses and orders types.
type TypeFilter struct {
	Name        string `json:"name,omitempty" arg:"" optional:"" help:"Only the types with this name or typedef. Scopes and template arguments may be left out."`
	Contains    string `json:"contains,omitempty" placeholder:"TEXT" help:"Only types whose name, or a typedef of it, contains this, ignoring case."`
	Sort        string `json:"sort,omitempty" placeholder:"KEY" help:"Order by name (the default) or, largest first, by size, waste, holes or saving."`
	MinSize     uint64 `json:"minSize,omitempty" placeholder:"BYTES" help:"Only types of at least this size."`
	MinWaste    uint64 `json:"minWaste,omitempty" placeholder:"BYTES" help:"Only types with at least this many bytes of holes and padding."`
	Reorderable bool   `json:"reorderable,omitempty" help:"Only types that would be smaller with their members reordered."`
	Unnamed     bool   `json:"unnamed,omitempty" help:"Also list the types that have no name, such as those of lambdas."`
	// DIE picks one of several types that share a name.
	DIE string `json:"die,omitempty" name:"die" placeholder:"PLACE" help:"Only the type that is defined at this DIE, such as .debug_info+0x2d."`
	BTF bool   `json:"btf,omitempty" name:"btf" help:"Read the BTF, even if the file has DWARF too."`
	BTFBase
}

// readsBTF prefers DWARF, which also has alignments and source lines.
func (f *TypeFilter) readsBTF(p *program.Program) bool {
	return f.BTF || p.HasBTF() && (f.Base != 0 || len(p.DWARF().Units()) == 0)
}

func (f *TypeFilter) catalog(p *program.Program) (*types.Catalog, error) {
	if f.readsBTF(p) {
		return p.TypesOfBTF(f.Base)
	}
	return p.Types(), nil
}

// noteSource records what keeps the types from being whole.
func (f *TypeFilter) noteSource(problems *Problems, p *program.Program, catalog *types.Catalog) {
	if !f.readsBTF(p) {
		noteDebug(problems, p.DWARF())
	}
	problems.Note(catalog.Damage...)
}

// TypeSummary is a row of the list of types.
type TypeSummary struct {
	Name string     `json:"name"`
	Kind types.Kind `json:"kind"`
	// Typedefs are those of its other names that the filter has matched.
	Typedefs []string `json:"typedefs,omitempty"`
	// DIE is the way to ask for this type's layout.
	DIE         string `json:"die"`
	Definitions int    `json:"definitions"`
	Size        uint64 `json:"size"`
	Members     int    `json:"members"`
	types.Unused
	// Saving is what the suggested order of members gains, in bytes.
	Saving uint64 `json:"saving"`
	// Limit names the limit that kept the type from being measured or reordered, if one did. Saving is then unknown.
	Limit string `json:"limit,omitempty"`
}

const defaultCacheLine = 64

// Types lists layouts.
func Types(p *program.Program, request *TypesRequest) (_ *List[types.Layout], err error) {
	defer work.Catch(&err)()
	return listTypes(p, request, (*types.Builder).Layout)
}

// TypeSummaries lists the same types as Types, without their fields.
func TypeSummaries(p *program.Program, request *TypesRequest) (_ *List[TypeSummary], err error) {
	defer work.Catch(&err)()
	catalog, err := request.catalog(p)
	if err != nil {
		return nil, err
	}
	typedefs := typedefsContaining(catalog, request.Contains)
	return listTypes(p, request, func(b *types.Builder, e *types.Entry) TypeSummary {
		m := b.Measure(e)
		return TypeSummary{e.Name, m.Kind, typedefs[e.Name], e.Where(), e.Definitions, e.Size, m.Members, m.Unused, m.Saving, m.Limit}
	})
}

func listTypes[Row any](p *program.Program, request *TypesRequest, describe func(*types.Builder, *types.Entry) Row) (*List[Row], error) {
	filter, cacheLine := request.TypeFilter, cmp.Or(request.CacheLine, defaultCacheLine)
	if filter.Sort = cmp.Or(strings.ToLower(strings.TrimSpace(filter.Sort)), "name"); !slices.Contains(typeOrders, filter.Sort) {
		return nil, fmt.Errorf("types cannot be sorted by %q; the keys are %s", filter.Sort, strings.Join(typeOrders, ", "))
	} else if cacheLine > types.MaxSize {
		return nil, fmt.Errorf("a cache line of %d bytes is above the limit, %d", cacheLine, uint64(types.MaxSize))
	}
	catalog, err := filter.catalog(p)
	if err != nil {
		return nil, err
	}
	chosen := program.Remember(p, filter, func() chosenTypes { return chooseTypes(p, catalog, &filter) })
	if chosen.err != nil {
		return nil, chosen.err
	}
	// A builder remembers the types of members, which the next piece of the list mostly shares.
	builders := sync.Pool{New: func() any { return catalog.NewBuilder(cacheLine) }}
	list := newList(request.Page, len(chosen.entries), func(from, to int, yield func(*Row)) {
		builder := builders.Get().(*types.Builder)
		for _, i := range chosen.entries[from:to] {
			yield(new(describe(builder, &catalog.Entries[i])))
		}
		builders.Put(builder)
	})
	filter.noteSource(&list.Problems, p, catalog)
	list.Note(chosen.unmeasured...)
	if len(catalog.Entries)+len(catalog.Damage) == 0 && len(p.DWARF().Units()) > 0 && !filter.readsBTF(p) {
		list.Notef("the DWARF describes no struct, class or union; -g1 and -gline-tables-only leave them out")
	}
	return list, nil
}

var typeOrders = []string{"name", "size", "waste", "holes", "saving"}

type chosenTypes struct {
	entries []int
	// unmeasured has the types that a filter may have dropped only because they are past a limit.
	unmeasured []error
	err        error
}

func chooseTypes(p *program.Program, catalog *types.Catalog, filter *TypeFilter) chosenTypes {
	var entries []int
	if filter.Name == "" {
		for i := range catalog.Entries {
			entries = append(entries, i)
		}
	} else if entries = catalog.Find(filter.Name); len(entries) == 0 {
		return chosenTypes{err: filter.noSuchType(p, catalog)}
	}
	contains, typedefs := strings.ToLower(filter.Contains), typedefsContaining(catalog, filter.Contains)
	entries = slices.DeleteFunc(entries, func(i int) bool {
		e := &catalog.Entries[i]
		if filter.DIE != "" {
			return e.Where() != filter.DIE
		}
		isNamed := contains == "" || strings.Contains(strings.ToLower(e.Name), contains) || typedefs[e.Name] != nil
		return e.Name == "" && !filter.Unnamed || e.Size < filter.MinSize || !isNamed
	})
	if filter.DIE != "" && len(entries) == 0 {
		entry, ok := catalog.EntryOf(dieAt(p.DWARF(), filter.DIE))
		if !ok || filter.readsBTF(p) {
			return chosenTypes{err: fmt.Errorf("no struct, class, union or enum is defined at %q", filter.DIE)}
		}
		entries = []int{entry}
	}
	// A typedef's type is also listed without the name, which sorts first.
	if filter.DIE != "" && len(entries) > 1 && catalog.Entries[entries[0]].Name == "" {
		entries = entries[1:]
	}
	var unmeasured []error
	if filter.MinWaste > 0 || filter.Reorderable {
		measures := catalog.Measures()
		entries = slices.DeleteFunc(entries, func(i int) bool {
			m := &measures[i]
			isDropped := m.Waste < filter.MinWaste || filter.Reorderable && m.Saving == 0
			if isDropped && m.Limit != "" && len(unmeasured) <= maxProblems {
				unmeasured = append(unmeasured, fmt.Errorf("%s is not listed: %s", catalog.Entries[i].Name, m.Limit))
			}
			return isDropped
		})
	}
	if key := typeKey(catalog, filter.Sort); key != nil {
		slices.SortFunc(entries, func(a, b int) int { return cmp.Or(cmp.Compare(key(b), key(a)), a-b) })
	}
	return chosenTypes{entries: entries, unmeasured: unmeasured}
}

func typedefsContaining(catalog *types.Catalog, text string) map[string][]string {
	if text == "" {
		return nil
	}
	return catalog.TypedefsContaining(text)
}

// dieAt reads [FILE:]SECTION+OFFSET without numbering all the DIEs, as findDIE does. It returns the zero DIE if there is none.
func dieAt(d *program.Debug, id string) (die dwarf.DIE) {
	plus := strings.LastIndexByte(id, '+')
	offset, notNumber := elf.ParseHex(id[plus+1:])
	if file, section, err := findUnitSection(d, id[:max(plus, 0)]); err == nil && notNumber == nil {
		if u := file.UnitAt(section, dwarf.DIEOffset(offset)); u != nil {
			die, _ = u.DIEAt(dwarf.DIEOffset(offset))
		}
	}
	return die
}

func typeKey(catalog *types.Catalog, order string) func(entry int) uint64 {
	switch order {
	case "size":
		return func(i int) uint64 { return catalog.Entries[i].Size }
	case "waste":
		return func(i int) uint64 { return catalog.Measures()[i].Waste }
	case "holes":
		return func(i int) uint64 { return uint64(catalog.Measures()[i].Holes) }
	case "saving":
		return func(i int) uint64 { return catalog.Measures()[i].Saving }
	}
	return nil
}

func (f *TypeFilter) noSuchType(p *program.Program, catalog *types.Catalog) error {
	const shown = 8
	name := f.Name
	message := fmt.Sprintf("no struct, class, union or enum named %q is defined", name)
	var problems Problems
	if f.noteSource(&problems, p, catalog); len(problems.Problems) > 0 {
		return fmt.Errorf("%s; %s", message, problems.Problems[0])
	}
	var similar []string
	for _, e := range catalog.Entries {
		if len(similar) < shown && strings.Contains(strings.ToLower(e.Name), strings.ToLower(name)) && !slices.Contains(similar, e.Name) {
			similar = append(similar, e.Name)
		}
	}
	if len(similar) > 0 {
		return fmt.Errorf("%s; similar names: %s", message, strings.Join(similar, ", "))
	}
	return fmt.Errorf("%s; %s searches for part of a name", message, p.Env.Host.Option("contains"))
}
