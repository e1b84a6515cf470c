//! Sealing and opening packets with ChaCha20-Poly1305 (RFC 8439).

#[cfg(any(test, not(feature = "ring")))]
mod portable;
#[cfg(feature = "ring")]
mod ring;
#[cfg(test)]
mod tests;

#[cfg(not(feature = "ring"))]
use self::portable as aead;
#[cfg(feature = "ring")]
use self::ring as aead;
use crate::base::Secret;
use crate::wire::{HEADER, TAG};

#[derive(Clone, Debug)]
pub(crate) enum Cipher {
    Sealed {
        sending: Secret,
        receiving: Secret,
    },
    /// Nothing is sealed. Packets end in these bytes, which differ from connection to connection, so that a late one
    /// from an earlier connection with the same label is not taken for ours.
    Trusted([u8; 2]),
}

pub(super) fn nonce(number: u64) -> [u8; 12] {
    let mut nonce = [0; 12];
    nonce[4..].copy_from_slice(&number.to_le_bytes());
    nonce
}

impl Cipher {
    pub fn tag_len(&self) -> usize {
        match self {
            Cipher::Sealed { .. } => TAG,
            Cipher::Trusted(mark) => mark.len(),
        }
    }

    /// Seals a whole datagram in place: header, frames, and room for the tag.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn seal(&self, number: u64, datagram: &mut [u8]) -> Option<()> {
        let (header, rest) = datagram.split_first_chunk_mut::<HEADER>()?;
        match self {
            Cipher::Sealed { sending, .. } => {
                let (frames, tag) = rest.split_last_chunk_mut::<TAG>()?;
                *tag = aead::seal(&sending.0, nonce(number), header, frames)?;
            }
            Cipher::Trusted(mark) => *rest.last_chunk_mut()? = *mark,
        }
        Some(())
    }

    /// Opens a whole datagram in place and returns its frames.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn open<'a>(&self, number: u64, datagram: &'a mut [u8]) -> Option<&'a mut [u8]> {
        let (header, rest) = datagram.split_first_chunk_mut::<HEADER>()?;
        match self {
            Cipher::Sealed { receiving, .. } => {
                let (frames, tag) = rest.split_last_chunk_mut::<TAG>()?;
                aead::open(&receiving.0, nonce(number), header, frames, *tag).map(|()| frames)
            }
            Cipher::Trusted(mark) => {
                rest.split_last_chunk_mut().and_then(|(frames, end)| (end == mark).then_some(frames))
            }
        }
    }
}
