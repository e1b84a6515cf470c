//! Bots play the shooter in the simulator.

mod bots;
mod faults;
mod invariants;
mod record;
mod traffic;
