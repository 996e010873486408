package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// boltLine is a command line in LLVM's style, where a flag has one dash or two.
type boltLine struct {
	files  []string
	values map[string][]string
	// skipped holds the patterns of the functions to leave.
	skipped []string
	// secondCommand is to be run if the first succeeds.
	secondCommand []string
	// notes has one line for each flag that is not followed to the letter.
	notes []string
}

func parseBoltLine(args []string) (*boltLine, error) {
	args, err := expandResponseFiles(args)
	l := &boltLine{values: map[string][]string{}}
	for len(args) > 0 && err == nil {
		switch arg := args[0]; {
		case arg == "--":
			l.files, args = append(l.files, args[1:]...), nil
		case arg == "": // clang's build passes one in place of a flag that it does not want
			args = args[1:]
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			l.files, args = append(l.files, arg), args[1:]
		default:
			args, err = l.takeFlag(args)
		}
	}
	return l, err
}

// expandResponseFiles replaces each "@PATH" with the arguments in that file. As in LLVM, it stays if there is no such file.
func expandResponseFiles(args []string) (expanded []string, err error) {
	for _, arg := range args {
		path, isResponse := strings.CutPrefix(arg, "@")
		if _, err := os.Stat(path); !isResponse || err != nil {
			expanded = append(expanded, arg)
			continue
		}
		text, err := readText(path)
		if err != nil {
			return nil, err
		}
		if strings.ContainsAny(text, `"'\`) {
			return nil, fmt.Errorf("%s has quotes or backslashes, which are not read; pass those arguments on the command line", path)
		}
		expanded = append(expanded, strings.Fields(text)...)
	}
	return expanded, nil
}

func readText(path string) (string, error) {
	text, err := os.ReadFile(path)
	return strings.TrimPrefix(string(text), "\uFEFF"), err
}

// canonicalName resolves a flag's aliases.
func canonicalName(name string) string {
	switch name {
	case "p":
		return "perfdata"
	case "b":
		return "data"
	case "ba", "nl":
		return "basic-events"
	case "h", "help-hidden", "help-list", "help-list-hidden":
		return "help"
	}
	return name
}

// takeFlag reads the flag with which some arguments start, and returns the rest.
func (l *boltLine) takeFlag(args []string) (rest []string, err error) {
	spelled, value, hasValue := strings.Cut(args[0], "=")
	name, rest := canonicalName(strings.TrimPrefix(spelled[1:], "-")), args[1:]
	flag := lookUpBoltFlag(name)
	switch {
	case flag.boltFlagGroup == nil:
		return nil, fmt.Errorf("unknown flag %s", spelled)
	case flag.needsValue && !hasValue && len(rest) == 0:
		return nil, fmt.Errorf("the flag %s needs a value", spelled)
	case flag.needsValue && !hasValue:
		value, rest = rest[0], rest[1:]
	}
	l.values[name] = append(l.values[name], value)
	switch {
	case flag.message == "", slices.Contains(flag.honoured, value), l.isOn(name) == flag.alwaysOn:
	case flag.refused:
		return nil, fmt.Errorf("%s is not supported: %s", spelled, flag.message)
	default:
		l.note(spelled + ": " + flag.message)
	}
	return rest, nil
}

func (l *boltLine) note(text string) {
	if !slices.Contains(l.notes, text) {
		l.notes = append(l.notes, text)
	}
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
