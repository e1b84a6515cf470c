// Every method of mesh::Session that game.cpp and medium.cpp leave, with the events that it leads to.

#include <array>
#include <cstring>

#include "stage.hpp"

namespace {

void bytes_end_where_text_or_a_container_does() {
    char roomy[32] = "ice";
    const std::uint8_t raw[] = {1, 0, 2};
    CHECK(mesh::Bytes(roomy).len == 3 && mesh::Bytes("ice").len == 3 && mesh::Bytes(raw).len == 3);
    CHECK(mesh::Bytes(std::string("a\0b", 3)).len == 3 && mesh::Bytes(std::array<std::byte, 5>{}).len == 5);
}

// A static buffer of whole kB that was enough for release 0.1 still is.
void presets_need_no_more_memory_than_they_did() {
    mesh::Limits tiny, small;
    OK(mesh_limits_tiny(&tiny));
    OK(mesh_limits_small(&small));
    CHECK(*mesh::Session::memory(&tiny) <= 16 * 1024);
    CHECK(*mesh::Session::memory(&small) <= 33 * 1024);
    CHECK(*mesh::WorldClient::memory(&tiny) <= 11 * 1024);
}

void a_session_has_one_owner() {
    Stage stage;
    Peer &peer = stage.add();
    const MeshPeerId id = peer->id();
    const MeshSession *handle = peer->raw();
    {
        mesh::Session taken = std::move(peer.machine);
        CHECK(taken.id() == id && peer->found().code == MESH_STATUS_NULL_POINTER);
    }
    bool is_idle = false;
    const mesh::Status stale{mesh_session_is_idle(handle, &is_idle)};
    CHECK(stale.code == MESH_STATUS_BAD_HANDLE && std::strstr(stale.message(), "dropped"));
}

void each_presets_constant_is_enough_and_wastes_little() {
    const auto fits = [](auto memory, auto preset, std::size_t constant) {
        mesh::Limits limits;
        OK(preset(&limits));
        return *memory(&limits) <= constant && *memory(&limits) > constant / 8 * 7;
    };
    CHECK(fits(mesh::Session::memory, mesh_limits_default, MESH_SESSION_MEMORY_DEFAULT));
    CHECK(fits(mesh::Session::memory, mesh_limits_game, MESH_SESSION_MEMORY_GAME));
    CHECK(fits(mesh::Session::memory, mesh_limits_handheld, MESH_SESSION_MEMORY_HANDHELD));
    CHECK(fits(mesh::Session::memory, mesh_limits_small, MESH_SESSION_MEMORY_SMALL));
    CHECK(fits(mesh::Session::memory, mesh_limits_radio, MESH_SESSION_MEMORY_RADIO));
    CHECK(fits(mesh::Session::memory, mesh_limits_tiny, MESH_SESSION_MEMORY_TINY));
    CHECK(fits(mesh::WorldClient::memory, mesh_limits_world, MESH_WORLD_CLIENT_MEMORY_WORLD));
    CHECK(fits(mesh::WorldClient::memory, mesh_limits_world_game, MESH_WORLD_CLIENT_MEMORY_WORLD_GAME));
}

void a_session_may_be_assigned_over_one_in_the_same_memory() {
    Stage stage;
    std::vector<std::uint8_t> memory(*mesh::Session::memory(&stage.limits)), elsewhere(memory.size());
    mesh::Seed seed;
    const auto build = [&](std::vector<std::uint8_t> &in) {
        seed.bytes[0]++;
        return mesh::Session::new_in(in, stage.settings, seed, 0);
    };
    auto session = build(memory);
    const MeshPeerId first = session->id();
    CHECK(session->found());
    session = build(memory);
    CHECK(session->id() != first && session->found());
    *session = *build(memory);
    CHECK(session->found());

    session = build(elsewhere);
    CHECK(session->found() && std::count(memory.begin(), memory.end(), 0) == std::ptrdiff_t(memory.size()));
}

void addresses_go_to_text_and_back() {
    char written[MESH_ADDRESS_TEXT_BYTES];
    std::size_t len = 0;
    mesh::Address address{};
    for (const char *it : {"192.0.2.1:7777", "[fe80:ffff:ffff:ffff:ffff:ffff:ffff:ffff%4294967295]:65535"}) {
        OK(mesh_address_parse(mesh_text(it), &address));
        OK(mesh_address_format(&address, written, sizeof written, &len));
        CHECK(std::strcmp(written, it) == 0 && len == std::strlen(it));
    }
    CHECK(mesh_address_format(&address, written, len, nullptr) == MESH_STATUS_BUFFER_TOO_SMALL);

    OK(mesh_address_parse_opaque(mesh_text("00Fe10"), &address));
    OK(mesh_address_format(&address, written, sizeof written, nullptr));
    CHECK(address.len == 3 && address.bytes[1] == 0xfe && std::strcmp(written, "00fe10") == 0);
    for (const char *it : {"0", "0g", "+1", "000102030405060708090a0b0c0d0e0f10"}) {
        CHECK(mesh_address_parse_opaque(mesh_text(it), &address) == MESH_STATUS_BAD_ADDRESS);
    }
}

void the_log_hook_hears_of_a_join_until_it_is_taken_away() {
    static std::string lines;
    OK(mesh_set_log_hook([](const char *line) { lines += std::string(line) + "\n"; }));
    Stage stage;
    stage.add_member();
    stage.add_member();
    CHECK(lines.find("with 2 members\n") != std::string::npos);

    OK(mesh_set_log_hook(nullptr));
    lines.clear();
    stage.add_member();
    CHECK(lines.empty());
}

void a_short_buffer_is_refused_before_any_event_needs_it() {
    Stage stage;
    Peer &peer = stage.add();
    std::vector<std::uint8_t> buffer(*mesh::Session::event_bytes(&stage.limits) - 1);
    std::vector<MeshEventKind> kinds;
    const auto note = [&](const mesh::Event &event) { kinds.push_back(event.kind); };
    CHECK(peer->poll_event(buffer).code == MESH_STATUS_NONE);
    CHECK(peer->next_event(buffer).code == MESH_STATUS_BUFFER_TOO_SMALL);
    CHECK(peer->found() && peer->each_event(buffer, note).code == MESH_STATUS_BUFFER_TOO_SMALL && kinds.empty());

    buffer.push_back(0);
    CHECK(peer->each_event(buffer, note) && kinds.at(0) == MESH_EVENT_KIND_JOINED);
    CHECK(peer->next_event(buffer).code == MESH_STATUS_NONE);
}

void one_call_gives_every_pose() {
    Stage stage;
    OK(mesh_limits_game(&stage.limits));
    Peer &ada = stage.add_member(), &bob = stage.add_member();
    mesh::Motion motion;
    motion.position[1] = 7;
    motion.state[0] = 9;
    motion.state_len = 1;
    mesh::Spawn spawn;
    spawn.motion = &motion;
    const MeshEntityId kart = *ada->spawn(spawn), shell = *bob->spawn_transient(spawn, 5000000);
    stage.run(500);

    std::array<MeshEntityPose, 3> poses{};
    CHECK(bob->poses(poses)->size() == 2 && bob->poses({poses.data(), 1}).code == MESH_STATUS_BUFFER_TOO_SMALL);
    CHECK(poses[0].entity == kart && poses[0].owner == ada->id() && !poses[0].is_transient);
    CHECK(near(poses[0].position[1], 7) && poses[0].state_len == 1 && poses[0].state[0] == 9);
    CHECK(poses[1].entity == shell && poses[1].owner == bob->id() && poses[1].is_transient);
}

void strangers_find_a_public_room_and_a_kick_has_its_reason() {
    Stage stage;
    mesh::Limits preset;
    OK(mesh_limits_public(&preset));
    stage.limits.listing_bytes = preset.listing_bytes;
    stage.limits.log_bytes = 1024;
    Peer &host = stage.add_member(), &guest = stage.add();
    const mesh::Address server = at_port(rendezvous_port);
    const MeshBytes tags[] = {mesh_text("ice"), mesh_text("europe")}, too_many[MESH_MAX_TAGS + 1] = {};
    CHECK(host->open_public_room(server, "otter", too_many).code == MESH_STATUS_TOO_LARGE);
    CHECK(host->public_room().code == MESH_STATUS_NONE && host->open_public_room(server, "otter", tags));
    NEXT(host, ROOM_OPENED);
    stage.run(1000);
    CHECK(text(host->public_room()->code) == "otter" && guest->list_rooms(server, {tags, 1}));
    const MeshPublicRoom room = NEXT(guest, ROOM_LISTED).room;
    CHECK(text(room.code) == "otter" && room.tag_count == 2 && text(room.tags[1]) == "europe");
    CHECK(room.members == 1 && room.capacity == 8 && room.locked && !NEXT(guest, PAGE_ENDED).has_next_page);
    CHECK(guest->list_rooms(at_port(99)) && NEXT(guest, PAGE_FAILED).room_failure == MESH_ROOM_FAILURE_NO_ANSWER);

    CHECK(guest->quick_match(server, tags) && NEXT(guest, HOST_CHANGED).host == host->id());
    CHECK(host->kick_with(guest->id(), "rude") && NEXT(guest, LEFT).leave_reason == MESH_LEAVE_REASON_KICKED);
    CHECK(guest->kick_reason().text() == "rude");
}

void a_library_without_identities_refuses_one() {
    Stage stage;
    CHECK(stage.add_member()->set_invite_only(true).code == MESH_STATUS_UNSUPPORTED);
    std::vector<std::uint8_t> memory(*mesh::Session::memory(&stage.limits));
    mesh::Seed seed;
    seed.bytes[0] = 9;
    stage.settings.identity = stage.settings.key;
    CHECK(mesh::Session::new_in(memory, stage.settings, seed, 0).code == MESH_STATUS_UNSUPPORTED);
}

void the_host_screens_joiners() {
    Stage stage;
    stage.settings.screening = MESH_SCREENING_TWICE;
    Peer &host = stage.add_member(), &guest = stage.add();
    CHECK(guest->is_idle() && guest->slot().code == MESH_STATUS_NOT_IN_SESSION);
    const auto before_joining = guest->set_profile("bob");
    CHECK(before_joining && *before_joining == 0);

    CHECK(guest->join(at_port(1), "v1"));
    const auto request = NEXT(host, JOIN_REQUESTED);
    CHECK(request.peer == guest->id() && text(request.profile) == "bob" && text(request.data) == "v1");
    CHECK(host->reject(request.peer, "too old"));
    const auto refusal = NEXT(guest, JOIN_FAILED);
    CHECK(refusal.join_failure == MESH_JOIN_FAILURE_REJECTED && text(refusal.data) == "too old");

    stage.run(1000);
    CHECK(guest->join(at_port(1), "v2"));
    CHECK(host->accept(NEXT(host, JOIN_REQUESTED).peer));
    const auto verified = NEXT(host, JOIN_VERIFIED);
    CHECK(text(verified.data) == "v2" && host->accept(verified.peer, "welcome"));
    const auto joined = NEXT(guest, JOINED), seen = NEXT(host, MEMBER_JOINED);
    CHECK(text(joined.welcome) == "welcome" && joined.slot == 1 && *guest->slot() == 1);
    CHECK(seen.member == guest->id() && seen.slot == 1 && text(seen.profile) == "bob");
    CHECK(guest->session_id() && *guest->session_id() == *host->session_id());

    CONFIRMED(host, set_closed(true));
    CHECK(guest->is_closed() && guest->kick(host->id()).code == MESH_STATUS_NOT_HOST);
    CHECK(host->kick(guest->id()) && NEXT(guest, LEFT).leave_reason == MESH_LEAVE_REASON_KICKED);
    CHECK(NEXT(host, MEMBER_LEFT).member == guest->id());
}

void a_joiner_that_is_too_small_is_told_which_limit() {
    Stage stage;
    stage.add_member();
    stage.limits.entities--;
    Peer &guest = stage.add();
    CHECK(guest->join(at_port(1)));
    const auto refusal = NEXT(guest, JOIN_FAILED);
    CHECK(refusal.join_failure == MESH_JOIN_FAILURE_TOO_SMALL && refusal.limit == MESH_LIMIT_ENTITIES);
}

void peers_meet_with_no_host_agreed() {
    Stage stage;
    stage.settings.listed = true;
    Peer &older = stage.add();
    stage.run(1000);
    Peer &younger = stage.add();
    stage.run(1000);
    CHECK(older->reset_host_calculation() && younger->set_profile("bob"));
    CHECK(older->add_participant(at_port(2)) && younger->add_participant(at_port(1)));
    CHECK(NEXT(older, HOST_CHANGED).host == younger->id());

    Peer &stranger = stage.add();
    CHECK(stranger->search(everyone));
    const auto found = NEXT(stranger, SESSION_FOUND);
    CHECK(found.session == *older->session_id() && found.members == 2 && found.capacity == 8);
    CHECK(found.locked && !found.closed && mesh::Bytes(found.name, found.name_len).text() == "bob");
    const mesh::Address member = at_port(found.address.port);
    CHECK(std::memcmp(&found.address, &member, sizeof member) == 0 && stranger->stop_search());

    CHECK(younger->gather("hall", everyone) && stranger->gather("hall", everyone));
    CHECK(NEXT(stranger, HOST_CHANGED).host == younger->id());
}

void peers_meet_by_room_code() {
    Stage stage;
    stage.limits.addresses = 4;
    Peer &host = stage.add_member(), &guest = stage.add(), &rival = stage.add();
    const mesh::Address server = at_port(rendezvous_port), offers[] = {at_port(50), at_port(51), at_port(52)};
    CHECK(guest->offer_addresses(offers).code == MESH_STATUS_TOO_LARGE);
    CHECK(guest->offer_addresses({offers, 2}));
    CHECK(host->observed_address().code == MESH_STATUS_NONE && host->open_room(server, "BLUE-FOX"));
    NEXT(host, ROOM_OPENED);
    CHECK(host->observed_address()->port == 1 && guest->join_room(server, "blue fox"));
    CHECK(NEXT(guest, HOST_CHANGED).host == host->id());

    CHECK(rival->found());
    stage.run(100);
    CHECK(rival->open_room(server, "bluefox"));
    const MeshRoomFailure failure = NEXT(rival, ROOM_FAILED).room_failure;
    CHECK(failure == MESH_ROOM_FAILURE_TAKEN && std::strstr(mesh_room_failure_message(failure), "code"));
    CONFIRMED(rival, close_room());

    CONFIRMED(host, close_room());
    stage.run(1000);
    Peer &latecomer = stage.add();
    CHECK(latecomer->join_room(server, "blue fox"));
    CHECK(NEXT(latecomer, JOIN_FAILED).join_failure == MESH_JOIN_FAILURE_UNKNOWN_ROOM);
}

void the_roster_shows_how_members_stand() {
    Stage stage;
    Peer &ada = stage.add_member(), &bob = stage.add_member(), &cyd = stage.add_member();
    stage.forget_events();
    CONFIRMED(cyd, set_host_preference(MESH_HOST_PREFERENCE_PREFER));
    CONFIRMED(cyd, set_profile("cyd"));
    CHECK(text(NEXT(ada, PROFILE_CHANGED).profile) == "cyd");
    const auto member = bob->member(cyd->id());
    CHECK(member->id == cyd->id() && member->slot == 2 && text(member->profile) == "cyd");
    CHECK(member->host_preference == MESH_HOST_PREFERENCE_PREFER);

    std::array<MeshPeerId, 3> ids{};
    CHECK(bob->members(ids)->size() == 3 && ids == decltype(ids){ada->id(), cyd->id(), bob->id()});
    const auto some = bob->members({ids.data(), 2});
    CHECK(some.code == MESH_STATUS_BUFFER_TOO_SMALL && some->size() == 2);

    CHECK(ada->hand_over(bob->id()));
    const auto change = NEXT(cyd, HOST_CHANGED);
    CHECK(change.host == bob->id() && change.previous == ada->id() && *cyd->host() == bob->id());
    CHECK(bob->is_host() && !ada->is_host());

    CHECK(ada->away(5000000) && NEXT(bob, PRESENCE_CHANGED).presence == MESH_PRESENCE_AWAY);
    CHECK(bob->member(ada->id())->presence == MESH_PRESENCE_AWAY);
    CHECK(ada->back() && NEXT(bob, PRESENCE_CHANGED).presence == MESH_PRESENCE_RESPONSIVE);

    const auto apart = std::llabs(static_cast<long long>(cyd->time() - bob->time()));
    CHECK(bob->time() > 0 && apart <= static_cast<long long>(cyd->time_uncertainty()));
    CHECK(cyd->peer_stats(bob->id())->address.port == 2 && cyd->peer_stats(bob->id())->bytes_sent > 0);
    CHECK(cyd->uplink_stats().rate == 0 && !cyd->uplink_stats().is_full);
    CHECK(cyd->stats().datagrams_received > 0 && cyd->stats().malformed == 0);
    CHECK(ada->leave() && NEXT(cyd, MEMBER_LEFT).leave_reason == MESH_LEAVE_REASON_LEFT);
}

void a_member_that_is_cut_off_branches_and_merges_back() {
    Stage stage;
    mesh::Timing timing;
    OK(mesh_timing_wifi(&timing));
    timing.drop_after = 2000000;
    stage.settings.timing = &timing;
    Peer &ada = stage.add_member(), &bob = stage.add_member(), &cyd = stage.add_member();
    cyd.is_cut_off = true;
    NEXT(cyd, MAJORITY_LOST);
    CHECK(!cyd->has_majority() && bob->has_majority());
    const MeshSessionTime since = ada->time();
    NEXT(cyd, BRANCHED);
    CHECK(NEXT(ada, MEMBER_LEFT).leave_reason == MESH_LEAVE_REASON_DROPPED && ada->time() - since < 4000000);
    cyd.is_cut_off = false;
    NEXT(cyd, STATE_REPLACED);
    CHECK(*cyd->host() == ada->id());
}

void messages_reach_whom_they_name() {
    Stage stage;
    Peer &ada = stage.add_member(), &bob = stage.add_member(), &cyd = stage.add_member();
    CHECK(cyd->create_group(9));
    CONFIRMED(cyd, add_to_group(9, bob->id()));
    std::array<MeshPeerId, 3> ids{};
    CHECK(NEXT(ada, GROUP_CHANGED).group == 9 && ada->group(9, ids)->size() == 1 && ids[0] == bob->id());

    const auto arrives = [&](Peer &at, std::string_view bytes, Channel channel) {
        const auto event = NEXT(at, MESSAGE);
        return event.from == cyd->id() && text(event.bytes) == bytes && event.channel == channel.kind &&
               event.channel_number == channel.number;
    };
    CHECK(cyd->send(To::group(9), Channel::latest(1), "team") && arrives(bob, "team", Channel::latest(1)));
    CHECK(cyd->send(To::host(), Channel::urgent(1), "host") && arrives(ada, "host", Channel::reliable(1)));
    CHECK(cyd->send(To::member(bob->id()), Channel::unreliable(), {}));
    CHECK(arrives(bob, "", Channel::unreliable()));
    CHECK(*cyd->send_to_each(To::all(), Channel::reliable(0), "each") == 0);
    for (Peer *peer : {&ada, &bob}) CHECK(arrives(*peer, "each", Channel::reliable(0)));
    std::vector<char> longest(*cyd->max_message_bytes(Channel::reliable(0)), 'a');
    CHECK(longest.size() == 256 && cyd->send(To::all(), Channel::reliable(0), longest));
    for (Peer *peer : {&ada, &bob}) CHECK(arrives(*peer, std::string(256, 'a'), Channel::reliable(0)));

    CONFIRMED(ada, remove_from_group(9, bob->id()));
    CHECK(cyd->group(9, ids) && cyd->group(9, ids)->empty());
    CONFIRMED(ada, delete_group(9));
    CHECK(cyd->group(9, ids).code == MESH_STATUS_UNKNOWN_GROUP);
}

void the_table_tells_empty_from_absent() {
    Stage stage;
    Peer &ada = stage.add_member(), &bob = stage.add_member();
    CONFIRMED(bob, set("map", {}));
    const auto set = NEXT(ada, VALUE_CHANGED);
    CHECK(text(set.key) == "map" && set.has_value && set.value.len == 0 && ada->get("map"));
    CHECK(stage.outcome(bob, bob->set_if("map", std::nullopt, "ice")) == MESH_OUTCOME_CONFLICT);
    CONFIRMED(bob, set_if("map", mesh::Bytes(), "ice"));
    MeshKeyValue pairs[2];
    CHECK(ada->values(pairs)->size() == 1 && text(pairs[0].key) == "map" && text(pairs[0].value) == "ice");
    CHECK(ada->get("map")->text() == "ice" && text(NEXT(ada, VALUE_CHANGED).value) == "ice");
    CONFIRMED(bob, remove("map"));
    CHECK(!NEXT(ada, VALUE_CHANGED).has_value && ada->get("map").code == MESH_STATUS_NONE);

    CONFIRMED(bob, set_ready(4, true));
    MeshPeerId ids[2];
    CHECK(NEXT(ada, READY_CHANGED).barrier == 4 && ada->ready_members(4, ids)->size() == 1);
    CHECK(ids[0] == bob->id() && ada->all_ready_at(4).code == MESH_STATUS_NONE && ada->set_ready(4, true));
    const auto passed = NEXT(bob, ALL_READY);
    CHECK(passed.barrier == 4 && passed.at > 0 && passed.at == *ada->all_ready_at(4));
}

void entities_move_and_change_hands_under_a_token() {
    Stage stage;
    mesh::Rules rules;
    rules.pacing = MESH_PACING_TOKEN;
    stage.settings.rules = &rules;
    stage.limits.history = 4;
    Peer &ada = stage.add_member();
    stage.settings.rules = nullptr;
    Peer &bob = stage.add_member();
    CHECK(bob->rules().pacing == MESH_PACING_TOKEN && NEXT(bob, TURN).round > 0 && bob->token_holder());

    mesh::Motion motion;
    motion.position[2] = 7;
    motion.has_rotation = motion.has_velocity = motion.has_acceleration = motion.has_angular_velocity = true;
    motion.rotation[0] = 1, motion.velocity[1] = 2;
    motion.acceleration[0] = 3, motion.angular_velocity[2] = 1;
    motion.state[0] = 42, motion.state_len = 1;
    mesh::Spawn spawn;
    spawn.motion = &motion;
    spawn.data = mesh_text("ball");
    const MeshEntityId ball = *ada->spawn(spawn);
    const auto spawned = NEXT(bob, ENTITY_SPAWNED);
    CHECK(spawned.entity == ball && spawned.owner == ada->id() && text(spawned.data) == "ball");
    stage.run(300);
    const auto [pose, age] = *bob->last_update(ball);
    CHECK(near(pose.position[2], 7) && near(pose.velocity[1], 2) && near(pose.acceleration[0], 3));
    CHECK(near(pose.angular_velocity[2], 1) && near(pose.rotation[3], 0) && age > 0);
    CHECK(pose.state_len == 1 && pose.state[0] == 42 && bob->pose(ball)->position[1] > pose.position[1]);
    MeshEntityId ids[2];
    CHECK(bob->entities(ids)->size() == 1 && ids[0] == ball && text(bob->entity(ball)->data) == "ball");

    CHECK(bob->move_entity(ball, motion).code == MESH_STATUS_NOT_OWNER);
    CONFIRMED(bob, claim(ball));
    const auto claimed = NEXT(ada, OWNER_CHANGED);
    CHECK(claimed.entity == ball && claimed.owner == bob->id() && claimed.previous == ada->id());
    const auto shown = bob->pose(ball);
    OK(mesh_motion_from_pose(&*shown, &motion));
    CHECK(motion.position[1] == shown->position[1] && motion.has_velocity && bob->move_entity(ball, motion));

    mesh::Viewing viewing;
    OK(mesh_viewing_interpolate(&viewing));
    CHECK(ada->view_delay() == 0 && ada->set_viewing(viewing) && bob->teleport(ball, mesh::Motion()));
    stage.run(3000);
    CHECK(ada->view_delay() >= viewing.margin && near(ada->pose(ball)->position[2], 0));

    CONFIRMED(bob, give(ball, ada->id()));
    CHECK(bob->entity(ball)->owner == ada->id());
    CONFIRMED(ada, despawn(ball));
    CHECK(NEXT(bob, ENTITY_DESPAWNED).entity == ball && bob->pose(ball).code == MESH_STATUS_UNKNOWN_ENTITY);
}

}  // namespace

int main() {
    RUN(bytes_end_where_text_or_a_container_does);
    RUN(presets_need_no_more_memory_than_they_did);
    RUN(a_session_has_one_owner);
    RUN(each_presets_constant_is_enough_and_wastes_little);
    RUN(a_session_may_be_assigned_over_one_in_the_same_memory);
    RUN(addresses_go_to_text_and_back);
    RUN(the_log_hook_hears_of_a_join_until_it_is_taken_away);
    RUN(a_short_buffer_is_refused_before_any_event_needs_it);
    RUN(one_call_gives_every_pose);
    RUN(strangers_find_a_public_room_and_a_kick_has_its_reason);
    RUN(a_library_without_identities_refuses_one);
    RUN(the_host_screens_joiners);
    RUN(a_joiner_that_is_too_small_is_told_which_limit);
    RUN(peers_meet_with_no_host_agreed);
    RUN(peers_meet_by_room_code);
    RUN(the_roster_shows_how_members_stand);
    RUN(a_member_that_is_cut_off_branches_and_merges_back);
    RUN(messages_reach_whom_they_name);
    RUN(the_table_tells_empty_from_absent);
    RUN(entities_move_and_change_hands_under_a_token);
}
