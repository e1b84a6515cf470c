//! An eavesdropper that holds the key and knows only `docs/protocol.md`. It uses nothing of
//! `mesh-proto`, and panics at any byte that the page does not account for.
//!
//! With identities the key is not enough, so it also holds the seeds of the first few peers.

use std::collections::BTreeMap;

use chacha20poly1305::{AeadInOut, ChaCha20Poly1305, KeyInit};
use hkdf::Hkdf;
use sha2::Sha256;

use crate::grammar::{GRAMMAR, Value, hex, take, var};
use crate::updates;

const TRUST_TRANSPORT: u8 = 3;

/// One direction of one link.
struct Flow {
    label: u64,
    /// `None` if packets are in the clear.
    key: Option<[u8; 32]>,
    /// The tag of a packet in the clear.
    mark: [u8; 2],
    expected: u64,
}

pub struct Decoder {
    secret: [u8; 32],
    /// The secrets that a world's server has given to pairs of clients.
    pair_secrets: Vec<[u8; 32]>,
    /// Each with the secret that signed it.
    hellos: Vec<(Value, [u8; 32])>,
    flows: Vec<Flow>,
    /// The blocks seen of each snapshot.
    snapshots: BTreeMap<String, BTreeMap<u64, Vec<u8>>>,
    entities: Option<u64>,
    /// Every key that has been handed out for broadcasts.
    group_keys: Vec<[u8; 32]>,
}

impl Flow {
    /// A packet's number and frames, if it belongs to this flow. A blob's datagram states its number.
    fn open(&mut self, packet: &[u8], stated: Option<u64>) -> Option<(u64, Vec<u8>)> {
        let (header, body) = packet.split_at(5);
        if u64::from(u16::from_le_bytes([header[1], header[2]])) != self.label {
            return None;
        }
        let ahead = u16::from_le_bytes([header[3], header[4]]).wrapping_sub(self.expected as u16) as i16;
        let number = stated.or(self.expected.checked_add_signed(ahead.into()))?;
        let frames = match self.key {
            Some(key) => unseal(key, number, packet)?,
            None => body.strip_suffix(&self.mark)?.to_vec(),
        };
        self.expected = self.expected.max(stated.map_or(number + 1, |_| 0));
        Some((number, frames))
    }
}

fn unseal(key: [u8; 32], number: u64, datagram: &[u8]) -> Option<Vec<u8>> {
    let (header, body) = datagram.split_at(5);
    let ((body, &tag), mut nonce) = (body.split_last_chunk::<16>()?, [0; 12]);
    nonce[4..].copy_from_slice(&number.to_le_bytes());
    let mut body = body.to_vec();
    ChaCha20Poly1305::new(&key.into())
        .decrypt_inout_detached(&nonce.into(), header, body.as_mut_slice().into(), &tag.into())
        .ok()?;
    Some(body)
}

fn kind_and_len(rest: &mut &[u8]) -> (u8, usize) {
    let (kind, low) = (take(rest, 1)[0], usize::from(take(rest, 1)[0]));
    (kind, if low < 0x80 { low } else { low - 0x80 + (usize::from(take(rest, 1)[0]) << 7) })
}

fn derive<const N: usize>(secret: &[u8; 32], info: &[&[u8]]) -> [u8; N] {
    let mut output = [0; N];
    Hkdf::<Sha256>::new(Some(b"mesh"), secret).expand(&info.concat(), &mut output).unwrap();
    output
}

/// Plays the dialler's part of a Noise handshake again, with its keys found among what each seed gives.
fn noise_link(secret: &[u8; 32], hello: &Value, reply: &[u8]) -> [Flow; 2] {
    let var = |field| {
        let number = hello.number(field);
        if number < 0x80 { vec![number as u8] } else { vec![number as u8 | 0x80, (number >> 7) as u8] }
    };
    let (label, byte) =
        ((hello.number("terms.label") as u16).to_le_bytes(), |field| [hello.number(field) as u8]);
    let terms = [
        hello.bytes("terms.random"),
        &label,
        &var("terms.datagram_bytes"),
        &var("terms.window"),
        &[u8::from(hello.at("terms.resets").to_string() == "true")],
    ]
    .concat();
    let ends = [hello.bytes("application"), &byte("suite"), hello.bytes("from"), hello.bytes("to")].concat();
    let (prologue, mut out) = ([&[3, 1], &terms[..], &ends, &[0, 0, 0], &byte("level")].concat(), [0; 200]);
    let mut draws = (1..40u64).flat_map(|draw| (1..4).map(move |seed| ([seed; 32], draw)));
    let dialler = draws.find_map(|(seed, draw)| {
        let ephemeral: [u8; 32] = derive(&seed, &[b"random", &draw.to_le_bytes()]);
        let builder = snow::Builder::new("Noise_XXpsk3_25519_ChaChaPoly_SHA256".parse().unwrap());
        let builder =
            builder.fixed_ephemeral_key_for_testing_only(&ephemeral).local_private_key(&seed).unwrap();
        let mut noise =
            builder.psk(3, secret).and_then(|it| it.prologue(&prologue)?.build_initiator()).unwrap();
        let len = noise.write_message(&[], &mut out).unwrap();
        (out[..len] == *hello.bytes("noise")).then_some(noise)
    });
    let mut noise = dialler.expect("a seed that gives the Hello's key");
    noise.read_message(reply, &mut out).unwrap();
    let theirs = u16::from_le_bytes([out[16], out[17]]).into();
    noise.write_message(&[0; 16], &mut out).unwrap();
    let (first, second) = noise.dangerously_get_raw_split();
    [(theirs, first), (hello.number("terms.label"), second)].map(|(label, key)| Flow {
        label,
        key: Some(key),
        mark: [0; 2],
        expected: 0,
    })
}

fn components(body: &[u8]) -> Vec<Value> {
    let frame = GRAMMAR.whole("Components", body);
    let Value::List(fields) = frame.at("fields") else { panic!("{frame} has no list") };
    let attachments = fields.iter().filter(|it| it.number("field") == 0);
    let attachments: Vec<_> = attachments.map(|it| GRAMMAR.whole("Attachment", it.bytes("value"))).collect();
    [vec![frame], attachments].concat()
}

fn transient(mut body: &[u8]) -> Vec<Value> {
    let [name, life, shape] = [(); 3].map(|()| var(&mut body));
    let age = if shape & 1 == 0 { 0 } else { var(&mut body) };
    take(&mut body, if shape & 2 == 0 { 0 } else { 4 });
    let data = hex(take(&mut body, shape as usize / 4));
    [vec![Value::Shown(format!("(name={name} life={life} age={age} data=<{data}>)"))], updates::read(body, 1)]
        .concat()
}

impl Decoder {
    pub fn new(secret: [u8; 32]) -> Decoder {
        Decoder {
            secret,
            pair_secrets: Vec::new(),
            hellos: Vec::new(),
            flows: Vec::new(),
            snapshots: BTreeMap::new(),
            entities: None,
            group_keys: Vec::new(),
        }
    }

    pub fn derive<const N: usize>(&self, info: &[&[u8]]) -> [u8; N] {
        derive(&self.secret, info)
    }

    /// All that a datagram says. What a frame wraps or completes comes directly after it.
    pub fn decode(&mut self, datagram: &[u8]) -> Vec<Value> {
        if datagram[0] == 0x90 {
            return vec![self.bulk(datagram)];
        } else if datagram[0] >= 0x80 {
            return self.packet(datagram);
        } else if datagram[0] >= 0x40 {
            return self.broadcast(datagram);
        }
        let value = self.plain(datagram);
        let within =
            if value.name() == "Datagram::Relay" { self.decode(value.bytes("datagram")) } else { Vec::new() };
        [vec![value], within].concat()
    }

    fn plain(&mut self, datagram: &[u8]) -> Value {
        let has_mac = matches!(datagram[0], 3 | 4 | 6 | 10 | 11);
        let (signed, mac) = datagram.split_at(datagram.len() - if has_mac { 16 } else { 0 });
        let value = GRAMMAR.whole("Datagram", signed);
        let signs = |(hello, secret): &(Value, [u8; 32])| {
            derive::<16>(secret, &[b"greeting", hello.bytes("terms.random"), signed]) == mac
        };
        match value.name() {
            "Datagram::Hello" => {
                let secrets = [self.secret, self.derive(&[b"client", value.bytes("from")])];
                let hello =
                    secrets.iter().chain(&self.pair_secrets).map(|&it| (value.clone(), it)).find(signs);
                self.hellos.push(hello.unwrap_or_else(|| panic!("wrong MAC on {value}")));
            }
            "Datagram::Accept" => {
                let (hello, secret) =
                    self.hellos.iter().find(|hello| signs(hello)).expect("a Hello for the Accept's MAC");
                assert_eq!(value.number("label"), hello.number("terms.label"));
                let flows = Self::link(secret, hello, &value);
                self.flows.extend(flows);
            }
            "Datagram::Reply" => {
                let (hello, secret) =
                    self.hellos.iter().find(|hello| signs(hello)).expect("a Hello for the Reply's MAC");
                assert_eq!(value.number("label"), hello.number("terms.label"));
                let flows = noise_link(secret, hello, value.bytes("noise"));
                self.flows.extend(flows);
            }
            "Datagram::Beacon" => {
                assert_eq!(datagram.len(), 96);
                assert_eq!(self.derive::<16>(&[b"beacon", signed]), mac, "wrong MAC on {value}");
            }
            _ => {}
        }
        value
    }

    fn link(secret: &[u8; 32], hello: &Value, accept: &Value) -> [Flow; 2] {
        let suite = hello.number("suite") as u8;
        let keys: [u8; 64] = derive(
            secret,
            &[
                b"link",
                &[hello.number("version") as u8, suite],
                hello.bytes("application"),
                hello.bytes("from"),
                hello.bytes("to"),
                hello.bytes("terms.random"),
                accept.bytes("terms.random"),
            ],
        );
        [(accept, &keys[..32]), (hello, &keys[32..])].map(|(receiver, key)| Flow {
            label: receiver.number("terms.label"),
            key: (suite != TRUST_TRANSPORT).then(|| key.try_into().unwrap()),
            mark: [0, 1].map(|at| hello.bytes("terms.random")[at] ^ accept.bytes("terms.random")[at]),
            expected: 0,
        })
    }

    fn bulk(&mut self, datagram: &[u8]) -> Value {
        let (sealed, &[a, b, c, d]) = datagram.split_last_chunk().unwrap();
        let number = u64::from_le_bytes([sealed[3], sealed[4], a, b, c, d, 0, 0x80]);
        let opened = self.flows.iter_mut().find_map(|flow| flow.open(sealed, Some(number)));
        GRAMMAR.whole("Bulk", &opened.expect("a link whose key opens the datagram").1)
    }

    fn packet(&mut self, packet: &[u8]) -> Vec<Value> {
        assert_eq!(packet[0] & 0x70, 0, "undefined flags");
        let opened = self.flows.iter_mut().find_map(|flow| flow.open(packet, None));
        let (number, frames) = opened.expect("a link whose key opens the packet");
        let mut values = vec![Value::Shown(format!("Packet(flags={:#04x} number={number})", packet[0]))];
        let mut rest = &frames[..];
        while !rest.is_empty() {
            let (kind, len) = kind_and_len(&mut rest);
            values.extend(self.frame(kind, take(&mut rest, len)));
        }
        values
    }

    fn broadcast(&mut self, datagram: &[u8]) -> Vec<Value> {
        let (flags, number) = (datagram[0], u32::from_le_bytes(datagram[1..5].try_into().unwrap()));
        let items = self.group_keys.iter().find_map(|&key| unseal(key, number.into(), datagram));
        let mut rest = &items.expect("a group key that opens the broadcast")[..];
        let mut values = vec![Value::Shown(format!("Broadcast(flags={flags:#04x} number={number})"))];
        while !rest.is_empty() {
            let set = take(&mut rest, usize::from(flags & 7) + 1);
            let links: Vec<usize> =
                (0..8 * set.len()).filter(|link| set[link / 8] >> (link % 8) & 1 == 1).collect();
            let (kind, len) = kind_and_len(&mut rest);
            let each = match kind {
                0x0d => 3,
                0x0e => 4,
                0x50..=0x67 => 2,
                _ => 0,
            };
            let (starts, common) = (take(&mut rest, each * links.len()), take(&mut rest, len - each));
            values.push(Value::Shown(format!("For({links:?})")));
            for at in 0..if each == 0 { 1 } else { links.len() } {
                values.extend(self.frame(kind, &[&starts[at * each..][..each], common].concat()));
            }
        }
        values
    }

    fn frame(&mut self, kind: u8, body: &[u8]) -> Vec<Value> {
        let frame = GRAMMAR.whole("Frame", &[&[kind], body].concat());
        let within = match frame.name() {
            "Frame::Forward" | "Frame::Forwarded" => self.decode(frame.bytes("datagram")),
            "Frame::Snapshot" | "Frame::Stream" => self.gather(&frame).into_iter().collect(),
            "Frame::Motion" => updates::read(frame.bytes("updates"), self.entities.expect("a snapshot")),
            "Frame::Components" => components(frame.bytes("body")),
            "Frame::Transient" => transient(frame.bytes("body")),
            "Frame::GroupKey" => {
                self.group_keys.push(frame.bytes("key").try_into().unwrap());
                Vec::new()
            }
            "Frame::Verdict" | "Frame::Contact" => {
                self.follow_world(&frame);
                Vec::new()
            }
            "Frame::View" if frame.bytes("update").is_empty() => Vec::new(),
            "Frame::View" | "Frame::Move" => updates::read(frame.bytes("update"), 1),
            "Frame::Updates" => updates::read(frame.bytes("updates"), self.entities.expect("an admission")),
            "Frame::Latest" | "Frame::ReliableEnd" | "Frame::ReliablePart" => {
                vec![Value::Shown(format!("Channel({})", kind & 7))]
            }
            _ => Vec::new(),
        };
        [vec![frame], within].concat()
    }

    /// Keeps what it takes to read the rest of a world's traffic.
    fn follow_world(&mut self, frame: &Value) {
        let text = frame.to_string();
        if text.contains("ruling=Admitted") {
            self.entities = Some(frame.number("ruling.grant.views"));
        } else if text.contains("introduction=(") {
            self.pair_secrets.push(frame.bytes("tie.introduction.key").repeat(2).try_into().unwrap());
        }
    }

    /// Keeps a Snapshot or Stream frame's blocks, and returns the ledger if they were the last that it lacked.
    fn gather(&mut self, frame: &Value) -> Option<Value> {
        let is_stream = frame.name() == "Frame::Stream";
        let [since, scale] =
            ["cut.since", "cut.scale"].map(|field| if is_stream { frame.number(field) } else { 0 });
        let blocks = self.snapshots.entry(format!("{} {since} {scale}", frame.at("id"))).or_default();
        let before = blocks.len();
        for (number, block) in (frame.number("first_block")..).zip(frame.bytes("blocks").chunks(128 << scale))
        {
            let earlier = blocks.insert(number, block.to_vec());
            assert!(earlier.is_none_or(|earlier| earlier == block), "one snapshot, two encodings");
        }
        let bytes: Vec<u8> = blocks.values().flatten().copied().collect();
        let complete = blocks.len() > before && bytes.len() as u64 == frame.number("total");
        let ledger = complete.then(|| GRAMMAR.whole(if since == 0 { "Ledger" } else { "Delta" }, &bytes))?;
        if since == 0 {
            self.entities = Some(ledger.number("limits.entities"));
        }
        Some(ledger)
    }
}
