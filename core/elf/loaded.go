package elf

import (
	abi "debug/elf"
	"slices"

	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

// OpenAsLoaded is Open without the section headers, which no loader reads: every table is the one that the dynamic tags name.
func OpenAsLoaded(src source.Source, env work.Env) (*File, error) {
	f := &File{Source: src, Env: env}
	if err := f.readHeader(); err != nil {
		return nil, err
	}
	f.readSegments()
	f.indexSegments()
	f.inferSections()
	f.indexSections()
	return f, nil
}

// ReadHeader reads the file header alone, without the extended counts.
func ReadHeader(src source.Source) (Header, error) {
	f := File{Source: src}
	err := f.readHeader()
	return f.Header, err
}

// IsProgram reports whether a linked file is started, and not loaded by another. A library may have an interpreter too, as libc has.
func (f *File) IsProgram() bool {
	d := f.Dynamic()
	return f.Type == abi.ET_EXEC || d.HasFlag(abi.DT_FLAGS_1, uint64(abi.DF_1_PIE)) || f.Interpreter() != "" && !d.Has(abi.DT_SONAME)
}

// IsMapped reports whether the file is a program or a library that a system can map. A separate debug file only has the segments of one.
func (f *File) IsMapped() bool {
	return (f.Type == abi.ET_EXEC || f.Type == abi.ET_DYN) && f.HasLoader() && !f.IsDebugFile()
}

// HasNote reports whether the file has a note of some owner and type.
func (f *File) HasNote(owner string, kind uint32) bool {
	notes, _ := f.Notes()
	return slices.ContainsFunc(notes, func(n Note) bool { return n.Owner == owner && n.Type == kind })
}

// Text returns the string that a tag such as DT_SONAME names, or "".
func (d *Dynamic) Text(tag abi.DynTag) string {
	if !d.Has(tag) {
		return ""
	}
	text, _ := d.String(d.valueOrZero(tag))
	return text
}

// Needed lists the libraries that DT_NEEDED names.
func (d *Dynamic) Needed() (names []string) {
	for _, entry := range d.Entries {
		if entry.Tag == abi.DT_NEEDED {
			name, _ := d.String(entry.Value)
			names = append(names, name)
		}
	}
	return names
}

// BindsNow reports whether the file asks for all its symbols to be bound as it is loaded.
func (d *Dynamic) BindsNow() bool {
	return d.Has(abi.DT_BIND_NOW) || d.HasFlag(abi.DT_FLAGS, uint64(abi.DF_BIND_NOW)) || d.HasFlag(abi.DT_FLAGS_1, uint64(abi.DF_1_NOW))
}

// HasTextRelocations reports whether the file asks the loader to write to its read-only segments.
func (d *Dynamic) HasTextRelocations() bool {
	return d.Has(abi.DT_TEXTREL) || d.HasFlag(abi.DT_FLAGS, uint64(abi.DF_TEXTREL))
}
