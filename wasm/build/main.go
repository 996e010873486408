// Command build makes the WebAssembly module. It runs anywhere in the source tree:
//
//	go run ./wasm/build [-names] OUT
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"

	"github.com/elfwright/elfwright/wasm/internal/postlink"
)

func main() {
	keepNames := flag.Bool("names", false, "keep the functions' names, for a profiler")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: build [-names] OUT")
	}
	if err := build(flag.Arg(0), *keepNames); err != nil {
		log.Fatal(err)
	}
}

func build(path string, keepNames bool) error {
	// The linker's output is kept, so that an unchanged module is not linked again.
	linked := path + ".linked"
	compile := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-buildmode=c-shared", "-ldflags=-w", "-o", linked,
		"github.com/elfwright/elfwright/wasm/module")
	compile.Env, compile.Stderr = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm"), os.Stderr
	if err := compile.Run(); err != nil {
		return fmt.Errorf("go build: %w", err)
	}
	module, err := os.ReadFile(linked)
	if err != nil {
		return err
	}
	result, err := postlink.Optimize(module)
	if err != nil {
		return fmt.Errorf("%s: %w", linked, err)
	}
	if result.Rewritten*2 <= result.Functions {
		log.Printf("this version of Go writes code that postlink does not know, so the module is slower: only %d of %d functions were rewritten",
			result.Rewritten, result.Functions)
	}
	if keepNames {
		result.Module = append(result.Module, result.Names...)
	}
	return os.WriteFile(path, result.Module, 0o644)
}
