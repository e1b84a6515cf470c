//! Which zones to give to whom, so that servers have about the same load and each has its zones together.

use alloc::vec::Vec;

use super::keys::ServerId;
use super::keys::Zone;

/// The most zones that are given at once by a server that goes on serving.
const MOST: usize = 16;

/// Another server that takes more.
pub(super) struct Taker {
    pub id: ServerId,
    pub load: u32,
    pub zones: Vec<Zone>,
}

fn centre(zones: impl ExactSizeIterator<Item = Zone>) -> Option<[f64; 3]> {
    let count = zones.len() as f64;
    let sum = zones.map(|zone| zone.0.map(f64::from)).reduce(|a, b| [0, 1, 2].map(|axis| a[axis] + b[axis]));
    sum.map(|sum| sum.map(|axis| axis / count))
}

fn distance(zone: Zone, from: Option<[f64; 3]>) -> f64 {
    let squared =
        |from: [f64; 3]| zone.0.iter().zip(from).map(|(&a, b)| (f64::from(a) - b) * (f64::from(a) - b)).sum();
    from.map_or(0.0, |from| libm::sqrt(squared(from)))
}

/// Plans what a server with `ours` gives away: all if it `is_draining`, and otherwise what it has above the mean.
///
/// A zone only goes where that narrows the gap, so a crowded one stays, and its server gives away the rest.
pub(super) fn gifts(
    mut ours: Vec<(Zone, u32)>,
    mut takers: Vec<Taker>,
    is_draining: bool,
) -> Vec<(Zone, ServerId)> {
    let mut load: u32 = ours.iter().map(|&(_, weight)| weight).sum();
    // A server with one crowded zone cannot share it, and must not make the rest seem lightly loaded.
    let peers: Vec<u32> =
        takers.iter().filter(|it| it.zones.len() > 1 || it.load <= load).map(|it| it.load).collect();
    let (mean, mut gifts) = ((load + peers.iter().sum::<u32>()) / (peers.len() as u32 + 1), Vec::new());
    while is_draining || (load > mean && gifts.len() < MOST) {
        let Some(taker) = takers.iter_mut().min_by_key(|it| (it.load, it.id)) else { break };
        let gap = load.saturating_sub(taker.load);
        let (here, there) = (centre(ours.iter().map(|&(zone, _)| zone)), centre(taker.zones.iter().copied()));
        let pull = |at: &usize| distance(ours[*at].0, here) - distance(ours[*at].0, there);
        let fitting =
            (0..ours.len()).filter(|&at| is_draining || (gap > load / 8 && ours[at].1 <= gap * 2 / 3));
        let Some(best) = fitting.max_by(|a, b| pull(a).total_cmp(&pull(b))) else { break };
        let (zone, weight) = ours.swap_remove(best);
        (load, taker.load) = (load - weight, taker.load + weight);
        taker.zones.push(zone);
        gifts.push((zone, taker.id));
    }
    gifts
}

#[cfg(test)]
mod tests {
    use alloc::vec;

    use super::*;

    fn row(weights: &[u32]) -> Vec<(Zone, u32)> {
        (0..).zip(weights).map(|(x, &weight)| (Zone([x, 0, 0]), weight)).collect()
    }

    fn taker(number: u8, load: u32, zones: &[i32]) -> Taker {
        Taker {
            id: ServerId::from_random([number; 8]),
            load,
            zones: zones.iter().map(|&x| Zone([x, 0, 0])).collect(),
        }
    }

    fn given(weights: &[u32], takers: Vec<Taker>, is_draining: bool) -> Vec<i32> {
        gifts(row(weights), takers, is_draining).into_iter().map(|(zone, _)| zone.0[0]).collect()
    }

    #[test]
    fn a_server_gives_its_surplus_from_the_side_that_faces_the_taker() {
        assert_eq!(given(&[10; 6], vec![taker(1, 20, &[-2, -1])], false), [0, 1]);
        assert_eq!(given(&[10; 6], vec![taker(1, 20, &[6, 7])], false), [5, 4]);
    }

    #[test]
    fn a_small_difference_moves_nothing() {
        assert_eq!(given(&[2; 50], vec![taker(1, 90, &[-2, -1])], false), [0; 0]);
    }

    #[test]
    fn a_crowded_zone_is_left_alone_on_its_server() {
        assert_eq!(given(&[10, 500, 10], vec![taker(1, 30, &[-2, -1])], false), [0, 2]);
        assert_eq!(given(&[10; 4], vec![taker(1, 500, &[9]), taker(2, 0, &[])], false).len(), 2);
    }

    #[test]
    fn a_draining_server_gives_everything_if_there_is_a_taker() {
        assert_eq!(given(&[10, 500, 10], vec![taker(1, 900, &[-1])], true).len(), 3);
        assert_eq!(given(&[10], vec![], true), [0; 0]);
    }
}
