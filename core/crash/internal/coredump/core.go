// Package coredump reads the core dump of a Linux process: its threads, its signal, its memory and the files that it had mapped.
// Only the headers and the notes are read at first.
package coredump

import (
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/crash/internal/signals"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/source"
)

// Core is an open core dump.
type Core struct {
	ELF     *elf.File
	Machine *Machine
	// Threads starts with the one that received the signal.
	Threads []*Thread
	Signal  Signal
	// Name is the kernel's name for the process, of at most 15 bytes.
	Name string
	PID  int
	// Mappings is sorted by address. qemu-user records none.
	Mappings []Mapping
	// SignatureBits are those of a code address that hold its signature.
	SignatureBits uint64
	// Damage says what could not be read.
	Damage []error

	auxiliary []byte
	memory    source.Source
}

// Thread is one thread's state.
type Thread struct {
	ID int
	Registers
	// Named has the integer registers, in the kernel's order.
	Named []NamedRegister
}

// NamedRegister is a register for showing.
type NamedRegister struct {
	Name  string
	Value uint64
}

// Signal is what ended the process. Its Number is 0 in a dump of a running one.
type Signal struct {
	Number int
	// HasInfo means that Code is known. Of the kernel's faults, so is Address, and of a process's signals, Sender.
	HasInfo bool
	Code    int
	Address uint64
	Sender  int
}

// kernelCode is SI_KERNEL, with which x86 reports a general protection fault, and no address.
const kernelCode = 0x80

// WasSent reports whether a process sent the signal.
func (s Signal) WasSent() bool { return s.HasInfo && s.Code <= 0 }

// HasAddress reports whether Address is that of a fault.
func (s Signal) HasAddress() bool {
	return s.HasInfo && s.Code > 0 && s.Code != kernelCode && signals.IsFault(s.Number)
}

// Mapping is a range of memory that a file backs.
type Mapping struct {
	Start, End, Offset uint64
	Path               string
}

// The types of note, from Linux's elf.h.
const (
	noteStatus    = 1
	noteFloats    = 2
	noteProcess   = 3
	noteAuxiliary = 6
	noteSVE       = 0x405
	notePACMask   = 0x406
	noteFiles     = 0x46494c45
	noteSignal    = 0x53494749
)

// Open reads the notes of a file whose type is ET_CORE.
func Open(f *elf.File) (*Core, error) {
	c := &Core{ELF: f, Machine: MachineOf(f.Machine, f.WordSize), memory: source.Scattered(f.Source)}
	if c.Machine == nil {
		return nil, fmt.Errorf("core dumps are read for x86-64, i386, AArch64, ARM and RISC-V, and this is one for %d-bit %s",
			8*f.WordSize, elf.MachineName(f.Machine))
	}
	c.SignatureBits = c.Machine.SignatureBits
	c.noteTruncation()
	notes, damage := f.Notes()
	c.Damage = append(c.Damage, damage...)
	for _, note := range notes {
		if note.Owner == "CORE" || note.Owner == "LINUX" {
			c.readNote(note)
		}
	}
	if len(c.Threads) == 0 {
		c.Damage = append(c.Damage, elf.Damagef("notes", "no thread's registers (NT_PRSTATUS) are readable, so there is no stack to show"))
	}
	c.preloadStacks()
	return c, nil
}

func (c *Core) noteTruncation() {
	var needed uint64
	for _, s := range c.ELF.Segments {
		if s.FileSize > 0 {
			needed = max(needed, s.Offset+s.FileSize)
		}
	}
	if size := c.ELF.Source.Size(); needed > size {
		c.Damage = append(c.Damage, fmt.Errorf("the core is truncated: it has %d of %d bytes", size, needed))
		return
	}
	for _, damage := range c.ELF.Damage {
		c.Damage = append(c.Damage, damage)
	}
}

func (c *Core) readNote(note elf.Note) {
	data := cursor.New(fmt.Sprintf("%s, note of type %#x", note.Where, note.Type), note.Data, c.ELF.Order)
	switch note.Type {
	case noteStatus:
		c.readStatus(&data)
	case noteFloats:
		c.readFloats(&data)
	case noteProcess:
		c.readProcess(&data)
	case noteAuxiliary:
		c.auxiliary = note.Data
	case noteSVE:
		// The length of a vector follows two sizes. Frames that hold such vectors are measured in it.
		if data.U64(); len(c.Threads) > 0 {
			c.Threads[len(c.Threads)-1].Set(c.Machine.vectorGranules, uint64(data.U16()/8))
		}
	case notePACMask:
		data.U64() // the mask for data
		c.SignatureBits = data.U64()
	case noteFiles:
		c.readMappings(&data)
	case noteSignal:
		c.readSignal(&data)
	}
	if data.Err() != nil {
		c.Damage = append(c.Damage, data.Err())
	}
}

// readStatus reads struct elf_prstatus.
func (c *Core) readStatus(data *cursor.Cursor) {
	word := uint64(c.ELF.WordSize)
	data.MoveTo(12)
	signal := int(data.U16())
	data.MoveTo(16 + 2*word)
	t := &Thread{ID: int(data.U32()), Named: make([]NamedRegister, 0, len(c.Machine.status))}
	data.MoveTo(32 + 10*word)
	for _, slot := range c.Machine.status {
		value := data.Uint(int(word))
		t.Load(slot, value)
		t.Named = append(t.Named, NamedRegister{slot.Name, value})
	}
	if data.Err() != nil {
		return
	}
	if len(c.Threads) == 0 {
		c.Signal.Number = signal
	}
	c.Threads = append(c.Threads, t)
}

// Load sets the register that a slot holds.
func (r *Registers) Load(slot Slot, value uint64) {
	if r.Set(slot.Register, value); slot.IsPC {
		r.PC = value
	}
}

// readFloats reads the floating-point registers of the thread whose status came last.
func (c *Core) readFloats(data *cursor.Cursor) {
	layout := c.Machine.floats
	if len(c.Threads) == 0 || data.Left() < layout.offset+layout.count*layout.stride {
		return
	}
	for i := range layout.count {
		data.MoveTo(uint64(layout.offset + i*layout.stride))
		c.Threads[len(c.Threads)-1].Set(layout.first+Register(i), data.U64())
	}
}

// readProcess reads struct elf_prpsinfo from its end, since the size of a user's id differs between machines.
// It passes over the arguments, which may be secret.
func (c *Core) readProcess(data *cursor.Cursor) {
	const idsSize, nameSize, argumentsSize = 16, 16, 80
	data.MoveTo(uint64(max(data.Left()-idsSize-nameSize-argumentsSize, 0)))
	c.PID = int(data.U32())
	data.Bytes(idsSize - 4)
	c.Name, _ = cursor.StringAt(append(slices.Clone(data.Bytes(nameSize)), 0), 0)
}

// readSignal reads the first thread's siginfo_t. gcore writes one for each thread.
func (c *Core) readSignal(data *cursor.Cursor) {
	number, _, code := int(data.U32()), data.U32(), int(data.Int(4))
	if len(c.Threads) != 1 || number != c.Signal.Number || number == 0 {
		return
	}
	union := elf.AlignUp(data.Pos(), uint64(c.ELF.WordSize))
	data.MoveTo(union)
	sender := int(data.U32())
	data.MoveTo(union)
	c.Signal = Signal{Number: number, Code: code, Address: data.Uint(c.ELF.WordSize), Sender: sender, HasInfo: data.Err() == nil}
}

// readMappings reads NT_FILE: a count, the size of a page, the ranges, and then their paths.
func (c *Core) readMappings(data *cursor.Cursor) {
	word := c.ELF.WordSize
	count, pageSize := data.Uint(word), data.Uint(word)
	if room := uint64(data.Left() / (3 * word)); count > room {
		data.Failf("it lists %d mapped files, and has room for %d", count, room)
		return
	}
	c.Mappings = make([]Mapping, count)
	for i := range c.Mappings {
		c.Mappings[i] = Mapping{Start: data.Uint(word), End: data.Uint(word), Offset: data.Uint(word) * pageSize}
	}
	for i := range c.Mappings {
		c.Mappings[i].Path = data.CString()
	}
	slices.SortStableFunc(c.Mappings, func(a, b Mapping) int { return compareStarts(a, b.Start) })
}

// The entries of the auxiliary vector that locate the program and the vDSO.
const (
	AuxProgramHeaders = 3
	AuxHeaderCount    = 5
	AuxEntry          = 9
	AuxRandom         = 25
	AuxExecutableName = 31
	AuxVDSO           = 33
)

// Auxiliary returns an entry of the auxiliary vector, or 0.
func (c *Core) Auxiliary(kind uint64) uint64 {
	word := c.ELF.WordSize
	for rest := c.auxiliary; len(rest) >= 2*word; rest = rest[2*word:] {
		if c.ELF.Order.Uint(rest[:word]) == kind {
			return c.ELF.Order.Uint(rest[word : 2*word])
		}
	}
	return 0
}
