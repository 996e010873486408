package wasm

import (
	"context"
	"encoding/json"

	"github.com/elfwright/elfwright/core/api/endpoint"
)

// Answer is endpoint.Answer inside the module. It returns the first piece of the reply.
func (in *Instance) Answer(ctx context.Context, r *endpoint.Request, body []byte) (*endpoint.Response, error) {
	request, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	if _, err := in.enter(ctx, "upload", &exchange{argument: body}, uint64(len(body))); err != nil {
		return nil, err
	}
	var p piece
	_, err = in.enter(ctx, "answer", &exchange{argument: request, out: &p}, uint64(len(request)))
	return p.response, err
}

// Resume returns the piece after one that has More set.
func (in *Instance) Resume(ctx context.Context) (*endpoint.Response, error) {
	var p piece
	_, err := in.enter(ctx, "resume", &exchange{out: &p})
	return p.response, err
}

// piece takes the module's two writes.
type piece struct{ response *endpoint.Response }

func (p *piece) Write(data []byte) (int, error) {
	if p.response == nil {
		return len(data), json.Unmarshal(data, &p.response)
	}
	p.response.Body = append(p.response.Body, data...)
	return len(data), nil
}
