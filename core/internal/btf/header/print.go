package header

import (
	"slices"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/internal/typegraph"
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

func (p *printer) nameOf(t *typegraph.Type) string {
	if p.isRenamed != nil && p.isRenamed[t.ID] && p.ofType[t.ID] != "" {
		return p.ofType[t.ID]
	}
	return t.Name
}

func (p *printer) putTag(t *typegraph.Type) {
	if p.put(t.Kind.Keyword()); p.nameOf(t) != "" {
		p.put(" ")
		p.put(p.nameOf(t))
	}
}

func (p *printer) declareAll() {
	for _, t := range p.declarations {
		p.putTag(t)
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
		p.declare(f.prototype, identifier(f.name, "__unnamed"), 0)
		p.put(" __weak __ksym;\n")
	}
	p.put("#endif\n\n")
}

func (p *printer) define(t *typegraph.Type) {
	if t.Kind == typegraph.Typedef {
		p.put("typedef ")
		p.declare(t.Target(), p.nameOf(t), 0)
	} else {
		p.putTag(t)
		p.putBody(t, 0)
	}
	p.put(";\n\n")
}

// declare writes a declaration. C puts the innermost type first, pointers before the name, and arrays and parameters after it.
func (p *printer) declare(t *typegraph.Type, name string, indent int) {
	var buffer [8]*typegraph.Type
	chain := buffer[:0] // from the outermost type inwards
	for ; isDerived(t.Kind) && len(chain) < typegraph.MaxDepth; t = t.Target() {
		chain = append(chain, t)
	}
	rest := p.putQualifiers(chain)
	p.putSpecifier(t, indent)
	for rest = p.putTypeTags(chain, rest); len(rest) > 0; {
		last := len(rest) - 1
		kind, inner := rest[last].Kind, rest
		if rest = rest[:last]; kind == typegraph.Pointer {
			p.putAfterWord("*")
			rest = p.putTypeTags(inner[:last], p.putQualifiers(rest))
		} else if (kind == typegraph.Array || kind == typegraph.Function) && isPointedTo(rest) {
			p.putAfterWord("(")
		}
	}
	if name != "" {
		p.putAfterWord(name)
	}
	for i, link := range chain {
		if link.Kind == typegraph.Array || link.Kind == typegraph.Function {
			p.putSuffix(link, isPointedTo(chain[:i]), indent)
		}
	}
}

func isDerived(kind typegraph.Kind) bool {
	return kind == typegraph.Pointer || kind == typegraph.Array || kind == typegraph.Function || kind.IsQualifier()
}

// putAfterWord adds a space first, unless the text so far ends in punctuation that needs none.
func (p *printer) putAfterWord(text string) {
	if n := len(p.b); n > 0 && !strings.ContainsRune("*( \t\n", rune(p.b[n-1])) {
		p.b = append(p.b, ' ')
	}
	p.put(text)
}

// withoutQualifiers drops those at the inner end of a chain.
func withoutQualifiers(chain []*typegraph.Type) []*typegraph.Type {
	for len(chain) > 0 && chain[len(chain)-1].Kind.IsQualifier() {
		chain = chain[:len(chain)-1]
	}
	return chain
}

func isPointedTo(outer []*typegraph.Type) bool {
	outer = withoutQualifiers(outer)
	return len(outer) > 0 && outer[len(outer)-1].Kind == typegraph.Pointer
}

// putQualifiers writes those at the inner end of a chain, and returns the rest of it. A qualifier of an array is never at that
// end, and is left out: compilers give it to the elements too.
func (p *printer) putQualifiers(chain []*typegraph.Type) (rest []*typegraph.Type) {
	rest = withoutQualifiers(chain)
	var written [typegraph.TypeTag + 1]bool
	for _, t := range chain[len(rest):] {
		kind := t.Kind
		// restrict changes no layout, and is an error on a typedef that clang does not see as a pointer.
		if (kind == typegraph.Const || kind == typegraph.Volatile) && !written[kind] {
			written[kind] = true
			p.putAfterWord([...]string{typegraph.Const: "const", typegraph.Volatile: "volatile"}[kind])
		}
	}
	return rest
}

// putTypeTags writes those of the qualifiers between the end of rest and the end of chain, innermost first, and returns rest.
func (p *printer) putTypeTags(chain, rest []*typegraph.Type) []*typegraph.Type {
	for _, t := range slices.Backward(chain[len(rest):]) {
		if t.Kind == typegraph.TypeTag && !t.Is(typegraph.Attribute) {
			p.putAfterWord(`__attribute__((btf_type_tag("` + identifier(t.Name, "_") + `")))`)
		} else if t.Kind == typegraph.TypeTag && isAttribute(t.Name) {
			p.putAfterWord("__attribute__((" + t.Name + "))")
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

func (p *printer) putSuffix(t *typegraph.Type, isPointedTo bool, indent int) {
	if isPointedTo {
		p.put(")")
	}
	if t.Kind == typegraph.Array {
		p.put("[")
		p.putNumber(t.Items()[0].Value)
		p.put("]")
		return
	}
	if p.put("("); len(t.Items()) == 0 {
		p.put("void")
	}
	for i, parameter := range t.Items() {
		switch {
		case i == 0 && len(t.Items()) == 1 && parameter.Role == typegraph.Ellipsis: // a function without a prototype
		case parameter.Role == typegraph.Ellipsis || indent == oneLine && len(p.b) > maxOneLine:
			p.put("...)")
			return
		case indent == oneLine:
			p.declare(parameter.Type(), parameter.Name, indent)
		default: // without its name, which could hide a typedef from the later parameters
			p.declare(parameter.Type(), "", indent)
		}
		if i < len(t.Items())-1 {
			p.put(", ")
		}
	}
	p.put(")")
}

func (p *printer) putSpecifier(t *typegraph.Type, indent int) {
	p.putAfterWord("")
	switch {
	case t.Kind == typegraph.Typedef || indent == oneLine && t.Kind == typegraph.Base:
		p.put(p.nameOf(t))
	case t.Kind == typegraph.Base:
		p.putNumberType(t)
	case !t.Kind.IsTagged():
		p.put("void")
	case p.nameOf(t) != "":
		p.putTag(t)
	case indent == oneLine:
		p.put(t.Kind.Keyword() + " {...}")
	default:
		p.put(t.Kind.Keyword())
		p.putBody(t, indent)
	}
}
