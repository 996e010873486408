// Package elfrules checks the structure of an ELF file.
package elfrules

import (
	abi "debug/elf"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
)

// Check examines headers, sections, segments, symbols, the dynamic table and notes.
func Check(p *program.Program, c *finding.Collector) {
	f := p.ELF
	for _, damage := range f.Damage {
		Report(c, badHeader, "", damage)
	}
	if f.Type == abi.ET_CORE {
		c.Addf(coreDump, "", "ELF header", "`elfwright crash` shows its stacks")
	}
	checkHeaderTables(f, c)
	checkSections(f, c)
	// A separate debug file keeps its program's segments, but not their bytes.
	if !f.IsObject() && !f.IsDebugFile() {
		checkSegments(f, c)
		checkDynamic(f, c)
	}
	symbols := 0
	for _, table := range []*elf.SymbolTable{f.DynamicSymbols(), f.Symbols()} {
		if table != nil {
			checkSymbols(f, table, c)
			symbols += table.Len()
		}
	}
	_, damage := f.Notes()
	noteRule := badNote
	if isQualcommFirmware(f) || !f.IsFamiliar() { // the first has plain text in its PT_NOTE
		noteRule = unknownExtension
	}
	if !f.IsFamiliar() {
		c.Addf(unfamiliarMachine, "", "ELF header", "the machine %s is not known, so addresses were not compared",
			elf.MachineName(f.Machine))
	}
	for _, err := range damage {
		Report(c, noteRule, "", err)
	}
	sections := len(f.Sections)
	if f.Sections[0].Inferred {
		sections = 0
	}
	c.Examined("elf", finding.Count(len(f.Segments), "segment")+", "+finding.Count(sections, "section")+", "+
		finding.Count(symbols, "symbol"))
}
