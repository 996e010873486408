package report

import (
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/view"
)

func TestRelocationsInJSONAreTheLibrarys(t *testing.T) {
	if fields := reflect.TypeFor[view.Relocation]().NumField(); fields != 15 {
		t.Errorf("a relocation has %d fields: write the new one in relocationJSON, and draw it here", fields)
	}
	name := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a-z_]{0,20}[ -~]?[a-z]{0,9}`),
		rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))
	location := func(r *rapid.T) elf.Location {
		return elf.Location{Name: name.Draw(r, "name"), Offset: rapid.Int64().Draw(r, "offset")}
	}
	address := rapid.Custom(func(r *rapid.T) elf.Address {
		a := elf.Address{Value: rapid.Uint64().Draw(r, "value")}
		if rapid.Bool().Draw(r, "in a section") {
			a.Section = &elf.Section{Label: name.Draw(r, "section"), Base: rapid.Uint64().Draw(r, "base")}
		}
		return a
	})
	rapid.Check(t, func(r *rapid.T) {
		printRow := relocationJSON()
		for range 20 {
			row := view.Relocation{
				Table: name.Draw(r, "table"), Format: reloc.RELA, Kind: reloc.Kept, Index: rapid.Int().Draw(r, "index"),
				Type:   "R_X86_64_64",
				Offset: view.Hex(rapid.Uint64().Draw(r, "offset")), Address: address.Draw(r, "address"), Place: location(r),
				Symbol: name.Draw(r, "symbol"), Version: name.Draw(r, "version"),
				Addend: (*view.SignedHex)(rapid.Ptr(rapid.Int64(), true).Draw(r, "addend")),
				Target: location(r), TargetAddress: rapid.Ptr(address, true).Draw(r, "target"),
			}
			if rapid.Bool().Draw(r, "names its target") {
				row.Target.Name = row.Symbol
			}
			if got, want := printRow(nil, &row), AppendJSON(nil, &row); string(got) != string(want) {
				r.Fatalf("\n got %s\nwant %s", got, want)
			}
		}
	})
}
