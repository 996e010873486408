package rewrite_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

const (
	keep        = " -Wl,--emit-relocs"
	armGCC      = "aarch64-linux-gnu-gcc"
	forArm      = "--target=aarch64-linux-gnu "
	plainTables = " -DPLAIN_TABLES -Wl,--wrap=__gxx_personality_v0"
	withLLD     = " -fuse-ld=lld"
)

// build is one way to make a program of testdata/rewrite.
type build struct{ source, compiler, flags string }

// make returns the file to rewrite, and the program that loads it, which may be the same.
func (b build) make(t testing.TB) (file, program string) {
	t.Helper()
	flags, main := "-O2 -w "+b.flags, fixture.Path("rewrite/main.c")
	inputs := []string{fixture.Path("rewrite/" + b.source)}
	if strings.HasSuffix(b.source, ".cc") {
		inputs = append(inputs, "-std=gnu++14", "-lstdc++")
	}
	if strings.Contains(flags, withLLD) {
		flags += " -B" + filepath.Dir(strings.TrimSpace(fixture.Run(t, "realpath", fixture.Installed(t, "ld.lld-22"))))
	}
	if !strings.Contains(flags, "-shared") {
		object := fixture.Make(t, b.compiler, flags+" -c", main)
		file = fixture.Make(t, b.compiler, flags, append([]string{object}, inputs...)...)
		return file, file
	}
	file = fixture.Make(t, b.compiler, flags+" -fPIC -Wl,-soname,libkinds.so", inputs...)
	flags = strings.NewReplacer("-shared", "-Wl,--allow-shlib-undefined", "-nostartfiles", "").Replace(flags)
	return file, fixture.Make(t, b.compiler, flags, main, file)
}

func runBuilt(t testing.TB, file, original, program string) string {
	t.Helper()
	if original == program {
		return specimen.Run(t, file, "")
	}
	return specimen.Run(t, program, file)
}

func builds() []build {
	return []build{
		{"kinds.c", "gcc", keep},
		{"kinds.c", "gcc", keep + " -fno-pie -no-pie -fcf-protection -Wl,-z,ibt"},
		{"kinds.c", "gcc", keep + " -static -fno-pie"},
		{"kinds.c", "gcc", keep + " -static-pie -Wl,-z,pack-relative-relocs"},
		{"kinds.c", "gcc", keep + " -shared -fuse-ld=gold -O3"},
		{"kinds.c", "gcc", keep + " -fuse-ld=mold -Os -fno-plt"},
		{"kinds.c", "gcc", "-s -fno-pie -no-pie"},
		{"kinds.c", "clang-22", keep + withLLD + " -shared -Wl,-z,pack-relative-relocs,--image-base=0x70000"},
		{"kinds.c", "clang-22", keep + withLLD + " -fno-pie -no-pie -O0"},
		{"kinds.c", "clang-22", "-s -shared"},
		{"kinds.c", "gcc", "-fno-plt -Wl,-z,pack-relative-relocs"},
		{"kinds.c", armGCC, "-shared"},
		{"kinds.c", armGCC, keep + " -mbranch-protection=standard"},
		{"kinds.c", armGCC, keep + " -static -fno-pie -Os"},
		{"kinds.c", armGCC, "-s -shared"},
		{"kinds.c", armGCC, keep + " -fuse-ld=gold"},
		{"kinds.c", armGCC, keep + " -mcmodel=tiny"},
		{"kinds.c", "clang-22", forArm + keep + withLLD + " -shared -mbranch-protection=standard -nostartfiles"},
		{"kinds.c", "clang-22", forArm + keep + withLLD + " -O1 -mllvm -aarch64-enable-compress-jump-tables=false"},
		{"kinds.c", "clang-22", forArm + "-s -fuse-ld=mold -Oz"},
		{"throw.cc", "gcc", keep},
		{"throw.cc", "gcc", keep + plainTables + " -fnon-call-exceptions"},
		{"throw.cc", armGCC, keep + plainTables + " -mbranch-protection=standard"},
		{"throw.cc", "gcc", keep + " -static -fno-pie -fuse-ld=gold"},
		{"throw.cc", "gcc", "-s -shared -fnon-call-exceptions -fuse-ld=mold"},
		{"throw.cc", "clang-22", keep + " -fbasic-block-sections=all -DSPECIFICATION="},
		{"throw.cc", "clang-22", keep + " -fno-pie -no-pie -fuse-ld=mold"},
		{"throw.cc", armGCC, keep + " -shared -mbranch-protection=pac-ret+b-key -freorder-blocks-and-partition"},
		{"throw.cc", "clang-22", forArm + "-s" + withLLD + " -static -mbranch-protection=pac-ret"},
	}
}

func TestEveryToolchainSurvivesShufflingAndStripping(t *testing.T) {
	for i, b := range builds() {
		t.Run(b.source+" "+b.compiler+" "+strings.ReplaceAll(b.flags, keep, ""), func(t *testing.T) {
			t.Parallel()
			file, program := b.make(t)
			want := runBuilt(t, file, file, program)
			if !strings.HasSuffix(want, "late\n") && !strings.HasSuffix(want, "terminated\n") {
				t.Fatalf("the original gives %q", want)
			}
			all := shuffling{Seed: uint64(i)}.apply(t, file)
			expect(t, "the shuffled file", runBuilt(t, all.path, file, program), want)
			if strings.Contains(b.flags, keep) && b.source == "kinds.c" {
				all.mustMove(t, "narrow", "wide", "gaps", "machine", "threaded", "differences",
					"local", "same", "probed", "descend", "exercise")
			} else if strings.Contains(b.flags, keep) {
				all.mustMove(t, "_Z5raisei", "_Z9specifiedi", "_Z5inneri", "_Z5outeri", "_Z6sealedi", "exercise")
			} else if !strings.Contains(b.flags, "-s ") {
				all.mustMove(t, "narrow", "exercise", "threaded")
			} else if len(all.Map.Order) < 10 {
				t.Errorf("only %d functions moved", len(all.Map.Order))
			}
			half := shuffling{Seed: uint64(i), Percent: 50, KeepsOldCode: true}.apply(t, file)
			expect(t, "the half-shuffled file", runBuilt(t, half.path, file, program), want)
			for _, stripped := range strippedCopies(t, half.path, strings.Contains(b.compiler+b.flags, "aarch64")) {
				expect(t, filepath.Base(stripped), runBuilt(t, stripped, file, program), want)
			}
		})
	}
}

// strippedCopies returns what each of the three strippers, none of which may complain, makes of a file.
func strippedCopies(t testing.TB, file string, isArm bool) (copies []string) {
	t.Helper()
	strippers := []string{"strip", "eu-strip", "llvm-strip-22"}
	if isArm {
		strippers[0] = "aarch64-linux-gnu-strip"
	}
	for _, stripper := range strippers {
		path := filepath.Join(t.TempDir(), "after-"+stripper)
		if said, err := fixture.Command(t, stripper, "-o", path, file).CombinedOutput(); err != nil || len(said) > 0 {
			t.Errorf("%s: %v: %s", stripper, err, said)
		}
		copies = append(copies, path)
	}
	return copies
}

func TestShippedBinariesSurviveShuffling(t *testing.T) {
	for _, name := range []string{"xz", "zstd"} {
		installed, args := fixture.Installed(t, name), []string{"-9", "-c", fixture.Path("rewrite/kinds.c")}
		out := shuffling{Seed: 1, KeepsOldCode: true}.apply(t, installed)
		if expect(t, name, specimen.Run(t, out.path, "", args...), specimen.Run(t, installed, "", args...)); len(out.Map.Order) < 100 {
			t.Errorf("only %d functions of %s moved", len(out.Map.Order), name)
		}
	}
	_, program := build{"throw.cc", "gcc", ""}.make(t)
	for _, name := range []string{"libc.so.6", "libstdc++.so.6", "libgcc_s.so.1"} {
		out := shuffling{Seed: 1, KeepsOldCode: true}.apply(t, strings.TrimSpace(fixture.Run(t, "gcc", "-print-file-name="+name)))
		expect(t, name, specimen.Run(t, program, out.path), specimen.Run(t, program, ""))
	}
}
