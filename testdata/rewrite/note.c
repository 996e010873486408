// Finds a variable as Crashpad finds its settings: through a note that holds the distance to it.
#define _GNU_SOURCE
#include <link.h>
#include <stdio.h>
#include <string.h>

int settings = 42;

__asm__(".pushsection .note.crashpad.info, \"a\", %note; .balign 4\n"
        ".long 9, 8, 0x4f464e49; .asciz \"Crashpad\"; .balign 4; .quad settings - .\n"
        ".popsection");

static int search(struct dl_phdr_info *file, size_t size, void *unused) {
  for (const ElfW(Phdr) *segment = file->dlpi_phdr; segment < file->dlpi_phdr + file->dlpi_phnum; segment++) {
    const char *notes = (const char *)(file->dlpi_addr + segment->p_vaddr);
    const char *name = segment->p_type == PT_NOTE ? memmem(notes, segment->p_memsz, "Crashpad", 9) : NULL;
    if (name) {
      long distance;
      memcpy(&distance, name + 12, sizeof distance);
      printf("%d\n", *(const int *)(name + 12 + distance));
    }
  }
  return 1;
}

int main(void) {
  dl_iterate_phdr(search, NULL);
  return 0;
}
