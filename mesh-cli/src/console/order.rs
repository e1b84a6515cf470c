//! The lines that a game reads.

use std::str::FromStr;

use mesh_std::{PeerId, PublicIdentity, Standing};

/// One line of input.
#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    Say(String),
    Set {
        key: String,
        value: String,
    },
    Move([f64; 3]),
    /// A member, a reason, and whether its identity is banned too.
    Remove(PeerId, String, bool),
    List(PublicIdentity, Option<Standing>),
    InviteOnly(bool),
    Status,
    Leave,
}

/// The first word, and all that follows the one space after it.
fn split_word(text: &str) -> (&str, Option<&str>) {
    let text = text.trim_start();
    text.split_once([' ', '\t']).map_or((text, None), |(word, rest)| (word, Some(rest)))
}

fn position(text: &str) -> Option<[f64; 3]> {
    let axes = text.split_whitespace().map(|axis| axis.parse().ok().filter(|axis: &f64| axis.is_finite()));
    axes.collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn removal(text: &str, bans: bool) -> Option<Order> {
    let (id, reason) = split_word(text);
    let id = u64::from_str_radix(id, 16).ok().filter(|_| id.len() == 16 && !id.starts_with('+'))?;
    Some(Order::Remove(PeerId::from_bytes(id.to_be_bytes()), reason.unwrap_or_default().trim().into(), bans))
}

impl FromStr for Order {
    type Err = &'static str;

    fn from_str(line: &str) -> Result<Order, Self::Err> {
        let (word, rest) = split_word(line);
        let is_alone = rest.is_none_or(|rest| rest.trim().is_empty());
        match word {
            "say" => rest.map(|text| Order::Say(text.into())).ok_or("expected `say TEXT`"),
            "set" => match rest.map(split_word) {
                Some((key, Some(value))) => Ok(Order::Set { key: key.into(), value: value.into() }),
                _ => Err("expected `set KEY VALUE`"),
            },
            "move" => {
                rest.and_then(position).map(Order::Move).ok_or("expected `move X Y Z` in finite numbers")
            }
            "kick" => rest.and_then(|rest| removal(rest, false)).ok_or("expected `kick ID [REASON]`"),
            "ban" => rest.and_then(|rest| removal(rest, true)).ok_or("expected `ban ID [REASON]`"),
            "invite" | "unlist" => {
                let identity = rest.and_then(|rest| rest.parse().ok());
                let order = |identity| Order::List(identity, (word == "invite").then_some(Standing::Invited));
                identity.map(order).ok_or("expected an identity of 64 hexadecimal digits")
            }
            "invite-only" => match rest.map(str::trim) {
                Some(switch @ ("on" | "off")) => Ok(Order::InviteOnly(switch == "on")),
                _ => Err("expected `invite-only on` or `invite-only off`"),
            },
            "status" if is_alone => Ok(Order::Status),
            "leave" if is_alone => Ok(Order::Leave),
            _ => Err(
                "expected `say TEXT`, `set KEY VALUE`, `move X Y Z`, `kick ID`, `ban ID`, `status` or `leave`",
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_and_values_keep_their_spaces() {
        assert_eq!("say  a b ".parse(), Ok(Order::Say(" a b ".into())));
        assert_eq!("set map big sur".parse(), Ok(Order::Set { key: "map".into(), value: "big sur".into() }));
        assert_eq!(" move 1  -2.5 3e1".parse(), Ok(Order::Move([1.0, -2.5, 30.0])));
    }

    #[test]
    fn incomplete_and_unknown_lines_are_refused() {
        for line in [
            "say",
            "set",
            "set map",
            "move 1 2",
            "move 1 2 3 4",
            "move 1 2 NaN",
            "leave now",
            "dance",
            "kick",
            "ban 12",
            "invite me",
        ] {
            assert!(line.parse::<Order>().is_err(), "{line}");
        }
    }
}
