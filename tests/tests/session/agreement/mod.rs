//! Corners in which members failed to agree, or a game was not told what it had lost.

mod elections;
mod found;
mod meeting;
mod messages;
mod seats;
mod speed;
mod two_players;
