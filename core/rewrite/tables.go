package rewrite

import (
	"math"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/isa"
)

// table is a jump table or a table of labels, to be written again.
type table struct {
	// address is that of the old table, and offset the place of a copy among the body's copies.
	address, offset uint64
	isCopy          bool
	size, scale     uint8
	signed          bool
	// Entries are measured from base, which is a position if origin is ownCode,
	// the table itself if it is ownTables, and a fixed address if it is Input.
	origin Base
	base   uint64
	// targets holds a position for each entry, or none for one that stays as it is.
	// Until finishTables, these and a base in the code are nodes.
	targets []int32
	// old holds the entries' targets in the input, until finishTables.
	old []uint64

	// dispatcher is the first block that jumps through the table, and board an index in builder.boards; or none.
	dispatcher, board int32
}

func (t *table) holds(distance int64) bool {
	entry, width := distance>>t.scale, 8*int(t.size)
	if t.signed {
		return cursor.SignExtend(uint64(entry), width) == entry
	}
	return width == 64 || entry>>width == 0
}

// board is the base of tables whose entries are too short to reach every case in a new layout, as on AArch64.
// It follows their jump, and has a stub for each case that is out of reach. Every case took at
// least as much room as its stub does, so all the stubs are within reach.
type board struct {
	node int32
	// host is the block that it follows.
	host   int32
	tables []int32
	// far holds the cases that need a stub, as indexes in a table's edges, by table.
	far map[[2]int32]bool
}

// planTables decides where each table goes. With kept relocations, one whose length is certain is written in place.
// Any other gets a copy, so that a wrong guess harms no neighbour and the old body keeps what it had.
func (b *builder) planTables() error {
	b.boards, b.bases = b.boards[:0], nil
	if len(b.g.Tables) == 0 {
		return nil
	}
	dispatchers := slices.Repeat([]int32{none}, len(b.g.Tables))
	for i := len(b.g.Blocks) - 1; i >= 0; i-- {
		if table := b.g.Blocks[i].Dispatch; table >= 0 {
			dispatchers[table] = int32(i)
		}
	}
	b.bases = map[uint64]int{}
	var copied uint64
	for i := range b.g.Tables {
		old := &b.g.Tables[i]
		t := table{
			address: old.Address, size: old.EntrySize, scale: old.Scale, signed: old.Signed, origin: Input, base: old.Base,
			old: old.Targets, board: none, dispatcher: dispatchers[i],
		}
		isGuess := old.SizedBy < flow.ByBoundsCheck
		t.isCopy = !old.HoldsLabels && t.dispatcher != none && b.code.IsConstant(old.Address) && (!b.trustsRelocations || isGuess)
		if t.isCopy && isGuess {
			t.old = b.generously(old, t.dispatcher)
		}
		if t.targets = make([]int32, len(t.old)); t.isCopy {
			t.offset, copied = copied, elf.AlignUp(copied+uint64(len(t.old))*uint64(t.size), tableAlignment)
		}
		if err := b.chooseBase(&t, old); err != nil {
			return b.failAt(err.Error(), old.Address)
		}
		if _, isKnown := b.bases[old.Base]; t.origin == ownCode && !isKnown {
			b.bases[old.Base] = i
		}
		b.body.tables = append(b.body.tables, t)
	}
	return nil
}

// generously returns a table's targets, and those of the words after it that could be entries too. A copy that is too long does no harm.
func (b *builder) generously(t *flow.Table, dispatcher int32) []uint64 {
	const most = 256
	targets, edges := slices.Clone(t.Targets), b.g.Edges(&b.g.Blocks[dispatcher])
	for range most {
		target, ok := b.code.TableEntry(t, len(targets))
		if _, isCase := b.edgeTo(edges, target); !ok || !isCase {
			break
		}
		targets = append(targets, target)
	}
	return targets
}

const tableAlignment = 8

func (b *builder) chooseBase(t *table, old *flow.Table) error {
	for _, target := range old.Targets {
		if _, part := b.code.At(target); b.blockAt(target) < 0 && !b.isEnd(target) && (old.Base != 0 && (part == nil || part.Start != target) || b.holds(target)) {
			return fault("a table leads to no block of its own")
		}
	}
	if !slices.ContainsFunc(old.Targets, b.isInner) {
		return fault("it jumps through a table of distances to functions")
	}
	inside := b.holdsCode(old.Base) || b.isEnd(old.Base)
	switch {
	case !t.isCopy && !b.trustsRelocations:
		return errLabelsTaken
	case old.Base == old.Address:
		t.origin = ownTables
	case !inside && old.EntrySize < 4:
		return fault("a table has short entries and a base outside the function")
	case !inside:
	case !old.HoldsLabels && t.dispatcher != none && !b.namesItself(old.Base):
		b.joinBoard(t, old.Base)
	case b.namesItself(old.Base) && !old.HoldsLabels:
		t.origin, t.base = ownCode, uint64(b.anchorFor(old.Base))
	case b.blockAt(old.Base) >= 0:
		t.origin, t.base = ownCode, uint64(b.blockAt(old.Base))
	default:
		return fault("a table is measured from the middle of a block")
	}
	return nil
}

const (
	errLabelsTaken  = fault("its labels are taken, and the file has no kept relocations to find them all by")
	errShortEntries = fault("the new distances do not fit the entries of one of its tables")
)

// joinBoard measures the table that is being planned from the board for a base, which it makes if there is none.
func (b *builder) joinBoard(t *table, base uint64) {
	if first, ok := b.bases[base]; ok && b.body.tables[first].board != none {
		t.board = b.body.tables[first].board
	} else {
		t.board, b.boards = int32(len(b.boards)), append(b.boards, board{node: b.newNode(), host: t.dispatcher, far: map[[2]int32]bool{}})
	}
	board := &b.boards[t.board]
	t.origin, t.base, board.tables = ownCode, uint64(board.node), append(board.tables, int32(len(b.body.tables)))
}

// anchorFor returns the node of an instruction that takes its own address.
func (b *builder) anchorFor(address uint64) int32 {
	if first, ok := b.bases[address]; ok {
		return int32(b.body.tables[first].base)
	}
	return b.newNode()
}

func (b *builder) namesItself(address uint64) bool {
	i := b.g.InstructionAt(address)
	return i >= 0 && b.g.Instructions[i].Use == isa.Address && b.g.Instructions[i].Target == address
}

// isEnd reports whether an address is just past one of the function's parts.
func (b *builder) isEnd(address uint64) bool { return !b.holds(address) && b.holds(address-1) }

// emitDispatch follows a jump through a table with the board that it hosts, and finds the nodes of its cases.
func (b *builder) emitDispatch(block int32) {
	index := b.g.Blocks[block].Dispatch
	if t := &b.body.tables[index]; t.dispatcher == block && t.board == none {
		b.aimCases(index, nil)
	} else if t.board != none && b.boards[t.board].host == block {
		b.emitBoard(&b.boards[t.board])
	}
}

func (b *builder) emitBoard(board *board) {
	first, ahead, size := len(b.stubs), math.MaxInt, int(b.jumpForms.Short)
	for _, i := range board.tables {
		b.aimCases(i, board)
		if t := &b.body.tables[i]; t.signed && t.size == 1 {
			ahead = min(ahead, 128<<t.scale)
		}
	}
	// Stubs with inserts are too long to be on the board, so those on it lead to them.
	var own []stub
	for i := first; i < len(b.stubs); i++ {
		s := &b.stubs[i]
		if own = append(own, *s); len(b.insertsAt(s.block, s.place, s.index)) > 0 {
			s.node, s.isPad = b.newNode(), false
			own[len(own)-1].path = path{destination{node: s.node}, s.old, s.block, none, OnEdge}
		} else {
			s.node = none
		}
		if own[len(own)-1].isPad {
			size = int(b.jumpForms.Short) + len(b.idioms.JumpPad)
		}
	}
	b.stubs = b.stubs[:first+len(slices.DeleteFunc(b.stubs[first:], func(s stub) bool { return s.node == none }))]
	behind := max(len(own)-ahead/size, 0)
	for _, s := range own[:behind] {
		b.emitStub(s)
	}
	b.mark(board.node)
	for _, s := range own[behind:] {
		b.emitStub(s)
	}
	if order := b.plan.Order; len(own) == 0 && (board.host == order[len(order)-1] || board.host == order[len(order)-1-b.plan.Cold]) {
		b.addIdiom(b.idioms.Trap, b.g.Instructions[b.g.Blocks[board.host].Last].Address)
	}
}

// aimCases gives each entry of a table its node: the case itself, or a stub for its inserts or its distance.
func (b *builder) aimCases(index int32, board *board) {
	t, old := &b.body.tables[index], &b.g.Tables[index]
	block := &b.g.Blocks[t.dispatcher]
	edges, jump := b.g.Edges(block), &b.g.Instructions[block.Last]
	nodes, foreign := make([]int32, len(edges)), map[uint64]int32{}
	for i, edge := range edges {
		nodes[i] = edge.To
		if len(b.insertsAt(t.dispatcher, OnEdge, int32(i))) > 0 || board != nil && board.far[[2]int32{index, int32(i)}] {
			isPad := b.g.Instructions[b.g.Blocks[edge.To].First].Marks.Has(isa.JumpPad)
			nodes[i] = b.addStub(b.pathTo(edge.To, t.dispatcher, int32(i)), isPad)
		}
	}
	for i, target := range t.old {
		if edge, ok := b.edgeTo(edges, target); ok {
			t.targets[i] = nodes[edge]
		} else if old.Base == 0 {
			t.targets[i] = none
		} else if t.targets[i] = foreign[target]; t.targets[i] == 0 { // a case that cannot happen, as a rule
			t.targets[i] = b.addStub(path{b.beyond(target), jump.Address, t.dispatcher, none, OnEdge}, b.claimsPads && !jump.Marks.Has(isa.Untracked))
			foreign[target] = t.targets[i]
		}
	}
}

func (b *builder) edgeTo(edges []flow.Edge, target uint64) (int, bool) {
	return slices.BinarySearchFunc(edges, b.blockAt(target), func(e flow.Edge, block int32) int { return int(e.To - block) })
}

// tablesFit reports whether each short entry reaches its target. It sends those that do not, or all, through their boards.
func (b *builder) tablesFit(giveUp bool) bool {
	fit := true
	for i := range b.body.tables {
		t := &b.body.tables[i]
		if t.dispatcher == none {
			for k, target := range t.old {
				t.targets[k] = b.blockAt(target)
			}
		}
		if t.size >= 4 && (t.signed || t.board == none) {
			continue
		}
		for k, node := range t.targets {
			misses := node != none && (b.nodes[node].fragment != b.nodes[t.base].fragment ||
				!t.holds(int64(b.positionOf(node))-int64(b.positionOf(int32(t.base)))))
			if fit = fit && !misses; t.board != none && (misses || giveUp) {
				if edge, ok := b.edgeTo(b.g.Edges(&b.g.Blocks[t.dispatcher]), t.old[k]); ok {
					b.boards[t.board].far[[2]int32{int32(i), int32(edge)}] = true
				}
			}
		}
	}
	return fit
}

// finishTables turns the nodes of tables and slots into positions.
func (b *builder) finishTables() {
	for i := range b.body.tables {
		t := &b.body.tables[i]
		for k, node := range t.targets {
			if node == none {
				continue
			}
			if t.targets[k] = int32(b.positionOf(node)); t.origin == Input && t.base == 0 && !t.isCopy {
				b.body.slots = append(b.body.slots, slot{t.address + uint64(k)*uint64(t.size), uint32(t.targets[k])})
			}
		}
		if t.old = nil; t.origin == ownCode {
			t.base = uint64(b.positionOf(int32(t.base)))
		}
	}
	for _, label := range b.g.Labels {
		if b.isLoneSlot(label) {
			b.body.slots = append(b.body.slots, slot{label.From, b.positionOf(b.blockAt(label.Address))})
		}
	}
}

// isLoneSlot reports whether a label is held by a word of data that is in none of the function's tables.
func (b *builder) isLoneSlot(label flow.Label) bool {
	return !b.holdsCode(label.From) && !b.isInTable(label.From)
}

// writeTables fills a body's copies of tables, and writes the others in place. Those of pointers are among its slots.
func (l *link) writeTables(b *body) error {
	for i := range b.tables {
		t := &b.tables[i]
		address, size := t.address, uint64(t.size)
		if t.isCopy {
			address = b.copies + t.offset
			copy(l.memory(address), l.code.Bytes(flow.Range{Start: t.address, End: t.address + size*uint64(len(t.targets))}))
		} else if t.origin == Input && t.base == 0 {
			continue
		}
		base, entries := t.base, l.memory(address)
		if t.origin == ownTables {
			base = address
		} else if t.origin == ownCode {
			base = b.address(uint32(t.base))
		}
		for k, position := range t.targets {
			if position == none {
				continue
			}
			distance := int64(b.address(uint32(position)) - base)
			if !t.holds(distance) {
				return errShortEntries
			}
			l.file.Order.Put(entries[uint64(k)*size:][:size], uint64(distance>>t.scale))
		}
	}
	return nil
}

// copiesSize is the room that a body's copies of tables take.
func (b *body) copiesSize() (size uint64) {
	for i := range b.tables {
		if t := &b.tables[i]; t.isCopy {
			size = elf.AlignUp(t.offset+uint64(t.size)*uint64(len(t.targets)), tableAlignment)
		}
	}
	return size
}
