// Joins `mesh host`, walks in a circle, and says each line of its input. At the end of that it leaves.
//
//     join 127.0.0.1:7777 ada

#define _POSIX_C_SOURCE 200809L

#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "posix.h"

typedef struct {
    MeshSession *session;
    bool is_member, is_leaving, is_over;
    int exit_status;
    MeshEntityId character;
    char line[1024];
    size_t line_len;
    bool is_line_whole, is_input_over;
} Game;

// Prints a member's name, and then the rest of a line.
static void report(const Game *game, MeshPeerId id, const char *what, MeshBytes detail) {
    MeshMember member = {.size = sizeof member};
    if (mesh_session_member(game->session, id, &member) == MESH_STATUS_OK) {
        print_escaped(member.profile);
    } else {
        printf("%016llx", (unsigned long long)id);
    }
    printf(" %s", what);
    print_escaped(detail);
    putchar('\n');
}

static void on_event(Game *game, const MeshEvent *event) {
    switch (event->kind) {
    case MESH_EVENT_KIND_JOINED:
        printf("joined in slot %u\n", (unsigned)event->slot);
        game->is_member = true;
        break;
    case MESH_EVENT_KIND_JOIN_FAILED:
        fprintf(stderr, "cannot join: %s\n", mesh_join_failure_message(event->join_failure));
        game->is_over = true;
        break;
    case MESH_EVENT_KIND_LEFT:
        printf("out of the session: %s\n", mesh_leave_reason_message(event->leave_reason));
        game->exit_status = event->leave_reason != MESH_LEAVE_REASON_LEFT;
        game->is_over = true;
        break;
    case MESH_EVENT_KIND_MEMBER_JOINED: report(game, event->member, "is here", mesh_text("")); break;
    case MESH_EVENT_KIND_MEMBER_LEFT: report(game, event->member, "is gone", mesh_text("")); break;
    case MESH_EVENT_KIND_HOST_CHANGED: report(game, event->host, "is host", mesh_text("")); break;
    case MESH_EVENT_KIND_MESSAGE: report(game, event->from, "says ", event->bytes); break;
    case MESH_EVENT_KIND_ENTITY_SPAWNED: report(game, event->owner, "has a character", mesh_text("")); break;
    case MESH_EVENT_KIND_VALUE_CHANGED:
        print_escaped(event->key);
        fputs(event->has_value ? " = " : " was removed", stdout);
        print_escaped(event->value);
        putchar('\n');
        break;
    default: break;
    }
}

// Reports the character's place in every frame. The session sends only what viewers cannot guess.
static void walk(Game *game) {
    MeshSessionTime time = 0;
    require(mesh_session_time(game->session, &time), "time");
    double angle = (double)time / 1e6;
    MeshMotion motion = {.size = sizeof motion, .position = {5 * cos(angle), 5 * sin(angle), 0}};
    if (mesh_session_move_entity(game->session, game->character, &motion) == MESH_STATUS_UNKNOWN_ENTITY) {
        // If there is no room for it now, the next frame tries again.
        MeshSpawn spawn = {.size = sizeof spawn, .motion = &motion};
        mesh_session_spawn(game->session, &spawn, &game->character);
    }
}

static void read_line(Game *game) {
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    while (!game->is_line_whole && !game->is_input_over && poll(&input, 1, 0) > 0) {
        char next = '\n';
        game->is_input_over = read(STDIN_FILENO, &next, 1) != 1;
        if (next != '\n') game->line[game->line_len++] = next;
        game->is_line_whole = game->line_len == sizeof game->line || (next == '\n' && game->line_len > 0);
    }
}

static void chat(Game *game) {
    read_line(game);
    if (game->is_line_whole) {
        MeshBytes line = mesh_bytes(game->line, game->line_len);
        MeshStatus status = mesh_session_send(game->session, MESH_TO_ALL, 0, MESH_CHANNEL_RELIABLE, 0, line);
        if (status == MESH_STATUS_FULL) return;
        if (status != MESH_STATUS_OK) fprintf(stderr, "not sent: %s\n", mesh_status_message(status));
        game->line_len = 0;
        game->is_line_whole = false;
    } else if (game->is_input_over) {
        require(mesh_session_leave(game->session), "leave");
        game->is_leaving = true;
    }
}

int main(int argc, char **argv) {
    MeshAddress host;
    if (argc != 3 || mesh_address_parse(mesh_text(argv[1]), &host) != MESH_STATUS_OK) {
        fputs("usage: join IP:PORT NAME\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    MeshAddress local = {.kind = host.kind, .len = host.len};
    int udp = udp_open(&local);

    static uint64_t memory[MESH_SESSION_MEMORY_DEFAULT / sizeof(uint64_t)];
    static uint8_t buffer[MESH_SESSION_EVENT_BYTES_DEFAULT];
    Game game = {.exit_status = 1};
    MeshSettings settings = {.size = sizeof settings, .security = MESH_SECURITY_OPEN};
    settings.application = mesh_text("mesh-arena/1");
    MeshSeed seed = fresh_seed();
    require(mesh_session_new_in(memory, sizeof memory, &settings, &seed, clock_now(), &game.session), "new");
    require(mesh_session_set_profile(game.session, mesh_text(argv[2]), NULL), "name");
    require(mesh_session_join(game.session, &host, mesh_text("")), "join");

    while (!game.is_over) {
        MeshEvent event = {.size = sizeof event};
        MeshStatus status;
        while ((status = mesh_session_next_event(game.session, buffer, sizeof buffer, &event)) != MESH_STATUS_NONE) {
            require(status, "events");
            on_event(&game, &event);
        }
        if (game.is_member && !game.is_leaving) {
            walk(&game);
            chat(&game);
        }
        udp_drive(udp, game.session, 16000);
    }

    require(mesh_session_drop(game.session), "drop");
    close(udp);
    return game.exit_status;
}
