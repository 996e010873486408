package profile

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

// quoteYAML returns a name as a scalar. Single quotes have no way to spell a control character.
func quoteYAML(name string) string {
	plain := strings.Map(func(c rune) rune {
		if c < ' ' || c == 0x7f {
			return '?'
		}
		return c
	}, name)
	return "'" + strings.ReplaceAll(plain, "'", "''") + "'"
}

// IsYAML reports whether the profile counts blocks, as BOLT's YAML does, and has no Records.
func (p *Profile) IsYAML() bool { return p.yaml != nil }

// YAML returns a profile for which IsYAML holds, in that format.
func (p *Profile) YAML() []byte {
	y, kind, countKey := p.yaml, "lbr", "exec"
	if p.Sampled {
		kind, countKey = "sample", "events"
	}
	name := y.binaryName
	if p.OfSeveral {
		name = severalName
	}
	out := fmt.Appendf(nil, "---\nheader:\n  profile-version: %d\n  binary-name: %s\n  binary-build-id: %s\n  profile-flags: [ %s ]\n",
		yamlVersion, quoteYAML(name), quoteYAML(cmp.Or(y.buildID, "<unknown>")), kind)
	out = fmt.Appendf(out, "  profile-origin: %s\n  profile-events: %s\n  dfs-order: %t\n  hash-func: %s\nfunctions:",
		quoteYAML(y.origin), quoteYAML(p.Event), y.isDepthFirst, quoteYAML(y.hashFunction))
	if len(y.functions) == 0 {
		out = append(out, " []"...)
	}
	for i, f := range y.functions {
		out = fmt.Appendf(out, "\n  - name: %s\n    fid: %d\n    hash: %#x\n    exec: %d\n    nblocks: %d",
			quoteYAML(cmp.Or(p.Symbols[i].Name, "?")), i+1, f.hash, f.entries, f.allBlocks)
		if out = appendIfSet(out, "\n    extern: %d", f.externalEntries); len(f.blocks) > 0 {
			out = append(out, "\n    blocks:"...)
		}
		for _, b := range f.blocks {
			out = fmt.Appendf(out, "\n      - bid: %d\n        insns: %d\n        hash: %#x\n        %s: %d",
				b.number, b.instructions, b.hash, countKey, b.count)
			out = appendTransfers(out, "calls", b.calls)
			out = appendTransfers(out, "succ", b.successors)
		}
	}
	return append(out, "\n...\n"...)
}

func appendIfSet(out []byte, format string, value uint64) []byte {
	if value == 0 {
		return out
	}
	return fmt.Appendf(out, format, value)
}

func appendTransfers(out []byte, key string, transfers []yamlTransfer) []byte {
	if len(transfers) == 0 {
		return out
	}
	out = fmt.Appendf(out, "\n        %s: [", key)
	for _, t := range transfers {
		if key == "calls" {
			out = appendIfSet(fmt.Appendf(out, " { off: %#x, fid: %d", t.offset, int64(t.to)+1), ", disc: %d", uint64(t.entry))
		} else {
			out = fmt.Appendf(out, " { bid: %d", t.to)
		}
		out = append(appendIfSet(fmt.Appendf(out, ", cnt: %d", min(t.count, math.MaxInt64)), ", mis: %d", t.mispredicted), " },"...)
	}
	return append(out[:len(out)-1], " ]"...)
}
