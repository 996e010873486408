package functions

import (
	"cmp"

	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/internal/pclntab"
)

// goSeeds lists the functions of a stripped Go program, which has no FDEs either.
func goSeeds(image *memory.Image) (seeds []seed) {
	if image.File.Symbols().Len() > 0 {
		return nil
	}
	table := pclntab.Find(image.File, image.Relocations)
	if table == nil || table.Magic != pclntab.Go118 && table.Magic != pclntab.Go120 { // these two agree in all that is read here
		return nil
	}
	data, text, word := table.Data, table.Text, image.File.WordSize
	header := cursor.New(".gopclntab", data, image.File.Order)
	_, _, quantum, _ := header.U32(), header.U16(), uint64(header.U8()), header.U8()
	count, _, _ := header.Uint(word), header.Uint(word), header.Uint(word)
	names, _, _, programs, functions := header.Uint(word), header.Uint(word), header.Uint(word), header.Uint(word), header.Uint(word)
	if header.Err() != nil {
		return nil
	}
	at := func(offset uint64) cursor.Cursor {
		r := header
		r.MoveTo(offset)
		return r
	}
	// The list has pairs of an entry's offset and a record's, and ends with the offset of the end.
	for list := at(functions); count > 0 && list.Left() >= 12; count-- {
		start, record := text+uint64(list.U32()), at(functions+uint64(list.U32()))
		next := text + uint64(image.File.Order.U32(list.Rest()))
		_, name, _, _, stackProgram := record.U32(), record.U32(), record.U32(), record.U32(), record.U32()
		section := image.CodeSection(start)
		if section == nil || next <= start || record.Err() != nil {
			continue
		}
		found := seed{address: start, size: min(next, section.End()) - start, origin: FromGo}
		if found.name, _ = cursor.StringAt(data, names+uint64(name)); stackProgram != 0 {
			found.size = goExtent(at(programs+uint64(stackProgram)), quantum, found.size)
		}
		image.File.Env.Meter.Spend(len(found.name) + int(found.size))
		seeds = append(seeds, found)
	}
	return seeds
}

// goExtent returns how much code, up to a limit, a function's pc-value table covers, which leaves out the padding after it.
// The table is pairs of a change of value and a step of the pc. A change of 0 ends it.
func goExtent(program cursor.Cursor, quantum, limit uint64) (size uint64) {
	for size < limit && (program.ULEB() != 0 || size == 0) {
		step := program.ULEB() * quantum
		if step == 0 {
			break
		}
		size += min(step, limit)
	}
	return cmp.Or(min(size, limit), limit)
}
