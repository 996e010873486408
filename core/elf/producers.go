package elf

import (
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// maxProducers bounds a list that is normally two or three long.
const maxProducers = 32

// Producers returns the distinct compilers and linkers that .comment names, and the version of Go.
func (f *File) Producers() []string {
	producers := []string{}
	if version := f.goVersion(); version != "" {
		producers = append(producers, version)
	}
	if s := f.Section(".comment"); s != nil {
		for name := range strings.SplitSeq(cursor.Borrow(s.Bytes()), "\x00") {
			if name != "" && len(producers) < maxProducers && !slices.Contains(producers, name) {
				producers = append(producers, name)
			}
		}
	}
	return producers
}

// goVersion reads what Go 1.18 and later put after the header of their build information.
func (f *File) goVersion() string {
	const flagsOffset, isInline, headerSize = 15, 2, 32
	s := f.Section(".go.buildinfo")
	if s == nil || len(s.Bytes()) < headerSize || s.Bytes()[flagsOffset]&isInline == 0 {
		return ""
	}
	c := cursor.New(s.Label, s.Bytes()[headerSize:], f.Order)
	return cursor.Borrow(c.Bytes(c.ULEB()))
}
