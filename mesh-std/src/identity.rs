//! The file in which a device keeps its identity.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::{error, fmt};

use mesh_proto::Identity;
use zeroize::Zeroizing;

const FORMAT: u32 = 1;
/// A sound file has 160 bytes.
const LONGEST: u64 = 4096;

/// Why an identity file cannot be used. The file is as it was.
#[derive(Debug)]
#[non_exhaustive]
pub enum IdentityFileError {
    /// It could not be read or made.
    Io(io::Error),
    /// It is not an identity file in UTF-8.
    NotAnIdentity,
    /// It is cut short, or its keys have been changed.
    Damaged,
    /// It has this version of the format, which only a later release reads.
    LaterFormat(u32),
}

impl fmt::Display for IdentityFileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            IdentityFileError::Io(error) => error.fmt(f),
            IdentityFileError::NotAnIdentity => {
                f.write_str("it is not UTF-8 text that starts with `mesh-identity`")
            }
            IdentityFileError::Damaged => f.write_str("it is damaged: a key is missing, or has been changed"),
            IdentityFileError::LaterFormat(version) => {
                write!(f, "it has format {version}, from a later release")
            }
        }
    }
}

impl error::Error for IdentityFileError {}

impl From<io::Error> for IdentityFileError {
    fn from(error: io::Error) -> Self {
        IdentityFileError::Io(error)
    }
}

/// The identity in the file at `path`. If there is no such file, this makes one with a new identity, and any folders that it
/// needs. On Unix only its owner can read it.
///
/// A file is never overwritten, and none is left half written. Processes that start together get the same identity.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("player.identity");
/// let mut settings = mesh_std::Settings::new("karts/3", mesh_std::Security::Open);
/// settings.identity = Some(mesh_std::load_or_create_identity(&path)?);
/// settings.limits.identities = 1024;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// See [`IdentityFileError`].
pub fn load_or_create_identity(path: impl AsRef<Path>) -> Result<Identity, IdentityFileError> {
    let path = path.as_ref();
    if !path.try_exists()? {
        create(path)?;
    }
    let mut bytes = Zeroizing::new(Vec::with_capacity(LONGEST as usize + 1));
    File::open(path)?.take(LONGEST).read_to_end(&mut bytes)?;
    parse(str::from_utf8(&bytes).map_err(|_| IdentityFileError::NotAnIdentity)?)
}

fn create(path: &Path) -> io::Result<()> {
    let mut secret = Zeroizing::new([0; 32]);
    getrandom::fill(&mut *secret)?;
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let (mut file, digits) =
        (tempfile::NamedTempFile::new_in(folder)?, Zeroizing::new(hex::encode(&secret[..])));
    let public = Identity::from_bytes(*secret).public();
    write!(file, "mesh-identity {FORMAT}\nsecret {}\npublic {public}\n", *digits)?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error),
        _ => Ok(()),
    }
}

/// The public key is there for people to copy, and shows any change to the secret.
fn parse(text: &str) -> Result<Identity, IdentityFileError> {
    let mut words = text.trim_start_matches('\u{feff}').split_whitespace();
    let mut field =
        |name: &str| words.next().filter(|word| word.eq_ignore_ascii_case(name)).and_then(|_| words.next());
    match field("mesh-identity").ok_or(IdentityFileError::NotAnIdentity)?.parse() {
        Ok(FORMAT) => {}
        Ok(later) if later > FORMAT => return Err(IdentityFileError::LaterFormat(later)),
        _ => return Err(IdentityFileError::Damaged),
    }
    let mut secret = Zeroizing::new([0; 32]);
    let identity = field("secret")
        .and_then(|digits| hex::decode_to_slice(digits, &mut *secret).ok())
        .map(|()| Identity::from_bytes(*secret));
    let public = field("public").and_then(|digits| digits.parse().ok());
    identity
        .filter(|it| Some(it.public()) == public && words.next().is_none())
        .ok_or(IdentityFileError::Damaged)
}
