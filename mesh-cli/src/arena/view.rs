//! How a scene is laid out.

use std::collections::{HashMap, VecDeque};

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Position, Rect};
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::canvas::{Canvas, Circle};
use ratatui::widgets::{Block, BorderType, Paragraph, RenderDirection, Row, Sparkline, Table, Widget};

use super::{HALF_HEIGHT, HALF_WIDTH, Scene};
use crate::console::{Id, Peer};
use crate::output::Plain;

const COLOURS: [Color; 6] =
    [Color::Cyan, Color::Yellow, Color::Green, Color::Magenta, Color::LightRed, Color::LightBlue];
/// Room for a character at the wall, in metres.
const MARGIN: f64 = 2.0;
/// With more characters than this, each is a dot with no name.
const CROWD: usize = 16;

fn colour(peer: &Peer) -> Color {
    let number = if let Id::Client(client) = peer.id { client.0 as usize } else { peer.slot.unwrap_or(0) };
    COLOURS[number % COLOURS.len()]
}

fn panel<'a>(title: impl std::fmt::Display) -> Block<'a> {
    let title = Span::from(format!(" {title} ")).fg(Color::Reset).bold();
    Block::bordered().border_type(BorderType::Rounded).border_style(Color::DarkGray).title(title)
}

pub fn draw(frame: &mut Frame<'_>, scene: &Scene<'_>, log: &VecDeque<String>, rates: &VecDeque<[u64; 2]>) {
    let prompt_height = scene.prompt.is_some().into();
    let [top, bottom, prompt, help] =
        Layout::vertical([Fill(3), Fill(1), Length(prompt_height), Length(1)]).areas(frame.area());
    let [left, right] = Layout::horizontal([Fill(1), Length(38)]).areas(top);
    let [roster, meter] = Layout::vertical([Fill(1), Length(5)]).areas(right);

    frame.render_widget(field(scene, left), left);
    frame.render_widget(members(scene), roster);
    frame.render_widget(traffic(rates), meter);
    let lines = log.iter().take(bottom.height.saturating_sub(2).into()).rev().map(Line::raw);
    frame.render_widget(Paragraph::new(lines.collect::<Vec<_>>()).block(panel("events")), bottom);
    frame.render_widget(scene.help.dark_gray(), help);
    if let Some(typed) = scene.prompt {
        draw_prompt(frame, typed, prompt);
    }
}

fn draw_prompt(frame: &mut Frame<'_>, typed: &str, area: Rect) {
    let line = Line::raw(format!("> {}", Plain(typed)));
    let width = u16::try_from(line.width()).unwrap_or(u16::MAX / 2);
    let hidden = width.saturating_sub(area.width.saturating_sub(1));
    frame.render_widget(Paragraph::new(line).scroll((0, hidden)), area);
    frame.set_cursor_position(Position::new(area.x + width - hidden, area.y));
}

/// A canvas spreads dots over all of its cells but text over one fewer. This gives the coordinate at
/// which text lands in the same cell as a dot at `at`.
fn align(at: f64, reach: f64, cells: u16) -> f64 {
    let cells = f64::from(cells.max(2));
    let cell = ((at + reach) / (2.0 * reach) * cells).floor();
    (cell + 0.5) / (cells - 1.0) * 2.0 * reach - reach
}

fn field<'a>(scene: &'a Scene<'_>, area: Rect) -> impl Widget + 'a {
    let (width, height) = (HALF_WIDTH + MARGIN, HALF_HEIGHT + MARGIN);
    let block = panel(scene.title).title_bottom(" ● true  ◯ reckoned ".fg(Color::Reset));
    let inner = block.inner(area);
    let in_cell = move |[x, y]: [f64; 2]| (align(x, width, inner.width), -align(-y, height, inner.height));
    Canvas::default().block(block).x_bounds([-width, width]).y_bounds([-height, height]).paint(
        move |canvas| {
            let shown: HashMap<_, _> =
                scene.status.entities.iter().map(|it| (it.owner, it.position)).collect();
            let crowded = scene.status.peers.len() > CROWD && scene.status.session.is_none();
            for peer in &scene.status.peers {
                let color = colour(peer);
                let truth = scene.truths.iter().find(|&&(id, _)| id == peer.id).map(|&(_, truth)| truth);
                let reckoned = shown.get(&peer.id).copied().filter(|_| peer.id != scene.status.id);
                let [truth, reckoned] =
                    [truth, reckoned].map(|place| place.map(|it| scene.camera.project(it)));
                match reckoned {
                    Some(place) if crowded => {
                        let (x, y) = in_cell(place);
                        canvas.print(x, y, "◯".fg(color));
                        continue;
                    }
                    Some([x, y]) => canvas.draw(&Circle { x, y, radius: 1.1, color }),
                    None => {}
                }
                if let Some((x, y)) = truth.map(in_cell) {
                    canvas.print(x, y, "●".fg(color));
                }
                if let Some((x, y)) = truth.or(reckoned).map(in_cell) {
                    canvas.print(x + 2.0, y, Plain(&peer.name).to_string().fg(color));
                }
            }
        },
    )
}

fn members(scene: &Scene<'_>) -> impl Widget {
    let status = scene.status;
    let rows = status.peers.iter().map(|peer| {
        let link = match &peer.link {
            _ if peer.id == status.id => "viewer".into(),
            Some(link) if peer.presence == "responsive" => {
                format!("{:.1} ms{}", link.rtt_ms, if link.relayed { " via" } else { "" })
            }
            None if peer.slot.is_none() => String::new(),
            _ => peer.presence.into(),
        };
        let mark = |holder, word: &str| if holder == Some(peer.id) { word.into() } else { String::new() };
        Row::new([
            Plain(&peer.name).to_string(),
            mark(status.host, "host"),
            mark(status.token, "token"),
            link,
        ])
        .fg(colour(peer))
    });
    let title = match (status.id, status.host) {
        (Id::Server, _) => format!("clients: {}", status.members.len()),
        _ if status.members.is_empty() => "joining".into(),
        (Id::Client(_), _) if !status.majority => "the server is silent".into(),
        (Id::Client(_), _) => format!("in view: {}", status.members.len()),
        _ if !status.majority => "members: no majority".into(),
        (_, None) => "members: electing".into(),
        (_, Some(_)) => "members, in host order".into(),
    };
    let round = scene.round.map(|round| format!(" token round {round} ")).unwrap_or_default();
    Table::new(rows, [Fill(1), Length(4), Length(5), Length(12)])
        .block(panel(title).title_bottom(round.fg(Color::Reset)))
}

fn traffic(rates: &VecDeque<[u64; 2]>) -> impl Widget {
    let [sent, received] = rates.front().unwrap_or(&[0, 0]).map(|rate| rate as f64 / 1e3);
    Sparkline::default()
        .block(panel(format_args!("out {sent:.1} kB/s, in {received:.1} kB/s")))
        .data(rates.iter().map(|[sent, received]| sent + received))
        .direction(RenderDirection::RightToLeft)
        .dark_gray()
}
