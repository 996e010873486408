package elf

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	"github.com/elfwright/elfwright/core/source"
)

// NotELF is the error for a file of another kind.
type NotELF struct {
	// Kind completes "it is ...".
	Kind string
}

func (e *NotELF) Error() string { return "not an ELF file: it is " + e.Kind }

var otherFormats = []struct{ magic, kind string }{
	{"MZ", "a Windows PE or DOS executable"},
	{"\x64\x86", "a Windows COFF object"},
	{"\xfe\xed\xfa\xce", "a Mach-O file"},
	{"\xfe\xed\xfa\xcf", "a Mach-O file"},
	{"\xce\xfa\xed\xfe", "a Mach-O file"},
	{"\xcf\xfa\xed\xfe", "a Mach-O file"},
	{"\xca\xfe\xba\xbe\x00\x00\x00", "a universal Mach-O file or a Java class"},
	{"BC\xc0\xde", "LLVM bitcode, as -flto makes; compile without it, or link first"},
	{"\xde\xc0\x17\x0b", "LLVM bitcode, as -flto makes; compile without it, or link first"},
	{"\x00asm", "a WebAssembly module"},
	{"\x9f\xeb\x01", "raw BTF"},
	{"\xeb\x9f\x01", "raw BTF"},
	{"BZh", "compressed with bzip2; decompress it first"},
	{"7z\xbc\xaf", "a 7-Zip archive; extract it first"},
	{"\xed\xab\xee\xdb", "an RPM package; extract it first"},
	{"version https://git-lfs", "a Git LFS pointer, not the file itself"},
	{"/* GNU ld script", "a text file, a linker script that names the real library"},
	{"#!", "a text file, a script"},
}

// Describe says what a file that is not ELF appears to be.
func Describe(src source.Source) string {
	head := source.Head(src, 512)
	if len(head) == 0 {
		return "empty"
	}
	for _, format := range otherFormats {
		if bytes.HasPrefix(head, []byte(format.magic)) {
			return format.kind
		}
	}
	if at := bytes.Index(head, []byte(Magic)); at > 0 {
		return fmt.Sprintf("something that has %d bytes before an ELF header; remove them", at)
	}
	if !strings.ContainsFunc(string(head), func(r rune) bool { return r < ' ' && !unicode.IsSpace(r) }) {
		return "a text file"
	}
	return fmt.Sprintf("data that starts with % x, not 7f 45 4c 46", head[:min(4, len(head))])
}
