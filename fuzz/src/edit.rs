//! Small lies, told by changing real bytes. A fuzzer would seldom guess the ids, terms and indices
//! that get a frame past the first check, and a real frame has them all.

use arbitrary::Arbitrary;

use crate::Datagram;

/// The bytes before a packet's frames, and the bit of the first that marks a packet on a link.
const BULK: u8 = 0x10;
const HEADER: usize = 5;
/// What an unsealed packet ends in.
const MARK: usize = 2;
const ON_A_LINK: u8 = 0x80;

/// A change at a position, which wraps round.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Edit {
    Set(u8, u8),
    Add(u8, i8),
    Insert(u8, u8),
    Remove(u8),
    Truncate(u8),
    /// Replaces the varint there with one a little below a power of two.
    Huge {
        at: u8,
        bits: u8,
        less: u8,
    },
}

impl Edit {
    pub fn apply(edits: &[Edit], bytes: &mut Vec<u8>) {
        for &edit in edits {
            let len = bytes.len();
            let place = |at: u8| usize::from(at) % len.max(1);
            match edit {
                Edit::Insert(at, byte) => bytes.insert(usize::from(at) % (len + 1), byte),
                _ if len == 0 => {}
                Edit::Set(at, byte) => bytes[place(at)] = byte,
                Edit::Add(at, step) => bytes[place(at)] = bytes[place(at)].wrapping_add_signed(step),
                Edit::Remove(at) => _ = bytes.remove(place(at)),
                Edit::Truncate(at) => bytes.truncate(place(at)),
                Edit::Huge { at, bits, less } => {
                    let end = (place(at)..len).find(|&at| bytes[at] < 0x80).unwrap_or(len - 1);
                    let most = u64::MAX >> [0, 1, 32, 33, 48, 56][usize::from(bits % 6)];
                    bytes.splice(place(at)..=end, varint(most - u64::from(less % 4)));
                }
            }
        }
    }

    /// Alters one of the datagrams that are on their way, if there are any.
    pub fn tamper(edits: &[Edit], wire: &mut [Datagram], number: u8) {
        if let Some(at) = usize::from(number).checked_rem(wire.len()) {
            Edit::apply(edits, &mut wire[at].bytes);
        }
    }
}

fn varint(number: u64) -> impl Iterator<Item = u8> {
    std::iter::successors(Some(number), |rest| Some(rest >> 7).filter(|&rest| rest > 0))
        .map(|rest| if rest < 0x80 { rest as u8 } else { rest as u8 | 0x80 })
}

#[derive(Arbitrary, Clone, Debug)]
pub struct Frame {
    pub kind: u8,
    pub body: Vec<u8>,
}

impl Frame {
    /// The frames of an unsealed datagram, up to the first that is cut short.
    pub fn all_in(datagram: &[u8]) -> impl Iterator<Item = Frame> {
        let mut bytes = datagram
            .get(HEADER..datagram.len().saturating_sub(MARK))
            .filter(|_| datagram[0] & (ON_A_LINK | BULK) == ON_A_LINK)
            .unwrap_or_default();
        std::iter::from_fn(move || {
            let (kind, len, rest) = match *bytes {
                [kind, len @ ..0x80, ref rest @ ..] => (kind, usize::from(len), rest),
                [kind, low, high, ref rest @ ..] => {
                    (kind, usize::from(low & 0x7f) | usize::from(high) << 7, rest)
                }
                _ => return None,
            };
            let body;
            (body, bytes) = rest.split_at_checked(len)?;
            Some(Frame { kind, body: body.to_vec() })
        })
    }

    /// Alters the first frame of a kind in an unsealed datagram. False if there is none.
    pub fn alter_in(datagram: &mut Vec<u8>, kind: u8, edits: &[Edit]) -> bool {
        let mut frames: Vec<_> = Frame::all_in(datagram).collect();
        let Some(frame) = frames.iter_mut().find(|frame| frame.kind == kind) else { return false };
        Edit::apply(edits, &mut frame.body);
        let mark = datagram.split_off(datagram.len() - MARK);
        datagram.truncate(HEADER);
        frames.iter().for_each(|frame| frame.write(datagram));
        datagram.extend(mark);
        true
    }

    /// Alters the body of an unsealed datagram of a blob. False if it is another.
    pub fn alter_bulk(datagram: &mut Vec<u8>, edits: &[Edit]) -> bool {
        if datagram.first() != Some(&(ON_A_LINK | BULK)) || datagram.len() < HEADER + MARK + 4 {
            return false;
        }
        let trailer = datagram.split_off(datagram.len() - MARK - 4);
        let mut body = datagram.split_off(HEADER);
        Edit::apply(edits, &mut body);
        datagram.extend([body, trailer].concat());
        true
    }

    pub fn write(&self, packet: &mut Vec<u8>) {
        packet.push(self.kind);
        packet.extend(varint(self.body.len() as u64));
        packet.extend(&self.body);
    }
}

/// A frame that no honest peer sent.
#[derive(Arbitrary, Debug)]
pub enum Lie {
    /// A real frame, altered.
    Altered {
        kind: u8,
        number: u8,
        edits: [Option<Edit>; 3],
    },
    Invented(Frame),
}

impl Lie {
    /// The frames of a packet that holds these lies. `real` finds a frame by its `kind` and `number`.
    pub fn frames((first, second): (Lie, Option<Lie>), real: impl Fn(u8, u8) -> Frame) -> Vec<u8> {
        let mut frames = Vec::new();
        for lie in [first].into_iter().chain(second) {
            match lie {
                Lie::Altered { kind, number, edits } => {
                    let mut frame = real(kind, number);
                    Edit::apply(&edits.into_iter().flatten().collect::<Vec<_>>(), &mut frame.body);
                    frame.write(&mut frames);
                }
                Lie::Invented(frame) => frame.write(&mut frames),
            }
        }
        frames
    }
}
