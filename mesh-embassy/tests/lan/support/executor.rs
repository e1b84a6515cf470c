// An executor whose clock jumps to the next alarm. Each test's thread has a clock of its own.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Wake, Waker};

use embassy_time::Instant;

thread_local! {
    static NOW: Cell<u64> = const { Cell::new(0) };
    static ALARMS: RefCell<BTreeMap<u64, Vec<Waker>>> = const { RefCell::new(BTreeMap::new()) };
}

struct Clock;

impl embassy_time_driver::Driver for Clock {
    fn now(&self) -> u64 {
        NOW.get()
    }

    fn schedule_wake(&self, at: u64, waker: &Waker) {
        ALARMS.with_borrow_mut(|alarms| alarms.entry(at).or_default().push(waker.clone()));
    }
}

embassy_time_driver::time_driver_impl!(static CLOCK: Clock = Clock);

/// Lets time pass while no task runs, as it does when one holds the processor.
pub fn hog(duration: embassy_time::Duration) {
    NOW.set(NOW.get() + duration.as_ticks());
}

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

struct Task {
    future: Option<Pin<Box<dyn Future<Output = ()>>>>,
    woken: Arc<Woken>,
    polls: usize,
}

#[derive(Clone, Copy)]
pub struct TaskId(usize);

#[derive(Default)]
pub struct Executor {
    tasks: Vec<Task>,
}

impl Executor {
    pub fn spawn(&mut self, future: impl Future<Output = ()> + 'static) -> TaskId {
        self.tasks.push(Task {
            future: Some(Box::pin(future)),
            woken: Arc::new(Woken(true.into())),
            polls: 0,
        });
        TaskId(self.tasks.len() - 1)
    }

    pub fn cancel(&mut self, task: TaskId) {
        self.tasks[task.0].future = None;
    }

    pub fn is_finished(&self, task: TaskId) -> bool {
        self.tasks[task.0].future.is_none()
    }

    pub fn polls(&self, task: TaskId) -> usize {
        self.tasks[task.0].polls
    }

    /// Runs until `done`, which is asked whenever all tasks sleep. False if `deadline` comes first.
    pub fn run(&mut self, deadline: Instant, mut done: impl FnMut(&Self) -> bool) -> bool {
        loop {
            self.run_until_asleep();
            if done(self) {
                return true;
            }
            let next = ALARMS.with_borrow(|alarms| alarms.keys().next().copied());
            let next = next.filter(|&at| at <= deadline.as_ticks());
            NOW.set(NOW.get().max(next.unwrap_or(deadline.as_ticks())));
            if next.is_none() {
                return false;
            }
        }
    }

    fn run_until_asleep(&mut self) {
        for _ in 0..10_000 {
            let later = ALARMS.with_borrow_mut(|alarms| alarms.split_off(&(NOW.get() + 1)));
            ALARMS.replace(later).into_values().flatten().for_each(Waker::wake);

            // Like embassy's own executor, this takes the woken tasks as a batch, the newest first.
            let batch: Vec<_> =
                self.tasks.iter_mut().filter(|task| task.woken.0.swap(false, Relaxed)).collect();
            if batch.is_empty() {
                return;
            }
            for task in batch.into_iter().rev() {
                let waker = Waker::from(task.woken.clone());
                task.polls += 1;
                task.future
                    .take_if(|future| future.as_mut().poll(&mut Context::from_waker(&waker)).is_ready());
            }
        }
        panic!("tasks are spinning at {}", Instant::now());
    }
}
