# A function with two blocks that share one byte.
	.text
start:	.fill 16, 1, 0x90

	.section .debug_abbrev
	.byte 1, 0x11, 1, 0, 0				# compile unit, with children
	.byte 2, 0x2e, 1, 0x11, 1, 0x12, 0x0b, 0, 0	# subprogram: address and length
	.byte 3, 0x0b, 0, 0x11, 1, 0x12, 0x0b, 0, 0	# lexical block: the same
	.byte 0

	.macro entry code, from, length
	.byte \code
	.quad start + \from
	.byte \length
	.endm

	.section .debug_info
	.long 2f - 1f
1:	.short 4
	.long 0
	.byte 8, 1
	entry 2, 0, 16
	entry 3, 0, 9
	entry 3, 8, 8
	.byte 0, 0
2:
