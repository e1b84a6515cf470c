//! A member's own side of transactions, commands and requests: what it is putting together, and what it waits for.
//!
//! What they do once they are in the log is the ledger's business.

mod draft;
mod offers;
mod requests;
mod sent;

pub(crate) use draft::Draft;
pub(crate) use offers::Offers;
pub(crate) use requests::{RequestNews, Requests};
pub use sent::CommandId;
pub(crate) use sent::SentCommands;
