//! What has changed, as notices on the screen and lines on the standard output.

use std::time::{Duration, Instant};

use mesh_shooter::scene::Scene;
use mesh_std::PeerId;

const NOTICE_LASTS: Duration = Duration::from_secs(5);
const STATUS_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct News {
    host: Option<PeerId>,
    notice: Option<(String, Instant)>,
    printed: Option<Instant>,
}

impl News {
    pub fn follow(&mut self, scene: &Scene) {
        let host = scene.players.iter().find(|it| Some(it.owner) == scene.host);
        if let Some(host) = host.filter(|it| Some(it.owner) != self.host) {
            let verb = if self.host.replace(host.owner).is_some() { "has taken over as" } else { "is" };
            let notice = format!("P{} {verb} host", host.seat + 1);
            println!("{notice}");
            self.notice = Some((notice, Instant::now()));
        }
        if let Some(me) = scene.me().filter(|_| self.printed.is_none_or(|at| at.elapsed() >= STATUS_EVERY)) {
            let (wave, players, enemies) = (scene.wave.number(), scene.players.len(), scene.enemies.len());
            println!("wave {wave} players {players} enemies {enemies} coins {}", me.purse.coins());
            self.printed = Some(Instant::now());
        }
    }

    pub fn notice(&self, scene: &Scene) -> Option<&str> {
        match (scene.me(), scene.host) {
            (None, _) => Some("joining"),
            (_, None) => Some("choosing a host"),
            _ => self.notice.as_ref().filter(|it| it.1.elapsed() < NOTICE_LASTS).map(|it| it.0.as_str()),
        }
    }
}
