package counters_test

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/internal/fixture"
)

// undisturbed is what lives.c prints if no signal is blocked and no descriptor is left open.
const undisturbed = "done 0 3\n"

func (m target) lives(t *testing.T, flags string) string {
	return fixture.Make(t, m.cc, "-O2 -pthread -Wl,-q "+flags, fixture.Path("counters/lives.c"))
}

func eachTarget(t *testing.T, test func(*testing.T, target)) {
	for _, m := range targets {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			test(t, m)
		})
	}
}

func (s *subject) size(t *testing.T) int { return len(fixture.Read(t, s.profile)) }

// lanes is for a program whose description and counters each fit in 64 KiB.
func (s *subject) lanes(t *testing.T) int { return s.size(t)/profile.LaneAlignment - 1 }

func TestCountsSurviveEveryEnd(t *testing.T) {
	eachTarget(t, func(t *testing.T, m target) {
		for _, flags := range []string{"-pie", "-no-pie", "-DSTATIC -static", "-DSTATIC -static-pie"} {
			s := instrumented(t, m.lives(t, flags), rewrite.InstrumentOptions{})
			if got, messages := outputs(m.command(t, s.path, "return", "1000")); got != undisturbed || messages != "" {
				t.Fatalf("%s: printed %q and %q", flags, got, messages)
			}
			size := s.size(t)
			for _, how := range []string{"kill", "crash", "exec"} {
				cmd := m.command(t, s.path, how, "1000")
				cmd.Dir = t.TempDir() // for a core dump
				if got, _ := outputs(cmd); got != "" {
					t.Errorf("%s, %s: printed %q", flags, how, got)
				}
			}
			s.expectCalls(t, "tick", 4000)
			s.expectCalls(t, "early", 4)
			if s.size(t) != size {
				t.Errorf("%s: runs in turn made the profile grow from %d to %d bytes", flags, size, s.size(t))
			}
		}
	})
}

func TestALibraryCountsAcrossDlclose(t *testing.T) {
	eachTarget(t, func(t *testing.T, m target) {
		s := instrumented(t, m.lives(t, "-shared -fPIC -Wl,-Bsymbolic"), rewrite.InstrumentOptions{})
		if got, messages := outputs(m.command(t, m.lives(t, ""), "dlclose", "1000", s.path)); got != undisturbed || messages != "" {
			t.Fatalf("printed %q and %q", got, messages)
		}
		s.expectCalls(t, "tick", 3000)
		if want := 2 * profile.LaneAlignment; s.size(t) != want {
			t.Errorf("the profile has %d bytes, want the %d of one lane", s.size(t), want)
		}
	})
}

func TestProcessesAtOnceLoseNothing(t *testing.T) {
	eachTarget(t, func(t *testing.T, m target) {
		s := instrumented(t, m.lives(t, ""), rewrite.InstrumentOptions{})
		const processes = 6
		var all []*exec.Cmd
		var inputs []io.Closer
		var readers []*bufio.Reader
		for range processes { // they race to create the file, too
			cmd := m.command(t, s.path, "wait", "2000000")
			in, _ := cmd.StdinPipe()
			out, _ := cmd.StdoutPipe()
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			all, inputs, readers = append(all, cmd), append(inputs, in), append(readers, bufio.NewReader(out))
		}
		for _, r := range readers {
			_, _ = r.ReadString('\n')
		}
		for _, in := range inputs {
			in.Close()
		}
		for _, cmd := range all {
			if err := cmd.Wait(); err != nil {
				t.Error(err)
			}
		}
		s.expectCalls(t, "tick", processes*2000000)
		if files, _ := os.ReadDir(filepath.Dir(s.profile)); len(files) != 1 || s.size(t) != (1+processes)*profile.LaneAlignment {
			t.Errorf("there are %d files, and the profile has %d bytes", len(files), s.size(t))
		}
	})
}

func TestEachChildOfForkTakesALane(t *testing.T) {
	eachTarget(t, func(t *testing.T, m target) {
		for _, flags := range []string{"", "-fno-plt", "-DSTATIC -static"} {
			s := instrumented(t, m.lives(t, flags), rewrite.InstrumentOptions{})
			if got, messages := outputs(m.command(t, s.path, "fork", "2000000")); !strings.HasPrefix(got, "done 0") || messages != "" {
				t.Fatalf("%s: printed %q and %q", flags, got, messages)
			}
			s.expectCalls(t, "tick", 4*2000000)
			s.expectCalls(t, "early", 1)
			detach, _ := s.original.Code().Find("detach")
			if !slices.ContainsFunc(s.Moved, func(m rewrite.Moved) bool { return m.Function == detach.Index }) {
				t.Errorf("%s: a call right after that of fork has kept counters out of a function", flags)
			}
			if lanes := s.lanes(t); lanes < 3 {
				t.Errorf("%s: there are %d lanes", flags, lanes)
			}
		}
	})
}

func TestThreadsOnlyUndercount(t *testing.T) {
	eachTarget(t, func(t *testing.T, m target) {
		const all = 4 * 1000000
		original := m.lives(t, "")
		for _, atomic := range []bool{false, true} {
			s := instrumented(t, original, rewrite.InstrumentOptions{Atomic: atomic})
			outputs(m.command(t, s.path, "threads", "1000000"))
			tick, _ := s.original.Code().Find("tick")
			g, blocks := s.original.Code().Graph(tick), s.counts(t).Functions[tick.Index].Blocks
			for b, count := range blocks {
				callsNever := false
				for _, in := range g.InstructionsOf(&g.Blocks[b]) {
					callsNever = callsNever || in.Flow.IsCall()
				}
				if count > all || callsNever && count > 0 || b == 0 && (count == 0 || atomic && count != all) {
					t.Errorf("atomic %v: block %d has count %d", atomic, b, count)
				}
			}
		}
	})
}

func TestAtomicCountersPairRacingGotosExactly(t *testing.T) {
	eachTarget(t, func(t *testing.T, m target) {
		const threads, rounds = 4, 200000
		s := instrumented(t, m.lives(t, "-fno-gcse -fno-crossjumping"), rewrite.InstrumentOptions{Atomic: true})
		outputs(m.command(t, s.path, "hops", strconv.Itoa(rounds)))
		hops, _ := s.original.Code().Find("hops")
		var got []uint64
		for _, e := range s.counts(t).Functions[hops.Index].Edges {
			if e.Indirect {
				got = append(got, e.Count)
			}
		}
		want := []uint64{threads, threads * (rounds - 1), threads * rounds, threads * rounds}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("the computed gotos have counts %v, want %v", got, want)
		}
	})
}

func TestAnUnusableProfileHarmsNothing(t *testing.T) {
	eachTarget(t, func(t *testing.T, m target) {
		s := instrumented(t, m.lives(t, ""), rewrite.InstrumentOptions{})
		outputs(m.command(t, s.path, "return", "1"))
		whole := fixture.Read(t, s.profile)
		other := bytes.Clone(whole)
		other[12]++
		elsewhere := fixture.Save(t, "elsewhere", whole)
		write := func(data []byte) func() error { return func() error { return os.WriteFile(s.profile, data, 0o644) } }
		type obstacle struct {
			make func() error
			want string
		}
		obstacles := []obstacle{
			{write([]byte("precious\n")), "not a whole profile"},
			{write(nil), "not a whole profile"},
			{write(other), "not a whole profile"},
			{write(whole[:len(whole)-4096]), "not a whole profile"},
			{write(whole[:profile.LaneAlignment]), "not a whole profile"},
			{func() error { return os.Symlink(elsewhere, s.profile) }, "symbolic link"},
			{func() error { return os.Symlink(elsewhere+".absent", s.profile) }, "symbolic link"},
			{func() error { return os.Mkdir(s.profile, 0o755) }, "not a regular file"},
		}
		if os.Geteuid() == 0 {
			obstacles = append(obstacles, obstacle{func() error { _ = write(whole)(); return os.Chown(s.profile, 1, 1) }, "another user"})
		}
		for _, o := range append(obstacles, obstacle{func() error { return os.Remove(filepath.Dir(s.profile)) }, "cannot be created"}) {
			if _ = os.Remove(s.profile); o.make() != nil {
				t.Fatal("cannot set up: " + o.want)
			}
			before, _ := os.ReadFile(s.profile)
			got, messages := outputs(m.command(t, s.path, "fork", "10"))
			explains := strings.Contains(messages, o.want) && strings.Contains(messages, s.profile)
			if !strings.HasPrefix(got, "done 0") || strings.Count(messages, "\n") != 1 || !explains {
				t.Errorf("printed %q and %q, want %q once", got, messages, o.want)
			}
			if after, _ := os.ReadFile(s.profile); !bytes.Equal(before, after) {
				t.Errorf("%s: the file was changed", o.want)
			}
		}
	})
}

func TestLimitsRaiseNoSignal(t *testing.T) {
	s := instrumented(t, x64.lives(t, ""), rewrite.InstrumentOptions{})
	got, messages := outputs(fixture.Command(t, "sh", "-c", `ulimit -f 8; exec "$0" return 1`, s.path))
	files, _ := os.ReadDir(filepath.Dir(s.profile))
	if got != undisturbed || !strings.Contains(messages, "cannot be created") || len(files) > 0 {
		t.Errorf("under a limit on file sizes: printed %q and %q, and left %v", got, messages, files)
	}

	if err := syscall.Mkfifo(s.profile, 0o644); err != nil {
		t.Fatal(err)
	}
	closed, pipe, _ := os.Pipe()
	closed.Close()
	defer pipe.Close()
	cmd := x64.command(t, s.path, "return", "1")
	cmd.Stderr = pipe
	if got, err := cmd.Output(); string(got) != undisturbed {
		t.Errorf("with a FIFO as the profile and a closed pipe for messages: printed %q, %v", got, err)
	}
}

func TestAPrivilegedProcessWritesNothing(t *testing.T) {
	s := instrumented(t, x64.lives(t, ""), rewrite.InstrumentOptions{})
	if os.Chown(s.path, -1, os.Getegid()+1) != nil || os.Chmod(s.path, 0o755|os.ModeSetgid) != nil {
		t.Skip("only root can make a set-group-id program")
	}
	got, messages := outputs(x64.command(t, s.path, "return", "1"))
	if _, err := os.Stat(s.profile); got != undisturbed || !strings.Contains(messages, "privileges") || err == nil {
		t.Errorf("printed %q and %q; the profile: %v", got, messages, err)
	}
}
