//! A seed from the RP2040's ring oscillator.
//!
//! The chip has no true generator. The oscillator's bits are biased, and follow from each other when
//! they are read in quick succession, so many are taken, slowly, and hashed.

use embassy_rp::Peri;
use embassy_rp::clocks::RoscRng;
use embassy_rp::flash::{Blocking, Flash};
use embassy_rp::peripherals::FLASH;
use embassy_time::{Duration, block_for};
use mesh_embassy::proto::Seed;
use sha2::{Digest, Sha256};

const FLASH_BYTES: usize = 2 * 1024 * 1024;
const SAMPLES: usize = 8192;
/// Long enough for the oscillator's phase to drift against the crystal's.
const BETWEEN_SAMPLES: Duration = Duration::from_micros(20);

/// Takes about 0.2 s. Gives none if the oscillator seems to stand still.
pub fn draw(flash: Peri<'_, FLASH>) -> Option<Seed> {
    // The flash chip's serial number keeps two boards apart, however poor the noise.
    let mut serial = [0; 8];
    Flash::<_, Blocking, FLASH_BYTES>::new_blocking(flash).blocking_unique_id(&mut serial).ok()?;

    let (mut hash, mut previous, mut changes) = (Sha256::new_with_prefix(serial), 0, 0);
    for _ in 0..SAMPLES {
        block_for(BETWEEN_SAMPLES);
        let sample = RoscRng::next_u8();
        hash.update([sample]);
        changes += usize::from(sample != previous);
        previous = sample;
    }
    (changes >= SAMPLES / 8).then(|| Seed::from_bytes(hash.finalize().into()))
}
