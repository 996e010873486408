package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"testing"
)

func TestListenAddressStaysOnLoopbackUnlessAHostIsNamed(t *testing.T) {
	for typed, want := range map[string]string{
		"9000":         "127.0.0.1:9000",
		":9000":        "127.0.0.1:9000",
		"0.0.0.0:9000": "0.0.0.0:9000",
		"[::1]:9000":   "[::1]:9000",
	} {
		if got := listenAddress(typed); got != want {
			t.Errorf("%s: got %s, want %s", typed, got, want)
		}
	}
}

// closeSignal tells when the server has stopped taking connections.
type closeSignal struct {
	net.Listener
	closed chan struct{}
}

func (l closeSignal) Close() error {
	defer close(l.closed)
	return l.Listener.Close()
}

func TestShutdownFinishesRepliesUnderWay(t *testing.T) {
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener := closeSignal{inner, make(chan struct{})}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error)
	go func() {
		ended <- serve(ctx, listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			stop()
			<-listener.closed
			_, _ = io.WriteString(w, "whole")
		}))
	}()
	reply, err := http.Get("http://" + listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if body, err := io.ReadAll(reply.Body); string(body) != "whole" {
		t.Errorf("got %q (%v), want the whole reply", body, err)
	}
	if err := <-ended; err != nil {
		t.Error(err)
	}
}
