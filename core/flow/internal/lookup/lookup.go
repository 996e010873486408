// Package lookup finds the function that a user means by some text. If there is none, its error suggests similar names.
package lookup

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow/internal/functions"
)

// maxSuggestions is how many functions a message lists.
const maxSuggestions = 8

// Function tries the exact name first, and then ever looser spellings. An address without "0x" comes after them all.
func Function(x *functions.Index, text string) (*functions.Function, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, errors.New("name a function, or give an address in one")
	}
	found := matching(x, func(name string) bool { return name == text })
	if len(found) == 0 {
		found = matching(x, func(name string) bool { return withoutVersion(name) == text })
	}
	if len(found) == 0 && x.Image.Descriptors != nil { // under PPC64's ELFv1, other tools call the code of f .f
		found = matching(x, func(name string) bool { return name == strings.TrimPrefix(text, ".") })
	}
	address, notAddress := x.Image.File.ParseAddress(strings.TrimPrefix(text, functions.UnnamedPrefix))
	if len(found) == 0 && (notAddress != nil || !strings.Contains(strings.ToLower(text), "0x")) {
		found = matchingSource(x, text)
	}
	if len(found) == 0 && notAddress != nil { // Go's names start with a package's path
		found = matching(x, func(name string) bool {
			path, ok := strings.CutSuffix(name, text)
			return ok && strings.Contains(text, ".") && (strings.HasSuffix(path, ".") || strings.HasSuffix(path, "/"))
		})
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return nil, fmt.Errorf("%q names %d functions; give the address of one: %s", text, len(found), list(x, found))
	case notAddress == nil:
		if f, _ := x.At(x.Image.CodeOf(address)); f != nil {
			return f, nil
		}
		return nil, fmt.Errorf("no function is named %q or contains that address", text)
	case strings.Contains(strings.ToLower(text), "0x"):
		return nil, notAddress
	}
	return nil, notFound(x, text)
}

func withoutVersion(name string) string {
	if at := strings.IndexByte(name, '@'); at > 0 && !strings.HasSuffix(name, functions.PLTSuffix) {
		return name[:at]
	}
	return name
}

// matching returns, in address order, the functions with a name that passes a test.
func matching(x *functions.Index, test func(name string) bool) (found []*functions.Function) {
	for address, name := range x.Names() {
		if test(name) {
			if f, _ := x.At(address); f != nil {
				found = append(found, f)
			}
		}
	}
	slices.SortFunc(found, func(a, b *functions.Function) int { return a.Index - b.Index })
	return slices.Compact(found)
}

// matchingSource tries the spellings of the source: the whole signature, then the qualified name, then the end of that.
func matchingSource(x *functions.Index, text string) []*functions.Function {
	wanted := withoutSpaces(text)
	word := mangledWord(text)
	var tiers [3][]string
	for _, name := range x.Names() {
		if !strings.HasPrefix(name, "_") || !strings.Contains(name, word) {
			continue
		}
		full := elf.Demangle(withoutVersion(name))
		signature := withoutSpaces(full[nameAt(full[:parametersAt(full)]):])
		qualified := signature[:parametersAt(signature)]
		endsInWanted := func(name string) bool { return name == wanted || strings.HasSuffix(name, "::"+wanted) }
		isWhole := signature == wanted || withoutSpaces(full) == wanted
		isSuffix := endsInWanted(signature) || endsInWanted(qualified) || endsInWanted(withoutArguments(qualified))
		for tier, matches := range [...]bool{isWhole, qualified == wanted, isSuffix} {
			if matches {
				tiers[tier] = append(tiers[tier], name)
			}
		}
	}
	for _, names := range tiers {
		if slices.Sort(names); len(names) > 0 {
			return matching(x, func(name string) bool { _, ok := slices.BinarySearch(names, name); return ok })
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
	abbreviated := []string{ // the Itanium ABI writes these as St, Sa, Ss and so on
		"std", "allocator", "string", "basic_string", "istream", "basic_istream", "ostream", "basic_ostream", "iostream", "basic_iostream",
	}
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

func notFound(x *functions.Index, text string) error {
	for _, table := range []*elf.SymbolTable{x.Image.File.Symbols(), x.Image.File.DynamicSymbols()} {
		for i := range table.Len() {
			if s := table.At(i); withoutVersion(table.Name(&s)) != text {
				continue
			} else if s.IsUndefined() {
				return fmt.Errorf("%q is not defined in this file, which only refers to it", text)
			}
			return fmt.Errorf("%q is a symbol, but not a function", text)
		}
	}
	if near := nearest(x, text); len(near) > 0 {
		return fmt.Errorf("no function is named %q; did you mean %s?", text, list(x, near))
	} else if slices.ContainsFunc(x.Parts, func(p *functions.Part) bool { return p.Name == "" }) && x.Image.File.Symbols().Len() == 0 {
		return fmt.Errorf("no function is named %q. The file is stripped: give an address from `elfwright functions`", text)
	}
	return fmt.Errorf("no function is named %q", text)
}

func list(x *functions.Index, found []*functions.Function) string {
	var items []string
	for _, f := range found[:min(len(found), maxSuggestions)] {
		items = append(items, fmt.Sprintf("%q at %s", elf.Demangle(x.PartName(&f.Parts[0])), x.Image.File.Address(f.Entry())))
	}
	if len(found) > maxSuggestions {
		items = append(items, fmt.Sprintf("and %d more", len(found)-maxSuggestions))
	}
	return strings.Join(items, ", ")
}
