package arm64_test

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/internal/arch/arm64"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// at is where each instruction is taken to lie. It is not the start of a page, so that ADRP must round down.
const at = 0x10000ff8

var arch arm64.Arch

// assemble returns what LLVM makes of each line, which is one instruction.
func assemble(t *testing.T, lines []string) [][]byte {
	t.Helper()
	object := fixture.Assemble(t, "aarch64", ".arch armv9.6-a+pauth-lr+cmpbr\n"+strings.Join(lines, "\n"))
	words := slices.Collect(slices.Chunk(specimen.Open(t, object).ELF.Section(".text").Bytes(), 4))
	if len(words) != len(lines) {
		t.Fatalf("%d lines became %d instructions", len(lines), len(words))
	}
	return words
}

func eachAssembled[Want any](t *testing.T, cases map[string]Want, check func(line string, code []byte, want Want)) {
	t.Helper()
	var lines []string
	for line := range cases {
		lines = append(lines, line)
	}
	for i, code := range assemble(t, lines) {
		check(lines[i], code, cases[lines[i]])
	}
}

func TestFlowAndTargets(t *testing.T) {
	type want struct {
		flow   isa.Flow
		use    isa.Use
		target uint64
	}
	eachAssembled(t, map[string]want{
		"add x0, x1, #1":        {isa.Next, isa.NoField, 0},
		"svc #0":                {isa.Next, isa.NoField, 0},
		"b .-0x8000000":         {isa.Jump, isa.Destination, at - 0x8000000},
		"bl .+0x7fffffc":        {isa.Call, isa.Destination, at + 0x7fffffc},
		"b.ne .-0x100000":       {isa.Branch, isa.Destination, at - 0x100000},
		"b.al .+8":              {isa.Jump, isa.Destination, at + 8},
		"cbnz w3, .+0xffffc":    {isa.Branch, isa.Destination, at + 0xffffc},
		"tbz x3, #63, .-0x8000": {isa.Branch, isa.Destination, at - 0x8000},
		"cbgt x1, x2, .-0x400":  {isa.Branch, isa.Destination, at - 0x400},
		"adr x0, .-3":           {isa.Next, isa.Address, at - 3},
		"adrp x0, #-0x3000":     {isa.Next, isa.Page, at&^0xfff - 0x3000},
		"ldr q0, .+16":          {isa.Next, isa.Memory, at + 16},
		"ldrsw x0, .-4":         {isa.Next, isa.Memory, at - 4},
		"braa x1, x2":           {isa.IndirectJump, isa.NoField, 0},
		"blr x8":                {isa.IndirectCall, isa.NoField, 0},
		"retab":                 {isa.Return, isa.NoField, 0},
		"retaasppc .-8":         {isa.Return, isa.Address, at - 8},
		"brk #1000":             {isa.Trap, isa.NoField, 0},
		"udf #1":                {isa.Trap, isa.NoField, 0},
		".inst 0x02000000":      {isa.Invalid, isa.NoField, 0},
	}, func(line string, code []byte, w want) {
		if in := arch.Decode(code, at); (want{in.Flow, in.Use, in.Target}) != w || in.Len != 4 {
			t.Errorf("%s: got %+v, want %+v", line, in, w)
		}
	})
}

func TestMarks(t *testing.T) {
	eachAssembled(t, map[string]isa.Marks{
		"nop": isa.Padding, "yield": 0, "udf #0": isa.Padding, "brk #0xf000": isa.Resumes, "brk #1": 0,
		"bti": 0, "bti c": isa.CallPad, "bti j": isa.JumpPad, "bti jc": isa.CallPad | isa.JumpPad,
		"paciasp": isa.Signs | isa.CallPad, "pacibsp": isa.Signs | isa.CallPad | isa.KeyB, "paciaz": isa.Signs,
		"pacia x30, sp": isa.Signs, "pacia x1, sp": 0, "pacia1716": 0, "paciasppc": isa.Signs | isa.CallPad,
		"autiasp": isa.Authenticates, "autib x30, sp": isa.Authenticates | isa.KeyB, "retaa": isa.Authenticates,
		"xpaclri": isa.Strips, "xpaci x30": isa.Strips, "xpaci x0": 0,
		"br x16": isa.LikeCall, "br x17": isa.LikeCall, "br x15": 0, "ret": 0, "ret x1": isa.OtherRegister,
	}, func(line string, code []byte, want isa.Marks) {
		if got := arch.Decode(code, at).Marks; got != want {
			t.Errorf("%s: got %#b, want %#b", line, got, want)
		}
	})
}

func TestDecodeRunAgreesWithDecode(t *testing.T) {
	code := make([]byte, 1<<18+2)
	_, _ = rand.NewChaCha8([32]byte{}).Read(code)
	list := make([]isa.Located, len(code)/4+1)
	if count, size := arch.DecodeRun(list, code, at); count != len(list) || size != len(code) {
		t.Fatalf("%d instructions in %d bytes", count, size)
	}
	for i, got := range list {
		if want := arch.Decode(code[4*i:], at+4*uint64(i)); got.Instruction != want || got.Address != at+4*uint64(i) {
			t.Fatalf("% x: got %+v, want %+v", code[4*i:][:got.Len], got, want)
		}
	}
}

// Missing a write would let the jump-table analysis trust a register that has changed.
func TestEffectsNameEveryRegisterThatChanges(t *testing.T) {
	const sp = isa.Stack
	eachAssembled(t, map[string][]isa.Register{
		"add x1, x2, w3, sxtb #2": {1}, "mul x1, x2, x3": {1}, "movk x1, #1, lsl #16": {1}, "csel w1, w2, w3, ls": {1},
		"cmp x1, #3": nil, "str x1, [x2, #8]": nil, "fadd d1, d2, d3": nil, "fmov x1, d2": {1}, "umov w1, v2.b[0]": {1},
		"ldrb w1, [x2, x3]": {1}, "ldr x1, [x2], #8": {1, 2}, "ldp x1, x2, [sp], #16": {1, 2, sp}, "stp x1, x2, [sp, #-16]!": {sp},
		"ldr q1, [x2, #16]!": {2}, "stxr w1, x2, [x3]": {1}, "ldadd x1, x2, [x3]": {2}, "mrs x1, tpidr_el0": {1},
	}, func(line string, code []byte, want []isa.Register) {
		var effects isa.Effects
		arch.Effects(code, at, &effects)
		changed := effects.Clobbers
		for _, step := range effects.Steps() {
			if step.Operation != isa.Store && step.Operation != isa.Compare {
				changed |= 1 << step.Value
			}
		}
		for _, r := range want {
			if changed&(1<<r) == 0 {
				t.Errorf("%s: register %d is taken to keep its value", line, r)
			}
		}
		if changed&(1<<19) != 0 {
			t.Errorf("%s: x19, which it does not name, is taken to change", line)
		}
	})
}

func TestAddressesJoinsAPageToItsOffset(t *testing.T) {
	code := slices.Concat(assemble(t,
		[]string{"adrp x1, #0x2000", "mov x0, x3", "add x2, x1, #0x18", "adr x4, .+0x40", "add x5, x6, #8"})...)
	var got []uint64
	arch.Addresses(code, at, func(target uint64) { got = append(got, target) })
	if want := []uint64{at + 12 + 0x40, at&^0xfff + 0x2018}; !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestRetargetChangesOnlyTheTarget(t *testing.T) {
	eachAssembled(t, map[string]uint64{
		"bl .": 1 << 27, "b.hi .": 1 << 20, "cbz x7, .": 1 << 20, "tbnz x7, #40, .": 1 << 15, "adr x7, .": 1 << 20, "ldr d7, .": 1 << 20,
	}, func(line string, code []byte, reach uint64) {
		before, code := binary.LittleEndian.Uint32(code), slices.Clone(code)
		for target, reaches := range map[uint64]bool{at - reach: true, at + reach - 4: true, at - reach - 4: false, at + reach: false} {
			if ok := arch.Retarget(code, at, target); ok != reaches || ok && arch.Decode(code, at).Target != target {
				t.Errorf("%s, aimed at %#x, is % x (%v)", line, target, code, ok)
			}
		}
		if arch.Retarget(code, at, at); binary.LittleEndian.Uint32(code) != before {
			t.Errorf("%s, aimed back, is % x", line, code)
		}
	})
}
