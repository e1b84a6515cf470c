//! The cipher as ring has it, which is faster than the portable one and gives the same bytes.

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};

use crate::wire::{HEADER, TAG};

/// "Less safe" only means that the caller chooses the nonces, which here are packet numbers.
fn cipher(key: &[u8; 32]) -> Option<LessSafeKey> {
    UnboundKey::new(&CHACHA20_POLY1305, key).ok().map(LessSafeKey::new)
}

#[inline(never)]
pub fn seal(key: &[u8; 32], nonce: [u8; 12], header: &[u8; HEADER], text: &mut [u8]) -> Option<[u8; TAG]> {
    let nonce = Nonce::assume_unique_for_key(nonce);
    cipher(key)?.seal_in_place_separate_tag(nonce, Aad::from(header), text).ok()?.as_ref().try_into().ok()
}

#[inline(never)]
pub fn open(key: &[u8; 32], nonce: [u8; 12], header: &[u8], text: &mut [u8], tag: [u8; TAG]) -> Option<()> {
    let nonce = Nonce::assume_unique_for_key(nonce);
    cipher(key)?.open_in_place_separate_tag(nonce, Aad::from(header), tag.into(), text, 0..).ok().map(drop)
}
