//! Prints the tables of `docs/radio.md`. All of it is in virtual time, and each figure is the worst of ten runs.

use mesh_proto::{Channel, Pacing};
use mesh_tests::radio::{Figures, Load, Setup, play};

fn row(name: &str, setup: Setup) {
    let runs: Vec<Figures> = (0..10).map(|seed| play(&setup, seed)).collect();
    let most = |figure: fn(&Figures) -> f64| runs.iter().map(figure).fold(f64::NAN, f64::max);
    println!(
        "| {name} | formed in {:.1} s | busy {:.1}% | {:.2} rounds | collisions {:.2}% | {} suspicions | error {:.1} cm | \
         {:.1}% of messages |",
        most(|it| it.formed.map_or(f64::INFINITY, |it| it.as_secs_f64())),
        most(|it| it.busy * 100.0),
        -most(|it| -it.rounds),
        most(|it| it.collisions * 100.0),
        most(|it| it.suspicions as f64),
        most(|it| it.error * 100.0),
        -most(|it| -it.delivered * 100.0),
    );
}

fn main() {
    let (esp_now, free) = (Setup::ESP_NOW, |setup| Setup { pacing: Pacing::Free, ..setup });
    row("ESP-NOW, 8 members", esp_now);
    row("the same, unreliable messages", Setup { load: Load::Messages(Channel::Unreliable), ..esp_now });
    row("the same, reliable messages", Setup { load: Load::Messages(Channel::Reliable(0)), ..esp_now });
    row("ESP-NOW, 4 members", Setup { members: 4, ..esp_now });
    row("ESP-NOW, 8 members, free", free(esp_now));
    row("ESP-NOW, 8 members, no broadcast", Setup { medium: None, ..esp_now });
    row("802.15.4, 8 members", Setup::IEEE_802_15_4);
    row("raw, 4 members", Setup::RAW);
    row("raw, 4 members, free", free(Setup::RAW));
    row("raw, 4 members, free, no broadcast", free(Setup { medium: None, ..Setup::RAW }));
}
