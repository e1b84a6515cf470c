#include "race.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <thread>
#include <vector>

#include "posix.h"

namespace {

constexpr std::uint32_t drivers_group = 1;
constexpr std::uint32_t lobby_barrier = 1, loaded_barrier = 2;
constexpr MeshDuration second = 1000000;
constexpr double race_laps = 3, star_at_laps = 0.25;

// Room for any list under the default limits.
using Ids = std::array<std::uint64_t, 256>;

// Prints a line of this program's words around those of another peer.
void say(const char *before, mesh::Bytes theirs, const char *after = "") {
    std::fputs(before, stdout);
    print_escaped(theirs);
    std::puts(after);
}

std::string finish_key(MeshEntityId kart) { return "finish/" + std::to_string(kart); }

}  // namespace

Race::Race(mesh::Session &session, int udp, std::string name, std::size_t players)
    : session_(session), udp_(udp), name_(std::move(name)), players_(players) {}

void Race::on_event(const MeshEvent &event) {
    const auto key = mesh::Bytes(event.key).text();
    switch (event.kind) {
    case MESH_EVENT_KIND_JOINED: enter_lobby(); break;
    case MESH_EVENT_KIND_JOIN_FAILED:
        std::fprintf(stderr, "cannot join: %s\n", mesh_join_failure_message(event.join_failure));
        stage_ = Stage::over;
        break;
    case MESH_EVENT_KIND_LEFT: stage_ = Stage::over; break;
    case MESH_EVENT_KIND_MEMBER_JOINED: say("", event.profile, " is here"); break;
    case MESH_EVENT_KIND_HOST_CHANGED: say("", session_.member(event.host)->profile, " is host"); break;
    case MESH_EVENT_KIND_PRESENCE_CHANGED:
        say("", session_.member(event.member)->profile,
            event.presence == MESH_PRESENCE_AWAY         ? " is loading"
            : event.presence == MESH_PRESENCE_RESPONSIVE ? " is back"
                                                         : " is silent");
        break;
    case MESH_EVENT_KIND_ALL_READY:
        if (event.barrier == lobby_barrier && stage_ == Stage::ready) load_level();
        if (event.barrier == loaded_barrier && stage_ == Stage::loaded) line_up(event.at);
        break;
    case MESH_EVENT_KIND_WRITE_RESOLVED:
        if (event.write != grab_) break;
        has_star_ = event.outcome == MESH_OUTCOME_CONFIRMED;
        std::puts(has_star_ ? "got the star" : "missed the star");
        break;
    case MESH_EVENT_KIND_VALUE_CHANGED:
        if (key == "star") say("the star goes to ", event.value);
        if (key == "results") {
            say("results: ", event.value);
            has_results_ = true;
            leave();
        }
        break;
    default: break;
    }
}

void Race::frame() {
    if (stage_ == Stage::lobby) wait_for_players();
    if (stage_ == Stage::countdown) count_down();
    if (stage_ != Stage::racing) return;

    drive();
    // These writes are conditional, so repeating one that is slow or lost does no harm.
    if (session_.time() >= next_record_) {
        next_record_ = session_.time() + second / 4;
        record_finishes();
        if (session_.is_host()) publish_results();
    }
}

// Members outside the group of drivers only watch. For all but the first driver, creating it conflicts.
void Race::enter_lobby() {
    if (session_.all_ready_at(lobby_barrier)) {
        std::puts("the race has begun without us");
        return leave();
    }
    require(session_.create_group(drivers_group).code, "create the group");
    require(session_.add_to_group(drivers_group, session_.id()).code, "sign up");
    stage_ = Stage::lobby;
}

void Race::wait_for_players() {
    Ids ids;
    if (session_.group(drivers_group, ids)->size() < players_) return;
    if (!session_.set_ready(lobby_barrier, true)) return;
    std::puts("ready");
    stage_ = Stage::ready;
}

// The load blocks for longer than `suspect_after`. Saying so first hands the host role over, and would keep
// our seat beyond `drop_after`.
void Race::load_level() {
    require(session_.away(60 * second).code, "away");
    udp_drive(udp_, session_.raw(), second / 4);
    std::puts("loading");
    std::this_thread::sleep_for(std::chrono::milliseconds(1000 + 300 * (*session_.slot() % 4)));

    udp_receive(udp_, session_.raw());
    require(session_.back().code, "back");
    require(session_.set_ready(loaded_barrier, true).code, "report the load");
    stage_ = Stage::loaded;
}

// Every member gets the same time with the barrier, so the start needs no message of its own.
void Race::line_up(MeshSessionTime all_loaded_at) {
    start_ = driven_until_ = all_loaded_at + 3 * second;
    std::printf("the race starts at %.6f\n", static_cast<double>(start_) / second);
    spawn(name_, 2 + *session_.slot(), MESH_TENURE_OWNER);

    // Whoever spawns the computer's karts, they belong to the host of the moment.
    Ids ids;
    const auto drivers = *session_.group(drivers_group, ids);
    if (!drivers.empty() && drivers[0] == session_.id()) {
        spawn("cpu-1", 0, MESH_TENURE_HOST);
        spawn("cpu-2", 1, MESH_TENURE_HOST);
    }
    stage_ = Stage::countdown;
}

void Race::spawn(const std::string &name, unsigned lane, MeshTenure tenure) {
    const mesh::Motion motion = Kart{lane}.motion();
    mesh::Spawn spawn;
    spawn.motion = &motion;
    spawn.data = mesh::Bytes(name);
    spawn.tenure = tenure;
    const auto kart = session_.spawn(spawn);
    require(kart.code, "spawn");
    if (tenure == MESH_TENURE_OWNER) own_kart_ = *kart;
}

void Race::count_down() {
    if (session_.time() >= start_) {
        std::puts("go");
        stage_ = Stage::racing;
        return;
    }
    const MeshSessionTime left = (start_ - session_.time() + second - 1) / second;
    if (std::exchange(seconds_shown_, left) != left) std::printf("%u...\n", static_cast<unsigned>(left));
}

// Moves each kart that is ours now. After a change of host, that includes the computer's.
void Race::drive() {
    const MeshSessionTime now = std::max(session_.time(), driven_until_);
    const double seconds = static_cast<double>(now - std::exchange(driven_until_, now)) / second;

    Ids ids;
    for (const MeshEntityId id : *session_.entities(ids)) {
        const auto entity = session_.entity(id);
        const auto pose = session_.pose(id);
        if (entity->owner != session_.id() || !pose) {
            driven_.erase(id);
            continue;
        }
        const auto [place, is_new] = driven_.try_emplace(id, Driven{Kart::from(*pose)});
        auto &[kart, finished_at] = place->second;
        if (is_new) {
            std::printf("at %.2f laps, ", kart.laps);
            say("driving ", entity->data);
        }
        if (finished_at) continue;

        kart.drive(seconds, id == own_kart_ && has_star_);
        if (kart.laps >= race_laps) finished_at = now;
        require(session_.move_entity(id, kart.motion()).code, "move");

        // The karts reach the star side by side, and each grabs it. The session lets exactly one have it.
        if (id == own_kart_ && kart.laps >= star_at_laps && !grab_) {
            grab_ = *session_.set_if("star", std::nullopt, name_);
        }
    }
}

void Race::record_finishes() {
    for (const auto &[id, driven] : driven_) {
        if (!driven.finished_at || session_.get(finish_key(id))) continue;
        char time[32];
        std::snprintf(time, sizeof time, "%06.2f", static_cast<double>(driven.finished_at - start_) / second);
        if (!session_.set_if(finish_key(id), std::nullopt, time)) return;  // The queue is full, for now.
    }
}

// As host: ends the race once every kart has finished or lost its driver.
void Race::publish_results() {
    std::vector<std::string> rows;
    Ids ids;
    for (const MeshEntityId id : *session_.entities(ids)) {
        const auto entity = session_.entity(id);
        if (entity->data.len == 0) continue;  // A spectator's character.
        const auto time = session_.get(finish_key(id));
        if (!time && session_.member(entity->owner)->presence == MESH_PRESENCE_RESPONSIVE) return;
        const std::string name(mesh::Bytes(entity->data).text());
        rows.push_back(std::string(time ? time->text() : "retired") + " " + name);
    }
    std::sort(rows.begin(), rows.end());
    std::string results;
    for (const auto &row : rows) results += (results.empty() ? "" : ", ") + row;
    // If the queue is full, the next round tries again.
    static_cast<void>(session_.set_if("results", std::nullopt, results));
}

void Race::leave() {
    require(session_.leave().code, "leave");
    stage_ = Stage::leaving;
}
