package profile

import (
	"errors"
	"fmt"

	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

// Unpack returns the files to Read for one that was given as a profile: the file itself, what it expands to if it is
// compressed, or every profile in it if it is an archive. What it expands is claimed from the budget.
func Unpack(name string, src source.Source, budget *work.Budget) ([]archive.Member, error) {
	if !archive.Is(src) {
		return []archive.Member{{Name: name, Source: src}}, nil
	}
	// A file that is merely compressed is taken whatever it holds, so that Read can say what is wrong with it.
	mayBeProfile := func(member string, head []byte) bool { return member == "" || Is(source.Bytes(head)) }
	contents, err := archive.ReadSelected(src, budget, mayBeProfile)
	if err == nil {
		err = errors.Join(contents.Damage...)
	}
	if err == nil && len(contents.Selected) == 0 {
		err = errors.New("it is compressed or is an archive, and holds no profile")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for i := range contents.Selected {
		if member := &contents.Selected[i]; member.Name == "" {
			member.Name = name
		} else {
			member.Name = name + "/" + member.Name
		}
	}
	return contents.Selected, nil
}

// IsInArchive reports whether a file is an archive with a profile in it.
func IsInArchive(src source.Source, budget *work.Budget) (found bool) {
	if !archive.Is(src) {
		return false
	}
	budget = budget.Share()
	defer budget.Close()
	_, _ = archive.ReadSelected(src, budget, func(_ string, head []byte) bool {
		found = found || Is(source.Bytes(head))
		return false
	})
	return found // Unpack reports any damage
}
