package view

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/disasm"
	"github.com/elfwright/elfwright/core/internal/graph"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// CFGRequest asks for a function's control-flow graph.
type CFGRequest struct {
	Function string `json:"function" arg:"" help:"A function's name, or an address in it."`
	Spelling
}

// CFG is a control-flow graph, laid out. Lengths are in pixels, and y grows downwards.
type CFG struct {
	Function string      `json:"function"`
	Address  elf.Address `json:"address"`
	// Flow has the jump tables, and says where the graph is not exact.
	Flow    *FlowSummary `json:"flow"`
	Width   int          `json:"width"`
	Height  int          `json:"height"`
	Metrics CFGMetrics   `json:"metrics"`
	// Blocks starts with the entry, and ends with the dispatches.
	Blocks []CFGBlock `json:"blocks"`
	Edges  []CFGEdge  `json:"edges"`
	Problems
}

// CFGMetrics is what the sizes of blocks assume of their monospaced text. A block shows its title,
// then its lines, then its exit if it has one.
type CFGMetrics struct {
	FontSize   int `json:"fontSize"`
	CharWidth  int `json:"charWidth"`
	LineHeight int `json:"lineHeight"`
	Padding    int `json:"padding"`
	// Columns is the most characters that a line has room for.
	Columns int `json:"columns"`
}

// CFGBlock is a basic block or a dispatch. A dispatch holds no code: it stands between several
// indirect jumps and the targets that they all share, so that n jumps and m targets take n+m edges.
type CFGBlock struct {
	// Address is null for a dispatch.
	Address *elf.Address `json:"address"`
	// Size is in bytes.
	Size  uint64 `json:"size"`
	Title string `json:"title"`
	// Roles holds any of "entry", "landing pad", "label", "unreachable" and "cold"; or "dispatch".
	Roles []string `json:"roles"`
	// Lines are cut to Metrics.Columns.
	Lines []string `json:"lines"`
	// WholeLines are not.
	WholeLines []string `json:"-"`
	// An overlay sets Marks, one for each line, or Heat, from 0 for a block that never ran to 5 for the hottest.
	Marks []LineMark `json:"marks,omitempty"`
	Heat  int        `json:"heat,omitempty"`
	// Exit says how control leaves other than by an edge: "return", "tail call", "indirect tail call",
	// "no return", "trap", "unresolved" or "runs on".
	Exit   string `json:"exit,omitempty"`
	X      int    `json:"x"`
	Y      int    `json:"y"`
	Width  int    `json:"width"`
	Height int    `json:"height"`
}

// LineMark is what an overlay says of a line.
type LineMark struct {
	// Remark means that the overlay added the line.
	Remark bool `json:"remark,omitempty"`
	// Signed means that, by the unwind information, the return address is signed there.
	Signed bool `json:"signed,omitempty"`
	// Wrong means that the code disagrees with that.
	Wrong bool `json:"wrong,omitempty"`
}

// CFGEdge joins two blocks, by index. Edges are in the order of their sources.
type CFGEdge struct {
	From int `json:"from"`
	To   int `json:"to"`
	// Kind is "fall-through", "taken", "jump", "case", "goto" or "exception".
	Kind string `json:"kind"`
	// Conditional marks the edges of a conditional branch.
	Conditional bool `json:"conditional,omitempty"`
	// Back marks an edge that closes a loop, and so runs upwards.
	Back bool `json:"back,omitempty"`
	// Entries lists the entries of the table that lead here, as in "0-3,7".
	Entries string `json:"entries,omitempty"`
	// Points is a polyline, x then y, that ends pointing down at the top of the target.
	Points []int `json:"points"`
}

// bytesPerInstruction is about what an instruction costs in a reply and its rendering.
const bytesPerInstruction = 400

// Graph builds and lays out a function's CFG.
func Graph(p *program.Program, request *CFGRequest) (_ *CFG, err error) {
	defer work.Catch(&err)()
	return drawGraph(p, request, func(*CFG, *flow.Graph) error { return nil })
}

// drawGraph lets overlay change the text of blocks before they are measured.
func drawGraph(p *program.Program, request *CFGRequest, overlay func(*CFG, *flow.Graph) error) (*CFG, error) {
	syntax, err := request.syntax(p)
	if err != nil {
		return nil, err
	}
	code := p.NamedCode()
	f, err := code.Find(request.Function)
	if err != nil {
		return nil, err
	}
	g := code.Graph(f)
	need := bytesPerInstruction * uint64(len(g.Instructions))
	if err := p.Env.Budget.Reserve("drawing the graph", need); err != nil {
		return nil, err
	}
	defer p.Env.Budget.Release(need)
	c := &CFG{
		Function: request.spell(code.Name(f)), Address: p.ELF.Address(f.Entry()), Flow: summariseFlow(p.ELF, g),
		Blocks: make([]CFGBlock, 0, len(g.Blocks)+len(g.Tables)+1), Edges: make([]CFGEdge, 0, 2*len(g.Blocks)),
		// Monospaced fonts are at most 0.61 of their size wide.
		Metrics: CFGMetrics{FontSize: 13, CharWidth: 8, LineHeight: 16, Padding: 6, Columns: 64},
	}
	for i := range g.Blocks {
		c.Blocks = append(c.Blocks, describeBlock(p.ELF, g, &g.Blocks[i]))
	}
	c.addLines(g, p.NewLister(syntax, request.Demangle))
	if err := overlay(c, g); err != nil {
		return nil, err
	}
	annotateBPF(p, c, g)
	c.addEdges(g)
	c.layOut()
	noteHeaders(&c.Problems, p.ELF)
	return c, nil
}

func describeBlock(file *elf.File, g *flow.Graph, b *flow.Block) CFGBlock {
	address := file.Address(b.Start)
	block := CFGBlock{Address: &address, Size: b.Size(), Title: address.String(), Roles: []string{}, Exit: b.Exit.String()}
	if address.Section != nil && address.Section == file.SectionAt(g.Function.Entry()) && b.Start != g.Function.Entry() {
		block.Title = Hex(address.Number()).String() // a section's name may be as long as its function's
	}
	for i, role := range []string{"entry", "landing pad", "label", "unreachable"} {
		if b.Roles.Has(1 << i) {
			block.Roles = append(block.Roles, role)
		}
	}
	if !g.Function.Parts[0].Contains(b.Start) {
		block.Roles = append(block.Roles, "cold")
	}
	if len(block.Roles) > 0 {
		block.Title += " " + strings.Join(block.Roles, ", ")
	}
	block.WholeLines = make([]string, 0, b.Last-b.First+1)
	return block
}

// addLines gives each block its instructions, with their addresses aligned.
func (c *CFG) addLines(g *flow.Graph, l *disasm.Lister) {
	listing, i := disasm.ListBlocks(g), -1
	var line []byte
	l.Brief = true
	l.Each(listing, 0, listing.Rows, func(row *disasm.Row) {
		if row.Previous == row.At {
			i++
		}
		block := &c.Blocks[i]
		digits := len(strconv.AppendUint(line[:0], block.Address.Number()+block.Size-1, 16))
		for line = strconv.AppendUint(line[:0], row.Address().Number(), 16); len(line) < digits; {
			line = slices.Insert(line, 0, ' ')
		}
		line = append(append(line, "  "...), row.Text...)
		block.WholeLines = append(block.WholeLines, string(line))
	})
}

func (c *CFG) addEdges(g *flow.Graph) {
	jumps := map[int32]int{}
	for i := range g.Blocks {
		jumps[g.Blocks[i].Dispatch]++
	}
	var sharers []*flow.Block // one for each dispatch
	dispatches := map[int32]int{}
	for i := range g.Blocks {
		b := &g.Blocks[i]
		if b.Dispatch == flow.NoDispatch || jumps[b.Dispatch] == 1 || len(g.Edges(b)) == 0 {
			c.addSuccessors(i, g, b)
			continue
		}
		if _, ok := dispatches[b.Dispatch]; !ok {
			dispatches[b.Dispatch], sharers = len(c.Blocks), append(sharers, b)
			through := "any label"
			if b.Dispatch != flow.AnyLabel {
				through = "the table at " + c.Flow.Tables[b.Dispatch].Address.String()
			}
			c.Blocks = append(c.Blocks, CFGBlock{
				Title: "dispatch", Roles: []string{"dispatch"},
				WholeLines: []string{through, fmt.Sprintf("%d jumps, %d targets", jumps[b.Dispatch], len(g.Edges(b)))},
			})
		}
		c.Edges = append(c.Edges, CFGEdge{From: i, To: dispatches[b.Dispatch], Kind: g.Edges(b)[0].Kind.String()})
	}
	for _, b := range sharers {
		c.addSuccessors(dispatches[b.Dispatch], g, b)
	}
}

// addSuccessors puts the fall-through first, where the layout keeps it straight.
func (c *CFG) addSuccessors(from int, g *flow.Graph, b *flow.Block) {
	var entries map[uint64]string
	if b.Dispatch >= 0 {
		entries = entriesByTarget(g.Tables[b.Dispatch].Targets)
	}
	edges := slices.Clone(g.Edges(b))
	slices.SortStableFunc(edges, func(a, b flow.Edge) int { return int(a.Kind) - int(b.Kind) })
	last := g.Instructions[b.Last].Flow
	for _, e := range edges {
		c.Edges = append(c.Edges, CFGEdge{
			From: from, To: int(e.To), Kind: e.Kind.String(), Entries: entries[g.Blocks[e.To].Start],
			Conditional: last == isa.Branch || last == isa.ConditionalReturn,
		})
	}
}

func entriesByTarget(targets []uint64) map[uint64]string {
	lists := map[uint64][]string{}
	for first := 0; first < len(targets); {
		last := first
		for last+1 < len(targets) && targets[last+1] == targets[first] {
			last++
		}
		text := strconv.Itoa(first)
		if last > first {
			text += "-" + strconv.Itoa(last)
		}
		lists[targets[first]], first = append(lists[targets[first]], text), last+1
	}
	entries := make(map[uint64]string, len(lists))
	for target, list := range lists {
		entries[target] = strings.Join(list, ",")
	}
	return entries
}

// Cut shortens a line to the room that a block has.
func (m CFGMetrics) Cut(line string) string {
	if len(line) <= m.Columns || utf8.RuneCountInString(line) <= m.Columns {
		return line
	}
	return string([]rune(line)[:m.Columns-1]) + "…"
}

// measure cuts a block's text and sets its size.
func (m CFGMetrics) measure(b *CFGBlock) {
	b.Title = m.Cut(b.Title)
	columns, rows := max(utf8.RuneCountInString(b.Title), len(b.Exit)), 1+len(b.WholeLines)
	b.Lines = make([]string, len(b.WholeLines))
	for i, line := range b.WholeLines {
		b.Lines[i] = m.Cut(line)
		columns = max(columns, utf8.RuneCountInString(b.Lines[i]))
	}
	if b.Exit != "" {
		rows++
	}
	b.Width, b.Height = columns*m.CharWidth+2*m.Padding, rows*m.LineHeight+2*m.Padding
}

// maxTitleEntries is how much of an edge's Entries its target's title shows.
const maxTitleEntries = 24

func (c *CFG) layOut() {
	edges := make([]graph.Edge, len(c.Edges))
	titled := make([]bool, len(c.Blocks))
	for i, e := range c.Edges {
		isFan := (e.Kind == flow.Case.String() || e.Kind == flow.Goto.String()) && c.Blocks[e.To].Address != nil
		edges[i] = graph.Edge{From: e.From, To: e.To, Bundled: isFan}
		if e.Entries != "" && !titled[e.To] {
			c.Blocks[e.To].Title += " [" + CFGMetrics{Columns: maxTitleEntries}.Cut(e.Entries) + "]"
			titled[e.To] = true
		}
	}
	sizes := make([]graph.Size, len(c.Blocks))
	for i := range c.Blocks {
		c.Metrics.measure(&c.Blocks[i])
		sizes[i] = graph.Size{Width: c.Blocks[i].Width, Height: c.Blocks[i].Height}
	}
	layout := graph.Lay(sizes, edges)
	c.Width, c.Height = layout.Width, layout.Height
	for i, corner := range layout.Corners {
		c.Blocks[i].X, c.Blocks[i].Y = corner.X, corner.Y
	}
	for i, route := range layout.Routes {
		e := &c.Edges[i]
		e.Back, e.Points = route.Back, make([]int, 0, 2*len(route.Points))
		for _, point := range route.Points {
			e.Points = append(e.Points, point.X, point.Y)
		}
	}
}
