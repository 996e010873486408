package walk_test

import (
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/compare/internal/pairing"
	"github.com/elfwright/elfwright/core/compare/internal/pairtest"
	"github.com/elfwright/elfwright/core/compare/internal/pointers"
	"github.com/elfwright/elfwright/core/compare/internal/walk"
)

func TestOutcomes(t *testing.T) {
	const branches, dies = "test %edi, %edi; je 1f; inc %eax; ret; 1: dec %eax; ret", "call abort; inc %eax; ret"
	const hardened, trap = "call g; 1: lea 1b(%rip), %rcx; ret", "ud2; inc %eax; ret"
	for name, c := range map[string]struct {
		before, after string
		afterTraps    bool
		want          walk.Status
	}{
		"an inverted branch":             {branches, "test %edi, %edi; jne 1f; dec %eax; ret; 1: inc %eax; ret", false, walk.Verified},
		"another instruction":            {branches, strings.Replace(branches, "dec", "neg", 1), false, walk.NotVerified},
		"a branch to the other block":    {branches, "test %edi, %edi; je 1f; 1: inc %eax; ret; dec %eax; ret", false, walk.Wrong},
		"a path after abort":             {dies, dies, false, walk.Verified},
		"no path after abort":            {dies, "call abort; int3", false, walk.NotVerified},
		"no path after a trap":           {trap, "ud2; int3", false, walk.Verified},
		"a promised path after a trap":   {trap, trap, true, walk.Verified},
		"a broken promise of that path":  {trap, "ud2; int3", true, walk.NotVerified},
		"a label at a return address":    {hardened, hardened, false, walk.Verified},
		"a jump from there to the label": {hardened, "call g; jmp 1f; int3; 1: lea 1b(%rip), %rcx; ret", false, walk.NotVerified},
	} {
		const callees = "fn g; ret; endfn g; fn abort; ud2; endfn abort;"
		files := pairtest.Files(t, "x86_64", callees+"fn f;"+c.before+"; endfn f", callees+"moved; fn f;"+c.after+"; endfn f")
		f := pairtest.Function(t, files, "f")
		p := pairing.Find(files, []pairing.Hint{{Old: f.Entry(), New: 0x600000, ResumesAfterTraps: c.afterTraps}})
		pairtest.Expect(t, name, walk.New(p, &pointers.List{}).Examine(f, 0x600000, nil).Status, c.want)
	}
}
