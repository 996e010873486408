package view

import (
	"cmp"
	"encoding/binary"

	"github.com/elfwright/elfwright/core/crash"
	"github.com/elfwright/elfwright/core/elf"
)

// CrashThread is one stack.
type CrashThread struct {
	// ID is 0 if a text does not give it.
	ID int `json:"id"`
	// Name is the thread's, or what a sanitizer says that the stack is of.
	Name string `json:"name,omitempty"`
	// Group is the index of the first thread that has this very stack.
	Group     int             `json:"group"`
	Registers []CrashRegister `json:"registers,omitempty"`
	// Frames starts with the innermost. Omitted counts those that were left out before the last few.
	Frames  []CrashFrame `json:"frames"`
	Omitted int          `json:"omitted,omitempty"`
	// Stopped says why the stack ends before its outermost frame.
	Stopped string `json:"stopped,omitempty"`
}

// CrashRegister is a register of a thread's innermost frame.
type CrashRegister struct {
	Name  string `json:"name"`
	Value Hex    `json:"value"`
}

// CrashFrame is one call, inlined or not. What is not known is empty, or 0.
type CrashFrame struct {
	Index int `json:"index"`
	// Address is the one in the process or, where a text has no other, the one in the file.
	Address  string `json:"address"`
	Module   string `json:"module"`
	Function string `json:"function"`
	File     string `json:"file"`
	Line     uint32 `json:"line"`
	Column   uint32 `json:"column,omitempty"`
	// Inlined means that the function was inlined into that of the next frame.
	Inlined bool `json:"inlined,omitempty"`
	// Signal marks the frame to which a signal handler returns. The next one was interrupted.
	Signal bool `json:"signal,omitempty"`
	// Method says how the frame was found, and Guessed that this can be wrong.
	Method  crash.Method `json:"method"`
	Guessed bool         `json:"guessed,omitempty"`
	// ModuleIndex counts in Modules.
	ModuleIndex *int `json:"moduleIndex,omitempty"`
	// FileAddress is Address as the module's file has it. Site is the instruction whose line this is: in most frames, the call before it.
	FileAddress *elf.Address `json:"fileAddress,omitempty"`
	Site        *elf.Address `json:"site,omitempty"`
	// OriginalAddress is the counterpart of FileAddress in the file that the module was rewritten from.
	OriginalAddress Hex `json:"originalAddress,omitempty"`
}

const (
	defaultMaxFrames = 10000
	// outermostFrames are kept of a stack that is cut, since they say where a runaway recursion began.
	outermostFrames = 32
)

// stackLister expands frames into their inlined calls, once for each place.
type stackLister struct {
	crash     *crash.Crash
	maxFrames int
	problems  *Problems
	modules   map[*crash.Module]*int
	expanded  map[crash.Frame][]CrashFrame
}

func newStackLister(c *crash.Crash, maxFrames uint, problems *Problems) *stackLister {
	l := &stackLister{
		crash: c, maxFrames: int(min(cmp.Or(maxFrames, defaultMaxFrames), 1<<30)), problems: problems,
		modules: map[*crash.Module]*int{}, expanded: map[crash.Frame][]CrashFrame{},
	}
	for i, m := range c.Modules {
		l.modules[m] = &i
	}
	return l
}

func (l *stackLister) threads() []CrashThread {
	threads, groups := make([]CrashThread, len(l.crash.Threads)), map[string]int{}
	for i, t := range l.crash.Threads {
		row := &threads[i]
		*row = CrashThread{ID: t.ID, Name: t.Title, Group: i, Registers: make([]CrashRegister, len(t.Registers))}
		for j, r := range t.Registers {
			row.Registers[j] = CrashRegister{r.Name, Hex(r.Value)}
		}
		if t.Stopped != nil {
			row.Stopped = t.Stopped.Error()
		}
		key := stackKey(t, row.Stopped)
		if first, ok := groups[key]; ok {
			row.Group, row.Frames, row.Omitted = first, threads[first].Frames, threads[first].Omitted
		} else {
			groups[key] = i
			row.Frames, row.Omitted = l.frames(t)
		}
	}
	return threads
}

// stackKey is equal for two threads whose stacks are shown alike.
func stackKey(t *crash.Thread, stopped string) string {
	key := []byte(stopped)
	for i := range t.Frames {
		f := &t.Frames[i]
		key = append(binary.LittleEndian.AppendUint64(key, f.Address), f.Method...)
		if p := f.Printed; p != nil {
			key = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(key, p.Offset), p.Line)
			key = append(key, p.Module+"\x00"+p.Function+"\x00"+p.File...)
		}
	}
	return string(key)
}

func (l *stackLister) frames(t *crash.Thread) (frames []CrashFrame, omitted int) {
	total := 0
	for i := range t.Frames {
		total += len(l.rows(&t.Frames[i]))
	}
	omitted = max(total-l.maxFrames, 0)
	cut := l.maxFrames - min(outermostFrames, l.maxFrames/2)
	frames, index := make([]CrashFrame, 0, total-omitted), 0
	for i := range t.Frames {
		for _, row := range l.rows(&t.Frames[i]) {
			if row.Index = index; index < cut || index >= cut+omitted {
				frames = append(frames, row)
			}
			index++
		}
	}
	return frames, omitted
}

// rows returns a frame's inlined calls, and then its own function.
func (l *stackLister) rows(f *crash.Frame) []CrashFrame {
	if rows, ok := l.expanded[*f]; ok {
		return rows
	}
	row := CrashFrame{Signal: f.IsSignal, Method: f.Method, Guessed: f.Method.IsGuess(), OriginalAddress: Hex(f.OriginalAddress)}
	if f.Module != nil {
		row.Module, row.ModuleIndex = f.Module.Name(), l.modules[f.Module]
	}
	if f.IsPlaced {
		row.FileAddress, row.Site = new(f.Module.File.ELF.Address(f.FileAddress)), new(f.Module.File.ELF.Address(f.Site()))
		row.Address = row.FileAddress.String()
	}
	if f.Printed == nil || f.Printed.HasAddress {
		row.Address = Hex(f.Address).String()
	}
	var rows []CrashFrame
	sources, damage := f.Sources()
	l.problems.Note(damage)
	for _, source := range sources {
		row.Function, row.File, row.Line, row.Column, row.Inlined = source.Function, source.File, source.Line, source.Column, source.Inlined
		rows = append(rows, row)
	}
	l.expanded[*f] = rows
	return rows
}
