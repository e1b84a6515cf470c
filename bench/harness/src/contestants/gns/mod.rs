//! Valve's GameNetworkingSockets, sealed as by default, and polled by the game in place of its own thread.
//!
//! The library is one for a whole process, so there can be only one pair at a time.
#![allow(unsafe_code)]

mod platform;

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::rc::Rc;
use std::{mem, ptr, slice};

use gns_sys::ESteamNetworkingConfigValue::*;
use gns_sys::ESteamNetworkingConnectionState::*;
use gns_sys::*;

use crate::pair::{ADDRESSES, Delivery, Endpoint, Port};

// The library exports these, but its public headers leave them out.
unsafe extern "C" {
    fn SteamNetworkingSockets_SetManualPollMode(is_manual: bool);
    fn SteamNetworkingSockets_Poll(wait_millis: c_int);
}

thread_local! {
    /// The sender's connection and the receiver's, each while it is up.
    static CONNECTIONS: [Cell<Option<HSteamNetConnection>>; 2] = const { [const { Cell::new(None) }; 2] };
}

/// The running library, which closes everything when both ends are gone.
struct Library(*mut ISteamNetworkingSockets);

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: nothing is left that could use it.
        unsafe { GameNetworkingSockets_Kill() };
        CONNECTIONS.with(|ends| ends.iter().for_each(|end| end.set(None)));
    }
}

unsafe extern "C" fn on_status(change: *mut SteamNetConnectionStatusChangedCallback_t) {
    // SAFETY: the library passes a valid change, while it is running.
    unsafe {
        let (connection, info) = ((*change).m_hConn, (*change).m_info);
        let (side, state) = (usize::from(info.m_hListenSocket != 0), info.m_eState);
        if side == 1 && state == k_ESteamNetworkingConnectionState_Connecting {
            SteamAPI_ISteamNetworkingSockets_AcceptConnection(
                SteamAPI_SteamNetworkingSockets_v009(),
                connection,
            );
        }
        let is_up = state == k_ESteamNetworkingConnectionState_Connected;
        CONNECTIONS.with(|ends| ends[side].set(is_up.then_some(connection)));
    }
}

unsafe extern "C" fn on_error(_: ESteamNetworkingSocketsDebugOutputType, text: *const c_char) {
    // SAFETY: the library passes a C string.
    eprintln!("GameNetworkingSockets: {}", unsafe { CStr::from_ptr(text) }.to_string_lossy());
}

struct End {
    library: Rc<Library>,
    side: usize,
    has_queued: bool,
}

/// It has no congestion control, and sends at most `bytes_per_second`: by default, 262,144.
pub fn pair(ports: [Port; 2], bytes_per_second: Option<i32>) -> [Box<dyn Endpoint>; 2] {
    platform::attach(ports);
    // SAFETY: the library is started before anything else is asked of it, and every pointer outlives its call.
    let library = unsafe {
        SteamNetworkingSockets_SetManualPollMode(true);
        let mut error: SteamNetworkingErrMsg = mem::zeroed();
        assert!(GameNetworkingSockets_Init(ptr::null(), &mut error), "{:?}", CStr::from_ptr(error.as_ptr()));
        let (sockets, utils) = (SteamAPI_SteamNetworkingSockets_v009(), SteamAPI_SteamNetworkingUtils_v003());
        let errors = ESteamNetworkingSocketsDebugOutputType::k_ESteamNetworkingSocketsDebugOutputType_Error;
        SteamAPI_ISteamNetworkingUtils_SetDebugOutputFunction(utils, errors, Some(on_error));
        SteamAPI_ISteamNetworkingUtils_SetGlobalCallback_SteamNetConnectionStatusChanged(
            utils,
            Some(on_status),
        );
        if let Some(rate) = bytes_per_second {
            for bound in [k_ESteamNetworkingConfig_SendRateMin, k_ESteamNetworkingConfig_SendRateMax] {
                assert!(SteamAPI_ISteamNetworkingUtils_SetGlobalConfigValueInt32(utils, bound, rate));
            }
        }
        let mut receiver: SteamNetworkingIPAddr = mem::zeroed();
        SteamAPI_SteamNetworkingIPAddr_SetIPv4(&mut receiver, libc::INADDR_LOOPBACK, ADDRESSES[1].port());
        assert_ne!(
            SteamAPI_ISteamNetworkingSockets_ConnectByIPAddress(sockets, &receiver, 0, ptr::null()),
            0
        );
        assert_ne!(
            SteamAPI_ISteamNetworkingSockets_CreateListenSocketIP(sockets, &receiver, 0, ptr::null()),
            0
        );
        Rc::new(Library(sockets))
    };
    [0, 1].map(|side| Box::new(End { library: Rc::clone(&library), side, has_queued: false }) as _)
}

impl End {
    fn connection(&self) -> Option<HSteamNetConnection> {
        CONNECTIONS.with(|ends| ends[self.side].get())
    }

    fn poll(&self, is_reading: bool) {
        platform::before_poll(is_reading.then_some(self.side));
        // SAFETY: the library runs for as long as this end lives.
        unsafe { SteamNetworkingSockets_Poll(0) };
    }
}

impl Endpoint for End {
    fn receive(&mut self, on_message: &mut dyn FnMut(&[u8])) {
        const BATCH: usize = 32;
        self.poll(true);
        // SAFETY: the library is running, and fills in `count` messages, which are ours to release.
        unsafe {
            SteamAPI_ISteamNetworkingSockets_RunCallbacks(self.library.0);
            let Some(connection) = self.connection() else { return };
            let (mut batch, mut count) = ([ptr::null_mut(); BATCH], BATCH);
            while count == BATCH {
                let receive = SteamAPI_ISteamNetworkingSockets_ReceiveMessagesOnConnection;
                count =
                    receive(self.library.0, connection, batch.as_mut_ptr(), BATCH as c_int).max(0) as usize;
                for &message in &batch[..count] {
                    on_message(slice::from_raw_parts(
                        (*message).m_pData.cast(),
                        (*message).m_cbSize as usize,
                    ));
                    SteamAPI_SteamNetworkingMessage_t_Release(message);
                }
            }
        }
    }

    fn send(&mut self, delivery: Delivery, message: &[u8]) -> bool {
        let Some(connection) = self.connection() else { return false };
        let flags = match delivery {
            Delivery::Reliable => k_nSteamNetworkingSend_Reliable,
            Delivery::Unreliable => k_nSteamNetworkingSend_Unreliable,
        };
        self.has_queued = true;
        let (bytes, len) = (message.as_ptr().cast(), message.len() as u32);
        let send = SteamAPI_ISteamNetworkingSockets_SendMessageToConnection;
        // SAFETY: the library is running, and copies the message.
        unsafe {
            send(self.library.0, connection, bytes, len, flags, ptr::null_mut()) == EResult::k_EResultOK
        }
    }

    /// Nagle's timer gathers a frame's messages, and this cuts it short, as the library's headers advise.
    fn flush(&mut self) {
        if let (true, Some(connection)) = (mem::take(&mut self.has_queued), self.connection()) {
            // SAFETY: the library is running.
            unsafe { SteamAPI_ISteamNetworkingSockets_FlushMessagesOnConnection(self.library.0, connection) };
            self.poll(false);
        }
    }

    fn is_connected(&self) -> bool {
        self.connection().is_some()
    }
}
