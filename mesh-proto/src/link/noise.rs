//! The Noise handshake, `Noise_XXpsk3_25519_ChaChaPoly_SHA256`. The `noise-protocol` crate runs the pattern, and this
//! file hands it the primitives of other crates.
//!
//! ```text
//! -> e
//! <- e, ee, s, es
//! -> s, se, psk
//! ```

use chacha20poly1305::{AeadInOut, ChaCha20Poly1305, KeyInit};
use noise_protocol::{HandshakeState, U8Array, patterns};
use sha2::{Digest, Sha256};
use x25519_dalek::{PublicKey, StaticSecret};
use zeroize::Zeroize;

use super::cipher::{Cipher, nonce};
use crate::base::{Identity, PublicIdentity, Secret};
#[cfg(feature = "record")]
use crate::recorder::Exchange;
use crate::wire::TAG;

/// One end of a handshake that is under way.
#[derive(Clone)]
pub(crate) struct Noise(HandshakeState<X25519, ChaChaPoly, Hash>, #[cfg(feature = "record")] Start);

/// What a handshake started from, apart from our identity, so that it can be started again.
#[cfg(feature = "record")]
#[derive(Clone)]
struct Start {
    prologue: heapless::Vec<u8, 64, u8>,
    ephemeral: Identity,
    key: Secret,
}

/// What a completed handshake has agreed on.
pub(crate) struct Agreement {
    pub cipher: Cipher,
    pub identity: PublicIdentity,
}

impl Noise {
    /// The length of the first message, which has no payload.
    pub const FIRST: usize = 32 + TAG;

    /// `ephemeral` is fresh for each handshake, and `key` is the one that all peers share.
    pub fn new(dials: bool, prologue: &[u8], ours: &Identity, ephemeral: &Identity, key: &Secret) -> Noise {
        Self::with_pair(dials, prologue, pair(ours), ephemeral, key)
    }

    fn with_pair(dials: bool, prologue: &[u8], ours: Pair, ephemeral: &Identity, key: &Secret) -> Noise {
        let (s, e) = (Some(ours), Some(pair(ephemeral)));
        let mut state = HandshakeState::new(patterns::noise_xx_psk3(), dials, prologue, s, e, None, None);
        state.push_psk(&key.0);
        Noise(
            state,
            #[cfg(feature = "record")]
            Start {
                prologue: prologue.try_into().unwrap_or_default(),
                ephemeral: ephemeral.clone(),
                key: key.clone(),
            },
        )
    }

    /// This handshake, about to read `message`, with the one X25519 of our private key passing through a recording's
    /// `exchange`. That X25519 is with the key that starts the peer's first message. The crate takes our key only at the
    /// start and gives [`X25519`] no context, so the handshake is started again with the result in place of the key.
    #[cfg(feature = "record")]
    pub fn through(self, exchange: &mut Exchange, ours: &Identity, message: &[u8]) -> Option<Noise> {
        let result = match exchange {
            _ if self.0.get_re().is_some() => return Some(self),
            Exchange::Unrecorded => return Some(self),
            Exchange::Recording(result) => {
                let shared = <X25519 as noise_protocol::DH>::dh(&pair(ours), message.first_chunk()?).ok()?;
                result.insert(Secret(shared.0))
            }
            #[cfg(feature = "alloc")]
            Exchange::Replaying(result) => result.as_mut()?,
        };
        let (mut known, dials, Start { prologue, ephemeral, key }) =
            (pair(ours), self.0.get_is_initiator(), &self.1);
        known.0[..32].copy_from_slice(&result.0);
        known.0[HOLDS_RESULT] = 1;
        let mut again = Self::with_pair(dials, prologue, known, ephemeral, key);
        if dials {
            again.write(&[], &mut [0; Self::FIRST])?;
        }
        Some(again)
    }

    /// Writes the next message, and returns its length. The crate panics out of turn or on a wrong length.
    pub fn write(&mut self, payload: &[u8], out: &mut [u8]) -> Option<usize> {
        let is_ours = !self.0.completed() && self.0.is_write_turn();
        let message = out.get_mut(..is_ours.then(|| self.0.get_next_message_overhead())? + payload.len())?;
        self.0.write_message(payload, message).ok().map(|()| message.len())
    }

    /// Reads the next message, and returns how the handshake then stands, with the payload. A bad one changes nothing.
    pub fn read<'a>(&self, message: &[u8], out: &'a mut [u8]) -> Option<(Noise, &'a [u8])> {
        let is_theirs = !self.0.completed() && !self.0.is_write_turn();
        let len = message.len().checked_sub(is_theirs.then(|| self.0.get_next_message_overhead())?)?;
        let (mut next, payload) = (self.clone(), out.get_mut(..len)?);
        next.0.read_message(message, payload).ok().map(|()| (next, &*payload))
    }

    /// The link's keys and the peer's identity, once all three messages have passed.
    pub fn finish(self) -> Option<Agreement> {
        let identity = PublicIdentity::from_bytes(self.0.get_rs().filter(|_| self.0.completed())?);
        let (first, second) = self.0.get_ciphers();
        let (first, second) = (Secret(first.extract().0.0), Secret(second.extract().0.0));
        let (sending, receiving) = if self.0.get_is_initiator() { (first, second) } else { (second, first) };
        Some(Agreement { cipher: Cipher::Sealed { sending, receiving }, identity })
    }
}

/// Secret bytes, as the crate wants them.
struct Wiped<const N: usize>([u8; N]);

impl<const N: usize> Drop for Wiped<N> {
    fn drop(&mut self) {
        self.0.zeroize();
    }
}

impl<const N: usize> U8Array for Wiped<N> {
    fn new() -> Self {
        Self::new_with(0)
    }

    fn new_with(byte: u8) -> Self {
        Wiped([byte; N])
    }

    fn from_slice(bytes: &[u8]) -> Self {
        Wiped(bytes.try_into().unwrap_or([0; N]))
    }

    fn len() -> usize {
        N
    }

    fn as_slice(&self) -> &[u8] {
        &self.0
    }

    fn as_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

/// A private key and then its public key, so that the crate's asking for the latter costs no X25519.
type Pair = Wiped<{ 64 + cfg!(feature = "record") as usize }>;
/// If this byte of a [`Pair`] is set, the result of its one X25519 stands in place of the private key.
const HOLDS_RESULT: usize = 64;

fn pair(identity: &Identity) -> Pair {
    let mut pair = Wiped::new();
    pair.0[..32].copy_from_slice(&identity.to_bytes());
    pair.0[32..64].copy_from_slice(&identity.public().to_bytes());
    pair
}

struct X25519;

impl noise_protocol::DH for X25519 {
    type Key = Pair;
    type Pubkey = [u8; 32];
    type Output = Wiped<32>;

    fn name() -> &'static str {
        "25519"
    }

    /// Never called, since [`Noise::new`] gives the ephemeral key. [`Self::dh`] refuses this one.
    fn genkey() -> Pair {
        Wiped::new()
    }

    fn pubkey(pair: &Pair) -> [u8; 32] {
        core::array::from_fn(|at| pair.0[32 + at])
    }

    /// Refuses a key of low order, with which anyone could work out the result.
    fn dh(pair: &Pair, theirs: &[u8; 32]) -> Result<Wiped<32>, ()> {
        if pair.0.get(HOLDS_RESULT) == Some(&1) {
            return Ok(Wiped::from_slice(&pair.0[..32]));
        }
        let secret = StaticSecret::from(core::array::from_fn(|at| pair.0[at]));
        let shared = secret.diffie_hellman(&PublicKey::from(*theirs));
        (shared.was_contributory() && Self::pubkey(pair) != [0; 32])
            .then(|| Wiped(shared.to_bytes()))
            .ok_or(())
    }
}

struct ChaChaPoly;

impl ChaChaPoly {
    fn open(key: &Wiped<32>, number: u64, header: &[u8], text: &mut [u8], tag: [u8; TAG]) -> Result<(), ()> {
        let cipher = ChaCha20Poly1305::new((&key.0).into());
        cipher.decrypt_inout_detached(&nonce(number).into(), header, text.into(), &tag.into()).map_err(drop)
    }
}

impl noise_protocol::Cipher for ChaChaPoly {
    type Key = Wiped<32>;

    fn name() -> &'static str {
        "ChaChaPoly"
    }

    fn encrypt(key: &Wiped<32>, number: u64, header: &[u8], plain: &[u8], out: &mut [u8]) {
        out[..plain.len()].copy_from_slice(plain);
        Self::encrypt_in_place(key, number, header, out, plain.len());
    }

    fn encrypt_in_place(key: &Wiped<32>, number: u64, header: &[u8], text: &mut [u8], len: usize) -> usize {
        let (cipher, (text, rest)) = (ChaCha20Poly1305::new((&key.0).into()), text.split_at_mut(len));
        // It only refuses texts of many gigabytes.
        let tag =
            cipher.encrypt_inout_detached(&nonce(number).into(), header, text.into()).unwrap_or_default();
        rest[..TAG].copy_from_slice(&tag);
        len + TAG
    }

    fn decrypt(key: &Wiped<32>, number: u64, header: &[u8], sealed: &[u8], out: &mut [u8]) -> Result<(), ()> {
        let (text, &tag) = sealed.split_last_chunk().filter(|(text, _)| text.len() == out.len()).ok_or(())?;
        out.copy_from_slice(text);
        Self::open(key, number, header, out, tag)
    }

    fn decrypt_in_place(
        key: &Wiped<32>,
        number: u64,
        header: &[u8],
        text: &mut [u8],
        len: usize,
    ) -> Result<usize, ()> {
        let (text, &mut tag) = text.get_mut(..len).and_then(<[u8]>::split_last_chunk_mut).ok_or(())?;
        Self::open(key, number, header, text, tag).map(|()| text.len())
    }
}

#[derive(Default)]
struct Hash(Sha256);

impl noise_protocol::Hash for Hash {
    type Block = Wiped<64>;
    type Output = Wiped<32>;

    fn name() -> &'static str {
        "SHA256"
    }

    fn input(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn result(&mut self) -> Wiped<32> {
        Wiped(self.0.finalize_reset().into())
    }
}
