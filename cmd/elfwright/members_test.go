package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
)

// A large member is written as it is made, and small ones are made side by side.
func TestEachMemberGetsItsOwnReplyInOrder(t *testing.T) {
	large := fixture.Assemble(t, "x86_64", ".type big,@function\nbig: call x\n.size big,5\n.data\n.space 5<<20")
	var paths []string
	for i, name := range fixture.Glob(t, "cases/*/*.o") {
		if paths = append(paths, fixture.Path(name)); i == 10 {
			paths = append(paths, large)
		}
	}
	archive := filepath.Join(t.TempDir(), "all.a")
	fixture.Run(t, "ar", append([]string{"qcS", archive}, paths...)...)
	for _, command := range []string{"symbols", "relocs", "relocs --count", "functions", "disasm", "dwarf", "lines", "types", "unwind"} {
		var whole struct {
			Members []struct {
				Name, Error string
				Reply       json.RawMessage
			}
		}
		if err := json.Unmarshal([]byte(invoke(t, command+" --format json "+archive, nil).out), &whole); err != nil ||
			len(whole.Members) != len(paths) {
			t.Fatalf("%s: %d members, %v", command, len(whole.Members), err)
		}
		var text strings.Builder
		for i, member := range whole.Members {
			alone := invoke(t, command+" --format json "+paths[i], nil)
			if string(member.Reply) != strings.TrimSpace(alone.out) || (member.Error != "") != (alone.status == 2) {
				t.Errorf("%s of %s differs", command, member.Name)
			}
			if alone := invoke(t, command+" "+paths[i], nil).out; alone != "" {
				text.WriteString("\nFile: " + archive + "(" + member.Name + ")\n" + alone)
			}
		}
		if got := invoke(t, command+" "+archive, nil); got.status != 0 || got.out != text.String() {
			t.Errorf("%s differs as text: %s", command, got.err)
		}
	}
	if got := invoke(t, "cfg "+archive+" big", nil); got.status != 0 || strings.Count(got.out, "File: ") != 1 ||
		!strings.Contains(got.err, "other members") {
		t.Errorf("%+v", got)
	}
}
