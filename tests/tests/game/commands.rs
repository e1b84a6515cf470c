use mesh_proto::{Error, Event, Outcome, Ticket};
use mesh_sim::{Node, Sim};
use mesh_tests::{Story, action, ms, secs, session_with};

use crate::game;

fn received(sim: &Sim, host: Node) -> Vec<(Ticket, &'static [u8])> {
    sim.picked(host, |event| {
        if let Event::CommandReceived { ticket, bytes, .. } = *event { Some((ticket, bytes)) } else { None }
    })
}

fn answers(sim: &Sim, sender: Node) -> Vec<Option<&'static [u8]>> {
    sim.picked(sender, |event| match *event {
        Event::CommandAnswered { answer, .. } => Some(Some(answer)),
        Event::CommandLost { .. } => Some(None),
        _ => None,
    })
}

/// Sells the one item that there is.
fn sell(sim: &mut Sim, host: Node, ticket: Ticket) -> Result<(), Error> {
    let mut deal = sim.session_mut(host).transaction()?;
    let is_sold = deal.get("item")?.is_some();
    deal.set("item", b"sold")?;
    deal.resolve(ticket, if is_sold { b"no" } else { b"ok" }).map(drop)
}

#[test]
fn of_two_buyers_and_the_host_itself_one_gets_the_last_item_with_no_conflict() {
    let (mut sim, nodes @ [host, ..]) = game::<3>();
    nodes.into_iter().for_each(|node| _ = sim.session_mut(node).command(b"buy").unwrap());
    sim.run_for(ms(26));
    received(&sim, host).into_iter().for_each(|(ticket, _)| sell(&mut sim, host, ticket).unwrap());
    sim.run_for(ms(76));

    assert_eq!(nodes.map(|node| answers(&sim, node)), [b"ok", b"no", b"no"].map(|it| [Some(&it[..])]));
    assert_eq!(sim.outcomes(host), [Outcome::Confirmed; 3]);
    let (ticket, _) = received(&sim, host)[0];
    assert_eq!(sell(&mut sim, host, ticket), Err(Error::UnknownCommand));
    assert_eq!(sell(&mut sim, nodes[1], ticket), Err(Error::NotHost));
    sim.finish();
}

#[test]
fn a_resolution_that_conflicts_has_its_command_offered_again() {
    let (mut sim, [host, buyer, thief]) = game();
    sim.session_mut(buyer).command(b"buy").unwrap();
    sim.session_mut(thief).set("item", b"stolen").unwrap();
    sim.run_for(ms(26));
    for offer in 0..2 {
        let (ticket, _) = received(&sim, host)[offer];
        sell(&mut sim, host, ticket).unwrap();
        sim.run_for(ms(100));
    }

    assert_eq!(sim.outcomes(host), [Outcome::Conflict, Outcome::Confirmed]);
    assert_eq!(answers(&sim, buyer), [Some(&b"no"[..])]);
    sim.finish();
}

#[test]
fn a_new_host_is_given_exactly_the_unresolved_ones_in_order() {
    let (mut sim, [host, heir, sender]) = game();
    [b"1", b"2", b"3"].into_iter().for_each(|it| _ = sim.session_mut(sender).command(it).unwrap());
    sim.run_for(ms(26));
    let (first, _) = received(&sim, host)[0];
    sell(&mut sim, host, first).unwrap();
    sim.run_for(ms(26));
    sim.crash(host);
    sim.session_mut(sender).command(b"4").unwrap();
    sim.run_for(secs(1));

    assert_eq!(received(&sim, heir).iter().map(|it| it.1).collect::<Vec<_>>(), [b"2", b"3", b"4"]);
    assert_eq!(answers(&sim, sender), [Some(&b"ok"[..])]);
    sim.finish();
}

#[test]
fn one_that_the_game_forgets_comes_again_after_a_second() {
    let (mut sim, [host, sender]) = game();
    sim.session_mut(sender).command(b"buy").unwrap();
    sim.run_for(ms(900));
    assert_eq!(received(&sim, host).len(), 1);
    sim.run_for(ms(300));
    assert_eq!(received(&sim, host).len(), 2);
}

#[test]
fn a_sender_whose_branch_loses_or_who_is_kicked_is_told_that_the_end_is_unknown() {
    let (mut sim, [host, _, sender]) = game();
    sim.partition(&[sender]);
    sim.session_mut(sender).command(b"buy").unwrap();
    sim.run_for(secs(12));
    sim.heal();
    sim.run_for(secs(6));
    assert_eq!((answers(&sim, sender), received(&sim, host).len()), (vec![None], 0));

    let id = sim.id(sender);
    sim.session_mut(sender).command(b"buy").unwrap();
    sim.session_mut(host).kick(id).unwrap();
    sim.run_for(secs(1));
    assert_eq!(answers(&sim, sender), [None, None]);
    assert!(matches!(sim.events(sender).last(), Some((_, Event::Left { .. }))));
    sim.finish();
}

#[test]
fn an_answer_waits_for_a_late_reader_who_can_send_no_more_meanwhile() {
    let mut settings = action::settings();
    settings.limits.commands = 1;
    let (mut sim, [host, sender]) = session_with(&settings);
    sim.stall_reader(sender, secs(1));
    assert_eq!(sim.session_mut(sender).command(&[0; 129]), Err(Error::TooLarge { max: 128 }));
    sim.session_mut(sender).command(b"buy").unwrap();
    sim.run_for(ms(26));
    let (ticket, _) = received(&sim, host)[0];
    sell(&mut sim, host, ticket).unwrap();
    sim.run_for(ms(500));
    assert_eq!(sim.session_mut(sender).command(b"more"), Err(Error::Full));
    sim.run_for(ms(500));
    assert_eq!(answers(&sim, sender), [Some(&b"ok"[..])]);
    assert!(sim.session_mut(sender).command(b"more").is_ok());
}
