package check

import (
	"testing"

	"github.com/elfwright/elfwright/core/source"
)

func TestOnlyWhatABuildChangesIsDropped(t *testing.T) {
	for _, pair := range [][2]string{
		{"libz.so.1", "libz.so.1.3.1"}, {"x-1.2.whl/libg-0a1b2c3d.so", "x-1.10.3.whl/libg-99ffee00.so"},
		{".text#3 at 0x10", ".text#14 at 0xabc"},
	} {
		if a, b := withoutBuildNumbers(pair[0]), withoutBuildNumbers(pair[1]); a != b {
			t.Errorf("%q differs from %q", a, b)
		}
	}
	for _, pair := range [][2]string{{"lib/x86/a.so", "lib/x86_64/a.so"}, {"test1", "test2"}, {"libgtk-3.so", "libgtk-4.so"}} {
		if withoutBuildNumbers(pair[0]) == withoutBuildNumbers(pair[1]) {
			t.Errorf("%q is taken for %q", pair[0], pair[1])
		}
	}
}

func FuzzReadBaseline(f *testing.F) {
	f.Add([]byte(`{"version":1,"accepted":[{"fingerprint":"a","functions":["f"]}],"findings":[{"occurrences":[{"fingerprint":"a"}]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if b, err := ReadBaseline(source.Bytes(data)); err == nil && b.Unmatched() > len(b.Accepted) {
			t.Errorf("%d of %d entries are unmatched", b.Unmatched(), len(b.Accepted))
		}
	})
}
