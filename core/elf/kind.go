package elf

import abi "debug/elf"

// RawBTF is the Kind of a file that has no ELF header, so that only its name, size and byte order are known.
const RawBTF = "raw BTF"

// Kind says in words what the file is, as in "shared library" or "kernel module".
func (f *File) Kind() string {
	dynamic := f.Dynamic()
	switch {
	case f.IsBare():
		return RawBTF
	case f.IsDebugFile():
		return "separate debug file"
	case f.IsObject() && f.Section(".debug_info.dwo") != nil && len(f.Loaded()) == 0:
		return "split DWARF file"
	case f.IsObject() && f.Section(".modinfo") != nil:
		return "kernel module"
	case f.IsObject():
		return "relocatable object"
	case f.Type == abi.ET_CORE:
		return "core dump"
	case f.Type == abi.ET_EXEC && f.Interpreter() == "":
		return "static executable"
	case f.Type == abi.ET_EXEC:
		return "executable"
	case f.Type != abi.ET_DYN:
		return "file of unknown type"
	case !dynamic.HasFlag(abi.DT_FLAGS_1, uint64(abi.DF_1_PIE)) && (f.Interpreter() == "" || dynamic.Has(abi.DT_SONAME)):
		return "shared library"
	case f.Interpreter() == "":
		return "static position-independent executable"
	}
	return "position-independent executable"
}

// HoldsOnlyDWARF is true of split DWARF, and of what dwz shares between files.
func (f *File) HoldsOnlyDWARF() (found bool) {
	for i := range f.Sections {
		if s := &f.Sections[i]; s.IsCode() {
			return false
		} else if s.IsDebug() {
			found = true
		}
	}
	return found
}
