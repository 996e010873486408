// Each instruction field of AArch64 that an assembler can name, with values of both signs.
	.text
	.globl _start, near
_start:	movz x0, #:abs_g3:far
	movk x0, #:abs_g2_nc:far
	movk x0, #:abs_g1_nc:far
	movk x0, #:abs_g0_nc:far
	movz x0, #:abs_g2:object
	movz x0, #:abs_g1:object
	movz x0, #:abs_g0:small
	movz x0, #:abs_g0_s:negative
	movz x0, #:abs_g1_s:negative
	movz x0, #:abs_g2_s:small
	movz x0, #:prel_g0:_start
	movz x0, #:prel_g1:object
	movz x0, #:prel_g2:_start
	movz x0, #:prel_g3:far
	movk x0, #:prel_g2_nc:far
	movk x0, #:prel_g1_nc:object
	movk x0, #:prel_g0_nc:object
	ldr x0, object
	adr x0, object+3
	adrp x0, object
	adrp x1, :pg_hi21_nc:far
	add x2, x2, :lo12:object+5
	ldrb w0, [x0, :lo12:object+1]
	ldrh w0, [x0, :lo12:object+2]
	ldr w0, [x0, :lo12:object+4]
	ldr x0, [x0, :lo12:object+8]
	ldr q0, [x0, :lo12:object+16]
	tbz x0, #3, _start
	cbz x0, near
	b.ne _start
	bl near
	b _start
	ldr x0, :got:object
	adrp x0, :got:object
	ldr x1, [x2, :got_lo12:object]
	ldr x1, [x2, #:gotpage_lo15:object]
	movz x0, #:tprel_g2:local
	movz x0, #:tprel_g1:local
	movk x0, #:tprel_g1_nc:local
	movk x0, #:tprel_g0_nc:local
	movz x0, #:tprel_g0:first
	add x0, x0, #:tprel_hi12:local, lsl #12
	add x0, x0, #:tprel_lo12_nc:local
	ldrb w0, [x0, #:tprel_lo12_nc:local]
	ldrh w0, [x0, #:tprel_lo12_nc:local]
	ldr w0, [x0, #:tprel_lo12_nc:local]
	ldr x0, [x0, #:tprel_lo12_nc:local]
near:	ret

	.data
	.balign 16
	.space 0x130
	.globl object
object:	.xword near+1, near-.
	.word near, near-.
	.hword small, object+100-.

	.section .tbss,"awT",@nobits
	.balign 64
first:	.space 0x12340
local:	.space 8
