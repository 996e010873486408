package view

import (
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/heat"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite"
)

// HotCode is a picture of where the profiles' weight lies. Each cell is a heat from 0 to 5.
type HotCode struct {
	CellSize uint64 `json:"cellSize"`
	// Before and After cover the old functions, from the first to the last. Added covers the new hot code.
	Before []int `json:"before"`
	After  []int `json:"after"`
	Added  []int `json:"added"`
}

func drawHotCode(p *program.Program, result *rewrite.Optimized) HotCode {
	functions, parts, weight := p.Code().Functions, p.Code().Parts(), result.Counts.Weight
	bodies := make([]heat.Body, 0, len(result.Moved)+len(result.Left))
	for _, moved := range result.Moved {
		bodies = append(bodies, heat.Body{Old: functions[moved.Function].Parts[0].Range, New: moved.Hot, Weight: weight(moved.Function)})
	}
	for _, left := range result.Left {
		r := functions[left.Function].Parts[0].Range
		bodies = append(bodies, heat.Body{Old: r, New: r, Weight: weight(left.Function)})
	}
	return HotCode(heat.NewMap(flow.Range{Start: parts[0].Start, End: parts[len(parts)-1].End}, bodies))
}
