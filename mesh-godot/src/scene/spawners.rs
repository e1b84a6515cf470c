//! A scene's `MultiplayerSpawner`s, each with a hook around its `spawn_function`.
//!
//! Godot keeps a spawn's data only on the authority, and has no call that hands a spawner a node which exists. The hook
//! does both: it records the data on every peer, and answers a repeated spawn with the node that was lifted.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::{Rc, Weak};

use godot::classes::MultiplayerSpawner;
use godot::prelude::*;

use super::recipe::{self, Recipe};
use super::reentry::spawn_parent;
use super::transit::{Spawned, Transit};

#[derive(Default)]
pub struct Spawners(RefCell<HashMap<InstanceId, Hooked>>);

struct Hooked {
    spawner: Gd<MultiplayerSpawner>,
    on_spawned: Callable,
    /// The hook, and the game's function inside it.
    functions: Option<(Callable, Callable)>,
}

fn hook(spawner: InstanceId, game: Callable, transit: Weak<Transit>) -> Callable {
    let spawn = move |argument: &Variant| {
        let spawner = Gd::<MultiplayerSpawner>::try_from_instance_id(spawner).ok()?;
        match Recipe::from_argument(argument) {
            Some((name, recipe)) => {
                transit.upgrade()?.take(&spawner, &name).or_else(|| recipe.make(&spawner, &game))
            }
            None => Recipe::Custom(argument.clone()).make(&spawner, &game),
        }
    };
    Callable::from_fn("mesh_spawn", move |arguments| arguments.first().and_then(|it| spawn(it)).to_variant())
}

impl Spawners {
    pub fn add(&self, mut spawner: Gd<MultiplayerSpawner>) {
        let id = spawner.instance_id();
        self.0.borrow_mut().entry(id).or_insert_with(|| {
            let on_spawned = Callable::from_fn("mesh_spawned", move |arguments| {
                if let Some(Ok(mut node)) = arguments.first().map(|it| it.try_to()) {
                    recipe::mark(&mut node, id, None);
                }
            });
            spawner.connect("spawned", &on_spawned);
            Hooked { spawner, on_spawned, functions: None }
        });
    }

    /// Hooks every spawner whose function the game has set since the last call.
    pub fn hook(&self, transit: &Rc<Transit>) {
        let mut all = self.0.borrow_mut();
        all.retain(|_, hooked| hooked.spawner.is_instance_valid());
        for (&id, Hooked { spawner, functions, .. }) in all.iter_mut() {
            let current = spawner.get_spawn_function();
            if functions.as_ref().is_none_or(|(hook, _)| *hook != current) {
                let hook = hook(id, current.clone(), Rc::downgrade(transit));
                spawner.set_spawn_function(&hook);
                *functions = Some((hook, current));
            }
        }
    }

    /// Every spawned node in the tree.
    pub fn spawned(&self) -> Vec<Spawned> {
        let mut found = Vec::new();
        for Hooked { spawner, .. } in self.0.borrow().values() {
            let parent = spawner.is_instance_valid().then(|| spawn_parent(spawner)).flatten();
            for node in parent.map(|parent| parent.get_children()).unwrap_or_default().iter_shared() {
                if let Some(recipe) = Recipe::of(&node, spawner) {
                    found.push(Spawned { spawner: spawner.clone(), node, recipe });
                }
            }
        }
        found
    }
}

impl Drop for Hooked {
    fn drop(&mut self) {
        if !self.spawner.is_instance_valid() {
            return;
        }
        self.spawner.disconnect("spawned", &self.on_spawned);
        if let Some((_, game)) = self.functions.take().filter(|it| it.0 == self.spawner.get_spawn_function())
        {
            self.spawner.set_spawn_function(&game);
        }
    }
}
