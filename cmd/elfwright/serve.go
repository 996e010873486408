package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/elfwright/elfwright/core/api/endpoint"
	"github.com/elfwright/elfwright/frontend"
	"github.com/elfwright/elfwright/wasm/server"
)

// shutdownGrace is how long replies that are under way may take once we are told to stop.
const shutdownGrace = 5 * time.Second

type serveCommand struct {
	Listen     string        `default:"127.0.0.1:8080" placeholder:"ADDRESS" help:"HOST:PORT, or a port on loopback; port 0 takes any free one. The default is ${default}."`
	CORSOrigin []string      `group:"HTTP API:" name:"cors-origin" env:"ELFWRIGHT_CORS_ORIGINS" placeholder:"ORIGIN" help:"Allow web pages from these origins to call the API; * allows any."`
	Token      string        `group:"HTTP API:" env:"ELFWRIGHT_TOKEN" placeholder:"TOKEN" help:"Require this bearer token with each upload."`
	MaxUpload  uint16        `group:"HTTP API:" default:"128" placeholder:"MIB" help:"The maximum size of a request body; ${default} MiB by default."`
	Memory     uint16        `group:"HTTP API:" default:"1024" placeholder:"MIB" help:"The memory limit for one analysis, from 32 to 4096; ${default} MiB by default."`
	Timeout    time.Duration `group:"HTTP API:" default:"60s" placeholder:"TIME" help:"The time limit for an upload, a wait in the queue, or an analysis; ${default} by default."`
	Jobs       uint8         `group:"HTTP API:" placeholder:"N" help:"The number of concurrent analyses; by default, one for each CPU."`
	// Worker is set in the processes that the server starts.
	Worker bool `hidden:""`
}

// Validate is called by kong.
func (cmd *serveCommand) Validate() error {
	switch {
	case cmd.Memory < 32 || cmd.Memory > 4096:
		return fmt.Errorf("--memory is %d, and must be from 32 to 4096", cmd.Memory)
	case cmd.MaxUpload == 0 || cmd.Timeout <= 0:
		return errors.New("--max-upload and --timeout must be above 0")
	}
	return nil
}

func (cmd *serveCommand) run(c *console) error {
	if cmd.Worker {
		return cmd.work(c)
	}
	page, err := frontend.Handler()
	if err != nil {
		return err
	}
	endpoints := server.New(server.Options{
		Config:  endpoint.Config{Origins: cmd.CORSOrigin, Token: cmd.Token, MaxBody: uint64(cmd.MaxUpload) << 20},
		Jobs:    cmp.Or(int(cmd.Jobs), runtime.GOMAXPROCS(0)),
		Timeout: cmd.Timeout,
		Worker:  cmd.startWorker,
	})
	defer endpoints.Close()
	mux := http.NewServeMux()
	mux.Handle("/", page)
	mux.Handle("/v1/", endpoints)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := listen(listenAddress(cmd.Listen))
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	c.say(fmt.Sprintf("serving the page at http://%s/ and the HTTP API under /v1/", listener.Addr()))
	return serve(ctx, listener, mux)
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
