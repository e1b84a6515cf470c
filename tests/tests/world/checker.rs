//! The checker fails when it should. A server that lies stands in for one with a bug.

use mesh_sim::{Guarantee, Node};
use mesh_tests::ms;

use crate::scene::{SERVER, Scene, frame, settings, update};

/// What the checker makes of a world in which the server has sent Ann one false frame.
fn verdict(lie: impl FnOnce(&Scene, Node) -> Vec<u8>) -> (Option<Guarantee>, Vec<Guarantee>) {
    let (mut scene, [ann, bo]) = Scene::with(&settings(), [0.0, 1.0]);
    scene.group(1, &[ann, bo]);
    scene.play(ms(500));
    assert_eq!(scene.check_rest(), Ok(()));
    let lie = lie(&scene, bo);
    scene.forge(SERVER, ann, &lie);
    scene.play(ms(10));
    (
        scene.check_rest().err().map(|it| it.guarantee),
        scene.violations().iter().map(|it| it.guarantee).collect(),
    )
}

/// A View that puts Bo's character, of epoch 2, in a row and at a place.
fn view(scene: &Scene, bo: Node, row: u8, x: u16) -> Vec<u8> {
    let (entity, millis) = (scene.hero(bo).to_bits().to_le_bytes(), scene.server().time().as_micros() / 1000);
    frame(0x33, &[&[row, 1], &entity, &[2, 1, 2, 0, 4], b"hero", &update(millis, x)])
}

#[test]
fn the_truth_passes() {
    assert_eq!(verdict(|scene, bo| view(scene, bo, 1, 100)), (None, vec![]));
}

#[test]
fn an_entity_in_the_wrong_place_breaks_g7() {
    assert_eq!(verdict(|scene, bo| view(scene, bo, 1, 102)), (Some(Guarantee::G7), vec![]));
}

#[test]
fn an_entity_that_is_named_in_a_second_row_leaves_the_first() {
    assert_eq!(verdict(|scene, bo| view(scene, bo, 5, 100)), (None, vec![]));
}

#[test]
fn a_missing_entity_breaks_g8() {
    assert_eq!(verdict(|_, _| frame(0x33, &[&[1, 0]])), (Some(Guarantee::G8), vec![]));
}

#[test]
fn a_missing_member_of_a_group_breaks_g8() {
    assert_eq!(verdict(|_, _| frame(0x36, &[&[0, 0]])), (Some(Guarantee::G8), vec![]));
}
