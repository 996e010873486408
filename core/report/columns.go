package report

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"text/tabwriter"

	"github.com/elfwright/elfwright/core/elf"
)

const spaces = "                                                                "

// pad ends the column that began at start: at a width, or after one space if it is wider.
func pad(b []byte, start, width int) []byte {
	end := max(start+width, len(b)+1)
	for len(b) < end {
		b = append(b, "                "...) // a constant is stored without a call
	}
	return b[:end]
}

// appendColumn adds text from a file as a left-aligned column.
func appendColumn(b []byte, text string, width int) []byte {
	return pad(appendText(b, text), len(b), width)
}

// appendNumber adds a right-aligned decimal number, and a space.
func appendNumber(b []byte, n uint64, width int) []byte {
	if n < 1e8 && width <= 8 {
		digits := decimalDigits(n)
		count := int(uint(bits.Len64(digits|1)+7) / 8)
		// Leading zeros become spaces. All eight bytes are stored and the surplus is cut off, as in appendHex.
		text := digits + ' '*ones + ('0'-' ')*uint64(ones)>>(uint(64-8*count)&63)
		width = max(width, count)
		return append(binary.BigEndian.AppendUint64(b, text<<(uint(64-8*width)&63))[:len(b)+width], ' ')
	}
	var buf [20]byte
	digits := strconv.AppendUint(buf[:0], n, 10)
	return append(append(append(b, spaces[:max(width-len(digits), 0)]...), digits...), ' ')
}

// decimalDigits puts each of eight digits in a byte. It splits the number into halves, quarters and digits, and divides
// all of those at once by multiplying with a reciprocal.
func decimalDigits(n uint64) uint64 {
	x := n/10000<<32 | n%10000
	hundreds := x * 10486 >> 20 & 0x0000007f0000007f
	x = hundreds<<16 | (x - 100*hundreds)
	tens := x * 103 >> 10 & 0x000f000f000f000f
	return tens<<8 | (x - 10*tens)
}

// appendHex adds at least width hexadecimal digits, of at most 16, without a prefix.
func appendHex(b []byte, n uint64, width int) []byte {
	width = max(width, int(uint(bits.Len64(n|1)+3)/4))
	if width > 8 {
		b, width = appendHex(b, n>>32, width-8), 8
	}
	// All eight bytes are stored and the surplus is cut off, which spares a call to copy.
	return binary.BigEndian.AppendUint64(b, hexDigits(uint32(n))<<(uint(64-8*width)&63))[:len(b)+width]
}

// hexDigits spells all eight digits at once, in a third of the time that strconv takes.
func hexDigits(n uint32) uint64 {
	x := uint64(n)
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x | x<<4) & 0x0f0f0f0f0f0f0f0f
	letters := (x + 0x0606060606060606) >> 4 & 0x0101010101010101
	return x + 0x3030303030303030 + letters*('a'-'9'-1)
}

// appendOffset adds "+0x10" or "-0x4".
func appendOffset(b []byte, offset int64) []byte {
	if offset < 0 {
		return appendHex(append(b, "-0x"...), -uint64(offset), 0)
	}
	return appendHex(append(b, "+0x"...), uint64(offset), 0)
}

// appendAddress adds an address as elf.Address spells it, with its section's name escaped.
func appendAddress(b []byte, a elf.Address) []byte {
	if a.Section == nil {
		return appendAddressIn(b, "", a)
	}
	return appendAddressIn(b, Text(a.Section.Label), a)
}

func appendAddressIn(b []byte, section string, a elf.Address) []byte {
	if a.Section == nil {
		return appendHex(append(b, "0x"...), a.Value, 0)
	}
	if b = appendHex(append(append(b, section...), "+0x"...), a.Value, 0); a.Section.Base != 0 {
		b = appendHex(append(b, "=0x"...), a.Number(), 0)
	}
	return b
}

// aligned lines up tab-separated cells. Escaped text holds no tab.
func aligned(cells []byte) []byte {
	var out bytes.Buffer
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	_, _ = w.Write(cells) // a bytes.Buffer cannot fail
	_ = w.Flush()
	var lines []byte
	for line := range bytes.Lines(out.Bytes()) {
		lines = append(append(lines, bytes.TrimRight(line, " \n")...), '\n')
	}
	return lines
}
