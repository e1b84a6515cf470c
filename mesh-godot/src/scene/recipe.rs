//! How a spawned node was made, which a new host must be able to tell whoever joins later.

use godot::classes::MultiplayerSpawner;
use godot::prelude::*;

/// The editor hides metadata whose name starts with an underscore.
const SPAWNER_META: &str = "_mesh_spawner";
const DATA_META: &str = "_mesh_spawn_data";

/// Tells the argument of a repeated spawn from one of the game's own.
const RESPAWN_TAG: &str = "mesh:respawn";

#[derive(Clone)]
pub enum Recipe {
    /// An index into the spawner's list of scenes.
    Scene(i32),
    /// What the spawner's `spawn_function` was called with.
    Custom(Variant),
}

/// Records which spawner made a node, and with what data if it was a custom spawn.
pub fn mark(node: &mut Gd<Node>, spawner: InstanceId, data: Option<&Variant>) {
    node.set_meta(SPAWNER_META, &spawner.to_i64().to_variant());
    if let Some(data) = data {
        // In an array, because null would erase the entry.
        node.set_meta(DATA_META, &varray![data].to_variant());
    }
}

impl Recipe {
    /// How `spawner` made a child of its spawn path, if it did.
    pub fn of(node: &Gd<Node>, spawner: &Gd<MultiplayerSpawner>) -> Option<Recipe> {
        let meta = |name: &str| node.has_meta(name).then(|| node.get_meta(name));
        // A spawner emits no signal for the scenes that it picks up as their authority, so those have no mark.
        let made = match meta(SPAWNER_META) {
            Some(maker) => maker == spawner.instance_id().to_i64().to_variant(),
            None => spawner.is_multiplayer_authority(),
        };
        if !made {
            return None;
        }
        if let Some(data) = meta(DATA_META) {
            return data.try_to::<VarArray>().ok()?.get(0).map(Recipe::Custom);
        }
        let path = node.get_scene_file_path();
        (0..spawner.get_spawnable_scene_count())
            .find(|&at| spawner.get_spawnable_scene(at) == path)
            .map(Recipe::Scene)
    }

    /// The argument with which a node of this name is spawned again.
    pub fn to_argument(&self, name: &GString) -> Variant {
        let (scene, data) = match self {
            Recipe::Scene(index) => (*index, Variant::nil()),
            Recipe::Custom(data) => (-1, data.clone()),
        };
        varray![RESPAWN_TAG, name, scene, &data].to_variant()
    }

    /// The reverse of [`Self::to_argument`].
    pub fn from_argument(argument: &Variant) -> Option<(GString, Recipe)> {
        let parts =
            argument.try_to::<VarArray>().ok().filter(|it| it.get(0) == Some(RESPAWN_TAG.to_variant()))?;
        let recipe = match parts.get(2)?.try_to().ok()? {
            -1 => Recipe::Custom(parts.get(3)?),
            index => Recipe::Scene(index),
        };
        Some((parts.get(1)?.try_to().ok()?, recipe))
    }

    /// Makes a node as the spawner would, given the game's own `spawn_function`.
    pub fn make(&self, spawner: &Gd<MultiplayerSpawner>, spawn_function: &Callable) -> Option<Gd<Node>> {
        let (mut node, data) = match self {
            Recipe::Scene(index) => {
                let listed = (0..spawner.get_spawnable_scene_count()).contains(index);
                let path = listed.then(|| spawner.get_spawnable_scene(*index))?;
                (try_load::<PackedScene>(&path).ok()?.instantiate()?, None)
            }
            Recipe::Custom(data) => {
                // The game's function may change what it is given.
                let pristine = varray![data].duplicate_deep().get(0);
                let made = spawn_function.is_valid().then(|| spawn_function.callv(&varray![data]))?;
                (made.try_to().ok()?, pristine)
            }
        };
        mark(&mut node, spawner.instance_id(), data.as_ref());
        Some(node)
    }
}
