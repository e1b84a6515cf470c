// mesh for C++17: mesh.h with RAII and spans. It never allocates and never throws.
// Licence: MIT or Apache-2.0. Each method is the C call of the same name, and mesh.h documents it.

#ifndef MESH_HPP
#define MESH_HPP

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "mesh.h"

// Xlib defines this name as a macro.
#pragma push_macro("Status")
#undef Status

namespace mesh {

// How a call ended. It is true if it did what was asked.
struct MESH_NODISCARD Status {
    MeshStatus code = MESH_STATUS_OK;

    explicit operator bool() const { return code == MESH_STATUS_OK; }
    const char *message() const { return mesh_status_message(code); }
};

// The same type, for a file that includes Xlib.
using CallStatus = Status;

// A status, and a value that is zero or empty unless the status is true.
template <class T> struct MESH_NODISCARD Result : Status {
    T value{};

    T &operator*() & { return value; }
    const T &operator*() const & { return value; }
    T operator*() && { return std::move(value); }
    T *operator->() { return &value; }
    const T *operator->() const { return &value; }
};

// Borrowed items: an array, a vector, a std::span, or a pointer and a count.
template <class T> class Span {
    template <class Items> using Item = std::remove_pointer_t<decltype(std::data(std::declval<Items &>()))>;

public:
    Span() = default;
    Span(T *data, std::size_t size) : data_(data), size_(size) {}
    template <class Items, class = std::enable_if_t<std::is_convertible_v<Item<Items> (*)[], T (*)[]>>>
    Span(Items &&items) : Span(std::data(items), std::size(items)) {}

    T *data() const { return data_; }
    std::size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    T *begin() const { return data_; }
    T *end() const { return data_ + size_; }
    T &operator[](std::size_t index) const { return data_[index]; }

private:
    T *data_ = nullptr;
    std::size_t size_ = 0;
};

// Borrowed bytes: those of an event, or any container of bytes. An array of `char` is text, up to its zero.
struct Bytes : MeshBytes {
    Bytes() : MeshBytes{} {}
    Bytes(MeshBytes bytes) : MeshBytes(bytes) {}
    Bytes(const void *first, std::size_t count) : MeshBytes(mesh_bytes(first, count)) {}
    Bytes(const char *text) : MeshBytes(mesh_text(text)) {}
    template <class Items, class = std::enable_if_t<sizeof *std::data(std::declval<const Items &>()) == 1 &&
                                                    !std::is_same_v<std::decay_t<Items>, char *>>>
    Bytes(const Items &items) : Bytes(std::data(items), std::size(items)) {}

    const std::uint8_t *begin() const { return data; }
    const std::uint8_t *end() const { return data + len; }
    std::string_view text() const { return {reinterpret_cast<const char *>(data), len}; }
};

// A struct of mesh.h, zeroed and with its `size` set.
template <class T> struct Sized : T {
    Sized() : T{} { this->size = sizeof(T); }
};

using Address = MeshAddress;
using BadLimit = Sized<MeshBadLimit>;
using ClientEvent = Sized<MeshClientEvent>;
using ClientSettings = Sized<MeshClientSettings>;
using Command = Sized<MeshCommand>;
using Entity = Sized<MeshEntity>;
using Event = Sized<MeshEvent>;
using Input = Sized<MeshInput>;
using Limits = Sized<MeshLimits>;
using Medium = Sized<MeshMedium>;
using Member = Sized<MeshMember>;
using Motion = Sized<MeshMotion>;
using PeerStats = Sized<MeshPeerStats>;
using Pose = Sized<MeshPose>;
using PublicIdentity = MeshPublicIdentity;
using Rules = Sized<MeshRules>;
using Seed = Sized<MeshSeed>;
using ServerEvent = Sized<MeshServerEvent>;
using ServerSettings = Sized<MeshServerSettings>;
using Settings = Sized<MeshSettings>;
using Spawn = Sized<MeshSpawn>;
using Stats = Sized<MeshStats>;
using Timing = Sized<MeshTiming>;
using Tuning = Sized<MeshTuning>;
using UplinkStats = Sized<MeshUplinkStats>;
using Viewing = Sized<MeshViewing>;
using WorldEntity = Sized<MeshWorldEntity>;

struct Update {
    Pose pose;
    MeshDuration age = 0;
};

struct Channel {
    MeshChannel kind;
    std::uint32_t number;

    static constexpr Channel unreliable() { return {MESH_CHANNEL_UNRELIABLE, 0}; }
    static constexpr Channel latest(std::uint32_t number) { return {MESH_CHANNEL_LATEST, number}; }
    static constexpr Channel reliable(std::uint32_t number) { return {MESH_CHANNEL_RELIABLE, number}; }
    static constexpr Channel urgent(std::uint32_t number) { return {MESH_CHANNEL_URGENT, number}; }
};

struct To {
    MeshTo kind;
    std::uint64_t whom;

    static constexpr To all() { return {MESH_TO_ALL, 0}; }
    static constexpr To member(MeshPeerId member) { return {MESH_TO_MEMBER, member}; }
    static constexpr To host() { return {MESH_TO_HOST, 0}; }
    static constexpr To group(std::uint32_t group) { return {MESH_TO_GROUP, group}; }
};

struct Audience {
    MeshAudience kind;
    std::uint64_t whom;

    static constexpr Audience all() { return {MESH_AUDIENCE_ALL, 0}; }
    static constexpr Audience group(std::uint32_t group) { return {MESH_AUDIENCE_GROUP, group}; }
    static constexpr Audience viewers(MeshEntityId entity) { return {MESH_AUDIENCE_VIEWERS, entity}; }
};

struct After {
    MeshAfter kind;
    std::uint64_t which;

    static constexpr After write(MeshWriteId write) { return {MESH_AFTER_WRITE, write}; }
    static constexpr After spawn(MeshEntityId entity) { return {MESH_AFTER_SPAWN, entity}; }
};

// The steps of a transaction. They borrow what they are given.
namespace step {
inline MeshStep expect(Bytes key, std::optional<Bytes> value) {
    return {value ? MESH_STEP_KIND_EXPECT : MESH_STEP_KIND_EXPECT_ABSENT, key, value.value_or(Bytes()), 0, 0, nullptr, {}};
}
inline MeshStep expect_entity(MeshEntityId entity, bool exists) {
    return {exists ? MESH_STEP_KIND_EXPECT_ENTITY : MESH_STEP_KIND_EXPECT_NO_ENTITY, {}, {}, entity, 0, nullptr, {}};
}
inline MeshStep set(Bytes key, Bytes value) { return {MESH_STEP_KIND_SET, key, value, 0, 0, nullptr, {}}; }
inline MeshStep remove(Bytes key) { return {MESH_STEP_KIND_REMOVE, key, {}, 0, 0, nullptr, {}}; }
inline MeshStep spawn(const MeshSpawn &it, MeshPeerId to = 0) { return {MESH_STEP_KIND_SPAWN, {}, {}, 0, to, &it, {}}; }
inline MeshStep despawn(MeshEntityId entity) { return {MESH_STEP_KIND_DESPAWN, {}, {}, entity, 0, nullptr, {}}; }
inline MeshStep give(MeshEntityId entity, MeshPeerId to) { return {MESH_STEP_KIND_GIVE, {}, {}, entity, to, nullptr, {}}; }
inline MeshStep claim(MeshEntityId entity) { return {MESH_STEP_KIND_CLAIM, {}, {}, entity, 0, nullptr, {}}; }
inline MeshStep set_locked(MeshEntityId entity, bool locked) {
    return {locked ? MESH_STEP_KIND_LOCK : MESH_STEP_KIND_UNLOCK, {}, {}, entity, 0, nullptr, {}};
}
}  // namespace step

// Marks a handle that a UDP driver or a simulation has lent, so that its wrapper does not drop it.
inline constexpr struct Borrowed {
} borrowed;

namespace detail {

// Owns a handle, and makes the shapes of call that C has into results.
template <class Handle, MeshStatus (*drop)(Handle *)> class Owner {
public:
    Owner() = default;
    Owner(Borrowed, Handle *handle) : handle_(handle), owns_(false) {}
    Owner(Owner &&other) noexcept : handle_(std::exchange(other.handle_, nullptr)), owns_(other.owns_) {}
    Owner &operator=(Owner other) noexcept {
        // A machine that was built in the old one's memory has its handle. The old one is gone already.
        if (handle_ == other.handle_) handle_ = nullptr;
        std::swap(handle_, other.handle_);
        std::swap(owns_, other.owns_);
        return *this;
    }
    ~Owner() {
        if (owns_) static_cast<void>(drop(handle_));
    }

    // For the C calls. It is null if this is empty, and then every method is refused.
    Handle *raw() { return handle_; }
    const Handle *raw() const { return handle_; }

protected:
    template <class Call, class... Args> Status act(Call call, Args... args) {
        return {call(handle_, args...)};
    }

    template <class T, class Call, class... Args> Result<T> ask(Call call, Args... args) const {
        Result<T> result;
        result.code = call(handle_, args..., &result.value);
        return result;
    }

    // If `into` is too short, the result is false and has the items that fit.
    template <class T, class Call, class... Args>
    Result<Span<T>> list(Span<T> into, Call call, Args... args) const {
        std::size_t count = 0;
        const MeshStatus code = call(handle_, args..., into.data(), into.size(), &count);
        return {{code}, {into.data(), count < into.size() ? count : into.size()}};
    }

    template <class Call> Result<Update> update(Call call, MeshEntityId entity) const {
        Result<Update> result;
        result.code = call(handle_, entity, &result->pose, &result->age);
        return result;
    }

    template <class Call> static Result<std::size_t> measure(Call call, const MeshLimits *limits) {
        Result<std::size_t> result;
        result.code = call(limits, &result.value);
        return result;
    }

    Handle *handle_ = nullptr;

private:
    bool owns_ = true;
};

// Passes every event to `take`. The status is true only if that ended because there were no more.
template <class Machine, class Take> Status each_event(Machine &machine, Span<std::uint8_t> buffer, Take &take) {
    for (;;) {
        const auto event = machine.next_event(buffer);
        if (!event) return {event.code == MESH_STATUS_NONE ? MESH_STATUS_OK : event.code};
        take(*event);
    }
}

}  // namespace detail

// One peer's part in a session. It borrows its memory, and wipes it when it is destroyed.
class Session : public detail::Owner<MeshSession, mesh_session_drop> {
public:
    using Owner::Owner;
    using Write = Result<MeshWriteId>;
    using Peers = Result<Span<MeshPeerId>>;

    static Result<std::size_t> memory(const MeshLimits *limits = nullptr) {
        return measure(mesh_session_memory, limits);
    }
    static Result<std::size_t> event_bytes(const MeshLimits *limits = nullptr) {
        return measure(mesh_session_event_bytes, limits);
    }
    static Result<Session> new_in(Span<std::uint8_t> memory, const MeshSettings &settings,
                                  const MeshSeed &seed, MeshInstant now) {
        Result<Session> made;
        made.code = mesh_session_new_in(memory.data(), memory.size(), &settings, &seed, now, &made->handle_);
        return made;
    }
    static Result<Session> new_recorded_in(Span<std::uint8_t> memory, const MeshSettings &settings,
                                           const MeshSeed &seed, MeshInstant now, MeshSink sink, void *context) {
        Result<Session> made;
        made.code = mesh_session_new_recorded_in(memory.data(), memory.size(), &settings, &seed, now, sink, context,
                                                 &made->handle_);
        return made;
    }

    // Driving

    Status handle(MeshInstant now, const MeshInput &input) { return act(mesh_session_handle, now, &input); }
    Result<Command> poll_command(MeshInstant now, Span<std::uint8_t> packet) {
        return ask<Command>(mesh_session_poll_command, now, packet.data(), packet.size());
    }
    Result<Event> next_event(Span<std::uint8_t> buffer) {
        return ask<Event>(mesh_session_next_event, buffer.data(), buffer.size());
    }
    template <class Take> Status each_event(Span<std::uint8_t> buffer, Take &&take) {
        return detail::each_event(*this, buffer, take);
    }
    Result<Event> poll_event(Span<std::uint8_t> buffer) {
        return ask<Event>(mesh_session_poll_event, buffer.data(), buffer.size());
    }
    Result<std::uint32_t> hop_limit() const { return ask<std::uint32_t>(mesh_session_hop_limit); }
    Result<std::size_t> datagram_bytes() const { return ask<std::size_t>(mesh_session_datagram_bytes); }

    // Membership

    bool is_idle() const { return *ask<bool>(mesh_session_is_idle); }
    Status found() { return act(mesh_session_found); }
    Status join(const Address &address, Bytes data = {}) { return act(mesh_session_join, &address, data); }
    Status add_participant(const Address &address) { return act(mesh_session_add_participant, &address); }
    Status reset_host_calculation() { return act(mesh_session_reset_host_calculation); }
    Status gather(Bytes lobby, const Address &local_network) {
        return act(mesh_session_gather, lobby, &local_network);
    }
    Status search(const Address &local_network) { return act(mesh_session_search, &local_network); }
    Status stop_search() { return act(mesh_session_stop_search); }
    Status leave() { return act(mesh_session_leave); }
    Status away(MeshDuration duration) { return act(mesh_session_away, duration); }
    Status back() { return act(mesh_session_back); }
    Status accept(MeshPeerId peer, Bytes welcome = {}) { return act(mesh_session_accept, peer, welcome); }
    Status reject(MeshPeerId peer, Bytes data = {}) { return act(mesh_session_reject, peer, data); }
    Status kick(MeshPeerId member) { return act(mesh_session_kick, member); }
    Status kick_with(MeshPeerId member, Bytes reason) { return act(mesh_session_kick_with, member, reason); }
    Bytes kick_reason() const { return *ask<Bytes>(mesh_session_kick_reason); }
    Status hand_over(MeshPeerId member) { return act(mesh_session_hand_over, member); }
    Write set_closed(bool closed) { return write(mesh_session_set_closed, closed); }

    // A shared medium

    Status use_broadcast(const Address &address) { return act(mesh_session_use_broadcast, &address); }
    Status set_medium(const MeshMedium &medium) { return act(mesh_session_set_medium, &medium); }

    // Room codes

    Write open_room(const Address &server, Bytes code) {
        return write(mesh_session_open_room, &server, code);
    }
    Write close_room() { return write(mesh_session_close_room); }
    Status join_room(const Address &server, Bytes code, Bytes data = {}) {
        return act(mesh_session_join_room, &server, code, data);
    }
    Status offer_addresses(Span<const Address> addresses) {
        return act(mesh_session_offer_addresses, addresses.data(), addresses.size());
    }
    Result<Address> observed_address() const { return ask<Address>(mesh_session_observed_address); }

    // Public rooms

    Write open_public_room(const Address &server, Bytes code, Span<const MeshBytes> tags = {}) {
        return write(mesh_session_open_public_room, &server, code, tags.data(), tags.size());
    }
    Result<MeshPublicRoom> public_room() const { return ask<MeshPublicRoom>(mesh_session_public_room); }
    Status list_rooms(const Address &server, Span<const MeshBytes> tags = {}, std::uint32_t page = 0) {
        return act(mesh_session_list_rooms, &server, tags.data(), tags.size(), page);
    }
    Status quick_match(const Address &server, Span<const MeshBytes> tags = {}, Bytes data = {}) {
        return act(mesh_session_quick_match, &server, tags.data(), tags.size(), data);
    }

    // Identities

    Result<PublicIdentity> identity_of(MeshPeerId peer) const {
        return ask<PublicIdentity>(mesh_session_identity_of, peer);
    }
    Status insist_on(const PublicIdentity *host) { return act(mesh_session_insist_on, host); }
    Write ban(MeshPeerId member, Bytes reason = {}) { return write(mesh_session_ban, member, reason); }
    Write set_standing(const PublicIdentity &identity, MeshStanding standing) {
        return write(mesh_session_set_standing, &identity, standing);
    }
    Result<MeshStanding> standing(const PublicIdentity &identity) const {
        return ask<MeshStanding>(mesh_session_standing, &identity);
    }
    Result<Span<MeshListedIdentity>> standings(Span<MeshListedIdentity> into) const {
        return list(into, mesh_session_standings);
    }
    Write set_invite_only(bool is_on) { return write(mesh_session_set_invite_only, is_on); }
    bool is_invite_only() const { return *ask<bool>(mesh_session_is_invite_only); }

    // The roster

    MeshPeerId id() const { return *ask<MeshPeerId>(mesh_session_id); }
    Result<std::uint32_t> slot() const { return ask<std::uint32_t>(mesh_session_slot); }
    Result<MeshSessionId> session_id() const { return ask<MeshSessionId>(mesh_session_session_id); }
    Result<MeshPeerId> host() const { return ask<MeshPeerId>(mesh_session_host); }
    bool is_host() const { return *ask<bool>(mesh_session_is_host); }
    bool has_majority() const { return *ask<bool>(mesh_session_has_majority); }
    bool is_closed() const { return *ask<bool>(mesh_session_is_closed); }
    Peers members(Span<MeshPeerId> into) const { return list(into, mesh_session_members); }
    Result<Member> member(MeshPeerId id) const { return ask<Member>(mesh_session_member, id); }
    Result<MeshPeerId> token_holder() const { return ask<MeshPeerId>(mesh_session_token_holder); }
    Write set_profile(Bytes profile) { return write(mesh_session_set_profile, profile); }
    Write set_host_preference(MeshHostPreference it) { return write(mesh_session_set_host_preference, it); }
    Limits limits() const { return *ask<Limits>(mesh_session_limits); }
    Rules rules() const { return *ask<Rules>(mesh_session_rules); }
    MeshSessionTime time() const { return *ask<MeshSessionTime>(mesh_session_time); }
    MeshDuration time_uncertainty() const { return *ask<MeshDuration>(mesh_session_time_uncertainty); }
    Result<PeerStats> peer_stats(MeshPeerId id) const { return ask<PeerStats>(mesh_session_peer_stats, id); }
    UplinkStats uplink_stats() const { return *ask<UplinkStats>(mesh_session_uplink_stats); }
    Stats stats() const { return *ask<Stats>(mesh_session_stats); }

    // Messages

    Status send(To to, Channel channel, Bytes bytes) {
        return act(mesh_session_send, to.kind, to.whom, channel.kind, channel.number, bytes);
    }
    // Returns how many receivers had no room.
    Result<std::size_t> send_to_each(To to, Channel channel, Bytes bytes, Span<MeshPeerId> missed = {}) {
        return ask<std::size_t>(mesh_session_send_to_each, to.kind, to.whom, channel.kind, channel.number,
                                bytes, missed.data(), missed.size());
    }
    Status send_after(After after, To to, Channel channel, Bytes bytes) {
        return act(mesh_session_send_after, after.kind, after.which, to.kind, to.whom, channel.kind,
                   channel.number, bytes);
    }
    Result<std::size_t> max_message_bytes(Channel channel) const {
        return ask<std::size_t>(mesh_session_max_message_bytes, channel.kind);
    }

    // The shared table, barriers and groups

    Write set(Bytes key, Bytes value) { return write(mesh_session_set, key, value); }
    Write set_if(Bytes key, std::optional<Bytes> expected, std::optional<Bytes> value) {
        return write(mesh_session_set_if, key, expected ? &*expected : nullptr, value ? &*value : nullptr);
    }
    Write remove(Bytes key) { return write(mesh_session_remove, key); }
    Result<Bytes> get(Bytes key) const { return ask<Bytes>(mesh_session_get, key); }
    Result<Span<MeshKeyValue>> values(Span<MeshKeyValue> into) const {
        return list(into, mesh_session_values);
    }
    Write set_ready(std::uint32_t barrier, bool ready) {
        return write(mesh_session_set_ready, barrier, ready);
    }
    Peers ready_members(std::uint32_t barrier, Span<MeshPeerId> into) const {
        return list(into, mesh_session_ready_members, barrier);
    }
    Result<MeshSessionTime> all_ready_at(std::uint32_t barrier) const {
        return ask<MeshSessionTime>(mesh_session_all_ready_at, barrier);
    }
    Write create_group(std::uint32_t group) { return write(mesh_session_create_group, group); }
    Write delete_group(std::uint32_t group) { return write(mesh_session_delete_group, group); }
    Write add_to_group(std::uint32_t group, MeshPeerId member) {
        return write(mesh_session_add_to_group, group, member);
    }
    Write remove_from_group(std::uint32_t group, MeshPeerId member) {
        return write(mesh_session_remove_from_group, group, member);
    }
    Peers group(std::uint32_t group, Span<MeshPeerId> into) const {
        return list(into, mesh_session_group, group);
    }

    // Entities

    Result<MeshEntityId> spawn(const MeshSpawn &spawn) {
        return ask<MeshEntityId>(mesh_session_spawn, &spawn);
    }
    Status move_entity(MeshEntityId entity, const MeshMotion &motion) {
        return act(mesh_session_move_entity, entity, &motion);
    }
    Status teleport(MeshEntityId entity, const MeshMotion &motion) {
        return act(mesh_session_teleport, entity, &motion);
    }
    Write despawn(MeshEntityId entity) { return write(mesh_session_despawn, entity); }
    Write give(MeshEntityId entity, MeshPeerId to) { return write(mesh_session_give, entity, to); }
    Write claim(MeshEntityId entity) { return write(mesh_session_claim, entity); }
    Result<Span<MeshEntityId>> entities(Span<MeshEntityId> into) const {
        return list(into, mesh_session_entities);
    }
    Result<Entity> entity(MeshEntityId id) const { return ask<Entity>(mesh_session_entity, id); }
    Result<Pose> pose(MeshEntityId entity) const { return ask<Pose>(mesh_session_pose, entity); }
    Result<Span<MeshEntityPose>> poses(Span<MeshEntityPose> into) const { return list(into, mesh_session_poses); }
    Result<Update> last_update(MeshEntityId entity) const { return update(mesh_session_last_update, entity); }
    Status set_viewing(const MeshViewing &viewing) { return act(mesh_session_set_viewing, &viewing); }
    MeshDuration view_delay() const { return *ask<MeshDuration>(mesh_session_view_delay); }
    MeshSessionTime view_time() const { return *ask<MeshSessionTime>(mesh_session_view_time); }
    Result<Pose> pose_at(MeshEntityId entity, MeshSessionTime time) const {
        return ask<Pose>(mesh_session_pose_at, entity, time);
    }

    // Components, transient entities, attachment and locks

    Status set_component(MeshEntityId entity, std::uint32_t component, Bytes bytes) {
        return act(mesh_session_set_component, entity, component, bytes);
    }
    Result<Bytes> component(MeshEntityId entity, std::uint32_t component) const {
        return ask<Bytes>(mesh_session_component, entity, component);
    }
    Result<MeshEntityId> spawn_transient(const MeshSpawn &spawn, MeshDuration lifetime) {
        return ask<MeshEntityId>(mesh_session_spawn_transient, &spawn, lifetime);
    }
    Status end_transient(MeshEntityId entity) { return act(mesh_session_end_transient, entity); }
    Result<Span<MeshEntityId>> transients(Span<MeshEntityId> into) const {
        return list(into, mesh_session_transients);
    }
    Status move_on(MeshEntityId entity, MeshEntityId parent, const MeshMotion &motion) {
        return act(mesh_session_move_on, entity, parent, &motion);
    }
    Result<MeshEntityId> parent(MeshEntityId entity) const {
        return ask<MeshEntityId>(mesh_session_parent, entity);
    }
    Write set_locked(MeshEntityId entity, bool locked) { return write(mesh_session_set_locked, entity, locked); }
    bool is_locked(MeshEntityId entity) const { return *ask<bool>(mesh_session_is_locked, entity); }
    Status request_entity(MeshEntityId entity) { return act(mesh_session_request_entity, entity); }
    Write decline_request(MeshEntityId entity, MeshPeerId member) {
        return write(mesh_session_decline_request, entity, member);
    }

    // Transactions and commands

    // Unless `spawned` is left out, it needs a place for each step.
    Write transact(Span<const MeshStep> steps, Span<MeshEntityId> spawned = {}) {
        if (spawned.data() && spawned.size() < steps.size()) return {{MESH_STATUS_BUFFER_TOO_SMALL}, 0};
        return write(mesh_session_transact, steps.data(), steps.size(), spawned.data());
    }
    Write resolve(MeshTicket ticket, Bytes answer, Span<const MeshStep> steps = {},
                  Span<MeshEntityId> spawned = {}) {
        if (spawned.data() && spawned.size() < steps.size()) return {{MESH_STATUS_BUFFER_TOO_SMALL}, 0};
        return write(mesh_session_resolve, ticket, answer, steps.data(), steps.size(), spawned.data());
    }
    Result<Span<std::uint8_t>> foresee(Bytes key, Span<std::uint8_t> into) {
        return list(into, mesh_session_foresee, key);
    }
    Result<bool> foresee_entity(MeshEntityId entity) { return ask<bool>(mesh_session_foresee_entity, entity); }
    Result<MeshCommandId> command(Bytes bytes) { return ask<MeshCommandId>(mesh_session_command, bytes); }

    // Blobs

    Result<MeshBlobId> offer_blob(To to, std::size_t len, Bytes about = {}) {
        return ask<MeshBlobId>(mesh_session_offer_blob, to.kind, to.whom, len, about);
    }
    Status supply_blob(MeshBlobId blob, std::size_t offset, Bytes bytes) {
        return act(mesh_session_supply_blob, blob, offset, bytes);
    }
    Status accept_blob(MeshBlobId blob, std::size_t offset = 0) {
        return act(mesh_session_accept_blob, blob, offset);
    }
    Status cancel_blob(MeshBlobId blob) { return act(mesh_session_cancel_blob, blob); }
    Result<Span<MeshBlob>> blobs(Span<MeshBlob> into) const { return list(into, mesh_session_blobs); }

private:
    template <class Call, class... Args> Write write(Call call, Args... args) {
        return ask<MeshWriteId>(call, args...);
    }
};

// One player's part in a world. It borrows its memory, and wipes it when it is destroyed.
class WorldClient : public detail::Owner<MeshWorldClient, mesh_world_client_drop> {
public:
    using Owner::Owner;

    static Result<std::size_t> memory(const MeshLimits *limits = nullptr) {
        return measure(mesh_world_client_memory, limits);
    }
    static Result<std::size_t> event_bytes(const MeshLimits *limits = nullptr) {
        return measure(mesh_world_client_event_bytes, limits);
    }
    static Result<WorldClient> new_in(Span<std::uint8_t> memory, const MeshClientSettings &settings,
                                      const MeshSeed &seed, MeshInstant now) {
        Result<WorldClient> made;
        made.code =
            mesh_world_client_new_in(memory.data(), memory.size(), &settings, &seed, now, &made->handle_);
        return made;
    }

    // Driving

    Status handle(MeshInstant now, const MeshInput &input) {
        return act(mesh_world_client_handle, now, &input);
    }
    Result<Command> poll_command(MeshInstant now, Span<std::uint8_t> packet) {
        return ask<Command>(mesh_world_client_poll_command, now, packet.data(), packet.size());
    }
    Result<ClientEvent> next_event(Span<std::uint8_t> buffer) {
        return ask<ClientEvent>(mesh_world_client_next_event, buffer.data(), buffer.size());
    }
    template <class Take> Status each_event(Span<std::uint8_t> buffer, Take &&take) {
        return detail::each_event(*this, buffer, take);
    }
    Result<ClientEvent> poll_event(Span<std::uint8_t> buffer) {
        return ask<ClientEvent>(mesh_world_client_poll_event, buffer.data(), buffer.size());
    }
    Result<std::uint32_t> hop_limit() const { return ask<std::uint32_t>(mesh_world_client_hop_limit); }
    Result<std::size_t> datagram_bytes() const { return ask<std::size_t>(mesh_world_client_datagram_bytes); }

    // Membership

    Status join(const Address &server, Bytes data = {}) { return act(mesh_world_client_join, &server, data); }
    Status leave() { return act(mesh_world_client_leave); }
    Status insist_on(const PublicIdentity *server) { return act(mesh_world_client_insist_on, server); }
    Result<PublicIdentity> server_identity() const { return ask<PublicIdentity>(mesh_world_client_server_identity); }
    MeshClientId id() const { return *ask<MeshClientId>(mesh_world_client_id); }
    bool is_idle() const { return *ask<bool>(mesh_world_client_is_idle); }
    bool is_connected() const { return *ask<bool>(mesh_world_client_is_connected); }
    Limits limits() const { return *ask<Limits>(mesh_world_client_limits); }
    MeshSessionTime time() const { return *ask<MeshSessionTime>(mesh_world_client_time); }
    Result<PeerStats> server_stats() const { return ask<PeerStats>(mesh_world_client_server_stats); }
    Result<PeerStats> peer_stats(MeshClientId other) const {
        return ask<PeerStats>(mesh_world_client_peer_stats, other);
    }
    UplinkStats uplink_stats() const { return *ask<UplinkStats>(mesh_world_client_uplink_stats); }
    Stats stats() const { return *ask<Stats>(mesh_world_client_stats); }

    // Messages and groups

    Status send(Channel channel, Bytes bytes) {
        return act(mesh_world_client_send, channel.kind, channel.number, bytes);
    }
    Status send_to(MeshClientId other, Channel channel, Bytes bytes) {
        return act(mesh_world_client_send_to, other, channel.kind, channel.number, bytes);
    }
    // The result is how many were missed.
    Result<std::size_t> send_to_group(std::uint32_t group, Channel channel, Bytes bytes,
                                      Span<MeshClientId> missed = {}) {
        return ask<std::size_t>(mesh_world_client_send_to_group, group, channel.kind, channel.number, bytes,
                                missed.data(), missed.size());
    }
    Result<std::size_t> max_message_bytes(Channel channel) const {
        return ask<std::size_t>(mesh_world_client_max_message_bytes, channel.kind);
    }
    Result<Span<std::uint32_t>> groups(Span<std::uint32_t> into) const {
        return list(into, mesh_world_client_groups);
    }
    Result<Span<MeshClientId>> group(std::uint32_t group, Span<MeshClientId> into) const {
        return list(into, mesh_world_client_group, group);
    }

    // Entities

    Result<MeshEntityId> character() const { return ask<MeshEntityId>(mesh_world_client_character); }
    Status move_character(const MeshMotion &motion) { return act(mesh_world_client_move_character, &motion); }
    Status teleport(const MeshMotion &motion) { return act(mesh_world_client_teleport, &motion); }
    Result<Span<MeshEntityId>> entities(Span<MeshEntityId> into) const {
        return list(into, mesh_world_client_entities);
    }
    Result<WorldEntity> entity(MeshEntityId id) const {
        return ask<WorldEntity>(mesh_world_client_entity, id);
    }
    Result<Pose> pose(MeshEntityId entity) const { return ask<Pose>(mesh_world_client_pose, entity); }
    Result<Span<MeshEntityPose>> poses(Span<MeshEntityPose> into) const {
        return list(into, mesh_world_client_poses);
    }
    Result<Update> last_update(MeshEntityId entity) const {
        return update(mesh_world_client_last_update, entity);
    }
    Status set_viewing(const MeshViewing &viewing) { return act(mesh_world_client_set_viewing, &viewing); }
    MeshSessionTime view_time() const { return *ask<MeshSessionTime>(mesh_world_client_view_time); }
    Result<Pose> pose_at(MeshEntityId entity, MeshSessionTime time) const {
        return ask<Pose>(mesh_world_client_pose_at, entity, time);
    }

    // Components, transient entities and attachment

    Status set_component(std::uint32_t component, Bytes bytes) {
        return act(mesh_world_client_set_component, component, bytes);
    }
    Result<Bytes> component(MeshEntityId entity, std::uint32_t component) const {
        return ask<Bytes>(mesh_world_client_component, entity, component);
    }
    Result<MeshEntityId> spawn_transient(const MeshSpawn &spawn, MeshDuration lifetime) {
        return ask<MeshEntityId>(mesh_world_client_spawn_transient, &spawn, lifetime);
    }
    Status move_transient(MeshEntityId entity, const MeshMotion &motion) {
        return act(mesh_world_client_move_transient, entity, &motion);
    }
    Status end_transient(MeshEntityId entity) { return act(mesh_world_client_end_transient, entity); }
    Result<Span<MeshEntityId>> transients(Span<MeshEntityId> into) const {
        return list(into, mesh_world_client_transients);
    }
    Status move_character_on(MeshEntityId parent, const MeshMotion &motion) {
        return act(mesh_world_client_move_character_on, parent, &motion);
    }
    Result<MeshEntityId> parent(MeshEntityId entity) const {
        return ask<MeshEntityId>(mesh_world_client_parent, entity);
    }
};

// A world's server. It borrows its memory, and wipes it when it is destroyed.
class WorldServer : public detail::Owner<MeshWorldServer, mesh_world_server_drop> {
public:
    using Owner::Owner;
    using Clients = Result<Span<MeshClientId>>;
    using Entities = Result<Span<MeshEntityId>>;

    static Result<std::size_t> memory(const MeshServerSettings &settings) {
        Result<std::size_t> result;
        result.code = mesh_world_server_memory(&settings, &result.value);
        return result;
    }
    static Result<std::size_t> event_bytes(const MeshLimits *limits = nullptr) {
        return measure(mesh_world_server_event_bytes, limits);
    }
    static Result<WorldServer> new_in(Span<std::uint8_t> memory, const MeshServerSettings &settings,
                                      const MeshSeed &seed, MeshInstant now) {
        Result<WorldServer> made;
        made.code = mesh_world_server_new_in(memory.data(), memory.size(), &settings, &seed, now, &made->handle_);
        return made;
    }

    // Driving

    Status handle(MeshInstant now, const MeshInput &input) { return act(mesh_world_server_handle, now, &input); }
    Result<Command> poll_command(MeshInstant now, Span<std::uint8_t> packet) {
        return ask<Command>(mesh_world_server_poll_command, now, packet.data(), packet.size());
    }
    Result<ServerEvent> next_event(Span<std::uint8_t> buffer) {
        return ask<ServerEvent>(mesh_world_server_next_event, buffer.data(), buffer.size());
    }
    template <class Take> Status each_event(Span<std::uint8_t> buffer, Take &&take) {
        return detail::each_event(*this, buffer, take);
    }
    Result<std::uint32_t> hop_limit() const { return ask<std::uint32_t>(mesh_world_server_hop_limit); }
    Result<std::size_t> datagram_bytes() const { return ask<std::size_t>(mesh_world_server_datagram_bytes); }
    Limits limits() const { return *ask<Limits>(mesh_world_server_limits); }
    MeshSessionTime time() const { return *ask<MeshSessionTime>(mesh_world_server_time); }
    UplinkStats uplink_stats() const { return *ask<UplinkStats>(mesh_world_server_uplink_stats); }
    Stats stats() const { return *ask<Stats>(mesh_world_server_stats); }

    // Clients and groups

    Status accept(MeshClientId client, Bytes welcome = {}) {
        return act(mesh_world_server_accept, client, welcome);
    }
    Status reject(MeshClientId client, Bytes data = {}) { return act(mesh_world_server_reject, client, data); }
    Status kick(MeshClientId client, Bytes data = {}) { return act(mesh_world_server_kick, client, data); }
    Status close() { return act(mesh_world_server_close); }
    bool is_idle() const { return *ask<bool>(mesh_world_server_is_idle); }
    Clients clients(Span<MeshClientId> into) const { return list(into, mesh_world_server_clients); }
    Result<PeerStats> peer_stats(MeshClientId client) const {
        return ask<PeerStats>(mesh_world_server_peer_stats, client);
    }
    Result<PublicIdentity> identity_of(MeshClientId client) const {
        return ask<PublicIdentity>(mesh_world_server_identity_of, client);
    }
    Status create_group(std::uint32_t group) { return act(mesh_world_server_create_group, group); }
    Status delete_group(std::uint32_t group) { return act(mesh_world_server_delete_group, group); }
    Status add_to_group(std::uint32_t group, MeshClientId client) {
        return act(mesh_world_server_add_to_group, group, client);
    }
    Status remove_from_group(std::uint32_t group, MeshClientId client) {
        return act(mesh_world_server_remove_from_group, group, client);
    }
    Result<Span<std::uint32_t>> groups_of(MeshClientId client, Span<std::uint32_t> into) const {
        return list(into, mesh_world_server_groups_of, client);
    }
    Clients group(std::uint32_t group, Span<MeshClientId> into) const {
        return list(into, mesh_world_server_group, group);
    }

    // Messages

    Status send(MeshClientId client, Channel channel, Bytes bytes) {
        return act(mesh_world_server_send, client, channel.kind, channel.number, bytes);
    }
    // The result is how many were missed.
    Result<std::size_t> broadcast(Audience to, Channel channel, Bytes bytes, Span<MeshClientId> missed = {}) {
        return ask<std::size_t>(mesh_world_server_broadcast, to.kind, to.whom, channel.kind, channel.number, bytes,
                                missed.data(), missed.size());
    }
    Result<std::size_t> max_message_bytes(Channel channel) const {
        return ask<std::size_t>(mesh_world_server_max_message_bytes, channel.kind);
    }

    // Entities

    Result<MeshEntityId> spawn(const MeshSpawn &spawn) {
        return ask<MeshEntityId>(mesh_world_server_spawn, &spawn);
    }
    Result<MeshEntityId> spawn_character(MeshClientId client, const MeshSpawn &spawn) {
        return ask<MeshEntityId>(mesh_world_server_spawn_character, client, &spawn);
    }
    Status despawn(MeshEntityId entity) { return act(mesh_world_server_despawn, entity); }
    Status give(MeshEntityId entity, MeshClientId client) { return act(mesh_world_server_give, entity, client); }
    Status claim(MeshEntityId entity) { return act(mesh_world_server_claim, entity); }
    Status move_entity(MeshEntityId entity, const MeshMotion &motion) {
        return act(mesh_world_server_move_entity, entity, &motion);
    }
    Status teleport(MeshEntityId entity, const MeshMotion &motion) {
        return act(mesh_world_server_teleport, entity, &motion);
    }
    Result<MeshEntityId> character(MeshClientId client) const {
        return ask<MeshEntityId>(mesh_world_server_character, client);
    }
    Entities entities(Span<MeshEntityId> into) const { return list(into, mesh_world_server_entities); }
    Result<WorldEntity> entity(MeshEntityId id) const { return ask<WorldEntity>(mesh_world_server_entity, id); }
    Result<Pose> pose(MeshEntityId entity) const { return ask<Pose>(mesh_world_server_pose, entity); }
    Result<Span<MeshEntityPose>> poses(Span<MeshEntityPose> into) const {
        return list(into, mesh_world_server_poses);
    }
    Result<Update> last_update(MeshEntityId entity) const { return update(mesh_world_server_last_update, entity); }
    Result<Pose> pose_at(MeshEntityId entity, MeshSessionTime time) const {
        return ask<Pose>(mesh_world_server_pose_at, entity, time);
    }

    // Components, transient entities and attachment

    Status set_component(MeshEntityId entity, std::uint32_t component, Bytes bytes) {
        return act(mesh_world_server_set_component, entity, component, bytes);
    }
    Result<Bytes> component(MeshEntityId entity, std::uint32_t component) const {
        return ask<Bytes>(mesh_world_server_component, entity, component);
    }
    Result<MeshEntityId> spawn_transient(MeshEntityId source, const MeshSpawn &spawn, MeshDuration lifetime) {
        return ask<MeshEntityId>(mesh_world_server_spawn_transient, source, &spawn, lifetime);
    }
    Status end_transient(MeshEntityId entity) { return act(mesh_world_server_end_transient, entity); }
    Entities transients(Span<MeshEntityId> into) const { return list(into, mesh_world_server_transients); }
    Status move_on(MeshEntityId entity, MeshEntityId parent, const MeshMotion &motion) {
        return act(mesh_world_server_move_on, entity, parent, &motion);
    }
    Result<MeshEntityId> parent(MeshEntityId entity) const {
        return ask<MeshEntityId>(mesh_world_server_parent, entity);
    }

    // Who sees what. A rule takes a `const MeshSight &`, returns a bool, and must not throw.

    template <class Rule> Status review(Rule sees) { return act(mesh_world_server_review, judge<Rule>, &sees); }
    template <class Rule> Status review_near(MeshEntityId entity, Rule sees) {
        return act(mesh_world_server_review_near, entity, judge<Rule>, &sees);
    }
    Status look_from(MeshClientId client, const float *eye) {
        return act(mesh_world_server_look_from, client, eye);
    }
    Entities seen_by(MeshClientId client, Span<MeshEntityId> into) const {
        return list(into, mesh_world_server_seen_by, client);
    }
    Clients viewers(MeshEntityId entity, Span<MeshClientId> into) const {
        return list(into, mesh_world_server_viewers, entity);
    }

private:
    template <class Rule> static bool judge(void *rule, const MeshSight *sight) noexcept {
        return (*static_cast<Rule *>(rule))(*sight);
    }
};

}  // namespace mesh

#pragma pop_macro("Status")

#endif  // MESH_HPP
