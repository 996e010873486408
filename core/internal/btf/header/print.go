package header

import (
	"slices"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/btf"
)

type printer struct {
	*Header
	b []byte
}

// oneLine is the indentation of a declaration that leaves bodies out, and keeps the table's own names.
const oneLine = -1

// maxOneLine cuts such a declaration, which prototypes that share their parameters can make exponentially long.
const maxOneLine = 1024

func (p *printer) put(text string) { p.b = append(p.b, text...) }

func (p *printer) putNumber(n uint64) { p.b = strconv.AppendUint(p.b, n, 10) }

func (p *printer) startLine(indent int) {
	p.b = append(p.b, '\n')
	for range indent {
		p.b = append(p.b, '\t')
	}
}

func (p *printer) nameOf(id btf.ID) string {
	if p.isRenamed != nil && p.isRenamed[id] && p.ofType[id] != "" {
		return p.ofType[id]
	}
	return p.table.Name(id)
}

func keyword(t btf.Type) string {
	return [...]string{btf.Struct: "struct", btf.Union: "union", btf.Enum: "enum"}[btf.TagKind(t)]
}

func (p *printer) putTag(id btf.ID) {
	if p.put(keyword(p.table.Type(id))); p.nameOf(id) != "" {
		p.put(" ")
		p.put(p.nameOf(id))
	}
}

func (p *printer) declareAll() {
	for _, id := range p.declarations {
		p.putTag(id)
		p.put(";\n")
	}
	p.put("\n")
}

func (p *printer) declareKfuncs() {
	if len(p.kfuncs) == 0 {
		return
	}
	p.put(kfuncPrologue + "#ifndef BPF_NO_KFUNC_PROTOTYPES\n")
	for _, f := range p.kfuncs {
		if p.put("extern "); f.isFastcall {
			p.put("__bpf_fastcall ")
		}
		p.declare(p.table.Type(f.id).Target(), identifier(p.table.Name(f.id), "__unnamed"), 0)
		p.put(" __weak __ksym;\n")
	}
	p.put("#endif\n\n")
}

func (p *printer) define(id btf.ID) {
	if typ := p.table.Type(id); typ.Kind() == btf.Typedef {
		p.put("typedef ")
		p.declare(typ.Target(), p.nameOf(id), 0)
	} else {
		p.putTag(id)
		p.putBody(id, 0)
	}
	p.put(";\n\n")
}

// declare writes a declaration. C puts the innermost type first, pointers before the name, and arrays and parameters after it.
func (p *printer) declare(id btf.ID, name string, indent int) {
	var buffer [8]btf.ID
	chain := buffer[:0] // from the outermost type inwards
	for typ := p.table.Type(id); isDerived(typ.Kind()) && len(chain) < btf.MaxDepth; typ = p.table.Type(id) {
		if chain = append(chain, id); typ.Kind() == btf.Array {
			id = typ.Element()
		} else {
			id = typ.Target()
		}
	}
	rest := p.putQualifiers(chain)
	p.putSpecifier(id, indent)
	for rest = p.putTypeTags(chain, rest); len(rest) > 0; {
		last := len(rest) - 1
		kind, inner := p.table.Type(rest[last]).Kind(), rest
		if rest = rest[:last]; kind == btf.Pointer {
			p.putAfterWord("*")
			rest = p.putTypeTags(inner[:last], p.putQualifiers(rest))
		} else if (kind == btf.Array || kind == btf.FuncProto) && p.isPointedTo(rest) {
			p.putAfterWord("(")
		}
	}
	if name != "" {
		p.putAfterWord(name)
	}
	for i, link := range chain {
		if typ := p.table.Type(link); typ.Kind() == btf.Array || typ.Kind() == btf.FuncProto {
			p.putSuffix(typ, p.isPointedTo(chain[:i]), indent)
		}
	}
}

func isDerived(kind btf.Kind) bool {
	return kind == btf.Pointer || kind == btf.Array || kind == btf.FuncProto || kind.IsModifier() && kind != btf.Typedef
}

// putAfterWord adds a space first, unless the text so far ends in punctuation that needs none.
func (p *printer) putAfterWord(text string) {
	if n := len(p.b); n > 0 && !strings.ContainsRune("*( \t\n", rune(p.b[n-1])) {
		p.b = append(p.b, ' ')
	}
	p.put(text)
}

// withoutModifiers drops those at the inner end of a chain.
func (p *printer) withoutModifiers(chain []btf.ID) []btf.ID {
	for len(chain) > 0 && p.table.Type(chain[len(chain)-1]).Kind().IsModifier() {
		chain = chain[:len(chain)-1]
	}
	return chain
}

func (p *printer) isPointedTo(outer []btf.ID) bool {
	outer = p.withoutModifiers(outer)
	return len(outer) > 0 && p.table.Type(outer[len(outer)-1]).Kind() == btf.Pointer
}

// putQualifiers writes those at the inner end of a chain, and returns the rest of it. A qualifier of an array is never at that
// end, and is left out: compilers give it to the elements too.
func (p *printer) putQualifiers(chain []btf.ID) (rest []btf.ID) {
	rest = p.withoutModifiers(chain)
	var written [btf.KindCount]bool
	for _, id := range chain[len(rest):] {
		kind := p.table.Type(id).Kind()
		// restrict changes no layout, and is an error on a typedef that clang does not see as a pointer.
		if (kind == btf.Const || kind == btf.Volatile) && !written[kind] {
			written[kind] = true
			p.putAfterWord([...]string{btf.Const: "const", btf.Volatile: "volatile"}[kind])
		}
	}
	return rest
}

// putTypeTags writes those of the modifiers between the end of rest and the end of chain, innermost first, and returns rest.
func (p *printer) putTypeTags(chain, rest []btf.ID) []btf.ID {
	for _, id := range slices.Backward(chain[len(rest):]) {
		if typ := p.table.Type(id); typ.Kind() == btf.TypeTag && !typ.Flag() {
			p.putAfterWord(`__attribute__((btf_type_tag("` + identifier(p.table.Name(id), "_") + `")))`)
		} else if typ.Kind() == btf.TypeTag && isAttribute(p.table.Name(id)) {
			p.putAfterWord("__attribute__((" + p.table.Name(id) + "))")
		}
	}
	return rest
}

// isAttribute accepts a word, alone or with one word in parentheses. Any other text from the file must not become C.
func isAttribute(text string) bool {
	word, argument, hasArgument := strings.Cut(text, "(")
	argument, isClosed := strings.CutSuffix(argument, ")")
	return word != "" && hasArgument == isClosed && strings.Map(replaceOther, word+argument) == word+argument
}

func (p *printer) putSuffix(typ btf.Type, isPointedTo bool, indent int) {
	if isPointedTo {
		p.put(")")
	}
	if typ.Kind() == btf.Array {
		p.put("[")
		p.putNumber(uint64(typ.Count()))
		p.put("]")
		return
	}
	if p.put("("); typ.Len() == 0 {
		p.put("void")
	}
	for i := range typ.Len() {
		switch {
		case i == 0 && typ.Len() == 1 && typ.Parameter(0) == 0: // a function without a prototype
		case typ.Parameter(i) == 0 || indent == oneLine && len(p.b) > maxOneLine:
			p.put("...)")
			return
		case indent == oneLine:
			p.declare(typ.Parameter(i), p.table.String(typ.ItemName(i)), indent)
		default: // without its name, which could hide a typedef from the later parameters
			p.declare(typ.Parameter(i), "", indent)
		}
		if i < typ.Len()-1 {
			p.put(", ")
		}
	}
	p.put(")")
}

func (p *printer) putSpecifier(id btf.ID, indent int) {
	p.putAfterWord("")
	switch typ := p.table.Type(id); {
	case typ.Kind() == btf.Typedef || indent == oneLine && (typ.Kind() == btf.Int || typ.Kind() == btf.Float):
		p.put(p.nameOf(id))
	case typ.Kind() == btf.Int || typ.Kind() == btf.Float:
		p.putNumberType(id, typ)
	case btf.TagKind(typ) == btf.Void:
		p.put("void")
	case p.nameOf(id) != "":
		p.putTag(id)
	case indent == oneLine:
		p.put(keyword(typ) + " {...}")
	default:
		p.put(keyword(typ))
		p.putBody(id, indent)
	}
}
