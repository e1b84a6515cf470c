// The README's game in C++, on mesh::udp. Run `circles`, and then `circles 127.0.0.1:7777` a few times.

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <mesh_udp.hpp>

static void must(mesh::Status status) {
    if (status) return;
    std::fprintf(stderr, "%s\n", status.code == MESH_STATUS_SYSTEM ? mesh_udp_system_error() : status.message());
    std::exit(1);
}

int main(int argc, char **argv) {
    mesh::Settings settings;
    settings.application = mesh_text("circles/1");
    settings.security = MESH_SECURITY_OPEN;
    mesh::Address local, other;
    must({mesh_address_parse(mesh_text(argc > 1 ? "0.0.0.0:0" : "0.0.0.0:7777"), &local)});
    if (argc > 1) must({mesh_udp_resolve(mesh_text(argv[1]), &other)});
    auto udp = mesh::Udp<>::bind(local, settings);
    must(udp);
    mesh::Session &session = udp->machine();
    must(argc > 1 ? session.join(other) : session.found());

    std::uint8_t buffer[MESH_SESSION_EVENT_BYTES_DEFAULT];
    MeshEntityId runner = 0;
    for (MeshSessionTime shown = 0;; must(udp->wait(16000))) {
        must(session.each_event(buffer, [](const mesh::Event &event) {
            if (event.kind == MESH_EVENT_KIND_JOIN_FAILED) std::puts("cannot join"), std::exit(1);
        }));
        if (!session.slot()) continue;

        const double angle = static_cast<double>(session.time()) / 1e6 + *session.slot();
        mesh::Motion motion;
        motion.position[0] = 5 * std::cos(angle);
        motion.position[1] = 5 * std::sin(angle);
        mesh::Spawn spawn;
        spawn.motion = &motion;
        if (!session.move_entity(runner, motion)) runner = *session.spawn(spawn);

        if (session.time() - shown < 1000000) continue;
        shown = session.time();
        MeshEntityPose poses[16];
        for (const MeshEntityPose &it : *session.poses(poses)) {
            std::printf("%s at %.1f, %.1f\n", it.entity == runner ? "me" : "other", it.position[0], it.position[1]);
        }
        std::fflush(stdout);
    }
}
