// A pretend console network, in virtual time. It knows users and no IP addresses, carries 250 bytes at a
// time, loses some datagrams, and carries none until both ends have asked it for a path.

#ifndef PLATFORM_H
#define PLATFORM_H

#include "check.h"

enum { CONSOLES = 4, LONGEST_DATAGRAM = 250, LONGEST_MESSAGE = 600 };

typedef struct {
    MeshSession *session;
    MeshPeerId id;
    MeshAddress user;
    bool is_on;
    // From when its end of the path to each other console is open; zero if it has not asked.
    MeshInstant open_at[CONSOLES];
    // How many events of each kind it has had, and the last of them.
    unsigned count[32];
    MeshEvent last[32];
    uint8_t message[LONGEST_MESSAGE];
} Console;

extern Console consoles[CONSOLES];
extern MeshInstant now;
// Pairs between which the platform cannot make a path, and says so when it is asked.
extern bool is_walled[CONSOLES][CONSOLES];
// Whether a datagram has held eight `x`s in a row.
extern bool saw_plain_text;

void switch_on(int console);

// The platform tells everyone at once that the console is gone.
void switch_off(int console);

// Opens a path at both ends, as accepting an invitation does.
void invite(int host, int guest);

// Passes one millisecond.
void tick(void);

#endif
