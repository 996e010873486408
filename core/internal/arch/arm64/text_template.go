package arm64

import (
	"strconv"
	"strings"
)

// expand fills a template from an instruction word. A hole is written in angle brackets. It has a
// kind, then the bits that it reads, highest first, as in 22,15 or 20-12:
//
//	<n4-0>       a decimal number            <g4-0>     the same, but zr for 31
//	<p9-5>       x0 to x30, or sp            <h4-0>     as g, for the next register
//	<u21-16*16>  an unsigned number, scaled  <s20-12>   a signed one
//	<c30|w|x>    one of several texts; if it is "!", the word is no such instruction
//
// It returns "" for a word that is not the template's instruction.
func expand(template string, w uint32) string {
	var out strings.Builder
	for {
		text, rest, found := strings.Cut(template, "<")
		if out.WriteString(text); !found {
			return out.String()
		}
		text, template, _ = strings.Cut(rest, ">")
		if text = fill(text, w); text == "!" {
			return ""
		}
		out.WriteString(text)
	}
}

func fill(hole string, w uint32) string {
	choices := strings.Split(hole[1:], "|")
	bits, times, _ := strings.Cut(choices[0], "*")
	value, width := gather(bits, w)
	scale, _ := strconv.Atoi(times)
	scale = max(scale, 1)
	kind := hole[0]
	if kind == 'h' {
		kind, value = 'g', value+1
	}
	switch {
	case kind == 'c' && value+1 >= len(choices):
		return "!"
	case kind == 'c':
		return choices[value+1]
	case kind == 'g' && value == 31:
		return "zr"
	case kind == 'p' && value == 31:
		return "sp"
	case kind == 'p':
		return "x" + strconv.Itoa(value)
	case kind == 'u':
		return "0x" + strconv.FormatInt(int64(value*scale), 16)
	case kind == 's':
		value -= value >> (width - 1) << width
	}
	return strconv.Itoa(value * scale)
}

func gather(bits string, w uint32) (value, width int) {
	for piece := range strings.SplitSeq(bits, ",") {
		first, last, isRange := strings.Cut(piece, "-")
		high, _ := strconv.Atoi(first)
		low := high
		if isRange {
			low, _ = strconv.Atoi(last)
		}
		size := high - low + 1
		value, width = value<<size|int(w>>low)&(1<<size-1), width+size
	}
	return value, width
}
