package dwarfrules

import "github.com/elfwright/elfwright/core/dwarf"

// checkAbbreviations runs once for each table, which spares each DIE the check of its forms.
func (r reporter) checkAbbreviations() {
	table, at := r.Abbrevs(), uint64(r.AbbrevOffset)
	if table.Err != nil {
		r.at(badAbbreviation, r.Offset, "the unit's abbreviations: %v", table.Err)
	} else if !table.Terminated {
		r.inSection(treeShape, dwarf.Abbrevs, at, "the table runs to the end of the section without a null code")
	}
	for i := range table.List {
		a := &table.List[i]
		if table.Lookup(a.Code) != a {
			r.inSection(badAbbreviation, dwarf.Abbrevs, at, "the table defines code %d twice", a.Code)
		}
		if a.Tag.IsReserved() {
			r.inSection(reservedTag, dwarf.Abbrevs, at, "abbreviation %d has the tag %#x", a.Code, uint16(a.Tag))
		}
		if attr, ok := repeatedAttribute(a); ok {
			r.inSection(badAbbreviation, dwarf.Abbrevs, at, "abbreviation %d (%v) has %v twice", a.Code, a.Tag, attr)
		}
		for _, s := range a.Specs {
			if !r.allowsForm(s.Attr, s.Form) {
				r.inSection(attributeForm, dwarf.Abbrevs, at, "abbreviation %d (%v) gives %v the form %v", a.Code, a.Tag, s.Attr, s.Form)
			}
		}
	}
}

func repeatedAttribute(a *dwarf.Abbrev) (dwarf.Attr, bool) {
	for i := range a.Specs {
		for _, earlier := range a.Specs[:i] {
			if earlier.Attr == a.Specs[i].Attr {
				return earlier.Attr, true
			}
		}
	}
	return 0, false
}

func (u *unit) allowsForm(attr dwarf.Attr, form dwarf.Form) bool {
	class := form.Class()
	if u.IsList(dwarf.Value{Form: form}) {
		class |= dwarf.ClassOffset
	}
	// TI, for one, gives the number of DW_AT_MIPS_linkage_name to a column.
	isVendors := attr.IsVendors() || form.IsVendors() && class == 0
	return isVendors || form == dwarf.FormIndirect || class&allowedClasses(attr) != 0
}

// allowedClasses follows table 7.5 of DWARF 5, for the attributes that readers depend on.
func allowedClasses(attr dwarf.Attr) dwarf.Class {
	switch attr {
	case dwarf.AttrDataMemberLocation:
		return dwarf.ClassBlock | dwarf.ClassOffset | dwarf.ClassConstant
	case dwarf.AttrStringLength:
		return dwarf.ClassBlock | dwarf.ClassOffset | dwarf.ClassReference
	case dwarf.AttrName, dwarf.AttrLinkageName, dwarf.AttrCompDir, dwarf.AttrProducer, dwarf.AttrDwoName:
		return dwarf.ClassString
	case dwarf.AttrSibling, dwarf.AttrType, dwarf.AttrSpecification, dwarf.AttrAbstractOrigin, dwarf.AttrImport,
		dwarf.AttrContainingType, dwarf.AttrCallOrigin, dwarf.AttrSignature, dwarf.AttrDiscr:
		return dwarf.ClassReference
	case dwarf.AttrLowPC, dwarf.AttrCallReturnPC, dwarf.AttrCallPC:
		return dwarf.ClassAddress
	case dwarf.AttrHighPC, dwarf.AttrEntryPC:
		return dwarf.ClassAddress | dwarf.ClassConstant
	case dwarf.AttrRanges, dwarf.AttrStmtList, dwarf.AttrStrOffsetsBase, dwarf.AttrAddrBase, dwarf.AttrRnglistsBase, dwarf.AttrLoclistsBase:
		return dwarf.ClassOffset
	case dwarf.AttrDeclFile, dwarf.AttrDeclLine, dwarf.AttrDeclColumn, dwarf.AttrCallFile, dwarf.AttrCallLine, dwarf.AttrCallColumn,
		dwarf.AttrLanguage, dwarf.AttrEncoding, dwarf.AttrInline, dwarf.AttrAccessibility:
		return dwarf.ClassConstant
	case dwarf.AttrByteSize, dwarf.AttrBitSize, dwarf.AttrCount, dwarf.AttrLowerBound, dwarf.AttrUpperBound:
		return dwarf.ClassConstant | dwarf.ClassBlock | dwarf.ClassReference
	case dwarf.AttrDeclaration, dwarf.AttrExternal, dwarf.AttrArtificial, dwarf.AttrPrototyped:
		return dwarf.ClassFlag
	}
	if attr.HoldsLocation() {
		return dwarf.ClassBlock | dwarf.ClassOffset
	}
	return ^dwarf.Class(0)
}
