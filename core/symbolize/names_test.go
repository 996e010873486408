package symbolize_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func TestTheKernelsSizeChoosesAmongFunctionsOfOneName(t *testing.T) {
	static := func(size int) string {
		return fixture.Assemble(t, "x86_64",
			fmt.Sprintf(".balign 16; .type show,@function; show: .fill %d,1,0xc3; .size show,.-show", size))
	}
	p := specimen.Open(t, fixture.Link(t, static(0x54), static(0x14), static(0x34), "-shared", "-Ttext=0x10000"))
	for query, want := range map[string]uint64{
		"show+0x2/0x20": 0x10002, "show+0x2/0x14": 0x10002, "show+0x2/0x40": 0x10022, "show+0x2/0x40 [ext4]": 0x10022,
		"show+0x2/0x60": 0x10062,
	} {
		if a := answers(t, p, query)[0]; a.Error != "" || a.Address.Value != want {
			t.Errorf("%s: got %v %s, want %#x", query, a.Address, a.Error, want)
		}
	}
	reply, err := view.Addr(p, &view.AddrRequest{Addresses: []string{"show+0x2/0x30", "show+0x2"}})
	if err != nil || reply.Rows[0].Error == "" || reply.Rows[1].Error == "" || !strings.Contains(reply.Messages()[0], "another build") {
		t.Errorf("%+v, %v", reply, err)
	}
}

func TestFoldedFunctionsAreAllNamed(t *testing.T) {
	source := fixture.Save(t, "same.cc", []byte(`extern "C" { int first(int x) { return x + 1; } int second(int x) { return x + 1; } }
		struct S { S(); int m; }; S::S() : m(7) {}`))
	object := fixture.Make(t, "clang-22", "-c -g -O1 -fPIC -fvisibility=protected -ffunction-sections", source)
	for folding, want := range map[string][]string{"--icf=all": {"first", "second"}, "--icf=none": {"second"}} {
		got := answers(t, specimen.Open(t, fixture.Link(t, object, "-shared", folding)), "second+0", "_ZN1SC2Ev+0")
		if names := slices.Sorted(slices.Values(append(got[0].Others, got[0].Symbol))); !slices.Equal(names, want) ||
			got[1].OtherCount != 0 {
			t.Errorf("%s: %+v", folding, got)
		}
	}
}

func TestANameComesBeforeAHexadecimalNumber(t *testing.T) {
	object := fixture.Assemble(t, "x86_64", ".fill 0x1000,1,0x90; .type add,@function; add: ret; .size add,1")
	p := specimen.Open(t, fixture.Link(t, object, "-shared", "-Ttext=0x800"))
	for query, want := range map[string]uint64{"add": 0x1800, "0xadd": 0xadd, "ade": 0xade} {
		if a := answers(t, p, query)[0]; a.Error != "" || a.Address.Value != want {
			t.Errorf("%s: got %v %s, want %#x", query, a.Address, a.Error, want)
		}
	}
}
