//! All that the extension reads of `SceneMultiplayer`'s packets. The layout is that of `modules/multiplayer` in
//! Godot's source.

const COMMAND_MASK: u8 = 7;
const SIMPLIFY_PATH: u8 = 1;
const SPAWN: u8 = 4;
const DESPAWN: u8 = 5;

/// In `SIMPLIFY_PATH`, the path follows the command, a checksum as a C string, and a number.
const PATH_OFFSET: usize = 1 + 33 + 4;

fn is(command: u8, packet: &[u8]) -> bool {
    packet.first().is_some_and(|first| first & COMMAND_MASK == command)
}

pub fn is_spawn(packet: &[u8]) -> bool {
    is(SPAWN, packet)
}

pub fn is_despawn(packet: &[u8]) -> bool {
    is(DESPAWN, packet)
}

/// The node that a packet introduces. Godot sends one such packet ahead of a node's first RPC or synchronisation,
/// and never repeats it.
pub fn introduced_path(packet: &[u8]) -> Option<&str> {
    let path = packet.get(PATH_OFFSET..).filter(|_| is(SIMPLIFY_PATH, packet))?;
    str::from_utf8(path.split(|&byte| byte == 0).next()?).ok()
}
