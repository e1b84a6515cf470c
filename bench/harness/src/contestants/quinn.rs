//! quinn-proto with rustls and ring, and its default transport settings. Reliable messages share one
//! stream, each behind a two-byte length; unreliable ones are QUIC datagrams.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use bytes::{Bytes, BytesMut};
use quinn_proto::{
    ClientConfig, Connection, ConnectionHandle, DatagramEvent, Dir, EndpointConfig, Event, ServerConfig,
    StreamEvent, StreamId,
};
use rustls::RootCertStore;
use rustls::pki_types::PrivatePkcs8KeyDer;

use crate::pair::{ADDRESSES, Delivery, Endpoint, Port};

const SERVER_NAME: &str = "localhost";

struct Quinn {
    endpoint: quinn_proto::Endpoint,
    connection: Option<(ConnectionHandle, Connection)>,
    stream: Option<StreamId>,
    /// Framed messages that the stream has yet to take. It is given a frame's worth in one write.
    unwritten: Vec<u8>,
    /// The start of a message whose end has yet to arrive.
    partial: Vec<u8>,
    port: Port,
    other: SocketAddr,
    epoch: Instant,
    now: Instant,
    incoming: [u8; Port::MTU],
    outgoing: Vec<u8>,
}

pub fn pair(ports: [Port; 2], seed: u64) -> [Box<dyn Endpoint>; 2] {
    let identity = rcgen::generate_simple_self_signed([SERVER_NAME.to_owned()]).expect("a good name");
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let server = ServerConfig::with_single_cert(vec![identity.cert.der().clone()], key.into());
    let server = Arc::new(server.expect("the key is the certificate's"));
    let mut roots = RootCertStore::empty();
    roots.add(identity.cert.der().clone()).expect("a good certificate");
    let client = ClientConfig::with_root_certificates(Arc::new(roots)).expect("there is a root");

    let epoch = Instant::now();
    let mut ends = [0, 1].map(|side| {
        let mut random = [side as u8; 32];
        random[..8].copy_from_slice(&seed.to_le_bytes());
        let (config, server) = (Arc::new(EndpointConfig::default()), (side == 1).then(|| server.clone()));
        Quinn {
            // Without probing for a larger MTU, its datagrams hold 1,200 bytes, as mesh's do.
            endpoint: quinn_proto::Endpoint::new(config, server, false, Some(random)),
            connection: None,
            stream: None,
            unwritten: Vec::new(),
            partial: Vec::new(),
            port: ports[side].clone(),
            other: ADDRESSES[1 - side],
            epoch,
            now: epoch,
            incoming: [0; Port::MTU],
            outgoing: Vec::with_capacity(Port::MTU),
        }
    });
    let connection = ends[0].endpoint.connect(epoch, client, ADDRESSES[1], SERVER_NAME);
    ends[0].connection = Some(connection.expect("a good address"));
    ends.map(|end| Box::new(end) as _)
}

/// Yields the whole messages at the start of `bytes`, and returns the rest.
fn unframe<'a>(mut bytes: &'a [u8], on_message: &mut dyn FnMut(&[u8])) -> &'a [u8] {
    while let Some((len, rest)) = bytes.split_first_chunk()
        && let Some((message, rest)) = rest.split_at_checked(u16::from_le_bytes(*len).into())
    {
        on_message(message);
        bytes = rest;
    }
    bytes
}

fn read(connection: &mut Connection, id: StreamId, partial: &mut Vec<u8>, on_message: &mut dyn FnMut(&[u8])) {
    let mut stream = connection.recv_stream(id);
    let mut chunks = stream.read(true).expect("the stream stays open");
    while let Ok(Some(chunk)) = chunks.next(usize::MAX) {
        if partial.is_empty() {
            partial.extend_from_slice(unframe(&chunk.bytes, on_message));
        } else {
            partial.extend_from_slice(&chunk.bytes);
            let used = partial.len() - unframe(partial, on_message).len();
            partial.drain(..used);
        }
    }
    // Every frame ends by polling for datagrams anyway.
    let _ = chunks.finalize();
}

impl Quinn {
    fn take_datagrams(&mut self) {
        while let Some(len) = self.port.receive(&mut self.incoming) {
            let datagram = BytesMut::from(&self.incoming[..len]);
            self.outgoing.clear();
            match self.endpoint.handle(self.now, self.other, None, None, datagram, &mut self.outgoing) {
                Some(DatagramEvent::ConnectionEvent(_, event)) => {
                    self.connection.as_mut().expect("there is only one").1.handle_event(event);
                }
                Some(DatagramEvent::NewConnection(incoming)) => {
                    self.connection = self.endpoint.accept(incoming, self.now, &mut self.outgoing, None).ok();
                }
                Some(DatagramEvent::Response(reply)) => self.port.send(&self.outgoing[..reply.size]),
                None => {}
            }
        }
    }
}

impl Endpoint for Quinn {
    fn receive(&mut self, on_message: &mut dyn FnMut(&[u8])) {
        self.now = self.epoch + self.port.now();
        self.take_datagrams();
        let Some((handle, connection)) = &mut self.connection else { return };
        if connection.poll_timeout().is_some_and(|due| due <= self.now) {
            connection.handle_timeout(self.now);
        }
        while let Some(event) = connection.poll_endpoint_events() {
            if let Some(answer) = self.endpoint.handle_event(*handle, event) {
                connection.handle_event(answer);
            }
        }
        while let Some(event) = connection.poll() {
            match event {
                Event::Stream(StreamEvent::Opened { dir }) => {
                    while let Some(id) = connection.streams().accept(dir) {
                        read(connection, id, &mut self.partial, on_message);
                    }
                }
                Event::Stream(StreamEvent::Readable { id }) => {
                    read(connection, id, &mut self.partial, on_message);
                }
                Event::DatagramReceived => {
                    while let Some(message) = connection.datagrams().recv() {
                        on_message(&message);
                    }
                }
                _ => {}
            }
        }
    }

    fn send(&mut self, delivery: Delivery, message: &[u8]) -> bool {
        if delivery == Delivery::Unreliable {
            let Some((_, connection)) = &mut self.connection else { return false };
            return connection.datagrams().send(Bytes::copy_from_slice(message), false).is_ok();
        }
        self.unwritten.extend_from_slice(&(message.len() as u16).to_le_bytes());
        self.unwritten.extend_from_slice(message);
        true
    }

    fn flush(&mut self) {
        let Some((_, connection)) = &mut self.connection else { return };
        if !self.unwritten.is_empty() {
            self.stream = self.stream.or_else(|| connection.streams().open(Dir::Uni));
            let written = self.stream.and_then(|id| connection.send_stream(id).write(&self.unwritten).ok());
            self.unwritten.drain(..written.unwrap_or(0));
        }
        self.outgoing.clear();
        while let Some(transmit) = connection.poll_transmit(self.now, 1, &mut self.outgoing) {
            self.port.send(&self.outgoing[..transmit.size]);
            self.outgoing.clear();
        }
    }

    fn is_connected(&self) -> bool {
        self.connection.as_ref().is_some_and(|(_, it)| !it.is_handshaking() && !it.is_closed())
    }
}
