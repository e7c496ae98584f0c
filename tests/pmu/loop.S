// A whole program of INSTRUCTIONS instructions and four more, with no loader and no C library.

        .globl _start
_start: ldr     x0, =INSTRUCTIONS
1:      subs    x0, x0, 2
        b.ne    1b
        mov     x8, 93          // exit, with the zero in x0
        svc     0
