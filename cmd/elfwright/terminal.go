package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/work"
)

func isTerminal(f *os.File) bool { return isTerminalDevice(f) && os.Getenv("TERM") != "dumb" }

// processConsole gives colour and a progress bar to the streams that a person is watching.
func processConsole() *console {
	c := &console{in: os.Stdin, out: os.Stdout, err: os.Stderr, isWatched: isTerminal(os.Stdout)}
	if isTerminal(os.Stderr) {
		bar := &progressBar{screen: os.Stderr, due: time.Now().Add(patience)}
		c.progress, c.err = bar.show, erasing{bar, os.Stderr}
		if c.isWatched {
			c.out = erasing{bar, os.Stdout}
		}
	}
	if c.isWatched && os.Getenv("NO_COLOR") == "" {
		c.out = report.Coloured{Writer: c.out}
	}
	return c
}

const (
	// patience is how long the screen may be still before a bar appears.
	patience   = 500 * time.Millisecond
	redrawTime = 100 * time.Millisecond
	eraseLine  = "\r\x1b[K"
)

// progressBar occupies the last line of a terminal while nothing else is written there.
type progressBar struct {
	mu     sync.Mutex
	screen io.Writer
	due    time.Time
	drawn  bool
}

func (b *progressBar) show(p work.Progress) {
	const width = 30
	b.mu.Lock()
	defer b.mu.Unlock()
	if now := time.Now(); now.After(b.due) {
		done := width * p.Done / max(p.Total, 1)
		fmt.Fprintf(b.screen, "%s[%s%s] %.40s", eraseLine, strings.Repeat("#", done), strings.Repeat(" ", width-done), report.Text(p.Stage))
		b.due, b.drawn = now.Add(redrawTime), true
	}
}

// erasing is a stream that shares the bar's screen.
type erasing struct {
	bar    *progressBar
	stream io.Writer
}

func (e erasing) Write(p []byte) (int, error) {
	e.bar.mu.Lock()
	defer e.bar.mu.Unlock()
	if e.bar.drawn {
		fmt.Fprint(e.bar.screen, eraseLine)
	}
	e.bar.due, e.bar.drawn = time.Now().Add(patience), false
	return e.stream.Write(p)
}
