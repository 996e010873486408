package api_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

func TestCounterpartsPairTheBlocksOfTwoGraphs(t *testing.T) {
	s := api.NewSession(work.Env{Threads: 2})
	send := func(reply any, method string, file int, params string) error {
		var out bytes.Buffer
		if err := s.Call(fmt.Appendf(nil, `{"method":%q,"file":%d,"params":{%s}}`, method, file, params), &out); err != nil {
			return err
		}
		return json.Unmarshal(out.Bytes(), reply)
	}
	must := func(reply any, method string, file int, params string) {
		if err := send(reply, method, file, params); err != nil {
			t.Fatal(err)
		}
	}
	var inputs, files [2]int
	var graphs [2]struct{ Blocks []struct{ Exit string } }
	for i, name := range []string{"cases/pauth/gcc-standard.pie", "cases/pairs/good-pauth.pie"} {
		var opened api.Opened
		inputs[i] = s.Add(name, source.Bytes(fixture.Read(t, name)))
		must(&opened, "open", 0, fmt.Sprintf(`"input":%d`, inputs[i]))
		files[i] = opened.File
		must(&graphs[i], "cfg", files[i], `"function":"screen"`)
	}
	original := fmt.Sprintf(`"against":%d`, inputs[0])

	var changed struct{ Total int }
	if must(&changed, "changedFunctions", files[1], original+`,"status":"verified"`); changed.Total != 12 {
		t.Errorf("%d functions are verified", changed.Total)
	}
	var paired struct {
		New, Status string
		Blocks      []struct{ Old, New int }
	}
	must(&paired, "counterparts", files[1], original+`,"function":"0x401d4"`)
	if paired.New != "0x40080" || paired.Status != "verified" || len(paired.Blocks) != len(graphs[0].Blocks) {
		t.Errorf("got %+v", paired)
	}
	for _, pair := range paired.Blocks {
		if was, is := graphs[0].Blocks[pair.Old].Exit, graphs[1].Blocks[pair.New].Exit; was != is {
			t.Errorf("%+v: the exits are %q and %q", pair, was, is)
		}
	}
	if err := send(&paired, "counterparts", files[1], `"against":99`); err == nil ||
		!strings.Contains(err.Error(), "no input has the number 99") {
		t.Errorf("got %v", err)
	}
}
