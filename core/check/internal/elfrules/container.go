package elfrules

import (
	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/finding"
)

// Unreadable is reported whichever families were chosen, since it hides a file from all of them.
var Unreadable = Rules.Define(finding.Rule{
	ID: "elf/unreadable-member", Severity: finding.Error,
	Expected: "Every entry of an archive can be unpacked, and every ELF member has a usable header.",
	Effect:   "A linker or an unpacker fails here, and what could not be read has not been checked.",
	Origin:   "An interrupted download or copy, or a build that stopped while writing the archive.",
	Remedy:   "Fetch or build the archive again.",
})

// CheckContainer reports what could not be unpacked.
func CheckContainer(contents *archive.Contents, c *finding.Collector) {
	for _, err := range contents.Damage {
		Report(c, Unreadable, "", err)
	}
}
