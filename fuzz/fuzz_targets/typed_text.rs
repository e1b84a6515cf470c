//! Any input line, key or address given to the command is refused, or means what it says.

#![no_main]

extern crate mesh_proto as mesh_std;

use libfuzzer_sys::fuzz_target;
use order::Order;
use typed::Place;

// The command is a binary with no library, so its parsers are compiled in from source.
#[path = "../../mesh-cli/src/console/order.rs"]
mod order;
#[path = "../../mesh-cli/src/typed.rs"]
mod typed;

fn line_of(order: &Order) -> String {
    match order {
        Order::Say(text) => format!("say {text}"),
        Order::Set { key, value } => format!("set {key} {value}"),
        Order::Move([x, y, z]) => format!("move {x} {y} {z}"),
        Order::Remove(id, reason, bans) => format!("{} {id} {reason}", if *bans { "ban" } else { "kick" }),
        Order::List(identity, standing) => format!("{} {identity}", standing.map_or("unlist", |_| "invite")),
        Order::InviteOnly(is_on) => format!("invite-only {}", if *is_on { "on" } else { "off" }),
        Order::Status => "status".into(),
        Order::Leave => "leave".into(),
    }
}

fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    if let Ok(order) = text.parse::<Order>() {
        assert_eq!(line_of(&order).parse().as_ref(), Ok(&order));
        match order {
            Order::Say(rest) | Order::Set { value: rest, .. } => assert!(text.ends_with(&rest)),
            Order::Move(position) => assert!(position.iter().all(|axis| axis.is_finite())),
            Order::Remove(id, reason, _) => {
                assert!(text.to_lowercase().contains(&id.to_string()) && text.trim_end().ends_with(&reason))
            }
            Order::List(..) => assert!(text.len() > 64),
            Order::InviteOnly(_) => assert_eq!(text.split_whitespace().count(), 2),
            Order::Status | Order::Leave => assert_eq!(text.split_whitespace().count(), 1),
        }
    }
    if let Some(key) = typed::key(&text) {
        assert_eq!(key.map(|byte| format!("{byte:02x}")).concat(), text.to_lowercase());
    }
    match typed::place(&text, 7) {
        Some(Place::Known(address)) => {
            assert_eq!(typed::place(&address.to_string(), 9), Some(Place::Known(address)));
        }
        Some(Place::Named(name, port)) => {
            assert!(text.trim_start_matches('[').starts_with(name) && !name.contains(char::is_control));
            let again =
                if name.contains('%') { format!("[{name}]:{port}") } else { format!("{name}:{port}") };
            assert_eq!(typed::place(&again, 9), Some(Place::Named(name, port)));
        }
        None => {}
    }
});
