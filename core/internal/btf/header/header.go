// Package header writes the types of a BTF table as a C header, such as vmlinux.h. Every member gets the offset that it has in
// the table, by padding and packing where C's own rules would give another.
package header

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/internal/typegraph"
	"github.com/elfwright/elfwright/core/work"
)

// The guard and the macros have bpftool's names, since libbpf's headers and users' programs test for them.
const prologue = `#ifndef __VMLINUX_H__
#define __VMLINUX_H__

#if defined(__clang__) && defined(__bpf__) && !defined(BPF_NO_PRESERVE_ACCESS_INDEX)
#define __VMLINUX_H_RELOCATES__
#pragma clang attribute push (__attribute__((preserve_access_index)), apply_to = record)
#endif

`

const kfuncPrologue = `#ifndef __ksym
#define __ksym __attribute__((section(".ksyms")))
#endif
#ifndef __weak
#define __weak __attribute__((weak))
#endif
#ifndef __bpf_fastcall
#if __has_attribute(bpf_fastcall)
#define __bpf_fastcall __attribute__((bpf_fastcall))
#else
#define __bpf_fastcall
#endif
#endif

`

const epilogue = `#ifdef __VMLINUX_H_RELOCATES__
#pragma clang attribute pop
#endif

#endif /* __VMLINUX_H__ */
`

// Header is the plan of a header: what it declares, in which order, and under which names.
type Header struct {
	graph   *typegraph.Graph
	aligner typegraph.Aligner
	// declarations lists the structs and unions, which are all declared first so that any type may point to them.
	declarations []*typegraph.Type
	// definitions has each enum, typedef, struct and union after all that it needs.
	definitions []*typegraph.Type
	kfuncs      []kfunc
	names
}

type kfunc struct {
	name       string
	prototype  *typegraph.Type
	isFastcall bool
}

// New plans a header for some types and all that they need, or for every type if roots is nil.
func New(t *btf.Table, roots []btf.ID, env work.Env) (*Header, error) {
	h := &Header{graph: typegraph.FromBTF(t, nil).NewGraph(), names: newNames(t.End())}
	var p *planner
	if roots == nil {
		h.graph.MakeRoomForAll(env)
		env.Together("",
			func() { p = h.plan(nil, env.Meter) },
			func() { h.chooseOrdinary(h.graph.Source, func(btf.ID) bool { return true }) },
		)
	} else {
		p = h.plan(roots, env.Meter)
		h.chooseOrdinary(h.graph.Source, func(id btf.ID) bool { return p.state[id] != 0 })
	}
	if p.err != nil {
		return nil, p.err
	}
	// The threads below, and those that write, can share the graph once it is complete. The second fills the aligner for them.
	all, tagged := h.graph.Complete(), slices.Concat(h.declarations, p.enums)
	env.Together("", func() {
		slices.SortFunc(tagged, func(a, b *typegraph.Type) int { return cmp.Compare(a.ID, b.ID) })
		h.chooseTags(tagged, p.uses)
	}, func() {
		for _, t := range all {
			h.aligner.Of(t)
		}
	})
	return h, nil
}

// Write writes the header. A failed write aborts.
func (h *Header) Write(w io.Writer, env work.Env) {
	const perPiece = 256
	pieces := (len(h.definitions) + perPiece - 1) / perPiece
	env.Stream(w, "", pieces+2, func(_, piece int, b []byte) []byte {
		p := printer{h, b}
		switch piece {
		case 0:
			p.put(prologue)
			p.declareAll()
		case pieces + 1:
			p.declareKfuncs()
			p.put(epilogue)
		default:
			for _, t := range h.definitions[(piece-1)*perPiece : min(piece*perPiece, len(h.definitions))] {
				p.define(t)
			}
		}
		return p.b
	})
}

// Declaration spells a type as C would declare a name of it, on one line: the bodies of unnamed types are left out.
func Declaration(t *btf.Table, id btf.ID, name string) string {
	p := printer{Header: &Header{graph: typegraph.FromBTF(t, nil).NewGraph()}}
	p.declare(p.graph.At(typegraph.Place{ID: id}), name, oneLine)
	return string(p.b)
}

func (h *Header) errTooDeep(t *typegraph.Type) error {
	return fmt.Errorf("%s contains itself, or nests deeper than the limit, %d, so C cannot declare it",
		h.graph.Table.Label(t.ID), typegraph.MaxDepth)
}
