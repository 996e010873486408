package object_test

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	peer "github.com/cilium/ebpf/btf"

	"github.com/elfwright/elfwright/core/btf/encode"
	"github.com/elfwright/elfwright/core/internal/btf/object"
	"github.com/elfwright/elfwright/core/internal/btf/relo"
	"github.com/elfwright/elfwright/internal/fixture"
	sp "github.com/elfwright/elfwright/internal/specimen"
)

func TestSameAsCilium(t *testing.T) {
	for _, c := range []struct {
		target, flags string
		order         binary.ByteOrder
	}{
		{"bpfel", "", binary.LittleEndian}, {"bpfel", "-DOLD", binary.LittleEndian},
		{"bpfeb", "-fuse-ld=lld --target=powerpc64-linux-gnu", binary.BigEndian},
	} {
		kernel, path := sp.Encode(t, sp.Kernel(t, "clang-22", c.flags), encode.Defaults), sp.Probe(t, c.target, "", "")
		o := sp.Open(t, path).BPFObject()
		ours := map[string]string{}
		for i, result := range o.Fit(relo.NewKernel(kernel)).Results {
			place := o.File.Describe(o.Accesses[i].Address)
			if ours[place] = fmt.Sprint(result.Value); result.Status >= relo.Poisoned {
				ours[place] = "poison"
			}
		}
		theirs := byCilium(t, path, sp.SaveBTF(t, "vmlinux", kernel), c.order)
		if fmt.Sprint(ours) != fmt.Sprint(theirs) || len(ours) < 20 {
			t.Errorf("%v:\nours   %v\ntheirs %v", c, ours, theirs)
		}
	}
}

func byCilium(t *testing.T, object, kernel string, order binary.ByteOrder) map[string]string {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	collection, err := ebpf.LoadCollectionSpec(object)
	must(err)
	target, err := peer.LoadSpec(kernel)
	must(err)
	values, function, offset := map[string]string{}, "", uint64(0)
	for _, in := range collection.Programs["portable"].Instructions {
		if in.Symbol() != "" {
			function, offset = in.Symbol(), 0
		}
		place := strings.TrimSuffix(fmt.Sprintf("%s+%#x", function, offset), "+0x0")
		offset += in.Size()
		if relocation := peer.CORERelocationMetadata(&in); relocation != nil {
			fixups, err := peer.CORERelocate([]*peer.CORERelocation{relocation}, []*peer.Spec{target}, order, collection.Types.TypeID)
			must(err)
			// A fix-up prints as "byte_off=8->24", or as "byte_off=poison".
			text := fixups[0].String()
			values[place] = text[strings.LastIndexAny(text, "=>")+1:]
		}
	}
	return values
}

// bpftool runs libbpf's own matching to cut a kernel's BTF down, and logs each field that it finds. It loads nothing.
func TestSameAsLibbpf(t *testing.T) {
	for _, flags := range []string{"", "-DOLD"} {
		kernel, path := sp.Encode(t, sp.Kernel(t, "gcc", flags), encode.Defaults), sp.Probe(t, "bpfel", "", "")
		arguments := []string{"-d", "gen", "min_core_btf", sp.SaveBTF(t, "vmlinux", kernel), t.TempDir() + "/least.btf", path}
		log, err := fixture.Command(t, "bpftool", arguments...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, log)
		}
		theirs := map[string]string{}
		match := regexp.MustCompile(`: matching candidate #\d+ <byte_off> \[\d+\] (.*) \(.* @ offset (\d+)\)`)
		for _, m := range match.FindAllSubmatch(log, -1) {
			theirs[string(m[1])] = string(m[2])
		}
		o, ours := sp.Open(t, path).BPFObject(), map[string]string{}
		for i, result := range o.Fit(relo.NewKernel(kernel)).Results {
			if a := o.Accesses[i]; a.Kind == relo.FieldOffset && result.Status == relo.Resolved &&
				!strings.Contains(a.String(), "priority") {
				ours[strings.Replace(a.String(), "___old", "", 1)] = fmt.Sprint(result.Value)
			}
		}
		if fmt.Sprint(ours) != fmt.Sprint(theirs) || len(ours) < 7 {
			t.Errorf("%q:\nours   %v\ntheirs %v", flags, ours, theirs)
		}
	}
}

func TestEssentialName(t *testing.T) {
	for name, want := range map[string]string{
		"a___b": "a", "a___b___c": "a___b", "a____b": "a____b", "a___": "a___", "___a": "___a", "a___b____c": "a", "": "",
	} {
		if got := relo.EssentialName(name); got != want {
			t.Errorf("%q gives %q, want %q", name, got, want)
		}
	}
}

func TestAGuardMayDependOnThePath(t *testing.T) {
	const source = `struct task { int pid; int gone; } __attribute__((preserve_access_index));
		static long (*get)(void) = (void *)35;
		__attribute__((section("kprobe/f"), used)) int probe(void) {
			struct task *t = (void *)get();
			volatile int wanted, present;
			if (get() & 2) {
				wanted = 1, present = __builtin_preserve_field_info(t->gone, 2);
			} else {
				wanted = OTHERWISE, present = 1;
			}
			return wanted && present ? __builtin_preserve_field_info(t->gone, 1) : 0;
		}`
	for otherwise, want := range []object.Exposure{object.Guarded, object.Fatal} {
		expectExposure(t, strings.Replace(source, "OTHERWISE", fmt.Sprint(otherwise), 1), want)
	}
}

func TestHowSurelyAMissingFieldIsUsed(t *testing.T) {
	const source = `struct task { int pid; int gone; } __attribute__((preserve_access_index));
		static long (*get)(void) = (void *)35;
		const volatile int first, second;
		#define EXISTS(field) __builtin_preserve_field_info(((struct task *)0)->field, 2)
		#define MAYBE(name) volatile int name = 0; if (get()) name = EXISTS(gone);
		#define GUARD volatile int wanted, present; if (get()) wanted = 1, present = EXISTS(gone); else wanted = 0, present = 1; \
			if (!wanted || !present) return 0;
		static __attribute__((noinline)) int has(int which) { return which ? EXISTS(pid) : EXISTS(gone); }
		__attribute__((section("kprobe/f"), used)) int probe(void) {
			volatile int zero = 0;
			BODY
			return __builtin_preserve_field_info(((struct task *)0)->gone, 1);
		}`
	for body, want := range map[string]object.Exposure{
		"MAYBE(a) MAYBE(b) MAYBE(c) GUARD":                            object.Guarded,
		"MAYBE(a) MAYBE(b) MAYBE(c) MAYBE(d) MAYBE(e) MAYBE(f) GUARD": object.Uncertain,
		"if (!has(1) || !has(zero)) return 0;":                        object.Uncertain,
		"if (has(1) && has(zero)) get();":                             object.Fatal,
		"if (!first && !second) return 0;":                            object.Avoidable,
		"if (!first && !get()) return 0;":                             object.Fatal,
	} {
		expectExposure(t, strings.Replace(source, "BODY", body, 1), want)
	}
}

// expectExposure is for a program with one access to the field gone, which the kernel lacks.
func expectExposure(t *testing.T, source string, want object.Exposure) {
	t.Helper()
	kernel := sp.Encode(t, fixture.Make(t, "gcc", "-g -c", fixture.Save(t, "k.c", []byte("struct task { int pid; } t;"))), encode.Defaults)
	o := sp.Open(t, fixture.Make(t, "clang-22", "--target=bpfel -O2 -g -c", fixture.Save(t, "probe.c", []byte(source)))).BPFObject()
	var got []object.Exposure
	for _, result := range o.Fit(relo.NewKernel(kernel)).Results {
		if result.Status == relo.Poisoned {
			got = append(got, result.Exposure)
		}
	}
	if len(got) != 1 || got[0] != want {
		t.Errorf("the exposures are %v, want %v, in:\n%s", got, want, source)
	}
}
