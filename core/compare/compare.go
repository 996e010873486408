// Package compare shows that a rewritten program still matches its original, from the two files alone.
//
// Each function of the original is walked in step with the bytes of the output. A
// walk takes on trust that the functions it calls are right, since each has a walk
// of its own. The references that it cannot settle are judged between rounds of
// walks, which is also how functions without symbols are found.
package compare

import (
	"errors"
	"fmt"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/program"
)

// Status is what is known of one function.
type Status uint8

const (
	// NotVerified means that the function was changed in a way that cannot be followed.
	NotVerified Status = iota
	// Unchanged means the same bytes in the same place, with all that they refer to in order.
	Unchanged
	// Verified means moved or changed, and shown to do the same.
	Verified
	// Wrong means that an error was found in it, or in a pointer into it.
	Wrong
)

func (s Status) String() string {
	return [...]string{"not verified", "unchanged", "verified", "wrong"}[s]
}

// Verdict is the outcome for one function of the original.
type Verdict struct {
	// Entry is where its body starts in the output.
	Entry  uint64
	Status Status
	// Reason says why it is NotVerified or Wrong.
	Reason string
}

// Result is a finished comparison.
type Result struct {
	// Functions has the order of the original's Code().Functions. It is nil if
	// the files are unrelated or the output is incomplete.
	Functions []Verdict
	// Findings holds the findings of the rewrite family, and what was examined.
	Findings finding.Collector
	// Slots and Tables count the pointers to code, and the jump tables of changed functions, that were verified.
	Slots, Tables int

	c *comparison
}

// comparison is what the walks share. They only read it.
type comparison struct {
	old, new *image
	code     *flow.Code
	// machine is nil if instructions cannot be matched. Only identical code passes then.
	machine    isa.Matcher
	convention isa.Convention
	homes      []home
	// emptyParts names the functions that have an empty cold part at an address.
	emptyParts map[uint64][]string
	// pointers are the references to code from outside it, in the order of their old targets.
	pointers []link
	// hasAbsolutes means that the original is loaded at a fixed address, so that a plain number may be one.
	hasAbsolutes bool
	// sameCode means that no byte of any function has changed.
	sameCode bool
	// mayInsert means that the output has memory of its own to count in.
	mayInsert, checksPads bool
	ownMemory             []flow.Range
	// patchesCode means that the original has dynamic relocations in its code.
	patchesCode  bool
	codeSections []*elf.Section
	// sameLSDAs means that the original's exception tables are still there.
	sameLSDAs bool
	walkers   []*walker
	pass
}

// Admit says why two files are not of a kind that can be compared, or returns nil.
func Admit(original, output *program.Program) error {
	for _, p := range []*program.Program{original, output} {
		if p.ELF.IsObject() {
			return fmt.Errorf("%s is a relocatable object, and only executables and shared libraries are compared", p.Name)
		}
	}
	if original.ELF.IsDebugFile() {
		return errors.New(original.Name + " is a separate debug file, which holds no code: name the program itself")
	}
	return nil
}

// Programs compares an output with its original. Its only error is that of Admit.
func Programs(original, output *program.Program) (*Result, error) {
	if err := Admit(original, output); err != nil {
		return nil, err
	}
	result := &Result{}
	if !areComparable(original, output, &result.Findings) {
		result.Findings.Examined(Family, "the headers of "+original.Name)
		return result, nil
	}
	c := &comparison{walkers: make([]*walker, output.Env.Workers()), checksPads: original.ClaimsLandingPads() && output.ClaimsLandingPads()}
	if c.machine, _ = original.Architecture().(isa.Matcher); c.machine != nil {
		c.convention = c.machine.Convention()
	}
	output.Env.Together("reading both files",
		func() { c.code = original.Code() },
		func() { c.new = newImage(output) },
		func() { c.emptyParts = findEmptyParts(original.ELF.Symbols()) },
		func() { output.Relocations().DynamicAt(0) }, // indexes them, while another thread finds functions
		func() { original.Relocations().DynamicAt(0) },
		func() { c.old = newImage(original) },
	)
	c.run(result)
	return result, nil
}

// maxPasses bounds how often functions without symbols may be found to live elsewhere.
const maxPasses = 3

func (c *comparison) run(result *Result) {
	var linkage finding.Collector
	c.survey(&linkage)
	c.walkAll()
	for passes := 1; passes < maxPasses && c.rehome(); passes++ {
		c.walkAll()
	}
	if c.isAnotherProgram(&result.Findings) {
		result.Findings.Examined(Family, "the headers and code of "+c.old.Name)
		return
	}
	result.c = c
	c.conclude(result)
	result.Findings.Merge(&linkage)
	c.checkData(&result.Findings)
	c.checkSegments(&result.Findings)
	result.Findings.Examined(Family, result.summary())
}

func (r *Result) summary() string {
	var counts [Wrong + 1]int
	moved, movedWell := 0, 0
	for i, verdict := range r.Functions {
		counts[verdict.Status]++
		if r.c.atHome[i].moved {
			if moved++; verdict.Status == Verified {
				movedWell++
			}
		}
	}
	return fmt.Sprintf("%s against %s: %d unchanged, %d verified, %d not verified, %d wrong; verified %d of %s, %s and %s",
		finding.Count(len(r.Functions), "function"), r.c.old.Name, counts[Unchanged], counts[Verified], counts[NotVerified], counts[Wrong],
		movedWell, finding.Count(moved, "moved function"), finding.Count(r.Slots, "slot"), finding.Count(r.Tables, "table"))
}
