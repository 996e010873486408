package backtrace

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/elfwright/elfwright/core/crash/internal/signals"
)

func signalNumber(name string) int { return signals.Number("SIG" + name) }

// readHeading notices a line that announces another stack, or gives a module's build id.
func (p *parser) readHeading(line string) {
	heading := p.heading
	if m := p.match(line, "build-id", `(?:Module|module) (\S+) .*build-id:? ([0-9a-f]+)`); m != nil {
		p.buildIDs[baseName(m[1])] = hexBytes(m[2])
		return
	} else if m = p.match(line, "Stack trace of thread ", `Stack trace of thread (\d+)`); m != nil {
		heading = Trace{Thread: decimal(m[1])}
	} else if m = p.match(line, "Thread ", `Thread \d+ \(.*?(?:LWP|process) (\d+)\)?(?: "(.*)")?\):$`); m != nil {
		heading = Trace{Thread: decimal(m[1]), Title: m[2]}
	} else if m = p.match(line, "tid: ", `tid: (\d+), name: (.*?) +>>>`); m != nil {
		heading = Trace{Thread: decimal(m[1]), Title: m[2]}
	} else if m = p.match(line, " Comm: ", `PID: (\d+) Comm: (.+?) (?:Not tainted|Tainted:|Kdump:)`); m != nil && !p.continues(Kernel) {
		heading = Trace{Thread: decimal(m[1]), Title: m[2]}
	} else if m = p.match(line, "panicked at", `thread '(.*?)' (?:\((\d+)\) )?panicked at`); m != nil {
		heading = Trace{Thread: decimal(m[2]), Title: m[1]}
	} else if strings.HasSuffix(strings.ToLower(line), "stack backtrace:") {
		heading.Format = Rust
	} else if m = p.match(line, "hread T", sanitizerHeading); m != nil {
		heading = Trace{Title: m[0]}
	} else if m = p.match(line, " leak of ", `(?:Direct|Indirect) leak of \d+ byte\(s\) in \d+ object\(s\)`); m != nil {
		heading = Trace{Title: m[0]}
	} else if m = p.match(line, " by task ", `(?:Allocated|Freed) by task \d+`); m != nil {
		heading = Trace{Title: m[0]}
	} else if m = p.match(line, "allocated by thread ", `(?:de)?allocated by thread (?:\d+|<unknown>)`); m != nil { // in a tombstone
		heading = Trace{Title: m[0]}
	} else if !p.endsTrace(line) {
		return
	}
	p.heading, p.isOpen = heading, false
}

const sanitizerHeading = `(?:freed|previously allocated|allocated) by thread T\d+|` +
	`Thread T\d+ (?:\(.*\) )?created by (?:T\d+|main thread)|` +
	`(?:READ|WRITE|(?:Previous )?(?:[Aa]tomic )?(?:[Rr]ead|[Ww]rite)) of size \d+ at 0x\w+ (?:by )?thread T\d+`

// endsTrace tells the end of a stack whose frames have no numbers from other lines of the log that fall among its frames.
func (p *parser) endsTrace(line string) bool {
	switch {
	case p.continues(Kernel):
		startsAnother := strings.Contains(strings.ToLower(line), "call trace:") && p.last(Kernel).Role != Exact
		return startsAnother || p.match(line, "", `end trace|</TASK>|cut here|Oops|BUG:|WARNING:|Kernel panic`) != nil
	case p.continues(Glibc):
		return p.match(line, "", `(?i)trace|stack|thread|signal|frames`) != nil
	}
	return false
}

// readDiagnosis keeps the first signal, and the first name that a tool gave to the error.
func (p *parser) readDiagnosis(line string) {
	signal, fault := 0, ""
	const sanitizerError = `(?:ERROR|WARNING): (\w+Sanitizer): (.+?)(?: on (?:unknown )?(?:address )?` + number + `.*| \(pid=.*|:.*)?$`
	const kernelError = `kernel NULL pointer dereference|[Uu]nable to handle kernel paging request|kernel BUG at \S+\d`
	if m := p.match(line, "Sanitizer: ", sanitizerError); m != nil {
		if signal, fault = signalNumber(m[2]), m[3]; signal == 0 {
			p.Diagnosis = cmp.Or(p.Diagnosis, m[1]+": "+m[2])
		}
	} else if m = p.match(line, "ignal", `[Ss]ignal:? (?:\d+ \()?(?:SIG)?([A-Z]{3,6})\b(?:.*fault addr `+number+`)?`); m != nil {
		signal, fault = signalNumber(m[1]), m[2]
	} else if m = p.match(line, "ssertion ", "\\S+:\\d+: .*[Aa]ssertion [`'\"].*['\"] failed"); m != nil {
		p.Assertion = cmp.Or(p.Assertion, m[0])
	} else if m = p.match(line, "ernel", kernelError); m != nil {
		p.Diagnosis = cmp.Or(p.Diagnosis, m[0])
	} else if m = p.match(line, "KASAN: ", `KASAN: [\w-]+`); m != nil {
		p.Diagnosis = cmp.Or(p.Diagnosis, m[0])
	}
	if p.Signal == 0 && signal != 0 {
		p.Signal, p.Fault, p.HasFault = signal, hexNumber(fault), fault != ""
	}
}

// readBare takes the addresses that stand alone on a line, or follow a word such as "Backtrace:" or "PC =".
//
//	Backtrace: 0x400d1a2b:0x3ffb1f80 0x400d1b10:0x3ffb1fa0
//	[00:00:01.204] #2 0x08001f3d
//	r15/pc: 0x08000d12  r14/lr: 0x08000c8b
func (p *parser) readBare(lines []string) {
	var registers, listed []Frame
	flush := func() {
		// The program counter comes before the link register, in whatever order they were printed.
		slices.SortStableFunc(registers, func(a, b Frame) int { return cmp.Compare(b.Role, a.Role) })
		if frames := joinRegisters(registers, listed); len(frames) > 0 {
			p.Traces = append(p.Traces, Trace{Format: Bare, Frames: frames})
		}
		registers, listed = nil, nil
	}
	for _, line := range lines {
		if len(listed) > 0 && p.match(line, "", `(?i)trace:|stack:`) != nil {
			flush()
		}
		named := p.namedRegisters(line)
		if registers = append(registers, named...); len(named) == 0 {
			listed = append(listed, p.listedAddresses(line)...)
		}
	}
	flush()
}

// joinRegisters puts the registers before a list, unless that starts with the program counter and so is the whole stack.
func joinRegisters(registers, listed []Frame) []Frame {
	hasCounter := len(registers) > 0 && registers[0].Role == Exact
	if len(listed) > 0 && (!hasCounter || registers[0].Address == listed[0].Address) {
		listed[0].Role = Exact
		return listed
	} else if len(listed) > 0 {
		return append(registers[:1:1], listed...)
	}
	return registers
}

func (p *parser) namedRegisters(line string) (frames []Frame) {
	// Looking for a register's name as a word passes over most of a log much faster than the pattern does.
	isName := func(word string) bool {
		return len(word) <= 4 && slices.Contains([]string{"pc", "epc", "mepc", "rip", "eip", "lr", "ra"}, strings.ToLower(word))
	}
	if !slices.ContainsFunc(strings.FieldsFunc(line, func(r rune) bool { return !unicode.IsLetter(r) }), isName) {
		return nil
	}
	const register = `(?i)\b(?:(pc|m?epc|[re]ip)|lr|ra)\)?(?: *[:=] *(?:0x)?| +0x)([0-9a-f]{4,16})\b`
	for _, m := range p.pattern(register).FindAllStringSubmatch(line, -1) {
		f := Frame{Address: hexNumber(m[2]), HasAddress: true}
		if m[1] != "" {
			f.Role = Exact
		}
		frames = append(frames, f)
	}
	return frames
}

// listedAddresses returns the run of addresses that ends a line, if what comes before is a label or the prefix of a log.
func (p *parser) listedAddresses(line string) (frames []Frame) {
	// ESP-IDF follows each address with a colon and the stack pointer.
	const address = `^[\[<(]*(?:0[xX](` + digits + `)|([0-9a-fA-F]{6,16}))(?::0[xX]` + digits + `)?[\]>)]*$`
	words := strings.FieldsFunc(strings.Replace(line, "race:", "race: ", 1), func(r rune) bool { return strings.ContainsRune(" ,;`|", r) })
	for len(words) > 0 {
		word := strings.TrimLeft(words[len(words)-1], `>"`)
		if m := p.match(word, "", address); m != nil && strings.ContainsAny(word, "0123456789") {
			frames = append(frames, Frame{Address: hexNumber(m[1] + m[2]), HasAddress: true})
		} else if len(frames) > 0 || word != "<-CORRUPTED" {
			break
		}
		words = words[:len(words)-1]
	}
	const label = `(?i)(?:^|[\]>*-]|\d[:.)Z]?|(?:trace|stack|frame|addr(?:ess(?:es)?)?|bt|call\w*):?|[\])]:)$`
	const register = `(?i)\b[a-z]{1,2}\d{1,2} ?:?$`
	if before := strings.Join(words, " "); len(frames) == 0 || p.match(before, "", label) == nil || p.match(before, "", register) != nil {
		return nil
	}
	slices.Reverse(frames)
	return frames
}
