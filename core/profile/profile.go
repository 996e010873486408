// Package profile reads what a program did (counter files, perf.data and BOLT's formats) into one model, matches that
// to the program's functions, blocks, edges and calls, and infers the counts that samples or an earlier build's profile lack.
package profile

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"math"
	"math/bits"
	"path"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/radix"
)

// Profile is counts of transfers of control, or of samples.
type Profile struct {
	// Name is that of the file from which it was read.
	Name string
	// Binary is what was profiled. An .fdata file does not say.
	Binary *Binary
	// OfSeveral means that it is the sum of the profiles of different binaries, so that most of it may fit none.
	OfSeveral bool
	// Sampled means that each record is a number of samples at its From.
	Sampled bool
	// Event is what was sampled, if that is known.
	Event string
	// Complete means that an edge without a record was never taken.
	Complete bool
	Symbols  []Symbol
	Records  []Record
	// Frames are from the call stacks of samples. Each leads from the last byte of a call to the function that it called.
	// They are not written to .fdata.
	Frames []Record
	// Uncounted holds the symbols of a counter file that have no counters of their own.
	Uncounted []Symbol
	// Notes say what in the file was not used.
	Notes []string

	// shapes is keyed by a symbol's address. Only a counter file has them.
	shapes map[uint64]shape
	// yaml stands in place of Records in a profile of that format.
	yaml *yamlProfile
}

// IsEmpty reports whether the profile holds no counts.
func (p *Profile) IsEmpty() bool {
	return len(p.Records) == 0 && (p.yaml == nil || len(p.yaml.functions) == 0)
}

// Symbol is a function, or a part that was split from one.
type Symbol struct {
	// Name is spelled as in .fdata: "name", "name/1" for a local one, "name@PLT".
	Name string
	// Address is known if the profile's Binary is.
	Address uint64
}

// Place is an instruction.
type Place struct {
	// Symbol is an index in Profile.Symbols.
	Symbol int32
	Offset uint32
}

// unknown is the Symbol of a place outside the binary, or of one that was not recorded.
const unknown = -1

// Nowhere returns the place that is not known.
func Nowhere() Place { return Place{Symbol: unknown} }

// Record is a branch, a call, a fall-through or a sample.
type Record struct {
	From, To            Place
	Count, Mispredicted uint64
	// Continues marks the edge into one of the blocks that Continuations finds. It is not written to .fdata.
	Continues bool
}

// Binary identifies a file's code. Stripping a file does not change it.
type Binary struct {
	Name    string
	BuildID []byte
	// Checksum is the CRC-32 of the sections of code, for files whose build id is missing or fixed.
	Checksum uint32
}

// Identify returns the identity of a file.
func Identify(name string, file *elf.File) *Binary {
	b := &Binary{Name: path.Base(name), BuildID: file.BuildID()}
	for _, s := range file.Loaded() {
		if s.IsCode() {
			b.Checksum = crc32.Update(b.Checksum, crc32.IEEETable, s.Bytes())
		}
	}
	return b
}

func (b *Binary) is(other *Binary) bool {
	return b.Checksum == other.Checksum && bytes.Equal(b.BuildID, other.BuildID)
}

func (b *Binary) String() string {
	return fmt.Sprintf("%s (build id %s, code checksum %08x)", b.Name, cmp.Or(hex.EncodeToString(b.BuildID), "none"), b.Checksum)
}

func (p *Profile) notef(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// Total is the sum of the counts.
func (p *Profile) Total() (total uint64) {
	for i := range p.Records {
		total = add(total, p.Records[i].Count)
	}
	return total
}

// add saturates, since a profile may hold any numbers.
func add(a, b uint64) uint64 {
	if sum := a + b; sum >= a {
		return sum
	}
	return math.MaxUint64
}

// scale is a*b/c, saturating.
func scale(a, b, c uint64) uint64 {
	high, low := bits.Mul64(a, b)
	if high >= c {
		return math.MaxUint64
	}
	quotient, _ := bits.Div64(high, low, c)
	return quotient
}

// excess is a-b, or 0.
func excess(a, b uint64) uint64 { return a - min(a, b) }

// Kind names what the records count.
func (p *Profile) Kind() string {
	if p.Sampled {
		return "samples"
	}
	return "branches"
}

func (p Place) key() uint64 { return uint64(p.Symbol+1)<<32 | uint64(p.Offset) }

// combine sorts records, and makes one of those with the same ends.
func combine(records []Record) []Record {
	return combineFrom(len(records), func(i int) Record { return records[i] })
}

// combineFrom is combine for records that a function returns by their indexes, which spares joining several lists first.
func combineFrom(count int, record func(i int) Record) []Record {
	sources, order := make([]uint64, count), make([]uint32, count)
	for i := range count {
		sources[i], order[i] = record(i).From.key(), uint32(i)
	}
	radix.Sort(sources, order)
	combined, first := make([]Record, 0, count), 0
	for i, index := range order {
		if combined = append(combined, record(int(index))); i+1 == len(order) || sources[i+1] != sources[i] {
			first += len(combineEqual(combined[first:], compareTargets, addRecord))
			combined = combined[:first]
		}
	}
	return combined
}

func compareTargets(a, b Record) int { return cmp.Compare(a.To.key(), b.To.key()) }

func addRecord(sum *Record, r Record) {
	sum.Count, sum.Mispredicted = add(sum.Count, r.Count), add(sum.Mispredicted, r.Mispredicted)
}
