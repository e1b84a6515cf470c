//! The same as `footprint`, for a game that only gathers and sends messages.

#![no_std]
#![no_main]

mod weighing;

use core::mem::MaybeUninit;

use mesh_proto::*;
use weighing::{any, keep};

#[cortex_m_rt::entry]
fn main() -> ! {
    let seed = Seed::from_counter(any(), any());
    let mut session = Session::new_in(any::<&mut [MaybeUninit<u8>]>(), any(), seed, any());
    loop {
        if let Ok(session) = &mut session {
            keep! {
                session.handle(any(), any());
                session.poll_command(any(), any());
                session.poll_event(any());
                session.gather(any(), any::<Address>());
                session.send(any::<To>(), any(), any());
            }
        }
    }
}
