package flow_test

import (
	"testing"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/internal/specimen"
)

func load(t testing.TB, name string) *flow.Code {
	t.Helper()
	return specimen.Open(t, name).Code()
}
