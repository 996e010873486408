package program

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"maps"
	"path"
	"slices"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

// A path inside a file is untrusted. It only suggests where to look: a candidate
// is used if its build id, CRC, checksum or DWO id is the one that the file asks for.

// debugRoot is where distributions install debug files.
const debugRoot = "/usr/lib/debug"

// CompanionKind says what a companion file holds.
type CompanionKind string

// The kinds of companion.
const (
	DebugFile     CompanionKind = "separate debug file"
	AlternateFile CompanionKind = "alternate file"
	SplitFile     CompanionKind = "split DWARF file"
)

// Missing is a companion that is not at hand.
type Missing struct {
	Kind CompanionKind
	// Where is what names it, and Name what that calls it.
	Where, Name string
	// Mismatch is a file of that name which belongs to another build, or nil.
	Mismatch *Mismatch

	id companionID
}

// Mismatch is a file that has a companion's name, and another id.
type Mismatch struct {
	Name string
	id   companionID
}

func (m Missing) Error() string {
	if m.Mismatch != nil {
		return fmt.Sprintf("the %s %q was not used: %q is from another build: it has %v, not %v",
			m.Kind, m.Name, m.Mismatch.Name, m.Mismatch.id, m.id)
	}
	return fmt.Sprintf("the %s %q was not found", m.Kind, m.Name)
}

// consider records a candidate that did not match, if it has the name that is wanted.
func (m *Missing) consider(candidate, user *Program) {
	isNamesake := path.Base(candidate.Name) == path.Base(m.Name) && candidate.Name != user.Name
	if found := candidate.firstID(m.id.kind); found != m.id && isNamesake {
		m.Mismatch = &Mismatch{candidate.Name, found}
	}
}

type missingKey struct {
	kind CompanionKind
	unit int
}

// Missing looks for every companion, and returns those that are not at hand.
func (d *Debug) Missing() (all []Missing) {
	d.AllUnits()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, key := range slices.SortedFunc(maps.Keys(d.missing), func(a, b missingKey) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.unit, b.unit))
	}) {
		all = append(all, d.missing[key])
	}
	return all
}

func (d *Debug) noteMissing(m Missing, unit int) {
	if namesake := d.program.packedNamed(m.Name); namesake != nil {
		_ = inspect(*namesake, d.program.Env, func(candidate *Program) { m.consider(candidate, d.program) }) // its own check reports damage
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.missing[missingKey{m.Kind, unit}] = m
}

// findCompanion returns the first file that matches: of those given, and then of those at some paths. If none does, it records
// the companion as missing.
func (d *Debug) findCompanion(want Missing, given []*Input, paths []string, matches func(*Program) bool) *Program {
	p := d.program
	for _, in := range given {
		if candidate, err := Open(*in, p.Env, Surroundings{}); err == nil && matches(candidate) {
			p.usedCompanions().Store(in, nil)
			return candidate
		}
	}
	for i := 0; i < len(paths) && p.Follow != nil; i++ {
		in, ok := p.Follow(paths[i])
		if !ok {
			continue
		}
		if candidate, err := Open(in, p.Env, Surroundings{}); err == nil && matches(candidate) {
			return candidate
		} else if err == nil {
			want.consider(candidate, p)
		}
	}
	if candidate := p.fetchDebugFile(want.id); candidate != nil && matches(candidate) {
		return candidate
	}
	if want.Name != "" {
		d.noteMissing(want, 0)
	}
	return nil
}

// fetchDebugFile returns nil if the host has no such file.
func (p *Program) fetchDebugFile(id companionID) (fetched *Program) {
	if value, _ := hex.DecodeString(id.value); id.kind == buildID && len(value) > 0 && p.Fetch != nil {
		if in, ok := p.Fetch(value, DebugInfo); ok {
			fetched, _ = Open(in, p.Env, Surroundings{})
		}
	}
	return fetched
}

func buildIDPaths(id []byte) []string {
	if len(id) < 2 {
		return nil
	}
	return []string{fmt.Sprintf("%s/.build-id/%x/%x.debug", debugRoot, id[:1], id[1:])}
}

// within resolves a name against a directory. It leaves ".." to the file system, which knows the symbolic links.
func within(directory, name string) string {
	if path.IsAbs(name) || directory == "" || directory == "." {
		return name
	}
	return directory + "/" + name
}

// link starts to read a section that names a companion. An absent one is empty.
func (p *Program) link(name string) cursor.Cursor {
	var data []byte
	if s := p.ELF.Section(name); s != nil {
		data = s.Bytes()
	}
	return cursor.New(name, data, p.ELF.Order)
}

// debugLink reads .gnu_debuglink.
func (p *Program) debugLink() (name string, crc companionID) {
	link := p.link(".gnu_debuglink")
	name = link.CString()
	link.MoveTo(elf.AlignUp(link.Pos(), 4))
	if crc = numberID(debugLinkCRC, uint64(link.U32())); link.Err() != nil {
		crc.value = ""
	}
	return name, crc
}

// debugFileID is the build id or, if there is only that, the CRC of the separate debug file.
func (p *Program) debugFileID() companionID {
	id := p.firstID(buildID)
	if _, crc := p.debugLink(); id.value == "" && crc.value != "" {
		return crc
	}
	return id
}

func (d *Debug) findDebugFile() {
	p, id := d.program, d.program.ELF.BuildID()
	name, crc := p.debugLink()
	paths := buildIDPaths(id)
	if directory := path.Dir(p.Name); name != "" {
		paths = append(paths, within(directory, name), within(directory+"/.debug", name), path.Join(debugRoot, directory, name))
	}
	want := Missing{Kind: DebugFile, Where: ".gnu_debuglink", Name: name, id: p.debugFileID()}
	given := p.givenWith(want.id)
	if len(given) == 0 {
		given = p.givenWith(crc)
	}
	found := d.findCompanion(want, given, paths, func(c *Program) bool {
		if !c.hasDebug(".debug_info") {
			return false
		} else if other := c.ELF.BuildID(); len(id) > 0 && len(other) > 0 {
			return bytes.Equal(id, other)
		}
		return crc.value != "" && c.firstID(debugLinkCRC) == crc
	})
	if found != nil {
		d.Holder = found
	}
}

func checksum(s source.Source) (crc uint32) {
	const step = 1 << 20
	for at := uint64(0); at < s.Size(); at += step {
		crc = crc32.Update(crc, crc32.IEEETable, s.Slice(at, min(step, s.Size()-at)))
	}
	return crc
}

// supplement reads .debug_sup (DWARF 5, section 7.3.6).
func (p *Program) supplement() (isSupplement bool, name string, id []byte) {
	c := p.link(".debug_sup")
	c.U16()
	return c.U8() != 0, c.CString(), c.Bytes(c.ULEB())
}

func (d *Debug) findAlternate() *dwarf.File {
	link := d.Holder.link(".gnu_debugaltlink")
	want := Missing{Kind: AlternateFile, Where: ".gnu_debugaltlink", Name: link.CString()}
	id := d.AlternateID()
	want.id = bytesID(buildID, id)
	if isSupplement, name, sum := d.Holder.supplement(); name != "" && !isSupplement {
		want.Where, want.Name, want.id, id = ".debug_sup", name, bytesID(supplementSum, sum), sum
	}
	// Stripping leaves the link behind.
	if want.Name == "" || len(d.Holder.DebugSections(d.SectionName(dwarf.Info))) == 0 {
		return nil
	}
	directory := path.Dir(d.Holder.Name)
	paths := append(buildIDPaths(id), within(directory, want.Name), within(directory, path.Base(want.Name)))
	found := d.findCompanion(want, d.program.givenWith(want.id), paths, func(c *Program) bool {
		return slices.Contains(c.ids(want.id.kind), want.id)
	})
	if found == nil {
		return nil
	}
	return d.read(found, dwarf.Config{Name: found.Name, FirstCode: d.FirstCode})
}

// AlternateID returns the build id that .gnu_debugaltlink asks for, or nil.
func (d *Debug) AlternateID() []byte {
	link := d.Holder.link(".gnu_debugaltlink")
	link.CString()
	return link.Rest()
}

// NamesAlternate reports whether the DWARF says where its alternate file is.
func (d *Debug) NamesAlternate() bool {
	return d.Holder.ELF.Section(".gnu_debugaltlink") != nil || d.Holder.ELF.Section(".debug_sup") != nil
}

// splitFile opens a candidate once, however many skeletons try it. It returns nil if there is none.
func (d *Debug) splitFile(key any, open func() (Input, bool)) *dwarf.File {
	d.mu.Lock()
	get := d.opened[key]
	if get == nil {
		get = work.Once(func() *dwarf.File {
			if in, ok := open(); ok {
				if holder, err := Open(in, d.program.Env, Surroundings{}); err == nil {
					return d.read(holder, dwarf.Config{Name: in.Name, Split: true, FirstCode: d.FirstCode})
				}
			}
			return nil
		})
		d.opened[key] = get
	}
	d.mu.Unlock()
	return get()
}

func (d *Debug) findSplit(skeleton *dwarf.Unit) *dwarf.File {
	p, info := d.program, skeleton.Info()
	holdsUnit := func(f *dwarf.File) bool { return f != nil && f.UnitWithID(info.DWOID) != nil }
	// An object made with -gsplit-dwarf=single holds both halves.
	if own := d.splitFile(d.Holder, func() (Input, bool) { return Input{d.Holder.Name, d.Holder.ELF.Source}, true }); holdsUnit(own) {
		return own
	}
	want := Missing{Kind: SplitFile, Where: skeleton.Where(skeleton.Offset), Name: info.DWOName, id: numberID(dwoID, info.DWOID)}
	for _, in := range p.givenWith(want.id) {
		if f := d.splitFile(in, func() (Input, bool) { return *in, true }); holdsUnit(f) {
			p.usedCompanions().Store(in, nil)
			return f
		}
	}
	directory := path.Dir(p.Name)
	paths := []string{
		p.Name + ".dwp", d.Holder.Name + ".dwp", within(within(directory, info.Directory), info.DWOName),
		within(directory, info.DWOName), within(directory, path.Base(info.DWOName)),
	}
	for i := 0; i < len(paths) && p.Follow != nil; i++ {
		f := d.splitFile(paths[i], func() (Input, bool) { return p.Follow(paths[i]) })
		if holdsUnit(f) {
			return f
		} else if f != nil {
			want.Mismatch = &Mismatch{paths[i], d.HolderOf(f).firstID(dwoID)}
		}
	}
	d.noteMissing(want, skeleton.Index)
	return nil
}
