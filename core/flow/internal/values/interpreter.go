package values

import (
	"math/bits"
	"slices"

	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/isa"
)

// maxSlots is how many stack slots are tracked at once.
const maxSlots = 32

// cell is a stack slot, or in a saved State also a register.
type cell struct {
	// place is an offset in the frame, or a register's number.
	place uint64
	Value
}

// pathFacts is what holds along one path, and is dropped where paths meet.
type pathFacts struct {
	// compared numbers the value that the flags describe, and limit is the constant that it was compared with.
	compared uint32
	limit    uint64
	// mirrored means that the limit was on the left.
	mirrored bool
	// checked numbers the value that was last found to be at most checkedMax. The bound holds if it is loaded from memory again.
	checked, checkedMax uint32
	// epoch changes at each call, after which memory may hold other values.
	epoch uint32
}

// Interpreter runs instructions on abstract values. It is for one thread.
type Interpreter struct {
	// Image must have an Evaluator.
	Image *memory.Image

	// Destination is the operand of the last indirect jump.
	Destination Value
	// Formed is the address that the last instruction computed or loaded from, or 0.
	Formed uint64
	// Rebased is the table entry to which the last instruction added an address. If there is none, its Kind is Unknown.
	Rebased Value

	registers [isa.Registers]Value
	// used has a bit for each register of which anything is known.
	used  uint64
	slots []cell
	pathFacts
	current *isa.Located
	effects isa.Effects
	lastID  uint32
	// arena holds the cells of all saved states.
	arena []cell
}

// JumpDestination interprets a few instructions in a straight line, and returns where the first indirect jump goes.
func JumpDestination(image *memory.Image, r memory.Range) Value {
	m := Interpreter{Image: image}
	if image.Evaluator != nil {
		image.Scan(r, func(in *isa.Located) bool {
			m.Step(image.BytesFrom(in.Address), in)
			return in.Flow != isa.IndirectJump
		})
	}
	return m.Destination
}

// Stack returns the value of the stack pointer.
func (m *Interpreter) Stack() Value { return m.registers[isa.Stack] }

// Step interprets one instruction, whose bytes start code.
func (m *Interpreter) Step(code []byte, in *isa.Located) {
	m.current = in
	m.Image.Evaluator.Effects(code, in.Address, &m.effects)
	m.Formed, m.Rebased.Kind = 0, Unknown
	if m.effects.ChangesFlags {
		m.compared = 0
	}
	steps := m.effects.Steps()
	for i := range steps {
		m.apply(&steps[i])
	}
	isCall := bits.OnesCount64(m.effects.Clobbers) > 8
	for left := m.effects.Clobbers & m.used; left != 0; left &= left - 1 {
		// Compiled code reads a register after a call only if the callee keeps it, as gcc may know of a local one.
		if r := isa.Register(bits.TrailingZeros64(left)); !isCall || !m.registers[r].HasAddress || m.registers[r].Kind != Constant {
			m.set(r, Value{})
		}
	}
	if isCall {
		m.epoch = m.newID()
	}
}

func (m *Interpreter) apply(s *isa.Step) {
	switch s.Operation {
	case isa.Sum:
		if s.Index == s.Base || s.Index == isa.Zero && s.Base != isa.Stack { // so that equal sums get equal value numbers
			m.identify(s.Base)
		}
		a, b := m.read(s.Base), m.read(s.Index)
		if a.Kind == Entry && b.Kind == Entry && a.Bound == Fixed { // PPC64 reads a table's address from the TOC
			a = m.asAddressOperand(a)
		} else if a.Kind == Entry && b.Kind == Entry && b.Bound == Fixed {
			b = m.asAddressOperand(b)
		}
		m.setAndReport(s, m.sum(s, a, b))
	case isa.Load:
		m.set(s.Value, m.load(s))
	case isa.Store:
		m.store(s)
	case isa.Extend:
		m.identify(s.Base)
		m.set(s.Value, m.read(s.Base).extended(s.Size, s.Signed))
	case isa.Subtract:
		if a, b := m.read(s.Base), m.read(s.Index); b.Kind == Constant {
			m.set(s.Value, a.Plus(-b.Base, false))
		} else {
			m.set(s.Value, Value{Kind: Computed, HasAddress: a.HasAddress || b.HasAddress})
		}
	case isa.Mask:
		m.set(s.Value, m.read(s.Base).masked(s.Constant))
	case isa.Unshift:
		v := m.read(s.Base)
		if v.Kind != Index || v.HasAddress || v.Shift < s.Shift {
			v = Value{}
		} else {
			v.Base, v.Shift, v.id = v.Base>>s.Shift, v.Shift-s.Shift, 0
		}
		m.set(s.Value, v)
	case isa.Insert:
		m.insert(s)
	case isa.Choose:
		m.set(s.Value, join(m.assuming(m.read(s.Base), m.Condition()), m.assuming(m.read(s.Index), m.Condition().Not())))
	case isa.Compare:
		m.compare(s)
	case isa.Transfer:
		m.Destination = m.read(s.Base)
	}
}

// setAndReport stores the result of a step, and sets Formed or Rebased if it reveals an address or a table.
func (m *Interpreter) setAndReport(s *isa.Step, v Value) {
	if v.Kind == Constant && !v.HasAddress && (s.Operation == isa.Insert || s.Index == isa.Zero) { // an address may be built in pieces
		v.HasAddress = m.isAddress(v.Base)
	}
	if v.Kind == Constant && v.HasAddress {
		m.Formed = v.Base
	} else if v.Kind == Entry && v.HasAddress {
		m.Rebased = v
	}
	m.set(s.Value, v)
}

// isAddress reports whether a number in the current instruction is an address. In an object only a relocation makes it one.
func (m *Interpreter) isAddress(number uint64) bool {
	if !m.Image.Absolute.Contains(number) {
		return false
	} else if !m.Image.File.IsObject() {
		return true
	}
	_, relocated := m.Image.RelocationOf(m.current)
	return relocated && m.current.Use == isa.NoField
}

func (m *Interpreter) read(r isa.Register) Value {
	if r == isa.Zero || r == isa.Position {
		if r == isa.Position && m.current.Target == 0 && m.current.Use != isa.NoField && m.Image.File.IsObject() {
			return Value{} // an object's reference to another file, or to the GOT
		}
		return Value{Kind: Constant, HasAddress: r == isa.Position}
	}
	return m.registers[r]
}

func (m *Interpreter) set(r isa.Register, v Value) {
	if r >= isa.Zero {
		return
	}
	if r == isa.Stack && v.Kind != StackAddress {
		v = unknownStack(uint64(m.newID()))
	}
	if m.registers[r], m.used = v, m.used|1<<r; v.Kind == Unknown && v.id == 0 {
		m.used &^= 1 << r
	}
}

// unknownStack stands for a stack pointer that has been aligned, or moved by an unknown amount.
// Each number gives an offset so far from all others that no two share a slot.
func unknownStack(number uint64) Value {
	return Value{Kind: StackAddress, Base: (number + 1) << 32}
}

func (m *Interpreter) newID() uint32 {
	m.lastID = m.lastID&(1<<31-1) + 1
	return m.lastID
}

// identify returns a register's value number, and gives it one if need be.
func (m *Interpreter) identify(r isa.Register) uint32 {
	if r < isa.Zero && m.registers[r].id == 0 {
		m.registers[r].id = m.newID()
		m.used |= 1 << r
	}
	return m.registers[r].id
}

func (m *Interpreter) sum(s *isa.Step, base, scaled Value) Value {
	isAddress := s.Base != isa.Position && m.isAddress(s.Constant)
	if s.Shift > 0 && scaled.Kind == Constant && s.Index != isa.Zero {
		scaled = Value{Kind: Index, Bound: ByConstants}
	}
	switch {
	case s.Index == isa.Zero:
		return base.Plus(s.Constant, isAddress)
	case s.Base == isa.Zero && !isAddress:
		return scaled.shifted(s.Shift).Plus(s.Constant, false)
	case isAddress && base.Kind != Constant && s.Shift == 0:
		return Value{Kind: Computed, HasAddress: true}
	}
	return sum(base.Plus(s.Constant, isAddress), scaled.shifted(s.Shift))
}

// address evaluates a memory operand, and returns a value number for what is stored there.
func (m *Interpreter) address(s *isa.Step) (at Value, id uint32) {
	key := func(r isa.Register) uint64 {
		if v := m.read(r); v.Kind == Constant {
			return v.Base
		}
		return uint64(m.identify(r))
	}
	if base := &m.registers[s.Base]; base.Kind == StackAddress && s.Index == isa.Zero {
		return Value{Kind: StackAddress, Base: base.Base + s.Constant}, 0
	}
	id = hashID(key(s.Base)<<20+s.Constant, key(s.Index)<<20+uint64(m.epoch))
	return m.sum(s, m.asAddressOperand(m.read(s.Base)), m.asAddressOperand(m.read(s.Index))), id
}

// asAddressOperand prepares a value for use in an address. A pointer loaded from the GOT becomes a constant,
// and any other entry of a table becomes an index.
func (m *Interpreter) asAddressOperand(v Value) Value {
	if v.Kind != Entry {
		return v
	}
	if v.Bound == Fixed && int(v.Size) == m.Image.File.WordSize && v.Shift == 0 {
		if !m.Image.IsConstant(v.Base) {
			return Value{}
		} else if target, ok := m.Image.Relocations.Pointer(v.Base); ok {
			return Value{Kind: Constant, Base: target + v.Addend, HasAddress: true}
		}
		return Value{}
	}
	return v.asIndex()
}

func (m *Interpreter) load(s *isa.Step) Value {
	at, id := m.address(s)
	result := Value{id: id}
	if at.HasAddress && m.Image.CodeSection(at.Base) == nil { // a load from code does not take the address of a label
		m.Formed = at.Base
	}
	switch {
	case at.Kind == StackAddress:
		result = *m.slot(at.Base)
	case id == m.checked:
		result = Value{Kind: Index, Bound: ByCheck, Max: m.checkedMax, id: id}
	case at.Kind == Constant && at.HasAddress:
		return Value{Kind: Entry, Base: at.Base, Bound: Fixed, Size: s.Size, Signed: s.Signed, id: id}
	case at.Kind == Index && at.HasAddress && (1<<at.Shift == s.Size || at.Shift == 0 && at.Bound <= ByConstants):
		return Value{Kind: Entry, Base: at.Base, Bound: at.Bound, Max: at.Max, Size: s.Size, Signed: s.Signed, id: id}
	case at.Kind == Index && at.HasAddress && at.Shift == 0: // the index is a multiple of the size
		return Value{Kind: Entry, Base: at.Base, Size: s.Size, Signed: s.Signed, id: id}
	}
	return result.extended(s.Size, s.Signed)
}

// slot returns the value in a stack slot, and starts to track the slot if it is new.
func (m *Interpreter) slot(place uint64) *Value {
	i := slices.IndexFunc(m.slots, func(c cell) bool { return c.place == place })
	if i < 0 {
		if len(m.slots) == maxSlots {
			victim := max(0, slices.IndexFunc(m.slots, func(c cell) bool { return !c.HasAddress }))
			m.slots = slices.Delete(m.slots, victim, victim+1)
		}
		i, m.slots = len(m.slots), append(m.slots, cell{place: place})
	}
	if m.slots[i].id == 0 {
		m.slots[i].id = m.newID()
	}
	return &m.slots[i].Value
}

func (m *Interpreter) store(s *isa.Step) {
	at, id := m.address(s)
	if at.Kind != StackAddress {
		if id == m.checked {
			m.checked = 0
		}
		return
	}
	m.slots = slices.DeleteFunc(m.slots, func(c cell) bool { return c.place-at.Base < uint64(s.Size) })
	// A plain constant is not tracked: the slot may be a variable that a callee changes through a pointer.
	if v := m.read(s.Value); s.Value < isa.Zero && (v.Kind != Constant || v.HasAddress) {
		m.identify(s.Value)
		*m.slot(at.Base) = m.registers[s.Value]
	}
}

func (m *Interpreter) compare(s *isa.Step) {
	m.compared = 0
	if limit := m.read(s.Index); limit.Kind == Constant && (s.Index == isa.Zero || m.read(s.Base).Kind != Constant) {
		m.compared, m.limit, m.mirrored = m.identify(s.Base), (limit.Base+s.Constant)&widthMask(s.Size), false
	} else if limit := m.read(s.Base); limit.Kind == Constant && m.read(s.Index).Kind != Constant {
		m.compared, m.limit, m.mirrored = m.identify(s.Index), limit.Base&widthMask(s.Size), true
	}
}

// Condition is that of the last instruction, as a relation of the compared value to its limit.
func (m *Interpreter) Condition() isa.Condition {
	if m.mirrored {
		return m.effects.Condition.Mirrored()
	}
	return m.effects.Condition
}

func (m *Interpreter) insert(s *isa.Step) {
	v := m.read(s.Base)
	if v.Kind != Constant {
		m.set(s.Value, Value{})
		return
	}
	if s.Size == 2 {
		v.Base &^= 0xffff << s.Shift
	}
	v.Base |= s.Constant
	m.setAndReport(s, Value{Kind: Constant, Base: v.Base})
}

// assuming returns v as it is when a condition holds.
func (m *Interpreter) assuming(v Value, condition isa.Condition) Value {
	if v.id != m.compared || v.id == 0 || v.Kind == StackAddress || condition != isa.Below && condition != isa.BelowOrEqual {
		return v
	}
	limit := m.limit
	if condition == isa.Below {
		limit--
	}
	if limit >= MaxEntries {
		return v
	}
	return Value{Kind: Index, Bound: ByCheck, Max: uint32(limit), id: v.id}
}

// Assume bounds every copy of the compared value, on the path where a condition holds.
func (m *Interpreter) Assume(condition isa.Condition) {
	bounded := m.assuming(Value{id: m.compared}, condition)
	if bounded.Kind == Unknown {
		return
	}
	m.checked, m.checkedMax = bounded.id, bounded.Max
	for left := m.used; left != 0; left &= left - 1 {
		v := &m.registers[bits.TrailingZeros64(left)]
		*v = m.assuming(*v, condition)
	}
	for i := range m.slots {
		m.slots[i].Value = m.assuming(m.slots[i].Value, condition)
	}
}
