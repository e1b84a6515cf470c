// Peers on a perfect network in virtual time, driven through mesh.hpp. Each buffer is on the heap and of
// exactly the size that was asked for, so a memory checker sees any step outside it.

#pragma once

#include <deque>
#include <memory>
#include <mesh.hpp>
#include <string>
#include <vector>

#include "check.h"

using Buffer = std::unique_ptr<std::uint8_t[]>;

inline mesh::Span<std::uint8_t> allocate(Buffer &buffer, std::size_t len) {
    buffer.reset(new std::uint8_t[len]);
    return {buffer.get(), len};
}

inline std::string_view text(MeshBytes bytes) { return mesh::Bytes(bytes).text(); }

inline mesh::Address address_of(std::size_t index) {
    mesh::Address address{};
    OK(mesh_address_parse(mesh_text("[2001:db8::1]:1"), &address));
    address.port = static_cast<std::uint16_t>(1 + index);
    return address;
}

// Stands for the local network's broadcast address.
inline const mesh::Address everyone = address_of(99);

struct Peer {
    Buffer memory;
    mesh::Session session;
    std::vector<std::pair<mesh::Event, Buffer>> events;
    bool is_cut_off = false;

    mesh::Session *operator->() { return &session; }
};

class Stage {
public:
    mesh::Settings settings;
    mesh::Limits limits;

    Stage() {
        OK(mesh_limits_small(&limits));
        limits.channels = 2;
        settings.application = mesh_text("tests/1");
        settings.key = mesh_text("thirty-two bytes that all share.");
        settings.limits = &limits;
    }

    // A peer with the settings as they are now.
    Peer &add() {
        Peer &peer = peers_.emplace_back();
        mesh::Seed seed;
        seed.bytes[0] = static_cast<std::uint8_t>(peers_.size());
        const auto memory = allocate(peer.memory, *mesh::Session::memory(&limits));
        auto made = mesh::Session::new_in(memory, settings, seed, now_);
        CHECK(made);
        peer.session = *std::move(made);
        return peer;
    }

    // A peer that founds the session, or joins the first.
    Peer &add_member() {
        Peer &peer = add();
        CHECK(peers_.size() == 1 ? peer->found() : peer->join(address_of(0)));
        next(peer, MESH_EVENT_KIND_JOINED);
        run(200);
        return peer;
    }

    void run(int millis) {
        for (; millis > 0; millis -= 10) {
            now_ += 10000;
            for (std::size_t from = 0; from < peers_.size(); from++) transmit(from);
            for (Peer &peer : peers_) read_events(peer);
        }
    }

    // Takes a peer's oldest event of a kind, and runs until there is one.
    mesh::Event next(Peer &peer, MeshEventKind kind, int line = __builtin_LINE()) {
        for (int waited = 0; waited < 30000; waited += 10, run(10)) {
            for (auto &[event, buffer] : peer.events) {
                if (event.kind == kind) return std::exchange(event, {});
            }
        }
        fail(("line " + std::to_string(line)).c_str(), "the event never came");
    }

    // Runs until a write has ended.
    MeshOutcome outcome(Peer &peer, mesh::Session::Write write) {
        CHECK(write && *write != 0);
        for (;;) {
            const auto event = next(peer, MESH_EVENT_KIND_WRITE_RESOLVED);
            if (event.write == *write) return run(100), event.outcome;
        }
    }

    void forget_events() {
        for (Peer &peer : peers_) peer.events.clear();
    }

private:
    void transmit(std::size_t from) {
        Buffer buffer;
        const auto packet = allocate(buffer, *peers_[from]->datagram_bytes());
        for (;;) {
            const auto command = peers_[from]->poll_command(now_, packet);
            CHECK(command);
            if (command->kind == MESH_COMMAND_KIND_SLEEP) return;
            mesh::Input input;
            input.kind = MESH_INPUT_KIND_DATAGRAM;
            input.address = address_of(from);
            input.bytes = mesh_bytes(packet.data(), command->len);
            for (std::size_t to = 0; to < peers_.size(); to++) {
                const bool is_for_it = command->to.port == everyone.port || command->to.port == 1 + to;
                if (is_for_it && !peers_[from].is_cut_off && !peers_[to].is_cut_off) {
                    CHECK(peers_[to]->handle(now_, input));
                }
            }
        }
    }

    void read_events(Peer &peer) {
        const mesh::Limits in_force = peer->limits();
        for (;;) {
            Buffer buffer;
            const auto event = peer->poll_event(allocate(buffer, *mesh::Session::event_bytes(&in_force)));
            if (event.code == MESH_STATUS_NONE) return;
            CHECK(event && event->kind != MESH_EVENT_KIND_NONE);
            peer.events.emplace_back(*event, std::move(buffer));
        }
    }

    std::deque<Peer> peers_;
    MeshInstant now_ = 0;
};
