//! The picture.

use macroquad::prelude::*;
use mesh_shooter::economy::{Coins, Item};
use mesh_shooter::health::Health;
use mesh_shooter::rules::{ARENA, FERRY, LAVA, PLAYER_RADIUS, SHOP, SHOP_RADIUS};
use mesh_shooter::scene::{Enemy, Player, Scene};
use mesh_shooter::waves::Breed;

const NIGHT: Color = Color::from_hex(0x0b0e16);
const FLOOR: Color = Color::from_hex(0x171c2b);
const GRID: Color = Color::from_hex(0x20273a);
const INK: Color = Color::from_hex(0xe6eaf5);
const COIN: Color = Color::from_hex(0xffd23f);
const MINT: Color = Color::from_hex(0x4fe3a1);
const SEATS: [u32; 8] = [0x4cc9f0, 0x80ed99, 0xf9f871, 0xffffff, 0x7b9cff, 0xffb3de, 0x2ec4b6, 0xffbf69];
/// The height of the strip above the arena, in metres.
const STRIP: f32 = 2.4;

fn colour(player: &Player) -> Color {
    Color::from_hex(SEATS[player.seat % SEATS.len()])
}

fn pixels_per_metre() -> f32 {
    (vec2(screen_width(), screen_height()) / (2.0 * ARENA + vec2(1.0, 0.5 + STRIP))).min_element()
}

/// Fits the arena to the window, with y downwards.
pub fn camera() -> Camera2D {
    let zoom = 2.0 * pixels_per_metre() / vec2(screen_width(), screen_height());
    Camera2D { zoom, target: vec2(0.0, 0.25 - STRIP / 2.0), ..Camera2D::default() }
}

pub fn scene(scene: &Scene, notice: Option<&str>) {
    clear_background(NIGHT);
    set_camera(&camera());
    ground();
    if let Some((_, deck)) = scene.ferry {
        slab(deck.place, FERRY, Color::from_hex(0xaab4cc));
        slab(deck.place, FERRY - 0.15, Color::from_hex(0x4a5572));
        (-2..=2).for_each(|at| slab(deck.place + Vec2::X * 0.7 * at as f32, vec2(0.04, FERRY.y - 0.3), GRID));
    }
    for loot in &scene.loot {
        let radius = if loot.coins > Coins::new(1) { 0.42 } else { 0.25 };
        disc(loot.place, radius, COIN);
        disc(loot.place, radius * 0.55, Color::from_hex(0xc98f12));
    }
    for shot in scene.shots.iter().filter(|it| it.body.place.abs().cmplt(ARENA).all()) {
        let tint = scene.players.iter().find(|it| it.owner == shot.owner).map_or(INK, colour);
        line(shot.body.place, shot.body.place - shot.body.velocity * 0.05, 0.16, tint.with_alpha(0.45));
        disc(shot.body.place, 0.17, tint);
    }
    scene.enemies.iter().for_each(enemy);
    scene.players.iter().for_each(|it| player(it, it.owner == scene.viewer));
    set_default_camera();
    captions(scene, notice);
}

fn ground() {
    slab(Vec2::ZERO, ARENA, FLOOR);
    (-7..=7).for_each(|at| slab(Vec2::X * 3.0 * at as f32, vec2(0.03, ARENA.y), GRID));
    (-4..=4).for_each(|at| slab(Vec2::Y * 3.0 * at as f32, vec2(ARENA.x, 0.03), GRID));
    slab(Vec2::ZERO, LAVA + 0.2, Color::from_hex(0x4a1a14));
    slab(Vec2::ZERO, LAVA, Color::from_hex(0xa8321a));
    for at in (0..40).map(|it| it as f32) {
        let place = (vec2(at * 0.755, at * 0.570).fract() * 2.0 - 1.0) * (LAVA - 0.5);
        disc(place, 0.25 + 0.2 * (get_time() as f32 * 1.5 + at).sin(), Color::from_hex(0xdd5f22));
    }
    disc(SHOP, SHOP_RADIUS, MINT.with_alpha(0.5));
    disc(SHOP, SHOP_RADIUS - 0.08, Color::from_hex(0x16332f));
}

fn enemy(enemy: &Enemy) {
    let (place, radius) = (enemy.body.place, enemy.breed.radius());
    let way = enemy.body.velocity.try_normalize().unwrap_or(Vec2::X) * radius;
    match enemy.breed {
        Breed::Wasp => {
            let (nose, tail) = (place + way * 1.3, place - way * 0.5);
            for wing in [way.perp(), -way.perp()] {
                draw_triangle(nose, tail, place - way + wing, Color::from_hex(0xff5c8a));
            }
        }
        Breed::Brute => {
            draw_poly(place.x, place.y, 6, radius, way.to_angle().to_degrees(), Color::from_hex(0xb565f5));
            draw_poly(
                place.x,
                place.y,
                6,
                radius * 0.7,
                way.to_angle().to_degrees(),
                Color::from_hex(0x5a2a8c),
            );
            disc(place + way * 0.3, 0.18, INK);
        }
    }
    bar(place, radius, enemy.health.share_of(enemy.breed.health()));
}

fn player(player: &Player, is_mine: bool) {
    let place = player.body.place;
    if is_mine {
        disc(place, PLAYER_RADIUS + 0.4, colour(player).with_alpha(0.25));
    }
    line(place, place + Vec2::from_angle(player.aim) * 1.05, 0.26, INK);
    disc(place, PLAYER_RADIUS + 0.08, NIGHT);
    disc(place, PLAYER_RADIUS, colour(player));
    bar(place, PLAYER_RADIUS, player.health.share_of(Health::FULL));
}

fn captions(scene: &Scene, notice: Option<&str>) {
    let top = -ARENA.y - 0.8;
    text(&format!("WAVE {}", scene.wave.number()), vec2(3.0 - ARENA.x, top), 1.8, INK);
    text("SHOP", SHOP + Vec2::Y * 0.3, 1.1, MINT);
    for player in &scene.players {
        let (name, place) = (format!("P{}", player.seat + 1), player.body.place);
        text(
            &format!("{name} ${}", player.purse.coins()),
            vec2(5.0 * player.seat as f32 - 14.0, top),
            1.2,
            colour(player),
        );
        let role = if scene.host == Some(player.owner) { " host" } else { "" };
        text(&format!("{name}{role}"), place + Vec2::Y * 1.5, 0.8, colour(player));
    }
    if let Some(me) = scene.me().filter(|it| it.is_in_shop()) {
        let [medkit, upgrade] = [Item::Medkit, Item::Upgrade].map(|it| me.purse.price(it));
        text(&format!("[1] medkit ${medkit}   [2] upgrade ${upgrade}"), SHOP + Vec2::Y * 3.5, 1.0, MINT);
    }
    notice.into_iter().for_each(|it| text(it, vec2(0.0, 2.0 - ARENA.y), 1.4, COIN));
}

/// Centred on a place in the arena, and drawn in pixels so that it is sharp.
fn text(words: &str, place: Vec2, metres: f32, tint: Color) {
    let (at, size) = (camera().world_to_screen(place).round(), (metres * pixels_per_metre()) as u16);
    draw_text(
        words,
        at.x - (measure_text(words, None, size, 1.0).width / 2.0).round(),
        at.y,
        size.into(),
        tint,
    );
}

fn bar(place: Vec2, radius: f32, share: f32) {
    if share < 1.0 {
        let left = place - vec2(radius, radius + 0.35);
        line(left, left + Vec2::X * 2.0 * radius, 0.16, NIGHT);
        line(left, left + Vec2::X * 2.0 * radius * share, 0.16, MINT);
    }
}

fn slab(middle: Vec2, half: Vec2, tint: Color) {
    draw_rectangle(middle.x - half.x, middle.y - half.y, 2.0 * half.x, 2.0 * half.y, tint);
}

fn disc(middle: Vec2, radius: f32, tint: Color) {
    draw_poly(middle.x, middle.y, (10.0 + 16.0 * radius) as u8, radius, 0.0, tint);
}

fn line(from: Vec2, to: Vec2, width: f32, tint: Color) {
    draw_line(from.x, from.y, to.x, to.y, width, tint);
}
