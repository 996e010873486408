package specimen

import (
	abi "debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
)

// Secret is in the environment of every process whose core is dumped here.
const Secret = "hunter2-in-the-environment"

// dump runs a command that crashes in an empty folder, and returns the file that it leaves there.
func dump(t testing.TB, pattern, prelude string, line ...string) string {
	t.Helper()
	cmd := fixture.Command(t, "sh", append([]string{"-c", "ulimit -c unlimited; " + prelude + `; exec "$@"`, "sh"}, line...)...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "TOKEN=" + Secret, "DEBUGINFOD_URLS="}
	out, _ := cmd.CombinedOutput()
	found, _ := filepath.Glob(filepath.Join(cmd.Dir, pattern))
	if len(found) != 1 {
		t.Fatalf("%v left %d cores:\n%s", line, len(found), out)
	}
	return found[0]
}

// KernelCore returns the core that the kernel dumps of a command. Where the system sends cores elsewhere, gdb's stands in.
func KernelCore(t testing.TB, line ...string) string {
	t.Helper()
	if pattern, _ := os.ReadFile("/proc/sys/kernel/core_pattern"); len(pattern) == 0 || strings.ContainsAny(string(pattern), "|/@") {
		t.Logf("the core pattern is %q, so gcore dumps %v", pattern, line)
		return GDBCore(t, line...)
	}
	return dump(t, "*", ":", line...)
}

// GDBCore returns the core that gcore makes of a command, at the signal that would end it.
func GDBCore(t testing.TB, line ...string) string {
	t.Helper()
	gdb := []string{fixture.Installed(t, "gdb"), "-batch", "-nx", "-ex", "run"}
	if slices.Contains(line, "handler") {
		gdb = append(gdb, "-ex", "continue") // the first signal is handled
	}
	return dump(t, "core", ":", slices.Concat(gdb, []string{"-ex", "gcore core", "--args"}, line)...)
}

// QEMUCore returns the core that qemu-user dumps of its guest. The line starts with the emulator.
func QEMUCore(t testing.TB, line ...string) string {
	t.Helper()
	fixture.Installed(t, line[0])
	// The filter keeps the emulator's own core small.
	return dump(t, "qemu_*.core", "echo 0 >/proc/self/coredump_filter", line...)
}

// RISCVCore returns a core that gdb writes of a static guest of qemu-user.
func RISCVCore(t testing.TB, program string, args ...string) string {
	t.Helper()
	guest := strings.Join(append([]string{fixture.Installed(t, "qemu-riscv64"), "-g", "socket", program}, args...), " ")
	return dump(t, "dumped", guest+" & until [ -S socket ]; do sleep 0.05; done", fixture.Installed(t, "gdb-multiarch"), "-batch", "-nx",
		program, "-ex", "target remote socket", "-ex", "continue", "-x", fixture.Path("crash/riscv_core.py"), "-ex", "kill")
}

// WithSignatureMask returns a copy of qemu-user's core for AArch64, with the note in which the kernel says which bits
// of a pointer hold its signature. The notes are followed by padding, which has room for it.
func WithSignatureMask(t testing.TB, core string) string {
	t.Helper()
	const maskType, mask = 0x406, 0x7f << 48
	p := Copy(t, core)
	notes := p.Segment(abi.PT_NOTE)
	note := pack(uint32(6), uint32(16), uint32(maskType), []byte("LINUX\x00\x00\x00"), uint64(mask), uint64(mask))
	size := copy(p.Data[notes.Offset+notes.FileSize:], note)
	p.SetSegment(notes.Index, PFile, notes.FileSize+uint64(size))
	return fixture.Save(t, "core", p.Data)
}
