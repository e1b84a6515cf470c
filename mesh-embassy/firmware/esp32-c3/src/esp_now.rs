//! ESP-NOW as a [`Radio`].

use embassy_time::{Duration, with_timeout};
use esp_radio::esp_now::{
    BROADCAST_ADDRESS, ESP_NOW_MAX_DATA_LEN_V1, EspNow, EspNowError, EspNowWifiInterface, PeerInfo,
};
use mesh_embassy::Radio;

/// Far longer than the chip goes on retrying. It keeps a lost report from stopping the runner for ever.
const SEND_TIMEOUT: Duration = Duration::from_millis(250);

pub struct EspNowRadio(pub EspNow);

impl Radio for EspNowRadio {
    type Address = [u8; 6];
    type Error = EspNowError;

    const BROADCAST: [u8; 6] = BROADCAST_ADDRESS;
    const FRAME_BYTES: usize = ESP_NOW_MAX_DATA_LEN_V1;
    /// The table has 20 rows, and the driver gives one to the broadcast address.
    const PEERS: usize = 19;

    async fn send(&mut self, to: [u8; 6], frame: &[u8]) -> Result<(), EspNowError> {
        // The chip has its own copy of the frame. Giving up can only misreport the next one's fate.
        with_timeout(SEND_TIMEOUT, self.0.send_async(&to, frame))
            .await
            .unwrap_or(Err(EspNowError::SendFailed))
    }

    async fn receive(&mut self, buffer: &mut [u8]) -> ([u8; 6], usize) {
        // Cancel-safe: the driver queues the last ten frames, and takes one only in the poll that returns it.
        let frame = self.0.receive_async().await;
        let fitting = frame.data().len().min(buffer.len());
        buffer[..fitting].copy_from_slice(&frame.data()[..fitting]);
        (frame.info.src_address, frame.data().len())
    }

    fn add_peer(&mut self, peer_address: [u8; 6]) -> Result<(), EspNowError> {
        let interface = EspNowWifiInterface::Station;
        self.0.add_peer(PeerInfo { interface, peer_address, lmk: None, channel: None, encrypt: false })
    }

    fn remove_peer(&mut self, peer: [u8; 6]) {
        // It fails only for a peer that is not there.
        let _ = self.0.remove_peer(&peer);
    }
}
