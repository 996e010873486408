package check

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/elfwright/elfwright/core/check/internal/divide"
	"github.com/elfwright/elfwright/core/finding"
)

// packedResult is a divide.Result as JSON can hold it. Its texts are quoted, since a name in a file need not be UTF-8.
type packedResult struct {
	Findings []packedFinding     `json:",omitempty"`
	Examined map[string][]string `json:",omitempty"`
	Value    json.RawMessage     `json:",omitempty"`
}

type packedFinding struct {
	Rule, Cause string
	Count       int
	Places      []finding.Place
}

func (r *packedResult) changeTexts(change func(string) string) {
	each := func(texts ...*string) {
		for _, text := range texts {
			*text = change(*text)
		}
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		each(&f.Cause)
		for i := range f.Places {
			p := &f.Places[i]
			each(&p.Where, &p.Detail, &p.Link.Member, &p.Link.Section, &p.Link.Address, &p.Link.Function)
		}
	}
	for _, texts := range r.Examined {
		for i := range texts {
			each(&texts[i])
		}
	}
}

func packResults(results []divide.Result) []packedResult {
	packed := make([]packedResult, len(results))
	for i := range results {
		found, r := &results[i].Findings, &packed[i]
		r.Examined, r.Value = map[string][]string{}, results[i].Value
		for _, f := range found.Findings() {
			r.Findings = append(r.Findings, packedFinding{f.ID, f.Cause, f.Count, slices.Clone(f.Places)})
		}
		for _, family := range Families() {
			if examined := found.Coverage(family); examined != nil {
				r.Examined[family] = slices.Clone(examined)
			}
		}
		r.changeTexts(strconv.Quote)
	}
	return packed
}

func unpackResults(text string) ([]divide.Result, error) {
	var packed []packedResult
	if err := json.Unmarshal([]byte(text), &packed); err != nil {
		return nil, fmt.Errorf("a part of a check: %w", err)
	}
	rules, results := Rules(), make([]divide.Result, len(packed))
	for i, r := range packed {
		r.changeTexts(func(quoted string) string {
			text, _ := strconv.Unquote(quoted) // packResults quoted it
			return text
		})
		results[i].Value = r.Value
		for _, f := range r.Findings {
			at := slices.IndexFunc(rules, func(rule *finding.Rule) bool { return rule.ID == f.Rule })
			if at < 0 {
				return nil, fmt.Errorf("a partial check result names the unknown rule %q", f.Rule)
			}
			for _, place := range f.Places {
				results[i].Findings.AddMany(rules[at], f.Cause, f.Count, func() finding.Place { return place })
				f.Count = 0
			}
		}
		for family, texts := range r.Examined {
			for _, what := range texts {
				results[i].Findings.Examined(family, what)
			}
		}
	}
	return results, nil
}
