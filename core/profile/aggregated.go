package profile

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
)

// BOLT's pre-aggregated profile is text, for profilers other than perf. Each line is one of:
//
//	E EVENT                          what the samples count
//	S ADDRESS COUNT                  samples
//	B FROM TO COUNT MISPREDICTED     a taken branch
//	F START END COUNT                code that ran straight; f if it was entered from another file, r if by a return from one
//	T FROM TO END COUNT              a branch and the straight code after it; R if the branch is a return
//
// An address is hexadecimal. It may follow "ID:", where ID is a build id, or X for a file that is not known.

// aggregatedShape gives the number of addresses and of counts on each kind of line.
func aggregatedShape(kind string) (addresses, counts int, known bool) {
	switch kind {
	case "S":
		return 1, 1, true
	case "B":
		return 2, 2, true
	case "F", "f", "r":
		return 2, 1, true
	case "T", "R":
		return 3, 1, true
	}
	return 0, 0, kind == "E"
}

// isAggregated looks at the first line. Prose may start with one of those letters too, so the number of fields must be right.
func isAggregated(text string) bool {
	text = strings.TrimLeft(text, " \t\r\n")
	fields := strings.Fields(text[:strings.IndexAny(text[:min(len(text), 256)]+"\n", "\r\n")])
	if len(fields) < 2 {
		return false
	}
	addresses, counts, known := aggregatedShape(fields[0])
	return known && len(fields) == 1+max(addresses+counts, 1)
}

func readAggregated(p *Profile, text string, target *Target) error {
	if target == nil {
		return fmt.Errorf("a pre-aggregated profile holds only addresses; %w", ErrNeedsBinary)
	}
	a, buildID := newAddressProfile(p, target), hex.EncodeToString(target.Code.File.BuildID())
	err := eachLine(text, func(line string) error { return a.aggregatedLine(strings.Fields(line), buildID) })
	if err != nil {
		return err
	}
	// It does not say which binary it is of, so it is matched by names and offsets, as .fdata is.
	if a.finish(); len(p.Records) == 0 && len(a.samples)+len(a.branches) > 0 {
		return fmt.Errorf("it is not a profile of %s: none of its addresses is in a function of that file", target.Name)
	}
	return nil
}

func (a *addressProfile) aggregatedLine(fields []string, buildID string) (err error) {
	kind := fields[0]
	addresses, counts, known := aggregatedShape(kind)
	switch {
	case !known:
		return fmt.Errorf("the kind %.40q is not one of E, S, B, F, f, r, T and R", kind)
	case kind == "E":
		a.Event = strings.Join(fields[1:], " ")
		return nil
	case len(fields) != 1+addresses+counts:
		return fmt.Errorf("a line of kind %s has %d fields, and this one has %d", kind, 1+addresses+counts, len(fields))
	}
	var at [3]uint64
	for i, field := range fields[1 : 1+addresses] {
		if at[i], err = parseLocation(field, buildID); err != nil {
			return err
		}
	}
	var numbers [2]uint64
	for i, field := range fields[1+addresses:] {
		if numbers[i], err = parseCount(field); err != nil {
			return err
		}
	}
	count, mispredicted := numbers[0], min(numbers[0], numbers[1])
	switch kind {
	case "S":
		a.samples[at[0]] = add(a.samples[at[0]], count)
	case "B", "T", "R":
		a.addBranch(branch{from: at[0], to: at[1], until: at[2]}, count-mispredicted)
		a.addBranch(branch{from: at[0], to: at[1], mispredicted: true}, mispredicted)
	default:
		a.addBranch(branch{to: at[0], until: at[1], onlyRun: true}, count)
	}
	return nil
}

// parseLocation returns 0 for an address in another file, and for -1, which stands for none.
func parseLocation(field, buildID string) (uint64, error) {
	id, digits, hasID := strings.Cut(field, ":")
	if !hasID {
		id, digits = "", field
	}
	if slices.Contains([]string{"-1", "ffffffffffffffff"}, digits) {
		return 0, nil
	}
	address, err := elf.ParseHex(digits)
	if err != nil {
		return 0, fmt.Errorf("the address %.40q is not a hexadecimal number", field)
	} else if id != "" && !strings.EqualFold(id, buildID) {
		return 0, nil
	}
	return address, nil
}
