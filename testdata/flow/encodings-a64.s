// Every branch and PC-relative form, and the instructions of BTI and pointer authentication.
	.arch armv9.6-a+pauth-lr+cmpbr+hbc+sme
	.text
start:
	b start
	bl end
	b.eq start
	b.al end
	bc.ne end
	cbz w0, start
	cbnz x1, end
	tbz w0, #3, start
	tbnz x0, #63, end
	cbgt x0, x1, start
	cbgt w0, #5, end
	cbbeq w0, w1, start
	adr x0, start + 1
	adr x0, end
	adrp x0, end
	ldr w0, start
	ldr q0, end
	ldrsw x0, end
	prfm pldl1keep, end
	br x1
	br x16
	braa x1, x2
	brabz x1
	blr x1
	blraa x1, x2
	blrabz x1
	ret
	ret x1
	retaa
	retab
	retaasppc start
	retabsppcr x1
	autiasppc start
	eret
	paciasp
	pacibsp
	autiasp
	pacia x30, sp
	xpaclri
	bti c
	svc #0
	brk #1000
	udf #1
	ldapr x0, [x1]
	ldaddal w0, w1, [x2]
	smstart
	fmopa za0.s, p0/m, p0/m, z0.s, z1.s
end:
	ret
