#ifndef LUDUS_TESTS_EXPECT_H
#define LUDUS_TESTS_EXPECT_H

#include <stdio.h>
#include <unistd.h>

/* Like assert, but NDEBUG does not take it away. For C and C++. */
#define EXPECT(...) ((__VA_ARGS__) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #__VA_ARGS__), _exit(1)))

#endif
