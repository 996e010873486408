package lookup

import (
	"cmp"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/flow/internal/functions"
)

// maxEdits is the greatest edit distance of a suggestion, which only a long name is allowed.
const maxEdits = 3

// maxScopes is how many of the innermost scopes are looked for.
const maxScopes = 8

// wanted is a name that no function has, in lower case.
type wanted struct {
	whole string
	// last is the word that names the function itself, and scopes are the others.
	last   string
	scopes []string
}

// nearest returns the functions whose names are most like a text, best first.
func nearest(x *functions.Index, text string) (near []*functions.Function) {
	text = strings.ToLower(text)
	w := wanted{whole: text, last: cmp.Or(mangledWord(text), text), scopes: identifiers(text[:parametersAt(text)])}
	w.scopes = w.scopes[max(len(w.scopes)-maxScopes, 0):]
	type match struct{ cost, length, function int }
	var matches []match
	for address, name := range x.Names() {
		if cost, ok := w.cost(strings.ToLower(name)); ok {
			if f, _ := x.At(address); f != nil {
				matches = append(matches, match{cost, len(name), f.Index})
			}
		}
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Or(a.cost-b.cost, a.length-b.length, a.function-b.function) })
	for _, m := range matches {
		if f := &x.Functions[m.function]; len(near) == maxSuggestions || m.cost > matches[0].cost {
			break
		} else if !slices.Contains(near, f) {
			near = append(near, f)
		}
	}
	return near
}

// cost says how far a name is from the wanted one. A missing scope counts for more than any number of edits.
func (w *wanted) cost(name string) (cost int, ok bool) {
	if cost, ok = editDistance(name, w.whole); ok {
		return cost, true
	}
	if isMangled(w.whole) && len(name) > len(w.whole) { // its parameters may have been left off
		cost, ok = editDistance(name[:len(w.whole)], w.whole)
		return cost + 1, ok
	}
	if cost, ok = w.editsInLastWord(name); (!ok || cost > 1) && strings.Contains(name, w.last) {
		cost, ok = 1, true
	}
	for _, scope := range w.scopes {
		if ok && scope != w.last && !strings.Contains(name, scope) {
			cost += maxEdits + 1
		}
	}
	return cost, ok
}

func isMangled(name string) bool {
	return strings.HasPrefix(name, "_z") || strings.HasPrefix(name, "_rn") || strings.HasPrefix(name, "_ri")
}

// editsInLastWord compares the last word with the end of a dotted name, or with each identifier of a mangled one.
func (w *wanted) editsInLastWord(name string) (least int, found bool) {
	if !isMangled(name) {
		return editDistance(name[strings.LastIndexByte(name, '.')+1:], w.last)
	}
	// Rust's hashes have digits too, so every number is tried as a length.
	for at, length := 0, 0; at < len(name); at++ {
		if digit := name[at] - '0'; digit < 10 {
			length = min(10*length+int(digit), len(name))
		} else if length > 0 {
			if count, ok := editDistance(name[at:min(at+length, len(name))], w.last); ok && (!found || count < least) {
				least, found = count, true
			}
			length = 0
		}
	}
	return least, found
}

// editDistance counts the letters that must be added, dropped, changed or swapped to make one word of another.
// It fails if they are too many for the length of b.
func editDistance(a, b string) (count int, ok bool) {
	for limit := min(maxEdits, (len(b)+1)/4); count <= limit; count++ {
		if isWithin(a, b, count) {
			return count, true
		}
	}
	return 0, false
}

func isWithin(a, b string, edits int) bool {
	if max(len(a)-len(b), len(b)-len(a)) > edits {
		return false
	}
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" || edits == 0 {
		return len(a)+len(b) <= edits
	}
	isSwap := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return isWithin(a[1:], b[1:], edits-1) || isWithin(a[1:], b, edits-1) || isWithin(a, b[1:], edits-1) ||
		isSwap && isWithin(a[2:], b[2:], edits-1)
}
