//! A program that holds one session and nothing else, so that its size is a session's flash.
//!
//! It makes every call that needs no cargo feature, and those of `identity` if that is on. Arguments and results pass through `black_box`, so the
//! optimiser can rule nothing out. It is for weighing, not for running.

#![no_std]
#![no_main]

mod weighing;

use core::hint::black_box;
use core::mem::MaybeUninit;

use mesh_proto::*;
use weighing::{any, keep};

fn drain(items: impl Iterator) {
    items.for_each(|item| _ = black_box(&item));
}

fn drive(session: &mut Session<'_>) {
    keep! {
        session.handle(any(), any());
        session.poll_command(any(), any());
        session.poll_event(any());
    }
}

fn membership(session: &mut Session<'_>) {
    keep! {
        session.found();
        session.join(any::<core::net::SocketAddr>(), any());
        session.add_participant(any::<Address>());
        session.reset_host_calculation();
        session.gather(any(), any::<Address>());
        session.search(any::<Address>());
        session.stop_search();
        session.leave();
        session.away(any());
        session.back();
        session.accept(any(), any());
        session.reject(any(), any());
        session.kick(any());
        session.hand_over(any());
        session.set_closed(any());
    }
}

fn roster(session: &mut Session<'_>) {
    keep! {
        (session.id(), session.slot(), session.session_id(), session.host(), session.token_holder());
        (session.is_idle(), session.is_host(), session.is_closed(), session.has_majority());
        (session.limits(), session.rules(), session.time(), session.time_uncertainty());
        (session.member(any()), session.peer_stats(any()), session.stats());
        drain(session.members());
        session.set_profile(any());
        session.set_host_preference(any());
    }
}

fn shared(session: &mut Session<'_>) {
    keep! {
        session.send(any::<To>(), any(), any());
        session.send_to_each(any::<To>(), any(), any(), |member| _ = core::hint::black_box(member));
        session.send_value(any::<To>(), any(), any::<&u32>());
        (session.max_message_bytes(any()), decode::<u32>(any()));
        session.set(any(), any());
        session.set_if(any(), any(), any());
        session.remove(any());
        session.get(any());
        drain(session.values());
        session.set_ready(any(), any());
        drain(session.ready_members(any()));
        session.all_ready_at(any());
        session.create_group(any());
        session.delete_group(any());
        session.add_to_group(any(), any());
        session.remove_from_group(any(), any());
        session.group(any()).map(drain);
    }
}

fn entities(session: &mut Session<'_>) {
    keep! {
        session.spawn(any());
        session.move_entity(any(), any::<Motion>().heading(any()));
        session.teleport(any(), any());
        session.despawn(any());
        session.give(any(), any());
        session.claim(any());
        drain(session.entities());
        (session.entity(any()), session.pose(any()), session.last_update(any()), session.view_delay());
        session.set_viewing(any());
    }
}

#[cfg(feature = "identity")]
fn identities(session: &mut Session<'_>) {
    keep! {
        Identity::from_bytes(any()).public().fingerprint();
        (session.identity_of(any()), session.standing(any()), session.is_invite_only());
        session.insist_on(any());
        session.ban(any(), any());
        session.set_standing(any(), any());
        session.set_invite_only(any());
        drain(session.standings());
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    let seed = Seed::from_counter(any(), any());
    let mut session = Session::new_in(any::<&mut [MaybeUninit<u8>]>(), any(), seed, any());
    loop {
        if let Ok(session) = &mut session {
            drive(session);
            membership(session);
            roster(session);
            shared(session);
            entities(session);
            #[cfg(feature = "identity")]
            identities(session);
        }
    }
}
