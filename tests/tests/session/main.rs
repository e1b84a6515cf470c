//! Sessions on the simulator, told as stories: given this network, this happens, then everyone
//! sees that. The checker watches each of them too.

mod agreement;
mod bad_input;
mod election;
mod figures;
mod gathering;
mod join;
mod ledger;
mod link;
mod lobby;
mod networks;
mod radio;
mod ring;
mod seeds;
mod survival;
mod time;
