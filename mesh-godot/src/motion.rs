//! `MeshMotion`: dead reckoning for a node's transform.

use std::time::{Duration, Instant};

use godot::classes::notify::NodeNotification;
use godot::classes::{MultiplayerApi, SceneMultiplayer};
use godot::prelude::*;
use mesh_std::{Motion, Pose, Tuning};

use crate::failure::report;
use crate::net::{Key, Report};
use crate::peer::MeshPeer;

/// A parent that physics moves stands still in some frames. Only a longer pause is reported as a stop.
const STILL_AFTER: Duration = Duration::from_millis(50);

/// After the game's own scripts, which move the parent.
const PROCESS_PRIORITY: i32 = 1000;

/// Keeps its parent's position and rotation the same on every peer, by dead reckoning.
///
/// The parent is a [Node2D] or a [Node3D]. This node's multiplayer authority moves it as usual. The other peers predict
/// where it is, and are only sent an update when that has gone wrong. It needs a [MeshPeer].
#[derive(GodotClass)]
#[class(init, base = Node)]
pub struct MeshMotion {
    /// The error in position at which an update is sent. Zero means 2 pixels in 2D, and 0.05 units in 3D.
    #[export(range = (0.0, 10.0, 0.01, or_greater))]
    threshold: f32,
    /// The error in rotation at which an update is sent, in radians.
    #[export(range = (0.0, 180.0, 0.1, radians_as_degrees))]
    #[init(val = 3f32.to_radians())]
    angle_threshold: f32,

    key: Option<Key>,
    reported: Option<(Motion, Instant)>,
    velocity: Vector3,
    teleporting: bool,
    /// Whether the last report was refused, so that a lasting fault is logged once.
    failing: bool,
    base: Base<Node>,
}

/// Whether the `MeshMotion` with this instance id is in the tree, under the authority of `peer`.
pub fn is_moved_by(node: i64, peer: i32) -> bool {
    let node = Gd::<Node>::try_from_instance_id(InstanceId::from_i64(node));
    node.is_ok_and(|node| node.is_inside_tree() && node.get_multiplayer_authority() == peer)
}

enum Parent {
    Flat(Gd<Node2D>),
    Solid(Gd<Node3D>),
}

impl Parent {
    fn of(node: &Gd<Node>) -> Option<Parent> {
        let flat = node.get_parent()?.try_cast().map(Parent::Flat);
        flat.or_else(|parent| parent.try_cast().map(Parent::Solid)).ok()
    }

    fn motion(&self) -> Motion {
        match self {
            Parent::Flat(node) => Motion::at_2d(node.get_position().to_array()).heading(node.get_rotation()),
            Parent::Solid(node) => {
                let Quaternion { x, y, z, w } = node.get_quaternion();
                Motion::at(node.get_position().to_array()).rotation([x, y, z, w])
            }
        }
    }

    fn show(self, pose: &Pose) {
        let [x, y, z] = pose.position.map(|axis| axis as f32);
        match self {
            Parent::Flat(mut node) => {
                node.set_position(Vector2::new(x, y));
                node.set_rotation(pose.heading());
            }
            Parent::Solid(mut node) => {
                node.set_position(Vector3::new(x, y, z));
                let [x, y, z, w] = pose.rotation;
                node.set_quaternion(Quaternion::new(x, y, z, w));
            }
        }
    }
}

#[godot_api]
impl MeshMotion {
    /// On the authority: has the others snap to where the parent is at the end of this frame.
    #[func]
    fn teleport(&mut self) {
        self.teleporting = true;
    }

    /// The parent's velocity when another peer last moved it, from which a new authority can go on. In 2D, z is zero.
    #[func]
    fn get_velocity(&self) -> Vector3 {
        self.velocity
    }
}

impl MeshMotion {
    /// An FNV-1a hash of this node's path from the API's root, which is how Godot too matches nodes.
    fn key(&mut self, api: Gd<MultiplayerApi>) -> Key {
        let node = self.to_gd();
        *self.key.get_or_insert_with(|| {
            let root = api.try_cast::<SceneMultiplayer>().map(|api| api.get_root_path().to_string());
            let path = node.get_path().to_string();
            let relative = path.strip_prefix(&root.unwrap_or_default()).unwrap_or(&path);
            let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
            relative.bytes().fold(0xcbf2_9ce4_8422_2325, mix).to_le_bytes()
        })
    }

    fn tuning(&self, parent: &Parent) -> Tuning {
        let (threshold, precision) =
            if matches!(parent, Parent::Flat(_)) { (2.0, 0.05) } else { (0.05, 0.002) };
        let threshold = if self.threshold == 0.0 { threshold } else { self.threshold };
        Tuning::DEFAULT.threshold(threshold).angle_threshold(self.angle_threshold).precision(precision)
    }

    fn send(&mut self, peer: &mut MeshPeer, parent: &Parent, key: Key) {
        let (Some(connection), motion) = (peer.joined(), parent.motion()) else { return };
        if self.reported.is_some_and(|(last, at)| last == motion && at.elapsed() < STILL_AFTER) {
            return;
        }
        self.reported = Some((motion, Instant::now()));
        let (node, teleport) = (self.base().instance_id().to_i64(), std::mem::take(&mut self.teleporting));
        let result = connection.report(Report { node, key, motion, tuning: self.tuning(parent), teleport });
        if !std::mem::replace(&mut self.failing, result.is_err()) && self.failing {
            report(&format!("MeshMotion at {}", self.base().get_path()), result);
        }
    }
}

#[godot_api]
impl INode for MeshMotion {
    fn ready(&mut self) {
        if self.base().get_process_priority() == 0 {
            self.base_mut().set_process_priority(PROCESS_PRIORITY);
        }
        if Parent::of(&self.to_gd().upcast()).is_none() {
            godot_error!("MeshMotion at {}: its parent must be a Node2D or a Node3D", self.base().get_path());
        }
    }

    fn on_notification(&mut self, what: NodeNotification) {
        if matches!(what, NodeNotification::ENTER_TREE | NodeNotification::PATH_RENAMED) {
            self.key = None;
        }
    }

    fn process(&mut self, _delta: f64) {
        let node = self.to_gd().upcast::<Node>();
        let (Some(api), Some(parent)) = (node.get_multiplayer(), Parent::of(&node)) else { return };
        let Some(Ok(mut peer)) = api.get_multiplayer_peer().map(Gd::try_cast::<MeshPeer>) else { return };
        let key = self.key(api);
        if node.is_multiplayer_authority() {
            return self.send(&mut peer.bind_mut(), &parent, key);
        }
        let pose = peer.bind_mut().joined().and_then(|it| it.pose(node.get_multiplayer_authority(), key));
        if let Some(pose) = pose {
            self.velocity = Vector3::from_array(pose.velocity);
            let _unbound = self.base_mut();
            parent.show(&pose);
        }
    }
}
