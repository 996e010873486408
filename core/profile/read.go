package profile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/source"
)

// Target is the binary that profiles are read for, or matched to.
type Target struct {
	Name string
	Code *flow.Code
}

// Is reports whether a file, which may be compressed, starts as a profile does.
func Is(src source.Source) bool {
	head := archive.LongHead(src, archive.SelectorHead) // the first line may be long
	if magic := string(head[:min(len(head), 8)]); magic == countersMagic || magic == perfMagic || magic == perfMagicSwapped {
		return true
	}
	var p Profile
	text := textOf(head)
	_ = readFdata(&p, text) // the last line may be cut, and the records before it tell enough
	return len(p.Records) > 0 || isAggregated(text) || isYAML(text) && strings.Contains(text, "profile-version")
}

// Read tells a profile's format by its content. The target may be nil, unless the profile holds only addresses, as perf.data does.
// Unpack comes first.
func Read(name string, src source.Source, target *Target) (*Profile, error) {
	p := &Profile{Name: name}
	var err error
	switch head := string(source.Head(src, 8)); {
	case head == countersMagic:
		err = readCounters(p, src)
	case head == perfMagic:
		err = readPerf(p, src, target)
	case head == perfMagicSwapped:
		err = errors.New("this perf.data is from a big-endian machine, and only little-endian ones are read")
	case strings.HasPrefix(head, elf.Magic):
		err = errors.New("this is an ELF file, not a profile")
	case strings.HasPrefix(head, "\xff\xfe") || strings.HasPrefix(head, "\xfe\xff"):
		err = errors.New("it is text in UTF-16; save it as UTF-8")
	default:
		err = readText(p, textOf(src.Slice(0, src.Size())), target)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return p, nil
}

// ErrNeedsBinary ends the message about a profile that cannot be read without its Target.
var ErrNeedsBinary = errors.New("name the file that was profiled")

func textOf(data []byte) string { return strings.TrimPrefix(cursor.Borrow(data), "\uFEFF") }

func readText(p *Profile, text string, target *Target) error {
	switch {
	case isYAML(text):
		return readYAML(p, text)
	case isAggregated(text):
		return readAggregated(p, text, target)
	}
	return readFdata(p, text)
}

// eachLine yields the lines that are not blank, whatever ends them. It stops at an error, and adds the line's number to it.
func eachLine(text string, yield func(line string) error) error {
	separator := "\n"
	if !strings.Contains(text, separator) {
		separator = "\r"
	}
	number := 0
	for line := range strings.SplitSeq(text, separator) {
		if number++; strings.TrimSpace(line) == "" {
			continue
		} else if err := yield(line); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	return nil
}
