package unwind

import (
	"math"
	"slices"
	"strings"
)

// ReadEHFrame reads the entries of an .eh_frame section. Their rows are evaluated on demand, by Rows.
func ReadEHFrame(s Section, target Target) *Table { return read(s, target, false) }

// ReadDebugFrame reads the entries of a .debug_frame section.
func ReadDebugFrame(s Section, target Target) *Table { return read(s, target, true) }

// entry is a CIE or FDE whose length and id have been read.
type entry struct {
	offset uint64
	isCIE  bool
	// cie is the offset of an FDE's CIE.
	cie  uint64
	body decoder
}

func read(s Section, target Target, debug bool) *Table {
	t := &Table{Section: s, Target: target, Debug: debug, Terminator: uint64(len(s.Data))}

	// CIEs come first, since .debug_frame may put one after its FDEs. An unreadable one maps to nil.
	cies := map[uint64]*CIE{}
	count := 0
	err := t.walk(func(e *entry) {
		if !e.isCIE {
			count++
			return
		}
		cie := t.readCIE(e)
		if cies[e.offset] = cie; cie != nil {
			t.CIEs = append(t.CIEs, cie)
		}
	})
	t.FDEs = make([]FDE, 0, count)
	var last *CIE
	_ = t.walk(func(e *entry) { // it ends with the same error
		if e.isCIE {
			return
		}
		known := true
		if last == nil || last.Offset != e.cie {
			last, known = cies[e.cie]
		}
		if last != nil {
			t.readFDE(e, last)
		} else if !known {
			e.body.Failf("the FDE at %#x names a CIE at %#x, where there is none", e.offset, e.cie)
			t.intact(&e.body)
		}
	})
	if err != nil {
		t.Damage = append(t.Damage, err)
	}
	t.sortByAddress()
	return t
}

// intact records the decoder's error, if it has one.
func (t *Table) intact(d *decoder) bool {
	err := d.Err()
	if err != nil {
		t.Damage = append(t.Damage, err)
	}
	return err == nil
}

// walk visits each entry, until a length leads out of the section.
func (t *Table) walk(visit func(*entry)) error {
	d := t.Target.decoder(t.Section)
	var e entry
	for d.Left() > 0 {
		e.offset = d.Pos()
		length, wide := d.length()
		if length == 0 {
			if d.Err() == nil {
				t.Terminator = min(t.Terminator, e.offset)
			}
			continue
		}
		if length > uint64(d.Left()) {
			d.Failf("the entry at %#x claims %#x bytes, but only %#x remain", e.offset, length, d.Left())
			break
		}
		e.body = d.sub(length)
		t.readID(&e, wide)
		visit(&e)
	}
	return d.Err()
}

func (d *decoder) length() (length uint64, wide bool) {
	if short := d.U32(); short != math.MaxUint32 {
		return uint64(short), false
	}
	return d.U64(), true
}

// readID tells a CIE from an FDE. In .eh_frame the id is always four bytes,
// and an FDE's is the distance back to its CIE.
func (t *Table) readID(e *entry, wide bool) {
	switch at := e.body.Pos(); {
	case !t.Debug:
		id := uint64(e.body.U32())
		e.isCIE, e.cie = id == 0, at-id
	case wide:
		e.cie = e.body.U64()
		e.isCIE = e.cie == math.MaxUint64
	default:
		e.cie = uint64(e.body.U32())
		e.isCIE = e.cie == math.MaxUint32
	}
}

func (t *Table) readCIE(e *entry) *CIE {
	d := &e.body
	c := &CIE{Offset: e.offset, table: t, addressSize: d.addressSize, LSDAEncoding: Omitted, PersonalityEncoding: Omitted}
	if c.Version = d.U8(); c.Version != 1 && c.Version != 3 && c.Version != 4 {
		d.Failf("CIE version %d is not 1, 3 or 4", c.Version)
	}
	c.Augmentation = d.CString()
	letters, ancient := strings.CutPrefix(c.Augmentation, "eh")
	if ancient {
		d.Uint(d.addressSize)
	}
	if c.Version == 4 {
		c.readSizes(d)
	}
	c.CodeAlignment, c.DataAlignment = d.ULEB(), d.SLEB()
	if c.Version == 1 {
		c.ReturnRegister = uint64(d.U8())
	} else {
		c.ReturnRegister = d.ULEB()
	}
	if letters, c.sized = strings.CutPrefix(letters, "z"); c.sized {
		data := d.sub(d.ULEB())
		c.readAugmentation(&data, letters)
		if !t.intact(&data) {
			return nil
		}
	} else if !isArmCompilers(letters) && !c.readAugmentation(d, letters) {
		// A name of printable letters is some vendor's.
		isName := !strings.ContainsFunc(letters, func(r rune) bool { return r < ' ' || r > '~' })
		d.Unknownf(isName, "augmentation %q is unknown, and has no z to give its length", c.Augmentation)
	}
	c.evaluateInitial(d)
	if !t.intact(d) {
		return nil
	}
	return c
}

// isArmCompilers recognises armcc's augmentation, which adds no data. Without the "+", its offsets do not have the standard's meaning.
func isArmCompilers(augmentation string) bool {
	return strings.HasPrefix(augmentation, "armcc") && strings.Contains(augmentation, "+")
}

func (c *CIE) readSizes(d *decoder) {
	size := int(d.U8())
	c.segmentSize = d.U8()
	if size != 2 && size != 4 && size != 8 {
		d.Failf("address size %d is not 2, 4 or 8", size)
		return
	}
	c.addressSize, d.addressSize = size, size
}

// readAugmentation reports whether it knew every letter. Like the unwinders, it stops at the first that it does not.
func (c *CIE) readAugmentation(d *decoder, letters string) bool {
	for _, letter := range letters {
		switch letter {
		case 'R':
			c.AddressEncoding = d.encoding()
		case 'L':
			c.LSDAEncoding = d.encoding()
		case 'P':
			if c.PersonalityEncoding = d.encoding(); c.PersonalityEncoding != Omitted {
				c.Personality = d.pointer(c.PersonalityEncoding)
			}
		case 'S':
			c.Signal = true
		case 'B':
			c.KeyB = true
		case 'G':
			c.TaggedStack = true
		default:
			return false
		}
	}
	return true
}

func (t *Table) readFDE(e *entry, c *CIE) {
	d := &e.body
	d.addressSize = c.addressSize
	d.Bytes(uint64(c.segmentSize))
	f := FDE{CIE: c, Offset: e.offset, Start: d.direct(c.AddressEncoding)}
	size := d.wrap(d.number(c.AddressEncoding))
	if t.Debug {
		f.Start += t.Target.CodeBase
	}
	if t.Target.Machine.HasModeBit && !c.Signal && f.Start < d.wrap(math.MaxUint64-1) {
		f.Start &^= 1
	}
	f.Dead = t.isDead(f.Start, size) || t.Debug && f.Start >= d.wrap(math.MaxUint64-1)
	if f.End = f.Start; !f.Dead {
		if size > d.wrap(math.MaxUint64)-f.Start {
			d.Failf("the FDE at %#x covers %#x bytes, which runs past the highest address", e.offset, size)
		}
		f.End += size
	}
	if c.sized {
		d.function = f.Start
		data := d.sub(d.ULEB())
		if c.LSDAEncoding != Omitted && data.Left() > 0 {
			f.LSDA = data.direct(c.LSDAEncoding)
		}
		if !t.intact(&data) {
			return
		}
	}
	f.program, f.limit = d.Pos(), d.Pos()+uint64(d.Left())
	if t.intact(d) {
		// A number is stored first: the collector's write barrier reads before it writes, so a fresh page would fault twice.
		t.FDEs = slices.Grow(t.FDEs, 1)[:len(t.FDEs)+1]
		t.FDEs[len(t.FDEs)-1].Offset = f.Offset
		t.FDEs[len(t.FDEs)-1] = f
	}
}

// isDead recognises what a linker leaves of a discarded function: address 0 or, in .debug_frame, a bare addend.
// Firmware may have a real function at 0 too, which only its size tells apart.
func (t *Table) isDead(start, size uint64) bool {
	if start != 0 || t.Target.StartsAtZero == nil {
		return start == 0 && !t.Debug || t.Debug && start < t.Target.CodeStart
	}
	isLive := !t.coversZero && t.Target.StartsAtZero(size)
	t.coversZero = t.coversZero || isLive
	return !isLive
}
