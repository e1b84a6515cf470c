//! What a connection tells the engine.

/// Peers are named by Godot's ids.
#[derive(Debug, PartialEq, Eq)]
pub enum Notice {
    /// The scene must pass to `host`. If that is this peer, it then calls [`announce`](super::Connection::announce).
    Follow {
        host: i32,
        former: Vec<i32>,
    },
    /// The scene has passed to a new host, and its spawned nodes are back.
    HostChanged(i32),
    Connected(i32),
    Disconnected(i32),
    Presence {
        peer: i32,
        responsive: bool,
    },
    Value {
        key: String,
        value: Option<Vec<u8>>,
    },
    WriteFailed {
        key: String,
        reason: &'static str,
    },
    RoomOpened,
    RoomFailed(&'static str),
    /// The connection is over, for this reason.
    Ended(&'static str),
}
