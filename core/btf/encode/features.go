package encode

import (
	"fmt"
	"strings"
)

// Features is a set of the choices that pahole names in --btf_features.
type Features uint16

// The features, in the order of featureNames.
const (
	// Force leaves out a variable that BTF cannot describe, where that would be an error.
	Force Features = 1 << iota
	// PerCPUVariables describes the variables of .data..percpu.
	PerCPUVariables
	// Floats writes FLOAT. Without it a floating-point type is an integer.
	Floats
	DeclTags
	TypeTags
	// Enum64 writes ENUM64. Without it enumerators are cut to 32 bits.
	Enum64
	// OptimizedFunctions describes a function whose only symbols have a suffix, such as .isra.0.
	OptimizedFunctions
	// ConsistentFunctions leaves out a function whose arguments a tracer would misread.
	ConsistentFunctions
	// KfuncTags tags the functions that .BTF_ids lists as kfuncs.
	KfuncTags
	// Reproducible changes nothing: the output never depends on the threads.
	Reproducible
	// DistilledBase gives a module a .BTF.base.
	DistilledBase
	// GlobalVariables describes the variables of every section.
	GlobalVariables
	// Attributes marks the pointers of kfuncs that point into a BPF arena.
	Attributes
	// Layout adds the kind layout.
	Layout
)

const (
	// PaholeDefaults is what pahole writes without any option.
	PaholeDefaults = PerCPUVariables | DeclTags | TypeTags | Enum64
	// Defaults adds what loses nothing, and every kernel since 5.18 accepts.
	Defaults = PaholeDefaults | Floats | KfuncTags | Force
	// kernelDefaults is what pahole calls "default", which Linux asks for by naming each.
	kernelDefaults = Reproducible - 1
)

// FeatureNames lists the names, as pahole spells them.
func FeatureNames() []string {
	return []string{
		"encode_force", "var", "float", "decl_tag", "type_tag", "enum64", "optimized_func", "consistent_func", "decl_tag_kfuncs",
		"reproducible_build", "distilled_base", "global_var", "attributes", "layout",
	}
}

// ParseFeature reads one of FeatureNames, or "default" or "all", which to pahole both mean the first nine.
func ParseFeature(name string) (Features, error) {
	if name = strings.ToLower(strings.TrimSpace(name)); name == "default" || name == "all" {
		return kernelDefaults, nil
	}
	for i, known := range FeatureNames() {
		if name == known {
			return 1 << i, nil
		}
	}
	return 0, fmt.Errorf("no BTF feature is named %q; they are default, %s", name, strings.Join(FeatureNames(), ", "))
}

// Has reports whether any of some features is in the set.
func (f Features) Has(features Features) bool { return f&features != 0 }
