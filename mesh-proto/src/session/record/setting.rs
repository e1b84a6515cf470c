//! What a recorded session was built from, as one entry for each setting, so that later releases can add more.

use core::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::{DeviceId, Instant, Limit, PeerId, PublicIdentity, Secret, Security};
use crate::ledger::{HostPreference, Rules};
use crate::liveness::Timing;
use crate::membership::Screening;
use crate::motion::Viewing;
use crate::recorder::{Class, Recorder};
use crate::session::settings::Settings;

/// A setting is recorded as its place in this list and its fields. So add variants only at the end, and change none.
#[derive(Serialize, Deserialize)]
pub(super) enum Setting {
    /// This one comes last.
    Start {
        seed: [u8; 32],
        now: Instant,
        id: PeerId,
    },
    Application([u8; 8]),
    Key([u8; 32]),
    Open,
    TrustTransport,
    Limit(Limit, u32),
    Timing(Timing),
    Rules(Rules, Option<Duration>),
    Screening(Screening),
    HostPreference(HostPreference),
    Device(Option<DeviceId>),
    Viewing(Viewing),
    MaxRate(Option<u32>),
    Listed(bool),
    /// The private key is never recorded. In its place, each X25519 that it takes part in has its result.
    Identity(PublicIdentity),
}

pub(super) fn write_all(
    recorder: &mut Recorder<'_>,
    settings: &Settings,
    (seed, id): (&Secret, PeerId),
    now: Instant,
) {
    // Every field is named, so that a new one does not compile until it is recorded.
    let &Settings {
        application,
        ref security,
        #[cfg(feature = "identity")]
        ref identity,
        limits,
        timing,
        rules,
        screening,
        host_preference,
        device,
        viewing,
        max_rate,
        listed,
    } = settings;
    let mut write = |setting: Setting| recorder.write(Class::SETTING, &setting);
    write(Setting::Application(application));
    write(match security {
        Security::Key(key) => Setting::Key(key.to_bytes()),
        Security::Open => Setting::Open,
        Security::TrustTransport => Setting::TrustTransport,
    });
    #[cfg(feature = "identity")]
    identity.iter().for_each(|identity| write(Setting::Identity(identity.public())));
    Limit::ALL.iter().for_each(|&limit| write(Setting::Limit(limit, limits.get(limit))));
    write(Setting::Timing(timing));
    write(Setting::Rules(rules, rules.branch_after));
    write(Setting::Screening(screening));
    write(Setting::HostPreference(host_preference));
    write(Setting::Device(device));
    write(Setting::Viewing(viewing));
    write(Setting::MaxRate(max_rate));
    write(Setting::Listed(listed));
    write(Setting::Start { seed: seed.0, now, id });
}

#[cfg(feature = "alloc")]
impl Setting {
    /// `None` if this build lacks the setting's feature.
    pub fn apply(self, settings: &mut Settings) -> Option<()> {
        match self {
            Setting::Start { .. } => {}
            Setting::Application(application) => settings.application = application,
            Setting::Key(bytes) => settings.security = Security::Key(crate::base::Key::from_bytes(bytes)),
            Setting::Open => settings.security = Security::Open,
            Setting::TrustTransport => settings.security = Security::TrustTransport,
            Setting::Limit(limit, value) => settings.limits.set(limit, value),
            Setting::Timing(timing) => settings.timing = timing,
            Setting::Rules(rules, branch_after) => settings.rules = Rules { branch_after, ..rules },
            Setting::Screening(screening) => settings.screening = screening,
            Setting::HostPreference(preference) => settings.host_preference = preference,
            Setting::Device(device) => settings.device = device,
            Setting::Viewing(viewing) => settings.viewing = viewing,
            Setting::MaxRate(max_rate) => settings.max_rate = max_rate,
            Setting::Listed(listed) => settings.listed = listed,
            #[cfg(feature = "identity")]
            Setting::Identity(public) => {
                settings.identity = Some(crate::base::Identity::without_secret(public))
            }
            #[cfg(not(feature = "identity"))]
            Setting::Identity(_) => return None,
        }
        Some(())
    }
}
