package server

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/elfwright/elfwright/core/api/endpoint"
)

const workerVariable = "ELFWRIGHT_TEST_WORKER"

// TestMain doubles as a worker that echoes a body, and never ends its analysis of "endless".
func TestMain(m *testing.M) {
	if os.Getenv(workerVariable) == "" {
		os.Exit(m.Run())
	}
	requests := bufio.NewReader(os.Stdin)
	for err := send(os.Stdout, message{}, nil); err == nil; {
		var body []byte
		if _, body, err = receive(requests); string(body) == "endless" {
			fmt.Fprintln(os.Stderr, "begun")
			_, err = io.Copy(io.Discard, requests)
		} else if err == nil {
			err = send(os.Stdout, message{Response: &endpoint.Response{Status: http.StatusOK}}, body)
		}
	}
}

// start returns a server with one job, and what its workers say.
func start(t *testing.T) (*httptest.Server, *bufio.Reader) {
	said, says, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	launch := func() (io.ReadWriteCloser, error) {
		worker := exec.Command(os.Args[0])
		worker.Env, worker.Stderr = append(os.Environ(), workerVariable+"=1"), says
		return Start(worker)
	}
	s := New(Options{Config: endpoint.Config{MaxBody: 1 << 20}, Jobs: 1, Timeout: time.Minute, Worker: launch})
	server := httptest.NewServer(s)
	t.Cleanup(s.Close)
	t.Cleanup(server.Close)
	return server, bufio.NewReader(said)
}

func post(ctx context.Context, server *httptest.Server, body string) (string, error) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, server.URL+"/v1/check", strings.NewReader(body))
	reply, err := server.Client().Do(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	return string(text), err
}

func TestAnAnalysisEndsWhenItsClientHasGone(t *testing.T) {
	server, said := start(t)
	staying, leave := context.WithCancel(t.Context())
	go func() { _, _ = post(staying, server, "endless") }()
	_, _ = said.ReadString('\n')
	leave()
	// Only the time limit, which is longer, would free the one job otherwise.
	patience, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	if got, err := post(patience, server, "next"); got != "next" {
		t.Errorf("the next request got %q, %v", got, err)
	}
}

func TestAClientThatSendsAllOfAnOversizeBodyGetsTheRefusal(t *testing.T) {
	server, _ := start(t)
	body := bytes.Repeat([]byte{1}, 64<<20)
	for framing, end := range map[string]string{
		fmt.Sprintf("Content-Length: %d\r\n\r\n", len(body)):               "",
		fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n", len(body)): "\r\n0\r\n\r\n",
	} {
		connection, err := net.Dial("tcp", server.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		request := net.Buffers{[]byte("POST /v1/check HTTP/1.1\r\nHost: test\r\n" + framing), body, []byte(end)}
		_, err = request.WriteTo(connection)
		if status, _ := bufio.NewReader(connection).ReadString('\n'); err != nil || !strings.Contains(status, "413") {
			t.Errorf("%q: got %q, %v", framing, status, err)
		}
		connection.Close()
	}
}
