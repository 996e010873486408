package api_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/internal/fixture"
)

func TestFunctionsInFull(t *testing.T) {
	got := openCode(t, fixture.Read(t, "cases/pairs/good-pauth.pie"), 1).ask("functions", &view.FunctionsRequest{Function: "tally"},
		report.PlainText)
	got += openCode(t, fixture.Read(t, "cases/goto/x64-gcc-offsets.so"), 1).ask("functions", &view.FunctionsRequest{Function: "vm_run"},
		report.PlainText)
	fixture.Golden(t, "functions-in-full.txt", []byte(got))
}

func TestFunctionsAreFilteredAndSorted(t *testing.T) {
	file := openCode(t, fixture.Read(t, "cases/pairs/stale-rela.so"), 2)
	for filter, want := range map[view.FunctionFilter]string{
		{Name: "tm_clones"}:               "deregister_tm_clones register_tm_clones",
		{Name: "tm_clones", Sort: "Size"}: "register_tm_clones deregister_tm_clones",
		{Name: "ini", Sort: "name"}:       "_fini _init",
		{NotUnderstood: true}:             "vm_run",
	} {
		var reply struct{ Rows []struct{ Name string } }
		if err := json.Unmarshal([]byte(file.ask("functions", &view.FunctionsRequest{FunctionFilter: filter}, report.JSON)),
			&reply); err != nil {
			t.Fatal(err)
		}
		var names []string
		for _, row := range reply.Rows {
			names = append(names, row.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%+v gives %q, want %q", filter, got, want)
		}
	}
}

func TestAPageOfFunctionsStartsAtOne(t *testing.T) {
	file := openCode(t, fixture.Read(t, "cases/pairs/stale-rela.so"), 1)
	filter := view.FunctionFilter{Name: "ini", Sort: "name"}
	for from, want := range map[string]string{"_init": `"offset":1,"rows":[`, "vm_run": `"offset":2,"rows":[]`} {
		got := file.ask("functions", &view.FunctionsRequest{FunctionFilter: filter, From: from}, report.JSON)
		if !strings.Contains(strings.Join(strings.Fields(got), ""), want) {
			t.Errorf("from %s: got %s, want %s", from, got, want)
		}
	}
}
