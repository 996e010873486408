// Package program ties the readers to one open ELF file. Each analysis is made
// on first use and then shared by every view and rule.
package program

import (
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

// Input is a file that a host has handed over.
type Input struct {
	// Name is its path on the command line, and its bare name elsewhere.
	Name   string
	Source source.Source
}

// Artifact is one of the files of a build, under debuginfod's name for it.
type Artifact string

// The artifacts.
const (
	Executable Artifact = "executable"
	DebugInfo  Artifact = "debuginfo"
)

// Surroundings is where a program's companion files may be.
type Surroundings struct {
	// Given holds the files that the user supplied along with the program.
	Given []Input
	// Follow opens a path, which is untrusted, if it is a regular file. Only the command line sets it.
	Follow func(path string) (Input, bool)
	// Fetch finds a file by its build id, where nothing else has: on the command line, it asks debuginfod.
	Fetch func(buildID []byte, artifact Artifact) (Input, bool)
	// ThinMember opens a member of a thin archive, in a directory that the user has named.
	ThinMember archive.Locator
	// Numbered finds the inputs that requests name.
	Numbered func(InputNumber) (Input, error)
	// SourceFile opens a relative path in the directory of sources that the user has named.
	SourceFile archive.Locator

	// packed holds the members of the program's archive that are named like companions.
	packed []Input
}

// Program is an open ELF file. It is safe for use by several threads.
type Program struct {
	Name string
	ELF  *elf.File
	Env  work.Env
	Surroundings

	analyses atomic.Pointer[analysis]
	// shared maps each key of Share to its *work.Lazy. The members of an archive have one between them.
	shared *sync.Map

	mu     sync.Mutex
	recent []remembered
}

// Open reads a file's headers.
func Open(in Input, env work.Env, around Surroundings) (*Program, error) {
	file, err := OpenELF(in.Source, env)
	if err != nil {
		return nil, err
	}
	return &Program{Name: in.Name, ELF: file, Env: env, Surroundings: around, shared: new(sync.Map)}, nil
}

// once makes the program's one analysis of type T. Keying by type keeps each
// analysis, from its accessor to its construction, in a file of its own.
func once[T any](p *Program, build func() T) T { return Keep(p, reflect.TypeFor[T](), build) }

// analysis is a link in the list of what Keep holds. A program has few, and a map would cost more than a small member's analyses do.
type analysis struct {
	// value is a *work.Lazy.
	key, value any
	next       atomic.Pointer[analysis]
}

// findAnalysis returns the analysis that has a key, or else nil and the empty link at the end of the list.
func (p *Program) findAnalysis(key any) (found *analysis, end *atomic.Pointer[analysis]) {
	for end = &p.analyses; ; end = &found.next {
		if found = end.Load(); found == nil || found.key == key {
			return found, end
		}
	}
}

// Keep makes an analysis at most once for a key, and holds it for as long as the program is open.
func Keep[K comparable, T any](p *Program, key K, build func() T) T {
	a, end := p.findAnalysis(key)
	for ; a == nil; a, end = p.findAnalysis(key) {
		end.CompareAndSwap(nil, &analysis{key: key, value: new(work.Lazy[T])})
	}
	return valueOf(a.value, build)
}

// IsKept reports whether Keep has been called with a key.
func IsKept[K comparable](p *Program, key K) bool {
	a, _ := p.findAnalysis(key)
	return a != nil
}

// Share is Keep for a value that depends only on its key, such as a machine's tables, so that the members of an archive can
// share it. Making those tables costs more than reading a small member.
func Share[K comparable, T any](p *Program, key K, build func() T) T {
	return keepIn(p.shared, key, build)
}

// Pool is Share for values that one thread at a time may use, such as those with a cache that is worth passing on.
func Pool[K comparable, T any](p *Program, key K, build func() *T) *sync.Pool {
	return Share(p, key, func() *sync.Pool { return &sync.Pool{New: func() any { return build() }} })
}

func keepIn[K comparable, T any](kept *sync.Map, key K, build func() T) T {
	lazy, ok := kept.Load(key)
	if !ok {
		lazy, _ = kept.LoadOrStore(key, new(work.Lazy[T]))
	}
	return valueOf(lazy, build)
}

func valueOf[T any](lazy any, build func() T) T {
	return *lazy.(*work.Lazy[T]).Get(func() *T { return new(build()) })
}

// Relocations returns the file's relocations.
func (p *Program) Relocations() *reloc.Set {
	return once(p, func() *reloc.Set {
		target := reloc.TargetOf(&p.ELF.Header)
		return reloc.Read(p.ELF, Share(p, target, func() *reloc.Machine { return reloc.NewMachine(target) }))
	})
}

type remembered struct{ key, value any }

// keptResults is enough for each list on a page to be scrolled without being filtered again.
const keptResults = 6

// Remember keeps the last few results of filtering or sorting, so that a host
// can page through them. The key's type tells views apart.
func Remember[K comparable, V any](p *Program, key K, build func() V) V {
	p.mu.Lock()
	at := slices.IndexFunc(p.recent, func(r remembered) bool { return r.key == any(key) })
	var entry remembered
	if at >= 0 {
		entry = p.recent[at]
		p.recent = slices.Delete(p.recent, at, at+1)
	} else {
		entry = remembered{key, new(work.Lazy[V])}
	}
	p.recent = append(p.recent[max(len(p.recent)-keptResults+1, 0):], entry)
	p.mu.Unlock()
	return valueOf(entry.value, build)
}
