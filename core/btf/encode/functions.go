package encode

import (
	abi "debug/elf"
	"slices"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/typegraph"
)

// function is one description of a function. Several units may describe functions of one name, and a unit may describe both
// an inlined function and the copies of it that have code.
type function struct {
	name uint64
	// prototype is the one in the source: the index of an entry at first, and then a node.
	prototype uint32
	// signature is the index of an entry with the parameters that this copy lists, and then a hash of their types.
	signature uint64
	tags      []declTag
	// isAtSymbol means that the code is at a symbol of that name. A weak function that was overridden is not.
	isAtSymbol bool
	// hasUnexpectedRegister means that some argument does not arrive where the calling convention puts it.
	hasUnexpectedRegister bool
	// isReordered marks a copy from which gcc has removed parameters. It lists those last, so the registers still look right.
	isReordered bool
}

// mayBeFunction is asked of every subprogram, of which most are inline functions that have no symbol.
func (r *reader) mayBeFunction(d dwarf.DIE) bool {
	switch {
	case r.TypesOnly || d.Has(dwarf.AttrDeclaration):
		return false
	case r.symbols.byName.count == 0:
		_, _, isExternal := d.Inherited(dwarf.AttrExternal)
		return isExternal && d.Name() != ""
	}
	return r.symbols.byName.get(r.source.Hash(r.types.NameOf(d))) != 0
}

func (r *reader) readFunction(d dwarf.DIE) {
	f, declared := function{name: r.nameOfText(r.types.NameOf(d))}, d
	if origin, ok := d.Follow(dwarf.AttrAbstractOrigin); ok {
		declared = origin
	}
	prototype := r.types.Prototype(declared)
	if slices.ContainsFunc(prototype.Items(), func(it typegraph.Item) bool { return it.Role == typegraph.Parameter && it.Name == "" }) {
		return // the kernel wants a name for each parameter
	}
	f.prototype, f.tags = prototype.Index, r.tagsOfFunction(declared)
	// An assembler knows no prototype, so a weak function in C says more than the code that overrides it.
	if r.ranges, _ = d.Ranges(r.ranges[:0]); d.Unit.Language() != dwarf.Assembly {
		own := &r.symbols.functions[r.symbols.byName.get(f.name)]
		f.isAtSymbol = slices.ContainsFunc(r.ranges, func(code dwarf.Range) bool { return !code.Dead && own.isAt(code.Low) })
	}
	if r.Features.Has(ConsistentFunctions) {
		listed := prototype
		if declared != d {
			listed = r.types.Prototype(d)
			f.isReordered = f.isAtSymbol && !haveSameNames(listed.Items(), prototype.Items())
		}
		f.signature, f.hasUnexpectedRegister = uint64(listed.Index), r.hasUnexpectedRegister(d)
	}
	r.result.functions = append(r.result.functions, f)
}

// tagsOfFunction returns the declaration tags of a function and of its parameters.
func (r *reader) tagsOfFunction(d dwarf.DIE) []declTag {
	tags, parameters := r.appendDeclTags(nil, 0, typegraph.AnnotationChain(d)), uint32(0)
	for child := range d.Children() {
		if child.Tag == dwarf.TagFormalParameter {
			parameters++
			tags = r.appendDeclTags(tags, parameters, typegraph.AnnotationsOf(child))
		} else if child.Tag == dwarf.TagLLVMAnnotation {
			tags = r.appendDeclTags(tags, 0, []dwarf.DIE{child})
		}
	}
	return tags
}

// haveSameNames compares as many parameters as both lists have.
func haveSameNames(a, b []typegraph.Item) bool {
	count := min(len(a), len(b))
	return slices.EqualFunc(a[:count], b[:count], func(x, y typegraph.Item) bool { return x.Name == y.Name })
}

// signatureOf hashes what pahole compares between two prototypes. It ignores const and the names of parameters, and takes
// typedefs, structs and enums by name.
func (r *reader) signatureOf(e *entry, depth int) uint64 {
	switch {
	case e.hash == voidHash || depth > btf.MaxDepth:
		return 0
	case e.signature != 0:
	case e.kind == btf.Const || e.kind == btf.Void:
		e.signature = r.signatureOf(r.targetOf(e), depth+1)
	case e.kind == btf.Forward:
		e.signature = mix(e.name, uint64(e.tagKind()))
	case e.kind == btf.Typedef || e.kind.IsComposite() || e.kind.IsEnum():
		e.signature = mix(e.name, uint64(e.kind))
	default:
		hash := mix(mix(e.name+uint64(e.kind), uint64(e.size)<<32|uint64(e.extra)), r.signatureOf(r.targetOf(e), depth+1))
		for _, it := range e.items() {
			hash = mix(hash, r.signatureOf(r.entryOf(it.Type()), depth+1))
		}
		e.signature = hash
	}
	return e.signature
}

// argumentRegisters lists the DWARF numbers of the registers that carry arguments, for the machines whose convention pahole checks.
func argumentRegisters(machine abi.Machine) []uint8 {
	switch machine {
	case abi.EM_X86_64:
		return []uint8{5, 4, 1, 2, 8, 9}
	case abi.EM_AARCH64, abi.EM_ARM:
		return []uint8{0, 1, 2, 3, 4, 5, 6, 7}
	case abi.EM_S390:
		return []uint8{2, 3, 4, 5, 6}
	}
	return nil
}

// hasUnexpectedRegister finds a function whose unused or constant parameters the compiler has removed, so that the others have
// moved up. A struct may take any number of registers, so nothing is concluded for a function that is passed one.
func (r *reader) hasUnexpectedRegister(function dwarf.DIE) (found bool) {
	registers := argumentRegisters(r.file.Machine)
	for child := range function.Children() {
		if child.Tag == dwarf.TagFormalParameter && len(registers) > 0 {
			found = found || arrivesElsewhere(child, dwarf.OpReg0+dwarf.Opcode(registers[0]))
			registers = registers[1:]
		}
	}
	return found && !r.takesStruct(function)
}

func (r *reader) takesStruct(function dwarf.DIE) bool {
	isStruct := func(it typegraph.Item) bool { return it.Type().Underlying().Kind == typegraph.Struct }
	return slices.ContainsFunc(r.types.Prototype(function).Items(), isStruct)
}

// arrivesElsewhere looks at a parameter's first location, and at any that names a register's value on entry.
func arrivesElsewhere(parameter dwarf.DIE, expected dwarf.Opcode) (found bool) {
	v, ok := parameter.Find(dwarf.AttrLocation)
	u := parameter.Unit
	if !ok {
		return false
	} else if !u.IsList(v) {
		register := entryRegister(u, u.Bytes(v), true)
		return register != 0 && register != expected
	}
	list := u.Locations(v)
	defer list.Close()
	for isFirst := true; list.Next(); isFirst = false {
		register := entryRegister(u, list.Expression, isFirst)
		if register == expected {
			return false
		}
		found = found || register != 0
	}
	return found
}

// entryRegister returns the DW_OP_reg in which an expression says that a value arrives, or 0.
func entryRegister(u *dwarf.Unit, expression []byte, isFirst bool) dwarf.Opcode {
	ops := u.Operations(expression)
	if !ops.Next() {
		return 0
	}
	if rest := expression[ops.End:]; len(rest) > 1 || len(rest) == 1 && dwarf.Opcode(rest[0]) != dwarf.OpStackValue {
		return 0
	}
	code := ops.Code
	if (code == dwarf.OpEntryValue || code == dwarf.OpGNUEntryValue) && len(ops.Block) == 1 {
		code, isFirst = dwarf.Opcode(ops.Block[0]), true
	}
	if isFirst && code >= dwarf.OpReg0 && code <= dwarf.OpReg31 {
		return code
	}
	return 0
}
