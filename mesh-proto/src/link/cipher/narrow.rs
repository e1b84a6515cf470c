//! The cipher as RustCrypto has it.

use chacha20poly1305::{AeadInOut, ChaCha20Poly1305, KeyInit};

use crate::wire::{HEADER, TAG};

pub fn seal(key: &[u8; 32], nonce: &[u8; 12], header: &[u8; HEADER], text: &mut [u8]) -> Option<[u8; TAG]> {
    Some(
        ChaCha20Poly1305::new(key.into())
            .encrypt_inout_detached(nonce.into(), header, text.into())
            .ok()?
            .into(),
    )
}

pub fn open(
    key: &[u8; 32],
    nonce: &[u8; 12],
    header: &[u8; HEADER],
    text: &mut [u8],
    tag: &[u8; TAG],
) -> Option<()> {
    ChaCha20Poly1305::new(key.into())
        .decrypt_inout_detached(nonce.into(), header, text.into(), tag.into())
        .ok()
}
