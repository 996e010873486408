package crash

import (
	"bytes"
	abi "debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/crash/internal/backtrace"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rootfs"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

// maxText is the size of the largest text that is searched for backtraces.
const maxText = archive.MaxTexts

// Files is what the user has given, sorted by content into reports and the ELF files that modules may be.
type Files struct {
	// Root, which may be nil, is where the paths that a report names are looked up.
	Root *rootfs.FS

	env  work.Env
	host program.Surroundings

	reports []report
	// refusal says why the first input is no report.
	refusal    error
	candidates []*candidate
	byID       map[string][]*candidate
	byName     map[string][]*candidate
	// companions have debug information but no build id by which to ask for them, as split DWARF has.
	companions []program.Input
	// packed has the compressed kernel modules of directories by name. They are unpacked only when a trace names them.
	packed map[string][]program.Input
	// skippedArchives matter only if a file is missing.
	skippedArchives []error
	problems        []error
}

// report is a core or a text.
type report struct {
	name string
	core *elf.File
	log  *backtrace.Log
}

func (r report) isBare() bool { return r.log != nil && r.log.Traces[0].Format == backtrace.Bare }

// NewFiles returns an empty set. The host's Follow and Fetch find files by build id.
func NewFiles(env work.Env, host program.Surroundings) *Files {
	return &Files{
		env: env, host: host, byID: map[string][]*candidate{}, byName: map[string][]*candidate{}, packed: map[string][]program.Input{},
	}
}

// Add takes a file, an archive or a directory. The report is the first core or backtrace that is added.
func (f *Files) Add(in program.Input) error {
	switch {
	case in.Directory() != nil:
		f.addDirectory(in.Directory())
	case archive.Is(in.Source):
		return f.addArchive(in)
	default:
		if err := f.addFile(in, true); err != nil {
			f.refuse(err)
		}
	}
	return nil
}

func (f *Files) refuse(err error) {
	if f.refusal == nil {
		f.refusal = err
	}
	f.problems = append(f.problems, err)
}

func (f *Files) addFile(in program.Input, isNamed bool) error {
	if string(source.Head(in.Source, uint64(len(elf.Magic)))) != elf.Magic {
		return f.addText(in)
	}
	file, err := elf.Open(in.Source, f.env)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", in.Name, err)
	case file.Type == abi.ET_CORE:
		f.reports = append(f.reports, report{name: in.Name, core: file})
	default:
		f.addCandidate(newCandidate(in, file, isNamed))
	}
	return nil
}

func (f *Files) addText(in program.Input) error {
	head := source.Head(in.Source, archive.SniffSize)
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")):
		return fmt.Errorf("%s is in UTF-16: save it as UTF-8", in.Name)
	case !archive.IsText(head):
		return fmt.Errorf("%s is neither a core dump nor a backtrace: it is %s", in.Name, elf.Describe(in.Source))
	case in.Source.Size() > maxText:
		return fmt.Errorf("%s has %d bytes, and the limit for a text is %d: cut out the backtrace", in.Name, in.Source.Size(), maxText)
	}
	const copiesWhileParsing = 3
	f.env.Budget.Need("reading "+in.Name, copiesWhileParsing*in.Source.Size())
	log := backtrace.Parse(string(in.Source.Slice(0, in.Source.Size())))
	if len(log.Traces) == 0 {
		return fmt.Errorf("%s holds no backtrace in a known format, and no list of addresses", in.Name)
	}
	f.reports = append(f.reports, report{name: in.Name, log: log})
	return nil
}

func (f *Files) addArchive(in program.Input) error {
	contents, err := f.unpack(in.Source)
	if err != nil {
		return fmt.Errorf("%s: %w", in.Name, err)
	}
	for _, damage := range contents.Damage {
		f.problems = append(f.problems, fmt.Errorf("%s: %w", in.Name, damage))
	}
	member := func(m archive.Member) program.Input {
		return program.Input{Name: path.Join(in.Name, m.Name), Source: m.Source}
	}
	for _, m := range contents.Members {
		if err := f.addFile(member(m), m.Name == ""); err != nil {
			f.refuse(err)
		}
	}
	// A core says more than any text beside it. Most texts of an archive are no reports, which is no fault.
	if len(f.reports) == 0 {
		for _, m := range contents.Texts {
			if err := f.addText(member(m)); err != nil && m.Name == "" {
				f.refuse(err)
			}
		}
		if slices.ContainsFunc(f.reports, func(r report) bool { return !r.isBare() }) {
			f.reports = slices.DeleteFunc(f.reports, report.isBare)
		}
	}
	return nil
}

// unpack keeps an archive's texts only while a report is still wanted.
func (f *Files) unpack(src source.Source) (*archive.Contents, error) {
	if len(f.reports) > 0 {
		return archive.Read(src, f.env.Budget, nil)
	}
	return archive.ReadWithTexts(src, f.env.Budget)
}

// addDirectory takes the programs, libraries, kernel modules, debug files and debug packages below a directory.
func (f *Files) addDirectory(root *rootfs.FS) {
	archives := 0
	_ = fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error { // which fails only if this function does
		var head []byte
		if err == nil && (entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink && !root.IsDir(name)) {
			if head, err = root.Head(name, archive.SniffSize); entry.Type() == fs.ModeSymlink {
				err = nil // a link may dangle
			}
		}
		isArchive, base := archive.Is(source.Bytes(head)), path.Base(name)
		module, _, isModule := strings.Cut(base, ".ko.")
		isDebugPackage := strings.Contains(base, "dbg") && strings.HasSuffix(base, "deb")
		if err == nil && (mayBeModule(base, head) || isArchive && (isModule || isDebugPackage)) {
			in := program.Input{Name: path.Join(root.Name, name)}
			switch in.Source, err = root.Source(name); {
			case err != nil:
			case isArchive && isModule:
				f.packed[kernelName(module)] = append(f.packed[kernelName(module)], in)
			case isArchive:
				err = f.addArchive(in)
			default:
				err = f.addFile(in, false)
			}
		} else if isArchive && !strings.HasSuffix(base, ".a") && !strings.HasSuffix(base, ".rlib") {
			archives++
		}
		if err != nil {
			f.problems = append(f.problems, err)
		}
		return nil
	})
	if archives > 0 {
		f.skippedArchives = append(f.skippedArchives,
			fmt.Errorf("did not unpack %s in %s: if one has a missing file, give it directly",
				finding.Count(archives, "archive"), root.Name))
	}
}

// mayBeModule passes over cores, and over objects, of which a build directory has thousands.
func mayBeModule(name string, head []byte) bool {
	kind, isELF := typeOfELF(head)
	return isELF && kind != abi.ET_CORE && (kind != abi.ET_REL || path.Ext(name) != ".o")
}

func typeOfELF(head []byte) (kind abi.Type, isELF bool) {
	const typeOffset = 16
	if len(head) < typeOffset+2 || !bytes.HasPrefix(head, []byte(elf.Magic)) {
		return 0, false
	}
	// The type is small, so one of its two bytes is zero in either order.
	return abi.Type(head[typeOffset] | head[typeOffset+1]), true
}

var errNoReport = errors.New("there is no core dump and no backtrace")

// report returns the report to analyse, and notes any others.
func (f *Files) report() (report, error) {
	switch {
	case len(f.reports) == 0 && f.refusal != nil:
		return report{}, f.refusal
	case len(f.reports) == 0 && len(f.candidates) == 1:
		return report{}, fmt.Errorf("%w: %s is a program or a library; give it in addition to the crash report",
			errNoReport, f.candidates[0].Name)
	case len(f.reports) == 0:
		return report{}, errors.Join(append([]error{fmt.Errorf("%w among the files", errNoReport)}, f.problems...)...)
	}
	for _, other := range f.reports[1:] {
		f.problems = append(f.problems,
			fmt.Errorf("%s is a second crash report, and was ignored; only %s was analysed", other.name, f.reports[0].name))
	}
	return f.reports[0], nil
}

// IsReport reports whether a file is a core dump, a text that holds a backtrace, or an archive that holds either.
// Packages and static libraries are not searched, and in other archives a mere list of numbers does not count.
func IsReport(in program.Input, env work.Env) (found bool) {
	head := archive.Head(in.Source)
	if kind, isELF := typeOfELF(head); isELF || bytes.HasPrefix(head, []byte("!<")) {
		return kind == abi.ET_CORE
	}
	env.Budget = env.Budget.Share()
	defer env.Budget.Close()
	// What cannot be read is no report, and whoever opens it says why.
	_ = work.Guard(func() error {
		f := NewFiles(env, program.Surroundings{})
		err := f.Add(in)
		found = len(f.reports) > 0 && (!f.reports[0].isBare() || !archive.Is(source.Bytes(head)))
		return err
	})
	return found
}

// unused names the files that the user gave one by one, and that served for nothing.
func (f *Files) unused(modules []*Module) (problems []error) {
	for _, c := range f.candidates {
		// A debug file serves through its build id.
		serves := func(m *Module) bool { return len(c.id) > 0 && m.File != nil && bytes.Equal(c.id, m.File.ELF.BuildID()) }
		if c.isNamed && !c.isClaimed && c.isModule() && !slices.ContainsFunc(modules, serves) {
			problems = append(problems, fmt.Errorf("%s (%s) was not used: it matches no module of the report", c.Name, describeID(c.id)))
		}
	}
	if slices.ContainsFunc(modules, func(m *Module) bool { return m.HasFrames && m.File == nil }) {
		problems = append(problems, f.skippedArchives...)
	}
	return problems
}
