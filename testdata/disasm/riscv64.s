# The extensions of the RVA23 profile that compilers use most.
	start: sh2add a0, a1, a2
	add.uw a0, a1, a2
	rev8 a0, a1
	clz a0, a1
	bseti a0, a1, 40
	czero.eqz a0, a1, a2
	lbu a0, 1(a1)
	lh a0, 2(a1)
	lhu a0, 0(a1)
	sb a0, 3(a1)
	sh a0, 2(a1)
	mul a0, a0, a1
	zext.w a0, a0
	sext.b a0, a0
	not a0, a0
	vsetvli a0, a1, e32, m2, ta, ma
	vle32.v v8, (a0)
	vadd.vv v8, v10, v12, v0.t
	vse32.v v8, (a0)
	fcvt.w.d a0, fa0, rtz
	fadd.s fa0, fa1, fa2, rne
	fcvt.d.w fa0, a0
	lui a0, 0xfffe1
	beqz a0, start
	blt a0, a1, start
	j start
	jal start
	ebreak
