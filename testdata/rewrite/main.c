int exercise(int (*self)());
int main(void) { return exercise(exercise); }
