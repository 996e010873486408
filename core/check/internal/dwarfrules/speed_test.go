package dwarfrules

import (
	"os"
	"testing"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

// BenchmarkCheck validates the file that DWARF_FILE names, on one thread.
func BenchmarkCheck(b *testing.B) {
	name := os.Getenv("DWARF_FILE")
	if name == "" {
		name = "cases/dwarf/dead-lld"
	}
	data := source.Bytes(fixture.Read(b, name))
	for b.Loop() {
		p, err := program.Open(program.Input{Source: data}, work.Env{}, program.Surroundings{})
		if err != nil {
			b.Fatal(err)
		}
		Check(p, &finding.Collector{})
	}
}
