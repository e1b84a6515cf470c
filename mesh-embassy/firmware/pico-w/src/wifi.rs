//! The CYW43439, which is the board's Wi-Fi and also holds its LED.

use cyw43::{Control, JoinOptions, NetDriver, PowerManagementMode, SpiBus, State};
use cyw43_pio::PioSpi;
use cyw43_setup::{CLM, FW, NVRAM};
use embassy_executor::Spawner;
use embassy_futures::select::{Either, select};
use embassy_net::Stack;
use embassy_rp::gpio::Output;
use embassy_rp::peripherals::PIO0;
use embassy_sync::blocking_mutex::raw::ThreadModeRawMutex;
use embassy_sync::signal::Signal;
use embassy_time::{Duration, Timer, with_timeout};
use log::{info, warn};
use static_cell::StaticCell;

const NAME: &str = env!("WIFI_NAME", "set WIFI_NAME to the name of a 2.4 GHz network");
const PASSWORD: &str = env!("WIFI_PASSWORD", "set WIFI_PASSWORD, to nothing if the network is open");
const _: () = assert!(matches!(NAME.len(), 1..=32), "WIFI_NAME needs 1 to 32 bytes");
const _: () = assert!(matches!(PASSWORD.len(), 0 | 8..=63), "WIFI_PASSWORD needs 8 to 63 bytes, or none");

/// The driver waits for the chip's verdict on a join with no limit of its own.
const JOIN_TIMEOUT: Duration = Duration::from_secs(15);
const BETWEEN_JOINS: Duration = Duration::from_secs(1);
const LED_PIN: u8 = 0;

/// Whether the LED should be on.
pub static LIGHT: Signal<ThreadModeRawMutex, bool> = Signal::new();

type Bus = PioSpi<'static, PIO0, 0>;

#[embassy_executor::task]
async fn chip_task(runner: cyw43::Runner<'static, SpiBus<Output<'static>, Bus>>) -> ! {
    runner.run().await
}

/// Powers the chip and loads its firmware.
pub async fn start(
    spawner: Spawner,
    power: Output<'static>,
    bus: Bus,
) -> (NetDriver<'static>, Control<'static>) {
    static STATE: StaticCell<State> = StaticCell::new();
    let (driver, mut control, runner) =
        cyw43::new(STATE.init_with(State::new), power, bus, &FW, &NVRAM).await;
    spawner.spawn(chip_task(runner).unwrap());
    control.init(CLM).await;
    // A dozing chip gets its frames only after the access point's next beacon, some 100 ms later.
    control.set_power_management(PowerManagementMode::None).await;
    (driver, control)
}

/// Joins the network whenever the link is down, and follows [`LIGHT`] while it is up.
pub async fn stay_joined(mut control: Control<'_>, stack: Stack<'_>) -> ! {
    loop {
        match with_timeout(JOIN_TIMEOUT, join(&mut control, stack)).await {
            Ok(Ok(())) => {
                info!("on {NAME}");
                show_light_while_joined(&mut control, stack).await;
                warn!("lost {NAME}");
            }
            Ok(Err(error)) => warn!("could not join {NAME}: {error:?}"),
            Err(_) => warn!("could not join {NAME}: no answer"),
        }
        control.leave().await;
        Timer::after(BETWEEN_JOINS).await;
    }
}

async fn join(control: &mut Control<'_>, stack: Stack<'_>) -> Result<(), cyw43::JoinError> {
    let options =
        if PASSWORD.is_empty() { JoinOptions::new_open() } else { JoinOptions::new(PASSWORD.as_bytes()) };
    control.join(NAME, options).await?;
    stack.wait_link_up().await;
    Ok(())
}

async fn show_light_while_joined(control: &mut Control<'_>, stack: Stack<'_>) {
    let mut is_lit = false;
    while let Either::Second(on) = select(stack.wait_link_down(), LIGHT.wait()).await {
        if core::mem::replace(&mut is_lit, on) != on {
            control.gpio_set(LED_PIN, on).await;
        }
    }
    control.gpio_set(LED_PIN, false).await;
}
