package dwarfrules

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/work"
)

// unit is what the early passes learn of a unit for the later ones.
type unit struct {
	*dwarf.Unit
	// producer is the cause by which the unit's findings are grouped.
	producer string
	// starts marks each offset at which a DIE begins, up to surveyed.
	starts   bitset
	surveyed dwarf.DIEOffset
	dies     int
	// data and abbrevs spare a reference the reader's calls.
	data    []byte
	abbrevs []dwarf.Abbrev
	// strings is the unit that checks the string offsets which this one uses. In that unit, soundStrings counts them, if all are valid.
	strings      *unit
	soundStrings uint64
	pieces       []piece
	// code holds the root's live ranges, if hasCode. Dead ones reach up to deadEnd.
	code          rangeSet
	hasCode       bool
	hasTombstone  bool
	deadEnd       uint64
	lines         *lineTable
	language      dwarf.Language
	checksAbbrevs bool
	hasBadTable   bool
	// named marks the DIEs that .debug_names lists: at their offset by name, and at the next by linkage name.
	named bitset
}

// bitset has a bit for each byte of a unit.
type bitset []uint64

func (u *unit) newBitset(budget *work.Budget) bitset {
	words := uint64(u.End-u.Offset)/64 + 1
	budget.Need("checking DWARF", 8*words)
	return make(bitset, words)
}

func (b bitset) has(i dwarf.DIEOffset) bool  { return b[i/64]&(1<<(i%64)) != 0 }
func (b bitset) set(i dwarf.DIEOffset)       { b[i/64] |= 1 << (i % 64) }
func (b bitset) setShared(i dwarf.DIEOffset) { atomic.OrUint64(&b[i/64], 1<<(i%64)) }

// prefetch reads a unit in order, if it fits the processor's cache. That costs less than the misses of references that jump about in it.
func (u *unit) prefetch() {
	const cacheLine, cacheSize = 64, 512 << 10
	if u.End-u.Offset > cacheSize {
		return
	}
	var sum uint64
	for at := u.Offset; at < u.surveyed; at += cacheLine {
		sum += uint64(u.data[at]) + u.starts[(at-u.Offset)/64]
	}
	runtime.KeepAlive(sum)
}

// errUnsurveyed marks an offset past damage, of which nothing is known.
var errUnsurveyed = errors.New("the offset is past damage")

// usualEntry returns the abbreviation of a surveyed DIE whose code is short and in order, as nearly all are, and else nil.
func (u *unit) usualEntry(offset dwarf.DIEOffset) *dwarf.Abbrev {
	if offset < u.First || offset >= u.surveyed || !u.starts.has(offset-u.Offset) {
		return nil
	}
	code := uint64(u.data[offset])
	if code >= 0x80 {
		if u.data[offset+1] >= 0x80 {
			return nil
		}
		code += uint64(u.data[offset+1])<<7 - 0x80
	}
	if code-1 < uint64(len(u.abbrevs)) && u.abbrevs[code-1].Code == code {
		return &u.abbrevs[code-1]
	}
	return nil
}

// entryAt is DIEAt for an offset that may be wrong.
func (u *unit) entryAt(offset dwarf.DIEOffset) (dwarf.DIE, error) {
	if a := u.usualEntry(offset); a != nil {
		return dwarf.DIE{Unit: u.Unit, Offset: offset, Abbrev: a}, nil
	} else if offset >= u.First && offset < u.End {
		if offset >= u.surveyed {
			return dwarf.DIE{}, errUnsurveyed
		}
		if !u.starts.has(offset - u.Offset) {
			return dwarf.DIE{}, fmt.Errorf("no DIE starts at %s", u.Where(offset))
		}
	}
	return u.DIEAt(offset)
}

// isDamage tells a fault from a gap that another finding explains.
func isDamage(err error) bool {
	return err != nil && !errors.Is(err, dwarf.ErrNoCompanion) && !errors.Is(err, errUnsurveyed)
}

// producerName drops the options from a DW_AT_producer, which differ from unit to unit.
func producerName(producer string) string {
	name, _, _ := strings.Cut(producer, " -")
	name, _, _ = strings.Cut(name, ";")
	return name
}

// unlessGo chooses the rule for a fault that Go's own toolchain makes in nearly every program.
func (u *unit) unlessGo(rule *finding.Rule) *finding.Rule {
	if strings.HasPrefix(u.producer, "Go cmd/compile") {
		return goToolchain
	}
	return rule
}

// reporter files the findings of one unit.
type reporter struct {
	*unit
	out *finding.Collector
}

func (r reporter) inSection(rule *finding.Rule, s dwarf.Section, offset uint64, format string, args ...any) {
	r.out.Add(rule, r.producer, func() finding.Place { return place(r.File, s, offset, fmt.Sprintf(format, args...)) })
}

func (r reporter) at(rule *finding.Rule, offset dwarf.DIEOffset, format string, args ...any) {
	r.inSection(rule, r.Section, uint64(offset), format, args...)
}

// about reports a fault of a DIE, which it names first.
func (r reporter) about(rule *finding.Rule, d dwarf.DIE, format string, args ...any) {
	r.out.Add(rule, r.producer, func() finding.Place {
		return place(d.Unit.File, d.Unit.Section, uint64(d.Offset), describe(d)+": "+fmt.Sprintf(format, args...))
	})
}

func place(f *dwarf.File, s dwarf.Section, offset uint64, detail string) finding.Place {
	p := finding.Place{Where: f.Where(s, offset), Detail: detail}
	if f.Name == "" {
		p.Link = finding.Link{Section: f.SectionName(s), Offset: fmt.Sprintf("%#x", offset)}
	}
	return p
}

// maxNameLength keeps the names of C++ templates from swamping a message.
const maxNameLength = 120

func describe(d dwarf.DIE) string {
	name := d.Name()
	if name == "" {
		return d.Tag.String()
	}
	return fmt.Sprintf("%v %.*q", d.Tag, maxNameLength, name)
}

// mention names another DIE in a message, and is formatted only if that is shown.
type mention dwarf.DIE

func (m mention) String() string { return describe(dwarf.DIE(m)) + " at " + dwarf.DIE(m).Where() }
