// A switch, and the driver for one of its ports.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::task::{Context, Waker};

use embassy_net::driver::{self, Capabilities, HardwareAddress, LinkState};
use embassy_time::{Duration, Instant};

#[derive(Default)]
struct Port {
    arriving: VecDeque<(Instant, Vec<u8>)>,
    unplugged: bool,
    /// The time to live of each IPv4 packet that has been sent from here.
    hop_limits: Vec<u8>,
    stack: Option<Waker>,
}

impl Port {
    fn wake(&mut self) {
        self.stack.take().into_iter().for_each(Waker::wake);
    }
}

#[derive(Clone)]
pub struct Switch {
    ports: Rc<RefCell<Vec<Port>>>,
    latency: Duration,
}

impl Switch {
    pub fn new(latency: Duration) -> Switch {
        Switch { ports: Rc::default(), latency }
    }

    pub fn connect(&self) -> Nic {
        let mut ports = self.ports.borrow_mut();
        ports.push(Port::default());
        Nic { switch: self.clone(), port: ports.len() - 1 }
    }
}

fn mac(port: usize) -> [u8; 6] {
    [2, 0, 0, 0, 0, port as u8]
}

#[derive(Clone)]
pub struct Nic {
    switch: Switch,
    port: usize,
}

impl Nic {
    pub fn set_plugged(&self, plugged: bool) {
        let port = &mut self.switch.ports.borrow_mut()[self.port];
        port.unplugged = !plugged;
        port.arriving.clear();
        port.wake();
    }

    pub fn take_hop_limits(&self) -> Vec<u8> {
        std::mem::take(&mut self.switch.ports.borrow_mut()[self.port].hop_limits)
    }
}

pub struct Frame(Vec<u8>);

impl driver::RxToken for Frame {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(mut self, read: F) -> R {
        read(&mut self.0)
    }
}

impl driver::TxToken for Nic {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, len: usize, write: F) -> R {
        let mut frame = vec![0; len];
        let result = write(&mut frame);
        let mut ports = self.switch.ports.borrow_mut();
        ports[self.port].hop_limits.extend((frame[12..14] == [8, 0]).then(|| frame[22]));
        let (is_sent, is_to_many) = (!ports[self.port].unplugged, frame[0] & 1 == 1);
        for (number, port) in ports.iter_mut().enumerate() {
            if is_sent && !port.unplugged && number != self.port && (is_to_many || frame[..6] == mac(number))
            {
                port.arriving.push_back((Instant::now() + self.switch.latency, frame.clone()));
                port.wake();
            }
        }
        result
    }
}

impl driver::Driver for Nic {
    type RxToken<'a> = Frame;
    type TxToken<'a> = Nic;

    fn receive(&mut self, cx: &mut Context<'_>) -> Option<(Frame, Nic)> {
        let port = &mut self.switch.ports.borrow_mut()[self.port];
        port.stack = Some(cx.waker().clone());
        let &(at, _) = port.arriving.front()?;
        if at > Instant::now() {
            embassy_time_driver::schedule_wake(at.as_ticks(), cx.waker());
            return None;
        }
        port.arriving.pop_front().map(|(_, frame)| (Frame(frame), self.clone()))
    }

    fn transmit(&mut self, _: &mut Context<'_>) -> Option<Nic> {
        Some(self.clone())
    }

    fn link_state(&mut self, _: &mut Context<'_>) -> LinkState {
        if self.switch.ports.borrow()[self.port].unplugged { LinkState::Down } else { LinkState::Up }
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = Capabilities::default();
        capabilities.max_transmission_unit = 1514;
        capabilities
    }

    fn hardware_address(&self) -> HardwareAddress {
        HardwareAddress::Ethernet(mac(self.port))
    }
}
