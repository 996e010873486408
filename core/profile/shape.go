package profile

import (
	"encoding/binary"
	"strings"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// shape lists the blocks of one part of a function, each with a hash of its opcodes. It lets a later build find those blocks
// again. A counter file stores shapes, so the hash is a part of that format: see docs/reference/counter-file.md.
type shape struct {
	// size is that of the part, and blocks is as appendShape writes it.
	size   uint64
	blocks []byte
}

// blockHash leaves out operands, padding, jumps and the conditions of branches, all of which change with unrelated code.
// It is never 0.
func blockHash(code *flow.Code, g *flow.Graph, b *flow.Block) uint16 {
	const fnvOffset, fnvPrime, transferMark = 2166136261, 16777619, 1 << 24
	text, hasFixedWidth := code.Bytes(b.Range), code.Arch.Properties().Alignment > 1
	hash := uint32(fnvOffset)
	for i := b.First; i <= b.Last; i++ {
		in := &g.Instructions[i]
		if in.Marks.Has(isa.Padding) || in.Flow == isa.Jump {
			continue
		}
		opcode, bytes := transferMark|uint32(in.Flow), text[in.Address-b.Start:][:in.Len]
		switch {
		case in.Flow != isa.Next:
		case !hasFixedWidth:
			opcode = x86Opcode(bytes)
		case in.Use == isa.NoField:
			opcode = uint32(bytes[len(bytes)-1])
		}
		hash = (hash ^ opcode) * fnvPrime
	}
	return max(uint16(hash>>16^hash), 1)
}

// x86Opcode counts those as one that hold a register's number, or differ only in the width of their immediate.
func x86Opcode(instruction []byte) uint32 {
	switch opcode, _ := splitX86(instruction); {
	case opcode&^0xf == 0x50, opcode&^0xf == 0xb0:
		return opcode &^ 7
	case opcode == 0x83:
		return 0x81
	default:
		return opcode
	}
}

// splitX86 returns the first byte that is no prefix, with the next if it is the escape 0F, and the bytes after that.
func splitX86(instruction []byte) (opcode uint32, operands []byte) {
	for i, b := range instruction {
		switch {
		case b&0xf0 == 0x40, b&0xfc == 0x64, b == 0xf0, b == 0xf2, b == 0xf3:
		case b == 0x0f && i+1 < len(instruction):
			return 0x0f00 | uint32(instruction[i+1]), instruction[i+2:]
		default:
			return uint32(b), instruction[i+1:]
		}
	}
	return 0, nil
}

// appendShape adds, for each block of a part, its distance from the start of the one before and its hash.
func appendShape(shape []byte, code *flow.Code, g *flow.Graph, part *flow.Part) []byte {
	previous := part.Start
	for b := range g.Blocks {
		if block := &g.Blocks[b]; part.Contains(block.Start) {
			shape = binary.AppendUvarint(shape, block.Start-previous)
			shape, previous = binary.LittleEndian.AppendUint16(shape, blockHash(code, g, block)), block.Start
		}
	}
	return shape
}

// eachShapedBlock stops where a shape is damaged.
func eachShapedBlock(shape []byte, yield func(offset uint32, hash uint16)) {
	var offset uint32
	for c := le("a shape", shape); c.Left() > 0; {
		offset += uint32(c.ULEB())
		if hash := c.U16(); c.Err() == nil {
			yield(offset, hash)
		}
	}
}

// findByShape finds the symbols whose names are gone, or were only addresses, if exactly one function has the same shape.
func (m *matcher) findByShape() {
	wanted, sizes, claimed := map[string][]int32{}, map[uint64]bool{}, map[uint64]bool{}
	for i, s := range m.profile.Symbols {
		if m.profile.Binary != nil && strings.HasPrefix(s.Name, unnamedPrefix) {
			m.starts[i] = 0 // that address is of another build
		}
		if shape := m.profile.shapes[s.Address]; m.starts[i] == 0 && shape.blocks != nil {
			wanted[string(shape.blocks)], sizes[shape.size] = append(wanted[string(shape.blocks)], int32(i)), true
		}
		claimed[m.starts[i]] = true
	}
	if len(wanted) == 0 {
		return
	}
	var candidates []int32
	for i := range m.code.Functions {
		if main := &m.code.Functions[i].Parts[0]; sizes[main.Size()] && !claimed[main.Start] && main.Origin != flow.FromPLT {
			candidates = append(candidates, int32(i))
		}
	}
	shapes := make([]string, len(candidates))
	eachGraph(m.code, candidates, func(i int, g *flow.Graph) { shapes[i] = string(appendShape(nil, m.code, g, &g.Function.Parts[0])) })
	having := map[string]int{}
	for _, shape := range shapes {
		having[shape]++
	}
	for i, shape := range shapes {
		if symbols := wanted[shape]; len(symbols) == 1 && having[shape] == 1 {
			m.starts[symbols[0]] = m.code.Functions[candidates[i]].Entry()
		}
	}
}
