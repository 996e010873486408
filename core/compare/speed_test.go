package compare_test

import (
	"os"
	"testing"

	"github.com/elfwright/elfwright/core/compare"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// BenchmarkPrograms compares the files that ORIGINAL and OUTPUT name, or else a small pair.
func BenchmarkPrograms(b *testing.B) {
	original, output := os.Getenv("ORIGINAL"), os.Getenv("OUTPUT")
	if original == "" {
		original, output = "cases/pauth/gcc-standard.pie", "cases/pairs/good-pauth.pie"
	}
	before, after := fixture.Read(b, original), fixture.Read(b, output)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := compare.Programs(specimen.OpenBytes(b, before), specimen.OpenBytes(b, after)); err != nil {
			b.Fatal(err)
		}
	}
}
