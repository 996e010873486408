/* What linked.c refers to, for linking into it or into a library beside it. */
__thread int other_tls = 5;
int other_data = 6;

int other_function(int x) { return x + other_tls; }
