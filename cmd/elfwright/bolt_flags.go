package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// boltFlags lists the flags that are known, by what is said of them. A name that ends in "=" needs a value,
// which may be the next argument. A value after that is the one for which nothing need be said.
var boltFlags = [...]struct{ note, names string }{
	{"", `o= data= perfdata= instrument instrumentation-file= instrumentation-file-append-pid skip-funcs= aggregate-only help version
		split-functions split-all-cold split-eh reorder-functions-use-hot-size update-debug-sections dyno-stats basic-events relocs lite v= q`},
	{"blocks are ordered by ext-tsp", "reorder-blocks=ext-tsp"},
	{"functions are ordered by cdsort", "reorder-functions=cdsort"},
	{"a function is split in two, into what ran and what did not", "split-strategy=profile2"},
	{"the profile is written as .fdata; formats are told by their content", "profile-format=fdata"},
	{"jump tables always follow their function, and are not split", "jump-tables=move"},
	{"it is not needed, and has no effect", `use-gnu-stack use-old-text no-huge-pages no-threads thread-count= strict ignore-build-id
		instrumentation-sleep-time= instrumentation-no-counters-clear instrumentation-wait-forks instrumentation-binpath=
		conservative-instrumentation instrument-calls runtime-instrumentation-lib= assume-abi time-opts time-rewrite`},
	{"Elfwright has no such pass", `icf inline-all inline-ap inline-small-functions inline-memcpy indirect-call-promotion= indirect-call-promotion-topn=
		frame-opt= frame-opt-rm-stores peepholes= plt= hugify hot-text reg-reassign use-aggr-reg-reassign simplify-rodata-loads
		simplify-conditional-tail-calls eliminate-unreachable tail-duplication= cmov-conversion shorten-instructions strip-rep-ret
		x86-strip-redundant-address-size align-blocks block-alignment= align-functions= infer-stale-profile enable-bat`},
}

// boltLine is a command line in LLVM's style, where a flag has one dash or two.
type boltLine struct {
	files  []string
	values map[string][]string
	// notes has one line for each flag that is not followed to the letter.
	notes []string
}

func parseBoltLine(args []string) (*boltLine, error) {
	l := &boltLine{values: map[string][]string{}}
	aliases := map[string]string{"p": "perfdata", "b": "data", "ba": "basic-events", "nl": "basic-events", "h": "help"}
	for ; len(args) > 0; args = args[1:] {
		if args[0] == "--" {
			l.files = append(l.files, args[1:]...)
			break
		} else if !strings.HasPrefix(args[0], "-") || args[0] == "-" {
			l.files = append(l.files, args[0])
			continue
		}
		spelled, value, hasValue := strings.Cut(args[0], "=")
		name := strings.TrimPrefix(spelled[1:], "-")
		name = cmp.Or(aliases[name], name)
		note, needsValue, plain, known := lookUpBoltFlag(name)
		switch {
		case !known:
			return nil, fmt.Errorf("unknown flag %s", spelled)
		case needsValue && !hasValue && len(args) == 1:
			return nil, fmt.Errorf("the flag %s needs a value", spelled)
		case needsValue && !hasValue:
			args = args[1:]
			value = args[0]
		}
		l.values[name] = append(l.values[name], value)
		if note = spelled + ": " + note; !strings.HasSuffix(note, ": ") && l.isOn(name) && (plain == "" || value != plain) && !slices.Contains(l.notes, note) {
			l.notes = append(l.notes, note)
		}
	}
	return l, nil
}

func lookUpBoltFlag(name string) (note string, needsValue bool, plain string, known bool) {
	for _, group := range boltFlags {
		for entry := range strings.FieldsSeq(group.names) {
			if flag, plain, needsValue := strings.Cut(entry, "="); flag == name {
				return group.note, needsValue, plain, true
			}
		}
	}
	return "", false, "", false
}

// value returns the last that a flag was given, or "".
func (l *boltLine) value(name string) string {
	if all := l.values[name]; len(all) > 0 {
		return all[len(all)-1]
	}
	return ""
}

// isOn reports whether a flag was given, and not turned off.
func (l *boltLine) isOn(name string) bool {
	return len(l.values[name]) > 0 && !slices.Contains([]string{"0", "false", "none"}, strings.ToLower(l.value(name)))
}
