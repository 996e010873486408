// Package wasm runs the module of wasm/module in wazero, with no file system, network or real clock.
package wasm

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tetratelabs/wazero"
	wazeroapi "github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

// Host is the compiled module. Its instances share nothing, and may run at the same time.
type Host struct {
	runtime wazero.Runtime
	module  wazero.CompiledModule
}

// NewHost compiles the module. That takes seconds, unless cacheDir holds the result of an earlier time.
// An empty cacheDir keeps nothing.
func NewHost(ctx context.Context, module []byte, cacheDir string) (*Host, error) {
	config := wazero.NewRuntimeConfig()
	if cacheDir != "" {
		cache, err := wazero.NewCompilationCacheWithDir(cacheDir)
		if err != nil {
			return nil, err
		}
		config = config.WithCompilationCache(cache)
	}
	h := &Host{runtime: wazero.NewRuntimeWithConfig(ctx, config)}
	if err := h.load(ctx, module); err != nil {
		return nil, errors.Join(err, h.Close(ctx))
	}
	return h, nil
}

func (h *Host) load(ctx context.Context, module []byte) (err error) {
	if _, err = wasi_snapshot_preview1.Instantiate(ctx, h.runtime); err != nil {
		return err
	}
	_, err = h.runtime.NewHostModuleBuilder("elfwright").
		NewFunctionBuilder().WithFunc(giveArgument).Export("argument").
		NewFunctionBuilder().WithFunc(readFile).Export("read").
		NewFunctionBuilder().WithFunc(gatherFile).Export("gather").
		NewFunctionBuilder().WithFunc(takeReply).Export("write").
		NewFunctionBuilder().WithFunc(func(_, _ uint32) {}).Export("progress").
		NewFunctionBuilder().WithFunc(takeFailure).Export("fail").
		Instantiate(ctx)
	if err != nil {
		return err
	}
	h.module, err = h.runtime.CompileModule(ctx, module)
	return err
}

// Close ends the host.
func (h *Host) Close(ctx context.Context) error { return h.runtime.Close(ctx) }

// Failure is a request's error, as the module reported it. After any other error, discard the instance.
type Failure struct {
	// Kind is "input", "changed", "memory" or "internal".
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

func (f *Failure) Error() string { return f.Message }

// Instance is an api.Session inside the module. It runs one request at a time.
type Instance struct {
	module wazeroapi.Module
	memory *memory
	files  []io.ReaderAt
	log    bytes.Buffer // only a dying runtime prints
}

// Start makes an instance, which must be closed. Its memory may grow to limit bytes, and its open files may keep budget of them.
func (h *Host) Start(ctx context.Context, limit, budget uint64) (in *Instance, err error) {
	in = new(Instance)
	if in.memory, err = newMemory(limit); err != nil {
		return nil, err
	}
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions("_initialize").WithStderr(&in.log)
	if in.module, err = h.runtime.InstantiateModule(experimental.WithMemoryAllocator(ctx, in.memory), h.module, config); err != nil {
		return nil, errors.Join(err, in.memory.region.Unmap())
	}
	if _, err := in.enter(ctx, "start", &exchange{}, budget); err != nil {
		return nil, errors.Join(err, in.Close(ctx))
	}
	return in, nil
}

// Close frees the instance's memory.
func (in *Instance) Close(ctx context.Context) error {
	return errors.Join(in.module.Close(ctx), in.memory.region.Unmap())
}

// MemorySize is the size that the instance's memory has reached. It never shrinks.
func (in *Instance) MemorySize() uint64 { return in.memory.size }

// Add registers a file, and returns the number by which an "open" request names it.
func (in *Instance) Add(ctx context.Context, name string, file io.ReaderAt, size uint64) (int, error) {
	in.files = append(in.files, file)
	results, err := in.enter(ctx, "add", &exchange{argument: []byte(name)}, uint64(len(in.files)-1), uint64(len(name)), size)
	if err != nil {
		return 0, err
	}
	return int(wazeroapi.DecodeU32(results[0])), nil
}

// Call runs one request, and writes its reply to out.
func (in *Instance) Call(ctx context.Context, request []byte, out io.Writer) error {
	_, err := in.enter(ctx, "call", &exchange{argument: request, out: out}, uint64(len(request)))
	return err
}

// exchange is what the imports need during one call of an export. They find it in their context.
type exchange struct {
	argument []byte
	files    []io.ReaderAt
	out      io.Writer
	err      error // the first
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

func (in *Instance) enter(ctx context.Context, export string, x *exchange, args ...uint64) ([]uint64, error) {
	x.files = in.files
	results, err := in.module.ExportedFunction(export).Call(context.WithValue(ctx, exchangeKey{}, x), args...)
	if err != nil && in.memory.refused {
		return nil, fmt.Errorf("%w, %d bytes", ErrOutOfMemory, len(in.memory.region))
	} else if err != nil {
		return nil, fmt.Errorf("the module stopped: %w\n%s", err, &in.log)
	}
	return results, x.err
}

// memoryAt borrows the module's memory. wazero turns the panic into an error of the running export.
func memoryAt(m wazeroapi.Module, address, length uint32) []byte {
	data, ok := m.Memory().Read(address, length)
	if !ok {
		panic(fmt.Errorf("%d bytes at %#x lie outside the module's memory", length, address))
	}
	return data
}

func giveArgument(ctx context.Context, m wazeroapi.Module, address, length uint32) {
	copy(memoryAt(m, address, length), exchangeOf(ctx).argument)
}

func readFile(ctx context.Context, m wazeroapi.Module, handle uint32, offset int64, address, length uint32) uint32 {
	x := exchangeOf(ctx)
	n, err := x.files[handle].ReadAt(memoryAt(m, address, length), offset)
	if x.err == nil && err != io.EOF {
		x.err = err
	}
	return uint32(n)
}

func gatherFile(ctx context.Context, m wazeroapi.Module, handle, offsets, count, address, length uint32) (total uint32) {
	piece := length / count
	for offset := range slices.Chunk(memoryAt(m, offsets, 8*count), 8) {
		total += readFile(ctx, m, handle, int64(binary.LittleEndian.Uint64(offset)), address, piece)
		address += piece
	}
	return total
}

func takeReply(ctx context.Context, m wazeroapi.Module, address, length uint32) {
	if x := exchangeOf(ctx); x.err == nil {
		_, x.err = x.out.Write(memoryAt(m, address, length))
	}
}

func takeFailure(ctx context.Context, m wazeroapi.Module, address, length uint32) {
	if x := exchangeOf(ctx); x.err == nil {
		failure := new(Failure)
		if x.err = json.Unmarshal(memoryAt(m, address, length), failure); x.err == nil {
			x.err = failure
		}
	}
}
