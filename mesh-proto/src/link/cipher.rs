//! Sealing and opening packets.

use chacha20poly1305::{AeadInOut, ChaCha20Poly1305, KeyInit, Nonce};

use crate::base::Secret;
use crate::wire::{HEADER, TAG};

#[derive(Clone, Debug)]
pub(crate) enum Cipher {
    Sealed { sending: Secret, receiving: Secret },
    Trusted,
}

fn nonce(number: u64) -> Nonce {
    let mut nonce = Nonce::default();
    nonce[4..].copy_from_slice(&number.to_le_bytes());
    nonce
}

impl Cipher {
    pub fn tag_len(&self) -> usize {
        match self {
            Cipher::Sealed { .. } => TAG,
            Cipher::Trusted => 0,
        }
    }

    /// Seals a whole datagram in place: header, frames, and room for the tag.
    pub fn seal(&self, number: u64, datagram: &mut [u8]) -> Option<()> {
        if let Cipher::Sealed { sending, .. } = self {
            let (header, rest) = datagram.split_first_chunk_mut::<HEADER>()?;
            let (frames, tag) = rest.split_last_chunk_mut::<TAG>()?;
            let cipher = ChaCha20Poly1305::new((&sending.0).into());
            *tag = cipher.encrypt_inout_detached(&nonce(number), header, frames.into()).ok()?.into();
        }
        Some(())
    }

    /// Opens a whole datagram in place and returns its frames.
    pub fn open<'a>(&self, number: u64, datagram: &'a mut [u8]) -> Option<&'a mut [u8]> {
        let (header, rest) = datagram.split_first_chunk_mut::<HEADER>()?;
        let Cipher::Sealed { receiving, .. } = self else { return Some(rest) };
        let (frames, tag) = rest.split_last_chunk_mut::<TAG>()?;
        ChaCha20Poly1305::new((&receiving.0).into())
            .decrypt_inout_detached(&nonce(number), header, (&mut *frames).into(), (&*tag).into())
            .ok()?;
        Some(frames)
    }
}
