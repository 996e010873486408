// Package postlink speeds up a WebAssembly module that Go's linker has written, without changing what it does.
//
// Go wraps each function in one loop around one br_table, and makes every jump by setting a local and going round that loop.
// This lets a goroutine be resumed after any call, but an engine then sees no control flow: each jump is an indirect branch,
// and every local is live everywhere. Optimize recovers the control-flow graph, and writes it as blocks and loops.
//
// The conventions that it relies on are those of cmd/internal/obj/wasm. A function that departs from them stays as it is.
package postlink

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
)

const (
	header        = "\x00asm\x01\x00\x00\x00"
	customSection = 0
	codeSection   = 10
	// namesStart is how the section of names starts: with its own, and the id of the part that names functions.
	namesStart = "\x04name\x01"
)

// noReturn matches the runtime's functions that return only to unwind the stack. Go writes nothing after a call to one, so
// without this its code would seem to fall into whatever follows, and an engine would save the locals around each test for nil.
var noReturn = regexp.MustCompile(`^runtime\.(morestack(_noctxt)?|sigpanic|gopanic|goPanic(Index|Slice)\w*|` +
	`panic(divide|overflow|shift|dottype[EI]|nildottype|wrap|makeslice(len|cap)|unsafe(slice|string)(len|nilptr)|rangestate))$`)

// Result is a module whose functions have been rewritten.
type Result struct {
	Module []byte
	// Names is the module's section of names, which profilers read if it is appended to Module.
	Names []byte
	// Rewritten of so many Functions have changed.
	Rewritten, Functions int
}

type section struct {
	id       byte
	contents []byte
}

func (s section) isNames() bool {
	return s.id == customSection && bytes.HasPrefix(s.contents, []byte(namesStart))
}

// Optimize rewrites a module that was linked without -s.
func Optimize(module []byte) (*Result, error) {
	sections, err := readSections(module)
	if err != nil {
		return nil, err
	}
	names := slices.IndexFunc(sections, section.isNames)
	if names < 0 {
		return nil, errors.New("the module's functions have no names")
	}
	result := &Result{Module: []byte(header)}
	for _, s := range sections {
		if s.id == codeSection {
			if s.contents, err = result.optimizeCode(s.contents, findNoReturn(sections[names])); err != nil {
				return nil, err
			}
		}
		if encoded := appendVector([]byte{s.id}, s.contents); s.isNames() {
			result.Names = encoded
		} else {
			result.Module = append(result.Module, encoded...)
		}
	}
	return result, nil
}

func readSections(module []byte) (sections []section, err error) {
	rest, isModule := bytes.CutPrefix(module, []byte(header))
	if !isModule {
		return nil, errors.New("it is not a WebAssembly module")
	}
	r := reader{rest: rest}
	for r.hasMore() {
		sections = append(sections, section{r.byte(), r.vector()})
	}
	return sections, r.err
}

// findNoReturn returns a set of function indexes.
func findNoReturn(names section) map[uint64]bool {
	found, r := map[uint64]bool{}, reader{rest: names.contents[len(namesStart):]}
	r = reader{rest: r.vector()}
	for r.number(); r.hasMore(); {
		if index, name := r.number(), r.vector(); noReturn.Match(name) {
			found[index] = true
		}
	}
	return found
}

func (result *Result) optimizeCode(code []byte, neverReturns map[uint64]bool) ([]byte, error) {
	r := reader{rest: code}
	out := binary.AppendUvarint(nil, r.number())
	for ; r.hasMore(); result.Functions++ {
		body := r.vector()
		decoded, err := decodeBody(body)
		if err != nil {
			return nil, fmt.Errorf("function %d: %w", result.Functions, err)
		}
		if f := recoverGraph(decoded, neverReturns); f != nil {
			if top := nest(f.blocks); top != nil {
				result.Rewritten++
				body = f.encode(top)
			}
		}
		out = appendVector(out, body)
	}
	return out, r.err
}

func appendVector(out, contents []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(contents))), contents...)
}
