//! What the harness can be asked to do.

/// One of the names in the harness's `contestants/mod.rs`.
pub type Contestant = &'static str;

/// The size of a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scene {
    pub members: u8,
    pub entities: u16,
}

impl Scene {
    /// The default limits, filled.
    pub const FULL: Scene = Scene::of(16);
    pub const CROWDED: Scene = Scene { entities: 10 * Scene::FULL.entities, ..Scene::FULL };

    /// With 16 entities for each member.
    pub const fn of(members: u8) -> Scene {
        Scene { members, entities: 16 * members as u16 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Job {
    Cost { contestant: Contestant, per_tick: u32 },
    Overhead(Contestant),
    Latency { contestant: Contestant, loss_percent: u32 },
    Bulk(Contestant),
    Frame(Scene),
    IdleCommands(Scene),
    IdleEvents(Scene),
}

impl Job {
    /// How many timings the fastest is taken from; `None` if the job measures no CPU.
    pub fn repeats(self) -> Option<u32> {
        match self {
            Job::Cost { .. } => Some(100),
            Job::Frame(_) => Some(20),
            Job::IdleCommands(_) | Job::IdleEvents(_) => Some(3),
            Job::Overhead(_) | Job::Latency { .. } | Job::Bulk(_) => None,
        }
    }

    /// The session whose tape the job replays.
    pub fn scene(self) -> Option<Scene> {
        match self {
            Job::Frame(scene) | Job::IdleCommands(scene) | Job::IdleEvents(scene) => Some(scene),
            Job::Cost { .. } | Job::Overhead(_) | Job::Latency { .. } | Job::Bulk(_) => None,
        }
    }

    /// The harness's arguments, up to the tape and the repeats.
    pub fn words(self) -> Vec<String> {
        match self {
            Job::Cost { contestant, per_tick } => {
                vec!["cost".into(), contestant.into(), per_tick.to_string()]
            }
            Job::Overhead(contestant) => vec!["overhead".into(), contestant.into()],
            Job::Latency { contestant, loss_percent } => {
                vec!["latency".into(), contestant.into(), loss_percent.to_string()]
            }
            Job::Bulk(contestant) => vec!["bulk".into(), contestant.into()],
            Job::Frame(_) => vec!["frame".into()],
            Job::IdleCommands(_) => vec!["idle-commands".into()],
            Job::IdleEvents(_) => vec!["idle-events".into()],
        }
    }
}
