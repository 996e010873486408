# Every kind of branch, and Power10's prefixed instructions.
	start: b start
	bl start
	beq 7, start
	bdnz start
	bne+ end
	blr
	beqlr
	bctr
	bctrl
	blrl
	trap
	nop
	pld 3, 16(4), 0
	paddi 3, 4, 100000, 0
	sldi 3, 4, 5
	srdi. 3, 4, 35
	not 3, 4
	end: mr 3, 4
