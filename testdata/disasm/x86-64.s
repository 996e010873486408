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
