package flow

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
)

// maxSuggestions is how many functions a message lists.
const maxSuggestions = 8

// Find returns the function that a user means: by any of its names or its parts', mangled or not, with or
// without parameters or a version; or by an address in it. A name comes before a number that has no "0x".
func (c *Code) Find(text string) (*Function, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, errors.New("name a function, or give an address in one")
	}
	found := c.matching(func(name string) bool { return name == text })
	if len(found) == 0 {
		found = c.matching(func(name string) bool { return withoutVersion(name) == text })
	}
	if len(found) == 0 && c.descriptors != nil { // other tools then write the code of f as .f
		found = c.matching(func(name string) bool { return name == strings.TrimPrefix(text, ".") })
	}
	address, notAddress := c.File.ParseAddress(strings.TrimPrefix(text, unnamedPrefix))
	if len(found) == 0 && (notAddress != nil || !strings.Contains(strings.ToLower(text), "0x")) {
		found = c.matchingSource(text)
	}
	if len(found) == 0 && notAddress != nil { // Go's names start with a package's path
		found = c.matching(func(name string) bool {
			path, ok := strings.CutSuffix(name, text)
			return ok && strings.Contains(text, ".") && (strings.HasSuffix(path, ".") || strings.HasSuffix(path, "/"))
		})
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return nil, fmt.Errorf("%q names %d functions; give the address of one: %s", text, len(found), c.list(found))
	case notAddress == nil:
		if f, _ := c.At(c.throughDescriptor(address)); f != nil {
			return f, nil
		}
		return nil, fmt.Errorf("no function is named %q or holds that address", text)
	case strings.Contains(strings.ToLower(text), "0x"):
		return nil, notAddress
	}
	return nil, c.notFound(text)
}

func withoutVersion(name string) string {
	if at := strings.IndexByte(name, '@'); at > 0 && !strings.HasSuffix(name, stubSuffix) {
		return name[:at]
	}
	return name
}

// matching returns, in address order, the functions with a name that passes a test.
func (c *Code) matching(test func(name string) bool) (found []*Function) {
	for _, n := range c.names {
		if test(n.text) {
			if f, _ := c.At(n.address); f != nil {
				found = append(found, f)
			}
		}
	}
	slices.SortFunc(found, func(a, b *Function) int { return a.Index - b.Index })
	return slices.Compact(found)
}

// matchingSource tries the spellings of the source: the whole signature, then the qualified name, then the end of that.
func (c *Code) matchingSource(text string) []*Function {
	wanted := withoutSpaces(text)
	word := mangledWord(text)
	var tiers [3][]string
	for _, n := range c.names {
		if !strings.HasPrefix(n.text, "_") || !strings.Contains(n.text, word) {
			continue
		}
		full := elf.Demangle(withoutVersion(n.text))
		signature := withoutSpaces(full[nameAt(full[:parametersAt(full)]):])
		qualified := signature[:parametersAt(signature)]
		endsSo := func(name string) bool { return name == wanted || strings.HasSuffix(name, "::"+wanted) }
		isWhole := signature == wanted || withoutSpaces(full) == wanted
		for tier, matches := range [...]bool{isWhole, qualified == wanted, endsSo(signature) || endsSo(qualified) || endsSo(withoutArguments(qualified))} {
			if matches {
				tiers[tier] = append(tiers[tier], n.text)
			}
		}
	}
	for _, names := range tiers {
		if slices.Sort(names); len(names) > 0 {
			return c.matching(func(name string) bool { _, ok := slices.BinarySearch(names, name); return ok })
		}
	}
	return nil
}

func withoutSpaces(text string) string { return strings.ReplaceAll(text, " ", "") }

// nameAt returns where the name starts in a signature without parameters: after the return type that a template has.
func nameAt(signature string) (start int) {
	signature, _, _ = strings.Cut(signature, "operator")
	depth := 0
	for i, r := range signature {
		switch {
		case r == '<' || r == '(':
			depth++
		case r == '>' || r == ')':
			depth--
		case r == ' ' && depth == 0:
			start = i + 1
		}
	}
	return start
}

// withoutArguments drops the arguments of templates from a name.
func withoutArguments(name string) string {
	depth := 0
	return strings.Map(func(r rune) rune {
		if r == '<' {
			depth++
		} else if r == '>' {
			depth--
		} else if depth == 0 {
			return r
		}
		return -1
	}, name)
}

// mangledWord returns a word that any mangling of a source name must contain, so that few names need demangling.
func mangledWord(text string) string {
	words := identifiers(text[:parametersAt(text)])
	if at := strings.IndexByte(text, '<'); at > 0 {
		words = identifiers(text[:at])
	}
	if at := slices.Index(words, "operator"); at >= 0 {
		words = words[:at]
	}
	abbreviated := []string{"std", "allocator", "string", "basic_string", "istream", "basic_istream", "ostream", "basic_ostream", "iostream", "basic_iostream"}
	if len(words) == 0 || slices.Contains(abbreviated, words[len(words)-1]) {
		return ""
	}
	return words[len(words)-1]
}

func identifiers(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	})
}

// parametersAt returns where a signature's last parenthesis opens, or its length.
func parametersAt(signature string) int {
	depth := 0
	for i := strings.LastIndexByte(signature, ')'); i >= 0; i-- {
		switch signature[i] {
		case ')':
			depth++
		case '(':
			if depth--; depth == 0 && !strings.Contains(signature[i:], ")::") {
				return i
			}
		}
	}
	return len(signature)
}

func (c *Code) notFound(text string) error {
	for _, table := range []*elf.SymbolTable{c.File.Symbols(), c.File.DynamicSymbols()} {
		for i := range table.Len() {
			if s := table.At(i); withoutVersion(table.Name(&s)) != text {
				continue
			} else if s.IsUndefined() {
				return fmt.Errorf("%q is not defined in this file, which only refers to it", text)
			}
			return fmt.Errorf("%q is a symbol, but not a function", text)
		}
	}
	if near := c.nearest(text); len(near) > 0 {
		return fmt.Errorf("no function is named %q; did you mean %s?", text, c.list(near))
	} else if slices.ContainsFunc(c.parts, func(p *Part) bool { return p.Name == "" }) && c.File.Symbols().Len() == 0 {
		return fmt.Errorf("no function is named %q. The file is stripped: give an address from `elfwright functions`", text)
	}
	return fmt.Errorf("no function is named %q", text)
}

func (c *Code) list(functions []*Function) string {
	var items []string
	for _, f := range functions[:min(len(functions), maxSuggestions)] {
		items = append(items, fmt.Sprintf("%q at %s", elf.Demangle(c.Name(f)), c.File.Address(f.Entry())))
	}
	if len(functions) > maxSuggestions {
		items = append(items, fmt.Sprintf("and %d more", len(functions)-maxSuggestions))
	}
	return strings.Join(items, ", ")
}
