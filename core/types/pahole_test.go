package types_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/types"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/listing"
	"github.com/elfwright/elfwright/internal/specimen"
)

var (
	paholeHeading = regexp.MustCompile(`^(struct|union) (\w+) \{`)
	paholePlace   = regexp.MustCompile(`(?::(\d+))?(?: __attribute__\S*)?;\s+/\*\s+(\d+)(?::\s*(\d+))?\s+(\d+) \*/$`)
	paholeSummary = regexp.MustCompile(`(size|sum holes|/\* padding): (\d+)`)
)

// readPahole reduces each type to its name, the place of every member at any depth, and its totals.
func readPahole(text string) (all []string) {
	var name string
	var places []string
	var totals map[string]string
	var open []int
	for line := range strings.SplitSeq(text, "\n") {
		// pahole also opens an unnamed struct that a member only points to.
		if trimmed := strings.TrimSpace(line); strings.HasSuffix(line, "{") {
			open = append(open, len(places))
		} else if last := len(open) - 1; strings.HasPrefix(trimmed, "}") {
			if strings.HasPrefix(trimmed, "} *") {
				places = places[:open[last]]
			}
			open = open[:last]
		}
		if m := paholeHeading.FindStringSubmatch(line); m != nil {
			name, places, totals = m[1]+" "+m[2], nil, map[string]string{"sum holes": "0", "/* padding": "0"}
		} else if m := paholePlace.FindStringSubmatch(line); m != nil && m[3] != "" {
			offset, _ := strconv.Atoi(m[2])
			bit, _ := strconv.Atoi(m[3])
			places = append(places, fmt.Sprintf("%d:%sb", 8*offset+bit, m[1]))
		} else if m != nil {
			places = append(places, m[2]+":"+m[4])
		} else if strings.HasPrefix(line, "\t/* ") && name != "" {
			for _, m := range paholeSummary.FindAllStringSubmatch(line, -1) {
				totals[m[1]] = m[2]
			}
		} else if strings.HasPrefix(line, "}") && name != "" {
			all, name = append(all, outline(name, places, totals["size"], totals["sum holes"], totals["/* padding"])), ""
		}
	}
	return all
}

// outline compares gaps only without bit-fields: pahole counts the rest of their storage unit in bits, and we in bytes.
func outline(name string, places []string, size, holes, padding any) string {
	slices.Sort(places)
	text := name + " " + strings.Join(places, " ")
	if strings.HasPrefix(name, "union") {
		return text
	} else if slices.ContainsFunc(places, func(p string) bool { return strings.HasSuffix(p, "b") }) {
		return fmt.Sprint(text, " size ", size)
	}
	return fmt.Sprint(text, " size ", size, " holes ", holes, " padding ", padding)
}

func placesOf(places []string, fields []types.Field) []string {
	for _, f := range fields {
		if f.Bits != 0 && !f.IsGap() {
			places = append(places, fmt.Sprintf("%d:%db", 8*f.Offset+f.Bit, f.Bits))
		} else if !f.IsGap() {
			places = append(places, fmt.Sprintf("%d:%d", f.Offset, f.Size))
		}
		places = placesOf(places, f.Inline)
	}
	return places
}

func TestAgreesWithPahole(t *testing.T) {
	for _, path := range specimen.PeerFiles("/usr/bin/python3.11d") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			ours := map[string]bool{}
			byName := map[string]string{}
			listing.Each(t, view.Types, specimen.OpenWithCompanions(t, fixture.Installed(t, path)), view.TypesRequest{},
				func(l *types.Layout) {
					text := outline(string(l.Kind)+" "+l.Name, placesOf(nil, l.Fields), l.Size, l.HoleBytes, l.Padding)
					ours[text], byName[l.Name] = true, text
				})
			theirs := readPahole(fixture.Run(t, "pahole", "-F", "dwarf", path))
			for _, want := range theirs {
				// pahole 1.24 gives an _Atomic type no size.
				if !ours[want] && !strings.Contains(want, "_Py_atomic") {
					t.Errorf("pahole: %s\nwe:     %s", want, byName[strings.Fields(want)[1]])
				}
			}
			if t.Logf("compared %d types", len(theirs)); len(theirs) < 100 {
				t.Error("too few")
			}
		})
	}
}
