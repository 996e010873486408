package profile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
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
	const shortestRecord = len("1 a 0 1\n")
	r := fdataReader{Profile: p, numbers: map[string]int32{}}
	p.Records = make([]Record, 0, min(strings.Count(text, "\n")+1, len(text)/shortestRecord))
	var fields []string
	err := eachLine(text, func(line string) error {
		if fields = splitPlainFields(fields[:0], line); fields == nil {
			fields = splitFields(nil, line)
		}
		return r.line(fields)
	})
	if r.memoryLines > 0 {
		p.notef("%d records of accesses to memory are not used", r.memoryLines)
	}
	return err
}

// splitPlainFields is splitFields for a line with only spaces between its fields, and no escapes. It returns nil for any other.
// Names of C++ functions have hundreds of bytes, which it passes several times as fast.
func splitPlainFields(fields []string, line string) []string {
	line = strings.TrimSuffix(line, "\r")
	if strings.IndexByte(line, '\\') >= 0 || strings.IndexByte(line, '\t') >= 0 || strings.IndexByte(line, '\r') >= 0 {
		return nil
	}
	for line != "" && len(fields) <= branchFields {
		end := strings.IndexByte(line, ' ')
		if end < 0 {
			end = len(line)
		}
		if end > 0 {
			fields = append(fields, line[:end])
		}
		line = line[min(end+1, len(line)):]
	}
	return fields
}

// splitFields cuts a line at the blanks that no backslash escapes. It stops once there are too many for any record.
func splitFields(fields []string, line string) []string {
	start := 0
	for i := 0; i <= len(line) && len(fields) <= branchFields; i++ {
		for i < len(line) && line[i] > ' ' && line[i] != '\\' {
			i++
		}
		if i == len(line) || line[i] == ' ' || line[i] == '\t' || line[i] == '\r' {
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

func (r *fdataReader) line(fields []string) error {
	switch first := strings.TrimPrefix(fields[0], "\uFEFF"); {
	case first == translatedMark:
	case first == sampledMark && len(r.Records) > 0 && !r.Sampled:
		return errors.New("samples (no_lbr) follow branches, and one file cannot mix them")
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

func parseCount(text string) (uint64, error) {
	count, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("the count %.40q is not a number from 0 to %d", text, uint64(math.MaxUint64))
	}
	return count, nil
}

func (r *fdataReader) place(fields []string) (Place, error) {
	kind, name := fields[0], fields[1]
	offset, err := elf.ParseHex(fields[2])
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
	const pieceSize = 256 << 10
	prefixes := append(make([]string, 0, 1+len(p.Symbols)), "0 "+unknownName+" ")
	for _, s := range p.Symbols {
		prefixes = append(prefixes, "1 "+escape(s.Name)+" ")
	}
	var out []byte
	if p.Sampled {
		out = append(append(out, strings.TrimSpace(sampledMark+" "+strings.Join(strings.Fields(p.Event), " "))...), '\n')
	}
	if p.OfSeveral && p.Sampled {
		out = append(out, "0 "+severalName+" 0 0\n"...)
	} else if p.OfSeveral {
		out = append(out, "0 "+severalName+" 0 0 "+unknownName+" 0 0 0\n"...)
	}
	place := func(at Place) {
		out = append(strconv.AppendUint(append(out, prefixes[1+at.Symbol]...), uint64(at.Offset), 16), ' ')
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
