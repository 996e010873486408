package profile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Merger adds profiles up, in memory that grows with their sum and not with their number.
type Merger struct {
	// AllowsSeveral lets the profiles be of different binaries.
	AllowsSeveral bool

	sum     Profile
	numbers map[string]int32
	// yaml is set if the profiles are in that format.
	yaml *yamlSum
	// combined is how many records there were when equal ones were last made one.
	combined int
	// identified and filled name the first profile that had a Binary, and the first that had records.
	identified, filled string
}

// Add refuses a profile of another binary than the earlier ones, or of another kind.
func (m *Merger) Add(p *Profile) error {
	switch m.sum.OfSeveral = m.sum.OfSeveral || p.OfSeveral; {
	case p.Binary == nil:
	case m.sum.Binary == nil:
		m.sum.Binary, m.identified = p.Binary, p.Name
	case !p.Binary.is(m.sum.Binary) && m.AllowsSeveral:
		m.sum.OfSeveral = true
	case !p.Binary.is(m.sum.Binary):
		return fmt.Errorf("%s is a profile of %s, but %s is one of %s", p.Name, p.Binary, m.identified, m.sum.Binary)
	}
	switch {
	case p.IsEmpty() && (p.yaml == nil || m.numbers != nil):
		return nil
	case m.numbers == nil || m.yaml != nil && len(m.yaml.functions) == 0:
		m.numbers, m.yaml, m.filled, m.sum.Sampled = map[string]int32{}, nil, p.Name, p.Sampled
	case p.IsYAML() != (m.yaml != nil):
		return fmt.Errorf("only one of %s and %s is YAML; convert the other to YAML first", p.Name, m.filled)
	case p.Sampled != m.sum.Sampled:
		return fmt.Errorf("%s holds %s and %s holds %s, which one file cannot mix; optimize takes both",
			p.Name, p.Kind(), m.filled, m.sum.Kind())
	}
	if m.sum.Event = cmp.Or(m.sum.Event, p.Event); p.IsYAML() {
		return m.addYAML(p)
	}
	numbers := make([]int32, len(p.Symbols))
	for i, s := range p.Symbols {
		if _, known := m.numbers[s.Name]; !known {
			m.numbers[strings.Clone(s.Name)] = int32(len(m.numbers))
		}
		numbers[i] = m.numbers[s.Name]
	}
	before := len(m.sum.Records)
	m.sum.Records = slices.Grow(m.sum.Records, len(p.Records))
	for _, r := range p.Records {
		if !r.Continues {
			m.sum.Records = append(m.sum.Records, r)
		}
	}
	if renumber(m.sum.Records[before:], numbers); len(m.sum.Records) > 4*max(m.combined, len(p.Records)) {
		m.sum.Records = combine(m.sum.Records)
		m.combined = len(m.sum.Records)
	}
	return nil
}

// Finish returns the sum. Its records are sorted by name, whatever the order of the inputs.
func (m *Merger) Finish() *Profile {
	sum := &Profile{Sampled: m.sum.Sampled, Event: m.sum.Event, OfSeveral: m.sum.OfSeveral}
	if m.yaml != nil {
		m.yaml.finish(sum)
		return sum
	}
	numbers := make([]int32, len(m.numbers))
	for i, name := range slices.Sorted(maps.Keys(m.numbers)) {
		numbers[m.numbers[name]], sum.Symbols = int32(i), append(sum.Symbols, Symbol{Name: name})
	}
	renumber(m.sum.Records, numbers)
	sum.Records = combine(m.sum.Records)
	return sum
}

func renumber(records []Record, numbers []int32) {
	for i := range records {
		for _, at := range [...]*Place{&records[i].From, &records[i].To} {
			if at.Symbol != unknown {
				at.Symbol = numbers[at.Symbol]
			}
		}
	}
}
