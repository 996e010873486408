package server

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/elfwright/elfwright/core/api/endpoint"
)

const workerVariable = "ELFWRIGHT_TEST_WORKER"

func TestMain(m *testing.M) {
	if os.Getenv(workerVariable) != "" {
		scriptedWorker()
		return
	}
	m.Run()
}

// scriptedWorker stands in for Work, since the real module neither hangs nor crashes on demand. The body of a request
// says what to do. The ordinary reply is the worker's process id, which shows whether it has been replaced.
func scriptedWorker() {
	in, script, pieces := bufio.NewReader(os.Stdin), "", 0
	for err := send(os.Stdout, message{}, nil); err == nil; pieces++ {
		asked, body, ended := receive(in)
		if asked.Request != nil {
			script, pieces = string(body), 0
		}
		answer := message{Response: &endpoint.Response{Status: http.StatusOK, Header: map[string]string{"Content-Type": "text/plain"}}}
		text := fmt.Sprint(os.Getpid())
		switch {
		case ended != nil, script == "crash", script == "crash in the middle" && pieces == 1:
			return
		case script == "hang":
			_, _, _ = receive(in)
			return
		case script == "run out of memory":
			answer = message{Refusal: endpoint.OutOfMemory}
		case script == "grow":
			answer.Memory = 1 << 30
		case script == "reply in pieces", script == "crash in the middle":
			answer.Response.More, text = pieces < 2, strings.Repeat(fmt.Sprint(pieces), 1<<16)
		}
		err = send(os.Stdout, answer, []byte(text))
	}
}

func startWorker() *exec.Cmd {
	worker := exec.Command(os.Args[0])
	worker.Env = append(os.Environ(), workerVariable+"=1")
	return worker
}

const maxBody = 1 << 20

// serveOnLoopback returns a server that has one worker.
func serveOnLoopback(t *testing.T, timeout time.Duration, worker func() *exec.Cmd) *httptest.Server {
	t.Helper()
	s := New(Options{Config: endpoint.Config{MaxBody: maxBody}, Jobs: 1, Timeout: timeout, Worker: worker})
	listener := httptest.NewServer(s)
	t.Cleanup(s.Close)
	t.Cleanup(listener.Close)
	return listener
}

func post(s *httptest.Server, body io.Reader) (status int, text string, err error) {
	response, err := s.Client().Post(s.URL+"/v1/info", "application/octet-stream", body)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, string(data), err
}

func expect(t *testing.T, s *httptest.Server, script string, wantStatus int, wantText string) string {
	t.Helper()
	status, text, err := post(s, strings.NewReader(script))
	if err != nil || status != wantStatus || !strings.Contains(text, wantText) {
		t.Errorf("%.40s: got %d, %.200q, %v; want %d with %.40q", script, status, text, err, wantStatus, wantText)
	}
	return text
}

func TestRequestsTakeTurnsOnOneWorker(t *testing.T) {
	s := serveOnLoopback(t, time.Minute, startWorker)
	worker := expect(t, s, "answer", http.StatusOK, "")
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() { expect(t, s, strings.Repeat("large", maxBody/5), http.StatusOK, worker) })
	}
	clients.Wait()
}

func TestAWorkerIsReplacedAfterAFailureOrGrowth(t *testing.T) {
	s := serveOnLoopback(t, time.Minute, startWorker)
	for _, c := range []struct {
		script string
		status int
		text   string
	}{
		{"crash", http.StatusInternalServerError, "crashed"},
		{"run out of memory", http.StatusRequestEntityTooLarge, "more memory"},
		{"grow", http.StatusOK, ""},
	} {
		before := expect(t, s, "answer", http.StatusOK, "")
		expect(t, s, c.script, c.status, c.text)
		if after := expect(t, s, "answer", http.StatusOK, ""); after == before {
			t.Errorf("%s: the worker was kept", c.script)
		}
	}
}

func TestAnAnalysisIsKilledAtItsTimeLimit(t *testing.T) {
	s := serveOnLoopback(t, 2*time.Second, startWorker)
	expect(t, s, "hang", http.StatusServiceUnavailable, "takes longer")
	expect(t, s, "answer", http.StatusOK, "")
}

func TestAReplyInPiecesIsWholeOrBroken(t *testing.T) {
	s := serveOnLoopback(t, time.Minute, startWorker)
	expect(t, s, "reply in pieces", http.StatusOK, strings.Repeat("0", 1<<16)+strings.Repeat("1", 1<<16)+strings.Repeat("2", 1<<16))
	if _, text, err := post(s, strings.NewReader("crash in the middle")); err == nil {
		t.Errorf("%d bytes passed for the whole reply", len(text))
	}
	expect(t, s, "answer", http.StatusOK, "")
}

func TestAWorkerThatCannotStartFailsOnlyItsRequest(t *testing.T) {
	starts := 0
	s := serveOnLoopback(t, time.Minute, func() *exec.Cmd {
		if starts++; starts == 1 {
			return exec.Command("false")
		}
		return startWorker()
	})
	expect(t, s, "answer", http.StatusInternalServerError, "crashed")
	expect(t, s, "answer", http.StatusOK, "")
}

func TestABodyOfUnknownLengthIsHeldToTheLimit(t *testing.T) {
	s := serveOnLoopback(t, time.Minute, startWorker)
	for size, want := range map[int]int{maxBody: http.StatusOK, maxBody + 1: http.StatusRequestEntityTooLarge} {
		// MultiReader hides the length, so the body is sent in chunks.
		if status, _, err := post(s, io.MultiReader(strings.NewReader(strings.Repeat("x", size)))); status != want {
			t.Errorf("%d bytes: got %d (%v), want %d", size, status, err, want)
		}
	}
}
