package elfout

import (
	abi "debug/elf"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/rewrite/internal/place"
	"github.com/elfwright/elfwright/core/rewrite/internal/refs"
)

// Words yields the words of the input that are to hold a new address.
type Words = iter.Seq[refs.Pointer]

// WritePointers changes each word where the loader finds it. Every relocation keeps its table and its place in that.
func (m *Image) WritePointers(words Words) error {
	const addendOffset = 16
	order := m.in.ELF.Order
	for word := range words {
		isStored := true
		for rel := range m.in.Relocations.DynamicBetween(word.From, word.From+1) {
			if rel.Table.Format == reloc.RELA {
				order.Put(m.contentsOf(rel.Table.Section)[rel.Index*rel.Table.EntrySize()+addendOffset:][:8], word.To)
			}
			// Some linkers store an addend at its place too.
			stored := rel.Stored()
			isStored = len(stored) >= 8 && order.U64(stored) == uint64(rel.Addend)
		}
		if !isStored {
			continue
		} else if word.Size == 4 && word.To>>31 != 0 {
			return fmt.Errorf("the new code is at %#x, which the four bytes at %s cannot hold", word.To, m.in.Code.Describe(word.From))
		}
		order.Put(m.Memory(word.From)[:word.Size], word.To)
	}
	return nil
}

// repackAndroid encodes Android's packed tables again, with the new addends. It returns those that no longer fit their places.
func repackAndroid(l *Layout, words Words) (grown []*Section) {
	for _, t := range l.in.Relocations.OfKind(reloc.Dynamic) {
		if t.Format != reloc.Android || !t.HasAddends() {
			continue
		}
		entries := make([]reloc.Entry, t.Len())
		for i := range entries {
			entries[i] = t.Entry(i)
		}
		for word := range words {
			for rel := range l.in.Relocations.DynamicBetween(word.From, word.From+1) {
				if rel.Table == t {
					entries[rel.Index].Addend = int64(word.To)
				}
			}
		}
		s, packed := l.sectionFor[t.Section.Index], reloc.PackAndroid(entries)
		if s.contents = [][]byte{packed, make([]byte, max(int(s.Size)-len(packed), 0))}; uint64(len(packed)) > s.Size {
			s.Size, grown = uint64(len(packed)), append(grown, s)
		}
	}
	return grown
}

// taggedSection returns the loader's table that an entry of the dynamic table points to, or nil.
func taggedSection(file *elf.File, e elf.DynamicEntry) *elf.Section {
	tags := []abi.DynTag{
		abi.DT_SYMTAB, abi.DT_STRTAB, abi.DT_HASH, abi.DT_GNU_HASH, abi.DT_VERSYM, abi.DT_VERDEF, abi.DT_VERNEED,
		abi.DT_RELA, abi.DT_JMPREL, elf.TagRELR, elf.TagAndroidRELA, elf.TagAndroidRELR,
	}
	if s := file.SectionAt(e.Value); slices.Contains(tags, e.Tag) && s != nil && s.Addr == e.Value {
		return s
	}
	return nil
}

// WriteDynamicTable brings the dynamic table up to date. If init is not 0, it becomes DT_INIT.
func (m *Image) WriteDynamicTable(moves *place.Map, init uint64) (err error) {
	file := m.in.ELF
	entries := slices.Clone(file.Dynamic().Entries)
	for i := range entries {
		if e := &entries[i]; e.Tag == abi.DT_INIT || e.Tag == abi.DT_FINI {
			e.Value = moves.Entry(e.Value)
		} else if s := taggedSection(file, *e); s != nil {
			e.Value = m.layout.sectionFor[s.Index].Addr
		} else if packed := file.SectionOfType(elf.TypeAndroidRELA); e.Tag == elf.TagAndroidRELASize && packed != nil {
			e.Value = m.layout.sectionFor[packed.Index].Size
		}
	}
	if init != 0 {
		if entries, err = withInit(file, entries, init); err != nil {
			return err
		}
	}
	if len(entries) > 0 {
		table := m.Memory(file.Segment(abi.PT_DYNAMIC).Addr)[:0]
		for _, e := range entries {
			table = file.Order.Append(file.Order.Append(table, 8, uint64(e.Tag)), 8, e.Value)
		}
	}
	return nil
}

// withInit sets DT_INIT. A table that has none gives up a spare entry or, failing that, one that loaders do not need.
func withInit(file *elf.File, entries []elf.DynamicEntry, address uint64) ([]elf.DynamicEntry, error) {
	const entrySize = 16
	init := elf.DynamicEntry{Tag: abi.DT_INIT, Value: address}
	hasSpare := len(entries) > 0 && file.Segment(abi.PT_DYNAMIC).FileSize/entrySize >= uint64(len(entries))+2
	for _, tag := range [...]abi.DynTag{abi.DT_INIT, abi.DT_NULL, abi.DT_RELACOUNT, abi.DT_SYMENT} {
		if at := slices.IndexFunc(entries, func(e elf.DynamicEntry) bool { return e.Tag == tag }); at >= 0 {
			entries[at] = init
			return entries, nil
		} else if tag == abi.DT_NULL && hasSpare {
			return append(entries, init, elf.DynamicEntry{}), nil
		}
	}
	return nil, errors.New("the library has no DT_INIT, and no room for one in its dynamic table")
}
