// Package archive finds ELF files, by content, inside ar, zip, tar, gzip, xz and
// zstd containers, nested in any order.
package archive

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/rootfs"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

const (
	// maxDepth allows an archive in a .tar.xz in a .deb in a zip, with three to spare.
	maxDepth = 8
	// maxExpansion bounds all that is decompressed, whether it is kept or passed over.
	maxExpansion = 8 << 30
	// A host with little memory has little time too, so it stops at a multiple of its budget, though not below minExpansion.
	expansionPerBudget = 4
	minExpansion       = 128 << 20
	// maxEntries bounds the entries of all containers together.
	maxEntries = 1 << 20
)

// Member is an ELF file in a container.
type Member struct {
	// Name is its path through the containers, made unique by "#2" and so on.
	// It is empty for a file that is merely compressed.
	Name string
	// Path is where it lies among Contents.Files.
	Path string
	// IsInAr marks a member of a static library.
	IsInAr bool
	Source source.Source
}

// Contents is what a container holds.
type Contents struct {
	Members []Member
	// Texts has the text files, if they were asked for.
	Texts []Member
	// Selected has the files that a Selector chose.
	Selected []Member
	// Files lists every file and link at the path that it has once unpacked, for rootfs.OfFiles.
	Files []rootfs.File
	// Others counts the entries that are neither ELF files nor containers; FirstOther describes one.
	Others     int
	FirstOther string
	// Damage lists what could not be read.
	Damage []error
}

// Omissions says what the container holds beside its members.
func (c *Contents) Omissions() []error {
	if c.Others == 0 {
		return c.Damage
	}
	return append([]error{fmt.Errorf("entries that are not ELF files: %d (%s)", c.Others, c.FirstOther)}, c.Damage...)
}

// Limit is the error for a container past one of the limits above.
type Limit struct{ error }

// Locator opens a member of a thin archive, which holds only paths.
type Locator func(path string) (source.Source, error)

type format int

const (
	other format = iota
	elfFile
	arFile
	zipFile
	tarFile
	gzipStream
	xzStream
	zstdStream
	kernelImage
)

const (
	// SniffSize is how many of a file's first bytes Is needs.
	SniffSize      = kernelHeadSize
	tarMagicOffset = 257
)

func sniff(head []byte) format {
	for _, known := range []struct {
		magic  string
		format format
	}{
		{"\x9f\xeb\x01\x00", elfFile}, {"\xeb\x9f\x01\x00", elfFile}, // raw BTF, which is opened as an ELF file of one section
		{elf.Magic, elfFile}, {arMagic, arFile}, {thinMagic, arFile}, {"PK\x03\x04", zipFile}, {"PK\x05\x06", zipFile},
		{"\x1f\x8b", gzipStream}, {"\xfd7zXZ\x00", xzStream}, {"\x28\xb5\x2f\xfd", zstdStream}, {"\x50\x2a\x4d\x18", zstdStream},
	} {
		if bytes.HasPrefix(head, []byte(known.magic)) {
			return known.format
		}
	}
	if len(head) > tarMagicOffset && bytes.HasPrefix(head[tarMagicOffset:], []byte("ustar")) {
		return tarFile
	} else if isKernel(head) {
		return kernelImage
	}
	return other
}

// Is reports whether a file is a container.
func Is(src source.Source) bool { return sniff(source.Head(src, SniffSize)) > elfFile }

type walker struct {
	Contents
	budget    *work.Budget
	locate    Locator
	entries   int
	expanded  uint64
	mayExpand uint64
	inputSize uint64
	named     map[string]int
	// textRoom is how many more bytes of text files may be kept.
	textRoom int64
	// selects may be nil.
	selects Selector

	container *container
	listed    []listed
	// kept holds the latest contents under each name, for hard links.
	kept map[string]source.Source
}

// Read finds the ELF files in a container. Those stored plainly are not copied.
// It fails, with a *Limit or a *work.OverBudget, only past a limit. locate may be nil.
func Read(src source.Source, budget *work.Budget, locate Locator) (*Contents, error) {
	return (&walker{budget: budget, locate: locate}).read(src)
}

func (w *walker) read(src source.Source) (*Contents, error) {
	w.inputSize, w.named, w.kept = src.Size(), map[string]int{}, map[string]source.Source{}
	w.mayExpand = max(min(w.budget.Limit(), maxExpansion/expansionPerBudget)*expansionPerBudget, minExpansion)
	err := work.Guard(func() error {
		w.visit("", src, 0)
		w.layOut()
		return nil
	})
	return &w.Contents, err
}

func exceed(format string, args ...any) { work.Abort(&Limit{fmt.Errorf(format, args...)}) }

func (w *walker) expand(name string, size uint64) {
	if w.expanded += size; w.expanded > w.mayExpand {
		w.exceedExpansion(name)
	}
}

func (w *walker) exceedExpansion(name string) {
	exceed("%s expands to more than %d bytes, which is the limit", label(name), w.mayExpand)
}

func label(name string) string {
	if name == "" {
		return "the archive"
	}
	return name
}

func (w *walker) damaged(name string, err error) {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it is cut short")
	}
	w.Damage = append(w.Damage, &elf.Damage{Where: label(name), Detail: err.Error()})
}

// child counts an entry of a container, and returns its full name.
func (w *walker) child(parent, name string) string {
	if w.entries++; w.entries > maxEntries {
		exceed("the archive has more than %d entries, which is the limit", maxEntries)
	}
	return join(parent, name)
}

func join(parent, name string) string {
	if name = strings.TrimPrefix(name, "./"); parent == "" {
		return name
	}
	return parent + "/" + name
}

func (w *walker) descend(name string, depth int) int {
	if depth >= maxDepth {
		exceed("%s is inside more than %d containers, which is the limit", label(name), maxDepth)
	}
	return depth + 1
}

func (w *walker) visit(name string, src source.Source, depth int) {
	switch sniff(source.Head(src, SniffSize)) {
	case elfFile:
		w.list(listed{name: name, source: src, member: len(w.Members)})
		isInAr := w.container != nil && w.container.isAr
		if !isInAr { // which has no hard links
			w.kept[name] = src
		}
		if w.container != nil {
			w.container.holdsELF = true
		}
		if w.named[name]++; w.named[name] > 1 {
			name = fmt.Sprintf("%s#%d", name, w.named[name])
		}
		w.Members = append(w.Members, Member{Name: name, IsInAr: isInAr, Source: src})
	case kernelImage:
		w.readKernel(name, src, w.descend(name, depth))
	case arFile:
		w.inside(name, func() { w.readAr(name, src, w.descend(name, depth)) })
	case zipFile:
		w.inside(name, func() { w.readZip(name, src, w.descend(name, depth)) })
	case tarFile:
		w.inside(name, func() { w.readTar(name, source.Reader(src), src, w.descend(name, depth)) })
	default:
		w.visitStream(name, source.Reader(src), expandedSize(src), depth)
	}
}

// visitStream keeps only what needs random access, so a tarball costs no more memory than its ELF files.
// size is what the stream is said to expand to, or 0.
func (w *walker) visitStream(name string, stream io.Reader, size uint64, depth int) {
	in := bufio.NewReader(stream)
	head, err := in.Peek(SniffSize)
	if err != nil && err != io.EOF && sniff(head) == other {
		w.damaged(name, err)
		return
	}
	switch kind := sniff(head); kind {
	case other:
		w.passOver(name, func() string { return elf.Describe(source.Bytes(head)) })
		if w.textRoom > 0 && IsText(head) {
			w.keepText(name, in)
		} else if w.selects != nil {
			w.keepIfSelected(name, in, size)
		}
		w.listOther(name, in)
	case tarFile:
		w.inside(name, func() { w.readTar(name, in, nil, w.descend(name, depth)) })
	case gzipStream, xzStream, zstdStream:
		plain, err := decompressor(kind, in)
		if err != nil {
			w.damaged(name, err)
			return
		}
		w.visitStream(name, &expansion{w, name, plain}, size, w.descend(name, depth))
	default:
		data, err := w.readWhole(name, in, size)
		if err != nil {
			w.damaged(name, err)
		}
		w.visit(name, source.Bytes(data), depth)
	}
}

func (w *walker) passOver(name string, describe func() string) {
	if name == rootfs.WithoutLinks {
		return
	}
	if w.Others++; w.Others == 1 {
		w.FirstOther = label(name) + " is " + describe()
	}
}

func (w *walker) listOther(name string, in io.Reader) {
	file := listed{name: name, member: -1}
	if isLoaderConfiguration(name) {
		data, err := w.readWhole(name, io.LimitReader(in, maxConfiguration), 0)
		if err != nil {
			w.damaged(name, err)
		}
		file.source = source.Bytes(data)
	}
	w.list(file)
}

func decompressor(kind format, in io.Reader) (io.Reader, error) {
	switch kind {
	case gzipStream:
		return gzip.NewReader(in)
	case xzStream:
		return xz.NewReader(in)
	}
	return zstd.NewReader(in, zstd.WithDecoderConcurrency(1))
}

// readTar copies no file if it is given the source that the stream reads, which must then be an io.Seeker.
func (w *walker) readTar(name string, stream io.Reader, src source.Source, depth int) {
	entries := tar.NewReader(stream)
	for {
		header, err := entries.Next()
		if err != nil {
			if err != io.EOF {
				w.damaged(name, err)
			}
			return
		}
		// Even an entry that is passed over must be decompressed, so its size is judged first.
		if w.expanded > 0 && uint64(header.Size) > w.mayExpand-w.expanded {
			w.exceedExpansion(name)
		}
		switch child := w.child(name, header.Name); header.Typeflag {
		case tar.TypeSymlink:
			w.list(listed{name: child, target: header.Linkname, member: -1})
		case tar.TypeLink:
			w.listHardLink(child, header.Linkname)
		case tar.TypeReg, tar.TypeGNUSparse:
			if stored := storedInTar(header, stream, src); stored != nil {
				w.visit(child, stored, depth)
			} else {
				w.visitStream(child, entries, uint64(header.Size), depth)
			}
		}
	}
}

// storedInTar returns the contents that follow a header, or nil if they are not there in one piece.
func storedInTar(header *tar.Header, stream io.Reader, src source.Source) source.Source {
	isSparse := header.Typeflag == tar.TypeGNUSparse
	for key := range header.PAXRecords {
		isSparse = isSparse || strings.HasPrefix(key, "GNU.sparse.")
	}
	if src == nil || isSparse {
		return nil
	}
	offset, _ := stream.(io.Seeker).Seek(0, io.SeekCurrent)
	if !source.Holds(src, uint64(offset), uint64(header.Size)) {
		return nil
	}
	return source.Window(src, uint64(offset), uint64(header.Size))
}

func (w *walker) readZip(name string, src source.Source, depth int) {
	entries, err := zip.NewReader(source.Reader(src), int64(src.Size()))
	if err != nil {
		w.damaged(name, err)
		return
	}
	entries.RegisterDecompressor(zip.Deflate, flate.NewReader)
	entries.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	for _, entry := range entries.File {
		const encrypted = 1
		child := w.child(name, entry.Name)
		isLink := entry.Mode()&fs.ModeSymlink != 0
		if !entry.Mode().IsRegular() && !isLink {
			continue
		}
		offset, _ := entry.DataOffset()
		plain, err := entry.Open()
		switch {
		case entry.Flags&encrypted != 0:
			w.damaged(child, errors.New("it is encrypted"))
		case err != nil:
			w.damaged(child, err)
		case isLink:
			target, err := io.ReadAll(io.LimitReader(plain, maxPath))
			if err != nil {
				w.damaged(child, err)
			}
			w.list(listed{name: child, target: string(target), member: -1})
		case entry.Method == zip.Store && source.Holds(src, uint64(offset), entry.CompressedSize64):
			w.visit(child, source.Window(src, uint64(offset), entry.CompressedSize64), depth)
		default:
			w.visitStream(child, &expansion{w, child, plain}, entry.UncompressedSize64, depth)
		}
	}
}

// expansion counts decompressed bytes against their limit.
type expansion struct {
	walker *walker
	name   string
	plain  io.Reader
}

func (e *expansion) Read(p []byte) (int, error) {
	n, err := e.plain.Read(p)
	e.walker.expand(e.name, uint64(n))
	return n, err
}
