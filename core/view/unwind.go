package view

import (
	abi "debug/elf"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/naming"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/unwind"
	"github.com/elfwright/elfwright/core/work"
)

// UnwindRequest asks for FDEs, in the order of their tables.
type UnwindRequest struct {
	Function string `json:"function,omitempty" arg:"" optional:"" help:"Only this function and its split-off parts: a name, or an address in it."`
	Brief    bool   `json:"brief,omitempty" help:"List the FDEs without their rows and call sites."`
	Naming
	Page
}

// FDE is a range of code, with the way to unwind from each address in it.
type FDE struct {
	Table  string `json:"table"`
	Offset Hex    `json:"offset"`
	// Function is the symbol at Start, if there is one.
	Function string      `json:"function,omitempty"`
	Start    elf.Address `json:"start"`
	End      elf.Address `json:"end"`
	// Dead marks what a linker left of a discarded function. It has no addresses and no rows.
	Dead bool `json:"dead,omitempty"`

	// CIE is absent in .ARM.exidx and .sframe, which have none.
	CIE            *Hex   `json:"cie,omitempty"`
	Augmentation   string `json:"augmentation"`
	ReturnRegister string `json:"returnRegister"`
	Signal         bool   `json:"signal,omitempty"`
	// Key is A or B, if any row has a signed return address or the CIE names key B.
	Key         string `json:"key,omitempty"`
	Personality string `json:"personality,omitempty"`

	Rows       []UnwindRow     `json:"rows,omitempty"`
	Exceptions *ExceptionTable `json:"exceptions,omitempty"`
	// Problems says what ended the rows or the exception table early.
	Problems []string `json:"problems,omitempty"`
}

// UnwindRow holds from Start up to End. Neighbouring rows always differ.
type UnwindRow struct {
	Start elf.Address `json:"start"`
	End   elf.Address `json:"end"`
	// CFA is the canonical frame address, as in "rsp+16".
	CFA string `json:"cfa"`
	// Registers is shared by neighbouring rows that differ in nothing there, as most do.
	Registers []RegisterRule `json:"registers,omitempty"`
	ArgsSize  uint64         `json:"argsSize,omitempty"`
	// Signing is "signed", "signed with pc" or "computed" where an AArch64 return address is not plain.
	Signing string `json:"signing,omitempty"`
}

// RegisterRule says where the caller's value of a register is. Brackets mean a load, as in "[cfa-16]".
type RegisterRule struct {
	Register string `json:"register"`
	Rule     string `json:"rule"`
}

// Unwind lists FDEs.
func Unwind(p *program.Program, request *UnwindRequest) (_ *List[FDE], err error) {
	defer work.Catch(&err)()
	if p.ELF.Section(".eh_frame") != nil {
		p.Env.Together("", func() { p.Frames() }, func() { p.ELF.SymbolIndex() })
	}
	frames := p.Frames()
	tables := slices.Concat(frames.Tables, p.OtherFrames().ARM, p.OtherFrames().SFrames)
	if holder := p.DebugHolder(); holder != p && !slices.ContainsFunc(tables, func(t *unwind.Table) bool { return t.Debug }) {
		tables = slices.Concat(tables,
			slices.DeleteFunc(slices.Clone(holder.Frames().Tables), func(t *unwind.Table) bool { return !t.Debug }))
	}
	total, pick := allFDEs(tables)
	if request.Function != "" && total > 0 {
		chosen, err := findFDEs(p, tables, request.Function)
		if err != nil {
			return nil, err
		}
		total, pick = len(chosen), func(i int) *unwind.FDE { return chosen[i] }
	}
	list := newList(request.Page, total, func(from, to int, yield func(*FDE)) {
		w := newFrameWriter(p, request)
		defer w.passOn()
		for ; from < to; from++ {
			yield(w.describe(pick(from)))
		}
	})
	noteHeaders(&list.Problems, p.ELF)
	list.Note(frames.IndexDamage)
	unread := slices.Clone(frames.Unread)
	if holder := p.DebugHolder(); holder != p {
		unread = append(unread, holder.Frames().Unread...)
	}
	for _, t := range tables {
		unread = append(unread, t.Damage...)
	}
	switch list.Note(unread...); {
	case total > 0 || len(unread) > 0:
	case request.Function != "" && len(tables) > 0:
		list.Notef("no FDE covers %s", request.Function)
	default:
		list.Notef("the file has no FDEs in .eh_frame, .debug_frame, .ARM.exidx or .sframe")
	}
	return list, nil
}

func allFDEs(tables []*unwind.Table) (total int, pick func(int) *unwind.FDE) {
	starts := make([]int, len(tables))
	for i, t := range tables {
		starts[i], total = total, total+len(t.FDEs)
	}
	return total, func(row int) *unwind.FDE {
		after, _ := slices.BinarySearch(starts, row+1)
		return &tables[after-1].FDEs[row-starts[after-1]]
	}
}

func findFDEs(p *program.Program, tables []*unwind.Table, text string) (found []*unwind.FDE, err error) {
	function, err := p.NamedCode().Find(text)
	address, notAddress := p.ELF.ParseAddress(text)
	for _, t := range tables {
		if err != nil {
			if f := t.Find(address); f != nil && notAddress == nil {
				found = append(found, f)
			}
			continue
		}
		for _, part := range function.Parts {
			for _, i := range t.Within(part.Start, part.End) {
				if f := &t.FDEs[i]; len(found) == 0 || found[len(found)-1] != f {
					found = append(found, f)
				}
			}
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	return nil, err
}

// frameWriter describes FDEs on one thread, and reuses its memory for each.
type frameWriter struct {
	*UnwindRequest
	p       *program.Program
	machine unwind.Machine
	printer dwarf.Printer
	pool    *sync.Pool
	names   naming.Addresses

	fde       FDE
	rows      unwind.Rows
	previous  unwind.Row
	registers []RegisterRule
	lsda      unwind.LSDA
	// A file has few distinct rules and pointers, so each is spelt once.
	spelt   [1 << 9]speltRule
	pointed map[uint64]string
}

// newFrameWriter takes a writer from a pool. Its cache of rules as text holds for any file of the same machine and encoding.
func newFrameWriter(p *program.Program, request *UnwindRequest) *frameWriter {
	type dialect struct {
		machine abi.Machine
		dwarf.Encoding
	}
	machine, encoding := p.Registers(), p.FrameEncoding()
	pool := program.Pool(p, dialect{p.ELF.Machine, encoding}, func() *frameWriter {
		return &frameWriter{machine: machine, printer: dwarf.Printer{Encoding: encoding, Register: machine.RegisterName},
			pointed: map[uint64]string{}}
	})
	w := pool.Get().(*frameWriter)
	w.UnwindRequest, w.p, w.pool, w.names = request, p, pool, naming.NewAddresses(p.ELF, request.Demangle)
	clear(w.pointed)
	return w
}

func (w *frameWriter) passOn() { w.pool.Put(w) }

func (w *frameWriter) describe(f *unwind.FDE) *FDE {
	d, cie := &w.fde, f.CIE
	*d = FDE{
		Table: f.Table().Name, Offset: Hex(f.Offset), Dead: f.Dead, Rows: d.Rows[:0],
		Augmentation: cie.Augmentation, Signal: cie.Signal,
		ReturnRegister: w.spell(&unwind.Rule{Register: uint16(cie.ReturnRegister)}).Register,
	}
	if cie.Version != 0 {
		d.CIE = (*Hex)(&cie.Offset)
	}
	if f.Dead {
		return d
	}
	d.Start, d.End = w.p.ELF.Address(f.Start), w.p.ELF.Address(f.End)
	if at, ok := w.names.SymbolAt(f.Start); ok {
		d.Function = at.String()
	}
	if cie.KeyB {
		d.Key = "B"
	}
	if cie.PersonalityEncoding != unwind.Omitted {
		d.Personality = w.Naming.spell(w.pointee(cie.Personality))
	}
	if !w.Brief {
		w.addRows(f)
		w.addExceptions(f)
	}
	return d
}

var signingNames = [...]string{unwind.Signed: "signed", unwind.SignedWithPC: "signed with pc", unwind.SigningComputed: "computed"}

func (w *frameWriter) addRows(f *unwind.FDE) {
	d, row := &w.fde, &w.rows.Row
	w.registers, w.previous.Registers = w.registers[:0], w.previous.Registers[:0]
	var registers []RegisterRule
	end, shown := d.Start, 0
	for w.rows.Reset(f); w.rows.Next(); {
		start := end
		if end = w.p.ELF.Address(row.End); len(d.Rows) > 0 && row.SameRules(&w.previous) {
			d.Rows[len(d.Rows)-1].End = end
			continue
		}
		if shown += len(row.Registers); shown > maxRulesShown {
			w.problem(fmt.Errorf("the rows from %v on are left out: an FDE may show %d rules", start, maxRulesShown))
			return
		}
		if !row.SameRegisters(&w.previous) {
			first := len(w.registers)
			for i := range row.Registers {
				w.registers = append(w.registers, *w.spell(&row.Registers[i]))
			}
			registers = w.registers[first:]
		}
		w.previous.CopyFrom(row)
		d.Rows = append(d.Rows, UnwindRow{start, end, w.spell(&row.CFA).Rule, registers, row.ArgsSize, signingNames[row.Signing]})
		if row.Signing != unwind.Unsigned && d.Key == "" {
			d.Key = "A"
		}
	}
	w.problem(w.rows.Err())
}

// maxRulesShown bounds the memory for one FDE, in which three bytes can make a row of 256 rules.
const maxRulesShown = 1 << 22

func (w *frameWriter) problem(err error) {
	if err != nil && len(w.fde.Problems) < maxProblems {
		w.fde.Problems = append(w.fde.Problems, err.Error())
	}
}

type speltRule struct {
	unwind.Rule
	text RegisterRule
}

// spell looks in a direct-mapped cache: hashing each rule for a map took half of a listing's time.
func (w *frameWriter) spell(rule *unwind.Rule) *RegisterRule {
	hash := (uint32(rule.Offset)<<10 + uint32(rule.Register+rule.From)<<3 + uint32(rule.Kind)) * 0x9e3779b1
	entry := &w.spelt[hash>>23]
	if entry.text.Rule == "" || !entry.Equals(rule) {
		*entry = speltRule{*rule, RegisterRule{w.machine.RegisterName(uint64(rule.Register)), w.ruleText(*rule)}}
	}
	return &entry.text
}

func (w *frameWriter) ruleText(rule unwind.Rule) string {
	offset := ""
	if rule.Offset > 0 {
		offset = "+"
	}
	if rule.Offset != 0 {
		offset += strconv.FormatInt(rule.Offset, 10)
	}
	switch rule.Kind {
	case unwind.SameValue:
		return "same"
	case unwind.AtOffset:
		return "[cfa" + offset + "]"
	case unwind.IsOffset:
		return "cfa" + offset
	case unwind.InRegister:
		return w.machine.RegisterName(uint64(rule.From)) + offset
	case unwind.AtExpression:
		return "[" + w.expression(rule) + "]"
	case unwind.IsExpression:
		return "(" + w.expression(rule) + ")"
	}
	return "undefined"
}

func (w *frameWriter) expression(rule unwind.Rule) string {
	return strings.ReplaceAll(string(w.printer.Append(nil, []byte(rule.Expression))), "DW_OP_", "")
}
