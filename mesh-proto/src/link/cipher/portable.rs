//! The cipher as RustCrypto has it, which builds for every target with no C compiler.

use chacha20poly1305::{AeadInOut, ChaCha20Poly1305, KeyInit};

use crate::wire::{HEADER, TAG};

pub fn seal(key: &[u8; 32], nonce: [u8; 12], header: &[u8; HEADER], text: &mut [u8]) -> Option<[u8; TAG]> {
    let cipher = ChaCha20Poly1305::new(key.into());
    cipher.encrypt_inout_detached(&nonce.into(), header, text.into()).ok().map(Into::into)
}

pub fn open(key: &[u8; 32], nonce: [u8; 12], header: &[u8], text: &mut [u8], tag: [u8; TAG]) -> Option<()> {
    let cipher = ChaCha20Poly1305::new(key.into());
    cipher.decrypt_inout_detached(&nonce.into(), header, text.into(), &tag.into()).ok()
}
