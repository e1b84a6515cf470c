// The calls of servers.rs.

#pragma once

#include <cstddef>
#include <cstdint>

constexpr std::uint16_t world_port = 200, rendezvous_port = 201;
constexpr char server_key[] = "what only the world server knows";

extern "C" {
struct Servers;
// With `is_game`, the world has the limits of mesh_limits_world_game.
Servers *servers_new(const char *key, bool is_game);
void servers_drop(Servers *servers);
void servers_receive(Servers *servers, std::uint64_t now, std::uint16_t from, std::uint16_t to,
                     const std::uint8_t *bytes, std::size_t len);
// The length of the next datagram, or zero.
std::size_t servers_transmit(Servers *servers, std::uint64_t now, std::uint16_t from, std::uint16_t *to,
                             std::uint8_t *packet);
}
