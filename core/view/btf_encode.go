package view

import (
	"errors"
	"fmt"
	"strings"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/btf/encode"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// EncodeRequest asks for raw BTF that is made from a file's DWARF.
type EncodeRequest struct {
	BTFBase
	EncodeFeatures
}

// EncodeFeatures chooses what the BTF describes.
type EncodeFeatures struct {
	Features []string `json:"features,omitempty" placeholder:"NAME" help:"With --encode: the features to use instead of the defaults, as in --btf_features."`
}

// EncodedBTF is that table. With a base it is split, and has only the types that the base lacks.
type EncodedBTF struct {
	Table    *btf.Table      `json:"-"`
	Features encode.Features `json:"-"`
	Types    int             `json:"types"`
	// SkippedFunctions lists those that the feature consistent_func has left out.
	SkippedFunctions []encode.SkippedFunction `json:"skippedFunctions,omitempty"`
	Problems
}

// Bytes returns the table as a file.
func (e *EncodedBTF) Bytes() []byte {
	return e.Table.Marshal(e.Features.Has(encode.Layout) && e.Table.Base == nil)
}

// EncodeBTF makes the table.
func EncodeBTF(p *program.Program, request *EncodeRequest) (_ *EncodedBTF, err error) {
	defer work.Catch(&err)()
	options := encode.Options{Features: encode.Defaults}
	if len(request.Features) > 0 {
		options.Features = 0
	}
	for _, name := range strings.Fields(strings.ReplaceAll(strings.Join(request.Features, " "), ",", " ")) {
		feature, err := encode.ParseFeature(name)
		if err != nil {
			return nil, err
		}
		options.Features |= feature
	}
	if options.Features.Has(encode.DistilledBase) {
		return nil, errors.New("a distilled base needs its own section, .BTF.base, which raw BTF cannot hold: use `elfwright pahole -J`")
	}
	return Encode(p, request.Base, options)
}

// Encode is EncodeBTF for a caller that has read the options itself.
func Encode(p *program.Program, base program.InputNumber, options encode.Options) (_ *EncodedBTF, err error) {
	defer work.Catch(&err)()
	var kernel *btf.Table
	if base != 0 {
		if kernel, err = p.BaseBTF(base); err != nil {
			return nil, err
		} else if kernel.Order != p.ELF.Order {
			return nil, errors.New("the file and its base have different byte orders")
		}
	}
	result, err := p.EncodeBTF(options)
	if missing := p.DWARF().Missing(); err != nil && len(missing) > 0 {
		return nil, fmt.Errorf("%w; %w", err, missing[0])
	} else if err != nil {
		return nil, err
	}
	reply := &EncodedBTF{Table: result.Table, Features: options.Features, SkippedFunctions: result.SkippedFunctions}
	if kernel != nil {
		reply.Table = reply.Table.SplitFrom(kernel)
	}
	reply.Types = reply.Table.Len()
	for _, omission := range result.Omitted {
		reply.Note(omission)
	}
	return reply, nil
}
