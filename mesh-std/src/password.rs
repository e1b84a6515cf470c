//! Keys that people can remember.

use argon2::{Algorithm, Argon2, Params, Version};
use mesh_proto::Key;
use unicode_normalization::UnicodeNormalization;
use zeroize::Zeroizing;

/// Spelt out, because peers whose `argon2` crates had different defaults would never meet.
const COST: Params = match Params::new(19 * 1024, 2, 1, Some(32)) {
    Ok(params) => params,
    Err(_) => panic!("the cost is out of range"),
};

/// Stretches a password into a session key. This takes 19 MiB and some tens of milliseconds, so do
/// it once and outside the game loop.
///
/// The key is Argon2id, version 19, with 19,456 KiB, 2 passes and 1 lane, salted with `mesh key `
/// followed by `application`. The password is first brought to Unicode's form NFC, so it does not matter how a
/// keyboard spells an accent. Whoever records a handshake can try passwords offline at that cost
/// each, so a short password only keeps out the casual.
///
/// # Panics
/// If the memory cannot be had, or either text is 4 GiB long.
pub fn key_from_password(application: &str, password: &str) -> Key {
    let salt = format!("mesh key {application}");
    // Growing would leave copies behind. No text more than trebles.
    let mut composed = Zeroizing::new(String::with_capacity(3 * password.len()));
    composed.extend(password.nfc());
    let mut key = Zeroizing::new([0; 32]);
    Argon2::new(Algorithm::Argon2id, Version::V0x13, COST)
        .hash_password_into(composed.as_bytes(), salt.as_bytes(), &mut *key)
        .expect("Argon2id refused its input");
    Key::from_bytes(*key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_accent_may_be_spelt_either_way_and_the_composed_one_is_hashed() {
        let mut expected = [0; 32];
        let argon = Argon2::new(Algorithm::Argon2id, Version::V0x13, COST);
        argon.hash_password_into("caf\u{e9}".as_bytes(), b"mesh key karts/3", &mut expected).unwrap();
        assert_eq!(key_from_password("karts/3", "cafe\u{301}"), Key::from_bytes(expected));
    }

    /// The expected bytes come from Argon2's reference implementation.
    #[test]
    fn the_derivation_is_the_documented_one() {
        let hex = "7f9a4c699fae111518fbec4d2dd90bd824a41037a5d9b9c679720fdc186d0ed5";
        let expected = std::array::from_fn(|at| u8::from_str_radix(&hex[2 * at..][..2], 16).unwrap());
        assert_eq!(key_from_password("karts/3", "correct horse"), Key::from_bytes(expected));
    }
}
