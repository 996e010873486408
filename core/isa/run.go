package isa

// Located is an instruction at its address.
type Located struct {
	Address uint64
	Instruction
}

// End is the address of the next instruction.
func (in *Located) End() uint64 { return in.Address + uint64(in.Len) }

// runDecoder is an Architecture that decodes consecutive instructions faster than one by one.
type runDecoder interface {
	// DecodeRun is as the function of that name.
	DecodeRun(into []Located, code []byte, address uint64) (count, size int)
}

// DecodeRun decodes until into is full or code is used up, and returns how many instructions and bytes that was.
func DecodeRun(arch Architecture, into []Located, code []byte, address uint64) (count, size int) {
	if quick, ok := arch.(runDecoder); ok {
		return quick.DecodeRun(into, code, address)
	}
	for ; count < len(into) && size < len(code); count++ {
		in := &into[count]
		in.Address = address + uint64(size)
		in.Instruction = arch.Decode(code[size:], in.Address)
		size += int(in.Len)
	}
	return count, size
}
