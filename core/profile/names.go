package profile

import (
	"cmp"
	abi "debug/elf"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/elfwright/elfwright/core/flow"
)

// Names translates between a file's parts of functions and the names that .fdata has for them.
type Names struct {
	code *flow.Code
	// definitions holds the symbols of each name, in address order.
	definitions map[string][]definition
	// loose finds the definitions of all names with one stem.
	loose func() map[string][]definition
}

type definition struct {
	address uint64
	// file is the source file of a local symbol.
	file  string
	local bool
}

const (
	unnamedPrefix = "__BOLT_FDE_FUNCat"
	stubSuffix    = "@PLT"
)

// NewNames indexes a file's names.
func NewNames(code *flow.Code) *Names {
	table := code.File.Symbols()
	if table.Len() == 0 {
		table = code.File.DynamicSymbols()
	}
	n := &Names{code: code, definitions: make(map[string][]definition, len(code.Functions))}
	define := func(name string, d definition) { n.definitions[name] = append(n.definitions[name], d) }
	file := ""
	for i := range table.Len() {
		if s := table.At(i); s.Type() == abi.STT_FILE {
			file = table.Name(&s)
		} else if s.Section != nil && s.Section.IsCode() && s.Type() != abi.STT_SECTION && !strings.HasPrefix(table.Name(&s), "$") {
			define(table.Name(&s), definition{s.Addr(), file, s.Binding() == abi.STB_LOCAL})
		}
	}
	for _, part := range code.Parts() {
		if part.Origin == flow.FromPLT {
			define(stubName(part), definition{address: part.Start})
		}
	}
	for _, all := range n.definitions {
		slices.SortStableFunc(all, func(a, b definition) int { return cmp.Compare(a.address, b.address) })
	}
	n.loose = sync.OnceValue(func() map[string][]definition {
		byStem := map[string][]definition{}
		for name, all := range n.definitions {
			if stem := stemOf(name); stem != "" {
				byStem[stem] = append(byStem[stem], all...)
			}
		}
		return byStem
	})
	return n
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
	all := n.definitions[part.Name]
	at, found := slices.BinarySearchFunc(all, part.Start, func(d definition, start uint64) int { return cmp.Compare(d.address, start) })
	switch {
	case !found || part.Name == "":
		return Symbol{unnamedPrefix + strconv.FormatUint(part.Start, 16), part.Start}
	case !all[at].local:
		return Symbol{part.Name, part.Start}
	}
	number := 0
	for _, d := range all[:at+1] {
		if d.local {
			number++
		}
	}
	return Symbol{part.Name + "/" + strconv.Itoa(number), part.Start}
}

// find returns the address that a name stands for, or 0.
func (n *Names) find(spelled string) uint64 {
	if digits, ok := strings.CutPrefix(spelled, unnamedPrefix); ok {
		address, _ := strconv.ParseUint(strings.TrimSuffix(digits, "/1"), 16, 64)
		return address
	}
	name, file, number := splitLocal(spelled)
	if _, whole := n.definitions[spelled]; whole {
		name, number = spelled, 0
	}
	all := n.definitions[name]
	for _, d := range all {
		if number == 0 && !d.local {
			return d.address
		} else if number > 0 && d.local && (file == "" || file == d.file) {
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
