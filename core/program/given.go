package program

import (
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"sync"

	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/work"
)

// The files that came with a program are indexed by their ids. The members of an archive share the
// indexes: if each tried every companion in turn, an archive of a split build would take quadratic time.

// idKind is one of the ways in which a file names its companion.
type idKind string

const (
	buildID       idKind = "build id"
	debugLinkCRC  idKind = "CRC"
	supplementSum idKind = "checksum"
	dwoID         idKind = "DWO id"
)

// companionID has an empty value if the file has no id of its kind.
type companionID struct {
	kind  idKind
	value string
}

func bytesID(kind idKind, value []byte) companionID {
	return companionID{kind, hex.EncodeToString(value)}
}
func numberID(kind idKind, value uint64) companionID {
	return companionID{kind, fmt.Sprintf("%#x", value)}
}

func (id companionID) String() string {
	if id.value == "" {
		return "no " + string(id.kind)
	}
	return fmt.Sprintf("the %s %s", id.kind, id.value)
}

// ids returns the ids of a kind that the file has as a companion. A package of split units has many DWO ids.
func (p *Program) ids(kind idKind) (all []companionID) {
	switch kind {
	case buildID:
		all = append(all, bytesID(kind, p.ELF.BuildID()))
	case debugLinkCRC:
		all = append(all, numberID(kind, uint64(checksum(p.ELF.Source))))
	case supplementSum:
		if isSupplement, _, sum := p.supplement(); isSupplement {
			all = append(all, bytesID(kind, sum))
		}
	case dwoID:
		for _, u := range p.readDWARF(dwarf.Config{Split: true}).Units() {
			if !u.IsTypeUnit() {
				all = append(all, numberID(kind, u.Info().DWOID))
			}
		}
	}
	return slices.DeleteFunc(all, func(id companionID) bool { return id.value == "" })
}

// firstID is the one of ids that a message shows.
func (p *Program) firstID(kind idKind) companionID {
	return Keep(p, kind, func() companionID { return append(p.ids(kind), companionID{kind: kind})[0] })
}

// inspect opens a file for as long as visit runs, and then gives its memory back.
func inspect(in Input, env work.Env, visit func(*Program)) error {
	env.Budget = env.Budget.Share()
	defer env.Budget.Close()
	p, err := Open(in, env, Surroundings{})
	if err == nil {
		visit(p)
	}
	return err
}

// unwrapped expands the given files that are compressed. The members of a package are offered too, though few may be wanted.
func (s Surroundings) unwrapped(env work.Env) (Surroundings, error) {
	given := s.Given
	s.Given, s.packed = nil, slices.Clip(s.packed)
	for _, in := range given {
		if !archive.Is(in.Source) {
			s.Given = append(s.Given, in)
			continue
		}
		contents, err := archive.Read(in.Source, env.Budget, nil)
		switch {
		case err != nil:
			return s, fmt.Errorf("%s: %w", in.Name, err)
		case len(contents.Damage) > 0:
			return s, fmt.Errorf("%s: %w", in.Name, contents.Damage[0])
		case len(contents.Members) == 0:
			s.Given = append(s.Given, in) // to be reported as unused
		case len(contents.Members) == 1:
			s.Given = append(s.Given, Input{path.Join(in.Name, contents.Members[0].Name), contents.Members[0].Source})
		default:
			for _, m := range contents.Members {
				s.packed = append(s.packed, Input{path.Join(in.Name, m.Name), m.Source})
			}
		}
	}
	return s, nil
}

// givenWith returns the files that came with the program and have an id.
func (p *Program) givenWith(id companionID) []*Input {
	if id.value == "" || len(p.Given)+len(p.packed) == 0 {
		return nil
	}
	return Share(p, id.kind, func() map[companionID][]*Input {
		index := map[companionID][]*Input{}
		for _, inputs := range [][]Input{p.Given, p.packed} {
			for i := range inputs {
				// What cannot be opened has no id. UnusedCompanions says why.
				_ = inspect(inputs[i], p.Env, func(candidate *Program) {
					for _, id := range candidate.ids(id.kind) {
						index[id] = append(index[id], &inputs[i])
					}
				})
			}
		}
		return index
	})[id]
}

// packedNamed returns the member of the program's archive that has the last part of a path as its name, or nil.
func (p *Program) packedNamed(name string) *Input {
	type byName struct{}
	return Share(p, byName{}, func() map[string]*Input {
		index := map[string]*Input{}
		for i := range p.packed {
			index[path.Base(p.packed[i].Name)] = &p.packed[i]
		}
		return index
	})[path.Base(name)]
}

// usedCompanions is the set of the *Input that the program, or another member of its archive, has taken.
func (p *Program) usedCompanions() *sync.Map {
	type used struct{}
	return Share(p, used{}, func() *sync.Map { return new(sync.Map) })
}

// Unused is a file that the user gave as a companion, and that is none.
type Unused struct{ Name, Reason string }

func (u Unused) Error() string { return fmt.Sprintf("%q was not used: %s", u.Name, u.Reason) }

// UnusedCompanions returns the files in Surroundings.Given that no ELF file of the bundle has a use for.
func (b *Bundle) UnusedCompanions() []Unused {
	switch {
	case len(b.around.Given) == 0 || b.isMember:
		return nil
	case b.single != nil:
		return once(b.single, b.single.unusedCompanions)
	}
	var unused []Input
	for _, m := range b.Members {
		env := b.Env
		env.Budget = env.Budget.Share()
		if p, err := b.OpenMember(m, env); err == nil {
			unused = p.untaken()
		}
		env.Budget.Close()
	}
	var all []Unused
	for _, in := range unused {
		all = append(all, Unused{in.Name, "it is not the debug file of any member of " + b.Name})
	}
	return all
}

// untaken has the program look for its companions, and returns the given files that nothing has taken so far.
func (p *Program) untaken() (left []Input) {
	isUsed := func(i int) bool {
		_, used := p.usedCompanions().Load(&p.Given[i])
		return used
	}
	p.DWARF().AlternateFile()
	for i, in := range p.Given {
		if !isUsed(i) {
			p.DWARF().AllUnits() // only the units name split files, and reading them may take long
		}
		if !isUsed(i) {
			left = append(left, in)
		}
	}
	return left
}

func (p *Program) unusedCompanions() (unused []Unused) {
	for _, in := range p.untaken() {
		var reason string
		if err := inspect(in, p.Env, func(given *Program) { reason = p.whyUnused(given) }); err != nil {
			reason = err.Error()
		}
		unused = append(unused, Unused{in.Name, reason})
	}
	return unused
}

func (p *Program) whyUnused(given *Program) string {
	wanted := p.debugFileID()
	if given.hasDebug(".debug_info.dwo") {
		wanted = companionID{kind: dwoID}
	}
	for _, missing := range p.DWARF().Missing() {
		isAlternate := missing.Kind == AlternateFile && len(given.ELF.Loaded()) == 0
		if isAlternate || missing.Kind == SplitFile && wanted == (companionID{kind: dwoID}) {
			wanted = missing.id
		}
	}
	switch found := given.firstID(wanted.kind); {
	case wanted == companionID{kind: dwoID}:
		return fmt.Sprintf("it has %v, but %s is not missing any split DWARF unit", found, p.Name)
	case wanted.value == "":
		return fmt.Sprintf("it has %v, and %s has neither a build id nor a .gnu_debuglink to match it by", found, p.Name)
	case found != wanted:
		return fmt.Sprintf("it has %v, and %s asks for %v", found, p.Name, wanted)
	case !given.hasDebug(".debug_info"):
		return "it is from this build, but has no debug information"
	}
	return p.DebugHolder().Name + " has the debug information already"
}
