package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/elfwright/elfwright/frontend"
)

// shutdownGrace is how long replies that are under way may take once we are told to stop.
const shutdownGrace = 5 * time.Second

type serveCommand struct {
	Listen string `default:"127.0.0.1:8080" placeholder:"ADDRESS" help:"HOST:PORT, or a port on loopback; port 0 takes any free one. The default is ${default}."`
}

func (cmd *serveCommand) run(c *console) error {
	page, err := frontend.Handler()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := net.Listen("tcp", listenAddress(cmd.Listen))
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	c.say(fmt.Sprintf("serving the page at http://%s/", listener.Addr()))
	return serve(ctx, listener, page)
}

// listenAddress keeps an address without a host on loopback, where Go would take every interface.
func listenAddress(typed string) string {
	if port := strings.TrimPrefix(typed, ":"); !strings.Contains(port, ":") {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return typed
}

// serve returns when ctx ends and the replies under way are complete.
func serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:        handler,
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   2 * time.Minute,
		IdleTimeout:    time.Minute,
		MaxHeaderBytes: 64 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}
