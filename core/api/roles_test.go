package api_test

import (
	"slices"
	"testing"

	"github.com/elfwright/elfwright/core/view"
)

func TestRolesComeFromContents(t *testing.T) {
	p := openPage(t, interpreter, "cases/pairs/good-relr.so", "cases/src/vm.fdata", "cases/src/vm.c", "cases/pcrel/a64-debug.o")
	var got []string
	for _, file := range reply[view.Roles](p, "roles", `{"inputs":[1,2,3,4,5]}`).Files {
		got = append(got, file.Role)
	}
	if want := []string{"program", "rewritten", "profile", "unknown", "program"}; !slices.Equal(got, want) {
		t.Errorf("roles: %v, want %v", got, want)
	}
}

func TestARewriteIsPairedWithItsOwnOriginal(t *testing.T) {
	originals := []string{
		"cases/goto/x64-gcc-rela.so", interpreter, "cases/goto/x64-gcc-offsets.so", "cases/goto/a64-gcc-relr.so",
		"cases/pauth/gcc-standard.pie", "cases/pauth/gcc-bkey.pie",
	}
	for rewritten, want := range map[string]int{
		"bad-rela-trap.so": 0, "stale-rela.so": 0, "good-relr.so": 1, "bad-offsets.so": 2,
		"bad-relr16.so": 3, "bad-relr22.so": 3, "bad-rastate.pie": 4, "bad-bkey.pie": 5,
	} {
		p := openPage(t, append(slices.Clone(originals), "cases/pairs/"+rewritten)...)
		for i, file := range reply[view.Roles](p, "roles", `{"inputs":[1,2,3,4,5,6,7]}`).Files {
			if isPaired := file.Original != nil; isPaired != (i == len(originals)) || isPaired && *file.Original != want {
				t.Errorf("with %s, input %d is %+v", rewritten, i, file)
			}
		}
	}
}
