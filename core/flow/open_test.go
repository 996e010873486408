package flow_test

import (
	"testing"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

func open(t testing.TB, data []byte) *program.Program {
	t.Helper()
	p, err := program.Open(program.Input{Source: source.Bytes(data)}, work.Env{Threads: 2}, program.Surroundings{})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func load(t testing.TB, name string) *flow.Code {
	t.Helper()
	return open(t, fixture.Read(t, name)).Code()
}
