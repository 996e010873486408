package elf

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Back-references let a short name expand exponentially, so output stops at
// 2^16 bytes. The demangler recurses, so longer input is left as it is.
const (
	maxDemangledBits = 16
	maxMangledLength = 1 << 15
)

// Demangle returns the source spelling of a C++ or Rust name, and any other name unchanged.
func Demangle(name string) string {
	if !strings.HasPrefix(name, "_Z") && !strings.HasPrefix(name, "_R") || len(name) > maxMangledLength {
		return name
	}
	bare, _, _ := strings.Cut(name, "@")
	return demangle.Filter(bare, demangle.MaxLength(maxDemangledBits)) + name[len(bare):]
}
