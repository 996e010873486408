package view

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/btf/encode"
	"github.com/elfwright/elfwright/core/internal/btf/header"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// BTFBase names the kernel that a module's BTF continues.
type BTFBase struct {
	Base program.InputNumber `json:"base,omitempty" placeholder:"FILE" help:"For a kernel module: the kernel whose BTF it extends."`
}

// BTFRequest asks for the types of a file's BTF.
type BTFRequest struct {
	BTFBase
	BTFFilter
	// Declarations costs as much as all the rest of a row.
	Declarations bool `json:"declarations,omitempty" help:"In JSON, also give the C declaration of each type and member."`
	Page
}

// BTFFilter chooses types.
type BTFFilter struct {
	Name     string `json:"name,omitempty" placeholder:"NAME" help:"Only the types with this name."`
	Contains string `json:"contains,omitempty" placeholder:"TEXT" help:"Only types whose name contains this, ignoring case."`
	Kind     string `json:"kind,omitempty" placeholder:"KIND" help:"Only types of this kind, such as struct, func or datasec."`
	ID       uint   `json:"id,omitempty" name:"id" placeholder:"N" help:"Only the type with this ID, which can also be a type of the base kernel."`
}

// BTF is a page of a table's own types, with what a BPF object defines.
type BTF struct {
	BTFSummary
	List[BTFType]
	// Header plans the C header of the types that the filter has chosen.
	Header func() (*header.Header, error) `json:"-"`
}

// BTFSummary is all of the reply but its rows.
type BTFSummary struct {
	// Types counts the table's own, and BaseTypes those of its base.
	Types     int  `json:"types"`
	BaseTypes int  `json:"baseTypes"`
	BigEndian bool `json:"bigEndian"`
	// FromDWARF means that the file has no BTF, and that the table is what encoding would give.
	FromDWARF bool         `json:"fromDWARF,omitempty"`
	Programs  []BPFProgram `json:"programs,omitempty"`
	Maps      []BPFMap     `json:"maps,omitempty"`
}

// BTFType is one record. Only the fields that its kind has are set.
type BTFType struct {
	ID   uint32 `json:"id"`
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Flag is the kind flag: a struct has bit-fields, an enum is signed, a FWD is of a union, or a tag is an attribute.
	Flag bool   `json:"flag,omitempty"`
	Size uint32 `json:"size,omitempty"`
	// Type is what it refers to: an array's element, or a prototype's result. 0 is void.
	Type      uint32 `json:"type,omitempty"`
	IndexType uint32 `json:"indexType,omitempty"`
	Count     uint32 `json:"count,omitempty"`
	Encoding  string `json:"encoding,omitempty"`
	BitOffset uint32 `json:"bitOffset,omitempty"`
	Bits      uint32 `json:"bits,omitempty"`
	Linkage   string `json:"linkage,omitempty"`
	// Component is the member or parameter that a DECL_TAG is for, or -1.
	Component   int32     `json:"component,omitempty"`
	Items       []BTFItem `json:"items,omitempty"`
	Declaration string    `json:"declaration,omitempty"`

	// Code is Kind as a number.
	Code btf.Kind `json:"-"`
}

// BTFItem is a member, an enumerator, a parameter, or an entry of a data section.
type BTFItem struct {
	Name string `json:"name"`
	Type uint32 `json:"type,omitempty"`
	// BitOffset places a member, and Bits is the width of a bit-field.
	BitOffset uint32 `json:"bitOffset,omitempty"`
	Bits      uint32 `json:"bits,omitempty"`
	// Kind, Offset and Size describe an entry of a data section.
	Kind   string `json:"kind,omitempty"`
	Offset uint32 `json:"offset,omitempty"`
	Size   uint32 `json:"size,omitempty"`
	// Value is an enumerator's, in decimal.
	Value       string `json:"value,omitempty"`
	Declaration string `json:"declaration,omitempty"`
}

// ListBTF lists a file's BTF or, if it has none, the BTF that its DWARF would give.
func ListBTF(p *program.Program, request *BTFRequest) (_ *BTF, err error) {
	defer work.Catch(&err)()
	reply := &BTF{}
	var problems Problems
	table, err := p.LoadedBTF(request.Base)
	if reply.FromDWARF = errors.Is(err, program.ErrNoBTF); reply.FromDWARF {
		table, err = tableFromDWARF(p, request.Base, &problems)
	} else if err == nil {
		noteBTF(&problems, p, request.Base, table)
	}
	if err != nil {
		return nil, err
	}
	chosen, err := request.choose(table)
	if err != nil {
		return nil, err
	}
	reply.Types, reply.BaseTypes, reply.BigEndian = table.Len(), int(table.First()-1), table.IsBigEndian()
	reply.List = *listBTFTypes(table, chosen, request)
	reply.Problems, reply.Header = problems, func() (*header.Header, error) { return header.New(table, chosen, p.Env) }
	if o := p.BPFObject(); o != nil && chosen == nil {
		reply.Programs, reply.Maps = describePrograms(o), describeMaps(o)
		reply.Note(o.Faults...)
	}
	return reply, nil
}

func noteBTF(problems *Problems, p *program.Program, base program.InputNumber, table *btf.Table) {
	problems.Note(table.Damage)
	if b, _ := p.BTF(base); uint64(len(b.Data)) >= table.Header.TableSize()+btf.HeaderSize {
		problems.Notef("%d bytes after the first table are not shown; a linker concatenates the BTF of objects without merging it",
			uint64(len(b.Data))-table.Header.TableSize())
	}
}

func tableFromDWARF(p *program.Program, base program.InputNumber, problems *Problems) (*btf.Table, error) {
	type key struct{ base program.InputNumber }
	type encoded struct {
		reply *EncodedBTF
		err   error
	}
	made := program.Keep(p, key{base}, func() (e encoded) {
		e.reply, e.err = Encode(p, base, encode.Options{Features: encode.Defaults})
		return e
	})
	if errors.Is(made.err, encode.ErrNoDWARF) {
		return nil, errors.New("the file has neither BTF nor DWARF")
	} else if made.err != nil {
		return nil, made.err
	}
	problems.Notef("the file has no BTF; these types are made from its DWARF")
	problems.Problems = append(problems.Problems, made.reply.Problems.Problems...)
	return made.reply.Table, nil
}

// choose returns nil for all of the table's own types.
func (f *BTFFilter) choose(t *btf.Table) ([]btf.ID, error) {
	if *f == (BTFFilter{}) {
		return nil, nil
	} else if f.ID >= uint(t.End()) {
		return nil, fmt.Errorf("no type has the ID %d; the last is %d", f.ID, t.End()-1)
	} else if f.ID != 0 {
		return []btf.ID{btf.ID(f.ID)}, nil
	}
	kind, err := parseBTFKind(f.Kind)
	chosen, name, contains := []btf.ID{}, strings.TrimSpace(f.Name), strings.ToLower(f.Contains)
	for id, typ := range t.Own() {
		if kind != btf.Void && typ.Kind() != kind || name != "" && t.Name(id) != name {
			continue
		} else if contains == "" || strings.Contains(strings.ToLower(t.Name(id)), contains) {
			chosen = append(chosen, id)
		}
	}
	if err == nil && len(chosen) == 0 && name != "" {
		err = fmt.Errorf("no type of the BTF is named %q", name)
	}
	return chosen, err
}

func parseBTFKind(text string) (btf.Kind, error) {
	text = strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(text)), "BTF_KIND_")
	var names []string
	for kind := btf.Int; kind < btf.KindCount; kind++ {
		if names = append(names, strings.ToLower(kind.String())); text == kind.String() {
			return kind, nil
		}
	}
	if text == "" {
		return btf.Void, nil
	}
	return btf.Void, fmt.Errorf("no kind is named %q; they are %s", text, strings.Join(names, ", "))
}

func listBTFTypes(t *btf.Table, chosen []btf.ID, request *BTFRequest) *List[BTFType] {
	total := len(chosen)
	if chosen == nil {
		total = t.Len()
	}
	return newList(request.Page, total, func(from, to int, yield func(*BTFType)) {
		var row BTFType
		for i := from; i < to; i++ {
			id := t.First() + btf.ID(i)
			if chosen != nil {
				id = chosen[i]
			}
			if row.fill(t, id); request.Declarations {
				row.spell(t, id)
			}
			yield(&row)
		}
	})
}

func (row *BTFType) fill(t *btf.Table, id btf.ID) {
	typ := t.Type(id)
	kind := typ.Kind()
	*row = BTFType{ID: uint32(id), Kind: kind.String(), Code: kind, Name: t.Name(id), Flag: typ.Flag(), Items: row.Items[:0]}
	if kind.HasTarget() {
		row.Type = uint32(typ.Target())
	} else {
		row.Size = typ.Size()
	}
	switch kind {
	case btf.Int:
		var encoding btf.Encoding
		encoding, row.BitOffset, row.Bits = typ.Int()
		row.Encoding = encoding.String()
	case btf.Array:
		row.Type, row.IndexType, row.Count = uint32(typ.Element()), uint32(typ.Index()), typ.Count()
	case btf.Func, btf.Var:
		row.Linkage = typ.Linkage().String()
	case btf.DeclTag:
		row.Component = typ.Component()
	}
	for i := range typ.Len() {
		row.Items = append(row.Items, describeItem(t, typ, i))
	}
}

func describeItem(t *btf.Table, typ btf.Type, i int) BTFItem {
	if typ.Kind() == btf.DataSection {
		id, offset, size := typ.Variable(i)
		return BTFItem{Name: t.Name(id), Type: uint32(id), Kind: t.Type(id).Kind().String(), Offset: offset, Size: size}
	}
	item := BTFItem{Name: t.String(typ.ItemName(i))}
	switch {
	case typ.Kind().IsComposite():
		m := typ.Member(i)
		item.Type, item.BitOffset, item.Bits = uint32(m.Type), m.Bit, m.Width
	case typ.Kind() == btf.FuncProto:
		item.Type = uint32(typ.Parameter(i))
	case typ.Flag():
		item.Value = strconv.FormatInt(int64(typ.Value(i)), 10)
	default:
		item.Value = strconv.FormatUint(typ.Value(i), 10)
	}
	return item
}

func (row *BTFType) spell(t *btf.Table, id btf.ID) {
	switch target := btf.ID(row.Type); row.Code {
	case btf.Typedef:
		row.Declaration = "typedef " + header.Declaration(t, target, row.Name)
	case btf.Func, btf.Var:
		row.Declaration = header.Declaration(t, target, row.Name)
	case btf.DataSection, btf.DeclTag:
		row.Declaration = row.Name
	default:
		row.Declaration = header.Declaration(t, id, "")
	}
	for i := 0; i < len(row.Items) && !row.Code.IsEnum(); i++ {
		item := &row.Items[i]
		typ := btf.ID(item.Type)
		if row.Code == btf.DataSection {
			typ = t.Type(typ).Target()
		}
		item.Declaration = header.Declaration(t, typ, item.Name)
	}
}

// BTFOutlineRequest asks what a page can offer about a file's BTF.
type BTFOutlineRequest struct{}

// BTFOutline is the answer, for which no table is read.
type BTFOutline struct {
	HasBTF   bool `json:"hasBTF"`
	HasDWARF bool `json:"hasDWARF"`
	// IsRaw means that the file is nothing but BTF.
	IsRaw bool `json:"isRaw"`
	// IsModule means that it can use a kernel as its base, and IsBPF that it can be tried on kernels.
	IsModule bool `json:"isModule"`
	IsBPF    bool `json:"isBPF"`
}

// OutlineBTF looks at the file's sections.
func OutlineBTF(p *program.Program, _ *BTFOutlineRequest) (_ *BTFOutline, err error) {
	defer work.Catch(&err)()
	return &BTFOutline{
		HasBTF: p.HasBTF(), HasDWARF: len(p.DebugHolder().DebugSections(".debug_info")) > 0, IsRaw: p.ELF.IsBare(),
		IsModule: p.IsModuleBTF() || !p.HasBTF() && p.ELF.Section(".modinfo") != nil, IsBPF: p.BPFObject() != nil,
	}, nil
}
