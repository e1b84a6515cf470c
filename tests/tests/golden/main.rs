//! Pins the wire to `docs/protocol.md` and to recorded datagrams.
//!
//! A failure here means that peers built before and after the change may not understand each other.
//! If that is intended, change the page, and record level 2 anew. The other fixtures are release 0.1's, and stay:
//!
//! ```sh
//! MESH_BLESS=1 cargo test -p mesh-tests --test golden
//! ```

mod decoder;
mod fixture;
mod game;
mod grammar;
mod rooms;
mod scenario;
mod stage;
mod stories;
mod strangers;
mod updates;
mod world;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use decoder::Decoder;
use grammar::{GRAMMAR, Value};
use mesh_proto::Security;
use stage::{Sent, Stage};

/// A story as today's code plays it, and as it was recorded.
struct Recording {
    security: Security,
    secret: [u8; 32],
    today: Vec<Sent>,
    pinned: Vec<Sent>,
    pinned_text: String,
}

impl Recording {
    fn new(
        name: &str,
        security: Security,
        today: Vec<Sent>,
        keep: fn(&[Sent], [u8; 32]) -> Vec<Sent>,
    ) -> Self {
        let secret = if security == stories::keyed() { stories::key() } else { [0; 32] };
        let pinned_text = fixture::load(name, || fixture::render(&keep(&today, secret), secret));
        Recording { security, secret, today, pinned: fixture::parse(&pinned_text), pinned_text }
    }

    fn decode(&self, tape: &[Sent]) -> Vec<Value> {
        let mut decoder = Decoder::new(self.secret);
        tape.iter().flat_map(|sent| decoder.decode(&sent.bytes)).collect()
    }
}

static VISITS: LazyLock<[Recording; 2]> = LazyLock::new(|| {
    [("visit-key", stories::keyed()), ("visit-trusted", Security::TrustTransport)].map(|(name, security)| {
        let mut stage = Stage::default();
        stories::visit(&mut stage, security.clone());
        Recording::new(name, security, stage.tape, |tape, _| tape.to_vec())
    })
});

static TOUR: LazyLock<Recording> = LazyLock::new(|| {
    let mut stage = Stage::default();
    stories::tour(&mut stage);
    Recording::new("tour", stories::keyed(), stage.tape, fixture::highlights)
});

static LEVEL_TWO: LazyLock<Recording> = LazyLock::new(|| {
    let mut stage = Stage::default();
    stories::level_two(&mut stage);
    Recording::new("level-2", stories::keyed(), stage.tape, fixture::highlights)
});

static NARROW: LazyLock<Recording> = LazyLock::new(|| {
    let mut stage = Stage::default();
    stories::narrow_path(&mut stage);
    Recording::new("level-2-narrow", stories::keyed(), stage.tape, fixture::highlights)
});

static SHARED: LazyLock<Recording> = LazyLock::new(|| {
    let mut stage = Stage::default();
    stories::shared_medium(&mut stage);
    Recording::new("level-2-broadcast", stories::keyed(), stage.tape, fixture::highlights)
});

fn all() -> [&'static Recording; 12] {
    [
        &SHARED,
        &VISITS[0],
        &VISITS[1],
        &TOUR,
        &LEVEL_TWO,
        &NARROW,
        &game::GAME,
        &rooms::ROOMS,
        &strangers::STRANGERS,
        &world::WORLD,
        &world::GOODBYE,
        &world::HANDOVER,
    ]
}

#[test]
fn the_page_reads_the_pinned_datagrams_as_it_always_has() {
    for recording in all() {
        let text = fixture::render(&recording.pinned, recording.secret);
        text.lines().zip(recording.pinned_text.lines()).for_each(|(now, then)| assert_eq!(now, then));
        assert_eq!(text.lines().count(), recording.pinned_text.lines().count());
    }
}

#[test]
fn sessions_that_hear_only_the_pinned_datagrams_live_the_same_story() {
    for visit in &*VISITS {
        stories::visit(&mut Stage::playing(visit.pinned.clone()), visit.security.clone());
    }
}

#[test]
fn the_same_seeds_give_the_pinned_handshake_with_a_level_before_the_mac() {
    let handshake = |tape: &[Sent]| tape[..4].iter().map(|sent| sent.bytes.clone()).collect::<Vec<_>>();
    let unsigned = |bytes: &Vec<u8>| bytes[..bytes.len() - 16].to_vec();
    for visit in &*VISITS {
        let kinds: Vec<u8> = handshake(&visit.pinned).iter().map(|bytes| bytes[0]).collect();
        assert_eq!(kinds, [1, 2, 3, 4], "Call, Cookie, Hello, Accept");
        let (today, pinned) = (handshake(&visit.today), handshake(&visit.pinned));
        assert_eq!(today[..2], pinned[..2]);
        for at in [2, 3] {
            assert_eq!(unsigned(&today[at]), [unsigned(&pinned[at]), vec![2]].concat());
        }
    }
}

#[test]
fn frames_that_no_timer_shapes_are_the_pinned_ones() {
    let timeless = ["Request", "Propose", "Unreliable", "Latest", "ReliablePart", "ReliableEnd", "Credit"];
    for visit in &*VISITS {
        for kind in timeless.map(|kind| format!("Frame::{kind}")) {
            let [today, pinned] = [&visit.today, &visit.pinned].map(|tape| {
                let frames = visit.decode(tape).into_iter().filter(|value| value.name() == kind);
                frames.map(|frame| frame.to_string()).collect::<BTreeSet<_>>()
            });
            assert!(!pinned.is_empty(), "the visit has no {kind}");
            assert_eq!(today, pinned);
        }
    }
}

#[test]
fn the_page_accounts_for_every_byte_sent_and_the_tapes_for_every_kind_on_the_page() {
    let choices = [
        "Datagram",
        "Frame",
        "Endpoint",
        "Ruling",
        "Role",
        "Entry",
        "Op",
        "Condition",
        "GroupChange",
        "Item",
        "BranchStatus",
        "Purpose",
        "Step",
        "Attachment",
        "BulkMessage",
        "Stage",
        "Want",
    ];
    let tapes: [fn(&Recording) -> &[Sent]; 2] = [|it| &it.today, |it| &it.pinned];
    // A Snapshot frame goes only to a peer of level 1, as in `.ci/released`.
    for (tape, unsent) in tapes.into_iter().zip([&["Frame::Snapshot"][..], &[]]) {
        let values = all().into_iter().flat_map(|recording| recording.decode(tape(recording)));
        let seen: BTreeSet<String> = values.flat_map(|value| value.alternatives()).collect();
        let listed = choices.iter().flat_map(|choice| GRAMMAR.alternatives(choice));
        let missing: Vec<String> = listed.filter(|name| !seen.contains(name)).collect();
        assert_eq!(missing, unsent, "never sent");
    }
}

#[test]
fn the_page_gives_each_field_the_meaning_that_the_game_gave_it() {
    let text = fixture::render(&VISITS[0].today, VISITS[0].secret);
    for expected in [
        // FNV-1a of "golden".
        "application=<c4d937fe8ec8722b> suite=1",
        "limits=(members=6 entities=20 keys=5 groups=4 channels=2 datagram_bytes=250 message_bytes=200 \
         key_bytes=12 value_bytes=24 profile_bytes=16 spawn_bytes=8 log_bytes=900)",
        "petition=none profile=<626f> data=<6869>",
        "address=V6(ip=<20010db8000000000000000000000002> port=7000)",
        "Set(key=\"map\" value=<64756e6573> condition=Absent)",
        // A Part of 128 bytes takes 33 words.
        "ReliableEnd(position=33 ",
        "tuning=(model=SecondOrder threshold=0.1 angle_threshold=0.052 precision=0.01 heartbeat_ms=1000 \
         horizon_ms=1500 priority=16) data=<6b617274>",
        "position=[150, -225, 300] velocity=[52, 0, -4000] acceleration=[0, -100, 0] \
         rotation=(3, [361, -361, 361]) spin=[0, 0, 32] state=<beef>",
    ] {
        assert!(text.contains(expected), "no `{expected}` in\n{text}");
    }
}

#[test]
#[should_panic(expected = "a link whose key opens the packet")]
fn a_flag_that_is_flipped_in_flight_breaks_the_seal() {
    let mut tape = VISITS[0].pinned.clone();
    tape[4].bytes[0] ^= 1;
    VISITS[0].decode(&tape);
}
