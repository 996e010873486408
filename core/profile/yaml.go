package profile

import (
	"errors"
	"fmt"
	"strings"
)

// yamlProfile is BOLT's YAML profile. Unlike .fdata it counts blocks, which it names by their number in BOLT's own graph.
type yamlProfile struct {
	binaryName, buildID, origin string
	// isDepthFirst and hashFunction say how the blocks were numbered and hashed.
	isDepthFirst bool
	hashFunction string
	// functions is indexed like Profile.Symbols.
	functions []yamlFunction
}

type yamlFunction struct {
	hash, entries, externalEntries uint64
	// allBlocks also counts those that never ran, which are not listed.
	allBlocks uint32
	blocks    []yamlBlock
}

type yamlBlock struct {
	number, instructions uint32
	// hash has the block's offset in its low 16 bits. In a profile of ours, the next 16 are its blockHash.
	hash uint64
	// count is how often it ran, or its samples in the units of eventsPerSample.
	count             uint64
	calls, successors []yamlTransfer
}

// yamlTransfer is a call or an edge.
type yamlTransfer struct {
	// to is a block's number or, for a call, a symbol. offset and entry are a call's place in its block, and the callee's entry point.
	to                  int32
	offset, entry       uint32
	count, mispredicted uint64
}

const (
	yamlVersion = 1
	// ownOrigin marks the profiles whose hashes are ours. Its number is the version of those.
	ownOrigin = "elfwright 1"
)

// isYAML looks for the start of a document, or for one of the two keys that a profile has.
func isYAML(text string) bool {
	y := yamlParser{text: text}
	y.peek()
	return y.startsWith("---") || y.startsWith("header:") || y.startsWith("functions:")
}

type yamlReader struct {
	yamlParser
	*Profile
	// symbolOf translates the ids of functions.
	symbolOf map[int32]int32
	version  uint64
}

func readYAML(p *Profile, text string) error {
	r := &yamlReader{yamlParser: yamlParser{text: text}, Profile: p, symbolOf: map[int32]int32{}}
	p.yaml = &yamlProfile{isDepthFirst: true, hashFunction: "std-hash"}
	if r.peek(); r.startsWith("---") {
		r.at += len("---")
	}
	r.mapping(func(key string) {
		switch key {
		case "header":
			r.mapping(r.headerField)
		case "functions":
			r.sequence(r.function)
		default:
			r.skip()
			p.notef("its %.40q is not used", key)
		}
	})
	if r.peek(); r.startsWith("...") {
		r.at += len("...")
	}
	if r.peek(); r.at < len(text) {
		r.failf("%.40q is wrongly indented, or follows the end of the profile", r.upTo(""))
	}
	switch {
	case r.err != nil:
		return r.err
	case r.version == 0:
		return errors.New("it is YAML, but has no profile-version, and so is not one of BOLT's profiles")
	case r.version != yamlVersion:
		return fmt.Errorf("the YAML profile has version %d, and this release reads version %d", r.version, yamlVersion)
	}
	p.OfSeveral = p.yaml.binaryName == severalName
	for i := range p.yaml.functions {
		p.yaml.functions[i].renumberCallees(r.symbolOf)
	}
	return nil
}

func (f *yamlFunction) renumberCallees(numbers map[int32]int32) {
	for _, block := range f.blocks {
		for i := range block.calls {
			number, known := numbers[block.calls[i].to]
			if block.calls[i].to = number; !known {
				block.calls[i].to = unknown
			}
		}
	}
}

func (r *yamlReader) headerField(key string) {
	switch key {
	case "profile-version":
		r.version = r.number(32)
	case "binary-name":
		r.yaml.binaryName = r.scalar()
	case "binary-build-id":
		r.yaml.buildID = r.scalar()
	case "profile-flags":
		r.sequence(func() { r.Sampled = r.scalar() == "sample" || r.Sampled })
	case "profile-origin":
		r.yaml.origin = r.scalar()
	case "profile-events":
		r.Event = r.scalar()
	case "dfs-order":
		r.yaml.isDepthFirst = r.scalar() == "true"
	case "hash-func":
		r.yaml.hashFunction = r.scalar()
	default:
		r.skip()
	}
}

func (r *yamlReader) function() {
	var f yamlFunction
	var name string
	r.mapping(func(key string) {
		switch key {
		case "name":
			name, _, _ = strings.Cut(r.scalar(), "(*") // BOLT adds the number of aliases
		case "fid":
			r.symbolOf[int32(r.number(31))] = int32(len(r.Symbols))
		case "hash":
			f.hash = r.number(64)
		case "exec":
			f.entries = r.number(64)
		case "extern":
			f.externalEntries = r.number(64)
		case "nblocks":
			f.allBlocks = uint32(r.number(32))
		case "blocks":
			r.sequence(func() { f.blocks = append(f.blocks, r.block()) })
		default:
			r.skip()
		}
	})
	if name == "" {
		r.failf("a function has no name")
	}
	r.Symbols, r.yaml.functions = append(r.Symbols, Symbol{Name: name}), append(r.yaml.functions, f)
}

func (r *yamlReader) block() (b yamlBlock) {
	r.mapping(func(key string) {
		switch key {
		case "bid":
			b.number = uint32(r.number(31))
		case "insns":
			b.instructions = uint32(r.number(32))
		case "hash":
			b.hash = r.number(64)
		case "exec", "events":
			b.count = max(b.count, r.number(64))
		case "calls":
			r.sequence(func() { b.calls = append(b.calls, r.transfer()) })
		case "succ":
			r.sequence(func() { b.successors = append(b.successors, r.transfer()) })
		default:
			r.skip()
		}
	})
	if b.hash == 0 && b.number > 0 {
		r.failf("a block has no hash, so its offset is not known; write the profile with a newer BOLT, or use .fdata")
	}
	return b
}

func (r *yamlReader) transfer() (t yamlTransfer) {
	r.mapping(func(key string) {
		switch key {
		case "fid", "bid":
			t.to = int32(r.number(31))
		case "off":
			t.offset = uint32(r.number(32))
		case "disc":
			t.entry = uint32(r.number(32))
		case "cnt":
			t.count = r.number(64)
		case "mis":
			t.mispredicted = r.number(64)
		default:
			r.skip()
		}
	})
	return t
}

// eventsPerSample is BOLT's unit for samples: a thousandth or, for two events, that divided by the block's length.
func eventsPerSample(event string, instructions uint32) (numerator, denominator uint64) {
	if strings.Contains(event, "cycles") || strings.Contains(event, "instructions") {
		return 1000, uint64(max(instructions, 1))
	}
	return 1000, 1
}
