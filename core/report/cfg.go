package report

import (
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/view"
)

// CFG prints each block with its successors.
func CFG(out Output, c *view.CFG) {
	b := appendFlowSummary(Appendf(nil, "%s at %s\n", c.Function, c.Address), c.Flow)
	edges := c.Edges
	for i := range c.Blocks {
		block := &c.Blocks[i]
		b = Appendf(b, "\nb%d: %s\n", i, block.Title)
		for _, line := range block.WholeLines {
			b = append(appendText(append(b, "    "...), line), '\n')
		}
		for ; len(edges) > 0 && edges[0].From == i; edges = edges[1:] {
			b = appendSuccessor(b, &edges[0], &c.Blocks[edges[0].To])
		}
		if block.Exit != "" {
			b = Appendf(b, "  -> %s\n", block.Exit)
		}
	}
	out.Put(b)
}

func appendSuccessor(b []byte, e *view.CFGEdge, to *view.CFGBlock) []byte {
	if b = fmt.Appendf(b, "  -> b%d ", e.To); to.Address != nil {
		b = appendAddress(b, *to.Address)
	} else {
		b = append(b, "dispatch"...)
	}
	if b = append(append(b, " ("...), e.Kind...); e.Entries != "" {
		b = append(append(b, ' '), e.Entries...)
	}
	if e.Back {
		b = append(b, ", back"...)
	}
	return append(b, ")\n"...)
}

// stroke is how a kind of edge is drawn. The two edges of a branch differ in their dashes as well
// as in colour.
type stroke struct{ name, colour, svgDashes, dotStyle string }

var strokes = [...]stroke{
	{"always", "#4a5568", "", "solid"},
	{"taken", "#1a7f37", "", "solid"},
	{"not taken", "#cf222e", "6 3", "dashed"},
	{"table or goto", "#0969da", "", "solid"},
	{"exception", "#bc4c00", "2 3", "dotted"},
}

func strokeOf(e *view.CFGEdge) int {
	switch {
	case e.Kind == "taken":
		return 1
	case e.Kind == "fall-through" && e.Conditional:
		return 2
	case e.Kind == "case" || e.Kind == "goto":
		return 3
	case e.Kind == "exception":
		return 4
	}
	return 0
}

func fillOf(block *view.CFGBlock) string {
	switch {
	case block.Exit == "unresolved":
		return "#ffebe9"
	case slices.Contains(block.Roles, "entry"):
		return "#dafbe1"
	case block.Address == nil:
		return "#ddf4ff"
	case slices.Contains(block.Roles, "landing pad"):
		return "#fff1e5"
	case slices.Contains(block.Roles, "unreachable"), slices.Contains(block.Roles, "cold"):
		return "#e6e9ed"
	}
	return "#f6f8fa"
}

// maxCaptionDoubts keeps a picture's caption short.
const maxCaptionDoubts = 3

func caption(c *view.CFG) []string {
	lines := []string{c.Metrics.Cut(c.Function)}
	for _, doubt := range c.Flow.Doubts[:min(len(c.Flow.Doubts), maxCaptionDoubts)] {
		lines = append(lines, fmt.Sprintf("not understood: at %s, %s", doubt.Address, doubt.Reason))
	}
	if more := len(c.Flow.Doubts) - maxCaptionDoubts; more > 0 {
		lines = append(lines, fmt.Sprintf("and at %d more places", more))
	}
	return lines
}

func xmlText(text string) string { return html.EscapeString(Text(text)) }

// CFGAsSVG draws the graph under a caption and a key to its edges.
func CFGAsSVG(out Output, c *view.CFG) {
	const left = 24
	m, lines := c.Metrics, caption(c)
	top := (len(lines) + 2) * m.LineHeight
	key, width := svgKey(c, left, top-m.LineHeight/4)
	var heading []byte
	for i, line := range lines {
		heading = fmt.Appendf(heading, `<text class="title" x="%d" y="%d">%s</text>`+"\n", left, (2*i+3)*m.LineHeight/2, xmlText(line))
		width = max(width, 2*left+len(Text(line))*m.CharWidth)
	}
	b := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="monospace" font-size="%[3]d" fill="#1f2328">
<title>%[4]s</title>
<style>text{white-space:pre}.title{font-weight:bold}.exit{font-style:italic;fill:#59636e}`+
		`.back{stroke-width:3}rect{vector-effect:non-scaling-stroke}</style>
<rect width="100%%" height="100%%" fill="#fff"/>
`, max(width, c.Width), top+c.Height, m.FontSize, xmlText(c.Function))
	b = fmt.Appendf(append(append(b, heading...), key...), `<g transform="translate(0 %d)">`+"\n", top)
	for i := range strokes {
		b = appendSVGEdges(b, c, i)
	}
	for i := range c.Blocks {
		b = appendSVGBlock(b, &c.Blocks[i], m)
	}
	out.Put(append(b, "</g>\n</svg>\n"...))
}

func (s stroke) svg() string {
	attributes := fmt.Sprintf(`fill="none" stroke="%s" stroke-width="1.5"`, s.colour)
	if s.svgDashes != "" {
		attributes += ` stroke-dasharray="` + s.svgDashes + `"`
	}
	return attributes
}

// svgKey shows the kinds of edge that the graph has, and returns where it ends.
func svgKey(c *view.CFG, x, y int) (b []byte, right int) {
	const sample, gap = 24, 6
	for i, s := range strokes {
		if slices.ContainsFunc(c.Edges, func(e view.CFGEdge) bool { return strokeOf(&e) == i }) {
			b = fmt.Appendf(b, `<path d="M%d %dh%d" %s/><text x="%d" y="%d">%s</text>`+"\n", x, y-c.Metrics.FontSize/3, sample, s.svg(),
				x+sample+gap, y, s.name)
			x += 2*sample + len(s.name)*c.Metrics.CharWidth
		}
	}
	return b, x
}

// appendSVGEdges draws the edges of one stroke. They make one path, or two with the thicker back
// edges, since lines that are drawn over each other would look thick too.
func appendSVGEdges(b []byte, c *view.CFG, kind int) []byte {
	const arrow = 8
	var forward, back, arrows []byte
	for i := range c.Edges {
		e, path := &c.Edges[i], &forward
		if strokeOf(e) != kind {
			continue
		} else if e.Back {
			path = &back
		}
		// From the target, so that dashes stay in step where edges have merged.
		last := len(e.Points) - 2
		x, y := e.Points[last], e.Points[last+1]
		*path = fmt.Appendf(*path, "M%d,%d", x, y-arrow)
		for at := last - 2; at >= 0; at -= 2 {
			*path = fmt.Appendf(*path, " %d,%d", e.Points[at], e.Points[at+1])
		}
		*path, arrows = append(*path, '\n'), fmt.Appendf(arrows, "M%d,%dl-4-%dh8z", x, y, arrow)
	}
	if arrows == nil {
		return b
	}
	return fmt.Appendf(b, `<g %s><path d="%s"/><path class="back" d="%s"/></g><path fill="%s" d="%s"/>`+"\n",
		strokes[kind].svg(), forward, back, strokes[kind].colour, arrows)
}

func appendSVGBlock(b []byte, block *view.CFGBlock, m view.CFGMetrics) []byte {
	b = fmt.Appendf(b, `<g transform="translate(%d %d)"><rect width="%d" height="%d" rx="3" fill="%s" stroke="#59636e"/>`+"\n",
		block.X, block.Y, block.Width, block.Height, fillOf(block))
	baseline := m.Padding - m.LineHeight/4
	room := view.CFGMetrics{Columns: (block.Width - 2*m.Padding) / m.CharWidth}
	line := func(class, text string) {
		baseline += m.LineHeight
		b = fmt.Appendf(b, `<text%s x="%d" y="%d">%s</text>`+"\n", class, m.Padding, baseline, html.EscapeString(room.Cut(Text(text))))
	}
	line(` class="title"`, block.Title)
	for _, text := range block.Lines {
		line("", text)
	}
	if block.Exit != "" {
		line(` class="exit"`, block.Exit)
	}
	return append(b, "</g>\n"...)
}

// dotLabel quotes lines of text, flush left. Graphviz reads backslashes and entities in a label.
func dotLabel(lines ...string) string {
	var label strings.Builder
	for _, line := range lines {
		line = strings.ReplaceAll(strings.ReplaceAll(Text(line), `\`, `\\`), `"`, `\"`)
		label.WriteString(strings.ReplaceAll(line, "&", "&amp;") + `\l`)
	}
	return `"` + label.String() + `"`
}

// CFGAsDOT writes the graph for Graphviz. Blocks carry our positions, which "neato -n" keeps and "dot" ignores.
func CFGAsDOT(out Output, c *view.CFG) {
	b := fmt.Appendf(nil, "digraph cfg {\n  graph [label=%s labelloc=t labeljust=l fontname=monospace]\n", dotLabel(caption(c)...))
	b = append(b, "  node [shape=box style=filled fontname=monospace fontsize=11]\n  edge [fontname=monospace fontsize=11]\n"...)
	for i := range c.Blocks {
		block := &c.Blocks[i]
		lines := append([]string{block.Title}, block.Lines...)
		if block.Exit != "" {
			lines = append(lines, block.Exit)
		}
		b = fmt.Appendf(b, "  b%d [label=%s fillcolor=%q pos=\"%d,%d\"]\n", i, dotLabel(lines...), fillOf(block), block.X+block.Width/2,
			c.Height-block.Y-block.Height/2)
	}
	for i := range c.Edges {
		e := &c.Edges[i]
		s := strokes[strokeOf(e)]
		if b = fmt.Appendf(b, "  b%d -> b%d [class=%q color=%q style=%s", e.From, e.To, e.Kind, s.colour, s.dotStyle); e.Back {
			b = append(b, " penwidth=2"...)
		}
		b = append(b, "]\n"...)
	}
	out.Put(append(b, "}\n"...))
}
