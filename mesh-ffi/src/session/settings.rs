//! What a session is built from.

use mesh_proto::{DeviceId, HostPreference, Limits, Rules, Screening, Settings, Timing, Viewing};

use crate::boundary::{Arg, Result, read_optional, read_with_pointers};
use crate::{MeshBytes, MeshLimits, MeshRules, MeshSecurity, MeshTiming, MeshViewing};

/// When the host's game is asked about a joiner.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshScreening {
    /// Never: whoever has the key and reaches every member is admitted.
    Automatic = 0,
    /// On its request, before it learns who the members are.
    OnRequest = 1,
    /// Once it has reached every member.
    OnceVerified = 2,
    /// At both points.
    Twice = 3,
}

c_enum!(MeshScreening = Screening { Automatic, OnRequest, OnceVerified, Twice });

/// A member's place in the line of succession.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshHostPreference {
    /// Succeeds in order of admission.
    Normal = 0,
    /// Succeeds before all others. It does not unseat a host that is working.
    Prefer = 1,
    /// Hosts only while no other member can, and hands over as soon as one can.
    Never = 2,
}

c_enum!(MeshHostPreference = HostPreference { Normal, Prefer, Never });

/// What a session is built from. Set `application`, and `security` or `key`; elsewhere zero or null is the
/// default.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshSettings {
    /// `sizeof(MeshSettings)`.
    pub size: u32,
    /// How links are protected.
    pub security: MeshSecurity,
    /// Peers only meet if they give the same text, so put a version of the game's own protocol in it.
    pub application: MeshBytes,
    /// With `MESH_SECURITY_KEY`, the 32 random bytes that everyone shares. Otherwise empty.
    pub key: MeshBytes,
    /// Whatever sets this device apart, such as an account. With it, a rebooted device takes back its
    /// seat, profile and entities.
    pub device: MeshBytes,
    /// Capacities.
    pub limits: *const MeshLimits,
    /// How patient to be with silence.
    pub timing: *const MeshTiming,
    /// The rules of a session that this peer founds. A joiner takes the session's.
    pub rules: *const MeshRules,
    /// How other members' entities are shown.
    pub viewing: *const MeshViewing,
    /// When the game is asked about joiners, while this peer is host.
    pub screening: MeshScreening,
    /// This peer's place in the line of succession.
    pub host_preference: MeshHostPreference,
    /// The most bytes a second of messages and motion to each member: 1,000 or more, or 0 for no cap.
    pub max_rate: u32,
    /// Whether to answer searches, which shows anyone there the session's size and its host's profile.
    pub listed: bool,
    /// The 32 random bytes that this device keeps as its identity, or empty. With one, every link proves an identity at
    /// both ends and is sealed. All peers must choose alike, and `identities` must be at least 1.
    pub identity: MeshBytes,
}

record!(MeshSettings (first_size = core::mem::offset_of!(MeshSettings, identity)) {
    security,
    application,
    key,
    device,
    limits,
    timing,
    rules,
    viewing,
    screening,
    host_preference,
    max_rate,
    listed,
    identity,
});

impl MeshSettings {
    pub(crate) fn at(place: Arg<*const MeshSettings>) -> Result<Settings> {
        let record = read_with_pointers(place)?;
        let given = record.raw();
        let mut settings =
            Settings::new(field!(record.application).text()?, given.security.with(field!(record.key))?);
        settings.device = Some(field!(record.device).get()?).filter(|it| !it.is_empty()).map(DeviceId::new);
        settings.limits = MeshLimits::at(field!(record.limits), Limits::DEFAULT)?;
        settings.timing = MeshTiming::at(field!(record.timing), Timing::DEFAULT)?;
        settings.rules = read_optional(field!(record.rules))?.map_or(Rules::DEFAULT, Into::into);
        settings.viewing = read_optional(field!(record.viewing))?.map_or(Viewing::DEFAULT, Into::into);
        settings.screening = given.screening.into();
        settings.host_preference = given.host_preference.into();
        settings.max_rate = Some(given.max_rate).filter(|&rate| rate > 0);
        settings.listed = given.listed;
        #[cfg(feature = "identity")]
        {
            settings.identity = crate::identity_from(field!(record.identity))?;
        }
        #[cfg(not(feature = "identity"))]
        crate::refuse_identity(field!(record.identity))?;
        Ok(settings)
    }
}
