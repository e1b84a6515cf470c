//! Plays a fixed story, on the board or on a desktop, and prints a digest of all that the core
//! produced. On the board it also prints the core's deepest stack and the memory of a session.

#![cfg_attr(target_os = "none", no_std, no_main)]

mod network;
#[cfg(target_os = "none")]
mod stack;
mod story;

#[cfg(not(target_os = "none"))]
mod stack {
    pub fn measure<R>(call: impl FnOnce() -> R) -> R {
        call()
    }
}

#[cfg(not(target_os = "none"))]
fn main() {
    println!("digest {}", story::play());
}

#[cfg(target_os = "none")]
#[cortex_m_rt::entry]
fn main() -> ! {
    use cortex_m_semihosting::{debug, hprintln};
    use mesh_proto::{Limits, Session};

    hprintln!("digest {}", story::play());
    hprintln!("stack {}", stack::deepest());
    hprintln!("small {}", Session::memory(&Limits::SMALL) + size_of::<Session<'_>>());
    hprintln!("tiny {}", Session::memory(&Limits::TINY) + size_of::<Session<'_>>());
    loop {
        debug::exit(debug::EXIT_SUCCESS);
    }
}

#[cfg(target_os = "none")]
#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    use cortex_m_semihosting::{debug, heprintln};

    heprintln!("{}", info);
    loop {
        debug::exit(debug::EXIT_FAILURE);
    }
}
