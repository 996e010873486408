package check

import (
	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/check/internal/loadrules"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/loader"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// Linkability says whether a file is an object that can go into a shared library.
type Linkability struct {
	IsObject bool
	// IsUnknown means that its machine's rules are not known.
	IsUnknown bool
	Obstacles []loader.Obstacle
}

// MemberObstacles judges some of a bundle's files, which are taken to be linked together.
func MemberObstacles(b *program.Bundle, members []archive.Member) []Linkability {
	all, isHidden := make([]Linkability, len(members)), hiddenIn(b)
	b.Env.Each("", len(members), func(_, i int) {
		env := envFor(b.Env, 0)
		defer env.Budget.Close()
		if all[i].IsObject = isObject(members[i]); !all[i].IsObject {
			return
		} else if p, err := b.OpenMember(members[i], env); err == nil {
			all[i] = linkability(p, isHidden)
		}
	})
	return all
}

// hiddenIn returns a test of whether any object of a bundle hides a symbol. Few archives have an obstacle that this could lift,
// so the names are gathered only when one is met.
func hiddenIn(b *program.Bundle) func(name string) bool {
	hidden := work.Once(func() map[string]bool {
		names := map[string]bool{}
		for _, m := range b.Members {
			if f, err := elf.Open(m.Source, work.Env{Meter: new(work.Meter)}); err == nil && f.IsObject() {
				loader.HiddenSymbols(f, names)
			}
		}
		return names
	})
	return func(name string) bool { return hidden()[name] }
}

func isObject(m archive.Member) bool {
	header, err := elf.ReadHeader(m.Source)
	return err == nil && header.IsObject()
}

func linkability(p *program.Program, isHidden func(string) bool) Linkability {
	if !loader.KnowsObstacles(&p.ELF.Header) {
		return Linkability{IsObject: true, IsUnknown: true}
	}
	return Linkability{IsObject: true, Obstacles: loader.Obstacles(p.Relocations(), isHidden)}
}

func (file *File) reportLinkability(isSharedWanted bool) {
	switch l, c := file.loaded.linkability, &file.Findings; {
	case !l.IsObject:
	case !isSharedWanted && file.loaded.isMember:
		loadrules.ReportObstacles(c, loadrules.NotPICMember, l.Obstacles)
	case !isSharedWanted:
	case l.IsUnknown:
		c.Addf(loadrules.Of(loader.UncheckedFile), "", "the object", "%s", loader.UnknownObstacles)
	default:
		loadrules.ReportObstacles(c, loadrules.Of(loader.NotPIC), l.Obstacles)
		c.Examined(LoadFamily, "whether it can go into a shared library")
	}
}
