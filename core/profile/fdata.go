package profile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

// An .fdata file has one record on each line:
//
//	PLACE PLACE MISPREDICTED COUNT    a branch, a call or a fall-through
//	PLACE COUNT                       samples, after a line "no_lbr"
//
// A place is KIND NAME OFFSET. Kind 0 has no symbol, 1 and 2 have one, and 3 to 5 are the same for accesses to memory.
const (
	sampledMark = "no_lbr"
	// translatedMark says that a rewritten file was profiled, and its addresses were translated back.
	translatedMark = "boltedcollection"
	unknownName    = "[unknown]"
	// severalName, as a place with no symbol and no count, marks Profile.OfSeveral. BOLT passes over such a record.
	severalName  = "[several-binaries]"
	branchFields = 8
	sampleFields = 4
	memoryFields = 7
)

type fdataReader struct {
	*Profile
	numbers     map[string]int32
	memoryLines int
	// sourceName is that of the last record's source. It is nearly always the next one's too, and mostly the target's.
	sourceName   string
	sourceNumber int32
}

func readFdata(p *Profile, text string) error {
	const shortestRecord, bytesPerSymbol, mostExpected = len("1 a 0 1\n"), 256, 1 << 14
	p.Records = make([]Record, 0, min(strings.Count(text, "\n")+1, len(text)/shortestRecord))
	// Growing the map would hash each long name again.
	symbols := min(len(text)/bytesPerSymbol, mostExpected)
	p.Symbols = make([]Symbol, 0, symbols)
	r := fdataReader{Profile: p, numbers: make(map[string]int32, symbols)}
	var fields []string
	err := eachLine(text, func(line string) error {
		fields = splitFields(fields[:0], line)
		return r.line(fields)
	})
	if r.memoryLines > 0 {
		p.notef("%d memory-access records are ignored", r.memoryLines)
	}
	return err
}

// splitFields cuts a line at the blanks that no backslash escapes. It stops once there are too many for any record.
func splitFields(fields []string, line string) []string {
	start := 0
	for i := 0; i <= len(line) && len(fields) <= branchFields; i++ {
		if i = skipPlain(line, i); i == len(line) || line[i] == ' ' || line[i] == '\t' || line[i] == '\r' {
			if i > start {
				fields = append(fields, line[start:i])
			}
			start = i + 1
		} else if line[i] == '\\' && i+1 < len(line) {
			i++
		}
	}
	return fields
}

// skipPlain returns the index of the next blank, control character or backslash, or else the length of the text.
// It tests eight bytes at a time, since the name of a C++ function has hundreds.
func skipPlain(text string, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64([]byte(text[i : i+8]))
		// Such a byte borrows in one of the subtractions, which sets its high bit.
		if marks := ((word - '!'*ones) | ((word ^ '\\'*ones) - ones)) &^ word & highs; marks != 0 {
			return i + bits.TrailingZeros64(marks)/8
		}
	}
	for i < len(text) && text[i] > ' ' && text[i] != '\\' {
		i++
	}
	return i
}

func (r *fdataReader) line(fields []string) error {
	switch first := strings.TrimPrefix(fields[0], "\uFEFF"); {
	case first == translatedMark:
	case first == sampledMark && len(r.Records) > 0 && !r.Sampled:
		return errors.New("samples (no_lbr) follow branches, and one file cannot contain both")
	case first == sampledMark:
		r.Sampled, r.Event = true, strings.Join(fields[1:], " ")
	case len(fields) == memoryFields && len(first) == 1 && first >= "3" && first <= "5":
		r.memoryLines++
	case r.Sampled && len(fields) != sampleFields:
		return fmt.Errorf("a record of samples has %d fields (kind, name, offset, count), and this is not one: %.60q",
			sampleFields, strings.Join(fields, " "))
	case !r.Sampled && len(fields) != branchFields:
		return fmt.Errorf("a record of .fdata has %d fields, and this is not one: %.60q", branchFields, strings.Join(fields, " "))
	default:
		fields[0] = first
		return r.record(fields)
	}
	return nil
}

func (r *fdataReader) record(fields []string) (err error) {
	record := Record{To: Nowhere()}
	if record.From, err = r.place(fields); err != nil {
		return err
	} else if record.From.Symbol != unknown {
		r.sourceName, r.sourceNumber = fields[1], record.From.Symbol
	}
	if !r.Sampled {
		if record.To, err = r.place(fields[3:]); err != nil {
			return err
		} else if record.Mispredicted, err = parseCount(fields[6]); err != nil {
			return err
		}
	}
	if record.Count, err = parseCount(fields[len(fields)-1]); record.Count > 0 {
		r.Records = append(r.Records, record)
	}
	return err
}

// plainNumber reads a field of lower-case digits that is too short to overflow, in a third of the time that strconv takes.
func plainNumber(text string, base uint64) (n uint64, ok bool) {
	for _, c := range []byte(text) {
		digit := uint64(c - '0')
		if c > '9' {
			digit = uint64(c-'a') + 10
		}
		if digit >= base {
			return 0, false
		}
		n = n*base + digit
	}
	return n, text != "" && len(text) <= 16
}

func parseCount(text string) (uint64, error) {
	if count, ok := plainNumber(text, 10); ok {
		return count, nil
	}
	count, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("the count %.40q is not a number from 0 to %d", text, uint64(math.MaxUint64))
	}
	return count, nil
}

func (r *fdataReader) place(fields []string) (Place, error) {
	kind, name := fields[0], fields[1]
	offset, isPlain := plainNumber(fields[2], 16)
	var err error
	if !isPlain {
		offset, err = elf.ParseHex(fields[2])
	}
	switch {
	case kind != "0" && kind != "1" && kind != "2":
		return Place{}, fmt.Errorf("the kind %.40q is not 0, 1 or 2", kind)
	case err != nil:
		return Place{}, fmt.Errorf("the offset %.40q is not a hexadecimal number", fields[2])
	case kind == "0":
		r.OfSeveral = r.OfSeveral || name == severalName
		return Nowhere(), nil
	case offset > math.MaxUint32:
		return Place{}, fmt.Errorf("the offset %#x is past the limit of %#x", offset, uint32(math.MaxUint32))
	}
	return Place{r.numberOf(name), uint32(offset)}, nil
}

func (r *fdataReader) numberOf(name string) int32 {
	if name == r.sourceName {
		return r.sourceNumber
	}
	number, ok := r.numbers[name]
	if !ok {
		number = int32(len(r.Symbols))
		r.numbers[name], r.Symbols = number, append(r.Symbols, Symbol{Name: unescape(name)})
	}
	return number
}

func unescape(name string) string {
	if !strings.Contains(name, `\`) {
		return name
	}
	var plain []byte
	for i := 0; i < len(name); i++ {
		if name[i] == '\\' && i+1 < len(name) {
			i++
		}
		plain = append(plain, name[i])
	}
	return string(plain)
}

// escape makes a name one field. The format has no way to spell a control character.
func escape(name string) string {
	if name != "" && skipPlain(name, 0) == len(name) && strings.IndexByte(name, 0x7f) < 0 {
		return name
	}
	field := make([]byte, 0, len(name))
	for _, c := range []byte(cmp.Or(name, "?")) {
		if c == ' ' || c == '\\' {
			field = append(field, '\\')
		} else if c < ' ' || c == 0x7f {
			c = '?'
		}
		field = append(field, c)
	}
	return cursor.Borrow(field)
}

// Fdata returns the profile in BOLT's format.
func (p *Profile) Fdata() (whole []byte) {
	p.WriteFdata(func(piece []byte) { whole = append(whole, piece...) })
	return whole
}

// WriteFdata yields the same in pieces, each valid until the next. The text is several times as large as the profile.
func (p *Profile) WriteFdata(write func(piece []byte)) {
	const pieceSize = 128 << 10
	names := make([]string, len(p.Symbols))
	for i, s := range p.Symbols {
		names[i] = escape(s.Name)
	}
	out := make([]byte, 0, 2*pieceSize)
	if p.Sampled {
		out = append(append(out, strings.TrimSpace(sampledMark+" "+strings.Join(strings.Fields(p.Event), " "))...), '\n')
	}
	if p.OfSeveral && p.Sampled {
		out = append(out, "0 "+severalName+" 0 0\n"...)
	} else if p.OfSeveral {
		out = append(out, "0 "+severalName+" 0 0 "+unknownName+" 0 0 0\n"...)
	}
	place := func(at Place) {
		if at.Symbol == unknown {
			out = append(out, "0 "+unknownName...)
		} else {
			out = append(append(out, "1 "...), names[at.Symbol]...)
		}
		out = append(strconv.AppendUint(append(out, ' '), uint64(at.Offset), 16), ' ')
	}
	// BOLT reads signed numbers.
	count := func(n uint64, end byte) { out = append(strconv.AppendUint(out, min(n, math.MaxInt64), 10), end) }
	for _, r := range p.Records {
		if r.Continues {
			continue
		} else if place(r.From); !p.Sampled {
			place(r.To)
			count(r.Mispredicted, ' ')
		}
		if count(r.Count, '\n'); len(out) >= pieceSize {
			write(out)
			out = out[:0]
		}
	}
	write(out)
}
