package view

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// ProfileRequest asks for the sum of some profiles as .fdata or YAML.
type ProfileRequest struct {
	Profiles        []program.InputNumber `json:"profiles" arg:"" name:"profile" sep:"none" help:"Counter files, perf.data, .fdata or YAML."`
	Binary          program.InputNumber   `json:"binary,omitempty" placeholder:"FILE" help:"The file that was profiled. perf.data needs it; other profiles are checked against it."`
	SeveralBinaries bool                  `json:"severalBinaries,omitempty" help:"Merge profiles of different binaries. The result can be used for any of them."`
	YAML            bool                  `json:"yaml,omitempty" name:"yaml" help:"Write BOLT's YAML, which survives changes to the code better than .fdata. It needs --binary, unless the profiles are YAML too."`
}

// MergedProfile is that sum.
type MergedProfile struct {
	Problems
	sum *profile.Profile
}

// Write yields it in pieces: as .fdata, or as YAML if that was asked for or the profiles were in it.
func (m *MergedProfile) Write(write func(piece []byte)) {
	if m.sum.IsYAML() {
		write(m.sum.YAML())
	} else {
		m.sum.WriteFdata(write)
	}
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
	budget := b.Env.Budget.Share()
	defer budget.Close()
	files, err := unpackProfiles(request.Profiles, b.Surroundings().NumberedInput, budget)
	if err != nil {
		return nil, err
	}
	for p, err := range readProfiles(files, target, b.Env) {
		if err == nil {
			err = reply.examine(p, target)
		}
		if err == nil && request.YAML && !p.IsYAML() {
			p, err = asYAML(p, target)
		}
		if err == nil {
			err = merger.Add(p)
		}
		if errors.Is(err, profile.ErrNeedsBinary) {
			return nil, fmt.Errorf("%w, with %s", err, b.Env.Host.FileOption("binary"))
		} else if err != nil {
			return nil, err
		}
	}
	sum := merger.Finish()
	if reply.sum = sum; sum.IsYAML() {
		reply.Notef("%s of %s, as YAML", sum.Kind(), finding.Count(len(sum.Symbols), "function"))
		return reply, nil
	}
	reply.Notef("%s of %s, in %s", finding.Count(len(sum.Records), "record"), sum.Kind(), finding.Count(len(sum.Symbols), "function"))
	return reply, nil
}

// readProfiles yields them in order. It reads as many at once as there are threads, so memory does not grow with their number.
func readProfiles(files []archive.Member, target *profile.Target, env work.Env) iter.Seq2[*profile.Profile, error] {
	return func(yield func(*profile.Profile, error) bool) {
		for batch := range slices.Chunk(files, env.Workers()) {
			read, errs := make([]*profile.Profile, len(batch)), make([]error, len(batch))
			env.Each("", len(batch), func(_, i int) { read[i], errs[i] = profile.Read(batch[i].Name, batch[i].Source, target) })
			for i := range batch {
				if !yield(read[i], errs[i]) {
					return
				}
			}
		}
	}
}

func unpackProfiles(
	numbers []program.InputNumber, find func(program.InputNumber) (program.Input, error), budget *work.Budget,
) (files []archive.Member, err error) {
	for _, number := range numbers {
		in, err := find(number)
		if err != nil {
			return nil, err
		}
		unpacked, err := profile.Unpack(in.Name, in.Source, budget)
		if err != nil {
			return nil, err
		}
		files = append(files, unpacked...)
	}
	return files, nil
}

func asYAML(p *profile.Profile, target *profile.Target) (*profile.Profile, error) {
	if target == nil {
		return nil, fmt.Errorf("a YAML profile counts basic blocks, which are read from the binary; %w", profile.ErrNeedsBinary)
	}
	return profile.AsYAML(target, p)
}

// examine says what of a profile is not used and, given the binary, how much matches.
func (m *MergedProfile) examine(p *profile.Profile, target *profile.Target) error {
	if target == nil {
		for _, note := range p.Notes {
			m.Notef("%s: %s", p.Name, note)
		}
		if p.IsEmpty() {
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
