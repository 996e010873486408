package main

import (
	"strings"
	"testing"
)

func TestStreamLimit(t *testing.T) {
	if in, err := readStream("pipe", strings.NewReader("1234"), 4); err != nil || in.Source.Size() != 4 {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := readStream("pipe", strings.NewReader("12345"), 4); err == nil || !strings.Contains(err.Error(), "at most 4 bytes") {
		t.Errorf("past the limit: %v", err)
	}
}
