// Every call of mesh_sim.h, with a game that notes what it is told.

#include <mesh_sim.h>

#include <array>
#include <map>
#include <mesh.hpp>
#include <string>

#include "check.h"

#define RUN(test) (say(#test), test())

namespace {

constexpr MeshDuration second = 1000000;

// The text that a call writes, however long.
template <class Call, class... Args> std::string text_of(Call call, Args... args) {
    std::size_t len = 0;
    CHECK(call(args..., nullptr, 0, &len) == MESH_STATUS_BUFFER_TOO_SMALL);
    std::string text(len, ' ');
    OK(call(args..., text.data(), len + 1, nullptr));
    return text;
}

struct Story {
    MeshSim *sim = nullptr;
    mesh::Settings settings;
    mesh::Limits limits;
    mesh::Sized<MeshGame> game;
    std::map<MeshNode, mesh::Session> sessions;
    std::map<MeshNode, std::string> heard;
    int starts = 0, ticks = 0, rests = 0;

    static Story &of(void *context) { return *static_cast<Story *>(context); }

    Story() {
        OK(mesh_limits_small(&limits));
        settings.application = mesh_text("tests/1");
        settings.security = MESH_SECURITY_OPEN;
        settings.limits = &limits;
        game.context = this;
        game.on_start = [](void *context, MeshNode node, MeshSession *session) {
            of(context).sessions[node] = mesh::Session(mesh::borrowed, session);
            of(context).starts++;
        };
        game.on_event = [](void *context, MeshNode node, MeshSession *, const MeshEvent *event) {
            if (event->kind == MESH_EVENT_KIND_MESSAGE) of(context).heard[node] += mesh::Bytes(event->bytes).text();
        };
        game.on_tick = [](void *context, MeshNode, MeshSession *) { of(context).ticks++; };
        game.act = [](void *context, MeshNode node, MeshSession *, std::uint32_t action) {
            CHECK(of(context).shout(node, std::to_string(action)));
        };
        game.on_rest = [](void *context) { of(context).rests++; };
    }
    ~Story() { static_cast<void>(mesh_sim_drop(sim)); }

    mesh::CallStatus shout(MeshNode node, const std::string &words) {
        return sessions[node].send(mesh::To::all(), mesh::Channel::reliable(0), words);
    }

    void start(int nodes) {
        OK(mesh_sim_new(7, &game, &sim));
        for (MeshNode node = 0; nodes-- > 0; run(second)) {
            OK(mesh_sim_add(sim, &settings, &node));
            CHECK(node == 0 ? sessions[0].found() : sessions[node].join(address(0)));
        }
    }

    mesh::Address address(MeshNode node) const {
        mesh::Address it{};
        OK(mesh_sim_address(sim, node, &it));
        return it;
    }

    void run(MeshDuration duration) { OK(mesh_sim_run_for(sim, duration)); }

    MeshNode host() const {
        MeshNode node = 0;
        OK(mesh_sim_agreed_host(sim, &node));
        return node;
    }

    std::size_t violations() const {
        std::size_t count = 0;
        OK(mesh_sim_violation_count(sim, &count));
        return count;
    }

    // Whether a message gets from node 0 to node 1 in this time.
    bool arrives_within(MeshDuration duration) {
        run(2 * second);
        heard.clear();
        CHECK(shout(0, "hi"));
        run(duration);
        return heard[1] == "hi";
    }
};

void a_game_outlives_its_host_in_bad_weather() {
    Story story;
    story.start(3);
    mesh::Sized<MeshWeather> weather;
    weather.delay = 25000;
    weather.loss = 0.05;
    OK(mesh_sim_set_weather(story.sim, &weather));
    OK(mesh_sim_keep_timeline(story.sim));
    OK(mesh_sim_crash(story.sim, 0));
    CHECK(story.shout(0, "boo").code == MESH_STATUS_SWITCHED_OFF);
    story.run(3 * second);
    CHECK(story.host() == 1 && story.shout(2, "still here"));
    story.run(second);
    CHECK(story.heard[1] == "still here");

    MeshSession *handle = nullptr;
    OK(mesh_sim_reboot(story.sim, 0));
    OK(mesh_sim_session(story.sim, 0, &handle));
    CHECK(story.starts == 4 && handle == story.sessions[0].raw() && story.sessions[0].is_idle());

    MeshDuration now = 0;
    OK(mesh_sim_now(story.sim, &now));
    CHECK(now == 7 * second && story.violations() == 0);
    CHECK(text_of(mesh_sim_timeline, story.sim, mesh_text("A lost host")).find("A lost host") != std::string::npos);
}

void each_fault_holds_up_a_message() {
    Story story;
    story.start(2);
    MeshSim *sim = story.sim;
    const MeshNode side[] = {1};
    const auto holds_up = [&](auto fault) {
        CHECK(story.arrives_within(20000));
        story.heard.clear();
        OK(fault());
        CHECK(story.shout(0, "late"));
        story.run(100000);
        const bool was_held = story.heard[1].empty();
        OK(mesh_sim_heal(sim));
        OK(mesh_sim_set_link_weather(sim, 0, 1, nullptr));
        OK(mesh_sim_set_access_named(sim, 1, mesh_text("wired")));
        story.run(3 * second);
        return was_held && story.heard[1] == "late";
    };
    mesh::Sized<MeshWeather> slow;
    slow.delay = 200000;
    CHECK(holds_up([&] { return mesh_sim_cut(sim, 1, 0); }));
    CHECK(holds_up([&] { return mesh_sim_cut_one_way(sim, 0, 1); }));
    CHECK(holds_up([&] { return mesh_sim_partition(sim, side, 1); }));
    CHECK(holds_up([&] { return mesh_sim_stall(sim, 1, 200000); }));
    CHECK(holds_up([&] { return mesh_sim_stall_reader(sim, 1, 200000); }));
    CHECK(holds_up([&] { return mesh_sim_set_link_weather(sim, 0, 1, &slow); }));
    OK(mesh_sim_set_access_named(sim, 1, mesh_text("satellite")));
    CHECK(!story.arrives_within(15000));

    const mesh::Address before = story.address(1);
    OK(mesh_sim_change_address(sim, 1));
    const mesh::Address after = story.address(1);
    CHECK(mesh::Bytes(&before, sizeof before).text() != mesh::Bytes(&after, sizeof after).text());
}

void mistakes_are_refused() {
    Story story;
    story.game.on_tick = [](void *context, MeshNode node, MeshSession *) {
        Story &it = Story::of(context);
        CHECK(it.sessions[node].slot() && it.sessions[1 - node].slot().code == MESH_STATUS_BUSY);
        CHECK(it.shout(1 - node, "not mine").code == MESH_STATUS_BUSY);
        CHECK(mesh_sim_crash(it.sim, node) == MESH_STATUS_BUSY && mesh_sim_drop(it.sim) == MESH_STATUS_BUSY);
        it.ticks++;
    };
    story.game.check = [](void *context) -> const char * {
        Story &it = Story::of(context);
        CHECK(it.sessions[0].slot() && it.sessions[1].slot() && it.shout(0, "no").code == MESH_STATUS_BUSY);
        return nullptr;
    };
    story.start(2);
    OK(mesh_sim_set_tick(story.sim, second / 10));
    story.run(second - 1);
    CHECK(story.ticks == 20 && story.sessions[0].next_event({}).code == MESH_STATUS_LENT);

    mesh::Sized<MeshWeather> weather;
    weather.loss = 2;
    story.settings.max_rate = 1;
    CHECK(mesh_sim_set_weather(story.sim, &weather) == MESH_STATUS_OUT_OF_RANGE);
    CHECK(mesh_sim_add(story.sim, &story.settings, nullptr) == MESH_STATUS_OUT_OF_RANGE);
    CHECK(mesh_sim_crash(story.sim, 2) == MESH_STATUS_OUT_OF_RANGE);
    CHECK(mesh_sim_run_for(story.sim, UINT64_MAX) == MESH_STATUS_OUT_OF_RANGE);
    CHECK(mesh_sim_set_access_named(story.sim, 0, mesh_text("pigeon")) == MESH_STATUS_OUT_OF_RANGE);
    CHECK(mesh_scenario_play(mesh_text("what"), &story.settings, nullptr, &story.sim) == MESH_STATUS_BAD_SCENARIO);
    CHECK(text_of(mesh_scenario_error, mesh_text("mesh-scenario 1\nwhat")).find("line 2") != std::string::npos);
}

void peers_gather_on_the_simulated_network() {
    Story story;
    story.start(0);
    mesh::Address everyone{};
    OK(mesh_sim_local_network(story.sim, &everyone));
    for (MeshNode node = 0; node < 2; node++) {
        OK(mesh_sim_add(story.sim, &story.settings, nullptr));
        CHECK(story.sessions[node].gather("lobby", everyone));
    }
    story.run(5 * second);
    CHECK(story.arrives_within(20000));
}

void a_scenario_calls_the_game() {
    Story story;
    story.game.check_at_rest = [](void *context) { return Story::of(context).heard[1] == "42" ? "heard it" : nullptr; };
    OK(mesh_scenario_play(mesh_text("mesh-scenario 1\nnodes 2\nafter 1s act 0 42"), &story.settings, &story.game, &story.sim));
    CHECK(story.rests == 1 && story.violations() == 1);
    CHECK(text_of(mesh_sim_violation, story.sim, std::size_t{0}).find("heard it") != std::string::npos);
    CHECK(mesh_sim_violation(story.sim, 1, nullptr, 0, nullptr) == MESH_STATUS_NONE);
}

// This game believes that there is never more than one host, which a split proves wrong.
bool has_two_referees(void *, MeshBytes scenario) {
    Story story;
    story.game.act = nullptr;
    story.game.check = [](void *context) {
        int hosts = 0;
        for (const auto &[node, session] : Story::of(context).sessions) hosts += session.is_host();
        return hosts > 1 ? "two referees" : nullptr;
    };
    OK(mesh_scenario_play(scenario, &story.settings, &story.game, &story.sim));
    return story.violations() > 0 &&
           text_of(mesh_sim_violation, story.sim, std::size_t{0}).find("two referees") != std::string::npos;
}

void seeds_find_a_games_bug_and_shrinking_explains_it() {
    std::string found;
    for (std::uint64_t seed = 0; found.empty() || !has_two_referees(nullptr, mesh::Bytes(found)); seed++) {
        CHECK(seed < 100);
        found = text_of(mesh_scenario_from_seed, seed);
    }
    std::array<char, 4096> simplest{};
    std::size_t len = 0;
    OK(mesh_scenario_shrink(mesh::Bytes(found), has_two_referees, nullptr, simplest.data(), simplest.size(), &len));
    CHECK(len < found.size() && has_two_referees(nullptr, mesh_text(simplest.data())));
}

}  // namespace

int main() {
    RUN(a_game_outlives_its_host_in_bad_weather);
    RUN(each_fault_holds_up_a_message);
    RUN(mistakes_are_refused);
    RUN(peers_gather_on_the_simulated_network);
    RUN(a_scenario_calls_the_game);
    RUN(seeds_find_a_games_bug_and_shrinking_explains_it);
}
