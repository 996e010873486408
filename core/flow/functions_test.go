package flow_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func TestNamesEntriesAndCalls(t *testing.T) {
	local := func(name, body string) string { return strings.Replace(function(name, body), ".globl", ".local", 1) }
	code := load(t, fixture.Link(t, fixture.Assemble(t, "x86_64",
		function("__impl", "call leaf@PLT; call leaf@PLT; je __impl.cold; .globl second; second: jmp puts@PLT")+
			".weak public; .set public, __impl\n"+
			local("__impl.cold", "call outlined.cold.1; ud2")+
			function("leaf", "ret")+
			function("outlined", "call outlined.cold.1; ret")+
			local("outlined.cold.1", "ret")), "-shared"))
	g := graphOf(t, code, "second")
	var callees, callers []string
	for _, callee := range code.Callees(g.Function) {
		callees = append(callees, code.Name(callee.Function))
	}
	for _, caller := range code.Callers(graphOf(t, code, "outlined.cold.1").Function) {
		callers = append(callers, code.Name(caller))
	}
	got := fmt.Sprint(code.Name(g.Function), code.Aliases(g.Function), len(g.Function.Parts), g.Blocks[1].Roles == flow.Entry, callees,
		callers)
	if want := "public[__impl] 2 true [leaf puts@plt outlined.cold.1] [public outlined]"; got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestASectionThatWrapsRoundHoldsNoFunction(t *testing.T) {
	patient := specimen.Copy(t, "cases/goto/x64-gcc-rela.so")
	patient.SetSection(".text", specimen.ShSize, 1<<64-0x100)
	patient.SetEntry(".symtab", patient.Symbols().Len()-1, specimen.StSize, 1<<64-1)
	checkInvariants(t, patient.Data)
}

func TestADebugFileNamesTheFunctionsOfAStrippedOne(t *testing.T) {
	whole := fixture.Path("cases/goto/x64-gcc-rela.pie")
	stripped := load(t, fixture.Make(t, "llvm-strip-22", "", whole))
	named := stripped.WithNamesFrom(specimen.Open(t, fixture.Make(t, "llvm-strip-22", "--only-keep-debug", whole)).ELF)
	f, err := named.Find("main")
	if err != nil || f != &stripped.Functions[f.Index] || named.Describe(f.Entry()+1) != "main+0x1" {
		t.Fatalf("found %v: %v", f, err)
	}
	if name := stripped.Name(f); !strings.HasPrefix(name, "func_") {
		t.Errorf("the stripped file's own name has become %s", name)
	}
}
