package debuginfo

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

const (
	framesName   = ".debug_frame"
	macroName    = ".debug_macro"
	gdbIndexName = ".gdb_index"
)

func (u *update) updateAranges() error {
	sets, damage := u.file.Aranges()
	m := mapper{addressMap: u.moves}
	var data []byte
	for _, set := range sets {
		unit := u.file.UnitAt(dwarf.Info, set.Unit)
		if unit == nil || unit.Offset != set.Unit {
			return fmt.Errorf("%s: the set is for offset %#x of .debug_info, where no unit starts",
				u.file.Where(dwarf.Aranges, set.Offset), set.Unit)
		}
		data = unit.AppendAranges(data, m.follow(set.Ranges...))
	}
	u.add(dwarf.Aranges.String(), data)
	return cmp.Or(damage...)
}

// updateAddresses writes the entries that the units have claimed, in the units' order, since they may share a table.
// A table that has to grow is copied to the end of the section.
func (u *update) updateAddresses() error {
	data := u.copyOf(dwarf.Addr.String())
	for _, unit := range u.units {
		for index, address := range unit.slots {
			unit.Order.Put(data[unit.AddressPlace(index):][:unit.AddressSize], address)
		}
	}
	for _, unit := range u.units {
		if len(unit.moreSlots) == 0 {
			continue
		}
		var more []byte
		for _, address := range unit.moreSlots {
			more = unit.AppendAddress(more, address)
		}
		count := unit.TableLength(dwarf.Addr)
		u.add(dwarf.Addr.String(), unit.AppendAddressesHeader(nil, count+uint64(len(unit.moreSlots))))
		unit.Order.Put(unit.addressBase, u.add(dwarf.Addr.String(), data[unit.AddressPlace(0):unit.AddressPlace(count)], more))
	}
	return nil
}

// updateMacros patches the offset of the line table in the header of each unit's macros (DWARF 5, section 6.3.1).
func (u *update) updateMacros() error {
	const wideOffsets, hasLines = 1, 2
	old, data := u.file.Load(macroName), u.copyOf(macroName)
	for _, unit := range u.units {
		if !unit.hasMacros || len(data) == 0 {
			continue
		}
		c := cursor.New(macroName, old, unit.Order)
		c.MoveTo(unit.macros)
		c.U16()
		if flags := c.U8(); flags&hasLines != 0 {
			at, field := c.Pos(), c.Bytes(4<<(flags&wideOffsets))
			unit.Order.Put(data[at:][:len(field)], u.lineOffsets[dwarf.LineOffset(unit.Order.Uint(field))])
		}
		if c.Err() != nil {
			return c.Err()
		}
	}
	return nil
}

// updateGDBIndex replaces the area of addresses, which is the third of those that the header lists.
// The index is little-endian on every machine. Versions 7 and 8 have five areas, and version 9 has six.
func (u *update) updateGDBIndex() error {
	const addressArea, entrySize, order = 2, 20, cursor.LittleEndian
	s := u.holder.ELF.Section(gdbIndexName)
	if s == nil {
		return nil
	}
	old := s.Bytes()
	c := cursor.New(gdbIndexName, old, order)
	version := c.U32()
	areas := make([]uint64, 5, 6)
	if version == 9 {
		areas = areas[:6]
	}
	for i := range areas {
		areas[i] = uint64(c.U32())
	}
	start, end := areas[addressArea], areas[addressArea+1]
	if version < 7 || version > 9 || start < c.Pos() || !slices.IsSorted(areas) || end > uint64(len(old)) || (end-start)%entrySize != 0 {
		u.drop("it is damaged, or its version is not 7 to 9", named(gdbIndexName))
		return nil
	}
	data, m := slices.Clone(old[:start]), mapper{addressMap: u.moves}
	for entry := range slices.Chunk(old[start:end], entrySize) {
		for _, r := range m.follow(dwarf.Range{Low: order.U64(entry), High: order.U64(entry[8:])}) {
			data = append(order.Append(order.Append(data, 8, r.Low), 8, r.High), entry[16:]...)
		}
	}
	for i := addressArea + 1; i < len(areas); i++ {
		order.Put(data[4+4*i:][:4], areas[i]-end+uint64(len(data)))
	}
	u.add(gdbIndexName, data, old[end:])
	return nil
}
