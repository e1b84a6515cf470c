// All that an engine has to supply, on POSIX: a clock, a seed, datagrams and a way to die.

#ifndef POSIX_H
#define POSIX_H

#include <mesh.h>

#ifdef __cplusplus
extern "C" {
#endif

// Ends the program, with the status's message, unless the call did what was asked.
void require(MeshStatus status, const char *what);

MeshInstant clock_now(void);

MeshSeed fresh_seed(void);

// Opens a UDP socket that never blocks. If `local` has port 0, it gets the port that was chosen.
int udp_open(MeshAddress *local);

// Gives the session every datagram that is waiting, and the time.
void udp_receive(int udp, MeshSession *session);

// Sends all that the session has to send, and returns when it next wants to be polled.
MeshInstant udp_transmit(int udp, MeshSession *session);

// Drives the session for a while, and leaves its events unread.
void udp_drive(int udp, MeshSession *session, MeshDuration duration);

// Prints bytes from another peer so that they cannot command the terminal or forge a line.
void print_escaped(MeshBytes bytes);

#ifdef __cplusplus
}
#endif

#endif
