package wasm

import (
	"errors"

	"github.com/edsrzf/mmap-go"
	"github.com/tetratelabs/wazero/experimental"
)

// ErrOutOfMemory is wrapped by the error of an instance that has stopped because its memory could not grow.
var ErrOutOfMemory = errors.New("the module's memory has reached its limit")

// memory grows within one mapping, whose pages cost nothing until they are touched.
// wazero's own is copied as it grows, and the garbage is several times its size.
type memory struct {
	region  mmap.MMap
	size    uint64
	refused bool
}

func newMemory(limit uint64) (*memory, error) {
	region, err := mmap.MapRegion(nil, int(limit), mmap.COPY, mmap.ANON, 0)
	return &memory{region: region}, err
}

func (m *memory) Allocate(_, _ uint64) experimental.LinearMemory { return m }

func (m *memory) Reallocate(size uint64) []byte {
	if size > uint64(len(m.region)) {
		m.refused = true
		return nil
	}
	m.size = size
	return m.region[:size]
}

// Free leaves the mapping to Instance.Close: wazero calls this as the module exits, while its code may still be running.
func (*memory) Free() {}
