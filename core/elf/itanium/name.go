// Package itanium spells the C++ names that most programs are made of, as github.com/ianlancetaylor/demangle
// does. That library builds a tree and copies it, which is half the time of a listing with demangled names.
// Here a name is written as it is read, so whatever is not written from left to right is declined: types of
// functions, arrays and members, expressions, and local names. The grammar is section 5.1 of the Itanium C++ ABI.
package itanium

import "strings"

// A name that goes past one of these is declined.
const (
	maxText  = 1 << 15
	maxDepth = 128
	maxSteps = 1 << 13
)

// speller holds the state of one name. Once it has declined, it reads only zeros.
type speller struct {
	mangled  string
	pos      int
	text     []byte
	declined bool

	depth, steps int
	// known holds the candidates for substitution. None is added while some are read again.
	known     []component
	rereading bool
	// arguments are those of the function's template, once it is complete, and elements those of their packs.
	arguments, elements []component
	hasArguments        bool
	expansion
}

// Spell returns the source spelling of a mangled name, or declines.
func Spell(mangled string) (string, bool) {
	if !strings.HasPrefix(mangled, "_Z") {
		return "", false
	}
	s := &speller{mangled: mangled, pos: len("_Z"), text: make([]byte, 0, 3*len(mangled)), known: make([]component, 0, len(mangled)/6)}
	n := s.name(true)
	nameEnd := len(s.text)
	if s.pos == len(mangled) {
		return string(s.text), !s.declined && n.qualifiers == ""
	}
	if s.hasArguments = n.isTemplate; n.isTemplate && !n.isSpecial {
		s.typ()
		s.put(" ")
	}
	resultEnd := len(s.text)
	s.parameters()
	s.put(n.qualifiers)
	for s.peek() == '.' {
		s.cloneSuffix()
	}
	if s.declined || s.pos != len(mangled) {
		return "", false
	}
	return string(s.text[nameEnd:resultEnd]) + string(s.text[:nameEnd]) + string(s.text[resultEnd:]), true
}

func (s *speller) decline() { s.declined, s.pos = true, len(s.mangled) }

func (s *speller) put(text string) { s.text = append(s.text, text...) }

func (s *speller) peek() byte {
	if s.pos < len(s.mangled) {
		return s.mangled[s.pos]
	}
	return 0
}

func (s *speller) take(code string) bool {
	ok := strings.HasPrefix(s.mangled[s.pos:], code)
	if ok {
		s.pos += len(code)
	}
	return ok
}

func (s *speller) takeWhile(holds func(byte) bool) string {
	start := s.pos
	for holds(s.peek()) {
		s.pos++
	}
	return s.mangled[start:s.pos]
}

func isDigit(c byte) bool { return c-'0' < 10 }

func isLower(c byte) bool { return c-'a' < 26 }

func (s *speller) parameters() {
	s.put("(")
	if !s.take("v") {
		for start, more := len(s.text), true; more; more = s.peek() != 0 && s.peek() != '.' {
			s.listItem(start)
		}
	}
	s.put(")")
}

// cloneSuffix reads what a compiler adds to a copy or a part of a function, as in ".constprop.0".
func (s *speller) cloneSuffix() {
	start := s.pos
	if s.pos++; s.takeWhile(func(c byte) bool { return isLower(c) || isDigit(c) || c == '_' }) == "" {
		s.decline()
	}
	for s.peek() == '.' && s.pos+1 < len(s.mangled) && isDigit(s.mangled[s.pos+1]) {
		s.pos++
		s.takeWhile(isDigit)
	}
	s.put(" [clone " + s.mangled[start:s.pos] + "]")
}

// nameFacts is what the rest of a function's spelling needs to know of its name.
type nameFacts struct {
	isTemplate bool
	// isSpecial marks a constructor or destructor, which has no result even in a template.
	isSpecial  bool
	qualifiers string
}

// name reads a <name>. Only the function's own keeps its template arguments.
func (s *speller) name(isOwn bool) (n nameFacts) {
	if s.take("N") {
		return s.nestedName(isOwn)
	}
	start := len(s.text)
	if s.take("St") {
		s.put("std::")
	}
	s.unqualifiedName()
	if n.isTemplate = s.peek() == 'I'; n.isTemplate {
		s.rememberPrefix(start)
		s.templateArguments(isOwn)
	}
	return n
}

func (s *speller) nestedName(isOwn bool) (n nameFacts) {
	if s.take("K") {
		n.qualifiers = " const"
	}
	start, class := len(s.text), ""
	for first := true; !s.declined; first = false {
		c := s.peek()
		if c != 'I' && !first {
			s.put("::")
		}
		isNew := true
		switch {
		case c == 'I' && !first && !n.isTemplate:
			s.templateArguments(isOwn)
		case first && s.take("St"):
			s.put("std")
			isNew = false
		case first && c == 'S':
			_, class = s.substitution(true)
			isNew = false
		case first && c == 'T':
			s.templateParameter()
		case c == 'C' || c == 'D':
			s.special(class)
			n.isSpecial = true
		default:
			class, n.isSpecial = s.unqualifiedName(), false
		}
		if n.isTemplate = c == 'I'; isNew && s.take("E") {
			break
		} else if isNew {
			s.rememberPrefix(start)
		}
	}
	return n
}

// special reads the name of a constructor or a destructor.
func (s *speller) special(class string) {
	code := s.mangled[s.pos:min(s.pos+2, len(s.mangled))]
	if s.pos += len(code); class == "" || len(code) < 2 || !strings.Contains("C1 C2 C3 C4 C5 D0 D1 D2 D4 D5", code) {
		s.decline()
	} else if code[0] == 'D' {
		s.put("~")
	}
	s.put(class)
}

// unqualifiedName returns the identifier, if the name is one and has no tags.
func (s *speller) unqualifiedName() (identifier string) {
	if isLower(s.peek()) {
		s.operator()
	} else {
		s.take("L") // internal linkage
		identifier = s.identifier()
		s.put(identifier)
	}
	for s.take("B") {
		s.put("[abi:" + s.identifier() + "]")
		identifier = ""
	}
	return identifier
}

func (s *speller) identifier() string {
	length := 0
	for ; isDigit(s.peek()) && length < maxText; s.pos++ {
		length = 10*length + int(s.peek()-'0')
	}
	if length == 0 || length > len(s.mangled)-s.pos {
		s.decline()
		return ""
	}
	s.pos += length
	identifier := s.mangled[s.pos-length : s.pos]
	if strings.HasPrefix(identifier, "_GLOBAL__N") {
		return "(anonymous namespace)"
	}
	return identifier
}

// operators has each code, its spelling and a semicolon.
const operators = ";nw new;na new[];dl delete;da delete[];ps+;ng-;ad&;de*;co~;pl+;mi-;ml*;dv/;rm%;an&;or|;eo^;aS=;pL+=;mI-=;mL*=;dV/=;rM%=" +
	";aN&=;oR|=;eO^=;ls<<;rs>>;lS<<=;rS>>=;eq==;ne!=;lt<;gt>;le<=;ge>=;ss<=>;nt!;aa&&;oo||;pp++;mm--;cm,;pm->*;pt->;cl();ix[];"

func (s *speller) operator() {
	code := s.mangled[s.pos:min(s.pos+2, len(s.mangled))]
	_, rest, ok := strings.Cut(operators, ";"+code)
	if s.pos += len(code); !ok || len(code) < 2 {
		s.decline()
	}
	spelling, _, _ := strings.Cut(rest, ";")
	s.put("operator")
	s.put(spelling)
}
