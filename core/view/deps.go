package view

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/check"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/loader"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// SearchOptions say where libraries are looked for.
type SearchOptions struct {
	Root program.InputNumber `json:"root,omitempty" placeholder:"DIR" help:"Treat this directory or archive as / when looking for libraries."`

	LibraryPath []string `json:"libraryPath,omitempty" sep:"none" placeholder:"DIR" help:"Also search this directory for libraries, like LD_LIBRARY_PATH."`
}

// RootInput returns Root, for a host that sees only that a request has these options.
func (o *SearchOptions) RootInput() program.InputNumber { return o.Root }

// DepsRequest asks which libraries a file gets, and whether it loads with them.
type DepsRequest struct {
	SearchOptions
	Symbol string `json:"symbol,omitempty" placeholder:"NAME" help:"Show which files need this symbol, which provides it, and which are interposed."`
	Naming
}

// Deps is what a dynamic loader would do with a file; or, for objects, what a linker would.
type Deps struct {
	File string `json:"file"`
	Root string `json:"root"`
	// Tree has a row of depth 0 for the file, or for each file of an archive that no other needs, and then its needs, depth first.
	Tree []Dependency `json:"tree"`
	// Libraries counts the files that are loaded for those, Bound the references that find a definition, and Unchecked the libraries that
	// are left to the system.
	Libraries int `json:"libraries"`
	Bound     int `json:"bound"`
	Unchecked int `json:"unchecked"`
	// Faults is all that goes wrong, or that could not be checked.
	Faults []LoadFault `json:"faults"`
	Errors int         `json:"errors"`
	// Objects counts the relocatable objects that were judged, of which Faults names those that cannot go into a shared library.
	Objects int         `json:"objects"`
	Symbol  *SymbolUses `json:"symbol,omitempty"`
	Problems
}

// Dependency is a library that is needed, and what became of it.
type Dependency struct {
	Depth int    `json:"depth"`
	Name  string `json:"name"`
	// Status is "found", "missing", "unchecked", or "optional" for what may be missing.
	Status string `json:"status"`
	// Path is the one that the loader opens, and RealPath where that leads, if it is another.
	Path     string `json:"path,omitempty"`
	RealPath string `json:"realPath,omitempty"`
	// Member is the library's name in the archive, if it is in the one that was opened.
	Member string `json:"member,omitempty"`
	// Rule says why the loader looked there. In a row of depth 0 it names the loader.
	Rule string `json:"rule,omitempty"`
	// Repeated means that the library has its own needs listed at another row.
	Repeated bool `json:"repeated,omitempty"`
	// Symbols counts the references of the row above in the tree that are bound to this library.
	Symbols int `json:"symbols"`
	// Reason and Tried are set unless it was found.
	Reason string  `json:"reason,omitempty"`
	Tried  []Tried `json:"tried,omitempty"`
}

// Tried is a place where a library is not.
type Tried struct {
	Path   string `json:"path"`
	Rule   string `json:"rule"`
	Reason string `json:"reason"`
}

// LoadFault is an instance of a rule of the family "load".
type LoadFault struct {
	Rule     string           `json:"rule"`
	Severity finding.Severity `json:"severity"`
	// File needs Subject: a library, a version or a symbol. In an object, Subject is a relocation.
	File    string `json:"file"`
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
}

// Failed reports whether the file will not load, or an object not link.
func (d *Deps) Failed() bool { return d.Errors > 0 }

// maxTrees is how many files of an archive are shown at once.
const maxTrees = 100

// Dependencies resolves a file's libraries, and binds its symbols and theirs.
func Dependencies(b *program.Bundle, request *DepsRequest) (_ *Deps, err error) {
	defer work.Catch(&err)()
	root, err := b.NamedRoot(request.Root)
	if err != nil {
		return nil, err
	}
	l, members := b.Loader(root), b.ELFFiles()
	reply := &Deps{File: b.Name, Root: l.Root.Name, Tree: []Dependency{}, Faults: []LoadFault{}}
	reply.Note(b.Damage...)
	spaces := reply.load(b, l, members, loader.Options{LibraryPath: l.LibraryPath(request.LibraryPath)})
	if len(spaces) == 0 {
		if reply.judgeObjects(b, members); reply.Objects == 0 && len(reply.Faults) == 0 {
			return nil, errors.New("it is not loaded by a dynamic loader and is not an object file, so it has no libraries")
		}
	}
	if request.Symbol != "" && len(spaces) == 0 {
		return nil, fmt.Errorf("%s is for programs and shared libraries; `symbols` lists those of objects", b.Env.Host.Option("symbol"))
	}
	loaded := map[*loader.Module]bool{}
	for _, space := range spaces {
		scope := space.Scope()
		reply.addSpace(b.Env, space, scope, request.Naming)
		for _, o := range space.Objects {
			loaded[o.Module] = loaded[o.Module] || o != space.Top
		}
		if request.Symbol != "" {
			reply.Symbol = addSymbolUses(reply.Symbol, space, scope, request)
		}
	}
	reply.nameMembers(b, l)
	for _, isLibrary := range loaded {
		if isLibrary {
			reply.Libraries++
		}
	}
	return reply, nil
}

// load returns the spaces of the files that no other needs.
func (d *Deps) load(b *program.Bundle, l *loader.Loader, members []archive.Member, options loader.Options) (spaces []*loader.Space) {
	isNeeded := map[*loader.Module]bool{}
	for _, member := range members {
		m, name, err := b.Module(l, member)
		if d.Note(err); err != nil || isNeeded[m] || m.File.IsObject() || !b.IsMapped(member) {
			continue
		}
		for _, damage := range m.File.Damage {
			d.Note(damage)
		}
		d.Note(m.File.Dynamic().Damage...)
		space := l.Load(m, name, options)
		for _, o := range space.Objects {
			isNeeded[o.Module] = isNeeded[o.Module] || o != space.Top
		}
		spaces = append(spaces, space)
	}
	spaces = slices.DeleteFunc(spaces, func(s *loader.Space) bool { return isNeeded[s.Top.Module] && !s.Top.File.IsProgram() })
	if len(spaces) > maxTrees {
		d.Notef("only the first %d of %d files are shown: choose one with %s, or use `check`", maxTrees, len(spaces),
			b.Env.Host.Option("member"))
	}
	return spaces[:min(len(spaces), maxTrees)]
}

func (d *Deps) nameMembers(b *program.Bundle, l *loader.Loader) {
	names := map[string]string{}
	for _, m := range b.Members {
		if resolved, err := l.Root.Resolve(m.Path); err == nil {
			names[resolved] = m.Name
		}
	}
	for i := range d.Tree {
		d.Tree[i].Member = names[cmp.Or(d.Tree[i].RealPath, d.Tree[i].Path)]
	}
}

func (d *Deps) addFault(kind loader.Kind, file, subject, detail string) {
	rule := check.LoadRule(kind)
	if d.Faults = append(d.Faults, LoadFault{rule.ID, rule.Severity, file, subject, detail}); rule.Severity == finding.Error {
		d.Errors++
	}
}

func (d *Deps) judgeObjects(b *program.Bundle, members []archive.Member) {
	for i, verdict := range check.MemberObstacles(b, members) {
		name := b.Name
		if members[i].Name != "" {
			name += "(" + members[i].Name + ")"
		}
		if verdict.IsUnknown {
			d.addFault(loader.UncheckedFile, name, "", loader.UnknownObstacles)
		} else if verdict.IsObject {
			d.Objects++
		}
		for _, o := range verdict.Obstacles {
			detail := o.String()
			if o.Count > 1 {
				detail += fmt.Sprintf(" (%d such relocations)", o.Count)
			}
			d.addFault(loader.NotPIC, name, o.Where, detail)
		}
	}
}

func (d *Deps) addSpace(env work.Env, space *loader.Space, scope *loader.Scope, naming Naming) {
	// bound holds, for each object, how many of its references each other object serves.
	counts := make([]map[*loader.Object]int, len(space.Objects))
	env.Each("binding symbols", len(counts), func(_, i int) {
		counts[i] = map[*loader.Object]int{}
		for _, definition := range scope.Bind(space.Objects[i]) {
			if definition.Object != nil {
				counts[i][definition.Object]++
			}
		}
	})
	bound := map[*loader.Object]map[*loader.Object]int{}
	for i, o := range space.Objects {
		bound[o] = counts[i]
		for _, count := range counts[i] {
			d.Bound += count
		}
	}
	top := space.Top
	d.Tree = append(d.Tree, Dependency{Name: top.Path, Status: "found", Path: top.Path, RealPath: realPathOf(top),
		Rule: string(space.Libc)})
	var addNeeds func(needs []*loader.Need, depth int)
	addNeeds = func(needs []*loader.Need, depth int) {
		for _, need := range needs {
			if d.Tree = append(d.Tree, describeNeed(need, depth, bound[need.By][need.Found])); need.IsFirst {
				addNeeds(need.Found.Needs, depth+1)
			}
		}
	}
	if space.Interpreter != nil {
		addNeeds([]*loader.Need{space.Interpreter}, 1)
	}
	addNeeds(top.Needs, 1)
	unchecked := map[string]bool{}
	for _, fault := range scope.Faults() {
		if fault.Kind == loader.UncheckedLibrary {
			unchecked[fault.Subject] = true
		}
		d.addFault(fault.Kind, fault.Object.Path, naming.spell(fault.Subject), fault.Detail)
	}
	d.Unchecked += len(unchecked)
}

func realPathOf(o *loader.Object) string {
	if o.RealPath == o.Path {
		return ""
	}
	return o.RealPath
}

func describeNeed(need *loader.Need, depth, symbols int) Dependency {
	row := Dependency{Depth: depth, Name: need.Name, Status: "missing", Reason: need.Reason}
	switch {
	case need.Found != nil:
		row.Status, row.Path, row.RealPath, row.Repeated = "found", need.Found.Path, realPathOf(need.Found), !need.IsFirst
		row.Rule, row.Symbols = describeRule(need.Rule, need.RuleOf, need.By), symbols
		return row
	case need.Kind == loader.UncheckedLibrary:
		row.Status = "unchecked"
	case need.Kind == "":
		row.Status = "optional"
	}
	for _, attempt := range need.Tried {
		row.Tried = append(row.Tried, Tried{attempt.Path, describeRule(attempt.Rule, attempt.Of, need.By), attempt.Reason})
	}
	return row
}

// describeRule says whose search path it is, if it is inherited.
func describeRule(rule loader.Rule, owner, needer *loader.Object) string {
	if owner == nil || owner == needer {
		return string(rule)
	}
	return string(rule) + " of " + owner.Path
}
