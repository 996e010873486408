package wasm_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/api/endpoint"
	"github.com/elfwright/elfwright/internal/fixture"
)

func TestASharedCheckAnswersAsOneInstanceDoes(t *testing.T) {
	// Each word overflows its relocation's field, so every job has findings.
	file := fixture.Read(t, fixture.Assemble(t, "x86_64-linux-gnu", ".data\n.rept 1200000\n.reloc ., R_X86_64_8, 300\n.byte 0\n.endr\n"))
	r := &endpoint.Request{Config: endpoint.Config{MaxBody: 1 << 30}, Method: "POST", Path: "/v1/check", Query: "format=text"}
	want, err := start(t, budget).Answer(t.Context(), r, file)
	if err != nil {
		t.Fatal(err)
	}
	shared, _ := endpoint.Shareable(r)
	if r.Parts, err = host.CheckInParts(t.Context(), shared, file, 2, 1<<30); err != nil || len(r.Parts) == 0 {
		t.Fatalf("the check was not shared: %v", err)
	}
	got, err := start(t, budget).Answer(t.Context(), r, file)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(got.Body, want.Body) || !strings.Contains(string(got.Body), "1200000 in all") {
		t.Errorf("shared:\n%s\nalone:\n%s", got.Body, want.Body)
	}
}
