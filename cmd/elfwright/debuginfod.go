package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// debuginfod fetches files by build id, with the variables and the cache of elfutils' client.
type debuginfod struct {
	console *console
	cache   string
	// mu guards servers, from which one that does not answer is dropped, and keeps messages whole.
	mu      sync.Mutex
	servers []string
}

const (
	// maxDownload is several times the debug file of a browser.
	maxDownload = 16 << 30
	// The defaults of DEBUGINFOD_TIMEOUT, and of the cache's file cache_miss_s.
	defaultStallSeconds, defaultMissSeconds = 90, 600
)

func newDebuginfod(c *console) *debuginfod {
	d := &debuginfod{console: c, cache: debuginfodCache()}
	needsSignature := false
	for word := range strings.FieldsSeq(os.Getenv("DEBUGINFOD_URLS")) {
		switch {
		case strings.HasPrefix(word, "ima:"):
			needsSignature = word == "ima:enforcing"
		case needsSignature:
			c.say("debuginfod: " + redacted(word) + " is not used, since its signatures (ima:enforcing) cannot be checked")
		case strings.Contains(word, "://"):
			d.servers = append(d.servers, strings.TrimRight(word, "/"))
		default:
			d.servers = append(d.servers, "http://"+strings.TrimRight(word, "/"))
		}
	}
	return d
}

func debuginfodCache() string {
	home := os.Getenv("HOME")
	if chosen := os.Getenv("DEBUGINFOD_CACHE_PATH"); chosen != "" {
		return chosen
	} else if older := filepath.Join(home, ".debuginfod_client_cache"); isDirectory(older) {
		return older
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache")), "debuginfod_client")
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// redacted hides the password of a URL.
func redacted(server string) string {
	if parsed, err := url.Parse(server); err == nil {
		return parsed.Redacted()
	}
	return "a server"
}

func numberOr(text string, fallback int64) int64 {
	if n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil && n >= 0 {
		return n
	}
	return fallback
}

var errNotServed = errors.New("the server does not have it")

// fetch returns a file from the cache, or else from the first server that has it.
func (d *debuginfod) fetch(id []byte, artifact program.Artifact) (program.Input, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if os.Getenv("DEBUGINFOD_URLS") == "" {
		return program.Input{}, false
	}
	path := filepath.Join(d.cache, hex.EncodeToString(id), string(artifact))
	if in, err := d.openVerified(path, id); err == nil || d.isRecentMiss(path) {
		return in, err == nil
	}
	isMiss := len(d.servers) > 0
	for _, server := range d.servers {
		err := d.download(fmt.Sprintf("%s/buildid/%x/%s", server, id, artifact), path, id)
		if err == nil {
			return d.console.follow(path)
		} else if errors.Is(err, errNotServed) {
			continue
		}
		isMiss = false
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = fmt.Errorf("%w; it is not asked again", failed.Err)
			d.servers = slices.DeleteFunc(slices.Clone(d.servers), func(s string) bool { return s == server })
		}
		d.console.say(fmt.Sprintf("debuginfod: the %s of build id %x was not taken from %s: %v", artifact, id, redacted(server), err))
	}
	if isMiss && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.Remove(path)
		_ = os.WriteFile(path, nil, 0o600) // without the mark, the servers are only asked again
	}
	return program.Input{}, false
}

// isRecentMiss reports whether the cache has an empty file at a path, which marks what no server had a moment ago.
func (d *debuginfod) isRecentMiss(path string) bool {
	info, err := os.Stat(path)
	setting, _ := os.ReadFile(filepath.Join(d.cache, "cache_miss_s"))
	return err == nil && info.Size() == 0 && time.Since(info.ModTime()).Seconds() < float64(numberOr(string(setting), defaultMissSeconds))
}

func (d *debuginfod) openVerified(path string, id []byte) (program.Input, error) {
	in, ok := d.console.follow(path)
	if !ok {
		return in, fs.ErrNotExist
	}
	file, err := elf.Open(in.Source, work.Env{})
	if err == nil && !bytes.Equal(file.BuildID(), id) {
		err = fmt.Errorf("what it sent has the build id %q", hex.EncodeToString(file.BuildID()))
	}
	return in, err
}

// download puts a file in the cache only when it is whole and has the build id.
func (d *debuginfod) download(address, path string, id []byte) error {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	patience := time.Duration(cmp.Or(numberOr(os.Getenv("DEBUGINFOD_TIMEOUT"), defaultStallSeconds), 1<<30)) * time.Second
	stall := time.AfterFunc(patience, func() { cancel(fmt.Errorf("nothing came for %v (DEBUGINFOD_TIMEOUT)", patience)) })
	defer stall.Stop()
	response, err := get(ctx, address)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return errNotServed
	} else if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered with status %d", response.StatusCode)
	} else if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	limit := cmp.Or(numberOr(os.Getenv("DEBUGINFOD_MAXSIZE"), 0), maxDownload)
	size, err := io.Copy(draft, io.LimitReader(watched{response.Body, func() { stall.Reset(patience) }}, limit+1))
	if err = errors.Join(err, draft.Chmod(0o400), draft.Close()); err != nil {
		return err
	} else if size > limit {
		return fmt.Errorf("it is larger than the limit, %d bytes (DEBUGINFOD_MAXSIZE)", limit)
	} else if _, err := d.openVerified(draft.Name(), id); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// get sends the headers of DEBUGINFOD_HEADERS_FILE, with which a private server is given a token.
func get(ctx context.Context, address string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if path := os.Getenv("DEBUGINFOD_HEADERS_FILE"); path != "" {
		headers, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(headers)) {
			if name, value, ok := strings.Cut(line, ":"); ok {
				request.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
			}
		}
	}
	client := http.Client{Timeout: time.Duration(numberOr(os.Getenv("DEBUGINFOD_MAXTIME"), 0)) * time.Second}
	if request.URL.Scheme == "file" {
		client.Transport = http.NewFileTransport(http.Dir("/"))
	}
	return client.Do(request)
}

// watched reports each read.
type watched struct {
	io.Reader
	progress func()
}

func (w watched) Read(p []byte) (int, error) {
	w.progress()
	return w.Reader.Read(p)
}
