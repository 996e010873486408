package compare

import (
	"bytes"
	abi "debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
)

func permissions(flags abi.ProgFlag) string {
	return string([]byte{"-r"[flags>>2&1], "-w"[flags>>1&1], "-x"[flags&1]})
}

// checkSegments compares how the loader maps and protects the two files.
func (c *comparison) checkSegments(out *finding.Collector) {
	c.checkPermissions(out)
	c.checkProtections(out)
	c.checkArrays(out)
	c.checkSettings(out)
	if was, is := c.old.ELF.Section(".sframe"), c.new.ELF.Section(".sframe"); was != nil && is != nil && !c.sameCode && bytes.Equal(was.Bytes(), is.Bytes()) {
		out.Addf(lostExtra, "frames", ".sframe", "is unchanged, though code has moved")
	}
}

func (c *comparison) checkPermissions(out *finding.Collector) {
	for _, s := range c.old.ELF.Loaded() {
		was := c.old.loadAt(s.Addr)
		if was == nil || s.StoredSize == 0 || !s.IsCode() && !isProgramData(s) || s.IsTLS() {
			continue
		}
		for address := s.Addr; address < s.End(); {
			is := c.new.loadAt(address)
			if is == nil {
				if !s.IsCode() { // what became of the code is known from the walks
					out.Addf(changedSegment, "mapping", s.Label, "is not mapped from %#x on", address)
				}
				break
			} else if is.Flags != was.Flags {
				out.Addf(changedSegment, "permissions", s.Label, "is mapped %s at %#x, and was %s", permissions(is.Flags), address, permissions(was.Flags))
				break
			}
			address = max(is.Addr+is.MemorySize, address+1)
		}
	}
	isOpen := func(l load) bool { return l.Flags&(abi.PF_W|abi.PF_X) == abi.PF_W|abi.PF_X }
	if i := slices.IndexFunc(c.new.loads, isOpen); i >= 0 && !slices.ContainsFunc(c.old.loads, isOpen) {
		out.Addf(changedSegment, "permissions", fmt.Sprintf("segment %d", c.new.loads[i].Index), "is writable and executable, and none of the original's is")
	}
}

func (c *comparison) checkProtections(out *finding.Collector) {
	before, after := c.old.ELF, c.new.ELF
	for _, kind := range []abi.ProgType{abi.PT_GNU_STACK, abi.PT_GNU_RELRO, abi.PT_TLS, abi.PT_GNU_PROPERTY, abi.PT_DYNAMIC, abi.PT_INTERP} {
		was, is, name := before.Segment(kind), after.Segment(kind), "PT_"+elf.SegmentTypeName(before.Machine, kind)
		switch {
		case was == nil:
		case is == nil:
			out.Addf(changedSegment, name, name, "is missing")
		case kind == abi.PT_GNU_STACK && (is.Flags != was.Flags || is.MemorySize != was.MemorySize):
			out.Addf(changedSegment, name, name, "asks for a stack that is %s, of size %#x; the original's is %s, of size %#x", permissions(is.Flags), is.MemorySize, permissions(was.Flags), was.MemorySize)
		case kind == abi.PT_GNU_RELRO && !sameProtection(before, was, is),
			kind == abi.PT_TLS && (is.Addr != was.Addr || is.FileSize != was.FileSize || is.MemorySize != was.MemorySize || is.Align != was.Align):
			out.Addf(changedSegment, name, name, "has %#x bytes at %#x, and had %#x at %#x", is.MemorySize, is.Addr, was.MemorySize, was.Addr)
		}
	}
	if was, is := properties(before), properties(after); !slices.Equal(was, is) {
		out.Addf(changedSegment, "properties", "the GNU properties", "are %#x, and were %#x", is, was)
	}
}

// sameProtection reports whether two PT_GNU_RELRO segments cover the same data.
func sameProtection(original *elf.File, was, is *elf.Segment) bool {
	const smallestPage = 4096
	return (was.Addr+was.MemorySize)/smallestPage == (is.Addr+is.MemorySize)/smallestPage &&
		!slices.ContainsFunc(original.Loaded(), func(s *elf.Section) bool {
			return isProgramData(s) && !s.IsTLS() && was.Contains(s.Addr, 1) != is.Contains(s.Addr, 1)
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
func (c *comparison) checkArrays(out *finding.Collector) {
	for _, tag := range []abi.DynTag{
		abi.DT_PREINIT_ARRAY, abi.DT_PREINIT_ARRAYSZ, abi.DT_INIT_ARRAY, abi.DT_INIT_ARRAYSZ, abi.DT_FINI_ARRAY, abi.DT_FINI_ARRAYSZ, abi.DT_PLTGOT,
	} {
		was, _ := c.old.ELF.Dynamic().Value(tag)
		if is, _ := c.new.ELF.Dynamic().Value(tag); is != was {
			out.Addf(changedLinkage, "dynamic tags", elf.TagName(c.old.ELF.Machine, tag), "is %#x, and was %#x", is, was)
		}
	}
}

func (c *comparison) checkSettings(out *finding.Collector) {
	before, after := c.old.ELF, c.new.ELF
	if was, is := before.Interpreter(), after.Interpreter(); was != is {
		out.Addf(changedSetting, "", "the interpreter", "is %q, and was %q", is, was)
	}
	for _, tag := range []abi.DynTag{abi.DT_NEEDED, abi.DT_SONAME, abi.DT_RPATH, abi.DT_RUNPATH, abi.DT_FLAGS, abi.DT_FLAGS_1, abi.DT_BIND_NOW} {
		if was, is := setting(before, tag), setting(after, tag); was != is {
			out.Addf(changedSetting, "", elf.TagName(before.Machine, tag), "is %s, and was %s", is, was)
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
