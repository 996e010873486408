package typegraph

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
)

// maxSpellingSteps bounds the types that one spelling visits. Function types
// that share their parameters' types can make a spelling exponentially long.
const maxSpellingSteps = 4 * MaxDepth

// speller writes one type as a language would. Any language but C, Go and Rust is spelled as C++.
type speller struct {
	language dwarf.Language
	steps    int
}

func (s *speller) spend() bool {
	s.steps++
	return s.steps <= maxSpellingSteps
}

// Spelling is a C declaration with its name left out: Specifier Left NAME Right.
type Spelling struct{ Specifier, Left, Right string }

func (p Spelling) String() string {
	if p.Left == "" && !strings.HasPrefix(p.Right, "(") {
		return p.Specifier + p.Right
	}
	return p.Specifier + " " + strings.TrimSuffix(p.Left, " ") + p.Right
}

// bind adds array bounds or parameters. It puts a pointer in parentheses first, or C would read it as part of the element or result.
func (p *Spelling) bind(suffix string) {
	if p.Left != "" && p.Left[0] != '(' {
		p.Left, p.Right = "("+p.Left, p.Right+")"
	}
	p.Right += suffix
}

// Spell writes a type for a reader, as the source in a language has it.
func (t *Type) Spell(language dwarf.Language) Spelling {
	const stepCost = 64
	s := speller{language: language}
	spelling := s.spell(t)
	t.graph.Meter.Spend(s.steps * stepCost)
	return spelling
}

// qualifierWords has no word for a type tag, which is left out.
var qualifierWords = [TypeTag + 1]string{
	Const: "const ", Volatile: "volatile ", Restrict: "restrict ", Atomic: "_Atomic ", Shared: "shared ", Packed: "packed ",
	PointerAuth: "__ptrauth ",
}

// spell works from the outermost type inwards, as a C declarator is read.
func (s *speller) spell(t *Type) (p Spelling) {
	qualifiers, isRust, isGo := "", s.language == dwarf.Rust, s.language == dwarf.Go
	for ; t.Kind != Void && s.spend(); t = t.Target() {
		switch {
		case t.Name != "" && !t.Kind.IsScoped() && t.Kind != TypeTag && (t.Kind != Pointer || isRust || isGo):
			p.Specifier = qualifiers + t.Name
			return p
		case t.Kind.IsQualifier():
			if word := qualifierWords[t.Kind]; !strings.Contains(qualifiers, word) {
				qualifiers += word
			}
		case isRust && t.Kind == Array:
			p.Specifier = "[" + s.spell(t.Target()).String() + "; " + strings.Trim(s.bounds(t), "[]") + "]"
			return p
		case isRust && t.Kind == Pointer:
			p.Specifier = "*const " + s.spell(t.Target()).String()
			return p
		case isGo && t.Kind == Array: // gccgo, unlike gc, names none of these
			qualifiers += s.bounds(t)
		case isGo && t.Kind == Pointer:
			qualifiers += "*"
		case isGo && t.Kind == Function:
			qualifiers += "func" + s.parameters(t) + " "
		case t.Kind == Array && t.Is(Vector):
			qualifiers += "vector(" + strings.Trim(s.bounds(t), "[]") + ") "
		case t.Kind == Array:
			p.bind(s.bounds(t))
		case t.Kind == Subrange && t.Target().Kind != Void: // spelled as the type that it is a part of
		case t.Kind == Set:
			qualifiers += "set of "
		case t.Kind == Function:
			p.bind(s.parameters(t))
		case t.Kind.IsPointer():
			p.Left, qualifiers = s.pointer(t)+qualifiers+p.Left, ""
		default:
			p.Specifier = qualifiers + s.named(t)
			return p
		}
	}
	if p.Specifier = qualifiers + "void"; t.Kind != Void {
		p.Specifier = "..."
	}
	return p
}

func (s *speller) pointer(t *Type) string {
	switch t.Kind {
	case Reference:
		return "&"
	case RvalueReference:
		return "&&"
	case MemberPointer:
		class, _ := t.DIE.Follow(dwarf.AttrContainingType)
		return s.spell(t.graph.Of(class)).String() + "::*"
	}
	return "*"
}

func (s *speller) named(t *Type) string {
	switch name := s.qualified(t); {
	case name == "" && t.Kind == String && t.Is(Sized):
		return fmt.Sprintf("character(%d)", t.Size)
	case name == "" && t.Kind == String:
		return "character(*)"
	case t.Kind.IsTagged() && (name == "" || s.language == dwarf.C):
		return t.Kind.Keyword() + " " + cmp.Or(name, "{...}")
	default:
		return cmp.Or(name, "{...}")
	}
}

func (s *speller) bounds(array *Type) string {
	var text []byte
	for _, dimension := range array.Items() {
		if !s.spend() {
			break
		}
		if text = append(text, '['); dimension.Is(Computed) {
			text = append(text, '*')
		} else if !dimension.Is(Unbounded) {
			text = strconv.AppendUint(text, dimension.Value, 10)
		}
		text = append(text, ']')
	}
	return string(text)
}

func (s *speller) parameters(function *Type) string {
	var list []string
	for _, it := range function.Items() {
		switch {
		case !s.spend():
			return "(...)"
		case it.Role == Parameter && !it.Is(Artificial):
			list = append(list, s.spell(it.Type()).String())
		case it.Role == Ellipsis && (len(list) > 0 || s.language != dwarf.C):
			list = append(list, "...")
		}
	}
	if len(list) == 0 && function.Is(Prototyped) && s.language == dwarf.C {
		return "(void)"
	}
	return "(" + strings.Join(list, ", ") + ")"
}

// ownName is the name without scopes. clang's -gsimple-template-names leaves
// the arguments out of an instance's name, so they are put back.
func (s *speller) ownName(t *Type) string {
	language := t.Language()
	hasTemplates := language != dwarf.C && language != dwarf.Go && language != dwarf.Rust
	if t.Name == "" || !hasTemplates || !t.Kind.IsRecord() || !t.DIE.HasChildren || strings.HasSuffix(t.Name, ">") {
		return t.Name
	}
	arguments, isTemplate := s.templateArguments(nil, t.graph, t.DIE)
	if !isTemplate {
		return t.Name
	}
	list := strings.Join(arguments, ", ")
	if strings.HasSuffix(list, ">") {
		list += " "
	}
	return t.Name + "<" + list + ">"
}

func (s *speller) templateArguments(list []string, g *Graph, d dwarf.DIE) (_ []string, isTemplate bool) {
	for child := range d.Children() {
		if !s.spend() {
			return append(list, "..."), isTemplate
		}
		switch child.Tag {
		case dwarf.TagTemplateTypeParameter:
			list = append(list, s.spell(g.TypeOf(child)).String())
		case dwarf.TagTemplateValueParameter:
			list = append(list, valueArgument(g, child))
		case dwarf.TagGNUTemplateParameterPack:
			list, _ = s.templateArguments(list, g, child)
		case dwarf.TagGNUTemplateTemplateParam:
			list = append(list, child.Text(dwarf.AttrGNUTemplateName))
		default:
			return list, isTemplate // clang puts them before the members
		}
		isTemplate = true
	}
	return list, isTemplate
}

func valueArgument(g *Graph, parameter dwarf.DIE) string {
	v, _ := parameter.Find(dwarf.AttrConstValue)
	if g.TypeOf(parameter).Underlying().Encoding == dwarf.EncodingBoolean {
		return strconv.FormatBool(v.Raw != 0)
	} else if v.Form == dwarf.FormSdata {
		return fmt.Sprint(v.Signed())
	}
	return fmt.Sprint(v.Raw)
}
