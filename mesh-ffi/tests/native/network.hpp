// Machines on a perfect network in virtual time, driven through mesh.hpp. Each buffer is on the heap and of
// exactly the size that was asked for, so a memory checker sees any step outside it.

#pragma once

#include <algorithm>
#include <cmath>
#include <deque>
#include <memory>
#include <mesh.hpp>
#include <string>
#include <vector>

#include "check.h"
#include "servers.h"

#define RUN(test) (say(#test), test())

using Buffer = std::unique_ptr<std::uint8_t[]>;

inline mesh::Span<std::uint8_t> allocate(Buffer &buffer, std::size_t len) {
    buffer.reset(new std::uint8_t[len]);
    return {buffer.get(), len};
}

inline std::string_view text(MeshBytes bytes) { return mesh::Bytes(bytes).text(); }

inline bool near(double value, double expected) { return std::fabs(value - expected) < 0.02; }

// The first peer has port 1, and so on.
inline mesh::Address at_port(std::size_t port) {
    mesh::Address address{};
    OK(mesh_address_parse(mesh_text("[2001:db8::1]:1"), &address));
    address.port = static_cast<std::uint16_t>(port);
    return address;
}

// Stands for the local network's broadcast address.
inline const mesh::Address everyone = at_port(100);

// What a peer has transmitted.
struct Sent {
    std::size_t unicasts = 0, broadcasts = 0, with_hop_limit = 0, longest = 0;
};

template <class Machine, class Event> class Network {
public:
    struct Peer {
        Buffer memory;
        Machine machine;
        std::vector<std::pair<Event, Buffer>> events;
        bool is_cut_off = false, hears_broadcasts = true;
        Sent sent;

        Machine *operator->() { return &machine; }
    };

    // Where every datagram seems to come from, but for its port.
    mesh::Address address = at_port(1);

    explicit Network(bool is_game = false) : servers_(servers_new(server_key, is_game), servers_drop) {}

    template <class Settings> Peer &add(const Settings &settings) {
        Peer &peer = peers_.emplace_back();
        mesh::Seed seed;
        seed.bytes[0] = static_cast<std::uint8_t>(peers_.size());
        const auto memory = allocate(peer.memory, *Machine::memory(settings.limits));
        auto made = Machine::new_in(memory, settings, seed, now_);
        CHECK(made);
        peer.machine = *std::move(made);
        return peer;
    }

    void run(int millis) {
        for (; millis > 0; millis -= 10) {
            now_ += 10000;
            for (std::size_t index = 0; index < peers_.size(); index++) transmit(index);
            for (const std::uint16_t port : {world_port, rendezvous_port}) serve(port);
            for (Peer &peer : peers_) read_events(peer);
        }
    }

    // Takes a peer's oldest event of a kind, and runs until there is one.
    Event next(Peer &peer, decltype(Event::kind) kind, int line = __builtin_LINE()) {
        for (int waited = 0; waited < 30000; waited += 10, run(10)) {
            for (auto &[event, buffer] : peer.events) {
                if (event.kind == kind) return std::exchange(event, {});
            }
        }
        fail(("line " + std::to_string(line)).c_str(), "the event never came");
    }

    void forget_events() {
        for (Peer &peer : peers_) peer.events.clear();
    }

protected:
    std::deque<Peer> peers_;

private:
    void deliver(std::uint16_t from, std::uint16_t to, mesh::Bytes bytes) {
        if (to == world_port || to == rendezvous_port) {
            return servers_receive(servers_.get(), now_, from, to, bytes.data, bytes.len);
        }
        mesh::Input input;
        input.kind = MESH_INPUT_KIND_DATAGRAM;
        input.address = address;
        input.address.port = from;
        input.bytes = bytes;
        for (std::size_t index = 0; index < peers_.size(); index++) {
            const bool is_for_it = to == everyone.port ? peers_[index].hears_broadcasts : to == 1 + index;
            if (is_for_it && !peers_[index].is_cut_off) CHECK(peers_[index]->handle(now_, input));
        }
    }

    void transmit(std::size_t index) {
        Buffer buffer;
        const auto packet = allocate(buffer, *peers_[index]->datagram_bytes());
        for (;;) {
            const auto command = peers_[index]->poll_command(now_, packet);
            CHECK(command);
            if (command->kind == MESH_COMMAND_KIND_SLEEP) return;
            Sent &sent = peers_[index].sent;
            const auto hops = peers_[index]->hop_limit();
            CHECK(hops ? *hops == 2 : hops.code == MESH_STATUS_NONE);
            if (hops) sent.with_hop_limit++;
            (command->to.port == everyone.port ? sent.broadcasts : sent.unicasts)++;
            sent.longest = std::max(sent.longest, command->len);
            if (peers_[index].is_cut_off) continue;
            deliver(static_cast<std::uint16_t>(1 + index), command->to.port, {packet.data(), command->len});
        }
    }

    void serve(std::uint16_t port) {
        std::uint8_t packet[MESH_MAX_DATAGRAM_BYTES] = {};
        std::uint16_t to = 0;
        while (const std::size_t len = servers_transmit(servers_.get(), now_, port, &to, packet)) {
            deliver(port, to, {packet, len});
        }
    }

    void read_events(Peer &peer) {
        const mesh::Limits in_force = peer->limits();
        for (;;) {
            Buffer buffer;
            const auto event = peer->poll_event(allocate(buffer, *Machine::event_bytes(&in_force)));
            if (event.code == MESH_STATUS_NONE) return;
            CHECK(event && event->kind != 0);
            peer.events.emplace_back(*event, std::move(buffer));
        }
    }

    const std::unique_ptr<Servers, void (*)(Servers *)> servers_;
    MeshInstant now_ = 0;
};
