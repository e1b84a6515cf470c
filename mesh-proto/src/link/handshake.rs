//! Who we are to a stranger, and the keys that a handshake agrees on.

use zeroize::Zeroize;

use super::Echo;
use super::cipher::Cipher;
use super::{Accept, Call, Hello, LinkParams, Refusal};
use crate::base::{Instant, PeerId, Secret, Security, Span, Stamp};
use crate::wire::VERSION;

const SUITE_KEY: u8 = 1;
const SUITE_OPEN: u8 = 2;
const SUITE_TRUSTED: u8 = 3;
const SUITE_KEY_IDENTITY: u8 = 4;
const SUITE_IDENTITY: u8 = 5;

/// What this end says about itself in every handshake.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LocalPeer {
    pub id: PeerId,
    pub application: [u8; 8],
    pub suite: u8,
    /// The longest datagram that we send or take.
    pub datagram_bytes: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    /// Sends Hello until it gets Accept.
    Dialling { cookie: Option<[u8; 8]> },
    /// Has a Hello, and waits for the first sealed packet.
    Answering { theirs: LinkParams },
}

/// A link that is being agreed. Any earlier link to the peer works on until this one is proven.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Handshake {
    pub side: Side,
    pub ours: LinkParams,
    pub started_at: Stamp,
    /// When our Hello or Accept last left.
    pub sent_at: Stamp,
    pub send_at: Instant,
}

impl Handshake {
    /// How long a handshake is kept for a peer whose link is not held.
    pub const PATIENCE: Span = Span::millis(1500);
    /// A dialler that is not heard from for this long, which is more than it waits to retry, has stopped.
    pub const SILENCE: Span = Span::millis(500);

    /// Retries start quickly, because a join waits for them, and slow down with age. They may take turns
    /// between two paths, so two of them fit in [`Self::SILENCE`].
    pub fn retry_after(&self, now: Instant) -> Span {
        (self.started_at.age(now) / 4).clamp(Span::millis(80), Span::millis(200))
    }
}

impl LocalPeer {
    pub fn new(id: PeerId, application: [u8; 8], security: &Security, datagram_bytes: u16) -> LocalPeer {
        let suite = match security {
            Security::Key(_) => SUITE_KEY,
            Security::Open => SUITE_OPEN,
            Security::TrustTransport => SUITE_TRUSTED,
        };
        LocalPeer { id, application, suite, datagram_bytes }
    }

    /// The same peer, if it had an identity. Its links are then always sealed.
    #[cfg(any(feature = "identity", feature = "rendezvous"))]
    pub fn with_identity(self) -> LocalPeer {
        LocalPeer { suite: if self.is_locked() { SUITE_KEY_IDENTITY } else { SUITE_IDENTITY }, ..self }
    }

    pub fn has_identity(&self) -> bool {
        cfg!(feature = "identity") && Self::needs(self.suite).1
    }

    /// Whether a suite needs a key, and whether an identity.
    pub fn needs(suite: u8) -> (bool, bool) {
        (
            matches!(suite, SUITE_KEY | SUITE_KEY_IDENTITY),
            matches!(suite, SUITE_KEY_IDENTITY | SUITE_IDENTITY),
        )
    }

    pub fn seals(&self) -> bool {
        self.suite != SUITE_TRUSTED
    }

    pub fn is_locked(&self) -> bool {
        Self::needs(self.suite).0
    }

    pub fn call(&self, echo: Echo) -> Call {
        let LocalPeer { application, suite, .. } = *self;
        Call { version: VERSION, echo, application, suite, padding: [0; 6] }
    }

    pub fn hello(&self, to: PeerId, params: LinkParams) -> Hello {
        Hello {
            version: VERSION,
            params,
            application: self.application,
            suite: self.suite,
            from: self.id,
            to,
            leads: false,
            resumes: None,
            cookie: None,
        }
    }

    pub fn accept(theirs: &LinkParams, ours: LinkParams) -> Accept {
        Accept { label: theirs.label, params: ours }
    }

    /// Why we cannot talk to a caller that says this of itself.
    pub fn refusal_for(&self, version: u8, application: [u8; 8], suite: u8) -> Option<Refusal> {
        if version != VERSION {
            Some(Refusal::Version)
        } else if application != self.application {
            Some(Refusal::Application)
        } else if self.has_identity() && !Self::needs(suite).1 {
            Some(Refusal::NoIdentity)
        } else {
            (suite != self.suite).then_some(Refusal::Key)
        }
    }

    /// One key for each direction, bound to everything that both ends must agree on.
    pub fn cipher(&self, key: &Secret, peer: PeerId, handshake: &Handshake, theirs: &LinkParams) -> Cipher {
        if !self.seals() {
            return Cipher::Trusted([0, 1].map(|at| handshake.ours.random[at] ^ theirs.random[at]));
        }
        let mut ends = [(self.id, &handshake.ours), (peer, theirs)];
        let answering = matches!(handshake.side, Side::Answering { .. });
        if answering {
            ends.reverse();
        }
        let [(dialler, hello), (answerer, accept)] = ends;
        let mut keys: [u8; 64] = key.derive(&[
            b"link",
            &[VERSION, self.suite],
            &self.application,
            &dialler.to_bytes(),
            &answerer.to_bytes(),
            &hello.random,
            &accept.random,
        ]);
        let half = |second: bool| Secret(core::array::from_fn(|at| keys[at + 32 * usize::from(second)]));
        let cipher = Cipher::Sealed { sending: half(answering), receiving: half(!answering) };
        keys.zeroize();
        cipher
    }
}
