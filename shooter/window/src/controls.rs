//! Keyboard and mouse.

use macroquad::prelude::*;
use mesh_shooter::economy::Item;
use mesh_shooter::rules::Input;
use mesh_shooter::scene::Scene;

pub fn read(scene: &Scene, camera: &Camera2D) -> Input {
    let held = |keys: [KeyCode; 2]| f32::from(keys.into_iter().any(is_key_down));
    let walk = vec2(
        held([KeyCode::D, KeyCode::Right]) - held([KeyCode::A, KeyCode::Left]),
        held([KeyCode::S, KeyCode::Down]) - held([KeyCode::W, KeyCode::Up]),
    );
    let pointer = camera.screen_to_world(mouse_position().into());
    let wares = [(KeyCode::Key1, Item::Medkit), (KeyCode::Key2, Item::Upgrade)];
    Input {
        walk,
        aim: scene.me().map_or(0.0, |me| (pointer - me.body.place).to_angle()),
        fire: is_mouse_button_down(MouseButton::Left),
        buy: wares.into_iter().find(|it| is_key_pressed(it.0)).map(|it| it.1),
    }
}
