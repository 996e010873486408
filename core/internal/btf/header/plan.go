package header

import (
	"cmp"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/work"
)

// planner walks the types exactly as the printer will, to find what each definition needs before it.
type planner struct {
	*Header
	meter *work.Meter
	state []uint8
	// uses counts, up to 2, how often an unnamed enum is spelled.
	uses  []uint8
	enums []btf.ID
	steps int
	err   error
}

// The bits of planner.state.
const (
	isDeclared = 1 << iota
	isStarted
	isDefined
)

func (h *Header) plan(roots []btf.ID, meter *work.Meter) error {
	t := h.table
	meter.Earn(int(t.Footprint()))
	p := &planner{Header: h, meter: meter, state: make([]uint8, t.End()), uses: make([]uint8, t.End())}
	for _, id := range roots {
		p.addRoot(id)
	}
	for id := btf.ID(1); id < t.End() && roots == nil; id++ {
		if typ := t.Type(id); btf.TagKind(typ) != btf.Void || typ.Kind() == btf.Typedef {
			p.addRoot(id)
		}
	}
	p.findKfuncs(roots)
	// An enum needs nothing, so all go first. An unnamed one that is spelled exactly once is defined in that place instead.
	p.enums = slices.DeleteFunc(p.enums, func(id btf.ID) bool { return p.uses[id] == 1 })
	h.definitions = append(p.enums, h.definitions...)
	h.names = chooseNames(t, p.state, p.uses)
	return p.err
}

func (p *planner) addRoot(id btf.ID) {
	switch typ := p.table.Type(id); {
	case typ.Kind().IsEnum():
		p.noteEnum(id)
	case typ.Kind() == btf.Func || typ.Kind() == btf.Var:
		p.visit(typ.Target(), true, 0)
	case typ.NameOffset() != 0:
		_, underlying := p.table.Underlying(id)
		p.visit(id, underlying.Kind().IsComposite(), 0)
	}
}

func (p *planner) findKfuncs(roots []btf.ID) {
	t := p.table
	tagged := map[btf.ID]bool{}
	fastcalls := map[btf.ID]bool{}
	for id, typ := range t.All() {
		if typ.Kind() == btf.DeclTag && typ.Component() == -1 && t.Type(typ.Target()).Kind() == btf.Func {
			tagged[typ.Target()] = tagged[typ.Target()] || t.Name(id) == btf.KfuncTag
			fastcalls[typ.Target()] = fastcalls[typ.Target()] || t.Name(id) == btf.FastcallTag
		}
	}
	for id, isKfunc := range tagged {
		if _, isRoot := slices.BinarySearch(roots, id); isKfunc && (roots == nil || isRoot) {
			p.kfuncs = append(p.kfuncs, kfunc{id, fastcalls[id]})
		}
	}
	slices.SortFunc(p.kfuncs, func(a, b kfunc) int {
		return cmp.Or(strings.Compare(t.Name(a.id), t.Name(b.id)), cmp.Compare(a.id, b.id))
	})
	for i := 0; i < len(p.kfuncs) && roots == nil; i++ {
		p.addRoot(p.kfuncs[i].id)
	}
}

func (p *planner) noteEnum(id btf.ID) {
	if p.state[id] == 0 {
		p.state[id], p.enums = isDefined, append(p.enums, id)
	}
}

// visit is for each place where a type is spelled. needsSize is false behind a pointer and in a prototype.
func (p *planner) visit(id btf.ID, needsSize bool, depth int) {
	p.steps++
	if p.meter.SpendStep(p.steps); depth > btf.MaxDepth && p.err == nil {
		p.err = errTooDeep(p.table, id)
	}
	switch typ := p.table.Type(id); {
	case p.err != nil:
	case typ.Kind() == btf.Typedef:
		p.define(id, depth, func() { p.visit(typ.Target(), false, depth+1) })
		if needsSize {
			p.complete(typ.Target(), depth+1)
		}
	case typ.Kind() == btf.Pointer:
		p.visit(typ.Target(), false, depth+1)
	case typ.Kind().IsModifier():
		p.visit(typ.Target(), needsSize, depth+1)
	case typ.Kind() == btf.Array:
		p.visit(typ.Element(), true, depth+1)
	case typ.Kind() == btf.FuncProto:
		typ.EachReference(func(part *uint32) { p.visit(btf.ID(*part), false, depth+1) })
	case typ.Kind().IsEnum():
		if p.noteEnum(id); typ.NameOffset() == 0 {
			p.uses[id] = min(p.uses[id]+1, 2)
		}
	case typ.Kind().IsComposite() && typ.NameOffset() == 0:
		p.visitMembers(typ, depth)
	case typ.Kind().IsComposite() || typ.Kind() == btf.Forward:
		if p.state[id]&isDeclared == 0 {
			p.state[id], p.declarations = p.state[id]|isDeclared, append(p.declarations, id)
		}
		if needsSize && typ.Kind() != btf.Forward {
			p.define(id, depth, func() { p.visitMembers(typ, depth) })
		}
	}
}

// complete defines the struct or union that a typedef names, which the typedef alone did not need.
func (p *planner) complete(id btf.ID, depth int) {
	if id, typ := p.table.Underlying(id); typ.Kind().IsComposite() && typ.NameOffset() != 0 {
		p.visit(id, true, depth)
	}
}

func (p *planner) define(id btf.ID, depth int, visitParts func()) {
	switch state := &p.state[id]; {
	case *state&isDefined != 0:
	case *state&isStarted != 0 || depth > btf.MaxDepth:
		p.err = errTooDeep(p.table, id)
	default:
		*state |= isStarted
		visitParts()
		*state, p.definitions = *state|isDefined, append(p.definitions, id)
	}
}

func (p *planner) visitMembers(typ btf.Type, depth int) {
	for i := range typ.Len() {
		m := typ.Member(i)
		if _, body, ok := embeddedBody(p.table, m); !ok {
			p.visit(m.Type, true, depth+1)
		} else if p.visit(0, true, depth+1); p.err == nil {
			p.visitMembers(body, depth+1)
		}
	}
}

// embeddedBody returns the struct or union of a member that has no name. Under -fms-extensions, which Linux now uses, that may
// be one with a name. Other compilers would take "struct name;" for a declaration, so its body is written out there too.
func embeddedBody(t *btf.Table, m btf.Member) (id btf.ID, body btf.Type, ok bool) {
	if m.Name != 0 {
		return 0, nil, false
	}
	id, body = t.Underlying(m.Type)
	return id, body, body.Kind().IsComposite()
}
