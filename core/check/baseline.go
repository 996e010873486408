package check

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/source"
)

// BaselineVersion is that of the stored format, which includes how fingerprints are made.
const BaselineVersion = 1

// maxBaseline is in bytes. An entry takes about 200.
const maxBaseline = 64 << 20

// Baseline is the findings that a project has accepted.
type Baseline struct {
	Version  int             `json:"version"`
	Accepted []BaselineEntry `json:"accepted"`

	// byFingerprint holds each entry's functions, and matched those that a finding has had.
	byFingerprint map[string][]string
	matched       map[string]bool
}

// BaselineEntry is one finding of one file. Only Fingerprint and Functions are compared; the rest is for people.
type BaselineEntry struct {
	File        string `json:"file"`
	Rule        string `json:"rule"`
	Cause       string `json:"cause,omitempty"`
	Fingerprint string `json:"fingerprint"`
	// Functions, if there are any, are the only ones in which the finding is accepted.
	Functions []string `json:"functions,omitempty"`
}

// NewBaseline accepts some findings. Its entries are in an order that keeps the changes to a stored one small.
func NewBaseline(findings []finding.Finding) *Baseline {
	b := &Baseline{Version: BaselineVersion, Accepted: []BaselineEntry{}}
	for _, f := range findings {
		for _, o := range f.Occurrences {
			b.Accepted = append(b.Accepted, BaselineEntry{cmp.Or(o.Key, o.File), f.ID, o.Cause, o.Fingerprint, o.Functions})
		}
	}
	slices.SortStableFunc(b.Accepted, func(x, y BaselineEntry) int {
		return cmp.Or(cmp.Compare(x.File, y.File), cmp.Compare(x.Rule, y.Rule), cmp.Compare(x.Cause, y.Cause))
	})
	return b
}

// ReadBaseline reads a baseline, or a check's report in JSON, which has all that one needs.
func ReadBaseline(src source.Source) (*Baseline, error) {
	if src.Size() > maxBaseline {
		return nil, fmt.Errorf("it has %d bytes, and the limit for a baseline is %d", src.Size(), maxBaseline)
	}
	var stored struct {
		Baseline
		Version         json.RawMessage `json:"version"`
		Findings, Known []finding.Finding
	}
	const byteOrderMark = "\xef\xbb\xbf"
	err := json.Unmarshal(bytes.TrimPrefix(src.Slice(0, src.Size()), []byte(byteOrderMark)), &stored)
	var version int
	hasVersion := json.Unmarshal(stored.Version, &version) == nil
	hasEntries := stored.Accepted != nil || stored.Findings != nil || stored.Known != nil
	switch {
	case src.Size() == 0:
		return nil, errors.New("it is empty; a shell truncates a file that it redirects to, so leave out the baseline while you write it")
	case err != nil:
		return nil, fmt.Errorf("it is not a baseline: %w", err)
	case !hasVersion || !hasEntries && version == BaselineVersion:
		return nil, errors.New("it is not a baseline; `check` writes one in the format \"baseline\"")
	case version != BaselineVersion:
		return nil, fmt.Errorf("it is a baseline of version %d, and this release reads version %d", version, BaselineVersion)
	}
	b := NewBaseline(append(stored.Findings, stored.Known...))
	b.Accepted, b.byFingerprint, b.matched = append(b.Accepted, stored.Accepted...), map[string][]string{}, map[string]bool{}
	for _, entry := range b.Accepted {
		// Two files can share a fingerprint, as two releases of one library do.
		if earlier, ok := b.byFingerprint[entry.Fingerprint]; ok && (earlier == nil || entry.Functions == nil) {
			b.byFingerprint[entry.Fingerprint] = nil
		} else {
			b.byFingerprint[entry.Fingerprint] = append(earlier, entry.Functions...)
		}
	}
	return b, nil
}

func (b *Baseline) has(o *finding.Occurrence) bool {
	if b == nil {
		return false
	}
	functions, ok := b.byFingerprint[o.Fingerprint]
	if !ok {
		return false
	}
	b.matched[o.Fingerprint] = true
	// A finding that has outgrown the places that are spelled out cannot be shown to be the accepted one.
	if len(functions) > 0 && len(o.Functions) == 0 {
		return o.Count <= finding.MaxPlaces
	}
	return len(functions) == 0 || !slices.ContainsFunc(o.Functions, func(name string) bool { return !slices.Contains(functions, name) })
}

// Unmatched counts the accepted findings that no file has had.
func (b *Baseline) Unmatched() int { return len(b.byFingerprint) - len(b.matched) }
