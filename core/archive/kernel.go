package archive

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz/lzma"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/source"
)

// A bootable Linux is a container of one file. On x86 that is the ELF file without its symbols. On other machines it is an
// image of memory, in which only the BTF can be found again.

const (
	// The fields of x86's setup header (Documentation/arch/x86/boot.rst).
	setupSectorsAt, setupMagicAt, payloadOffsetAt, payloadSizeAt = 0x1f1, 0x202, 0x248, 0x24c
	// The fields of the EFI stub that decompresses a kernel on arm64, RISC-V and LoongArch.
	zbootMagicAt, zbootOffsetAt, zbootSizeAt = 4, 8, 12
	zImageMagicAt, imageMagicAt              = 0x24, 0x38
	// kernelHeadSize covers all of those.
	kernelHeadSize = 0x250
)

func hasAt(head []byte, offset int, magic string) bool {
	return len(head) > offset && bytes.HasPrefix(head[offset:], []byte(magic))
}

func isBzImage(head []byte) bool {
	return len(head) >= kernelHeadSize && hasAt(head, setupMagicAt, "HdrS")
}

func isZboot(head []byte) bool {
	return len(head) >= kernelHeadSize && hasAt(head, 0, "MZ") && hasAt(head, zbootMagicAt, "zimg")
}

func isZImage(head []byte) bool { return hasAt(head, zImageMagicAt, "\x18\x28\x6f\x01") }

func isKernel(head []byte) bool {
	isImage := hasAt(head, imageMagicAt, "ARM\x64") || hasAt(head, imageMagicAt, "RSC\x05")
	return isBzImage(head) || isZboot(head) || isZImage(head) || isImage
}

func (w *walker) readKernel(name string, src source.Source, depth int) {
	image, err := w.unpackKernel(name, src.Slice(0, src.Size()))
	if !bytes.HasPrefix(image, []byte(elf.Magic)) {
		image = btf.Find(image)
	}
	if image != nil {
		w.visit(name, source.Bytes(image), depth)
	} else if err == nil {
		w.passOver(name, func() string { return "an image of a Linux kernel that was built without BTF" })
	}
	if err != nil {
		w.damaged(name, err)
	}
}

func (w *walker) unpackKernel(name string, file []byte) ([]byte, error) {
	word := func(at int) uint64 { return uint64(binary.LittleEndian.Uint32(file[at:])) }
	var offset, size uint64
	switch {
	case isBzImage(file):
		const sector = 512
		offset, size = (uint64(file[setupSectorsAt])+1)*sector+word(payloadOffsetAt), word(payloadSizeAt)
	case isZboot(file):
		offset, size = word(zbootOffsetAt), word(zbootSizeAt)
	case isZImage(file):
		return w.searchZImage(name, file)
	default:
		return file, nil
	}
	if size < 4 || offset+size > uint64(len(file)) {
		return nil, fmt.Errorf("the compressed kernel is said to take the bytes %d to %d, of %d", offset, offset+size, len(file))
	}
	// Linux appends the expanded size, which is only taken as a hint.
	return w.expandKernel(name, file[offset:][:size], word(int(offset+size-4)))
}

// searchZImage tries each place that starts like a compressed stream, since 32-bit ARM's header does not locate the kernel.
// The code before it holds the same magic numbers.
func (w *walker) searchZImage(name string, file []byte) (image []byte, err error) {
	const stubLimit, maxTries, smallestKernel = 1 << 17, 16, 1 << 16
	for at, tries := 0, 0; at < min(len(file), stubLimit) && tries < maxTries; at++ {
		// Three bytes are too few to go by, and the dictionary that Linux asks lzma for gives a fourth.
		if method := compressionOf(file[at:]); method != "" && (method != "lzma" || hasAt(file, at+3, "\x00")) {
			tries++
			if image, err = w.expandKernel(name, file[at:], 0); len(image) >= smallestKernel {
				return image, err
			}
		}
	}
	return nil, errors.New("the zImage holds no kernel that is compressed with gzip, xz, lzma or LZ4")
}

const lz4Magic = "\x02\x21\x4c\x18"

func compressionOf(payload []byte) string {
	for _, known := range [...]struct{ magic, name string }{
		{"\x1f\x8b\x08", "gzip"}, {"\xfd7zXZ\x00", "xz"}, {"\x28\xb5\x2f\xfd", "zstd"}, {lz4Magic, "lz4"},
		{"BZh", "bzip2"}, {"\x5d\x00\x00", "lzma"}, {"\x89LZO", "lzo"},
	} {
		if hasAt(payload, 0, known.magic) {
			return known.name
		}
	}
	return ""
}

// maxDictionary is the largest that Linux's build asks xz or lzma for.
const maxDictionary = 128 << 20

// expandKernel stops at the end of the stream, which other bytes follow.
func (w *walker) expandKernel(name string, payload []byte, size uint64) (image []byte, err error) {
	var plain io.Reader
	switch in := bytes.NewReader(payload); compressionOf(payload) {
	case "xz":
		return w.expandFilteredXZ(name, payload, size)
	case "gzip":
		var member *gzip.Reader
		if member, err = gzip.NewReader(in); err == nil {
			member.Multistream(false)
		}
		plain = member
	case "zstd":
		plain, err = decompressor(zstdStream, in)
	case "lz4":
		plain = &legacyLZ4{rest: payload}
	case "bzip2":
		plain = io.LimitReader(bzip2.NewReader(in), int64(size))
	case "lzma":
		plain, err = lzma.ReaderConfig{DictCap: maxDictionary}.NewReader(in)
	case "lzo":
		err = errors.New("the kernel is compressed with LZO; expand it with Linux's scripts/extract-vmlinux")
	default:
		err = fmt.Errorf("the compressed kernel starts with % x, which is no known format", payload[:4])
	}
	if err != nil {
		return nil, err
	}
	if image, err = w.readWhole(name, &expansion{w, name, plain}, size); errors.Is(err, zstd.ErrMagicMismatch) {
		err = nil
	}
	return image, err
}
