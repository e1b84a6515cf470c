//! What all servers of one world must agree on. The first writes it down, and the others compare.

use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::public::ClusterFailure;
use super::record::{FORMAT, stored, unstored};
use crate::base::{Secret, Security, fingerprint};
use crate::world::{ClusterSettings, ServerSettings};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Charter {
    /// When the world's time began, in microseconds of Unix time.
    pub founded: u64,
    /// What the keys between servers, and between pairs of clients, are derived from.
    pub secret: [u8; 32],
    settings: Vec<(String, u64)>,
}

/// Our own settings, each by its name.
#[derive(Clone)]
pub(super) struct Terms(Vec<(&'static str, u64)>);

impl Terms {
    pub fn of(settings: &ServerSettings, cluster: &ClusterSettings) -> Terms {
        let limits = settings.fitted();
        let security = match &settings.security {
            Security::Key(key) => u64::from_le_bytes(Secret::derive(&key.0, &[b"charter"])),
            Security::Open => 1,
            Security::TrustTransport => 2,
        };
        #[cfg(feature = "identity")]
        let identity = settings.identity.as_ref().map(|it| it.public().to_bytes());
        #[cfg(not(feature = "identity"))]
        let identity = None::<[u8; 32]>;
        Terms(alloc::vec![
            ("application", u64::from_le_bytes(settings.application)),
            ("security", security),
            ("identity", identity.map_or(0, |it| u64::from_le_bytes(fingerprint(&it)))),
            ("zone_size", cluster.zone_size.to_bits().into()),
            ("view_radius", settings.view_radius.to_bits().into()),
            ("custom_rule", settings.custom_rule.into()),
            ("members", limits.members.into()),
            ("entities", limits.entities.into()),
            ("groups", limits.groups.into()),
            ("channels", limits.channels.into()),
            ("datagram_bytes", limits.datagram_bytes.into()),
            ("message_bytes", limits.message_bytes.into()),
            ("profile_bytes", limits.profile_bytes.into()),
            ("spawn_bytes", limits.spawn_bytes.into()),
            ("components", limits.components.into()),
            ("component_bytes", limits.component_bytes.into()),
            ("transients", limits.transients.into()),
            ("transient_bytes", limits.transient_bytes.into()),
            ("attachments", limits.attachments.into()),
        ])
    }

    /// The charter of a new world, as it is stored.
    pub fn found(&self, founded: u64, secret: [u8; 32]) -> Vec<u8> {
        let settings = self.0.iter().map(|&(name, value)| (name.into(), value)).collect();
        stored(&Charter { founded, secret, settings })
    }

    /// Reads a world's charter, if we can serve under it.
    pub fn accept(&self, bytes: &[u8]) -> Result<Charter, ClusterFailure> {
        let charter: Charter = unstored(bytes).ok_or(match bytes.first() {
            Some(&format) if format != FORMAT => ClusterFailure::LaterFormat(format),
            _ => ClusterFailure::Damaged,
        })?;
        let differs = |&&(name, ours): &&(&str, u64)| {
            charter.settings.iter().any(|(theirs, value)| theirs == name && *value != ours)
        };
        match self.0.iter().find(differs) {
            Some(&(name, _)) => Err(ClusterFailure::Differs(name)),
            None => Ok(charter),
        }
    }
}
