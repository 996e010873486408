package program

import (
	"fmt"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
)

// symbolQuery is SYMBOL, SYMBOL+OFFSET or the kernel's SYMBOL+OFFSET/SIZE. A size of 0 is none.
type symbolQuery struct {
	name         string
	offset, size uint64
}

func splitSymbolQuery(query string) symbolQuery {
	if plus := strings.LastIndexByte(query, '+'); plus > 0 {
		digits, rest, _ := strings.Cut(query[plus+1:], "/")
		if offset, notHex := elf.ParseHex(digits); notHex == nil {
			rest, _, _ = strings.Cut(rest, "[") // the name of a module
			size, _ := elf.ParseHex(rest)
			return symbolQuery{strings.TrimSpace(query[:plus]), offset, size}
		}
	}
	return symbolQuery{name: query}
}

// ParseQuery reads what elf.File.ParseAddress does, and also SYMBOL+OFFSET, with or without the "/SIZE" that Linux prints.
// It calls warn if the size suggests that the file is of another build.
func (p *Program) ParseQuery(query string, warn func(...error)) (uint64, error) {
	query = strings.TrimSpace(strings.TrimPrefix(query, "\ufeff"))
	// Backtraces print an address as "[0x401136]" or "[<ffffffff81000000>]".
	address, err := p.ELF.ParseAddress(strings.Trim(query, "[<>]"))
	if err == nil && !p.isHexadecimalName(query) {
		return address, nil
	}
	q, holder := splitSymbolQuery(query), p.DWARF().Holder
	found := holder.SymbolsNamed(q.name)
	if q.size != 0 && len(found) > 0 {
		if fitting := holder.WithKernelSize(found, q.size); len(fitting) > 0 {
			found = fitting
		} else {
			warn(fmt.Errorf("no symbol %q has the size %#x, so the file is probably from another build", q.name, q.size))
		}
	}
	_, notNumber := elf.ParseHex(query)
	switch {
	case len(found) == 1:
		return found[0].Address + q.offset, nil
	case len(found) > 1:
		first, second := p.ELF.Address(found[0].Address), p.ELF.Address(found[1].Address)
		return 0, fmt.Errorf("%d symbols are named %q; the first two are at %v and %v", len(found), q.name, first, second)
	case notNumber == nil || p.ELF.Section(q.name) != nil || strings.HasPrefix(q.name, "#"):
		return 0, err
	}
	return 0, fmt.Errorf("%q is not a hexadecimal address, a section or a defined symbol; `crash` reads backtraces", q.name)
}

// isHexadecimalName reports whether a word such as "add" or "f1" names a symbol. Longer words are taken for numbers without a
// search, as are those that start with a digit, so that a list of addresses needs no index of names.
func (p *Program) isHexadecimalName(word string) bool {
	return isShortHexadecimalWord(word) && once(p, p.findHexadecimalNames)[word]
}

func isShortHexadecimalWord(word string) bool {
	const longest = 8
	return word != "" && len(word) <= longest && word[0] > '9' && strings.Trim(word, "0123456789abcdefABCDEF") == ""
}

type hexadecimalNames map[string]bool

func (p *Program) findHexadecimalNames() hexadecimalNames {
	names, table := hexadecimalNames{}, p.DWARF().Holder.ELF.SymbolIndex().Table
	var s elf.Symbol
	for i := range table.Len() {
		if table.Read(i, &s); hasAddress(&s) {
			if name, _, _ := strings.Cut(table.Name(&s), "@"); isShortHexadecimalWord(name) {
				names[name] = true
			}
		}
	}
	return names
}
