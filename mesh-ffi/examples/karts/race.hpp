// One player's side of a race, from the lobby to the results.

#pragma once

#include <map>
#include <mesh.hpp>
#include <string>

#include "kart.hpp"

class Race {
public:
    Race(mesh::Session &session, int udp, std::string name, std::size_t players);

    void on_event(const MeshEvent &event);
    void frame();

    bool is_over() const { return stage_ == Stage::over; }
    bool has_results() const { return has_results_; }

private:
    enum class Stage { joining, lobby, ready, loaded, countdown, racing, leaving, over };

    // A kart that this peer moves.
    struct Driven {
        Kart kart;
        MeshSessionTime finished_at = 0;
    };

    void enter_lobby();
    void wait_for_players();
    void load_level();
    void line_up(MeshSessionTime all_loaded_at);
    void spawn(const std::string &name, unsigned lane, MeshTenure tenure);
    void count_down();
    void drive();
    void record_finishes();
    void publish_results();
    void leave();

    mesh::Session &session_;
    const int udp_;
    const std::string name_;
    const std::size_t players_;

    Stage stage_ = Stage::joining;
    MeshSessionTime start_ = 0, driven_until_ = 0, next_record_ = 0;
    MeshSessionTime seconds_shown_ = 0;
    std::map<MeshEntityId, Driven> driven_;
    MeshEntityId own_kart_ = 0;
    MeshWriteId grab_ = 0;
    bool has_star_ = false, has_results_ = false;
};
