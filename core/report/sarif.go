package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/check"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/view"
)

// object is a JSON object. Its keys are written in sorted order.
type object = map[string]any

// GitHub refuses a run of more than 25,000 results, and a log of more than 10 MB once compressed.
// Text from the files is all that might not compress, so that is what is bounded.
const (
	maxSARIFResults = 25000
	maxSARIFText    = 8 << 20
	maxSARIFMessage = 1000
)

// sarifRun collects one run. Results come with the most severe first, so those that do not fit matter least.
type sarifRun struct {
	rules, results []object
	ruleIDs        []string
	text, omitted  int
}

// CheckAsSARIF writes a SARIF 2.1.0 log of one run, with a result for each finding in each file.
func CheckAsSARIF(out Output, verdict *view.Check) {
	run := &sarifRun{rules: []object{}, results: []object{}}
	state := ""
	if verdict.Baseline != nil {
		state = "new"
	}
	run.add(verdict.Findings, state)
	// Code scanning closes an alert that a later run does not repeat, so accepted findings stay in the log.
	run.add(verdict.Known, "unchanged")
	notifications := []object{}
	for _, message := range verdict.Unread {
		notifications = append(notifications, object{"level": "error", "message": run.message("not checked: " + message)})
	}
	if run.omitted > 0 {
		message := finding.Count(run.omitted, "result") + " did not fit GitHub's limits"
		notifications = append(notifications, object{"level": "warning", "message": run.message(message)})
	}
	WriteJSON(out, object{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": []object{{
		"tool":        object{"driver": object{"name": "Elfwright", "rules": run.rules}},
		"results":     run.results,
		"invocations": []object{{"executionSuccessful": len(verdict.Unread) == 0, "toolExecutionNotifications": notifications}},
		"properties":  object{"families": verdict.Families},
	}}})
}

func (run *sarifRun) add(findings []finding.Finding, baselineState string) {
	for i := range findings {
		f := &findings[i]
		for _, occurrence := range f.Occurrences {
			if len(run.results) == maxSARIFResults || run.text > maxSARIFText {
				run.omitted++
				continue
			}
			result := run.result(f, &occurrence)
			if run.results = append(run.results, result); baselineState != "" {
				result["baselineState"] = baselineState
			}
		}
	}
}

func (run *sarifRun) result(f *finding.Finding, o *finding.Occurrence) object {
	if !slices.Contains(run.ruleIDs, f.ID) {
		run.ruleIDs, run.rules = append(run.ruleIDs, f.ID), append(run.rules, sarifRule(f))
	}
	uri := (&url.URL{Path: o.File}).String()
	message := o.Message
	if o.Member != "" && o.Member != o.File {
		message = o.Member + ": " + message
	}
	where, detail, _ := strings.Cut(o.Message, ": ")
	places := slices.DeleteFunc(slices.Clone(f.Places), func(p finding.Place) bool { return p.Link.Member != o.Member })
	if len(places) == 0 {
		places = []finding.Place{{Where: where, Detail: detail}}
	}
	var locations []object
	for _, place := range places {
		locations = append(locations, run.location(uri, place))
	}
	run.text += len(o.Fingerprint)
	result := object{
		"ruleId": f.ID, "ruleIndex": slices.Index(run.ruleIDs, f.ID), "level": f.Severity, "occurrenceCount": o.Count,
		"message": run.message(message), "locations": locations[:1],
		// GitHub reads only the second.
		"partialFingerprints": object{fmt.Sprintf("elfwright/v%d", check.BaselineVersion): o.Fingerprint,
			"primaryLocationLineHash": o.Fingerprint},
	}
	for id, related := range locations[1:] {
		related["id"], result["relatedLocations"] = id, locations[1:]
	}
	return result
}

func sarifRule(f *finding.Finding) object {
	var help []string
	for _, part := range advice(f) {
		help = append(help, fmt.Sprintf("%s: %s", part.label, part.text))
	}
	return object{
		"id": f.ID, "shortDescription": object{"text": f.Expected},
		"fullDescription": object{"text": f.Expected + " Otherwise: " + f.Effect},
		"help":            object{"text": strings.Join(help, "\n")}, "defaultConfiguration": object{"level": f.Severity},
	}
}

// location has a region, which a binary has no use for, because GitHub requires one.
func (run *sarifRun) location(uri string, place finding.Place) object {
	name := clipped(Text(place.Where), maxSARIFMessage)
	run.text += len(uri) + len(name)
	return object{
		"physicalLocation": object{
			"artifactLocation": object{"uri": uri}, "region": object{"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 1},
		},
		"logicalLocations": []object{{"name": name}},
		"message":          run.message(place.Detail),
	}
}

// message escapes what even a plain SARIF message interprets: [links](...) and {placeholders} (sections 3.11.5 and 3.11.6).
func (run *sarifRun) message(text string) object {
	text = clipped(Text(text), maxSARIFMessage)
	if run.text += len(text); strings.ContainsAny(text, `\[]{}`) {
		text = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}").Replace(text)
	}
	return object{"text": text}
}

func clipped(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}

// CheckAsBaseline writes the baseline that accepts every finding. It is indented, since it is kept under version control.
func CheckAsBaseline(out Output, verdict *view.Check) {
	var indented bytes.Buffer
	baseline := check.NewBaseline(slices.Concat(verdict.Findings, verdict.Known))
	_ = json.Indent(&indented, AppendJSON(nil, baseline), "", "  ") // its input is valid
	out.Put(append(indented.Bytes(), '\n'))
}
