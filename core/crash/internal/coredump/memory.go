package coredump

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/source"
)

// stored returns where the core holds the memory at an address, and how much of the segment follows there.
func (c *Core) stored(address uint64) (offset, size uint64) {
	offset, size, ok := c.ELF.FileRange(address)
	if total := c.ELF.Source.Size(); ok && offset < total {
		return offset, min(size, total-offset)
	}
	return 0, 0
}

// preloadStacks reads the innermost frames of all threads at once. In a browser, that halves the time for a thousand threads.
func (c *Core) preloadStacks() {
	const innermost, mostThreads = 8 << 10, 2048
	var offsets []uint64
	for _, thread := range c.Threads[:min(len(c.Threads), mostThreads)] {
		sp, _ := thread.Get(c.Machine.SP)
		if offset, size := c.stored(sp); size > 0 {
			offsets = append(offsets, offset)
		}
	}
	c.memory = source.Preloaded(c.memory, offsets, innermost)
}

// Read returns up to size bytes of memory: as many as the core holds in one segment.
func (c *Core) Read(address, size uint64) []byte {
	offset, held := c.stored(address)
	return c.memory.Slice(offset, min(size, held))
}

// Image opens the ELF file whose header is in memory at an address, or returns nil.
// Of a mapped file the core mostly has only the first page, which holds the program headers and the build id.
func (c *Core) Image(address uint64) *elf.File {
	if string(c.Read(address, uint64(len(elf.Magic)))) != elf.Magic {
		return nil
	}
	offset, size := c.stored(address)
	f, _ := elf.Open(source.Window(c.memory, offset, size), c.ELF.Env) // which is nil if the header is unusable
	return f
}

func compareStarts(m Mapping, address uint64) int { return cmp.Compare(m.Start, address) }

// MappingAt returns the mapping of a file that holds an address, or nil.
func (c *Core) MappingAt(address uint64) *Mapping {
	i, found := slices.BinarySearchFunc(c.Mappings, address, compareStarts)
	if !found {
		i--
	}
	if i < 0 || address >= c.Mappings[i].End {
		return nil
	}
	return &c.Mappings[i]
}

// maxStartupBlock bounds the pointers to the arguments and the environment. Linux allows 6 MiB, with their strings.
const maxStartupBlock = 8 << 20

// Startup returns the arguments and the environment with which the process started.
// The kernel puts them on the stack as a count and two lists of pointers, just below the auxiliary vector.
func (c *Core) Startup() (arguments, environment []string, err error) {
	err = errors.New("the core does not hold the start of the main thread's stack, where the arguments and the environment are")
	top, word := c.Auxiliary(AuxRandom), c.ELF.WordSize
	stack := c.ELF.LoadSegment(top, 1)
	if stack == nil || len(c.auxiliary) < 4*word {
		return nil, nil, err
	}
	size := min(top-stack.Addr, maxStartupBlock)
	below := c.Read(top-size, size)
	below = below[:max(bytes.LastIndex(below, c.auxiliary[:4*word]), 0)]
	pop := func() (value uint64) {
		if len(below) >= word {
			below, value = below[:len(below)-word], c.ELF.Order.Uint(below[len(below)-word:])
		}
		return value
	}
	// unsetenv closes the gap that it leaves, so the list may end in several null pointers.
	pointer := pop()
	for pointer == 0 && len(below) >= word {
		pointer = pop()
	}
	var lists [2][]string
	for list := 0; len(below) >= word && list < len(lists); pointer = pop() {
		if pointer == uint64(len(lists[list])) && pointer > 0 {
			slices.Reverse(lists[0])
			slices.Reverse(lists[1])
			return lists[list], lists[1-list], nil
		} else if pointer == 0 {
			list++
		} else {
			text, _, _ := bytes.Cut(c.Read(pointer, maxStartupString), []byte{0})
			c.ELF.Env.Budget.Need("the environment", uint64(len(text)))
			lists[list] = append(lists[list], string(text))
		}
	}
	return nil, nil, err
}

// maxStartupString is Linux's MAX_ARG_STRLEN.
const maxStartupString = 128 << 10
