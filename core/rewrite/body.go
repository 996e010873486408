package rewrite

import (
	"errors"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/unwind"
)

// The two fragments of a body.
const (
	hot = iota
	cold
)

// none is an index that selects nothing.
const none = -1

// body is a function's new code, complete but for its fix-ups. It does not depend on where
// anything is put, nor on which other functions move. A position is an offset in code.
type body struct {
	function *flow.Function
	// code is the hot fragment and then the cold one, which starts at split.
	code      []byte
	split     uint32
	alignment uint32
	fixups    fixups

	// cie is nil for a function without call-frame information. frames are the fragments' programs.
	cie        *unwind.CIE
	frames     [2][]byte
	exceptions *exceptions
	tables     []table
	// slots are the words of data that point to labels.
	slots []slot
	// spans is empty unless something in the file describes the inside of the function.
	spans []byte

	old oldBody
	placement
}

// oldBody is what must be known to overwrite the code that a function leaves behind.
type oldBody struct {
	// firstTarget is the offset of the first place after the entry that control is led to, and steady
	// that of the first at which the call-frame information or the exception table says something new.
	firstTarget, steady uint32
	// data is what must stay.
	data []flow.Range
	// mustNotRun means that the old code has lost its tables or labels, or would miss inserted code.
	mustNotRun bool
}

type slot struct {
	address  uint64
	position uint32
}

// extent returns the positions at which a fragment starts and ends.
func (b *body) extent(fragment int) (start, end uint32) {
	if fragment == hot {
		return 0, b.split
	}
	return b.split, uint32(len(b.code))
}

func (b *body) fragment(fragment int) []byte {
	start, end := b.extent(fragment)
	return b.code[start:end]
}

// builder makes bodies, and reuses its memory for each. It is for one thread.
type builder struct {
	*Rewriter
	graphs *flow.Builder
	g      *flow.Graph
	plan   Plan
	body   *body
	// parts holds the bytes of the function's parts.
	parts [][]byte

	// redirects is in the order of the instructions.
	redirects []redirect
	boards    []board
	// tableSpans is in address order. bases leads from an address in the code to the first table that is measured from it.
	tableSpans []tableSpan
	bases      map[uint64]int
	// nodes numbers the places that can be aimed at. The first are the blocks.
	nodes []node
	emitter
	framer
}

// node is a place in the new code.
type node struct {
	// item is the first one there.
	item     int32
	fragment uint8
	// via is the last stub that was made for plain branches to a block, or 0.
	via int32
}

func (b *builder) newNode() int32 {
	b.nodes = append(b.nodes, node{})
	return int32(len(b.nodes) - 1)
}

// build makes a function's body, or says why it has to stay where it is.
func (b *builder) build(f *flow.Function, ask func(*flow.Graph, *Plan)) (*body, error) {
	b.g, b.body, b.parts = b.graphs.Build(f), &body{function: f}, b.parts[:0]
	for _, part := range f.Parts {
		b.parts = append(b.parts, b.code.Bytes(part.Range))
	}
	b.nodes = append(b.nodes[:0], make([]node, len(b.g.Blocks))...)
	for _, step := range [...]func() error{b.vet, b.readFrames, b.findRedirects} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	b.plan = Plan{Order: b.plan.Order[:0], Counts: b.plan.Counts[:0], Inserts: b.plan.Inserts[:0]}
	ask(b.g, &b.plan)
	for _, step := range [...]func() error{b.acceptPlan, b.sortInserts, b.keepPrefixes, b.arrange, b.writeFrames} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	b.assemble()
	b.describeOldBody()
	return b.body, nil
}

var errBadOrder = errors.New("its plan does not list each block once, with the entry first and hot")

func (b *builder) acceptPlan() error {
	plan, blocks := &b.plan, len(b.g.Blocks)
	if plan.Leave != "" {
		return errors.New(plan.Leave)
	}
	if !b.standings[b.g.Function.Index].isCode && !slices.ContainsFunc(plan.Counts, func(count uint64) bool { return count > 0 }) {
		return errors.New("no symbol, FDE, call or profile shows that it is code")
	}
	if len(plan.Order) == 0 {
		for i := range blocks {
			plan.Order = append(plan.Order, int32(i))
		}
	}
	if len(plan.Order) != blocks || plan.Order[0] != 0 || uint(plan.Cold) >= uint(blocks) {
		return errBadOrder
	}
	for i, block := range plan.Order {
		if uint(block) >= uint(blocks) || b.nodes[block].item != 0 {
			return errBadOrder
		}
		if b.nodes[block].item = 1; i >= blocks-plan.Cold {
			b.nodes[block].fragment = cold
		}
	}
	return nil
}

func (b *builder) describeOldBody() {
	g, old := b.g, &b.body.old
	old.firstTarget, old.data = ^uint32(0), slices.Clone(g.Data)
	note := func(address uint64) {
		if main := g.Function.Parts[0].Range; main.Contains(address) && address != main.Start {
			old.firstTarget = min(old.firstTarget, uint32(address-main.Start))
		}
	}
	for i := range g.Blocks {
		block := &g.Blocks[i]
		if last := &g.Instructions[block.Last]; last.Use == isa.Destination {
			note(last.Target)
		}
		if block.Roles.Has(flow.LandingPad | flow.Labelled) {
			note(block.Start)
		}
	}
	for i := range g.Tables {
		for _, target := range g.Tables[i].Targets {
			note(target)
		}
	}
	old.mustNotRun = len(b.plan.Inserts) > 0 || len(g.Labels) > 0 || slices.ContainsFunc(b.body.tables, func(t table) bool { return !t.isCopy })
}
