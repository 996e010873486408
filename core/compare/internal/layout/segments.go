package layout

import (
	"bytes"
	abi "debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/pairing"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
)

func permissions(flags abi.ProgFlag) string {
	return string([]byte{"-r"[flags>>2&1], "-w"[flags>>1&1], "-x"[flags&1]})
}

// CheckSegments compares how the loader maps and protects the two files.
func CheckSegments(c *pairing.Pairs, out *finding.Collector) {
	checkPermissions(c.Files, out)
	checkProtections(c.Files, out)
	checkArrays(c.Files, out)
	checkSettings(c.Files, out)
	was, is := c.Old.ELF.Section(".sframe"), c.New.ELF.Section(".sframe")
	if was != nil && is != nil && !c.SameCode && bytes.Equal(was.Bytes(), is.Bytes()) {
		out.Addf(fault.LostTracing, "frames", ".sframe", "is unchanged, though code has moved")
	}
}

func checkPermissions(c *image.Files, out *finding.Collector) {
	for _, s := range c.Old.ELF.Loaded() {
		was := c.Old.LoadAt(s.Addr)
		if was == nil || s.StoredSize == 0 || !s.IsCode() && !image.IsProgramData(s) || s.IsTLS() {
			continue
		}
		for address := s.Addr; address < s.End(); {
			is := c.New.LoadAt(address)
			if is == nil {
				if !s.IsCode() { // The walks tell what became of the code.
					out.Addf(fault.ChangedSegment, "mapping", s.Label, "is not mapped from %#x on", address)
				}
				break
			} else if is.Flags != was.Flags {
				out.Addf(fault.ChangedSegment, "permissions", s.Label, "is mapped %s at %#x, and was %s",
					permissions(is.Flags), address, permissions(was.Flags))
				break
			}
			address = max(is.Addr+is.MemorySize, address+1)
		}
	}
	isOpen := func(l image.Load) bool { return l.Flags&(abi.PF_W|abi.PF_X) == abi.PF_W|abi.PF_X }
	if i := slices.IndexFunc(c.New.Loads, isOpen); i >= 0 && !slices.ContainsFunc(c.Old.Loads, isOpen) {
		out.Addf(fault.ChangedSegment, "permissions", fmt.Sprintf("segment %d", c.New.Loads[i].Index),
			"is writable and executable, and none of the original's is")
	}
}

func checkProtections(c *image.Files, out *finding.Collector) {
	before, after := c.Old.ELF, c.New.ELF
	kinds := []abi.ProgType{abi.PT_GNU_STACK, abi.PT_GNU_RELRO, abi.PT_TLS, abi.PT_GNU_PROPERTY, abi.PT_DYNAMIC, abi.PT_INTERP}
	for _, kind := range kinds {
		was, is, name := before.Segment(kind), after.Segment(kind), "PT_"+elf.SegmentTypeName(before.Machine, kind)
		switch {
		case was == nil:
		case is == nil:
			out.Addf(fault.ChangedSegment, name, name, "is missing")
		case kind == abi.PT_GNU_STACK && (is.Flags != was.Flags || is.MemorySize != was.MemorySize):
			out.Addf(fault.ChangedSegment, name, name, "asks for a stack that is %s, of size %#x; the original's is %s, of size %#x",
				permissions(is.Flags), is.MemorySize, permissions(was.Flags), was.MemorySize)
		case kind == abi.PT_GNU_RELRO && !sameProtection(before, was, is),
			kind == abi.PT_TLS && !sameImage(was, is):
			out.Addf(fault.ChangedSegment, name, name, "has %#x bytes at %#x, and had %#x at %#x",
				is.MemorySize, is.Addr, was.MemorySize, was.Addr)
		}
	}
	if was, is := properties(before), properties(after); !slices.Equal(was, is) {
		out.Addf(fault.ChangedSegment, "properties", "the GNU properties", "are %#x, and were %#x", is, was)
	}
}

func sameImage(was, is *elf.Segment) bool {
	return is.Addr == was.Addr && is.FileSize == was.FileSize && is.MemorySize == was.MemorySize && is.Align == was.Align
}

// sameProtection reports whether two PT_GNU_RELRO segments cover the same data.
func sameProtection(original *elf.File, was, is *elf.Segment) bool {
	const smallestPage = 4096
	return (was.Addr+was.MemorySize)/smallestPage == (is.Addr+is.MemorySize)/smallestPage &&
		!slices.ContainsFunc(original.Loaded(), func(s *elf.Section) bool {
			return image.IsProgramData(s) && !s.IsTLS() && was.Contains(s.Addr, 1) != is.Contains(s.Addr, 1)
		})
}

func properties(f *elf.File) (all []elf.Property) {
	notes, _ := f.Notes()
	for _, n := range notes {
		all = append(all, f.Properties(n)...)
	}
	return all
}

// checkArrays makes sure that the loader reads the same initialisers and the same GOT.
func checkArrays(c *image.Files, out *finding.Collector) {
	for _, tag := range []abi.DynTag{
		abi.DT_PREINIT_ARRAY, abi.DT_PREINIT_ARRAYSZ, abi.DT_INIT_ARRAY, abi.DT_INIT_ARRAYSZ,
		abi.DT_FINI_ARRAY, abi.DT_FINI_ARRAYSZ, abi.DT_PLTGOT,
	} {
		was, _ := c.Old.ELF.Dynamic().Value(tag)
		if is, _ := c.New.ELF.Dynamic().Value(tag); is != was {
			out.Addf(fault.ChangedLinkage, "dynamic tags", elf.TagName(c.Old.ELF.Machine, tag), "is %#x, and was %#x", is, was)
		}
	}
}

func checkSettings(c *image.Files, out *finding.Collector) {
	before, after := c.Old.ELF, c.New.ELF
	if was, is := before.Interpreter(), after.Interpreter(); was != is {
		out.Addf(fault.ChangedSetting, "", "the interpreter", "is %q, and was %q", is, was)
	}
	tags := []abi.DynTag{abi.DT_NEEDED, abi.DT_SONAME, abi.DT_RPATH, abi.DT_RUNPATH, abi.DT_FLAGS, abi.DT_FLAGS_1, abi.DT_BIND_NOW}
	for _, tag := range tags {
		if was, is := setting(before, tag), setting(after, tag); was != is {
			out.Addf(fault.ChangedSetting, "", elf.TagName(before.Machine, tag), "is %s, and was %s", is, was)
		}
	}
}

func setting(f *elf.File, tag abi.DynTag) string {
	var values []string
	for _, e := range f.Dynamic().Entries {
		if e.Tag != tag {
			continue
		} else if text, ok := f.Dynamic().String(e.Value); ok && e.NamesString() {
			values = append(values, fmt.Sprintf("%q", text))
		} else {
			values = append(values, fmt.Sprintf("%#x", e.Value))
		}
	}
	if values == nil {
		return "absent"
	}
	return strings.Join(values, ", ")
}
