#include "platform.h"

enum { LATENCY = 10000, TIME_TO_OPEN = 40000, IN_FLIGHT = 128, MEMORY = 32 * 1024 };

typedef struct {
    int from, to;
    MeshInstant due;
    size_t len;
    uint8_t bytes[LONGEST_DATAGRAM];
} Datagram;

Console consoles[CONSOLES];
MeshInstant now;
bool is_walled[CONSOLES][CONSOLES];
bool saw_plain_text;

static uint64_t memory[CONSOLES][MEMORY / sizeof(uint64_t)];
static Datagram wire[IN_FLIGHT];
static unsigned offered, carried, delivered;

static int console_of(const MeshAddress *address) {
    CHECK(address->kind == MESH_ADDRESS_KIND_OPAQUE && address->len == 6 && address->port == 0);
    int console = address->bytes[5] - '0';
    CHECK(console >= 0 && console < CONSOLES);
    return console;
}

void switch_on(int console) {
    MeshLimits limits = {.size = sizeof limits};
    OK(mesh_limits_tiny(&limits));
    limits.message_bytes = LONGEST_MESSAGE;
    limits.pool_bytes = 2048;
    CHECK(limits.datagram_bytes == LONGEST_DATAGRAM);

    MeshSettings settings = {.size = sizeof settings, .limits = &limits};
    settings.application = mesh_text("platform/1");
    settings.security = MESH_SECURITY_TRUST_TRANSPORT;
    MeshSeed seed = {.size = sizeof seed, .from_counter = true, .boot = 1, .bytes = {(uint8_t)(1 + console)}};

    Console *it = &consoles[console];
    const char user[] = {'u', 's', 'e', 'r', '-', (char)('0' + console)};
    OK(mesh_address_opaque(mesh_bytes(user, sizeof user), &it->user));
    OK(mesh_session_new_in(memory[console], MEMORY, &settings, &seed, now, &it->session));
    OK(mesh_session_id(it->session, &it->id));
    it->is_on = true;
}

static void report_unreachable(int console, int other) {
    MeshInput input = {.size = sizeof input, .kind = MESH_INPUT_KIND_UNREACHABLE};
    input.address = consoles[other].user;
    OK(mesh_session_handle(consoles[console].session, now, &input));
}

void switch_off(int console) {
    OK(mesh_session_drop(consoles[console].session));
    consoles[console].is_on = false;
    for (int other = 0; other < CONSOLES; other++) {
        if (consoles[other].is_on) report_unreachable(other, console);
    }
}

void invite(int host, int guest) { consoles[host].open_at[guest] = consoles[guest].open_at[host] = now + 1; }

static bool is_open(int from, int to) {
    return consoles[from].open_at[to] != 0 && consoles[from].open_at[to] <= now;
}

static void deliver(void) {
    for (; delivered < carried && wire[delivered % IN_FLIGHT].due <= now; delivered++) {
        const Datagram *datagram = &wire[delivered % IN_FLIGHT];
        if (!consoles[datagram->to].is_on || !consoles[datagram->from].is_on) continue;
        MeshInput input = {.size = sizeof input, .kind = MESH_INPUT_KIND_DATAGRAM};
        input.address = consoles[datagram->from].user;
        input.bytes = mesh_bytes(datagram->bytes, datagram->len);
        OK(mesh_session_handle(consoles[datagram->to].session, now, &input));
    }
}

static void transmit(int from) {
    for (;;) {
        CHECK(carried - delivered < IN_FLIGHT);
        Datagram *next = &wire[carried % IN_FLIGHT];
        MeshCommand command = {.size = sizeof command};
        OK(mesh_session_poll_command(consoles[from].session, now, next->bytes, LONGEST_DATAGRAM, &command));
        if (command.kind == MESH_COMMAND_KIND_SLEEP) {
            CHECK(command.until > now);
            return;
        }
        CHECK(command.len <= LONGEST_DATAGRAM);
        for (size_t at = 0, run = 0; at < command.len; at++) {
            run = next->bytes[at] == 'x' ? run + 1 : 0;
            saw_plain_text |= run == 8;
        }
        next->from = from;
        next->to = console_of(&command.to);
        next->due = now + LATENCY;
        next->len = command.len;
        if (is_open(from, next->to) && is_open(next->to, from) && ++offered % 29 != 0) carried++;
    }
}

static void read_events(int console) {
    Console *it = &consoles[console];
    uint8_t buffer[LONGEST_MESSAGE];
    MeshEvent event = {.size = sizeof event};
    MeshStatus status;
    while ((status = mesh_session_poll_event(it->session, buffer, sizeof buffer, &event)) == MESH_STATUS_OK) {
        CHECK(event.kind != MESH_EVENT_KIND_NONE && event.kind < 32);
        it->count[event.kind]++;
        it->last[event.kind] = event;
        for (size_t at = 0; at < event.bytes.len; at++) it->message[at] = event.bytes.data[at];
        if (event.kind != MESH_EVENT_KIND_PATH_WANTED) continue;

        int other = console_of(&event.address);
        CHECK(event.peer == consoles[other].id);
        if (is_walled[console][other] || is_walled[other][console]) {
            report_unreachable(console, other);
        } else if (!it->open_at[other]) {
            it->open_at[other] = now + TIME_TO_OPEN;
        }
    }
    CHECK(status == MESH_STATUS_NONE);
}

void tick(void) {
    now += 1000;
    deliver();
    for (int console = 0; console < CONSOLES; console++) {
        if (!consoles[console].is_on) continue;
        transmit(console);
        read_events(console);
    }
}
