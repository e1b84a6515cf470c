//! The absences that a scenario has had members announce. G2's times wait for them where the others must.

use std::time::Duration;

use mesh_proto::PeerId;

/// How long after its return a member's word that it is back is taken to have overtaken its word that it is away.
const RETURN_SETTLES: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
struct Absence {
    member: PeerId,
    until: Duration,
    back_at: Option<Duration>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Absences(Vec<Absence>);

impl Absences {
    pub fn on_away(&mut self, member: PeerId, until: Duration) {
        self.0.push(Absence { member, until, back_at: None });
    }

    pub fn on_back(&mut self, member: PeerId, now: Duration) {
        self.0.iter_mut().filter(|it| it.member == member).for_each(|it| _ = it.back_at.get_or_insert(now));
    }

    /// Forgets each absence that has ended early, once `all_know` that its member is back.
    pub fn forget_returned(&mut self, now: Duration, all_know: impl Fn(PeerId) -> bool) {
        let is_over =
            |it: &Absence| it.back_at.is_some_and(|at| now >= at + RETURN_SETTLES) && all_know(it.member);
        self.0.retain(|it| !is_over(it));
    }

    /// Until when others may keep a member's seat for it.
    pub fn due_back(&self, member: PeerId) -> Option<Duration> {
        self.0.iter().filter(|it| it.member == member).map(|it| it.until).max()
    }

    pub fn last_due_back(&self) -> Duration {
        self.0.iter().map(|it| it.until).max().unwrap_or_default()
    }
}
