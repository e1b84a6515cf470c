//! The game on a Raspberry Pi Pico W, over Wi-Fi. BOOTSEL is the button, and the log goes to USB serial.
//!
//! `WIFI_NAME`, `WIFI_PASSWORD` and `PLAYER_NAME` are read from the environment of the build.

#![no_std]
#![no_main]

mod seed;
mod wifi;

use core::mem::MaybeUninit;
use core::net::{Ipv4Addr, SocketAddrV4};

use cyw43_pio::{DEFAULT_CLOCK_DIVIDER, PioSpi};
use embassy_executor::Spawner;
use embassy_futures::select::{Either, select};
use embassy_net::{Stack, StackResources};
use embassy_rp::clocks::RoscRng;
use embassy_rp::gpio::{Level, Output};
use embassy_rp::peripherals::{BOOTSEL, DMA_CH0, PIO0, USB};
use embassy_rp::{Peri, bind_interrupts, bootsel, dma, pio, usb};
use game::{Controls, LIMITS, PORT, Player};
use mesh_embassy::proto::{Seed, Session, Timing};
use mesh_embassy::{Config, Error, Resources};
use static_cell::{ConstStaticCell, StaticCell};

const PLAYER_NAME: &str = match option_env!("PLAYER_NAME") {
    Some(name) => name,
    None => "pico",
};
const _: () = assert!(PLAYER_NAME.len() <= LIMITS.profile_bytes as usize, "PLAYER_NAME is too long");

const MEMORY_BYTES: usize = Session::memory(&LIMITS);
const DATAGRAM_BYTES: usize = LIMITS.datagram_bytes as usize;

/// Two sockets for the mesh and one for DHCP.
static SOCKETS: StaticCell<StackResources<3>> = StaticCell::new();
static RESOURCES: StaticCell<Resources<DATAGRAM_BYTES>> = StaticCell::new();
static MEMORY: ConstStaticCell<[MaybeUninit<u8>; MEMORY_BYTES]> =
    ConstStaticCell::new([MaybeUninit::uninit(); MEMORY_BYTES]);

bind_interrupts!(struct Interrupts {
    DMA_IRQ_0 => dma::InterruptHandler<DMA_CH0>;
    PIO0_IRQ_0 => pio::InterruptHandler<PIO0>;
    USBCTRL_IRQ => usb::InterruptHandler<USB>;
});

#[embassy_executor::task]
async fn log_task(driver: usb::Driver<'static, USB>) {
    embassy_usb_logger::run!(2048, log::LevelFilter::Info, driver);
}

#[embassy_executor::task]
async fn network_task(mut runner: embassy_net::Runner<'static, cyw43::NetDriver<'static>>) -> ! {
    runner.run().await
}

#[embassy_executor::task]
async fn mesh_task(mut runner: mesh_embassy::Runner<'static>) -> ! {
    runner.run().await
}

#[embassy_executor::main]
async fn main(spawner: Spawner) {
    let chip = embassy_rp::init(Default::default());
    spawner.spawn(log_task(usb::Driver::new(chip.USB, Interrupts)).unwrap());
    let seed = seed::draw(chip.FLASH);

    // The board wires its Wi-Fi chip to these four pins.
    let (power, chip_select) = (Output::new(chip.PIN_23, Level::Low), Output::new(chip.PIN_25, Level::High));
    let (data, clock) = (chip.PIN_24, chip.PIN_29);
    let mut pio = pio::Pio::new(chip.PIO0, Interrupts);
    let dma = dma::Channel::new(chip.DMA_CH0, Interrupts);
    let bus =
        PioSpi::new(&mut pio.common, pio.sm0, DEFAULT_CLOCK_DIVIDER, pio.irq0, chip_select, data, clock, dma);
    let (driver, control) = wifi::start(spawner, power, bus).await;

    let dhcp = embassy_net::Config::dhcpv4(Default::default());
    let (stack, runner) =
        embassy_net::new(driver, dhcp, SOCKETS.init_with(StackResources::new), RoscRng.next_u64());
    spawner.spawn(network_task(runner).unwrap());

    let Some(seed) = seed else { return log::error!("the ring oscillator gives no noise") };
    // Both wait on the stack's state, for which it keeps a single waker, so they share a task.
    let game = play(spawner, stack, seed, Panel { button: chip.BOOTSEL });
    if let Either::Second(Err(error)) = select(wifi::stay_joined(control, stack), game).await {
        log::error!("{error}");
    }
}

async fn play(spawner: Spawner, stack: Stack<'static>, seed: Seed, panel: Panel) -> Result<(), Error> {
    let mut settings = game::settings(LIMITS);
    settings.timing = Timing::WIFI;
    let session = Session::new_in(MEMORY.take(), &settings, seed, mesh_embassy::now())?;

    let config = Config::for_session(PORT, &LIMITS);
    let (mesh, runner) = mesh_embassy::new(stack, session, config, RESOURCES.init_with(Resources::new))?;
    spawner.spawn(mesh_task(runner).unwrap());

    stack.wait_config_up().await;
    let own = stack.config_v4().ok_or(Error::NoLocalAddress)?.address;
    log::info!("listening on {}:{PORT}", own.address());
    let broadcast = SocketAddrV4::new(own.broadcast().unwrap_or(Ipv4Addr::BROADCAST), PORT).into();
    game::play(mesh, Player { name: PLAYER_NAME, contact: None, broadcast }, panel).await
}

struct Panel {
    button: Peri<'static, BOOTSEL>,
}

impl Controls for Panel {
    fn is_pressed(&mut self) -> bool {
        bootsel::is_bootsel_pressed(self.button.reborrow())
    }

    fn set_light(&mut self, on: bool) {
        wifi::LIGHT.signal(on);
    }
}

/// The log needs the executor, so a panic cannot be reported. The board starts afresh and joins again.
#[panic_handler]
fn restart(_: &core::panic::PanicInfo<'_>) -> ! {
    cortex_m::peripheral::SCB::sys_reset()
}
