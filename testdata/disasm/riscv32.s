# The compressed instructions that RV64 gives another meaning.
	start: c.jal start
	c.flw fa0, 68(a1)
	c.fsw fa1, 124(a2)
	c.flwsp ft1, 252(sp)
	c.fswsp fs2, 132(sp)
	ret
