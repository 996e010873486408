package btfrules

import (
	abi "debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/btf/encode"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// compareSymbols goes by the names in the source, so it drops suffixes such as .isra.0.
func compareSymbols(p *program.Program, t *btf.Table, c *finding.Collector) {
	table := p.DebugHolder().ELF.Symbols()
	byName, hasLocals := map[string][]int{}, false
	for i := range table.Len() {
		if s := table.At(i); s.Section != nil && s.Type() != abi.STT_SECTION {
			byName[sourceName(table.Name(&s))] = append(byName[sourceName(table.Name(&s))], i)
			hasLocals = hasLocals || s.Binding() == abi.STB_LOCAL && s.Type() != abi.STT_NOTYPE
		}
	}
	if len(byName) == 0 {
		return
	}
	// gcc also describes what it has inlined or only seen declared, and a static name may have been stripped.
	needsSymbols := hasLocals && !isCompilerOutput(p)
	kfuncs := map[btf.ID]bool{}
	for id, typ := range t.Own() {
		if typ.Kind() == btf.DeclTag && t.Name(id) == btf.KfuncTag {
			kfuncs[typ.Target()] = true
		}
	}
	for id, typ := range t.Own() {
		// The kernel's build adds a second prototype, NAME_impl, for a kfunc that has implicit arguments.
		isNamed := (typ.Kind() == btf.Func || typ.Kind() == btf.Var) && !kfuncs[id] && !strings.HasSuffix(t.Name(id), "_impl")
		if isNamed && needsSymbols && byName[sourceName(t.Name(id))] == nil {
			c.Add(noSymbol, "", func() finding.Place { return placeOf(t, id, "no symbol has its name") })
		}
		for i := 0; typ.Kind() == btf.DataSection && i < typ.Len(); i++ {
			variable, _, _ := typ.Variable(i)
			if reason := compareVariable(t, id, i, table, byName[sourceName(t.Name(variable))], p.Env.Meter); reason != "" {
				c.Add(otherThanSymbol, "", func() finding.Place { return placeOf(t, variable, reason) })
			}
		}
	}
	c.Examined(Family, "their symbols")
}

func sourceName(symbol string) string {
	if name, suffix, _ := strings.Cut(symbol, "."); name != "" && !isStaticOfFunction(suffix) {
		return name
	}
	return symbol
}

// isStaticOfFunction recognises the second half of clang's name for a static variable, "function.variable", in a BPF object.
func isStaticOfFunction(suffix string) bool {
	word, _, _ := strings.Cut(suffix, ".")
	return strings.Trim(word, "0123456789") != "" &&
		!slices.Contains([]string{"isra", "constprop", "part", "cold", "llvm", "lto_priv", "localalias"}, word)
}

// compareVariable returns "" if any symbol of its name agrees with an entry of a data section, or if there is none.
func compareVariable(t *btf.Table, section btf.ID, entry int, table *elf.SymbolTable, symbols []int, meter *work.Meter) (reason string) {
	variable, offset, size := t.Type(section).Variable(entry)
	if typ := t.Type(variable); typ.Kind() != btf.Var || typ.Linkage() == btf.Extern {
		return ""
	}
	isPlaced := t.Type(section).Size() != 0
	for step, index := range symbols {
		meter.SpendStep(step + 1)
		s := table.At(index)
		if s.Type() != abi.STT_OBJECT {
			continue
		}
		// A flexible array makes a variable larger than its type. A linker gathers the sections that a compiler has named.
		isSamePlace := !isPlaced || s.Section.Name == t.Name(section) && s.Addr()-s.Section.Addr == uint64(offset)
		if isSamePlace && (s.Size == 0 || s.Size >= uint64(size)) {
			return ""
		}
		reason = fmt.Sprintf("it has %d bytes at %s+%#x, and its symbol has %d at %s+%#x",
			size, t.Name(section), offset, s.Size, s.Section.Name, s.Addr()-s.Section.Addr)
	}
	return reason
}

// compareDWARF accepts a type that agrees with any definition of its name.
func compareDWARF(p *program.Program, t *btf.Table, c *finding.Collector) {
	if len(p.DWARF().Units()) == 0 {
		return
	}
	encoded, err := p.EncodeBTF(encode.Options{Features: encode.Defaults, TypesOnly: true})
	if err != nil {
		c.Addf(notCompared, "", program.BTFSection, "%v", err)
		return
	}
	namesakes := map[string][]btf.ID{}
	for id, typ := range encoded.Table.Own() {
		if isComparable(typ) {
			namesakes[encoded.Table.Name(id)] = append(namesakes[encoded.Table.Name(id)], id)
		}
	}
	both, compared := comparer{ours: t, theirs: encoded.Table, meter: p.Env.Meter}, 0
	for id, typ := range t.Own() {
		if !isComparable(typ) || namesakes[t.Name(id)] == nil {
			continue
		}
		var difference string
		for _, other := range namesakes[t.Name(id)] {
			if difference = both.compare(typ, encoded.Table.Type(other), 0); difference == "" {
				break
			}
		}
		if compared++; difference != "" {
			c.Add(otherThanDWARF, "", func() finding.Place { return placeOf(t, id, difference) })
		}
	}
	c.Examined(Family, finding.Count(compared, "type")+" against DWARF")
}

func isComparable(t btf.Type) bool {
	return t.NameOffset() != 0 && btf.TagKind(t) != btf.Void && !t.IsDeclaration()
}

// comparer has the file's BTF, and what its DWARF gives.
type comparer struct {
	ours, theirs *btf.Table
	meter        *work.Meter
	steps        int
}

// compare describes the first difference, or returns "".
func (c *comparer) compare(ours, theirs btf.Type, depth int) string {
	differ := func(what string, inBTF, inDWARF any) string {
		return fmt.Sprintf("%s is %v in BTF and %v in DWARF", what, inBTF, inDWARF)
	}
	switch {
	case btf.TagKind(ours) != btf.TagKind(theirs):
		return differ("the kind", ours.Kind(), theirs.Kind())
	case ours.Size() != theirs.Size():
		return differ("the size", ours.Size(), theirs.Size())
	case ours.Len() != theirs.Len():
		return differ("the number of members", ours.Len(), theirs.Len())
	}
	for i := 0; i < ours.Len() && depth < btf.MaxDepth; i++ {
		c.steps++
		c.meter.SpendStep(c.steps)
		name, otherName := c.ours.String(ours.ItemName(i)), c.theirs.String(theirs.ItemName(i))
		if name != otherName {
			return differ(fmt.Sprintf("the name of member %d", i), "'"+name+"'", "'"+otherName+"'")
		} else if ours.Kind().IsEnum() {
			if !isSameValue(ours, theirs, i) {
				return differ(name, int64(ours.Value(i)), int64(theirs.Value(i)))
			}
			continue
		}
		a, b := c.ours.Member(ours, i), c.theirs.Member(theirs, i)
		if a.Bit != b.Bit {
			return differ("the offset in bits of '"+name+"'", a.Bit, b.Bit)
		} else if width, other := widthOf(c.ours, a), widthOf(c.theirs, b); width != other && width != 0 && other != 0 {
			return differ("the size in bits of '"+name+"'", width, other)
		}
		inner, otherInner := c.ours.Type(a.Type), c.theirs.Type(b.Type)
		if inner.Kind().IsComposite() && otherInner.Kind().IsComposite() && inner.NameOffset() == 0 {
			if difference := c.compare(inner, otherInner, depth+1); difference != "" {
				return difference
			}
		}
	}
	return ""
}

// isSameValue allows for BTF that was made without ENUM64 or signs.
func isSameValue(a, b btf.Type, i int) bool {
	return a.Value(i) == b.Value(i) || a.Kind() == btf.Enum && uint32(a.Value(i)) == uint32(b.Value(i))
}

func widthOf(t *btf.Table, m btf.Member) uint64 {
	if m.Width != 0 {
		return uint64(m.Width)
	}
	size, _ := t.SizeOf(m.Type)
	return 8 * size
}
