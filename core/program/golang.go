package program

import "github.com/elfwright/elfwright/core/internal/pclntab"

// GoTable returns the table of functions and lines that a Go program keeps even when it is stripped. It is nil for any other file.
func (p *Program) GoTable() *pclntab.Table { return once(p, p.findGoTable) }

func (p *Program) findGoTable() *pclntab.Table {
	if p.ELF.IsObject() {
		return nil
	}
	return pclntab.Find(p.ELF, p.Relocations())
}
