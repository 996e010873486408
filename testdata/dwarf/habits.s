# Two units as NASM and Free Pascal write them.
	.macro function name
	.p2align 4
	.globl \name
	.type \name, @function
\name:	ret
	.size \name, 1
	.endm

	.text
	function assembled

	# The linker puts the functions between these two empty sections.
	.section .text.begin, "ax"
	.p2align 4
begin:	.section .text.first, "ax"
	function first
	.section .text.second, "ax"
	function second
	.section .text.end, "ax"
	.p2align 4
end:
	.section .debug_abbrev
	.byte 1, 0x11, 1, 0x11, 0x01, 0x12, 0x01, 0x13, 0x05, 0, 0	# unit: low_pc, high_pc, language
	.byte 2, 0x2e, 0, 0x11, 0x01, 0x40, 0x06, 0, 0			# subprogram: low_pc, frame_base as data4
	.byte 3, 0x2e, 0, 0x11, 0x01, 0x12, 0x01, 0, 0			# subprogram: low_pc, high_pc
	.byte 0

	.macro unit low, high, language
	.long 1f - . - 4
	.short 3
	.long .debug_abbrev
	.byte 8, 1
	.quad \low, \high
	.short \language
	.endm

	.section .debug_info
pascal:	unit begin, end, 9
	.byte 3
	.quad first, first + 1
	.byte 3
	.quad second, second + 1
	.byte 0
1:
nasm:	unit assembled, assembled + 1, 0x8001
	.byte 2
	.quad assembled
	.long 0
	.byte 0
1:
	.macro set unit, ranges:vararg
	.long 1f - . - 4
	.short 2
	.long \unit
	.byte 8, 0, 0, 0, 0, 0
	.quad \ranges, 0, 0
1:
	.endm

	.section .debug_aranges
	set pascal, first, 1, second, 1
	set nasm, assembled, 1
