package inserted_test

import (
	"testing"

	"github.com/elfwright/elfwright/core/compare/internal/inserted"
	"github.com/elfwright/elfwright/core/compare/internal/pairtest"
	"github.com/elfwright/elfwright/core/isa"
)

func TestSequences(t *testing.T) {
	c := pairtest.Files(t, "x86_64", "fn f; ret; endfn f", `f: ret; moved
		plain: incq counter(%rip); saving: lea -128(%rsp), %rsp; pushf; incq counter(%rip); popf; lea 128(%rsp), %rsp
		foreign: incq 0x500000; ret; counters`)
	at, reader := func(name string) uint64 { return pairtest.At(t, c.New, name) }, inserted.NewReader(c)
	s, _ := reader.Read(at("plain"))
	pairtest.Expect(t, "a plain counter", s, inserted.Sequence{End: at("saving"), Clobbered: 1 << isa.StatusFlags})
	s, _ = reader.Read(at("saving"))
	pairtest.Expect(t, "one that saves the flags", []uint64{s.End, s.Clobbered, uint64(len(s.Moves))}, []uint64{at("foreign"), 0, 4})
	_, ok := reader.Read(at("foreign"))
	pairtest.Expect(t, "a write to the program's data", ok, false)
}
