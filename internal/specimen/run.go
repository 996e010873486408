package specimen

import (
	abi "debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
)

// Run returns what a program prints, and its exit status unless that is 0. An AArch64 one runs under qemu, with pointer authentication.
func Run(t testing.TB, path, preload string, args ...string) string {
	t.Helper()
	path = fixture.Path(path)
	f, err := abi.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	f.Close()
	var cmd *exec.Cmd
	if f.Machine == abi.EM_AARCH64 {
		cmd = fixture.Command(t, "qemu-aarch64", append([]string{"-cpu", "max,pauth-impdef=on", "-L", "/usr/aarch64-linux-gnu", "-E",
			"LD_PRELOAD=" + preload, path}, args...)...)
	} else {
		cmd = fixture.Command(t, path, args...)
		cmd.Env = append(os.Environ(), "LD_PRELOAD="+preload)
	}
	cmd.Dir = t.TempDir()
	out, err := cmd.CombinedOutput()
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		return fmt.Sprintf("%s%v", out, exit)
	} else if err != nil {
		t.Fatal(err)
	}
	return string(out)
}
