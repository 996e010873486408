package wasm_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/wasm"
)

type params = map[string]any

// twins is one file in a native session on several threads, and in the module.
type twins struct {
	t       *testing.T
	native  *api.Session
	module  *wasm.Instance
	opened  api.Opened
	replied *sync.Map // "method as format", for each that has succeeded
}

// call returns the reply on which both agree, or nil if they agree on an error.
func (w *twins) call(request params) []byte {
	w.t.Helper()
	text, err := json.Marshal(request)
	if err != nil {
		w.t.Fatal(err)
	}
	var want, got bytes.Buffer
	wantErr, gotErr := w.native.Call(text, &want), w.module.Call(w.t.Context(), text, &got)
	switch {
	case errors.Is(wantErr, work.ErrInternal) || fmt.Sprint(wantErr) != fmt.Sprint(gotErr):
		w.t.Fatalf("%s\nnative: %v\nmodule: %v", text, wantErr, gotErr)
	case wantErr != nil:
		return nil
	case !bytes.Equal(want.Bytes(), got.Bytes()):
		w.t.Errorf("%s (-native +module):\n%s", text, cmp.Diff(want.String(), got.String()))
	}
	w.replied.Store(fmt.Sprint(request["method"], " as ", request["format"]), true)
	return want.Bytes()
}

func (w *twins) add(name string) int {
	data := fixture.Read(w.t, name)
	input := w.native.Add(name, source.Bytes(data))
	if got, err := w.module.Add(w.t.Context(), name, bytes.NewReader(data), uint64(len(data))); err != nil || got != input {
		w.t.Fatalf("the module added input %d (%v), want %d", got, err, input)
	}
	return input
}

func (w *twins) open(name string) bool {
	return json.Unmarshal(w.call(params{"method": "open", "params": params{"input": w.add(name)}}), &w.opened) == nil
}

// firstRow returns the first row of a list, or nil.
func (w *twins) firstRow(method string) params {
	var list struct{ Rows []params }
	reply := w.call(params{"method": method, "file": w.opened.File, "params": params{"limit": 1}})
	if json.Unmarshal(reply, &list) != nil || len(list.Rows) == 0 {
		return nil
	}
	return list.Rows[0]
}

// arguments holds a value that suits this file for each parameter that some method requires.
func (w *twins) arguments() params {
	function, relocation := w.firstRow("functions"), w.firstRow("relocs")
	return params{
		"function":  function["address"],
		"addresses": []any{function["address"]},
		"table":     relocation["table"],
		"row":       relocation["index"],
		"die":       w.firstRow("dwarf")["id"],
		"at":        function["address"],
		"text":      "a",
		"overlay":   "unwind",
		"task":      params{"pass": 2, "from": 0, "to": 50},
		"demangle":  true,
		"against":   w.add(w.opened.Name),
		"inputs":    []int{w.add("crash/sample/shop.tar.gz")},
		"profile":   "/tmp/counts",
		"profiles":  []int{w.add("cases/src/vm.fdata")},
	}
}

// taken returns the arguments that a request has a field for.
func taken(request reflect.Type, arguments params) params {
	result := params{}
	for _, field := range reflect.VisibleFields(request) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if value := arguments[name]; value != nil {
			result[name] = value
		}
	}
	return result
}

func (w *twins) callEveryMethod() {
	arguments := w.arguments()
	for _, method := range api.Methods() {
		for _, format := range method.Formats {
			request := params{"method": method.Name, "file": w.opened.File, "format": format}
			w.call(request)
			if some := taken(method.Request, arguments); len(some) > 0 {
				request = maps.Clone(request)
				request["params"] = some
				w.call(request)
			}
		}
	}
}

func TestModuleRepliesAsNative(t *testing.T) {
	var replied sync.Map
	t.Run("fixtures", func(t *testing.T) {
		for _, name := range fixture.AllELF(t) {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				native := api.NewSession(work.Env{Threads: 3, Budget: work.NewBudget(budget)})
				w := twins{t: t, native: native, module: start(t, budget), replied: &replied}
				if w.open(name) {
					w.callEveryMethod()
				}
			})
		}
	})
	for _, method := range api.Methods() {
		for _, format := range method.Formats {
			if _, ok := replied.Load(fmt.Sprint(method.Name, " as ", format)); !ok {
				t.Errorf("%s as %s failed on every fixture: add what it requires to twins.arguments", method.Name, format)
			}
		}
	}
}
