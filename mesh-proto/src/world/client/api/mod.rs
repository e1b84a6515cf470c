//! What a client's game calls, by subject.

mod character;
mod events;
mod extras;
mod membership;
mod messages;
mod views;
