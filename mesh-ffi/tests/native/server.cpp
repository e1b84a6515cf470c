// Every method of mesh::WorldServer, and so every call of a world's server, with two clients.

#include <array>

#include "network.hpp"

namespace {

using mesh::Audience;
using mesh::Channel;

constexpr MeshClientId ada_id = 0, bob_id = 7;

// The server is at port 1, and the clients at 2 and 3.
struct World {
    std::array<Buffer, 3> memory;
    mesh::Limits limits;
    std::vector<std::uint8_t> buffer = std::vector<std::uint8_t>(*mesh::WorldServer::event_bytes());
    mesh::ServerSettings settings;
    mesh::WorldServer server;
    mesh::WorldClient ada, bob;
    MeshInstant now = 0;

    explicit World(bool custom_rule = false) {
        OK(mesh_limits_world_game(&limits));
        OK(mesh_server_settings_default(&settings));
        settings.application = mesh_text("tests/1");
        settings.key = mesh_text(server_key);
        settings.limits = &limits;
        settings.clients = settings.extra_entities = settings.transients = settings.groups = 4;
        settings.custom_rule = custom_rule;
        const auto bytes = allocate(memory[0], *mesh::WorldServer::memory(settings));
        server = *mesh::WorldServer::new_in(bytes, settings, seed(0), now);
        ada = client(1, ada_id);
        bob = client(2, bob_id);
    }

    static mesh::Seed seed(std::uint8_t index) {
        mesh::Seed it;
        it.bytes[index] = 1;
        return it;
    }

    mesh::WorldClient client(std::uint8_t index, MeshClientId id) {
        std::uint8_t key[32];
        OK(mesh_client_id_key(id, settings.key, key));
        mesh::ClientSettings own;
        own.application = settings.application;
        own.id = id;
        own.key = mesh::Bytes(key);
        own.limits = &limits;
        return *mesh::WorldClient::new_in(allocate(memory[index], *mesh::WorldClient::memory(&limits)), own, seed(index), now);
    }

    template <class Machine> void transmit(Machine &machine, std::size_t port) {
        std::vector<std::uint8_t> packet(*machine.datagram_bytes());
        for (;;) {
            const auto command = machine.poll_command(now, packet);
            CHECK(command);
            if (command->kind == MESH_COMMAND_KIND_SLEEP) return;
            mesh::Input input;
            input.kind = MESH_INPUT_KIND_DATAGRAM;
            input.address = at_port(port);
            input.bytes = mesh_bytes(packet.data(), command->len);
            const auto to = command->to.port;
            CHECK(to == 1 ? server.handle(now, input) : (to == 2 ? ada : bob).handle(now, input));
        }
    }

    void run(int millis) {
        for (; millis > 0; millis -= 10) {
            now += 10000;
            transmit(server, 1), transmit(ada, 2), transmit(bob, 3);
        }
    }

    // Runs until a machine has an event of a kind, and discards those before it.
    template <class Machine, class Kind> auto next(Machine &machine, Kind kind, int line = __builtin_LINE()) {
        for (int waited = 0; waited < 30000; waited += 10, run(10)) {
            while (const auto event = machine.next_event(buffer)) {
                if (event->kind == kind) return *event;
            }
        }
        fail(("line " + std::to_string(line)).c_str(), "the event never came");
    }

    MeshEntityId admit(mesh::WorldClient &it);
};

#define SERVER(kind) world.next(world.server, MESH_SERVER_EVENT_KIND_##kind)
#define CLIENT(client, kind) world.next(client, MESH_CLIENT_EVENT_KIND_##kind)

struct At : mesh::Spawn {
    mesh::Motion place;

    explicit At(double x) {
        place.position[0] = x;
        place.has_velocity = true;
        motion = &place;
        data = mesh_text("thing");
    }
};

MeshEntityId World::admit(mesh::WorldClient &it) {
    World &world = *this;
    CHECK(it.join(at_port(1)) && server.accept(SERVER(JOIN_REQUESTED).client, "welcome"));
    const MeshEntityId character = *server.spawn_character(it.id(), At(1));
    CHECK(text(CLIENT(it, JOINED).welcome) == "welcome" && CLIENT(it, PLACED).entity == character);
    run(1000);
    return character;
}

void bad_settings_are_refused() {
    World world;
    for (const std::uint32_t clients : {0u, 32001u, 65536u + 4u}) {
        world.settings.clients = clients;
        CHECK(mesh::WorldServer::memory(world.settings).code == MESH_STATUS_OUT_OF_RANGE);
    }
}

void the_server_says_who_may_stay() {
    World world;
    auto &server = world.server;
    CHECK(server.is_idle() && world.bob.join(at_port(1), "let me in"));
    const auto request = SERVER(JOIN_REQUESTED);
    CHECK(request.has_client && request.client == bob_id && text(request.data) == "let me in");
    CHECK(server.reject(bob_id, "no") && text(CLIENT(world.bob, JOIN_FAILED).data) == "no");
    world.run(3000);

    world.admit(world.ada), world.admit(world.bob);
    std::array<MeshClientId, 3> ids{};
    CHECK(server.clients(ids)->size() == 2 && server.peer_stats(bob_id)->address.port == 3);
    CHECK(server.time() > 0 && server.stats().bytes_sent > 0 && server.uplink_stats().rate == 0);
    CHECK(server.hop_limit().code == MESH_STATUS_NONE && server.limits().components == world.limits.components);

    CHECK(server.kick(bob_id, "bye") && text(CLIENT(world.bob, LEFT).data) == "bye");
    const auto left = SERVER(CLIENT_LEFT);
    CHECK(left.client == bob_id && left.leave_reason == MESH_LEAVE_REASON_KICKED);
    CHECK(server.close() && CLIENT(world.ada, LEFT).leave_reason == MESH_LEAVE_REASON_CLOSED);
}

void messages_reach_their_audience() {
    World world;
    auto &server = world.server;
    auto &ada = world.ada, &bob = world.bob;
    const MeshEntityId hero = world.admit(ada);
    world.admit(bob);
    CHECK(bob.send(Channel::reliable(1), "hello"));
    const auto hello = SERVER(MESSAGE);
    CHECK(hello.client == bob_id && hello.channel_number == 1 && *server.max_message_bytes(Channel::reliable(1)) == 2048);
    CHECK(server.send(bob_id, Channel::reliable(0), hello.bytes) && text(CLIENT(bob, MESSAGE).bytes) == "hello");

    std::array<MeshClientId, 2> ids{};
    std::array<std::uint32_t, 2> groups{};
    CHECK(server.create_group(5) && server.add_to_group(5, bob_id) && server.group(5, ids)->size() == 1);
    CHECK(ids[0] == bob_id && server.groups_of(bob_id, groups)->size() == 1 && groups[0] == 5);
    CHECK(server.broadcast(Audience::group(5), Channel::reliable(0), "group"));
    CHECK(server.broadcast(Audience::viewers(hero), Channel::reliable(0), "viewers"));
    CHECK(text(CLIENT(bob, MESSAGE).bytes) == "group" && text(CLIENT(ada, MESSAGE).bytes) == "viewers");
    CHECK(server.remove_from_group(5, bob_id) && server.group(5, ids)->empty());
    CHECK(server.delete_group(5) && server.group(5, ids).code == MESH_STATUS_UNKNOWN_GROUP);

    while (server.send(bob_id, Channel::reliable(0), "until the queue is full")) {}
    ids = {};
    CHECK(*server.broadcast(Audience::all(), Channel::reliable(0), "all", ids) == 1 && ids[0] == bob_id);
}

void entities_move_and_change_hands() {
    World world;
    auto &server = world.server;
    auto &ada = world.ada;
    const MeshEntityId hero = world.admit(ada), cart = *server.spawn(At(2));
    std::array<MeshEntityId, 3> ids{};
    CHECK(*server.character(ada_id) == hero && server.entities(ids)->size() == 2);
    CHECK(server.entity(hero)->has_owner && !server.entity(cart)->has_owner && text(server.entity(cart)->data) == "thing");
    world.run(500);
    const MeshSessionTime before = server.time();
    world.run(500);
    CHECK(server.move_entity(cart, At(5).place) && server.teleport(hero, At(9).place));
    world.run(3000);
    CHECK(near(ada.pose(cart)->position[0], 5) && near(server.pose(hero)->position[0], 9));
    CHECK(near(server.last_update(cart)->pose.position[0], 5) && near(server.pose_at(cart, before)->position[0], 2));

    CHECK(server.give(cart, ada_id).code == MESH_STATUS_HAS_CHARACTER);
    CHECK(server.claim(hero) && server.give(cart, ada_id) && *server.character(ada_id) == cart);
    CHECK(server.move_on(hero, cart, At(1).place) && *server.parent(hero) == cart);
    CHECK(server.despawn(hero) && CLIENT(ada, DISAPPEARED).entity == hero);
}

void components_and_shots_go_both_ways() {
    World world;
    auto &server = world.server;
    auto &bob = world.bob;
    const MeshEntityId hero = world.admit(bob);
    CHECK(bob.set_component(1, "hat") && server.set_component(hero, 2, "hurt"));
    const auto hat = SERVER(COMPONENT_CHANGED);
    CHECK(hat.entity == hero && hat.component == 1 && text(hat.value) == "hat" && text(*server.component(hero, 1)) == "hat");
    CHECK(text(CLIENT(bob, COMPONENT_CHANGED).value) == "hurt");

    const MeshEntityId arrow = *bob.spawn_transient(At(3), 9000000);
    const auto shot = SERVER(TRANSIENT_SPAWNED);
    CHECK(shot.entity == arrow && shot.has_client && shot.client == bob_id);
    const MeshEntityId spark = *server.spawn_transient(hero, At(4), 9000000);
    CHECK(!SERVER(TRANSIENT_SPAWNED).has_client);
    world.run(500);

    std::array<MeshEntityId, 3> ids{};
    std::array<MeshEntityPose, 4> poses{};
    CHECK(server.transients(ids)->size() == 2 && bob.poses(poses)->size() == 3 && server.poses(poses)->size() == 3);
    CHECK(poses[0].entity == hero && poses[0].has_owner && poses[0].owner == bob_id && poses[2].is_transient);
    CHECK(server.end_transient(spark) && SERVER(TRANSIENT_ENDED).entity == spark);
}

void the_games_rule_says_who_sees_what() {
    World world(true);
    auto &server = world.server;
    CHECK(world.bob.join(at_port(1)) && server.accept(SERVER(JOIN_REQUESTED).client));
    const float eye[] = {100, 0, 0};
    CHECK(server.look_from(bob_id, eye));
    const MeshEntityId shown = *server.spawn(At(101)), hidden = *server.spawn(At(103));
    const auto rule = [&](const MeshSight &sight) {
        CHECK(sight.viewer == bob_id && sight.has_eye && sight.eye[0] == 100 && !sight.has_owner);
        CHECK(server.despawn(sight.entity).code == MESH_STATUS_BUSY);
        return sight.position[0] < 102;
    };
    for (int tick = 0; tick < 100; tick++, world.run(10)) CHECK(server.review(rule));
    std::array<MeshEntityId, 2> ids{};
    CHECK(server.seen_by(bob_id, ids)->size() == 1 && ids[0] == shown && server.viewers(hidden, ids)->empty());

    CHECK(server.review_near(hidden, [](const MeshSight &) { return true; }));
    CHECK(server.viewers(hidden, ids)->size() == 1 && ids[0] == bob_id && server.look_from(bob_id, nullptr));
}

}  // namespace

int main() {
    RUN(bad_settings_are_refused);
    RUN(the_server_says_who_may_stay);
    RUN(messages_reach_their_audience);
    RUN(entities_move_and_change_hands);
    RUN(components_and_shots_go_both_ways);
    RUN(the_games_rule_says_who_sees_what);
}
