//! A board that plays in the arena of the `mesh` command, with no allocator.
//!
//! `board` is all that knows the hardware, the crate `game` is the game, and this file joins the two.

#![no_std]
#![no_main]

mod board;

use core::mem::MaybeUninit;
use core::net::{Ipv4Addr, SocketAddrV4};

use embassy_executor::Spawner;
use embassy_net::{ConfigV4, Ipv4Cidr, Stack, StackResources, StaticConfigV4};
use embassy_time::{Duration, with_timeout};
use game::{LIMITS, PORT, Player};
use mesh_embassy::proto::Session;
use mesh_embassy::{Config, Error, Resources};
use static_cell::{ConstStaticCell, StaticCell};

use crate::board::Board;

const MEMORY_BYTES: usize = Session::memory(&LIMITS);
const DATAGRAM_BYTES: usize = LIMITS.datagram_bytes as usize;

/// Two sockets for the mesh and one for DHCP.
static SOCKETS: StaticCell<StackResources<3>> = StaticCell::new();
static RESOURCES: StaticCell<Resources<DATAGRAM_BYTES>> = StaticCell::new();
static MEMORY: ConstStaticCell<[MaybeUninit<u8>; MEMORY_BYTES]> =
    ConstStaticCell::new([MaybeUninit::uninit(); MEMORY_BYTES]);

#[embassy_executor::task]
async fn network_task(mut runner: embassy_net::Runner<'static, board::Network>) -> ! {
    runner.run().await
}

#[embassy_executor::task]
async fn mesh_task(mut runner: mesh_embassy::Runner<'static>) -> ! {
    runner.run().await
}

#[embassy_executor::main]
async fn main(spawner: Spawner) {
    if let Err(error) = run(spawner, board::init()).await {
        panic!("{error}");
    }
}

async fn run(spawner: Spawner, board: Board) -> Result<(), Error> {
    let Board { network, network_seed, seed, name, contact } = board;
    let dhcp = embassy_net::Config::dhcpv4(Default::default());
    let (stack, runner) = embassy_net::new(network, dhcp, SOCKETS.init(StackResources::new()), network_seed);
    spawner.spawn(network_task(runner).unwrap());

    let session = Session::new_in(MEMORY.take(), &game::settings(LIMITS), seed, mesh_embassy::now())?;

    let config = Config::for_session(PORT, &LIMITS);
    let (mesh, runner) = mesh_embassy::new(stack, session, config, RESOURCES.init_with(Resources::new))?;
    spawner.spawn(mesh_task(runner).unwrap());

    get_address(stack).await;
    let own = stack.config_v4().ok_or(Error::NoLocalAddress)?.address;
    log::info!("listening on {}:{PORT}", own.address());
    let broadcast = SocketAddrV4::new(own.broadcast().unwrap_or(Ipv4Addr::BROADCAST), PORT).into();
    game::play(mesh, Player { name, contact: contact.map(Into::into), broadcast }, ()).await
}

/// Waits a moment for DHCP. Without a server, the last two bytes of the hardware address make a
/// link-local one; nothing checks that it is free.
async fn get_address(stack: Stack<'_>) {
    if with_timeout(Duration::from_secs(3), stack.wait_config_up()).await.is_err()
        && let &[.., high, low] = stack.hardware_address().as_bytes()
    {
        let address = Ipv4Cidr::new(Ipv4Addr::new(169, 254, high.clamp(1, 254), low), 16);
        stack.set_config_v4(ConfigV4::Static(StaticConfigV4 {
            address,
            gateway: None,
            dns_servers: [].into(),
        }));
    }
}
