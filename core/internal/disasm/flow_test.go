package disasm_test

import (
	"encoding/hex"
	"testing"

	"github.com/elfwright/elfwright/core/isa"
)

// A peer's text gives lengths and targets, but not which kind of branch an instruction is.
func TestKindsOfBranch(t *testing.T) {
	for name, cases := range map[string]map[string]isa.Flow{
		"ppc64": {
			"48000010": isa.Jump, "48000011": isa.Call, "41820010": isa.Branch, "42800010": isa.Jump, "429f0005": isa.Next,
			"4e800020": isa.Return, "4d820020": isa.ConditionalReturn, "4e800420": isa.IndirectJump, "4e800421": isa.IndirectCall,
			"4c00012c": isa.Next, "7fe00008": isa.Trap, "06000000": isa.Invalid,
		},
		"riscv64": {
			"6f000001": isa.Jump, "ef000001": isa.Call, "6308b500": isa.Branch, "01a8": isa.Jump, "01c9": isa.Branch, "0125": isa.Next,
			"8280": isa.Return, "8282": isa.Return, "8287": isa.IndirectJump, "8297": isa.IndirectCall, "67030e00": isa.IndirectJump,
			"97000000e7800000": isa.Call, "1703000067000300": isa.Jump, "97000000e7800700": isa.Next, "0290": isa.Trap, "1300": isa.Invalid,
		},
		"riscv32": {"0125": isa.Call},
		"bpfel": {
			"8500000001000000": isa.IndirectCall, "8510000001000000": isa.Call, "0500010000000000": isa.Jump,
			"1d21010000000000": isa.Branch, "9500000000000000": isa.Return, "1801000000000000": isa.Invalid,
		},
		"bpfeb": {"8501000000000001": isa.Call, "8510000000000001": isa.IndirectCall},
	} {
		for digits, want := range cases {
			code, _ := hex.DecodeString(digits)
			if got := machines[name].printer.Decode(code, 0x1000).Flow; got != want {
				t.Errorf("%s %s has flow %d, want %d", name, digits, got, want)
			}
		}
	}
}
