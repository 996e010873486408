/* Keeps the per-CPU variables in a section of their own, as the script of Linux does. */
SECTIONS { .data..percpu : { *(.data..percpu) } } INSERT AFTER .text;
