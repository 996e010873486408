package itanium

import "strings"

// kind is what the outermost part of a type is, where that changes how a qualifier or a reference is added.
type kind uint8

const (
	plain kind = iota
	constant
	lvalue
	rvalue
	// pack is a template argument that is a list of others.
	pack
)

// component is a type, a prefix or a template argument that can be named again.
type component struct {
	// start and end bound its text or, for a pack, its elements. source is where a type starts in the mangled name.
	start, end, source int
	kind               kind
	// varies marks a part of an expansion's pattern, which has another text each time. A type is then read again.
	varies bool
}

// expansion is the state of a pattern that is written once for each element of a pack.
type expansion struct {
	isExpanding bool
	// index is that of the current element, and count is -1 until the pattern has named its pack.
	index, count int
}

func (s *speller) remember(c component) {
	if c.end, c.varies = len(s.text), s.isExpanding; !s.rereading {
		s.known = append(s.known, c)
	}
}

func (s *speller) rememberPrefix(start int) { s.remember(component{start: start}) }

func (s *speller) repeat(c component) kind {
	if s.text = append(s.text, s.text[c.start:c.end]...); len(s.text) > maxText {
		s.decline()
	}
	return c.kind
}

var builtins = [26]string{
	"signed char", "bool", "char", "double", "long double", "float", "__float128", "unsigned char", "int", "unsigned int", "", "long",
	"unsigned long", "__int128", "unsigned __int128", "", "", "", "short", "unsigned short", "", "void", "wchar_t", "long long", "unsigned long long", "...",
}

var longBuiltins = [26]string{'i' - 'a': "char32_t", 'n' - 'a': "decltype(nullptr)", 's' - 'a': "char16_t", 'u' - 'a': "char8_t"}

func (s *speller) builtin(names *[26]string) {
	if c := s.peek(); isLower(c) && names[c-'a'] != "" {
		s.put(names[c-'a'])
		s.pos++
	} else {
		s.decline()
	}
}

// typ reads a <type>.
func (s *speller) typ() kind {
	if s.depth, s.steps = s.depth+1, s.steps+1; s.depth > maxDepth || s.steps > maxSteps {
		s.decline()
	}
	c := component{start: len(s.text), source: s.pos}
	var isNew bool
	if c.kind, isNew = s.readType(); isNew {
		s.remember(c)
	}
	s.depth--
	return c.kind
}

// readType also reports whether the type is a new candidate for substitution.
func (s *speller) readType() (k kind, isNew bool) {
	start := len(s.text)
	switch c := s.peek(); {
	case c == 'K' || c == 'P' || c == 'R' || c == 'O':
		if s.pos++; c == 'K' && s.peek() == 'K' {
			s.decline()
		}
		return s.modify(c, s.typ()), true
	case c == 'N' || isDigit(c) || strings.HasPrefix(s.mangled[s.pos:], "St"):
		if s.name(false).qualifiers != "" {
			s.decline()
		}
		return plain, true
	case c == 'S':
		k, _ = s.substitution(false)
	case c == 'T':
		if k, isNew = s.templateParameter(), true; s.peek() == 'I' {
			s.rememberPrefix(start)
		}
	case s.take("D"):
		s.builtin(&longBuiltins)
		return plain, false
	default:
		s.builtin(&builtins)
		return plain, false
	}
	if s.peek() == 'I' {
		s.templateArguments(false)
		return plain, true
	}
	return k, isNew
}

// modify adds a qualifier, a pointer or a reference. References collapse, and const does not repeat.
func (s *speller) modify(code byte, inner kind) kind {
	isReference := inner == lvalue || inner == rvalue
	switch {
	case inner == pack || code == 'K' && isReference:
		s.decline()
	case code == 'K':
		if inner != constant {
			s.put(" const")
		}
		return constant
	case code == 'P':
		s.put("*")
	case code == 'O' && !isReference:
		s.put("&&")
		return rvalue
	case code == 'O' || inner == lvalue:
		return inner
	case inner == rvalue:
		s.decline()
	default:
		s.put("&")
		return lvalue
	}
	return plain
}

// sequenceNumber reads what follows an S or a T. The first is written as nothing, and the rest from 0.
func (s *speller) sequenceNumber(base, count int) (number int, ok bool) {
	for first := true; !s.take("_"); first = false {
		digit := strings.IndexByte("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[:base], s.peek())
		if digit < 0 || number > count {
			return 0, false
		} else if s.pos++; !first {
			number = (number - 1) * base
		}
		number += digit + 1
	}
	return number, number < count
}

const charTraits = "<char, std::char_traits<char>"

var abbreviations = [...]struct{ code, short, class, arguments string }{
	{"a", "allocator", "allocator", ""},
	{"b", "basic_string", "basic_string", ""},
	{"s", "string", "basic_string", charTraits + ", std::allocator<char> >"},
	{"i", "istream", "basic_istream", charTraits + " >"},
	{"o", "ostream", "basic_ostream", charTraits + " >"},
	{"d", "iostream", "basic_iostream", charTraits + " >"},
}

// substitution also returns the name that the constructors of a standard class have.
func (s *speller) substitution(isPrefix bool) (_ kind, class string) {
	s.pos++
	for i := 0; i < len(abbreviations) && isLower(s.peek()); i++ {
		if a := &abbreviations[i]; s.take(a.code) {
			if s.put("std::"); isPrefix && (s.peek() == 'C' || s.peek() == 'D') {
				s.put(a.class + a.arguments)
			} else {
				s.put(a.short)
			}
			return plain, a.class
		}
	}
	number, ok := s.sequenceNumber(36, len(s.known))
	if ok && !s.known[number].varies {
		return s.repeat(s.known[number]), ""
	} else if !ok || s.known[number].source == 0 {
		s.decline()
		return plain, ""
	}
	resume, was := s.pos, s.rereading
	s.pos, s.rereading = s.known[number].source, true
	k := s.typ()
	if s.rereading = was; !s.declined {
		s.pos = resume
	}
	return k, ""
}

func (s *speller) templateParameter() kind {
	s.pos++
	number, ok := s.sequenceNumber(10, len(s.arguments))
	if !ok || !s.hasArguments {
		s.decline()
		return plain
	}
	argument := s.arguments[number]
	if argument.kind != pack {
		return s.repeat(argument)
	}
	count := argument.end - argument.start
	if !s.isExpanding || s.count >= 0 && s.count != count {
		s.decline()
	} else if s.count = count; count > 0 {
		return s.repeat(s.elements[argument.start+s.index])
	}
	return plain
}

// expand reads the pattern after Dp.
func (s *speller) expand() {
	if s.isExpanding {
		s.decline()
	}
	start, pattern, was := len(s.text), s.pos, s.rereading
	s.expansion = expansion{isExpanding: true, count: -1}
	s.typ()
	for s.index, s.rereading = 1, true; s.index < s.count && !s.declined; s.index++ {
		s.put(", ")
		s.pos = pattern
		s.typ()
	}
	if s.count < 0 {
		s.decline()
	} else if s.count == 0 {
		s.text = s.text[:start]
	}
	s.isExpanding, s.rereading = false, was
	s.remember(component{kind: pack, start: start})
}

// listItem reads a parameter or a template argument, for a list whose text began at start. An empty pack leaves no comma.
func (s *speller) listItem(start int) component {
	before := len(s.text)
	if before > start {
		s.put(", ")
	}
	c := component{start: len(s.text)}
	switch {
	case s.take("Dp"):
		s.expand()
	case s.take("L"):
		s.literal()
	case s.take("J"):
		c.kind = pack
		s.packElements()
	default:
		c.kind = s.typ()
	}
	if c.end = len(s.text); c.end == c.start {
		s.text = s.text[:before]
	}
	return c
}

func (s *speller) packElements() {
	if s.depth++; s.depth > maxDepth {
		s.decline()
	}
	for start := len(s.text); !s.take("E") && !s.declined; {
		if element := s.listItem(start); s.depth == 1 && !s.hasArguments {
			if s.elements = append(s.elements, element); element.kind == pack {
				s.decline()
			}
		}
	}
	s.depth--
}

func (s *speller) templateArguments(isOwn bool) {
	if s.pos++; isOwn {
		s.arguments = s.arguments[:0]
	}
	s.putBracket('<')
	for start := len(s.text); !s.take("E") && !s.declined; {
		elements := len(s.elements)
		if argument := s.listItem(start); isOwn {
			if argument.kind == pack {
				argument.start, argument.end = elements, len(s.elements)
			}
			s.arguments = append(s.arguments, argument)
		}
	}
	s.putBracket('>')
}

// putBracket keeps two of a kind from reading as a shift.
func (s *speller) putBracket(bracket byte) {
	if n := len(s.text); n > 0 && s.text[n-1] == bracket {
		s.put(" ")
	}
	s.text = append(s.text, bracket)
}

// literal reads a whole number or a truth value.
func (s *speller) literal() {
	const suffixed = "ijlmxy"
	suffix := ""
	switch c := s.peek(); {
	case s.take("b0E"):
		s.put("false")
		return
	case s.take("b1E"):
		s.put("true")
		return
	case c != 0 && strings.IndexByte(suffixed, c) >= 0:
		suffix = [...]string{"", "u", "l", "ul", "ll", "ull"}[strings.IndexByte(suffixed, c)]
		s.pos++
	case c != 0 && strings.IndexByte("defg", c) >= 0:
		s.decline()
	default:
		s.put("(")
		s.typ()
		s.put(")")
	}
	if s.take("n") {
		s.put("-")
	}
	digits := s.takeWhile(isDigit)
	if s.put(digits); digits == "" || !s.take("E") {
		s.decline()
	}
	s.put(suffix)
}
