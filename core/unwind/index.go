package unwind

// Index is .eh_frame_hdr: where .eh_frame is, and a table that unwinders binary-search for an address's FDE.
type Index struct {
	Section
	// Frames is the address of .eh_frame.
	Frames uint64
	// Count is the number of entries. A linker leaves the table out when it cannot sort the FDEs.
	Count int
	// Encoding is that of the entries, or Omitted if there is no table.
	Encoding Encoding

	entries   decoder
	entrySize int
}

// ReadIndex reads an .eh_frame_hdr. With an error it still returns whatever was readable.
func ReadIndex(s Section, target Target) (*Index, error) {
	target.DataBase = s.Address
	d := target.decoder(s)
	x := &Index{Section: s, Encoding: Omitted}
	if version := d.U8(); version != 1 {
		d.Failf("version %d is not 1", version)
	}
	framesEncoding, countEncoding, encoding := d.encoding(), d.encoding(), d.encoding()
	x.Frames = d.direct(framesEncoding)
	if d.Err() != nil || countEncoding == Omitted || encoding == Omitted {
		return x, d.Err()
	}
	count := d.direct(countEncoding)
	x.Encoding, x.entries, x.entrySize = encoding, d, 2*encoding.Size(target.AddressSize)
	if x.entrySize == 0 {
		d.Failf("entries of encoding %v have no fixed size, so they cannot be searched", encoding)
		return x, d.Err()
	}
	room := uint64(d.Left() / x.entrySize)
	if count > room {
		d.Failf("the table claims %d entries, but has room for %d", count, room)
	}
	x.Count = int(min(count, room))
	return x, d.Err()
}

// Entry returns the start of the code that entry i stands for, and the address of its FDE.
func (x *Index) Entry(i int) (start, fde uint64) {
	d := x.entries
	d.MoveTo(d.Pos() + uint64(i*x.entrySize))
	return d.pointer(x.Encoding).Address, d.pointer(x.Encoding).Address
}

// Trim cuts the bytes that run from Frames to the end of their segment down
// to .eh_frame, for a file that has no section header to give its size. That
// ends with the last FDE of the table; with no table, at the terminator.
func (x *Index) Trim(s Section, target Target) Section {
	d := target.decoder(s)
	var last uint64
	for i := range x.Count {
		if _, fde := x.Entry(i); fde-s.Address < uint64(len(s.Data)) {
			last = max(last, fde-s.Address)
		}
	}
	d.MoveTo(last)
	for d.Left() > 0 {
		length, _ := d.length()
		if d.Bytes(length); d.Err() == nil && (length == 0 || last != 0) {
			s.Data = s.Data[:d.Pos()]
			break
		}
	}
	return s
}
