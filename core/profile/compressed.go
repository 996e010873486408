package profile

import (
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/elfwright/elfwright/core/work"
)

// maxDescriptionRatio bounds the size of an expanded description, as a multiple of the offset of the first lane.
// It keeps a small file from claiming much memory. Real descriptions shrink to about two fifths.
const maxDescriptionRatio = 16

// compress returns a Zstandard frame for each megabyte of some data.
func compress(env work.Env, data []byte) [][]byte {
	const frameSize = 1 << 20
	frames, encoders := slices.Collect(slices.Chunk(data, frameSize)), make([]*zstd.Encoder, env.Workers())
	env.Each("describing the counters", len(frames), func(worker, i int) {
		if encoders[worker] == nil { // The options are valid, so this cannot fail.
			encoders[worker], _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest),
				zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(frameSize), zstd.WithEncoderCRC(false))
		}
		frames[i] = encoders[worker].EncodeAll(frames[i], make([]byte, 0, len(frames[i])/2))
	})
	return frames
}

// expand returns what some frames hold, which must have a given size.
func expand(frames []byte, size, limit uint64) ([]byte, error) {
	if size > limit {
		return nil, fmt.Errorf("it claims to expand to %d bytes, and the limit is %d", size, limit)
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	data, err := decoder.DecodeAll(frames, make([]byte, 0, size))
	if err == nil && uint64(len(data)) != size {
		err = fmt.Errorf("it expands to %d bytes, and claims %d", len(data), size)
	}
	return data, err
}
