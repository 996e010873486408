# Each static type of x86-64 that compilers rarely write, and each kind of immediate after a RIP-relative field.
	.text
	.globl _start, near
_start:	movabs $near@PLTOFF, %rax
	movabs $object@GOTOFF, %rax
	movabs $object@GOT, %rax
	movabs $_GLOBAL_OFFSET_TABLE_, %rax
	lea _GLOBAL_OFFSET_TABLE_(%rip), %rax
	movl $object@SIZE, %eax
	movq $object, %rax
	mov object@GOTPCREL(%rip), %eax
	mov object@GOTPCREL(%rip), %r9
	add object@GOTPCREL(%rip), %rbx
	test %rbx, object@GOTPCREL(%rip)
	call *near@GOTPCREL(%rip)
	jmp *near@GOTPCREL(%rip)
near:	ret

	.section .text.immediates,"ax"
	movb $1, private(%rip)
	movw $300, private(%rip)
	movl $1, private(%rip)
	movq $1, private(%rip)
	cmpl $1, private(%rip)
	cmpw $300, private(%rip)
	testb $1, private(%rip)
	testl $256, private(%rip)
	negl private(%rip)
	imul $1000, private(%rip), %eax
	shll $3, private(%rip)
	btl $3, private(%rip)
	pshufd $1, private(%rip), %xmm0
	punpckhwd private(%rip), %xmm0
	pinsrd $1, private(%rip), %xmm0
	pshufb private(%rip), %xmm0
	vpackssdw private(%rip), %ymm0, %ymm0
	vshufps $1, private(%rip), %ymm0, %ymm0
	vpermq $1, private(%rip), %ymm0
	vpternlogd $1, private(%rip), %zmm0, %zmm0
	cmpxchg16b private(%rip)

	.data
	.globl object
object:	.quad near, near-., object@SIZE
	.long near, near-.
	.word small, object+100-.
	.byte small-0x1200
	.size object, .-object
	.type private,@object
private: .space 8
	.size private, 8
