package profile

import (
	"fmt"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/source"
)

// Target is the binary that profiles are read for, or matched to.
type Target struct {
	Name string
	Code *flow.Code
}

// Read tells a profile's format by its content. The target may be nil, unless the profile is perf.data.
func Read(name string, src source.Source, target *Target) (*Profile, error) {
	p := &Profile{Name: name}
	if err := readFdata(p, src.Slice(0, src.Size())); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return p, nil
}
