//! G13: who each peer is, and which bans a member has known.

use std::collections::BTreeSet;

use mesh_proto::{PeerId, PublicIdentity, Session, Standing};
use rustc_hash::FxHashMap;

#[derive(Clone, Debug, Default)]
pub(crate) struct Identities {
    truth: FxHashMap<PeerId, PublicIdentity>,
    /// The bans that each member's list has held, in its present membership.
    known_bans: FxHashMap<PeerId, BTreeSet<PublicIdentity>>,
}

fn bans(session: &Session<'_>) -> impl Iterator<Item = PublicIdentity> {
    session.standings().filter(|&(_, standing)| standing == Standing::Banned).map(|(identity, _)| identity)
}

impl Identities {
    pub fn on_start(&mut self, session: &Session<'_>) {
        self.truth.extend(session.identity_of(session.id()).map(|identity| (session.id(), identity)));
    }

    /// Looks at a session whose hidden state has changed.
    pub fn observe(&mut self, session: &Session<'_>) -> Result<(), String> {
        if !self.truth.contains_key(&session.id()) {
            return Ok(());
        }
        let known = self.known_bans.entry(session.id()).or_default();
        if session.slot().is_some() {
            known.extend(bans(session))
        } else {
            known.clear()
        }
        let mistaken =
            session.members().find(|it| session.identity_of(it.id).as_ref() != self.truth.get(&it.id));
        mistaken.map_or(Ok(()), |member| Err(format!("{} is known by another identity", member.id)))
    }

    pub fn on_admitting(&self, host: &Session<'_>, joiner: PeerId) -> Result<(), String> {
        let is_banned =
            self.truth.get(&joiner).is_some_and(|&it| host.standing(it) == Some(Standing::Banned));
        if is_banned { Err(format!("{joiner} is admitted although it is banned")) } else { Ok(()) }
    }

    /// No banned identity has a seat, unless it is alone. With `keeps_bans`, which says that no game lifts any, none has been forgotten.
    pub fn check_at_rest(&self, session: &Session<'_>, keeps_bans: bool) -> Result<(), String> {
        let now: BTreeSet<_> = bans(session).collect();
        if let Some(member) =
            session.members().find(|it| self.truth.get(&it.id).is_some_and(|it| now.contains(it)))
            && session.members().count() > 1
        {
            return Err(format!("{} is banned and has a seat", member.id));
        }
        let forgotten = self
            .known_bans
            .get(&session.id())
            .filter(|_| keeps_bans)
            .and_then(|it| it.difference(&now).next());
        forgotten.map_or(Ok(()), |identity| Err(format!("the ban of {identity} is forgotten")))
    }
}
