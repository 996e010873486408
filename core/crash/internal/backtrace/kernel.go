package backtrace

import "strings"

// kernelFrame reads the frames of an oops or a warning:
//
//	RIP: 0010:submit+0x1d/0x40 [driver]
//	 ? __die+0x23/0x70
//	 [<ffffffffc0a01042>] driver_init+0x42/0x1000 [driver 4f1c]
func (p *parser) kernelFrame(line string) bool {
	m := p.match(line, "/0x", `(?:\[<(`+digits+`)>\] +)?(\? )?\(?([\w.$]+)\+`+number+`/`+number+`(?: \[([\w-]+)(?: ([0-9a-f]+))?\])?`)
	if m == nil {
		return false
	}
	f := Frame{Unreliable: m[2] != "", Function: m[3], Origin: FromSymbol, Offset: hexNumber(m[4]), Size: hexNumber(m[5]),
		Module: m[6], BuildID: hexBytes(m[7])}
	if f.setAddress(m[1]); f.Module == "" {
		f.Module = KernelImage
	}
	prefix, _, _ := strings.Cut(line, m[0])
	last := p.last(Kernel)
	switch {
	case p.match(prefix, "", `WARNING:|BUG:|\b(?:lr|ra|LR) +(?::|is at)|\bLR `) != nil:
		// A headline repeats the first frame, and the link register may be left over from an earlier call.
		return true
	case p.match(prefix, "", `\b(?:[RE]?IP|NIP|pc|epc) ?[: ]|PC is at`) != nil:
		f.Role = Exact
	}
	// Most machines start the call trace with the frame that they have already printed among the registers.
	if last == nil || last.Role != Exact || last.Function != f.Function || last.Offset != f.Offset {
		p.add(Kernel, unnumbered, f)
	}
	return true
}

// segfaultLine reads the kernel's report of a process's fault. Newer kernels put the offset in the file before the mapping.
//
//	app[18186]: segfault at 0 ip 000055bb250fa2bd sp 00007ffd47e0a418 error 4 in app[12bd,55bb250fa000+1000]
//	traps: app[18189] trap invalid opcode ip:55b221d61250 sp:7ffdaf0a18c8 error:0 in app[55b221d61000+1000]
func (p *parser) segfaultLine(line string) bool {
	const group = `(` + digits + `)`
	const fault = `(segfault at ` + group + `|trap [a-z0-9 ]+?|general protection(?: fault)?)`
	m := p.match(line, " ip", `(?:([^\s>]+)\[(\d+)\]:? )?`+fault+` ip[ :]`+group+
		` sp[ :]`+group+` error[ :]\w+(?: in ([^\[]+)\[(?:`+group+`,)?`+group+`\+`+group+`\])?`)
	if m == nil {
		return false
	}
	f := Frame{Role: Exact, Module: strings.TrimSuffix(m[7], " (deleted)")}
	if f.setAddress(m[5]); m[8] != "" {
		f.Origin, f.Offset = FromFileStart, hexNumber(m[8])
	} else if m[9] != "" {
		f.Origin, f.Offset, f.Size = FromMapping, f.Address-hexNumber(m[9]), hexNumber(m[10])
	}
	if p.Signal == 0 {
		p.Signal, p.Fault, p.HasFault = trapSignal(m[3]), hexNumber(m[4]), m[4] != ""
		p.StackPointer = hexNumber(m[6])
	}
	p.isOpen, p.heading = false, Trace{Thread: decimal(m[2]), Title: m[1]}
	p.add(Segfault, unnumbered, f)
	return true
}

// codeLine reads the bytes that follow a segfault line, in which the first of the instruction is marked.
//
//	Code: 0f be 12 <03> 01 f2 0f 2a c0
func (p *parser) codeLine(line string) bool {
	m, last := p.match(line, "Code: ", `Code: [0-9a-f ]*<([0-9a-f]{2})>((?: [0-9a-f]{2})*)`), p.last(Segfault)
	if m == nil || last == nil || last.Code != nil {
		return false
	}
	last.Code = hexBytes(m[1] + strings.ReplaceAll(m[2], " ", ""))
	return true
}

func trapSignal(trap string) int {
	switch trap {
	case "trap invalid opcode":
		return signalNumber("ILL")
	case "trap divide error":
		return signalNumber("FPE")
	case "trap int3":
		return signalNumber("TRAP")
	case "trap stack segment", "trap alignment check":
		return signalNumber("BUS")
	}
	return signalNumber("SEGV")
}
