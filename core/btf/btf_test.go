package btf_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/btf/encode"
	"github.com/elfwright/elfwright/core/internal/btf/header"
	"github.com/elfwright/elfwright/core/internal/btf/relo"
	"github.com/elfwright/elfwright/core/types"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
	sp "github.com/elfwright/elfwright/internal/specimen"
)

func TestMarshalIsTheInverseOfParse(t *testing.T) {
	for _, name := range fixture.Glob(t, "cases/bpf/*plain.o") {
		data := sp.Open(t, name).ELF.Section(".BTF").Bytes()
		if table, err := btf.Parse(data, nil); err != nil || !bytes.Equal(table.Marshal(false), data) {
			t.Errorf("%s has changed: %v", name, err)
		}
	}
}

func TestLayoutLetsAReaderPassAnUnknownKind(t *testing.T) {
	table := btf.New(nil, false, 8)
	table.Add(table.AddString("future"), btf.Info(btf.Var, 0, false), 0, 0)
	table.Add(table.AddString("int"), btf.Info(btf.Int, 0, false), 4, 32)
	const kindAt, layoutSizeAt, stringsAt = 32 + 7, 28, 16
	data := table.Marshal(true)
	data[kindAt] = byte(btf.KindCount)
	if parsed, _ := btf.Parse(data, nil); parsed.Damage == nil || parsed.Len() != 0 {
		t.Errorf("a kind that the layout lacks should end the types, not give %d", parsed.Len())
	}
	data = slices.Insert(data, 32+int(data[stringsAt]), 4, 0, 0, 0)
	data[layoutSizeAt] += 4
	data[stringsAt] += 4
	if parsed, _ := btf.Parse(data, nil); parsed.Damage != nil || parsed.Name(2) != "int" {
		t.Errorf("the second type is %s: %v", parsed.Label(2), parsed.Damage)
	}
}

func TestADistilledModuleMovesOntoAnotherKernel(t *testing.T) {
	kernel, old := sp.Encode(t, sp.Kernel(t, "gcc", ""), encode.Defaults), sp.Encode(t, sp.Kernel(t, "gcc", "-DOLD"), encode.Defaults)
	distilled := sp.Encode(t, sp.Module(t, ""), encode.Defaults).SplitFrom(kernel).Distil()
	moved, misfits := distilled.Relocate(old)
	if misfits != nil || distilled.Base.Len() > 20 {
		t.Fatalf("the base has %d types, and these do not fit: %v", distilled.Base.Len(), misfits)
	}
	widget, _ := relo.NewKernel(old, moved).Find("widget", btf.Struct)
	task := moved.Type(moved.Type(widget.ID).Member(1).Type).Target()
	if task >= old.End() || old.String(old.Type(task).ItemName(0)) != "state" {
		t.Errorf("the widget's user points to %s", moved.Label(task))
	}
}

// exercise does all that can be done with a table, which may be damaged, and with its .BTF.ext.
func exercise(data, ext []byte, kernel *btf.Table) error {
	env := work.Env{Meter: new(work.Meter), Budget: work.NewBudget(64 << 20)}
	return work.Guard(func() error {
		table, err := btf.Parse(data, kernel)
		if err != nil {
			return err
		}
		table.Validate(data, false, func(btf.Fault) {})
		if table.Base != nil {
			table.FindMisfit()
			table.Distil().Relocate(kernel)
		} else {
			kernel.SplitFrom(table)
		}
		for id := range table.Own() {
			header.Declaration(table, id, "name")
		}
		resolver := relo.NewResolver(relo.NewKernel(table), env.Meter)
		for _, r := range btf.ParseExt(ext, table).Relocations {
			if access, err := relo.Parse(table, r); err == nil {
				_, _ = access.String(), access.Check(relo.Site{})
				resolver.Resolve(access, relo.Site{MemorySize: 4})
			}
		}
		catalog := types.CollectBTF(table, types.ABI{ScalarAlign: 8}, env)
		for i := range catalog.Entries {
			catalog.NewBuilder(64).Layout(&catalog.Entries[i])
		}
		h, err := header.New(table, nil, env)
		if err == nil {
			h.Write(io.Discard, env)
		}
		return err
	})
}

func seeds(t testing.TB) (tables [][]byte, ext []byte, kernel *btf.Table) {
	kernel = sp.Encode(t, sp.Kernel(t, "clang-22", ""), encode.Defaults)
	probe, module := sp.Open(t, sp.Probe(t, "bpfel", "", "")).ELF, sp.Encode(t, sp.Module(t, ""), encode.Defaults).SplitFrom(kernel)
	return [][]byte{probe.Section(".BTF").Bytes(), kernel.Marshal(true), module.Marshal(false)}, probe.Section(".BTF.ext").Bytes(), kernel
}

func TestDamagedTables(t *testing.T) {
	tables, ext, kernel := seeds(t)
	r := rand.New(rand.NewPCG(3, 4))
	damage := func(data []byte) []byte {
		data = slices.Clone(data)
		for range r.IntN(6) {
			data[r.IntN(len(data)/4)*4+3*r.IntN(2)] = byte(r.IntN(1 << (2 + r.IntN(7))))
		}
		return data
	}
	for i := range 3000 {
		if err := exercise(damage(tables[i%len(tables)]), damage(ext), kernel); errors.Is(err, work.ErrInternal) {
			t.Fatalf("mutant %d: %v", i, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	tables, ext, kernel := seeds(f)
	for _, table := range tables {
		f.Add(table, ext)
	}
	f.Fuzz(func(t *testing.T, data, ext []byte) {
		if err := exercise(data, ext, kernel); errors.Is(err, work.ErrInternal) {
			t.Fatal(err)
		}
	})
}
