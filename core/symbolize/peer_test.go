package symbolize_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// sampleCode returns seeded addresses that are spread evenly over the bytes of code.
func sampleCode(f *elf.File, count int) (addresses []string) {
	var code []*elf.Section
	var total uint64
	for _, s := range f.Loaded() {
		if s.IsCode() {
			code, total = append(code, s), total+s.Size()
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range count {
		at, i := random.Uint64N(total), 0
		for ; at >= code[i].Size(); i++ {
			at -= code[i].Size()
		}
		addresses = append(addresses, fmt.Sprintf("%#x", code[i].Addr+at))
	}
	return addresses
}

func answers(t testing.TB, p *program.Program, addresses ...string) []view.AddressInfo {
	t.Helper()
	reply, err := view.Addr(p, &view.AddrRequest{Addresses: addresses})
	if err != nil {
		t.Fatal(err)
	}
	return reply.Rows
}

type peerFrame struct {
	FunctionName, FileName      string
	Line, Column, Discriminator uint32
}

// compareWithPeer leaves out what llvm-symbolizer takes from the symbol table: the outermost
// function's name, which may be an alias or have a suffix, and the file of code without lines.
func compareWithPeer(t *testing.T, path string, count int) (inlined int) {
	p := specimen.OpenWithCompanions(t, path)
	addresses := sampleCode(p.ELF, count)
	peer := fixture.Command(t, "llvm-symbolizer-22", "--no-demangle", "--no-debuginfod", "--output-style=JSON", "--obj", path)
	peer.Stdin = strings.NewReader(strings.Join(addresses, "\n"))
	out, err := peer.Output()
	if err != nil {
		t.Fatal(err)
	}
	decoder, differences := json.NewDecoder(strings.NewReader(string(out))), 0
	for _, ours := range answers(t, p, addresses...) {
		var theirs struct{ Symbol []peerFrame }
		if err := decoder.Decode(&theirs); err != nil {
			t.Fatal(err)
		}
		inlined += max(len(ours.Frames)-1, 0)
		if !agree(p, &ours, theirs.Symbol) {
			if differences++; differences <= 5 {
				t.Errorf("%s %s:\n ours %+v\ntheirs %+v", ours.Query, ours.Symbol, ours.Frames, theirs.Symbol)
			}
		}
	}
	t.Logf("%d addresses, %d inlined frames, %d differences", count, inlined, differences)
	return inlined
}

func agree(p *program.Program, ours *view.AddressInfo, theirs []peerFrame) bool {
	if len(ours.Frames) == 0 || len(ours.Frames) == 1 && ours.Frames[0].File == "" {
		return len(theirs) == 1 && theirs[0].Line == 0
	} else if len(ours.Frames) != len(theirs) {
		return false
	}
	for i, f := range ours.Frames {
		want := theirs[i]
		if !f.Inlined && want.FunctionName != f.Function &&
			len(p.DWARF().Holder.SymbolsNamed(strings.Split(want.FunctionName, "@")[0])) > 0 {
			want.FunctionName = f.Function
		}
		if (peerFrame{f.Function, f.File, f.Line, f.Column, f.Discriminator}) != want {
			return false
		}
	}
	return true
}

func TestAgreesWithLLVMOnInstalledFiles(t *testing.T) {
	for _, path := range specimen.PeerFiles("/usr/bin/python3.11d", "/usr/lib/x86_64-linux-gnu/debug/libstdc++.so.6.0.30") {
		t.Run(filepath.Base(path), func(t *testing.T) { compareWithPeer(t, fixture.Installed(t, path), 10_000) })
	}
}

func TestAgreesWithLLVMOnEachProducer(t *testing.T) {
	for _, command := range []string{
		"g++ -g", "g++ -gdwarf-2", "g++ -g -flto", "g++ -g -gsplit-dwarf", "g++ -gdwarf-4 -gsplit-dwarf", "g++ -g -gdwarf64 -gz",
		"aarch64-linux-gnu-g++ -g",
		"clang++-22 -g", "clang++-22 -gdwarf-4 -fuse-ld=lld", "clang++-22 -g -fbasic-block-sections=all", "clang++-22 -gline-tables-only",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			tool, flags, _ := strings.Cut(command, " ")
			rest := []string{"-O2", "-ffunction-sections", "-Wl,--gc-sections", fixture.Path("addr/inlined.cc")}
			if compareWithPeer(t, fixture.Make(t, tool, flags, rest...), 1000) == 0 {
				t.Error("no inlined frame was compared")
			}
		})
	}
}

func BenchmarkAddresses(b *testing.B) {
	path := fixture.Installed(b, specimen.PeerFiles("/usr/bin/python3.11d")[0])
	data := fixture.Read(b, path)
	addresses := sampleCode(specimen.OpenBytes(b, data).ELF, 10_000)
	for b.Loop() {
		answers(b, specimen.OpenBytes(b, data), addresses...)
	}
}
