package unwind

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/work"
	"github.com/google/go-cmp/cmp"
)

func TestFindSkipsDeadAndEmptyEntries(t *testing.T) {
	table := new(frames).addCIE("BS").addFDE(0x1020, 0x10, 0).addFDE(0, 0x2000, 0).addFDE(0x1000, 0x10, 0).addFDE(0x1004, 0,
		0).read(AArch64())
	if c := table.CIEs[0]; !c.KeyB || !c.Signal || !table.FDEs[1].Dead {
		t.Errorf("%+v, %+v", c, table.FDEs[1])
	}
	for address, want := range map[uint64]*FDE{0xfff: nil, 0x1000: &table.FDEs[2], 0x100f: &table.FDEs[2], 0x1010: nil,
		0x102f: &table.FDEs[0], 0x1030: nil} {
		if got := table.Find(address); got != want {
			t.Errorf("Find(%#x) = %+v", address, got)
		}
	}
	if got := table.Within(0x100f, 0x1021); !slices.Equal(got, []uint32{2, 0}) || len(table.Within(0x1010, 0x1020)) != 0 {
		t.Errorf("Within = %v", got)
	}
}

func TestReadingGoesOnPastADamagedEntry(t *testing.T) {
	b := new(frames).addCIE("").addFDE(0x1000, 1, 0)
	b.cie++
	b.addFDE(0x1001, 1, 0).addCIE("")
	b.data[b.cie+8] = 9
	b.addFDE(0x1002, 1, 0)
	terminator := len(b.data)
	b.data = append(b.data, 0, 0, 0, 0)
	b.addCIE("").addFDE(0x1003, 1, 0)
	b.data = append(b.data, 0xff, 0, 0, 0)
	table := b.read(AMD64())
	if len(table.FDEs) != 2 || table.FDEs[1].Start != 0x1003 || table.Terminator != uint64(terminator) || len(table.Damage) != 3 {
		t.Fatalf("%+v", table)
	}
	for i, want := range []string{"version 9", "a CIE at 0x1, where there is none", "claims 0xff bytes"} {
		if !strings.Contains(table.Damage[i].Error(), want) {
			t.Errorf("got %v, want %s", table.Damage[i], want)
		}
	}
}

func TestDebugFrame64BigEndianWithItsCIELast(t *testing.T) {
	const wide = "\xff\xff\xff\xff\x00\x00\x00\x00\x00\x00\x00"
	fde := func(start string) string {
		return wide + "\x11\x00\x00\x00\x00\x00\x00\x00\x57" + start + "\x00\x00\x00\x08\x41"
	}
	data := fde("\x00\x00\x10\x00") + fde("\xff\xff\xff\xfe") + fde("\x00\x00\x00\x10") +
		wide + "\x12\xff\xff\xff\xff\xff\xff\xff\xff\x04\x00\x04\x00\x02\x7c\x0e\x0c\x0d\x00"
	table := ReadDebugFrame(Section{Data: []byte(data)}, Target{Order: cursor.BigEndian, AddressSize: 8, CodeStart: codeAddress})
	if len(table.FDEs) != 3 || len(table.ByAddress) != 1 {
		t.Fatalf("%+v", table)
	}
	if got, err := spellRows(table.Find(0x1000)); got != "0-2 r13+0; 2-8 r13+0" {
		t.Error(got, err)
	}
}

// catcher has a cleanup and a catch, a pass-through site, and an exception specification.
var catcher = []byte{
	byte(UData2), 0x00, 0x20, byte(Indirect | PCRelative | SData4), 29, byte(ULEB128), 12,
	0, 4, 8, 3, 4, 4, 0, 0, 8, 2, 9, 5,
	0, 0, 1, 0x7d, 0x7f, 0, 0,
	0, 0, 0, 0, 0x10, 0, 0, 0,
	2, 1, 0,
}

func TestLSDA(t *testing.T) {
	var l LSDA
	if err := l.Read(&new(frames).addCIE("").addFDE(0x1000, 0x10, lsdaAddress).read(AMD64(), catcher...).FDEs[0]); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]CallSite{{0x1000, 0x1004, 0x2008, 3}, {0x1004, 0x1008, 0, 0}, {0x1008, 0x100a, 0x2009, 5}},
		l.CallSites); diff != "" {
		t.Error(diff)
	}
	for _, c := range [][2]string{
		{fmt.Sprint(l.Filters(nil, 3)), "[1 0] <nil>"},
		{fmt.Sprint(l.Filters(nil, 5)), "[-1] <nil>"},
		{fmt.Sprint(l.Types(nil, -1)), "[2 1] <nil>"},
		{fmt.Sprint(l.Type(1)), fmt.Sprint(Pointer{lsdaAddress + 30, lsdaAddress + 46, true}, nil)},
		{fmt.Sprint(l.Type(2)), fmt.Sprint(Pointer{Slot: lsdaAddress + 26}, nil)},
		{fmt.Sprint(l.Type(4)), "{0 0 false} .gcc_except_table+0x13: an action names type 4, but the type table has room for 3"},
		{fmt.Sprint(l.Filters(nil, 16)), "[] .gcc_except_table+0x22: action 16 leads outside the action table"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestLoopingActions(t *testing.T) {
	var l LSDA
	err := l.Read(&new(frames).addCIE("").addFDE(0x1000, 0x10, lsdaAddress).read(AMD64(), 0xff, 0xff, 1, 4, 0, 1, 1, 1, 0, 0x7f).FDEs[0])
	if _, loop := l.Filters(nil, 1); err != nil || loop == nil || !strings.Contains(loop.Error(), "loops") {
		t.Error(err, loop)
	}
}

func TestLimitOfActionsAndTypes(t *testing.T) {
	for count, want := range map[int]string{MaxActions: "<nil>", MaxActions + 1: "the limit, 4096"} {
		actions := append(slices.Repeat([]byte{0, 1}, count-1), 0, 0)
		table := slices.Concat(binary.AppendUvarint([]byte{0xff, 3}, uint64(2+len(actions))), []byte{1, 0}, actions,
			slices.Repeat([]byte{1}, count), []byte{0})
		var l LSDA
		err := l.Read(&new(frames).addCIE("").addFDE(0x1000, 0x10, lsdaAddress).read(AMD64(), table...).FDEs[0])
		_, chain := l.Filters(nil, 1)
		_, list := l.Types(nil, -1)
		if err != nil || !strings.Contains(fmt.Sprint(chain), want) || !strings.Contains(fmt.Sprint(list), want) {
			t.Errorf("%d: %v, %v, %v", count, err, chain, list)
		}
	}
}

func TestFDEsThatShareATableCostLinearTime(t *testing.T) {
	table := append(binary.AppendUvarint([]byte{0xff, 0xff, 1}, 4000), make([]byte, 4000)...)
	f := &new(frames).addCIE("").addFDE(0x1000, 0x10, lsdaAddress).read(AMD64(), table...).FDEs[0]
	meter := new(work.Meter)
	f.Table().Target.Meter = meter
	meter.Spend(work.BaseAllowance - 1000*entryCost)
	for _, want := range []error{nil, work.ErrTooCostly} {
		if err := work.Guard(func() error { return new(LSDA).Read(f) }); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestIndex(t *testing.T) {
	data := []byte{1, 0x1b, 0x03, 0x3b, 0xfc, 0x0f, 0, 0, 2, 0, 0, 0, 0x00, 0x90, 0xff, 0xff, 0x13, 0x10, 0, 0}
	target := testTarget(AMD64(), nil)
	index, err := ReadIndex(Section{".eh_frame_hdr", data, 0x8000}, target)
	if err == nil || !strings.Contains(err.Error(), "claims 2 entries, but has room for 1") || index.Count != 1 ||
		index.Frames != framesAddress {
		t.Fatalf("%+v, %v", index, err)
	}
	if start, fde := index.Entry(0); start != 0x1000 || fde != framesAddress+0x13 {
		t.Errorf("entry: %#x, %#x", start, fde)
	}
	whole := new(frames).addCIE("").addFDE(0x1000, 1, 0).data
	if got := index.Trim(Section{Data: slices.Concat(whole, catcher), Address: framesAddress}, target); len(got.Data) != len(whole) {
		t.Errorf("trimmed to %d bytes, want %d", len(got.Data), len(whole))
	}
}

func TestRegisterNames(t *testing.T) {
	for _, c := range []struct {
		machine  Machine
		register uint64
		want     string
	}{
		{AMD64(), 7, "rsp"}, {AMD64(), 16, "rip"}, {AMD64(), 68, "xmm17"}, {AMD64(), 56, "reg56"}, {I386(), 4, "esp"},
		{AArch64(), 30, "x30"}, {AArch64(), 31, "sp"}, {AArch64(), 72, "v8"}, {RISCV(), 27, "s11"}, {PowerPC(), 65, "lr"},
		{S390(), 17, "f2"}, {Machine{}, 3, "reg3"},
	} {
		if got := c.machine.RegisterName(c.register); got != c.want {
			t.Errorf("register %d is %s, want %s", c.register, got, c.want)
		}
	}
}

// FuzzTables checks that whatever the bytes, rows tile their FDE and nothing panics.
func FuzzTables(f *testing.F) {
	f.Add(new(frames).addCIE("B", entryState...).addFDE(0x1000, 0x10, lsdaAddress, opRememberState, 0x44, opNegateRAState, 0x44,
		opRestoreState).data, catcher)
	f.Add([]byte{0, 0x10, 0, 0, 0xb0, 0xb0, 0xa8, 0x80, 0, 0x10, 0, 0, 0xf4, 0x0f, 0, 0},
		append([]byte{0, 1, 0, 0, 0xb0, 0x84, 0x97, 0}, catcher...))
	f.Add([]byte("\xe2\xde\x02\x01\x03\x00\xf8\x00\x01\x00\x00\x00\x01\x00\x00\x00\x03\x00\x00\x00\x00\x00\x00\x00\x14\x00\x00\x00"+
		"\x10\x00\x00\x00\x20\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00\x10\x00\x00\x00\x03\x08"), []byte(nil))
	f.Fuzz(func(t *testing.T, data, other []byte) {
		s, target := Section{"frames", data, framesAddress}, testTarget(AArch64(), other)
		target.Meter = new(work.Meter)
		target.Meter.Spend(work.BaseAllowance - 1<<20)
		index, _ := ReadIndex(Section{"index", other, lsdaAddress}, target)
		err := work.Guard(func() error {
			for _, table := range []*Table{
				ReadEHFrame(s, target), ReadDebugFrame(s, target), ReadEHFrame(index.Trim(s, target), target), ReadARMIndex(s, target),
				TranslateSFrame(s, target, false),
			} {
				for i := range table.FDEs {
					checkTiling(t, &table.FDEs[i])
					followActions(&table.FDEs[i])
				}
			}
			return nil
		})
		if errors.Is(err, work.ErrInternal) {
			t.Fatal(err)
		}
	})
}

func checkTiling(t *testing.T, f *FDE) {
	var rows Rows
	at := f.Start
	for rows.Reset(f); rows.Next(); at = rows.Row.End {
		if rows.Row.Start != at || rows.Row.End <= at || rows.Row.End > f.End {
			t.Fatalf("after %#x comes %+v, in %+v", at, rows.Row, f)
		}
	}
	if rows.Err() == nil && at != f.End {
		t.Fatalf("the rows of %+v end at %#x", f, at)
	}
}

func followActions(f *FDE) {
	var l LSDA
	_ = l.Read(f)
	for _, site := range l.CallSites {
		filters, _ := l.Filters(nil, site.Action)
		for _, filter := range filters {
			_, _ = l.Type(uint64(filter))
			_, _ = l.Types(nil, filter)
		}
	}
}
