package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/crash"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/view"
)

// A crash is first laid out as lines of unescaped text, which plain text and Markdown then escape in their own ways.

// Crash writes the signal, the stacks, the first thread's registers and the modules.
func Crash(out Output, c *view.Crash) {
	parts := append([][]string{crashSummary(c)}, crashStacks(c)...)
	parts = append(parts, crashRegisters(c), crashSecrets(c), crashModules(c, true))
	var b []byte
	for _, lines := range parts {
		if len(lines) > 0 && len(b) > 0 {
			b = append(b, '\n')
		}
		for _, line := range lines {
			b = append(appendText(b, line), '\n')
		}
	}
	out.Put(b)
}

// CrashAsMarkdown writes a report for an issue tracker. It leaves out the registers, which can hold pieces of secrets.
func CrashAsMarkdown(out Output, c *view.Crash) { out.Put(CrashMarkdownWithin(MaxMarkdown, c)) }

// CrashMarkdownWithin is that report in at most limit bytes, which must be 4,000 or more.
func CrashMarkdownWithin(limit int, c *view.Crash) []byte {
	title := "backtrace"
	if c.Signal != nil {
		title = c.Signal.Name
	} else if c.Format == "core" {
		title = "core dump"
	}
	b := fmt.Appendf(nil, "### Elfwright: %s\n\n", title)
	b = appendFencedWithin(b, crashSummary(c), limit/4)
	var ending []byte
	for _, part := range []struct {
		title string
		lines []string
	}{{"Variables and environment", crashSecrets(c)}, {"Modules with frames", crashModules(c, false)}, {"Notes", c.Messages()}} {
		if len(part.lines) > 0 {
			ending = appendFencedWithin(fmt.Appendf(ending, "\n#### %s\n\n", part.title), part.lines, limit/8)
		}
	}
	var stacks []string
	for _, lines := range crashStacks(c) {
		stacks = append(append(stacks, lines...), "")
	}
	if len(stacks) > 0 {
		b = append(b, "\n#### Stacks\n\n"...)
		b = appendFencedWithin(b, stacks[:len(stacks)-1], limit-len(b)-len(ending))
	}
	return append(b, ending...)
}

// appendFencedWithin adds a code block of as many lines as fit in some bytes, and says how many do not.
func appendFencedWithin(b []byte, lines []string, room int) []byte {
	const roomForEnding = 120
	fences, kept := len(AppendFenced(nil, nil)), 0
	for room -= fences + roomForEnding; kept < len(lines); kept++ {
		if room -= len(AppendFenced(nil, lines[kept:kept+1])) - fences; room < 0 {
			b = AppendFenced(b, lines[:kept])
			return fmt.Appendf(b, "\n%s did not fit: run `elfwright crash` to see all.\n", finding.Count(len(lines)-kept, "more line"))
		}
	}
	return AppendFenced(b, lines)
}

func crashSummary(c *view.Crash) []string {
	heading := "Backtrace (" + c.Format + ")"
	if c.Format == "core" {
		heading = fmt.Sprintf("Core dump of %s, process %d", cmp.Or(c.Process, "??"), c.PID)
	}
	if s := c.Signal; s != nil && s.Address != nil {
		heading += fmt.Sprintf(": %s at address %v", s.Name, *s.Address)
	} else if s != nil {
		heading += ": " + s.Name
	}
	lines := []string{heading}
	if c.Cause != nil {
		lines = append(lines, "Likely cause: "+c.Cause.Message)
	}
	if in := c.Instruction; in != nil {
		lines = append(lines, fmt.Sprintf("Instruction: %v  %s", in.Address, cmp.Or(in.Text, "bytes "+in.Bytes)))
	}
	return lines
}

// crashStacks gives each different stack once, under the threads that have it.
func crashStacks(c *view.Crash) (stacks [][]string) {
	members := make([][]*view.CrashThread, len(c.Threads))
	for i := range c.Threads {
		members[c.Threads[i].Group] = append(members[c.Threads[i].Group], &c.Threads[i])
	}
	for i, group := range members {
		if len(group) == 0 {
			continue
		}
		heading := threadsHeading(group, i)
		if hasSignal := i == 0 && c.Format == "core" && c.Signal != nil; hasSignal && len(group) > 1 {
			heading += ", of which the first received " + c.Signal.Name
		} else if hasSignal {
			heading += ", which received " + c.Signal.Name
		}
		lines := append([]string{heading + ":"}, frameLines(group[0].Frames)...)
		if group[0].Stopped != "" {
			lines = append(lines, "  The stack ends early: "+group[0].Stopped+".")
		}
		stacks = append(stacks, lines)
	}
	return stacks
}

func threadsHeading(group []*view.CrashThread, index int) string {
	const maxListed = 8
	var labels []string
	for _, t := range group[:min(len(group), maxListed)] {
		switch {
		case t.ID != 0 && t.Name != "":
			labels = append(labels, fmt.Sprintf("%d (%s)", t.ID, t.Name))
		case t.ID != 0:
			labels = append(labels, strconv.Itoa(t.ID))
		case t.Name != "":
			labels = append(labels, t.Name)
		}
	}
	list := strings.Join(labels, ", ")
	switch {
	case len(group) > maxListed && list != "":
		return fmt.Sprintf("%d threads with one stack (%s and others)", len(group), list)
	case len(group) > 1 && list != "":
		return fmt.Sprintf("%d threads with one stack (%s)", len(group), list)
	case len(group) > 1:
		return fmt.Sprintf("Stack %d, printed %d times", index+1, len(group))
	case group[0].ID != 0:
		return "Thread " + list
	case list != "":
		return fmt.Sprintf("Stack %d (%s)", index+1, list)
	}
	return fmt.Sprintf("Stack %d", index+1)
}

// frameLines shows a recursion once, and counts the rest of it.
func frameLines(frames []view.CrashFrame) (lines []string) {
	width := 0
	for i := range frames {
		width = max(width, len(frames[i].Address))
	}
	for at := 0; at < len(frames); {
		if at > 0 && frames[at].Index > frames[at-1].Index+1 {
			lines = append(lines, fmt.Sprintf("  ... %s left out", finding.Count(frames[at].Index-frames[at-1].Index-1, "frame")))
		}
		period, repeats := recursionAt(frames[at:])
		for i := range period {
			lines = append(lines, frameLine(&frames[at+i], width))
		}
		if repeats > 0 {
			last, run := frames[at+period-1].Index, finding.Count(period, "frame")
			lines = append(lines, fmt.Sprintf("  ... frames %d to %d repeat the %s above", last+1, last+period*repeats, run))
		}
		at += period * (1 + repeats)
	}
	return lines
}

// recursionAt finds the shortest run at the start of some frames that repeats often, or else returns 1 and 0.
func recursionAt(frames []view.CrashFrame) (period, repeats int) {
	const longestPeriod, fewestRepeats = 32, 8
	for period = 1; period <= longestPeriod; period++ {
		same := 0
		for same+period < len(frames) && isRepeat(&frames[same], &frames[same+period], period) {
			same++
		}
		if same/period >= fewestRepeats {
			return period, same / period
		}
	}
	return 1, 0
}

func isRepeat(a, b *view.CrashFrame, period int) bool {
	return a.Address == b.Address && a.Function == b.Function && a.Line == b.Line && a.Method == b.Method && b.Index == a.Index+period
}

func frameLine(f *view.CrashFrame, width int) string {
	line := fmt.Sprintf("  #%-3d %-*s  %s", f.Index, width, f.Address, cmp.Or(f.Function, "??"))
	if f.File != "" {
		line += fmt.Sprintf(" at %s:%d", f.File, f.Line)
	}
	var marks []string
	if f.Module != "" && f.FileAddress != nil && f.Line == 0 {
		marks = append(marks, f.Module+" "+f.FileAddress.String())
	} else if f.Module != "" {
		marks = append(marks, f.Module)
	}
	if f.Inlined {
		marks = append(marks, "inlined")
	}
	if f.Signal {
		marks = append(marks, "signal handler called")
	}
	if f.Guessed {
		marks = append(marks, "guessed by "+string(f.Method))
	} else if f.Method == crash.FromTailCall {
		marks = append(marks, string(f.Method))
	}
	if f.OriginalAddress != 0 {
		marks = append(marks, f.OriginalAddress.String()+" in the original")
	}
	if len(marks) > 0 {
		line += "  [" + strings.Join(marks, ", ") + "]"
	}
	return line
}

func crashRegisters(c *view.Crash) (lines []string) {
	if len(c.Threads) == 0 || len(c.Threads[0].Registers) == 0 {
		return nil
	}
	const perLine = 4
	lines = append(lines, fmt.Sprintf("Registers of thread %d:", c.Threads[0].ID))
	for registers := range slices.Chunk(c.Threads[0].Registers, perLine) {
		line := ""
		for _, r := range registers {
			line += fmt.Sprintf("  %-8s %-18v", r.Name, r.Value)
		}
		lines = append(lines, strings.TrimRight(line, " "))
	}
	return lines
}

// crashSecrets has what the reply holds only because the request asked for it.
func crashSecrets(c *view.Crash) (lines []string) {
	if v := c.Variables; v != nil {
		lines = append(lines, fmt.Sprintf("Variables of frame %d of thread %d, %s:", v.Frame, v.Thread, v.Function))
		if lines = appendVariables(lines, v.Rows, "  "); len(v.Rows) == 0 {
			lines = append(lines, "  none")
		}
	}
	for _, list := range []struct {
		title   string
		entries []string
	}{{"Arguments:", c.Arguments}, {"Environment:", c.Environment}} {
		if len(list.entries) > 0 {
			lines = append(lines, list.title)
		}
		for _, entry := range list.entries {
			lines = append(lines, "  "+entry)
		}
	}
	return lines
}

func appendVariables(lines []string, variables []crash.Variable, indent string) []string {
	for _, v := range variables {
		line := fmt.Sprintf("%s%s: %s = %s", indent, v.Name, v.Type, cmp.Or(v.Value, "<"+v.Unavailable+">"))
		if v.IsArgument {
			line += "  [argument]"
		}
		lines = appendVariables(append(lines, line), v.Members, indent+"  ")
	}
	return lines
}

func crashModules(c *view.Crash, all bool) (lines []string) {
	if all && len(c.Modules) > 0 {
		lines = append(lines, "Modules:")
	}
	for _, m := range c.Modules {
		if !all && !m.HasFrames {
			continue
		}
		line := "  " + m.Path
		if m.Start != 0 {
			line += " at " + m.Start.String()
		}
		if m.BuildID != "" {
			line += ", build id " + m.BuildID
		}
		lines = append(lines, line, "    "+moduleState(&m))
		for _, r := range m.Rejected {
			lines = append(lines, fmt.Sprintf("    not used: %s: %s", r.File, r.Reason))
		}
	}
	return lines
}

func moduleState(m *view.CrashModule) string {
	var facts []string
	if m.MatchedBy == crash.InCore {
		facts = append(facts, "read from the core")
	} else if m.File != "" {
		facts = append(facts, fmt.Sprintf("%s, matched by %s", m.File, m.MatchedBy))
	}
	if m.DebugFile != "" {
		facts = append(facts, "debug file "+m.DebugFile)
	}
	if m.Original != "" {
		facts = append(facts, "rewritten from "+m.Original)
	}
	if len(m.Missing) > 0 {
		facts = append(facts, "missing: "+strings.Join(m.Missing, ", "))
	}
	return strings.Join(facts, "; ")
}
