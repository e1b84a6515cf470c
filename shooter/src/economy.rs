//! Coins, purses and the shop.

use std::{fmt, iter::Sum, ops::Add};

use mesh_proto::EntityId;
use serde::{Deserialize, Serialize};

use crate::health::Health;

/// An amount of money.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Coins(u32);

impl Coins {
    /// So many coins.
    pub const fn new(count: u32) -> Coins {
        Coins(count)
    }
}

impl Add for Coins {
    type Output = Coins;
    fn add(self, other: Coins) -> Coins {
        Coins(self.0.saturating_add(other.0))
    }
}

impl Sum for Coins {
    fn sum<I: Iterator<Item = Coins>>(amounts: I) -> Coins {
        amounts.fold(Coins(0), Coins::add)
    }
}

impl fmt::Display for Coins {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What the shop sells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Item {
    /// Restores its buyer's health.
    Medkit,
    /// Makes its buyer's shots hit harder.
    Upgrade,
}

/// What a player may ask of the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wish {
    /// To pick up this loot.
    Take(EntityId),
    /// To buy this.
    Buy(Item),
}

/// All that one player has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Purse {
    coins: Coins,
    upgrades: u8,
}

impl Purse {
    /// The money in it.
    pub fn coins(self) -> Coins {
        self.coins
    }

    /// What each of this player's shots takes from an enemy.
    pub fn damage(self) -> Health {
        Health::new(10 + 3 * u16::from(self.upgrades))
    }

    /// What an item costs this player. Each upgrade is dearer than the last.
    pub fn price(self, item: Item) -> Coins {
        match item {
            Item::Medkit => Coins(3),
            Item::Upgrade => Coins(5 + 5 * u32::from(self.upgrades)),
        }
    }

    /// The purse with more money in it.
    pub fn plus(self, coins: Coins) -> Purse {
        Purse { coins: self.coins + coins, ..self }
    }

    /// The purse after a purchase, if it can pay.
    pub fn after_buying(self, item: Item) -> Option<Purse> {
        Some(Purse {
            coins: Coins(self.coins.0.checked_sub(self.price(item).0)?),
            upgrades: self.upgrades.checked_add(u8::from(item == Item::Upgrade))?,
        })
    }
}
