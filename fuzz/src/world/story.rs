//! One world's life, played once, from any moment of which a target can start.

use std::sync::LazyLock;
use std::time::Duration;

use arbitrary::Arbitrary;
use mesh_proto::world::ServerSettings;
use mesh_proto::{Channel, Instant, Key, Limits, Motion, Security, Spawn, Tuning};

use super::{Node, Stage};
use crate::{Datagram, Frame};

const BEATS: u8 = 100;

struct Story {
    /// The stage after each beat.
    moments: Vec<Stage>,
    tape: Vec<Datagram>,
}

/// Unsealed, and then sealed.
static STORIES: LazyLock<[Story; 2]> =
    LazyLock::new(|| [Security::TrustTransport, Security::Key(Key::from_bytes([7; 32]))].map(play));

/// The unsealed story's frames, by kind.
static FRAMES: LazyLock<Vec<Vec<Frame>>> = LazyLock::new(|| {
    let mut frames: Vec<_> = STORIES[0].tape.iter().flat_map(|it| Frame::all_in(&it.bytes)).collect();
    frames.sort_by_key(|frame| frame.kind);
    let kinds: Vec<_> = frames.chunk_by(|a, b| a.kind == b.kind).map(<[Frame]>::to_vec).collect();
    let told = |kind| kinds.iter().any(|frames| frames[0].kind == kind);
    assert!((0x30..=0x37).chain([0x04, 0x05, 0x2a, 0x2b]).all(told), "the story lacks a kind of frame");
    kinds
});

fn act(stage: &mut Stage, beat: u8) {
    let [ann, bo, cy, di] = [1, 2, 3, 4].map(Node);
    let motion = Motion::at_2d([f64::from(beat % 7), 1.0]).heading(beat.into());
    let cart = Spawn::new(motion).tuning(Tuning::DEFAULT.priority(9)).data(b"cart");
    match beat {
        0 => {
            [ann, bo, cy].into_iter().try_for_each(|it| stage.client(it).join(Node::SERVER.address(), b"hi"))
        }
        10 => stage.server.spawn(None, cart).and_then(|_| stage.server.create_group(1)),
        50 => {
            stage.walled = true;
            stage.client(di).join(Node::SERVER.address(), b"")
        }
        15 => [ann, bo].into_iter().try_for_each(|it| stage.server.add_to_group(1, it.id())),
        62 => stage.server.add_to_group(1, di.id()),
        90 => stage.server.kick(cy.id(), b"out"),
        _ => Ok(()),
    }
    .expect("the story goes as planned");
    for node in [ann, bo, cy] {
        let _ = stage.client(node).move_character(motion);
    }
    if let Some(parent) = stage.client(ann).character() {
        let _ = stage.client(bo).move_character_on(parent, motion);
    }
    if beat.is_multiple_of(8) {
        let _ = stage.client(ann).set_component(1, &[beat]);
        let _ = stage.client(bo).spawn_transient(Spawn::new(motion), Duration::from_millis(200));
        let _ = stage.client(ann).send_to_group(1, Channel::Reliable(0), &[beat; 70], |_| {});
        let _ = stage.server.send(bo.id(), Channel::Latest(0), b"news");
    }
}

fn play(security: Security) -> Story {
    let mut settings = Scene::settings(security);
    crate::add_capacities(&mut settings.limits);
    (settings.mixed_phase, settings.timing.drop_after) = (true, Duration::from_millis(2100));
    let mut stage =
        Stage::new(&settings, |node| node.settings(&settings), Instant::ZERO).expect("good settings");
    let mut story = Story { moments: Vec::new(), tape: Vec::new() };
    for beat in 0..BEATS {
        act(&mut stage, beat);
        stage.beat();
        story.tape.extend(stage.wire.iter().cloned());
        story.moments.push(stage.fork());
    }
    story
}

/// A moment of the story, with or without a key.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Scene {
    pub sealed: bool,
    beat: u8,
}

impl Scene {
    /// A world so small that copying it is quick.
    pub fn settings(security: Security) -> ServerSettings {
        let mut settings = ServerSettings::new("fuzz", security);
        (settings.limits, settings.clients, settings.extra_entities, settings.groups) =
            (Limits::TINY, 4, 6, 3);
        settings.transients = 5;
        settings
    }

    /// Plays the stories, so that their coverage is not put down to the first input.
    pub fn prepare() {
        LazyLock::force(&FRAMES);
    }

    fn story(self) -> &'static Story {
        &STORIES[usize::from(self.sealed)]
    }

    pub fn stage(self) -> Stage {
        self.story().moments[usize::from(self.beat % BEATS)].fork()
    }

    /// A datagram from any time in the story.
    pub fn datagram(self, number: u16) -> Datagram {
        self.story().tape[usize::from(number) % self.story().tape.len()].clone()
    }

    /// A real frame of some kind.
    pub fn frame(kind: u8, number: u8) -> Frame {
        let frames = &FRAMES[usize::from(kind) % FRAMES.len()];
        frames[usize::from(number) * frames.len() / 256].clone()
    }
}
