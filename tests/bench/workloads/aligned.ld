/* The manual asks for code that is aligned to cache lines. Debian's libraries are already compiled, so the linker
   does it for them: each object may move, but keeps its place within a cache line. */
SECTIONS { .text : SUBALIGN(64) { *(.text .text.*) } } INSERT BEFORE .fini;
