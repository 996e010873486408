package api_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// sharedAbbrevs serves all the hand-made units. A root always has children.
const sharedAbbrevs = `.text; .globl code; code: .fill 64,1,0x90
.section .debug_abbrev
.byte 1,0x11,1, 0x13,0x0b, 0,0			# root: language
.byte 2,0x11,1, 0x03,0x08, 0x10,0x17, 0,0	# root: name, lines
.byte 3,0x11,1, 0x55,0x17, 0,0			# root: ranges
.byte 4,0x34,0, 0x02,0x17, 0,0			# variable: location list
.byte 5,0x34,0, 0x03,0x0e, 0,0			# variable: name in .debug_str
.byte 6,0x34,0, 0x49,0x13, 0,0			# variable: type
.byte 7,0x24,0, 0x03,0x08, 0x0b,0x0b, 0,0	# base type: name, size
.byte 8,0x13,1, 0x03,0x0e, 0x0b,0x06, 0,0	# struct: name, size
.byte 9,0x0d,0, 0x49,0x13, 0,0			# member: type
.byte 10,0x01,1, 0x49,0x13, 0,0			# array: type
.byte 11,0x21,0, 0,0				# dimension
.byte 12,0x11,1, 0x11,0x01, 0x12,0x0b, 0,0	# root: address, length
.byte 13,0x1d,1, 0x11,0x01, 0x12,0x0b, 0,0	# inlined call: address, length
.byte 14,0x16,0, 0x49,0x13, 0,0			# typedef: type
.byte 15,0x34,0, 0x02,0x18, 0,0			# variable: location
.byte 0
.section .debug_info
`

func unitOf(entries string) string {
	return "\n0: .long 2f-1f; 1: .short 4; .long 0; .byte 8; " + entries + "; .byte 0; 2:\n"
}

// repeat gives text USERS times.
func repeat(text string) string { return "\n.rept USERS\n" + text + "\n.endr\n" }

func lineTable(files, program string) string {
	return ".section .debug_line; .long 2f-1f; 1: .short 4; .long 4f-3f; 3: .byte 1,1,1,0,14,1,0; " + files + "; .byte 0; 4: " + program +
		"; 2:"
}

// frugal opens some assembly with a meter that has only what the sections earn, which keeps the tests short.
func frugal(t *testing.T, users int, assembly string) *program.Program {
	p := specimen.Open(t, fixture.Assemble(t, "x86_64", fmt.Sprintf("USERS = %d\n%s%s", users, sharedAbbrevs, assembly)))
	p.Env.Meter = new(work.Meter)
	p.Env.Meter.Spend(work.BaseAllowance)
	return p
}

func listAll[Request, Row any](answer func(*program.Program, *Request) (*view.List[Row], error),
	request Request) func(*program.Program) error {
	return func(p *program.Program) error {
		list, err := answer(p, &request)
		if err == nil {
			list.Rows.Each(0, list.Total, func(*Row) {})
		}
		return err
	}
}

func checkDWARF(p *program.Program) error {
	if slices.ContainsFunc(specimen.Check(p, "dwarf"), func(f finding.Finding) bool { return f.ID == "dwarf/too-costly" }) {
		return work.ErrTooCostly
	}
	return nil
}

func locateCode(p *program.Program) error {
	_, err := view.Addr(p, &view.AddrRequest{Addresses: slices.Repeat([]string{"code"}, 100)})
	return err
}

func TestSharedDWARFCostsLinearTime(t *testing.T) {
	const longString, longList = ".fill 100000,1,'a'; .byte 0", ".fill 4000,8,16; .quad 0,0"
	dump, layouts := listAll(view.Dwarf, view.DwarfRequest{}), listAll(view.Types, view.TypesRequest{})
	type requests = []func(*program.Program) error
	for name, c := range map[string]struct {
		assembly string
		requests
	}{
		"string": {
			unitOf(".byte 1,1"+repeat(".byte 5; .long 0; .byte 8; .long 0,1; .byte 0")) + ".section .debug_str;" + longString,
			requests{dump, layouts, listAll(view.Dwarf, view.DwarfRequest{DIEFilter: view.DIEFilter{Search: "b"}})},
		},
		"inline string": {unitOf(".byte 1,1; 3: .byte 7;" + longString + ",4" + repeat(".byte 6; .long 3b-0b")), requests{dump}},
		"location list": {
			unitOf(".byte 1,1"+repeat(".byte 4; .long 0")) + ".section .debug_loc; .rept 2000; .quad 16,32; .short 0; .endr; .quad 0,0",
			requests{dump, checkDWARF},
		},
		"range list":   {repeat(unitOf(".byte 3; .long 0")) + ".section .debug_ranges;" + longList, requests{dump, checkDWARF, locateCode}},
		"line header":  {repeat(unitOf(".byte 2,'u',0; .long 0")) + lineTable(".fill 5000,5,'f'", ""), requests{dump, locateCode}},
		"line program": {repeat(unitOf(".byte 2,'u',0; .long 0")) + lineTable("", ".fill 30000,1,1"), requests{locateCode}},
		"abbreviations": {
			"at = 0" + repeat(".long 8; .short 4; .long tails+at; .byte 8,1; at = at+5") +
				".section .debug_abbrev; tails: .fill 5000,5,0x1101; .byte 0",
			requests{dump, layouts, checkDWARF},
		},
		"children": {
			unitOf(".byte 1,1; 3: .byte 10; .long 0; .fill 30000,1,11; .byte 0"+"; size = 0"+
				repeat(".byte 8; .long 0,size; .byte 9; .long 3b-0b; .byte 0; size = size+1")) +
				".section .debug_str; .byte 's',0",
			requests{layouts},
		},
		"inlined calls": {unitOf(".byte 12; .quad code; .byte 9" + repeat(".byte 13; .quad code; .byte 9")), requests{locateCode}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for i, request := range c.requests {
				for users, want := range map[int]error{2: nil, 1000: work.ErrTooCostly} {
					p := frugal(t, users, c.assembly)
					if err := work.Guard(func() error { return request(p) }); !errors.Is(err, want) {
						t.Errorf("request %d, with %d users: got %v, want %v", i, users, err, want)
					}
				}
			}
		})
	}
}

func TestUnitsThatBorrowALineTableReadItOnce(t *testing.T) {
	p := frugal(t, 1000, unitOf(".byte 2,'u',0; .long 0")+repeat(unitOf(".byte 2,0; .long 0"))+lineTable(".fill 5000,5,'f'", ""))
	if err := work.Guard(func() error { return listAll(view.Dwarf, view.DwarfRequest{})(p) }); err != nil {
		t.Error(err)
	}
}

func TestLimitsOfTheRules(t *testing.T) {
	cycle := unitOf(".byte 1,1; 3: .byte 14; .long .+4-0b" + repeat(".byte 14; .long .+4-0b") + ".byte 14; .long 3b-0b")
	nested := unitOf(".byte 1,1, 15,2*USERS+1; left = USERS" + repeat("left = left-1; .byte 0xa3,2*left+1") + ".byte 0x50")
	for _, c := range []struct {
		users                 int
		assembly, rules, text string
	}{
		{1022, cycle, "dwarf/type-cycle", "a cycle of 1024"},
		{1023, cycle, "dwarf/too-costly", "more than the limit, 1024"},
		{1023, unitOf(".byte 1,1" + repeat(".byte 14; .long .+4-0b") + ".byte 7,0,1"), "", ""},
		{8, nested, "", ""},
		{9, nested, "dwarf/expression", "deeper than the limit, 8"},
	} {
		p := frugal(t, c.users, c.assembly)
		p.Env.Meter.Renew()
		specimen.Expect(t, specimen.Check(p, "dwarf"), c.rules, c.text)
	}
}

func TestLimitOfAPathToADIE(t *testing.T) {
	p := frugal(t, 1000, unitOf(".byte 1,1"+repeat(".byte 1,1")))
	for depth, want := range map[int]string{999: "<nil>", 1000: "nested 1000 deep, and the limit for a path is 1000"} {
		if _, err := view.PathToDIE(p, &view.DIEPathRequest{DIE: fmt.Sprintf("%x", 11+2*depth)}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("at depth %d: %v", depth, err)
		}
	}
}

func TestLimitOfTheRulesThatAnFDEShows(t *testing.T) {
	// Each row has 256 rules.
	const frames = "f: .cfi_startproc; n = 256\n.rept 255\n.cfi_escape 7, n&127|128, n>>7; n = n+1\n.endr\n.rept %d\nnop; " +
		".cfi_adjust_cfa_offset 8\n.endr\nnop; .cfi_endproc"
	for rows, want := range map[int]int{1 << 14: 0, 1<<14 + 1: 1} {
		list, _ := view.Unwind(specimen.Open(t, fixture.Assemble(t, "x86_64", fmt.Sprintf(frames, rows-1))), &view.UnwindRequest{})
		list.Rows.Each(0, 1, func(f *view.FDE) {
			if len(f.Rows) != 1<<14 || strings.Count(fmt.Sprint(f.Problems), "4194304") != want {
				t.Errorf("of %d rows %d are shown: %v", rows, len(f.Rows), f.Problems)
			}
		})
	}
}

func TestLimitOfAListThatIsShown(t *testing.T) {
	const limit = 1 << 20
	for entries, want := range map[int]string{limit: "", limit + 1: "the list is longer than the limit, 1048576"} {
		p := frugal(t, entries, ".long 2f-1f; 1: .short 5; .byte 1,8; .long 0; .byte 3; .long 0; .byte 0; 2: .section .debug_rnglists; "+
			".fill USERS,3,4; .byte 0")
		list, _ := view.Dwarf(p, &view.DwarfRequest{})
		list.Rows.Each(0, 1, func(d *view.DIE) {
			if a := d.Attributes[0]; len(a.Entries) != limit || a.Problem != want {
				t.Errorf("of %d entries %d are shown: %s", entries, len(a.Entries), a.Problem)
			}
		})
	}
}
