package specimen

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/internal/fixture"
)

// Trace runs a program that has fixed addresses under qemu. It returns its output, and the instructions of its functions as they ran.
func Trace(t testing.TB, code *flow.Code, qemu []string, line ...string) (out string, addresses []uint64) {
	log, parts := filepath.Join(t.TempDir(), "trace"), code.Parts()
	filter := fmt.Sprintf("%#x..%#x", parts[0].Start, parts[len(parts)-1].End)
	cmd := fixture.Command(t, qemu[0], slices.Concat(qemu[1:], []string{"-d", "exec,nochain", "-dfilter", filter, "-D", log}, line)...)
	cmd.Env = append(os.Environ(), "QEMU_SINGLESTEP=1", "QEMU_ONE_INSN_PER_TB=1")
	text, _ := cmd.Output()
	for row := range strings.Lines(string(fixture.Read(t, log))) {
		if fields := strings.Split(row, "/"); strings.HasPrefix(row, "Trace") {
			address, _ := strconv.ParseUint(fields[1], 16, 64)
			addresses = append(addresses, address)
		}
	}
	return string(text), addresses
}

// Perf composes a perf.data file of timer samples, each with an address, a process, a time, a call chain and perhaps branches.
type Perf struct {
	HasBranches bool
	// Injected leaves out the bits that say which branches were recorded, as `perf inject` does. OnlyCalls sets those of `-j any_call`.
	Injected, OnlyCalls bool
	// Callers are the return addresses in the call chain of each later sample.
	Callers           []uint64
	records, buildIDs []byte
}

func pack(fields ...any) (out []byte) {
	for _, field := range fields {
		if text, ok := field.(string); ok {
			field = append([]byte(text), make([]byte, 8-len(text)%8)...)
		}
		out, _ = binary.Append(out, binary.LittleEndian, field)
	}
	return out
}

func record(kind uint32, misc uint16, fields ...any) []byte {
	const inUserSpace = 2
	body := pack(fields...)
	return pack(kind, misc|inUserSpace, uint16(8+len(body)), body)
}

// Map records that a process has mapped code.
func (p *Perf) Map(process uint32, time, start, size, offset uint64, path string) {
	const readAndExecute, private = uint32(5), uint32(2)
	p.records = append(p.records, record(10, 0, process, process, start, size, offset, [24]byte{}, readAndExecute, private, path, process,
		process, time)...)
}

// Exec records that a process has become another program.
func (p *Perf) Exec(process uint32, time uint64, name string) {
	p.records = append(p.records, record(3, 1<<13, process, process, name, process, process, time)...)
}

// Fork records a new process.
func (p *Perf) Fork(child, parent uint32, time uint64) {
	p.records = append(p.records, record(7, 0, child, parent, child, parent, time, child, child, time)...)
}

// Sample records an address, and the sources and targets of the branches before it, the newest first.
func (p *Perf) Sample(process uint32, time, address uint64, branches ...[2]uint64) {
	const predicted = uint64(2)
	fields := []any{address, process, process, time, uint64(1 + len(p.Callers)), address, p.Callers}
	if p.HasBranches {
		fields = append(fields, uint64(len(branches)))
		for _, b := range branches {
			fields = append(fields, b, predicted)
		}
	}
	p.records = append(p.records, record(9, 0, fields...)...)
}

// Identify gives a path a build id of 20 bytes.
func (p *Perf) Identify(path string, id []byte) {
	p.buildIDs = append(p.buildIDs, record(0, 0, int32(-1), id, uint32(0), path)...)
}

// Bytes returns the file.
func (p *Perf) Bytes() []byte {
	const headerSize, attributesSize, software, stampsAll, userAndAny = 104, 112, 1, 1 << 18, 1 | 1<<3
	fields, kinds := uint64(1|2|4|32), uint64(0)
	if p.HasBranches {
		fields, kinds = fields|1<<11, userAndAny
	}
	if p.Injected {
		kinds = 0
	} else if p.OnlyCalls {
		kinds = 1 | 1<<4
	}
	attributes := pack(uint32(software), uint32(attributesSize), [...]uint64{0, 1000, fields, 0, stampsAll, 0, 0, 0, kinds, 0, 0, 0, 0},
		[2]uint64{})
	dataAt, dataSize := uint64(headerSize+len(attributes)), uint64(len(p.records))
	header := [...]uint64{headerSize, attributesSize + 16, headerSize, attributesSize + 16, dataAt, dataSize, 0, 0, 1 << 2, 0, 0, 0}
	return pack([]byte("PERFILE2"), header, attributes, p.records, dataAt+dataSize+16, uint64(len(p.buildIDs)), p.buildIDs)
}
