//! Recordings as files.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Bytes, ErrorKind, Read, Write};
use std::net::ToSocketAddrs;
use std::path::Path;

use mesh_proto::record::{Replay, ReplayError, Sink};
use mesh_proto::{Instant, Seed, Session, Settings};

use crate::Peer;

/// What is flushed is with the system, and so outlasts the process.
struct FileSink(BufWriter<File>);

impl Sink for FileSink {
    fn write(&mut self, bytes: &[u8]) -> bool {
        self.0.write_all(bytes).is_ok()
    }

    fn flush(&mut self) -> bool {
        self.0.flush().is_ok()
    }
}

#[cfg(unix)]
fn create_private(path: &Path) -> io::Result<File> {
    use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};

    let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
    // A file that was there has kept its mode. A pipe's or a device's is not ours to change.
    if file.metadata()?.is_file() {
        file.set_permissions(PermissionsExt::from_mode(0o600))?;
    }
    Ok(file)
}

#[cfg(not(unix))]
fn create_private(path: &Path) -> io::Result<File> {
    File::create(path)
}

impl Peer {
    /// As [`Self::bind`], and the session is [recorded](crate::record) in the file at `path`, which is replaced.
    ///
    /// The file is written at every update and before each event, so a process that is killed loses only the calls since
    /// then. If a write fails, the session plays on and [`is_recording`](Session::is_recording) turns false.
    ///
    /// **It holds the session's key and all of this member's traffic.** On Unix only its owner may read it. Elsewhere it
    /// has the rights of its folder.
    ///
    /// ```
    /// use mesh_std::record::Entry;
    /// use mesh_std::{Event, Peer, Security, Settings};
    ///
    /// let path = std::env::temp_dir().join(format!("karts-{}.mesh", std::process::id()));
    /// let mut peer = Peer::bind_recorded("127.0.0.1:0", &Settings::new("karts/3", Security::Open), &path)?;
    /// peer.found()?;
    /// peer.set("track", b"harbour")?;
    /// peer.update()?;
    /// while peer.next_event().is_some() {}
    ///
    /// // Later, in a test:
    /// let (mut replay, mut tracks) = (mesh_std::replay(&path)?, 0);
    /// while let Some(moment) = replay.step()? {
    ///     if let Entry::Event(Event::ValueChanged { key: "track", value }) = moment.entry {
    ///         assert_eq!(moment.session.unwrap().get("track"), value);
    ///         tracks += 1;
    ///     }
    /// }
    /// assert_eq!((tracks, replay.difference()), (1, None));
    /// # std::fs::remove_file(path)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As [`Self::bind`], and then the file is untouched; or the system's, if the file cannot be created or written.
    pub fn bind_recorded(
        address: impl ToSocketAddrs,
        settings: &Settings,
        path: impl AsRef<Path>,
    ) -> io::Result<Self> {
        let mut peer = Self::bind(address, settings)?;
        let mut seed = zeroize::Zeroizing::new([0; 32]);
        getrandom::fill(&mut *seed)?;
        let sink = Box::new(FileSink(BufWriter::new(create_private(path.as_ref())?)));
        peer.driver.machine = Session::new_recorded(settings, Seed::from_bytes(*seed), Instant::ZERO, sink)
            .map_err(|error| io::Error::new(ErrorKind::InvalidInput, error))?;
        if peer.is_recording() { Ok(peer) } else { Err(io::Error::other("the recording cannot be written")) }
    }
}

/// What [`replay`] gives.
pub type FileReplay = Replay<Bytes<BufReader<File>>>;

/// Opens the recording at `path`, to be played [step by step](Replay::step): see [`Peer::bind_recorded`].
///
/// # Errors
/// The system's, or why the file is no recording that can be read.
pub fn replay(path: impl AsRef<Path>) -> Result<FileReplay, ReplayError<io::Error>> {
    Replay::new(BufReader::new(File::open(path).map_err(ReplayError::Source)?).bytes())
}
