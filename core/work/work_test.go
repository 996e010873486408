package work

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestStreamKeepsOrder(t *testing.T) {
	var outputs [2]bytes.Buffer
	for i, threads := range []int{1, 8} {
		Env{Threads: threads}.Stream(&outputs[i], "", 5000, func(_, index int, b []byte) []byte { return fmt.Append(b, index, ",") })
	}
	if !bytes.Equal(outputs[0].Bytes(), outputs[1].Bytes()) || !bytes.HasSuffix(outputs[1].Bytes(), []byte("4998,4999,")) {
		t.Error("the outputs differ")
	}
}

func TestWrittenPiecesKeepTheirOrderAtAnySize(t *testing.T) {
	sizes := []int{0, 1, chunkSize - 1, chunkSize, chunkSize + 1, 3 * chunkSize, 7}
	write := func(_, index int, w io.Writer) {
		fmt.Fprintf(w, "%*d", sizes[index%len(sizes)], index)
		fmt.Fprint(w, ",")
	}
	const pieces = 100
	var want bytes.Buffer
	for index := range pieces {
		write(0, index, &want)
	}
	for _, threads := range []int{1, 8} {
		var got bytes.Buffer
		if (Env{Threads: threads}).StreamWrites(&got, "", pieces, write); !bytes.Equal(got.Bytes(), want.Bytes()) {
			t.Errorf("%d threads wrote something else", threads)
		}
	}
}

func TestFailuresReachTheCaller(t *testing.T) {
	_, closed := io.Pipe()
	_ = closed.Close()
	for want, w := range map[error]io.Writer{io.ErrClosedPipe: closed, ErrInternal: io.Discard} {
		err := Guard(func() error {
			Env{Threads: 4}.Stream(w, "", 1000, func(_, index int, b []byte) []byte { return append(b, byte(100/(index-500))) })
			return nil
		})
		if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestSharesGiveBack(t *testing.T) {
	whole := NewBudget(100)
	share := whole.Share()
	if share.Reserve("a", 60) != nil || whole.Share().Reserve("b", 41) == nil || whole.Reserve("c", 40) != nil {
		t.Error("the limit is not shared")
	}
	if share.Close(); whole.Reserve("d", 60) != nil || whole.Reserve("e", 1) == nil {
		t.Error("closing gave back the wrong amount")
	}
}

func TestOnceBuildsAgainAfterAnAbort(t *testing.T) {
	builds := 0
	get := Once(func() int {
		if builds++; builds == 1 {
			Abort(io.ErrClosedPipe)
		}
		return builds
	})
	if err := Guard(func() error { get(); return nil }); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("the first call: %v", err)
	}
	if second, third := get(), get(); second != 2 || third != 2 {
		t.Errorf("then %d and %d, and not the second build's value", second, third)
	}
}
