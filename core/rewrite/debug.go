package rewrite

import (
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/rewrite/internal/debuginfo"
	"github.com/elfwright/elfwright/core/unwind"
)

// isStale reports whether a section that is not loaded describes the old code, and is of a kind that nothing updates.
func isStale(s *elf.Section) bool {
	return slices.ContainsFunc([]string{
		".stab", ".llvm_bb_addr_map", ".llvm_addrsig", ".stack_sizes", ".pseudo_probe", ".llvm.call-graph-profile",
	}, func(prefix string) bool { return strings.HasPrefix(s.Name, prefix) })
}

// framesOf returns the table that describes a function, or nil. Code compiled without unwind tables has only .debug_frame.
func (r *Rewriter) framesOf(f *flow.Function) *unwind.Table {
	if r.debugFrames != nil && (r.frames == nil || !slices.ContainsFunc(f.Parts, func(p flow.Part) bool { return len(r.frames.Within(p.Start, p.End)) > 0 })) {
		return r.debugFrames
	}
	return r.frames
}

// debugFDEs returns what is to be added to .debug_frame.
func (l *link) debugFDEs() (entries []byte) {
	for _, b := range l.placed {
		for fragment, program := range b.frames {
			if r := b.fragmentRange(fragment); b.cie != nil && b.cie.IsDebug() && r.Size() > 0 {
				entries = b.cie.AppendDebugFDE(entries, r.Start, r.End, program)
			}
		}
	}
	return entries
}

// updateDebug makes the sections that describe the code follow it, and says which are dropped instead.
func (l *link) updateDebug() {
	env, moves := l.file.Env, l.addressMap()
	env.Budget = l.debugBudget
	bodies := make([]debuginfo.Body, len(l.placed))
	for i, b := range l.placed {
		bodies[i] = debuginfo.Body{
			Function: b.function, Hot: b.fragmentRange(hot), Cold: b.fragmentRange(cold), KeepsAddress: !b.takesAddress,
			Pieces: func() []debuginfo.Piece { return moves.Pieces(b.function.Index) },
		}
	}
	updated := debuginfo.Update(l.program, bodies, l.debugFDEs(), env)
	for old, pieces := range updated.Replaced {
		l.sectionFor[old.Index].setContents(pieces...)
	}
	for _, old := range updated.Dropped {
		l.sectionFor[old.Index] = nil
	}
	l.unloaded = slices.DeleteFunc(l.unloaded, func(s *section) bool { return slices.Contains(updated.Dropped, s.old) })
	for _, added := range updated.Added {
		s := newSection(added.Name, 0, 1, nil)
		s.setContents(added.Pieces...)
		l.unloaded = append(l.unloaded, s)
	}
	l.notes = append(l.notes, updated.Notes...)
	var stale []string
	for i := range l.file.Sections {
		if old := &l.file.Sections[i]; l.sectionFor[i] == nil && isStale(old) {
			stale = append(stale, old.Name)
		}
	}
	if len(stale) > 0 {
		l.notes = append(l.notes, "dropped, since they describe the old code: "+strings.Join(stale, " "))
	}
}
