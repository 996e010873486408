// One or two of each family that came after Armv8.0.
	start: bti c
	bti jc
	paciasp
	autibsp
	pacia1716
	xpaclri
	csdb
	esb
	dgh
	sb
	ssbb
	pssbb
	chkfeat x16
	udf #7
	hvc #1
	smc #0
	bc.ne start
	cfinv
	axflag
	msr pan, #1
	msr dit, #0
	smstart
	smstop za
	dc gzva, x2
	wfet x1
	mrs x0, tpidr_el0
	msr fpcr, x1
	mrs x3, midr_el1
	pacia x1, sp
	autdb x2, x3
	paciza x4
	xpaci x5
	pacga x1, x2, x3
	braa x16, x17
	blrabz x8
	retaa
	retab
	eretaa
	ldraa x1, [x2, #-16]!
	ldrab x1, [sp, #8]
	paciasppc
	autiasppc start
	retabsppc start
	ldaddal w1, w2, [x3]
	ldsetb w1, w2, [sp]
	stclrl x1, [x2]
	ldumina x1, xzr, [x2]
	swpalh w1, w2, [x3]
	casal x1, x2, [x3]
	casb w1, w2, [x3]
	caspal x0, x1, x2, x3, [x4]
	swppal x1, x2, [x3]
	ldapr x1, [x2]
	ldaprb w1, [x2]
	ldlar w1, [x2]
	stllrh w1, [x2]
	ldapur x1, [x2, #-8]
	stlurb w1, [x2, #3]
	ldapursw x1, [x2, #4]
	irg x1, sp, x2
	gmi x1, x2, x3
	subps x1, x2, x3
	addg x1, x2, #32, #3
	ldg x1, [x2, #16]
	stg x1, [x2], #-16
	stz2g x1, [x2, #64]!
	st2g sp, [x2, #32]
	stzgm x1, [x2]
	stgp x1, x2, [x3, #-32]!
	cpyfp [x1]!, [x2]!, x3!
	cpymrn [x1]!, [x2]!, x3!
	setp [x1]!, x2!, x3
	setgen [x1]!, x2!, xzr
	rmif x1, #3, #2
	setf8 w1
	smax x1, x2, x3
	umin w1, w2, #200
	smin x1, x2, #-3
	abs w1, w2
	ctz x1, x2
	sha512h q1, q2, v3.2d
	sha512su0 v1.2d, v2.2d
	sha512su1 v1.2d, v2.2d, v3.2d
	rax1 v1.2d, v2.2d, v3.2d
	eor3 v1.16b, v2.16b, v3.16b, v4.16b
	xar v1.2d, v2.2d, v3.2d, #10
	sm3ss1 v1.4s, v2.4s, v3.4s, v4.4s
	sm3tt2a v1.4s, v2.4s, v3.s[2]
	sm3partw1 v1.4s, v2.4s, v3.4s
	sm4e v1.4s, v2.4s
	sha256h q1, q2, v3.4s
	aese v1.16b, v2.16b
	pmull2 v1.1q, v2.2d, v3.2d
	sdot v1.4s, v2.16b, v3.16b
	udot v1.2s, v2.8b, v3.4b[1]
	usdot v1.4s, v2.16b, v3.4b[3]
	smmla v1.4s, v2.16b, v3.16b
	sqrdmlah v1.8h, v2.8h, v3.8h
	sqrdmlsh v1.4h, v2.4h, v3.h[5]
	sqrdmlah v1.4s, v2.4s, v20.s[1]
	cntb x1
	ptrue p1.s
	whilelo p0.b, xzr, x2
	ld1b {z0.b}, p0/z, [x1]
	fcmpe s1, #0.0
	fjcvtzs w1, d2
	frint64x d1, d2
	fmov x1, h2
	fmov h1, w2
	fadd h1, h2, h3
	fmadd h1, h2, h3, h4
	scvtf h1, x2
	fcvt s1, h2
	fcmla v1.4s, v2.4s, v3.4s, #90
	fcadd v1.2d, v2.2d, v3.2d, #270
	bfcvt h1, s2
	bfcvtn2 v1.8h, v2.4s
	bfdot v1.4s, v2.8h, v3.8h
	bfmmla v1.4s, v2.8h, v3.8h
	fmla v1.8h, v2.8h, v3.8h
	fdiv v1.4h, v2.4h, v3.4h
	fmul v1.8h, v2.8h, v3.h[7]
	cntw x1, all, mul #3
	incd x2
	decb x3, all, mul #2
	inch z1.h
	ptrue p2.b, vl16
	scvtf v1.8h, v2.8h
	fcvtzu v1.4h, v2.4h
	fsqrt v1.8h, v2.8h
	fneg v1.8h, v2.8h
	fcmle v1.4h, v2.4h, #0.0
	ucvtf h1, h2
	fcvtzs h1, h2
	faddp h1, v2.2h
	fmaxv h1, v2.8h
	uqdecd x1
	uqincw w1, vl4

// What the run-time libraries of gcc 14 and later use.
	ic ivau, x0
	ic ialluis
	ic iallu
	gcspopm x1
	gcspopm
	gcspushm x2
	gcsss1 x3
	gcsss2 x4
	ldr za[w15, 0], [x16]
	str za[w12, 7], [x16, #7, mul vl]
	addsvl x16, sp, #-16
	addspl x1, x2, #3
	rdsvl x0, #1
	ldiapp x0, x1, [x0]
	stilp w2, w3, [sp]
