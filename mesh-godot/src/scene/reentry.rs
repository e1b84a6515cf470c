//! Taking a spawned node out of the tree and putting it back, which Godot's spawners do not expect.

use godot::classes::MultiplayerSpawner;
use godot::prelude::*;

/// Where a spawner that is in the tree puts its nodes.
pub fn spawn_parent(spawner: &Gd<MultiplayerSpawner>) -> Option<Gd<Node>> {
    spawner.is_inside_tree().then(|| spawner.get_node_or_null(&spawner.get_spawn_path())).flatten()
}

/// Runs `act`, and gives the listeners that it connected to a signal of `node`.
fn connected_by(node: &Gd<Node>, signal: &str, act: impl FnOnce()) -> Vec<Callable> {
    let signal = Signal::from_object_signal(node, signal);
    let listeners = || -> Vec<Callable> {
        let connections = if node.is_instance_valid() { signal.connections() } else { Array::new() };
        connections.iter_shared().filter_map(|connection| connection.get("callable")?.try_to().ok()).collect()
    };
    let before = listeners();
    act();
    listeners().into_iter().filter(|listener| !before.contains(listener)).collect()
}

/// Removes a node from its parent.
///
/// A spawner goes on listening for children after it has left the tree, and crashes Godot if one comes. So those below
/// `node` are disconnected here. They connect again by themselves when they are back.
pub fn remove(node: &Gd<Node>) {
    const SIGNAL: &str = "child_entered_tree";
    let mut listening = Vec::new();
    super::walk(node, &mut |below| {
        let Ok(mut spawner) = below.clone().try_cast::<MultiplayerSpawner>() else { return };
        let (Some(parent), path) = (spawn_parent(&spawner), spawner.get_spawn_path()) else { return };
        spawner.set_spawn_path(&NodePath::default());
        listening.push((connected_by(&parent, SIGNAL, || spawner.set_spawn_path(&path)), parent));
    });
    if let Some(mut parent) = node.get_parent() {
        parent.remove_child(node);
    }
    for (listeners, mut parent) in listening {
        for listener in listeners {
            if parent.is_instance_valid() && parent.is_connected(SIGNAL, &listener) {
                parent.disconnect(SIGNAL, &listener);
            }
        }
    }
}

/// Has `spawner` spawn with `argument`, to which its function answers with `node`.
///
/// Godot sends a spawn when the node becomes ready, which this one did long ago. So Godot's listener is called from
/// here, and the game's own are left alone.
pub fn spawn(spawner: &mut Gd<MultiplayerSpawner>, node: &mut Gd<Node>, argument: &Variant) {
    for listener in connected_by(node, "ready", || _ = spawner.spawn_ex().data(argument).done()) {
        node.disconnect("ready", &listener);
        listener.callv(&varray![]);
    }
}
