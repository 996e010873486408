//go:build wasip1

package main

import (
	"encoding/json"
	"iter"

	"github.com/elfwright/elfwright/core/api/endpoint"
)

// The HTTP API. A host calls screen at any time. For one request at a time it calls upload and
// answer, and then resume while there is more. Each piece of a reply is two writes: an
// endpoint.Response in JSON, and its body.

var (
	body      []byte
	nextPiece func() (*endpoint.Response, error, bool)
	abandon   = func() {}
)

// screen writes nothing if the request's body is wanted.
//
//go:wasmexport screen
func screen(requestLength uint32) {
	if response := endpoint.Screen(httpRequest(requestLength)); response != nil {
		send(response)
	}
}

// upload takes a body, and gives up what is left of the last reply.
//
//go:wasmexport upload
func upload(length uint32) {
	abandon()
	// What the last request left would otherwise lie in the middle of this one's memory.
	collectAbove(uint64(len(ballast)) * 4)
	body = argument(length)
}

//go:wasmexport answer
func answer(requestLength uint32) {
	nextPiece, abandon = iter.Pull2(endpoint.Answer(httpRequest(requestLength), body, env))
	body = nil
	resume()
}

//go:wasmexport resume
func resume() {
	if response, err, _ := nextPiece(); err != nil {
		fail(err)
	} else {
		send(response)
	}
}

func httpRequest(length uint32) *endpoint.Request {
	r := new(endpoint.Request)
	if err := json.Unmarshal(argument(length), r); err != nil {
		panic(err) // the host wrote it, not a client
	}
	return r
}

func send(response *endpoint.Response) {
	hostWrite(inJSON(response))
	hostWrite(span(response.Body))
}
