package check

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rootfs"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

// Survey checks many files for one report.
type Survey struct {
	// Examine runs the rules that need only the one file.
	Examine func(*program.Program, *finding.Collector) error
	Loading Loading

	Files []*File
	// NotELF counts the files that were passed over, which neither are nor hold an ELF file.
	NotELF int
	// Unread says which files and directories could not be read, and why.
	Unread []string
}

// File is an ELF file that has been checked, or an archive with the faults of its own.
type File struct {
	// Path is the name of the file, or of the archive that it is in, as the host knows it.
	Path string
	// Label tells it from the others of a report. It is empty if there are none.
	Label string
	// Key tells it from the others in a way that does not depend on where the build put them.
	Key       string
	IsArchive bool
	Findings  finding.Collector

	loaded loaded
}

// largeFile is the size from which one file of many gets all the threads, so that it does not keep the others waiting at the end.
const largeFile = 16 << 20

// envFor gives a file memory and a meter of its own.
func envFor(env work.Env, size uint64) work.Env {
	own := work.Env{Host: env.Host, Budget: env.Budget.Share(), Meter: new(work.Meter)}
	if size >= largeFile {
		own.Threads = env.Threads
	}
	return own
}

// AddBundle checks the one file of a bundle, or each member of an archive.
func (s *Survey) AddBundle(b *program.Bundle) error {
	files, err := s.checkBundle(b, File{Path: b.Name, Key: path.Base(b.Name)})
	s.Files = append(s.Files, files...)
	return err
}

// checkBundle returns the archive first, if there is one. outer describes the input that the bundle was opened from.
func (s *Survey) checkBundle(b *program.Bundle, outer File) (files []*File, err error) {
	members := b.ELFFiles()
	for _, m := range members {
		file := &File{Path: outer.Path, Label: outer.Label, Key: outer.Key}
		if m.Name != "" {
			file.Key += m.Path
		}
		if m.Name != "" && outer.Label != "" {
			file.Label += "(" + m.Name + ")"
		} else if b.IsSeveral() {
			file.Label = m.Name
		}
		files = append(files, file)
	}
	judgeObject := s.Loading.objectJudge(b)
	if p, notSingle := b.Program(); notSingle == nil {
		if err := s.Examine(p, &files[0].Findings); err != nil {
			return nil, err
		}
		judgeObject(p, files[0])
	} else {
		b.Env.Each("checking members", len(members), func(_, i int) {
			env := envFor(b.Env, members[i].Source.Size())
			defer env.Budget.Close()
			p, err := b.OpenMember(members[i], env)
			s.examine(files[i], p, err)
			judgeObject(p, files[i])
			b.Release(p)
		})
	}
	s.Loading.loadBundle(b, members, files)
	outer.IsArchive = true
	container(&b.Contents, &outer.Findings)
	return append([]*File{&outer}, files...), nil
}

// examine takes the results of opening a file.
func (s *Survey) examine(file *File, p *program.Program, err error) {
	if err == nil {
		err = s.Examine(p, &file.Findings)
	}
	if err != nil {
		reportUnreadable(&file.Findings, err)
	}
}

// candidate is a file that was named, or found in a directory.
type candidate struct {
	File
	// A file that was named has a source. One that was found has the file system that holds it, and its path there.
	source   source.Source
	holder   *rootfs.FS
	inHolder string
	// inRoot is its path in the root, if that is known.
	inRoot string

	// files is what checking it came to, unless it was passed over or failed.
	files []*File
	err   error
}

// AddInputs checks files, archives and directories. It passes over what is not ELF.
func (s *Survey) AddInputs(b *program.Bundle, inputs []program.Input) {
	var candidates []*candidate
	for _, in := range inputs {
		if in.Directory() != nil {
			candidates = s.appendDirectory(candidates, in)
			continue
		}
		file := File{Path: in.Name, Label: in.Name, Key: path.Base(in.Name)}
		candidates = append(candidates, &candidate{File: file, source: in.Source})
	}
	b.Env.Each("checking files", len(candidates), func(_, i int) {
		// One file that is past a limit must not end the check of all the others.
		c := candidates[i]
		c.err = work.Guard(func() error { return s.checkCandidate(b, c) })
	})
	var plain []*File
	for _, c := range candidates {
		if _, isOther := errors.AsType[*elf.NotELF](c.err); isOther {
			s.NotELF++
		} else if c.err != nil {
			s.noteUnread(c.Path, c.err)
		} else if s.Files = append(s.Files, c.files...); len(c.files) == 1 {
			plain = append(plain, c.files[0])
		}
	}
	s.Loading.conclude(plain, s.Files)
}

func (s *Survey) noteUnread(name string, err error) {
	if wrapped, ok := errors.AsType[*fs.PathError](err); ok {
		err = wrapped.Err
	}
	s.Unread = append(s.Unread, fmt.Sprintf("%s: %v", name, err))
}

// appendDirectory follows no symbolic link. What one leads to is either in the directory too, or is not what the user gave.
func (s *Survey) appendDirectory(candidates []*candidate, in program.Input) []*candidate {
	directory, prefix, inRoot := in.Directory(), strings.TrimSuffix(in.Name, "/")+"/", s.Loading.locate(in.Name)
	if prefix == "./" {
		prefix = ""
	}
	var walk func(below string)
	walk = func(below string) {
		entries, err := directory.List(below)
		if err != nil {
			s.noteUnread(prefix+below, err)
		}
		for _, entry := range entries {
			name := below + entry.Name()
			if entry.IsDir() {
				walk(name + "/")
				continue
			} else if !entry.Type().IsRegular() {
				s.NotELF++
				continue
			}
			label := prefix + name
			c := &candidate{File: File{Path: label, Label: label, Key: name}, holder: directory, inHolder: name}
			// The root has looked at many of the files already, as the libraries of others.
			if inRoot != "" {
				c.inRoot = strings.TrimSuffix(inRoot, "/") + "/" + name
				c.holder, c.inHolder = s.Loading.Root, c.inRoot
			}
			candidates = append(candidates, c)
		}
	}
	walk("")
	return candidates
}

// open returns a candidate's contents, unless it is neither an ELF file nor an archive.
func (s *Survey) open(c *candidate) (src source.Source, isELF bool, err error) {
	var head []byte
	switch src = c.source; {
	case src != nil:
	case strings.Contains(path.Base(c.Key), ".so"): // which spares opening nearly every library twice
		src, err = s.Loading.open(c)
	default:
		head, err = c.holder.Head(c.inHolder, archive.SniffSize)
	}
	if err != nil {
		return nil, false, err
	} else if src != nil {
		head = source.Head(src, archive.SniffSize)
	}
	switch isELF = bytes.HasPrefix(head, []byte(elf.Magic)); {
	case !isELF && !archive.Is(source.Bytes(head)):
		err = &elf.NotELF{}
	case src != nil:
	case isELF:
		src, err = s.Loading.open(c)
	default:
		src, err = c.holder.Source(c.inHolder)
	}
	return src, isELF, err
}

func (s *Survey) checkCandidate(b *program.Bundle, c *candidate) error {
	src, isELF, err := s.open(c)
	if err != nil {
		return err
	}
	in, env := program.Input{Name: c.Path, Source: src}, envFor(b.Env, src.Size())
	defer env.Budget.Close()
	if isELF {
		p, err := b.OpenBeside(in, env)
		if s.examine(&c.File, p, err); err == nil {
			s.Loading.loadFile(b, c, p)
		}
		b.Release(p)
		c.files = []*File{&c.File}
		return nil
	}
	inner, err := program.OpenBundle(in, env, b.Surroundings(), program.OpenOptions{})
	if _, isDamaged := errors.AsType[*elf.Damage](err); isDamaged {
		reportUnreadable(&c.Findings, err)
		c.files = []*File{&c.File}
		return nil
	} else if err != nil {
		return err
	}
	c.files, err = s.checkBundle(inner, c.File)
	return err
}

// ELFCount is the number of ELF files that were checked.
func (s *Survey) ELFCount() int {
	return len(slices.DeleteFunc(slices.Clone(s.Files), func(f *File) bool { return f.IsArchive }))
}
