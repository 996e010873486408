package elf_test

import (
	"bytes"
	abi "debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/specimen"
)

// bodyOffset is where compose puts a file's contents.
const bodyOffset = 64

// compose makes a 64-bit file. Section 0, which it adds, holds the counts.
func compose(body []byte, sections []abi.Section64, segments []abi.Prog64) []byte {
	table := uint64(bodyOffset + len(body))
	header := abi.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: uint16(abi.ET_DYN), Machine: uint16(abi.EM_X86_64), Version: 1,
		Shoff: table, Shentsize: 64, Phoff: table + 64*uint64(1+len(sections)), Phentsize: 56, Phnum: uint16(min(len(segments), 0xffff)),
	}
	var data []byte
	for _, part := range []any{header, body, abi.Section64{Size: uint64(1 + len(sections)), Info: uint32(len(segments))}, sections,
		segments} {
		data, _ = binary.Append(data, binary.LittleEndian, part)
	}
	return data
}

// padded is a file that goes on with zeros.
type padded struct {
	head []byte
	size uint64
}

func (p padded) Size() uint64 { return p.size }

func (p padded) Slice(offset, length uint64) []byte {
	data := make([]byte, length)
	copy(data, p.head[min(offset, uint64(len(p.head))):])
	return data
}

func TestHeaderLimits(t *testing.T) {
	open := func(field specimen.Field, count uint64) (f *elf.File, err error) {
		data := compose(nil, nil, nil)
		binary.LittleEndian.PutUint32(data[bodyOffset+field[0]:], uint32(count))
		if field == specimen.ShInfo {
			binary.LittleEndian.PutUint16(data[56:], 0xffff)
		}
		err = work.Guard(func() (err error) {
			f, err = elf.Open(padded{data, 1 << 30}, work.Env{Budget: work.NewBudget(1 << 30)})
			return err
		})
		return f, err
	}
	// Sections at the limit are admitted, and only the budget stops them.
	if _, err := open(specimen.ShSize, 1<<23); !errors.As(err, new(*work.OverBudget)) {
		t.Error(err)
	}
	if f, err := open(specimen.ShInfo, 1<<20); err != nil || len(f.Segments) != 1<<20 || len(f.Damage) > 0 {
		t.Error(err, f.Damage)
	}
	for field, limit := range map[specimen.Field]uint64{specimen.ShSize: 1 << 23, specimen.ShInfo: 1 << 20} {
		if f, err := open(field, limit+1); err != nil ||
			!strings.Contains(fmt.Sprint(f.Damage), fmt.Sprintf("there are %d, and the limit is %d", limit+1, limit)) {
			t.Error(err, f.Damage)
		}
	}
}

func TestOverlapLimit(t *testing.T) {
	body := make([]byte, 1<<20)
	for copies, isRefused := range map[int]bool{16: false, 17: true} {
		sections := slices.Repeat([]abi.Section64{{Type: uint32(abi.SHT_RELA), Off: bodyOffset, Size: 1 << 20}}, copies)
		p := specimen.OpenBytes(t, compose(body, sections, nil))
		if data, err := p.ELF.Sections[copies].Data(); (data == nil) != isRefused ||
			strings.Contains(fmt.Sprint(err), "16 times") != isRefused {
			t.Errorf("%d sections: %v", copies, err)
		}
		notes := slices.Repeat([]abi.Prog64{{Type: uint32(abi.PT_NOTE), Off: bodyOffset, Filesz: 12 * 87000}}, copies)
		if _, damage := specimen.OpenBytes(t, compose(body, nil, notes)).ELF.Notes(); (len(damage) > 0) != isRefused {
			t.Errorf("%d note segments: %v", copies, damage)
		}
	}
}

func TestHolderLimit(t *testing.T) {
	section := []abi.Section64{{Type: uint32(abi.SHT_NOBITS), Flags: uint64(abi.SHF_ALLOC), Addr: 8, Size: 8}}
	for copies, problems := range map[int]int{32: 0, 33: 1} { // section 0 counts too
		segments := slices.Repeat([]abi.Prog64{{Type: uint32(abi.PT_LOAD), Memsz: 16}}, copies)
		if info, _ := view.Describe(specimen.OpenBytes(t, compose(nil, section, segments)), nil); len(info.Messages()) != problems ||
			len(info.Segments[31].Sections) != 1 {
			t.Errorf("%d segments: %v", copies, info.Messages())
		}
	}
}

func TestSymbolsThatShareOneLongName(t *testing.T) {
	const nameSize = 1 << 20
	for count, isRefused := range map[int]bool{1000: false, 2000: true} {
		body := append(append([]byte{0}, bytes.Repeat([]byte("n"), nameSize-2)...), 0)
		body, _ = binary.Append(body, binary.LittleEndian, slices.Repeat([]abi.Sym64{{Name: 1}}, count))
		f, _ := elf.Open(source.Bytes(compose(body, []abi.Section64{
			{Type: uint32(abi.SHT_STRTAB), Off: bodyOffset, Size: nameSize},
			{Type: uint32(abi.SHT_SYMTAB), Off: bodyOffset + nameSize, Size: 24 * uint64(count), Link: 1},
		}, nil)), work.Env{Meter: new(work.Meter)})
		err := work.Guard(func() error {
			for i := range f.Symbols().Len() {
				f.Symbols().NameAt(i)
			}
			return nil
		})
		if errors.Is(err, work.ErrTooCostly) != isRefused {
			t.Errorf("%d symbols: %v", count, err)
		}
	}
}

func TestExpansionLimit(t *testing.T) {
	zeros := make([]byte, 16<<20)
	var deflated bytes.Buffer
	w, _ := zlib.NewWriterLevel(&deflated, zlib.BestCompression)
	_, _ = w.Write(zeros)
	_ = w.Close()
	encoder, _ := zstd.NewWriter(nil)
	for method, c := range map[abi.CompressionType]struct {
		packed []byte
		ratio  int
	}{abi.COMPRESS_ZLIB: {deflated.Bytes(), 1032}, abi.COMPRESS_ZSTD: {encoder.EncodeAll(zeros, nil), 32768}} {
		limit := c.ratio * len(c.packed)
		for size, want := range map[int]string{len(zeros): "<nil>", limit: "decompression stops",
			limit + 1: fmt.Sprint("at most ", limit)} {
			body, _ := binary.Append(nil, binary.LittleEndian, abi.Chdr64{Type: uint32(method), Size: uint64(size)})
			body = append(body, c.packed...)
			section := abi.Section64{Type: uint32(abi.SHT_PROGBITS), Flags: uint64(abi.SHF_COMPRESSED), Off: bodyOffset,
				Size: uint64(len(body))}
			if _, err := specimen.OpenBytes(t,
				compose(body, []abi.Section64{section}, nil)).ELF.Sections[1].Data(); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%v, claiming %d bytes: %v", method, size, err)
			}
		}
	}
}

func TestPackedRelocationLimit(t *testing.T) {
	const fileSize = bodyOffset + 16 + 2*64
	for count, want := range map[int]int{fileSize: fileSize, fileSize + 1: 0} {
		// A count, a first offset, and one group that shares its stride and its type.
		size := []byte{byte(count) | 0x80, byte(count >> 7)}
		body := slices.Concat([]byte("APS2"), size, []byte{0}, size, []byte{3, 8, 8}, make([]byte, 4))
		section := abi.Section64{Type: uint32(elf.TypeAndroidRELA), Flags: uint64(abi.SHF_ALLOC), Off: bodyOffset, Size: 12}
		if table := specimen.OpenBytes(t, compose(body, []abi.Section64{section}, nil)).Relocations().Tables[0]; table.Len() != want ||
			(table.Damage() == nil) != (want > 0) {
			t.Errorf("%d entries: read %d, %v", count, table.Len(), table.Damage())
		}
	}
}

func TestDemanglingLimits(t *testing.T) {
	for length, isSpelt := range map[int]bool{1 << 15: true, 1<<15 + 1: false} {
		name := fmt.Sprintf("_Z%d%sv", length-8, strings.Repeat("f", length-8))
		if got := elf.Demangle(name); len(name) != length || (got != name) != isSpelt {
			t.Errorf("a name of %d bytes: %.20s", len(name), got)
		}
	}
	// Each parameter is a pair of the one before it.
	name := "_Z1f1pIiiE"
	for i, digit := range "0123456789ABCDEFGHIJKLMNOPQRSTUV" {
		name += fmt.Sprintf("S_IS%c_S%[1]c_E", digit)
		if got := elf.Demangle(name); len(got) > 1<<16 || i < 10 && !strings.HasSuffix(got, ">)") {
			t.Fatalf("%d pairs: %d bytes", i+1, len(got))
		}
	}
}

func TestLoadSegmentFindsAnyThatHolds(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		segments := rapid.SliceOfN(rapid.Custom(func(r *rapid.T) abi.Prog64 {
			return abi.Prog64{Type: uint32(abi.PT_LOAD), Vaddr: rapid.Uint64Max(40).Draw(r, "start"),
				Memsz: rapid.Uint64Max(20).Draw(r, "size")}
		}), 1, 8).Draw(r, "segments")
		f := specimen.OpenBytes(t, compose(nil, nil, segments)).ELF
		addr, size := rapid.Uint64Max(60).Draw(r, "addr"), rapid.Uint64Max(8).Draw(r, "bytes")
		want := slices.ContainsFunc(f.Segments, func(s elf.Segment) bool { return s.Contains(addr, size) })
		if got := f.LoadSegment(addr, size); (got != nil) != want || want && !got.Contains(addr, size) {
			r.Fatalf("got %+v", got)
		}
	})
}
