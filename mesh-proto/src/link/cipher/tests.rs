//! The two libraries are interchangeable on the wire.

use std::vec::Vec;

use super::{portable, ring};
use crate::wire::HEADER;

#[test]
fn both_libraries_seal_every_length_alike_and_refuse_a_changed_bit() {
    for len in 0..=1200usize {
        let (key, nonce, header) = ([len as u8; 32], [(len >> 3) as u8; 12], [len as u8; HEADER]);
        let plain: Vec<u8> = (0..len).map(|at| (at * 7 + len) as u8).collect();
        let (mut sealed, mut by_ring) = (plain.clone(), plain.clone());

        let tag = portable::seal(&key, nonce, &header, &mut sealed).unwrap();
        assert_eq!((ring::seal(&key, nonce, &header, &mut by_ring), &by_ring), (Some(tag), &sealed));

        let forged = (u128::from_le_bytes(tag) ^ 1 << (len % 128)).to_le_bytes();
        for open in [portable::open, ring::open] {
            assert_eq!(open(&key, nonce, &header, &mut sealed.clone(), forged), None);
            let mut text = sealed.clone();
            assert_eq!((open(&key, nonce, &header, &mut text, tag), &text), (Some(()), &plain));
        }
    }
}
