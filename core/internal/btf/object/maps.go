package object

import (
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/btf"
)

// Map is one that the object defines in .maps, or that libbpf makes for a section of global variables.
type Map struct {
	Name string
	// Type is a BPF_MAP_TYPE_ code.
	Type uint32
	// Key and Value are 0 where the definition gives only a size.
	Key, Value                            btf.ID
	KeySize, ValueSize, MaxEntries, Flags uint32
	IsPinned                              bool
}

const arrayMap = 2

// TypeName spells the type as bpftool does.
func (m *Map) TypeName() string {
	names := strings.Fields(`unspec hash array prog_array perf_event_array percpu_hash percpu_array stack_trace cgroup_array
		lru_hash lru_percpu_hash lpm_trie array_of_maps hash_of_maps devmap sockmap cpumap xskmap sockhash cgroup_storage
		reuseport_sockarray percpu_cgroup_storage queue stack sk_storage devmap_hash struct_ops ringbuf inode_storage
		task_storage bloom_filter user_ringbuf cgrp_storage arena insn_array`)
	if uint64(m.Type) < uint64(len(names)) {
		return names[m.Type]
	}
	return strconv.FormatUint(uint64(m.Type), 10)
}

func (o *Object) readMaps() {
	names, variables := o.entriesOf(".maps")
	for _, name := range names {
		if _, definition := o.Table.Underlying(o.Table.Type(variables[name]).Target()); definition.Kind() == btf.Struct {
			o.Maps = append(o.Maps, o.readMap(name, definition))
		}
	}
	for _, s := range o.File.Loaded() {
		if family, _, _ := strings.Cut(strings.TrimPrefix(s.Name, "."), "."); family == "data" || family == "rodata" || family == "bss" {
			o.Maps = append(o.Maps, Map{Name: s.Name, Type: arrayMap, KeySize: 4, ValueSize: uint32(s.StoredSize), MaxEntries: 1})
		}
	}
}

// readMap undoes libbpf's macros. __uint(name, n) declares a pointer to an array of n elements, and __type(name, T) a pointer to T.
func (o *Object) readMap(name string, definition btf.Type) Map {
	t, m := o.Table, Map{Name: name}
	for i := range definition.Len() {
		member := definition.Member(i)
		_, pointer := t.Underlying(member.Type)
		if pointer.Kind() != btf.Pointer {
			continue
		}
		var number uint32
		if array := t.Type(pointer.Target()); array.Kind() == btf.Array {
			number = array.Count()
		}
		switch size, _ := t.SizeOf(pointer.Target()); t.String(member.Name) {
		case "type":
			m.Type = number
		case "max_entries":
			m.MaxEntries = number
		case "map_flags":
			m.Flags = number
		case "key_size":
			m.KeySize = number
		case "value_size":
			m.ValueSize = number
		case "pinning":
			m.IsPinned = number != 0
		case "key":
			m.Key, m.KeySize = pointer.Target(), uint32(size)
		case "value":
			m.Value, m.ValueSize = pointer.Target(), uint32(size)
		}
	}
	return m
}
