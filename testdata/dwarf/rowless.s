# GNU as describes both functions, and gives the unit only the section that has rows.
	.file 1 "rowless.ml"
	.section .text.with_rows, "ax"
	.type with_rows, @function
with_rows:
	.loc 1 1
	ret
	.size with_rows, 1

	.section .text.without_rows, "ax"
	.type without_rows, @function
without_rows:
	ret
	.size without_rows, 1
