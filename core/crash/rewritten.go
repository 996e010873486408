package crash

import (
	"slices"

	"github.com/elfwright/elfwright/core/compare"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite"
)

// traceRewrites gives each frame in a rewritten file the address that its instruction has in the original.
func (c *Crash) traceRewrites(files *Files) {
	for _, m := range c.Modules {
		if !m.HasFrames || !m.hasCode() || rewrite.RewrittenBy(m.File.ELF) == "" {
			continue
		}
		result := m.findOriginal(files)
		if result == nil {
			c.problemf("%s was rewritten by %s: give the original too, to see each frame's address in it",
				m.Name(), rewrite.RewrittenBy(m.File.ELF))
			continue
		}
		traced := map[[2]uint64]uint64{}
		for _, t := range c.Threads {
			for i := range t.Frames {
				if f := &t.Frames[i]; f.Module == m && f.IsPlaced {
					key := [2]uint64{f.FileAddress, f.Place()}
					if _, ok := traced[key]; !ok {
						traced[key] = counterpart(result, m, f)
					}
					f.OriginalAddress = traced[key]
				}
			}
		}
	}
}

// findOriginal tries the files that the user named, and those of the module's name. The comparison turns an unrelated one down quickly.
func (m *Module) findOriginal(files *Files) *compare.Result {
	for _, file := range files.candidates {
		mayBe := file.isNamed || slices.Contains(m.considered, file)
		if !mayBe || !file.hasCode() || rewrite.RewrittenBy(file.file) != "" {
			continue
		}
		original := files.open(file, never)
		if result, err := compare.Programs(original, m.File); err == nil && result.Functions != nil {
			m.Original = original
			m.consider(file)
			m.Rejected = slices.DeleteFunc(m.Rejected, func(r Rejection) bool { return r.File == file.Name })
			return result
		}
	}
	return nil
}

// counterpart returns 0 for code that the original lacks, such as a counter.
func counterpart(result *compare.Result, m *Module, f *Frame) uint64 {
	for _, index := range likelyOrigins(result, m.Original, m.File, f.Place()) {
		for _, span := range result.Map(&m.Original.Code().Functions[index]) {
			switch {
			case !span.New.Contains(f.Place()):
			case f.FileAddress == span.New.End:
				return span.Old.End // the last instruction of a span may have changed its size
			default:
				return span.Old.Start + f.FileAddress - span.New.Start
			}
		}
	}
	return 0
}

// likelyOrigins returns the functions of the original from which the code at an address may come:
// those whose new entry is that of the function there, and the one that had the address itself.
func likelyOrigins(result *compare.Result, original, output *program.Program, address uint64) (indexes []int) {
	if moved, _ := output.Code().At(address); moved != nil {
		for i, verdict := range result.Functions {
			if verdict.Entry == moved.Entry() {
				indexes = append(indexes, i)
			}
		}
	}
	if stayed, _ := original.Code().At(address); stayed != nil {
		indexes = append(indexes, stayed.Index)
	}
	return indexes
}
