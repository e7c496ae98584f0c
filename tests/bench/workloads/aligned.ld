/* The manual asks for code that is aligned to cache lines. Debian's libraries are already compiled, so the linker
   does it for them: each object may move, but keeps its place within a cache line. The same goes for variables, since
   two threads in SQLite are 12% slower or faster by which of its globals share a line. */
SECTIONS { .text : SUBALIGN(64) { *(.text .text.*) } } INSERT BEFORE .fini;
SECTIONS { .bss : SUBALIGN(64) { *(.dynbss .bss .bss.* COMMON) } } INSERT AFTER .data;
