// Package backtrace finds stack traces in pasted text. It only reads what is printed, and knows nothing of the files.
// Whatever else the text holds, such as arguments and registers, is left behind.
package backtrace

import (
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"
)

// Format names the tool that printed a trace.
type Format string

// The formats.
const (
	Glibc     Format = "glibc"
	Sanitizer Format = "sanitizer"
	Android   Format = "android"
	Kernel    Format = "kernel"
	Systemd   Format = "coredumpctl"
	Segfault  Format = "segfault"
	GDB       Format = "gdb"
	Rust      Format = "rust"
	Bare      Format = "addresses"
)

// Role says how a printed address relates to the instruction that its frame was executing.
type Role uint8

const (
	// Return is a return address, unless the frame was interrupted by a signal.
	Return Role = iota
	// Exact is the instruction itself.
	Exact
	// WithinCall has already been moved back into the call, as the sanitizers and Android do.
	WithinCall
)

// Origin says what a frame's Offset counts from.
type Origin uint8

const (
	// NoOffset leaves only the frame's Address.
	NoOffset Origin = iota
	// FromBias makes it an address as the file has it.
	FromBias
	// FromFirstPage counts from the lowest address of the module.
	FromFirstPage
	// FromFileStart makes it an offset in the file.
	FromFileStart
	// FromMapping counts from the start of an executable mapping of Size bytes.
	FromMapping
	// FromSymbol counts from the symbol Function, which has Size bytes if that is not 0.
	FromSymbol
)

// Frame is one printed frame. Any field may be absent.
type Frame struct {
	Address    uint64
	HasAddress bool
	Role       Role

	// Module is a path or, in a kernel's trace, a module's name or KernelImage.
	Module  string
	BuildID []byte
	Origin  Origin
	Offset  uint64
	Size    uint64

	// Code is the bytes at the address, if the text has them.
	Code []byte

	Function, File string
	Line, Column   uint32

	// Signal marks the frame that returns from a signal handler.
	Signal bool
	// Inlined means that the text shows the function to be inlined into that of the next frame.
	Inlined bool
	// Unreliable marks an address that the kernel merely found on the stack.
	Unreliable bool
}

// KernelImage is the Module of a kernel's frame that is in no loadable module.
const KernelImage = "vmlinux"

// Trace is one stack, innermost frame first.
type Trace struct {
	Format Format
	// Thread is the thread's id, or 0. Title is its name, or what the stack is of, as in "freed by thread T1".
	Thread int
	Title  string
	Frames []Frame
}

// Log is all that was found in a text.
type Log struct {
	Traces []Trace
	// Signal is the number of the first signal that the text reports, or 0, and Fault the address that caused it.
	Signal   int
	Fault    uint64
	HasFault bool
	// StackPointer is the one at that signal, or 0.
	StackPointer uint64
	// Diagnosis is what the printing tool itself called the error, as in "AddressSanitizer: heap-use-after-free".
	Diagnosis string
	// Assertion is the message of a failed assertion.
	Assertion string
	// LongLines counts the lines that were cut at MaxLine.
	LongLines int
}

// MaxLine leaves room for a frame of heavily templated C++.
const MaxLine = 64 << 10

// Parse reads every trace of a text. Bare addresses count only where no tool's frames are found.
func Parse(text string) *Log {
	p := &parser{buildIDs: map[string][]byte{}, patterns: map[string]*regexp.Regexp{}}
	lines := p.clean(text)
	for _, line := range lines {
		p.read(line)
	}
	if len(p.Traces) == 0 {
		p.readBare(lines)
	}
	p.finish()
	return &p.Log
}

type parser struct {
	Log
	// isOpen means that the last trace takes more frames, and number is that of its last frame.
	isOpen bool
	number int
	// heading holds the thread and the title that the next trace gets.
	heading Trace
	// buildIDs has those that the text lists apart from its frames, by the module's base name.
	buildIDs map[string][]byte
	// patterns are compiled on first use, since a text holds few of the formats.
	patterns map[string]*regexp.Regexp
}

// clean cuts a text into lines without colours. Loggers write a message's line breaks as "#012" or "\n".
func (p *parser) clean(text string) []string {
	if strings.Contains(text, "\x1b") {
		text = p.pattern(`\x1b\[[0-9;:?]*[A-Za-z]`).ReplaceAllString(text, "")
	}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\ufeff", "", "\x00", "", "\t", " ",
		"#012#", "\n#", "#012 ", "\n ", "#012#012", "\n", `\r\n`, "\n", `\n`, "\n", `\t`, " ").Replace(text), "\n")
	for i, line := range lines {
		if len(line) > MaxLine {
			line = line[:MaxLine]
			p.LongLines++
		}
		lines[i] = strings.TrimRight(line, " `\"")
	}
	return lines
}

func (p *parser) pattern(expression string) *regexp.Regexp {
	if p.patterns[expression] == nil {
		p.patterns[expression] = regexp.MustCompile(expression)
	}
	return p.patterns[expression]
}

// match returns the groups of an expression, or nil. Testing first for a literal that every match holds passes over most of a log quickly.
func (p *parser) match(line, literal, expression string) []string {
	if !strings.Contains(line, literal) {
		return nil
	}
	return p.pattern(expression).FindStringSubmatch(line)
}

// read gives a line to the first reader that knows it. Those of numbered frames go from the most particular to the least.
func (p *parser) read(line string) {
	for _, read := range [...]func(*parser, string) bool{
		(*parser).segfaultLine, (*parser).codeLine, (*parser).androidFrame, (*parser).systemdFrame, (*parser).sanitizerFrame,
		(*parser).gdbFrame, (*parser).kernelFrame, (*parser).glibcFrame, (*parser).rustFrame,
	} {
		if read(p, line) {
			return
		}
	}
	p.readHeading(line)
	p.readDiagnosis(line)
}

// unnumbered stands for the number of a frame in a format that has none.
const unnumbered = -1

// add appends a frame to the open trace, or starts another if the format changes or the numbers start again.
func (p *parser) add(format Format, number int, f Frame) {
	if !p.continues(format) || number != unnumbered && number <= p.number {
		p.heading.Format = format
		p.Traces, p.heading, p.isOpen = append(p.Traces, p.heading), Trace{}, true
	}
	trace := &p.Traces[len(p.Traces)-1]
	trace.Frames, p.number = append(trace.Frames, f), number
}

func (p *parser) continues(format Format) bool {
	return p.isOpen && p.Traces[len(p.Traces)-1].Format == format
}

// last returns the last frame of the open trace if that has a format, and else nil.
func (p *parser) last(format Format) *Frame {
	if !p.continues(format) {
		return nil
	}
	frames := p.Traces[len(p.Traces)-1].Frames
	return &frames[len(frames)-1]
}

func (p *parser) finish() {
	p.dropRepeatedTops()
	for _, trace := range p.Traces {
		for i := range trace.Frames {
			if f := &trace.Frames[i]; f.BuildID == nil {
				f.BuildID = p.buildIDs[baseName(f.Module)]
			}
		}
	}
}

// dropRepeatedTops removes a lone frame that only repeats the top of a trace beside it:
// gdb prints one when it opens a core, and the kernel at the end of an oops.
func (p *parser) dropRepeatedTops() {
	type top struct {
		format          Format
		address, offset uint64
		function        string
	}
	topOf := func(t Trace) top {
		return top{t.Format, t.Frames[0].Address, t.Frames[0].Offset, t.Frames[0].Function}
	}
	tops := map[top]bool{}
	for _, t := range p.Traces {
		if len(t.Frames) > 1 {
			tops[topOf(t)] = true
		}
	}
	kept := p.Traces[:0]
	for _, t := range p.Traces {
		if len(t.Frames) > 1 || !tops[topOf(t)] {
			kept = append(kept, t)
		}
	}
	p.Traces = kept
}

func baseName(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }

// hexNumber reads digits that a pattern has matched, with or without "0x". No digits give 0.
func hexNumber(text string) uint64 {
	n, _ := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(text), "0x"), 16, 64)
	return n
}

func decimal(text string) int {
	n, _ := strconv.ParseInt(text, 10, 32)
	return int(n)
}

func hexBytes(text string) []byte {
	data, err := hex.DecodeString(text)
	if err != nil || len(data) == 0 {
		return nil
	}
	return data
}

func (f *Frame) setAddress(text string) { f.Address, f.HasAddress = hexNumber(text), text != "" }

func (f *Frame) setPosition(file, line, column string) {
	f.File, f.Line, f.Column = file, uint32(decimal(line)), uint32(decimal(column))
}

// known drops the marks that tools print for a name that they lack.
func known(name string) string {
	switch name {
	case "??", "???", "n/a", "<unknown>", "<null>", "<unknown module>":
		return ""
	}
	return name
}
