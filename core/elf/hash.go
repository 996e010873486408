package elf

import (
	abi "debug/elf"
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// GNUHash is the hash function of DT_GNU_HASH.
func GNUHash(name string) uint32 {
	h := uint32(5381)
	// Eight bytes a step, summed in pairs and then in fours within one word, make a long C++ name several times cheaper.
	const evenBytes, evenPairs, toThe4th = 0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 33 * 33 * 33 * 33
	for ; len(name) >= 8; name = name[8:] {
		x := binary.LittleEndian.Uint64([]byte(name[:8]))
		x = x&evenBytes*33 + x>>8&evenBytes
		x = x&evenPairs*(33*33) + x>>16&evenPairs
		h = h*(toThe4th*toThe4th&0xffffffff) + uint32(x)*toThe4th + uint32(x>>32)
	}
	for i := range len(name) {
		h = h*33 + uint32(name[i])
	}
	return h
}

// SysVHash is the hash function of DT_HASH and of version names.
func SysVHash(name string) (h uint32) {
	for i := range len(name) {
		h = h<<4 + uint32(name[i])
		h ^= h >> 24 & 0xf0
	}
	return h & 0xfffffff
}

// HashTable is DT_GNU_HASH or DT_HASH: the only way in which a loader finds a symbol by name.
type HashTable struct {
	Tag abi.DynTag
	// Damage says why the table cannot be used. It then finds nothing.
	Damage error

	file            *File
	buckets, chains hashWords
	// bloom, shift and first, the index of the first hashed symbol, belong to DT_GNU_HASH.
	bloom        []uint64
	shift, first uint32
	// wordBits is the logarithm of the number of bits in a word of the filter.
	wordBits uint32
}

type hashWords struct {
	data  []byte
	size  int
	order cursor.Order
}

func (w *hashWords) len() uint32 { return uint32(len(w.data) / max(w.size, 1)) }

func (w *hashWords) at(index uint32) uint32 {
	if w.size == 4 {
		return w.order.U32(w.data[4*int(index):])
	}
	return uint32(w.order.U64(w.data[8*int(index):]))
}

// HashTable reads the table that a tag names, or returns nil if there is no such tag.
func (f *File) HashTable(tag abi.DynTag) *HashTable {
	addr, ok := f.Dynamic().Value(tag)
	if !ok {
		return nil
	}
	t := &HashTable{Tag: tag, file: f}
	take := func(what string, count uint32, size int) hashWords {
		data := f.mapped(addr, uint64(count)*uint64(size))
		if uint64(len(data)) < uint64(count)*uint64(size) {
			t.fail("its %s, %d words at %#x, run past what the file maps", what, count, addr)
			return hashWords{make([]byte, 4*size), size, f.Order}
		}
		addr += uint64(len(data))
		return hashWords{data, size, f.Order}
	}
	if tag == abi.DT_GNU_HASH {
		t.readGNU(take)
	} else {
		header := take("counts", 2, f.sysVWordSize())
		t.buckets, t.chains = take("buckets", header.at(0), header.size), take("chains", header.at(1), header.size)
	}
	if t.Damage != nil {
		t.buckets, t.chains, t.bloom = hashWords{}, hashWords{}, nil
	}
	return t
}

func (f *File) sysVWordSize() int {
	if f.Machine == abi.EM_S390 || f.Machine == abi.EM_ALPHA {
		return f.WordSize
	}
	return 4
}

func (t *HashTable) fail(format string, args ...any) {
	if t.Damage == nil {
		t.Damage = Damagef(t.Tag.String(), format, args...)
	}
}

func (t *HashTable) readGNU(take func(what string, count uint32, size int) hashWords) {
	f, header := t.file, take("counts", 4, 4)
	t.first, t.shift, t.wordBits = header.at(1), header.at(3), uint32(bits.TrailingZeros(uint(8*f.WordSize)))
	if bits.OnesCount32(header.at(2)) != 1 {
		t.fail("its Bloom filter has %d words, which is not a power of two", header.at(2))
	}
	filter := take("Bloom filter", header.at(2), f.WordSize)
	t.bloom = make([]uint64, filter.len())
	for i := range t.bloom {
		t.bloom[i] = f.Order.Uint(filter.data[i*f.WordSize:][:f.WordSize])
	}
	t.buckets = take("buckets", header.at(0), 4)
	// With nothing to hash, GNU ld writes no chains, and gives a first index that means nothing.
	if symbols := uint32(f.DynamicSymbols().Len()); symbols > t.first && t.hasFullBucket() {
		t.chains = take("chains", symbols-t.first, 4)
	}
}

func (t *HashTable) hasFullBucket() bool {
	for i := range t.buckets.len() {
		if t.buckets.at(i) != 0 {
			return true
		}
	}
	return false
}

// MayHold asks the Bloom filter, which turns away nearly every name that the file lacks. A table without one may hold any.
func (t *HashTable) MayHold(gnuHash uint32) bool {
	if len(t.bloom) == 0 {
		return true
	}
	word, mask := t.bloom[int(gnuHash>>t.wordBits)&(len(t.bloom)-1)], uint32(1)<<t.wordBits-1
	return word>>(gnuHash&mask)&(word>>(gnuHash>>t.shift&mask))&1 != 0
}

// Find offers a name's candidates, by their indexes in the dynamic symbols, until one is accepted.
func (t *HashTable) Find(name string, gnuHash uint32, accept func(symbol int) bool) {
	if t.buckets.len() == 0 {
		return
	}
	meter := t.file.Env.Meter
	if t.Tag == abi.DT_HASH {
		i := t.buckets.at(SysVHash(name) % t.buckets.len())
		for step := 1; i != 0 && i < t.chains.len() && step <= int(t.chains.len()) && !accept(int(i)); step++ {
			i = t.chains.at(i)
			meter.SpendStep(step)
		}
		return
	}
	for i, step := t.buckets.at(gnuHash%t.buckets.len()), 1; i != 0 && i-t.first < t.chains.len(); i, step = i+1, step+1 {
		if stored := t.chains.at(i - t.first); stored|1 == gnuHash|1 && accept(int(i)) || stored&1 != 0 {
			return
		}
		meter.SpendStep(step)
	}
}

// Auditor returns a function that says why a symbol cannot be found by its name, or returns "". It follows each chain only once.
func (t *HashTable) Auditor() func(symbol int, name string) string {
	switch {
	case t.buckets.len() == 0:
		return func(int, string) string { return "the table has no buckets" }
	case t.Tag == abi.DT_HASH:
		return t.sysVAuditor()
	}
	// chainStarts holds, for each hashed symbol, the first symbol from which the walk reaches it.
	chainStarts := make([]uint32, t.chains.len())
	for i := uint32(1); i < t.chains.len(); i++ {
		if chainStarts[i] = chainStarts[i-1]; t.chains.at(i-1)&1 != 0 {
			chainStarts[i] = i
		}
	}
	return func(symbol int, name string) string {
		hash, i := GNUHash(name), uint32(symbol)-t.first
		switch start := t.buckets.at(hash % t.buckets.len()); {
		case i >= t.chains.len():
			return fmt.Sprintf("the table holds only the %d symbols from %d on", t.chains.len(), t.first)
		case t.chains.at(i)|1 != hash|1:
			return fmt.Sprintf("its name hashes to %#x, but the table holds %#x for it", hash, t.chains.at(i))
		case !t.MayHold(hash):
			return fmt.Sprintf("the Bloom filter lacks the bits of its hash, %#x", hash)
		case start == 0 || start-t.first > i || start-t.first < chainStarts[i]:
			return fmt.Sprintf("the chain of its bucket, %d, starts at symbol %d and does not reach it", hash%t.buckets.len(), start)
		}
		return ""
	}
}

func (t *HashTable) sysVAuditor() func(symbol int, name string) string {
	// bucketOf counts from 1, so that 0 is a symbol in no chain.
	bucketOf := make([]uint32, t.chains.len())
	for bucket := range t.buckets.len() {
		for i := t.buckets.at(bucket); i != 0 && i < t.chains.len() && bucketOf[i] == 0; i = t.chains.at(i) {
			bucketOf[i] = bucket + 1
		}
	}
	return func(symbol int, name string) string {
		switch wanted := SysVHash(name) % t.buckets.len(); {
		case symbol >= len(bucketOf) || bucketOf[symbol] == 0:
			return fmt.Sprintf("its name hashes to bucket %d, but it is in no chain", wanted)
		case bucketOf[symbol] != wanted+1:
			return fmt.Sprintf("its name hashes to bucket %d, but it is in the chain of bucket %d", wanted, bucketOf[symbol]-1)
		}
		return ""
	}
}
