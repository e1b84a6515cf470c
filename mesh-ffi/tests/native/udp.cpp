// Every call of mesh_udp.h, and those on identities, on loopback. Deadlines here only stop a hang.

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <mesh_udp.hpp>
#include <string>

#include "check.h"

#define RUN(test) (say(#test), test())

namespace {

using mesh::Channel;
using mesh::Udp;

std::string_view text(MeshBytes bytes) { return mesh::Bytes(bytes).text(); }

mesh::Address resolve(const char *name) {
    mesh::Address address{};
    OK(mesh_udp_resolve(mesh_text(name), &address));
    return address;
}

template <class Settings> Settings open_to_all() {
    Settings settings;
    settings.application = mesh_text("tests/1");
    settings.security = MESH_SECURITY_OPEN;
    return settings;
}

Udp<> bind(const mesh::Address &address = resolve("127.0.0.1:0")) {
    auto udp = Udp<>::bind(address, open_to_all<mesh::Settings>());
    CHECK(udp);
    return *std::move(udp);
}

// Drives some drivers until the first has an event of a kind.
template <class Kind, class First, class... Others> auto until(Kind kind, First &first, Others &...others) {
    static std::uint8_t buffer[MESH_SESSION_EVENT_BYTES_DEFAULT];
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
    while (std::chrono::steady_clock::now() < deadline) {
        CHECK((others.update() && ...) && first.wait(5000));
        while (const auto event = first.machine().next_event(buffer)) {
            if (event->kind == kind) return *event;
        }
    }
    fail(("kind " + std::to_string(kind)).c_str(), "the event never came");
}

void an_identity_is_kept_and_a_damaged_file_is_named() {
    std::string folder = std::filesystem::temp_directory_path() / "mesh-XXXXXX";
    CHECK(mkdtemp(folder.data()) != nullptr);
    const std::string path = folder + "/player.identity";
    std::uint8_t made[32] = {}, read[32] = {1};
    OK(mesh_identity_load_or_create(mesh_text(path.c_str()), made));
    OK(mesh_identity_load_or_create(mesh_text(path.c_str()), read));
    CHECK(std::memcmp(made, read, sizeof made) == 0);

    std::ofstream(path) << "mesh-identity 1\n";
    CHECK(mesh_identity_load_or_create(mesh_text(path.c_str()), read) == MESH_STATUS_SYSTEM);
    CHECK(std::strstr(mesh_udp_system_error(), "damaged") != nullptr);
    std::filesystem::remove_all(folder);
}

void what_people_type_is_spelt_as_in_rust() {
    std::uint8_t key[32];
    OK(mesh_key_from_password(mesh_text("karts/3"), mesh_text("correct horse"), key));
    CHECK(std::memcmp(key, "\x7f\x9a\x4c\x69\x9f\xae\x11\x15", 8) == 0 && key[31] == 0xd5);
    CHECK(mesh_key_from_password(mesh_text("karts/3"), mesh_text("\xff"), key) == MESH_STATUS_ENCODING);

    char code[8];
    OK(mesh_room_code(mesh_text("\uff26ox\u201342"), code, sizeof code, nullptr));
    CHECK(std::strcmp(code, "Fox-42") == 0);
}

void refusals_say_why() {
    auto first = bind();
    auto settings = open_to_all<mesh::Settings>();
    CHECK(Udp<>::bind(*first.local_address(), settings).code == MESH_STATUS_SYSTEM);
    CHECK(std::strstr(mesh_udp_system_error(), "os error"));
    settings.max_rate = 1;
    CHECK(Udp<>::bind(resolve("127.0.0.1:0"), settings).code == MESH_STATUS_OUT_OF_RANGE);

    CHECK(first.machine().handle(0, mesh::Input()).code == MESH_STATUS_LENT);
    CHECK(mesh_session_drop(first.machine().raw()) == MESH_STATUS_LENT && first.take_send_error());
    CHECK(first.machine().join(resolve("[::1]:9")) && first.update());
    CHECK(first.take_send_error().code == MESH_STATUS_SYSTEM);
}

void a_host_in_the_background_admits_a_guest_and_keeps_its_events() {
    auto host = bind(), guest = bind();
    const mesh::Address address = *host.local_address();
    CHECK(host.machine().found() && host.offer_local_addresses() && host.set_background(true));
    CHECK(host.machine().leave().code == MESH_STATUS_BUSY && host.update().code == MESH_STATUS_BUSY);

    CHECK(guest.machine().join(address));
    until(MESH_EVENT_KIND_HOST_CHANGED, guest);
    CHECK(guest.rebind(resolve("127.0.0.1:0")));
    CHECK(guest.machine().send(mesh::To::host(), Channel::reliable(0), "hello") && guest.linger() && guest.close());
    CHECK(guest.update().code == MESH_STATUS_NULL_POINTER && guest.machine().found().code == MESH_STATUS_NULL_POINTER);

    CHECK(host.set_background(false) && text(until(MESH_EVENT_KIND_MESSAGE, host).bytes) == "hello");
    CHECK(until(MESH_EVENT_KIND_MEMBER_LEFT, host).leave_reason == MESH_LEAVE_REASON_LEFT);
}

void peers_gather_by_broadcast() {
    auto ada = bind();
    mesh::Address beside = resolve("127.0.0.2:0"), everyone{};
    beside.port = ada.local_address()->port;
    auto bob = bind(beside);
    OK(mesh_udp_local_network(beside.port, &everyone));
    CHECK(ada.allow_broadcast() && bob.use_shared_medium());
    CHECK(ada.machine().gather("lobby", everyone) && bob.machine().gather("lobby", everyone));
    CHECK(until(MESH_EVENT_KIND_MEMBER_JOINED, ada, bob).member == bob.machine().id());
}

void a_world_runs_on_sockets() {
    mesh::ServerSettings settings;
    OK(mesh_server_settings_default(&settings));
    settings.application = mesh_text("tests/1");
    settings.security = MESH_SECURITY_OPEN;
    settings.clients = 2;
    auto server = *Udp<mesh::WorldServer>::bind(resolve("127.0.0.1:0"), settings);
    auto client = *Udp<mesh::WorldClient>::bind(resolve("127.0.0.1:0"), open_to_all<mesh::ClientSettings>());
    CHECK(server.linger().code == MESH_STATUS_UNSUPPORTED && client.machine().join(*server.local_address()));
    CHECK(server.machine().accept(until(MESH_SERVER_EVENT_KIND_JOIN_REQUESTED, server, client).client, "welcome"));
    CHECK(text(until(MESH_CLIENT_EVENT_KIND_JOINED, client, server).welcome) == "welcome");

    CHECK(client.set_background(true) && server.close() && client.set_background(false));
    CHECK(until(MESH_CLIENT_EVENT_KIND_LEFT, client).leave_reason == MESH_LEAVE_REASON_CLOSED);
}

struct Identity {
    std::uint8_t secret[32] = {};
    mesh::PublicIdentity known_as{};

    explicit Identity(std::uint8_t number) {
        secret[1] = number;
        OK(mesh_identity_public(mesh::Bytes(secret), &known_as));
    }

    bool is(const mesh::PublicIdentity &other) const { return std::memcmp(&known_as, &other, sizeof other) == 0; }

    template <class Machine, class Settings> Udp<Machine> bind(Settings settings, const mesh::Limits &limits) const {
        settings.identity = mesh::Bytes(secret);
        settings.limits = &limits;
        auto udp = Udp<Machine>::bind(resolve("127.0.0.1:0"), settings);
        CHECK(udp);
        return *std::move(udp);
    }
};

void identities_go_to_text_and_back() {
    const Identity ada(1);
    char written[MESH_IDENTITY_TEXT_BYTES];
    mesh::PublicIdentity read{};
    OK(mesh_identity_format(&ada.known_as, written, sizeof written, nullptr));
    OK(mesh_identity_parse(mesh_text(written), &read));
    CHECK(ada.is(read) && mesh_identity_parse(mesh_text(written + 1), &read) == MESH_STATUS_ENCODING);
    OK(mesh_identity_fingerprint(&read, written, sizeof written, nullptr));
    CHECK(std::strlen(written) == 24 && written[4] == '-');

    const std::uint8_t unfilled[32] = {};
    CHECK(mesh_identity_public(mesh::Bytes(unfilled), &read) == MESH_STATUS_BAD_KEY);
}

void a_host_invites_and_bans_by_identity() {
    const Identity ada(1), bob(2);
    mesh::Limits limits;
    OK(mesh_limits_public(&limits));
    CHECK(*mesh::Session::memory(&limits) <= MESH_SESSION_MEMORY_PUBLIC);
    auto host = ada.bind<mesh::Session>(open_to_all<mesh::Settings>(), limits);
    CHECK(host.machine().found() && host.machine().set_invite_only(true));
    until(MESH_EVENT_KIND_WRITE_RESOLVED, host);
    const auto joining = [&](const mesh::PublicIdentity *expected) {
        auto guest = bob.bind<mesh::Session>(open_to_all<mesh::Settings>(), limits);
        CHECK(guest.machine().insist_on(expected) && guest.machine().join(*host.local_address()));
        return guest;
    };
    const auto refusal = [&](Udp<> guest) { return until(MESH_EVENT_KIND_JOIN_FAILED, guest, host).join_failure; };
    CHECK(host.machine().is_invite_only() && refusal(joining(nullptr)) == MESH_JOIN_FAILURE_NOT_INVITED);
    CHECK(host.machine().set_standing(bob.known_as, MESH_STANDING_INVITED));
    CHECK(refusal(joining(&bob.known_as)) == MESH_JOIN_FAILURE_WRONG_IDENTITY);

    auto guest = joining(&ada.known_as);
    until(MESH_EVENT_KIND_HOST_CHANGED, guest, host);
    CHECK(bob.is(*host.machine().identity_of(guest.machine().id())) && host.machine().ban(guest.machine().id(), "cheat"));
    until(MESH_EVENT_KIND_LEFT, guest, host);
    MeshListedIdentity rows[2];
    CHECK(guest.machine().kick_reason().text() == "cheat" && refusal(joining(nullptr)) == MESH_JOIN_FAILURE_BANNED);
    CHECK(*host.machine().standing(bob.known_as) == MESH_STANDING_BANNED && host.machine().standings(rows)->size() == 1);
    CHECK(bob.is(rows[0].identity) && rows[0].standing == MESH_STANDING_BANNED);
}

void a_worlds_ends_prove_who_they_are() {
    const Identity realm(1), ada(2);
    mesh::Limits limits;
    OK(mesh_limits_world(&limits));
    limits.identities = 1;
    mesh::ServerSettings settings;
    OK(mesh_server_settings_default(&settings));
    settings.application = mesh_text("tests/1");
    settings.security = MESH_SECURITY_OPEN;
    settings.clients = 2;
    auto server = realm.bind<mesh::WorldServer>(settings, limits);
    auto client = ada.bind<mesh::WorldClient>(open_to_all<mesh::ClientSettings>(), limits);
    CHECK(client.machine().insist_on(&realm.known_as) && client.machine().join(*server.local_address()));
    const MeshClientId id = until(MESH_SERVER_EVENT_KIND_JOIN_REQUESTED, server, client).client;
    CHECK(ada.is(*server.machine().identity_of(id)) && server.machine().accept(id));
    until(MESH_CLIENT_EVENT_KIND_JOINED, client, server);
    CHECK(realm.is(*client.machine().server_identity()));
}

}  // namespace

int main() {
    RUN(what_people_type_is_spelt_as_in_rust);
    RUN(an_identity_is_kept_and_a_damaged_file_is_named);
    RUN(refusals_say_why);
    RUN(a_host_in_the_background_admits_a_guest_and_keeps_its_events);
    RUN(peers_gather_by_broadcast);
    RUN(a_world_runs_on_sockets);
    RUN(identities_go_to_text_and_back);
    RUN(a_host_invites_and_bans_by_identity);
    RUN(a_worlds_ends_prove_who_they_are);
}
