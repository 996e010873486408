package dwarf

// Attr is a DW_AT_ code.
type Attr uint16

// The attributes of DWARF 5, section 7.5.4, and those of vendors.
const (
	AttrSibling                            Attr = 0x1
	AttrLocation                           Attr = 0x2
	AttrName                               Attr = 0x3
	AttrOrdering                           Attr = 0x9
	AttrByteSize                           Attr = 0xb
	AttrBitOffset                          Attr = 0xc
	AttrBitSize                            Attr = 0xd
	AttrStmtList                           Attr = 0x10
	AttrLowPC                              Attr = 0x11
	AttrHighPC                             Attr = 0x12
	AttrLanguage                           Attr = 0x13
	AttrDiscr                              Attr = 0x15
	AttrDiscrValue                         Attr = 0x16
	AttrVisibility                         Attr = 0x17
	AttrImport                             Attr = 0x18
	AttrStringLength                       Attr = 0x19
	AttrCommonReference                    Attr = 0x1a
	AttrCompDir                            Attr = 0x1b
	AttrConstValue                         Attr = 0x1c
	AttrContainingType                     Attr = 0x1d
	AttrDefaultValue                       Attr = 0x1e
	AttrInline                             Attr = 0x20
	AttrIsOptional                         Attr = 0x21
	AttrLowerBound                         Attr = 0x22
	AttrProducer                           Attr = 0x25
	AttrPrototyped                         Attr = 0x27
	AttrReturnAddr                         Attr = 0x2a
	AttrStartScope                         Attr = 0x2c
	AttrBitStride                          Attr = 0x2e
	AttrUpperBound                         Attr = 0x2f
	AttrAbstractOrigin                     Attr = 0x31
	AttrAccessibility                      Attr = 0x32
	AttrAddressClass                       Attr = 0x33
	AttrArtificial                         Attr = 0x34
	AttrBaseTypes                          Attr = 0x35
	AttrCallingConvention                  Attr = 0x36
	AttrCount                              Attr = 0x37
	AttrDataMemberLocation                 Attr = 0x38
	AttrDeclColumn                         Attr = 0x39
	AttrDeclFile                           Attr = 0x3a
	AttrDeclLine                           Attr = 0x3b
	AttrDeclaration                        Attr = 0x3c
	AttrDiscrList                          Attr = 0x3d
	AttrEncoding                           Attr = 0x3e
	AttrExternal                           Attr = 0x3f
	AttrFrameBase                          Attr = 0x40
	AttrFriend                             Attr = 0x41
	AttrIdentifierCase                     Attr = 0x42
	AttrMacroInfo                          Attr = 0x43
	AttrNamelistItem                       Attr = 0x44
	AttrPriority                           Attr = 0x45
	AttrSegment                            Attr = 0x46
	AttrSpecification                      Attr = 0x47
	AttrStaticLink                         Attr = 0x48
	AttrType                               Attr = 0x49
	AttrUseLocation                        Attr = 0x4a
	AttrVariableParameter                  Attr = 0x4b
	AttrVirtuality                         Attr = 0x4c
	AttrVtableElemLocation                 Attr = 0x4d
	AttrAllocated                          Attr = 0x4e
	AttrAssociated                         Attr = 0x4f
	AttrDataLocation                       Attr = 0x50
	AttrByteStride                         Attr = 0x51
	AttrEntryPC                            Attr = 0x52
	AttrUseUTF8                            Attr = 0x53
	AttrExtension                          Attr = 0x54
	AttrRanges                             Attr = 0x55
	AttrTrampoline                         Attr = 0x56
	AttrCallColumn                         Attr = 0x57
	AttrCallFile                           Attr = 0x58
	AttrCallLine                           Attr = 0x59
	AttrDescription                        Attr = 0x5a
	AttrBinaryScale                        Attr = 0x5b
	AttrDecimalScale                       Attr = 0x5c
	AttrSmall                              Attr = 0x5d
	AttrDecimalSign                        Attr = 0x5e
	AttrDigitCount                         Attr = 0x5f
	AttrPictureString                      Attr = 0x60
	AttrMutable                            Attr = 0x61
	AttrThreadsScaled                      Attr = 0x62
	AttrExplicit                           Attr = 0x63
	AttrObjectPointer                      Attr = 0x64
	AttrEndianity                          Attr = 0x65
	AttrElemental                          Attr = 0x66
	AttrPure                               Attr = 0x67
	AttrRecursive                          Attr = 0x68
	AttrSignature                          Attr = 0x69
	AttrMainSubprogram                     Attr = 0x6a
	AttrDataBitOffset                      Attr = 0x6b
	AttrConstExpr                          Attr = 0x6c
	AttrEnumClass                          Attr = 0x6d
	AttrLinkageName                        Attr = 0x6e
	AttrStringLengthBitSize                Attr = 0x6f
	AttrStringLengthByteSize               Attr = 0x70
	AttrRank                               Attr = 0x71
	AttrStrOffsetsBase                     Attr = 0x72
	AttrAddrBase                           Attr = 0x73
	AttrRnglistsBase                       Attr = 0x74
	AttrDwoID                              Attr = 0x75
	AttrDwoName                            Attr = 0x76
	AttrReference                          Attr = 0x77
	AttrRvalueReference                    Attr = 0x78
	AttrMacros                             Attr = 0x79
	AttrCallAllCalls                       Attr = 0x7a
	AttrCallAllSourceCalls                 Attr = 0x7b
	AttrCallAllTailCalls                   Attr = 0x7c
	AttrCallReturnPC                       Attr = 0x7d
	AttrCallValue                          Attr = 0x7e
	AttrCallOrigin                         Attr = 0x7f
	AttrCallParameter                      Attr = 0x80
	AttrCallPC                             Attr = 0x81
	AttrCallTailCall                       Attr = 0x82
	AttrCallTarget                         Attr = 0x83
	AttrCallTargetClobbered                Attr = 0x84
	AttrCallDataLocation                   Attr = 0x85
	AttrCallDataValue                      Attr = 0x86
	AttrNoreturn                           Attr = 0x87
	AttrAlignment                          Attr = 0x88
	AttrExportSymbols                      Attr = 0x89
	AttrDeleted                            Attr = 0x8a
	AttrDefaulted                          Attr = 0x8b
	AttrLoclistsBase                       Attr = 0x8c
	AttrLanguageName                       Attr = 0x90
	AttrLanguageVersion                    Attr = 0x91
	AttrMIPSLinkageName                    Attr = 0x2007
	AttrGNUVector                          Attr = 0x2107
	AttrGNUOdrSignature                    Attr = 0x210f
	AttrGNUTemplateName                    Attr = 0x2110
	AttrGNUCallSiteValue                   Attr = 0x2111
	AttrGNUCallSiteDataValue               Attr = 0x2112
	AttrGNUCallSiteTarget                  Attr = 0x2113
	AttrGNUCallSiteTargetClobbered         Attr = 0x2114
	AttrGNUTailCall                        Attr = 0x2115
	AttrGNUAllTailCallSites                Attr = 0x2116
	AttrGNUAllCallSites                    Attr = 0x2117
	AttrGNUAllSourceCallSites              Attr = 0x2118
	AttrGNUMacros                          Attr = 0x2119
	AttrGNUDeleted                         Attr = 0x211a
	AttrGNUDwoName                         Attr = 0x2130
	AttrGNUDwoID                           Attr = 0x2131
	AttrGNURangesBase                      Attr = 0x2132
	AttrGNUAddrBase                        Attr = 0x2133
	AttrGNUPubnames                        Attr = 0x2134
	AttrGNUPubtypes                        Attr = 0x2135
	AttrGNUDiscriminator                   Attr = 0x2136
	AttrGNULocviews                        Attr = 0x2137
	AttrGNUEntryView                       Attr = 0x2138
	AttrGNUNumerator                       Attr = 0x2303
	AttrGNUDenominator                     Attr = 0x2304
	AttrGNUBias                            Attr = 0x2305
	AttrGoKind                             Attr = 0x2900
	AttrGoKey                              Attr = 0x2901
	AttrGoElem                             Attr = 0x2902
	AttrGoEmbeddedField                    Attr = 0x2903
	AttrGoRuntimeType                      Attr = 0x2904
	AttrGoPackageName                      Attr = 0x2905
	AttrGoDictIndex                        Attr = 0x2906
	AttrGoClosureOffset                    Attr = 0x2907
	AttrLLVMIncludePath                    Attr = 0x3e00
	AttrLLVMConfigMacros                   Attr = 0x3e01
	AttrLLVMSysroot                        Attr = 0x3e02
	AttrLLVMTagOffset                      Attr = 0x3e03
	AttrLLVMPtrauthKey                     Attr = 0x3e04
	AttrLLVMPtrauthAddressDiscriminated    Attr = 0x3e05
	AttrLLVMPtrauthExtraDiscriminator      Attr = 0x3e06
	AttrLLVMApinotes                       Attr = 0x3e07
	AttrLLVMPtrauthIsaPointer              Attr = 0x3e08
	AttrLLVMPtrauthAuthenticatesNullValues Attr = 0x3e09
	AttrLLVMPtrauthAuthenticationMode      Attr = 0x3e0a
	AttrLLVMNumExtraInhabitants            Attr = 0x3e0b
	AttrLLVMStmtSequence                   Attr = 0x3e0c
	AttrLLVMCoroSuspendIdx                 Attr = 0x3e0d
	AttrLLVMAllocType                      Attr = 0x3e0e
	AttrLLVMMemorySpace                    Attr = 0x3e0f
	AttrLLVMAddressSpace                   Attr = 0x3e10
	AttrLLVMLanes                          Attr = 0x3e11
	AttrLLVMLanePC                         Attr = 0x3e12
	AttrLLVMVectorSize                     Attr = 0x3e13
	AttrAPPLEOptimized                     Attr = 0x3fe1
	AttrAPPLEFlags                         Attr = 0x3fe2
	AttrAPPLEIsa                           Attr = 0x3fe3
	AttrAPPLEBlock                         Attr = 0x3fe4
	AttrAPPLEMajorRuntimeVers              Attr = 0x3fe5
	AttrAPPLERuntimeClass                  Attr = 0x3fe6
	AttrAPPLEOmitFramePtr                  Attr = 0x3fe7
	AttrAPPLEPropertyName                  Attr = 0x3fe8
	AttrAPPLEPropertyGetter                Attr = 0x3fe9
	AttrAPPLEPropertySetter                Attr = 0x3fea
	AttrAPPLEPropertyAttribute             Attr = 0x3feb
	AttrAPPLEObjcCompleteType              Attr = 0x3fec
	AttrAPPLEProperty                      Attr = 0x3fed
	AttrAPPLEObjcDirect                    Attr = 0x3fee
	AttrAPPLESdk                           Attr = 0x3fef
	AttrAPPLEOrigin                        Attr = 0x3ff0
	AttrAPPLEEnumKind                      Attr = 0x3ff1
)

var attrNames = nameTable{
	{uint16(AttrSibling), "DW_AT_sibling"},
	{uint16(AttrLocation), "DW_AT_location"},
	{uint16(AttrName), "DW_AT_name"},
	{uint16(AttrOrdering), "DW_AT_ordering"},
	{uint16(AttrByteSize), "DW_AT_byte_size"},
	{uint16(AttrBitOffset), "DW_AT_bit_offset"},
	{uint16(AttrBitSize), "DW_AT_bit_size"},
	{uint16(AttrStmtList), "DW_AT_stmt_list"},
	{uint16(AttrLowPC), "DW_AT_low_pc"},
	{uint16(AttrHighPC), "DW_AT_high_pc"},
	{uint16(AttrLanguage), "DW_AT_language"},
	{uint16(AttrDiscr), "DW_AT_discr"},
	{uint16(AttrDiscrValue), "DW_AT_discr_value"},
	{uint16(AttrVisibility), "DW_AT_visibility"},
	{uint16(AttrImport), "DW_AT_import"},
	{uint16(AttrStringLength), "DW_AT_string_length"},
	{uint16(AttrCommonReference), "DW_AT_common_reference"},
	{uint16(AttrCompDir), "DW_AT_comp_dir"},
	{uint16(AttrConstValue), "DW_AT_const_value"},
	{uint16(AttrContainingType), "DW_AT_containing_type"},
	{uint16(AttrDefaultValue), "DW_AT_default_value"},
	{uint16(AttrInline), "DW_AT_inline"},
	{uint16(AttrIsOptional), "DW_AT_is_optional"},
	{uint16(AttrLowerBound), "DW_AT_lower_bound"},
	{uint16(AttrProducer), "DW_AT_producer"},
	{uint16(AttrPrototyped), "DW_AT_prototyped"},
	{uint16(AttrReturnAddr), "DW_AT_return_addr"},
	{uint16(AttrStartScope), "DW_AT_start_scope"},
	{uint16(AttrBitStride), "DW_AT_bit_stride"},
	{uint16(AttrUpperBound), "DW_AT_upper_bound"},
	{uint16(AttrAbstractOrigin), "DW_AT_abstract_origin"},
	{uint16(AttrAccessibility), "DW_AT_accessibility"},
	{uint16(AttrAddressClass), "DW_AT_address_class"},
	{uint16(AttrArtificial), "DW_AT_artificial"},
	{uint16(AttrBaseTypes), "DW_AT_base_types"},
	{uint16(AttrCallingConvention), "DW_AT_calling_convention"},
	{uint16(AttrCount), "DW_AT_count"},
	{uint16(AttrDataMemberLocation), "DW_AT_data_member_location"},
	{uint16(AttrDeclColumn), "DW_AT_decl_column"},
	{uint16(AttrDeclFile), "DW_AT_decl_file"},
	{uint16(AttrDeclLine), "DW_AT_decl_line"},
	{uint16(AttrDeclaration), "DW_AT_declaration"},
	{uint16(AttrDiscrList), "DW_AT_discr_list"},
	{uint16(AttrEncoding), "DW_AT_encoding"},
	{uint16(AttrExternal), "DW_AT_external"},
	{uint16(AttrFrameBase), "DW_AT_frame_base"},
	{uint16(AttrFriend), "DW_AT_friend"},
	{uint16(AttrIdentifierCase), "DW_AT_identifier_case"},
	{uint16(AttrMacroInfo), "DW_AT_macro_info"},
	{uint16(AttrNamelistItem), "DW_AT_namelist_item"},
	{uint16(AttrPriority), "DW_AT_priority"},
	{uint16(AttrSegment), "DW_AT_segment"},
	{uint16(AttrSpecification), "DW_AT_specification"},
	{uint16(AttrStaticLink), "DW_AT_static_link"},
	{uint16(AttrType), "DW_AT_type"},
	{uint16(AttrUseLocation), "DW_AT_use_location"},
	{uint16(AttrVariableParameter), "DW_AT_variable_parameter"},
	{uint16(AttrVirtuality), "DW_AT_virtuality"},
	{uint16(AttrVtableElemLocation), "DW_AT_vtable_elem_location"},
	{uint16(AttrAllocated), "DW_AT_allocated"},
	{uint16(AttrAssociated), "DW_AT_associated"},
	{uint16(AttrDataLocation), "DW_AT_data_location"},
	{uint16(AttrByteStride), "DW_AT_byte_stride"},
	{uint16(AttrEntryPC), "DW_AT_entry_pc"},
	{uint16(AttrUseUTF8), "DW_AT_use_UTF8"},
	{uint16(AttrExtension), "DW_AT_extension"},
	{uint16(AttrRanges), "DW_AT_ranges"},
	{uint16(AttrTrampoline), "DW_AT_trampoline"},
	{uint16(AttrCallColumn), "DW_AT_call_column"},
	{uint16(AttrCallFile), "DW_AT_call_file"},
	{uint16(AttrCallLine), "DW_AT_call_line"},
	{uint16(AttrDescription), "DW_AT_description"},
	{uint16(AttrBinaryScale), "DW_AT_binary_scale"},
	{uint16(AttrDecimalScale), "DW_AT_decimal_scale"},
	{uint16(AttrSmall), "DW_AT_small"},
	{uint16(AttrDecimalSign), "DW_AT_decimal_sign"},
	{uint16(AttrDigitCount), "DW_AT_digit_count"},
	{uint16(AttrPictureString), "DW_AT_picture_string"},
	{uint16(AttrMutable), "DW_AT_mutable"},
	{uint16(AttrThreadsScaled), "DW_AT_threads_scaled"},
	{uint16(AttrExplicit), "DW_AT_explicit"},
	{uint16(AttrObjectPointer), "DW_AT_object_pointer"},
	{uint16(AttrEndianity), "DW_AT_endianity"},
	{uint16(AttrElemental), "DW_AT_elemental"},
	{uint16(AttrPure), "DW_AT_pure"},
	{uint16(AttrRecursive), "DW_AT_recursive"},
	{uint16(AttrSignature), "DW_AT_signature"},
	{uint16(AttrMainSubprogram), "DW_AT_main_subprogram"},
	{uint16(AttrDataBitOffset), "DW_AT_data_bit_offset"},
	{uint16(AttrConstExpr), "DW_AT_const_expr"},
	{uint16(AttrEnumClass), "DW_AT_enum_class"},
	{uint16(AttrLinkageName), "DW_AT_linkage_name"},
	{uint16(AttrStringLengthBitSize), "DW_AT_string_length_bit_size"},
	{uint16(AttrStringLengthByteSize), "DW_AT_string_length_byte_size"},
	{uint16(AttrRank), "DW_AT_rank"},
	{uint16(AttrStrOffsetsBase), "DW_AT_str_offsets_base"},
	{uint16(AttrAddrBase), "DW_AT_addr_base"},
	{uint16(AttrRnglistsBase), "DW_AT_rnglists_base"},
	{uint16(AttrDwoID), "DW_AT_dwo_id"},
	{uint16(AttrDwoName), "DW_AT_dwo_name"},
	{uint16(AttrReference), "DW_AT_reference"},
	{uint16(AttrRvalueReference), "DW_AT_rvalue_reference"},
	{uint16(AttrMacros), "DW_AT_macros"},
	{uint16(AttrCallAllCalls), "DW_AT_call_all_calls"},
	{uint16(AttrCallAllSourceCalls), "DW_AT_call_all_source_calls"},
	{uint16(AttrCallAllTailCalls), "DW_AT_call_all_tail_calls"},
	{uint16(AttrCallReturnPC), "DW_AT_call_return_pc"},
	{uint16(AttrCallValue), "DW_AT_call_value"},
	{uint16(AttrCallOrigin), "DW_AT_call_origin"},
	{uint16(AttrCallParameter), "DW_AT_call_parameter"},
	{uint16(AttrCallPC), "DW_AT_call_pc"},
	{uint16(AttrCallTailCall), "DW_AT_call_tail_call"},
	{uint16(AttrCallTarget), "DW_AT_call_target"},
	{uint16(AttrCallTargetClobbered), "DW_AT_call_target_clobbered"},
	{uint16(AttrCallDataLocation), "DW_AT_call_data_location"},
	{uint16(AttrCallDataValue), "DW_AT_call_data_value"},
	{uint16(AttrNoreturn), "DW_AT_noreturn"},
	{uint16(AttrAlignment), "DW_AT_alignment"},
	{uint16(AttrExportSymbols), "DW_AT_export_symbols"},
	{uint16(AttrDeleted), "DW_AT_deleted"},
	{uint16(AttrDefaulted), "DW_AT_defaulted"},
	{uint16(AttrLoclistsBase), "DW_AT_loclists_base"},
	{uint16(AttrLanguageName), "DW_AT_language_name"},
	{uint16(AttrLanguageVersion), "DW_AT_language_version"},
	{uint16(AttrMIPSLinkageName), "DW_AT_MIPS_linkage_name"},
	{uint16(AttrGNUVector), "DW_AT_GNU_vector"},
	{uint16(AttrGNUOdrSignature), "DW_AT_GNU_odr_signature"},
	{uint16(AttrGNUTemplateName), "DW_AT_GNU_template_name"},
	{uint16(AttrGNUCallSiteValue), "DW_AT_GNU_call_site_value"},
	{uint16(AttrGNUCallSiteDataValue), "DW_AT_GNU_call_site_data_value"},
	{uint16(AttrGNUCallSiteTarget), "DW_AT_GNU_call_site_target"},
	{uint16(AttrGNUCallSiteTargetClobbered), "DW_AT_GNU_call_site_target_clobbered"},
	{uint16(AttrGNUTailCall), "DW_AT_GNU_tail_call"},
	{uint16(AttrGNUAllTailCallSites), "DW_AT_GNU_all_tail_call_sites"},
	{uint16(AttrGNUAllCallSites), "DW_AT_GNU_all_call_sites"},
	{uint16(AttrGNUAllSourceCallSites), "DW_AT_GNU_all_source_call_sites"},
	{uint16(AttrGNUMacros), "DW_AT_GNU_macros"},
	{uint16(AttrGNUDeleted), "DW_AT_GNU_deleted"},
	{uint16(AttrGNUDwoName), "DW_AT_GNU_dwo_name"},
	{uint16(AttrGNUDwoID), "DW_AT_GNU_dwo_id"},
	{uint16(AttrGNURangesBase), "DW_AT_GNU_ranges_base"},
	{uint16(AttrGNUAddrBase), "DW_AT_GNU_addr_base"},
	{uint16(AttrGNUPubnames), "DW_AT_GNU_pubnames"},
	{uint16(AttrGNUPubtypes), "DW_AT_GNU_pubtypes"},
	{uint16(AttrGNUDiscriminator), "DW_AT_GNU_discriminator"},
	{uint16(AttrGNULocviews), "DW_AT_GNU_locviews"},
	{uint16(AttrGNUEntryView), "DW_AT_GNU_entry_view"},
	{uint16(AttrGNUNumerator), "DW_AT_GNU_numerator"},
	{uint16(AttrGNUDenominator), "DW_AT_GNU_denominator"},
	{uint16(AttrGNUBias), "DW_AT_GNU_bias"},
	{uint16(AttrGoKind), "DW_AT_go_kind"},
	{uint16(AttrGoKey), "DW_AT_go_key"},
	{uint16(AttrGoElem), "DW_AT_go_elem"},
	{uint16(AttrGoEmbeddedField), "DW_AT_go_embedded_field"},
	{uint16(AttrGoRuntimeType), "DW_AT_go_runtime_type"},
	{uint16(AttrGoPackageName), "DW_AT_go_package_name"},
	{uint16(AttrGoDictIndex), "DW_AT_go_dict_index"},
	{uint16(AttrGoClosureOffset), "DW_AT_go_closure_offset"},
	{uint16(AttrLLVMIncludePath), "DW_AT_LLVM_include_path"},
	{uint16(AttrLLVMConfigMacros), "DW_AT_LLVM_config_macros"},
	{uint16(AttrLLVMSysroot), "DW_AT_LLVM_sysroot"},
	{uint16(AttrLLVMTagOffset), "DW_AT_LLVM_tag_offset"},
	{uint16(AttrLLVMPtrauthKey), "DW_AT_LLVM_ptrauth_key"},
	{uint16(AttrLLVMPtrauthAddressDiscriminated), "DW_AT_LLVM_ptrauth_address_discriminated"},
	{uint16(AttrLLVMPtrauthExtraDiscriminator), "DW_AT_LLVM_ptrauth_extra_discriminator"},
	{uint16(AttrLLVMApinotes), "DW_AT_LLVM_apinotes"},
	{uint16(AttrLLVMPtrauthIsaPointer), "DW_AT_LLVM_ptrauth_isa_pointer"},
	{uint16(AttrLLVMPtrauthAuthenticatesNullValues), "DW_AT_LLVM_ptrauth_authenticates_null_values"},
	{uint16(AttrLLVMPtrauthAuthenticationMode), "DW_AT_LLVM_ptrauth_authentication_mode"},
	{uint16(AttrLLVMNumExtraInhabitants), "DW_AT_LLVM_num_extra_inhabitants"},
	{uint16(AttrLLVMStmtSequence), "DW_AT_LLVM_stmt_sequence"},
	{uint16(AttrLLVMCoroSuspendIdx), "DW_AT_LLVM_coro_suspend_idx"},
	{uint16(AttrLLVMAllocType), "DW_AT_LLVM_alloc_type"},
	{uint16(AttrLLVMMemorySpace), "DW_AT_LLVM_memory_space"},
	{uint16(AttrLLVMAddressSpace), "DW_AT_LLVM_address_space"},
	{uint16(AttrLLVMLanes), "DW_AT_LLVM_lanes"},
	{uint16(AttrLLVMLanePC), "DW_AT_LLVM_lane_pc"},
	{uint16(AttrLLVMVectorSize), "DW_AT_LLVM_vector_size"},
	{uint16(AttrAPPLEOptimized), "DW_AT_APPLE_optimized"},
	{uint16(AttrAPPLEFlags), "DW_AT_APPLE_flags"},
	{uint16(AttrAPPLEIsa), "DW_AT_APPLE_isa"},
	{uint16(AttrAPPLEBlock), "DW_AT_APPLE_block"},
	{uint16(AttrAPPLEMajorRuntimeVers), "DW_AT_APPLE_major_runtime_vers"},
	{uint16(AttrAPPLERuntimeClass), "DW_AT_APPLE_runtime_class"},
	{uint16(AttrAPPLEOmitFramePtr), "DW_AT_APPLE_omit_frame_ptr"},
	{uint16(AttrAPPLEPropertyName), "DW_AT_APPLE_property_name"},
	{uint16(AttrAPPLEPropertyGetter), "DW_AT_APPLE_property_getter"},
	{uint16(AttrAPPLEPropertySetter), "DW_AT_APPLE_property_setter"},
	{uint16(AttrAPPLEPropertyAttribute), "DW_AT_APPLE_property_attribute"},
	{uint16(AttrAPPLEObjcCompleteType), "DW_AT_APPLE_objc_complete_type"},
	{uint16(AttrAPPLEProperty), "DW_AT_APPLE_property"},
	{uint16(AttrAPPLEObjcDirect), "DW_AT_APPLE_objc_direct"},
	{uint16(AttrAPPLESdk), "DW_AT_APPLE_sdk"},
	{uint16(AttrAPPLEOrigin), "DW_AT_APPLE_origin"},
	{uint16(AttrAPPLEEnumKind), "DW_AT_APPLE_enum_kind"},
}
