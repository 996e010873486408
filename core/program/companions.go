package program

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/crc32"
	"iter"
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
	// Mismatched is a file of that name which belongs to another build, or "".
	Mismatched string
}

func (m Missing) Error() string {
	if m.Mismatched != "" {
		return fmt.Sprintf("the %s %q was not used: %q is not of this build", m.Kind, m.Name, m.Mismatched)
	}
	return fmt.Sprintf("the %s %q was not found", m.Kind, m.Name)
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
	d.mu.Lock()
	defer d.mu.Unlock()
	d.missing[missingKey{m.Kind, unit}] = m
}

// candidates yields the files that the user gave, and then those at some paths.
func (p *Program) candidates(paths []string) iter.Seq[Input] {
	return func(yield func(Input) bool) {
		for _, in := range p.Given {
			if !yield(in) {
				return
			}
		}
		for i := 0; i < len(paths) && p.Follow != nil; i++ {
			if in, ok := p.Follow(paths[i]); ok && !yield(in) {
				return
			}
		}
	}
}

// findCompanion returns the first candidate that matches, or else records the want.
func (d *Debug) findCompanion(want Missing, paths []string, matches func(*Program) bool) *Program {
	for in := range d.program.candidates(paths) {
		if candidate, err := Open(in, d.program.Env, Surroundings{}); err == nil && matches(candidate) {
			return candidate
		} else if path.Base(in.Name) == path.Base(want.Name) && in.Name != d.program.Name {
			want.Mismatched = in.Name
		}
	}
	if want.Name != "" {
		d.noteMissing(want, 0)
	}
	return nil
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

func (d *Debug) findDebugFile() {
	p, id := d.program, d.program.ELF.BuildID()
	link := p.link(".gnu_debuglink")
	name := link.CString()
	link.MoveTo(elf.AlignUp(link.Pos(), 4))
	crc := link.U32()
	paths := buildIDPaths(id)
	if directory := path.Dir(p.Name); name != "" {
		paths = append(paths, within(directory, name), within(directory+"/.debug", name), path.Join(debugRoot, directory, name))
	}
	found := d.findCompanion(Missing{Kind: DebugFile, Where: ".gnu_debuglink", Name: name}, paths, func(c *Program) bool {
		if !c.hasDebug(".debug_info") {
			return false
		} else if other := c.ELF.BuildID(); len(id) > 0 && len(other) > 0 {
			return bytes.Equal(id, other)
		}
		return link.Err() == nil && checksum(c.ELF.Source) == crc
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
	id, idOf := link.Rest(), func(c *Program) []byte { return c.ELF.BuildID() }
	if isSupplement, name, sum := d.Holder.supplement(); name != "" && !isSupplement {
		want.Where, want.Name, id = ".debug_sup", name, sum
		idOf = func(c *Program) []byte {
			if isSupplement, _, sum := c.supplement(); isSupplement {
				return sum
			}
			return nil
		}
	}
	// Stripping leaves the link behind.
	if want.Name == "" || len(d.Units()) == 0 {
		return nil
	}
	directory := path.Dir(d.Holder.Name)
	paths := append(buildIDPaths(id), within(directory, want.Name), within(directory, path.Base(want.Name)))
	found := d.findCompanion(want, paths, func(c *Program) bool { return len(id) > 0 && bytes.Equal(id, idOf(c)) })
	if found == nil {
		return nil
	}
	return d.read(found, dwarf.Config{Name: found.Name, FirstCode: d.FirstCode})
}

// NamesAlternate reports whether the DWARF says where its alternate file is.
func (d *Debug) NamesAlternate() bool {
	return d.Holder.ELF.Section(".gnu_debugaltlink") != nil || d.Holder.ELF.Section(".debug_sup") != nil
}

// splitFile opens a candidate once, however many skeletons try it. It returns nil if there is none.
func (d *Debug) splitFile(name string, open func() (Input, bool)) *dwarf.File {
	d.mu.Lock()
	get := d.opened[name]
	if get == nil {
		get = work.Once(func() *dwarf.File {
			if in, ok := open(); ok {
				if holder, err := Open(in, d.program.Env, Surroundings{}); err == nil {
					return d.read(holder, dwarf.Config{Name: in.Name, Split: true, FirstCode: d.FirstCode})
				}
			}
			return nil
		})
		d.opened[name] = get
	}
	d.mu.Unlock()
	return get()
}

// givenSplits finds a split unit among the files that the user gave, whatever they are called.
type givenSplits map[uint64]*dwarf.File

func (d *Debug) indexGivenSplits() givenSplits {
	byID := givenSplits{}
	// An object made with -gsplit-dwarf=single holds both halves.
	given := append([]Input{{d.Holder.Name, d.Holder.ELF.Source}}, d.program.Given...)
	for i, in := range slices.Backward(given) {
		if f := d.splitFile(fmt.Sprint("\x00", i), func() (Input, bool) { return in, true }); f != nil {
			for _, u := range f.Units() {
				if !u.IsTypeUnit() {
					byID[u.Info().DWOID] = f
				}
			}
		}
	}
	return byID
}

func (d *Debug) findSplit(skeleton *dwarf.Unit) *dwarf.File {
	p, info := d.program, skeleton.Info()
	if f := once(p, d.indexGivenSplits)[info.DWOID]; f != nil {
		return f
	}
	want := Missing{Kind: SplitFile, Where: skeleton.Where(skeleton.Offset), Name: info.DWOName}
	for _, in := range p.Given {
		if path.Base(in.Name) == path.Base(want.Name) {
			want.Mismatched = in.Name
		}
	}
	directory := path.Dir(p.Name)
	paths := []string{
		p.Name + ".dwp", d.Holder.Name + ".dwp", within(within(directory, info.Directory), info.DWOName),
		within(directory, info.DWOName), within(directory, path.Base(info.DWOName)),
	}
	for i := 0; i < len(paths) && p.Follow != nil; i++ {
		f := d.splitFile(paths[i], func() (Input, bool) { return p.Follow(paths[i]) })
		if f != nil && f.UnitWithID(info.DWOID) != nil {
			return f
		} else if f != nil {
			want.Mismatched = paths[i]
		}
	}
	d.noteMissing(want, skeleton.Index)
	return nil
}
