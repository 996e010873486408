// Package hardeningrules reports the risks that package hardening finds.
package hardeningrules

import (
	abi "debug/elf"
	"fmt"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/hardening"
	"github.com/elfwright/elfwright/core/program"
)

// Rules lists this package's rules.
var Rules finding.Catalog

var (
	executableStack = Rules.Define(finding.Rule{
		ID: "hazard/executable-stack", Severity: finding.Warning,
		Expected: "The file asks for a stack that is not executable.",
		Effect: "Every thread's stack is executable, in any process that loads it. SELinux, and dlopen since" +
			" glibc 2.41, refuse such a library.",
		Origin: "An assembly file without a .note.GNU-stack section, -z execstack, or the address of a nested function.",
		Remedy: "Assemble with -Wa,--noexecstack, or link with -z noexecstack if no nested function needs it.",
	})
	writableCode = Rules.Define(finding.Rule{
		ID: "hazard/writable-code", Severity: finding.Warning,
		Expected: "No loadable segment is both writable and executable.",
		Effect:   "A stray write can change code. Android and SELinux refuse the file.",
		Origin:   "A section with the flags \"awx\", the linker's -N, or a linker script that puts code and data together.",
		Remedy:   "Keep code and data in sections of their own, and generate code in memory that is mapped for it.",
	})
	unsafePath = Rules.Define(finding.Rule{
		ID: "hazard/search-path", Severity: finding.Warning,
		Expected: "Every library search path is absolute or starts with $ORIGIN, and is not a temporary directory.",
		Effect:   "Anyone who can write to that directory, or to the program's working directory, can run code in the program.",
		Origin:   "An unset variable in -rpath, a $ORIGIN that the shell or make expanded, or a build directory's path.",
		Remedy:   "Link with -Wl,-rpath,'$ORIGIN/...', or set the path with patchelf --set-rpath.",
	})
	smallPages = Rules.Define(finding.Rule{
		ID: "hazard/page-size", Severity: finding.Warning,
		Expected: "The segments can be mapped with every page size that is common on this machine: 16 KiB for Android, and up to 64 KiB " +
			"for Linux.",
		Effect: "Systems with larger pages refuse the file, or crash in it.",
		Origin: "-z max-page-size=4096, an Android NDK before r28, or a patcher that assumed small pages.",
		Remedy: "Link with -z max-page-size=65536, or 16384 for Android.",
	})
)

// Check runs the rules.
func Check(p *program.Program, c *finding.Collector) {
	f := p.ELF
	if !f.IsMapped() || len(f.Damage) > 0 {
		return
	}
	if risk := hardening.StackRisk(f); risk != "" {
		c.Addf(executableStack, "", "program headers", "%s", risk)
	}
	for _, segment := range hardening.WritableCode(f) {
		c.Add(writableCode, "", func() finding.Place {
			return finding.Place{Where: fmt.Sprintf("segment %d", segment.Index),
				Detail: "it is writable and executable" + codeIn(f, &segment)}
		})
	}
	for _, unsafe := range hardening.UnsafePaths(f) {
		c.Addf(unsafePath, unsafe.Kind, unsafe.Tag.String(), "%s", unsafe.Detail)
	}
	if risk := hardening.PageRisk(f); risk != "" {
		c.Addf(smallPages, "", "program headers", "%s", risk)
	}
	c.Examined("hazard", "the stack, segments and search paths")
}

// codeIn names the sections that make a writable segment executable.
func codeIn(f *elf.File, segment *elf.Segment) string {
	const shown = 3
	var both, code []string
	for _, s := range f.SectionsIn(segment) {
		if s.IsCode() && s.Flags&abi.SHF_WRITE != 0 {
			both = append(both, s.Label)
		} else if s.IsCode() {
			code = append(code, s.Label)
		}
	}
	if len(both) > 0 {
		return ", because " + strings.Join(both[:min(len(both), shown)], ", ") + " is both"
	} else if len(code) > 0 {
		return ", because it holds " + code[0] + " together with data"
	}
	return ""
}
