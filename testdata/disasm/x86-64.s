# Instructions that OpenSSL, kernels and vectorising compilers use, and glibc does not.
	endbr64
	endbr32
	rdsspq %rax
	incsspq %r9
	wrssq %rax,(%rbx)
	rstorssp (%rax)
	saveprevssp
	adcx %rax,%r10
	adox 8(%rsi),%ecx
	rdseed %rax
	rdrand %eax
	rdpid %rax
	ud1 1(%eax),%eax
	clwb (%rax)
	clflushopt (%rax)
	prefetchw (%rax)
	cldemote (%rax)
	tpause %ecx
	movdir64b (%rsi),%rdi
	clac
	stac
	vmcall
	vmread %rax,%rbx
	vmptrld (%rax)
	invept (%rax),%rcx
	serialize
	rdpkru
	swapgs
	iretq
	sysretq
	lretq
	mov %cr3,%rax
	xsaves (%rdi)
	sha1rnds4 $3,%xmm1,%xmm9
	sha1nexte %xmm1,%xmm2
	sha1msg1 (%rax),%xmm2
	sha256rnds2 %xmm1,%xmm2
	sha256msg2 %xmm10,%xmm2
	gf2p8affineqb $1,%xmm1,%xmm2
	aesenc %xmm1,%xmm2
	pclmulqdq $0x11,%xmm1,%xmm2
	vaesenc %zmm1,%zmm2,%zmm3
	vpclmulqdq $0,%ymm1,%ymm2,%ymm3
	crc32b (%rax),%ecx
	crc32q %rax,%rcx
	mulx %rax,%rbx,%rcx
	rorx $7,%eax,%ebx
	andn (%rax),%ecx,%edx
	pdep %rax,%rbx,%rcx
	shlx %eax,%ebx,%ecx
	bextr %eax,%ebx,%ecx
	movbe (%rax),%cx
	vzeroall
	vprotd $7,%xmm1,%xmm2
	vprotq %xmm3,%xmm1,%xmm2
	vpcmov %xmm1,%xmm2,%xmm3,%xmm4
	vfnmaddps (%rax),%ymm1,%ymm2,%ymm3
	vpmadd52luq 64(%rax){1to8},%zmm17,%zmm30{%k1}{z}
	vaddps {rz-sae},%zmm1,%zmm2,%zmm3
	vmaxpd {sae},%zmm1,%zmm2,%zmm3
	vpternlogq $0x96,-128(%r8),%ymm20,%ymm21
	vpgatherdd (%rax,%zmm20,4),%zmm1{%k2}
	vpscatterqq %ymm1,8(%rax,%ymm4,8){%k1}
	vpcmpltub %zmm1,%zmm2,%k1{%k1}
	kmovq %k1,%rax
	vcvtpd2psy (%rax),%xmm0
	vmovdqa %fs:16(%eax),%xmm0
	{vex} vpdpbusd %ymm1,%ymm2,%ymm3
	vsm4rnds4 %xmm1,%xmm2,%xmm3
	fsubr %st,%st(2)
	fdivp
	fistpll (%rax)
	enter $16,$1

# APX
	pushp %r16
	popp %rbx
	push2p %r17, %rbx
	pop2 %r15, %r31
	jmpabs $0x123456789abc
	mov %r20b, %sil
	mov 0x18(%r28,%r20,4), %r24d
	mov 0x1000(%rip), %r31w
	movzbl (%r16), %r17d
	movabs $0x123456789abc, %r19
	call *%r21
	add %r16, %rax, %r25
	andq $7, (%rdi,%r17,8), %rdx
	{nf} sub %sil, %dil, %r20b
	{nf} imul %r18d
	shl %cl, %r16, %r17
	shld $3, %r16, %rax, %r18
	imulzu $5, %r16w, %ax
	setzune %r16b
	ccmpe {dfv=of,cf} %r16, %rax
	ccmpbl {dfv=} $1, 8(%r20)
	ctestt {dfv=sf,zf} %al, %r17b
	cmovl %r16, %rax, %r18
	cfcmovl (%r16), %eax
	cfcmovl %eax, (%r16)
	{nf} popcnt %r16, %rax
	{nf} tzcnt (%r16), %r17d
	crc32b (%r16), %r17d
	movbe %r16, (%r17)
	adox %r16, %r17, %r18
	{nf} andn %r16, %r17, %r18
	blsr %r16d, %r17d
	shlx %r16, (%r17), %r18
	rorx $3, %r16, %r17
	kmovq %r16, %k1
	kmovw %k1, 2(%r16)
	vmovdqu64 0x40(%r16,%r20,2), %zmm17
	vpbroadcastd %r16d, %ymm1
	vcvttsd2si %xmm17, %r16
	vpextrw $1, %xmm1, %r17d
	vgatherdps (%r16,%zmm20,4), %zmm1 {%k1}
	movq %r16, %xmm1
	vfpclasssh $1, 2(%rax), %k1 {%k2}
	vfpclasssh $1, %xmm17, %k1
	vcvtsh2si {rz-sae}, %xmm1, %r17
	vcvtsi2sh %r18d, %xmm1, %xmm2
	ldtilecfg 64(%r16)
	tileloadd 64(%r16,%r17,4), %tmm3
	tilestored %tmm7, (%rax,%r31)
	tilemovrow %r16d, %tmm1, %zmm20
