# One instruction of each shape, with the PC-relative field before an immediate where it can be.
	.text
start:
	endbr64
	vzeroupper
	vzeroall
	adcx 8(%rip), %rax
	adox (%rax,%rbx,8), %ecx
	movabs $0x1122334455667788, %rax
	movabs 0x1122334455667788, %al
	movw $1, 8(%rip)
	testb $1, 8(%rip)
	testl $1, 8(%rip)
	notl 8(%rip)
	imul $300, 8(%rip), %eax
	enter $16, $0
	ret $8
	mov %cr0, %rax
	mov 4(,%rax,8), %eax
	mov (%r13), %eax
	pop 8(%rip)
	xbegin start
	xabort $1
	loop start
	jrcxz start
	notrack jmp *%rax
	call *8(%rip)
	addr32 call start
	.byte 0x66, 0x66, 0x48
	call start
	ud1 8(%eax), %eax
	extrq $1, $2, %xmm0
	insertq $1, $2, %xmm1, %xmm0
	vmread %rax, 8(%rip)
	pfadd 8(%rip), %mm0
	pshufd $1, 8(%rip), %xmm0
	palignr $1, 8(%rip), %xmm0
	sha1rnds4 $1, 8(%rip), %xmm0
	xstore
	vpshufd $1, 8(%rip), %ymm0
	vpinsrw $1, 8(%rip), %xmm9, %xmm0
	vblendvps %ymm1, 8(%rip), %ymm2, %ymm3
	rorx $3, 8(%rip), %rax
	vpternlogd $1, 8(%rip), %zmm17, %zmm30{%k1}
	vcvttps2udq 8(%rip), %zmm1
	vaddph 8(%rip), %zmm1, %zmm2
	vfmadd132ph 64(%rax), %zmm1, %zmm2
	tileloadd (%rax,%rbx), %tmm1
	vprotd $3, 8(%rip), %xmm1
	vfrczps 8(%rip), %xmm1
	bextr $0x1234, 8(%rip), %eax
	mov 8(%rip), %r20
	mov $0x1122334455667788, %r31
	imul (%r17,%r29,4), %r18
	movzbl 8(%rip), %r19d
	pushp %rax
	push2 %rax, %rbx
	jmp *%r25
	jmpabs $0x1122334455667788
	add $300, 8(%rip), %r17
	add $300, 8(%rip), %r17w
	add $3, 8(%rip), %r17
	shld $3, %rax, 8(%rip), %r17
	{nf} imul $300, 8(%rip), %eax
	ctestel {dfv=of} $300, 8(%rip)
	ccmpeb {dfv=of} $3, 8(%rip)
	urdmsr $0x1234, %rax
	jmp start
