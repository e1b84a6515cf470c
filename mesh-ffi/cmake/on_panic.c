// What the shared library does about a panic, unless the program says otherwise.

#include <mesh.h>
#include <stdio.h>
#include <stdlib.h>

void mesh_on_panic(const char *message) {
    fprintf(stderr, "mesh panicked: %s\n", message);
    abort();
}
