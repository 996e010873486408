package work

import (
	"errors"
	"testing"
)

func TestMeterAllowsWhatWasEarned(t *testing.T) {
	var m Meter
	spend := func(cost int) error { return Guard(func() error { m.Spend(cost); return nil }) }
	m.Earn(100)
	if err := errors.Join(spend(BaseAllowance+100*AllowancePerByte), spend(FreeCost)); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if err := spend(FreeCost + 1); !errors.Is(err, ErrTooCostly) {
		t.Errorf("past the limit: %v", err)
	}
	if m.Renew(); spend(BaseAllowance) != nil {
		t.Error("the next request has no allowance")
	}
}
