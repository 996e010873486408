package dwarf

// Opcode is a DW_OP_ code.
type Opcode uint8

func (op Opcode) String() string { return operations[op].name }

// The operations of DWARF 5, section 7.7.1, and those of GNU. Numbered ones are named by their first and last.
const (
	OpAddr               Opcode = 0x3
	OpDeref              Opcode = 0x6
	OpConst1u            Opcode = 0x8
	OpConst1s            Opcode = 0x9
	OpConst2u            Opcode = 0xa
	OpConst2s            Opcode = 0xb
	OpConst4u            Opcode = 0xc
	OpConst4s            Opcode = 0xd
	OpConst8u            Opcode = 0xe
	OpConst8s            Opcode = 0xf
	OpConstu             Opcode = 0x10
	OpConsts             Opcode = 0x11
	OpDup                Opcode = 0x12
	OpDrop               Opcode = 0x13
	OpOver               Opcode = 0x14
	OpPick               Opcode = 0x15
	OpSwap               Opcode = 0x16
	OpRot                Opcode = 0x17
	OpXderef             Opcode = 0x18
	OpAbs                Opcode = 0x19
	OpAnd                Opcode = 0x1a
	OpDiv                Opcode = 0x1b
	OpMinus              Opcode = 0x1c
	OpMod                Opcode = 0x1d
	OpMul                Opcode = 0x1e
	OpNeg                Opcode = 0x1f
	OpNot                Opcode = 0x20
	OpOr                 Opcode = 0x21
	OpPlus               Opcode = 0x22
	OpPlusUconst         Opcode = 0x23
	OpShl                Opcode = 0x24
	OpShr                Opcode = 0x25
	OpShra               Opcode = 0x26
	OpXor                Opcode = 0x27
	OpBra                Opcode = 0x28
	OpEq                 Opcode = 0x29
	OpGe                 Opcode = 0x2a
	OpGt                 Opcode = 0x2b
	OpLe                 Opcode = 0x2c
	OpLt                 Opcode = 0x2d
	OpNe                 Opcode = 0x2e
	OpSkip               Opcode = 0x2f
	OpLit0               Opcode = 0x30
	OpLit31              Opcode = 0x4f
	OpReg0               Opcode = 0x50
	OpReg31              Opcode = 0x6f
	OpBreg0              Opcode = 0x70
	OpBreg31             Opcode = 0x8f
	OpRegx               Opcode = 0x90
	OpFbreg              Opcode = 0x91
	OpBregx              Opcode = 0x92
	OpPiece              Opcode = 0x93
	OpDerefSize          Opcode = 0x94
	OpXderefSize         Opcode = 0x95
	OpNop                Opcode = 0x96
	OpPushObjectAddress  Opcode = 0x97
	OpCall2              Opcode = 0x98
	OpCall4              Opcode = 0x99
	OpCallRef            Opcode = 0x9a
	OpFormTLSAddress     Opcode = 0x9b
	OpCallFrameCFA       Opcode = 0x9c
	OpBitPiece           Opcode = 0x9d
	OpImplicitValue      Opcode = 0x9e
	OpStackValue         Opcode = 0x9f
	OpImplicitPointer    Opcode = 0xa0
	OpAddrx              Opcode = 0xa1
	OpConstx             Opcode = 0xa2
	OpEntryValue         Opcode = 0xa3
	OpConstType          Opcode = 0xa4
	OpRegvalType         Opcode = 0xa5
	OpDerefType          Opcode = 0xa6
	OpXderefType         Opcode = 0xa7
	OpConvert            Opcode = 0xa8
	OpReinterpret        Opcode = 0xa9
	OpGNUPushTLSAddress  Opcode = 0xe0
	OpGNUUninit          Opcode = 0xf0
	OpGNUEncodedAddr     Opcode = 0xf1
	OpGNUImplicitPointer Opcode = 0xf2
	OpGNUEntryValue      Opcode = 0xf3
	OpGNUConstType       Opcode = 0xf4
	OpGNURegvalType      Opcode = 0xf5
	OpGNUDerefType       Opcode = 0xf6
	OpGNUConvert         Opcode = 0xf7
	OpGNUReinterpret     Opcode = 0xf9
	OpGNUParameterRef    Opcode = 0xfa
	OpGNUAddrIndex       Opcode = 0xfb
	OpGNUConstIndex      Opcode = 0xfc
	OpGNUVariableValue   Opcode = 0xfd
)

var operations = [256]operation{
	OpAddr:               {"DW_OP_addr", [2]Operand{OperandAddress}},
	OpDeref:              {name: "DW_OP_deref"},
	OpConst1u:            {"DW_OP_const1u", [2]Operand{operandU8}},
	OpConst1s:            {"DW_OP_const1s", [2]Operand{operandI8}},
	OpConst2u:            {"DW_OP_const2u", [2]Operand{operandU16}},
	OpConst2s:            {"DW_OP_const2s", [2]Operand{operandI16}},
	OpConst4u:            {"DW_OP_const4u", [2]Operand{operandU32}},
	OpConst4s:            {"DW_OP_const4s", [2]Operand{operandI32}},
	OpConst8u:            {"DW_OP_const8u", [2]Operand{operandU64}},
	OpConst8s:            {"DW_OP_const8s", [2]Operand{operandI64}},
	OpConstu:             {"DW_OP_constu", [2]Operand{operandULEB}},
	OpConsts:             {"DW_OP_consts", [2]Operand{operandSLEB}},
	OpDup:                {name: "DW_OP_dup"},
	OpDrop:               {name: "DW_OP_drop"},
	OpOver:               {name: "DW_OP_over"},
	OpPick:               {"DW_OP_pick", [2]Operand{operandU8}},
	OpSwap:               {name: "DW_OP_swap"},
	OpRot:                {name: "DW_OP_rot"},
	OpXderef:             {name: "DW_OP_xderef"},
	OpAbs:                {name: "DW_OP_abs"},
	OpAnd:                {name: "DW_OP_and"},
	OpDiv:                {name: "DW_OP_div"},
	OpMinus:              {name: "DW_OP_minus"},
	OpMod:                {name: "DW_OP_mod"},
	OpMul:                {name: "DW_OP_mul"},
	OpNeg:                {name: "DW_OP_neg"},
	OpNot:                {name: "DW_OP_not"},
	OpOr:                 {name: "DW_OP_or"},
	OpPlus:               {name: "DW_OP_plus"},
	OpPlusUconst:         {"DW_OP_plus_uconst", [2]Operand{operandULEB}},
	OpShl:                {name: "DW_OP_shl"},
	OpShr:                {name: "DW_OP_shr"},
	OpShra:               {name: "DW_OP_shra"},
	OpXor:                {name: "DW_OP_xor"},
	OpBra:                {"DW_OP_bra", [2]Operand{OperandBranch}},
	OpEq:                 {name: "DW_OP_eq"},
	OpGe:                 {name: "DW_OP_ge"},
	OpGt:                 {name: "DW_OP_gt"},
	OpLe:                 {name: "DW_OP_le"},
	OpLt:                 {name: "DW_OP_lt"},
	OpNe:                 {name: "DW_OP_ne"},
	OpSkip:               {"DW_OP_skip", [2]Operand{OperandBranch}},
	OpLit0:               {name: "DW_OP_lit0"},
	OpLit0 + 1:           {name: "DW_OP_lit1"},
	OpLit0 + 2:           {name: "DW_OP_lit2"},
	OpLit0 + 3:           {name: "DW_OP_lit3"},
	OpLit0 + 4:           {name: "DW_OP_lit4"},
	OpLit0 + 5:           {name: "DW_OP_lit5"},
	OpLit0 + 6:           {name: "DW_OP_lit6"},
	OpLit0 + 7:           {name: "DW_OP_lit7"},
	OpLit0 + 8:           {name: "DW_OP_lit8"},
	OpLit0 + 9:           {name: "DW_OP_lit9"},
	OpLit0 + 10:          {name: "DW_OP_lit10"},
	OpLit0 + 11:          {name: "DW_OP_lit11"},
	OpLit0 + 12:          {name: "DW_OP_lit12"},
	OpLit0 + 13:          {name: "DW_OP_lit13"},
	OpLit0 + 14:          {name: "DW_OP_lit14"},
	OpLit0 + 15:          {name: "DW_OP_lit15"},
	OpLit0 + 16:          {name: "DW_OP_lit16"},
	OpLit0 + 17:          {name: "DW_OP_lit17"},
	OpLit0 + 18:          {name: "DW_OP_lit18"},
	OpLit0 + 19:          {name: "DW_OP_lit19"},
	OpLit0 + 20:          {name: "DW_OP_lit20"},
	OpLit0 + 21:          {name: "DW_OP_lit21"},
	OpLit0 + 22:          {name: "DW_OP_lit22"},
	OpLit0 + 23:          {name: "DW_OP_lit23"},
	OpLit0 + 24:          {name: "DW_OP_lit24"},
	OpLit0 + 25:          {name: "DW_OP_lit25"},
	OpLit0 + 26:          {name: "DW_OP_lit26"},
	OpLit0 + 27:          {name: "DW_OP_lit27"},
	OpLit0 + 28:          {name: "DW_OP_lit28"},
	OpLit0 + 29:          {name: "DW_OP_lit29"},
	OpLit0 + 30:          {name: "DW_OP_lit30"},
	OpLit31:              {name: "DW_OP_lit31"},
	OpReg0:               {name: "DW_OP_reg0"},
	OpReg0 + 1:           {name: "DW_OP_reg1"},
	OpReg0 + 2:           {name: "DW_OP_reg2"},
	OpReg0 + 3:           {name: "DW_OP_reg3"},
	OpReg0 + 4:           {name: "DW_OP_reg4"},
	OpReg0 + 5:           {name: "DW_OP_reg5"},
	OpReg0 + 6:           {name: "DW_OP_reg6"},
	OpReg0 + 7:           {name: "DW_OP_reg7"},
	OpReg0 + 8:           {name: "DW_OP_reg8"},
	OpReg0 + 9:           {name: "DW_OP_reg9"},
	OpReg0 + 10:          {name: "DW_OP_reg10"},
	OpReg0 + 11:          {name: "DW_OP_reg11"},
	OpReg0 + 12:          {name: "DW_OP_reg12"},
	OpReg0 + 13:          {name: "DW_OP_reg13"},
	OpReg0 + 14:          {name: "DW_OP_reg14"},
	OpReg0 + 15:          {name: "DW_OP_reg15"},
	OpReg0 + 16:          {name: "DW_OP_reg16"},
	OpReg0 + 17:          {name: "DW_OP_reg17"},
	OpReg0 + 18:          {name: "DW_OP_reg18"},
	OpReg0 + 19:          {name: "DW_OP_reg19"},
	OpReg0 + 20:          {name: "DW_OP_reg20"},
	OpReg0 + 21:          {name: "DW_OP_reg21"},
	OpReg0 + 22:          {name: "DW_OP_reg22"},
	OpReg0 + 23:          {name: "DW_OP_reg23"},
	OpReg0 + 24:          {name: "DW_OP_reg24"},
	OpReg0 + 25:          {name: "DW_OP_reg25"},
	OpReg0 + 26:          {name: "DW_OP_reg26"},
	OpReg0 + 27:          {name: "DW_OP_reg27"},
	OpReg0 + 28:          {name: "DW_OP_reg28"},
	OpReg0 + 29:          {name: "DW_OP_reg29"},
	OpReg0 + 30:          {name: "DW_OP_reg30"},
	OpReg31:              {name: "DW_OP_reg31"},
	OpBreg0:              {"DW_OP_breg0", [2]Operand{operandSLEB}},
	OpBreg0 + 1:          {"DW_OP_breg1", [2]Operand{operandSLEB}},
	OpBreg0 + 2:          {"DW_OP_breg2", [2]Operand{operandSLEB}},
	OpBreg0 + 3:          {"DW_OP_breg3", [2]Operand{operandSLEB}},
	OpBreg0 + 4:          {"DW_OP_breg4", [2]Operand{operandSLEB}},
	OpBreg0 + 5:          {"DW_OP_breg5", [2]Operand{operandSLEB}},
	OpBreg0 + 6:          {"DW_OP_breg6", [2]Operand{operandSLEB}},
	OpBreg0 + 7:          {"DW_OP_breg7", [2]Operand{operandSLEB}},
	OpBreg0 + 8:          {"DW_OP_breg8", [2]Operand{operandSLEB}},
	OpBreg0 + 9:          {"DW_OP_breg9", [2]Operand{operandSLEB}},
	OpBreg0 + 10:         {"DW_OP_breg10", [2]Operand{operandSLEB}},
	OpBreg0 + 11:         {"DW_OP_breg11", [2]Operand{operandSLEB}},
	OpBreg0 + 12:         {"DW_OP_breg12", [2]Operand{operandSLEB}},
	OpBreg0 + 13:         {"DW_OP_breg13", [2]Operand{operandSLEB}},
	OpBreg0 + 14:         {"DW_OP_breg14", [2]Operand{operandSLEB}},
	OpBreg0 + 15:         {"DW_OP_breg15", [2]Operand{operandSLEB}},
	OpBreg0 + 16:         {"DW_OP_breg16", [2]Operand{operandSLEB}},
	OpBreg0 + 17:         {"DW_OP_breg17", [2]Operand{operandSLEB}},
	OpBreg0 + 18:         {"DW_OP_breg18", [2]Operand{operandSLEB}},
	OpBreg0 + 19:         {"DW_OP_breg19", [2]Operand{operandSLEB}},
	OpBreg0 + 20:         {"DW_OP_breg20", [2]Operand{operandSLEB}},
	OpBreg0 + 21:         {"DW_OP_breg21", [2]Operand{operandSLEB}},
	OpBreg0 + 22:         {"DW_OP_breg22", [2]Operand{operandSLEB}},
	OpBreg0 + 23:         {"DW_OP_breg23", [2]Operand{operandSLEB}},
	OpBreg0 + 24:         {"DW_OP_breg24", [2]Operand{operandSLEB}},
	OpBreg0 + 25:         {"DW_OP_breg25", [2]Operand{operandSLEB}},
	OpBreg0 + 26:         {"DW_OP_breg26", [2]Operand{operandSLEB}},
	OpBreg0 + 27:         {"DW_OP_breg27", [2]Operand{operandSLEB}},
	OpBreg0 + 28:         {"DW_OP_breg28", [2]Operand{operandSLEB}},
	OpBreg0 + 29:         {"DW_OP_breg29", [2]Operand{operandSLEB}},
	OpBreg0 + 30:         {"DW_OP_breg30", [2]Operand{operandSLEB}},
	OpBreg31:             {"DW_OP_breg31", [2]Operand{operandSLEB}},
	OpRegx:               {"DW_OP_regx", [2]Operand{operandRegister}},
	OpFbreg:              {"DW_OP_fbreg", [2]Operand{operandSLEB}},
	OpBregx:              {"DW_OP_bregx", [2]Operand{operandRegister, operandSLEB}},
	OpPiece:              {"DW_OP_piece", [2]Operand{operandULEB}},
	OpDerefSize:          {"DW_OP_deref_size", [2]Operand{operandU8}},
	OpXderefSize:         {"DW_OP_xderef_size", [2]Operand{operandU8}},
	OpNop:                {name: "DW_OP_nop"},
	OpPushObjectAddress:  {name: "DW_OP_push_object_address"},
	OpCall2:              {"DW_OP_call2", [2]Operand{OperandUnitDIE16}},
	OpCall4:              {"DW_OP_call4", [2]Operand{OperandUnitDIE32}},
	OpCallRef:            {"DW_OP_call_ref", [2]Operand{OperandDIE}},
	OpFormTLSAddress:     {name: "DW_OP_form_tls_address"},
	OpCallFrameCFA:       {name: "DW_OP_call_frame_cfa"},
	OpBitPiece:           {"DW_OP_bit_piece", [2]Operand{operandULEB, operandULEB}},
	OpImplicitValue:      {"DW_OP_implicit_value", [2]Operand{operandBlock}},
	OpStackValue:         {name: "DW_OP_stack_value"},
	OpImplicitPointer:    {"DW_OP_implicit_pointer", [2]Operand{OperandDIE, operandSLEB}},
	OpAddrx:              {"DW_OP_addrx", [2]Operand{OperandAddressIndex}},
	OpConstx:             {"DW_OP_constx", [2]Operand{OperandAddressIndex}},
	OpEntryValue:         {"DW_OP_entry_value", [2]Operand{OperandExpression}},
	OpConstType:          {"DW_OP_const_type", [2]Operand{OperandType, operandShortBlock}},
	OpRegvalType:         {"DW_OP_regval_type", [2]Operand{operandRegister, OperandType}},
	OpDerefType:          {"DW_OP_deref_type", [2]Operand{operandU8, OperandType}},
	OpXderefType:         {"DW_OP_xderef_type", [2]Operand{operandU8, OperandType}},
	OpConvert:            {"DW_OP_convert", [2]Operand{OperandType}},
	OpReinterpret:        {"DW_OP_reinterpret", [2]Operand{OperandType}},
	OpGNUPushTLSAddress:  {name: "DW_OP_GNU_push_tls_address"},
	OpGNUUninit:          {name: "DW_OP_GNU_uninit"},
	OpGNUEncodedAddr:     {"DW_OP_GNU_encoded_addr", [2]Operand{operandU8, operandEncodedAddress}},
	OpGNUImplicitPointer: {"DW_OP_GNU_implicit_pointer", [2]Operand{OperandDIE, operandSLEB}},
	OpGNUEntryValue:      {"DW_OP_GNU_entry_value", [2]Operand{OperandExpression}},
	OpGNUConstType:       {"DW_OP_GNU_const_type", [2]Operand{OperandType, operandShortBlock}},
	OpGNURegvalType:      {"DW_OP_GNU_regval_type", [2]Operand{operandRegister, OperandType}},
	OpGNUDerefType:       {"DW_OP_GNU_deref_type", [2]Operand{operandU8, OperandType}},
	OpGNUConvert:         {"DW_OP_GNU_convert", [2]Operand{OperandType}},
	OpGNUReinterpret:     {"DW_OP_GNU_reinterpret", [2]Operand{OperandType}},
	OpGNUParameterRef:    {"DW_OP_GNU_parameter_ref", [2]Operand{OperandUnitDIE32}},
	OpGNUAddrIndex:       {"DW_OP_GNU_addr_index", [2]Operand{OperandAddressIndex}},
	OpGNUConstIndex:      {"DW_OP_GNU_const_index", [2]Operand{OperandAddressIndex}},
	OpGNUVariableValue:   {"DW_OP_GNU_variable_value", [2]Operand{OperandDIE}},
}
