//! The runner alone, under a machine that sends what it is told and notes what it is given.

use embassy_net::udp::UdpSocket;
use embassy_time::Timer;
use mesh_embassy::proto::{Address, Instant};

use crate::support::script::{Script, Scripted, heard, send_in};
use crate::support::*;

fn scripted(lan: &mut Lan, host: u8) -> Scripted {
    let host = lan.host(ipv4(host));
    lan.drive(&host, <Script>::default()).0
}

/// Hosts 1 and 2, which know each other's hardware addresses.
fn acquainted(lan: &mut Lan) -> [Scripted; 2] {
    let [a, b] = [1, 2].map(|host| scripted(lan, host));
    send_in(a, 0, address(2));
    lan.run_for(secs(2));
    assert_eq!(heard(b).len(), 1);
    [a, b]
}

#[test]
fn the_runner_sleeps_until_a_call_a_deadline_or_a_datagram() {
    let mut lan = Lan::wired();
    let (host, b) = (lan.host(ipv4(1)), scripted(&mut lan, 2));
    let (a, runner) = lan.drive(&host, <Script>::default());
    lan.run_for(secs(3600));
    assert!(lan.executor.polls(runner) <= 2);

    let due = send_in(a, 60_000, address(2));
    lan.run_for(secs(3600));
    assert!(lan.executor.polls(runner) < 10);
    let [(at, from)] = heard(b)[..] else { panic!("one datagram was sent") };
    assert_eq!(
        (from, (at - due).as_micros()),
        (address(1).into(), 600),
        "ARP both ways, and then the datagram"
    );
}

#[test]
fn a_call_sees_the_present_however_long_the_runner_has_slept() {
    let mut lan = Lan::wired();
    let a = scripted(&mut lan, 1);
    lan.run_for(secs(60));
    assert_eq!(a.with(|script| script.now), mesh_embassy::now());
}

#[test]
fn a_dead_address_delays_few_datagrams_and_loses_none() {
    let mut lan = Lan::wired();
    let [a, b] = acquainted(&mut lan);

    let send_both = |turn: u64| [99, 2].map(|host| send_in(a, 20 * turn, address(host)))[1];
    let due: Vec<_> = (0..1000).map(send_both).collect();
    lan.run_for(secs(21));

    let delays: Vec<_> = heard(b).iter().zip(due).map(|(&(at, _), due)| (at - due).as_millis()).collect();
    assert_eq!(delays.len(), 1000);
    assert_eq!(delays.iter().max(), Some(&10));
    assert!(delays.iter().filter(|&&delay| delay > 0).count() < 100);
}

#[test]
fn a_dead_address_leaves_lookups_for_a_live_one() {
    let mut lan = Lan::wired();
    let [a, b] = [1, 2].map(|host| scripted(&mut lan, host));
    for turn in 0..260 {
        send_in(a, 50 * turn, address(99));
        if turn >= 200 {
            send_in(a, 50 * turn, address(2));
        }
    }
    lan.run_for(secs(14));
    assert!(heard(b).len() >= 35);
}

#[test]
fn datagrams_are_received_while_a_send_is_stuck() {
    let mut lan = Lan::wired();
    let [a, b] = acquainted(&mut lan);

    send_in(a, 0, address(99));
    let due = send_in(b, 2, address(1));
    lan.run_for(secs(1));
    assert_eq!(heard(a), [(due + std::time::Duration::from_micros(200), address(2).into())]);
}

#[test]
fn datagrams_are_received_after_another_socket_has_made_way() {
    let mut lan = Lan::wired();
    let (host, b) = (lan.host(ipv4(1)), scripted(&mut lan, 2));
    let older = UdpSocket::new(host.stack, &mut [], &mut [], &mut [], &mut []);
    let (a, _) = lan.drive(&host, <Script>::default());
    lan.run_for(millis(1));
    drop(older);

    send_in(a, 0, address(99));
    send_in(b, 100, address(1));
    lan.run_for(secs(1));
    assert_eq!(heard(a).len(), 1);
}

#[test]
fn a_task_that_holds_the_processor_costs_no_datagram() {
    let mut lan = Lan::wired();
    // Spawned first, it runs last in its batch: between the runner's send and the stack's turn.
    lan.executor.spawn(async {
        Timer::at(embassy_time::Instant::from_secs(5)).await;
        hog(millis(50));
    });
    let [a, b] = acquainted(&mut lan);
    a.with(|script| script.to_send.push_back((Instant::from_millis(5000), address(2).into())));
    lan.run_for(secs(5));
    assert_eq!(heard(b).len(), 1);
}

#[test]
fn datagrams_for_unusable_addresses_are_dropped_and_the_rest_go_on() {
    let mut lan = Lan::wired();
    let [a, b] = acquainted(&mut lan);

    send_in(a, 0, Address::opaque(b"radio").unwrap());
    for unusable in ["0.0.0.0:7777", "10.0.0.2:0", "10.0.1.2:7777", "[fd00::2]:7777", "[::]:7777"] {
        send_in(a, 0, unusable.parse::<std::net::SocketAddr>().unwrap());
    }
    send_in(a, 0, address(2));
    lan.run_for(millis(50));
    assert_eq!(heard(b).len(), 1);
}

#[test]
fn a_flush_ends_when_the_driver_has_everything() {
    let mut lan = Lan::wired();
    let (host, b) = (lan.host(ipv4(1)), scripted(&mut lan, 2));
    let (a, _) = lan.drive(&host, <Script>::default());
    lan.finish(secs(1), async move {
        (0..3).for_each(|_| _ = send_in(a, 0, address(2)));
        a.flush().await;
        host.nic.set_plugged(false);
    });
    lan.run_for(secs(1));
    assert_eq!(heard(b).len(), 3);
}

#[test]
fn a_hop_limit_holds_for_its_own_datagram_only() {
    let mut lan = Lan::wired();
    let (host, _b) = (lan.host(ipv4(1)), scripted(&mut lan, 2));
    let (a, _) = lan.drive(&host, <Script>::default());
    for hop_limit in [None, Some(2), None, Some(0)] {
        a.with(|script| script.hop_limit = hop_limit);
        send_in(a, 0, address(2));
        lan.run_for(secs(1));
    }
    assert_eq!(host.nic.take_hop_limits(), [64, 2, 64, 1]);
}

#[test]
fn a_datagram_for_the_subnet_reaches_all_others_from_its_senders_address() {
    let mut lan = Lan::wired();
    let [a, b, c] = [1, 2, 3].map(|host| scripted(&mut lan, host));
    let due = send_in(a, 0, address(255));
    lan.run_for(secs(1));
    let arrival = (due + std::time::Duration::from_micros(200), address(1).into());
    assert_eq!([a, b, c].map(heard), [vec![], vec![arrival], vec![arrival]]);
}
