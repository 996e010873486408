// With -fdata-sections, this has a section of no bytes to itself.
static char nothing[0];

char *address(void) { return nothing; }
