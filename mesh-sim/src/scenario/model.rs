//! A whole run as plain data.

use std::fmt;
use std::time::Duration;

use mesh_proto::{OnSplit, Pacing, Screening, Settings};

use super::medium::SharedMedium;
use crate::net::{Access, DelayTrace, Weather};
use crate::start::Start;

/// The most nodes that a scenario can have, and the most seats.
pub(super) const MAX_NODES: u8 = 64;

/// How links are protected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SecurityMode {
    /// With a shared key.
    #[default]
    Key,
    /// Sealed, with no key.
    Open,
    /// Not sealed. This runs about twice as fast, and no outsider sends anything.
    TrustTransport,
}

/// Whom a step concerns. A role that nobody has at the time makes the step do nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Who {
    /// The node with this number, modulo the number of nodes.
    Node(u8),
    /// The first node that is host.
    Host,
    /// The node that last took a turn.
    TokenHolder,
    /// The first running node that claims the host role.
    Claimant,
    /// The first running node that has promised a claimant its term.
    Promiser,
    /// The first running node, other than a host, that holds a change of roster and has not applied it.
    RosterHolder,
    /// The first running node that is part of the way through fetching a snapshot.
    Fetcher,
    /// The first running node that is joining a session, or merging into another branch.
    Joiner,
    /// The node that the last [`Action::Await`] found, whatever it has done since.
    Awaited,
}

/// The nodes on one side of a partition.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Side(pub(super) u64);

impl Side {
    /// The nodes with these numbers. A number that no scenario reaches, 64 or more, is left out.
    pub fn of(nodes: impl IntoIterator<Item = u8>) -> Side {
        Side(nodes.into_iter().fold(0, |bits, node| bits | 1u64.checked_shl(node.into()).unwrap_or(0)))
    }

    /// Their numbers, in order.
    pub fn nodes(self) -> impl Iterator<Item = u8> {
        (0..MAX_NODES).filter(move |node| self.0 >> node & 1 == 1)
    }
}

impl fmt::Debug for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.nodes()).finish()
    }
}

/// Something that happens.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Action {
    /// The conditions on every link change.
    Weather(Weather),
    /// Everything between the two is lost.
    Cut(Who, Who),
    /// Everything from the first to the second is lost.
    CutOneWay(Who, Who),
    /// One node is parted from all others.
    Isolate(Who),
    /// These nodes are parted from all others.
    Partition(Side),
    /// Every cut and partition ends.
    Heal,
    /// A node is switched off without a word.
    Crash(Who),
    /// A node starts afresh, and comes back in.
    Reboot(Who),
    /// A node's process is frozen.
    Stall(Who, Duration),
    /// A node's game reads no events.
    StallReader(Who, Duration),
    /// A node says that it will be away, and is frozen a moment later.
    Away(Who, Duration),
    /// A node gets a new address; under [`Start::Room`], its router gives it one.
    ChangeAddress(Who),
    /// A new node is switched on, and comes in; or an idle one, if there is any.
    Join,
    /// A node leaves.
    Leave(Who),
    /// The host kicks a node.
    Kick(Who),
    /// The host hands over to a node.
    HandOver(Who),
    /// An outsider sends replayed, altered and random datagrams.
    Harass,
    /// A node does the game's own action of this number: see [`Game::act`](crate::Game::act).
    Act(Who, u32),
    /// Time passes until some node has this role, or for this long. That node is then [`Who::Awaited`].
    Await(Who, Duration),
    /// A node that is parted from the rest goes back to them, and any other goes into the latest partition.
    Cross(Who),
    /// All that a node has sent, and that has not arrived yet, is lost.
    LoseSent(Who),
    /// A node is no longer frozen, and says that its absence is over.
    Back(Who),
    /// The host closes the session to newcomers.
    Close,
    /// The host opens it again.
    Open,
    /// One node, or every one that there is, is put on this network. When the faults end, only its path's size is left.
    Network(Option<Who>, Access),
    /// A node's delay follows the scenario's [`trace`](Scenario::trace), until the faults end.
    Replay(Who),
    /// A node no longer hears broadcasts. That outlasts the faults, except on a radio or under [`Start::Gather`].
    Deafen(Who),
    /// The host bans a member, if nodes have identities.
    Ban(Who),
}

impl Action {
    /// The nodes that it names.
    pub(super) fn targets(mut self) -> [Option<Who>; 2] {
        self.targets_mut().map(|who| who.copied())
    }

    pub(super) fn targets_mut(&mut self) -> [Option<&mut Who>; 2] {
        use Action::*;
        match self {
            Cut(a, b) | CutOneWay(a, b) => [Some(a), Some(b)],
            Isolate(who) | Crash(who) | Reboot(who) | ChangeAddress(who) | Leave(who) | Kick(who)
            | HandOver(who) | Cross(who) | LoseSent(who) | Back(who) | Replay(who) | Deafen(who)
            | Ban(who) => [Some(who), None],
            Stall(who, _) | StallReader(who, _) | Away(who, _) | Await(who, _) | Act(who, _) => {
                [Some(who), None]
            }
            Network(who, _) => [who.as_mut(), None],
            Weather(_) | Partition(_) | Heal | Join | Harass | Close | Open => [None, None],
        }
    }
}

/// A wait, and then an action.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// The time since the step before.
    pub after: Duration,
    /// What happens then.
    pub action: Action,
}

impl Step {
    /// Waits for `after`, and then does `action`.
    pub const fn new(after: Duration, action: Action) -> Step {
        Step { after, action }
    }
}

/// The settings that a scenario was drawn for.
#[derive(Clone, Debug)]
pub(super) struct GivenSettings(pub Box<Settings>);

/// Settings cannot be compared, but they print all that decides a run.
impl PartialEq for GivenSettings {
    fn eq(&self, other: &GivenSettings) -> bool {
        format!("{self:?}") == format!("{other:?}")
    }
}

/// A whole run: nodes start, steps follow, and then every fault ends and all must converge.
///
/// [`Display`](std::fmt::Display) and [`FromStr`](std::str::FromStr) give it a text form, to be
/// saved, edited and replayed. Its words are the names of the fields and of the [`Action`]s:
///
/// ```text
/// mesh-scenario 1
/// nodes 5
/// pacing token
/// weather delay 25ms jitter 10ms loss 5%
///
/// after 500ms partition 0 1   # these two from the rest
/// after 2s    stall token-holder 800ms
/// after 0s    crash host
/// after 1s    network 3 mobile path-bytes 1000
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scenario {
    /// Decides ids, clocks, losses and the game's choices.
    pub seed: u64,
    /// How many nodes there are at first: 1 to 64.
    pub nodes: u8,
    /// The seats in [`Self::settings`]: 2 to 64. If `None`, there are 16, or one for each of the first nodes.
    pub seats: Option<u8>,
    /// The rows of the table in [`Self::settings`]: up to 8,192. If `None`, there are a few more than nodes.
    pub keys: Option<u16>,
    /// Whether [`Self::settings`] has a little of every capacity in [`Limits::GAME`](mesh_proto::Limits::GAME).
    pub game: bool,
    /// When the host is asked about joiners. Unless it is `Automatic`, the scenario answers in the game's place,
    /// and rejects one in eight until the faults end.
    pub screening: Screening,
    /// How they come together.
    pub start: Start,
    /// How links are protected.
    pub security: SecurityMode,
    /// Whether each node has an identity, which lasts through its reboots. Such nodes do not broadcast.
    pub identities: bool,
    /// Who may send updates, and when.
    pub pacing: Pacing,
    /// What the nodes broadcast on, if they do.
    pub medium: Option<SharedMedium>,
    /// What a side without a majority does.
    pub on_split: OnSplit,
    /// Whether a newcomer may join over a relay.
    pub join_over_relay: bool,
    /// Whether nodes have stable device ids.
    pub device_ids: bool,
    /// The longest datagram: 250 to 1,200 bytes.
    pub datagram_bytes: u16,
    /// When an unresponsive member loses its seat: one second or more.
    pub drop_after: Duration,
    /// How long a side with no majority waits before it branches, if not for `drop_after`.
    pub branch_after: Option<Duration>,
    /// The conditions at first. Only their delay is left when the faults end.
    pub weather: Weather,
    /// The recording that [`Action::Replay`] plays.
    pub trace: Option<DelayTrace>,
    /// What happens.
    pub steps: Vec<Step>,
    /// Whether every node has exactly the settings that the scenario is played with, apart from its own device id and identity.
    /// The fields above that are settings then only describe them: see [`Self::with_settings`].
    pub keeps_settings: bool,
    pub(super) given: Option<GivenSettings>,
}

impl Scenario {
    /// No step adds a node beyond this many.
    pub(super) fn node_limit(&self) -> u8 {
        self.nodes.max(self.seats.unwrap_or(0)).clamp(16, MAX_NODES)
    }
}

impl Default for Scenario {
    /// Four nodes, 25 ms apart, to which nothing happens.
    fn default() -> Scenario {
        Scenario {
            seed: 0,
            nodes: 4,
            seats: None,
            keys: None,
            game: false,
            screening: Screening::Automatic,
            start: Start::Join,
            security: SecurityMode::Key,
            pacing: Pacing::Free,
            identities: false,
            medium: None,
            on_split: OnSplit::Branch,
            join_over_relay: false,
            device_ids: false,
            datagram_bytes: 1200,
            drop_after: Duration::from_secs(10),
            branch_after: None,
            weather: Weather::delay(Duration::from_millis(25)),
            trace: None,
            steps: Vec::new(),
            keeps_settings: false,
            given: None,
        }
    }
}
