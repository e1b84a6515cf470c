use mesh_proto::{EntityId, Error, Motion, Pose, Spawn, Tenure, Viewing};
use mesh_sim::{Node, Sim, Weather};
use mesh_tests::action::{self, FRAME};
use mesh_tests::{Story, ms, secs, session_with};

use crate::{at, game, spawned};

const SEAT: [f64; 3] = [1.0, 0.5, 0.0];

fn distance(a: [f64; 3], b: [f64; 3]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
}

/// A platform of the host's that swings and turns, a rider of another member's, and a third who watches.
struct Ride {
    sim: Sim,
    nodes: [Node; 3],
    platform: EntityId,
    rider: EntityId,
}

impl Ride {
    fn new(viewing: Viewing) -> Ride {
        let mut settings = action::settings();
        settings.viewing = viewing;
        let (mut sim, nodes) = session_with::<3>(&settings);
        sim.set_weather(Weather::delay(ms(60)));
        let (platform, rider) = (
            spawned(&mut sim, nodes[0], at(0.0)),
            spawned(&mut sim, nodes[1], at(0.0).tenure(Tenure::Session)),
        );
        Ride { sim, nodes, platform, rider }
    }

    fn pose(&mut self, node: Node, entity: EntityId) -> Pose {
        self.sim.session_mut(node).pose(entity).unwrap()
    }

    /// Plays so many frames. Returns the furthest that a node showed the rider from its seat, and the most that the
    /// rider's step there differed from the one before.
    fn play(&mut self, frames: usize, node: Node, mut each: impl FnMut(&mut Ride, usize)) -> (f64, f64) {
        let (mut furthest, mut path) = (0f64, Vec::new());
        for frame in 0..frames {
            let t = self.sim.now().as_secs_f32();
            let _ = self
                .sim
                .session_mut(self.nodes[0])
                .move_entity(self.platform, Motion::at_2d([4.0 * (2.0 * t).sin(), t]).heading(t));
            each(self, frame);
            let (rider, platform) = (self.pose(node, self.rider), self.sim.session(node).pose(self.platform));
            furthest =
                furthest.max(platform.map_or(0.0, |it| distance(rider.relative_to(&it).position, SEAT)));
            path.push(rider.position);
            self.sim.run_for(FRAME);
        }
        let jolt = |it: &[[f64; 3]]| distance(it[2], [0, 1, 2].map(|axis| 2.0 * it[1][axis] - it[0][axis]));
        (furthest, path.windows(3).map(jolt).fold(0.0, f64::max))
    }

    /// The rider's owner keeps it at its seat by hand, as it shows the platform.
    fn follow(&mut self) {
        let (platform, mut seat) =
            (self.pose(self.nodes[1], self.platform), self.pose(self.nodes[1], self.rider));
        (seat.position, seat.velocity, seat.acceleration) = (SEAT, [0.0; 3], [0.0; 3]);
        self.sim
            .session_mut(self.nodes[1])
            .move_entity(self.rider, Motion::at(seat.on(&platform).position))
            .unwrap();
    }

    fn get_on(&mut self) {
        self.sim.session_mut(self.nodes[1]).move_on(self.rider, self.platform, Motion::at(SEAT)).unwrap();
    }
}

#[test]
fn a_rider_is_on_its_platform_for_everyone_and_gets_on_and_off_with_no_jump() {
    for (viewing, watcher) in
        [(Viewing::DEFAULT, 0), (Viewing::DEFAULT, 2), (Viewing::INTERPOLATE, 0), (Viewing::INTERPOLATE, 2)]
    {
        let mut ride = Ride::new(viewing);
        let node = ride.nodes[watcher];
        ride.play(120, node, |ride, _| ride.follow());
        let (by_hand, usual_jolt) = ride.play(180, node, |ride, _| ride.follow());
        let (_, on) =
            ride.play(40, node, |ride, frame| if frame < 3 { ride.follow() } else { ride.get_on() });
        let (riding, _) = ride.play(180, node, |_, _| {});
        assert_eq!(ride.sim.session(node).parent(ride.rider), Some(ride.platform));
        let (_, off) = ride.play(40, node, |ride, _| ride.follow());

        assert!(by_hand > 0.15 && riding < 0.01, "{by_hand} by hand, and {riding} riding");
        assert!(on.max(off) < usual_jolt + 0.1, "{on} on and {off} off, beside {usual_jolt}");
        assert_eq!(ride.sim.session(node).parent(ride.rider), None);
        ride.sim.finish();
    }
}

#[test]
fn a_late_joiner_sees_it_ride_and_it_rides_on_when_its_owner_leaves() {
    let mut ride = Ride::new(Viewing::DEFAULT);
    ride.get_on();
    let [host, owner, watcher] = ride.nodes;
    let late = ride.sim.joiner(&action::settings(), host);
    ride.play(120, watcher, |_, _| {});
    ride.sim.session_mut(owner).leave();
    assert!(ride.play(180, late, |_, _| {}).0 < 0.01);
    assert_eq!(ride.sim.session(late).entity(ride.rider).unwrap().owner, ride.sim.id(host));
    ride.sim.finish();
}

#[test]
fn a_rider_stays_where_its_platform_vanishes() {
    let mut ride = Ride::new(Viewing::INTERPOLATE);
    ride.get_on();
    let [host, owner, _] = ride.nodes;
    ride.play(120, host, |_, _| {});
    let (_, jolt) = ride.play(60, host, |ride, frame| {
        _ = (frame == 5).then(|| ride.sim.session_mut(host).despawn(ride.platform))
    });
    ride.sim.run_for(secs(2));

    assert!(jolt < 0.25, "{jolt}");
    assert_eq!(ride.sim.session(host).parent(ride.rider), None);
    assert!(distance(ride.pose(host, ride.rider).position, ride.pose(owner, ride.rider).position) < 0.01);
}

#[test]
fn a_circle_a_tall_stack_and_too_many_riders_are_refused() {
    let mut settings = action::settings();
    settings.limits.attachments = 5;
    let (mut sim, [owner]) = session_with(&settings);
    let (it, seat) = ([(); 8].map(|()| spawned(&mut sim, owner, at(0.0))), Motion::at(SEAT));
    let session = sim.session_mut(owner);
    (1..5).for_each(|at| session.move_on(it[at], it[at - 1], seat).unwrap());
    assert_eq!(session.pose(it[4]).unwrap().position, [4.0, 2.0, 0.0]);
    assert_eq!(
        [(0, 0), (0, 2), (5, 4)].map(|(a, b)| session.move_on(it[a], it[b], seat)),
        [Err(Error::OutOfRange); 3]
    );
    assert_eq!([5, 6].map(|at| session.move_on(it[at], it[7], seat)), [Ok(()), Err(Error::Full)]);
}

#[test]
fn two_that_get_on_each_other_at_once_come_to_rest() {
    let (mut sim, nodes) = game::<2>();
    let [a, b] = nodes.map(|node| spawned(&mut sim, node, Spawn::new(Motion::at(SEAT))));
    sim.session_mut(nodes[0]).move_on(a, b, Motion::at(SEAT)).unwrap();
    sim.session_mut(nodes[1]).move_on(b, a, Motion::at(SEAT)).unwrap();
    sim.run_for(secs(2));
    let before = sim.session_mut(nodes[0]).pose(b);
    sim.run_for(secs(2));
    assert_eq!(sim.session_mut(nodes[0]).pose(b), before);
    assert!([a, b].into_iter().any(|it| sim.session(nodes[0]).parent(it).is_none()));
}

#[test]
fn a_pose_relative_to_a_parent_that_moves_and_spins_gives_back_its_heading_and_its_rates() {
    let [mut parent, mut rider] = [Pose::ORIGIN; 2];
    (parent.position, parent.rotation) = ([1.0, 2.0, 3.0], [0.0, 0.6, 0.0, 0.8]);
    (parent.velocity, parent.acceleration) = ([2.0, 0.0, 1.0], [0.0, 3.0, 1.0]);
    parent.angular_velocity = [0.5, 0.0, 1.0];
    // It faces along (0.6, 0.8) and is pitched.
    (rider.position, rider.rotation) = ([2.0, 0.0, 4.0], [-0.2, 0.4, 0.4, 0.8]);
    (rider.velocity, rider.acceleration) = ([1.0, 4.0, 0.0], [0.0, 0.0, -9.0]);
    rider.angular_velocity = [0.0, 2.0, 0.0];

    let back = rider.relative_to(&parent).on(&parent);
    let rates = |it: Pose| [it.velocity, it.acceleration, it.angular_velocity].concat();
    assert!(rates(back).iter().zip(rates(rider)).all(|(a, b)| (a - b).abs() < 0.001), "{back:?}");
    assert!((back.heading() - 0.8f32.atan2(0.6)).abs() < 0.001, "{}", back.heading());
}
