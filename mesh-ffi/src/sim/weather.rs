//! How links and players' own networks behave.

use mesh_sim::{Access, Weather};

use super::simulation::{find, run, within_a_year};
use crate::boundary::{Result, read, read_optional};
use crate::{MeshBytes, MeshDuration, MeshNode, MeshSim, MeshStatus};

/// The conditions on a link. Zero is perfect in each field.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshWeather {
    /// `sizeof(MeshWeather)`.
    pub size: u32,
    /// What the queue of the bottleneck holds.
    pub queue_bytes: u32,
    /// The rate of the narrowest hop, counting IP and UDP headers; 0 for no bottleneck.
    pub bits_per_second: u64,
    /// The least time that a datagram takes.
    pub delay: MeshDuration,
    /// Up to this much is added at random, which also reorders datagrams.
    pub jitter: MeshDuration,
    /// The share of datagrams that is lost, from 0 to 1.
    pub loss: f64,
    /// The mean number of datagrams lost in a row; 1 or less for independent losses.
    pub burst: f64,
    /// The share that arrives twice.
    pub duplication: f64,
    /// The share that is held back, by up to 300 ms.
    pub reordering: f64,
}

record!(MeshWeather { queue_bytes, bits_per_second, delay, jitter, loss, burst, duplication, reordering });

impl MeshWeather {
    fn checked(self) -> Result<Weather> {
        let shares = [self.loss, self.duplication, self.reordering];
        if !(self.burst.is_finite() && shares.iter().all(|share| (0.0..=1.0).contains(share))) {
            return Err(MeshStatus::OutOfRange);
        }
        let weather = Weather::delay(within_a_year(self.delay)?).jitter(within_a_year(self.jitter)?);
        let weather = weather
            .loss(self.loss)
            .burst(self.burst)
            .duplication(self.duplication)
            .reordering(self.reordering);
        Ok(match self.bits_per_second {
            0 => weather,
            rate => weather.bottleneck(rate, self.queue_bytes as usize),
        })
    }
}

/// Sets the conditions on every link that has none of its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_set_weather(sim: *mut MeshSim, weather: *const MeshWeather) -> MeshStatus {
    arguments!(sim, weather);
    run(sim, |it| read(weather)?.checked().map(|weather| it.set_weather(weather)))
}

/// Sets the conditions on one link, in one direction; null returns it to the general ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_set_link_weather(
    sim: *mut MeshSim,
    from: MeshNode,
    to: MeshNode,
    weather: *const MeshWeather,
) -> MeshStatus {
    arguments!(sim, weather);
    run(sim, |it| {
        let weather = read_optional(weather)?.map(MeshWeather::checked).transpose()?;
        it.set_link_weather(find(it, from)?, find(it, to)?, weather);
        Ok(())
    })
}

/// Puts a node on a kind of network that all of its links share: `wired`, `wifi`, `mobile`, `satellite` or
/// `congested-home`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_sim_set_access_named(
    sim: *mut MeshSim,
    node: MeshNode,
    name: MeshBytes,
) -> MeshStatus {
    arguments!(sim, name);
    run(sim, |it| {
        it.set_access(find(it, node)?, Access::named(name.text()?).ok_or(MeshStatus::OutOfRange)?);
        Ok(())
    })
}
