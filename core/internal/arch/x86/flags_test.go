package x86

import (
	"encoding/hex"
	"testing"

	"github.com/elfwright/elfwright/core/isa"
)

func TestFlags(t *testing.T) {
	for want, cases := range map[isa.Need]map[string]string{
		isa.Overwrites: {"add": "4801c8", "cmp imm": "83f805", "xor": "31c0", "test": "84c0", "test imm": "f6c101", "neg": "f7d8",
			"vucomisd": "c5f92ec1"},
		isa.Reads: {
			"adc": "11c8", "sbb imm": "83d800", "je": "7400", "jg far": "0f8f00000000", "setl": "0f9cc0", "cmovb": "0f42c1", "rcl": "d1d0",
			"pushf": "9c", "lahf": "9f", "cmc": "f5", "loope": "e100", "fcmove": "dac9", "adox": "f30f38f6c1", "cut short": "0f",
		},
		isa.Ignores: {"mov": "89c8", "lea": "8d0401", "inc": "ffc0", "shl cl": "d3e0", "not": "f7d0", "bt": "0fa3c8", "fild": "db00",
			"kmov": "c5f893c1", "jrcxz": "e300"},
	} {
		for name, text := range cases {
			code, _ := hex.DecodeString(text)
			if got := NeedOfFlags(code); got != want {
				t.Errorf("%s: got %d, want %d", name, got, want)
			}
		}
	}
}
