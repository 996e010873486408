package expression

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/dwarf"
)

// frame has 100 times its number in each of the first eight registers, and at each address the address's low byte.
type frame struct{}

func (frame) Register(number uint64) (uint64, error) {
	if number >= 8 {
		return 0, errors.New("not saved")
	}
	return 100 * number, nil
}

func (frame) Memory(address, size uint64) ([]byte, error) {
	return []byte(strings.Repeat(string([]byte{byte(address)}), int(size))), nil
}

func describe(addressSize uint8, code string) (text string) {
	c := Context{Encoding: dwarf.Encoding{AddressSize: addressSize, OffsetSize: 4, Version: 5}, Frame: frame{}, Bias: 0x1000}
	pieces, err := c.Locate([]byte(code))
	if err != nil {
		return err.Error()
	}
	for _, p := range pieces {
		kind := [...]string{"nowhere", "memory", "register", "value", "bytes"}[p.Kind]
		if text += fmt.Sprintf("%s %d/%d; ", kind, p.Number, p.Size); p.Err != nil {
			text += p.Err.Error() + "; "
		}
	}
	return text
}

// The expected values are worked out from DWARF 5, section 2.5.1, for addresses of 32 bits.
var cases = map[string]string{
	"":                                     "nowhere 0/0; optimised out; ",
	"\x03\x10\x00\x00\x00":                 "memory 4112/0; ",
	"\x03\x00\x00\x00\x00":                 "nowhere 0/0; optimised out; ",
	"\x72\x7c":                             "memory 196/0; ",
	"\x71\x00\x94\x02\x9f":                 "value 25700/0; ",
	"\x09\xf9\x32\x1b\x9f":                 "value 4294967293/0; ",
	"\x09\xf9\x31\x26\x9f":                 "value 4294967292/0; ",
	"\x09\xf9\x31\x25\x9f":                 "value 2147483644/0; ",
	"\x09\xff\x31\x2d\x9f":                 "value 1/0; ",
	"\x31\x32\x33\x17\x1c\x9f":             "value 4294967295/0; ",
	"\x31\x32\x14\x16\x1c\x9f":             "value 4294967295/0; ",
	"\x33\x31\x1c\x12\x28\xfa\xff\x9f":     "value 0/0; ",
	"\x51\x93\x04\x93\x02\x35\x9f\x93\x02": "register 1/4; nowhere 0/2; optimised out; value 5/2; ",
	"\x79\x00\x06\x93\x04\x52\x93\x04":     "nowhere 0/4; not saved; register 2/4; ",
	"\xa3\x01\x55\x9f":                     "nowhere 0/0; optimised out; ",
	"\x31\x30\x1b":                         "nowhere 0/0; its location divides by zero; ",
	"\x22":                                 "an expression pops more values than its stack has",
	"\x2f\xfd\xff":                         "an expression takes more than the limit, 10000 steps",
	"\x2f\x10\x00":                         "an expression of 3 bytes branches to offset 19",
}

func TestExpressions(t *testing.T) {
	for code, want := range cases {
		if got := describe(4, code); got != want {
			t.Errorf("% x: want %s, got %s", code, want, got)
		}
	}
}

func TestTypedArithmetic(t *testing.T) {
	char, double := baseType{signed, 1}, baseType{float, 8}
	half, err := binary(dwarf.OpDiv, convert(char.holding(0xfd), double), double.holdingFloat(2))
	if err != nil || half.float() != -1.5 || convert(half, baseType{signed, 4}).bits != 0xffffffff ||
		!holds(dwarf.OpLt, half, double.holding(0)) {
		t.Errorf("-3 / 2 is %v, %v", half.float(), err)
	}
}

func FuzzLocate(f *testing.F) {
	for code := range cases {
		f.Add(code)
	}
	f.Fuzz(func(t *testing.T, code string) {
		if describe(4, code) == "" || describe(8, code) == "" {
			t.Error("there is neither a location nor an error")
		}
	})
}
