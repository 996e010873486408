package types_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func openBuilt(t *testing.T, tool, flags string, sources ...string) *program.Program {
	t.Helper()
	for i, text := range sources {
		sources[i] = fixture.Save(t, fmt.Sprintf("unit%d.c", i), []byte(text))
	}
	return specimen.Open(t, fixture.Make(t, tool, flags, sources...))
}

func TestEnumeratorsHaveTheValuesOfTheSource(t *testing.T) {
	for _, compiler := range []string{"gcc", "clang-22"} {
		p := openBuilt(t, compiler, "-g -c",
			"enum sign { LOW = -128, HIGH = 200 } s; typedef enum { ALL = 0xffffffffffffffff, BYTE = 255 } mask; mask m;")
		for name, want := range map[string]string{"enum sign": "4 [{LOW -128} {HIGH 200}]",
			"mask": "8 [{ALL 18446744073709551615} {BYTE 255}]"} {
			if l := layoutOf(t, p, name); fmt.Sprint(l.Size, l.Enumerators) != want {
				t.Errorf("%s, %s: %d %v, want %s", compiler, name, l.Size, l.Enumerators, want)
			}
		}
	}
}

func TestAFieldNamesItsOwnType(t *testing.T) {
	const large = "struct state { long large[4]; };"
	p := openBuilt(t, "gcc", "-g -shared", "struct state { char small; } a;", large+"struct state b;",
		large+"typedef struct state ThreadState; struct holder { ThreadState s; } c;")
	held := layouts(t, p, view.TypeFilter{DIE: layoutOf(t, p, "holder").Fields[0].HoldsDIE})
	if len(held) != 1 || held[0].Size != 32 || held[0].Definitions != 2 {
		t.Errorf("the field holds %+v", held)
	}
	if found := names(layouts(t, p, view.TypeFilter{Contains: "threadst"})); !strings.Contains(found, "state") ||
		strings.Contains(found, "holder") {
		t.Errorf("the typedef finds %q", found)
	}
}

func TestTheStatesOfAFutureHaveNames(t *testing.T) {
	source := fixture.Save(t, "f.rs", []byte("pub async fn f() { std::future::ready(()).await } pub fn g() { drop(f()) }"))
	p := specimen.Open(t, fixture.Make(t, "rustc", "--edition 2021 -g --crate-type lib --emit obj", source))
	var states []string
	for _, v := range layoutOf(t, p, "f::f::{async_fn_env#0}").Variants {
		states = append(states, v.Name)
	}
	if got := strings.Join(states, " "); got != "Unresumed Returned Panicked Suspend0" {
		t.Errorf("the states are %q", got)
	}
}
