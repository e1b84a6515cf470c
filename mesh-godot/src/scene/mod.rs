//! The nodes under one `SceneMultiplayer`, and their passage from host to host.
//!
//! Most calls here run the game's own callbacks, which may call back in. So no borrow is held across a call to Godot
//! that can run a script.

mod authority;
mod recipe;
mod reentry;
mod spawners;
mod transit;

use std::cell::Cell;
use std::rc::Rc;

use godot::classes::{Engine, MultiplayerPeer, MultiplayerSpawner, SceneMultiplayer};
use godot::prelude::*;

use self::authority::Authority;
use self::spawners::Spawners;
use self::transit::Transit;
use crate::net::FOUNDER;

pub struct Scene {
    api: InstanceId,
    authority: Authority,
    spawners: Spawners,
    transit: Rc<Transit>,
    on_node_added: Callable,
    greeted: Cell<bool>,
}

fn tree() -> Option<Gd<SceneTree>> {
    Engine::singleton().get_main_loop()?.try_cast().ok()
}

/// Calls `visit` on a node and then on all below it.
fn walk(node: &Gd<Node>, visit: &mut impl FnMut(&Gd<Node>)) {
    visit(node);
    for child in node.get_children_ex().include_internal(true).done().iter_shared() {
        walk(&child, visit);
    }
}

impl Scene {
    /// The scene of the `SceneMultiplayer` that has been given `peer`. A peer is not told which that is, but the API
    /// is connected to its signals.
    pub fn of(peer: &Gd<MultiplayerPeer>) -> Option<Rc<Scene>> {
        let listeners = Signal::from_object_signal(peer, "peer_connected").connections();
        let api = listeners.iter_shared().find_map(|connection| {
            let listener = connection.get("callable")?.try_to::<Callable>().ok()?.object()?;
            listener
                .try_cast::<SceneMultiplayer>()
                .ok()
                .filter(|it| it.get_multiplayer_peer().as_ref() == Some(peer))
        })?;
        let mut tree = tree()?;
        let scene = Rc::<Scene>::new_cyclic(|weak| {
            let weak = weak.clone();
            let on_node_added = Callable::from_fn("mesh_node_added", move |arguments| {
                if let (Some(scene), Some(Ok(node))) =
                    (weak.upgrade(), arguments.first().map(|it| it.try_to()))
                {
                    scene.admit(&node);
                }
            });
            let (authority, spawners, transit, greeted) = Default::default();
            Scene { api: api.instance_id(), authority, spawners, transit, on_node_added, greeted }
        });
        tree.connect("node_added", &scene.on_node_added);
        scene.for_each(|node| scene.admit(node));
        Some(scene)
    }

    fn api(&self) -> Option<Gd<SceneMultiplayer>> {
        Gd::try_from_instance_id(self.api).ok()
    }

    fn root(&self) -> Option<Gd<Node>> {
        tree()?.get_root()?.get_node_or_null(&self.api()?.get_root_path())
    }

    /// A branch of the tree may have an API of its own.
    fn holds(&self, node: &Gd<Node>) -> bool {
        node.get_multiplayer().is_some_and(|api| api.instance_id() == self.api)
    }

    fn for_each(&self, mut visit: impl FnMut(&Gd<Node>)) {
        let Some(root) = self.root() else { return };
        walk(&root, &mut |node| {
            if self.holds(node) {
                visit(node);
            }
        });
    }

    fn admit(&self, node: &Gd<Node>) {
        if self.holds(node) {
            self.authority.apply(node);
            if let Ok(spawner) = node.clone().try_cast::<MultiplayerSpawner>() {
                self.spawners.add(spawner);
            }
        }
    }

    /// Whether there is a node at a path from the API's root.
    pub fn has_node(&self, path: &str) -> bool {
        self.root().is_some_and(|root| root.has_node(path))
    }

    /// Takes the nodes that former hosts spawned out of the tree, and gives their authority to `host`.
    pub fn follow(&self, host: i32, former: Vec<i32>) {
        self.authority.set(host, former);
        self.transit.lift(self.spawners.spawned(), |spawner| self.authority.passes(spawner));
        self.for_each(|node| self.authority.apply(node));
    }

    /// Once a frame, and after [`Self::follow`]: spawns again the lifted nodes whose spawners are this peer's.
    pub fn update(&self) {
        self.transit.respawn(|| self.spawners.hook(&self.transit));
        self.transit.expire();
    }

    /// Whether Godot is sending despawns for nodes that are only being lifted.
    pub fn is_lifting(&self) -> bool {
        self.transit.is_lifting()
    }

    /// Called just before Godot reads a spawn, since the last one may have brought a spawner.
    pub fn before_spawn(&self) {
        self.spawners.hook(&self.transit);
    }

    /// Called when Godot has dealt with a packet.
    pub fn after_packet(&self) {
        self.transit.unmute();
    }

    /// Emits `connected_to_server` once Godot has admitted `host`. Godot only does that by itself for peer 1.
    pub fn greet(&self, host: i32) {
        let Some(mut api) = self.api().filter(|_| !self.greeted.get()) else { return };
        self.greeted.set(host == FOUNDER || host == api.get_unique_id() || api.get_peers().contains(host));
        if self.greeted.get() && host != FOUNDER {
            api.emit_signal("connected_to_server", &[]);
        }
    }

    /// Gives the host's nodes back to peer 1, ready for another session or for playing offline.
    pub fn release(&self, deferred: bool) {
        if let Some(host) = self.authority.clear() {
            self.for_each(|node| authority::reset(node, host, deferred));
        }
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        if let Some(mut tree) = tree().filter(|tree| tree.is_connected("node_added", &self.on_node_added)) {
            tree.disconnect("node_added", &self.on_node_added);
        }
    }
}
