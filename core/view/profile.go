package view

import (
	"errors"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// ProfileRequest asks for the sum of some profiles as .fdata.
type ProfileRequest struct {
	Profiles        []program.InputNumber `json:"profiles" arg:"" name:"profile" sep:"none" help:"Counter files, .fdata or perf.data."`
	Binary          program.InputNumber   `json:"binary,omitempty" placeholder:"FILE" help:"The file that was profiled. perf.data needs it; other profiles are checked against it."`
	SeveralBinaries bool                  `json:"severalBinaries,omitempty" help:"Allow profiles of different binaries. The sum then serves each of them."`
}

// MergedProfile is that sum.
type MergedProfile struct {
	Fdata []byte `json:"-"`
	Problems
}

// MergeProfiles converts profiles and adds them up.
func MergeProfiles(b *program.Bundle, request *ProfileRequest) (_ *MergedProfile, err error) {
	defer work.Catch(&err)()
	if len(request.Profiles) == 0 {
		return nil, errors.New("name at least one profile")
	}
	var target *profile.Target
	if request.Binary != 0 {
		p, err := b.Surroundings().OpenNumbered(request.Binary, b.Env)
		if err == nil {
			err = p.CanDecode()
		}
		if err != nil {
			return nil, err
		}
		target = &profile.Target{Name: p.Name, Code: p.Code()}
	}
	reply := &MergedProfile{}
	merger := profile.Merger{AllowsSeveral: request.SeveralBinaries}
	for _, number := range request.Profiles {
		in, err := b.Surroundings().NumberedInput(number)
		if err != nil {
			return nil, err
		}
		p, err := profile.Read(in.Name, in.Source, target)
		if err == nil {
			err = errors.Join(reply.examine(p, target), merger.Add(p))
		}
		if err != nil {
			return nil, err
		}
	}
	sum := merger.Finish()
	reply.Fdata = sum.Fdata()
	reply.Notef("%s of %s, in %s", finding.Count(len(sum.Records), "record"), sum.Kind(), finding.Count(len(sum.Symbols), "function"))
	return reply, nil
}

// examine says what of a profile is not used and, given the binary, how much matches.
func (m *MergedProfile) examine(p *profile.Profile, target *profile.Target) error {
	if target == nil {
		for _, note := range p.Notes {
			m.Notef("%s: %s", p.Name, note)
		}
		if len(p.Records) == 0 {
			m.Notef("%s holds no counts", p.Name)
		}
		return nil
	}
	counts, err := profile.Match(target, p)
	if err != nil {
		return err
	}
	for _, note := range counts.Notes {
		m.Notef("%s", note)
	}
	if counts.Total > 0 && counts.Matched == counts.Total {
		m.Notef("%s: 100%% of its %s in %s match", p.Name, p.Kind(), target.Name)
	}
	return nil
}
