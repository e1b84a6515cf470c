// Sessions on the network of network.hpp.

#pragma once

#include "network.hpp"

using mesh::Channel;
using mesh::To;

#define NEXT(peer, kind) stage.next(peer, MESH_EVENT_KIND_##kind)
#define CONFIRMED(peer, call) CHECK(stage.outcome(peer, peer->call) == MESH_OUTCOME_CONFIRMED)

struct Stage : Network<mesh::Session, mesh::Event> {
    mesh::Settings settings;
    mesh::Limits limits;

    Stage() {
        OK(mesh_limits_small(&limits));
        limits.channels = 2;
        limits.message_bytes = 256;
        limits.pool_bytes = 1024;
        settings.application = mesh_text("tests/1");
        settings.key = mesh_text("thirty-two bytes that all share.");
        settings.limits = &limits;
    }

    // A peer with the settings as they are now.
    Peer &add() { return Network::add(settings); }

    // A peer that founds the session, or joins the first.
    Peer &add_member() {
        Peer &peer = add();
        CHECK(peers_.size() == 1 ? peer->found() : peer->join(at_port(1)));
        next(peer, MESH_EVENT_KIND_JOINED);
        run(200);
        return peer;
    }

    // Runs until a write has ended.
    MeshOutcome outcome(Peer &peer, mesh::Session::Write write) {
        CHECK(write && *write != 0);
        for (;;) {
            const auto event = next(peer, MESH_EVENT_KIND_WRITE_RESOLVED);
            if (event.write == *write) return run(100), event.outcome;
        }
    }
};

using Peer = Stage::Peer;
