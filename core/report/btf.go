package report

import (
	"cmp"
	"strconv"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/core/work"
)

// C is the format of a C header.
const C Format = "c"

// BTF prints the types as "bpftool btf dump" does, and then a BPF object's programs and maps.
func BTF(out Output, reply *view.BTF) {
	WriteRows(out, reply.Rows, func() Printer[view.BTFType] { return appendBTFType })
	if len(reply.Programs)+len(reply.Maps) == 0 {
		return
	}
	b := appendTable(nil, "Programs", "Section\tInstructions\tFunction", reply.Programs, func(b []byte, p *view.BPFProgram) []byte {
		return Appendf(b, "%s\t%d\t%s", p.Section, p.Instructions, cmp.Or(p.Prototype, p.Name))
	})
	b = appendTable(b, "Maps", "Name\tType\tEntries\tFlags\tKey\tValue", reply.Maps, func(b []byte, m *view.BPFMap) []byte {
		b = Appendf(b, "%s\t%s\t%d\t%s", m.Name, m.Type, m.MaxEntries, m.Flags)
		if m.Pinned {
			b = append(b, ", pinned"...)
		}
		return appendSized(appendSized(b, m.Key, m.KeySize), m.Value, m.ValueSize)
	})
	out.Put(aligned(b))
}

func appendSized(b []byte, typ string, size uint32) []byte {
	if typ == "" {
		return Appendf(b, "\t%d bytes", size)
	}
	return Appendf(b, "\t%s (%d bytes)", typ, size)
}

// BTFAsJSON writes the summary's fields, and then the list's.
func BTFAsJSON(out Output, reply *view.BTF) {
	head := AppendJSON(nil, reply.BTFSummary)
	head[len(head)-1] = ','
	writeListJSON(out, head, &reply.List)
}

// BTFAsC writes a header such as vmlinux.h.
func BTFAsC(out Output, reply *view.BTF) {
	h, err := reply.Header()
	if err != nil {
		work.Abort(err)
	}
	h.Write(out.Writer, out.Env)
}

// EncodedBTF writes a table.
func EncodedBTF(out Output, reply *view.EncodedBTF) { out.Put(reply.Bytes()) }

func appendField(b []byte, label string, n uint32) []byte {
	return strconv.AppendUint(append(b, label...), uint64(n), 10)
}

func appendBTFName(b []byte, name string) []byte {
	return append(appendText(append(b, '\''), cmp.Or(name, "(anon)")), '\'')
}

func appendBTFType(b []byte, t *view.BTFType) []byte {
	b = appendBTFName(append(append(append(appendField(b, "[", t.ID), "] "...), t.Kind...), ' '), t.Name)
	count := uint32(len(t.Items))
	switch t.Code {
	case btf.Int:
		b = appendField(appendField(appendField(b, " size=", t.Size), " bits_offset=", t.BitOffset), " nr_bits=", t.Bits)
		b = append(append(b, " encoding="...), t.Encoding...)
	case btf.Array:
		b = appendField(appendField(appendField(b, " type_id=", t.Type), " index_type_id=", t.IndexType), " nr_elems=", t.Count)
	case btf.Enum, btf.Enum64:
		b = append(b, either(t.Flag, " encoding=SIGNED", " encoding=UNSIGNED")...)
		fallthrough
	case btf.Struct, btf.Union, btf.DataSection:
		b = appendField(appendField(b, " size=", t.Size), " vlen=", count)
	case btf.Forward:
		b = append(b, either(t.Flag, " fwd_kind=union", " fwd_kind=struct")...)
	case btf.Func, btf.Var:
		b = append(append(appendField(b, " type_id=", t.Type), either(t.Code == btf.Var, ", linkage=", " linkage=")...), t.Linkage...)
	case btf.FuncProto:
		b = appendField(appendField(b, " ret_type_id=", t.Type), " vlen=", count)
	case btf.Float:
		b = appendField(b, " size=", t.Size)
	case btf.DeclTag:
		b = strconv.AppendInt(append(appendField(b, " type_id=", t.Type), " component_idx="...), int64(t.Component), 10)
	default:
		if t.Code.HasTarget() {
			b = appendField(b, " type_id=", t.Type)
		}
	}
	for i := range t.Items {
		b = appendBTFItem(append(b, "\n\t"...), t, &t.Items[i])
	}
	return append(b, '\n')
}

func either(condition bool, ifTrue, ifFalse string) string {
	if condition {
		return ifTrue
	}
	return ifFalse
}

func appendBTFItem(b []byte, t *view.BTFType, item *view.BTFItem) []byte {
	if t.Code == btf.DataSection {
		b = appendField(appendField(appendField(b, "type_id=", item.Type), " offset=", item.Offset), " size=", item.Size)
		return append(appendBTFName(append(append(append(b, " ("...), item.Kind...), ' '), item.Name), ')')
	}
	if b = appendBTFName(b, item.Name); t.Code.IsEnum() {
		if b = append(append(b, " val="...), item.Value...); t.Code == btf.Enum64 {
			b = append(b, either(t.Flag, "LL", "ULL")...)
		}
		return b
	}
	if b = appendField(b, " type_id=", item.Type); t.Code.IsComposite() {
		b = appendField(b, " bits_offset=", item.BitOffset)
	}
	if item.Bits != 0 {
		b = appendField(b, " bitfield_size=", item.Bits)
	}
	return b
}
