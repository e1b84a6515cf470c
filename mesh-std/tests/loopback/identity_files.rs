//! The file that holds an identity.

use std::{fs, thread};

use mesh_std::{Identity, load_or_create_identity};

/// Format 1. The keys are the first of RFC 7748, section 6.1.
const PINNED: &str = "mesh-identity 1
secret 77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a
public 8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a
";

/// Loads a file of these bytes, which must be left as it was.
fn load(bytes: &[u8]) -> Result<Identity, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let loaded = load_or_create_identity(&file).map_err(|error| format!("{error:?}"));
    assert_eq!(fs::read(&file).unwrap(), bytes);
    loaded
}

#[test]
fn those_that_start_together_make_one_private_file_and_get_one_identity() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/folder/me");
    let all = thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(|| load_or_create_identity(&path))).map(|it| it.join().unwrap().unwrap())
    });
    assert!(all.iter().all(|it| *it == all[0]) && fs::read_dir(path.parent().unwrap()).unwrap().count() == 1);
    assert_ne!(load_or_create_identity(folder.path().join("another")).unwrap(), all[0]);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::PermissionsExt::mode(&fs::metadata(&path).unwrap().permissions()) & 0o777,
        0o600
    );
}

#[test]
fn a_file_that_an_editor_has_saved_again_gives_the_same_identity() {
    let identity = load(PINNED.as_bytes()).unwrap();
    assert!(PINNED.contains(&identity.public().to_string()));
    let variants = [
        format!("\u{feff}{}", PINNED.replace('\n', "\r\n")),
        PINNED.replace('\n', " \t\n\n"),
        PINNED.trim().to_uppercase(),
    ];
    variants.iter().for_each(|text| assert_eq!(load(text.as_bytes()), Ok(identity.clone())));
}

#[test]
fn a_file_that_cannot_be_used_is_a_named_error_and_stays_as_it_is() {
    for len in 0..PINNED.len() - 1 {
        assert_eq!(
            load(&PINNED.as_bytes()[..len]),
            Err(if len < 15 { "NotAnIdentity" } else { "Damaged" }.into())
        );
    }
    let utf16: Vec<u8> = format!("\u{feff}{PINNED}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, error) in [
        (PINNED.replace("6d0a", "6d0b").as_bytes(), "Damaged"),
        (PINNED.replace("f009", "f00a").as_bytes(), "Damaged"),
        (PINNED.repeat(2).as_bytes(), "Damaged"),
        (PINNED.replace(" 1\n", " 2\n").as_bytes(), "LaterFormat(2)"),
        (&utf16, "NotAnIdentity"),
        (&[0; 1 << 20], "NotAnIdentity"),
    ] {
        assert_eq!(load(bytes), Err(error.into()));
    }
    let folder = tempfile::tempdir().unwrap();
    assert!(matches!(load_or_create_identity(&folder), Err(mesh_std::IdentityFileError::Io(_))));
}
