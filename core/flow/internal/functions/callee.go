package functions

import "github.com/elfwright/elfwright/core/isa"

// Callee is where a call or a tail call goes. It is empty if that is not known.
type Callee struct {
	// Function is set for code in this file. A PLT entry stands for a function only if the file does not define that.
	Function *Function
	// Import names a symbol that another file defines, reached through the GOT or by an object's relocation.
	Import string
}

// Callee returns where a branch or a call leads.
func (x *Index) Callee(in *isa.Located) Callee {
	target := in.Target
	switch {
	case in.Use == isa.NoField:
		return Callee{}
	case target == 0 && x.Image.File.IsObject():
		r, ok := x.Image.RelocationOf(in)
		if !ok {
			return Callee{}
		} else if target, ok = r.Target(); !ok {
			return Callee{Import: r.SymbolName()}
		}
	case in.Use == isa.Memory && !x.Image.IsConstant(target):
		return Callee{}
	case in.Use == isa.Memory:
		p := x.Image.PointerAt(target)
		if target = p.Address; target == 0 {
			return Callee{Import: p.Name}
		}
	}
	f, part := x.At(target)
	if f != nil && part.Origin == FromPLT && x.pltTargets[part.Start] != 0 {
		if defined, _ := x.At(x.pltTargets[part.Start]); defined != nil {
			f = defined
		}
	}
	return Callee{Function: f}
}
