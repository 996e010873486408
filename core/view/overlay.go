package view

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/elfwright/elfwright/core/check"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/heat"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// OverlayRequest asks for a graph with more written on it.
type OverlayRequest struct {
	CFGRequest
	// Overlay is "unwind", for a line at each block and at each change of the unwind row; "signing", for the same
	// where the return address becomes signed or plain, and where the code disagrees; or "heat", for the counts of Profiles.
	Overlay  string                `json:"overlay"`
	Profiles []program.InputNumber `json:"profiles,omitempty"`
}

// OverlaidGraph is Graph with an overlay.
func OverlaidGraph(p *program.Program, request *OverlayRequest) (_ *CFG, err error) {
	defer work.Catch(&err)()
	return drawGraph(p, &request.CFGRequest, func(c *CFG, g *flow.Graph) error {
		switch request.Overlay {
		case "unwind":
			c.overlayFrames(p, g, (*UnwindRow).summary, nil)
		case "signing":
			c.overlayFrames(p, g, (*UnwindRow).signingSummary, check.SigningMismatches(p.Code(), g))
		case "heat":
			return c.overlayHeat(p, g, request.Profiles)
		default:
			return fmt.Errorf("the overlay is %q, and must be unwind, signing or heat", request.Overlay)
		}
		return nil
	})
}

func (r *UnwindRow) summary() string {
	parts := []string{"cfa=" + r.CFA}
	for _, rule := range r.Registers {
		parts = append(parts, rule.Register+"="+rule.Rule)
	}
	return strings.Join(parts, " ")
}

func (r *UnwindRow) signingSummary() string {
	if r.Signing == "" {
		return "return address: not signed"
	}
	return "return address: " + r.Signing
}

// frameRows finds unwind rows by address, and describes each FDE once.
type frameRows struct {
	p        *program.Program
	problems *Problems
	byStart  map[uint64][]UnwindRow
}

func (f *frameRows) at(address uint64) *UnwindRow {
	fde := f.p.Code().FDE(address)
	if fde == nil {
		return nil
	}
	rows, ok := f.byStart[fde.Start]
	if !ok {
		described := newFrameWriter(f.p, &UnwindRequest{}).describe(fde)
		for _, problem := range described.Problems {
			f.problems.Notef("%s", problem)
		}
		rows, f.byStart[fde.Start] = described.Rows, described.Rows
	}
	shown := f.p.ELF.Address(address).Value
	if i := sort.Search(len(rows), func(i int) bool { return rows[i].End.Value > shown }); i < len(rows) {
		return &rows[i]
	}
	return nil
}

// overlayFrames marks the instructions in mismatches, which gives the state that the code has there.
func (c *CFG) overlayFrames(p *program.Program, g *flow.Graph, describe func(*UnwindRow) string, mismatches map[uint64]string) {
	rows := frameRows{p, &c.Problems, map[uint64][]UnwindRow{}}
	for i := range g.Blocks {
		block, instructions := &c.Blocks[i], g.Instructions[g.Blocks[i].First:g.Blocks[i].Last+1]
		plain, previous := block.WholeLines, ""
		block.WholeLines = nil
		for line := range min(len(plain), len(instructions)) {
			remark, signed := "no unwind row", false
			if row := rows.at(instructions[line].Address); row != nil {
				remark, signed = describe(row), row.Signing != ""
			}
			actual, wrong := mismatches[instructions[line].Address]
			if wrong {
				remark += " by the unwind data, but " + actual + " by the code"
			}
			if remark != previous {
				for _, part := range c.Metrics.wrap(remark) {
					block.WholeLines, block.Marks = append(block.WholeLines, part), append(block.Marks, LineMark{true, signed, wrong})
				}
			}
			block.WholeLines, block.Marks = append(block.WholeLines, plain[line]), append(block.Marks, LineMark{false, signed, wrong})
			previous = remark
		}
	}
}

// wrap breaks a remark at its spaces.
func (m CFGMetrics) wrap(remark string) (lines []string) {
	line := ";"
	for word := range strings.FieldsSeq(remark) {
		if len(line) > 1 && len(line)+1+len(word) > m.Columns {
			lines, line = append(lines, line), ";"
		}
		line += " " + word
	}
	return append(lines, line)
}

func (c *CFG) overlayHeat(p *program.Program, g *flow.Graph, profiles []program.InputNumber) error {
	type key string
	type result struct {
		counts *profile.Counts
		err    error
	}
	read := program.Remember(p, key(fmt.Sprint(profiles)), func() (r result) {
		r.counts, r.err = readCounts(p, profiles)
		return r
	})
	if read.err != nil {
		return read.err
	}
	counts := read.counts.Functions[g.Function.Index]
	if counts == nil {
		c.Notef("the function did not run in the profile")
		return nil
	}
	hottest := slices.Max(counts.Blocks)
	for i, count := range counts.Blocks {
		c.Blocks[i].Title += fmt.Sprintf(" ×%d", count)
		c.Blocks[i].Heat = heat.Grade(count, hottest)
	}
	return nil
}
