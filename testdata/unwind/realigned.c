// A plain frame, and one that realigns the stack, for which SFrame needs the flexible rows of its version 3.
void use(char *);

void plain(void) {
	char small[40];
	use(small);
}

void realigned(int n) {
	_Alignas(64) char fixed[64];
	char varying[n];
	use(fixed);
	use(varying);
}
