package backtrace

import "strings"

// No pattern is anchored at the start of a line, so that any prefix of a log or a quotation is passed over.

const (
	digits = `[0-9a-fA-F]{1,16}`
	// number is a hexadecimal number with its "0x", as a group.
	number = `(0[xX]` + digits + `)`
	// position is FILE:LINE or FILE:LINE:COLUMN, as three groups.
	position = `(\S.*?):(\d+)(?::(\d+))?`
)

// glibcFrame reads what backtrace_symbols prints:
//
//	./app(main+0x3c) [0x40110c]
//	/lib/libc.so.6(+0x2724a)[0x7f9c3688424a]
//	./app[0x401171]
func (p *parser) glibcFrame(line string) bool {
	const path = "([^\\s()\\[\\]>`\"']+)"
	const addressOnly = `(?:(?:^|[\s>"\x60])` + path + `|^|[\s>])\[` + number + `\]$`
	var f Frame
	if m := p.match(line, "[0", path+`\(([^()\s]*?)(?:([+-])(0[xX]`+digits+`|0))?\) ?\[`+number+`\]`); m != nil {
		f.Module, f.Function, f.Offset = m[1], m[2], hexNumber(m[4])
		switch f.setAddress(m[5]); {
		case m[3] == "-":
			f.Origin, f.Offset = FromSymbol, -f.Offset
		case f.Function != "":
			f.Origin = FromSymbol
		case m[3] != "":
			f.Origin = FromBias
		}
	} else if m = p.match(line, "[0", addressOnly); m != nil && (m[1] != "" || p.continues(Glibc)) {
		f.Module = m[1]
		f.setAddress(m[2])
	} else {
		return false
	}
	// Without an offset, the module is loaded at the addresses that its file gives.
	if f.Module != "" && f.Origin == NoOffset {
		f.Origin, f.Offset = FromBias, f.Address
	}
	p.add(Glibc, unnumbered, f)
	return true
}

// sanitizerFrame reads the frames of the sanitizers, of which ThreadSanitizer's have no address:
//
//	#1 0x5617387c6aea  (/tmp/app+0x2aea) (BuildId: 4f1c)
//	#2 0x562f1e6d5aea in dispatch /src/app.c:89:7
//	#0 bump /src/app.c:5 (app+0x11f5)
func (p *parser) sanitizerFrame(line string) bool {
	const module = `\(([^()]+)\+` + number + `\)|(\(<unknown module>\))`
	m := p.match(line, "#", `#(\d+) +(?:`+number+` +)?(?:in )?(.*?) *(?:`+module+`)?(?: \(BuildId: (\w+)\))?$`)
	if m == nil {
		return false
	}
	f := Frame{Role: WithinCall, Function: strings.TrimSuffix(m[3], " <null>"), BuildID: hexBytes(m[7])}
	if f.setAddress(m[2]); m[4] != "" {
		f.Module, f.Origin, f.Offset = m[4], FromBias, hexNumber(m[5])
	}
	isPlaced := m[4] != "" || m[6] != ""
	if source := p.match(f.Function, " ", `^(.*\S) (\S+?\.[\w+]+|\S*/\S+?)(?::(\d+)(?::(\d+))?)?$`); source != nil && !isGDBCall(m[3]) {
		f.Function = source[1]
		f.setPosition(source[2], source[3], source[4])
	}
	if !isPlaced && (f.File == "" || !f.HasAddress) {
		return false
	}
	f.Function = known(f.Function)
	p.markInlined(Sanitizer, decimal(m[1]), &f)
	p.add(Sanitizer, decimal(m[1]), f)
	return true
}

func isGDBCall(text string) bool {
	return strings.Contains(text, ") at ") || strings.Contains(text, ") from ")
}

// markInlined notices that the last frame was inlined into the next: they have one address, and different functions.
func (p *parser) markInlined(format Format, number int, next *Frame) {
	if f := p.last(format); f != nil && number > p.number && f.Line != 0 && f.Function != next.Function {
		f.Inlined = f.Address == next.Address && f.Offset == next.Offset && (f.HasAddress || f.Origin != NoOffset)
	}
}

// androidFrame reads the frames of a tombstone or of logcat:
//
//	#01 pc 0000000000052f28  /system/lib64/libc.so (abort+168) (BuildId: 4f1c)
//	#02 pc 00001a2c  /data/app/base.apk!libgame.so (offset 0x5000) (Game::run()+44)
func (p *parser) androidFrame(line string) bool {
	const module = `(\[[^\]]*\]|\S+(?: [^(\s]\S*)*)(?: \(deleted\))?(?: \(offset \w+\))?` // a path may have spaces
	m := p.match(line, " pc ", `#(\d+) +pc +(?:0[xX])?(`+digits+`) +`+module+`(.*)`)
	if m == nil {
		return false
	}
	_, inner, isPacked := strings.Cut(m[3], "!")
	f := Frame{Role: WithinCall, Module: known(m[3]), Origin: FromBias, Offset: hexNumber(m[2])}
	if isPacked {
		f.Module = inner
	}
	symbol, id, _ := strings.Cut(m[4], " (BuildId: ")
	id, _, _ = strings.Cut(id, ")")
	if name := p.match(symbol, "(", `^ +\((.*?)(?:\+\d+)?\)$`); name != nil {
		f.Function = known(name[1])
	}
	f.BuildID = hexBytes(id)
	f.setAddress(m[2])
	p.add(Android, decimal(m[1]), f)
	return true
}

// systemdFrame reads the frames of coredumpctl info and of the journal:
//
//	#1  0x00007f3bcbbbefb2 raise (libc.so.6 + 0x3bfb2)
//	#2  0x0000000000401136 n/a (n/a)
func (p *parser) systemdFrame(line string) bool {
	m := p.match(line, "#", `#(\d+) +`+number+` (\S+) \((?:(.+) \+ `+number+`|([^\s()=+<]+))\)$`)
	if m == nil {
		return false
	}
	f := Frame{Function: known(m[3]), Module: known(m[4] + m[6])}
	if f.setAddress(m[2]); m[5] != "" && f.Module != "" {
		f.Origin, f.Offset = FromFirstPage, hexNumber(m[5])
	}
	if decimal(m[1]) == 0 {
		f.Role = Exact
	}
	p.add(Systemd, decimal(m[1]), f)
	return true
}

// gdbFrame reads the frames of gdb's backtrace. A function into which the one before was inlined has no address.
//
//	#0  0x000055bb250fa2bd in total (discount=3) at app.c:31
//	#1  price (count=41) at app.c:35
//	#2  <signal handler called>
//	#3  0x00007f3bcbbaa24a in ?? () from /lib/libc.so.6
func (p *parser) gdbFrame(line string) bool {
	var f Frame
	const arguments = `\((?:\w+(?:@entry)?=|\)|\.\.\.|$).*`
	m := p.match(line, "#", `#(\d+) +(?:<signal handler called>|(?:`+number+`(?: \[PAC\])? in )?(\S.*?) `+arguments+`)$`)
	if m == nil {
		// gdb wraps a long frame to the width of the terminal.
		last := p.last(GDB)
		return last != nil && last.File == "" && last.Module == "" && p.readGDBPlace(line, last)
	}
	// A frame has the arguments of a call, so its function's name has no space unless it is one of C++.
	if m[2] == "" && strings.Contains(m[3], " ") && !strings.ContainsAny(m[3], ":<(") {
		return false
	}
	f.setAddress(m[2])
	f.Function, f.Signal = known(m[3]), m[3] == ""
	p.readGDBPlace(line, &f)
	last := p.last(GDB)
	switch {
	case decimal(m[1]) == 0 || last != nil && last.Signal:
		f.Role = Exact
	case last != nil && !f.HasAddress && !f.Signal:
		last.Inlined, f.Address, f.HasAddress, f.Role = true, last.Address, last.HasAddress, last.Role
	}
	p.add(GDB, decimal(m[1]), f)
	return true
}

func (p *parser) readGDBPlace(line string, f *Frame) bool {
	if m := p.match(line, " at ", `^(?:.*\) |.*  )at ([^"]+):(\d+)$`); m != nil {
		f.setPosition(m[1], m[2], "")
	} else if m = p.match(line, " from ", `^(?:.*\) |.*  )from (?:target:)?([^"]+)$`); m != nil {
		f.Module = m[1]
	} else {
		return false
	}
	return true
}

// rustFrame reads the frames of a panic. Only with RUST_BACKTRACE=full do they have addresses.
//
//	18:     0x56111ff9f3e4 - app::lookup::h6c48fad0c2c5a5b4
//	                           at /src/app.rs:10:5
//	 3: app::main
func (p *parser) rustFrame(line string) bool {
	last := p.last(Rust)
	if last != nil && last.File == "" {
		if m := p.match(line, " at ", `  at `+position+`$`); m != nil {
			last.setPosition(m[1], m[2], m[3])
			return true
		}
	}
	m := p.match(line, " - ", `(?:^|[\s>])(\d+): +`+number+` - (.+)$`)
	if m == nil && (last != nil || p.heading.Format == Rust) {
		m = p.match(line, ": ", `(?:^|[\s>])(\d{1,4}): ()([\w<].*)$`)
		if m != nil && last != nil && decimal(m[1]) != p.number+1 {
			return false
		}
	}
	if m == nil {
		return false
	}
	f := Frame{Function: known(m[3])}
	if name := p.match(f.Function, "::h", `^(.*)::h[0-9a-f]{16}$`); name != nil {
		f.Function = name[1]
	}
	f.setAddress(m[2])
	p.markInlined(Rust, decimal(m[1]), &f)
	p.add(Rust, decimal(m[1]), f)
	return true
}
