//! `MeshPeer`: the calls and signals that scripts see, and those that `SceneMultiplayer` makes.

use std::rc::Rc;

use godot::classes::multiplayer_peer::{ConnectionStatus, TransferMode};
use godot::classes::{Engine, IMultiplayerPeerExtension, MultiplayerPeerExtension, ProjectSettings};
use godot::global::Error;
use godot::prelude::*;

use crate::failure::{Failure, report};
use crate::net::{CHANNELS, Connection, FOUNDER, Lane, MAX_RELIABLE_BYTES, Mode, Notice, Options};
use crate::scene::Scene;
use crate::{commands, values};

/// A peer-to-peer [MultiplayerPeer] whose game goes on when its host is lost.
///
/// Use it in place of [ENetMultiplayerPeer]. Every player keeps its id, and the first host's is 1. When a host is lost,
/// its nodes pass to the next, so ask `is_multiplayer_authority()` and not `multiplayer.is_server()`.
#[derive(GodotClass)]
#[class(base = MultiplayerPeerExtension, tool)]
pub struct MeshPeer {
    /// Only peers with the same text meet. It starts as the project's name and version.
    #[var]
    application: GString,
    /// If it is not empty, traffic is encrypted and only peers with the same password can join.
    #[var]
    password: GString,
    /// The address to listen on. `"::"` takes both IPv6 and IPv4.
    #[var]
    bind_ip: GString,
    /// The seconds of silence after which a host is replaced: 0.5 to 5. Give every peer the same.
    #[var]
    host_timeout: f64,

    connection: Option<Connection>,
    scene: Option<Rc<Scene>>,
    /// The last connection's id, which nodes go on asking for after it has ended.
    id: i32,
    target: i32,
    channel: i32,
    mode: TransferMode,
    base: Base<MultiplayerPeerExtension>,
}

#[godot_api]
impl MeshPeer {
    /// The host was lost, and peer `id` now has authority over its nodes. `peer_disconnected` follows for the old one.
    #[signal]
    fn host_changed(id: i64);

    /// A peer has fallen silent, or is heard again.
    #[signal]
    fn presence_changed(id: i64, responsive: bool);

    /// A join has failed or the session is lost, for a reason such as `"wrong_key"`. `close` does not emit it.
    #[signal]
    fn ended(reason: GString);

    /// A key of the shared table has a new value, which is null if it was erased. A joiner gets this for every key.
    #[signal]
    fn value_changed(key: GString, value: Variant);

    /// One of this peer's writes had no effect: `"conflict"`, `"full"` or `"lost"`.
    #[signal]
    fn write_failed(key: GString, reason: GString);

    /// On the host: players can now join by the room's code.
    #[signal]
    fn room_opened();

    /// On the host: the room is not open, for a reason such as `"taken"`. It keeps trying.
    #[signal]
    fn room_failed(reason: GString);

    /// Starts a session as its first host. Port 0 takes any free port. `max_players` counts the host.
    #[func]
    fn create_server(&mut self, port: i64, #[opt(default = 16)] max_players: i64) -> Error {
        self.open("MeshPeer.create_server", |options| Connection::found(options, port, max_players))
    }

    /// Joins the session of any player at this address.
    #[func]
    fn create_client(&mut self, address: GString, port: i64) -> Error {
        self.open("MeshPeer.create_client", |options| Connection::join(options, &address.to_string(), port))
    }

    /// Joins the first session on the local network that has room, and a player that listens on `port`.
    #[func]
    fn join_local(&mut self, port: i64) -> Error {
        self.open("MeshPeer.join_local", |options| Connection::join_local(options, port))
    }

    /// Joins the session that has opened `code` at the rendezvous `server`, which is `"HOST"` or `"HOST:PORT"`.
    #[func]
    fn join_room(&mut self, server: GString, code: GString) -> Error {
        let (server, code) = (server.to_string(), code.to_string());
        self.open("MeshPeer.join_room", |options| Connection::join_room(options, &server, &code))
    }

    /// On the host: has the rendezvous `server` introduce whoever gives `code`. The room outlasts a change of host.
    #[func]
    fn open_room(&mut self, server: GString, code: GString) -> Error {
        let options = self.options();
        self.act("MeshPeer.open_room", |it| it.open_room(&options, &server.to_string(), &code.to_string()))
    }

    /// The host's id, or 0 with no session.
    #[func]
    fn get_host_id(&self) -> i32 {
        self.connection.as_ref().and_then(Connection::host).unwrap_or(0)
    }

    /// Whether this peer is the host.
    #[func]
    fn is_host(&self) -> bool {
        self.get_host_id() == self.id
    }

    /// The port that this peer listens on, or 0.
    #[func]
    fn get_local_port(&self) -> i32 {
        self.connection.as_ref().map_or(0, |connection| connection.local_port().into())
    }

    /// Writes to the shared table. Every peer sees all writes in one order. Null erases the key.
    #[func]
    fn set_value(&mut self, key: GString, value: Variant) -> Error {
        self.act("MeshPeer.set_value", |connection| {
            let (key, value) = (key.to_string(), values::encode(&value)?);
            connection.write(&key, |session| match &value {
                Some(value) => session.set(&key, value),
                None => session.remove(&key),
            })
        })
    }

    /// Writes only if the key holds `expected` when the write's turn comes, so of several such writes only one wins.
    #[func]
    fn set_value_if(&mut self, key: GString, expected: Variant, value: Variant) -> Error {
        self.act("MeshPeer.set_value_if", |connection| {
            let (key, expected, value) =
                (key.to_string(), values::encode(&expected)?, values::encode(&value)?);
            connection.write(&key, |session| session.set_if(&key, expected.as_deref(), value.as_deref()))
        })
    }

    /// A key's agreed value, or null.
    #[func]
    fn get_value(&self, key: GString) -> Variant {
        values::decode(self.connection.as_ref().and_then(|it| it.value(&key.to_string())).as_deref())
    }

    /// The keys of the shared table, in the same order on every peer.
    #[func]
    fn get_keys(&self) -> PackedStringArray {
        self.connection.iter().flat_map(Connection::keys).map(|key| GString::from(&key)).collect()
    }
}

impl MeshPeer {
    /// The connection, once it has joined.
    pub fn joined(&mut self) -> Option<&mut Connection> {
        self.connection.as_mut().filter(|connection| connection.host().is_some())
    }

    fn options(&self) -> Options {
        Options {
            application: self.application.to_string(),
            password: self.password.to_string(),
            bind_ip: self.bind_ip.to_string(),
            host_timeout: self.host_timeout,
        }
    }

    fn open(&mut self, call: &str, open: impl FnOnce(&Options) -> Result<Connection, Failure>) -> Error {
        let opened = match self.connection {
            Some(_) => Err(Failure::new(Error::ERR_ALREADY_IN_USE, "this peer is active; close it first")),
            None => open(&self.options()),
        };
        report(call, opened.map(|connection| self.id = self.connection.insert(connection).id()))
    }

    fn act(&mut self, call: &str, act: impl FnOnce(&mut Connection) -> Result<(), Failure>) -> Error {
        report(call, self.connection.as_mut().ok_or(mesh_std::Error::NotInSession.into()).and_then(act))
    }

    /// Runs `act` with this object unbound, because Godot and the game will call it meanwhile.
    fn with_scene(&mut self, act: impl FnOnce(&Scene)) {
        if let Some(scene) = self.scene.clone() {
            let _unbound = self.base_mut();
            act(&scene);
        }
    }

    fn emit(&mut self, signal: &str, arguments: &[Variant]) {
        self.base_mut().emit_signal(signal, arguments);
    }

    /// Holds a reference until the end of the frame, since the game may drop its last from inside a signal.
    fn outlive_frame(&self) {
        let nothing = Callable::from_object_method(&Engine::singleton(), "get_process_frames").unbind(1);
        nothing.call_deferred(vslice![self.to_gd()]);
    }

    fn tell(&mut self, notice: Notice) {
        match notice {
            Notice::Follow { host, former } => {
                self.with_scene(|scene| scene.follow(host, former));
                self.with_scene(Scene::update);
                if self.is_host() {
                    self.act("MeshPeer.poll", Connection::announce);
                }
            }
            Notice::HostChanged(host) => {
                self.with_scene(Scene::update);
                self.emit("host_changed", vslice![host]);
            }
            Notice::Connected(id) => self.emit("peer_connected", vslice![id]),
            Notice::Disconnected(id) => self.emit("peer_disconnected", vslice![id]),
            Notice::Presence { peer, responsive } => self.emit("presence_changed", vslice![peer, responsive]),
            Notice::Value { key, value } => {
                self.emit("value_changed", vslice![key, values::decode(value.as_deref())]);
            }
            Notice::WriteFailed { key, reason } => self.emit("write_failed", vslice![key, reason]),
            Notice::RoomOpened => self.emit("room_opened", &[]),
            Notice::RoomFailed(reason) => self.emit("room_failed", vslice![reason]),
            Notice::Ended(reason) => {
                self.close();
                // Deferred, so that `SceneMultiplayer` has let go of the old session before the game starts another.
                self.base_mut().call_deferred("emit_signal", vslice!["ended", reason]);
                self.outlive_frame();
            }
        }
    }

    fn lane(&self) -> Result<Lane, Failure> {
        let mode = match self.mode {
            TransferMode::UNRELIABLE => Mode::Unreliable,
            TransferMode::UNRELIABLE_ORDERED => Mode::Ordered,
            _ => Mode::Reliable,
        };
        let channel = u8::try_from(self.channel).ok().filter(|&channel| channel < CHANNELS);
        let unknown = || Failure::invalid(format!("the channel must be from 0 to {}", CHANNELS - 1));
        Ok(Lane { mode, channel: channel.ok_or_else(unknown)? })
    }

    fn peek(&self) -> Option<(i32, Lane)> {
        self.connection.as_ref()?.peek()
    }
}

#[godot_api]
impl IMultiplayerPeerExtension for MeshPeer {
    fn init(base: Base<MultiplayerPeerExtension>) -> MeshPeer {
        let setting =
            |name: &str| ProjectSettings::singleton().get_setting(&format!("application/config/{name}"));
        MeshPeer {
            application: GString::from(&format!("{}/{}", setting("name"), setting("version"))),
            password: GString::new(),
            bind_ip: "0.0.0.0".into(),
            host_timeout: 1.5,
            connection: None,
            scene: None,
            id: FOUNDER,
            target: 0,
            channel: 0,
            mode: TransferMode::RELIABLE,
            base,
        }
    }

    fn poll(&mut self) {
        self.outlive_frame();
        let Some(connection) = &mut self.connection else { return };
        let id = connection.id();
        connection.update(|node| crate::motion::is_moved_by(node, id));
        if self.scene.is_none() {
            self.scene = Scene::of(&self.to_gd().upcast());
        }
        self.with_scene(Scene::update);
        while let Some(notice) = self.connection.as_mut().and_then(Connection::next_notice) {
            self.tell(notice);
        }
        if let Some(host) = self.connection.as_ref().and_then(Connection::host) {
            self.with_scene(|scene| scene.greet(host));
        }
        if let Some(connection) = &mut self.connection {
            connection.release(|packet| {
                let named = commands::introduced_path(packet).zip(self.scene.as_ref());
                named.is_some_and(|(path, scene)| !scene.has_node(path))
            });
        }
    }

    fn close(&mut self) {
        self.connection.take().into_iter().for_each(Connection::close);
        self.with_scene(|scene| scene.release(false));
        self.scene = None;
    }

    fn get_connection_status(&self) -> ConnectionStatus {
        match self.connection.as_ref().map(Connection::host) {
            None => ConnectionStatus::DISCONNECTED,
            Some(None) => ConnectionStatus::CONNECTING,
            Some(Some(_)) => ConnectionStatus::CONNECTED,
        }
    }

    fn get_unique_id(&self) -> i32 {
        self.id
    }

    fn is_server(&self) -> bool {
        self.is_host()
    }

    fn is_server_relay_supported(&self) -> bool {
        false
    }

    fn disconnect_peer(&mut self, peer: i32, force: bool) {
        if peer == self.get_host_id() && peer != self.id {
            return self.close();
        }
        self.act("MeshPeer.disconnect_peer", |connection| connection.expel(peer, !force));
    }

    fn set_refuse_new_connections(&mut self, refuse: bool) {
        if refuse || self.is_host() {
            self.act("MeshPeer.refuse_new_connections", |connection| connection.set_closed(refuse));
        }
    }

    fn is_refusing_new_connections(&self) -> bool {
        self.connection.as_ref().is_some_and(Connection::is_closed)
    }

    fn get_available_packet_count(&self) -> i32 {
        self.scene.iter().for_each(|scene| scene.after_packet());
        self.connection.as_ref().map_or(0, |connection| connection.readable_count() as i32)
    }

    fn get_packet_peer(&self) -> i32 {
        self.peek().map_or(0, |(sender, _)| sender)
    }

    fn get_packet_channel(&self) -> i32 {
        self.peek().map_or(0, |(_, lane)| lane.channel.into())
    }

    fn get_packet_mode(&self) -> TransferMode {
        match self.peek().map(|(_, lane)| lane.mode) {
            Some(Mode::Unreliable) => TransferMode::UNRELIABLE,
            Some(Mode::Ordered) => TransferMode::UNRELIABLE_ORDERED,
            _ => TransferMode::RELIABLE,
        }
    }

    fn get_packet_script(&mut self) -> PackedByteArray {
        let packet = self.connection.as_mut().and_then(Connection::read).unwrap_or_default();
        if commands::is_spawn(&packet) {
            self.with_scene(Scene::before_spawn);
        }
        packet.into()
    }

    fn put_packet_script(&mut self, packet: PackedByteArray) -> Error {
        let packet = packet.as_slice();
        if commands::is_despawn(packet) && self.scene.as_ref().is_some_and(|scene| scene.is_lifting()) {
            return Error::OK;
        }
        let (target, lane) = (self.target, self.lane());
        self.act("MeshPeer.put_packet", |connection| connection.send(target, lane?, packet))
    }

    fn get_max_packet_size(&self) -> i32 {
        MAX_RELIABLE_BYTES as i32
    }

    fn set_target_peer(&mut self, peer: i32) {
        self.target = peer;
    }

    fn set_transfer_channel(&mut self, channel: i32) {
        self.channel = channel;
    }

    fn get_transfer_channel(&self) -> i32 {
        self.channel
    }

    fn set_transfer_mode(&mut self, mode: TransferMode) {
        self.mode = mode;
    }

    fn get_transfer_mode(&self) -> TransferMode {
        self.mode
    }
}

impl Drop for MeshPeer {
    fn drop(&mut self) {
        self.connection.take().into_iter().for_each(Connection::close);
        // Deferred, because `SceneMultiplayer` may be half way through replacing this peer.
        self.scene.iter().for_each(|scene| scene.release(true));
    }
}
