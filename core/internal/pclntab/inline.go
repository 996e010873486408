package pclntab

import "github.com/elfwright/elfwright/core/internal/cursor"

// A function's inline tree is an array with an entry for each call that was inlined into it. One of its pcdata tables gives the
// index of the innermost such call at each instruction. An entry names the callee, and gives the offset of an instruction that has
// the position and the index of the call site.

// inlinedCall is an entry of an inline tree.
type inlinedCall struct {
	// name is an offset among the names, and site an offset in the function.
	name, site uint64
}

// inlineIndexes returns the offset of a function's table of indexes into its inline tree, or 0.
func (t *Table) inlineIndexes(f Function) uint64 {
	const pcdataInlTreeIndex = 2
	if t.u32(f.fields+pcdataCountField) <= pcdataInlTreeIndex {
		return 0
	}
	return t.u32(t.arrays(f) + 4*pcdataInlTreeIndex)
}

// treeField returns the offset in the table of the field that refers to a function's inline tree.
func (t *Table) treeField(f Function) (offset uint64, ok bool) {
	index := uint64(3) // FUNCDATA_InlTree
	if t.magic == go12 {
		index = 4
	}
	arrays, size := t.arrays(f), t.fieldSize()
	if arrays > uint64(len(t.data)) || uint64(t.data[arrays-1]) <= index {
		return 0, false
	}
	funcdata := arrays + 4*t.u32(f.fields+pcdataCountField)
	return (funcdata+size-1)/size*size + index*size, true
}

// inlineTree returns the bytes from the start of a function's tree to the end of its section, or nil.
func (t *Table) inlineTree(f Function) []byte {
	field, ok := t.treeField(f)
	switch {
	case !ok:
		return nil
	case !t.hasOffsets():
		return t.bytesFrom(t.pointer(t.address + field))
	case t.funcdata() == 0:
		return nil
	}
	return t.bytesFrom(t.funcdata() + t.u32(field))
}

func (t *Table) bytesFrom(address uint64) []byte {
	if s := t.file.SectionAt(address); s != nil && address-s.Addr < uint64(len(s.Bytes())) {
		return s.Bytes()[address-s.Addr:]
	}
	return nil
}

func (t *Table) callAt(tree []byte, index int32) (inlinedCall, bool) {
	size, nameAt := uint64(20), uint64(12)
	if t.magic == go120 {
		size, nameAt = 16, 4
	}
	r := cursor.New("", tree, t.file.Order)
	r.MoveTo(uint64(index)*size + nameAt)
	call := inlinedCall{uint64(r.U32()), uint64(r.U32())}
	return call, r.Err() == nil && t.startsName(call.name)
}

func (t *Table) startsName(offset uint64) bool {
	at := t.names + offset
	if at == 0 || at >= uint64(len(t.data)) || t.data[at] == 0 {
		return false
	}
	// Before Go 1.16, names are mixed with other data.
	return t.magic == go12 || at < t.units && (offset == 0 || t.data[at-1] == 0)
}
