//! Any file given to `mesh reckon` is either refused, or is a path of finite positions.

#![no_main]

use libfuzzer_sys::fuzz_target;
use reckon::breaks;
use reckon::path::Path;
use reckon::read::{Format, recording};

/// The command is a binary with no library, so its reader is compiled in from source.
#[allow(dead_code, unused_imports)]
#[path = "../../mesh-cli/src/reckon"]
mod reckon {
    pub mod breaks;
    pub mod globe;
    pub mod path;
    pub mod read;
}

fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes).replace('\r', "\n");
    let Ok(recording) = recording(text, &Format::default()) else { return };
    let keyframes = recording.keyframes;
    assert!(keyframes[0].time == 0.0 && keyframes.is_sorted_by(|a, b| a.time < b.time));
    // Hours of frames would only make the fuzzer slow.
    if keyframes[keyframes.len() - 1].time <= 10.0 {
        let ends: Vec<usize> = breaks::find(&keyframes).iter().map(|step| step.end).collect();
        let Ok(path) = Path::resample(keyframes.clone(), &ends) else { return };
        for frame in path.frames {
            assert!(frame.position.iter().all(|part| part.is_finite()), "{keyframes:?}");
        }
    }
});
