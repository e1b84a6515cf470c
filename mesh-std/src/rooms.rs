//! Room codes as people type them.

use mesh_proto::{Address, Error, WriteId};
use unicode_normalization::UnicodeNormalization;

use crate::{Guard, Peer};

/// A room code in one spelling, whichever keyboard or word processor it came from: Unicode's form NFKC, with plain
/// hyphens and apostrophes and no invisible characters. Letter case, spaces and hyphens are left to the session.
///
/// [`Peer::open_room`] and [`Peer::join_room`] call this. A bare [`Session`](crate::Session) has no Unicode tables.
///
/// ```
/// assert_eq!(mesh_std::room_code("ＦＯＸ４２ bo\u{2019}s\u{2013}cafe\u{301}"), "FOX42 bo's-caf\u{e9}");
/// ```
pub fn room_code(typed: &str) -> String {
    let plain = |letter| match letter {
        '\u{2010}'..='\u{2015}' | '\u{2212}' | '\u{fe58}' => Some('-'),
        '\u{2018}' | '\u{2019}' | '\u{2bc}' | '\u{b4}' | '\u{2032}' => Some('\''),
        '\u{201c}' | '\u{201d}' => Some('"'),
        '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' | '\u{feff}' => None,
        other => Some(other),
    };
    typed.chars().filter_map(plain).nfkc().collect()
}

macro_rules! rooms {
    ($holder:ty) => {
        impl $holder {
            /// As [`Session::open_room`](crate::Session::open_room), with the code's [one spelling](room_code).
            ///
            /// # Errors
            /// The session's.
            pub fn open_room(&mut self, server: impl Into<Address>, code: &str) -> Result<WriteId, Error> {
                (**self).open_room(server, &room_code(code))
            }

            /// As [`Session::open_public_room`](crate::Session::open_public_room), with the code's [one spelling](room_code).
            ///
            /// # Errors
            /// The session's.
            pub fn open_public_room(
                &mut self,
                server: impl Into<Address>,
                code: &str,
                tags: &[&str],
            ) -> Result<WriteId, Error> {
                (**self).open_public_room(server, &room_code(code), tags)
            }

            /// As [`Session::join_room`](crate::Session::join_room), with the code's [one spelling](room_code).
            ///
            /// # Errors
            /// The session's.
            pub fn join_room(
                &mut self,
                server: impl Into<Address>,
                code: &str,
                data: &[u8],
            ) -> Result<(), Error> {
                (**self).join_room(server, &room_code(code), data)
            }
        }
    };
}

rooms!(Peer);
rooms!(Guard<'_>);
