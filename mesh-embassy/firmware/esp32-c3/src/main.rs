//! The game on an ESP32-C3, over ESP-NOW, with no access point. BOOT is the button, and the light is an
//! LED from 3.3 V to GPIO 8.
//!
//! `PLAYER_NAME` is read from the environment of the build.

#![no_std]
#![no_main]

mod esp_now;

use core::mem::MaybeUninit;

use embassy_executor::Spawner;
use esp_backtrace as _;
use esp_hal::clock::CpuClock;
use esp_hal::gpio::{Input, InputConfig, Level, Output, OutputConfig, Pull};
use esp_hal::rng::Trng;
use esp_hal::timer::timg::TimerGroup;
use esp_radio::wifi::{ControllerConfig, WifiController};
use game::{Controls, Player, RADIO_LIMITS};
use mesh_embassy::proto::{Seed, Session, Timing};
use mesh_embassy::{Error, RadioRunner, Resources};
use static_cell::{ConstStaticCell, StaticCell};

use crate::esp_now::EspNowRadio;

// The bootloader refuses an image without this.
esp_bootloader_esp_idf::esp_app_desc!();

const PLAYER_NAME: &str = match option_env!("PLAYER_NAME") {
    Some(name) => name,
    None => "esp",
};
const _: () = assert!(PLAYER_NAME.len() <= RADIO_LIMITS.profile_bytes as usize, "PLAYER_NAME is too long");

/// Boards hear each other only on the same Wi-Fi channel. Channels 1 to 11 are allowed everywhere.
const CHANNEL: u8 = 1;
const MEMORY_BYTES: usize = Session::memory(&RADIO_LIMITS);
const DATAGRAM_BYTES: usize = RADIO_LIMITS.datagram_bytes as usize;

static RESOURCES: StaticCell<Resources<DATAGRAM_BYTES, 1>> = StaticCell::new();
static MEMORY: ConstStaticCell<[MaybeUninit<u8>; MEMORY_BYTES]> =
    ConstStaticCell::new([MaybeUninit::uninit(); MEMORY_BYTES]);

#[embassy_executor::task]
async fn mesh_task(mut runner: RadioRunner<'static, EspNowRadio>) -> ! {
    runner.run().await
}

#[esp_rtos::main]
async fn main(spawner: Spawner) {
    esp_println::logger::init_logger(log::LevelFilter::Info);
    let chip = esp_hal::init(esp_hal::Config::default().with_cpu_clock(CpuClock::max()));

    // Only the radio's driver and its threads use the heap. The first part was the bootloader's RAM.
    esp_alloc::heap_allocator!(#[esp_hal::ram(reclaimed)] size: 64 * 1024);
    esp_alloc::heap_allocator!(size: 36 * 1024);
    esp_rtos::start(TimerGroup::new(chip.TIMG0).timer0, chip.FROM_CPU_INTR0);

    // The station never joins a network, and must listen all the same.
    let config = ControllerConfig::default().with_sta_disconnected_pm(false);
    let wifi = WifiController::new(chip.WIFI, config).expect("the radio starts");
    let esp_now = wifi.esp_now();
    esp_now.set_channel(CHANNEL).expect("the channel is allowed");

    // The generator draws its noise from the radio, so this comes second.
    let mut rng = Trng::try_new().expect("the radio is on");
    let seed = mesh_embassy::seed_from_rng(&mut rng).expect("the generator works");

    let panel = Panel {
        button: Input::new(chip.GPIO9, InputConfig::default().with_pull(Pull::Up)),
        led: Output::new(chip.GPIO8, Level::High, OutputConfig::default()),
    };
    if let Err(error) = play(spawner, EspNowRadio(esp_now), seed, panel).await {
        panic!("{error}");
    }
}

async fn play(spawner: Spawner, radio: EspNowRadio, seed: Seed, panel: Panel) -> Result<(), Error> {
    let mut settings = game::settings(RADIO_LIMITS);
    settings.timing = Timing::WIFI;
    let session = Session::new_in(MEMORY.take(), &settings, seed, mesh_embassy::now())?;

    let (mesh, runner) = mesh_embassy::over_radio(radio, session, RESOURCES.init_with(Resources::new))?;
    spawner.spawn(mesh_task(runner).unwrap());

    let broadcast = mesh.local_network()?;
    game::play(mesh, Player { name: PLAYER_NAME, contact: None, broadcast }, panel).await
}

/// Both are active when low.
struct Panel {
    button: Input<'static>,
    led: Output<'static>,
}

impl Controls for Panel {
    fn is_pressed(&mut self) -> bool {
        self.button.is_low()
    }

    fn set_light(&mut self, on: bool) {
        self.led.set_level(Level::from(!on));
    }
}
