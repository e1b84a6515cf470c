//! The handshake against a peer that is written from `docs/protocol.md`, on a second Noise library.

use chacha20poly1305::{AeadInOut, ChaCha20Poly1305, KeyInit};
use hkdf::Hkdf;
use mesh_proto::{Address, Command, Input, Instant, Key, Machine, PeerId, Security, Seed, Session};
use mesh_tests::{application, identified, identity, ms};
use sha2::Sha256;
use snow::HandshakeState;

use crate::public;

const KEY: [u8; 32] = [7; 32];
const SUITE: u8 = 4;
const SALT: [u8; 16] = [3; 16];
const RANDOM: [u8; 16] = [5; 16];
const LABEL: [u8; 2] = [0, 1];

fn derive<const N: usize>(secret: &[u8; 32], info: &[&[u8]]) -> [u8; N] {
    let mut output = [0; N];
    Hkdf::<Sha256>::new(Some(b"mesh"), secret).expand_multi_info(info, &mut output).unwrap();
    output
}

fn id_of(number: u8) -> [u8; 8] {
    derive(&public(number).to_bytes(), &[b"run", &SALT])
}

fn signed(context: &[u8], parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&body[..], &derive::<16>(&KEY, &[b"greeting", context, &body])].concat()
}

/// Our side of the link: datagrams of 1,200 bytes, a window of 100 words, and no reset.
fn params() -> Vec<u8> {
    [&RANDOM[..], &LABEL, &[0xb0, 9, 100, 0]].concat()
}

fn noise(dials: bool, number: u8, psk: &[u8; 32], prologue: &[u8]) -> HandshakeState {
    let (pattern, secret) =
        ("Noise_XXpsk3_25519_ChaChaPoly_SHA256".parse().unwrap(), identity(number).to_bytes());
    let builder = snow::Builder::new(pattern)
        .local_private_key(&secret)
        .and_then(|it| it.psk(3, psk)?.prologue(prologue));
    if dials { builder.unwrap().build_initiator() } else { builder.unwrap().build_responder() }.unwrap()
}

fn write(noise: &mut HandshakeState, payload: &[u8]) -> Vec<u8> {
    let mut message = [0; 200];
    let len = noise.write_message(payload, &mut message).unwrap();
    message[..len].to_vec()
}

fn read(noise: &mut HandshakeState, message: &[u8]) -> Vec<u8> {
    let mut payload = [0; 200];
    let len = noise.read_message(message, &mut payload).unwrap();
    payload[..len].to_vec()
}

/// An empty first packet.
fn packet(key: &[u8; 32], label: &[u8]) -> Vec<u8> {
    let header = [0x80 | 0x0c, label[0], label[1], 0, 0];
    let tag = ChaCha20Poly1305::new(key.into()).encrypt_inout_detached(
        &[0; 12].into(),
        &header,
        (&mut [][..]).into(),
    );
    [&header[..], &tag.unwrap()].concat()
}

fn opens(key: &[u8; 32], packet: &[u8]) -> bool {
    let (header, mut body) = (&packet[..5], packet[5..].to_vec());
    let (frames, tag) = body.split_last_chunk_mut::<16>().unwrap();
    ChaCha20Poly1305::new(key.into())
        .decrypt_inout_detached(&[0; 12].into(), header, frames.into(), &(*tag).into())
        .is_ok()
}

/// The real thing, with identity 0.
struct Real {
    session: Session<'static>,
    now: Instant,
}

impl Real {
    fn new(start: impl FnOnce(&mut Session<'static>)) -> Real {
        let mut settings = identified(0);
        settings.security = Security::Key(Key::from_bytes(KEY));
        let mut session = Session::new(&settings, Seed::from_bytes([1; 32]), Instant::ZERO).unwrap();
        start(&mut session);
        Real { session, now: Instant::ZERO }
    }

    fn host() -> Real {
        Real::new(|session| session.found().unwrap())
    }

    fn sent(&mut self) -> Vec<Vec<u8>> {
        let mut out = [0; 1200];
        let next = || match self.session.poll_command(self.now, &mut out) {
            Command::Transmit { len, .. } => Some(out[..len].to_vec()),
            Command::Sleep { .. } => None,
        };
        std::iter::from_fn(next).collect()
    }

    fn exchange(&mut self, bytes: &[u8]) -> Vec<Vec<u8>> {
        self.session.handle(self.now, Input::Datagram { from: here(), bytes });
        self.sent()
    }

    fn wait(&mut self, millis: u64) -> Vec<Vec<u8>> {
        self.now = self.now + ms(millis);
        self.sent()
    }
}

fn here() -> Address {
    Address::opaque(b"snow").unwrap()
}

/// A dial as far as the Reply.
struct Dial {
    noise: HandshakeState,
    /// The real end's randomness and label, and its salt.
    theirs: Vec<u8>,
}

fn hello(real: &Real, from: [u8; 8], cookie: &[u8]) -> Vec<u8> {
    [
        &[3, 1][..],
        &params(),
        &application("tests"),
        &[SUITE],
        &from,
        &real.session.id().to_bytes(),
        &[0, 0],
        cookie,
        &[2],
    ]
    .concat()
}

fn dial(real: &mut Real, number: u8, from: [u8; 8], psk: &[u8; 32]) -> Dial {
    let mut noise = noise(true, number, psk, &hello(real, from, &[0]));
    let (first, without_cookie) = (write(&mut noise, &[]), hello(real, from, &[0]));
    let [cookie] = &real.exchange(&signed(&RANDOM, &[&without_cookie, &first]))[..] else { panic!() };
    assert_eq!((cookie[0], cookie.len()), (2, 25), "nothing costly comes before the cookie");
    let with_cookie = hello(real, from, &[&[1], &cookie[17..]].concat());
    let [reply] = &real.exchange(&signed(&RANDOM, &[&with_cookie, &first]))[..] else { panic!() };
    let message = &reply[3..reply.len() - 16];
    assert_eq!(*reply, signed(&RANDOM, &[&[10], &LABEL, message]));
    let theirs = read(&mut noise, message);
    Dial { noise, theirs }
}

impl Dial {
    fn proof(&mut self) -> Vec<u8> {
        let message = write(&mut self.noise, &SALT);
        signed(&self.theirs[..16], &[&[11], &self.theirs[16..18], &message])
    }
}

#[test]
fn snow_dials_a_session_and_each_opens_the_others_packet() {
    let mut real = Real::host();
    let mut dial = dial(&mut real, 1, id_of(1), &KEY);
    assert_eq!(dial.noise.get_remote_static(), Some(&public(0).to_bytes()[..]));
    let salt = &dial.theirs[dial.theirs.len() - 16..];
    assert_eq!(derive(&public(0).to_bytes(), &[b"run", salt]), real.session.id().to_bytes());

    let sent = real.exchange(&dial.proof());
    let (ours, theirs) = dial.noise.dangerously_get_raw_split();
    assert!(opens(&theirs, &sent[0]) && !opens(&ours, &sent[0]));
    real.exchange(&packet(&ours, &dial.theirs[16..18]));
    assert_eq!(real.session.stats().discarded(), 0);
    assert_eq!(real.session.identity_of(PeerId::from_bytes(id_of(1))), Some(public(1)));
}

/// Has a session dial snow, which has identity 1 and claims `id`. Returns what the session sends after the Reply.
fn answer(id: [u8; 8]) -> (Real, HandshakeState, Vec<Vec<u8>>) {
    let mut real = Real::new(|session| session.join(here(), b"").unwrap());
    let call = real.sent().remove(0);
    let hello = real.exchange(&[&[2], &call[2..10], &id, &[9; 8]].concat()).remove(0);
    let (head, first) = hello[..hello.len() - 16].split_at(hello.len() - 16 - 48);
    // The prologue says that the dialler does not lead, resumes nothing and has no cookie.
    let mut noise = noise(false, 1, &KEY, &[&head[..head.len() - 12], &[0, 0, 0, 2]].concat());
    read(&mut noise, first);
    let message = write(&mut noise, &[&params()[..], &[2], &SALT].concat());
    let sent = real.exchange(&signed(&hello[2..18], &[&[10], &hello[18..20], &message]));
    (real, noise, sent)
}

#[test]
fn a_session_dials_snow_and_repeats_its_proof_until_a_packet_comes() {
    let (mut real, mut noise, sent) = answer(id_of(1));
    let proof = &sent[0];
    let salt = read(&mut noise, &proof[3..proof.len() - 16]);
    assert_eq!(*proof, signed(&RANDOM, &[&[11], &LABEL, &proof[3..proof.len() - 16]]));
    assert_eq!(noise.get_remote_static(), Some(&public(0).to_bytes()[..]));
    assert_eq!(derive(&public(0).to_bytes(), &[b"run", &salt]), real.session.id().to_bytes());
    assert!(opens(&noise.dangerously_get_raw_split().0, &sent[1]));
    assert!((0..4).flat_map(|_| real.wait(50)).any(|it| it == *proof));
}

#[test]
fn nobody_links_under_an_id_that_is_not_of_its_identity() {
    let (real, _, sent) = answer(id_of(2));
    assert_eq!((sent.len(), real.session.linked().count()), (0, 0));

    let mut real = Real::host();
    let proof = dial(&mut real, 1, id_of(2), &KEY).proof();
    assert_eq!((real.exchange(&proof).len(), real.session.linked().count()), (0, 0));
}

#[test]
fn the_key_is_part_of_the_handshake_itself() {
    let mut real = Real::host();
    let proof = dial(&mut real, 1, id_of(1), &[8; 32]).proof();
    assert_eq!((real.exchange(&proof).len(), real.session.linked().count()), (0, 0));
}

#[test]
fn a_key_holder_cannot_skip_its_proof_with_the_keys_of_an_older_suite() {
    for suite in [1, SUITE] {
        let mut real = Real::host();
        let Dial { theirs, .. } = dial(&mut real, 1, id_of(2), &KEY);
        let ends = [&id_of(2)[..], &real.session.id().to_bytes(), &RANDOM, &theirs[..16]].concat();
        let keys: [u8; 64] = derive(&KEY, &[b"link", &[1, suite], &application("tests"), &ends]);
        real.exchange(&packet(keys.first_chunk().unwrap(), &theirs[16..18]));
        assert_eq!(real.session.linked().count(), 0);
    }
}

#[test]
fn a_proof_that_is_cut_or_altered_changes_nothing_and_the_real_one_still_works() {
    let mut real = Real::host();
    let mut dial = dial(&mut real, 1, id_of(1), &KEY);
    let proof = dial.proof();
    let body = &proof[..proof.len() - 16];
    for at in [3, 20, 50, 51, body.len() - 1] {
        let mut altered = body.to_vec();
        altered[at] ^= 1;
        for bad in [&altered[..], &body[..at]] {
            real.exchange(&signed(&dial.theirs[..16], &[bad]));
            real.wait(80);
        }
    }
    (0..proof.len()).for_each(|len| _ = real.exchange(&proof[..len]));
    assert_eq!(real.session.linked().count(), 0);
    real.exchange(&proof);
    assert_eq!(real.session.linked().count(), 1);
}

#[test]
fn an_ephemeral_key_of_low_order_gets_no_reply() {
    let mut real = Real::host();
    let without_cookie = hello(&real, id_of(1), &[0]);
    let cookie = real.exchange(&signed(&RANDOM, &[&without_cookie, &[0; 48]])).remove(0);
    // The first message, as Noise makes it, for a key of all zeros.
    let hash = |parts: &[&[u8]]| <[u8; 32]>::from(<Sha256 as sha2::Digest>::digest(parts.concat()));
    let name = hash(&[b"Noise_XXpsk3_25519_ChaChaPoly_SHA256"]);
    let first = |key: [u8; 32]| {
        let (mut keys, transcript) = ([0; 64], hash(&[&hash(&[&name, &without_cookie]), &key]));
        Hkdf::<Sha256>::new(Some(&name), &key).expand(&[], &mut keys).unwrap();
        let cipher = ChaCha20Poly1305::new(keys.last_chunk::<32>().unwrap().into());
        [
            &key[..],
            &cipher.encrypt_inout_detached(&[0; 12].into(), &transcript, (&mut [][..]).into()).unwrap(),
        ]
        .concat()
    };
    let with_cookie = hello(&real, id_of(1), &[&[1], &cookie[17..]].concat());
    let [mut low, mut sound] = [(); 2].map(|()| Real { session: real.session.fork(), now: real.now });
    assert_eq!(low.exchange(&signed(&RANDOM, &[&with_cookie, &first([0; 32])])).len(), 0);
    assert_eq!(sound.exchange(&signed(&RANDOM, &[&with_cookie, &first(public(1).to_bytes())])).len(), 1);
}
