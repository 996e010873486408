package report

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/view"
)

// object is a JSON object. Its keys are written in sorted order.
type object = map[string]any

// CheckAsSARIF writes a SARIF 2.1.0 log, with one result for each finding.
func CheckAsSARIF(out Output, check *view.Check) {
	rules, results, ids := []object{}, []object{}, []string{}
	artifact := object{"uri": (&url.URL{Path: check.File}).String()}
	for i := range check.Findings {
		f := &check.Findings[i]
		if !slices.Contains(ids, f.ID) {
			ids, rules = append(ids, f.ID), append(rules, sarifRule(f))
		}
		result := object{
			"ruleId": f.ID, "ruleIndex": slices.Index(ids, f.ID), "level": f.Severity, "occurrenceCount": f.Count,
			"message": sarifMessage(f.Message), "locations": []object{sarifLocation(artifact, f.Places[0])},
		}
		if len(f.Places) > 1 {
			var related []object
			for id, place := range f.Places[1:] {
				location := sarifLocation(artifact, place)
				location["id"], related = id, append(related, location)
			}
			result["relatedLocations"] = related
		}
		results = append(results, result)
	}
	WriteJSON(out, object{"version": "2.1.0", "runs": []object{{
		"tool": object{"driver": object{"name": "Elfwright", "rules": rules}}, "results": results,
		"properties": object{"families": check.Families},
	}}})
}

func sarifRule(f *finding.Finding) object {
	var help []string
	for _, part := range advice(f) {
		help = append(help, fmt.Sprintf("%s: %s", part.label, part.text))
	}
	return object{
		"id": f.ID, "shortDescription": object{"text": f.Expected}, "help": object{"text": strings.Join(help, "\n")},
		"defaultConfiguration": object{"level": f.Severity},
	}
}

func sarifLocation(artifact object, place finding.Place) object {
	return object{
		"physicalLocation": object{"artifactLocation": artifact},
		"logicalLocations": []object{{"name": Text(place.Where)}},
		"message":          sarifMessage(place.Detail),
	}
}

// sarifMessage escapes what even a plain SARIF message interprets: [links](...) and {placeholders} (sections 3.11.5 and 3.11.6).
func sarifMessage(text string) object {
	return object{"text": strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}").Replace(Text(text))}
}
