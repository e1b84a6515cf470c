// mesh: peer-to-peer game sessions with no I/O, no clock, no thread and no heap. C99 or C++17.
// Licence: MIT or Apache-2.0. cbindgen writes this file; to change it, edit mesh-ffi/src and run
//
//     MESH_BLESS=1 cargo test -p mesh-ffi --test header
//
// A machine is a MeshSession, a MeshWorldClient or a MeshWorldServer. These rules hold for every call.
//
// Status   A call returns a MeshStatus, unless it only looks up text. One that is refused changes
//          nothing. Null or misaligned pointers, short structs and unknown enum values are refused.
// Structs  One that starts with `size` may grow at its end. Zero it and set `size` to its sizeof,
//          whether the library reads it or fills it. A newer library takes an older struct, and an
//          older library takes a newer one whose added fields are zero.
// Enums    They are 32 bits wide and may gain values. Ignore events that you do not know.
// Memory   The library keeps no pointer that it is given, except to the memory that it lives in,
//          and the context of a callback.
//          Buffers given to one call must not overlap each other or that memory.
// Bytes    Those in an event lie in the buffer that you lent for it. Those from a getter lie in the
//          machine, and last until the next call that takes it as non-const: copy them first.
// Lists    A call fills up to `capacity` items and sets `count` to how many there are. If that is
//          more, it returns MESH_STATUS_BUFFER_TOO_SMALL. `capacity` may be 0, to count them.
// Threads  Any thread may call, one at a time for each machine. Machines share nothing.

#ifndef MESH_H
#define MESH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// C++17 and C23 warn of a status that is ignored. Define this as nothing to stop that.
#ifndef MESH_NODISCARD
#if (defined(__cplusplus) && __cplusplus >= 201703L) || (defined(_MSVC_LANG) && _MSVC_LANG >= 201703L) || \
    (defined(__STDC_VERSION__) && __STDC_VERSION__ >= 202311L)
#define MESH_NODISCARD [[nodiscard]]
#else
#define MESH_NODISCARD
#endif
#endif

// Room for any address as text, with its final zero.
#define MESH_ADDRESS_TEXT_BYTES 64

// The boundary on which a machine's memory must start. What `malloc` returns does.
#define MESH_ALIGNMENT 8

// The longest datagram under any limits.
#define MESH_MAX_DATAGRAM_BYTES 1200

// Room for a public identity or a fingerprint as text, with its final zero.
#define MESH_IDENTITY_TEXT_BYTES 65

// Enough memory for a session with `mesh_limits_default`, on any target. It may grow with any release.
#define MESH_SESSION_MEMORY_DEFAULT 5242880

// The length of a buffer for its events.
#define MESH_SESSION_EVENT_BYTES_DEFAULT 16384

// Enough memory for a session with `mesh_limits_game`, on any target. It may grow with any release.
#define MESH_SESSION_MEMORY_GAME 22020096

// The length of a buffer for its events.
#define MESH_SESSION_EVENT_BYTES_GAME 16384

// Enough memory for a session with `mesh_limits_public`, on any target. It may grow with any release.
#define MESH_SESSION_MEMORY_PUBLIC 5505024

// The length of a buffer for its events.
#define MESH_SESSION_EVENT_BYTES_PUBLIC 16384

// Enough memory for a session with `mesh_limits_handheld`, on any target. It may grow with any release.
#define MESH_SESSION_MEMORY_HANDHELD 159744

// The length of a buffer for its events.
#define MESH_SESSION_EVENT_BYTES_HANDHELD 1024

// Enough memory for a session with `mesh_limits_small`, on any target. It may grow with any release.
#define MESH_SESSION_MEMORY_SMALL 36864

// The length of a buffer for its events.
#define MESH_SESSION_EVENT_BYTES_SMALL 128

// Enough memory for a session with `mesh_limits_radio`, on any target. It may grow with any release.
#define MESH_SESSION_MEMORY_RADIO 38912

// The length of a buffer for its events.
#define MESH_SESSION_EVENT_BYTES_RADIO 128

// Enough memory for a session with `mesh_limits_tiny`, on any target. It may grow with any release.
#define MESH_SESSION_MEMORY_TINY 18432

// The length of a buffer for its events.
#define MESH_SESSION_EVENT_BYTES_TINY 96

// Enough memory for a world client with `mesh_limits_world`, on any target. It may grow with any release.
#define MESH_WORLD_CLIENT_MEMORY_WORLD 663552

// The length of a buffer for its events.
#define MESH_WORLD_CLIENT_EVENT_BYTES_WORLD 2048

// Enough memory for a world client with `mesh_limits_world_game`, on any target. It may grow with any release.
#define MESH_WORLD_CLIENT_MEMORY_WORLD_GAME 1720320

// The length of a buffer for its events.
#define MESH_WORLD_CLIENT_EVENT_BYTES_WORLD_GAME 2048

// The most tags of a public room.
#define MESH_MAX_TAGS 8

// What a recorded session needs beyond `mesh_session_memory`.
#define MESH_RECORDING_BYTES 32

// How a call ended. `mesh_status_message` puts it into words.
enum MESH_NODISCARD MeshStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // The call did what was asked.
    MESH_STATUS_OK = 0,
    // There is nothing to give: no event, no such key, no pose yet. This is not a fault.
    MESH_STATUS_NONE = 1,
    // A pointer that is needed is null.
    MESH_STATUS_NULL_POINTER = 2,
    // A pointer is not aligned for its type, or memory not to `MESH_ALIGNMENT`.
    MESH_STATUS_MISALIGNED = 3,
    // A struct's `size` is not that of any version of it.
    MESH_STATUS_BAD_SIZE = 4,
    // An enum, or a bool in a struct, holds none of its values.
    MESH_STATUS_BAD_ENUM = 5,
    // The handle has been dropped, or its memory has been moved or overwritten.
    MESH_STATUS_BAD_HANDLE = 6,
    // The address is of no kind, has the wrong length, or could not be parsed.
    MESH_STATUS_BAD_ADDRESS = 7,
    // The seed is all zero, so it was never filled.
    MESH_STATUS_BAD_SEED = 8,
    // A key or an identity is not 32 bytes long, an identity is all zero, or a key is given with a security mode
    // that takes none.
    MESH_STATUS_BAD_KEY = 9,
    // This build of the library lacks what was asked for, such as a field of a newer header.
    MESH_STATUS_UNSUPPORTED = 10,
    // The core gave a reason for which there is no other status.
    MESH_STATUS_REFUSED = 11,
    // There is no room now. A queue gets some as the machine is driven and its events are read; a table
    // of entities, groups or seats, when something is removed from it.
    MESH_STATUS_FULL = 12,
    // The data can never fit its limit.
    MESH_STATUS_TOO_LARGE = 13,
    // Call again with a longer buffer. An event stays queued.
    MESH_STATUS_BUFFER_TOO_SMALL = 14,
    // The memory is shorter than these limits need.
    MESH_STATUS_MEMORY_TOO_SMALL = 15,
    // A limit lies outside its range. `mesh_limits_check` says which.
    MESH_STATUS_BAD_LIMIT = 16,
    // Timing is not ordered as 0 < probe_every <= keep_alive <= probe_after < suspect_after < drop_after.
    MESH_STATUS_BAD_TIMING = 17,
    // This peer is not a member of a session, or not in a world.
    MESH_STATUS_NOT_IN_SESSION = 18,
    // This peer is already in a session or a world, or on its way into one.
    MESH_STATUS_ALREADY_IN_SESSION = 19,
    // Only the host may do this.
    MESH_STATUS_NOT_HOST = 20,
    // No host is known yet.
    MESH_STATUS_NO_HOST = 21,
    // The peer is not one of the members, or not one that is waiting for this answer.
    MESH_STATUS_UNKNOWN_PEER = 22,
    // The member is not responsive.
    MESH_STATUS_UNRESPONSIVE = 23,
    // The channel's number is beyond the limit.
    MESH_STATUS_UNKNOWN_CHANNEL = 24,
    // There is no such group.
    MESH_STATUS_UNKNOWN_GROUP = 25,
    // There is no such entity.
    MESH_STATUS_UNKNOWN_ENTITY = 26,
    // Only the entity's owner may do this.
    MESH_STATUS_NOT_OWNER = 27,
    // A number is NaN or infinite.
    MESH_STATUS_NOT_FINITE = 28,
    // A number lies outside its documented range.
    MESH_STATUS_OUT_OF_RANGE = 29,
    // Text is not UTF-8, or not an identity.
    MESH_STATUS_ENCODING = 30,
    // The call needs a capacity that is zero in the limits in force. Each call names its own.
    MESH_STATUS_NO_CAPACITY = 31,
    // The component's number is beyond the limit.
    MESH_STATUS_UNKNOWN_COMPONENT = 32,
    // The command has been resolved already, or its sender has left.
    MESH_STATUS_UNKNOWN_COMMAND = 33,
    // There is no such blob, or it is not at the stage for this call.
    MESH_STATUS_UNKNOWN_BLOB = 34,
    // The entity is locked, so it can only be requested.
    MESH_STATUS_LOCKED = 35,
    // The time is before the oldest update that is kept.
    MESH_STATUS_FORGOTTEN = 36,
    // The client has a character already.
    MESH_STATUS_HAS_CHARACTER = 37,
    // The handle cannot be used from inside this callback, or while its driver runs in the background.
    MESH_STATUS_BUSY = 38,
    // The machine belongs to a UDP driver or a simulation, and this call is that one's to make.
    MESH_STATUS_LENT = 39,
    // The operating system refused. `mesh_udp_system_error` has its words.
    MESH_STATUS_SYSTEM = 40,
    // The simulated node has crashed.
    MESH_STATUS_SWITCHED_OFF = 41,
    // The text is not a scenario. `mesh_scenario_error` says why.
    MESH_STATUS_BAD_SCENARIO = 42,
    // A session with identities does not broadcast.
    MESH_STATUS_HAS_IDENTITIES = 43,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshStatus MeshStatus;
#else
typedef uint32_t MeshStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What an address's bytes mean.
enum MeshAddressKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // There is no address.
    MESH_ADDRESS_KIND_NONE = 0,
    // Four bytes in network order, and a port.
    MESH_ADDRESS_KIND_IPV4 = 1,
    // Sixteen bytes in network order, a port and a scope. One that maps an IPv4 address becomes that.
    MESH_ADDRESS_KIND_IPV6 = 2,
    // Up to 16 bytes that name the same peer on every device: a platform's user id, a radio's MAC.
    MESH_ADDRESS_KIND_OPAQUE = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshAddressKind MeshAddressKind;
#else
typedef uint32_t MeshAddressKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Names one field of `MeshLimits`.
enum MeshLimit
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // No limit.
    MESH_LIMIT_NONE = 0,
    // `members`
    MESH_LIMIT_MEMBERS = 1,
    // `entities`
    MESH_LIMIT_ENTITIES = 2,
    // `keys`
    MESH_LIMIT_KEYS = 3,
    // `groups`
    MESH_LIMIT_GROUPS = 4,
    // `channels`
    MESH_LIMIT_CHANNELS = 5,
    // `datagram_bytes`
    MESH_LIMIT_DATAGRAM_BYTES = 6,
    // `message_bytes`
    MESH_LIMIT_MESSAGE_BYTES = 7,
    // `key_bytes`
    MESH_LIMIT_KEY_BYTES = 8,
    // `value_bytes`
    MESH_LIMIT_VALUE_BYTES = 9,
    // `profile_bytes`
    MESH_LIMIT_PROFILE_BYTES = 10,
    // `spawn_bytes`
    MESH_LIMIT_SPAWN_BYTES = 11,
    // `log_bytes`
    MESH_LIMIT_LOG_BYTES = 12,
    // `joiners`
    MESH_LIMIT_JOINERS = 13,
    // `queue`
    MESH_LIMIT_QUEUE = 14,
    // `pool_bytes`
    MESH_LIMIT_POOL_BYTES = 15,
    // `window_bytes`
    MESH_LIMIT_WINDOW_BYTES = 16,
    // `in_flight`
    MESH_LIMIT_IN_FLIGHT = 17,
    // `relay_bytes`
    MESH_LIMIT_RELAY_BYTES = 18,
    // `history`
    MESH_LIMIT_HISTORY = 19,
    // `addresses`
    MESH_LIMIT_ADDRESSES = 20,
    // `components`
    MESH_LIMIT_COMPONENTS = 21,
    // `component_bytes`
    MESH_LIMIT_COMPONENT_BYTES = 22,
    // `transients`
    MESH_LIMIT_TRANSIENTS = 23,
    // `transient_bytes`
    MESH_LIMIT_TRANSIENT_BYTES = 24,
    // `attachments`
    MESH_LIMIT_ATTACHMENTS = 25,
    // `transaction_bytes`
    MESH_LIMIT_TRANSACTION_BYTES = 26,
    // `commands`
    MESH_LIMIT_COMMANDS = 27,
    // `command_bytes`
    MESH_LIMIT_COMMAND_BYTES = 28,
    // `locks`
    MESH_LIMIT_LOCKS = 29,
    // `ordered_channels`
    MESH_LIMIT_ORDERED_CHANNELS = 30,
    // `blobs`
    MESH_LIMIT_BLOBS = 31,
    // `blob_window_bytes`
    MESH_LIMIT_BLOB_WINDOW_BYTES = 32,
    // `rewind`
    MESH_LIMIT_REWIND = 33,
    // `medium_bytes`
    MESH_LIMIT_MEDIUM_BYTES = 34,
    // `identities`
    MESH_LIMIT_IDENTITIES = 35,
    // `listing_bytes`
    MESH_LIMIT_LISTING_BYTES = 36,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshLimit MeshLimit;
#else
typedef uint32_t MeshLimit;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What viewers assume between updates.
enum MeshModel
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // It stays where it is: doors, pickups, cursors.
    MESH_MODEL_STATIC = 0,
    // It keeps its velocity and angular velocity: characters, whose acceleration is erratic.
    MESH_MODEL_FIRST_ORDER = 1,
    // It also keeps its acceleration: vehicles and projectiles.
    MESH_MODEL_SECOND_ORDER = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshModel MeshModel;
#else
typedef uint32_t MeshModel;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The two ways to show an entity.
enum MeshViewingKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Where it should be now. An update is blended in over `blend`.
    MESH_VIEWING_KIND_EXTRAPOLATE = 0,
    // Where it was a moment ago, on a curve through its updates.
    MESH_VIEWING_KIND_INTERPOLATE = 1,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshViewingKind MeshViewingKind;
#else
typedef uint32_t MeshViewingKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a session's list says of an identity.
enum MeshStanding
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // It is not listed.
    MESH_STANDING_NONE = 0,
    // It may join although the session is for the invited only. It is still screened.
    MESH_STANDING_INVITED = 1,
    // It loses its seat, and gets no other.
    MESH_STANDING_BANNED = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshStanding MeshStanding;
#else
typedef uint32_t MeshStanding;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How links are protected. All peers must choose alike: it is never negotiated.
enum MeshSecurity
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Only holders of the key can join, read or forge.
    MESH_SECURITY_KEY = 0,
    // Anyone may join. Datagrams are sealed, which stops whoever did not see the handshake.
    MESH_SECURITY_OPEN = 1,
    // Nothing is sealed, because the platform already secures its sockets.
    MESH_SECURITY_TRUST_TRANSPORT = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshSecurity MeshSecurity;
#else
typedef uint32_t MeshSecurity;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What has happened outside the machine.
enum MeshInputKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Only time has passed.
    MESH_INPUT_KIND_WAKE = 0,
    // `bytes` have arrived from `address`, as one whole datagram.
    MESH_INPUT_KIND_DATAGRAM = 1,
    // The platform has given up on the path to `address`. Do not pass on ICMP errors: anyone can
    // forge them.
    MESH_INPUT_KIND_UNREACHABLE = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshInputKind MeshInputKind;
#else
typedef uint32_t MeshInputKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What the engine is to do next. This list is complete.
enum MeshCommandKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // There is nothing to send. Poll again at `until`, after an input, or after a call by the game.
    MESH_COMMAND_KIND_SLEEP = 0,
    // Send the first `len` bytes of the packet buffer to `to`, then poll again. A datagram that
    // cannot be sent may be dropped.
    MESH_COMMAND_KIND_TRANSMIT = 1,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshCommandKind MeshCommandKind;
#else
typedef uint32_t MeshCommandKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a world server's event says. Each kind names the fields of `MeshServerEvent` that it sets.
enum MeshServerEventKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Nothing that this header has a name for.
    MESH_SERVER_EVENT_KIND_NONE = 0,
    // `client` holds its key and asks to join, with `data`. Accept or reject it within 30 s.
    MESH_SERVER_EVENT_KIND_JOIN_REQUESTED = 1,
    // `client` is gone, for `leave_reason`, and out of its groups. No message from it comes after this.
    MESH_SERVER_EVENT_KIND_CLIENT_LEFT = 2,
    // `bytes` have come from `client`, on `channel` and `channel_number`.
    MESH_SERVER_EVENT_KIND_MESSAGE = 3,
    // A client has set `component` of its character `entity` to `value`.
    MESH_SERVER_EVENT_KIND_COMPONENT_CHANGED = 4,
    // The transient `entity` exists, with `data`. With `has_client` it is that of `client`, and otherwise the server's.
    MESH_SERVER_EVENT_KIND_TRANSIENT_SPAWNED = 5,
    // The transient `entity` is over.
    MESH_SERVER_EVENT_KIND_TRANSIENT_ENDED = 6,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshServerEventKind MeshServerEventKind;
#else
typedef uint32_t MeshServerEventKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How a message travels. Each kind but the first has as many channels as `MeshLimits.channels`,
// numbered from 0, and none of them holds up another.
enum MeshChannel
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // At most once, in any order. Its number is 0.
    MESH_CHANNEL_UNRELIABLE = 0,
    // At most once, and never after a later message with the same number.
    MESH_CHANNEL_LATEST = 1,
    // Once, whole, and in order with the other messages of this number.
    MESH_CHANNEL_RELIABLE = 2,
    // On the reliable channel of this number, but repeated every 15 ms until it is acknowledged.
    // It arrives as `MESH_CHANNEL_RELIABLE`.
    MESH_CHANNEL_URGENT = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshChannel MeshChannel;
#else
typedef uint32_t MeshChannel;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Why a member is one no longer.
enum MeshLeaveReason
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // The event has none, or one for which there is no other value.
    MESH_LEAVE_REASON_NONE = 0,
    // It chose to leave.
    MESH_LEAVE_REASON_LEFT = 1,
    // The host's game removed it.
    MESH_LEAVE_REASON_KICKED = 2,
    // It was unresponsive for too long, or is in another branch. In a session, it comes back by itself
    // if it can.
    MESH_LEAVE_REASON_DROPPED = 3,
    // Its device came back under a new id, and took over its seat, profile and entities.
    MESH_LEAVE_REASON_REBOOTED = 4,
    // The world's server has closed.
    MESH_LEAVE_REASON_CLOSED = 5,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshLeaveReason MeshLeaveReason;
#else
typedef uint32_t MeshLeaveReason;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What becomes of an entity when its owner goes.
enum MeshTenure
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // It leaves with its owner: a player's character.
    MESH_TENURE_OWNER = 0,
    // It passes to the host when its owner loses its seat: a ball.
    MESH_TENURE_SESSION = 1,
    // It belongs to whoever is host, and moves on at failover: a computer's car.
    MESH_TENURE_HOST = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshTenure MeshTenure;
#else
typedef uint32_t MeshTenure;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Many clients at once. Each kind says what `whom` is.
enum MeshAudience
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Every client; `whom` is 0.
    MESH_AUDIENCE_ALL = 0,
    // The members of the group `whom`.
    MESH_AUDIENCE_GROUP = 1,
    // Those that are shown the entity `whom`, its owner included.
    MESH_AUDIENCE_VIEWERS = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshAudience MeshAudience;
#else
typedef uint32_t MeshAudience;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Who gets a message. The sender never does.
enum MeshTo
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Every other member. `whom` is 0.
    MESH_TO_ALL = 0,
    // The other member whose id is `whom`.
    MESH_TO_MEMBER = 1,
    // The host, which must be another member. `whom` is 0.
    MESH_TO_HOST = 2,
    // The other members of the group whose number is `whom`. The sender need not be in it.
    MESH_TO_GROUP = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshTo MeshTo;
#else
typedef uint32_t MeshTo;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Who may send updates, and when.
enum MeshPacing
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Everyone sends as soon as there is something to say.
    MESH_PACING_FREE = 0,
    // Only the holder of a circulating token sends updates, at most 20 times a second. A round
    // costs one hop for each member, so this suits a LAN or a shared radio.
    MESH_PACING_TOKEN = 1,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshPacing MeshPacing;
#else
typedef uint32_t MeshPacing;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a side of a split does when it has no majority.
enum MeshOnSplit
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // It goes on as a branch of its own. When branches meet, the lesser gives up its state.
    MESH_ON_SPLIT_BRANCH = 0,
    // It waits for a majority for ever, so no confirmed write is ever lost to a merge.
    MESH_ON_SPLIT_WAIT = 1,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshOnSplit MeshOnSplit;
#else
typedef uint32_t MeshOnSplit;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// When the host's game is asked about a joiner.
enum MeshScreening
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Never: whoever has the key and reaches every member is admitted.
    MESH_SCREENING_AUTOMATIC = 0,
    // On its request, before it learns who the members are.
    MESH_SCREENING_ON_REQUEST = 1,
    // Once it has reached every member.
    MESH_SCREENING_ONCE_VERIFIED = 2,
    // At both points.
    MESH_SCREENING_TWICE = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshScreening MeshScreening;
#else
typedef uint32_t MeshScreening;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A member's place in the line of succession.
enum MeshHostPreference
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Succeeds in order of admission.
    MESH_HOST_PREFERENCE_NORMAL = 0,
    // Succeeds before all others. It does not unseat a host that is working.
    MESH_HOST_PREFERENCE_PREFER = 1,
    // Hosts only while no other member can, and hands over as soon as one can.
    MESH_HOST_PREFERENCE_NEVER = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshHostPreference MeshHostPreference;
#else
typedef uint32_t MeshHostPreference;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What an event says. Each kind names the fields of `MeshEvent` that it sets.
enum MeshEventKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Nothing that this header has a name for.
    MESH_EVENT_KIND_NONE = 0,
    // This peer is now a member, in `slot`, with the host's `welcome`. The other members, the host,
    // the table and the entities follow.
    MESH_EVENT_KIND_JOINED = 1,
    // The join ended in `join_failure`, with the host's `data` if it was rejected. The session is idle.
    MESH_EVENT_KIND_JOIN_FAILED = 2,
    // This peer is no longer a member, for `leave_reason`. The session is idle.
    MESH_EVENT_KIND_LEFT = 3,
    // The session is dialling `peer` at `address`. A platform that must open a path should do so now.
    MESH_EVENT_KIND_PATH_WANTED = 4,
    // As host: `peer` asks to join, with its `profile` and `data`. Accept or reject it.
    MESH_EVENT_KIND_JOIN_REQUESTED = 5,
    // As host: `peer`, with its `profile` and `data`, has reached every member. Accept or reject it.
    MESH_EVENT_KIND_JOIN_VERIFIED = 6,
    // Another `member` is in the roster, in `slot`, with `profile`. No message from it comes earlier.
    MESH_EVENT_KIND_MEMBER_JOINED = 7,
    // Another `member` is out of the roster, for `leave_reason`. No message from it comes later.
    MESH_EVENT_KIND_MEMBER_LEFT = 8,
    // Another `member` has a new `profile`.
    MESH_EVENT_KIND_PROFILE_CHANGED = 9,
    // Another `member` has a new `presence`.
    MESH_EVENT_KIND_PRESENCE_CHANGED = 10,
    // `host`, which may be this peer, has taken over from `previous`, which is 0 the first time.
    MESH_EVENT_KIND_HOST_CHANGED = 11,
    // Too few members are responsive to agree on anything. Writes wait; messages and motion go on.
    MESH_EVENT_KIND_MAJORITY_LOST = 12,
    // Writes are being confirmed again.
    MESH_EVENT_KIND_MAJORITY_REGAINED = 13,
    // This side of a split has gone on without the rest.
    MESH_EVENT_KIND_BRANCHED = 14,
    // This peer has been admitted again, or into a better branch, and the differences follow. Its slot
    // may have changed, session time may have jumped, and reliable messages may have been lost.
    MESH_EVENT_KIND_STATE_REPLACED = 15,
    // A better branch was met, and joining it ended in `join_failure`. It is tried again.
    MESH_EVENT_KIND_MERGE_FAILED = 16,
    // `bytes` have come `from` a member, on `channel` and `channel_number`.
    MESH_EVENT_KIND_MESSAGE = 17,
    // The link to `member` was made afresh, so reliable messages either way may have been lost.
    MESH_EVENT_KIND_LINK_RESET = 18,
    // `key` in the shared table was set to `value` or, without `has_value`, removed.
    MESH_EVENT_KIND_VALUE_CHANGED = 19,
    // This peer's `write` has ended in `outcome`. The change that it made has already been reported.
    MESH_EVENT_KIND_WRITE_RESOLVED = 20,
    // A member has become ready at `barrier`, or ceased to be.
    MESH_EVENT_KIND_READY_CHANGED = 21,
    // Every member is ready at `barrier`. All get the same time `at`, from which to count down.
    MESH_EVENT_KIND_ALL_READY = 22,
    // `group` was created or deleted, or its members changed.
    MESH_EVENT_KIND_GROUP_CHANGED = 23,
    // `entity` exists, with `owner` and `data`. Its first update may follow a moment later.
    MESH_EVENT_KIND_ENTITY_SPAWNED = 24,
    // `entity`, last of `owner`, no longer exists.
    MESH_EVENT_KIND_ENTITY_DESPAWNED = 25,
    // `entity` has passed from `previous` to `owner`, which may be this peer.
    MESH_EVENT_KIND_OWNER_CHANGED = 26,
    // `entity`, which this peer spawned, will not exist.
    MESH_EVENT_KIND_SPAWN_FAILED = 27,
    // Under token pacing: this peer has had its turn in `round`.
    MESH_EVENT_KIND_TURN = 28,
    // `session` answered a search from `address`, with its `members`, `capacity`, `closed`, `locked`
    // and `name`. Each answers again twice a second.
    MESH_EVENT_KIND_SESSION_FOUND = 29,
    // As host: the rendezvous holds the session's room, so its code can be shared.
    MESH_EVENT_KIND_ROOM_OPENED = 30,
    // As host: the rendezvous does not hold the room, for `room_failure`. The session keeps trying.
    MESH_EVENT_KIND_ROOM_FAILED = 31,
    // For a second, more has been offered than this device's uplink carries. Reliable messages wait, and unreliable
    // ones may be dropped.
    MESH_EVENT_KIND_UPLINK_FULL = 32,
    // What is offered fits the uplink again.
    MESH_EVENT_KIND_UPLINK_CLEARED = 33,
    // Another member has set `component` of `entity` to `value`. After `MESH_EVENT_KIND_STATE_REPLACED`, it lacks
    // `has_value` until the owner's arrives.
    MESH_EVENT_KIND_COMPONENT_CHANGED = 34,
    // The transient `entity` exists, with `owner` and `data`, and has a pose.
    MESH_EVENT_KIND_TRANSIENT_SPAWNED = 35,
    // The transient `entity` is over.
    MESH_EVENT_KIND_TRANSIENT_ENDED = 36,
    // As host: `bytes` are the next command `from` a member, which may be this peer. Resolve its `ticket`. It comes again
    // if that conflicts or is not done within a second, so change nothing for it but through the resolution.
    MESH_EVENT_KIND_COMMAND_RECEIVED = 37,
    // This peer's `command` has taken effect once, with the answer in `bytes`.
    MESH_EVENT_KIND_COMMAND_ANSWERED = 38,
    // This peer lost its seat before it learnt whether `command` took effect.
    MESH_EVENT_KIND_COMMAND_LOST = 39,
    // `member` asks for this peer's locked `entity`. Give it, or decline.
    MESH_EVENT_KIND_ENTITY_REQUESTED = 40,
    // This peer will not get the `entity` that it requested.
    MESH_EVENT_KIND_REQUEST_DECLINED = 41,
    // A `blob` of `len` bytes is offered `from` a member, which says what it is in `data`. Accept or cancel it.
    MESH_EVENT_KIND_BLOB_OFFERED = 42,
    // There is room for `len` more bytes of `blob`, from `offset`. Supply them.
    MESH_EVENT_KIND_BLOB_WANTED = 43,
    // `bytes` are the next of `blob`, at `offset`.
    MESH_EVENT_KIND_BLOB_DATA = 44,
    // The transfer of `blob` to or from `member` has ended in `blob_outcome`.
    MESH_EVENT_KIND_BLOB_ENDED = 45,
    // `room` is on the page that `mesh_session_list_rooms` asked for.
    MESH_EVENT_KIND_ROOM_LISTED = 46,
    // That page is complete. With `has_next_page`, ask for `next_page` to go on.
    MESH_EVENT_KIND_PAGE_ENDED = 47,
    // The rendezvous did not give that page, for `room_failure`.
    MESH_EVENT_KIND_PAGE_FAILED = 48,
    // The session's list has no room for a ban that this member has brought through a merge. It keeps the ban, enforces it
    // while it is host, and adds it once there is room.
    MESH_EVENT_KIND_LIST_FULL = 49,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshEventKind MeshEventKind;
#else
typedef uint32_t MeshEventKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Whether a member can be counted on right now.
enum MeshPresence
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // We hear it and it hears us, directly or through a relay.
    MESH_PRESENCE_RESPONSIVE = 0,
    // It has fallen silent. It keeps its seat for a while, and nobody waits for it.
    MESH_PRESENCE_UNRESPONSIVE = 1,
    // It has said that it will be away, and keeps its seat until it is due back.
    MESH_PRESENCE_AWAY = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshPresence MeshPresence;
#else
typedef uint32_t MeshPresence;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How a write ended.
enum MeshOutcome
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // The event has none, or one for which there is no other value.
    MESH_OUTCOME_NONE = 0,
    // It took effect, and a majority of the members holds it.
    MESH_OUTCOME_CONFIRMED = 1,
    // Its condition did not hold when its turn came, so it had no effect.
    MESH_OUTCOME_CONFLICT = 2,
    // The table that it adds to was full, so it had no effect.
    MESH_OUTCOME_FULL = 3,
    // This member left, or its state was replaced, before the result was known. The new state
    // shows whether the write is in it; if it is not, it never will be.
    MESH_OUTCOME_LOST = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshOutcome MeshOutcome;
#else
typedef uint32_t MeshOutcome;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Why a join or a merge failed.
enum MeshJoinFailure
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // The event has none, or one for which there is no other value.
    MESH_JOIN_FAILURE_NONE = 0,
    // Nothing answered at the address, or everyone that did has gone silent.
    MESH_JOIN_FAILURE_NO_ANSWER = 1,
    // The session speaks another version of the protocol.
    MESH_JOIN_FAILURE_WRONG_VERSION = 2,
    // The session belongs to another application.
    MESH_JOIN_FAILURE_WRONG_APPLICATION = 3,
    // The session has another key, or another security mode.
    MESH_JOIN_FAILURE_WRONG_KEY = 4,
    // There are not enough free seats.
    MESH_JOIN_FAILURE_FULL = 5,
    // The session is closed to newcomers.
    MESH_JOIN_FAILURE_CLOSED = 6,
    // The host's game said no.
    MESH_JOIN_FAILURE_REJECTED = 7,
    // The event's `member` could not be reached.
    MESH_JOIN_FAILURE_UNREACHABLE = 8,
    // The session needs more of the event's `limit` than the joiner has.
    MESH_JOIN_FAILURE_TOO_SMALL = 9,
    // The profile or the request's data is longer than the session allows.
    MESH_JOIN_FAILURE_TOO_LARGE = 10,
    // A responsive member has the same device id.
    MESH_JOIN_FAILURE_DEVICE_IN_USE = 11,
    // The session has no host, or no majority, and did not find one in time.
    MESH_JOIN_FAILURE_NO_HOST = 12,
    // The session was too busy, or the host's game did not decide in time.
    MESH_JOIN_FAILURE_TIMED_OUT = 13,
    // The joiner was kicked from this session.
    MESH_JOIN_FAILURE_KICKED = 14,
    // The joiner's own game chose to leave.
    MESH_JOIN_FAILURE_CANCELLED = 15,
    // The rendezvous has no room with this code, for this application.
    MESH_JOIN_FAILURE_UNKNOWN_ROOM = 16,
    // The rendezvous did not answer.
    MESH_JOIN_FAILURE_NO_RENDEZVOUS = 17,
    // The session has identities, and the joiner has none.
    MESH_JOIN_FAILURE_NO_IDENTITY = 18,
    // The host or the server has another identity than the one that the joiner insists on.
    MESH_JOIN_FAILURE_WRONG_IDENTITY = 19,
    // The session has banned the joiner's identity; or, in a merge, this side has banned a member of the other.
    MESH_JOIN_FAILURE_BANNED = 20,
    // The session is for the invited only.
    MESH_JOIN_FAILURE_NOT_INVITED = 21,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshJoinFailure MeshJoinFailure;
#else
typedef uint32_t MeshJoinFailure;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Why a rendezvous does not hold a room.
enum MeshRoomFailure
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // The event has none, or one for which there is no other value.
    MESH_ROOM_FAILURE_NONE = 0,
    // It does not answer.
    MESH_ROOM_FAILURE_NO_ANSWER = 1,
    // It speaks another version of the protocol.
    MESH_ROOM_FAILURE_WRONG_VERSION = 2,
    // Another session has the code.
    MESH_ROOM_FAILURE_TAKEN = 3,
    // It holds as many rooms as it can.
    MESH_ROOM_FAILURE_FULL = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshRoomFailure MeshRoomFailure;
#else
typedef uint32_t MeshRoomFailure;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How a blob's transfer ended.
enum MeshBlobOutcome
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Nothing that this header has a name for.
    MESH_BLOB_OUTCOME_NONE = 0,
    // The receiver's game has read all of it.
    MESH_BLOB_OUTCOME_COMPLETE = 1,
    // The receiver's game declined the offer.
    MESH_BLOB_OUTCOME_REFUSED = 2,
    // One end gave it up.
    MESH_BLOB_OUTCOME_CANCELLED = 3,
    // The receiver was at its limit of blobs.
    MESH_BLOB_OUTCOME_BUSY = 4,
    // One end is no longer in the other's session.
    MESH_BLOB_OUTCOME_LEFT = 5,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshBlobOutcome MeshBlobOutcome;
#else
typedef uint32_t MeshBlobOutcome;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a message waits for.
enum MeshAfter
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // The write of this peer's whose id is `which`.
    MESH_AFTER_WRITE = 0,
    // The spawn of the entity whose id is `which`.
    MESH_AFTER_SPAWN = 1,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshAfter MeshAfter;
#else
typedef uint32_t MeshAfter;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What one step of a transaction does. Each kind names the fields of `MeshStep` that it reads.
enum MeshStepKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Nothing.
    MESH_STEP_KIND_NONE = 0,
    // The transaction conflicts unless `key` holds `value` just before it.
    MESH_STEP_KIND_EXPECT = 1,
    // It conflicts unless `key` is absent.
    MESH_STEP_KIND_EXPECT_ABSENT = 2,
    // It conflicts unless `entity` exists.
    MESH_STEP_KIND_EXPECT_ENTITY = 3,
    // It conflicts if `entity` exists.
    MESH_STEP_KIND_EXPECT_NO_ENTITY = 4,
    // Sets `key` to `value`.
    MESH_STEP_KIND_SET = 5,
    // Removes `key`.
    MESH_STEP_KIND_REMOVE = 6,
    // Makes `spawn`, and gives it to `member` unless that is 0.
    MESH_STEP_KIND_SPAWN = 7,
    // Removes `entity`, as its owner or as host.
    MESH_STEP_KIND_DESPAWN = 8,
    // Gives `entity` to `member`, as its owner or as host.
    MESH_STEP_KIND_GIVE = 9,
    // Takes `entity` from its owner.
    MESH_STEP_KIND_CLAIM = 10,
    // Locks `entity`.
    MESH_STEP_KIND_LOCK = 11,
    // Unlocks `entity`.
    MESH_STEP_KIND_UNLOCK = 12,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshStepKind MeshStepKind;
#else
typedef uint32_t MeshStepKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a world client's event says. Each kind names the fields of `MeshClientEvent` that it sets.
enum MeshClientEventKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // Nothing that this header has a name for.
    MESH_CLIENT_EVENT_KIND_NONE = 0,
    // The server has accepted this client, with `welcome`.
    MESH_CLIENT_EVENT_KIND_JOINED = 1,
    // The join ended in `join_failure`, with the server's `data` if it was rejected. The client is idle.
    MESH_CLIENT_EVENT_KIND_JOIN_FAILED = 2,
    // This client is out of the world, for `leave_reason`, with the server's `data` if it was kicked. It
    // is idle, and all its entities and groups are gone.
    MESH_CLIENT_EVENT_KIND_LEFT = 3,
    // `entity` has come into view, with `owner` and `data`, and has a pose. It may be this client's own.
    MESH_CLIENT_EVENT_KIND_APPEARED = 4,
    // `entity`, last of `owner`, has gone out of view, or no longer exists.
    MESH_CLIENT_EVENT_KIND_DISAPPEARED = 5,
    // `entity` has passed from `previous` to `owner`.
    MESH_CLIENT_EVENT_KIND_OWNER_CHANGED = 6,
    // The server has given this client the character `entity`, or put it somewhere. Move it on from
    // its pose.
    MESH_CLIENT_EVENT_KIND_PLACED = 7,
    // This client has entered or left `group`, or the group's other members have changed.
    MESH_CLIENT_EVENT_KIND_GROUP_CHANGED = 8,
    // `bytes` have come `from` a client or from the server, on `channel` and `channel_number`.
    MESH_CLIENT_EVENT_KIND_MESSAGE = 9,
    // The link to `client` was made afresh, so reliable messages either way may have been lost.
    MESH_CLIENT_EVENT_KIND_LINK_RESET = 10,
    // Another has set `component` of `entity` to `value`.
    MESH_CLIENT_EVENT_KIND_COMPONENT_CHANGED = 11,
    // The transient `entity` exists, with `owner` and `data`, and has a pose.
    MESH_CLIENT_EVENT_KIND_TRANSIENT_SPAWNED = 12,
    // The transient `entity` is over.
    MESH_CLIENT_EVENT_KIND_TRANSIENT_ENDED = 13,
    // In a world with several servers: this client has lost a server, and goes on. Reliable messages may have been lost.
    MESH_CLIENT_EVENT_KIND_RESUMED = 14,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum MeshClientEventKind MeshClientEventKind;
#else
typedef uint32_t MeshClientEventKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// One peer's part in a session. It lives in the engine's memory, which must stay where it is.
typedef struct MeshSession MeshSession;

// One player's part in a world. It lives in the engine's memory, which must stay where it is.
typedef struct MeshWorldClient MeshWorldClient;

// A world's server. It lives in the engine's memory, which must stay where it is.
typedef struct MeshWorldServer MeshWorldServer;

// Borrowed bytes, or UTF-8 text with no final zero. `data` may be null if `len` is 0.
typedef struct MeshBytes {
    // The first byte.
    const uint8_t *data;
    // How many there are.
    size_t len;
} MeshBytes;

// Where a datagram goes. It grows by new kinds, and keeps its size. Those that the library writes are
// zero wherever they hold nothing, so `memcmp` compares them.
typedef struct MeshAddress {
    // What the bytes mean.
    MeshAddressKind kind;
    // The zone of a link-local IPv6 address.
    uint32_t scope;
    // The port, in the host's byte order.
    uint16_t port;
    // How many of `bytes` are in use.
    uint16_t len;
    // The address.
    uint8_t bytes[20];
} MeshAddress;

// The capacities of a session. Start from a preset, such as `mesh_limits_default`, and change fields.
//
// The fields up to `log_bytes`, those from `components` to `blobs`, `identities` and `listing_bytes` are set for
// everyone by the founder: a peer with a smaller value is refused by name. If any of the latter is above zero,
// peers of release 0.1 cannot join. Small datagrams lower the limits on bytes to what fits; `mesh_session_limits`
// gives the values in force.
typedef struct MeshLimits {
    // `sizeof(MeshLimits)`.
    uint32_t size;
    // Members, this one included: 2 to 64.
    uint32_t members;
    // Entities: up to 8,192.
    uint32_t entities;
    // Keys in the shared table: up to 8,192.
    uint32_t keys;
    // Groups and ready barriers together: up to 255.
    uint32_t groups;
    // Reliable channels, and as many latest-only ones: 1 to 8.
    uint32_t channels;
    // The longest datagram: 250 to 1,200 bytes.
    uint32_t datagram_bytes;
    // The longest message: 32 to 60,000 bytes. An unreliable one must also fit a datagram.
    uint32_t message_bytes;
    // The longest key: up to 64 bytes.
    uint32_t key_bytes;
    // The longest value: up to 960 bytes.
    uint32_t value_bytes;
    // The longest profile, and the longest data in a join request or its answer: up to 480 bytes.
    uint32_t profile_bytes;
    // The longest description of an entity: up to 960 bytes.
    uint32_t spawn_bytes;
    // Recent ledger entries, and as much again for this peer's unresolved writes: up to 65,535,
    // and at least twice the longest entry, which is its data and 96 bytes.
    uint32_t log_bytes;
    // Joiners that are dealt with at once: 1 to 32. More wait their turn.
    uint32_t joiners;
    // Messages that may wait for one member on one reliable channel, and on all the others
    // together: 1 to 4,096.
    uint32_t queue;
    // Outgoing messages for all members together: from twice `message_bytes` to 256 MiB. One member
    // may hold half of it.
    uint32_t pool_bytes;
    // Unread messages from one member on one channel: up to 64,000. The longest message always fits.
    uint32_t window_bytes;
    // Unacknowledged datagrams to one member: 8, 16, 32 or 64.
    uint32_t in_flight;
    // Datagrams waiting to be relayed for others: up to 64,000. The longest datagram always fits.
    uint32_t relay_bytes;
    // Updates kept for each entity, for interpolation: 1 to 32. With 1, views extrapolate.
    uint32_t history;
    // Further addresses that are tried for each member: up to 6. This peer may offer two fewer of its own.
    uint32_t addresses;
    // Components on each entity: up to 16.
    uint32_t components;
    // The longest component: up to 960 bytes.
    uint32_t component_bytes;
    // Transient entities that each member may have at once: up to 4,096.
    uint32_t transients;
    // The longest description of a transient entity: up to 255 bytes.
    uint32_t transient_bytes;
    // Entities that may be attached to others at once: up to 8,192.
    uint32_t attachments;
    // The longest transaction: up to 960 bytes, and at least 64 with `commands` or `locks`. Each of its steps takes
    // its keys and data, and up to 32 bytes more.
    uint32_t transaction_bytes;
    // Each member's commands whose answers it has not read: up to 255.
    uint32_t commands;
    // The longest command, and the longest answer: up to 928 bytes. It is lowered to 32 below `transaction_bytes`.
    uint32_t command_bytes;
    // Entities that may be locked at once: up to 8,192.
    uint32_t locks;
    // How many of the reliable channels, from 0 up, take messages that wait for a write: up to `channels`.
    uint32_t ordered_channels;
    // Blobs that a member may be sending and receiving at once, counting one for each receiver: up to 128.
    uint32_t blobs;
    // The part of a blob that may be on its way or unread: with `blobs`, from 4,096 bytes to 16 MiB. About this
    // much moves in each round trip, and each of `blobs` takes this much memory.
    uint32_t blob_window_bytes;
    // Updates kept for each entity, for `pose_at`: up to 128. An entity has at most one for each time that it is moved.
    uint32_t rewind;
    // The longest datagram that a shared medium carries: 100 to 1,200 bytes, or 0 for a peer that never calls
    // `mesh_session_use_broadcast`. If it is below `datagram_bytes`, longer packets travel in up to 16 pieces, and all
    // peers must set it. The packet buffer must still hold `datagram_bytes`.
    uint32_t medium_bytes;
    // Identities that are banned or invited: up to 8,192, or 0 in a library without identities. A peer with an identity
    // needs at least 1.
    uint32_t identities;
    // A public room's code and tags, with one byte more for each tag: up to 160. A peer needs it to list such rooms too.
    uint32_t listing_bytes;
} MeshLimits;

// A limit that is out of its range.
typedef struct MeshBadLimit {
    // `sizeof(MeshBadLimit)`.
    uint32_t size;
    // Which limit.
    MeshLimit limit;
    // Its least value, given the others.
    uint32_t min;
    // Its greatest value.
    uint32_t max;
} MeshBadLimit;

// An entity at one moment.
typedef struct MeshPose {
    // `sizeof(MeshPose)`.
    uint32_t size;
    // Where it is.
    double position[3];
    // A unit quaternion x, y, z, w.
    float rotation[4];
    // In units a second.
    float velocity[3];
    // In units a second squared.
    float acceleration[3];
    // About the world's axes, in radians a second.
    float angular_velocity[3];
    // How many bytes of `state` are in use.
    uint32_t state_len;
    // The game's own bytes.
    uint8_t state[8];
} MeshPose;

// Where an entity truly is, as its owner's game reports it. Only the position is needed: rates that are
// left out are estimated from earlier reports.
typedef struct MeshMotion {
    // `sizeof(MeshMotion)`.
    uint32_t size;
    // Whether `rotation` is given. If not, the entity is unrotated.
    bool has_rotation;
    // Whether `velocity` is given.
    bool has_velocity;
    // Whether `acceleration` is given.
    bool has_acceleration;
    // Whether `angular_velocity` is given.
    bool has_angular_velocity;
    // Where it is. An axis that stays zero costs no bytes.
    double position[3];
    // A quaternion x, y, z, w, of any length but zero.
    float rotation[4];
    // In units a second.
    float velocity[3];
    // In units a second squared.
    float acceleration[3];
    // About the world's axes, in radians a second.
    float angular_velocity[3];
    // How many bytes of `state` are in use.
    uint32_t state_len;
    // The game's own bytes, which travel with every update. A change is sent at once.
    uint8_t state[8];
    // Whether the entity keeps the state that it has, in place of `state`.
    bool keep_state;
    // Zero.
    uint8_t reserved[7];
} MeshMotion;

// A length of time in microseconds.
typedef uint64_t MeshDuration;

// How patient a peer is with silence. Start from a preset. All members should use the same values.
typedef struct MeshTiming {
    // `sizeof(MeshTiming)`.
    uint32_t size;
    // An empty datagram goes to a peer after this long with nothing sent to it.
    MeshDuration keep_alive;
    // A peer is probed after this long with nothing heard from it.
    MeshDuration probe_after;
    // The time between probes.
    MeshDuration probe_every;
    // A peer that is silent for this long is unresponsive: it loses the host role and its turns.
    MeshDuration suspect_after;
    // A member that is unresponsive for this long loses its seat.
    MeshDuration drop_after;
    // How long a member that was dropped is still looked for.
    MeshDuration search_for;
} MeshTiming;

// How closely an entity is followed. Start from `mesh_tuning_default`. Lengths are in the game's own unit,
// which the defaults take to be metres.
typedef struct MeshTuning {
    // `sizeof(MeshTuning)`.
    uint32_t size;
    // What viewers assume between updates.
    MeshModel model;
    // The error in position at which an update is sent: zero or more.
    float threshold;
    // The error in rotation at which an update is sent: zero or more radians.
    float angle_threshold;
    // The quantum of position: from 0.000001 to 1,000. Coordinates may reach a billion quanta.
    float precision;
    // The weight of this entity's error when a link cannot carry every update: from 1 to 255.
    uint32_t priority;
    // The longest time between updates: from 10 ms to 60 s.
    MeshDuration heartbeat;
    // How long viewers go on extrapolating from one update: up to 60 s.
    MeshDuration horizon;
} MeshTuning;

// How other peers' entities are shown.
typedef struct MeshViewing {
    // `sizeof(MeshViewing)`.
    uint32_t size;
    // Which way.
    MeshViewingKind kind;
    // When extrapolating: shorter is more accurate, longer is smoother.
    MeshDuration blend;
    // When interpolating: added to the measured delay.
    MeshDuration margin;
} MeshViewing;

// What others know a device by, from one run to the next. Calls that prove or judge identities are
// `MESH_STATUS_UNSUPPORTED` in a library that was built without `MESH_IDENTITY`.
typedef struct MeshPublicIdentity {
    // Its public X25519 key.
    uint8_t bytes[32];
} MeshPublicIdentity;

// A peer's random name, which lasts one run. Print it as 16 hexadecimal digits. Zero is nobody.
typedef uint64_t MeshPeerId;

// A client's lasting name, which the game's login service chooses: an account number, say. Zero is a name
// like any other.
typedef uint64_t MeshClientId;

// Names one of this peer's writes: a change that takes effect on every member in one agreed order, and
// ends in `MESH_EVENT_KIND_WRITE_RESOLVED`. Zero is no write. A call's `write` may be null.
typedef uint64_t MeshWriteId;

// One row of that list. It keeps its size.
typedef struct MeshListedIdentity {
    // Who.
    struct MeshPublicIdentity identity;
    // What it says.
    MeshStanding standing;
    // Zero.
    uint8_t reserved[12];
} MeshListedIdentity;

// Takes one line, which ends in a zero and has no line break. It runs inside a call on some machine, on that call's
// thread, and must not call the library.
typedef void (*MeshLogHook)(const char *line);

// How the link to one peer is doing.
typedef struct MeshPeerStats {
    // `sizeof(MeshPeerStats)`.
    uint32_t size;
    // The share of the peer's recent datagrams that did not arrive, from 0 to 1.
    float loss;
    // Where the peer is reached directly, if anywhere.
    struct MeshAddress address;
    // The smoothed round-trip time.
    MeshDuration rtt;
    // The mean deviation of the round-trip time.
    MeshDuration jitter;
    // Datagram bytes sent to the peer.
    uint64_t bytes_sent;
    // Datagram bytes received from the peer.
    uint64_t bytes_received;
    // Message bytes that wait to be sent or acknowledged, in whole blocks of 32.
    size_t queued_bytes;
    // The most that `queued_bytes` has been on this link.
    size_t peak_queued_bytes;
    // Whether traffic goes through a relay.
    bool relayed;
    // How long the peer may be silent before it is unresponsive: `suspect_after`, or more after a long round trip
    // or an earlier silence.
    MeshDuration patience;
    // The longest datagram that the path is believed to carry. Longer packets travel in pieces, and so are lost
    // more often. It is zero while there is no connection.
    uint32_t path_bytes;
    // Whether the peer is sent broadcasts in place of datagrams of its own. Each counts in full among the bytes of
    // every link that it serves.
    bool hears_broadcasts;
    // Zero.
    uint8_t reserved[3];
} MeshPeerStats;

// What a world's server is built from. Start from `mesh_server_settings_default`, and set `application`, and `security`
// or `key`.
typedef struct MeshServerSettings {
    // `sizeof(MeshServerSettings)`.
    uint32_t size;
    // How links are protected. Without a key, anybody can join under any id.
    MeshSecurity security;
    // The least time between a client's packets of updates.
    MeshDuration update_every;
    // The same text as the clients'.
    struct MeshBytes application;
    // With `MESH_SECURITY_KEY`, the server's own 32 bytes, from which `mesh_client_id_key` derives the clients'.
    struct MeshBytes key;
    // The 32 random bytes that this device keeps as its identity, or empty. With one, every link proves an identity at
    // both ends and is sealed. All peers must choose alike, and `identities` must be at least 1.
    struct MeshBytes identity;
    // Capacities for each client. Null is `mesh_limits_world`.
    const struct MeshLimits *limits;
    // How patient to be with silence. Null is `mesh_timing_world`.
    const struct MeshTiming *timing;
    // The most clients: 1 to 32,000.
    uint32_t clients;
    // The most entities beyond one for each client: up to 32,000.
    uint32_t extra_entities;
    // The most transient entities in the whole world, if the limits allow any: up to 32,000.
    uint32_t transients;
    // The most groups: up to 65,535.
    uint32_t groups;
    // An entity appears within this distance, and disappears a tenth further out. It may be infinite.
    float view_radius;
    // The most bytes a second of messages and motion to each client: at least 1,000.
    uint32_t max_rate;
    // Whether the game has the last word on who sees what, by calling `mesh_world_server_review` each tick.
    bool custom_rule;
    // Whether owners send updates straight to their viewers. It is `MESH_STATUS_UNSUPPORTED` unless the library was built
    // with that feature.
    bool mixed_phase;
    // Zero.
    uint8_t reserved[6];
} MeshServerSettings;

// All the randomness of one run.
//
// NEVER USE A SEED TWICE. That repeats the peer's id, its link keys and its nonces, which exposes traffic
// to reading and forgery. The library cannot tell.
typedef struct MeshSeed {
    // `sizeof(MeshSeed)`.
    uint32_t size;
    // For a device with no generator: `bytes` are a lasting secret of its own, and `boot` sets this
    // run apart.
    bool from_counter;
    // With `from_counter`: a number that was raised in lasting storage before this call.
    uint64_t boot;
    // Bytes from a cryptographic generator, or fixed ones in a test.
    uint8_t bytes[32];
} MeshSeed;

// A moment on the engine's monotonic clock, in microseconds from any origin.
typedef uint64_t MeshInstant;

// Something that happened outside the machine.
typedef struct MeshInput {
    // `sizeof(MeshInput)`.
    uint32_t size;
    // What happened.
    MeshInputKind kind;
    // Where.
    struct MeshAddress address;
    // The datagram.
    struct MeshBytes bytes;
} MeshInput;

// What the engine is to do next.
typedef struct MeshCommand {
    // `sizeof(MeshCommand)`.
    uint32_t size;
    // What to do.
    MeshCommandKind kind;
    // The datagram's destination.
    struct MeshAddress to;
    // The next deadline, always in the future; `UINT64_MAX` if there is none.
    MeshInstant until;
    // The datagram's length.
    size_t len;
} MeshCommand;

// Names an entity on every peer.
typedef uint64_t MeshEntityId;

// What a world's server tells its game. Fields that its kind does not name are zero.
typedef struct MeshServerEvent {
    // `sizeof(MeshServerEvent)`.
    uint32_t size;
    // What it says.
    MeshServerEventKind kind;
    // With `has_client`: the client that it is about.
    MeshClientId client;
    // Which entity.
    MeshEntityId entity;
    // The message.
    struct MeshBytes bytes;
    // The component's value.
    struct MeshBytes value;
    // What the client passed to `join`, or what an entity is.
    struct MeshBytes data;
    // How the message travelled.
    MeshChannel channel;
    // On which channel of that kind.
    uint32_t channel_number;
    // Why the client left.
    MeshLeaveReason leave_reason;
    // Which component.
    uint32_t component;
    // Whether `client` is set.
    bool has_client;
    // Zero.
    uint8_t reserved[7];
} MeshServerEvent;

// A moment on the clock that all members share, in microseconds since the session was founded.
typedef uint64_t MeshSessionTime;

// How this device's way out to the network is doing.
typedef struct MeshUplinkStats {
    // `sizeof(MeshUplinkStats)`.
    uint32_t size;
    // The most that is sent, in bytes a second with IP and UDP headers; zero while no limit has shown.
    uint32_t rate;
    // How long datagrams have lately waited in queues, on the link where that was shortest.
    MeshDuration queueing_delay;
    // Whether more is offered than fits, so that reliable messages wait and unreliable ones may be dropped.
    bool is_full;
} MeshUplinkStats;

// Totals over a machine's life.
typedef struct MeshStats {
    // `sizeof(MeshStats)`.
    uint32_t size;
    // Datagrams handed to the engine.
    uint64_t datagrams_sent;
    // Their bytes.
    uint64_t bytes_sent;
    // Datagrams handed to the machine, good or bad.
    uint64_t datagrams_received;
    // Their bytes.
    uint64_t bytes_received;
    // Datagrams longer than the limit.
    uint64_t oversized;
    // Datagrams and frames that could not be parsed.
    uint64_t malformed;
    // Datagrams for no known link or call, or with a wrong seal.
    uint64_t unauthenticated;
    // Datagrams seen before, or too old to tell.
    uint64_t replayed;
    // Datagrams forwarded for other members.
    uint64_t relayed;
    // Unreliable messages, relayed datagrams and handshake replies dropped for lack of room.
    uint64_t overflowed;
} MeshStats;

// A new entity. Set `motion`; elsewhere zero or null is the default.
typedef struct MeshSpawn {
    // `sizeof(MeshSpawn)`.
    uint32_t size;
    // What becomes of it when its owner goes.
    MeshTenure tenure;
    // How it starts.
    const struct MeshMotion *motion;
    // How closely it is followed.
    const struct MeshTuning *tuning;
    // What it is, in up to `spawn_bytes` that every member gets.
    struct MeshBytes data;
    // Whether it is locked from the start. This needs `locks`.
    bool locked;
    // Zero.
    uint8_t reserved[7];
} MeshSpawn;

// What an entity of a world is, and whose.
typedef struct MeshWorldEntity {
    // `sizeof(MeshWorldEntity)`.
    uint32_t size;
    // Whether it is a client's character, and not one of the server's own.
    bool has_owner;
    // Its id.
    MeshEntityId id;
    // With `has_owner`: whose character it is.
    MeshClientId owner;
    // What it is.
    struct MeshBytes data;
} MeshWorldEntity;

// An entity and its pose, as an item of a list. It keeps its size.
typedef struct MeshEntityPose {
    // Which entity.
    MeshEntityId entity;
    // With `has_owner`: a `MeshPeerId` in a session, and a `MeshClientId` in a world.
    uint64_t owner;
    // Where it is.
    double position[3];
    // A unit quaternion x, y, z, w.
    float rotation[4];
    // In units a second.
    float velocity[3];
    // In units a second squared.
    float acceleration[3];
    // About the world's axes, in radians a second.
    float angular_velocity[3];
    // The game's own bytes.
    uint8_t state[8];
    // How many bytes of `state` are in use.
    uint32_t state_len;
    // False for one of a world server's own.
    bool has_owner;
    // Whether it is a transient entity.
    bool is_transient;
    // Zero.
    uint8_t reserved[14];
} MeshEntityPose;

// An entity that a client may see, for the game's own rule to judge.
typedef struct MeshSight {
    // `sizeof(MeshSight)`, as the library knows it.
    uint32_t size;
    // Whether the entity is a client's character.
    bool has_owner;
    // Whether the viewer looks from anywhere.
    bool has_eye;
    // Whether the viewer sees the entity at present.
    bool seen;
    // Whether the viewer and the owner share a group.
    bool grouped;
    // Who is looking.
    MeshClientId viewer;
    // At what.
    MeshEntityId entity;
    // With `has_owner`: whose character that is.
    MeshClientId owner;
    // With `has_eye`: where the viewer looks from.
    float eye[3];
    // Where the entity is.
    float position[3];
} MeshSight;

// Says whether the viewer is to see the entity. Calls on the server from in here are `MESH_STATUS_BUSY`.
typedef bool (*MeshSightRule)(void *context,
                              const struct MeshSight *sight);

// Names a blob, at its sender and its receivers alike.
typedef uint64_t MeshBlobId;

// One blob on its way to or from one member. It keeps its size.
typedef struct MeshBlob {
    // Its id.
    MeshBlobId id;
    // The member at the other end.
    MeshPeerId member;
    // Its length.
    size_t len;
    // How many bytes from its start the receiver has.
    size_t done;
    // Whether that member is the sender.
    bool is_incoming;
    // Whether the receiver has accepted it.
    bool is_accepted;
    // Zero.
    uint8_t reserved[14];
} MeshBlob;

// What the founder decides for everyone. Zero is the default in each field.
typedef struct MeshRules {
    // `sizeof(MeshRules)`.
    uint32_t size;
    // Who may send updates, and when.
    MeshPacing pacing;
    // What a side without a majority does.
    MeshOnSplit on_split;
    // Whether a newcomer may join although it reaches some members only through a relay.
    bool join_over_relay;
    // How many milliseconds a side without a majority waits before it branches, up to a day; zero follows
    // `drop_after`. 1,000 suits two players. Peers of release 0.1 cannot join a session that sets it.
    uint32_t branch_after_ms;
} MeshRules;

// What a session is built from. Set `application`, and `security` or `key`; elsewhere zero or null is the
// default.
typedef struct MeshSettings {
    // `sizeof(MeshSettings)`.
    uint32_t size;
    // How links are protected.
    MeshSecurity security;
    // Peers only meet if they give the same text, so put a version of the game's own protocol in it.
    struct MeshBytes application;
    // With `MESH_SECURITY_KEY`, the 32 random bytes that everyone shares. Otherwise empty.
    struct MeshBytes key;
    // Whatever sets this device apart, such as an account. With it, a rebooted device takes back its
    // seat, profile and entities.
    struct MeshBytes device;
    // Capacities.
    const struct MeshLimits *limits;
    // How patient to be with silence.
    const struct MeshTiming *timing;
    // The rules of a session that this peer founds. A joiner takes the session's.
    const struct MeshRules *rules;
    // How other members' entities are shown.
    const struct MeshViewing *viewing;
    // When the game is asked about joiners, while this peer is host.
    MeshScreening screening;
    // This peer's place in the line of succession.
    MeshHostPreference host_preference;
    // The most bytes a second of messages and motion to each member: 1,000 or more, or 0 for no cap.
    uint32_t max_rate;
    // Whether to answer searches, which shows anyone there the session's size and its host's profile.
    bool listed;
    // The 32 random bytes that this device keeps as its identity, or empty. With one, every link proves an identity at
    // both ends and is sealed. All peers must choose alike, and `identities` must be at least 1.
    struct MeshBytes identity;
} MeshSettings;

// Tells one session from another.
typedef uint32_t MeshSessionId;

// Names one of this peer's commands. They count up from one, and end in that order.
typedef uint64_t MeshCommandId;

// Names a command that the host's game has been given.
typedef struct MeshTicket {
    // Pass these on as they are.
    uint64_t bits[2];
} MeshTicket;

// A room that anyone may find. Its text is a stranger's, so escape it for whatever shows it. It keeps its size.
typedef struct MeshPublicRoom {
    // What to pass to `mesh_session_join_room`.
    struct MeshBytes code;
    // Its tags, as its host gave them.
    struct MeshBytes tags[MESH_MAX_TAGS];
    // How many of those are in use.
    uint32_t tag_count;
    // How many seats are taken.
    uint32_t members;
    // How many seats there are.
    uint32_t capacity;
    // Whether it is closed to newcomers, or for the invited only.
    bool closed;
    // Whether it has a key.
    bool locked;
    // Whether a joiner needs an identity.
    bool has_identities;
    // Zero.
    uint8_t reserved[17];
} MeshPublicRoom;

// What a session tells its game. Fields that its kind does not name are zero.
//
// Events about state are the difference from what the game was last told, in the order in which the session
// agreed on them. A game that reads slowly sees changes merged, and never misses the last.
typedef struct MeshEvent {
    // `sizeof(MeshEvent)`.
    uint32_t size;
    // What it says.
    MeshEventKind kind;
    // A peer that may not be a member yet.
    MeshPeerId peer;
    // The member that it is about, or that a join could not reach.
    MeshPeerId member;
    // Who sent the message.
    MeshPeerId from;
    // The new host.
    MeshPeerId host;
    // The entity's owner.
    MeshPeerId owner;
    // The host or the owner that was last reported.
    MeshPeerId previous;
    // Which entity.
    MeshEntityId entity;
    // Which write.
    MeshWriteId write;
    // When the host learnt that the last member was ready.
    MeshSessionTime at;
    // The token's round. It rises with every turn.
    uint64_t round;
    // The message.
    struct MeshBytes bytes;
    // What the peer says about itself.
    struct MeshBytes profile;
    // What the host's game accepted this peer with.
    struct MeshBytes welcome;
    // What a joiner asked with, what it was rejected with, or what an entity is.
    struct MeshBytes data;
    // The key, as text.
    struct MeshBytes key;
    // The key's or the component's value.
    struct MeshBytes value;
    // Where the peer is, or a member of the session that was found.
    struct MeshAddress address;
    // A seat: a number below `MeshLimits.members`, for indexing the game's own tables.
    uint32_t slot;
    // Which barrier.
    uint32_t barrier;
    // Which group.
    uint32_t group;
    // How the message travelled.
    MeshChannel channel;
    // On which channel of that kind.
    uint32_t channel_number;
    // How the member now stands.
    MeshPresence presence;
    // How the write ended.
    MeshOutcome outcome;
    // Why the member left.
    MeshLeaveReason leave_reason;
    // Why the join failed.
    MeshJoinFailure join_failure;
    // With `MESH_JOIN_FAILURE_TOO_SMALL`: which limit.
    MeshLimit limit;
    // Why the room is not held.
    MeshRoomFailure room_failure;
    // Tells one session that was found from another.
    MeshSessionId session;
    // How many members it has.
    uint32_t members;
    // How many it may have.
    uint32_t capacity;
    // How many bytes of `name` are in use.
    uint32_t name_len;
    // The start of its host's profile.
    uint8_t name[32];
    // Whether it is closed to newcomers.
    bool closed;
    // Whether it takes a key.
    bool locked;
    // Whether the key has a value, which may be empty.
    bool has_value;
    // Which of this peer's commands.
    MeshCommandId command;
    // What to resolve a command with.
    struct MeshTicket ticket;
    // Which blob.
    MeshBlobId blob;
    // Where in the blob.
    size_t offset;
    // The blob's length, or how much of it is wanted.
    size_t len;
    // How its transfer ended.
    MeshBlobOutcome blob_outcome;
    // Which component.
    uint32_t component;
    // A public room.
    struct MeshPublicRoom room;
    // The page that follows.
    uint32_t next_page;
    // Whether one does.
    bool has_next_page;
    // Zero.
    uint8_t reserved[3];
} MeshEvent;

// What an entity is, and whose.
typedef struct MeshEntity {
    // `sizeof(MeshEntity)`.
    uint32_t size;
    // Its id.
    MeshEntityId id;
    // Its owner.
    MeshPeerId owner;
    // What it is.
    struct MeshBytes data;
} MeshEntity;

// The channel that members share, and how a token ring is to use it. Start from a preset, such as
// `mesh_medium_esp_now`, and change fields. Everyone in a session should use the same values.
typedef struct MeshMedium {
    // `sizeof(MeshMedium)`.
    uint32_t size;
    // The channel's rate: at least 9,600.
    uint32_t bits_per_second;
    // What each datagram takes of the air beside its bytes, for a preamble, a header and an acknowledgement: up to 50 ms.
    MeshDuration overhead;
    // The most rounds of the token in a second: up to 200, and at least one in each `keep_alive`.
    uint32_t rounds_per_second;
    // The bytes that a member may send in a turn: 100 to 65,535. A datagram that goes beyond them is paid for by later
    // turns. Handshakes, probes and keep-alives are paid for too, but never held back.
    uint32_t turn_bytes;
    // The session's share of the air: 1 to 100. Rounds slow down to keep to it, as far as one in each `keep_alive`, and
    // then turns shrink.
    uint32_t airtime_percent;
    // Whether the radio listens before it sends. If not, whatever is sent out of turn first waits a random time.
    bool senses_carrier;
    // Whether messages wait for the turn. If not, they leave sooner and take more of the air.
    bool messages_wait;
} MeshMedium;

// Takes the next bytes of a recording, at most 64. With a `len` of 0, it makes what it has taken outlast a crash. It returns false
// if it cannot, which ends the recording but not the session. It runs inside a call on the session, and must not call the library.
typedef bool (*MeshSink)(void *context,
                         const uint8_t *bytes,
                         size_t len);

// One member of the session.
typedef struct MeshMember {
    // `sizeof(MeshMember)`.
    uint32_t size;
    // Its seat: a number below `MeshLimits.members`, for indexing the game's own tables.
    uint32_t slot;
    // Its id.
    MeshPeerId id;
    // What it says about itself: a name, a colour.
    struct MeshBytes profile;
    // Whether it can be counted on right now.
    MeshPresence presence;
    // Its place in the line of succession.
    MeshHostPreference host_preference;
} MeshMember;

// One key of the shared table, with its value. This never grows.
typedef struct MeshKeyValue {
    // The key, as text.
    struct MeshBytes key;
    // Its confirmed value.
    struct MeshBytes value;
} MeshKeyValue;

// One step of a transaction. Zero the fields that its kind does not name. It keeps its size.
typedef struct MeshStep {
    // What it does.
    MeshStepKind kind;
    // A key in the shared table, as text.
    struct MeshBytes key;
    // The key's value.
    struct MeshBytes value;
    // Which entity.
    MeshEntityId entity;
    // Who gets it.
    MeshPeerId member;
    // A new entity.
    const struct MeshSpawn *spawn;
    // Zero. Later kinds of step may give it a meaning.
    uint8_t reserved[16];
} MeshStep;

// What a world client is built from. Set `application`, `id`, and `security` or `key`; elsewhere zero or
// null is the default.
typedef struct MeshClientSettings {
    // `sizeof(MeshClientSettings)`.
    uint32_t size;
    // How links are protected.
    MeshSecurity security;
    // Who this client is.
    MeshClientId id;
    // The same text as the server's.
    struct MeshBytes application;
    // With `MESH_SECURITY_KEY`, this client's own 32 bytes, from the game's login service.
    struct MeshBytes key;
    // Capacities. The default is `mesh_limits_world`.
    const struct MeshLimits *limits;
    // How patient to be with silence. The default is `mesh_timing_world`.
    const struct MeshTiming *timing;
    // How other entities are shown.
    const struct MeshViewing *viewing;
    // For mixed-phase delivery: the most bytes a second of updates that go straight to viewers, such as
    // 32,000. With zero, this client takes no part. Anything else is `MESH_STATUS_UNSUPPORTED` unless the
    // library was built with that feature.
    uint32_t uplink;
    // The 32 random bytes that this device keeps as its identity, or empty. With one, every link proves an identity at
    // both ends and is sealed. All peers must choose alike, and `identities` must be at least 1.
    struct MeshBytes identity;
} MeshClientSettings;

// What a world client tells its game. Fields that its kind does not name are zero. A game that reads slowly
// may never hear of an entity that came and went.
typedef struct MeshClientEvent {
    // `sizeof(MeshClientEvent)`.
    uint32_t size;
    // What it says.
    MeshClientEventKind kind;
    // Which entity.
    MeshEntityId entity;
    // With `has_owner`: whose character it is.
    MeshClientId owner;
    // With `has_previous`: whose character it was.
    MeshClientId previous;
    // With `has_from`: which client sent the message.
    MeshClientId from;
    // The client that it is about.
    MeshClientId client;
    // The message.
    struct MeshBytes bytes;
    // What the server's game accepted this client with.
    struct MeshBytes welcome;
    // What this client was rejected or kicked with, or what an entity is.
    struct MeshBytes data;
    // Which group.
    uint32_t group;
    // How the message travelled.
    MeshChannel channel;
    // On which channel of that kind.
    uint32_t channel_number;
    // Why this client left.
    MeshLeaveReason leave_reason;
    // Why the join failed.
    MeshJoinFailure join_failure;
    // With `MESH_JOIN_FAILURE_TOO_SMALL`: which limit.
    MeshLimit limit;
    // Whether the entity is a client's character, and not one of the server's own.
    bool has_owner;
    // Whether it was a client's character.
    bool has_previous;
    // Whether the message is from a client, and not from the server.
    bool has_from;
    // Which component.
    uint64_t component;
    // The component's value.
    struct MeshBytes value;
} MeshClientEvent;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Makes an address of up to 16 bytes in the platform's own terms.
MeshStatus mesh_address_opaque(struct MeshBytes bytes,
                               struct MeshAddress *address);

// Reads an address such as `192.0.2.1:7777` or `[fe80::1%2]:7777`. It looks up no names.
MeshStatus mesh_address_parse(struct MeshBytes text,
                              struct MeshAddress *address);

// Writes an address as `mesh_address_parse` reads it, or an opaque one in hexadecimal, and then a zero. `len`,
// which may be null, gets its length without the zero.
MeshStatus mesh_address_format(const struct MeshAddress *address,
                               char *text,
                               size_t capacity,
                               size_t *len);

// Reads an opaque address as `mesh_address_format` writes it: two hexadecimal digits for each byte.
MeshStatus mesh_address_parse_opaque(struct MeshBytes text,
                                     struct MeshAddress *address);

// Limits for desktops and consoles: 16 members, 256 entities and 16 kB messages.
MeshStatus mesh_limits_default(struct MeshLimits *limits);

// Limits for action games: the default ones with 512 entities, and with components, transient entities, attachment,
// transactions, commands, locks, ordered messages, blobs and rewind.
MeshStatus mesh_limits_game(struct MeshLimits *limits);

// Limits for games among strangers: the default ones with public rooms, and with 1,024 bans and invitations. For a
// library without identities, set `identities` to 0.
MeshStatus mesh_limits_public(struct MeshLimits *limits);

// Limits for handheld consoles: 8 members, 128 entities, 64 keys, 2 channels and 1 kB messages.
MeshStatus mesh_limits_handheld(struct MeshLimits *limits);

// Limits for microcontrollers: 8 members and 32 entities.
MeshStatus mesh_limits_small(struct MeshLimits *limits);

// Limits for microcontrollers that share a channel: the small ones with 250-byte datagrams, as on ESP-NOW, and with
// `medium_bytes`. Lower that for a radio that carries less.
MeshStatus mesh_limits_radio(struct MeshLimits *limits);

// Limits for small radios: 4 members, 8 entities and 250-byte datagrams.
MeshStatus mesh_limits_tiny(struct MeshLimits *limits);

// Checks every limit against its range. With `MESH_STATUS_BAD_LIMIT`, `bad` describes the first that is
// out of it. `bad` may be null.
MeshStatus mesh_limits_check(const struct MeshLimits *limits,
                             struct MeshBadLimit *bad);

// The name of a limit's field. The text is never null, ends in a zero and lasts for ever.
const char *mesh_limit_name(MeshLimit limit);

// A pose as it is seen from `parent`: where to put an entity on that parent, so that it gets on with no jump.
MeshStatus mesh_pose_relative_to(const struct MeshPose *pose,
                                 const struct MeshPose *parent,
                                 struct MeshPose *relative);

// Where a pose is, if it is `relative` to `parent`.
MeshStatus mesh_pose_on(const struct MeshPose *relative,
                        const struct MeshPose *parent,
                        struct MeshPose *pose);

// Makes the motion that carries on from a pose, as an entity's new owner does.
MeshStatus mesh_motion_from_pose(const struct MeshPose *pose,
                                 struct MeshMotion *motion);

// A status in words. The text is never null, ends in a zero and lasts for ever.
const char *mesh_status_message(MeshStatus status);

// The library's version, such as "0.2.0". The text ends in a zero and lasts for ever.
const char *mesh_version(void);

// Timing for wired networks and the internet: a silent host is replaced in about 0.6 s.
MeshStatus mesh_timing_default(struct MeshTiming *timing);

// Timing for Wi-Fi, whose scans and retries cause gaps of a few hundred milliseconds.
MeshStatus mesh_timing_wifi(struct MeshTiming *timing);

// Timing for battery power: an idle link carries one datagram each way every two seconds.
MeshStatus mesh_timing_low_power(struct MeshTiming *timing);

// Second order, within 0.1 and 3 degrees, to a precision of 0.01, with a heartbeat each second.
MeshStatus mesh_tuning_default(struct MeshTuning *tuning);

// Checks every value of a tuning against its range.
MeshStatus mesh_tuning_check(const struct MeshTuning *tuning);

// Extrapolation with a blend of 100 ms.
MeshStatus mesh_viewing_default(struct MeshViewing *viewing);

// Interpolation with a margin of 50 ms, which covers one round of the token.
MeshStatus mesh_viewing_interpolate(struct MeshViewing *viewing);

// The public half of an identity, whose `secret` is 32 random bytes that the device keeps.
MeshStatus mesh_identity_public(struct MeshBytes secret,
                                struct MeshPublicIdentity *identity);

// Writes 64 hexadecimal digits, in the way of `mesh_address_format`.
MeshStatus mesh_identity_format(const struct MeshPublicIdentity *identity,
                                char *text,
                                size_t capacity,
                                size_t *len);

// Reads those digits, whatever their letter case, spaces and hyphens.
MeshStatus mesh_identity_parse(struct MeshBytes text,
                               struct MeshPublicIdentity *identity);

// Writes a short form for people to compare, such as `7f3a-91c2-0b4e-55d8-a0c1`, in the way of
// `mesh_address_format`.
MeshStatus mesh_identity_fingerprint(const struct MeshPublicIdentity *identity,
                                     char *text,
                                     size_t capacity,
                                     size_t *len);

// The identity of this peer, of a member, or of a joiner that the game is asked about; or `MESH_STATUS_NONE`.
MeshStatus mesh_session_identity_of(const struct MeshSession *session,
                                    MeshPeerId peer,
                                    struct MeshPublicIdentity *identity);

// Has each later join go only to a host of this identity, or to a successor that it names meanwhile. Null takes
// any host again.
MeshStatus mesh_session_insist_on(struct MeshSession *session,
                                  const struct MeshPublicIdentity *host);

// Has each later join go only to a server of this identity. Null takes any server again.
MeshStatus mesh_world_client_insist_on(struct MeshWorldClient *client,
                                       const struct MeshPublicIdentity *server);

// The identity that the server has proven, or `MESH_STATUS_NONE`.
MeshStatus mesh_world_client_server_identity(const struct MeshWorldClient *client,
                                             struct MeshPublicIdentity *identity);

// The identity that a client or a joiner has proven, or `MESH_STATUS_NONE`. Which identity may have which id is
// for the game to check.
MeshStatus mesh_world_server_identity_of(const struct MeshWorldServer *server,
                                         MeshClientId client,
                                         struct MeshPublicIdentity *identity);

// As host: bans a member's identity, and removes the member, which gets `reason` as from `mesh_session_kick_with`.
MeshStatus mesh_session_ban(struct MeshSession *session,
                            MeshPeerId member,
                            struct MeshBytes reason,
                            MeshWriteId *write);

// As host: bans or invites an identity, whether it is here or not, or takes it off the list.
MeshStatus mesh_session_set_standing(struct MeshSession *session,
                                     const struct MeshPublicIdentity *identity,
                                     MeshStanding standing,
                                     MeshWriteId *write);

// What the list says of an identity.
MeshStatus mesh_session_standing(const struct MeshSession *session,
                                 const struct MeshPublicIdentity *identity,
                                 MeshStanding *standing);

// The whole list. A game that wants its bans to outlast the session stores it.
MeshStatus mesh_session_standings(const struct MeshSession *session,
                                  struct MeshListedIdentity *rows,
                                  size_t capacity,
                                  size_t *count);

// As host: lets in only the invited, or anyone again. Members stay.
MeshStatus mesh_session_set_invite_only(struct MeshSession *session,
                                        bool is_on,
                                        MeshWriteId *write);

// Whether only the invited may join.
MeshStatus mesh_session_is_invite_only(const struct MeshSession *session,
                                       bool *is_on);

// Has `hook` told of each step of a join, an election, a merge or a change of path, on every machine; null stops that.
// The words may change with any release. `MESH_STATUS_UNSUPPORTED` if the library was built without `MESH_LOG`, or is part
// of a Rust program that has a logger of its own.
MeshStatus mesh_set_log_hook(MeshLogHook hook);

// Admits a client that has asked. It gets `welcome`, of up to `profile_bytes`, and can at once be given a
// character, sent to and put in groups.
MeshStatus mesh_world_server_accept(struct MeshWorldServer *server,
                                    MeshClientId client,
                                    struct MeshBytes welcome);

// Refuses a client that has asked. It gets `data`.
MeshStatus mesh_world_server_reject(struct MeshWorldServer *server,
                                    MeshClientId client,
                                    struct MeshBytes data);

// Removes a client, which gets `data`. It may ask to join again.
MeshStatus mesh_world_server_kick(struct MeshWorldServer *server,
                                  MeshClientId client,
                                  struct MeshBytes data);

// Closes the world for good. Reliable messages first get up to 3 s to arrive. Keep driving the server until it is
// idle.
MeshStatus mesh_world_server_close(struct MeshWorldServer *server);

// Whether no client has a link, not even one that is being screened or told that it is out.
MeshStatus mesh_world_server_is_idle(const struct MeshWorldServer *server,
                                     bool *is_idle);

// Lists every client that has been accepted and has not left.
MeshStatus mesh_world_server_clients(const struct MeshWorldServer *server,
                                     MeshClientId *clients,
                                     size_t capacity,
                                     size_t *count);

// How the link to a client is doing.
MeshStatus mesh_world_server_peer_stats(const struct MeshWorldServer *server,
                                        MeshClientId client,
                                        struct MeshPeerStats *stats);

// Creates an empty group under a number of the game's choosing, unless it exists.
MeshStatus mesh_world_server_create_group(struct MeshWorldServer *server,
                                          uint32_t group);

// Deletes a group.
MeshStatus mesh_world_server_delete_group(struct MeshWorldServer *server,
                                          uint32_t group);

// Adds a client to a group. Members see each other's characters at any distance, and learn each other's addresses.
MeshStatus mesh_world_server_add_to_group(struct MeshWorldServer *server,
                                          uint32_t group,
                                          MeshClientId client);

// Takes a client out of a group, if it is in it.
MeshStatus mesh_world_server_remove_from_group(struct MeshWorldServer *server,
                                               uint32_t group,
                                               MeshClientId client);

// Lists the groups that a client is in.
MeshStatus mesh_world_server_groups_of(const struct MeshWorldServer *server,
                                       MeshClientId client,
                                       uint32_t *groups,
                                       size_t capacity,
                                       size_t *count);

// Lists a group's members.
MeshStatus mesh_world_server_group(const struct MeshWorldServer *server,
                                   uint32_t group,
                                   MeshClientId *members,
                                   size_t capacity,
                                   size_t *count);

// The bytes of memory that a server needs for these settings.
MeshStatus mesh_world_server_memory(const struct MeshServerSettings *settings,
                                    size_t *bytes);

// The length of a buffer that holds any event under these limits, or under a world's default ones if null.
MeshStatus mesh_world_server_event_bytes(const struct MeshLimits *limits,
                                         size_t *bytes);

// Builds a server in `memory`, which is aligned to `MESH_ALIGNMENT` and need not be cleared. It listens at once,
// and never allocates.
MeshStatus mesh_world_server_new_in(void *memory,
                                    size_t len,
                                    const struct MeshServerSettings *settings,
                                    const struct MeshSeed *seed,
                                    MeshInstant now,
                                    struct MeshWorldServer **server);

// Ends a server and wipes its memory, keys and all, which is then the engine's again.
MeshStatus mesh_world_server_drop(struct MeshWorldServer *server);

// As `mesh_session_handle`.
MeshStatus mesh_world_server_handle(struct MeshWorldServer *server,
                                    MeshInstant now,
                                    const struct MeshInput *input);

// As `mesh_session_poll_command`.
MeshStatus mesh_world_server_poll_command(struct MeshWorldServer *server,
                                          MeshInstant now,
                                          uint8_t *packet,
                                          size_t capacity,
                                          struct MeshCommand *command);

// As `mesh_session_hop_limit`.
MeshStatus mesh_world_server_hop_limit(const struct MeshWorldServer *server,
                                       uint32_t *hops);

// The length of the largest datagram that the server sends or takes.
MeshStatus mesh_world_server_datagram_bytes(const struct MeshWorldServer *server,
                                            size_t *bytes);

// As `mesh_session_next_event`. Clients take turns, so one that floods delays no other.
MeshStatus mesh_world_server_next_event(struct MeshWorldServer *server,
                                        uint8_t *buffer,
                                        size_t capacity,
                                        struct MeshServerEvent *event);

// The limits in force.
MeshStatus mesh_world_server_limits(const struct MeshWorldServer *server,
                                    struct MeshLimits *limits);

// The time that the server and its clients share. It starts when the server is built.
MeshStatus mesh_world_server_time(const struct MeshWorldServer *server,
                                  MeshSessionTime *time);

// How the server's way out to the network is doing.
MeshStatus mesh_world_server_uplink_stats(const struct MeshWorldServer *server,
                                          struct MeshUplinkStats *stats);

// Totals over the server's life, with the counts of bad datagrams.
MeshStatus mesh_world_server_stats(const struct MeshWorldServer *server,
                                   struct MeshStats *stats);

// Spawns an entity of the server's own. `entity` may be null.
MeshStatus mesh_world_server_spawn(struct MeshWorldServer *server,
                                   const struct MeshSpawn *spawn,
                                   MeshEntityId *entity);

// Spawns a client's character. When the client leaves, one with `MESH_TENURE_OWNER` goes too, and one with
// `MESH_TENURE_SESSION` passes to the server. `entity` may be null.
MeshStatus mesh_world_server_spawn_character(struct MeshWorldServer *server,
                                             MeshClientId client,
                                             const struct MeshSpawn *spawn,
                                             MeshEntityId *entity);

// Removes an entity, whoever owns it.
MeshStatus mesh_world_server_despawn(struct MeshWorldServer *server,
                                     MeshEntityId entity);

// Makes an entity the character of a client that has none. From now on, updates from its former owner are ignored.
MeshStatus mesh_world_server_give(struct MeshWorldServer *server,
                                  MeshEntityId entity,
                                  MeshClientId client);

// Makes an entity the server's own.
MeshStatus mesh_world_server_claim(struct MeshWorldServer *server,
                                   MeshEntityId entity);

// Reports where one of the server's own entities is now. Call it every tick: an update is sent only when the
// viewers' guess has gone wrong.
MeshStatus mesh_world_server_move_entity(struct MeshWorldServer *server,
                                         MeshEntityId entity,
                                         const struct MeshMotion *motion);

// Puts any entity somewhere, so that viewers snap to it. A client that owns it gets
// `MESH_CLIENT_EVENT_KIND_PLACED`.
MeshStatus mesh_world_server_teleport(struct MeshWorldServer *server,
                                      MeshEntityId entity,
                                      const struct MeshMotion *motion);

// A client's character, or `MESH_STATUS_NONE`.
MeshStatus mesh_world_server_character(const struct MeshWorldServer *server,
                                       MeshClientId client,
                                       MeshEntityId *character);

// Lists every entity but the transient ones.
MeshStatus mesh_world_server_entities(const struct MeshWorldServer *server,
                                      MeshEntityId *entities,
                                      size_t capacity,
                                      size_t *count);

// What an entity is, and whose.
MeshStatus mesh_world_server_entity(const struct MeshWorldServer *server,
                                    MeshEntityId id,
                                    struct MeshWorldEntity *entity);

// Where an entity is now.
MeshStatus mesh_world_server_pose(const struct MeshWorldServer *server,
                                  MeshEntityId entity,
                                  struct MeshPose *pose);

// Lists every entity, transient ones last, with where it is now.
MeshStatus mesh_world_server_poses(const struct MeshWorldServer *server,
                                   struct MeshEntityPose *poses,
                                   size_t capacity,
                                   size_t *count);

// An entity's last update as it was sent, and its `age`, which may be null.
MeshStatus mesh_world_server_last_update(const struct MeshWorldServer *server,
                                         MeshEntityId entity,
                                         struct MeshPose *pose,
                                         MeshDuration *age);

// Writes one component of any entity. One that the server writes on a client's character is the server's from then
// on. This needs `components`.
MeshStatus mesh_world_server_set_component(struct MeshWorldServer *server,
                                           MeshEntityId entity,
                                           uint32_t component,
                                           struct MeshBytes bytes);

// An entity's component; `MESH_STATUS_NONE` unless it has been written.
MeshStatus mesh_world_server_component(const struct MeshWorldServer *server,
                                       MeshEntityId entity,
                                       uint32_t component,
                                       struct MeshBytes *bytes);

// Spawns a transient entity for the clients that see `source`, such as the gun that fires it. `entity` may be
// null. This needs `transients`.
MeshStatus mesh_world_server_spawn_transient(struct MeshWorldServer *server,
                                             MeshEntityId source,
                                             const struct MeshSpawn *spawn,
                                             MeshDuration lifetime,
                                             MeshEntityId *entity);

// Ends a transient entity of the server's own before its time.
MeshStatus mesh_world_server_end_transient(struct MeshWorldServer *server,
                                           MeshEntityId entity);

// Lists every transient entity, the clients' included.
MeshStatus mesh_world_server_transients(const struct MeshWorldServer *server,
                                        MeshEntityId *entities,
                                        size_t capacity,
                                        size_t *count);

// Reports where one of the server's own entities is on `parent`, in that one's frame. This needs `attachments`.
MeshStatus mesh_world_server_move_on(struct MeshWorldServer *server,
                                     MeshEntityId entity,
                                     MeshEntityId parent,
                                     const struct MeshMotion *motion);

// The entity that this one is on, or `MESH_STATUS_NONE`.
MeshStatus mesh_world_server_parent(const struct MeshWorldServer *server,
                                    MeshEntityId entity,
                                    MeshEntityId *parent);

// Where an entity was at a moment. Give it a client's view time to judge that client's shot. This needs `rewind`.
MeshStatus mesh_world_server_pose_at(const struct MeshWorldServer *server,
                                     MeshEntityId entity,
                                     MeshSessionTime time,
                                     struct MeshPose *pose);

// Copies a message into the queue for one client.
MeshStatus mesh_world_server_send(struct MeshWorldServer *server,
                                  MeshClientId client,
                                  MeshChannel channel,
                                  uint32_t channel_number,
                                  struct MeshBytes bytes);

// Queues a message for all of an audience that have room. The others are listed in `missed`. Unlike other lists,
// one that does not fit is no error, and `count` may be null.
MeshStatus mesh_world_server_broadcast(struct MeshWorldServer *server,
                                       MeshAudience audience,
                                       uint64_t whom,
                                       MeshChannel channel,
                                       uint32_t channel_number,
                                       struct MeshBytes bytes,
                                       MeshClientId *missed,
                                       size_t capacity,
                                       size_t *count);

// The longest message on a kind of channel.
MeshStatus mesh_world_server_max_message_bytes(const struct MeshWorldServer *server,
                                               MeshChannel channel,
                                               size_t *bytes);

// Settings for 1,000 clients that see 50 units far, at 20 Hz and up to 32 kB a second.
MeshStatus mesh_server_settings_default(struct MeshServerSettings *settings);

// With `custom_rule`, call this every tick. Each client's turn comes five times a second, and `sees` is then asked
// about every entity within the view radius and every character in its groups, but not about its own.
MeshStatus mesh_world_server_review(struct MeshWorldServer *server,
                                    MeshSightRule sees,
                                    void *context);

// Applies that rule now for every client near one entity, so that a broadcast in this tick reaches those who are
// to see it.
MeshStatus mesh_world_server_review_near(struct MeshWorldServer *server,
                                         MeshEntityId entity,
                                         MeshSightRule sees,
                                         void *context);

// Has a client look from `eye`, which is x, y and z, as a spectator does; or with null from its character again.
MeshStatus mesh_world_server_look_from(struct MeshWorldServer *server,
                                       MeshClientId client,
                                       const float *eye);

// Lists the entities that a client is shown, its own character included.
MeshStatus mesh_world_server_seen_by(const struct MeshWorldServer *server,
                                     MeshClientId client,
                                     MeshEntityId *entities,
                                     size_t capacity,
                                     size_t *count);

// Lists the clients that are shown an entity, its owner included.
MeshStatus mesh_world_server_viewers(const struct MeshWorldServer *server,
                                     MeshEntityId entity,
                                     MeshClientId *clients,
                                     size_t capacity,
                                     size_t *count);

// Offers a blob of up to 1 GiB. `about` says what it is, in up to `profile_bytes`. For each receiver that accepts, this peer
// gets `MESH_EVENT_KIND_BLOB_WANTED` whenever there is room for more. This needs `blobs`.
MeshStatus mesh_session_offer_blob(struct MeshSession *session,
                                   MeshTo to,
                                   uint64_t whom,
                                   size_t len,
                                   struct MeshBytes about,
                                   MeshBlobId *blob);

// Hands over the `bytes` that lie at `offset` in a blob that this peer has offered. Only what is wanted is copied, so the
// whole blob may be passed, at offset 0.
MeshStatus mesh_session_supply_blob(struct MeshSession *session,
                                    MeshBlobId blob,
                                    size_t offset,
                                    struct MeshBytes bytes);

// Accepts a blob from `offset` on: 0 for all of it, or as much as this peer kept of an earlier transfer.
MeshStatus mesh_session_accept_blob(struct MeshSession *session,
                                    MeshBlobId blob,
                                    size_t offset);

// Refuses an offer, or gives up a blob at either end. As its sender, this does so for every receiver.
MeshStatus mesh_session_cancel_blob(struct MeshSession *session,
                                    MeshBlobId blob);

// Lists the transfers whose end the game has not been told of, with their progress.
MeshStatus mesh_session_blobs(const struct MeshSession *session,
                              struct MeshBlob *blobs,
                              size_t capacity,
                              size_t *count);

// The bytes of memory that a session needs for these limits, or for the default ones if null.
MeshStatus mesh_session_memory(const struct MeshLimits *limits,
                               size_t *bytes);

// The length of a buffer that holds any event under these limits, or under the default ones if null.
MeshStatus mesh_session_event_bytes(const struct MeshLimits *limits,
                                    size_t *bytes);

// Builds an idle session in `memory`, which is aligned to `MESH_ALIGNMENT` and need not be cleared. It
// never allocates, then or later. Founding, joining, adding a participant or gathering starts it.
MeshStatus mesh_session_new_in(void *memory,
                               size_t len,
                               const struct MeshSettings *settings,
                               const struct MeshSeed *seed,
                               MeshInstant now,
                               struct MeshSession **session);

// Ends a session and wipes its memory, keys and all, which is then the engine's again. Unless it has
// left first, the others take it to have crashed.
MeshStatus mesh_session_drop(struct MeshSession *session);

// Takes an input, and moves the session's time to `now`. Bad datagrams are counted, and are no error.
MeshStatus mesh_session_handle(struct MeshSession *session,
                               MeshInstant now,
                               const struct MeshInput *input);

// Moves the session's time to `now`, and writes the next datagram into `packet`, which must hold
// `datagram_bytes`. Call it until the command is to sleep.
MeshStatus mesh_session_poll_command(struct MeshSession *session,
                                     MeshInstant now,
                                     uint8_t *packet,
                                     size_t capacity,
                                     struct MeshCommand *command);

// The IP time to live for the datagram that `mesh_session_poll_command` has just written, if it is only meant to open
// this device's own router; otherwise `MESH_STATUS_NONE`. An engine may ignore this, but then some pairs of home
// routers stay closed.
MeshStatus mesh_session_hop_limit(const struct MeshSession *session,
                                  uint32_t *hops);

// The length of the largest datagram that the session sends or takes.
MeshStatus mesh_session_datagram_bytes(const struct MeshSession *session,
                                       size_t *bytes);

// The next event, or `MESH_STATUS_NONE` when the game has been told everything. Read until then in each frame. The
// event's bytes lie in `buffer`, so the game may pass them straight to another call. A buffer below
// `mesh_session_event_bytes` is refused from the first call on, and not only when a long event comes.
MeshStatus mesh_session_next_event(struct MeshSession *session,
                                   uint8_t *buffer,
                                   size_t capacity,
                                   struct MeshEvent *event);

// As `mesh_session_next_event`, but it takes any buffer that this event fits. Otherwise the event and all behind it stay
// queued, so tell `MESH_STATUS_BUFFER_TOO_SMALL` from `MESH_STATUS_NONE`.
MeshStatus mesh_session_poll_event(struct MeshSession *session,
                                   uint8_t *buffer,
                                   size_t capacity,
                                   struct MeshEvent *event);

// Spawns an entity. Its id can be moved and sampled at once; the other members see it when the spawn is
// confirmed, or else this one gets `MESH_EVENT_KIND_SPAWN_FAILED`. `entity` may be null.
MeshStatus mesh_session_spawn(struct MeshSession *session,
                              const struct MeshSpawn *spawn,
                              MeshEntityId *entity);

// Reports where an entity that this member owns is now. Call it in every frame: an update is sent only when
// the viewers' guess has gone wrong.
MeshStatus mesh_session_move_entity(struct MeshSession *session,
                                    MeshEntityId entity,
                                    const struct MeshMotion *motion);

// Moves an entity so that viewers snap to the new place. It is at rest there, unless it is given a velocity.
MeshStatus mesh_session_teleport(struct MeshSession *session,
                                 MeshEntityId entity,
                                 const struct MeshMotion *motion);

// Removes an entity, as its owner or as host.
MeshStatus mesh_session_despawn(struct MeshSession *session,
                                MeshEntityId entity,
                                MeshWriteId *write);

// Gives an entity to another member. Go on moving it until its owner has changed. It conflicts for an entity
// that belongs to the host role.
MeshStatus mesh_session_give(struct MeshSession *session,
                             MeshEntityId entity,
                             MeshPeerId to,
                             MeshWriteId *write);

// Takes an entity from its owner. Of several members that claim it from the same owner, exactly one is
// confirmed. Carry on from its pose, and viewers see no jump.
MeshStatus mesh_session_claim(struct MeshSession *session,
                              MeshEntityId entity,
                              MeshWriteId *write);

// Lists every entity but the transient ones.
MeshStatus mesh_session_entities(const struct MeshSession *session,
                                 MeshEntityId *entities,
                                 size_t capacity,
                                 size_t *count);

// What an entity is, and whose.
MeshStatus mesh_session_entity(const struct MeshSession *session,
                               MeshEntityId id,
                               struct MeshEntity *entity);

// Where to show an entity now; `MESH_STATUS_NONE` until its first update has arrived.
MeshStatus mesh_session_pose(const struct MeshSession *session,
                             MeshEntityId entity,
                             struct MeshPose *pose);

// Lists every entity that has a pose, transient ones last, with where to show it now.
MeshStatus mesh_session_poses(const struct MeshSession *session,
                              struct MeshEntityPose *poses,
                              size_t capacity,
                              size_t *count);

// An entity's last update as it was sent, and its `age`, for a physics engine to extrapolate in its own way;
// `MESH_STATUS_NONE` until there is one. `age` may be null.
MeshStatus mesh_session_last_update(const struct MeshSession *session,
                                    MeshEntityId entity,
                                    struct MeshPose *pose,
                                    MeshDuration *age);

// Changes how other members' entities are shown.
MeshStatus mesh_session_set_viewing(struct MeshSession *session,
                                    const struct MeshViewing *viewing);

// How far behind session time other members' entities are shown; zero when extrapolating.
MeshStatus mesh_session_view_delay(const struct MeshSession *session,
                                   MeshDuration *delay);

// Writes one component of an entity that this member owns. It is sent when it differs from the last, reaches late joiners,
// and stays through any change of owner or host. This needs `components`.
MeshStatus mesh_session_set_component(struct MeshSession *session,
                                      MeshEntityId entity,
                                      uint32_t component,
                                      struct MeshBytes bytes);

// An entity's component; `MESH_STATUS_NONE` unless it has been written and has arrived.
MeshStatus mesh_session_component(const struct MeshSession *session,
                                  MeshEntityId entity,
                                  uint32_t component,
                                  struct MeshBytes *bytes);

// Spawns an entity that needs no agreement, such as a shot, for a `lifetime` of up to 60 s. Viewers extrapolate it throughout.
// The calls that move, describe and sample an entity take its id too. `entity` may be null. This needs `transients`.
MeshStatus mesh_session_spawn_transient(struct MeshSession *session,
                                        const struct MeshSpawn *spawn,
                                        MeshDuration lifetime,
                                        MeshEntityId *entity);

// Ends a transient entity of this member's before its time.
MeshStatus mesh_session_end_transient(struct MeshSession *session,
                                      MeshEntityId entity);

// Lists every transient entity that is to be drawn now.
MeshStatus mesh_session_transients(const struct MeshSession *session,
                                   MeshEntityId *entities,
                                   size_t capacity,
                                   size_t *count);

// Reports where an entity that this member owns is on `parent`, in that one's frame. It is carried along until it is
// moved in another way, or the parent ends. See `mesh_pose_relative_to`. This needs `attachments`.
MeshStatus mesh_session_move_on(struct MeshSession *session,
                                MeshEntityId entity,
                                MeshEntityId parent,
                                const struct MeshMotion *motion);

// The entity that this one is on, or `MESH_STATUS_NONE`.
MeshStatus mesh_session_parent(const struct MeshSession *session,
                               MeshEntityId entity,
                               MeshEntityId *parent);

// Where an entity was at a moment, such as another member's view time; `MESH_STATUS_FORGOTTEN` beyond the updates that
// are kept. This needs `rewind`.
MeshStatus mesh_session_pose_at(const struct MeshSession *session,
                                MeshEntityId entity,
                                MeshSessionTime time,
                                struct MeshPose *pose);

// The moment at which other members' entities are shown now. Send it with a shot.
MeshStatus mesh_session_view_time(const struct MeshSession *session,
                                  MeshSessionTime *time);

// Locks an entity or unlocks it, as its owner or as host. Nobody can claim a locked entity, but its owner can give it.
// This needs `locks`.
MeshStatus mesh_session_set_locked(struct MeshSession *session,
                                   MeshEntityId entity,
                                   bool locked,
                                   MeshWriteId *write);

// Whether an entity's lock has been confirmed.
MeshStatus mesh_session_is_locked(const struct MeshSession *session,
                                  MeshEntityId entity,
                                  bool *locked);

// Asks the owner for a locked entity, or takes one that is not. This ends in `MESH_EVENT_KIND_OWNER_CHANGED` or
// `MESH_EVENT_KIND_REQUEST_DECLINED`, and needs `locks`.
MeshStatus mesh_session_request_entity(struct MeshSession *session,
                                       MeshEntityId entity);

// Turns down a member's request for an entity, as its owner or as host.
MeshStatus mesh_session_decline_request(struct MeshSession *session,
                                        MeshEntityId entity,
                                        MeshPeerId member,
                                        MeshWriteId *write);

// Wi-Fi and wired networks.
MeshStatus mesh_medium_lan(struct MeshMedium *medium);

// ESP-NOW at 1 Mbit/s.
MeshStatus mesh_medium_esp_now(struct MeshMedium *medium);

// IEEE 802.15.4 at 250 kbit/s.
MeshStatus mesh_medium_ieee_802_15_4(struct MeshMedium *medium);

// A radio of 250 kbit/s with no carrier sense and no retries.
MeshStatus mesh_medium_raw(struct MeshMedium *medium);

// From now on, sends what is meant for all members once, to an `address` that they all listen on: turns, motion,
// keep-alives, the log and messages to all. Members that do not call this, or do not hear it, are served over their
// links as before. Hand in a broadcast with the same `address` as its sender's other datagrams.
//
// Under `MESH_PACING_TOKEN`, a member then sends only in its turn. It needs `medium_bytes`, which is zero in the small
// and the tiny limits.
MeshStatus mesh_session_use_broadcast(struct MeshSession *session,
                                      const struct MeshAddress *address);

// Describes the channel of `mesh_session_use_broadcast`, and sets how the ring uses it. It may be changed at any time,
// and needs `medium_bytes`.
//
// A session starts with `mesh_medium_ieee_802_15_4` if its datagrams have up to 127 bytes, with `mesh_medium_esp_now`
// up to 250, and otherwise with `mesh_medium_lan`.
MeshStatus mesh_session_set_medium(struct MeshSession *session,
                                   const struct MeshMedium *medium);

// Whether this peer is neither in a session nor on its way into one.
MeshStatus mesh_session_is_idle(const struct MeshSession *session,
                                bool *is_idle);

// Founds a session under this peer's limits and rules, with this peer as host.
MeshStatus mesh_session_found(struct MeshSession *session);

// Joins the session of any member at `address`. The host's game sees `data`, of up to `profile_bytes`, if
// it screens joiners. This ends in `MESH_EVENT_KIND_JOINED` or `MESH_EVENT_KIND_JOIN_FAILED`.
MeshStatus mesh_session_join(struct MeshSession *session,
                             const struct MeshAddress *address,
                             struct MeshBytes data);

// Adds a peer from a matchmaking list, with no host agreed. Call it for each; the list may include this
// peer. The one that has been running longest founds the session and the others join it. With no answer
// from anyone in 30 s, the join fails.
MeshStatus mesh_session_add_participant(struct MeshSession *session,
                                        const struct MeshAddress *address);

// Restarts this peer's age, so that time spent playing alone does not make it host. Call it just before
// entering a lobby; it is refused once this peer has met another.
MeshStatus mesh_session_reset_host_calculation(struct MeshSession *session);

// Finds or founds the session of `lobby` on the local network, by beacons to `local_network`. Devices with the
// same application, key and lobby end up in one session. All must listen on the port in `local_network`.
MeshStatus mesh_session_gather(struct MeshSession *session,
                               struct MeshBytes lobby,
                               const struct MeshAddress *local_network);

// Asks `local_network` for listed sessions twice a second. Each answer is a `MESH_EVENT_KIND_SESSION_FOUND`.
MeshStatus mesh_session_search(struct MeshSession *session,
                               const struct MeshAddress *local_network);

// Ends a search.
MeshStatus mesh_session_stop_search(struct MeshSession *session);

// Leaves the session, or gives up joining one. Keep driving it until it is idle and sleeps. A host hands
// over at once. Reliable messages and writes are first given time to arrive, until none has for 5 s.
MeshStatus mesh_session_leave(struct MeshSession *session);

// Says that this member may be silent for up to `duration`, at most 18 hours, as when it loads a level. It
// hands over the host role and keeps its seat. Drive the session for a round trip more, so that the others
// hear of it.
MeshStatus mesh_session_away(struct MeshSession *session,
                             MeshDuration duration);

// Ends an absence before its time is up.
MeshStatus mesh_session_back(struct MeshSession *session);

// As host: lets a joiner go on, with a `welcome` of up to `profile_bytes`. It waits 30 s for an answer.
MeshStatus mesh_session_accept(struct MeshSession *session,
                               MeshPeerId peer,
                               struct MeshBytes welcome);

// As host: refuses a joiner, which gets `data` of up to `profile_bytes`.
MeshStatus mesh_session_reject(struct MeshSession *session,
                               MeshPeerId peer,
                               struct MeshBytes data);

// As host: removes a member. If the host changes before it has left, the kick may have to be repeated.
MeshStatus mesh_session_kick(struct MeshSession *session,
                             MeshPeerId member);

// As `mesh_session_kick`, with a `reason` of up to `profile_bytes`. A member that is out of reach, or whose queue
// on channel 0 is full, does not get it.
MeshStatus mesh_session_kick_with(struct MeshSession *session,
                                  MeshPeerId member,
                                  struct MeshBytes reason);

// The host's reason, after this peer has left with `MESH_LEAVE_REASON_KICKED`; empty if it gave none.
MeshStatus mesh_session_kick_reason(const struct MeshSession *session,
                                    struct MeshBytes *reason);

// As host: hands the role to a responsive member.
MeshStatus mesh_session_hand_over(struct MeshSession *session,
                                  MeshPeerId member);

// As host: closes the session to newcomers, or opens it again. Members that were dropped can come back,
// and so can a rebooted device for as long as its seat is kept.
MeshStatus mesh_session_set_closed(struct MeshSession *session,
                                   bool closed,
                                   MeshWriteId *write);

// Copies a message into the queue for all of its receivers, or for none: it is `MESH_STATUS_FULL` while any
// receiver's queue is. Reliable messages wait for an unresponsive member until it is back or dropped;
// unreliable ones pass it by.
MeshStatus mesh_session_send(struct MeshSession *session,
                             MeshTo to,
                             uint64_t whom,
                             MeshChannel channel,
                             uint32_t channel_number,
                             struct MeshBytes bytes);

// As `mesh_session_send`, but receivers whose queues are full are passed by, and listed in `missed`. Unlike
// other lists, one that does not fit is no error, since the message has gone to the rest, and `count` may be
// null.
MeshStatus mesh_session_send_to_each(struct MeshSession *session,
                                     MeshTo to,
                                     uint64_t whom,
                                     MeshChannel channel,
                                     uint32_t channel_number,
                                     struct MeshBytes bytes,
                                     MeshPeerId *missed,
                                     size_t capacity,
                                     size_t *count);

// As `mesh_session_send`, but each receiver only reads the message once it has been told of a write or a spawn. Later messages
// on its channel wait behind it. The channel is reliable or urgent, and among the `ordered_channels`.
MeshStatus mesh_session_send_after(struct MeshSession *session,
                                   MeshAfter after,
                                   uint64_t which,
                                   MeshTo to,
                                   uint64_t whom,
                                   MeshChannel channel,
                                   uint32_t channel_number,
                                   struct MeshBytes bytes);

// The longest message on a kind of channel.
MeshStatus mesh_session_max_message_bytes(const struct MeshSession *session,
                                          MeshChannel channel,
                                          size_t *bytes);

// As `mesh_session_open_room`, and has the rendezvous show anyone the room's code, its seats and `len` tags, such
// as a map or a region. This needs `listing_bytes`.
MeshStatus mesh_session_open_public_room(struct MeshSession *session,
                                         const struct MeshAddress *server,
                                         struct MeshBytes code,
                                         const struct MeshBytes *tags,
                                         size_t len,
                                         MeshWriteId *write);

// The session's room while it is public, or `MESH_STATUS_NONE`.
MeshStatus mesh_session_public_room(const struct MeshSession *session,
                                    struct MeshPublicRoom *room);

// Asks for one `page`, from 0, of this application's public rooms that have all of `tags`. Each is a
// `MESH_EVENT_KIND_ROOM_LISTED`, and then comes `MESH_EVENT_KIND_PAGE_ENDED` or `MESH_EVENT_KIND_PAGE_FAILED`.
// This needs `listing_bytes`.
MeshStatus mesh_session_list_rooms(struct MeshSession *session,
                                   const struct MeshAddress *server,
                                   const struct MeshBytes *tags,
                                   size_t len,
                                   uint32_t page);

// Joins a public room that has all of `tags` and a free seat, or else founds a session and lists it under those
// tags. This needs `listing_bytes`.
MeshStatus mesh_session_quick_match(struct MeshSession *session,
                                    const struct MeshAddress *server,
                                    const struct MeshBytes *tags,
                                    size_t len,
                                    struct MeshBytes data);

// Why a join failed, in words. The text is never null, ends in a zero and lasts for ever.
const char *mesh_join_failure_message(MeshJoinFailure failure);

// Why a member left, in a word. The text is never null, ends in a zero and lasts for ever.
const char *mesh_leave_reason_message(MeshLeaveReason reason);

// As `mesh_session_new_in`, in `MESH_RECORDING_BYTES` more memory, and `sink` is given a recording for `mesh replay`. The library keeps
// `context` for it until the session is dropped. `MESH_STATUS_UNSUPPORTED` if the library was built without `MESH_RECORD`.
MeshStatus mesh_session_new_recorded_in(void *memory,
                                        size_t len,
                                        const struct MeshSettings *settings,
                                        const struct MeshSeed *seed,
                                        MeshInstant now,
                                        MeshSink sink,
                                        void *context,
                                        struct MeshSession **session);

// Why a room is not held, in words. The text is never null, ends in a zero and lasts for ever.
const char *mesh_room_failure_message(MeshRoomFailure failure);

// As host: has the rendezvous at `server` introduce whoever gives `code`, which is up to 64 bytes of text
// and ignores letter case, spaces and hyphens. The room stays open through changes of host. Whoever is host
// gets `MESH_EVENT_KIND_ROOM_OPENED` or `MESH_EVENT_KIND_ROOM_FAILED`.
MeshStatus mesh_session_open_room(struct MeshSession *session,
                                  const struct MeshAddress *server,
                                  struct MeshBytes code,
                                  MeshWriteId *write);

// As host: gives up the room, and with it any relaying by the rendezvous.
MeshStatus mesh_session_close_room(struct MeshSession *session,
                                   MeshWriteId *write);

// Joins the session that has opened the room `code` at the rendezvous `server`. Otherwise it is as
// `mesh_session_join`.
MeshStatus mesh_session_join_room(struct MeshSession *session,
                                  const struct MeshAddress *server,
                                  struct MeshBytes code,
                                  struct MeshBytes data);

// Says at which other addresses this peer may be reached: local ones, IPv6, a port that its router has
// mapped. It replaces the earlier list, and takes two fewer than `MeshLimits.addresses`. Peers try them
// all, and keep the nearest that works.
MeshStatus mesh_session_offer_addresses(struct MeshSession *session,
                                        const struct MeshAddress *addresses,
                                        size_t count);

// Where a rendezvous last saw this peer, or `MESH_STATUS_NONE`.
MeshStatus mesh_session_observed_address(const struct MeshSession *session,
                                         struct MeshAddress *address);

// This peer's id. That of the session is `mesh_session_session_id`.
MeshStatus mesh_session_id(const struct MeshSession *session,
                           MeshPeerId *id);

// This peer's seat; `MESH_STATUS_NOT_IN_SESSION` unless it is a member.
MeshStatus mesh_session_slot(const struct MeshSession *session,
                             uint32_t *slot);

// The session's id; `MESH_STATUS_NOT_IN_SESSION` unless this peer is a member.
MeshStatus mesh_session_session_id(const struct MeshSession *session,
                                   MeshSessionId *id);

// The host; `MESH_STATUS_NO_HOST` before a join, and while one is being elected.
MeshStatus mesh_session_host(const struct MeshSession *session,
                             MeshPeerId *host);

// Whether this peer is host.
MeshStatus mesh_session_is_host(const struct MeshSession *session,
                                bool *is_host);

// Whether enough members are responsive for writes to be confirmed.
MeshStatus mesh_session_has_majority(const struct MeshSession *session,
                                     bool *has_majority);

// Whether the session is closed to newcomers.
MeshStatus mesh_session_is_closed(const struct MeshSession *session,
                                  bool *is_closed);

// Lists all members, this one included, in host order: the host, and then who would succeed it.
MeshStatus mesh_session_members(const struct MeshSession *session,
                                MeshPeerId *members,
                                size_t capacity,
                                size_t *count);

// One member, which may be this one.
MeshStatus mesh_session_member(const struct MeshSession *session,
                               MeshPeerId id,
                               struct MeshMember *member);

// The member that last took a turn under token pacing, or `MESH_STATUS_NONE`.
MeshStatus mesh_session_token_holder(const struct MeshSession *session,
                                     MeshPeerId *holder);

// Sets what others see of this peer. Before a join it travels with the request, and the write is 0.
MeshStatus mesh_session_set_profile(struct MeshSession *session,
                                    struct MeshBytes profile,
                                    MeshWriteId *write);

// Sets this peer's place in the line of succession. Before a join the write is 0.
MeshStatus mesh_session_set_host_preference(struct MeshSession *session,
                                            MeshHostPreference preference,
                                            MeshWriteId *write);

// The limits in force: the session's while this peer is a member, and otherwise its own.
MeshStatus mesh_session_limits(const struct MeshSession *session,
                               struct MeshLimits *limits);

// The rules in force: the session's while this peer is a member, and otherwise its own.
MeshStatus mesh_session_rules(const struct MeshSession *session,
                              struct MeshRules *rules);

// The time that all members share, as of the last input or poll; zero while this peer is not one. It is
// continuous across a change of host, and only a merge can make it jump back.
MeshStatus mesh_session_time(const struct MeshSession *session,
                             MeshSessionTime *time);

// How far session time may be from the host's. The true error is usually far smaller.
MeshStatus mesh_session_time_uncertainty(const struct MeshSession *session,
                                         MeshDuration *uncertainty);

// How the link to another member is doing; `MESH_STATUS_NONE` while there is no link.
MeshStatus mesh_session_peer_stats(const struct MeshSession *session,
                                   MeshPeerId member,
                                   struct MeshPeerStats *stats);

// How this device's way out to the network is doing. `MESH_EVENT_KIND_UPLINK_FULL` says when to send less.
MeshStatus mesh_session_uplink_stats(const struct MeshSession *session,
                                     struct MeshUplinkStats *stats);

// Totals over this peer's life, with the counts of bad datagrams.
MeshStatus mesh_session_stats(const struct MeshSession *session,
                              struct MeshStats *stats);

// Sets a key in the shared table. A key is text, and not empty. Like every write, this is
// `MESH_STATUS_FULL` while too many are unresolved or unread.
MeshStatus mesh_session_set(struct MeshSession *session,
                            struct MeshBytes key,
                            struct MeshBytes value,
                            MeshWriteId *write);

// Sets a key, or removes it if `value` is null, only if it holds `expected` when its turn comes; null
// expects it to be absent. Of several members that try the same, exactly one is confirmed.
MeshStatus mesh_session_set_if(struct MeshSession *session,
                               struct MeshBytes key,
                               const struct MeshBytes *expected,
                               const struct MeshBytes *value,
                               MeshWriteId *write);

// Removes a key from the shared table.
MeshStatus mesh_session_remove(struct MeshSession *session,
                               struct MeshBytes key,
                               MeshWriteId *write);

// A key's confirmed value, or `MESH_STATUS_NONE`.
MeshStatus mesh_session_get(const struct MeshSession *session,
                            struct MeshBytes key,
                            struct MeshBytes *value);

// Lists every key with its confirmed value, in an order that is the same on all members.
MeshStatus mesh_session_values(const struct MeshSession *session,
                               struct MeshKeyValue *values,
                               size_t capacity,
                               size_t *count);

// Says whether this member is ready at a barrier. When all members are, each gets one
// `MESH_EVENT_KIND_ALL_READY`, and the barrier has passed for good: use a new number for the next. A member
// that leaves does not block it.
MeshStatus mesh_session_set_ready(struct MeshSession *session,
                                  uint32_t barrier,
                                  bool ready,
                                  MeshWriteId *write);

// Lists the members that are ready at a barrier.
MeshStatus mesh_session_ready_members(const struct MeshSession *session,
                                      uint32_t barrier,
                                      MeshPeerId *members,
                                      size_t capacity,
                                      size_t *count);

// When a barrier passed, or `MESH_STATUS_NONE`. The oldest is forgotten when its place is needed.
MeshStatus mesh_session_all_ready_at(const struct MeshSession *session,
                                     uint32_t barrier,
                                     MeshSessionTime *at);

// Creates an empty group under a number of the game's choosing. It conflicts if that exists.
MeshStatus mesh_session_create_group(struct MeshSession *session,
                                     uint32_t group,
                                     MeshWriteId *write);

// Deletes a group. It conflicts if there is none.
MeshStatus mesh_session_delete_group(struct MeshSession *session,
                                     uint32_t group,
                                     MeshWriteId *write);

// Adds a member to a group, which it leaves when it leaves the session. This may directly follow the
// group's creation, and conflicts if either is gone when its turn comes.
MeshStatus mesh_session_add_to_group(struct MeshSession *session,
                                     uint32_t group,
                                     MeshPeerId member,
                                     MeshWriteId *write);

// Takes a member out of a group.
MeshStatus mesh_session_remove_from_group(struct MeshSession *session,
                                          uint32_t group,
                                          MeshPeerId member,
                                          MeshWriteId *write);

// Lists a group's members.
MeshStatus mesh_session_group(const struct MeshSession *session,
                              uint32_t group,
                              MeshPeerId *members,
                              size_t capacity,
                              size_t *count);

// Makes one write of `count` steps, which take effect together or not at all. Unless `spawned` is null, it has `count` places,
// and each gets the entity that its step spawns, or 0. This needs `transaction_bytes`.
MeshStatus mesh_session_transact(struct MeshSession *session,
                                 const struct MeshStep *steps,
                                 size_t count,
                                 MeshEntityId *spawned,
                                 MeshWriteId *write);

// The same, as the effect of a command, whose sender gets `answer` if the write is confirmed. If it is not, the command is
// offered again. `MESH_STATUS_UNKNOWN_COMMAND` and `MESH_STATUS_NOT_HOST` need nothing done.
MeshStatus mesh_session_resolve(struct MeshSession *session,
                                struct MeshTicket ticket,
                                struct MeshBytes answer,
                                const struct MeshStep *steps,
                                size_t count,
                                MeshEntityId *spawned,
                                MeshWriteId *write);

// Copies what a key will hold once this peer's unresolved writes are confirmed, or gives `MESH_STATUS_NONE`. Expect that in a
// step, and a run of transactions on one key does not conflict with itself. `value` is filled as a list is.
MeshStatus mesh_session_foresee(struct MeshSession *session,
                                struct MeshBytes key,
                                uint8_t *value,
                                size_t capacity,
                                size_t *len);

// Whether an entity will exist then.
MeshStatus mesh_session_foresee_entity(struct MeshSession *session,
                                       MeshEntityId entity,
                                       bool *exists);

// Sends a command to whoever is host, which may be this peer. Through any change of host it takes effect once, and ends in
// `MESH_EVENT_KIND_COMMAND_ANSWERED` or `MESH_EVENT_KIND_COMMAND_LOST`. `command` may be null. This needs `commands`.
MeshStatus mesh_session_command(struct MeshSession *session,
                                struct MeshBytes bytes,
                                MeshCommandId *command);

// The bytes of memory that a client needs for these limits, or for a world's default ones if null.
MeshStatus mesh_world_client_memory(const struct MeshLimits *limits,
                                    size_t *bytes);

// The length of a buffer that holds any event under these limits, or under a world's default ones if null.
MeshStatus mesh_world_client_event_bytes(const struct MeshLimits *limits,
                                         size_t *bytes);

// Builds an idle client in `memory`, which is aligned to `MESH_ALIGNMENT` and need not be cleared. It never
// allocates, then or later.
MeshStatus mesh_world_client_new_in(void *memory,
                                    size_t len,
                                    const struct MeshClientSettings *settings,
                                    const struct MeshSeed *seed,
                                    MeshInstant now,
                                    struct MeshWorldClient **client);

// Ends a client and wipes its memory, keys and all, which is then the engine's again.
MeshStatus mesh_world_client_drop(struct MeshWorldClient *client);

// As `mesh_session_handle`.
MeshStatus mesh_world_client_handle(struct MeshWorldClient *client,
                                    MeshInstant now,
                                    const struct MeshInput *input);

// As `mesh_session_poll_command`.
MeshStatus mesh_world_client_poll_command(struct MeshWorldClient *client,
                                          MeshInstant now,
                                          uint8_t *packet,
                                          size_t capacity,
                                          struct MeshCommand *command);

// As `mesh_session_hop_limit`.
MeshStatus mesh_world_client_hop_limit(const struct MeshWorldClient *client,
                                       uint32_t *hops);

// The length of the largest datagram that the client sends or takes.
MeshStatus mesh_world_client_datagram_bytes(const struct MeshWorldClient *client,
                                            size_t *bytes);

// As `mesh_session_poll_event`.
MeshStatus mesh_world_client_poll_event(struct MeshWorldClient *client,
                                        uint8_t *buffer,
                                        size_t capacity,
                                        struct MeshClientEvent *event);

// As `mesh_session_next_event`.
MeshStatus mesh_world_client_next_event(struct MeshWorldClient *client,
                                        uint8_t *buffer,
                                        size_t capacity,
                                        struct MeshClientEvent *event);

// This client's character; `MESH_STATUS_NONE` until the server has given it one.
MeshStatus mesh_world_client_character(const struct MeshWorldClient *client,
                                       MeshEntityId *character);

// Reports where this client's character is now. Call it in every frame: an update is sent only when the
// viewers' guess has gone wrong. It has no effect while a `MESH_CLIENT_EVENT_KIND_PLACED` waits to be read.
MeshStatus mesh_world_client_move_character(struct MeshWorldClient *client,
                                            const struct MeshMotion *motion);

// Moves this client's character so that viewers snap to the new place.
MeshStatus mesh_world_client_teleport(struct MeshWorldClient *client,
                                      const struct MeshMotion *motion);

// Lists every entity in view, this client's own character included.
MeshStatus mesh_world_client_entities(const struct MeshWorldClient *client,
                                      MeshEntityId *entities,
                                      size_t capacity,
                                      size_t *count);

// What an entity in view is, and whose.
MeshStatus mesh_world_client_entity(const struct MeshWorldClient *client,
                                    MeshEntityId id,
                                    struct MeshWorldEntity *entity);

// Where to show an entity in view now.
MeshStatus mesh_world_client_pose(const struct MeshWorldClient *client,
                                  MeshEntityId entity,
                                  struct MeshPose *pose);

// Lists every entity in view, transient ones last, with where to show it now.
MeshStatus mesh_world_client_poses(const struct MeshWorldClient *client,
                                   struct MeshEntityPose *poses,
                                   size_t capacity,
                                   size_t *count);

// An entity's last update as it was sent, and its `age`, which may be null.
MeshStatus mesh_world_client_last_update(const struct MeshWorldClient *client,
                                         MeshEntityId entity,
                                         struct MeshPose *pose,
                                         MeshDuration *age);

// Changes how other entities are shown.
MeshStatus mesh_world_client_set_viewing(struct MeshWorldClient *client,
                                         const struct MeshViewing *viewing);

// Writes one component of this client's character; `MESH_STATUS_NOT_OWNER` if the server has written it. This needs
// `components`.
MeshStatus mesh_world_client_set_component(struct MeshWorldClient *client,
                                           uint32_t component,
                                           struct MeshBytes bytes);

// A component of an entity in view; `MESH_STATUS_NONE` unless it has been written and has arrived.
MeshStatus mesh_world_client_component(const struct MeshWorldClient *client,
                                       MeshEntityId entity,
                                       uint32_t component,
                                       struct MeshBytes *bytes);

// Spawns a transient entity, for the server and for the clients that see this one's character. `entity` may be null. This
// needs `transients`.
MeshStatus mesh_world_client_spawn_transient(struct MeshWorldClient *client,
                                             const struct MeshSpawn *spawn,
                                             MeshDuration lifetime,
                                             MeshEntityId *entity);

// Reports where a transient entity of this client's is now, if it does not keep its velocity or acceleration.
MeshStatus mesh_world_client_move_transient(struct MeshWorldClient *client,
                                            MeshEntityId entity,
                                            const struct MeshMotion *motion);

// Ends a transient entity of this client's before its time.
MeshStatus mesh_world_client_end_transient(struct MeshWorldClient *client,
                                           MeshEntityId entity);

// Lists every transient entity that is to be drawn now.
MeshStatus mesh_world_client_transients(const struct MeshWorldClient *client,
                                        MeshEntityId *entities,
                                        size_t capacity,
                                        size_t *count);

// Reports where this client's character is on `parent`, in that one's frame. This needs `attachments`.
MeshStatus mesh_world_client_move_character_on(struct MeshWorldClient *client,
                                               MeshEntityId parent,
                                               const struct MeshMotion *motion);

// The entity that this one is on, or `MESH_STATUS_NONE`.
MeshStatus mesh_world_client_parent(const struct MeshWorldClient *client,
                                    MeshEntityId entity,
                                    MeshEntityId *parent);

// Where an entity in view was at a moment. This needs `rewind`.
MeshStatus mesh_world_client_pose_at(const struct MeshWorldClient *client,
                                     MeshEntityId entity,
                                     MeshSessionTime time,
                                     struct MeshPose *pose);

// The moment at which other entities are shown now. Send it with a shot.
MeshStatus mesh_world_client_view_time(const struct MeshWorldClient *client,
                                       MeshSessionTime *time);

// Joins the world whose server is at `address`. The server's game sees `data`, of up to `profile_bytes`.
// This ends in `MESH_CLIENT_EVENT_KIND_JOINED` or `MESH_CLIENT_EVENT_KIND_JOIN_FAILED`.
MeshStatus mesh_world_client_join(struct MeshWorldClient *client,
                                  const struct MeshAddress *address,
                                  struct MeshBytes data);

// Leaves the world, or gives up joining it. Reliable messages first get up to 3 s to arrive. Keep driving
// the client until it is idle and sleeps.
MeshStatus mesh_world_client_leave(struct MeshWorldClient *client);

// This client's id.
MeshStatus mesh_world_client_id(const struct MeshWorldClient *client,
                                MeshClientId *id);

// Whether this client is neither in a world nor on its way into or out of one.
MeshStatus mesh_world_client_is_idle(const struct MeshWorldClient *client,
                                     bool *is_idle);

// Whether this client is in a world, and it and the server hear each other.
MeshStatus mesh_world_client_is_connected(const struct MeshWorldClient *client,
                                          bool *is_connected);

// The limits in force: those that the server has granted, and otherwise this client's own.
MeshStatus mesh_world_client_limits(const struct MeshWorldClient *client,
                                    struct MeshLimits *limits);

// The time that the server and its clients share; zero while this client is not in a world.
MeshStatus mesh_world_client_time(const struct MeshWorldClient *client,
                                  MeshSessionTime *time);

// How the link to the server is doing, or `MESH_STATUS_NONE`.
MeshStatus mesh_world_client_server_stats(const struct MeshWorldClient *client,
                                          struct MeshPeerStats *stats);

// How the link to another client is doing; `MESH_STATUS_UNKNOWN_PEER` unless there is to be one.
MeshStatus mesh_world_client_peer_stats(const struct MeshWorldClient *client,
                                        MeshClientId other,
                                        struct MeshPeerStats *stats);

// How this device's way out to the network is doing.
MeshStatus mesh_world_client_uplink_stats(const struct MeshWorldClient *client,
                                          struct MeshUplinkStats *stats);

// Totals over this client's life, with the counts of bad datagrams.
MeshStatus mesh_world_client_stats(const struct MeshWorldClient *client,
                                   struct MeshStats *stats);

// Copies a message into the queue for the server.
MeshStatus mesh_world_client_send(struct MeshWorldClient *client,
                                  MeshChannel channel,
                                  uint32_t channel_number,
                                  struct MeshBytes bytes);

// Queues a message for a client that shares a group with this one. It goes directly if the two can reach
// each other, and otherwise through the server, in order either way.
MeshStatus mesh_world_client_send_to(struct MeshWorldClient *client,
                                     MeshClientId other,
                                     MeshChannel channel,
                                     uint32_t channel_number,
                                     struct MeshBytes bytes);

// Queues a message for each other member of a group that this client is in. Those whose queues are full are
// passed by, and listed in `missed`. Unlike other lists, one that does not fit is no error, since the
// message has gone to the rest, and `count` may be null.
MeshStatus mesh_world_client_send_to_group(struct MeshWorldClient *client,
                                           uint32_t group,
                                           MeshChannel channel,
                                           uint32_t channel_number,
                                           struct MeshBytes bytes,
                                           MeshClientId *missed,
                                           size_t capacity,
                                           size_t *count);

// The longest message on a kind of channel.
MeshStatus mesh_world_client_max_message_bytes(const struct MeshWorldClient *client,
                                               MeshChannel channel,
                                               size_t *bytes);

// Lists the groups that the server has put this client in.
MeshStatus mesh_world_client_groups(const struct MeshWorldClient *client,
                                    uint32_t *groups,
                                    size_t capacity,
                                    size_t *count);

// Lists the members of a group that this client is in, itself first.
MeshStatus mesh_world_client_group(const struct MeshWorldClient *client,
                                   uint32_t group,
                                   MeshClientId *members,
                                   size_t capacity,
                                   size_t *count);

// Limits for a world client: 128 entities in view, 47 other clients to be linked to, 8 groups and 2 kB
// messages. For `entities`, `members` and `groups`, the lesser of the client's and the server's holds. A
// client with less of `channels` or of a length in bytes than the server is refused by name.
MeshStatus mesh_limits_world(struct MeshLimits *limits);

// The same, with components, transient entities, attachment and rewind.
MeshStatus mesh_limits_world_game(struct MeshLimits *limits);

// Timing for worlds, where nothing fails over: two idle datagrams a second.
MeshStatus mesh_timing_world(struct MeshTiming *timing);

// For the login service: writes a client's own 32-byte `key`, given the server's. It is good for this id
// alone. Never put the server's key in a client.
MeshStatus mesh_client_id_key(MeshClientId id,
                              struct MeshBytes server,
                              uint8_t *key);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#ifdef __cplusplus
extern "C" {
#endif

// The engine defines this. It is called only if the library finds a bug in itself, with a message that ends
// in a zero, and must not return: log, and then abort or reset. The shared library has one of its own, which
// prints to stderr and aborts; on ELF systems the program's takes its place.
void mesh_on_panic(const char *message);

// Borrows `len` bytes.
static inline MeshBytes mesh_bytes(const void *data, size_t len) {
    MeshBytes bytes;
#ifdef __cplusplus
    bytes.data = static_cast<const uint8_t *>(data);
#else
    bytes.data = data;
#endif
    bytes.len = len;
    return bytes;
}

// Borrows text up to its final zero. Null is empty.
static inline MeshBytes mesh_text(const char *text) {
    size_t len = 0;
    while (text && text[len]) len++;
    return mesh_bytes(text, len);
}

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  /* MESH_H */
