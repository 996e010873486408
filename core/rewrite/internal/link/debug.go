package link

import (
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite/internal/debuginfo"
	"github.com/elfwright/elfwright/core/rewrite/internal/elfout"
	"github.com/elfwright/elfwright/core/rewrite/internal/frames"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
	"github.com/elfwright/elfwright/core/work"
)

// DebugFile asks for the input's separate debug file, Old, to be written again under a name. Without it the output links to none.
type DebugFile struct {
	Old  *program.Program
	Name string
}

// addDebugSections makes the sections that describe the code follow it.
func (p *plan) addDebugSections(in *input.File, separate *DebugFile, env work.Env) {
	updated := debuginfo.Update(in.Program, in.Program, p.moves, frames.DebugFrame(in, p.moves), env)
	p.notes = append(p.notes, updated.Notes...)
	applyUpdate(p.layout, updated)
	if link := in.ELF.Section(".gnu_debuglink"); separate != nil {
		p.layout.AddDebugLink(separate.Name)
	} else if link != nil && !link.IsLoaded() {
		p.layout.Drop(link)
		p.notes = append(p.notes, "dropped .gnu_debuglink: the separate debug file describes the old code, and no new one is written")
	}
}

// writeDebugFile returns the new debug file of a finished image.
func (p *plan) writeDebugFile(in *input.File, image *elfout.Image, old *program.Program, env work.Env) (file []byte, notes []string) {
	debugFrame, lost := frames.SeparateDebugFrame(in, p.moves)
	if lost > 0 {
		notes = append(notes, "in the debug file, the .debug_frame entries of "+finding.Count(lost, "function")+" could not follow the code")
	}
	layout, updated := image.DebugLayout(old.ELF), debuginfo.Update(in.Program, old, p.moves, debugFrame, env)
	applyUpdate(layout, updated)
	for _, note := range updated.Notes {
		notes = append(notes, "in the debug file, "+note)
	}
	return image.WriteDebugFile(layout, p.moves, p.code, p.entryPoint(in)), notes
}

func applyUpdate(layout *elfout.Layout, updated *debuginfo.Result) {
	for old, pieces := range updated.Replaced {
		layout.Replace(old, pieces)
	}
	for _, old := range updated.Dropped {
		layout.Drop(old)
	}
	for _, added := range updated.Added {
		layout.AddUnloaded(added.Name, added.Pieces...)
	}
}
