//! Who is who, and who may come.

use crate::base::{Error, Limit, PeerId, PublicIdentity};
use crate::consensus::WriteId;
use crate::ledger::{Ledger, Op, Standing};
use crate::session::Session;

impl<'m> Session<'m> {
    /// The identity of this peer, of a member, or of a joiner that the game is asked about. `None` without identities.
    pub fn identity_of(&self, peer: PeerId) -> Option<PublicIdentity> {
        let seated = self.ledger().and_then(|ledger| ledger.identity(ledger.roster.slot(peer)?));
        seated.or_else(|| self.engine.router.identity_of(peer))
    }

    /// Has each later [`join`](Self::join), `join_room` or `quick_match` go only to a host of this identity, or to a successor
    /// that it names meanwhile. Any other is not sent the profile or the request's data, and the join fails with
    /// [`WrongIdentity`](crate::JoinFailure::WrongIdentity). `None` takes any host again.
    ///
    /// # Errors
    /// [`Error::NoCapacity`] if this peer has no identity.
    pub fn insist_on(&mut self, host: Option<PublicIdentity>) -> Result<(), Error> {
        record!(self, InsistOn { host });
        self.engine.state.trust_mut().ok_or(Error::NoCapacity { limit: Limit::Identities })?.insist_on(host);
        Ok(())
    }

    fn require_list(&self) -> Result<&Ledger<'m>, Error> {
        self.require_host()?;
        self.limits().require(Limit::Identities)?;
        self.require_member()
    }

    /// As host: bans a member's identity. Whoever is host once that is confirmed removes the member, which gets `reason` as
    /// from [`kick_with`](Self::kick_with).
    ///
    /// # Errors
    /// Those of `kick_with` and of [`set_standing`](Self::set_standing).
    pub fn ban(&mut self, member: PeerId, reason: &[u8]) -> Result<WriteId, Error> {
        record!(self, Ban { member, reason });
        let (ledger, slot) = (self.require_list()?, self.kickable(member, reason)?);
        let write =
            self.propose_standing(ledger.identity(slot).ok_or(Error::UnknownPeer)?, Some(Standing::Banned))?;
        self.send_reason(slot, reason);
        Ok(write)
    }

    /// As host: bans or invites an identity, whether it is here or not; or with `None` takes it off the list.
    ///
    /// # Errors
    /// [`Error::NotInSession`] or [`Error::NotHost`]; [`Error::NoCapacity`] without identities; [`Error::OutOfRange`] for a
    /// ban of this peer's own; or [`Error::Full`] if the list holds [`Limits::identities`](crate::Limits::identities) others, or
    /// too many writes are unresolved.
    pub fn set_standing(
        &mut self,
        identity: PublicIdentity,
        standing: Option<Standing>,
    ) -> Result<WriteId, Error> {
        record!(self, SetStanding { identity, standing });
        self.propose_standing(identity, standing)
    }

    fn propose_standing(
        &mut self,
        identity: PublicIdentity,
        standing: Option<Standing>,
    ) -> Result<WriteId, Error> {
        let ledger = self.require_list()?;
        if standing == Some(Standing::Banned) && self.identity_of(self.id()) == Some(identity) {
            return Err(Error::OutOfRange);
        }
        if standing.is_some() && !self.will_be_listed(&identity, self.consensus().unresolved()) {
            let pending = self.consensus().proposals().iter().enumerate();
            let growth = pending.map(|(at, (_, op))| match op {
                Op::List(it, standing) => {
                    isize::from(standing.is_some()) - isize::from(self.will_be_listed(&it, at))
                }
                _ => 0,
            });
            if self.standings().count().saturating_add_signed(growth.sum()) >= ledger.limits.identities.into()
            {
                return Err(Error::Full);
            }
        }
        let write = self.propose(&Op::List(identity, standing))?;
        self.engine.state.trust_mut().into_iter().for_each(|trust| trust.drop_carried(&identity));
        Ok(write)
    }

    /// Whether an identity has a row once the first `count` of our unresolved writes have been applied.
    fn will_be_listed(&self, identity: &PublicIdentity, count: usize) -> bool {
        let said = self.consensus().proposals().iter().take(count).filter_map(|(_, op)| match op {
            Op::List(it, standing) if it == *identity => Some(standing),
            _ => None,
        });
        said.last().unwrap_or_else(|| self.standing(*identity)).is_some()
    }

    /// What the session's list says of an identity.
    pub fn standing(&self, identity: PublicIdentity) -> Option<Standing> {
        self.ledger()?.standing(&identity)
    }

    /// The whole list. A game that wants its bans to outlast the session stores these.
    pub fn standings(&self) -> impl Iterator<Item = (PublicIdentity, Standing)> {
        let rows =
            self.ledger().and_then(Ledger::register).into_iter().flat_map(|register| register.listed());
        rows.filter_map(|row| Some((row.identity, row.standing?)))
    }

    /// As host: lets in only the [invited](Standing::Invited), or anyone again. Members stay, and can come back as to a
    /// [closed](Self::set_closed) session.
    ///
    /// # Errors
    /// [`Error::NotInSession`], [`Error::NotHost`] or [`Error::Full`]; or [`Error::NoCapacity`] without identities.
    pub fn set_invite_only(&mut self, is_on: bool) -> Result<WriteId, Error> {
        record!(self, SetInviteOnly { is_on });
        self.require_list()?;
        self.propose(&Op::InviteOnly(is_on))
    }

    /// Whether only the invited may join.
    pub fn is_invite_only(&self) -> bool {
        self.ledger().is_some_and(Ledger::is_invite_only)
    }
}
