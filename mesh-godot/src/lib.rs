//! mesh as an extension for Godot 4. `docs/godot.md` is its manual.
//!
//! [`peer`] and [`motion`] are the two classes that scripts see. [`net`] runs the session and knows nothing of the
//! scene tree, and [`scene`] carries the tree through a change of host and knows nothing of the session.

mod commands;
mod failure;
mod motion;
mod net;
mod peer;
mod scene;
mod values;

#[allow(unsafe_code)]
mod entry {
    use godot::prelude::*;

    struct Mesh;

    // SAFETY: Godot is only called from its main thread. The session's thread touches no Godot object.
    #[gdextension(entry_symbol = mesh_godot_init)]
    unsafe impl ExtensionLibrary for Mesh {}
}
