//! The shooter in a window, over UDP.

mod controls;
mod draw;
mod news;
mod options;

use std::error::Error;
use std::process::exit;
use std::time::{Duration, Instant};

use macroquad::prelude::*;
use mesh_shooter::bot::Bot;
use mesh_shooter::net::{self, Net};
use mesh_std::{Event, Peer};

use crate::news::News;
use crate::options::Options;

/// For displays that do not hold frames back themselves.
const SHORTEST_FRAME: Duration = Duration::from_millis(16);

fn main() {
    let options = Options::from_arguments().unwrap_or_else(|error| fail(&*error));
    let window = Conf {
        window_title: "mesh shooter".into(),
        window_width: 980,
        window_height: 600,
        ..Conf::default()
    };
    macroquad::Window::from_config(window, async {
        play(options).await.unwrap_or_else(|error| fail(&*error))
    });
}

fn fail(error: &dyn Error) -> ! {
    eprintln!("{error}");
    exit(1)
}

async fn play(options: Options) -> Result<(), Box<dyn Error>> {
    // A first frame can take long enough to be taken for a crash, so it comes before the session.
    prevent_quit();
    draw::scene(&Default::default(), None);
    next_frame().await;

    let mut peer = Peer::bind(options.bind, &net::settings())?;
    println!("listening on {}", peer.local_addr());
    match options.join {
        Some(address) => peer.join(address, b"")?,
        None => peer.found()?,
    }
    let seed = u64::from_le_bytes(peer.id().to_bytes());
    let (mut net, mut bot) = (Net::new(options.mode, seed), options.bot.then(|| Bot::new(seed)));
    let (mut news, began) = (News::default(), Instant::now());
    let mut last_frame = began;
    loop {
        peer.update()?;
        while let Some((event, session)) = peer.next_event() {
            match event {
                Event::JoinFailed { reason, .. } => return Err(reason.into()),
                Event::Left { reason } => return Err(format!("out of the session: {reason:?}").into()),
                _ => net.on_event(session, &event)?,
            }
        }
        let scene = net::look(&peer, last_frame.elapsed())?;
        last_frame = Instant::now();
        let input =
            bot.as_mut().map_or_else(|| controls::read(&scene, &draw::camera()), |it| it.play(&scene));
        net.play(&mut peer, &scene, input)?;

        news.follow(&scene);
        draw::scene(&scene, news.notice(&scene));
        let is_time = options.exit_after.is_some_and(|it| began.elapsed() >= it);
        if is_time || is_quit_requested() || is_key_pressed(KeyCode::Escape) {
            let picture = options.screenshot.map(|file| (file, get_screen_data()));
            peer.close()?;
            picture.into_iter().for_each(|(file, image)| opaque(image).export_png(&file));
            return Ok(());
        }
        next_frame().await;
        std::thread::sleep(SHORTEST_FRAME.saturating_sub(last_frame.elapsed()));
    }
}

/// Blending leaves holes in the screen's alpha channel.
fn opaque(mut image: Image) -> Image {
    image.get_image_data_mut().iter_mut().for_each(|pixel| pixel[3] = u8::MAX);
    image
}
