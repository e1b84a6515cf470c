//! What the emulated board borrows from QEMU's host: a console, arguments and randomness.

use core::fmt;
use core::panic::PanicInfo;

use cortex_m_semihosting::{debug, hprintln, nr, syscall};
use rand_core::{TryCryptoRng, TryRng, utils};
use static_cell::ConstStaticCell;

struct Console;

impl log::Log for Console {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        hprintln!("{}", record.args());
    }

    fn flush(&self) {}
}

pub fn start_logger() {
    log::set_logger(&Console).expect("there is no other logger");
    log::set_max_level(log::STATIC_MAX_LEVEL);
}

#[panic_handler]
fn panic(info: &PanicInfo<'_>) -> ! {
    hprintln!("{}", info);
    loop {
        debug::exit(debug::EXIT_FAILURE);
    }
}

/// The words of QEMU's `-append`.
pub fn arguments() -> impl Iterator<Item = &'static str> {
    static LINE: ConstStaticCell<[u8; 512]> = ConstStaticCell::new([0; _]);
    let line = LINE.take();
    let mut block = [line.as_mut_ptr() as usize, line.len()];
    // SAFETY: the host writes within the buffer that the block describes, and then its length.
    let status = unsafe { cortex_m_semihosting::syscall1(nr::GET_CMDLINE, block.as_mut_ptr() as usize) };
    assert!(status == 0, "the command line is too long");
    // The first word is the firmware's own path.
    core::str::from_utf8(&line[..block[1]]).expect("the arguments are UTF-8").split_ascii_whitespace().skip(1)
}

/// The host's `/dev/urandom`, in place of the generator that this board lacks.
pub struct HostRng {
    file: usize,
}

#[derive(Debug)]
pub struct HostError;

impl fmt::Display for HostError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the host cannot read /dev/urandom")
    }
}

impl core::error::Error for HostError {}

impl HostRng {
    pub fn open() -> Result<HostRng, HostError> {
        let path = c"/dev/urandom";
        // SAFETY: the host only reads the path.
        let file = unsafe { syscall!(OPEN, path.as_ptr(), nr::open::R_BINARY, path.count_bytes()) };
        if file == usize::MAX { Err(HostError) } else { Ok(HostRng { file }) }
    }
}

impl TryRng for HostRng {
    type Error = HostError;

    fn try_next_u32(&mut self) -> Result<u32, HostError> {
        utils::next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> Result<u64, HostError> {
        utils::next_word_via_fill(self)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), HostError> {
        // SAFETY: the host writes within `bytes`.
        let unread = unsafe { syscall!(READ, self.file, bytes.as_mut_ptr(), bytes.len()) };
        if unread == 0 { Ok(()) } else { Err(HostError) }
    }
}

impl TryCryptoRng for HostRng {}
