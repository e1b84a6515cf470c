// Sessions that share one channel, and what a session says of the network under it.

#include <array>
#include <cstring>

#include "stage.hpp"

namespace {

using Three = std::array<Peer *, 3>;

Three broadcasting(Stage &stage) {
    const Three peers = {&stage.add_member(), &stage.add_member(), &stage.add_member()};
    for (Peer *peer : peers) CHECK((*peer)->use_broadcast(everyone));
    stage.run(3000);
    return peers;
}

// What the first peer transmits while it says twenty things, each of which both others must hear.
Sent talk(Stage &stage, const Three &peers, std::size_t len = 20) {
    peers[0]->sent = {};
    for (char letter = 'a'; letter < 'a' + 20; letter++) {
        const std::string words(len, letter);
        CHECK((*peers[0])->send(To::all(), Channel::reliable(0), words));
        CHECK(text(NEXT(*peers[1], MESSAGE).bytes) == words && text(NEXT(*peers[2], MESSAGE).bytes) == words);
        stage.run(100);
    }
    return peers[0]->sent;
}

void messages_to_all_go_out_once_and_a_deaf_member_gets_its_own() {
    Stage stage;
    OK(mesh_limits_handheld(&stage.limits));
    const Three peers = broadcasting(stage);
    Peer &ada = *peers[0], &bob = *peers[1], &cyd = *peers[2];
    Sent sent = talk(stage, peers);
    CHECK(sent.broadcasts >= 20 && sent.unicasts == 0);
    CHECK(ada->peer_stats(bob->id())->hears_broadcasts && ada->peer_stats(cyd->id())->hears_broadcasts);

    cyd.hears_broadcasts = false;
    stage.run(3000);
    sent = talk(stage, peers);
    CHECK(sent.unicasts >= 20);
    CHECK(ada->peer_stats(bob->id())->hears_broadcasts && !ada->peer_stats(cyd->id())->hears_broadcasts);
}

void a_radio_of_100_bytes_carries_longer_messages() {
    Stage stage;
    OK(mesh_limits_radio(&stage.limits));
    CHECK(stage.limits.datagram_bytes == 250 && stage.limits.medium_bytes == 250);
    stage.limits.medium_bytes = 100;
    const Three peers = broadcasting(stage);
    for (Peer *peer : peers) CHECK(peer->sent.longest <= 100);
    CHECK(talk(stage, peers, 128).longest <= 100);
    CHECK((*peers[0])->peer_stats((*peers[1])->id())->path_bytes == 100);
}

void the_medium_sets_the_rate_of_rounds() {
    Stage stage;
    OK(mesh_limits_radio(&stage.limits));
    mesh::Rules rules;
    rules.pacing = MESH_PACING_TOKEN;
    stage.settings.rules = &rules;
    const Three peers = broadcasting(stage);
    for (const std::uint32_t rounds : {5u, 10u}) {
        mesh::Medium medium;
        OK(mesh_medium_esp_now(&medium));
        medium.rounds_per_second = rounds;
        for (Peer *peer : peers) CHECK((*peer)->set_medium(medium));
        stage.run(1000);
        stage.forget_events();
        const std::uint64_t first = NEXT(*peers[1], TURN).round;
        stage.run(4000);
        stage.forget_events();
        const std::uint64_t passed = NEXT(*peers[1], TURN).round - first;
        CHECK(passed >= 3 * rounds && passed <= 4 * rounds + 2);
    }
}

void a_medium_needs_room_and_fields_in_range() {
    Stage stage;
    mesh::Medium lan, esp_now, ieee, raw;
    OK(mesh_medium_lan(&lan));
    OK(mesh_medium_esp_now(&esp_now));
    OK(mesh_medium_ieee_802_15_4(&ieee));
    OK(mesh_medium_raw(&raw));
    CHECK(lan.turn_bytes == 16384 && esp_now.overhead == 840 && ieee.bits_per_second == 250000);
    CHECK(ieee.senses_carrier && !raw.senses_carrier && raw.messages_wait);
    Peer &small = stage.add();
    CHECK(small->use_broadcast(everyone).code == MESH_STATUS_NO_CAPACITY);
    CHECK(small->set_medium(lan).code == MESH_STATUS_NO_CAPACITY);

    stage.limits.medium_bytes = 99;
    mesh::BadLimit bad;
    CHECK(mesh_limits_check(&stage.limits, &bad) == MESH_STATUS_BAD_LIMIT && bad.min == 100);
    CHECK(bad.limit == MESH_LIMIT_MEDIUM_BYTES && !std::strcmp(mesh_limit_name(bad.limit), "medium_bytes"));

    stage.limits.medium_bytes = 100;
    Peer &peer = stage.add();
    for (const auto &preset : {lan, esp_now, ieee, raw}) CHECK(peer->set_medium(preset));
    for (const auto field : {&MeshMedium::rounds_per_second, &MeshMedium::turn_bytes, &MeshMedium::airtime_percent}) {
        // The second would be in range if it were cut short.
        for (const std::uint32_t value : {0u, 65536u + 100}) {
            mesh::Medium medium = lan;
            medium.*field = value;
            CHECK(peer->set_medium(medium).code == MESH_STATUS_OUT_OF_RANGE);
        }
    }
    lan.overhead = UINT64_MAX;
    CHECK(peer->set_medium(lan).code == MESH_STATUS_OUT_OF_RANGE);
    CHECK(mesh_session_set_medium(peer->raw(), nullptr) == MESH_STATUS_NULL_POINTER);
    CHECK(mesh_session_use_broadcast(peer->raw(), nullptr) == MESH_STATUS_NULL_POINTER);
}

void a_first_call_to_a_member_at_a_public_address_has_a_hop_limit() {
    Stage stage;
    OK(mesh_address_parse(mesh_text("203.0.113.7:1"), &stage.address));
    stage.add_member();
    Peer &bob = stage.add(), &cyd = stage.add();
    for (Peer *peer : {&bob, &cyd}) {
        CHECK((*peer)->join(stage.address));
        NEXT(*peer, JOINED);
    }
    CHECK(bob.sent.with_hop_limit + cyd.sent.with_hop_limit > 0 && cyd.sent.with_hop_limit < cyd.sent.unicasts);
}

}  // namespace

int main() {
    RUN(messages_to_all_go_out_once_and_a_deaf_member_gets_its_own);
    RUN(a_radio_of_100_bytes_carries_longer_messages);
    RUN(the_medium_sets_the_rate_of_rounds);
    RUN(a_medium_needs_room_and_fields_in_range);
    RUN(a_first_call_to_a_member_at_a_public_address_has_a_hop_limit);
}
