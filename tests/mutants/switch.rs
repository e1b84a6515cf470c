//! Chooses a mutant at run time. Only the mutated copy of the core holds this module.
//!
//! `MUTANT` has a site, a mutant's number and a limit on CPU time in microseconds. Number 0 is no mutant, and
//! then each site is printed when it is first reached.

extern crate std;

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

unsafe extern "C" {
    fn setitimer(which: i32, new: &[i64; 4], old: usize) -> i32;
}

const ITIMER_PROF: i32 = 2;

static CHOSEN: LazyLock<[usize; 3]> = LazyLock::new(|| {
    let words = std::env::var("MUTANT").unwrap();
    let chosen: std::vec::Vec<usize> = words.split(' ').map(|word| word.parse().unwrap()).collect();
    let micros = chosen[2] as i64;
    // SAFETY: the array is a 64-bit system's `itimerval`, and the old one is not asked for.
    assert_eq!(unsafe { setitimer(ITIMER_PROF, &[0, 0, micros / 1_000_000, micros % 1_000_000], 0) }, 0);
    chosen.try_into().unwrap()
});

static IS_PLAIN: [AtomicBool; 1 << 16] = [const { AtomicBool::new(false) }; 1 << 16];

/// The mutant that runs at a site, or 0. Constants are computed with none.
#[inline(always)]
pub const fn at(site: usize) -> usize {
    const fn while_compiling(_: usize) -> usize {
        0
    }
    #[inline(always)]
    fn while_running(site: usize) -> usize {
        if IS_PLAIN[site].load(Relaxed) { 0 } else { visit(site) }
    }
    core::intrinsics::const_eval_select((site,), while_compiling, while_running)
}

#[cold]
#[inline(never)]
extern "C" fn visit(site: usize) -> usize {
    match *CHOSEN {
        [_, 0, _] => std::eprintln!("reached site {site}"),
        [chosen, number, _] if chosen == site => return number,
        _ => {}
    }
    IS_PLAIN[site].store(true, Relaxed);
    0
}
