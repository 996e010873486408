package profile

import (
	"cmp"
	abi "debug/elf"
	"hash/maphash"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/radix"
	"github.com/elfwright/elfwright/core/work"
)

// Names translates between a file's parts of functions and the names that .fdata has for them.
type Names struct {
	code *flow.Code
	// definitions is in the order of hashes, which holds that of each one's name, and then in address order.
	definitions []definition
	hashes      []uint64
	seed        maphash.Seed
	// loose finds the definitions of all names with one stem.
	loose func() map[string][]definition
}

type definition struct {
	name    string
	address uint64
	// file is the index of the symbol of a local one's source file.
	file int32
	// number counts the local symbols of one name from 1. It is 0 for a global one.
	number int32
}

const (
	unnamedPrefix = "__BOLT_FDE_FUNCat"
	stubSuffix    = "@PLT"
)

func symbolsOf(code *flow.Code) *elf.SymbolTable {
	if table := code.File.Symbols(); table.Len() > 0 {
		return table
	}
	return code.File.DynamicSymbols()
}

// NewNames indexes a file's names. Sorting their hashes takes a third of the time that filling a map does.
func NewNames(code *flow.Code) *Names {
	n := &Names{code: code, seed: maphash.MakeSeed()}
	all := definitionsIn(code)
	order := make([]uint32, len(all))
	n.hashes, n.definitions = make([]uint64, len(all)), make([]definition, len(all))
	for i := range all {
		n.hashes[i], order[i] = n.hash(all[i].name), uint32(i)
	}
	radix.Sort(n.hashes, order)
	for i, from := range order {
		n.definitions[i] = all[from]
	}
	for start, end := 0, 0; start < len(all); start = end {
		for end < len(all) && n.hashes[end] == n.hashes[start] {
			end++
		}
		numberLocals(n.definitions[start:end])
	}
	n.loose = work.Once(func() map[string][]definition {
		byStem := map[string][]definition{}
		for _, d := range n.definitions {
			if stem := stemOf(d.name); stem != "" {
				byStem[stem] = append(byStem[stem], d)
			}
		}
		return byStem
	})
	return n
}

// hash is short, which spares passes of the sort.
func (n *Names) hash(name string) uint64 { return maphash.String(n.seed, name) >> 32 }

// definitionsIn gives each local symbol the number 1.
func definitionsIn(code *flow.Code) []definition {
	table := symbolsOf(code)
	all, file := make([]definition, 0, len(code.Parts())+len(code.Parts())/8), int32(0)
	for i := range table.Len() {
		if s := table.At(i); s.Type() == abi.STT_FILE {
			file = int32(i)
		} else if s.Section != nil && s.Section.IsCode() && s.Type() != abi.STT_SECTION {
			d := definition{name: table.Name(&s), address: s.Addr(), file: file}
			if s.Binding() == abi.STB_LOCAL {
				d.number = 1
			}
			if !strings.HasPrefix(d.name, "$") {
				all = append(all, d)
			}
		}
	}
	for _, part := range code.Parts() {
		if part.Origin == flow.FromPLT {
			all = append(all, definition{name: stubName(part), address: part.Start})
		}
	}
	return all
}

// numberLocals sorts definitions that have one hash by name and address, and numbers the local ones.
func numberLocals(all []definition) {
	if len(all) == 1 {
		return
	}
	slices.SortStableFunc(all, func(a, b definition) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.address, b.address))
	})
	var locals int32
	for i := range all {
		if i > 0 && all[i].name != all[i-1].name {
			locals = 0
		}
		if all[i].number > 0 {
			locals++
			all[i].number = locals
		}
	}
}

// named returns the definitions of a name, in address order.
func (n *Names) named(name string) []definition {
	hash := n.hash(name)
	start, _ := slices.BinarySearch(n.hashes, hash)
	end, _ := slices.BinarySearch(n.hashes, hash+1)
	all := n.definitions[start:end]
	all = all[sort.Search(len(all), func(i int) bool { return all[i].name >= name }):]
	return all[:sort.Search(len(all), func(i int) bool { return all[i].name != name })]
}

func stubName(part *flow.Part) string { return strings.TrimSuffix(part.Name, "@plt") + stubSuffix }

// stemOf cuts the number from a name that a compiler has made unique. It returns "" for other names.
func stemOf(name string) string {
	for _, mark := range [...]string{".__uniq.", ".lto_priv.", ".constprop.", ".llvm."} {
		if at := strings.Index(name, mark); at >= 0 {
			return name[:at+len(mark)]
		}
	}
	return ""
}

// Of returns a part's symbol. Local functions of one name are numbered from 1, in address order.
func (n *Names) Of(part *flow.Part) Symbol {
	if part.Origin == flow.FromPLT {
		return Symbol{stubName(part), part.Start}
	}
	all := n.named(part.Name)
	at, found := slices.BinarySearchFunc(all, part.Start, func(d definition, start uint64) int { return cmp.Compare(d.address, start) })
	switch {
	case !found || part.Name == "":
		return Symbol{unnamedPrefix + strconv.FormatUint(part.Start, 16), part.Start}
	case all[at].number == 0:
		return Symbol{part.Name, part.Start}
	}
	return Symbol{part.Name + "/" + strconv.Itoa(int(all[at].number)), part.Start}
}

// find returns the address that a name stands for, or 0.
func (n *Names) find(spelled string) uint64 {
	if digits, ok := strings.CutPrefix(spelled, unnamedPrefix); ok {
		address, _ := strconv.ParseUint(strings.TrimSuffix(digits, "/1"), 16, 64)
		return address
	}
	name, file, number := splitLocal(spelled)
	all := n.named(spelled)
	if len(all) > 0 {
		name, number = spelled, 0
	} else {
		all = n.named(name)
	}
	for _, d := range all {
		if number == 0 && d.number == 0 {
			return d.address
		} else if number > 0 && d.number > 0 && (file == "" || file == n.fileOf(d)) {
			if number--; number == 0 {
				return d.address
			}
		}
	}
	// Between builds a function may turn local or global, or get another number.
	if stem := stemOf(name); len(all) == 0 && stem != "" {
		all = n.loose()[stem]
	}
	if len(all) == 1 {
		return all[0].address
	}
	return 0
}

// Listed returns the indexes of the functions that a text names, one on each line, and the names that it cannot find.
// A local name without a number stands for every function of that name. No function is returned twice.
func (n *Names) Listed(text string) (functions []int, missing []string) {
	listed := map[int]bool{}
	for _, line := range strings.FieldsFunc(strings.TrimPrefix(text, "\uFEFF"), func(c rune) bool { return c == '\n' || c == '\r' }) {
		name := strings.TrimSpace(line)
		definitions := []definition{{address: n.find(name)}}
		if definitions[0].address == 0 {
			definitions = n.named(name)
		}
		found := name == ""
		for _, d := range definitions {
			f, part := n.code.At(d.address)
			if f == nil || part.Origin == flow.FromPLT || name == "" {
				continue
			}
			if found = true; !listed[f.Index] {
				listed[f.Index], functions = true, append(functions, f.Index)
			}
		}
		if !found {
			missing = append(missing, name)
		}
	}
	return functions, missing
}

func (n *Names) fileOf(d definition) string {
	table := symbolsOf(n.code)
	s := table.At(int(d.file))
	return table.Name(&s)
}

// splitLocal reads "name/N" and "name/file/N". The number of any other name is 0.
func splitLocal(spelled string) (name, file string, number int) {
	last := strings.LastIndexByte(spelled, '/')
	number, err := strconv.Atoi(spelled[last+1:])
	if last < 0 || err != nil || number <= 0 {
		return spelled, "", 0
	}
	name, file, _ = strings.Cut(spelled[:last], "/")
	return name, file, number
}
