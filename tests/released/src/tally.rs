//! Counts which releases took which roles, so that a run cannot pass by never trying a combination.

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::machines::Security;
use crate::release::Release;

pub const WITH_KEY: &str = "{} admits {} under a key";
pub const OPEN: &str = "{} admits {} with no key";
pub const TRUSTING: &str = "{} admits {} on a trusted transport";

pub fn admission(security: Security) -> &'static str {
    match security {
        Security::Key => WITH_KEY,
        Security::Open => OPEN,
        Security::TrustTransport => TRUSTING,
    }
}

/// Each thing counted is named by a sentence with a `{}` for each role.
#[derive(Default)]
pub struct Tally(RefCell<BTreeMap<(&'static str, Vec<Release>), u64>>);

impl Tally {
    pub fn count(&self, what: &'static str, roles: &[Release]) {
        assert_eq!(what.matches("{}").count(), roles.len());
        *self.0.borrow_mut().entry((what, roles.into())).or_default() += 1;
    }

    /// How often each of these happened, for every way to fill its roles that uses both releases.
    pub fn of(&self, required: &[&'static str]) -> Vec<(u64, String)> {
        let mut counts = Vec::new();
        for &what in required {
            let roles = what.matches("{}").count();
            for bits in 1..(1 << roles) - 1 {
                let cast: Vec<_> = (0..roles).map(|role| Release::BOTH[bits >> role & 1]).collect();
                let sentence =
                    cast.iter().fold(what.to_owned(), |text, it| text.replacen("{}", &it.to_string(), 1));
                counts.push((self.0.borrow().get(&(what, cast)).copied().unwrap_or(0), sentence));
            }
        }
        counts
    }
}
