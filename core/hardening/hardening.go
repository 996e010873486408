// Package hardening says which protections a linked file has, and which risks it runs.
package hardening

import (
	abi "debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
)

// State is how a file stands with one protection.
type State string

// The states. Only Risk is reported by a check: a protection that is merely absent is the builder's choice.
const (
	Present State = "yes"
	Partial State = "partial"
	Absent  State = "no"
	Risk    State = "risk"
	// Unknown means that the file does not show it.
	Unknown State = "unknown"
)

// Protection is a row of the table.
type Protection struct {
	Name   string `json:"name"`
	State  State  `json:"state"`
	Detail string `json:"detail"`
}

// Table returns the protections that apply to a file's machine. It is empty for a file that no system maps.
func Table(f *elf.File) (rows []Protection) {
	if !f.IsMapped() {
		return nil
	}
	add := func(name string, judge func(*elf.File) (State, string)) {
		state, detail := judge(f)
		rows = append(rows, Protection{name, state, detail})
	}
	add("Position-independent", positionIndependence)
	add("RELRO", relro)
	add("Non-executable stack", stack)
	add("Read-only code", readOnlyCode)
	add("No text relocations", textRelocations)
	add("Safe search paths", searchPaths)
	calls := callsOf(f)
	add("Stack canaries", calls.canaries)
	add("Fortified calls", calls.fortification)
	switch f.Machine {
	case abi.EM_X86_64, abi.EM_386:
		add("Indirect branch tracking", marked(elf.PropertyX86Features, 0, "-fcf-protection"))
		add("Shadow stack", marked(elf.PropertyX86Features, 1, "-fcf-protection"))
	case abi.EM_AARCH64:
		add("Branch target identification", marked(elf.PropertyAArch64Features, 0, "-mbranch-protection=standard"))
		add("Return address signing", marked(elf.PropertyAArch64Features, 1, "-mbranch-protection=standard"))
	}
	add("Page sizes", pageSizes)
	return rows
}

func positionIndependence(f *elf.File) (State, string) {
	switch {
	case f.Type == abi.ET_EXEC:
		return Absent, "it always loads at one address; build with -fPIE -pie"
	case f.IsProgram():
		return Present, "PIE"
	}
	return Present, "shared library"
}

func relro(f *elf.File) (State, string) {
	dynamic := f.Dynamic()
	lazySlots, _ := dynamic.Value(abi.DT_PLTRELSZ)
	switch {
	case f.Segment(abi.PT_GNU_RELRO) == nil:
		return Absent, "relocated data stays writable; link with -z relro -z now"
	case dynamic.BindsNow() || lazySlots == 0 && len(dynamic.Needed()) > 0:
		return Present, "full"
	}
	return Partial, "the PLT's slots stay writable; link with -z now"
}

func stack(f *elf.File) (State, string) {
	switch reason := whyStackIsExecutable(f); {
	case reason != "" && kernelRunsCodeOnStack(f):
		return Absent, reason + "; this machine's compilers ask for that, since older kernels run code there"
	case reason != "":
		return Risk, reason
	case f.Segment(abi.PT_GNU_STACK) == nil:
		return Present, "by this machine's default"
	}
	return Present, "PT_GNU_STACK"
}

// StackRisk says why a file gets an executable stack that it could do without, or returns "".
func StackRisk(f *elf.File) string {
	if kernelRunsCodeOnStack(f) {
		return ""
	}
	return whyStackIsExecutable(f)
}

func whyStackIsExecutable(f *elf.File) string {
	switch s := f.Segment(abi.PT_GNU_STACK); {
	case s != nil && s.Flags&abi.PF_X != 0:
		return "PT_GNU_STACK is executable"
	case s == nil && hasExecutableStackByDefault(f):
		return "there is no PT_GNU_STACK, and on this machine that means an executable stack"
	}
	return ""
}

// kernelRunsCodeOnStack holds where every file of a distribution asks for an executable stack. Linux ran emulated delay slots there
// on MIPS until 4.8, and signal trampolines on PA-RISC until 5.18.
func kernelRunsCodeOnStack(f *elf.File) bool {
	return f.Machine == abi.EM_MIPS || f.Machine == abi.EM_PARISC
}

// hasExecutableStackByDefault follows glibc's DEFAULT_STACK_PERMS. Ports that are younger than the header need no such default.
func hasExecutableStackByDefault(f *elf.File) bool {
	isLinux := f.OSABI == abi.ELFOSABI_NONE || f.OSABI == abi.ELFOSABI_LINUX
	return isLinux && slices.Contains([]abi.Machine{abi.EM_X86_64, abi.EM_386, abi.EM_ARM, abi.EM_PPC, abi.EM_S390, abi.EM_MIPS}, f.Machine)
}

// WritableCode returns the loadable segments that are both writable and executable, unless the ABI leaves no choice.
func WritableCode(f *elf.File) []elf.Segment {
	return slices.DeleteFunc(slices.Clone(f.Segments), func(s elf.Segment) bool { return !isWritableCode(s) || isWritablePLT(f, &s) })
}

func isWritableCode(s elf.Segment) bool {
	return s.Type == abi.PT_LOAD && s.MemorySize > 0 && s.Flags&abi.PF_W != 0 && s.Flags&abi.PF_X != 0
}

// isWritablePLT reports whether a segment is executable only for the PLT, on a machine whose loader writes to that.
func isWritablePLT(f *elf.File, segment *elf.Segment) bool {
	isOtherCode := func(s *elf.Section) bool { return s.IsCode() && !s.Inferred && s.Name != ".plt" && s.Name != ".iplt" }
	return slices.Contains([]abi.Machine{abi.EM_PARISC, abi.EM_SPARC, abi.EM_SPARC32PLUS, abi.EM_SPARCV9}, f.Machine) &&
		!slices.ContainsFunc(f.SectionsIn(segment), isOtherCode)
}

func readOnlyCode(f *elf.File) (State, string) {
	if segments := WritableCode(f); len(segments) > 0 {
		return Risk, fmt.Sprintf("segment %d is writable and executable", segments[0].Index)
	} else if slices.ContainsFunc(f.Segments, isWritableCode) {
		return Partial, "this machine's ABI makes the PLT writable and executable"
	}
	return Present, "no segment is writable and executable"
}

func textRelocations(f *elf.File) (State, string) {
	if f.Dynamic().HasTextRelocations() {
		return Risk, "DT_TEXTREL makes the loader write to the code"
	}
	return Present, "no DT_TEXTREL"
}

// marked judges by a bit of a GNU property, which the linker sets only if every object has it.
func marked(property uint32, bit int, flag string) func(*elf.File) (State, string) {
	return func(f *elf.File) (State, string) {
		if f.Property(property)>>bit&1 != 0 {
			return Present, "marked in the property note"
		}
		return Absent, "not marked; every object, start files too, must be built with " + flag
	}
}

// calls holds the names of the functions that a file imports or, if it is static, contains.
type calls struct {
	names    map[string]bool
	isStatic bool
}

func callsOf(f *elf.File) calls {
	c, symbols := calls{map[string]bool{}, len(f.Dynamic().Needed()) == 0 && f.IsProgram()}, f.DynamicSymbols()
	if c.isStatic {
		symbols = f.Symbols()
	}
	for i := 1; i < symbols.Len(); i++ {
		if s := symbols.At(i); s.IsUndefined() != c.isStatic {
			c.names[symbols.Name(&s)] = true
		}
	}
	return c
}

const ofStaticFile = "in a static file, the C library has these however the rest was built"

func (c calls) canaries(*elf.File) (State, string) {
	switch has := c.names["__stack_chk_fail"] || c.names["__stack_chk_guard"] || c.names["__stack_chk_fail_local"]; {
	case c.isStatic && len(c.names) == 0:
		return Unknown, "it is static and has no symbols"
	case c.isStatic && has:
		return Unknown, ofStaticFile
	case has:
		return Present, "it calls __stack_chk_fail"
	}
	return Absent, "it never calls __stack_chk_fail; build with -fstack-protector-strong"
}

// fortifiable lists the commoner functions for which _FORTIFY_SOURCE has a checked form.
const fortifiable = "memcpy memmove memset mempcpy strcpy stpcpy strncpy strcat strncat sprintf snprintf vsprintf vsnprintf printf" +
	" fprintf vprintf vfprintf asprintf gets fgets fread read pread readlink getcwd realpath recv recvfrom wcscpy wcsncpy syslog"

func (c calls) fortification(f *elf.File) (State, string) {
	checked, plain := 0, 0
	for name := range c.names {
		if strings.HasPrefix(name, "__") && strings.HasSuffix(name, "_chk") {
			checked++
		}
	}
	for name := range strings.FieldsSeq(fortifiable) {
		if c.names[name] {
			plain++
		}
	}
	switch {
	case c.isStatic:
		return Unknown, "it is static, so its own calls cannot be distinguished from its C library's"
	case checked > 0:
		return Present, fmt.Sprintf("checked functions: %d; unchecked ones that have a checked form: %d", checked, plain)
	case plain == 0:
		return Unknown, "it calls none of the usual functions that have a checked form"
	case strings.Contains(f.Interpreter(), "ld-musl"):
		return Unknown, "with musl the checks are inlined, and leave no trace"
	}
	return Absent, fmt.Sprintf("unchecked functions that have a checked form: %d; build with -O2 -D_FORTIFY_SOURCE=2", plain)
}
