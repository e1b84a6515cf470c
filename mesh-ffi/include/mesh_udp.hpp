// mesh_udp.h for C++17, in the manner of mesh.hpp.
// Licence: MIT or Apache-2.0. Each method is the C call of the same name, and mesh_udp.h documents it.

#ifndef MESH_UDP_HPP
#define MESH_UDP_HPP

#include "mesh.hpp"
#include "mesh_udp.h"

namespace mesh {

// A Session, a WorldClient or a WorldServer on a UDP socket. Destroying it says no goodbye: see `close`.
template <class Machine = Session> class Udp : public detail::Owner<MeshUdp, mesh_udp_drop> {
public:
    // The settings are those of the machine.
    template <class Config> static Result<Udp> bind(const Address &address, const Config &settings) {
        Result<Udp> made;
        decltype(made->machine_.raw()) machine = nullptr;
        made.code = bind_for(machine)(&address, &settings, &made->handle_, &machine);
        made->machine_ = Machine(borrowed, machine);
        return made;
    }

    Machine &machine() { return machine_; }
    const Machine &machine() const { return machine_; }

    CallStatus update() { return act(mesh_udp_update); }
    CallStatus wait(MeshDuration timeout) { return act(mesh_udp_wait, timeout); }
    CallStatus set_background(bool background) { return act(mesh_udp_set_background, background); }
    Result<Address> local_address() const { return ask<Address>(mesh_udp_local_address); }
    CallStatus rebind(const Address &address) { return act(mesh_udp_rebind, &address); }
    CallStatus take_send_error() { return act(mesh_udp_take_send_error); }
    CallStatus allow_broadcast() { return act(mesh_udp_allow_broadcast); }
    CallStatus use_shared_medium() { return act(mesh_udp_use_shared_medium); }
    CallStatus offer_local_addresses() { return act(mesh_udp_offer_local_addresses); }
    CallStatus linger() { return act(mesh_udp_linger); }

    // It leaves this and its machine empty.
    CallStatus close() {
        const CallStatus closed = act(mesh_udp_close);
        if (closed.code != MESH_STATUS_BUSY) {
            handle_ = nullptr;
            machine_ = Machine();
        }
        return closed;
    }

private:
    static auto bind_for(MeshSession *) { return mesh_udp_bind; }
    static auto bind_for(MeshWorldClient *) { return mesh_udp_bind_world_client; }
    static auto bind_for(MeshWorldServer *) { return mesh_udp_bind_world_server; }

    Machine machine_;
};

}  // namespace mesh

#endif  // MESH_UDP_HPP
