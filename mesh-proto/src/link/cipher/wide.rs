//! The same cipher, arranged for short datagrams on processors with vectors and 64-bit multipliers.
//!
//! RustCrypto's runs ChaCha20 once for the one-time key and again for the text, and its Poly1305 either
//! has 26-bit limbs or a long set-up. Here one run of four blocks serves both, and Poly1305 has
//! 64-bit limbs. No branch or index depends on a secret.

use chacha20::cipher::{KeyIvInit, StreamCipherCore};
use chacha20::variants::Ietf;
use chacha20::{ChaChaCore, R20};

use crate::wire::{HEADER, TAG};

const BLOCK: usize = 64;

/// The accumulator is `low + 2¹²⁸ × top`, and is only partly reduced: `top` is at most 4.
struct Poly1305 {
    r: [u64; 2],
    pad: u128,
    low: u128,
    top: u64,
}

fn wide(a: u64, b: u64) -> u128 {
    u128::from(a) * u128::from(b)
}

impl Poly1305 {
    fn new(r: [u8; 16], pad: [u8; 16]) -> Self {
        let r = u128::from_le_bytes(r) & 0x0fff_fffc_0fff_fffc_0fff_fffc_0fff_ffff;
        Poly1305 { r: [r as u64, (r >> 64) as u64], pad: u128::from_le_bytes(pad), low: 0, top: 0 }
    }

    /// Adds a whole block, and multiplies by `r` modulo 2¹³⁰ - 5.
    #[inline(always)]
    fn block(&mut self, block: u128) {
        let (sum, carry) = self.low.overflowing_add(block);
        let (h0, h1, h2) = (sum as u64, (sum >> 64) as u64, self.top + u64::from(carry) + 1);
        // `r1` is a multiple of four, so 2¹²⁸ × r1 is 5 × r1 / 4. Both limbs of `r` are below 2⁶⁰.
        let [r0, r1] = self.r;
        let s1 = r1 + (r1 >> 2);
        let d0 = wide(h0, r0) + wide(h1, s1);
        let d1 = wide(h0, r1) + wide(h1, r0) + u128::from(h2 * s1) + (d0 >> 64);
        let d2 = h2 * r0 + (d1 >> 64) as u64;
        // What lies at 2¹³⁰ and above comes back five times over.
        let (low, carry) =
            (d1 << 64 | u128::from(d0 as u64)).overflowing_add(u128::from((d2 & !3) + (d2 >> 2)));
        (self.low, self.top) = (low, (d2 & 3) + u64::from(carry));
    }

    #[inline(always)]
    fn padded(&mut self, bytes: &[u8]) {
        let (blocks, rest) = bytes.as_chunks();
        blocks.iter().for_each(|&block| self.block(u128::from_le_bytes(block)));
        if !rest.is_empty() {
            let mut block = [0; 16];
            block[..rest.len()].copy_from_slice(rest);
            self.block(u128::from_le_bytes(block));
        }
    }

    fn finish(self) -> u128 {
        // The accumulator is below twice the modulus, and is at least the modulus if adding 5 reaches 2¹³⁰.
        let over = (self.top + u64::from(self.low.overflowing_add(5).1)) >> 2;
        self.low.wrapping_add(u128::from(core::hint::black_box(over) * 5)).wrapping_add(self.pad)
    }
}

struct Stream {
    core: ChaChaCore<R20, Ietf>,
    blocks: [chacha20::cipher::Block<ChaChaCore<R20, Ietf>>; 4],
}

impl Stream {
    #[inline(always)]
    fn new(key: &[u8; 32], nonce: &[u8; 12]) -> Self {
        let mut stream =
            Stream { core: ChaChaCore::new(key.into(), nonce.into()), blocks: Default::default() };
        stream.core.write_keystream_blocks(&mut stream.blocks);
        stream
    }

    fn tag(&self, header: &[u8; HEADER], text: &[u8]) -> u128 {
        let half = |from: usize| core::array::from_fn(|at| self.blocks[0][from + at]);
        let mut poly = Poly1305::new(half(0), half(16));
        poly.padded(header);
        poly.padded(text);
        poly.block((text.len() as u128) << 64 | HEADER as u128);
        poly.finish()
    }

    /// Leaves the first block, which holds the one-time key, as it is.
    fn apply(&mut self, text: &mut [u8]) {
        let (first, rest) = text.split_at_mut(text.len().min(3 * BLOCK));
        xor(first, &self.blocks[1..]);
        for part in rest.chunks_mut(4 * BLOCK) {
            let mut blocks: [_; 4] = Default::default();
            self.core.write_keystream_blocks(&mut blocks);
            xor(part, &blocks);
        }
    }
}

#[inline(always)]
fn xor(text: &mut [u8], blocks: &[chacha20::cipher::Block<ChaChaCore<R20, Ietf>>]) {
    let stream = chacha20::cipher::Array::slice_as_flattened(blocks);
    text.iter_mut().zip(stream).for_each(|(byte, key)| *byte ^= key);
}

pub fn seal(key: &[u8; 32], nonce: &[u8; 12], header: &[u8; HEADER], text: &mut [u8]) -> Option<[u8; TAG]> {
    let mut stream = Stream::new(key, nonce);
    stream.apply(text);
    Some(stream.tag(header, text).to_le_bytes())
}

pub fn open(
    key: &[u8; 32],
    nonce: &[u8; 12],
    header: &[u8; HEADER],
    text: &mut [u8],
    tag: &[u8; TAG],
) -> Option<()> {
    let mut stream = Stream::new(key, nonce);
    let difference = stream.tag(header, text) ^ u128::from_le_bytes(*tag);
    (core::hint::black_box(difference as u64 | (difference >> 64) as u64) == 0).then(|| stream.apply(text))
}

#[cfg(test)]
mod tests {
    use chacha20poly1305::KeyInit;
    use poly1305::universal_hash::UniversalHash;
    use proptest::prelude::*;

    use super::super::narrow;
    use super::*;
    use crate::base::tests::seeded;

    /// Carries are rare among random bytes, and common among these.
    fn extreme() -> impl Strategy<Value = [u8; 16]> {
        let limb = || prop_oneof![0..8u64, u64::MAX - 8..=u64::MAX, any::<u64>()];
        (limb(), limb()).prop_map(|(high, low)| (u128::from(high) << 64 | u128::from(low)).to_le_bytes())
    }

    proptest! {
        #![proptest_config(seeded(3000))]

        #[test]
        fn poly1305_is_rustcrypto_s(r in extreme(), pad in extreme(), blocks in prop::collection::vec(extreme(), 0..6)) {
            let mut theirs = poly1305::Poly1305::new_from_slice([r, pad].as_flattened()).unwrap();
            theirs.update_padded(blocks.as_flattened());
            let mut ours = Poly1305::new(r, pad);
            ours.padded(blocks.as_flattened());
            assert_eq!(ours.finish().to_le_bytes()[..], theirs.finalize()[..]);
        }
    }

    /// With `r` = 1 the accumulator is the sum of the blocks, which here passes through the modulus.
    #[test]
    fn sums_around_the_modulus_are_reduced_exactly() {
        for offset in 0..12 {
            let mut poly = Poly1305::new(1u128.to_le_bytes(), [0; 16]);
            [u128::MAX, u128::MAX - offset].into_iter().for_each(|block| poly.block(block));
            // The sum is 2¹³⁰ - 2 - offset.
            let expected = if offset <= 3 { 3 - offset } else { u128::MAX - 1 - offset };
            assert_eq!(poly.finish(), expected);
        }
    }

    #[test]
    fn every_length_seals_as_rustcrypto_does_and_any_changed_bit_is_refused() {
        for len in 0..=1200usize {
            let (key, nonce, header) = ([len as u8; 32], [(len >> 3) as u8; 12], [len as u8; HEADER]);
            let plain: std::vec::Vec<u8> = (0..len).map(|at| (at * 7 + len) as u8).collect();
            let (mut ours, mut theirs) = (plain.clone(), plain.clone());
            let tag = seal(&key, &nonce, &header, &mut ours).unwrap();
            assert_eq!((Some(tag), &ours), (narrow::seal(&key, &nonce, &header, &mut theirs), &theirs));
            let forged = (u128::from_le_bytes(tag) ^ 1 << (len % 128)).to_le_bytes();
            assert_eq!((open(&key, &nonce, &header, &mut ours, &forged), &ours), (None, &theirs));
            assert_eq!((open(&key, &nonce, &header, &mut ours, &tag), &ours), (Some(()), &plain));
            assert_eq!(narrow::open(&key, &nonce, &header, &mut theirs, &tag), Some(()));
        }
    }
}
