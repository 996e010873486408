package server

import (
	"io"
	"iter"
	"runtime"
	"runtime/debug"

	"github.com/elfwright/elfwright/core/api/endpoint"
	"github.com/elfwright/elfwright/core/work"
)

// WorkInProcess is Work for a program that is itself WebAssembly, and whose host limits its memory.
func WorkInProcess(limit uint64, in io.Reader, out io.Writer) error {
	env := work.Env{Budget: work.NewBudget(endpoint.Budget(limit))}
	debug.SetMemoryLimit(int64(env.Budget.Limit()))
	var next func() (*endpoint.Response, error, bool)
	abandon := func() {}
	return answerRequests(in, out, func(request *endpoint.Request, body []byte) (message, []byte) {
		if request != nil {
			abandon()
			next, abandon = iter.Pull2(endpoint.Answer(request, body, env))
		}
		piece, err, _ := next()
		if err != nil {
			return message{Refusal: endpoint.Crashed}, nil
		}
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		return message{Response: piece, Memory: memory.Sys}, piece.Body
	})
}
