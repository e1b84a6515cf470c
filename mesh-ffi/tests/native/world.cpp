// Every method of mesh::WorldClient, and so every call of a world client, against a real server.

#include <array>

#include "network.hpp"

namespace {

using mesh::Channel;
using World = Network<mesh::WorldClient, mesh::ClientEvent>;
using Peer = World::Peer;

#define NEXT(peer, kind) world.next(peer, MESH_CLIENT_EVENT_KIND_##kind)

Peer &add(World &world, MeshClientId id, MeshClientId key_for, const MeshLimits *limits = nullptr) {
    std::uint8_t key[32];
    OK(mesh_client_id_key(key_for, mesh_text(server_key), key));
    mesh::ClientSettings settings;
    settings.application = mesh_text("tests/1");
    settings.id = id;
    settings.key = mesh::Bytes(key);
    settings.limits = limits;
    return world.add(settings);
}

Peer &add_player(World &world, MeshClientId id, const MeshLimits *limits = nullptr) {
    Peer &peer = add(world, id, id, limits);
    CHECK(peer->id() == id && peer->is_idle() && peer->character().code == MESH_STATUS_NONE);
    CHECK(peer->join(at_port(world_port), "please") && text(NEXT(peer, JOINED).welcome) == "welcome");
    CHECK(NEXT(peer, PLACED).entity == *peer->character() && peer->is_connected());
    world.run(1000);
    return peer;
}

void the_server_says_who_may_stay() {
    World world;
    mesh::Limits limits;
    OK(mesh_limits_world(&limits));
    limits.channels = 1;
    Peer &rude = add(world, 1, 1), &impostor = add(world, 2, 1), &small = add(world, 3, 3, &limits);
    CHECK(rude->join(at_port(world_port)));
    for (Peer *peer : {&impostor, &small}) CHECK((*peer)->join(at_port(world_port), "please"));
    const auto rejected = NEXT(rude, JOIN_FAILED), too_small = NEXT(small, JOIN_FAILED);
    CHECK(rejected.join_failure == MESH_JOIN_FAILURE_REJECTED && text(rejected.data) == "ask nicely");
    CHECK(too_small.join_failure == MESH_JOIN_FAILURE_TOO_SMALL && too_small.limit == MESH_LIMIT_CHANNELS);
    CHECK(NEXT(impostor, JOIN_FAILED).join_failure == MESH_JOIN_FAILURE_WRONG_KEY);

    Peer &ada = add_player(world, 4), &bob = add_player(world, 5);
    CHECK(ada->uplink_stats().rate == 0 && ada->server_stats()->patience >= 2000000);
    CHECK(ada->time() > 0 && ada->server_stats()->address.port == world_port && ada->stats().bytes_sent > 0);
    CHECK(ada->send(Channel::reliable(0), "kick me"));
    const auto kicked = NEXT(ada, LEFT);
    CHECK(kicked.leave_reason == MESH_LEAVE_REASON_KICKED && text(kicked.data) == "as you wish");
    CHECK(bob->leave() && NEXT(bob, LEFT).leave_reason == MESH_LEAVE_REASON_LEFT && !bob->is_connected());
}

// Ada's id is zero, which must not be taken for the server.
void clients_see_what_is_near() {
    World world;
    Peer &ada = add_player(world, 0), &bob = add_player(world, 7);
    const MeshEntityId character = *ada->character();
    MeshEntityId well = 0;
    for (int count = 0; count < 3; count++) {
        const auto seen = NEXT(bob, APPEARED);
        const auto entity = bob->entity(seen.entity);
        CHECK(seen.has_owner == (text(seen.data) == "player") && seen.has_owner == entity->has_owner);
        CHECK(seen.owner == entity->owner && text(seen.data) == text(entity->data));
        CHECK((seen.has_owner && seen.owner == 0) == (seen.entity == character));
        if (!seen.has_owner) well = seen.entity;
    }
    std::array<MeshEntityId, 4> ids{};
    CHECK(bob->entities(ids)->size() == 3 && near(bob->pose(well)->position[1], 4));

    mesh::Motion motion;
    motion.position[0] = 10;
    motion.has_velocity = true;
    mesh::Viewing viewing;
    OK(mesh_viewing_interpolate(&viewing));
    CHECK(ada->move_character(motion) && bob->set_viewing(viewing));
    world.run(3000);
    CHECK(near(bob->pose(character)->position[0], 10));
    CHECK(near(bob->last_update(character)->pose.position[0], 10));

    motion.position[0] = 1000;
    CHECK(ada->teleport(motion) && NEXT(bob, DISAPPEARED).entity == character);
    CHECK(bob->pose(character).code == MESH_STATUS_UNKNOWN_ENTITY);

    CHECK(ada->send(Channel::reliable(0), "make me the well"));
    const auto changed = NEXT(bob, OWNER_CHANGED);
    CHECK(changed.entity == well && changed.has_owner && changed.owner == 0);
    CHECK(NEXT(ada, PLACED).entity == well);
}

void messages_go_to_the_server_and_to_groups() {
    World world;
    Peer &ada = add_player(world, 0), &bob = add_player(world, 7);
    CHECK(ada->send(Channel::reliable(0), "group me") && bob->send(Channel::reliable(0), "group me"));
    world.run(1000);
    std::array<std::uint32_t, 2> groups{};
    std::array<MeshClientId, 2> ids{};
    CHECK(NEXT(bob, GROUP_CHANGED).group == 5 && bob->groups(groups)->size() == 1 && groups[0] == 5);
    CHECK(bob->group(5, ids) && ids == decltype(ids){7, 0} && bob->peer_stats(0)->address.port == 1);

    CHECK(*bob->max_message_bytes(Channel::reliable(1)) == bob->limits().message_bytes);
    CHECK(bob->send(Channel::reliable(1), "echo"));
    const auto echo = NEXT(bob, MESSAGE);
    CHECK(!echo.has_from && text(echo.bytes) == "echo" && echo.channel_number == 1);

    CHECK(ada->send_to(7, Channel::latest(0), "psst"));
    const auto whisper = NEXT(bob, MESSAGE);
    CHECK(whisper.has_from && whisper.from == 0 && whisper.channel == MESH_CHANNEL_LATEST);
    CHECK(*ada->send_to_group(5, Channel::reliable(0), "all") == 0);
    CHECK(text(NEXT(bob, MESSAGE).bytes) == "all");

    while (ada->send_to(7, Channel::reliable(0), "until the queue is full")) {}
    ids = {};
    CHECK(*ada->send_to_group(5, Channel::reliable(0), "all", ids) == 1 && ids[0] == 7);
    const auto unlisted = ada->send_to_group(5, Channel::reliable(0), "all");
    CHECK(unlisted && *unlisted == 1);
}

void components_shots_and_riders_pass_through_the_server() {
    World world(true);
    mesh::Limits limits;
    OK(mesh_limits_world_game(&limits));
    Peer &ada = add_player(world, 0, &limits), &bob = add_player(world, 7, &limits);
    const MeshEntityId hero = *ada->character(), horse = *bob->character();
    CHECK(ada->set_component(1, "hat"));
    const auto changed = NEXT(bob, COMPONENT_CHANGED);
    CHECK(changed.entity == hero && changed.component == 1 && text(*bob->component(hero, 1)) == "hat");

    mesh::Motion motion;
    motion.has_velocity = true;
    mesh::Spawn spawn;
    spawn.motion = &motion;
    const MeshEntityId shot = *ada->spawn_transient(spawn, 9000000);
    std::array<MeshEntityId, 2> ids{};
    CHECK(NEXT(bob, TRANSIENT_SPAWNED).entity == shot && bob->transients(ids)->size() == 1);
    motion.position[0] = 3;
    CHECK(ada->move_transient(shot, motion) && ada->move_character_on(horse, motion));
    world.run(2000);
    CHECK(near(bob->pose(shot)->position[0], 3) && *bob->parent(hero) == horse);
    CHECK(near(bob->pose_at(hero, bob->view_time())->position[0], 4));
    CHECK(ada->end_transient(shot) && NEXT(bob, TRANSIENT_ENDED).entity == shot);
}

}  // namespace

int main() {
    RUN(the_server_says_who_may_stay);
    RUN(clients_see_what_is_near);
    RUN(messages_go_to_the_server_and_to_groups);
    RUN(components_shots_and_riders_pass_through_the_server);
}
