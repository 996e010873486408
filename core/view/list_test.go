package view

import (
	"strings"
	"testing"
)

func TestProblemsPastTheLimitAreOneMessage(t *testing.T) {
	for count, want := range map[int]int{maxProblems: maxProblems, maxProblems + 1: maxProblems + 1, 1000: maxProblems + 1} {
		var p Problems
		for i := range 2 * count {
			p.Notef("problem %d", i/2)
		}
		if got := p.Messages(); len(got) != want || strings.Contains(got[want-1], "more problems") != (count > maxProblems) {
			t.Errorf("%d problems: %q", count, got)
		}
	}
}
