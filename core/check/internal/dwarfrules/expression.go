package dwarfrules

import (
	"slices"

	"github.com/elfwright/elfwright/core/dwarf"
)

func (in *inspector) checkLocations(v dwarf.Value) {
	list := in.Locations(v)
	for list.Next() {
		if list.High < list.Low && !list.Dead && !in.parent().dead {
			in.fault(in.unlessGo(invertedLocation), "%v has the range %v", v.Attr, in.span(list.Range))
		}
		if !dwarf.IsTrivial(list.Expression) {
			in.checkExpression(v.Attr, list.Expression, 0)
		}
	}
	if err := list.Err(); isDamage(err) {
		in.faultInTable(badList, v.Attr, err)
	}
}

func (in *inspector) checkExpression(attr dwarf.Attr, expression []byte, depth int) {
	if depth > dwarf.MaxExpressionDepth {
		in.fault(badExpression, "%v nests expressions deeper than the limit, %d", attr, dwarf.MaxExpressionDepth)
		return
	}
	hasBranch := false
	ops := in.Operations(expression)
	for ops.Next() {
		for i, kind := range ops.Code.Operands() {
			if kind >= dwarf.OperandBranch {
				hasBranch = hasBranch || kind == dwarf.OperandBranch
				in.checkOperand(attr, &ops.Operation, kind, ops.Args[i], depth)
			}
		}
	}
	if err := ops.Err(); err != nil {
		in.fault(orUnknown(badExpression, err), "%v: %v", attr, err)
	} else if hasBranch {
		in.checkBranches(attr, expression)
	}
}

func (in *inspector) checkOperand(attr dwarf.Attr, op *dwarf.Operation, kind dwarf.Operand, arg uint64, depth int) {
	var err error
	switch kind {
	case dwarf.OperandExpression:
		in.checkExpression(attr, op.Block, depth+1)
	case dwarf.OperandAddressIndex:
		if _, err := in.IndexedAddress(arg); isDamage(err) {
			in.faultInTable(badTable, attr, err)
		}
	case dwarf.OperandUnitDIE16, dwarf.OperandUnitDIE32:
		_, err = in.resolve(dwarf.Value{Form: dwarf.FormRefUdata, Raw: arg})
	case dwarf.OperandDIE:
		if arg == 0 && in.File.Split {
			in.fault(lostOperand, "%v: %v names offset 0", attr, op.Code)
			return
		}
		_, err = in.resolve(dwarf.Value{Form: dwarf.FormRefAddr, Raw: arg})
	case dwarf.OperandType:
		if arg == 0 && op.Code.Operands()[1] == dwarf.OperandNone {
			return // a conversion to the generic type
		}
		var target dwarf.DIE
		if target, err = in.resolve(dwarf.Value{Form: dwarf.FormRefUdata, Raw: arg}); err == nil && target.Tag != dwarf.TagBaseType {
			in.fault(badExpression, "%v: %v needs a base type, but refers to %v", attr, op.Code, mention(target))
		}
	}
	if isDamage(err) {
		in.fault(badExpression, "%v: %v %#x: %v", attr, op.Code, arg, err)
	}
}

func (in *inspector) checkBranches(attr dwarf.Attr, expression []byte) {
	in.boundaries = in.boundaries[:0]
	for ops := in.Operations(expression); ops.Next(); {
		in.boundaries = append(in.boundaries, ops.Offset)
	}
	in.boundaries = append(in.boundaries, len(expression))
	for ops := in.Operations(expression); ops.Next(); {
		if ops.Code.Operands()[0] != dwarf.OperandBranch {
			continue
		}
		target := ops.End + int(int16(ops.Args[0]))
		if _, ok := slices.BinarySearch(in.boundaries, target); !ok {
			in.fault(badExpression, "%v: %v at byte %d goes to byte %d of %d, where no operation starts", attr, ops.Code, ops.Offset,
				target, len(expression))
		}
	}
}
