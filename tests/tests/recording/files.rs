//! Recordings that are old, new, cut short or damaged, and sinks that fail.

use std::collections::BTreeSet;
use std::mem::MaybeUninit;
use std::path::Path;

use mesh_proto::record::{Entry, ReplayError, Sink};
use mesh_proto::*;

use crate::{entries, open, story};

fn position(bytes: &[u8], wanted: &[u8]) -> usize {
    bytes.windows(wanted.len()).position(|it| it == wanted).unwrap()
}

fn is_recorded(entry: &Entry<'_>) -> bool {
    matches!(entry, Entry::Event(_) | Entry::Packet(_) | Entry::Received { .. } | Entry::Sent { .. })
}

fn differences(bytes: &[u8]) -> Vec<String> {
    entries(bytes, |entry| matches!(entry, Entry::Difference(_)))
}

/// The first entry of each kind in a recording that is never written again.
fn firsts(name: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recording").join(name);
    let (bytes, mut kinds, mut firsts) = (std::fs::read(path).unwrap(), BTreeSet::new(), String::new());
    let (mut replay, mut count) = (open(&bytes).unwrap(), 0);
    while let Some(moment) = replay.step().unwrap() {
        let text = match &moment.entry {
            Entry::Call { call, .. } => format!("{call:?}"),
            Entry::Packet(it) => {
                format!("{:?}Packet {{ {} {} {:?} }}", it.passage, it.peer, it.number, it.bytes)
            }
            Entry::Difference(_) => continue,
            entry => format!("{entry:?}"),
        };
        count += 1;
        if kinds.insert(text.split(' ').next().unwrap().to_owned()) {
            firsts += &format!("{:?} {}\n", moment.at, text.chars().take(200).collect::<String>().trim_end());
        }
    }
    firsts + &format!("{count} entries by release {}\n", replay.release())
}

/// The core may come to differ from these, but all of them must stay readable.
#[test]
fn recordings_of_the_first_format_still_read_the_same() {
    assert_eq!(firsts("format-1.mesh") + &firsts("format-1-public.mesh"), include_str!("format-1.txt"));
}

#[test]
fn a_recording_that_is_cut_anywhere_replays_up_to_the_cut() {
    let recording = story::recording();
    let (whole, mut before, mut cuts) = (entries(&recording, is_recorded), 0, 0);
    for len in (0..400).chain((400..recording.len()).step_by(89)) {
        let Ok(mut replay) = open(&recording[..len]) else {
            assert!(len < 400 && before == 0);
            continue;
        };
        replay.finish().unwrap();
        let part = entries(&recording[..len], is_recorded);
        assert!(replay.difference().is_none() && whole.starts_with(&part) && part.len() >= before, "{len}");
        (before, cuts) = (part.len(), cuts + usize::from(replay.is_cut()));
    }
    assert!(cuts > 100 && before > whole.len() * 9 / 10);

    let with_zeros = [&recording[..], &[0; 4096]].concat();
    assert_eq!(entries(&with_zeros, is_recorded), whole);
}

#[test]
fn where_the_core_acts_otherwise_that_is_said_once_and_the_rest_is_still_read() {
    let mut recording = story::recording();
    let whole = entries(&recording, is_recorded);
    let call = position(&recording, b"hello");
    recording[call] = b'j';

    let [difference] = &differences(&recording)[..] else { panic!("not one difference") };
    let spell = |word: &[u8]| format!("{word:?}").replace(['[', ']'], "");
    assert!(difference.contains(&spell(b"hello")) && difference.contains(&spell(b"jello")), "{difference}");
    assert_eq!(entries(&recording, is_recorded), whole);
    let mut replay = open(&recording).unwrap();
    replay.finish().unwrap();
    assert!(replay.session().is_none());
}

#[test]
fn what_a_later_release_adds_is_passed_over_or_named() {
    let recording = story::recording();
    let (whole, settings) = (entries(&recording, is_recorded), position(&recording, b"\n") + 1);
    // The call to set the profile: its class, its length, its variant and the profile's length.
    let call = position(&recording, b"ada") - 4;
    for (at, entry, named) in [
        (call, [99, 1, 0], None),
        (call, [2, 1, 127], Some("a call")),
        (settings, [1, 1, 127], Some("a setting")),
    ] {
        let later = [&recording[..at], &entry, &recording[at..]].concat();
        assert_eq!(entries(&later, is_recorded), whole);
        assert_eq!(differences(&later).len(), named.iter().len());
        assert!(named.is_none_or(|named| differences(&later)[0].contains(named)));
    }
}

#[test]
fn what_is_no_recording_or_beyond_a_limit_is_refused_by_name() {
    let (refusal, recording) = (|bytes: &[u8]| open(bytes).unwrap_err(), story::recording());
    assert_eq!(refusal(b""), ReplayError::NotARecording);
    assert_eq!(refusal(b"mesh-scenario 1\nnodes 2\n"), ReplayError::NotARecording);
    assert_eq!(refusal(b"mesh-recording 2 \x1b[2J\n"), ReplayError::NotARecording);
    assert_eq!(refusal(b"mesh-recording 1 0.2.0\r\n"), ReplayError::SavedAsText);
    assert_eq!(refusal(b"mesh-recording 2 1.4.0\n"), ReplayError::LaterFormat { release: "1.4.0".into() });
    assert_eq!(refusal(&recording[..100]), ReplayError::CutInSettings);
    assert_eq!(refusal(b"mesh-recording 1 0.2.0\n\x01\xff\xff\xff\x7f"), ReplayError::StepTooLong);

    // The last setting before the start asks for a pool of 256 MiB.
    let start = position(&recording, b"\x01\x02\x0d\x01") + 4;
    let greedy = [
        &recording[..start],
        &[1, 7, 5, Limit::PoolBytes as u8, 0x80, 0x80, 0x80, 0x80, 1],
        &recording[start..],
    ]
    .concat();
    assert!(differences(&greedy)[0].contains("256 MB"));
}

/// A region of flash.
struct Region {
    bytes: [u8; 1000],
    len: usize,
    flushed: usize,
    refusals: usize,
}

impl Sink for Region {
    fn write(&mut self, bytes: &[u8]) -> bool {
        let place = self.bytes.get_mut(self.len..self.len + bytes.len());
        self.refusals += usize::from(place.is_none());
        place.map(|place| place.copy_from_slice(bytes)).inspect(|()| self.len += bytes.len()).is_some()
    }

    fn flush(&mut self) -> bool {
        self.flushed = self.len;
        true
    }
}

#[test]
fn firmware_records_with_no_heap_and_plays_on_when_its_sink_is_full() {
    let mut settings = Settings::new("board", Security::Open);
    settings.limits = Limits::TINY;
    let mut memory = [MaybeUninit::uninit(); Session::memory(&Limits::TINY)];
    let mut region = Region { bytes: [0; 1000], len: 0, flushed: 0, refusals: 0 };

    let counted = allocation_counter::measure(|| {
        let (seed, now) = (Seed::from_bytes([1; 32]), Instant::ZERO);
        let mut session = Session::new_recorded_in(&mut memory, &settings, seed, now, &mut region).unwrap();
        session.found().unwrap();
        for count in 0..100 {
            assert!(count > 10 || session.is_recording());
            session.set("count", &[count]).unwrap();
            session.poll_command(Instant::from_millis(count.into()), &mut [0; 250]);
            while session.poll_event(&mut [0; 96]).unwrap().is_some() {}
        }
        assert_eq!((session.is_recording(), session.get("count")), (false, Some(&[99][..])));
    });

    assert_eq!((counted.count_total, region.refusals), (0, 1));
    let events = |len: usize| entries(&region.bytes[..len], |entry| matches!(entry, Entry::Event(_)));
    assert!(events(region.len).len() > 20 && events(region.flushed) == events(region.len));
    assert_eq!(differences(&region.bytes[..region.len]), [""; 0]);
}
