package program

import (
	"fmt"

	"github.com/elfwright/elfwright/core/work"
)

// InputNumber is the type of a request's field that names another input, such as
// an original or a profile. In JSON it is the number under which the host added
// the input, and on the command line it is a path. 0 names none.
type InputNumber int

// NumberedInput returns the file that a request names.
func (s Surroundings) NumberedInput(number InputNumber) (Input, error) {
	in, err := s.NumberedInputOrDirectory(number)
	if err == nil && in.Directory() != nil {
		return Input{}, fmt.Errorf("%s is a directory, and a file is needed", in.Name)
	}
	return in, err
}

// NumberedInputOrDirectory is NumberedInput for a field that may name a directory too.
func (s Surroundings) NumberedInputOrDirectory(number InputNumber) (Input, error) {
	if s.Numbered == nil {
		return Input{}, NoSuchInput(number)
	}
	return s.Numbered(number)
}

// NoSuchInput is the error for a number that the host has not given out.
func NoSuchInput(number InputNumber) error { return fmt.Errorf("no input has the number %d", number) }

// OpenNumbered opens the ELF file that a request names.
func (s Surroundings) OpenNumbered(number InputNumber, env work.Env) (*Program, error) {
	return s.OpenNumberedMember(number, "", env)
}

// OpenNumberedMember is OpenNumbered for a member of an archive, which need not be named if it is the only one.
func (s Surroundings) OpenNumberedMember(number InputNumber, member string, env work.Env) (*Program, error) {
	in, err := s.NumberedInput(number)
	if err != nil {
		return nil, err
	}
	var other *Program
	b, err := OpenBundle(in, env, Surroundings{Follow: s.Follow}, OpenOptions{Member: member})
	if err == nil {
		other, err = b.Program()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name, err)
	}
	return other, nil
}

// NoFile returns the bundle for a request that names all its inputs itself.
func NoFile(env work.Env, around Surroundings) *Bundle { return &Bundle{Env: env, around: around} }

// Surroundings returns what the bundle was opened with.
func (b *Bundle) Surroundings() Surroundings { return b.around }
