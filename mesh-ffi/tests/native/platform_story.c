// A whole session over the pretend platform. It runs on the desktop and on an emulated Cortex-M4.

#include "platform.h"

#define WITHIN(millis, ...) \
    for (MeshInstant end = now + (millis) * 1000u; !(__VA_ARGS__); tick()) CHECK(now < end || (__VA_ARGS__))
#define COUNT(console, kind) consoles[console].count[MESH_EVENT_KIND_##kind]
#define LAST(console, kind) consoles[console].last[MESH_EVENT_KIND_##kind]
#define SESSION(console) consoles[console].session

static MeshEntityId rival;

static void ask_to_join(int guest) {
    invite(0, guest);
    OK(mesh_session_join(SESSION(guest), &consoles[0].user, mesh_text("")));
}

static size_t members(int console) {
    MeshPeerId ids[CONSOLES];
    size_t count = 0;
    OK(mesh_session_members(SESSION(console), ids, CONSOLES, &count));
    return count;
}

static bool shows_rival_at(int console, double x) {
    MeshPose pose = {.size = sizeof pose};
    if (mesh_session_pose(SESSION(console), rival, &pose) != MESH_STATUS_OK) return false;
    return pose.position[0] > x - 0.02 && pose.position[0] < x + 0.02;
}

static void guests_open_paths_to_each_other(void) {
    say("guests that were only invited by the host open a path to each other");
    OK(mesh_session_found(SESSION(0)));
    for (int guest = 1; guest <= 2; guest++) {
        ask_to_join(guest);
        WITHIN(2000, COUNT(guest, JOINED));
    }
    CHECK(consoles[1].open_at[2] && consoles[2].open_at[1]);

    MeshPeerStats stats = {.size = sizeof stats};
    OK(mesh_session_peer_stats(SESSION(2), consoles[1].id, &stats));
    CHECK(!stats.relayed && stats.address.kind == MESH_ADDRESS_KIND_OPAQUE);
}

static void a_path_that_cannot_be_made_fails_the_join(void) {
    say("a path that the platform cannot make fails a join at once, and by name");
    is_walled[3][2] = true;
    ask_to_join(3);
    WITHIN(1000, COUNT(3, JOIN_FAILED));
    CHECK(LAST(3, JOIN_FAILED).join_failure == MESH_JOIN_FAILURE_UNREACHABLE);
    CHECK(LAST(3, JOIN_FAILED).member == consoles[2].id && members(0) == 3);

    // Members that are still dialling would not ask for the path again.
    for (int millis = 0; millis < 2000; millis++) tick();
    is_walled[3][2] = false;
    ask_to_join(3);
    WITHIN(5000, COUNT(3, JOINED) && members(0) == 4 && members(1) == 4 && members(2) == 4);
}

static void they_play(void) {
    say("a message of three datagrams arrives whole, and travels unsealed");
    uint8_t text[LONGEST_MESSAGE];
    for (size_t at = 0; at < sizeof text; at++) text[at] = at < 20 ? 'x' : (uint8_t)at;
    CHECK(!saw_plain_text);
    const MeshBytes message = mesh_bytes(text, sizeof text);
    OK(mesh_session_send(SESSION(3), MESH_TO_ALL, 0, MESH_CHANNEL_RELIABLE, 0, message));
    for (int console = 0; console < 3; console++) {
        WITHIN(2000, COUNT(console, MESSAGE));
        CHECK(LAST(console, MESSAGE).from == consoles[3].id && LAST(console, MESSAGE).bytes.len == 600);
        for (size_t at = 0; at < sizeof text; at++) CHECK(consoles[console].message[at] == text[at]);
    }
    CHECK(saw_plain_text);

    say("they pass a barrier, and see the host's kart");
    MeshMotion motion = {.size = sizeof motion, .position = {12.5}};
    MeshSpawn spawn = {.size = sizeof spawn, .motion = &motion, .tenure = MESH_TENURE_HOST};
    OK(mesh_session_spawn(SESSION(0), &spawn, &rival));
    for (int console = 0; console < CONSOLES; console++) {
        OK(mesh_session_set_ready(SESSION(console), 7, true, NULL));
    }
    for (int console = 0; console < CONSOLES; console++) {
        WITHIN(2000, COUNT(console, ALL_READY) && shows_rival_at(console, 12.5));
        CHECK(LAST(console, ALL_READY).barrier == 7 && LAST(console, ALL_READY).at == LAST(0, ALL_READY).at);
    }
}

static void the_host_is_switched_off(void) {
    say("told that the host is gone, they replace it sooner than its silence would show");
    switch_off(0);
    const MeshPeerId heir = consoles[1].id;
    WITHIN(250, LAST(1, HOST_CHANGED).host == heir && LAST(2, HOST_CHANGED).host == heir &&
                    LAST(3, HOST_CHANGED).host == heir);
    CHECK(LAST(3, HOST_CHANGED).previous == consoles[0].id);

    say("the new host drives the kart on, and writes are confirmed");
    WITHIN(1000, LAST(1, OWNER_CHANGED).owner == heir);
    MeshMotion motion = {.size = sizeof motion, .position = {-3}};
    OK(mesh_session_teleport(SESSION(1), rival, &motion));
    MeshWriteId write = 0;
    OK(mesh_session_set(SESSION(3), mesh_text("lap"), mesh_text("2"), &write));
    WITHIN(2000, LAST(3, WRITE_RESOLVED).write == write && COUNT(2, VALUE_CHANGED) && shows_rival_at(2, -3));
    CHECK(LAST(3, WRITE_RESOLVED).outcome == MESH_OUTCOME_CONFIRMED);
}

// 32-bit MSVC puts such structs on the stack. Where a word has 8 bytes, they are a mistake.
static void structs_need_only_a_words_alignment(void) {
    say("a struct of doubles may lie on any word");
    static uint64_t space[1 + sizeof(MeshPose) / 8];
    uint32_t *words = (uint32_t *)space + 1;
    words[0] = sizeof(MeshPose);
    const MeshStatus status = mesh_session_pose(SESSION(2), rival, (MeshPose *)(void *)words);
    CHECK(status == (sizeof(void *) == 4 ? MESH_STATUS_OK : MESH_STATUS_MISALIGNED));
}

static void one_leaves(void) {
    say("one leaves");
    OK(mesh_session_leave(SESSION(3)));
    WITHIN(3000, COUNT(3, LEFT) && LAST(2, MEMBER_LEFT).member == consoles[3].id);
    CHECK(LAST(2, MEMBER_LEFT).leave_reason == MESH_LEAVE_REASON_LEFT);
}

int main(void) {
    for (int console = 0; console < CONSOLES; console++) switch_on(console);
    guests_open_paths_to_each_other();
    a_path_that_cannot_be_made_fails_the_join();
    they_play();
    the_host_is_switched_off();
    structs_need_only_a_words_alignment();
    one_leaves();
    return 0;
}
