package profile

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"
)

// Merger adds profiles up, in memory that grows with their sum and not with their number.
type Merger struct {
	// AllowsSeveral lets the profiles be of different binaries.
	AllowsSeveral bool

	sum Profile
	// names has the symbols of the sum, and numbers has the index of each.
	names   []string
	numbers map[string]int32
	// parts holds the records of the sum, which may repeat, and count is their number.
	parts []mergedPart
	count int
	// yaml is set if the profiles are in that format.
	yaml *yamlSum
	// held measures the parts' memory, and combined is what that was when they were last made one.
	held, combined int
	// identified and filled name the first profile that had a Binary, and the first that had records.
	identified, filled string
}

// mergedPart is the records of one profile, or of several that have been combined.
type mergedPart struct {
	records []Record
	// first counts the records of the parts before.
	first int
	// numbers has the index in Merger.names of each symbol that the records name.
	numbers []int32
}

// Add refuses a profile of another binary than the earlier ones, or of another kind. It may keep the records, but never changes them.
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
		m.numbers, m.yaml, m.filled, m.sum.Sampled = make(map[string]int32, len(p.Symbols)), nil, p.Name, p.Sampled
	case p.IsYAML() != (m.yaml != nil):
		return fmt.Errorf("only one of %s and %s is YAML; convert the other to YAML first", p.Name, m.filled)
	case p.Sampled != m.sum.Sampled:
		return fmt.Errorf("%s holds %s and %s holds %s, which cannot be merged into one file; pass both to optimize instead",
			p.Name, p.Kind(), m.filled, m.sum.Kind())
	}
	if m.sum.Event = cmp.Or(m.sum.Event, p.Event); p.IsYAML() {
		return m.addYAML(p)
	}
	numbers := make([]int32, len(p.Symbols))
	for i, s := range p.Symbols {
		number, known := m.numbers[s.Name]
		if !known {
			number = int32(len(m.names))
			m.names = append(m.names, strings.Clone(s.Name))
			m.numbers[m.names[number]] = number
		}
		numbers[i] = number
	}
	records, continues := p.Records, func(r Record) bool { return r.Continues }
	if slices.ContainsFunc(records, continues) {
		records = slices.DeleteFunc(slices.Clone(records), continues)
	}
	if size := m.addPart(records, numbers); m.held > 4*max(m.combined, size) {
		m.compact()
	}
	return nil
}

// addPart returns what the part adds to held.
func (m *Merger) addPart(records []Record, numbers []int32) (size int) {
	m.parts, size = append(m.parts, mergedPart{records, m.count, numbers}), cap(records)+len(numbers)
	m.count, m.held = m.count+len(records), m.held+size
	return size
}

// compact replaces the parts with one.
func (m *Merger) compact() {
	records, numbers := slices.Clone(m.combineParts()), make([]int32, len(m.names)) // the copy has no room for repeats
	for i := range numbers {
		numbers[i] = int32(i)
	}
	m.parts, m.count, m.held = nil, 0, 0
	m.combined = m.addPart(records, numbers)
}

func (m *Merger) combineParts() []Record {
	return combineFrom(m.count, func(i int) Record {
		part := &m.parts[sort.Search(len(m.parts)-1, func(k int) bool { return m.parts[k+1].first > i })]
		r := &part.records[i-part.first]
		return Record{From: part.renumbered(r.From), To: part.renumbered(r.To), Count: r.Count, Mispredicted: r.Mispredicted}
	})
}

func (p *mergedPart) renumbered(at Place) Place {
	if at.Symbol != unknown {
		at.Symbol = p.numbers[at.Symbol]
	}
	return at
}

// Finish returns the sum. Its records are sorted by name, whatever the order of the inputs.
func (m *Merger) Finish() *Profile {
	sum := &Profile{Sampled: m.sum.Sampled, Event: m.sum.Event, OfSeveral: m.sum.OfSeveral}
	if m.yaml != nil {
		m.yaml.finish(sum)
		return sum
	}
	numbers := make([]int32, len(m.numbers))
	sum.Symbols = make([]Symbol, len(m.names))
	slices.Sort(m.names)
	for i, name := range m.names {
		numbers[m.numbers[name]], sum.Symbols[i].Name = int32(i), name
	}
	for _, part := range m.parts {
		for i, number := range part.numbers {
			part.numbers[i] = numbers[number]
		}
	}
	sum.Records = m.combineParts()
	return sum
}
