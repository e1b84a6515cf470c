// mesh on a simulated network, with faults. Link mesh::sim in place of mesh::static.
// Licence: MIT or Apache-2.0. cbindgen writes this file from mesh-ffi/src/sim.
// The rules at the top of mesh.h hold here too, but these calls allocate.

#ifndef MESH_SIM_H
#define MESH_SIM_H

#include "mesh.h"

// Real sessions on a simulated network, in virtual time, with a checker for their guarantees. The same seed and the same
// calls give the same run. Make one call at a time on it and its sessions together.
typedef struct MeshSim MeshSim;

// A simulated device. They count from 0 in the order in which they were added, and keep their numbers through reboots.
typedef uint32_t MeshNode;

// Something has happened on a node.
typedef void (*MeshNodeCallback)(void *context,
                                 MeshNode node,
                                 MeshSession *session);

// A node's session has told it something. The event and its bytes last until this returns.
typedef void (*MeshEventCallback)(void *context,
                                  MeshNode node,
                                  MeshSession *session,
                                  const MeshEvent *event);

// A scenario has a node do the game's own action of this number.
typedef void (*MeshActionCallback)(void *context,
                                   MeshNode node,
                                   MeshSession *session,
                                   uint32_t action);

// Something has happened to all nodes.
typedef void (*MeshGameCallback)(void *context);

// Returns null if all is well, or else text that ends in a zero, says what is wrong, and outlasts the return. It may read
// every running node's session, and change none.
typedef const char *(*MeshCheckCallback)(void *context);

// A game, as all of its players. Any callback may be null. One that is given a session may use that one alone, and
// none may call the simulation: such calls are `MESH_STATUS_BUSY`.
//
// A node's session has one handle for as long as the simulation lasts, reboots included. The simulation makes its
// `handle`, `poll_command`, `next_event`, `poll_event` and `drop` calls.
typedef struct MeshGame {
    // `sizeof(MeshGame)`.
    uint32_t size;
    // Passed to each callback.
    void *context;
    // A node has been switched on, or rebooted: forget whatever the game kept for it.
    MeshNodeCallback on_start;
    // Each event of each node.
    MeshEventCallback on_event;
    // A frame has passed on a node: see `mesh_sim_set_tick`.
    MeshNodeCallback on_tick;
    // A scenario's `act` step.
    MeshActionCallback act;
    // A scenario's faults are over and its members agree: stop changing things, so that all can rest.
    MeshGameCallback on_rest;
    // Checks what must always hold, after each tick and each step of a scenario.
    MeshCheckCallback check;
    // Checks what must hold once a scenario has come to rest.
    MeshCheckCallback check_at_rest;
} MeshGame;

// Says whether a scenario still shows the fault, usually by playing it with a fresh game.
typedef bool (*MeshScenarioTest)(void *context,
                                 MeshBytes scenario);

// The conditions on a link. Zero is perfect in each field.
typedef struct MeshWeather {
    // `sizeof(MeshWeather)`.
    uint32_t size;
    // What the queue of the bottleneck holds.
    uint32_t queue_bytes;
    // The rate of the narrowest hop, counting IP and UDP headers; 0 for no bottleneck.
    uint64_t bits_per_second;
    // The least time that a datagram takes.
    MeshDuration delay;
    // Up to this much is added at random, which also reorders datagrams.
    MeshDuration jitter;
    // The share of datagrams that is lost, from 0 to 1.
    double loss;
    // The mean number of datagrams lost in a row; 1 or less for independent losses.
    double burst;
    // The share that arrives twice.
    double duplication;
    // The share that is held back, by up to 300 ms.
    double reordering;
} MeshWeather;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Switches a node off without a word.
MeshStatus mesh_sim_crash(struct MeshSim *sim,
                          MeshNode node);

// Starts a node afresh, with a new peer id and an idle session, whether or not it had crashed.
MeshStatus mesh_sim_reboot(struct MeshSim *sim,
                           MeshNode node);

// Freezes a node's process. Its clock runs on, and its socket holds the first 256 datagrams.
MeshStatus mesh_sim_stall(struct MeshSim *sim,
                          MeshNode node,
                          MeshDuration duration);

// Has a node's game get no events for a while, although its session is driven.
MeshStatus mesh_sim_stall_reader(struct MeshSim *sim,
                                 MeshNode node,
                                 MeshDuration duration);

// Gives a node a new address. What is on its way to the old one is lost.
MeshStatus mesh_sim_change_address(struct MeshSim *sim,
                                   MeshNode node);

// Loses everything between two nodes.
MeshStatus mesh_sim_cut(struct MeshSim *sim,
                        MeshNode a,
                        MeshNode b);

// Loses everything from one node to another, in that direction only.
MeshStatus mesh_sim_cut_one_way(struct MeshSim *sim,
                                MeshNode from,
                                MeshNode to);

// Parts these nodes from all others. They still reach one another.
MeshStatus mesh_sim_partition(struct MeshSim *sim,
                              const MeshNode *side,
                              size_t len);

// Ends every cut and partition.
MeshStatus mesh_sim_heal(struct MeshSim *sim);

// Makes an empty network with a delay of 1 ms, on which `game`, which is copied and may be null, is played.
MeshStatus mesh_sim_new(uint64_t seed,
                        const struct MeshGame *game,
                        struct MeshSim **sim);

// Frees a simulation and its sessions.
MeshStatus mesh_sim_drop(struct MeshSim *sim);

// Switches on a new node, with an idle session. `node` may be null.
MeshStatus mesh_sim_add(struct MeshSim *sim,
                        const MeshSettings *settings,
                        MeshNode *node);

// A node's session, for the game to call between runs. Calls on it are `MESH_STATUS_SWITCHED_OFF` while the node
// is.
MeshStatus mesh_sim_session(const struct MeshSim *sim,
                            MeshNode node,
                            MeshSession **session);

// Where a node is now.
MeshStatus mesh_sim_address(const struct MeshSim *sim,
                            MeshNode node,
                            MeshAddress *address);

// The address that reaches every node, for `mesh_session_gather` and `mesh_session_search`.
MeshStatus mesh_sim_local_network(const struct MeshSim *sim,
                                  MeshAddress *address);

// Calls the game's `on_tick` on every running node this often, and then its `check`.
MeshStatus mesh_sim_set_tick(struct MeshSim *sim,
                             MeshDuration period);

// Lets time pass: up to a year in one call.
MeshStatus mesh_sim_run_for(struct MeshSim *sim,
                            MeshDuration duration);

// Virtual time since the start.
MeshStatus mesh_sim_now(const struct MeshSim *sim,
                        MeshDuration *now);

// The node that every running member takes for the host, or `MESH_STATUS_NO_HOST`.
MeshStatus mesh_sim_agreed_host(const struct MeshSim *sim,
                                MeshNode *node);

// How many of mesh's guarantees and of the game's own checks have been broken so far. Assert that this is 0.
MeshStatus mesh_sim_violation_count(const struct MeshSim *sim,
                                    size_t *count);

// Writes one of those in words, and then a zero; `MESH_STATUS_NONE` past the last. `len`, which may be null, gets
// its length without the zero, even if it does not fit.
MeshStatus mesh_sim_violation(const struct MeshSim *sim,
                              size_t index,
                              char *text,
                              size_t capacity,
                              size_t *len);

// Records what happens from now on, for `mesh_sim_timeline`.
MeshStatus mesh_sim_keep_timeline(struct MeshSim *sim);

// Writes what has been recorded as an HTML page with a lane for each node, in the way of `mesh_sim_violation`.
MeshStatus mesh_sim_timeline(const struct MeshSim *sim,
                             MeshBytes title,
                             char *text,
                             size_t capacity,
                             size_t *len);

// Writes the scenario that a seed gives, in the way of `mesh_sim_violation`: who starts how, and which faults
// strike when. That may change with any release, so keep a failure as its text.
MeshStatus mesh_scenario_from_seed(uint64_t seed,
                                   char *text,
                                   size_t capacity,
                                   size_t *len);

// Writes the line and the cause for which a scenario is `MESH_STATUS_BAD_SCENARIO`, in the way of
// `mesh_sim_violation`; `MESH_STATUS_NONE` if it is good.
MeshStatus mesh_scenario_error(MeshBytes scenario,
                               char *text,
                               size_t capacity,
                               size_t *len);

// Plays a scenario with `game` until all has come to rest, and gives the simulation, with its violations and its
// timeline, to be read and dropped. The scenario joins the nodes and sets a tick of 50 ms, and its own fields
// override `settings`.
MeshStatus mesh_scenario_play(MeshBytes scenario,
                              const MeshSettings *settings,
                              const struct MeshGame *game,
                              struct MeshSim **sim);

// Takes from a scenario all that its failure does not need, and writes the rest in the way of
// `mesh_sim_violation`.
MeshStatus mesh_scenario_shrink(MeshBytes scenario,
                                MeshScenarioTest fails,
                                void *context,
                                char *text,
                                size_t capacity,
                                size_t *len);

// Sets the conditions on every link that has none of its own.
MeshStatus mesh_sim_set_weather(struct MeshSim *sim,
                                const struct MeshWeather *weather);

// Sets the conditions on one link, in one direction; null returns it to the general ones.
MeshStatus mesh_sim_set_link_weather(struct MeshSim *sim,
                                     MeshNode from,
                                     MeshNode to,
                                     const struct MeshWeather *weather);

// Puts a node on a kind of network that all of its links share: `wired`, `wifi`, `mobile`, `satellite` or
// `congested-home`.
MeshStatus mesh_sim_set_access_named(struct MeshSim *sim,
                                     MeshNode node,
                                     MeshBytes name);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* MESH_SIM_H */
