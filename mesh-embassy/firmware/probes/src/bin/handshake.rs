//! Three sessions with identities meet. It prints the most instructions and the deepest stack of any one call.
//!
//! QEMU must run it with `-icount`, under which the system timer counts instructions.

#![no_std]
#![no_main]

#[path = "scenario/stack.rs"]
mod stack;

use core::mem::MaybeUninit;
use core::net::SocketAddr;
use core::time::Duration;

use cortex_m::peripheral::{SYST, syst::SystClkSource};
use cortex_m_semihosting::{debug, heprintln, hprintln};
use mesh_proto::*;

const LIMITS: Limits = {
    let mut limits = Limits::SMALL;
    (limits.identities, limits.log_bytes) = (16, 512);
    limits
};
const PEERS: usize = 3;
/// The timer counts down from this.
const FULL: u32 = 0xff_ffff;
/// The length of the loop that shows how many instructions a tick is.
const KNOWN: u32 = 4_000_000;

fn ticks<R>(call: impl FnOnce() -> R) -> (R, u32) {
    let (before, result) = (SYST::get_current(), call());
    (result, before.wrapping_sub(SYST::get_current()) & FULL)
}

/// Runs a call, and raises `most` to its ticks.
fn timed<R>(most: &mut u32, call: impl FnOnce() -> R) -> R {
    let (result, taken) = stack::measure(|| ticks(call));
    *most = taken.max(*most);
    result
}

fn address(at: usize) -> Address {
    SocketAddr::from(([10, 0, 0, at as u8], 7777)).into()
}

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut timer = cortex_m::Peripherals::take().unwrap().SYST;
    timer.set_clock_source(SystClkSource::Core);
    timer.set_reload(FULL);
    timer.enable_counter();
    // SAFETY: the loop only counts down a register of its own.
    let known =
        ticks(|| unsafe { core::arch::asm!("2: subs {0}, #1", "bne 2b", inout(reg) KNOWN / 2 => _) }).1;

    let mut memory = [[MaybeUninit::uninit(); Session::memory(&LIMITS)]; PEERS];
    let (mut now, mut number) = (Instant::ZERO, 0);
    let mut sessions = memory.each_mut().map(|memory| {
        number += 1;
        let mut settings = Settings::new("probe", Security::Key(Key::from_bytes([7; 32])));
        (settings.limits, settings.identity) = (LIMITS, Some(Identity::from_bytes([number; 32])));
        Session::new_in(memory, &settings, Seed::from_bytes([number; 32]), now).unwrap()
    });
    sessions[0].found().unwrap();
    sessions[1..].iter_mut().for_each(|it| it.join(address(0), &[]).unwrap());

    let (mut packet, mut payload, mut polls, mut inputs) = ([0; 1200], [0; 1200], 0, 0);
    for from in (0..PEERS).cycle().take(300 * PEERS) {
        now = now + Duration::from_millis(2);
        while let Command::Transmit { to, len } =
            timed(&mut polls, || sessions[from].poll_command(now, &mut packet))
        {
            let to = (0..PEERS).find(|&at| address(at) == to).unwrap();
            let input = Input::Datagram { from: address(from), bytes: &packet[..len] };
            timed(&mut inputs, || sessions[to].handle(now, input));
        }
        while timed(&mut polls, || sessions[from].poll_event(&mut payload).unwrap().is_some()) {}
    }
    assert!(sessions.iter().all(|it| it.members().count() == PEERS));

    let instructions = |ticks: u32| u64::from(ticks) * u64::from(KNOWN) / u64::from(known);
    hprintln!("poll {}\nhandle {}\nstack {}", instructions(polls), instructions(inputs), stack::deepest());
    loop {
        debug::exit(debug::EXIT_SUCCESS);
    }
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    heprintln!("{}", info);
    loop {
        debug::exit(debug::EXIT_FAILURE);
    }
}
