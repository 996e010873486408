package flow

import (
	"math/bits"
	"slices"

	"github.com/elfwright/elfwright/core/isa"
)

// maxSlots is how many stack slots are followed at once.
const maxSlots = 32

// cell is a stack slot, or in a saved state also a register.
type cell struct {
	// place is an offset in the frame, or a register's number.
	place uint64
	value
}

// facts is what holds along one path, and is dropped where paths meet.
type facts struct {
	// compared is the value that the flags describe, and limit the constant that it was compared with.
	compared uint32
	limit    uint64
	// mirrored means that the limit was on the left.
	mirrored bool
	// checked is the value that was last found to be at most checkedMax. It may be read from memory again.
	checked, checkedMax uint32
	// epoch changes at each call, after which memory may read differently.
	epoch uint32
}

// machine runs instructions on values.
type machine struct {
	code      *Code
	registers [isa.Registers]value
	// used has a bit for each register that holds anything.
	used  uint64
	slots []cell
	facts
	current *Instruction
	effects isa.Effects
	lastID  uint32

	// destination is the operand of the last indirect jump.
	destination value
	// formed is the address that the last instruction computed or read, or 0.
	formed uint64
	// added is the entry that the last instruction gave an origin, if its kind says so.
	added value
}

func (m *machine) run(code []byte, in *Instruction) {
	m.current = in
	m.code.evaluator.Effects(code, in.Address, &m.effects)
	m.formed, m.added.kind = 0, unknown
	if m.effects.ChangesFlags {
		m.compared = 0
	}
	steps := m.effects.Steps()
	for i := range steps {
		m.step(&steps[i])
	}
	isCall := bits.OnesCount64(m.effects.Clobbers) > 8
	for left := m.effects.Clobbers & m.used; left != 0; left &= left - 1 {
		// Compiled code reads a register after a call only if the callee keeps it, as gcc may know of a local one.
		if r := isa.Register(bits.TrailingZeros64(left)); !isCall || !m.registers[r].anchored || m.registers[r].kind != constant {
			m.set(r, value{})
		}
	}
	if isCall {
		m.epoch = m.newID()
	}
}

func (m *machine) step(s *isa.Step) {
	switch s.Operation {
	case isa.Sum:
		if s.Index == s.Base || s.Index == isa.Zero && s.Base != isa.Stack { // so that equal sums get equal ids
			m.identify(s.Base)
		}
		a, b := m.read(s.Base), m.read(s.Index)
		if a.kind == entry && b.kind == entry && a.bound == fixed { // PPC64 reads a table's address from the TOC
			a = m.pointer(a)
		} else if a.kind == entry && b.kind == entry && b.bound == fixed {
			b = m.pointer(b)
		}
		m.note(s, m.sum(s, a, b))
	case isa.Load:
		m.set(s.Value, m.load(s))
	case isa.Store:
		m.store(s)
	case isa.Extend:
		m.identify(s.Base)
		m.set(s.Value, m.read(s.Base).extended(s.Size, s.Signed))
	case isa.Subtract:
		if a, b := m.read(s.Base), m.read(s.Index); b.kind == constant {
			m.set(s.Value, a.plus(-b.base, false))
		} else {
			m.set(s.Value, value{kind: computed, anchored: a.anchored || b.anchored})
		}
	case isa.Mask:
		m.set(s.Value, m.read(s.Base).masked(s.Constant))
	case isa.Unshift:
		v := m.read(s.Base)
		if v.kind != index || v.anchored || v.shift < s.Shift {
			v = value{}
		} else {
			v.base, v.shift, v.id = v.base>>s.Shift, v.shift-s.Shift, 0
		}
		m.set(s.Value, v)
	case isa.Insert:
		m.insert(s)
	case isa.Choose:
		m.set(s.Value, join(m.assuming(m.read(s.Base), m.condition()), m.assuming(m.read(s.Index), m.condition().Not())))
	case isa.Compare:
		m.compare(s)
	case isa.Transfer:
		m.destination = m.read(s.Base)
	}
}

// note stores a sum, and tells the solver of the addresses and tables that it reveals.
func (m *machine) note(s *isa.Step, v value) {
	if v.kind == constant && !v.anchored && (s.Operation == isa.Insert || s.Index == isa.Zero) { // an address may be built in pieces
		v.anchored = m.isAddress(v.base)
	}
	if v.kind == constant && v.anchored {
		m.formed = v.base
	} else if v.kind == entry && v.anchored {
		m.added = v
	}
	m.set(s.Value, v)
}

// isAddress reports whether a number in the current instruction is an address. In an object only a relocation makes it one.
func (m *machine) isAddress(number uint64) bool {
	if !m.code.absolute.Contains(number) {
		return false
	} else if !m.code.File.IsObject() {
		return true
	}
	_, relocated := m.code.relocationOf(m.current)
	return relocated && m.current.Use == isa.NoField
}

func (m *machine) read(r isa.Register) value {
	if r == isa.Zero || r == isa.Position {
		if r == isa.Position && m.current.Target == 0 && m.current.Use != isa.NoField && m.code.File.IsObject() { // an object's reference to another file, or to the GOT
			return value{}
		}
		return value{kind: constant, anchored: r == isa.Position}
	}
	return m.registers[r]
}

func (m *machine) set(r isa.Register, v value) {
	if r >= isa.Zero {
		return
	}
	if r == isa.Stack && v.kind != frame {
		v = otherFrame(uint64(m.newID()))
	}
	if m.registers[r], m.used = v, m.used|1<<r; v.kind == unknown && v.id == 0 {
		m.used &^= 1 << r
	}
}

// otherFrame stands for a stack pointer that has been aligned or moved by an unknown amount. Its slots are far from all others.
func otherFrame(number uint64) value {
	return value{kind: frame, base: (number + 1) << 32}
}

func (m *machine) newID() uint32 {
	m.lastID = m.lastID&(1<<31-1) + 1
	return m.lastID
}

// identify returns the id of a register's value, and gives it one if need be.
func (m *machine) identify(r isa.Register) uint32 {
	if r < isa.Zero && m.registers[r].id == 0 {
		m.registers[r].id = m.newID()
		m.used |= 1 << r
	}
	return m.registers[r].id
}

func (m *machine) sum(s *isa.Step, base, scaled value) value {
	isAddress := s.Base != isa.Position && m.isAddress(s.Constant)
	if s.Shift > 0 && scaled.kind == constant && s.Index != isa.Zero {
		scaled = value{kind: index, bound: byConstants}
	}
	switch {
	case s.Index == isa.Zero:
		return base.plus(s.Constant, isAddress)
	case s.Base == isa.Zero && !isAddress:
		return scaled.shifted(s.Shift).plus(s.Constant, false)
	case isAddress && base.kind != constant && s.Shift == 0:
		return value{kind: computed, anchored: true}
	}
	return sum(base.plus(s.Constant, isAddress), scaled.shifted(s.Shift))
}

// address evaluates a memory operand, and returns an id for what is stored there.
func (m *machine) address(s *isa.Step) (at value, id uint32) {
	key := func(r isa.Register) uint64 {
		if v := m.read(r); v.kind == constant {
			return v.base
		}
		return uint64(m.identify(r))
	}
	if base := &m.registers[s.Base]; base.kind == frame && s.Index == isa.Zero {
		return value{kind: frame, base: base.base + s.Constant}, 0
	}
	id = mix(key(s.Base)<<20+s.Constant, key(s.Index)<<20+uint64(m.epoch))
	return m.sum(s, m.pointer(m.read(s.Base)), m.pointer(m.read(s.Index))), id
}

// pointer prepares a value for use in an address. What was read from the GOT is a constant.
func (m *machine) pointer(v value) value {
	if v.kind != entry {
		return v
	}
	if v.bound == fixed && int(v.size) == m.code.File.WordSize && v.shift == 0 {
		if target, ok := m.code.constantPointer(v.base); ok {
			return value{kind: constant, base: target + v.origin, anchored: true}
		}
		return value{}
	}
	return v.asIndex()
}

func (m *machine) load(s *isa.Step) value {
	at, id := m.address(s)
	result := value{id: id}
	if at.anchored && m.code.codeSection(at.base) == nil { // or it would pass for a label
		m.formed = at.base
	}
	switch {
	case at.kind == frame:
		result = *m.slot(at.base)
	case id == m.checked:
		result = value{kind: index, bound: byCheck, max: m.checkedMax, id: id}
	case at.kind == constant && at.anchored:
		return value{kind: entry, base: at.base, bound: fixed, size: s.Size, signed: s.Signed, id: id}
	case at.kind == index && at.anchored && (1<<at.shift == s.Size || at.shift == 0 && at.bound <= byConstants):
		return value{kind: entry, base: at.base, bound: at.bound, max: at.max, size: s.Size, signed: s.Signed, id: id}
	case at.kind == index && at.anchored && at.shift == 0: // the index is a multiple of the size
		return value{kind: entry, base: at.base, size: s.Size, signed: s.Signed, id: id}
	}
	return result.extended(s.Size, s.Signed)
}

// slot returns the value in a stack slot, which it starts to follow if it does not yet.
func (m *machine) slot(place uint64) *value {
	i := slices.IndexFunc(m.slots, func(c cell) bool { return c.place == place })
	if i < 0 {
		if len(m.slots) == maxSlots {
			victim := max(0, slices.IndexFunc(m.slots, func(c cell) bool { return !c.anchored }))
			m.slots = slices.Delete(m.slots, victim, victim+1)
		}
		i, m.slots = len(m.slots), append(m.slots, cell{place: place})
	}
	if m.slots[i].id == 0 {
		m.slots[i].id = m.newID()
	}
	return &m.slots[i].value
}

func (m *machine) store(s *isa.Step) {
	at, id := m.address(s)
	if at.kind != frame {
		if id == m.checked {
			m.checked = 0
		}
		return
	}
	m.slots = slices.DeleteFunc(m.slots, func(c cell) bool { return c.place-at.base < uint64(s.Size) })
	// A number is not kept: it may be a variable that a callee changes.
	if v := m.read(s.Value); s.Value < isa.Zero && (v.kind != constant || v.anchored) {
		m.identify(s.Value)
		*m.slot(at.base) = m.registers[s.Value]
	}
}

func (m *machine) compare(s *isa.Step) {
	m.compared = 0
	if limit := m.read(s.Index); limit.kind == constant && (s.Index == isa.Zero || m.read(s.Base).kind != constant) {
		m.compared, m.limit, m.mirrored = m.identify(s.Base), (limit.base+s.Constant)&widthMask(s.Size), false
	} else if limit := m.read(s.Base); limit.kind == constant && m.read(s.Index).kind != constant {
		m.compared, m.limit, m.mirrored = m.identify(s.Index), limit.base&widthMask(s.Size), true
	}
}

// condition is that of the last instruction, as a relation of the compared value to its limit.
func (m *machine) condition() isa.Condition {
	if m.mirrored {
		return m.effects.Condition.Mirrored()
	}
	return m.effects.Condition
}

func (m *machine) insert(s *isa.Step) {
	v := m.read(s.Base)
	if v.kind != constant {
		m.set(s.Value, value{})
		return
	}
	if s.Size == 2 {
		v.base &^= 0xffff << s.Shift
	}
	v.base |= s.Constant
	m.note(s, value{kind: constant, base: v.base})
}

// assuming returns v as it is when a condition holds.
func (m *machine) assuming(v value, condition isa.Condition) value {
	if v.id != m.compared || v.id == 0 || v.kind == frame || condition != isa.Below && condition != isa.BelowOrEqual {
		return v
	}
	limit := m.limit
	if condition == isa.Below {
		limit--
	}
	if limit >= maxEntries {
		return v
	}
	return value{kind: index, bound: byCheck, max: uint32(limit), id: v.id}
}

// assume bounds every copy of the compared value, on the path where a condition holds.
func (m *machine) assume(condition isa.Condition) {
	bounded := m.assuming(value{id: m.compared}, condition)
	if bounded.kind == unknown {
		return
	}
	m.checked, m.checkedMax = bounded.id, bounded.max
	for left := m.used; left != 0; left &= left - 1 {
		v := &m.registers[bits.TrailingZeros64(left)]
		*v = m.assuming(*v, condition)
	}
	for i := range m.slots {
		m.slots[i].value = m.assuming(m.slots[i].value, condition)
	}
}
