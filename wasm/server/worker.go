package server

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"

	"github.com/elfwright/elfwright/core/api/endpoint"
)

// message goes between the server and a worker, as a line of JSON and then Size bytes.
// The server sends a Request with its body, or nothing to ask for the next piece of a reply.
type message struct {
	Request  *endpoint.Request
	Response *endpoint.Response
	// Refusal is why there is no Response.
	Refusal endpoint.Refusal
	// Memory is the size that the module's memory has reached.
	Memory uint64
	Size   int
}

func send(w io.Writer, m message, data []byte) error {
	m.Size = len(data)
	if err := json.NewEncoder(w).Encode(m); err != nil {
		return err
	}
	_, err := w.Write(data)
	return err
}

func receive(r *bufio.Reader) (m message, data []byte, err error) {
	line, err := r.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &m)
	}
	if err == nil {
		data = make([]byte, m.Size)
		_, err = io.ReadFull(r, data)
	}
	return m, data, err
}

// answerRequests is a worker's side of the exchange, until in ends. answer is given a nil request for the next piece of a reply.
func answerRequests(in io.Reader, out io.Writer, answer func(request *endpoint.Request, body []byte) (message, []byte)) (err error) {
	requests := bufio.NewReader(in)
	for err = send(out, message{}, nil); err == nil; {
		var asked message
		var body []byte
		if asked, body, err = receive(requests); err == nil {
			reply, data := answer(asked.Request, body)
			err = send(out, reply, data)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
