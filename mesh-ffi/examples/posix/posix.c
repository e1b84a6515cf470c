#define _POSIX_C_SOURCE 200809L

#include "posix.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} SocketAddress;

void mesh_on_panic(const char *message) {
    fprintf(stderr, "mesh panicked: %s\n", message);
    abort();
}

void require(MeshStatus status, const char *what) {
    if (status == MESH_STATUS_OK) return;
    fprintf(stderr, "%s: %s\n", what, mesh_status_message(status));
    exit(1);
}

static void die(const char *what) {
    perror(what);
    exit(1);
}

MeshInstant clock_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (MeshInstant)now.tv_sec * 1000000 + (MeshInstant)now.tv_nsec / 1000;
}

MeshSeed fresh_seed(void) {
    MeshSeed seed = {.size = sizeof seed};
    FILE *source = fopen("/dev/urandom", "rb");
    if (!source || fread(seed.bytes, sizeof seed.bytes, 1, source) != 1) die("/dev/urandom");
    fclose(source);
    return seed;
}

static socklen_t to_socket(const MeshAddress *address, SocketAddress *out) {
    memset(out, 0, sizeof *out);
    if (address->kind == MESH_ADDRESS_KIND_IPV4) {
        out->v4.sin_family = AF_INET;
        out->v4.sin_port = htons(address->port);
        memcpy(&out->v4.sin_addr, address->bytes, 4);
        return sizeof out->v4;
    }
    out->v6.sin6_family = AF_INET6;
    out->v6.sin6_port = htons(address->port);
    out->v6.sin6_scope_id = address->scope;
    memcpy(&out->v6.sin6_addr, address->bytes, 16);
    return sizeof out->v6;
}

static MeshAddress from_socket(const SocketAddress *from) {
    if (from->any.sa_family == AF_INET) {
        MeshAddress address = {.kind = MESH_ADDRESS_KIND_IPV4, .len = 4, .port = ntohs(from->v4.sin_port)};
        memcpy(address.bytes, &from->v4.sin_addr, 4);
        return address;
    }
    MeshAddress address = {.kind = MESH_ADDRESS_KIND_IPV6, .len = 16, .port = ntohs(from->v6.sin6_port)};
    address.scope = from->v6.sin6_scope_id;
    memcpy(address.bytes, &from->v6.sin6_addr, 16);
    return address;
}

int udp_open(MeshAddress *local) {
    SocketAddress address;
    socklen_t len = to_socket(local, &address);
    int udp = socket(address.any.sa_family, SOCK_DGRAM, 0);
    if (udp < 0 || fcntl(udp, F_SETFL, O_NONBLOCK) < 0) die("socket");
    if (bind(udp, &address.any, len) < 0 || getsockname(udp, &address.any, &len) < 0) die("bind");
    *local = from_socket(&address);
    return udp;
}

void udp_receive(int udp, MeshSession *session) {
    // The spare byte lets the session see that a datagram was too long. The count keeps a flood from
    // stalling the frame.
    uint8_t packet[MESH_MAX_DATAGRAM_BYTES + 1];
    for (int count = 0; count < 4096; count++) {
        SocketAddress from;
        socklen_t from_len = sizeof from;
        ssize_t len = recvfrom(udp, packet, sizeof packet, 0, &from.any, &from_len);
        if (len < 0) break;
        MeshInput input = {.size = sizeof input, .kind = MESH_INPUT_KIND_DATAGRAM};
        input.address = from_socket(&from);
        input.bytes = mesh_bytes(packet, (size_t)len);
        require(mesh_session_handle(session, clock_now(), &input), "receive");
    }
    MeshInput wake = {.size = sizeof wake, .kind = MESH_INPUT_KIND_WAKE};
    require(mesh_session_handle(session, clock_now(), &wake), "wake");
}

MeshInstant udp_transmit(int udp, MeshSession *session) {
    uint8_t packet[MESH_MAX_DATAGRAM_BYTES];
    MeshCommand command = {.size = sizeof command};
    for (;;) {
        require(mesh_session_poll_command(session, clock_now(), packet, sizeof packet, &command), "poll");
        if (command.kind == MESH_COMMAND_KIND_SLEEP) return command.until;
        // A datagram that this socket cannot send is lost like any other.
        if (command.to.kind != MESH_ADDRESS_KIND_IPV4 && command.to.kind != MESH_ADDRESS_KIND_IPV6) continue;
        SocketAddress to;
        socklen_t to_len = to_socket(&command.to, &to);
        // A datagram that is only meant to open this device's own router must not reach the other's.
        uint32_t hops = 0;
        bool is_short = mesh_session_hop_limit(session, &hops) == MESH_STATUS_OK;
        int ttl = (int)hops, usual = 0;
        socklen_t usual_len = sizeof usual;
        is_short = is_short && getsockopt(udp, IPPROTO_IP, IP_TTL, &usual, &usual_len) == 0;
        if (is_short) setsockopt(udp, IPPROTO_IP, IP_TTL, &ttl, sizeof ttl);
        sendto(udp, packet, command.len, 0, &to.any, to_len);
        if (is_short) setsockopt(udp, IPPROTO_IP, IP_TTL, &usual, sizeof usual);
    }
}

void udp_drive(int udp, MeshSession *session, MeshDuration duration) {
    MeshInstant end = clock_now() + duration;
    for (;;) {
        MeshInstant until = udp_transmit(udp, session), now = clock_now();
        if (now >= end) return;
        if (until > end) until = end;
        struct pollfd readable = {.fd = udp, .events = POLLIN};
        poll(&readable, 1, until > now ? (int)((until - now + 999) / 1000) : 0);
        udp_receive(udp, session);
    }
}

void print_escaped(MeshBytes bytes) {
    for (size_t at = 0; at < bytes.len; at++) {
        uint8_t byte = bytes.data[at];
        printf(byte >= ' ' && byte <= '~' && byte != '\\' ? "%c" : "\\x%02x", byte);
    }
}
