// Package finding defines what a check reports, and groups reports by cause.
package finding

import (
	"strconv"
	"strings"
)

// Severity says how much a finding matters.
type Severity string

const (
	// Error means that the program will misbehave, or that a correct reader gets a wrong answer.
	Error Severity = "error"
	// Warning means that something in the file is against the specification, or risky.
	Warning Severity = "warning"
	// Note is legal, and worth knowing.
	Note Severity = "note"
	// Skipped is what could not be examined. It says nothing against the file, so a report
	// shows it with the family's coverage, and not among the findings.
	Skipped Severity = "skipped"
)

// Rule is one kind of fault. Its texts are whole sentences, true of every instance.
type Rule struct {
	// ID is "family/name".
	ID       string   `json:"rule"`
	Severity Severity `json:"severity"`
	// Expected says what a healthy file has.
	Expected string `json:"expected"`
	// Effect says what the fault will cause.
	Effect string `json:"effect"`
	// Origin says what probably made it.
	Origin string `json:"origin"`
	// Remedy says what to do.
	Remedy string `json:"remedy"`
	// Unit is the noun for one instance of a Skipped rule, such as "function".
	Unit string `json:"-"`
}

// Family is the part of the rule's id before the slash.
func (r *Rule) Family() string {
	family, _, _ := strings.Cut(r.ID, "/")
	return family
}

// Manual is where the manual describes the rule, from the root of the source tree.
func (r *Rule) Manual() string { return "docs/rules.md#" + strings.ReplaceAll(r.ID, "/", "") }

// Catalog lists the rules of one package, for the manual and for tests.
type Catalog []*Rule

// Define adds a rule, so that declaring it is the only step: var x = Rules.Define(...).
func (c *Catalog) Define(rule Rule) *Rule {
	*c = append(*c, &rule)
	return &rule
}

// Place is one instance of a fault.
type Place struct {
	// Where names the entry, DIE or instruction for a reader, as in ".rela.text[28]".
	Where string `json:"where"`
	// Detail says what was found there, with the value and the limit.
	Detail string `json:"detail"`
	// Link lets a page go to the place.
	Link Link `json:"link,omitzero"`
}

// Link is the row, instruction, DIE or section at fault. Only the fields that apply are set.
type Link struct {
	// Member is the archive member, when a whole archive was checked.
	Member string `json:"member,omitempty"`
	// Section names a section, or the relocation table that Row counts in.
	Section string `json:"section,omitempty"`
	// Row is the index of an entry in Section.
	Row *int `json:"row,omitempty"`
	// Offset is a hexadecimal offset in Section.
	Offset string `json:"offset,omitempty"`
	// Address is an address as the views print it.
	Address  string `json:"address,omitempty"`
	Function string `json:"function,omitempty"`
}

// Finding is every instance of one rule that has one cause.
type Finding struct {
	Rule
	// Cause tells findings of one rule apart: a table, a type, a producer.
	Cause string `json:"cause,omitempty"`
	Count int    `json:"count"`
	// Message describes the first instance.
	Message string `json:"message"`
	// Page is Rule.Manual.
	Page string `json:"manual"`
	// Places holds the first few instances.
	Places []Place `json:"places"`

	// Occurrences has an entry for each file that has the finding. Only the findings of a whole check have any.
	Occurrences []Occurrence `json:"occurrences,omitempty"`

	rule *Rule
}

// Occurrence is a finding in one file.
type Occurrence struct {
	// File is the input, or the file in a directory. Member is what the places call the ELF file, if there are several.
	File   string `json:"file"`
	Member string `json:"member,omitempty"`
	// Key is its path from the directory or archive that was checked.
	Key     string `json:"key"`
	Cause   string `json:"cause,omitempty"`
	Count   int    `json:"count"`
	Message string `json:"message"`
	// Fingerprint stays the same when the file is built again.
	Fingerprint string `json:"fingerprint"`
	// Functions lists those that the instances are in, if that is known of all.
	Functions []string `json:"functions,omitempty"`
}

// Count writes a number with a noun whose plural ends in "s": "1 table", "2 tables".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
