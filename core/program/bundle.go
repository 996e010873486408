package program

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/work"
)

// OpenOptions says how to open what a user has handed over.
type OpenOptions struct {
	Member string   `json:"member,omitempty" placeholder:"NAME" help:"The ELF file to open, in an archive that holds several."`
	Load   []string `json:"load,omitempty" placeholder:"SECTION=ADDRESS" help:"Give a section of an object a load address, as a JIT would."`
}

// Bundle is what a user has handed over: an ELF file, or an archive of some.
type Bundle struct {
	Name string
	Env  work.Env
	// Contents is empty for a plain ELF file.
	archive.Contents

	around Surroundings
	// single is nil for an archive of several files of which none was chosen.
	single *Program
	shared sync.Map
	// released holds the *elf.File of each program that is no longer used.
	released sync.Pool
	// isMember marks the result of Alone. What was given with the archive may be meant for another member.
	isMember bool
}

// OpenBundle unwraps an input and opens its ELF file, if it holds one or one is chosen.
func OpenBundle(in Input, env work.Env, around Surroundings, options OpenOptions) (_ *Bundle, err error) {
	defer work.Catch(&err)()
	b := &Bundle{Name: in.Name, Env: env, around: around}
	if b.around, err = around.unwrapped(env); err != nil {
		return nil, err
	}
	if archive.Is(in.Source) {
		err = b.unpack(in, options.Member)
	} else if b.single, err = Open(in, env, b.around); err == nil && options.Member != "" {
		err = fmt.Errorf("it is not an archive, so it has no member %q", options.Member)
	}
	if err != nil {
		return nil, err
	}
	for _, assignment := range options.Load {
		p, err := b.Program()
		if err == nil {
			err = p.ELF.Load(assignment)
		}
		if err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (b *Bundle) unpack(in Input, wanted string) error {
	contents, err := archive.Read(in.Source, b.Env.Budget, b.around.ThinMember)
	if err != nil {
		return err
	}
	b.Contents = *contents
	b.adviseOnThinArchives()
	chosen := b.Members
	switch {
	case len(chosen) == 0 && len(b.Damage) > 0:
		return b.Damage[0]
	case len(chosen) == 0 && b.Others > 0:
		return &elf.NotELF{Kind: "a container without any ELF file: " + b.FirstOther}
	case len(chosen) == 0:
		return &elf.NotELF{Kind: "an empty archive"}
	case wanted != "":
		if chosen, err = b.find(wanted); err != nil {
			return err
		}
	}
	for _, m := range b.Members {
		if slices.Contains([]string{".dwo", ".dwp", ".debug"}, path.Ext(m.Name)) {
			b.around.packed = append(b.around.packed, Input{m.Name, m.Source})
		}
	}
	if len(chosen) == 1 {
		b.single, err = b.OpenMember(chosen[0], b.Env)
	}
	return err
}

func (b *Bundle) adviseOnThinArchives() {
	advice := "put them in an ordinary archive"
	if host := b.Env.Host; host == work.CommandLine {
		advice = "give their directory with " + host.Option("members-dir")
	}
	for i, err := range b.Damage {
		if errors.Is(err, archive.ErrThin) {
			b.Damage[i] = fmt.Errorf("%w: %s", err, advice)
		}
	}
}

// find looks a member up by its whole name, or else by the end of its path.
func (b *Bundle) find(wanted string) ([]archive.Member, error) {
	var found []archive.Member
	for _, m := range b.Members {
		if m.Name == wanted {
			return []archive.Member{m}, nil
		} else if strings.HasSuffix(m.Name, "/"+wanted) {
			found = append(found, m)
		}
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("no ELF member is named %q; %s", wanted, b.offer(b.Members))
	case 1:
		return found, nil
	}
	return nil, fmt.Errorf("several members are named %q; %s", wanted, b.offer(found))
}

// offer ends a message with some members to choose from.
func (b *Bundle) offer(members []archive.Member) string {
	const shown = 10
	var names []string
	for _, m := range members[:min(len(members), shown)] {
		names = append(names, m.Name)
	}
	if len(members) > shown {
		names = append(names, fmt.Sprintf("and %d more, which `info` lists", len(members)-shown))
	}
	return "choose with " + b.Env.Host.Option("member") + " from: " + strings.Join(names, ", ")
}

// OpenMember opens one member.
func (b *Bundle) OpenMember(m archive.Member, env work.Env) (*Program, error) {
	name := b.Name
	if m.Name != "" {
		name += "(" + m.Name + ")"
	}
	return b.OpenBeside(Input{name, m.Source}, env)
}

// Release lets the next file that the bundle opens reuse the memory of one that is no longer used.
func (b *Bundle) Release(p *Program) {
	if p != nil {
		b.released.Put(p.ELF)
	}
}

// Alone returns one member as though it had been handed over by itself.
func (b *Bundle) Alone(m archive.Member, env work.Env) (*Bundle, error) {
	p, err := b.OpenMember(m, env)
	return &Bundle{Name: b.Name, Env: env, around: b.around, single: p, isMember: true}, err
}

// IsSeveral reports whether the input is an archive of several ELF files, of which none was chosen.
func (b *Bundle) IsSeveral() bool { return b.single == nil }

// Program returns the one open ELF file.
func (b *Bundle) Program() (*Program, error) {
	if b.single == nil {
		return nil, fmt.Errorf("the archive holds several ELF files; %s", b.offer(b.Members))
	}
	return b.single, nil
}
