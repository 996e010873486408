package archive_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

// branchyBytes is dense in what xz's filters take for calls, in every arrangement.
func branchyBytes(size int) []byte {
	r, data := rand.New(rand.NewPCG(1, 1)), make([]byte, size)
	for i := range data {
		data[i] = []byte{0xe8, 0xe9, 0, 0xff, 0xeb, 0x94, 0x90, byte(r.Uint32())}[r.IntN(8)]
	}
	return data
}

// compressed appends the expanded size, as Linux's build does to every format that lacks it.
func compressed(t testing.TB, command string, data []byte) []byte {
	words := strings.Fields(command)
	payload := []byte(fixture.Run(t, words[0], append(words[1:], "-c", fixture.Save(t, "plain", data))...))
	if words[0] == "gzip" {
		return payload
	}
	return binary.LittleEndian.AppendUint32(payload, uint32(len(data)))
}

func bzImage(payload []byte) []byte {
	head := make([]byte, 2*512+0x40)
	head[0x1f1] = 1
	copy(head[0x202:], "HdrS")
	binary.LittleEndian.PutUint32(head[0x248:], 0x40)
	binary.LittleEndian.PutUint32(head[0x24c:], uint32(len(payload)))
	return slices.Concat(head, payload, []byte("the decompressor"))
}

func onlyMember(t *testing.T, file []byte) []byte {
	t.Helper()
	contents, err := archive.Read(source.Bytes(file), nil, nil)
	if err != nil || len(contents.Members) != 1 || len(contents.Damage) > 0 {
		t.Fatalf("%v, %d members, %v", err, len(contents.Members), contents.Damage)
	}
	return source.Head(contents.Members[0].Source, 1<<30)
}

func TestBzImage(t *testing.T) {
	kernel := append([]byte("\x7fELF"), branchyBytes(1<<17)...)
	for _, command := range []string{
		"gzip", "zstd", "bzip2", "lz4 -l", "xz --format=lzma", "xz --check=crc32 --x86 --lzma2=dict=1MiB",
		"xz --arm --lzma2", "xz --arm64 --lzma2", "xz --x86 --lzma2 --block-size=50001",
	} {
		if !bytes.Equal(onlyMember(t, bzImage(compressed(t, command, kernel))), kernel) {
			t.Errorf("%s: the kernel has changed", command)
		}
	}
	large := append(kernel, make([]byte, 9<<20)...)
	if !bytes.Equal(onlyMember(t, bzImage(compressed(t, "lz4 -l", large))), large) {
		t.Error("a kernel of two LZ4 blocks has changed")
	}
}

func TestImagesOfMemory(t *testing.T) {
	table := btf.New(nil, false, 8)
	table.Add(table.AddString("int"), btf.Info(btf.Int, 0, false), 4, 32)
	want := table.Marshal(false)
	image := slices.Concat(make([]byte, 0x38), []byte("ARM\x64\x9f\xeb\x01\x00"), branchyBytes(1<<17), want, make([]byte, 99))
	payload := compressed(t, "zstd", image)
	zboot := binary.LittleEndian.AppendUint32([]byte("MZ\x00\x00zimg\x00\x04\x00\x00"), uint32(len(payload)))
	for name, file := range map[string][]byte{
		"Image":    image,
		"Image.gz": compressed(t, "gzip", image),
		"zboot":    slices.Concat(zboot, make([]byte, 0x400-len(zboot)), payload),
		"zImage": slices.Concat(make([]byte, 0x24), []byte("\x18\x28\x6f\x01\xfd7zXZ\x00 code"), compressed(t, "gzip", image),
			[]byte("tail")),
		"raw.xz": []byte(fixture.Run(t, "xz", "-c", fixture.Save(t, "raw", want))),
	} {
		if !bytes.Equal(onlyMember(t, file), want) {
			t.Errorf("%s: the BTF has changed", name)
		}
	}
}

func FuzzKernelPayload(f *testing.F) {
	for _, command := range []string{"lz4 -l", "xz --x86 --lzma2=dict=4KiB"} {
		f.Add(compressed(f, command, append([]byte("\x7fELF"), branchyBytes(200)...)))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		contents, err := archive.Read(source.Bytes(bzImage(payload)), work.NewBudget(16<<20), nil)
		if err != nil && strings.Contains(err.Error(), work.ErrInternal.Error()) {
			t.Fatal(err)
		} else if err == nil && len(contents.Members)+len(contents.Damage)+contents.Others == 0 {
			t.Fatal("the image was passed over in silence")
		}
	})
}
