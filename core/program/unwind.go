package program

import (
	abi "debug/elf"
	"math"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/unwind"
)

// Frames is a file's call-frame information.
type Frames struct {
	// Tables holds each .eh_frame and then each .debug_frame. A linked file has at most one of each.
	Tables []*unwind.Table
	// Index is what PT_GNU_EH_FRAME points to, or else .eh_frame_hdr, or nil.
	Index *unwind.Index
	// IndexDamage is what kept Index from being read to its end.
	IndexDamage error
	// Unread says which sections could not be read or relocated whole.
	Unread []error
}

// Frames returns the file's call-frame information.
func (p *Program) Frames() *Frames { return once(p, p.readFrames) }

// frameFootprint is the memory that reading takes for each byte of a table: an FDE may be as short as 16.
const frameFootprint = 6

func (p *Program) readFrames() *Frames {
	f, target, frames := p.ELF, p.unwindTarget(), &Frames{}
	if s, ok := p.frameIndex(); ok {
		frames.Index, frames.IndexDamage = unwind.ReadIndex(s, target)
	}
	add := func(read func(unwind.Section, unwind.Target) *unwind.Table, s unwind.Section) {
		p.Env.Budget.Need("reading "+s.Name, frameFootprint*uint64(len(s.Data)))
		p.Env.Meter.Earn(len(s.Data))
		frames.Tables = append(frames.Tables, read(s, target))
	}
	for i := range f.Sections {
		if s := &f.Sections[i]; s.Name == ".eh_frame" && s.HasBytes() {
			add(unwind.ReadEHFrame, p.unwindSection(s))
			frames.Unread = append(frames.Unread, p.Unread(s))
		}
	}
	if index := frames.Index; len(frames.Tables) == 0 && index != nil {
		if data := p.mapped(index.Frames, math.MaxUint64); index.Frames != 0 && data != nil {
			add(unwind.ReadEHFrame, index.Trim(unwind.Section{Name: ".eh_frame", Data: data, Address: index.Frames}, target))
		}
	}
	for i := range f.Sections {
		if s := &f.Sections[i]; s.IsDebug() && strings.HasSuffix(s.Name, "debug_frame") && s.HasBytes() {
			if target.CodeBase = 0; f.IsObject() && !p.IsRelocated(s) && p.CodeSections() == 1 {
				target.CodeBase = target.CodeStart
			}
			add(unwind.ReadDebugFrame, p.unwindSection(s))
			frames.Unread = append(frames.Unread, p.Unread(s))
		}
	}
	frames.Unread = slices.DeleteFunc(frames.Unread, func(err error) bool { return err == nil })
	return frames
}

// OtherFrames is the call-frame information in formats that only `unwind` and its rules read, translated.
type OtherFrames struct{ ARM, SFrames []*unwind.Table }

// OtherFrames returns each .ARM.exidx and each .sframe.
func (p *Program) OtherFrames() *OtherFrames { return once(p, p.readOtherFrames) }

// translationFootprint is frameFootprint for entries as short as 8 bytes.
const translationFootprint = 24

func (p *Program) readOtherFrames() *OtherFrames {
	const armIndexSection, armIndexSegment = abi.SectionType(0x70000001), abi.PT_ARM_EXIDX
	f, target, frames := p.ELF, p.unwindTarget(), &OtherFrames{}
	admit := func(s unwind.Section) unwind.Section {
		p.Env.Budget.Need("reading "+s.Name, translationFootprint*uint64(len(s.Data)))
		p.Env.Meter.Earn(len(s.Data))
		return s
	}
	for i := range f.Sections {
		if s := &f.Sections[i]; s.Name == ".sframe" && s.HasBytes() {
			frames.SFrames = append(frames.SFrames, unwind.TranslateSFrame(admit(p.unwindSection(s)), target, f.IsObject()))
		} else if f.Machine == abi.EM_ARM && s.Type == armIndexSection && !f.IsDebugFile() {
			frames.ARM = append(frames.ARM, unwind.ReadARMIndex(admit(p.unwindSection(s)), target))
		}
	}
	if s := f.Segment(armIndexSegment); f.Machine == abi.EM_ARM && s != nil && s.FileSize > 0 && len(frames.ARM) == 0 && !f.IsDebugFile() {
		index := unwind.Section{Name: ".ARM.exidx", Data: p.mapped(s.Addr, s.FileSize), Address: s.Addr}
		frames.ARM = append(frames.ARM, unwind.ReadARMIndex(admit(index), target))
	}
	return frames
}

func (p *Program) frameIndex() (unwind.Section, bool) {
	const name = ".eh_frame_hdr"
	if p.ELF.IsDebugFile() {
		return unwind.Section{}, false
	}
	// objcopy leaves an empty segment where it has removed the section.
	if s := p.ELF.Segment(abi.PT_GNU_EH_FRAME); s != nil && s.MemorySize > 0 {
		return unwind.Section{Name: name, Data: p.mapped(s.Addr, s.MemorySize), Address: s.Addr}, true
	}
	if s := p.ELF.Section(name); s != nil && s.HasBytes() && s.Size() > 0 {
		return p.unwindSection(s), true
	}
	return unwind.Section{}, false
}

// mapped returns up to size of the bytes that the loader puts at an address.
func (p *Program) mapped(address, size uint64) []byte {
	var s elf.Section
	if p.ELF.Infer(&s, "", abi.SHT_PROGBITS, address, size); s.StoredSize == 0 {
		return nil
	}
	return s.Bytes()
}

func (p *Program) unwindSection(s *elf.Section) unwind.Section {
	section := unwind.Section{Name: s.Label, Address: s.Addr, Data: s.Bytes()}
	if p.ELF.IsObject() {
		section.Data = p.Relocations().Contents(s)
	}
	return section
}

func (p *Program) unwindTarget() unwind.Target {
	f := p.ELF
	target := unwind.Target{Order: f.Order, AddressSize: f.WordSize, Machine: p.Registers(), CodeStart: firstCode(f), Meter: p.Env.Meter}
	if s := f.SectionAt(0); s != nil && s.IsCode() {
		target.StartsAtZero = func(size uint64) bool {
			known := sizeAtZero(f)
			return size > 0 && target.CodeStart == 0 && (known == 0 || size == known)
		}
	}
	if f.Machine == abi.EM_386 {
		target.DataBase, _ = f.Dynamic().Value(abi.DT_PLTGOT)
	}
	target.AwaitsLinker = func(address uint64) bool {
		if s := f.SectionAt(address); s != nil && f.IsObject() {
			for range p.Relocations().Between(s, address-s.Addr, address-s.Addr+1) {
				return true
			}
		}
		return false
	}
	target.SectionAt = func(address uint64) (unwind.Section, bool) {
		if s := f.SectionAt(address); s != nil && s.HasBytes() {
			return p.unwindSection(s), true
		}
		return unwind.Section{}, false
	}
	return target
}

// CodeSections counts the sections that hold instructions.
func (p *Program) CodeSections() int {
	type sectionCount int
	return int(once(p, func() (count sectionCount) {
		for _, s := range p.ELF.Loaded() {
			if s.IsCode() && s.Size() > 0 {
				count++
			}
		}
		return count
	}))
}

// FrameEncoding is that of the expressions in call-frame information.
func (p *Program) FrameEncoding() dwarf.Encoding {
	return dwarf.Encoding{Order: p.ELF.Order, AddressSize: uint8(p.ELF.WordSize), OffsetSize: 4, Version: 5}
}

// Registers returns the names of the machine's DWARF registers, and its additions to call-frame information.
func (p *Program) Registers() unwind.Machine {
	type key abi.Machine
	return Share(p, key(p.ELF.Machine), func() unwind.Machine { return registersOf(p.ELF.Machine) })
}

func registersOf(machine abi.Machine) unwind.Machine {
	switch machine {
	case abi.EM_X86_64:
		return unwind.AMD64()
	case abi.EM_386:
		return unwind.I386()
	case abi.EM_AARCH64:
		return unwind.AArch64()
	case abi.EM_ARM:
		return unwind.ARM()
	case abi.EM_PPC, abi.EM_PPC64:
		return unwind.PowerPC()
	case abi.EM_RISCV:
		return unwind.RISCV()
	case abi.EM_S390:
		return unwind.S390()
	case abi.EM_MIPS:
		return unwind.MIPS()
	case abi.EM_LOONGARCH:
		return unwind.LoongArch()
	case abi.EM_SPARC, abi.EM_SPARC32PLUS, abi.EM_SPARCV9:
		return unwind.SPARC()
	case abi.EM_BPF:
		return unwind.BPF()
	}
	return unwind.Machine{}
}

// ReadsPadBase reports whether a CIE's personality routine is known to accept an exception table
// that says what its landing pads are measured from. Few compilers write one, and D's runtime aborts on it.
func (p *Program) ReadsPadBase(cie *unwind.CIE) bool {
	name, routine := "", cie.Personality.Address
	if cie.Personality.Indirect {
		if r, ok := p.Relocations().DynamicAt(routine); ok && r.HasSymbol {
			name = r.SymbolName()
		}
		routine, _ = p.Relocations().Pointer(routine)
	}
	if f := p.Code().Starting(routine); name == "" && f >= 0 {
		name = p.Code().Functions[f].Parts[0].Name
	}
	name, _, _ = strings.Cut(name, "@")
	return name == "__gxx_personality_v0" || name == "__gcc_personality_v0" || strings.HasSuffix(name, "rust_eh_personality")
}
