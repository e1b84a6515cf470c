// Calls the bug in panics.rs with the index that it is given.

#include <stdlib.h>

#include "check.h"

uint8_t look_up(size_t index);

int main(int argc, char **argv) { return argc == 2 ? look_up(strtoul(argv[1], NULL, 10)) : 0; }
