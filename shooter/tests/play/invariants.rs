//! What must hold, whatever the network does.

use std::collections::BTreeSet;
use std::time::Duration;

use mesh_shooter::economy::{Coins, Purse};
use mesh_shooter::net;
use mesh_shooter::scene::Kind;
use mesh_sim::proto::{Entity, Session, decode};
use mesh_sim::{Game, Node, Sim, Violation};

use crate::record::Record;

fn require(holds: bool, nodes: &[Node], detail: impl FnOnce() -> String) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(Violation::new(nodes, detail())) }
}

fn kind(entity: &Entity<'_>) -> Kind {
    decode(entity.data).unwrap()
}

/// One of the table's running totals.
pub fn total(session: &Session<'_>, key: &str) -> Coins {
    session.get_value(key).unwrap().unwrap_or_default()
}

/// Once a session has `forked`, each side may pay for the same loot, and a merge then discards one side's books.
pub fn of_the_record(record: &Record, forked: bool) -> Result<(), Violation> {
    if let Some((node, error)) = record.errors.first() {
        return Err(Violation::new(&[*node], error));
    }
    let mut takers = record.takers.iter();
    takers
        .try_for_each(|(loot, to)| require(forked || to.len() == 1, to, || format!("{loot} was paid twice")))
}

pub fn always<G: Game>(sim: &Sim<G>) -> Result<(), Violation> {
    for node in sim.members() {
        let (session, mut owners, mut ferries) = (sim.session(node), BTreeSet::new(), 0);
        for entity in session.entities() {
            let is_second = kind(&entity) == Kind::Avatar && !owners.insert(entity.owner);
            require(!is_second, &[node], || format!("{} has two avatars", entity.owner))?;
            ferries += usize::from(kind(&entity) == Kind::Ferry);
        }
        let least = usize::from(session.get("wave").is_some());
        require((least..=1).contains(&ferries), &[node], || format!("there are {ferries} ferries"))?;
        // A host also sees the loot that it has only proposed.
        if session.entities().all(|it| kind(&it) == Kind::Avatar || it.owner != session.id()) {
            books_balance(node, session)?;
        }
    }
    Ok(())
}

fn books_balance(node: Node, session: &Session<'_>) -> Result<(), Violation> {
    let loot = session
        .entities()
        .filter_map(|it| if let Kind::Loot(coins) = kind(&it) { Some(coins) } else { None });
    let purses = session.values().filter(|(key, _)| key.starts_with("purse/"));
    let (lying, held) = (loot.sum::<Coins>(), purses.map(|it| decode::<Purse>(it.1).unwrap().coins()).sum());
    let (dropped, spent) = (total(session, "dropped"), total(session, "spent"));
    require(dropped == lying + held + spent, &[node], || {
        format!("{dropped} coins were dropped, but {lying} lie about, {held} are held and {spent} were spent")
    })
}

pub fn at_rest<G: Game>(sim: &Sim<G>) -> Result<(), Violation> {
    let picture = |node| {
        let scene = net::look(sim.session(node), Duration::ZERO).unwrap();
        let players = scene.players.iter().map(|it| (it.id, it.health));
        let health: BTreeSet<_> = players.chain(scene.enemies.iter().map(|it| (it.id, it.health))).collect();
        (scene.wave, health)
    };
    for node in sim.members() {
        let session = sim.session(node);
        books_balance(node, session)?;
        for entity in session.entities() {
            require(entity.pose.is_some(), &[node], || {
                format!("{:?} {} is nowhere", kind(&entity), entity.id)
            })?;
        }
        let Some(host) = session.host().and_then(|it| sim.node_of(it)) else { continue };
        let (ours, hosts) = (picture(node), picture(host));
        require(ours.0 == hosts.0, &[node, host], || format!("{:?} is not {:?}", ours.0, hosts.0))?;
        require(ours.1 == hosts.1, &[node, host], || {
            format!("health differs: {:?}", ours.1.symmetric_difference(&hosts.1).collect::<Vec<_>>())
        })?;
    }
    Ok(())
}
