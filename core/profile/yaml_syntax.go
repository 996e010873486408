package profile

import (
	"fmt"
	"strconv"
	"strings"
)

// yamlParser reads the part of YAML that profiles use: mappings and sequences, in block or flow style, and scalars on one line.
// It builds no tree, since a large program's profile has millions of nodes. After an error it reads nothing more.
type yamlParser struct {
	text string
	at   int
	// lineStart is the offset of the line that holds at.
	lineStart int
	// flowDepth counts the open brackets and braces, and depth all open collections.
	flowDepth, depth int
	err              error
}

const maxYAMLDepth = 32

func (y *yamlParser) failf(format string, args ...any) {
	if y.err == nil {
		y.err = fmt.Errorf("line %d: %s", 1+strings.Count(y.text[:y.at], "\n"), fmt.Sprintf(format, args...))
	}
	y.at = len(y.text)
}

// peek skips blanks and comments, and returns the next byte, or 0 at the end of the document.
func (y *yamlParser) peek() byte {
	for ; y.at < len(y.text); y.at++ {
		switch c := y.text[y.at]; {
		case c == '\n' || c == '\r':
			y.lineStart = y.at + 1
		case c == '#':
			y.at += len(y.upTo("")) - 1
		case y.at == y.lineStart && (y.startsWith("...") || y.startsWith("---")):
			return 0
		case c != ' ' && c != '\t':
			return c
		}
	}
	return 0
}

func (y *yamlParser) startsWith(prefix string) bool { return strings.HasPrefix(y.text[y.at:], prefix) }

func (y *yamlParser) column() int { return y.at - y.lineStart }

// upTo returns the text before the end of the line or, if that is sooner, one of some bytes.
func (y *yamlParser) upTo(stops string) string {
	end := y.at
	for end < len(y.text) && y.text[end] != '\n' && y.text[end] != '\r' && strings.IndexByte(stops, y.text[end]) < 0 {
		end++
	}
	return y.text[y.at:end]
}

func (y *yamlParser) isAtItem() bool {
	return y.peek() == '-' && (y.at+1 == len(y.text) || y.text[y.at+1] <= ' ')
}

// flow reads the items between an opening bracket and its closing one.
func (y *yamlParser) flow(closing byte, item func()) {
	y.at, y.flowDepth = y.at+1, y.flowDepth+1
	for y.err == nil && y.peek() != closing {
		if item(); y.peek() == ',' {
			y.at++
		} else if y.peek() != closing {
			y.failf("a comma or %q is missing", closing)
		}
	}
	y.at, y.flowDepth = min(y.at+1, len(y.text)), y.flowDepth-1
}

// mapping calls value for each key, which must read or skip what follows. A key without a value is passed over.
func (y *yamlParser) mapping(value func(key string)) {
	if y.peek() == '{' {
		y.flow('}', func() { value(y.key()) })
		return
	}
	for indent := y.column(); y.peek() != 0 && y.column() == indent && !y.isAtItem(); {
		if key := y.key(); y.peek() != 0 && (y.column() > indent || y.column() == indent && y.isAtItem()) {
			value(key)
		}
	}
}

func (y *yamlParser) key() string {
	key := y.upTo(":")
	if y.at += len(key); !y.startsWith(":") {
		y.failf("%.40q is not a key and a colon", key)
		return ""
	}
	y.at++
	return strings.Trim(key, ` "'`)
}

func (y *yamlParser) sequence(item func()) {
	if y.peek() == '[' {
		y.flow(']', item)
		return
	} else if !y.isAtItem() {
		y.failf("%.40q is not a list", y.upTo(""))
	}
	for indent := y.column(); y.isAtItem() && y.column() == indent; {
		y.at++
		item()
	}
}

func (y *yamlParser) scalar() string {
	if quote := y.peek(); quote == '\'' || quote == '"' {
		return y.quoted(string(quote))
	}
	stops := ""
	if y.flowDepth > 0 {
		stops = ",]}"
	}
	text, _, _ := strings.Cut(y.upTo(stops), " #")
	y.at += len(text)
	return strings.TrimRight(text, " \t")
}

// quoted knows one escape: a doubled quote.
func (y *yamlParser) quoted(quote string) string {
	start := y.at + 1
	for y.startsWith(quote) {
		y.at++
		if y.at += len(y.upTo(quote)); !y.startsWith(quote) {
			y.failf("a quote is not closed")
			return ""
		}
		y.at++
	}
	return strings.ReplaceAll(y.text[start:y.at-1], quote+quote, quote)
}

func (y *yamlParser) number(bits int) uint64 {
	text := y.scalar()
	n, err := strconv.ParseUint(text, 0, bits)
	if err != nil {
		y.failf("%.40q is not a number of at most %d bits", text, bits)
	}
	return n
}

// skip passes over a value of any kind.
func (y *yamlParser) skip() {
	if y.depth++; y.depth > maxYAMLDepth {
		y.failf("collections are nested more than %d deep", maxYAMLDepth)
	}
	switch c := y.peek(); {
	case c == '[' || y.isAtItem():
		y.sequence(y.skip)
	case c == '{' || y.flowDepth == 0 && y.isAtKey():
		y.mapping(func(string) { y.skip() })
	default:
		y.scalar()
	}
	y.depth--
}

func (y *yamlParser) isAtKey() bool {
	colon := y.at + len(y.upTo(`:'"`))
	return colon < len(y.text) && y.text[colon] == ':' && (colon+1 == len(y.text) || y.text[colon+1] <= ' ')
}
