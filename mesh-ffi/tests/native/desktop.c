#include <stdio.h>
#include <stdlib.h>

#include "check.h"

void say(const char *line) { puts(line); }

void fail(const char *where, const char *what) {
    fflush(stdout);
    fprintf(stderr, "FAILED %s: %s\n", where, what);
    _Exit(1);
}

void mesh_on_panic(const char *message) { fail("in a panic", message); }
