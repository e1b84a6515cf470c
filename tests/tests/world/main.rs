//! Worlds in the simulator, one story to a test.

mod admission;
mod checker;
mod entities;
mod extras;
mod figures;
mod groups;
mod hostile;
mod memory;
mod mixed;
mod networks;
mod scene;
mod seeds;
mod sight;
#[path = "../../benches/world/town.rs"]
mod town;
#[path = "../../benches/world/walker.rs"]
mod walker;
