//! A public room's code and tags, which travel as lines of text.

use crate::base::{Error, Limit, Limits};

/// The longest label under any limits.
pub(crate) const LABEL_BYTES: usize = 160;
const MAX_TAGS: usize = 8;

/// A code and its tags. No part is empty or has a control character.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "record", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Label<'a>(&'a str);

fn is_plain(part: &str) -> bool {
    !part.is_empty() && !part.chars().any(char::is_control)
}

impl<'a> Label<'a> {
    /// The text of a label. Spaces around each part are left out.
    pub fn write(code: &str, tags: &[&str], limits: &Limits) -> Result<heapless::String<LABEL_BYTES>, Error> {
        limits.require(Limit::ListingBytes)?;
        Error::check_len(tags.len(), MAX_TAGS)?;
        let (parts, max) =
            ([code].into_iter().chain(tags.iter().copied()).map(str::trim), limits.listing_bytes.into());
        Error::check_len(parts.clone().map(str::len).sum::<usize>() + tags.len(), max)?;
        let mut text = heapless::String::new();
        for part in parts {
            is_plain(part).then_some(()).ok_or(Error::OutOfRange)?;
            let separator = if text.is_empty() { "" } else { "\n" };
            text.push_str(separator)
                .and_then(|()| text.push_str(part))
                .map_err(|_| Error::TooLarge { max })?;
        }
        Ok(text)
    }

    pub fn parse(bytes: &'a [u8]) -> Option<Label<'a>> {
        let text = str::from_utf8(bytes).ok().filter(|text| text.len() <= LABEL_BYTES)?;
        (text.split('\n').all(is_plain) && text.split('\n').count() <= 1 + MAX_TAGS).then_some(Label(text))
    }

    pub fn code(self) -> &'a str {
        self.0.split('\n').next().unwrap_or_default()
    }

    pub fn tags(self) -> impl Iterator<Item = &'a str> + Clone {
        self.0.split('\n').skip(1)
    }

    /// Whether the label whose text is `room` has all of this one's tags.
    pub fn is_met_by(self, room: &[u8]) -> bool {
        let theirs = room.split(|&byte| byte == b'\n').skip(1);
        self.tags().all(|tag| theirs.clone().any(|it| it.eq_ignore_ascii_case(tag.as_bytes())))
    }
}
