package finding

import (
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/work"
)

// MaxPlaces is how many instances a finding spells out.
const MaxPlaces = 8

// maxCauses bounds the findings of one rule. Causes come from the file, which
// could otherwise give each of a million faults its own.
const (
	maxCauses   = 20
	otherCauses = "other causes"
)

// Collector groups faults into findings, in the order of their first instances.
// The zero value is ready. It is for one thread: see Each.
type Collector struct {
	findings []*Finding
	byCause  map[key]*Finding
	causes   map[*Rule]int
	examined []examination
}

type examination struct{ family, what string }

type key struct {
	rule  *Rule
	cause string
}

// Add counts one instance. describe runs only for the first few, so a fault
// that occurs a million times is formatted a handful of times.
func (c *Collector) Add(rule *Rule, cause string, describe func() Place) {
	c.AddMany(rule, cause, 1, describe)
}

// AddMany counts several instances that one place stands for.
func (c *Collector) AddMany(rule *Rule, cause string, count int, describe func() Place) {
	f := c.finding(rule, cause)
	f.Count += count
	if len(f.Places) < MaxPlaces {
		f.Places = append(f.Places, describe())
	}
}

// Addf is Add for a rare fault that needs no link.
func (c *Collector) Addf(rule *Rule, cause, where, format string, args ...any) {
	c.Add(rule, cause, func() Place { return Place{Where: where, Detail: fmt.Sprintf(format, args...)} })
}

func (c *Collector) finding(rule *Rule, cause string) *Finding {
	if f := c.byCause[key{rule, cause}]; f != nil {
		return f
	}
	if c.byCause == nil {
		c.byCause, c.causes = map[key]*Finding{}, map[*Rule]int{}
	}
	if c.causes[rule] >= maxCauses && cause != otherCauses {
		return c.finding(rule, otherCauses)
	}
	f := &Finding{Rule: *rule, Cause: cause, rule: rule}
	c.causes[rule]++
	c.byCause[key{rule, cause}] = f
	c.findings = append(c.findings, f)
	return f
}

// Examined records what a family looked at, such as "812 FDEs". A family that
// records nothing is reported as having had nothing to examine.
func (c *Collector) Examined(family, what string) {
	c.examined = append(c.examined, examination{family, what})
}

// Coverage returns what Examined recorded for a family.
func (c *Collector) Coverage(family string) (all []string) {
	for _, e := range c.examined {
		if e.family == family {
			all = append(all, e.what)
		}
	}
	return all
}

// Merge adds what other collected, as though it had come after c's own.
func (c *Collector) Merge(other *Collector) {
	for _, from := range other.findings {
		c.Include(*from)
	}
	c.IncludeCoverage(other)
}

// Include adds one of another collector's findings.
func (c *Collector) Include(from Finding) {
	to := c.finding(from.rule, from.Cause)
	to.Count, to.Occurrences = to.Count+from.Count, append(to.Occurrences, from.Occurrences...)
	to.Places = append(to.Places, from.Places[:min(len(from.Places), MaxPlaces-len(to.Places))]...)
}

// IncludeCoverage adds what another collector has examined.
func (c *Collector) IncludeCoverage(other *Collector) {
	c.examined = append(c.examined, other.examined...)
}

// InMember marks every place collected so far as lying in a member of an
// archive, and makes that member all that each family has examined.
func (c *Collector) InMember(name string) {
	families := c.examined[:0]
	for _, e := range c.examined {
		if marked := (examination{e.family, name}); !slices.Contains(families, marked) {
			families = append(families, marked)
		}
	}
	c.examined = families
	for _, f := range c.findings {
		for i := range f.Places {
			f.Places[i].Where, f.Places[i].Link.Member = name+": "+f.Places[i].Where, name
		}
	}
}

// Each is work.Env.Each for checks: every job has a collector of its own, and
// they are merged in job order, so the result is the same on any number of threads.
func (c *Collector) Each(env work.Env, stage string, n int, job func(worker, index int, c *Collector)) {
	if env.Workers() == 1 {
		var part Collector
		env.Each(stage, n, func(worker, index int) {
			job(worker, index, &part)
			c.Merge(&part)
			part = Collector{examined: part.examined[:0]}
		})
		return
	}
	parts := make([]Collector, n)
	env.Each(stage, n, func(worker, index int) { job(worker, index, &parts[index]) })
	for i := range parts {
		c.Merge(&parts[i])
	}
}

// Findings returns everything collected.
func (c *Collector) Findings() []Finding {
	all := make([]Finding, len(c.findings))
	for i, f := range c.findings {
		all[i] = *f
		all[i].Page = f.Manual()
		all[i].Message = f.Places[0].Where + ": " + f.Places[0].Detail
	}
	return all
}
