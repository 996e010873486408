package typegraph

import (
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

// The graph does not store what few callers ask for. These methods read it from a type's entry, and BTF has none of it.

// DeclaredAt returns the place in the source, or "" and 0.
func (t *Type) DeclaredAt() (path string, line uint64) {
	if !t.DIE.Valid() {
		return "", 0
	}
	if owner, file, ok := t.DIE.Inherited(dwarf.AttrDeclFile); ok {
		if table, _ := owner.Unit.LineTable(); table != nil {
			path, _ = table.Path(file.Raw)
		}
	}
	_, v, _ := t.DIE.Inherited(dwarf.AttrDeclLine)
	return path, v.Raw
}

// IsFromClang reports whether that compiler described the type.
func (t *Type) IsFromClang() bool {
	return t.DIE.Valid() && strings.Contains(t.DIE.Unit.Info().Producer, "clang")
}

// IsObjectiveC reports whether the type is a class of that language.
func (t *Type) IsObjectiveC() bool { return t.DIE.Valid() && t.DIE.Has(dwarf.AttrAPPLERuntimeClass) }

// HasConstructor reports whether a record has a constructor or a destructor that is neither defaulted nor deleted.
// Compilers describe an implicit one only if it is not trivial.
func (t *Type) HasConstructor() bool {
	if t.Items(); !t.Is(hasMethods) {
		return false
	}
	class := BareName(t.Name)
	for child := range t.DIE.Children() {
		if child.Tag == dwarf.TagSubprogram && !child.Has(dwarf.AttrDefaulted) && !child.Has(dwarf.AttrDeleted) {
			if name := strings.TrimPrefix(child.Text(dwarf.AttrName), "~"); strings.HasPrefix(name, class) && BareName(name) == class {
				return true
			}
		}
	}
	return false
}

// EnumeratorText spells the value of one of an enum's items in decimal.
func (t *Type) EnumeratorText(it *Item) string {
	switch {
	case it.Is(wideValue):
		return wideText(t.graph.wide[it.Width], t.hasSign())
	case it.Is(signedValue):
		return strconv.FormatInt(int64(it.Value), 10)
	}
	return strconv.FormatUint(it.Value, 10)
}

// hasSign is IsSigned through aliases, and through an enum that leaves it to its underlying type.
func (t *Type) hasSign() bool {
	if t = t.Underlying(); t.Kind == Enum && t.Encoding == 0 {
		t = t.Target().Underlying()
	}
	return t.IsSigned()
}

// Selector spells the value of a variant part's discriminant that selects one of its variants. It is "" for the default one.
func (t *Type) Selector(variant *Type) string {
	v, ok := variant.DIE.Find(dwarf.AttrDiscrValue)
	if !ok && variant.DIE.Has(dwarf.AttrDiscrList) {
		return "several"
	} else if !ok {
		return ""
	}
	typ, width := t.graph.void(), uint64(0)
	if discriminant, ok := t.DIE.Follow(dwarf.AttrDiscr); ok {
		typ = t.graph.TypeOf(discriminant).Underlying()
		if width, ok = discriminant.Constant(dwarf.AttrBitSize); !ok {
			width = 8 * typ.Size
		}
	}
	if n := wideNumber(variant.DIE.Unit, v); n != nil {
		return wideText(n, typ.IsSigned())
	} else if typ.IsSigned() && width > 0 && width <= 64 {
		return strconv.FormatInt(cursor.SignExtend(uint64(v.Signed()), int(width)), 10)
	}
	return strconv.FormatUint(v.Raw, 10)
}

const wideBits = 128

// wideNumber returns nil unless a value has 128 bits, which compilers write as a block.
func wideNumber(u *dwarf.Unit, v dwarf.Value) *big.Int {
	if _, isNarrow := v.Constant(); isNarrow || 8*len(u.Bytes(v)) != wideBits {
		return nil
	}
	block := slices.Clone(u.Bytes(v))
	if u.Order == cursor.LittleEndian {
		slices.Reverse(block)
	}
	return new(big.Int).SetBytes(block)
}

func wideText(n *big.Int, hasSign bool) string {
	if hasSign && n.Bit(wideBits-1) == 1 {
		n = new(big.Int).Sub(n, new(big.Int).Lsh(big.NewInt(1), wideBits))
	}
	return n.String()
}
