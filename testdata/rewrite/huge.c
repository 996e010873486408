// Says whether the code of report is mapped from a file, and whether huge pages have been asked for there.
#include <stdio.h>
#include <string.h>

__attribute__((noipa)) unsigned long caller(void) { return (unsigned long)__builtin_return_address(0); }

__attribute__((noipa)) void report(void) {
  unsigned long here = caller(), start, end;
  char line[4096];
  int is_here = 0;
  for (FILE *maps = fopen("/proc/self/smaps", "r"); fgets(line, sizeof line, maps);) {
    if (sscanf(line, "%lx-%lx", &start, &end) == 2) {
      if ((is_here = start <= here && here < end)) printf("%s", strchr(line, '/') ? "file" : "anonymous");
    } else if (is_here && !strncmp(line, "VmFlags", 7) && strstr(line, " hg")) {
      printf(" advised");
    }
  }
  puts("");
}

int main(void) { report(); }
