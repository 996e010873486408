package view

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/disasm"
	"github.com/elfwright/elfwright/core/internal/naming"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// DisasmRequest asks for the instructions of one function, or of the whole file.
type DisasmRequest struct {
	Function string `json:"function,omitempty" arg:"" optional:"" help:"A function's name, or an address in it. Without it, all the code."`
	Lines    bool   `json:"lines,omitempty" short:"l" help:"Show source files and line numbers, and the lines' text if the sources are given."`
	Calls    bool   `json:"calls,omitempty" help:"List each function's callers and callees."`
	From     string `json:"from,omitempty" placeholder:"ADDRESS" help:"Start at the instruction that holds this address."`
	Spelling
	Page
}

// Spelling chooses how instructions are written.
type Spelling struct {
	Syntax string `json:"syntax,omitempty" placeholder:"att|intel" help:"The syntax for x86-64; att by default."`
	Naming
}

// Instruction is a row of a disassembly: an instruction, or a few bytes of data among the code.
type Instruction struct {
	Section string      `json:"section"`
	Address elf.Address `json:"address"`
	// Heading is set where a function, or a part that was split from one, starts.
	Heading *Heading `json:"heading,omitempty"`
	// Source is set where the file or the line changes: on request, and always in a BPF object that has .BTF.ext.
	Source *SourceLine `json:"source,omitempty"`
	Bytes  HexBytes    `json:"bytes"`
	// Text is ".byte ..." for data, and for an instruction whose text is not known.
	Text string `json:"text"`
	// Target is the address that the instruction names, if that is in this file.
	Target      *elf.Address `json:"target,omitempty"`
	Relocations []Relocation `json:"relocations,omitempty"`
	// Access is the CO-RE relocation of a BPF instruction, as in "<byte_off> struct task_struct.pid".
	Access string `json:"access,omitempty"`
}

// Heading introduces a function or one of its parts.
type Heading struct {
	Name    string   `json:"name"`
	Aliases []string `json:"aliases,omitempty"`
	// PartOf names the function, for a part that was split from it.
	PartOf string         `json:"partOf,omitempty"`
	Calls  *FunctionCalls `json:"calls,omitempty"`
}

// HexBytes is a string of hexadecimal digits in JSON.
type HexBytes []byte

// MarshalText implements encoding.TextMarshaler.
func (h HexBytes) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h), nil }

// Disasm lists instructions.
func Disasm(p *program.Program, request *DisasmRequest) (_ *List[Instruction], err error) {
	defer work.Catch(&err)()
	syntax, err := request.syntax(p)
	if err != nil {
		return nil, err
	}
	listing, err := findListing(p, request.Function)
	if err != nil {
		return nil, err
	}
	page := request.Page
	if request.From != "" {
		row, err := findInstruction(p, listing, request.From)
		if err != nil {
			return nil, err
		}
		page.Offset += uint(row)
	}
	if request.Calls && len(p.Code().Functions) > 0 {
		p.Code().Callers(&p.Code().Functions[0]) // finds all calls, while all threads are free
	}
	var sources *sourceLines
	bpf := p.BPFObject()
	// A lister's cache of demangled names pays off only over many pieces, so listers are reused.
	idle := make(chan *disasm.Lister, p.Env.Workers())
	list := newList(page, listing.Rows, func(from, to int, yield func(*Instruction)) {
		var l *disasm.Lister
		select {
		case l = <-idle:
		default:
			l = p.NewLister(syntax, request.Demangle)
		}
		var row Instruction
		names := naming.NewRelocations(p.ELF, request.Demangle)
		l.Each(listing, from, to, func(r *disasm.Row) {
			if row.fill(p.ELF, r, names); r.Part != nil && r.Part.Start == r.At {
				row.Heading = headingOf(p.NamedCode(), r, request)
			}
			if sources != nil {
				row.Source = sources.changeAt(r.At, r.Previous)
			}
			if bpf != nil {
				row.annotateBPF(bpf, r.At)
			}
			yield(&row)
		})
		select {
		case idle <- l:
		default:
		}
	})
	noteHeaders(&list.Problems, p.ELF)
	noteMissingCode(&list.Problems, p.ELF, listing)
	if bpf != nil {
		list.Note(bpf.Faults...)
	}
	if request.Lines && (bpf == nil || !bpf.HasLines()) {
		sources = newSourceLines(p, &list.Problems)
	}
	return list, nil
}

// syntax also refuses a file whose instructions cannot be shown.
func (s Spelling) syntax(p *program.Program) (isa.Syntax, error) {
	switch err := p.CanDecode(); {
	case err != nil:
		return 0, err
	case s.Syntax == "" || strings.EqualFold(s.Syntax, "att") || strings.EqualFold(s.Syntax, "at&t"):
		return isa.ATT, nil
	case strings.EqualFold(s.Syntax, "intel"):
		return isa.Intel, nil
	}
	return 0, fmt.Errorf("the syntax is %q, and must be att or intel", s.Syntax)
}

func findListing(p *program.Program, function string) (*disasm.Listing, error) {
	type key struct{ listed *flow.Function }
	if function == "" {
		return program.Remember(p, key{}, func() *disasm.Listing { return disasm.ListAll(p.Code()) }), nil
	}
	f, err := p.NamedCode().Find(function)
	if err != nil {
		return nil, err
	}
	return program.Remember(p, key{f}, func() *disasm.Listing { return disasm.ListFunction(p.Code(), f) }), nil
}

func findInstruction(p *program.Program, listing *disasm.Listing, text string) (int, error) {
	address, err := p.ELF.ParseAddress(text)
	if err != nil {
		return 0, err
	}
	row, ok := listing.RowAt(p.Code(), address)
	if !ok {
		return 0, fmt.Errorf("no instruction of the listing is at %s", p.ELF.Address(address))
	}
	return row, nil
}

func noteMissingCode(problems *Problems, f *elf.File, listing *disasm.Listing) {
	for _, s := range f.Loaded() {
		if s.IsCode() {
			_, err := s.Readable()
			problems.Note(err)
		}
	}
	if listing.Rows == 0 {
		problems.Notef("there is no code to show")
	}
}

func (row *Instruction) fill(file *elf.File, r *disasm.Row, names *naming.Relocations) {
	row.Section, row.Address, row.Bytes, row.Text, row.Target = r.Section.Label, r.Address(), r.Bytes, r.Text, r.Target
	row.Heading, row.Relocations = nil, row.Relocations[:0]
	for i := range r.Relocations {
		row.Relocations = append(row.Relocations, Relocation{})
		row.Relocations[i].fill(file, &r.Relocations[i], names)
	}
}

// headingOf is for the first row of a part.
func headingOf(code *flow.Code, r *disasm.Row, request *DisasmRequest) *Heading {
	if r.At != r.Function.Entry() {
		return &Heading{Name: request.spell(code.PartName(r.Part)), PartOf: request.spell(code.Name(r.Function))}
	}
	f := describeFunction(code, r.Function, request.Naming)
	h := &Heading{Name: f.Name, Aliases: f.Aliases}
	if request.Calls {
		h.Calls = describeCalls(code, r.Function, request.Naming)
	}
	return h
}
