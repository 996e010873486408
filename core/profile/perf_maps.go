package profile

import (
	"bytes"
	"cmp"
	abi "debug/elf"
	"fmt"
	"math"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
)

// mapping is a range of a process's memory that shows the binary, from an offset in the file on.
type mapping struct{ start, end, offset uint64 }

// mapEvent is a new mapping, an exec or a fork.
type mapEvent struct {
	time    uint64
	process uint32
	// parent is set for a fork.
	parent uint32
	mapping
	// file numbers the mapped file. An exec, which replaces everything, has none.
	file int
}

// mapEventSize is the memory for one, with room for the list to grow.
const mapEventSize = 96

type mappedFile struct{ path, buildID string }

// epoch is a process's mappings from one time on.
type epoch struct {
	time     uint64
	mappings []mapping
}

// maxMappings bounds those of one process, which has one for each executable segment.
const maxMappings = 32

// addressSpaces knows where the binary was in each process at each time. Records
// of different processors are out of order, so all events are gathered first.
type addressSpaces struct {
	events  []mapEvent
	files   []mappedFile
	numbers map[mappedFile]int
	epochs  map[uint32][]epoch
}

const noFile = -1

func (s *addressSpaces) note(r perfRecord, time uint64) error {
	const isExec, isData, hasBuildID = 1 << 13, 1 << 13, 1 << 14
	c := le("a change of mappings", r.body)
	next := mapEvent{time: time, process: c.U32(), file: noFile}
	switch second := c.U32(); {
	case r.kind == recordFork && second != next.process:
		next.parent = second
	case r.kind == recordCommand && r.misc&isExec != 0:
		next.end = math.MaxUint64
	case (r.kind == recordMap || r.kind == recordMap2) && r.misc&isData == 0:
		next.start = c.U64()
		next.end, next.offset = add(next.start, c.U64()), c.U64()
		var file mappedFile
		if r.kind == recordMap2 {
			if identity := c.Bytes(32); r.misc&hasBuildID != 0 && identity != nil {
				file.buildID = string(identity[4:][:min(identity[0], buildIDSize)])
			}
		}
		file.path = strings.Clone(c.CString())
		if _, known := s.numbers[file]; !known {
			s.numbers[file], s.files = len(s.files), append(s.files, file)
		}
		next.file = s.numbers[file]
	default:
		return c.Err()
	}
	s.events = append(s.events, next)
	return c.Err()
}

// choose marks the files that are the binary: by build id or, where one is missing, by name.
func (s *addressSpaces) choose(binary *Binary, buildIDs map[string][]byte) (chosen []bool, byName bool, err error) {
	trim := func(id []byte) []byte { return bytes.TrimRight(id[:min(len(id), buildIDSize)], "\x00") }
	want := trim(binary.BuildID)
	var identified, named []bool
	err = fmt.Errorf("it is not a profile of %s: no process mapped that file%s", binary, s.suggest(buildIDs))
	for _, file := range s.files {
		id := trim([]byte(cmp.Or(file.buildID, string(buildIDs[file.path]))))
		hasName := path.Base(strings.TrimSuffix(file.path, " (deleted)")) == binary.Name
		identified, named = append(identified, len(id) > 0 && bytes.Equal(id, want)), append(named, hasName && len(id) == 0)
		if hasName && len(id) > 0 {
			err = fmt.Errorf("it is a profile of %s with build id %x, not of %s", file.path, id, binary)
		}
	}
	if slices.Contains(identified, true) {
		return identified, false, nil
	} else if slices.Contains(named, true) {
		return named, true, nil
	}
	return nil, false, err
}

// suggest names the first few files, of those with samples if perf has said which.
func (s *addressSpaces) suggest(buildIDs map[string][]byte) string {
	const most = 6
	var paths []string
	for _, file := range s.files {
		mayHaveSamples := len(buildIDs) == 0 || buildIDs[file.path] != nil
		if len(paths) < most && path.IsAbs(file.path) && mayHaveSamples && !slices.Contains(paths, file.path) {
			paths = append(paths, file.path)
		}
	}
	if len(paths) == 0 {
		return ""
	}
	return "; it has " + strings.Join(paths, ", ")
}

// replay reports whether a process had more than maxMappings, and so lost its oldest.
func (s *addressSpaces) replay(isBinary []bool) (overflowed bool) {
	slices.SortStableFunc(s.events, func(a, b mapEvent) int { return cmp.Compare(a.time, b.time) })
	s.epochs = map[uint32][]epoch{}
	for _, c := range s.events {
		before := s.mappingsOf(c.process, c.time)
		after := s.mappingsOf(c.parent, c.time)
		if c.parent == 0 {
			after = without(before, c.mapping)
		}
		if c.file != noFile && isBinary[c.file] {
			after = append(after, c.mapping)
		}
		overflowed = overflowed || len(after) > maxMappings
		if after = after[max(len(after)-maxMappings, 0):]; !slices.Equal(before, after) {
			s.epochs[c.process] = append(s.epochs[c.process], epoch{c.time, after})
		}
	}
	return overflowed
}

func without(mappings []mapping, gone mapping) (rest []mapping) {
	for _, w := range mappings {
		if w.start < gone.start {
			rest = append(rest, mapping{w.start, min(w.end, gone.start), w.offset})
		}
		if start := max(w.start, gone.end); start < w.end {
			rest = append(rest, mapping{start, w.end, w.offset + start - w.start})
		}
	}
	return rest
}

func (s *addressSpaces) mappingsOf(process uint32, time uint64) []mapping {
	epochs := s.epochs[process]
	if i := sort.Search(len(epochs), func(i int) bool { return epochs[i].time > time }); i > 0 {
		return epochs[i-1].mappings
	}
	return nil
}

// translate turns an address in a process into one of the binary's code, or 0.
func translate(mappings []mapping, file *elf.File, address uint64) uint64 {
	for _, w := range mappings {
		if address < w.start || address >= w.end {
			continue
		}
		for i := range file.Segments {
			s := &file.Segments[i]
			if within := address - w.start + w.offset - s.Offset; s.Type == abi.PT_LOAD && s.Flags&abi.PF_X != 0 && within < s.FileSize {
				return s.Addr + within
			}
		}
	}
	return 0
}
