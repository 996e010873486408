package unwind

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// Handlers is the actions, types and exception specifications of one function, gathered from the LSDAs of
// its parts. Landing pads compare a filter's number with constants, so types and specifications keep theirs.
type Handlers struct {
	// Types holds entry i at i-1. One that no action names has no Slot.
	Types []Pointer

	typeEncoding Encoding
	actions      []byte
	specs        []byte
	// chains maps a record's filter and next action to the number of that record, so that equal chains are written once.
	chains map[[2]int64]uint64
}

var errPartsDisagree = errors.New("the exception tables of its parts number their types differently")

// Adopt adds the chain that starts at an action of an LSDA, and returns its new number.
func (h *Handlers) Adopt(l *LSDA, action uint64) (adopted uint64, err error) {
	var few [8]int64
	filters, err := l.Filters(few[:0], action)
	for _, filter := range slices.Backward(filters) {
		if err == nil && filter > 0 {
			err = h.adoptType(l, uint64(filter))
		} else if err == nil && filter < 0 {
			err = h.adoptSpecification(l, filter)
		}
		adopted = h.record(filter, adopted)
	}
	return adopted, err
}

func (h *Handlers) record(filter int64, next uint64) uint64 {
	key := [2]int64{filter, int64(next)}
	if action, ok := h.chains[key]; ok {
		return action
	} else if h.chains == nil {
		h.chains = map[[2]int64]uint64{}
	}
	h.chains[key] = uint64(len(h.actions)) + 1
	h.actions = cursor.AppendSLEB(h.actions, filter)
	link := int64(0)
	if next != 0 {
		link = int64(next-1) - int64(len(h.actions))
	}
	h.actions = cursor.AppendSLEB(h.actions, link)
	return h.chains[key]
}

func (h *Handlers) adoptEncoding(l *LSDA) error {
	if h.typeEncoding != l.TypeEncoding && len(h.Types)+len(h.specs) > 0 {
		return errPartsDisagree
	}
	h.typeEncoding = l.TypeEncoding
	return nil
}

func (h *Handlers) adoptType(l *LSDA, index uint64) error {
	entry, err := l.Type(index)
	if err = errors.Join(err, h.adoptEncoding(l)); err != nil {
		return err
	}
	for uint64(len(h.Types)) < index {
		h.Types = append(h.Types, Pointer{})
	}
	if known := h.Types[index-1]; known.Slot != 0 && known.Address != entry.Address {
		return errPartsDisagree
	}
	h.Types[index-1] = entry
	return nil
}

// adoptSpecification copies the lists up to the end of the one that a filter names.
func (h *Handlers) adoptSpecification(l *LSDA, filter int64) error {
	types, err := l.Types(nil, filter)
	if err = errors.Join(err, h.adoptEncoding(l)); err != nil {
		return err
	}
	d := l.at(l.TypeBase + uint64(-filter) - 1)
	for _, index := range types {
		d.ULEB()
		if err := h.adoptType(l, index); err != nil {
			return err
		}
	}
	d.ULEB()
	from := l.at(l.TypeBase)
	specs := from.Bytes(d.here() - l.TypeBase)
	if shared := min(len(specs), len(h.specs)); !slices.Equal(specs[:shared], h.specs[:shared]) {
		return errPartsDisagree
	} else if len(specs) > shared {
		h.specs = specs
	}
	return nil
}

// AppendLSDA adds to a section the LSDA of the code at start, under a CIE. Its landing pads lie above padBase
// or, if that is 0, above start. The actions of its call sites are those that Adopt returned.
func (h *Handlers) AppendLSDA(s *Section, cie *CIE, start, padBase uint64, sites []CallSite) error {
	var few [256]byte
	table := few[:0]
	for _, site := range sites {
		if site.LandingPad != 0 {
			site.LandingPad -= cmp.Or(padBase, start)
		}
		for _, field := range [...]uint64{site.Start - start, site.End - site.Start, site.LandingPad, site.Action} {
			table = binary.AppendUvarint(table, field)
		}
	}
	e := encoder{Section: *s, target: &cie.table.Target}
	if padBase == 0 {
		e.Data = append(e.Data, byte(Omitted))
	} else {
		e.Data = append(e.Data, byte(PCRelative|SData4))
		e.pointer(PCRelative|SData4, padBase)
	}
	head := binary.AppendUvarint([]byte{byte(ULEB128)}, uint64(len(table)))
	if len(h.Types)+len(h.specs) == 0 {
		e.Data = append(e.Data, byte(Omitted))
	} else {
		distance := len(head) + len(table) + len(h.actions) + len(h.Types)*h.typeEncoding.Size(cie.addressSize)
		e.Data = binary.AppendUvarint(append(e.Data, byte(h.typeEncoding)), uint64(distance))
	}
	e.Data = append(append(append(e.Data, head...), table...), h.actions...)
	for _, entry := range slices.Backward(h.Types) {
		e.pointer(h.typeEncoding, entry.Address)
	}
	s.Data = append(e.Data, h.specs...)
	return e.err
}
