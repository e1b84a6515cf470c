//! The game with the ESP32-C3's settings, on this computer, over mock radios in virtual time.

#[allow(dead_code)]
#[path = "../../../tests/lan/support/air.rs"]
mod air;
#[allow(dead_code)]
#[path = "../../../tests/lan/support/executor.rs"]
mod executor;

use std::cell::Cell;
use std::mem::MaybeUninit;

use embassy_time::{Duration, Instant};
use game::{Controls, Player, RADIO_LIMITS};
use mesh_embassy::proto::{Seed, Session, Timing};
use mesh_embassy::{Mesh, Resources};

use crate::air::Air;
use crate::executor::Executor;

#[derive(Default)]
struct Panel {
    is_pressed: Cell<bool>,
    is_lit: Cell<bool>,
    winks: Cell<usize>,
}

impl Controls for &Panel {
    fn is_pressed(&mut self) -> bool {
        self.is_pressed.get()
    }

    fn set_light(&mut self, on: bool) {
        if self.is_lit.replace(on) && !on {
            self.winks.update(|winks| winks + 1);
        }
    }
}

fn switch_on(tasks: &mut Executor, air: &Air, number: u8) -> (Mesh<'static>, &'static Panel) {
    let mut settings = game::settings(RADIO_LIMITS);
    settings.timing = Timing::WIFI;
    let memory = vec![MaybeUninit::uninit(); Session::memory(&RADIO_LIMITS)].leak();
    let seed = Seed::from_bytes([number; 32]);
    let session = Session::new_in(memory, &settings, seed, mesh_embassy::now()).unwrap();
    let resources = Box::leak(Box::new(Resources::<250, 1>::new()));
    let (mesh, mut runner) = mesh_embassy::over_radio(air.radio::<19>(), session, resources).unwrap();
    tasks.spawn(async move { runner.run().await });

    let panel = &*Box::leak(Box::<Panel>::default());
    let player = Player { name: "board", contact: None, broadcast: mesh.local_network().unwrap() };
    tasks.spawn(async move { game::play(mesh, player, panel).await.unwrap() });
    (mesh, panel)
}

fn run_for(tasks: &mut Executor, seconds: u64) {
    tasks.run(Instant::now() + Duration::from_secs(seconds), |_| false);
}

#[test]
fn boards_light_up_in_company_see_each_other_and_wink_once_at_a_press() {
    let (mut tasks, air) = (Executor::default(), Air::default());
    let first = switch_on(&mut tasks, &air, 0);
    run_for(&mut tasks, 10);
    assert!(!first.1.is_lit.get(), "it is alone");

    let boards = [first, switch_on(&mut tasks, &air, 1), switch_on(&mut tasks, &air, 2)];
    run_for(&mut tasks, 10);
    for (mesh, panel) in boards {
        assert!(panel.is_lit.get());
        assert_eq!(mesh.with(|session| session.entities().filter(|it| it.pose.is_some()).count()), 3);
        let hearers = mesh.with(|session| {
            let links = session.members().filter_map(|member| session.peer_stats(member.id));
            links.filter(|link| link.hears_broadcasts).count()
        });
        assert_eq!(hearers, 2);
        panel.winks.set(0);
    }

    first.1.is_pressed.set(true);
    run_for(&mut tasks, 3);
    assert_eq!(boards.map(|(_, panel)| (panel.winks.get(), panel.is_lit.get())), [(1, true); 3]);
}
