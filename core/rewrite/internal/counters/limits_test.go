package counters_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func TestTheLimitOfProcesses(t *testing.T) {
	const limit, setOpenFileLock = 4096, 37
	s := instrumented(t, x64.lives(t, ""), rewrite.InstrumentOptions{})
	outputs(x64.command(t, s.path, "return", "1"))
	header := fixture.Read(t, s.profile)
	lanesAt, laneSize := int64(binary.LittleEndian.Uint64(header[32:])), int64(binary.LittleEndian.Uint64(header[40:]))
	file, err := os.OpenFile(s.profile, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for _, others := range []int64{limit - 1, limit} {
		lock := &syscall.Flock_t{Type: syscall.F_WRLCK, Start: lanesAt, Len: others * laneSize}
		if err := syscall.FcntlFlock(file.Fd(), setOpenFileLock, lock); err != nil {
			t.Fatal(err)
		}
		got, messages := outputs(x64.command(t, s.path, "return", "1"))
		info, _ := file.Stat()
		warns := strings.Contains(messages, "4096 processes")
		if got != undisturbed || warns != (others == limit) || info.Size() != lanesAt+limit*laneSize {
			t.Errorf("beside %d others it printed %q and %q, and the file has %d bytes", others, got, messages, info.Size())
		}
	}
}

func TestTheLimitsOfPairs(t *testing.T) {
	for _, c := range []struct {
		jumps, targets int
		isPaired       bool
	}{{1024, 1024, true}, {1025, 1024, false}, {65535, 2, true}, {65536, 2, false}} {
		text := ".type f, @function; f: .cfi_startproc; mov one(%rip), %rax\n" +
			fmt.Sprintf(".rept %d\n test %%edi, %%edi; js 1f; test %%eax, %%eax; jmp *table(,%%rax,8); 1:\n.endr\n", c.jumps) +
			".data; one: .quad 1; table:; .text\n" +
			fmt.Sprintf(".rept %d\n 2: mov $60, %%eax; syscall; ud2; .data; .quad 2b; .text\n.endr\n", c.targets) +
			".cfi_endproc; .size f, .-f; .globl _start; .type _start, @function; " +
			"_start: xor %edi, %edi; call f; hlt; .size _start, .-_start"
		s := instrumented(t, fixture.Link(t, fixture.Assemble(t, "x86_64", text), "--emit-relocs"), rewrite.InstrumentOptions{})
		if strings.Contains(strings.Join(s.Notes, "\n"), "counted separately") == c.isPaired || len(s.Left) > 0 {
			t.Errorf("%+v: %q, and left %v", c, s.Notes, s.Left)
		}
		fixture.Run(t, s.path)
		isPaired := false
		for _, e := range s.counts(t).Functions[0].Edges {
			isPaired = isPaired || e.Indirect
		}
		if isPaired != c.isPaired {
			t.Errorf("%+v: that the profile has the pair is %v", c, isPaired)
		}
	}
}

func TestThePathOfTheProfile(t *testing.T) {
	p, longest := specimen.Open(t, "cases/goto/x64-gcc-relr.pie"), strings.Repeat("/abcd", 819)
	for path, want := range map[string]string{
		"": "absolute", "a/b": "absolute", "/tmp/": "cannot name a file", "/a\x00b": "cannot name a file",
		longest + "e": "4096 bytes, and the limit is 4095",
	} {
		if _, err := rewrite.Instrument(p, rewrite.InstrumentOptions{Profile: path}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", path, err, want)
		}
	}
	s := instrumented(t, "cases/goto/x64-gcc-relr.pie", rewrite.InstrumentOptions{Profile: longest})
	if _, messages := outputs(x64.command(t, s.path)); !strings.Contains(messages, longest+": it cannot be created") {
		t.Errorf("with the longest path, whose directory is missing, it said %q", messages)
	}
}
