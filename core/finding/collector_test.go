package finding

import (
	"strconv"
	"testing"
)

func TestPlacesAreFewAndCountsAreWhole(t *testing.T) {
	for instances, places := range map[int]int{MaxPlaces: MaxPlaces, MaxPlaces + 1: MaxPlaces} {
		var merged, part Collector
		rule := &Rule{ID: "a/b"}
		merged.Addf(rule, "", "first", "")
		for range instances - 1 {
			part.Addf(rule, "", "later", "")
		}
		merged.Merge(&part)
		if f := merged.Findings(); len(f) != 1 || f[0].Count != instances || len(f[0].Places) != places || f[0].Places[0].Where != "first" {
			t.Errorf("%d instances: %+v", instances, f)
		}
	}
}

func TestCausesPastTheLimitShareAFinding(t *testing.T) {
	for causes, last := range map[int]Finding{maxCauses: {Cause: "19", Count: 1}, maxCauses + 1: {Cause: otherCauses, Count: 1},
		maxCauses + 9: {Cause: otherCauses, Count: 9}} {
		var c Collector
		rule := &Rule{ID: "a/b"}
		for cause := range causes {
			c.Addf(rule, strconv.Itoa(cause), "here", "")
		}
		if all := c.Findings(); len(all) != min(causes, maxCauses+1) || all[len(all)-1].Cause != last.Cause ||
			all[len(all)-1].Count != last.Count {
			t.Errorf("%d causes: %+v", causes, all[len(all)-1])
		}
	}
}
