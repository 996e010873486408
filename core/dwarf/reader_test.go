package dwarf

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

func TestEveryFormIsReadAndSkipped(t *testing.T) {
	for _, e := range everyEncoding {
		b := builder{e}
		three := b.number(nil, 3, 1)
		cases := []struct {
			form   Form
			stored []byte
			want   string
		}{
			{FormAddr, b.bytes(address(0x1234)), "0x1234"}, {FormAddrx, b.bytes(1), "0x2222"}, {FormAddrx1, b.bytes(0), "0x1111"},
			{FormAddrx2, b.bytes(uint16(1)), "0x2222"}, {FormAddrx3, three, "0x2222"}, {FormAddrx4, b.bytes(uint32(1)), "0x2222"},
			{FormGNUAddrIndex, b.bytes(1), "0x2222"}, {FormLLVMAddrxOffset, b.bytes(1, uint32(3)), "0x2225"},
			{FormBlock, b.bytes(2, 7, 8), "0708"}, {FormBlock1, b.bytes(1, 7), "07"}, {FormBlock2, b.bytes(uint16(1), 7), "07"},
			{FormBlock4, b.bytes(uint32(1), 7), "07"}, {FormExprloc, b.bytes(1, 9), "09"},
			{FormData16, make([]byte, 16), strings.Repeat("00", 16)},
			{FormData1, b.bytes(uint8(200)), "200"}, {FormData2, b.bytes(uint16(300)), "300"}, {FormData4, b.bytes(uint32(70000)), "70000"},
			{FormData8, b.bytes(uint64(1 << 40)), "1099511627776"}, {FormUdata, b.bytes(300), "300"},
			{FormSdata, []byte{0x80, 0x7f}, "-128"},
			{FormFlag, b.bytes(0), "0"}, {FormFlagPresent, nil, "1"}, {FormIndirect, b.bytes(FormData2, uint16(5)), "5"},
			{FormString, b.bytes("inline"), "inline"}, {FormStrp, b.bytes(offset(5)), "ne"}, {FormLineStrp, b.bytes(offset(0)), "line"},
			{FormStrx, b.bytes(1), "one"}, {FormStrx1, b.bytes(0), "nil"}, {FormStrx2, b.bytes(uint16(1)), "one"},
			{FormStrx3, three, "one"},
			{FormStrx4, b.bytes(uint32(1)), "one"}, {FormGNUStrIndex, b.bytes(1), "one"},
			{FormStrpSup, b.bytes(offset(0)), "missing"}, {FormGNUStrpAlt, b.bytes(offset(0)), "missing"},
			{FormRef1, b.bytes(9), "9"}, {FormRef2, b.bytes(uint16(9)), "9"}, {FormRef4, b.bytes(uint32(9)), "9"},
			{FormRef8, b.bytes(uint64(9)), "9"},
			{FormRefUdata, b.bytes(999), "999"}, {FormRefAddr, b.bytes(offset(9)), "9"}, {FormRefSig8, b.bytes(uint64(9)), "9"},
			{FormRefSup4, b.bytes(uint32(9)), "9"}, {FormRefSup8, b.bytes(uint64(9)), "9"}, {FormGNURefAlt, b.bytes(offset(9)), "9"},
			{FormSecOffset, b.bytes(offset(9)), "9"}, {FormLoclistx, b.bytes(200), "200"}, {FormRnglistx, b.bytes(200), "200"},
		}
		for _, c := range cases {
			base := offset(2 * b.OffsetSize)
			u := b.open(map[Section][]byte{
				Abbrevs: b.bytes(1, TagCompileUnit, 0, AttrConstValue, c.form, AttrDeclLine, FormImplicitConst, 42,
					AttrStrOffsetsBase, FormSecOffset, AttrAddrBase, FormSecOffset, 0, 0, 0),
				Info: b.unit(1, c.stored, base, base), Str: b.bytes("nil", "one"), LineStr: b.bytes("line"),
				StrOffsets: b.counted(uint16(5), uint16(0), offset(0), offset(4)),
				Addr:       b.counted(uint16(5), b.AddressSize, 0, address(0x1111), address(0x2222)),
			}).Units()[0]
			w := u.Walk()
			w.Next()
			values := w.Values()
			if got := show(u, values[0]); got != c.want || values[1].Raw != 42 {
				t.Errorf("%+v %v: got %q and %d, want %q and 42", e, c.form, got, values[1].Raw, c.want)
			}
			if last, _ := w.Constant(AttrDeclLine); last != 42 || w.Next() || w.Err() != nil {
				t.Errorf("%+v %v: skipping gave %d, %v", e, c.form, last, w.Err())
			}
		}
	}
}

func show(u *Unit, v Value) string {
	switch {
	case v.Form.Class() == ClassAddress:
		address, _ := u.Address(v)
		return fmt.Sprintf("%#x", address)
	case v.Form.Class() == ClassString:
		text, err := u.String(v)
		if errors.Is(err, ErrNoCompanion) {
			return "missing"
		}
		return text
	case u.Bytes(v) != nil:
		return fmt.Sprintf("%x", u.Bytes(v))
	}
	return fmt.Sprint(int64(v.Raw))
}

// tree has abbreviation 1 with children and 2 without, each named.
func tree(entries ...any) *Unit {
	b := builder{everyEncoding[0]}
	abbrevs := b.bytes(1, TagNamespace, 1, AttrName, FormString, 0, 0, 2, TagVariable, 0, AttrName, FormString, 0, 0, 0)
	return b.open(map[Section][]byte{Abbrevs: abbrevs, Info: b.unit(entries...)}).Units()[0]
}

func TestChildrenSkipGrandchildren(t *testing.T) {
	root, _ := tree(1, "root", 1, "a", 1, "deep", 2, "deeper", 0, 0, 1, "empty", 0, 2, "b", 0, 2, "outside").Root()
	var names []string
	for child := range root.Children() {
		names = append(names, child.Name())
	}
	if want := []string{"a", "empty", "b"}; !slices.Equal(names, want) {
		t.Errorf("got %v, want %v", names, want)
	}
}

func TestWalkSurvivesDepthAndNamesDamage(t *testing.T) {
	const depth = 200_000
	w, deepest := tree([]byte(strings.Repeat("\x01\x00", depth)), 7).Walk(), 0
	for w.Next() {
		deepest = w.Depth
	}
	if want := "abbreviation 7 is not among the 2"; deepest != depth-1 || !strings.Contains(fmt.Sprint(w.Err()), want) {
		t.Errorf("reached depth %d with %v", deepest, w.Err())
	}
}

func TestWalkAllocatesNothingForEachDIE(t *testing.T) {
	u := tree(1, "root", []byte(strings.Repeat("\x02x\x00", 1000)), 0)
	if n := testing.AllocsPerRun(3, func() {
		for w := u.Walk(); w.Next(); {
			w.Values()
		}
	}); n > 2 {
		t.Errorf("a walk of 1000 DIEs made %v allocations", n)
	}
}

func TestRangeListsAndTombstones(t *testing.T) {
	for _, e := range everyEncoding {
		b, top := builder{e}, address(e.MaxAddress())
		modern := b.bytes(4, 0x10, 0x20, 5, address(0), 4, 0x5000, 0x5010, 5, address(0x3000), 4, 1, 2,
			6, address(0x4000), address(0x4008), 7, top, 8, 7, address(1), 8, 0)
		old := b.bytes(address(0x10), address(0x20), top, top-1, address(0x5000), address(0x5010), top, address(0x3000), address(1),
			address(2),
			top, address(0), address(0x4000), address(0x4008), top-1, top-1, address(1), address(1), address(0), address(0))
		for _, b.Version = range []uint16{4, 5} {
			root, _ := b.open(map[Section][]byte{
				Abbrevs: b.bytes(1, TagCompileUnit, 0, AttrLowPC, FormAddr, AttrRanges, FormSecOffset, 0, 0, 0),
				Info:    b.unit(1, address(0x2000), offset(0)), RngLists: modern, Ranges: old,
			}).Units()[0].Root()
			all, err := root.Ranges(nil)
			count, live := len(all), slices.DeleteFunc(all, func(r Range) bool { return r.Dead })
			if diff := cmp.Diff([]Range{{Low: 0x2010, High: 0x2020}, {Low: 0x3001, High: 0x3002}, {Low: 0x4000, High: 0x4008}},
				live); diff != "" || count != 6 || err != nil {
				t.Errorf("%+v: %d ranges, %v\n%s", b.Encoding, count, err, diff)
			}
		}
	}
}

func TestExpressionText(t *testing.T) {
	b := builder{Encoding{cursor.BigEndian, 4, 4, 5}}
	p := Printer{Encoding: b.Encoding, Register: func(n uint64) string { return map[uint64]string{7: "sp", 40: "v8"}[n] }}
	nested := b.bytes(OpReg0)
	for range MaxExpressionDepth + 1 {
		nested = b.bytes(OpEntryValue, len(nested), nested)
	}
	for want, expression := range map[string][]byte{
		strings.Repeat("DW_OP_entry_value(", 8) + "DW_OP_reg0))))))))": nested[2:],
		"DW_OP_breg7 sp-8, DW_OP_deref":                                b.bytes(OpBreg0+7, uint8(0x78), OpDeref),
		"DW_OP_breg1 8, DW_OP_bregx v8+0, DW_OP_regx 41": b.bytes(OpBreg0+1, 8, OpBregx, 40, 0,
			OpRegx, 41),
		"DW_OP_addr 0x1234, DW_OP_const2s -2, DW_OP_skip -3": b.bytes(OpAddr, address(0x1234), OpConst2s,
			uint16(0xfffe), OpSkip, uint16(0xfffd)),
		"DW_OP_entry_value(DW_OP_reg7 sp), DW_OP_stack_value": b.bytes(OpEntryValue, 1, OpReg0+7,
			OpStackValue),
		"DW_OP_const_type 0x2a [0102], DW_OP_addrx [3]": b.bytes(OpConstType, 42, 2, 1, 2, OpAddrx,
			3),
		"DW_OP_lit0, <expression+0x2: the operation 0x1 is unknown>":                           b.bytes(OpLit0, 1),
		"<expression+0x1: needs 4 bytes, but the data ends at 0x2>":                            b.bytes(OpAddr, 1),
		strings.Repeat("DW_OP_entry_value(", 9) + "<nested deeper than the limit, 8>)))))))))": nested,
	} {
		if got := string(p.Append(nil, expression)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestNameHashFoldsCase(t *testing.T) {
	if got := HashName("main"); got != 0x7c9a7f6a || HashName("MAIN") != got || HashName("ÄΣ") != HashName("äς") {
		t.Errorf("main hashes to %#x", got)
	}
}

func FuzzReader(f *testing.F) {
	b := builder{everyEncoding[0]}
	f.Add(b.unit(1, offset(0), offset(0), 2, "x", offset(0), 1, OpReg0, 0),
		b.bytes(1, TagCompileUnit, 1, AttrStmtList, FormSecOffset, AttrRanges, FormSecOffset, 0, 0,
			2, TagVariable, 0, AttrName, FormString, AttrLocation, FormSecOffset, AttrFrameBase, FormExprloc, 0, 0, 0),
		b.counted(uint16(5), 8, 0, offset(18), 1, 1, 1, 0, 14, 1, 1, 1, FormString, 1, "d", 1, 1, FormString, 1, "f", 20, 0, 1, 1), false)
	f.Fuzz(func(_ *testing.T, info, abbrevs, others []byte, split bool) {
		file := New(Config{Split: split, Load: func(name string) []byte {
			if data, ok := map[string][]byte{".debug_info": info, ".debug_abbrev": abbrevs}[strings.TrimSuffix(name, ".dwo")]; ok {
				return data
			}
			return others
		}})
		file.Aranges()
		indexes, _ := file.NameIndexes()
		for _, x := range indexes {
			for name := range x.Names {
				_, _ = x.Entries(name, nil)
			}
		}
		for _, u := range file.AllUnits() {
			readEverything(u)
		}
	})
}

func readEverything(u *Unit) {
	if table, _ := u.LineTable(); table != nil {
		for rows := table.Rows(); rows.Next(); {
			table.Path(uint64(rows.File))
		}
	}
	p := Printer{Encoding: u.Encoding, Unit: u}
	for w := u.Walk(); w.Next(); {
		w.Name()
		_, _ = w.Ranges(nil)
		for _, v := range w.Values() {
			show(u, v)
			_, _ = u.Reference(v)
			p.Append(nil, u.Bytes(v))
			for l := u.Locations(v); l.Next(); {
				p.Append(nil, l.Expression)
			}
		}
		if w.Depth == 1 {
			w.SkipChildren()
		}
	}
}

func TestPartialUnitsHaveTheLanguageOfTheirImporter(t *testing.T) {
	const fortran = 0x0e
	b := builder{everyEncoding[0]}
	inner := b.unit(1, 0)
	outer := b.unit(1, 3, offset(12), 0)
	units := b.open(map[Section][]byte{
		Abbrevs: b.bytes(1, TagPartialUnit, 1, 0, 0, 2, TagCompileUnit, 1, AttrLanguage, FormData1, 0, 0, 3, TagImportedUnit, 0, AttrImport,
			FormRefAddr, 0, 0, 0),
		Info: b.bytes(inner, outer, inner, b.unit(2, fortran, 3, offset(len(inner)+12), 0)),
	}).Units()
	for i, want := range []Language{CountsFromOne, CountsFromOne, NoLanguage, CountsFromOne} {
		if got := units[i].Language(); got != want {
			t.Errorf("unit %d has the language %d, want %d", i, got, want)
		}
	}
}

func TestLimitOfAttributes(t *testing.T) {
	b := builder{everyEncoding[0]}
	for count, want := range map[int]string{maxAttributes: "<nil>", maxAttributes + 1: "more attributes than the limit, 255"} {
		abbrevs := b.bytes(1, TagCompileUnit, 0, slices.Repeat(b.bytes(AttrExternal, FormFlagPresent), count), 0, 0, 0)
		if _, err := b.open(map[Section][]byte{Abbrevs: abbrevs, Info: b.unit(1)}).Units()[0].Root(); !strings.Contains(fmt.Sprint(err),
			want) {
			t.Errorf("%d attributes: %v", count, err)
		}
	}
}

func TestLimitOfDamagedHeaders(t *testing.T) {
	b := builder{everyEncoding[0]}
	for damaged, units := range map[int]int{maxHeaderErrors - 1: 1, maxHeaderErrors: 0} {
		f := b.open(map[Section][]byte{Info: b.bytes(slices.Repeat(b.counted(uint16(9)), damaged), b.unit(0))})
		last := f.HeaderErrors()[len(f.HeaderErrors())-1]
		if len(f.Units()) != units || strings.Contains(last.Error(), "limit of 1000") != (units == 0) {
			t.Errorf("after %d damaged headers: %d units, and %v", damaged, len(f.Units()), last)
		}
	}
}

func TestLimitOfOrigins(t *testing.T) {
	b := builder{everyEncoding[0]}
	abbrevs := b.bytes(1, TagSubprogram, 0, AttrSpecification, FormRef1, 0, 0, 2, TagSubprogram, 0, AttrName, FormString, 0, 0, 0)
	for links, want := range map[int]string{maxOrigins - 1: "f", maxOrigins: ""} {
		var entries []byte
		for i := range links {
			entries = b.bytes(entries, 1, 14+2*i)
		}
		if root, _ := b.open(map[Section][]byte{Abbrevs: abbrevs, Info: b.unit(entries, 2, "f")}).Units()[0].Root(); root.Name() != want {
			t.Errorf("%d links lead to %q", links, root.Name())
		}
	}
}
