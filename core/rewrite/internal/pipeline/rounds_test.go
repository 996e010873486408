package pipeline

import (
	"errors"
	"testing"

	"github.com/elfwright/elfwright/core/rewrite/internal/verify"
)

func TestLimitOfRounds(t *testing.T) {
	for needed, want := range map[int]error{10: nil, 11: verify.ErrFailedCheck} {
		rounds := 0
		result, err := inRounds(func() (*Result, error) {
			if rounds++; rounds < needed {
				return nil, nil
			}
			return &Result{}, nil
		})
		if !errors.Is(err, want) || (result == nil) != (want != nil) || rounds != 10 {
			t.Errorf("%d needed: %v after %d", needed, err, rounds)
		}
	}
}
