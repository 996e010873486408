package check

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/work"
)

// Gate decides which findings count.
type Gate struct {
	// Families are those that were chosen.
	Families []string
	// Baseline may be nil.
	Baseline *Baseline

	ignored []string
}

// Ignore leaves out the rules that a user has named: by an id, a family, or a pattern such as "dwarf/line-*".
func (g *Gate) Ignore(typed []string) error {
	for _, pattern := range strings.Fields(strings.ToLower(strings.ReplaceAll(strings.Join(typed, " "), ",", " "))) {
		before := len(g.ignored)
		for _, rule := range Rules() {
			if matches, _ := path.Match(pattern, rule.ID); matches || pattern == rule.Family() {
				g.ignored = append(g.ignored, rule.ID)
			}
		}
		if len(g.ignored) == before {
			return fmt.Errorf("no rule is named %q%s", pattern, suggestRule(pattern))
		}
	}
	return nil
}

func suggestRule(typed string) string {
	for _, rule := range Rules() {
		if strings.Contains(rule.ID, path.Base(typed)) {
			return "; there is " + rule.ID
		}
	}
	return "; a name is like hazard/executable-stack, and docs/rules.md lists them all"
}

// Sorted is the findings of many files, grouped by rule and cause.
type Sorted struct {
	// New also has what each family examined, and what it skipped.
	New finding.Collector
	// Known holds those that the baseline has.
	Known finding.Collector
	// Ignored counts those of the ignored rules, once for each file.
	Ignored int
}

// Sort gives each finding of each file its fingerprint, and holds that against the baseline.
func (g *Gate) Sort(files []*File) *Sorted {
	sorted := new(Sorted)
	for _, file := range files {
		alone := file.Findings.Findings()
		if file.Label != "" {
			file.Findings.InMember(file.Label)
		}
		for i, f := range file.Findings.Findings() {
			if !isChosen(f, g.Families) {
				continue
			} else if slices.Contains(g.ignored, f.ID) && f.Severity != finding.Skipped {
				sorted.Ignored++
				continue
			}
			occurrence := finding.Occurrence{
				File: file.Path, Member: file.Label, Cause: f.Cause, Fingerprint: fingerprint(file.Key, &f), Count: f.Count,
				Message: alone[i].Message, Functions: functionsOf(&f), Key: file.Key,
			}
			if f.Occurrences = []finding.Occurrence{occurrence}; g.Baseline.has(&occurrence) {
				sorted.Known.Include(f)
			} else {
				sorted.New.Include(f)
			}
		}
		sorted.New.IncludeCoverage(&file.Findings)
	}
	return sorted
}

// fingerprint names a finding by what a rebuild leaves alone: the rule, the file's place among the others, and the cause.
// It is part of the baseline's format.
func fingerprint(key string, f *finding.Finding) string {
	cause := f.Cause
	// The family "load" has names of symbols, versions and libraries as its causes, in which every digit matters.
	if f.Family() != LoadFamily {
		cause = withoutBuildNumbers(cause)
	}
	sum := sha256.Sum256([]byte(f.ID + "\x00" + withoutBuildNumbers(key) + "\x00" + cause))
	return fmt.Sprintf("%x", sum[:16])
}

// withoutBuildNumbers drops versions, addresses, section numbers and hashes.
func withoutBuildNumbers(text string) string {
	if !strings.ContainsAny(text, "0123456789") {
		return text
	}
	return buildNumbers().ReplaceAllString(text, "")
}

// buildNumbers is compiled on first use, which most runs never come to.
var buildNumbers = work.Once(func() *regexp.Regexp {
	return regexp.MustCompile(`0x[0-9a-f]+|#\d+|[-_.][0-9a-f]{8,}\b|\d*(\.\d+)+`)
})

// functionsOf names the functions that a finding is in, or returns nil unless it is wholly in functions that have names.
func functionsOf(f *finding.Finding) (names []string) {
	for _, place := range f.Places {
		name, _, _ := strings.Cut(place.Link.Function, ".") // without .cold, .constprop.0 and the like
		if name == "" || strings.HasPrefix(name, "func_0x") || f.Count > len(f.Places) {
			return nil
		}
		// The hash that ends a Rust name changes with the compiler.
		if at := len(name) - len("17h0123456789abcdefE"); at > 0 && strings.HasPrefix(name[at:], "17h") {
			name = name[:at]
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ParseThreshold checks the severity from which a finding fails a check. It returns those that do.
func ParseThreshold(typed string) ([]finding.Severity, error) {
	severities := []finding.Severity{finding.Error, finding.Warning, finding.Note}
	name := cmp.Or(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(typed)), "s"), string(finding.Error))
	if at := slices.Index(severities, finding.Severity(name)); at >= 0 || name == "never" || name == "none" {
		return severities[:at+1], nil
	}
	return nil, fmt.Errorf("no severity is named %q; use error, warning, note or never", typed)
}
