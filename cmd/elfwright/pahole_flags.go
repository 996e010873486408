package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/btf/encode"
	"github.com/elfwright/elfwright/core/dwarf"
)

// paholeLine is a command line of pahole's, understood.
type paholeLine struct {
	files []string
	// reply is the whole output of an option such as --version.
	reply string
	notes []string
	base  string

	isEncoding, isVerbose bool
	detached              string
	jobs                  int
	options               encode.Options
	// hasFeatureList is set by the first --btf_features, which turns off every feature that it does not name.
	hasFeatureList bool

	classes     string
	typeOptions []string
}

// paholeOption is one that we take. argument says whether it has a value, as getopt does: ":" needs one, and "::" may have one.
type paholeOption struct {
	long, short, argument string
	apply                 func(value string) error
}

func (line *paholeLine) known() []paholeOption {
	flag := func(long, short string, act func()) paholeOption {
		return paholeOption{long, short, "", func(string) error { act(); return nil }}
	}
	valued := func(long, short string, act func(string)) paholeOption {
		return paholeOption{long, short, ":", func(value string) error { act(value); return nil }}
	}
	enable := func(long string, f encode.Features) paholeOption {
		return flag(long, "", func() { line.options.Features |= f })
	}
	disable := func(long string, f encode.Features) paholeOption {
		return flag(long, "", func() { line.options.Features &^= f })
	}
	return []paholeOption{
		flag("help", "?", func() { line.reply = paholeUsage }),
		flag("usage", "", func() { line.reply = paholeUsage }),
		flag("version", "", func() { line.reply = paholeVersion }),
		flag("numeric_version", "", func() { line.reply = strings.ReplaceAll(paholeVersion[1:], ".", "") }),
		flag("supported_btf_features", "", func() { line.reply = strings.Join(encode.FeatureNames(), ",") }),

		flag("btf_encode", "J", func() { line.isEncoding = true }),
		flag("verbose", "V", func() { line.isVerbose = true }),
		valued("btf_encode_detached", "", func(path string) { line.isEncoding, line.detached = true, path }),
		valued("btf_base", "", func(path string) { line.base = path }),
		{"jobs", "j", "::", line.setJobs},
		{"btf_features", "", ":", func(list string) error { return line.addFeatures(list, false) }},
		{"btf_features_strict", "", ":", func(list string) error { return line.addFeatures(list, true) }},
		{"lang_exclude", "", ":", line.excludeLanguages},
		enable("btf_encode_force", encode.Force),
		enable("btf_gen_floats", encode.Floats),
		enable("btf_gen_all", encode.Floats),
		enable("btf_gen_optimized", encode.OptimizedFunctions),
		enable("btf_attributes", encode.Attributes),
		enable("reproducible_build", encode.Reproducible),
		enable("skip_encoding_btf_inconsistent_proto", encode.ConsistentFunctions),
		disable("skip_encoding_btf_vars", encode.PerCPUVariables),
		disable("skip_encoding_btf_decl_tag", encode.DeclTags),
		disable("skip_encoding_btf_type_tag", encode.TypeTags),
		disable("skip_encoding_btf_enum64", encode.Enum64),

		valued("class_name", "C", func(names string) { line.classes = names }),
		valued("cacheline_size", "c", func(size string) { line.typeOptions = append(line.typeOptions, "--cache-line", size) }),
		flag("sizes", "s", func() { line.typeOptions = append(line.typeOptions, "--summary") }),
		valued("format_path", "F", func(formats string) {
			if strings.HasPrefix(formats, "btf") {
				line.typeOptions = append(line.typeOptions, "--btf")
			}
		}),
	}
}

func parsePaholeLine(args []string) (*paholeLine, error) {
	line := &paholeLine{options: encode.Options{Features: encode.PaholeDefaults}}
	known := line.known()
	for len(args) > 0 {
		arg := args[0]
		if args = args[1:]; arg == "--" {
			line.files = append(line.files, args...)
			break
		} else if len(arg) < 2 || arg[0] != '-' {
			line.files = append(line.files, arg)
			continue
		}
		isLong := arg[1] == '-'
		name, value, hasValue := arg[1:2], arg[2:], len(arg) > 2
		if isLong {
			name, value, hasValue = strings.Cut(arg[2:], "=")
		}
		at := slices.IndexFunc(known, func(o paholeOption) bool { return isLong && o.long == name || !isLong && o.short == name })
		switch {
		case at < 0:
			return nil, fmt.Errorf("pahole's option %s is not supported; --help lists those that are", arg)
		case known[at].argument == "" && hasValue && isLong:
			return nil, fmt.Errorf("--%s takes no value", name)
		case known[at].argument == "" && hasValue: // letters may be run together, as in -JV
			args = append([]string{"-" + value}, args...)
		case known[at].argument == ":" && !hasValue && len(args) == 0:
			return nil, fmt.Errorf("%s needs a value", arg)
		case known[at].argument == ":" && !hasValue:
			value, args = args[0], args[1:]
		}
		if err := known[at].apply(value); err != nil {
			return nil, err
		}
	}
	return line, nil
}

func (line *paholeLine) setJobs(count string) (err error) {
	if count == "" {
		line.jobs = 0
	} else if line.jobs, err = strconv.Atoi(count); err != nil {
		return fmt.Errorf("the number of jobs is %q, and must be a whole number", count)
	}
	return nil
}

// addFeatures passes over a name that it does not know, as pahole does, so that a newer kernel can ask for newer features.
func (line *paholeLine) addFeatures(list string, isStrict bool) error {
	names, isAddition := strings.CutPrefix(list, "+")
	if !line.hasFeatureList {
		line.hasFeatureList, line.options.Features = true, 0
	}
	if isAddition {
		names += ",default"
	}
	for _, name := range strings.FieldsFunc(names, func(r rune) bool { return r == ',' }) {
		feature, err := encode.ParseFeature(name)
		if line.options.Features |= feature; err != nil && isStrict {
			return err
		} else if err != nil {
			line.notes = append(line.notes, fmt.Sprintf("the BTF feature %q is not supported, and is left out", name))
		}
	}
	return nil
}

func (line *paholeLine) excludeLanguages(list string) error {
	const firstVendorCode, lastCode = 0x8000, 0x8001
	spellings := strings.NewReplacer("c++", "c_plus_plus_", "asm", "mips_assembler")
	for name := range strings.SplitSeq(list, ",") {
		wanted := "DW_LANG_" + strings.TrimSuffix(spellings.Replace(strings.ToLower(strings.TrimSpace(name))), "_")
		count := len(line.options.Exclude)
		for code := range uint64(lastCode + 1) {
			if code > 0xff && code < firstVendorCode {
				continue
			} else if known, _ := dwarf.AttrLanguage.ValueName(code); strings.EqualFold(known, wanted) {
				line.options.Exclude = append(line.options.Exclude, code)
			}
		}
		if len(line.options.Exclude) == count {
			return fmt.Errorf("no language is named %q; the names are DWARF's, such as rust, c11 and c++14", name)
		}
	}
	return nil
}
