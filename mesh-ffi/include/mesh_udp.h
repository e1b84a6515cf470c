// mesh on a UDP socket. Link mesh::udp in place of mesh::static.
// Licence: MIT or Apache-2.0. cbindgen writes this file from mesh-ffi/src/udp.
// The rules at the top of mesh.h hold here too, but these calls allocate.

#ifndef MESH_UDP_H
#define MESH_UDP_H

#include "mesh.h"

// One machine on a UDP socket. It owns the machine, and lends the game a handle for every call but `handle`,
// `poll_command` and `drop`. Make one call at a time on the two together.
typedef struct MeshUdp MeshUdp;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Builds an idle session on a socket at `address`, with a seed from the operating system. Port 0 takes any free
// port, and `[::]` takes both IPv6 and IPv4. `session` lasts as long as `udp`.
MeshStatus mesh_udp_bind(const MeshAddress *address,
                         const MeshSettings *settings,
                         struct MeshUdp **udp,
                         MeshSession **session);

// As `mesh_udp_bind`, for a world's client.
MeshStatus mesh_udp_bind_world_client(const MeshAddress *address,
                                      const MeshClientSettings *settings,
                                      struct MeshUdp **udp,
                                      MeshWorldClient **client);

// As `mesh_udp_bind`, for a world's server.
MeshStatus mesh_udp_bind_world_server(const MeshAddress *address,
                                      const MeshServerSettings *settings,
                                      struct MeshUdp **udp,
                                      MeshWorldServer **server);

// Leaves, or closes the world, and blocks until the others have been told: a few round trips, or some seconds if
// one is silent. It then frees the driver and its machine, even if the socket has failed.
MeshStatus mesh_udp_close(struct MeshUdp *udp);

// Frees the driver and its machine with no goodbye, so the others take it to have crashed.
MeshStatus mesh_udp_drop(struct MeshUdp *udp);

// Receives what has arrived, runs timers, and sends what is due. It never blocks. Call it before a frame reads its
// events, and again after the frame to send without delay. It fails only if the socket has: see `mesh_udp_rebind`.
MeshStatus mesh_udp_update(struct MeshUdp *udp);

// As `mesh_udp_update`, but if that leaves no event to read, it sleeps until a datagram, the machine's next
// deadline or `timeout`, and updates again.
MeshStatus mesh_udp_wait(struct MeshUdp *udp,
                         MeshDuration timeout);

// With true, a thread drives the machine, so that it keeps its seat and the host role through a level load. Events
// wait, and until this is called with false, all but `close` and `drop` is `MESH_STATUS_BUSY`. If the system will
// not start a thread, the machine is lost and the driver can only be dropped.
MeshStatus mesh_udp_set_background(struct MeshUdp *udp,
                                   bool background);

// The address that is bound.
MeshStatus mesh_udp_local_address(const struct MeshUdp *udp,
                                  MeshAddress *address);

// Closes the socket and binds `address`, which may be the same. The machine goes on, and its peers follow it.
MeshStatus mesh_udp_rebind(struct MeshUdp *udp,
                           const MeshAddress *address);

// `MESH_STATUS_SYSTEM` if the system has refused to send a datagram since the last call, which may explain a
// failed join.
MeshStatus mesh_udp_take_send_error(struct MeshUdp *udp);

// Lets the socket broadcast, as `mesh_session_gather` and `mesh_session_search` need.
MeshStatus mesh_udp_allow_broadcast(struct MeshUdp *udp);

// For a session: sends what is meant for all once, to the subnet's broadcast address and this socket's port.
MeshStatus mesh_udp_use_shared_medium(struct MeshUdp *udp);

// For a session: offers this device's own addresses, so that players behind one router, or with IPv6, go direct.
MeshStatus mesh_udp_offer_local_addresses(struct MeshUdp *udp);

// For a session: drives it for a few round trips, and at most a second, so that a `mesh_session_away` is heard.
MeshStatus mesh_udp_linger(struct MeshUdp *udp);

// Reads the 32-byte `secret` for a machine's `identity` from the file at `path`, and makes that file if there is none. One that
// cannot be used is left as it is, and gives `MESH_STATUS_SYSTEM`: `mesh_udp_system_error` says why.
MeshStatus mesh_identity_load_or_create(MeshBytes path,
                                        uint8_t *secret);

// Looks up `HOST:PORT`, which may block. It takes an IPv4 address if there is one.
MeshStatus mesh_udp_resolve(MeshBytes name,
                            MeshAddress *address);

// The address of everyone on the local network who listens on `port`, for `mesh_session_gather` and
// `mesh_session_search`.
MeshStatus mesh_udp_local_network(uint16_t port,
                                  MeshAddress *address);

// Stretches a password into the 32-byte `key` that `mesh --password` and Rust's `key_from_password` give. It takes
// 19 MiB and some tens of milliseconds.
MeshStatus mesh_key_from_password(MeshBytes application,
                                  MeshBytes password,
                                  uint8_t *key);

// Writes a room code in one spelling, whichever keyboard it was `typed` on, and then a zero. Pass that to
// `mesh_session_open_room` and `mesh_session_join_room`. `len`, which may be null, gets its length without the
// zero.
MeshStatus mesh_room_code(MeshBytes typed,
                          char *text,
                          size_t capacity,
                          size_t *len);

// Why this thread last got `MESH_STATUS_SYSTEM`. The text is never null, ends in a zero, and lasts until the next time.
const char *mesh_udp_system_error(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* MESH_UDP_H */
