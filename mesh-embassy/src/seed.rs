//! A seed from a hardware generator.

use core::fmt;

use mesh_proto::Seed;
use rand_core::TryCryptoRng;

/// Draws a [`Seed`] from a cryptographic generator. A device without one uses
/// [`Seed::from_counter`].
///
/// **A seed must never repeat**, on one device or across several. A repeated seed repeats the peer's
/// id and its link keys and nonces, which exposes traffic to reading and forgery. So the generator
/// must be fed by hardware noise: one that starts from a constant or a serial number gives the same
/// seed at every boot, and nothing here can tell.
///
/// # Errors
/// [`SeedError::Generator`] with the generator's own error, or [`SeedError::Stuck`].
pub fn seed_from_rng<R: TryCryptoRng + ?Sized>(rng: &mut R) -> Result<Seed, SeedError<R::Error>> {
    let mut bytes = [0; 32];
    rng.try_fill_bytes(&mut bytes).map_err(SeedError::Generator)?;
    let (first, second) = bytes.split_at(16);
    if first == second { Err(SeedError::Stuck) } else { Ok(Seed::from_bytes(bytes)) }
}

/// Why a generator gave no seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum SeedError<E> {
    /// The generator reported a fault.
    Generator(E),
    /// The generator repeats itself, as one does whose clock or noise source is off.
    Stuck,
}

impl<E: fmt::Display> fmt::Display for SeedError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            SeedError::Generator(error) => write!(f, "the generator failed: {error}"),
            SeedError::Stuck => f.write_str("the generator repeats itself: switch on its noise source"),
        }
    }
}

impl<E: core::error::Error> core::error::Error for SeedError<E> {}
