package api_test

import (
	"errors"
	"flag"
	"fmt"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime/metrics"
	"slices"
	"testing"
	"time"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

var (
	mutants    = flag.Int("mutants", 8, "damaged copies of each fixture")
	mutantSeed = flag.Uint64("mutant-seed", 1, "seed of the damage")
	keepIn     = flag.String("keep-mutants", "", "`directory` for the copies that fail")
)

// Every fixture is under 200 KB. These caps are far above what any needs, and
// catch a hang or an allocation that is sized by a damaged field.
const (
	hangTime      = 30 * time.Second
	maxAllocation = 256 << 20
)

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// exercise makes every request of a file. original, which may be the same bytes, is what it is compared with.
func exercise(data, original []byte, function string) error {
	further := func(number program.InputNumber) (program.Input, error) {
		profile := fmt.Appendf(nil, "no_lbr\n1 %s 0 100\n", function)
		return program.Input{Name: "further", Source: source.Bytes([][]byte{original, profile}[number-1])}, nil
	}
	b, err := api.Open(program.Input{Name: "damaged", Source: source.Bytes(data)}, work.Env{Budget: work.NewBudget(64 << 20)},
		program.Surroundings{Numbered: further}, program.OpenOptions{})
	if err != nil {
		return internal(err)
	}
	arguments := map[string]any{
		"Function": function, "Addresses": []string{"0", "1130", ".text+4"}, "Profile": "/counts", "Profiles": []program.InputNumber{2},
		"Against": program.InputNumber(1), "Demangle": true, "Lines": true, "Calls": true,
	}
	for _, method := range api.Methods() {
		plain, filled := reflect.New(method.Request), reflect.New(method.Request)
		for name, value := range arguments {
			if field := filled.Elem().FieldByName(name); field.IsValid() && field.Type() == reflect.TypeOf(value) {
				field.Set(reflect.ValueOf(value))
			}
		}
		for i, format := range append(method.Formats[:1:1], method.Formats...) {
			request := []reflect.Value{plain, filled}[min(i, 1)].Interface()
			before := allocated()
			if _, err := method.Run(b, request, format, io.Discard); internal(err) != nil {
				return fmt.Errorf("%s as %s: %w", method.Name, format, err)
			} else if used := allocated() - before; used > maxAllocation {
				return fmt.Errorf("%s as %s allocated %d bytes", method.Name, format, used)
			}
		}
	}
	return nil
}

func internal(err error) error {
	if errors.Is(err, work.ErrInternal) || errors.Is(err, work.ErrChanged) {
		return err
	}
	return nil
}

func exerciseInTime(data, original []byte, function string) error {
	done := make(chan error, 1)
	go func() { done <- exercise(data, original, function) }()
	select {
	case err := <-done:
		return err
	case <-time.After(hangTime):
		return errHang
	}
}

var errHang = errors.New("it hangs")

// damage cuts a file short, or overwrites a few fields in one of its tables or sections.
func damage(f *elf.File, original []byte, r *rand.Rand) []byte {
	if r.IntN(12) == 0 {
		return slices.Clone(original[:r.IntN(len(original))])
	}
	data := slices.Clone(original)
	regions := [][2]uint64{{16, uint64(f.HeaderSize()) - 16}, {f.SegmentTable.Offset, f.SegmentTable.Count * f.SegmentTable.EntrySize}}
	for i := range f.Sections {
		if s := &f.Sections[i]; s.HasBytes() {
			regions = append(regions, [2]uint64{s.Offset, s.StoredSize},
				[2]uint64{f.SectionTable.Offset + uint64(i)*f.SectionHeaderSize(), f.SectionHeaderSize()})
		}
	}
	regions = slices.DeleteFunc(regions,
		func(region [2]uint64) bool { return region[1] < 8 || !source.Holds(f.Source, region[0], region[1]) })
	region := regions[r.IntN(len(regions))]
	for range 1 + r.IntN(3) {
		size := uint64(1) << r.IntN(4)
		field := data[region[0]+r.Uint64N(region[1]-size+1)&^(size-1):][:size]
		old := f.Order.Uint(field)
		values := []uint64{0, ^uint64(0), ^uint64(0) >> (65 - 8*size), old + 1, old - 1, old + 8, old ^ 1<<r.Uint64N(8*size), r.Uint64N(64),
			r.Uint64()}
		f.Order.Put(field, values[r.IntN(len(values))])
	}
	return data
}

func someFunction(p *program.Program) (name string) {
	var largest uint64
	for i := range p.Code().Functions {
		if f := &p.Code().Functions[i]; f.Size() > largest {
			name, largest = p.Code().Name(f), f.Size()
		}
	}
	return name
}

func TestEveryRequestSurvivesDamage(t *testing.T) {
	for _, name := range fixture.AllELF(t) {
		original, p := fixture.Read(t, name), specimen.Open(t, name)
		function, hash := someFunction(p), fnv.New64a()
		hash.Write([]byte(name))
		for i := range *mutants {
			data := damage(p.ELF, original, rand.New(rand.NewPCG(hash.Sum64()+uint64(i), *mutantSeed)))
			err := exerciseInTime(data, original, function)
			if err == nil {
				continue
			}
			t.Errorf("%s, mutant %d: %v", name, i, err)
			if *keepIn != "" {
				_ = os.WriteFile(filepath.Join(*keepIn, fmt.Sprint(filepath.Base(name), ".", i)), data, 0o644)
			}
			if errors.Is(err, errHang) {
				return
			}
		}
	}
}

// FuzzRequests reaches every reader, every rule, the layout and the rewriter.
func FuzzRequests(f *testing.F) {
	for name, function := range map[string]string{"cases/goto/x64-clang-relr.so": "vm_run", "cases/pauth/clang-standard.so": "tally",
		"cases/riscv/clang-dwarf5.o": "third"} {
		f.Add(fixture.Read(f, name), function)
	}
	f.Fuzz(func(t *testing.T, data []byte, function string) {
		if err := exerciseInTime(data, data, function); err != nil {
			t.Fatal(err)
		}
	})
}
