package header

import (
	"cmp"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/internal/typegraph"
	"github.com/elfwright/elfwright/core/work"
)

// planner walks the types exactly as the printer will, to find what each definition needs before it.
type planner struct {
	*Header
	meter *work.Meter
	// state and uses go by the IDs of the types.
	state []uint8
	// uses counts, up to 2, how often an unnamed enum is spelled.
	uses  []uint8
	enums []*typegraph.Type
	steps int
	err   error
}

// The bits of planner.state.
const (
	isDeclared = 1 << iota
	isStarted
	isDefined
)

func (h *Header) plan(roots []btf.ID, meter *work.Meter) *planner {
	table := h.graph.Table
	meter.Earn(int(table.Footprint()))
	p := &planner{Header: h, meter: meter, state: make([]uint8, table.End()), uses: make([]uint8, table.End())}
	for _, id := range roots {
		p.addRoot(id)
	}
	for id := btf.ID(1); id < table.End() && roots == nil; id++ {
		if record := table.Type(id); btf.TagKind(record) != btf.Void || record.Kind() == btf.Typedef {
			p.addRoot(id)
		}
	}
	p.findKfuncs(roots)
	// An enum needs nothing, so all go first. An unnamed one that is spelled exactly once is defined in that place instead.
	first := slices.DeleteFunc(slices.Clone(p.enums), func(t *typegraph.Type) bool { return p.uses[t.ID] == 1 })
	h.definitions = append(first, h.definitions...)
	return p
}

// typeOf returns the type with an ID, or that of the function or the variable with it.
func (p *planner) typeOf(id btf.ID) (t *typegraph.Type, isType bool) {
	record := p.graph.Table.Type(id)
	if isType = record.Kind() != btf.Func && record.Kind() != btf.Var; !isType {
		id = record.Target()
	}
	return p.graph.At(typegraph.Place{ID: id}), isType
}

func (p *planner) addRoot(id btf.ID) {
	switch t, isType := p.typeOf(id); {
	case !isType:
		p.visit(t, true, 0)
	case t.Kind == typegraph.Enum:
		p.noteEnum(t)
	case t.Name != "":
		p.visit(t, t.Underlying().Kind.IsRecord(), 0)
	}
}

func (p *planner) findKfuncs(roots []btf.ID) {
	table := p.graph.Table
	var tagged []btf.ID
	fastcalls := map[btf.ID]bool{}
	for id, tag := range table.All() {
		if tag.Kind() != btf.DeclTag || tag.Component() != -1 || table.Type(tag.Target()).Kind() != btf.Func {
			continue
		}
		if _, isRoot := slices.BinarySearch(roots, tag.Target()); table.Name(id) == btf.KfuncTag && (roots == nil || isRoot) {
			tagged = append(tagged, tag.Target())
		} else if table.Name(id) == btf.FastcallTag {
			fastcalls[tag.Target()] = true
		}
	}
	slices.SortFunc(tagged, func(a, b btf.ID) int { return cmp.Or(strings.Compare(table.Name(a), table.Name(b)), cmp.Compare(a, b)) })
	for _, id := range slices.Compact(tagged) {
		prototype, _ := p.typeOf(id)
		if p.kfuncs = append(p.kfuncs, kfunc{table.Name(id), prototype, fastcalls[id]}); roots == nil {
			p.addRoot(id)
		}
	}
}

func (p *planner) noteEnum(t *typegraph.Type) {
	if p.state[t.ID] == 0 {
		p.state[t.ID], p.enums = isDefined, append(p.enums, t)
	}
}

// visit is for each place where a type is spelled. needsSize is false behind a pointer and in a prototype.
func (p *planner) visit(t *typegraph.Type, needsSize bool, depth int) {
	switch {
	case !p.step(t, depth):
	case t.Kind == typegraph.Typedef:
		p.define(t, func() { p.visit(t.Target(), false, depth+1) })
		// The typedef alone did not need the definition of the record that it names.
		if needsSize && t.Underlying().Kind.IsRecord() && t.Underlying().Name != "" {
			p.visit(t.Underlying(), true, depth+1)
		}
	case t.Kind.IsQualifier():
		p.visit(t.Target(), needsSize, depth+1)
	case t.Kind == typegraph.Pointer || t.Kind == typegraph.Array:
		p.visit(t.Target(), t.Kind == typegraph.Array, depth+1)
	case t.Kind == typegraph.Function:
		p.visit(t.Target(), false, depth+1)
		for _, parameter := range t.Items() {
			p.visit(parameter.Type(), false, depth+1)
		}
	case t.Kind == typegraph.Enum:
		if p.noteEnum(t); t.Name == "" {
			p.uses[t.ID] = min(p.uses[t.ID]+1, 2)
		}
	case t.Kind.IsRecord() && t.Name == "":
		p.visitMembers(t, depth)
	case t.Kind.IsRecord():
		if p.state[t.ID]&isDeclared == 0 {
			p.state[t.ID], p.declarations = p.state[t.ID]|isDeclared, append(p.declarations, t)
		}
		if needsSize && t.Is(typegraph.Defined) {
			p.define(t, func() { p.visitMembers(t, depth) })
		}
	}
}

// step counts a visit, and reports whether the plan can go on.
func (p *planner) step(t *typegraph.Type, depth int) bool {
	p.steps++
	if p.meter.SpendStep(p.steps); depth > typegraph.MaxDepth && p.err == nil {
		p.err = p.errTooDeep(t)
	}
	return p.err == nil
}

func (p *planner) define(t *typegraph.Type, visitParts func()) {
	switch state := &p.state[t.ID]; {
	case *state&isDefined != 0:
	case *state&isStarted != 0:
		p.err = p.errTooDeep(t)
	default:
		*state |= isStarted
		visitParts()
		*state, p.definitions = *state|isDefined, append(p.definitions, t)
	}
}

func (p *planner) visitMembers(t *typegraph.Type, depth int) {
	for _, m := range t.Items() {
		if body := embeddedBody(&m); body == nil {
			p.visit(m.Type(), true, depth+1)
		} else if p.step(body, depth+1) {
			p.visitMembers(body, depth+1)
		}
	}
}

// embeddedBody returns the struct or union of a member that has no name, or nil. Under -fms-extensions, which Linux now uses, that
// may be one with a name. Other compilers would take "struct name;" for a declaration, so its body is written out there too.
func embeddedBody(m *typegraph.Item) *typegraph.Type {
	if m.Name != "" {
		return nil
	} else if body := m.Type().Underlying(); body.Kind.IsRecord() && body.Is(typegraph.Defined) {
		return body
	}
	return nil
}
