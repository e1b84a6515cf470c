// The methods of mesh::Session that need the capacities of mesh_limits_game.

#include <array>

#include "stage.hpp"

namespace {

namespace step = mesh::step;

struct Game : Stage {
    Game() {
        OK(mesh_limits_game(&limits));
        limits.members = 2;
        limits.entities = limits.transients = limits.locks = 8;
        limits.blobs = 2;
        limits.blob_window_bytes = 4096;
    }
};

struct Place : mesh::Spawn {
    mesh::Motion at;

    explicit Place(double x) {
        at.position[0] = x;
        at.has_velocity = true;
        motion = &at;
    }
};

void a_capacity_of_zero_is_named() {
    Stage stage;
    CHECK(stage.add_member()->command("buy").code == MESH_STATUS_NO_CAPACITY);
}

void components_and_transient_entities_reach_others() {
    Game stage;
    Peer &ada = stage.add_member(), &bob = stage.add_member();
    const MeshEntityId hero = *ada->spawn(Place(1));
    CHECK(ada->set_component(hero, 7, "hat") && ada->set_component(hero, 8, "").code == MESH_STATUS_UNKNOWN_COMPONENT);
    const auto changed = NEXT(bob, COMPONENT_CHANGED);
    CHECK(changed.entity == hero && changed.component == 7 && changed.has_value && text(changed.value) == "hat");
    CHECK(text(*bob->component(hero, 7)) == "hat" && bob->component(hero, 0).code == MESH_STATUS_NONE);

    Place place(2);
    place.data = mesh_text("shot");
    const MeshEntityId shot = *ada->spawn_transient(place, 9000000);
    const auto seen = NEXT(bob, TRANSIENT_SPAWNED);
    CHECK(seen.entity == shot && seen.owner == ada->id() && text(seen.data) == "shot");
    std::array<MeshEntityId, 2> ids{};
    CHECK(bob->transients(ids)->size() == 1 && ids[0] == shot && near(bob->pose(shot)->position[0], 2));
    CHECK(ada->end_transient(shot) && NEXT(bob, TRANSIENT_ENDED).entity == shot);
}

void a_rider_follows_its_parent_and_the_past_is_kept() {
    Game stage;
    Peer &ada = stage.add_member(), &bob = stage.add_member();
    const MeshEntityId lift = *ada->spawn(Place(10)), rider = *bob->spawn(Place(11));
    stage.run(500);
    mesh::Pose local, world;
    const mesh::Pose base = *bob->pose(lift), own = *bob->pose(rider);
    OK(mesh_pose_relative_to(&own, &base, &local));
    OK(mesh_pose_on(&local, &base, &world));
    CHECK(near(local.position[0], 1) && near(world.position[0], 11));
    CHECK(bob->move_on(rider, lift, Place(1).at));
    stage.run(500);
    const MeshSessionTime before = bob->view_time();
    stage.run(100);
    CHECK(*ada->parent(rider) == lift && ada->teleport(lift, Place(20).at));
    stage.run(500);
    CHECK(near(ada->pose(rider)->position[0], 21) && near(ada->pose_at(rider, before)->position[0], 11));
}

void a_locked_entity_is_only_had_by_asking() {
    Game stage;
    Peer &ada = stage.add_member(), &bob = stage.add_member();
    Place place(0);
    place.locked = true;
    const MeshEntityId hero = *ada->spawn(place);
    stage.run(300);
    CHECK(bob->is_locked(hero) && bob->claim(hero).code == MESH_STATUS_LOCKED && bob->request_entity(hero));
    const auto request = NEXT(ada, ENTITY_REQUESTED);
    CHECK(request.entity == hero && request.member == bob->id() && ada->decline_request(hero, bob->id()));
    CHECK(NEXT(bob, REQUEST_DECLINED).entity == hero);
    CONFIRMED(ada, set_locked(hero, false));
    CONFIRMED(bob, claim(hero));
}

void a_transaction_is_applied_whole_or_not_at_all() {
    Game stage;
    Peer &ada = stage.add_member(), &bob = stage.add_member();
    const Place place(3);
    std::array<MeshEntityId, 3> spawned{};
    const std::array buy{step::expect("sold", {}), step::set("sold", "yes"), step::spawn(place, ada->id())};
    CHECK(bob->transact(buy, {spawned.data(), 1}).code == MESH_STATUS_BUFFER_TOO_SMALL);
    const auto write = bob->transact(buy, spawned);
    const MeshEntityId sword = spawned[2];
    std::array<std::uint8_t, 8> value{};
    CHECK(bob->foresee("sold", value)->size() == 3 && *bob->foresee_entity(sword));
    CHECK(bob->send_after(mesh::After::write(*write), To::all(), Channel::reliable(0), "look"));
    CHECK(text(NEXT(ada, MESSAGE).bytes) == "look" && ada->entity(sword)->owner == ada->id());
    CHECK(stage.outcome(bob, write) == MESH_OUTCOME_CONFIRMED);
    CHECK(stage.outcome(bob, bob->transact(buy)) == MESH_OUTCOME_CONFLICT);

    const std::array take{step::expect_entity(sword, true), step::claim(sword)};
    CONFIRMED(bob, transact(take));
    const std::array give{step::set_locked(sword, true), step::give(sword, ada->id())};
    CONFIRMED(bob, transact(give));
    CHECK(ada->is_locked(sword));
    const std::array undo{step::expect("sold", mesh::Bytes("yes")), step::remove("sold"), step::despawn(sword)};
    CONFIRMED(ada, transact(undo));
    CHECK(bob->get("sold").code == MESH_STATUS_NONE && !bob->entity(sword));
}

void the_host_answers_a_command() {
    Game stage;
    Peer &host = stage.add_member(), &guest = stage.add_member();
    const MeshCommandId command = *guest->command("buy");
    const auto asked = NEXT(host, COMMAND_RECEIVED);
    const std::array effects{step::set("till", "1")};
    CHECK(asked.from == guest->id() && text(asked.bytes) == "buy" && host->resolve(asked.ticket, "sold", effects));
    const auto answer = NEXT(guest, COMMAND_ANSWERED);
    CHECK(answer.command == command && text(answer.bytes) == "sold" && text(*guest->get("till")) == "1");
}

void a_blob_is_refused_and_then_resumed() {
    Game stage;
    Peer &ada = stage.add_member(), &bob = stage.add_member();
    CHECK(ada->offer_blob(To::all(), 10) && bob->cancel_blob(NEXT(bob, BLOB_OFFERED).blob));
    CHECK(NEXT(ada, BLOB_ENDED).blob_outcome == MESH_BLOB_OUTCOME_REFUSED);

    const MeshBlobId blob = *ada->offer_blob(To::member(bob->id()), 10, "level");
    const auto offer = NEXT(bob, BLOB_OFFERED);
    CHECK(offer.blob == blob && offer.from == ada->id() && offer.len == 10 && text(offer.data) == "level");
    CHECK(bob->accept_blob(blob, 4));
    const auto wanted = NEXT(ada, BLOB_WANTED);
    std::array<MeshBlob, 2> blobs{};
    CHECK(ada->blobs(blobs)->size() == 1 && blobs[0].done == 4 && blobs[0].is_accepted && !blobs[0].is_incoming);
    CHECK(wanted.offset == 4 && wanted.len == 6 && ada->supply_blob(blob, 0, "0123456789"));
    const auto data = NEXT(bob, BLOB_DATA);
    CHECK(data.offset == 4 && text(data.bytes) == "456789");
    CHECK(NEXT(ada, BLOB_ENDED).blob_outcome == MESH_BLOB_OUTCOME_COMPLETE);
}

}  // namespace

int main() {
    RUN(a_capacity_of_zero_is_named);
    RUN(components_and_transient_entities_reach_others);
    RUN(a_rider_follows_its_parent_and_the_past_is_kept);
    RUN(a_locked_entity_is_only_had_by_asking);
    RUN(a_transaction_is_applied_whole_or_not_at_all);
    RUN(the_host_answers_a_command);
    RUN(a_blob_is_refused_and_then_resumed);
}
