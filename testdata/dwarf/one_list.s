# Ten thousand variables that all name one location list of ten thousand entries.
	.section .debug_abbrev
	.byte 1, 0x11, 1, 0, 0			# compile unit, with children
	.byte 2, 0x34, 0, 0x02, 0x17, 0, 0	# variable: location as an offset
	.byte 0

	.section .debug_info
	.long 2f - 1f
1:	.short 4
	.long 0
	.byte 8, 1
	.rept 10000
	.byte 2
	.long 0
	.endr
	.byte 0
2:
	.section .debug_loc
	.rept 10000
	.quad 16, 32
	.short 0
	.endr
	.quad 0, 0
