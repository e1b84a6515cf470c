//! A session's memory, under any limits.

use core::mem::MaybeUninit;
use std::boxed::Box;

use proptest::prelude::*;

use super::{Session, Settings};
use crate::base::tests::{any_limits, seeded};
use crate::base::{Arena, Error, Instant, Security, Seed};

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn the_stated_memory_suffices_at_any_alignment_and_all_of_it_is_used(
        limits in any_limits(),
        offset in 0..8usize,
    ) {
        let settings = Settings { limits, ..Settings::new("test", Security::Open) };
        let (needed, seed) = (Session::memory(&limits), || Seed::from_bytes([1; 32]));
        let mut block: Box<[MaybeUninit<u8>]> = Box::new_uninit_slice(offset + needed);
        let memory = &mut block[offset..];

        let short = Session::new_in(&mut memory[1..], &settings, seed(), Instant::ZERO).err();
        assert_eq!(short, Some(Error::MemoryTooSmall { needed }));

        let padding = memory.as_ptr().align_offset(Arena::SLACK);
        let mut arena = Arena::new(memory, needed).unwrap();
        let mut session = Session::build(&mut arena, &settings, seed(), Instant::ZERO).unwrap();
        assert!(matches!(arena, Arena::Borrowed(rest) if padding + rest.len() == Arena::SLACK));
        session.found().unwrap();
        assert_eq!(session.members().count(), 1);
    }
}
