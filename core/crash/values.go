package crash

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/crash/internal/expression"
	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/internal/typegraph"
)

// Limits on what is shown of one variable.
const (
	maxString   = 200
	maxElements = 16
	maxMembers  = 256
)

// object is where a value's bytes are. A member is an offset into the pieces of the whole.
type object struct {
	*scope
	pieces []expression.Piece
	offset uint64
	// size is that of the whole, which says which bytes of a register it has.
	size uint64
}

func (o object) lost(err error) object {
	o.pieces = []expression.Piece{{Err: err}}
	return o
}

func (o object) at(address uint64) object {
	return object{scope: o.scope, pieces: []expression.Piece{{Kind: expression.InMemory, Number: address}}}
}

// bytes returns the first size bytes of the object, if every one is known.
func (o object) bytes(size uint64) (data []byte, err error) {
	from := o.offset
	for _, piece := range o.pieces {
		pieceSize := cmp.Or(piece.Size, max(o.size, from+size))
		if from >= pieceSize {
			from -= pieceSize
			continue
		}
		part, err := o.readPiece(piece, pieceSize, from, min(size-uint64(len(data)), pieceSize-from))
		if data, from = append(data, part...), 0; err != nil || uint64(len(data)) == size {
			return data, err
		}
	}
	return nil, expression.ErrOptimisedOut
}

func (o object) readPiece(piece expression.Piece, pieceSize, from, size uint64) ([]byte, error) {
	whole, number, width := piece.Bytes, piece.Number, uint64(8)
	switch piece.Kind {
	case expression.Nowhere:
		return nil, piece.Err
	case expression.InMemory:
		return o.Memory(piece.Number+from, size)
	case expression.InRegister:
		var err error
		if number, err = o.Register(piece.Number); err != nil {
			return nil, err
		}
		width = o.wordSize()
		fallthrough
	case expression.Computed:
		whole = o.core.ELF.Order.Append(nil, int(min(pieceSize, width)), number)
	}
	if from+size > uint64(len(whole)) {
		return nil, errors.New("its location describes only a part of it")
	}
	return whole[from : from+size], nil
}

// printer spells values by their types.
type printer struct {
	*scope
	graph *typegraph.Graph
	order cursor.Order
}

func newPrinter(s *scope) *printer {
	return &printer{s, typegraph.FromDWARF(s.Module.File.ABI().PointerSize, s.crash.env.Meter).NewGraph(), s.core.ELF.Order}
}

// variable describes a whole variable: its value, and one level of members.
func (p *printer) variable(name string, typ dwarf.DIE, o object) Variable {
	t := describe(p.graph.Of(typ))
	o.size = t.size
	v := p.member(name, t, o)
	if t.isPointer() {
		address, err := p.number(o, t.size)
		if t, o = describe(t.Target()), o.at(address); err != nil || len(p.read(address, 1)) == 0 {
			return v
		}
	}
	if _, isText := p.textFields(t); !isText {
		v.Members = p.members(t, o, 0)
	}
	// Of a struct that is not in memory, each member may be lost.
	if len(v.Members) > 0 && !slices.ContainsFunc(v.Members, func(m Variable) bool { return m.Value != "" }) && v.Value == elided {
		v.Value, v.Unavailable, v.Members = "", v.Members[0].Unavailable, nil
	}
	return v
}

// members includes those of base classes and of unnamed structs and unions, as the language does.
func (p *printer) members(t valueType, o object, depth int) (members []Variable) {
	const maxDepth = 16
	for _, m := range t.members() {
		inner, part := describe(m.Type()), o
		part.offset += m.Value / 8
		switch {
		case len(members) >= maxMembers:
			return append(members, Variable{Name: "...", Unavailable: fmt.Sprintf("only %d members are shown", maxMembers)})
		case m.Is(typegraph.Computed):
			unplaced := o.lost(errors.New("its place is computed at run time"))
			members = append(members, p.member(cmp.Or(m.Name, inner.spelling), inner, unplaced))
		case m.Name == "" && depth < maxDepth:
			p.crash.env.Meter.Spend(maxMembers * maxMembers)
			members = append(members, p.members(inner, part, depth+1)...)
		case m.Width != 0:
			members = append(members, p.member(m.Name, inner, p.bitField(part, m, inner)))
		default:
			members = append(members, p.member(m.Name, inner, part))
		}
	}
	return members
}

// bitField turns the bits of a member into a value of its whole type.
func (p *printer) bitField(o object, m typegraph.Item, t valueType) object {
	size := (m.Value%8 + uint64(m.Width) + 7) / 8
	if size > 8 {
		return o.lost(errors.New("the bit-field spans more than 8 bytes"))
	}
	number, err := p.number(o, size)
	if err != nil {
		return o.lost(err)
	}
	shift := m.Value % 8
	if p.order == cursor.BigEndian {
		shift = 8*size - shift - uint64(m.Width)
	}
	if number = number >> shift & (1<<m.Width - 1); t.isSigned {
		number = uint64(cursor.SignExtend(number, int(m.Width)))
	}
	return object{scope: o.scope, pieces: []expression.Piece{{Kind: expression.Computed, Number: number}}, size: t.size}
}

func (p *printer) member(name string, t valueType, o object) Variable {
	text, err := p.spell(t, o)
	if err != nil {
		return Variable{Name: name, Type: t.spelling, Unavailable: err.Error()}
	}
	return Variable{Name: name, Type: t.spelling, Value: text}
}

func (p *printer) number(o object, size uint64) (uint64, error) {
	if size == 0 || size > 8 {
		return 0, errUnshown
	}
	data, err := o.bytes(size)
	return p.order.Uint(data), err
}

// elided stands for a struct or an array below the level that is shown.
const elided = "{...}"

var errUnshown = errors.New("values of this type are not shown")

func (p *printer) spell(t valueType, o object) (string, error) {
	if len(o.pieces) == 1 && o.pieces[0].Kind == expression.Nowhere {
		return "", o.pieces[0].Err
	}
	switch {
	case t.isPointer():
		return p.pointer(t, o)
	case t.Kind == typegraph.Array:
		return p.array(t, o)
	case t.Kind.IsRecord():
		if fields, ok := p.textFields(t); ok {
			return p.countedText(fields, o)
		}
		return elided, nil
	case t.Kind == typegraph.Base && t.size == 16 && t.Encoding != dwarf.EncodingFloat:
		return p.wideInteger(t, o)
	case t.Kind != typegraph.Base && t.Kind != typegraph.Enum:
		return "", errUnshown
	}
	number, err := p.number(o, t.size)
	if err != nil {
		return "", err
	}
	return spellScalar(t, number)
}

func spellScalar(t valueType, number uint64) (string, error) {
	text := strconv.FormatUint(number, 10)
	if t.isSigned {
		text = strconv.FormatInt(cursor.SignExtend(number, 8*int(t.size)), 10)
	}
	switch {
	case t.Kind == typegraph.Enum:
		for _, enumerator := range t.Items() {
			if (enumerator.Value^number)<<(64-8*t.size) == 0 {
				return enumerator.Name, nil
			}
		}
	case t.Encoding == dwarf.EncodingFloat && t.size == 4:
		return strconv.FormatFloat(float64(math.Float32frombits(uint32(number))), 'g', -1, 32), nil
	case t.Encoding == dwarf.EncodingFloat && t.size == 8:
		return strconv.FormatFloat(math.Float64frombits(number), 'g', -1, 64), nil
	case t.Encoding == dwarf.EncodingBoolean && number <= 1:
		return strconv.FormatBool(number == 1), nil
	case (t.isCharacter() && number < 0x80 || t.Encoding == dwarf.EncodingUTF) && strconv.IsPrint(rune(number)):
		return text + " " + strconv.QuoteRune(rune(number)), nil
	case !t.isInteger():
		return "", errUnshown
	}
	return text, nil
}

func (p *printer) wideInteger(t valueType, o object) (string, error) {
	data, err := o.bytes(t.size)
	if err != nil || !t.isInteger() {
		return "", cmp.Or(err, errUnshown)
	}
	if p.order == cursor.LittleEndian {
		slices.Reverse(data)
	}
	n := new(big.Int).SetBytes(data)
	if t.isSigned && data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*t.size)))
	}
	return n.String(), nil
}

// pointer adds the text or the function that an address leads to, and the value that a reference stands for.
func (p *printer) pointer(t valueType, o object) (string, error) {
	address, err := p.number(o, t.size)
	if err != nil {
		return "", err
	}
	text, target := fmt.Sprintf("%#x", address), describe(t.Target())
	switch m := p.moduleAt(address); {
	case address == 0 || target.Kind == typegraph.Void:
	case target.isCharacter():
		if content, isWhole := p.text(address, maxString); content != "" || isWhole {
			text += " " + quote(content, isWhole)
		}
	case target.Kind == typegraph.Function && m != nil && m.File != nil:
		if name, offset := m.File.SymbolAt(address&^p.machine.ModeBits - m.bias); name != "" && offset == 0 {
			text += " <" + name + ">"
		}
	case t.Kind != typegraph.Pointer && !target.isPointer() && !target.Kind.IsRecord():
		if value, err := p.spell(target, o.at(address)); err == nil {
			text = "@" + text + ": " + value
		}
	}
	return text, nil
}

func quote(text string, isWhole bool) string {
	if isWhole {
		return strconv.Quote(text)
	}
	return strconv.Quote(text) + "..."
}

func (p *printer) array(t valueType, o object) (string, error) {
	element := describe(t.Target())
	if element.size == 0 || t.size == 0 || len(t.Items()) != 1 || element.Kind == typegraph.Array || element.Kind.IsRecord() {
		return elided, nil
	}
	if element.isCharacter() {
		data, err := o.bytes(min(t.size, maxString))
		text, _, isEnded := bytes.Cut(data, []byte{0})
		return quote(string(text), isEnded || t.size <= maxString), err
	}
	var parts []string
	for i := range min(t.size/element.size, maxElements) {
		part := o
		part.offset += i * element.size
		text, err := p.spell(element, part)
		if err != nil {
			return "", err
		}
		parts = append(parts, text)
	}
	if t.size/element.size > maxElements {
		parts = append(parts, "...")
	}
	return "{" + strings.Join(parts, ", ") + "}", nil
}

// textFields returns the pointer and the length of Rust's &str, or of Go's string.
func (p *printer) textFields(t valueType) ([]typegraph.Item, bool) {
	if t.Name != "&str" && (t.Name != "string" || t.Language() != dwarf.Go) {
		return nil, false
	}
	fields := t.members()
	return fields, len(fields) == 2
}

func (p *printer) countedText(fields []typegraph.Item, o object) (string, error) {
	var numbers [2]uint64
	for i, field := range fields {
		part := o
		part.offset += field.Value / 8
		var err error
		if numbers[i], err = p.number(part, p.wordSize()); err != nil {
			return "", err
		}
	}
	data, err := p.Memory(numbers[0], min(numbers[1], maxString))
	return quote(string(data), numbers[1] <= maxString), err
}
