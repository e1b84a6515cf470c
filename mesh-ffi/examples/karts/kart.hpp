// A kart on a circular track, which drives itself.

#pragma once

#include <cmath>
#include <mesh.hpp>

struct Kart {
    static constexpr double tau = 6.283185307179586;

    unsigned lane = 0;
    double laps = 0;

    // Carries on from where the session shows a kart, as its new owner does. The pose says where on the
    // circle it is, and its one byte of state on which lap.
    static Kart from(const MeshPose &pose) {
        const double x = pose.position[0], y = pose.position[1];
        const double turn = std::atan2(y, x) / tau, roughly = pose.state[0] / 4.0;
        const double lane = std::round((std::hypot(x, y) - 40) / 4);
        return {static_cast<unsigned>(std::fmin(std::fmax(lane, 0), 63)), turn + std::round(roughly - turn)};
    }

    void drive(double seconds, bool boosted) { laps += seconds * (0.3 - 0.004 * lane) * (boosted ? 1.1 : 1); }

    mesh::Motion motion() const {
        const double angle = laps * tau, radius = 40 + 4.0 * lane, heading = angle + tau / 4;
        mesh::Motion motion;
        motion.position[0] = radius * std::cos(angle);
        motion.position[1] = radius * std::sin(angle);
        motion.has_rotation = true;
        motion.rotation[2] = static_cast<float>(std::sin(heading / 2));
        motion.rotation[3] = static_cast<float>(std::cos(heading / 2));
        motion.state[0] = static_cast<std::uint8_t>(std::fmax(laps, 0) * 4);
        motion.state_len = 1;
        return motion;
    }
};
