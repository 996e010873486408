package dwarfrules

import (
	"errors"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/internal/typegraph"
)

// inspector checks the DIEs of one piece at a time. Each thread has one, and reuses its buffers.
type inspector struct {
	reporter
	*checker
	// recent is the last other unit of the same file that a reference reached.
	recent *unit
	home   *file
	die    dwarf.DIE
	facts  facts

	scopes []scope
	// ranges and claims are stacks, of which each open scope owns a part.
	ranges []dwarf.Range
	claims []claim
	// functions collects the piece's part of the search for overlap across the file.
	functions []claim
	// A string is sound if its offset is below strLimit or its index below indexLimit.
	strLimit, indexLimit uint64
	shapes               shapeCache
	types                *typegraph.Graph
	boundaries           []int
}

// facts are the values of the current DIE that rules need together. An absent one has no form.
type facts struct {
	low, high, ranges, location  dwarf.Value
	byteSize, bitSize, bitOffset dwarf.Value
	memberOffset, dataBitOffset  dwarf.Value
	valueType                    dwarf.DIE
	isDeclaration                bool
}

// forget resets only the fields that say whether a value is present. Clearing the whole struct would be a call out of
// WebAssembly for each DIE.
func (f *facts) forget() {
	f.low.Form, f.high.Form, f.ranges.Form, f.location.Form = 0, 0, 0, 0
	f.byteSize.Form, f.bitSize.Form, f.bitOffset.Form, f.memberOffset.Form, f.dataBitOffset.Form = 0, 0, 0, 0, 0
	f.valueType.Abbrev, f.isDeclaration = nil, false
}

func (in *inspector) inspect(p piece, out *finding.Collector) (functions []claim) {
	if in.unit != p.unit {
		p.unit.prefetch()
	}
	in.reporter, in.functions = reporter{p.unit, out}, nil
	in.home, in.recent = in.files[in.File], nil
	if in.strLimit, in.indexLimit = in.home.strLimit, 0; in.strings != nil && in.strings.Encoding == in.Encoding {
		in.indexLimit = min(in.strings.soundStrings, in.TableLength(dwarf.StrOffsets))
	}
	w := in.WalkFrom(p.start, p.depth)
	for w.Next() && w.Offset < p.end {
		if in.parent().depth >= w.Depth {
			in.closeScopes(w.Depth)
		}
		in.die = w.DIE
		in.facts.forget()
		in.checkValues(w.Values())
		in.checkEntry(w.Depth)
	}
	in.closeScopes(0)
	return in.functions
}

func (in *inspector) fault(rule *finding.Rule, format string, args ...any) {
	in.about(rule, in.die, format, args...)
}

// checkValues deals with the commonest forms itself: calls are most of the cost in WebAssembly.
func (in *inspector) checkValues(values []dwarf.Value) {
	f := &in.facts
	for _, v := range values {
		switch v.Form {
		case dwarf.FormData1, dwarf.FormData2, dwarf.FormUdata, dwarf.FormImplicitConst, dwarf.FormFlag, dwarf.FormFlagPresent,
			dwarf.FormString:
		case dwarf.FormRef4, dwarf.FormRefAddr:
			in.checkReference(v)
		case dwarf.FormStrx1, dwarf.FormStrx2, dwarf.FormStrx3:
			if v.Raw >= in.indexLimit {
				in.checkString(v)
			}
		case dwarf.FormExprloc:
			if expression := in.Bytes(v); !dwarf.IsTrivial(expression) {
				in.checkExpression(v.Attr, expression, 0)
			}
		case dwarf.FormStrp:
			if v.Raw >= in.strLimit {
				in.checkString(v)
			}
		default:
			in.checkByClass(v)
		}
		switch v.Attr {
		case dwarf.AttrDeclFile, dwarf.AttrCallFile:
			if t := in.lines; t == nil || v.Raw-t.firstFile >= t.files {
				in.reportFileNumber(v)
			}
		case dwarf.AttrLowPC:
			f.low = v
		case dwarf.AttrHighPC:
			f.high = v
		case dwarf.AttrRanges:
			f.ranges = v
		case dwarf.AttrLocation:
			f.location = v
		case dwarf.AttrByteSize:
			f.byteSize = v
		case dwarf.AttrBitSize:
			f.bitSize = v
		case dwarf.AttrBitOffset:
			f.bitOffset = v
		case dwarf.AttrDataMemberLocation:
			f.memberOffset = v
		case dwarf.AttrDataBitOffset:
			f.dataBitOffset = v
		case dwarf.AttrDeclaration:
			f.isDeclaration = v.Raw != 0
		}
	}
}

func (in *inspector) checkByClass(v dwarf.Value) {
	switch v.Form.Class() {
	case dwarf.ClassReference:
		in.checkReference(v)
	case dwarf.ClassString:
		in.checkString(v)
	case dwarf.ClassAddress:
		if _, err := in.Address(v); err != nil && isDamage(err) {
			in.faultInTable(badTable, v.Attr, err)
		}
	case dwarf.ClassBlock:
		if !dwarf.IsTrivial(in.Bytes(v)) && v.IsExpression() {
			in.checkExpression(v.Attr, in.Bytes(v), 0)
		}
	default:
		// NASM gives its one function the frame base 0, meant as a number. An assembler describes no variable that could use it.
		if v.Attr.HoldsLocation() && in.IsList(v) && (v.Attr != dwarf.AttrFrameBase || in.language != dwarf.Assembly) {
			in.checkLocations(v)
		}
	}
}

// faultInTable reports a bad index, unless the header of one of the unit's tables is damaged: that has a finding of its own.
func (in *inspector) faultInTable(rule *finding.Rule, attr dwarf.Attr, err error) {
	if !in.hasBadTable && !in.state(in.Primary()).hasBadTable {
		in.fault(rule, "%v: %v", attr, err)
	}
}

// isDamage tells a fault from a missing companion. A value in an alternate file is a fault if the file names no alternate file.
func (in *inspector) isDamage(err error) bool {
	return isDamage(err) || errors.Is(err, dwarf.ErrNoCompanion) && !in.debug.NamesAlternate()
}

func (in *inspector) checkString(v dwarf.Value) {
	file, s, offset, err := in.StringPlace(v)
	if err == nil && (file != in.File || s != dwarf.Str || uint64(offset) >= in.strLimit) {
		_, err = file.StringAt(s, offset)
	}
	if err != nil && in.isDamage(err) {
		in.faultInTable(badString, v.Attr, err)
	}
}

// reportFileNumber is for a number that the line table lacks. Before version 5, 0 means no file.
func (in *inspector) reportFileNumber(v dwarf.Value) {
	t := in.lines
	switch {
	case t != nil && (v.Raw < t.firstFile || !t.readable):
	case v.Form.Class() != dwarf.ClassConstant:
	case t != nil:
		in.fault(fileIndex, "%v is %d, and the line table has %d files, numbered from %d", v.Attr, v.Raw, t.files, t.firstFile)
	case !in.Primary().File.Split && v.Raw != 0:
		in.fault(fileIndex, "%v is %d, and the unit has no line table", v.Attr, v.Raw)
	}
}

// resolve returns the DIE that a reference names, if one starts there.
func (in *inspector) resolve(v dwarf.Value) (dwarf.DIE, error) {
	if offset, ok := in.LocalReference(v); ok {
		return in.entryAt(offset)
	}
	target, offset, err := in.ReferencePlace(v)
	if err != nil {
		if in.hasLostUnits {
			err = errUnsurveyed
		}
		return dwarf.DIE{}, err
	}
	if target.File == in.File {
		if target != in.Unit && target.Section == dwarf.Info && !in.File.Split {
			in.recent = &in.home.units[target.Index]
		}
		return in.home.units[target.Index].entryAt(offset)
	}
	return in.state(target).entryAt(offset)
}

func (in *inspector) checkReference(v dwarf.Value) {
	if v.Attr == dwarf.AttrSibling {
		return
	}
	var target dwarf.DIE
	if v.Form == dwarf.FormRef4 {
		target.Unit, target.Offset = in.Unit, in.Offset+dwarf.DIEOffset(v.Raw)
		target.Abbrev = in.usualEntry(target.Offset)
	} else if v.Form == dwarf.FormRefAddr && in.recent != nil {
		// A compiler that uses DW_FORM_ref_addr throughout, as Go does, names a few units again and again.
		target.Unit, target.Offset = in.recent.Unit, dwarf.DIEOffset(v.Raw)
		target.Abbrev = in.recent.usualEntry(target.Offset)
	}
	if !target.Valid() {
		var err error
		if target, err = in.resolve(v); err != nil {
			if in.isDamage(err) {
				in.fault(badReference, "%v (%v %#x): %v", v.Attr, v.Form, v.Raw, err)
			}
			return
		}
	}
	fits := true
	switch v.Attr {
	case dwarf.AttrType:
		fits, in.facts.valueType = isType(target.Tag), target
	case dwarf.AttrAbstractOrigin, dwarf.AttrSpecification:
		// Zig declares a member of a generic type as a constant, which each instance may make a type, a function or an alias.
		fits = mayComplete(in.die.Tag, target.Tag) || target.Tag == dwarf.TagConstant && in.language == dwarf.Zig
		// Of the links of a cycle, one at least leads forward.
		if target.Unit != in.Unit || target.Offset >= in.die.Offset {
			in.checkChain("origin", target, dwarf.DIE.Origin)
		}
	case dwarf.AttrContainingType, dwarf.AttrSignature:
		fits = isType(target.Tag)
	}
	if !fits {
		in.fault(referenceTag, "%v reaches %v", v.Attr, mention(target))
	}
}

func isType(tag dwarf.Tag) bool {
	switch tag {
	case dwarf.TagBaseType, dwarf.TagPointerType, dwarf.TagTypedef, dwarf.TagStructureType, dwarf.TagConstType, dwarf.TagArrayType,
		dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagEnumerationType, dwarf.TagSubroutineType, dwarf.TagReferenceType,
		dwarf.TagRvalueReferenceType, dwarf.TagVolatileType, dwarf.TagRestrictType, dwarf.TagAtomicType, dwarf.TagPtrToMemberType,
		dwarf.TagUnspecifiedType, dwarf.TagStringType, dwarf.TagSetType, dwarf.TagSubrangeType, dwarf.TagFileType, dwarf.TagPackedType,
		dwarf.TagInterfaceType, dwarf.TagSharedType, dwarf.TagCoarrayType, dwarf.TagDynamicType, dwarf.TagImmutableType,
		dwarf.TagTemplateAlias, dwarf.TagTemplateTypeParameter, dwarf.TagThrownType:
		return true
	}
	return tag.IsVendors()
}

// mayComplete reports whether a DIE may have an origin or specification with some tag.
func mayComplete(tag, origin dwarf.Tag) bool {
	switch tag {
	case dwarf.TagInlinedSubroutine, dwarf.TagGNUCallSite, dwarf.TagCallSite:
		return origin == dwarf.TagSubprogram
	case dwarf.TagVariable:
		return origin == tag || origin == dwarf.TagMember
	case dwarf.TagGNUCallSiteParameter:
		return origin == dwarf.TagFormalParameter
	case dwarf.TagStructureType, dwarf.TagClassType:
		return origin == dwarf.TagStructureType || origin == dwarf.TagClassType
	}
	return origin == tag || tag.IsVendors() || origin.IsVendors()
}

// checkEntry applies the rules that need all of a DIE's attributes, and opens its scope.
func (in *inspector) checkEntry(depth int) {
	d := in.die
	if in.named != nil && !in.facts.isDeclaration && d.Tag != dwarf.TagFormalParameter {
		in.checkIndexed()
	}
	switch d.Tag {
	case dwarf.TagMember:
		in.checkMember(depth)
	case dwarf.TagVariable:
		in.checkVariable()
	case dwarf.TagCallSite, dwarf.TagGNUCallSite:
		if !in.parent().inFunction {
			in.fault(strayCallSite, "no subprogram encloses it")
		}
	case dwarf.TagCompileUnit, dwarf.TagTypeUnit, dwarf.TagPartialUnit, dwarf.TagSkeletonUnit:
		if depth > 0 {
			in.fault(rootDIE, "it is nested at depth %d", depth)
		}
	default:
		if t := &in.facts.valueType; t.Valid() && (t.Unit != d.Unit || t.Offset >= d.Offset) && holdsByValue(d.Tag) {
			in.checkChain("DW_AT_type", *t, heldType)
		}
	}
	if hasCode := in.facts.ranges.Form != 0 || in.facts.low.Form != 0 && in.facts.high.Form != 0; hasCode || d.HasChildren {
		in.openScope(depth, hasCode)
	}
}
