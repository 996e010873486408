package crash

import (
	"cmp"
	"fmt"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/program"
)

// Sources returns a frame's inlined calls, and then its own function: at least one. An error says why some may be missing.
func (f *Frame) Sources() (found []program.SourceFrame, damage error) {
	var printed program.SourceFrame
	if p := f.Printed; p != nil {
		printed = program.SourceFrame{Function: elf.Demangle(p.Function), Inlined: p.Inlined}
		printed.File, printed.Line, printed.Column = p.File, p.Line, p.Column
	}
	// A text that has the line already has printed the inlined calls too.
	if f.IsPlaced && printed.Line == 0 {
		found, damage = f.sourcesIn(f.Module.File, f.Place())
		if f.OriginalAddress != 0 && (len(found) == 0 || found[0].Line == 0) {
			var inOriginal error
			found, inOriginal = f.sourcesIn(f.Module.Original, f.OriginalAddress-(f.FileAddress-f.Place()))
			damage = cmp.Or(damage, inOriginal)
		}
	}
	if len(found) == 0 {
		return []program.SourceFrame{printed}, damage
	} else if f.Method == FromTailCall {
		// As in gdb, a tail call is one frame: that of the function whose source makes it.
		found, found[0].Inlined = found[:1], false
	}
	return found, damage
}

// sourcesIn gives a core the lines that gdb shows, and a text those of addr2line and the sanitizers.
func (f *Frame) sourcesIn(p *program.Program, address uint64) ([]program.SourceFrame, error) {
	at := p.Locate(address)
	if isText := f.Method == FromText || f.Method == FromStackScan; !isText && len(at.Frames) > 0 {
		if position, ok := p.Symbolizer().StatementPosition(address); ok {
			at.Frames[0].Position = position
		}
	}
	return at.Frames, damageIn(p, at.Damage)
}

// damageIn names the file of an error, which may be nil.
func damageIn(p *program.Program, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", p.Name, err)
}

// Missing lists any of "file", "code", "symbols", "debug information" and "alternate debug file".
// If frames lie in the module, it also returns the damage of its file, in which any error may be nil.
func (m *Module) Missing() (missing []string, damage []error) {
	p := m.File
	if p == nil {
		return []string{"file"}, nil
	} else if m.MatchedBy == InCore {
		return nil, nil
	}
	if p.ELF.IsDebugFile() {
		missing = append(missing, "code")
	}
	hasSymbols := p.DebugHolder().ELF.Section(".symtab") != nil
	if !hasSymbols && p.ELF.Section(".gnu_debugdata") == nil && p.GoTable() == nil {
		missing = append(missing, "symbols")
	} else if !hasSymbols && m.HasFrames {
		_, err := p.MiniDebugInfo()
		damage = append(damage, damageIn(p, err))
	}
	if len(p.DebugHolder().DebugSections(".debug_info")) == 0 {
		missing = append(missing, "debug information")
	} else if m.HasFrames && p.DWARF().NamesAlternate() && p.DWARF().AlternateFile() == nil {
		missing = append(missing, "alternate debug file")
	}
	if m.HasFrames {
		for _, err := range p.ELF.Damage {
			damage = append(damage, damageIn(p, err))
		}
	}
	return missing, damage
}
