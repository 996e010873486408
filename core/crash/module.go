package crash

import (
	"bytes"
	abi "debug/elf"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/program"
)

// Match says what shows that a file is a module.
type Match string

// The kinds of match.
const (
	ByBuildID Match = "build id"
	ByName    Match = "name"
	// ByLayout is for a core's program that has another name: its entry point and its dynamic section agree with the core.
	ByLayout Match = "layout"
	// ByCallSites means that a text's return addresses follow calls in this file, and in no other or at no other load address.
	ByCallSites Match = "call sites"
	// ByAddress means that a text's addresses lie in the code of this file alone, at the addresses that it states.
	ByAddress Match = "address"
	// InCore is for the vDSO, which the core holds whole.
	InCore Match = "core"
)

// Module is a program or a library that a report names.
type Module struct {
	Path string
	// BuildID is the one that the report gives, or nil.
	BuildID []byte
	// Start and End bound it in the process. Both are 0 if the report does not say.
	Start, End uint64
	// File is nil if none matches. It may be a separate debug file, which has no code.
	File      *program.Program
	MatchedBy Match
	// Rejected has the files of the module's name that were not used.
	Rejected []Rejection
	// HasFrames means that some frame lies in it.
	HasFrames bool

	// Original is the file that File was rewritten from, if that was given too.
	Original *program.Program

	// bias is what the loader added to the file's addresses.
	bias uint64
	// considered has each file that was used or rejected.
	considered []*candidate
}

// Rejection says why a file is not a module.
type Rejection struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// Name is the last part of the path.
func (m *Module) Name() string { return path.Base(m.Path) }

func (m *Module) hasCode() bool { return m.File != nil && !m.File.ELF.IsDebugFile() }

func (m *Module) consider(files ...*candidate) {
	for _, c := range files {
		m.considered, c.isClaimed = append(m.considered, c), true
	}
}

func (m *Module) use(c *candidate, match Match, files *Files) {
	m.File, m.MatchedBy = files.open(c, func() bool { return m.HasFrames }), match
	m.consider(c)
}

func (m *Module) reject(c *candidate, reason string) {
	m.consider(c)
	if rejection := (Rejection{c.Name, reason}); !slices.Contains(m.Rejected, rejection) {
		m.Rejected = append(m.Rejected, rejection)
	}
}

// match finds the module's file: by its build id if the report gives one, and else by its name.
// contradict says what shows a file of that name to be of another build, or returns "".
func (m *Module) match(files *Files, contradict func(*candidate) string) {
	if len(m.BuildID) > 0 {
		m.matchID(files)
		return
	}
	var fitting []*candidate
	for _, c := range files.withName(m.Path) {
		if reason := contradict(c); reason != "" {
			m.reject(c, reason)
		} else {
			fitting = append(fitting, c)
		}
	}
	m.chooseAmong(m.preferByPath(fitting), ByName, files)
}

func (m *Module) matchID(files *Files) {
	found := files.withID(m.BuildID)
	if !slices.ContainsFunc(found, (*candidate).hasCode) || !slices.ContainsFunc(found, (*candidate).hasDWARF) {
		for _, c := range files.withName(m.Path) {
			if bytes.Equal(c.id, m.BuildID) {
				found = append(found, c)
			} else {
				m.reject(c, fmt.Sprintf("it has %s, and the report has %s", describeID(c.id), describeID(m.BuildID)))
			}
		}
	}
	if len(found) > 0 {
		m.use(best(found), ByBuildID, files)
	}
}

// preferByPath narrows files of one name down to those that the user named, or else to those at the module's whole path.
func (m *Module) preferByPath(candidates []*candidate) []*candidate {
	for _, isOther := range []func(*candidate) bool{
		func(c *candidate) bool { return !c.isNamed },
		func(c *candidate) bool { return !strings.HasSuffix(c.Name, path.Clean("/"+m.Path)) },
	} {
		if preferred := slices.DeleteFunc(slices.Clone(candidates), isOther); len(preferred) > 0 {
			return preferred
		}
	}
	return candidates
}

// chooseAmong uses the best of some files, unless they are of different builds.
func (m *Module) chooseAmong(fitting []*candidate, match Match, files *Files) {
	chosen := best(fitting)
	if chosen == nil {
		return
	}
	m.consider(fitting...)
	// A debug file has no code that could have contradicted the report, so the file that has code decides.
	fitting = slices.DeleteFunc(fitting, func(c *candidate) bool {
		isOther := chosen.hasCode() && !c.hasCode() && !c.isSameBuild(chosen)
		if isOther {
			m.reject(c, fmt.Sprintf("it has %s, and %s has %s", describeID(c.id), chosen.Name, describeID(chosen.id)))
		}
		return isOther
	})
	if at := slices.IndexFunc(fitting, func(c *candidate) bool { return !c.isSameBuild(chosen) }); at >= 0 {
		m.reject(chosen, fmt.Sprintf("it has %s, but %s, with %s, matches equally well, and the report has no build id to tell them apart",
			describeID(chosen.id), fitting[at].Name, describeID(fitting[at].id)))
		return
	}
	m.use(best(append(files.withID(chosen.id), chosen)), match, files)
}

// fetch asks the host's servers for a file that frames have turned out to need. It reports whether one came.
func (m *Module) fetch(files *Files, kind program.Artifact) bool {
	if len(m.BuildID) == 0 || files.host.Fetch == nil {
		return false
	}
	c := files.openCandidate(files.host.Fetch(m.BuildID, kind))
	if c == nil || !bytes.Equal(c.id, m.BuildID) {
		return false
	}
	m.use(c, ByBuildID, files)
	return true
}

// smallestPage divides every load address.
const smallestPage = 4096

// imageStart returns the address, as a file has it, to which the start of the file is mapped.
func imageStart(f *elf.File) uint64 {
	first := f.Segment(abi.PT_LOAD)
	if first == nil {
		return 0
	}
	return (first.Addr - min(first.Offset, first.Addr)) &^ (smallestPage - 1)
}

// imageEnd returns the address after a file's last segment.
func imageEnd(f *elf.File) (end uint64) {
	for _, s := range f.Segments {
		if s.Type == abi.PT_LOAD {
			end = max(end, s.Addr+s.MemorySize)
		}
	}
	return end
}

func codeSegments(f *elf.File) []elf.Segment {
	return slices.DeleteFunc(slices.Clone(f.Segments), func(s elf.Segment) bool { return s.Type != abi.PT_LOAD || s.Flags&abi.PF_X == 0 })
}
