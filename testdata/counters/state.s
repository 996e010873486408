# x86-64 code that keeps the flags and the red zone live where a counter has to go. It exits with 0 if both survive.
	.macro function name
	.type \name, @function
\name:	.cfi_startproc
	.endm
	.macro end name
	.cfi_endproc
	.size \name, . - \name
	.endm

	.text
# Returns 1, 2 or 3 for an argument below, at or above 5, plus 100 from each end of the red zone.
	function across_blocks
	movq $100, -8(%rsp)
	movq $100, -128(%rsp)
	mov $1, %eax
	cmp $5, %edi
	jl 1f
	mov $2, %eax
	je 1f
	mov $3, %eax
1:	setg %cl
	sete %dl
	movzbl %cl, %ecx
	movzbl %dl, %edx
	lea 1(%rdx,%rcx,2), %ecx
	cmp %eax, %ecx
	cmovne %edi, %eax
	add -8(%rsp), %rax
	add -128(%rsp), %rax
	ret
	end across_blocks

# Adds 0 and a carry, over a loop that keeps the carry and the overflow flag. Returns 2.
	function across_loop
	mov $3, %ecx
	mov $0x80000000, %eax
	add %eax, %eax
1:	lea -1(%rcx), %rcx
	jrcxz 2f
	jmp 1b
2:	seto %al
	adc $0, %eax
	ret
	end across_loop

# Returns whether its argument is 5, by flags that it takes through a computed goto.
	function across_goto
	lea 8f(%rip), %rcx
	mov %edi, %eax
	and $1, %eax
	cmp $5, %edi
	jl 1f
	jmp *(%rcx,%rax,8)
1:	jmp *(%rcx,%rax,8)
2:	mov $0, %eax
	sete %al
	ret
3:	mov $0, %eax
	sete %al
	ret
	end across_goto
	.section .data.rel.ro, "aw"
	.p2align 3
8:	.quad 2b, 3b
	.text

# Two jumps share the table of a switch, and a branch also leads to one of its cases. Returns 7 or 8.
	function shared_table
	lea 8f(%rip), %rcx
	mov %edi, %eax
	and $1, %eax
	cmp $4, %edi
	ja 2f
	je 1f
	movslq (%rcx,%rax,4), %rax
	add %rcx, %rax
	jmp *%rax
1:	movslq (%rcx,%rax,4), %rax
	add %rcx, %rax
	jmp *%rax
2:	mov $7, %eax
	ret
3:	mov $8, %eax
	ret
	end shared_table
	.section .rodata
	.p2align 2
8:	.long 2b - 8b, 3b - 8b
	.text

# Against the ABI, one returns its answer in the zero flag and the other takes it there.
	function is_five
	cmp $5, %edi
	jb 1f
	mov %edi, %eax
1:	ret
	end is_five

	function was_zero
	mov $0, %eax
	sete %al
	ret
	end was_zero

# Skips a lock prefix for an argument of 0, as glibc does, and returns how often it has been called.
	function maybe_locked
	test %edi, %edi
	je 1f
	lock
1:	addl $1, calls(%rip)
	js 2f
	mov calls(%rip), %eax
	ret
2:	jmp 2b
	end maybe_locked
	.comm calls, 4

# Returns whether its argument is below 5, by flags that it takes to the middle of another function.
	function into_another
	cmp $5, %edi
	jl 1f
	mov $0, %eax
	ret
	end into_another

	function _another
	cmp $0, %edi
1:	mov $0, %eax
	setl %al
	ret
	end _another

	.macro expect callee, argument, answer
	mov $\argument, %edi
	call \callee
	cmp $\answer, %eax
	jne 9f
	.endm

	.globl main
	function main
	expect across_blocks, 4, 201
	expect across_blocks, 5, 202
	expect across_blocks, 6, 203
	expect across_goto, 4, 0
	expect across_goto, 5, 1
	expect shared_table, 1, 8
	expect shared_table, 2, 7
	expect shared_table, 3, 8
	expect shared_table, 4, 7
	expect shared_table, 5, 7
	expect across_loop, 0, 2
	expect maybe_locked, 0, 1
	expect maybe_locked, 1, 2
	expect into_another, 4, 1
	expect into_another, 5, 0
	mov $5, %edi
	call is_five
	jne 9f
	xor %eax, %eax
	call was_zero
	xor $1, %eax
	ret
9:	mov $9, %eax
	ret
	end main
	.section .note.GNU-stack, "", @progbits
