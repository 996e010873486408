package types

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
)

// maxSpellingSteps bounds the entries that one spelling visits. Function types
// that share their parameters' types can make a spelling exponentially long.
const maxSpellingSteps = 4 * MaxDepth

// speller writes one type as its language would.
type speller struct {
	catalog  *Catalog
	language Language
	steps    int
}

func (s *speller) spend() bool {
	s.steps++
	return s.steps <= maxSpellingSteps
}

// spelling is a C declaration with its name left out: specifier left NAME right.
type spelling struct{ specifier, left, right string }

func (p spelling) String() string {
	if p.left == "" && !strings.HasPrefix(p.right, "(") {
		return p.specifier + p.right
	}
	return p.specifier + " " + strings.TrimSuffix(p.left, " ") + p.right
}

// bind adds array bounds or parameters. It puts a pointer in parentheses first, or C would read it as part of the element or result.
func (p *spelling) bind(suffix string) {
	if p.left != "" && p.left[0] != '(' {
		p.left, p.right = "("+p.left, p.right+")"
	}
	p.right += suffix
}

// spell works from the outermost type inwards, as a C declarator is read.
func (s *speller) spell(d dwarf.DIE) (p spelling) {
	qualifiers := ""
	for ; d.Valid() && s.spend(); d = typeOf(d) {
		if d.Has(dwarf.AttrName) && !isScoped(d.Tag) && (d.Tag != dwarf.TagPointerType || s.language == Rust || s.language == Go) {
			p.specifier = qualifiers + d.Name()
			return p
		}
		if word := qualifier(d.Tag); word != "" {
			if !strings.Contains(qualifiers, word) {
				qualifiers += word
			}
			continue
		}
		switch {
		case s.language == Rust && d.Tag == dwarf.TagArrayType:
			p.specifier = "[" + s.spell(typeOf(d)).String() + "; " + strings.Trim(s.bounds(d), "[]") + "]"
			return p
		case s.language == Rust && d.Tag == dwarf.TagPointerType:
			p.specifier = "*const " + s.spell(typeOf(d)).String()
			return p
		case s.language == Go && d.Tag == dwarf.TagArrayType: // gccgo, unlike gc, names none of these
			qualifiers += s.bounds(d)
		case s.language == Go && d.Tag == dwarf.TagPointerType:
			qualifiers += "*"
		case s.language == Go && d.Tag == dwarf.TagSubroutineType:
			qualifiers += "func" + s.parameters(d) + " "
		case d.Tag == dwarf.TagArrayType && d.Flag(dwarf.AttrGNUVector):
			qualifiers += "vector(" + strings.Trim(s.bounds(d), "[]") + ") "
		case d.Tag == dwarf.TagArrayType:
			p.bind(s.bounds(d))
		case d.Tag == dwarf.TagSubrangeType && d.Has(dwarf.AttrType): // spelled as the type that it is a part of
		case d.Tag == dwarf.TagSetType:
			qualifiers += "set of "
		case d.Tag == dwarf.TagSubroutineType:
			p.bind(s.parameters(d))
		case isPointer(d.Tag):
			p.left, qualifiers = s.pointer(d)+qualifiers+p.left, ""
		default:
			p.specifier = qualifiers + s.named(d)
			return p
		}
	}
	if p.specifier = qualifiers + "void"; d.Valid() {
		p.specifier = "..."
	}
	return p
}

func qualifier(tag dwarf.Tag) string {
	switch tag {
	case dwarf.TagConstType, dwarf.TagImmutableType:
		return "const "
	case dwarf.TagVolatileType:
		return "volatile "
	case dwarf.TagRestrictType:
		return "restrict "
	case dwarf.TagAtomicType:
		return "_Atomic "
	case dwarf.TagSharedType:
		return "shared "
	case dwarf.TagPackedType:
		return "packed "
	case dwarf.TagLLVMPtrauthType:
		return "__ptrauth "
	}
	return ""
}

func isPointer(tag dwarf.Tag) bool {
	isReference := tag == dwarf.TagReferenceType || tag == dwarf.TagRvalueReferenceType
	return isReference || tag == dwarf.TagPointerType || tag == dwarf.TagPtrToMemberType
}

func (s *speller) pointer(d dwarf.DIE) string {
	switch d.Tag {
	case dwarf.TagReferenceType:
		return "&"
	case dwarf.TagRvalueReferenceType:
		return "&&"
	case dwarf.TagPtrToMemberType:
		class, _ := d.Follow(dwarf.AttrContainingType)
		return s.spell(bySignature(class)).String() + "::*"
	}
	return "*"
}

func (s *speller) named(d dwarf.DIE) string {
	name, keyword := s.qualified(d), ""
	if IsRecord(d.Tag) {
		keyword = string(kindOf(d.Tag)) + " "
	} else if d.Tag == dwarf.TagEnumerationType {
		keyword = "enum "
	}
	switch {
	case name == "" && d.Tag == dwarf.TagStringType:
		if size, ok := statedSize(d); ok {
			return fmt.Sprintf("character(%d)", size)
		}
		return "character(*)"
	case name == "":
		return keyword + "{...}"
	case s.language == C:
		return keyword + name
	}
	return name
}

func (s *speller) bounds(array dwarf.DIE) string {
	var text []byte
	for child := range array.Children() {
		if !isDimension(child.Tag) || !s.spend() {
			continue
		}
		text = append(text, '[')
		if count, bound := elementCount(child); bound == fixedBound {
			text = strconv.AppendUint(text, count, 10)
		} else if bound == computedBound {
			text = append(text, '*')
		}
		text = append(text, ']')
	}
	return string(text)
}

func (s *speller) parameters(function dwarf.DIE) string {
	var list []string
	for child := range function.Children() {
		switch {
		case !s.spend():
			return "(...)"
		case child.Tag == dwarf.TagFormalParameter && !child.Flag(dwarf.AttrArtificial):
			list = append(list, s.spell(typeOf(child)).String())
		case child.Tag == dwarf.TagUnspecifiedParameters && (len(list) > 0 || s.language != C):
			list = append(list, "...")
		}
	}
	if len(list) == 0 && function.Flag(dwarf.AttrPrototyped) && s.language == C {
		return "(void)"
	}
	return "(" + strings.Join(list, ", ") + ")"
}

// ownName is the name without scopes. clang's -gsimple-template-names leaves
// the arguments out of an instance's name, so they are put back.
func (s *speller) ownName(d dwarf.DIE) string {
	name := recordName(d)
	if name == "" || !d.HasChildren || !IsRecord(d.Tag) || strings.HasSuffix(name, ">") || languageOf(d) != CPP {
		return name
	}
	arguments, isTemplate := s.templateArguments(nil, d)
	if !isTemplate {
		return name
	}
	list := strings.Join(arguments, ", ")
	if strings.HasSuffix(list, ">") {
		list += " "
	}
	return name + "<" + list + ">"
}

func (s *speller) templateArguments(list []string, d dwarf.DIE) (_ []string, isTemplate bool) {
	for child := range d.Children() {
		switch {
		case !isTemplateParameter(child.Tag):
			return list, isTemplate // clang puts them before the members
		case !s.spend():
			return append(list, "..."), true
		case child.Tag == dwarf.TagTemplateTypeParameter:
			list = append(list, s.spell(typeOf(child)).String())
		case child.Tag == dwarf.TagGNUTemplateParameterPack:
			list, _ = s.templateArguments(list, child)
		case child.Tag == dwarf.TagGNUTemplateTemplateParam:
			list = append(list, child.Text(dwarf.AttrGNUTemplateName))
		default:
			list = append(list, valueArgument(child))
		}
		isTemplate = true
	}
	return list, isTemplate
}

func isTemplateParameter(tag dwarf.Tag) bool {
	return tag == dwarf.TagTemplateTypeParameter || tag == dwarf.TagTemplateValueParameter ||
		tag == dwarf.TagGNUTemplateParameterPack || tag == dwarf.TagGNUTemplateTemplateParam
}

func valueArgument(parameter dwarf.DIE) string {
	v, _ := parameter.Find(dwarf.AttrConstValue)
	if encodingOf(typeOf(parameter)) == encodingBoolean {
		return strconv.FormatBool(v.Raw != 0)
	} else if v.Form == dwarf.FormSdata {
		return fmt.Sprint(v.Signed())
	}
	return fmt.Sprint(v.Raw)
}
