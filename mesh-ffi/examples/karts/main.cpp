// A kart race from the lobby to the results. Start one for each player, and kill the host if you like.
//
//     karts ada 3 127.0.0.1:7777
//     karts bob 3 127.0.0.1:0 127.0.0.1:7777
//     karts cyd 3 127.0.0.1:0 127.0.0.1:7777
//
// It names the same application as the `mesh` command, so `mesh join` can watch once the countdown is on.

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mesh.hpp>
#include <vector>

#include "posix.h"
#include "race.hpp"

namespace {

bool parse(const char *text, mesh::Address &address) {
    return mesh_address_parse(mesh_text(text), &address) == MESH_STATUS_OK;
}

}  // namespace

int main(int argc, char **argv) {
    mesh::Address local{}, contact{};
    const long players = argc == 4 || argc == 5 ? std::strtol(argv[2], nullptr, 10) : 0;
    if (players < 1 || players > 16 || mesh_text(argv[1]).len > 16 || !parse(argv[3], local) ||
        (argc == 5 && !parse(argv[4], contact))) {
        std::fputs("usage: karts NAME PLAYERS LOCAL_IP:PORT [MEMBER_IP:PORT]\n"
                   "       with a name of up to 16 bytes, and 1 to 16 players\n", stderr);
        return 2;
    }
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    const int udp = udp_open(&local);
    std::printf("listening on port %u\n", local.port);

    std::vector<std::uint8_t> memory(*mesh::Session::memory()), buffer(*mesh::Session::event_bytes());
    mesh::Settings settings;
    settings.application = mesh_text("mesh-arena/1");
    settings.security = MESH_SECURITY_OPEN;
    auto session = mesh::Session::new_in(memory, settings, fresh_seed(), clock_now());
    require(session.code, "new");
    require(session->set_profile(argv[1]).code, "name");
    require((argc == 5 ? session->join(contact) : session->found()).code, "start");

    Race race(*session, udp, argv[1], static_cast<std::size_t>(players));
    while (!race.is_over()) {
        require(session->each_event(buffer, [&](const mesh::Event &event) { race.on_event(event); }).code, "events");
        race.frame();
        udp_drive(udp, session->raw(), 16000);
    }
    close(udp);
    return race.has_results() ? 0 : 1;
}
