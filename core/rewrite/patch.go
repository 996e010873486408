package rewrite

import (
	abi "debug/elf"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/reloc"
)

// fate is what becomes of the code that a function leaves behind.
type fate uint8

const (
	// bypassed code stays, behind a jump to the new body.
	bypassed fate = iota
	// live code has no room for that jump. Direct calls go to the new body, and the others still run it.
	live
	// retired code is bypassed by a jump that has made its call-frame information false, which is therefore blanked.
	retired
)

// decideFates settles, once the bodies are placed, what becomes of each old body and of each function's address.
func (l *link) decideFates() {
	l.eachRun("", len(l.placed), func(_, from, to int) {
		for _, b := range l.placed[from:to] {
			var scratch [lineSize]byte
			jump, lastAt := l.entryJump(scratch[:0], b)
			switch {
			case jump == nil && slices.ContainsFunc(b.tables, func(t table) bool { return !t.isCopy }):
				l.blame(b, fault("its old entry has no room for a jump, and its tables cannot serve two bodies"))
			case jump == nil, b.old.firstTarget < uint32(len(jump)) && !l.trustsRelocations && !b.old.mustNotRun:
				b.fate = live
			case b.old.steady <= lastAt, l.options.TrapOldCode:
				b.fate = retired
			default:
				b.fate = bypassed
			}
			if b.fate != live {
				b.jumpEnd = b.function.Entry() + uint64(len(jump))
			}
			b.takesAddress = l.trustsRelocations && !l.standings[b.function.Index].keepsAddress
		}
	})
}

// entryJump appends the code for a function's old entry, and returns the offset of its last instruction; or nil if it does not fit.
func (l *link) entryJump(code []byte, b *body) (_ []byte, lastAt uint32) {
	var ok bool
	entry := b.function.Entry()
	first := l.encoder.Decode(l.code.Bytes(b.function.Parts[0].Range), entry)
	if first.Marks.Has(isa.CallPad) && (l.claimsPads || !first.Marks.Has(isa.Signs)) {
		code = append(code, l.idioms.CallPad...)
	}
	at := entry + uint64(len(code))
	if lastAt = uint32(len(code)); l.reaches(at, b.at[hot]) {
		code, ok = l.appendJump(code, at, b.at[hot])
	} else {
		code, ok = l.appendVeneer(code, at, entry)
		lastAt = uint32(len(code)) - uint32(l.jumpForms.Long)
	}
	if !ok || !l.hasRoom(b, entry+uint64(len(code))) {
		return nil, 0
	}
	return code, lastAt
}

// hasRoom reports whether all from a function's entry up to an address is its own code, or padding after that.
func (l *link) hasRoom(b *body, end uint64) bool {
	main := b.function.Parts[0].Range
	if len(b.old.data) > 0 && b.old.data[0].Start < end && b.old.data[0].End > main.Start {
		return false
	} else if end <= main.End {
		return true
	}
	gap := flow.Range{Start: main.End, End: min(l.nextPart(main.End), l.file.SectionAt(main.Start).End())}
	for text := l.code.Bytes(gap); gap.Start < end; {
		if len(text) == 0 {
			return false
		}
		in := l.encoder.Decode(text, gap.Start)
		if !in.Marks.Has(isa.Padding) {
			return false
		}
		text, gap.Start = text[in.Len:], gap.Start+uint64(in.Len)
	}
	return len(l.code.DataIn(flow.Range{Start: main.End, End: end})) == 0
}

// patchOldCode aims the code that stays at the new bodies, and then overwrites the old entries.
func (l *link) patchOldCode() error {
	failures := make([]error, len(l.fields))
	l.file.Env.Each("patching code", len(l.fields), func(_, job int) {
		for _, f := range l.fields[job] {
			b := l.bodies[f.function]
			if b == nil || !l.trustsRelocations || f.isPointer && !b.takesAddress || !l.mayRun(f.from) {
				continue
			}
			// A call that does not reach goes by the old entry.
			if !l.encoder.Retarget(l.memory(f.from), f.from, b.at[hot]) && f.isPointer {
				failures[job] = fmt.Errorf("%s would not reach the new code", l.code.Describe(f.from))
			}
		}
	})
	l.eachRun("", len(l.placed), func(_, from, to int) {
		for _, b := range l.placed[from:to] {
			l.overwrite(b)
		}
	})
	return errors.Join(failures...)
}

// mayRun reports whether an address is outside the old bodies that are left behind.
func (l *link) mayRun(address uint64) bool {
	f, _ := l.code.At(address)
	return f == nil || l.bodies[f.Index] == nil || l.bodies[f.Index].fate == live
}

func (l *link) overwrite(b *body) {
	if b.fate == live {
		return
	}
	var scratch [lineSize]byte
	jump, _ := l.entryJump(scratch[:0], b)
	entry, covered := b.function.Entry(), 0
	for text := l.code.Bytes(flow.Range{Start: entry, End: entry + lineSize}); covered < len(jump); {
		covered += int(l.encoder.Decode(text[covered:], 0).Len)
	}
	l.fill(flow.Range{Start: entry, End: entry + uint64(covered)})
	if l.options.TrapOldCode {
		for _, part := range b.function.Parts {
			l.fill(part.Range)
		}
		for _, data := range b.old.data {
			copy(l.memory(data.Start), l.code.Bytes(data))
		}
		l.blame(b, l.writeTables(b))
	}
	if !l.options.TrapOldCode || !b.takesAddress || len(l.clusters[0].hops) > 0 || !l.reaches(l.file.Segment(loadType).Addr, b.at[hot]) {
		copy(l.memory(entry), jump)
	}
}

// eachChangedWord yields the words of the input that are to hold a new address.
func (l *link) eachChangedWord(yield func(n number)) {
	for _, n := range l.numbers {
		if to := l.pointerTo(n.to); to != n.to && l.mayRun(n.from) {
			yield(number{n.from, to, n.field})
		}
	}
	for _, b := range l.placed {
		for _, s := range b.slots {
			yield(number{s.address, b.address(s.position), absolute64})
		}
	}
}

// patchPointers changes each pointer where the loader finds it: every relocation keeps its table and its place in that.
func (l *link) patchPointers() (err error) {
	const addendOffset = 16
	l.eachChangedWord(func(n number) {
		isStored := true
		for rel := range l.relocations.DynamicBetween(n.from, n.from+1) {
			if rel.Table.Format == reloc.RELA {
				table := l.bytes[l.sectionFor[rel.Table.Section.Index].Offset:]
				l.file.Order.Put(table[rel.Index*rel.Table.EntrySize()+addendOffset:][:8], n.to)
			}
			// Some linkers store an addend at its place too.
			stored := rel.Stored()
			isStored = len(stored) >= 8 && l.file.Order.U64(stored) == uint64(rel.Addend)
		}
		if !isStored {
			return
		}
		if !l.apply(n.field, l.memory(n.from), n.from, n.to) {
			err = fmt.Errorf("the new code is at %#x, which the four bytes at %s cannot hold", n.to, l.code.Describe(n.from))
		}
	})
	return err
}

// repack encodes Android's tables again, with the new addends. It returns those that no longer fit their places.
func (l *link) repack() (grown []*section) {
	for _, t := range l.relocations.OfKind(reloc.Dynamic) {
		if t.Format != reloc.Android || !t.HasAddends() {
			continue
		}
		entries := make([]reloc.Entry, t.Len())
		for i := range entries {
			entries[i] = t.Entry(i)
		}
		l.eachChangedWord(func(n number) {
			for rel := range l.relocations.DynamicBetween(n.from, n.from+1) {
				if rel.Table == t {
					entries[rel.Index].Addend = int64(n.to)
				}
			}
		})
		s, packed := l.sectionFor[t.Section.Index], reloc.PackAndroid(entries)
		if s.contents = [][]byte{packed, make([]byte, max(int(s.Size)-len(packed), 0))}; uint64(len(packed)) > s.Size {
			s.Size, grown = uint64(len(packed)), append(grown, s)
		}
	}
	return grown
}

// resumption returns what the start-up hook displaces, if anything, as an address in the input.
func (l *link) resumption() (uint64, bool) {
	if l.HooksEntry() {
		return l.file.Entry, true
	}
	return l.file.Dynamic().Value(abi.DT_INIT)
}

// patchDynamic brings the dynamic table and the dynamic symbols up to date.
func (l *link) patchDynamic() error {
	if symbols := l.file.DynamicSymbols(); symbols != nil {
		table := l.bytes[l.sectionFor[symbols.Section.Index].Offset:][:0]
		for i := range symbols.Len() {
			s := symbols.At(i)
			if b := l.bodyOfSymbol(&s); b != nil && b.takesAddress {
				table = l.appendSymbol(table, l.atFragment(s, b, hot))
			} else {
				table = l.appendSymbol(table, l.renumbered(s))
			}
		}
	}
	entries := slices.Clone(l.file.Dynamic().Entries)
	for i := range entries {
		l.patchTag(&entries[i])
	}
	if l.layout.Hooks && !l.HooksEntry() {
		var err error
		if entries, err = l.hook(entries); err != nil {
			return err
		}
	}
	if len(entries) > 0 {
		table := l.memory(l.file.Segment(abi.PT_DYNAMIC).Addr)[:0]
		for _, e := range entries {
			table = l.file.Order.Append(l.file.Order.Append(table, 8, uint64(e.Tag)), 8, e.Value)
		}
	}
	return nil
}

func (l *link) patchTag(e *elf.DynamicEntry) {
	if e.Tag == abi.DT_INIT || e.Tag == abi.DT_FINI {
		e.Value = l.pointerTo(e.Value)
	} else if s := l.taggedSection(*e); s != nil {
		e.Value = l.sectionFor[s.Index].Addr
	} else if packed := l.file.SectionOfType(elf.TypeAndroidRELA); e.Tag == elf.TagAndroidRELASize && packed != nil {
		e.Value = l.sectionFor[packed.Index].Size
	}
}

// hook makes the added code a library's DT_INIT. A table without one gives up a spare entry, or a count that is only a hint.
func (l *link) hook(entries []elf.DynamicEntry) ([]elf.DynamicEntry, error) {
	const entrySize = 16
	hook := elf.DynamicEntry{Tag: abi.DT_INIT, Value: l.added[AddedCode]}
	for _, tag := range [...]abi.DynTag{abi.DT_INIT, abi.DT_NULL, abi.DT_RELACOUNT, abi.DT_SYMENT} {
		if at := slices.IndexFunc(entries, func(e elf.DynamicEntry) bool { return e.Tag == tag }); at >= 0 {
			entries[at] = hook
			return entries, nil
		} else if tag == abi.DT_NULL && len(entries) > 0 && l.file.Segment(abi.PT_DYNAMIC).FileSize/entrySize >= uint64(len(entries))+2 {
			return append(entries, hook, elf.DynamicEntry{}), nil
		}
	}
	return nil, errors.New("the library has no DT_INIT, and no room for one in its dynamic table")
}

// patchNotes moves the probes with their code, and renews the build id.
func (l *link) patchNotes() error {
	moves := l.addressMap()
	l.eachProbe(func(n elf.Note, address uint64) {
		if body, ok := moves.Body(address); ok {
			if moved, ok := moves.Origins(body.Function).Address(address); ok {
				l.file.Order.Put(l.noteData(n), moved)
			}
		}
	})
	notes, _ := l.file.Notes()
	for _, n := range notes {
		if n.Owner == "GNU" && n.Type == elf.NoteBuildID && n.Section != nil {
			l.renewID(l.bytes[l.sectionFor[n.Section.Index].Offset+n.Offset:][:len(n.Data)])
		}
	}
	return nil
}

func (l *link) noteData(n elf.Note) []byte {
	if n.Section == nil {
		return make([]byte, 8)
	}
	return l.bytes[l.sectionFor[n.Section.Index].Offset+n.Offset:][:8]
}

func (l *link) addressMap() *AddressMap { return &AddressMap{l.code, l.bodies} }

// renewID mixes the old id, which stands for the input, with checksums of all that was added to it.
// Processors compute those at many times the speed of a cryptographic hash, which an id does not need.
func (l *link) renewID(id []byte) {
	const run = 16 << 10
	hash := fnv.New128a()
	hash.Write(id)
	for added := range slices.Chunk(l.bytes[l.text.Offset:l.loadedSize], run) {
		hash.Write(l.file.Order.Append(nil, 4, uint64(crc32.ChecksumIEEE(added))))
	}
	for filled := 0; filled < len(id); filled += copy(id[filled:], hash.Sum(nil)) {
		hash.Write(hash.Sum(nil))
	}
}
