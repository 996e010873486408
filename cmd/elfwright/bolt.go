package main

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/api"
)

// boltTool translates the command line of one of BOLT's tools into one of ours.
type boltTool func(*boltLine) ([]string, error)

// boltToolNamed returns the tool that a link or a command stands for, or nil. A version may follow the name.
func boltToolNamed(path string) boltTool {
	switch strings.TrimRight(strings.TrimSuffix(filepath.Base(path), ".exe"), "-.0123456789") {
	case "llvm-bolt", "bolt":
		return (*boltLine).rewrite
	case "perf2bolt":
		return (*boltLine).aggregate
	case "merge-fdata":
		return (*boltLine).merge
	}
	return nil
}

// runAs runs the command line of a program with a name, which may be that of a link.
func runAs(name string, args []string, c *console) int {
	if isPahole(name) {
		return runPahole(args, c)
	} else if len(args) > 0 && args[0] == "pahole" {
		return runPahole(args[1:], c)
	}
	tool := boltToolNamed(name)
	if tool == nil && len(args) > 0 && boltToolNamed(args[0]) != nil {
		tool, args = boltToolNamed(args[0]), args[1:]
	}
	if tool == nil {
		return run(args, c)
	}
	line, err := parseBoltLine(args)
	if err == nil && (line.isOn("help") || line.isOn("version")) {
		_, _ = c.out.Write([]byte("elfwright " + api.Version + boltUsage))
		return statusDone
	} else if err == nil {
		args, err = tool(line)
	}
	if err != nil {
		return c.conclude(err)
	}
	for _, note := range line.notes {
		c.say(note)
	}
	if status := run(args, c); status != statusDone || line.secondCommand == nil {
		return status
	}
	return run(line.secondCommand, c)
}

const boltUsage = `, in place of BOLT:

  llvm-bolt FILE -instrument -o OUT [-instrumentation-file=PATH] [-instrumentation-file-append-pid]
  llvm-bolt FILE -o OUT -data=PROFILE -reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions
  perf2bolt FILE -p perf.data -o OUT
  merge-fdata PROFILE... [-o OUT]
`

// boltCommand is there for the list of commands: runAs takes its arguments before kong could.
type boltCommand struct{}

func (*boltCommand) run(*console) error { return errors.New("bolt must be the first argument") }

// binary returns the one file to work on, and the output.
func (l *boltLine) binary() (file, output string, err error) {
	if len(l.files) != 1 {
		return "", "", fmt.Errorf("name one binary, not %d: %q", len(l.files), l.files)
	} else if l.value("o") == "" {
		return "", "", errors.New("name the output, with -o")
	}
	return l.files[0], "--output=" + l.value("o"), nil
}

func (l *boltLine) profiles() []string { return slices.Concat(l.values["data"], l.values["perfdata"]) }

func (l *boltLine) rewrite() ([]string, error) {
	if l.isOn("aggregate-only") {
		return l.aggregate()
	}
	file, output, err := l.binary()
	if err != nil {
		return nil, err
	}
	translate := l.optimize
	if l.isOn("instrument") {
		translate = l.instrument
	}
	if err := l.gatherSkipped(); err != nil {
		return nil, err
	}
	args, err := translate()
	for _, pattern := range l.skipped {
		// BOLT spells a local function NAME/NUMBER or NAME/FILE/NUMBER.
		if name, _, _ := strings.Cut(strings.TrimSpace(pattern), "/"); name != "" {
			args = append(args, "--skip="+name)
		}
	}
	return append(args, output, "--", file), err
}

// gatherSkipped gathers the patterns of -skip-funcs, which commas separate, and of -skip-funcs-file, which has one on each line.
func (l *boltLine) gatherSkipped() error {
	for _, list := range l.values["skip-funcs"] {
		l.skipped = append(l.skipped, strings.Split(list, ",")...)
	}
	for _, path := range l.values["skip-funcs-file"] {
		text, err := readText(path)
		if err != nil {
			return err
		}
		l.skipped = append(l.skipped, strings.FieldsFunc(text, func(c rune) bool { return c == '\n' || c == '\r' })...)
	}
	return nil
}

func (l *boltLine) instrument() ([]string, error) {
	path := cmp.Or(l.value("instrumentation-file"), "/tmp/prof.fdata")
	if l.isOn("instrumentation-file-append-pid") {
		// All runs share one file. Its number tells builds apart, as several may be given one prefix.
		src, err := new(mapper).mapRegular(l.files[0], os.Stat, os.Open)
		if err != nil {
			return nil, err
		}
		skipped := crc32.ChecksumIEEE([]byte(strings.Join(l.skipped, ",") + filepath.Base(l.files[0])))
		path = fmt.Sprintf("%s.%d.fdata", path, crc32.Update(skipped, crc32.IEEETable, src.Slice(0, src.Size())))
	}
	return []string{"instrument", "--profile=" + path}, nil
}

func (l *boltLine) optimize() ([]string, error) {
	args := []string{"optimize", "--bolt-marker"}
	l.saveYAML()
	for _, path := range l.profiles() {
		args = append(args, "--profile="+path)
	}
	if len(l.profiles()) == 0 {
		return nil, errors.New("give a profile, with -data, or ask for one, with -instrument")
	}
	for _, pass := range [...]struct{ flag, off string }{
		{"reorder-blocks", "--keep-block-order"}, {"reorder-functions", "--keep-function-order"}, {"split-functions", "--no-split"},
		{"plt", "--keep-plt-calls"},
	} {
		if !l.isOn(pass.flag) {
			args = append(args, pass.off)
		}
	}
	if l.isOn("hugify") {
		args = append(args, "--huge-pages")
	}
	switch order, isWanted := l.value("function-order"), l.value("reorder-functions") == "user"; {
	case isWanted && order == "":
		return nil, errors.New("-reorder-functions=user needs a file, with -function-order")
	case isWanted:
		args = append(args, "--function-order="+order)
	case order != "":
		l.note("-function-order: as in BOLT, it has no effect without -reorder-functions=user")
	}
	return args, nil
}

func (l *boltLine) aggregate() ([]string, error) {
	file, output, err := l.binary()
	profiles := l.profiles()
	if err == nil && len(profiles) == 0 {
		err = errors.New("name the perf.data file, with -p")
	}
	if err != nil {
		return nil, err
	}
	l.saveYAML()
	switch format := l.value("profile-format"); format {
	case "yaml":
		return l.convertToYAML(output), nil
	case "", "fdata":
		return append([]string{"profile", output, "--binary=" + file, "--"}, profiles...), nil
	default:
		return nil, fmt.Errorf("-profile-format is %q, and must be fdata or yaml", format)
	}
}

// saveYAML carries out -w, which asks for the profile as YAML beside the output.
func (l *boltLine) saveYAML() {
	if path := l.value("w"); path != "" {
		l.secondCommand = l.convertToYAML("--output=" + path)
	}
}

func (l *boltLine) convertToYAML(output string) []string {
	l.note("the YAML has Elfwright's hashes, so BOLT itself reads it only with -profile-ignore-hash")
	return append([]string{"profile", "--yaml", output, "--binary=" + l.files[0], "--"}, l.profiles()...)
}

func (l *boltLine) merge() ([]string, error) {
	output := cmp.Or(l.value("o"), "-")
	if l.isOn("q") && output == "-" {
		output = os.DevNull
	}
	args := []string{"profile", "--several-binaries", "--output=" + output, "--"}
	for _, file := range l.files {
		if info, err := os.Stat(file); err != nil || !info.IsDir() {
			args = append(args, file)
			continue
		}
		err := filepath.WalkDir(file+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				args = append(args, path)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return args, nil
}
