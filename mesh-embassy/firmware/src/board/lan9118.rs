//! A polled driver for the LAN9118 Ethernet chip as QEMU emulates it: the link is always up, and a
//! frame leaves as soon as it is written.

use core::task::Context;

use embassy_net::driver::{self, Capabilities, HardwareAddress, LinkState};
use embassy_time::{Duration, Instant};

use super::Register;

const RX_DATA: Register = Register(0x4020_0000);
const TX_DATA: Register = Register(0x4020_0020);
const RX_STATUS: Register = Register(0x4020_0040);
const TX_STATUS: Register = Register(0x4020_0048);
const TX_CONFIG: Register = Register(0x4020_0070);
const RX_FIFO_INFO: Register = Register(0x4020_007c);
const MAC_COMMAND: Register = Register(0x4020_00a4);
const MAC_DATA: Register = Register(0x4020_00a8);

// The MAC's own registers, which are reached through `MAC_COMMAND`.
const MAC_CONTROL: u32 = 1;
const MAC_ADDRESS_HIGH: u32 = 2;
const MAC_ADDRESS_LOW: u32 = 3;

const MAC_BUSY: u32 = 1 << 31;
const MAC_READ: u32 = 1 << 30;
const MAC_RECEIVE_AND_TRANSMIT: u32 = 0b11 << 2;
const TX_ON: u32 = 1 << 1;
const TX_WHOLE_FRAME: u32 = 0b11 << 12;

const FRAME_BYTES: usize = 1514;
const CRC_BYTES: usize = 4;
const POLL_EVERY: Duration = Duration::from_millis(1);

/// A frame, in the words that the chip's queues move.
type Words = [[u8; 4]; FRAME_BYTES.div_ceil(4)];

pub struct Lan9118 {
    address: [u8; 6],
    received: Words,
    sending: Words,
}

fn mac_command(command: u32) -> u32 {
    MAC_COMMAND.write(MAC_BUSY | command);
    while MAC_COMMAND.read() & MAC_BUSY != 0 {}
    MAC_DATA.read()
}

impl Lan9118 {
    pub fn start() -> Self {
        let [a, b, c, d] = mac_command(MAC_READ | MAC_ADDRESS_LOW).to_le_bytes();
        let [e, f, ..] = mac_command(MAC_READ | MAC_ADDRESS_HIGH).to_le_bytes();
        MAC_DATA.write(MAC_RECEIVE_AND_TRANSMIT);
        mac_command(MAC_CONTROL);
        TX_CONFIG.write(TX_ON);
        Lan9118 { address: [a, b, c, d, e, f], received: [[0; 4]; _], sending: [[0; 4]; _] }
    }
}

impl driver::Driver for Lan9118 {
    type RxToken<'a> = Received<'a>;
    type TxToken<'a> = Sending<'a>;

    fn receive(&mut self, cx: &mut Context<'_>) -> Option<(Received<'_>, Sending<'_>)> {
        let frames_waiting = (RX_FIFO_INFO.read() >> 16) & 0xff;
        if frames_waiting == 0 {
            embassy_time_driver::schedule_wake((Instant::now() + POLL_EVERY).as_ticks(), cx.waker());
            return None;
        }

        // An overlong frame is read to its end and cut short, and the stack then rejects it.
        let len = (RX_STATUS.read() >> 16) as usize & 0x3fff;
        for at in 0..len.div_ceil(4) {
            let word = RX_DATA.read().to_le_bytes();
            if let Some(place) = self.received.get_mut(at) {
                *place = word;
            }
        }
        let frame = &mut self.received.as_flattened_mut()[..len.saturating_sub(CRC_BYTES).min(FRAME_BYTES)];
        Some((Received(frame), Sending(&mut self.sending)))
    }

    fn transmit(&mut self, _: &mut Context<'_>) -> Option<Sending<'_>> {
        Some(Sending(&mut self.sending))
    }

    fn link_state(&mut self, _: &mut Context<'_>) -> LinkState {
        LinkState::Up
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = Capabilities::default();
        capabilities.max_transmission_unit = FRAME_BYTES;
        capabilities
    }

    fn hardware_address(&self) -> HardwareAddress {
        HardwareAddress::Ethernet(self.address)
    }
}

pub struct Received<'a>(&'a mut [u8]);

impl driver::RxToken for Received<'_> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, read: F) -> R {
        read(self.0)
    }
}

pub struct Sending<'a>(&'a mut Words);

impl driver::TxToken for Sending<'_> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, len: usize, write: F) -> R {
        let result = write(&mut self.0.as_flattened_mut()[..len]);
        // Two command words give the length of this piece and of the whole frame.
        TX_DATA.write(TX_WHOLE_FRAME | len as u32);
        TX_DATA.write(len as u32);
        for &word in &self.0[..len.div_ceil(4)] {
            TX_DATA.write(u32::from_le_bytes(word));
        }
        // Each frame leaves a status behind, in a queue that would otherwise fill.
        TX_STATUS.read();
        result
    }
}
