//! The embassy time driver. A free-running timer tells the time, and SysTick looks for due alarms.
//!
//! Counting SysTick's interrupts instead would lose time whenever the emulator's host is busy.

use core::cell::RefCell;
use core::task::Waker;

use cortex_m::peripheral::SYST;
use cortex_m::peripheral::syst::SystClkSource;
use critical_section::Mutex;
use embassy_time_driver::{Driver, TICK_HZ};
use embassy_time_queue_utils::Queue;

use super::Register;

const CLOCK_HZ: u32 = 25_000_000;
const ALARM_CHECKS_HZ: u32 = 1000;

const TIMER_CONTROL: Register = Register(0x4000_0000);
const TIMER_VALUE: Register = Register(0x4000_0004);
const TIMER_RELOAD: Register = Register(0x4000_0008);

struct State {
    cycles: u64,
    alarms: Queue,
}

impl State {
    /// The timer counts down and wraps every 171 s, far less often than SysTick comes here.
    fn now(&mut self) -> u64 {
        self.cycles += u64::from((!TIMER_VALUE.read()).wrapping_sub(self.cycles as u32));
        self.cycles / (u64::from(CLOCK_HZ) / TICK_HZ)
    }
}

struct Clock(Mutex<RefCell<State>>);

impl Clock {
    fn with<R>(&self, call: impl FnOnce(&mut State) -> R) -> R {
        critical_section::with(|section| call(&mut self.0.borrow_ref_mut(section)))
    }
}

impl Driver for Clock {
    fn now(&self) -> u64 {
        self.with(State::now)
    }

    fn schedule_wake(&self, at: u64, waker: &Waker) {
        self.with(|state| state.alarms.schedule_wake(at, waker));
    }
}

embassy_time_driver::time_driver_impl!(
    static CLOCK: Clock = Clock(Mutex::new(RefCell::new(State { cycles: 0, alarms: Queue::new() })))
);

pub fn start(mut systick: SYST) {
    TIMER_RELOAD.write(u32::MAX);
    TIMER_VALUE.write(u32::MAX);
    TIMER_CONTROL.write(1);

    systick.set_clock_source(SystClkSource::Core);
    systick.set_reload(CLOCK_HZ / ALARM_CHECKS_HZ - 1);
    systick.clear_current();
    systick.enable_interrupt();
    systick.enable_counter();
}

#[cortex_m_rt::exception]
fn SysTick() {
    CLOCK.with(|state| {
        let now = state.now();
        state.alarms.next_expiration(now);
    });
}
