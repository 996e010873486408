# Every form of instruction.
	start: r1 += r2
	w1 -= 5
	r1 *= -3
	r1 s/= r2
	w1 %= w2
	r1 s>>= 3
	r1 ^= r2
	w1 = -w1
	r1 = be16 r1
	r1 = le64 r1
	r1 = bswap32 r1
	r1 = (s8)r2
	w1 = (s16)w2
	r1 = 0x123456789abc ll
	r1 = -2 ll
	ld_pseudo r1, 1, 7
	r0 = *(u16 *)skb[12]
	r0 = *(u8 *)skb[r2]
	r1 = addr_space_cast(r2, 1, 0)
	r1 = *(u64 *)(r10 - 8)
	w1 = *(u8 *)(r2 + 3)
	r1 = *(s16 *)(r2 + 2)
	*(u32 *)(r10 - 4) = w1
	*(u64 *)(r1 + 8) = -1
	lock *(u64 *)(r1 + 0) += r2
	lock *(u32 *)(r1 + 4) |= w2
	r2 = atomic_fetch_xor((u64 *)(r1 + 0), r2)
	r2 = xchg_64(r1 + 0, r2)
	w2 = xchg32_32(r1 + 0, w2)
	r0 = cmpxchg_64(r1 + 8, r0, r2)
	w1 = load_acquire((u16 *)(r2 + 0))
	store_release((u64 *)(r1 + 0), r2)
	if r1 == r2 goto start
	if w1 s< -1 goto end
	if r1 & 4 goto end
	goto start
	gotol end
	may_goto end
	call 6
	callx r2
	end: exit
