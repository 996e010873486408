// Command build makes the WebAssembly module or, with -command, the whole command for Node. It runs anywhere in the source tree:
//
//	go run ./wasm/build [-command] [-names] OUT
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"

	"github.com/elfwright/elfwright/wasm/internal/postlink"
)

// target is what is given to go build.
type target struct{ system, mode, path string }

func main() {
	isCommand := flag.Bool("command", false, "build cmd/elfwright, for Go's wasm_exec.js")
	keepNames := flag.Bool("names", false, "keep the functions' names, for a profiler")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: build [-command] [-names] OUT")
	}
	chosen := target{"wasip1", "c-shared", "wasm/module"}
	if *isCommand {
		chosen = target{"js", "exe", "cmd/elfwright"}
	}
	if err := chosen.build(flag.Arg(0), *keepNames); err != nil {
		log.Fatal(err)
	}
}

func (t target) build(path string, keepNames bool) error {
	// The linker's output is kept, so that an unchanged module is not linked again.
	linked := path + ".linked"
	compile := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-buildmode="+t.mode, "-ldflags=-w", "-o", linked,
		"github.com/elfwright/elfwright/"+t.path)
	compile.Env, compile.Stderr = append(os.Environ(), "GOOS="+t.system, "GOARCH=wasm"), os.Stderr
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
		log.Printf("this version of Go writes code that postlink does not know, so the module is slower: "+
			"only %d of %d functions were rewritten",
			result.Rewritten, result.Functions)
	}
	if keepNames {
		result.Module = append(result.Module, result.Names...)
	}
	return os.WriteFile(path, result.Module, 0o644)
}
