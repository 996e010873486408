package rewrite

import (
	abi "debug/elf"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/unwind"
)

// addUnwinding writes .eh_frame whole, since debuggers read only one. The old one stays: a static program registers it by address.
func (l *link) addUnwinding() error {
	lsdas, frames, index, err := l.writeUnwinding(elf.AlignUp(l.end, 4))
	if err != nil {
		return err
	}
	l.supersede(lsdas, abi.PT_NULL)
	l.supersede(frames, abi.PT_NULL)
	l.supersede(index, abi.PT_GNU_EH_FRAME)
	l.addSFrame(frames)
	return nil
}

// supersede adds a table in place of any section of its name, and of any segment of a type. One without data only hides those.
func (l *link) supersede(made unwind.Section, kind abi.ProgType) {
	s := newSection(made.Name, abi.SHF_ALLOC, 4, made.Data)
	if old := l.file.Section(made.Name); old != nil && old.IsLoaded() {
		superseded := l.sectionFor[old.Index]
		s.Type, superseded.Type, superseded.Name = old.Type, abi.SHT_PROGBITS, oldPrefix+old.Name
	}
	if s.Size > 0 {
		l.end = made.Address
		l.append(s)
	}
	if kind == abi.PT_NULL {
		return
	}
	if l.segments = slices.DeleteFunc(l.segments, func(s elf.Segment) bool { return s.Type == kind }); s.Size > 0 {
		l.segments = append(l.segments, elf.Segment{Type: kind, Flags: abi.PF_R, Offset: s.Offset, Addr: s.Addr, PhysicalAddr: s.Addr, FileSize: s.Size, MemorySize: s.Size, Align: 4})
	}
}

// addSFrame gives stack tracers the rows of the new code, if the input has them for the old.
func (l *link) addSFrame(frames unwind.Section) {
	old, made := l.file.Section(sframeName), unwind.Section{Name: sframeName, Address: elf.AlignUp(l.end, 8)}
	if old == nil || !old.IsLoaded() {
		return
	}
	if digest, err := unwind.ReadSFrame(unwind.Section{Name: old.Name, Data: old.Bytes(), Address: old.Addr}); err != nil {
		l.notes = append(l.notes, fmt.Sprintf("%s was dropped, and .eh_frame describes all the code: %v", sframeName, err))
	} else {
		table := unwind.ReadEHFrame(frames, l.frames.Target)
		for _, i := range table.Within(l.text.Addr, l.text.Addr+l.text.Size) {
			digest.Add(&table.FDEs[i])
		}
		made.Data = digest.Encode(made.Address)
	}
	if l.file.Segment(sframeSegment) == nil {
		l.supersede(made, abi.PT_NULL)
	} else {
		l.supersede(made, sframeSegment)
	}
}

// writeUnwinding makes the new exception tables, at an address, and after them the whole of .eh_frame and its index.
func (l *link) writeUnwinding(address uint64) (lsdas, frames, index unwind.Section, err error) {
	lsdas = unwind.Section{Name: exceptionsName, Address: address}
	room := 0
	for _, b := range l.placed {
		for fragment := range b.frames {
			room += len(b.frames[fragment]) + 24
			if b.exceptions != nil && len(b.fragment(fragment)) > 0 {
				l.blame(b, l.appendLSDA(&lsdas, b, fragment))
			}
		}
	}
	w := unwind.NewWriter(l.frames, (address+uint64(len(lsdas.Data))+7)&^7, room)
	for _, b := range l.placed {
		for fragment, program := range b.frames {
			if r := b.fragmentRange(fragment); b.cie != nil && !b.cie.IsDebug() && r.Size() > 0 {
				w.Add(b.cie, r.Start, r.End, b.lsdas[fragment], program)
			}
		}
		l.amendOldFDEs(w, b)
	}
	frames, index, err = w.Finish()
	return lsdas, frames, index, err
}

// amendOldFDEs keeps the description of an old body true: its entry's jump may run on into the padding, and traps have no rows.
func (l *link) amendOldFDEs(w *unwind.Writer, b *body) {
	for _, part := range b.function.Parts {
		if b.fate != retired && b.jumpEnd <= part.End {
			continue
		}
		for _, i := range l.frames.Within(part.Start, part.End) {
			fde := &l.frames.FDEs[i]
			if fde.Start == b.function.Entry() && fde.End == part.End && fde.End < b.jumpEnd {
				w.Extend(fde, b.jumpEnd)
			}
			if b.fate == retired && (fde.Start == b.function.Entry() || l.options.TrapOldCode) {
				w.Blank(fde)
			}
		}
	}
}

// appendLSDA measures landing pads from the fragment's start if they all lie in it, and otherwise from just before the
// lowest, since an offset of 0 means no pad. The base itself is never 0, which libc++abi takes for an absent one.
func (l *link) appendLSDA(s *unwind.Section, b *body, fragment int) error {
	start, _ := b.extent(fragment)
	own, sites := b.fragmentRange(fragment), slices.Clone(b.exceptions.sites[fragment])
	lowest, needsBase := ^uint64(0), false
	for i := range sites {
		site := &sites[i]
		site.Start, site.End = site.Start-uint64(start)+own.Start, site.End-uint64(start)+own.Start
		if site.LandingPad != 0 {
			site.LandingPad = b.address(uint32(site.LandingPad - 1))
			lowest, needsBase = min(lowest, site.LandingPad), needsBase || !own.Contains(site.LandingPad) || site.LandingPad == own.Start
		}
	}
	padBase := uint64(0)
	if needsBase {
		padBase = lowest - 1
	}
	b.lsdas[fragment] = s.Address + uint64(len(s.Data))
	return b.exceptions.AppendLSDA(s, b.cie, own.Start, padBase, sites)
}
