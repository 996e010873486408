package counters_test

import (
	abi "debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/compare"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func (s *subject) expectsFilter() bool {
	return slices.ContainsFunc(s.Notes, func(note string) bool { return strings.Contains(note, "seccomp") })
}

func TestAChildUnderSeccompSurvivesAndCounts(t *testing.T) {
	source := fixture.Path("counters/sandbox.c")
	library := fixture.Make(t, "gcc", "-O2 -shared -fPIC -DLIBRARY", source)
	for _, flags := range []string{"", "-fno-plt -DBY_NUMBER", "-static", "-DPROGRAM -Wl,--no-as-needed " + library} {
		s := instrumented(t, fixture.Make(t, "gcc", "-O2 "+flags, source), rewrite.InstrumentOptions{})
		if got, messages := outputs(x64.command(t, s.path)); got != "done\n" || messages != "" {
			t.Fatalf("%s: printed %q and %q", flags, got, messages)
		}
		s.expectCalls(t, "tick", 2)
	}
}

// qemu installs no filters, so for AArch64 only the search for them can be tested.
func TestFiltersAreFoundInTheCode(t *testing.T) {
	eachTarget(t, func(t *testing.T, m target) {
		for flags, want := range map[string]bool{"": true, "-DBY_NUMBER": true, "-DPROGRAM -shared -fPIC": false} {
			s := instrumented(t, fixture.Make(t, m.cc, "-O2 "+flags, fixture.Path("counters/sandbox.c")), rewrite.InstrumentOptions{})
			if s.expectsFilter() != want {
				t.Errorf("%s: the notes are %q", flags, s.Notes)
			}
		}
	})
}

// musl on AArch64 never calls DT_INIT. glibc stands in for it here, with that tag taken out.
func TestALibraryCountsWithoutItsInitTag(t *testing.T) {
	host := arm64.lives(t, "")
	for _, flags := range []string{"", "-fuse-ld=lld -B/usr/lib/llvm-22/bin -Wl,-z,pack-relative-relocs"} {
		s := instrumented(t, arm64.lives(t, "-shared -fPIC -Wl,-Bsymbolic "+flags), rewrite.InstrumentOptions{})
		library := specimen.Copy(t, s.path)
		library.SetTag(abi.DT_INIT, abi.DT_DEBUG, 0)
		got, messages := outputs(arm64.command(t, host, "dlclose", "1000", fixture.Save(t, "library", library.Data)))
		if got != undisturbed || messages != "" {
			t.Fatalf("%s: printed %q and %q", flags, got, messages)
		}
		s.expectCalls(t, "tick", 3000)
		s.expectCalls(t, "frame_dummy", 3)
	}
}

func TestAMuslLibraryThatCannotBeHookedIsRefused(t *testing.T) {
	for libc, isRefused := range map[string]bool{"libc.musl-aarch64.so.1": true, "libc.so.6": false} {
		const flags = "-O2 -shared -fPIC -nostdlib -DPROGRAM "
		source := fixture.Path("counters/sandbox.c")
		needed := fixture.Make(t, arm64.cc, flags+"-Wl,-soname="+libc, source)
		library := fixture.Make(t, arm64.cc, flags+"-Wl,--no-as-needed", source, needed)
		_, err := rewrite.Instrument(specimen.Open(t, library), rewrite.InstrumentOptions{Profile: "/counts"})
		if (err != nil) != isRefused || isRefused && !strings.Contains(err.Error(), "musl never calls DT_INIT") {
			t.Errorf("with %s: %v", libc, err)
		}
	}
}

// runMounted instruments a program, and runs a script with private mounts in an empty directory. The program is "$0", and counts into
// mount/counts. The profile is copied out afterwards. The test asks for root and for mounts, which not every machine gives.
func runMounted(t *testing.T, original, mount, script string) (s *subject, out, messages string) {
	dir := t.TempDir()
	s = instrumented(t, original, rewrite.InstrumentOptions{Profile: filepath.Join(dir, "mount/counts")})
	script = "mkdir mount && " + mount + " && touch mounted || exit\n" + script + "\ncp mount/counts ."
	cmd := fixture.Command(t, "unshare", "--mount", "sh", "-c", script, s.path)
	cmd.Dir, s.profile = dir, filepath.Join(dir, "counts")
	out, messages = outputs(cmd)
	if _, err := os.Stat(filepath.Join(dir, "mounted")); err != nil {
		t.Skipf("this machine cannot mount the file system: %s", messages)
	}
	return s, out, messages
}

func TestLanesExcludeEachOtherOnOverlayfs(t *testing.T) {
	const overlay = `mkdir layers && mount -t tmpfs none layers && (cd layers && mkdir lower upper work) &&
		mount -t overlay none -o lowerdir=layers/lower,upperdir=layers/upper,workdir=layers/work mount`
	for _, devices := range []string{"", " && mount -t tmpfs none /dev"} {
		s, out, messages := runMounted(t, x64.lives(t, ""), overlay+devices, `"$0" fork 2000000; "$0" return 5`)
		if !strings.HasSuffix(out, "\n"+undisturbed) || messages != "" {
			t.Fatalf("printed %q and %q", out, messages)
		}
		s.expectCalls(t, "tick", 4*2000000+5)
		if lanes := s.lanes(t); lanes < 3 || lanes > 4 {
			t.Errorf("four processes at once and one after them have %d lanes", lanes)
		}
	}
}

// A copy of the file has lost the attribute that turns copy-on-write off.
func TestAFullBtrfsKillsNothing(t *testing.T) {
	const btrfs = "truncate -s 16M disk && mkfs.btrfs -q --mixed disk >&2 && mount -o loop disk mount"
	const fill = `sync -f mount; for i in 1 2 3; do cat /dev/zero >mount/$i 2>/dev/null; sync -f mount; done; `
	for _, prepare := range []string{"", "cat mount/counts >mount/copy; mv mount/copy mount/counts; "} {
		s, out, messages := runMounted(t, x64.lives(t, ""), btrfs, `"$0" return 1; `+prepare+fill+`"$0" return 2`)
		if out != undisturbed+undisturbed {
			t.Fatalf("printed %q and %q", out, messages)
		}
		if !strings.Contains(messages, "there is no room") {
			s.expectCalls(t, "tick", 3)
		}
	}
}

// A copy shares the file's blocks. A store to one of those needs a new block, and gets SIGBUS if the disk has filled up by then.
func TestARunOnXFSSharesNoBlockOfItsLane(t *testing.T) {
	const xfs = "truncate -s 300M disk && mkfs.xfs -q disk >&2 && mount -o loop disk mount"
	const countShared = `xfs_io -c fsync -c "fiemap -v 64k" mount/counts | grep -c -m 1 "0x200[01]$"; `
	// Many indirect calls make a lane of megabytes, most of which no run touches.
	calls := fixture.Assemble(t, "x86_64", ".type unused, @function; unused:; .rept 32768; call *%rax; .endr; ret; .size unused, .-unused")
	script := `"$0" return 1; cp --reflink mount/counts mount/copy; ` + countShared + `"$0" return 2; ` + countShared
	s, out, messages := runMounted(t, x64.lives(t, "-z noexecstack "+calls), xfs, script)
	if out != undisturbed+"1\n"+undisturbed+"0\n" || messages != "" {
		t.Errorf("printed %q and %q", out, messages)
	}
	s.expectCalls(t, "tick", 3)
}

func TestTheComparisonSaysWhatItAssumesOfTheStartUpCode(t *testing.T) {
	for _, flags := range []string{"", "-shared -fPIC", "-shared -fPIC -nostartfiles"} {
		s := instrumented(t, x64.lives(t, flags), rewrite.InstrumentOptions{})
		for output, want := range map[*program.Program]bool{specimen.Open(t, s.path): true, s.original: false} {
			result, err := compare.Programs(s.original, output)
			if err != nil {
				t.Fatal(err)
			}
			if said := fmt.Sprint(result.Findings.Coverage(compare.Family)); strings.Contains(said, "added system calls are harmless") != want {
				t.Errorf("%s: %s", flags, said)
			}
		}
	}
}

func TestInstrumentSaysWhichFramesAreOutOfPlace(t *testing.T) {
	for flags, want := range map[string]string{"": "", "-pg": "beyond etext", "-fno-pie -no-pie -rdynamic": "dladdr"} {
		s := instrumented(t, fixture.Make(t, "gcc", "-O2 "+flags, fixture.Path("rewrite/hardened.c")), rewrite.InstrumentOptions{})
		for _, subject := range []string{"beyond etext", "dladdr"} {
			if strings.Contains(strings.Join(s.Notes, "\n"), subject) != (subject == want) {
				t.Errorf("%s: the notes are %q", flags, s.Notes)
			}
		}
	}
}
