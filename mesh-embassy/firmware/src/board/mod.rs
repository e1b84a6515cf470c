//! QEMU's `mps2-an386`. To run on other hardware, replace this folder with a module that provides
//! [`Network`], [`init`], an embassy time driver, a logger and a panic handler.

mod clock;
mod lan9118;
mod semihosting;

use core::net::SocketAddr;

use mesh_embassy::proto::Seed;
use rand_core::TryRng;

/// Any embassy-net driver.
pub type Network = lan9118::Lan9118;

/// What the game needs from the hardware.
pub struct Board {
    pub network: Network,
    /// For the stack's own choices, such as DHCP transaction ids.
    pub network_seed: u64,
    /// Must differ on every boot and every board.
    pub seed: Seed,
    /// What other players see.
    pub name: &'static str,
    /// A member to join through. Without one, the board looks on the local network.
    pub contact: Option<SocketAddr>,
}

/// Starts the hardware. QEMU's `-append "NAME [ADDRESS:PORT]"` stands in for stored settings.
pub fn init() -> Board {
    let peripherals = cortex_m::Peripherals::take().expect("the board is started once");
    semihosting::start_logger();
    clock::start(peripherals.SYST);

    let mut arguments = semihosting::arguments();
    let mut rng = semihosting::HostRng::open().expect("the host has /dev/urandom");
    Board {
        network: Network::start(),
        network_seed: rng.try_next_u64().expect("the generator works"),
        seed: mesh_embassy::seed_from_rng(&mut rng).expect("the generator works"),
        name: arguments.next().unwrap_or("board"),
        contact: arguments.next().map(|text| text.parse().expect("the second argument is ADDRESS:PORT")),
    }
}

/// A memory-mapped register of this board.
#[derive(Clone, Copy)]
struct Register(usize);

impl Register {
    fn read(self) -> u32 {
        // SAFETY: every `Register` is a constant from the board's memory map.
        unsafe { (self.0 as *const u32).read_volatile() }
    }

    fn write(self, value: u32) {
        // SAFETY: as for `read`, and none of these devices can reach memory.
        unsafe { (self.0 as *mut u32).write_volatile(value) }
    }
}
