package header_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/btf/encode"
	"github.com/elfwright/elfwright/core/internal/btf/header"
	"github.com/elfwright/elfwright/core/internal/btf/relo"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
	sp "github.com/elfwright/elfwright/internal/specimen"
)

// layouts counts each size, offset and enumerator of the named types.
func layouts(t *btf.Table) map[string]int {
	all := map[string]int{}
	var addMembers func(prefix string, typ btf.Type, origin uint32)
	addMembers = func(prefix string, typ btf.Type, origin uint32) {
		for i := range typ.Len() {
			m := t.Member(typ, i)
			_, inner := t.Underlying(m.Type)
			if size, _ := t.SizeOf(m.Type); m.Name != 0 {
				all[fmt.Sprintf("%s.%s at %d, %d bits, %d bytes", prefix, t.String(m.Name), origin+m.Bit, m.Width, size)]++
			} else if inner.Kind().IsComposite() {
				addMembers(prefix, inner, origin+m.Bit)
			}
		}
	}
	for id, typ := range t.All() {
		_, underlying := t.Underlying(id)
		name := relo.EssentialName(t.Name(id))
		if typ.Kind() == btf.TypeTag || name == "" || strings.HasPrefix(name, "__") || underlying.IsDeclaration() {
			continue
		}
		if btf.TagKind(underlying) != btf.Void {
			all[fmt.Sprintf("%s has %d bytes", name, underlying.Size())]++
		}
		if underlying.Kind().IsComposite() {
			addMembers(name, underlying, 0)
		}
		for i := 0; typ.Kind().IsEnum() && i < typ.Len(); i++ {
			all[fmt.Sprintf("%s = %d", relo.EssentialName(t.String(typ.ItemName(i))), typ.Value(i))]++
		}
	}
	return all
}

func write(t *testing.T, table *btf.Table) []byte {
	t.Helper()
	h, err := header.New(table, nil, work.Env{})
	if err != nil {
		t.Fatal(err)
	}
	var text bytes.Buffer
	h.Write(&text, work.Env{Threads: 2})
	return text.Bytes()
}

// roundTrip has clang compile a table's header for BPF, and compares the layouts that it arrives at.
func roundTrip(t *testing.T, table *btf.Table) {
	t.Helper()
	flags := "--target=bpf -g -fno-eliminate-unused-debug-types -Werror -c"
	again := sp.Encode(t, fixture.Make(t, "clang-22", flags, fixture.Save(t, "vmlinux.c", write(t, table))), encode.Defaults)
	want, got := layouts(table), layouts(again)
	for key, count := range want {
		if got[key] == count {
			delete(want, key)
			delete(got, key)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestKernels(t *testing.T) {
	roundTrip(t, sp.Encode(t, sp.Kernel(t, "clang-22", ""), ^encode.Features(0)))
	for _, path := range sp.PeerFiles(fixture.Installed(t, "python3.11d")) {
		if table, err := sp.Open(t, path).LoadedBTF(0); err == nil {
			roundTrip(t, table)
		} else {
			roundTrip(t, sp.Encode(t, path, encode.Defaults))
		}
	}
}

func randomBody(r *rand.Rand, earlier []string, depth int, names *int) string {
	scalars := []string{"char", "short", "int", "long", "__int128", "float", "long double", "void *", "enum small", "va_list"}
	text := "{"
	for range 1 + r.IntN(5) {
		*names++
		switch name := fmt.Sprint("m", *names); r.IntN(9) {
		case 0, 1:
			kind := r.IntN(4)
			text += fmt.Sprintf("%s %s : %d;", scalars[kind], name, 1+r.IntN(8<<kind))
		case 2:
			text += fmt.Sprintf("char %s; int : %d;", name, r.IntN(20))
		case 3:
			text += fmt.Sprintf("%s %s[%d];", earlier[r.IntN(len(earlier))], name, r.IntN(3))
		case 4:
			text += fmt.Sprintf("short %s __attribute__((aligned(%d)));", name, 1<<r.IntN(8))
		case 5:
			if depth < 2 {
				text += []string{"struct ", "union "}[r.IntN(2)] + randomBody(r, earlier, depth+1, names) + ";"
			}
			fallthrough
		default:
			text += fmt.Sprintf("%s %s;", scalars[r.IntN(len(scalars))], name)
		}
	}
	return text + []string{"}", "}", "}", "} __attribute__((packed))", "} __attribute__((aligned(32)))"}[r.IntN(5)]
}

func TestRandomStructs(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	source, earlier, names := "#include <stdarg.h>\nenum __attribute__((packed)) small { SMALL = -3 };\n", []string{"int"}, 0
	for i := range 1500 {
		tag := fmt.Sprint([]string{"struct", "struct", "union"}[i%3], " s", i)
		source += fmt.Sprintf("#pragma pack(%s)\n%s %s *p%d;\n", []string{"", "", "", "2"}[r.IntN(4)], tag,
			randomBody(r, earlier, 0, &names), i)
		if i < 60 {
			earlier = append(earlier, tag)
		}
	}
	roundTrip(t, sp.Encode(t, fixture.Make(t, "gcc", "-g -w -c", fixture.Save(t, "random.c", []byte(source))), encode.Defaults))
}

func TestAwkwardDeclarations(t *testing.T) {
	const source = `
		typedef struct node node_t;
		typedef node_t *(*(*table_t)[3])(node_t, char *const *);
		struct node { table_t table; struct { enum { ONCE } a; } b, c; void (*unprototyped)(); };
		struct outer { char first; struct node; node_t pair[2]; } outer;`
	table := sp.Encode(t, fixture.Make(t, "gcc", "-g -fms-extensions -c", fixture.Save(t, "s.c", []byte(source))), encode.Defaults)
	roundTrip(t, table)
	if text := string(write(t, table)); !strings.Contains(text, "typedef node_t *(*(*table_t)[3])(node_t, char *const *);") {
		t.Error(text)
	}
}

func TestNamesCannotBecomeCode(t *testing.T) {
	table := btf.New(nil, false, 8)
	name := table.AddString("x; };\n#error injected\n")
	number := table.Add(name, btf.Info(btf.Int, 0, false), 4, 32)
	pointer := table.Add(0, btf.Info(btf.Pointer, 0, false), uint32(table.Add(name, btf.Info(btf.TypeTag, 0, true), uint32(number))))
	table.Add(name, btf.Info(btf.Struct, 2, false), 16, name, uint32(pointer), 0, table.AddString("int"), uint32(number), 64)
	table.Add(name, btf.Info(btf.Enum, 1, false), 4, name, 1)
	table.Add(name, btf.Info(btf.Typedef, 0, false), uint32(number))
	fixture.Make(t, "clang-22", "-Werror -c", fixture.Save(t, "names.c", write(t, table)))
}

func TestLoopIsRefused(t *testing.T) {
	table := btf.New(nil, false, 8)
	table.Add(table.AddString("loop"), btf.Info(btf.Struct, 1, false), 4, 1, 1, 0)
	if _, err := header.New(table, nil, work.Env{}); err == nil || !strings.Contains(err.Error(), "[1] STRUCT 'loop' contains itself") {
		t.Error(err)
	}
}
