package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// No test may ask a server that the developer's environment names.
func init() { os.Unsetenv("DEBUGINFOD_URLS") }

// startDebuginfod serves a folder, and returns when the server has the file of a build id.
func startDebuginfod(t *testing.T, folder, id string) string {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	server := fixture.Command(t, "debuginfod", "-d", ":memory:", "-p", fmt.Sprint(free.Addr().(*net.TCPAddr).Port), "-F", folder)
	server.Env = []string{"HOME=" + t.TempDir(), "LD_PRELOAD=" + fixture.Make(t, "gcc", "-shared -fPIC", fixture.Path("crash/loopback.c"))}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // the test's context has ended it
	url := "http://" + free.Addr().String()
	for range 600 {
		if response, err := http.Get(url + "/buildid/" + id + "/debuginfo"); err == nil {
			if response.Body.Close(); response.StatusCode == http.StatusOK {
				return url
			}
		}
		time.Sleep(50 * time.Millisecond)
	}
	t.Fatal("debuginfod did not find the file")
	return ""
}

func TestDebuginfod(t *testing.T) {
	program := buildFaults(t, "")
	core, id := specimen.KernelCore(t, program, "null"), buildIDOf(t, program)
	stripped, cache := fixture.Make(t, "strip", "", program), t.TempDir()
	t.Setenv("DEBUGINFOD_CACHE_PATH", cache)

	var asked atomic.Int32
	other := buildFaults(t, "-O1")
	liar := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1); strings.Contains(r.URL.Path, id) {
			http.ServeFile(w, r, other)
		} else {
			http.NotFound(w, r)
		}
	}))
	defer liar.Close()
	t.Setenv("DEBUGINFOD_URLS", liar.URL)
	got := runCrash(nil, core)
	left, _ := filepath.Glob(filepath.Join(cache, id, "*"))
	if expectText(t, got.err, id, buildIDOf(t, other)); strings.Contains(got.out, "faults.c") || len(left) > 0 {
		t.Errorf("another build was used or kept: %v\n%s", left, got.out)
	}

	t.Setenv("DEBUGINFOD_URLS", startDebuginfod(t, filepath.Dir(program), id)+"/")
	if reply := analyse(t, nil, core); reply.ownFrames(t) != nullCoreFrames {
		t.Errorf("with only the core: %+v", runCrash(nil, core))
	}
	fetched := strings.TrimSpace(fixture.Run(t, "debuginfod-find", "debuginfo", id))

	// Each client finds what the other has cached, and so asks no server.
	t.Setenv("DEBUGINFOD_URLS", liar.URL)
	analyse(t, nil, core, "--with", stripped) // which learns that the C library is on no server
	asked.Store(0)
	reply := analyse(t, nil, core, "--with", stripped)
	ours := strings.TrimSpace(fixture.Run(t, "debuginfod-find", "executable", id))
	if reply.module("app").DebugFile != fetched || ours != filepath.Join(cache, id, "executable") || asked.Load() != 0 {
		t.Errorf("%+v, %s, and %d requests", reply.module("app"), ours, asked.Load())
	}
}
