package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/btf/encode"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/view"
)

// paholeVersion is the release whose options and results we follow. Linux's build chooses its flags by it, and wants no other text.
const paholeVersion = "v1.31"

// isPahole reports whether a link or a command stands for pahole. A version may follow the name.
func isPahole(path string) bool {
	return strings.TrimRight(strings.TrimSuffix(filepath.Base(path), ".exe"), "-.0123456789") == "pahole"
}

// paholeCommand is only listed in the help: runAs takes its arguments before kong sees them.
type paholeCommand struct {
	Arguments []string `arg:"" optional:"" passthrough:"all" help:"pahole's arguments; see elfwright pahole --help."`
}

func (p *paholeCommand) run(c *console) error { return exitStatus(runPahole(p.Arguments, c)) }

func runPahole(args []string, c *console) int {
	line, err := parsePaholeLine(args)
	if err != nil {
		return c.conclude(err)
	} else if line.reply != "" {
		_, err = io.WriteString(c.out, line.reply+"\n")
		return c.conclude(err)
	}
	for _, note := range line.notes {
		c.say(note)
	}
	switch {
	case line.isEncoding && len(line.files) != 1:
		return c.conclude(fmt.Errorf("BTF is made from one file, and %d are named", len(line.files)))
	case line.isEncoding:
		if err := line.encode(c); err != nil {
			return c.conclude(fmt.Errorf("%s: %w", line.files[0], err))
		}
		return statusDone
	}
	return line.showTypes(c)
}

// showTypes runs the types command for each file and each name.
func (line *paholeLine) showTypes(c *console) (status int) {
	if len(line.files) == 0 {
		line.files = []string{"/sys/kernel/btf/vmlinux"}
	}
	for _, file := range line.files {
		for name := range strings.SplitSeq(line.classes, ",") {
			args := append([]string{"types"}, line.typeOptions...)
			if line.base != "" {
				args = append(args, "--base", line.base)
			}
			status = max(status, run(append(args, "--", file, name), c))
		}
	}
	return status
}

func (line *paholeLine) encode(c *console) error {
	if line.jobs > 0 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(min(line.jobs, runtime.GOMAXPROCS(0))))
	}
	paceCollector(forEncoding)
	var base program.InputNumber
	if line.base != "" {
		base = c.number(line.base)
	}
	b, err := (&input{File: line.files[0]}).open(c)
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err) // the caller names the file
	}
	defer b.Env.Budget.Close()
	p, err := b.Program()
	if err != nil {
		return err
	}
	encoded, err := view.Encode(p, base, line.options)
	// A kernel's build passes every module, even one that is all assembly or Rust.
	if errors.Is(err, encode.ErrNoDWARF) && base != 0 && line.detached == "" {
		c.say(p.Name + ": the module has no DWARF, so it gets no BTF")
		return nil
	} else if err != nil {
		return err
	}
	line.tell(encoded, p.Name, c)
	if line.detached != "" {
		return c.writeWhole(line.detached, plainFile, func(w io.Writer) error {
			_, err := w.Write(encoded.Bytes())
			return err
		})
	} else if len(b.Members) > 0 || line.files[0] == "-" {
		return errors.New("-J changes a plain ELF file; for a compressed file or a stream, use --btf_encode_detached")
	}
	return embedBTF(p, encoded, c)
}

func (line *paholeLine) tell(encoded *view.EncodedBTF, file string, c *console) {
	for _, message := range encoded.Messages() {
		c.say(file + ": " + message)
	}
	for i := 0; line.isVerbose && i < len(encoded.SkippedFunctions); i++ {
		f := encoded.SkippedFunctions[i]
		_, _ = c.out.Write(report.Appendf(nil, "%s: left out of the BTF, because %s\n", f.Name, f.Reason))
	}
}

// embedBTF replaces a file with a copy that has the table in its .BTF section.
func embedBTF(p *program.Program, encoded *view.EncodedBTF, c *console) error {
	// An earlier run may have left a distilled base, which would now be wrong.
	distilled := elf.NamedData{Name: program.DistilledBaseSection}
	if encoded.Features.Has(encode.DistilledBase) && encoded.Table.Base != nil {
		encoded.Table = encoded.Table.Distil()
		distilled.Data = encoded.Table.Base.Marshal(false)
	}
	if old := p.ELF.Section(program.BTFSection); old != nil && old.IsLoaded() && old.StoredSize > 0 && !p.ELF.IsObject() {
		c.say(p.Name + ": the old .BTF is in a loaded segment, and stays there until the kernel is linked again")
	}
	changed, err := p.ELF.WithSections([]elf.NamedData{{Name: program.BTFSection, Data: encoded.Bytes()}, distilled})
	if err != nil {
		return err
	}
	// Reading the file again, and not its mapping, keeps the hundreds of megabytes that were not needed out of memory.
	original, err := os.Open(p.Name)
	if err != nil {
		return err
	}
	defer original.Close()
	info, err := original.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return cmp.Or(err, errIrregular)
	}
	return c.replace(p.Name, info.Mode().Perm(), func(w io.Writer) error {
		_, headErr := w.Write(changed.Head)
		_, seekErr := original.Seek(int64(len(changed.Head)), io.SeekStart)
		_, copyErr := io.CopyN(w, original, int64(changed.Kept)-int64(len(changed.Head)))
		_, tailErr := w.Write(changed.Tail)
		return cmp.Or(headErr, seekErr, copyErr, tailErr)
	})
}

// ReadFrom lets the kernel copy from file to file, or share the blocks.
func (w *earlyWriter) ReadFrom(r io.Reader) (int64, error) {
	n, err := w.file.ReadFrom(r)
	w.size += n
	return n, err
}

var paholeUsage = "elfwright " + api.Version + `, taking pahole's command line.

Write BTF from DWARF:
  pahole -J [OPTIONS] FILE                       into FILE's .BTF section
  pahole --btf_encode_detached OUT [OPTIONS] FILE
    -j[N], --jobs[=N]          use at most N threads; the output is the same for any N
    --btf_base VMLINUX         write only what that kernel's BTF lacks
    --btf_features LIST        exactly these; --supported_btf_features lists them
    --lang_exclude LIST        leave out the units of these languages, such as rust
    -V, --verbose              list the functions that are left out, and why
    --btf_gen_floats, --btf_gen_optimized, --btf_gen_all, --btf_encode_force, --btf_attributes,
    --skip_encoding_btf_{vars,decl_tag,type_tag,enum64,inconsistent_proto}, --reproducible_build

Show layouts, as "elfwright types" does:
  pahole [-C NAME[,NAME...]] [-c CACHE_LINE] [--sizes] [--btf_base VMLINUX] [FILE...]`
