package elfout_test

import (
	"bytes"
	abi "debug/elf"
	"testing"

	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/elfout"
	"github.com/elfwright/elfwright/core/rewrite/internal/place"
	"github.com/elfwright/elfwright/core/rewrite/internal/refs"
	"github.com/elfwright/elfwright/core/rewrite/internal/stagetest"
)

// The standard library reads the result, since it shares nothing with the writer.
func TestNewSegmentsFollowTheOldOnes(t *testing.T) {
	in := stagetest.Open(t, "x86_64", "begin _start; ret; end _start; .bss; .space 1<<20", "-shared", "--build-id")
	l, err := elfout.NewLayout(in.File, true)
	if err != nil {
		t.Fatal(err)
	}
	l.OpenCodeSegment(64)
	code := elfout.Code{Text: elfout.NewSection("code", abi.SHF_ALLOC|abi.SHF_EXECINSTR, 64, []byte("new"))}
	l.Append(code.Text)
	l.OpenTableSegment(func(func(refs.Pointer) bool) {})
	l.CloseTableSegment()
	data := l.AddZeroedData("zeros", 100, 4096)
	moves, _ := place.Bodies(in.File, place.Request{Survey: in.Survey, Bodies: make([]*asm.Body, 1)}, code.Text.Addr)
	image := l.Allocate(moves, code)
	if err := image.WriteDynamicTable(moves, 0); err != nil {
		t.Fatal(err)
	}
	image.WriteDynamicSymbols(moves, code)
	image.WriteHeaders(7)

	f, err := abi.NewFile(bytes.NewReader(image.Bytes))
	if err != nil {
		t.Fatal(err)
	}
	text, _ := f.Section("code").Data()
	symbols, _ := f.DynamicSymbols()
	if f.Entry != 7 || string(text) != "new" || f.Section("zeros").Addr != data || len(symbols) != 1 || symbols[0].Name != "_start" {
		t.Errorf("the entry is %d, the code %q, and the symbols are %v", f.Entry, text, symbols)
	}
	var end uint64
	for _, s := range f.Progs {
		if s.Type != abi.PT_LOAD {
			continue
		} else if s.Vaddr < end || (s.Vaddr-s.Off)%s.Align != 0 {
			t.Errorf("a loader cannot map %+v after %#x", s.ProgHeader, end)
		}
		end = s.Vaddr + s.Memsz
	}
	if end != data+100 {
		t.Errorf("the segments end at %#x, and the data starts at %#x", end, data)
	}
}
