//! The timeline as a page. Everything is placed in per cent of the run, so zooming is one width.

use std::fmt::{Display, Formatter, Result, Write};

use super::record::{BUCKET, Fault, Lane, Role, Span, Timeline};
use crate::clock::micros;
use crate::node::Node;
use crate::violation::Violation;

const STYLE: &str = include_str!("style.css");
const LEGEND: &str = r#"<p class="legend">
<span><i class="hosting"></i>host, in its own colour</span>
<span><i class="following"></i>follows the host of that colour</span>
<span><i class="electing"></i>no host</span>
<span><i class="joining"></i>joining</span>
<span><i class="off"></i>off</span>
<span><i class="fault"></i>fault</span>
<span><i class="turn"></i>turn</span>
<label>zoom <input type="range" min="0" max="7" step="0.1" value="0" autocomplete="off"
 oninput="document.querySelector('.chart').style.width = 100 * 2 ** this.value + '%'"></label>
</p>"#;

struct Escaped<T>(T);

impl<T: Display> Display for Escaped<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        self.0.to_string().chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            '\'' => f.write_str("&#39;"),
            c => f.write_char(c),
        })
    }
}

fn seconds(micros: u64) -> f64 {
    micros as f64 / 1e6
}

/// Steps of the golden angle keep neighbours' colours apart.
fn hue(node: Node) -> usize {
    (215 + node.0 * 137) % 360
}

pub(crate) struct Page<'a> {
    pub title: &'a str,
    pub notes: &'a str,
    pub timeline: &'a Timeline,
    pub violations: &'a [Violation],
    pub end: u64,
    /// Those of a real session's members, by lane. A simulation has none.
    pub names: &'a [String],
}

impl Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let title = Escaped(self.title);
        writeln!(f, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">")?;
        writeln!(f, r#"<meta name="viewport" content="width=device-width, initial-scale=1">"#)?;
        writeln!(f, "<title>{title}</title>\n<style>\n{STYLE}</style>\n<h1>{title}</h1>")?;
        let peak = self.timeline.lanes.iter().flat_map(|lane| &lane.sent).copied().max().unwrap_or(0).max(1);
        let (lanes, end, broken) = (self.timeline.lanes.len(), seconds(self.end), self.violations.len());
        if self.names.is_empty() {
            write!(f, "<p>Nodes: {lanes}. Virtual time: {end:.1} s. Violations: {broken}. ")?;
            write!(f, "The grey area in each lane is what the node sent")?;
        } else {
            write!(f, "<p>Members: {lanes}, as the first of them saw it. Time: {end:.1} s. ")?;
            write!(
                f,
                "The grey area in each lane is the frames that the first sent, or had from that member"
            )?;
        }
        writeln!(f, ", up to {:.1} kB/s.</p>", peak as f64 / seconds(BUCKET) / 1000.0)?;
        for violation in self.violations {
            writeln!(f, r#"<pre class="violation">{}</pre>"#, Escaped(violation))?;
        }
        writeln!(f, r#"{LEGEND}<div class="scroll"><div class="chart">"#)?;
        self.axis(f)?;
        for (node, lane) in self.timeline.lanes.iter().enumerate() {
            self.lane(f, Node(node), lane, peak)?;
        }
        writeln!(f, "</div></div>\n<footer><ol>")?;
        for (at, action) in &self.timeline.steps {
            writeln!(f, "<li><time>{:.3} s</time> {}", seconds(*at), Escaped(action))?;
        }
        writeln!(f, "</ol>\n<pre>{}</pre></footer>\n</html>", Escaped(self.notes))
    }
}

impl Page<'_> {
    fn percent(&self, micros: u64) -> f64 {
        100.0 * micros.min(self.end) as f64 / self.end as f64
    }

    fn pin(
        &self,
        f: &mut Formatter<'_>,
        class: &str,
        at: u64,
        text: impl Display,
        tip: impl Display,
    ) -> Result {
        let (left, text, tip) = (self.percent(at), Escaped(text), Escaped(tip));
        writeln!(f, r#"<b class="{class}" style="left:{left:.4}%" title="{tip}">{text}</b>"#)
    }

    fn bar<T>(&self, f: &mut Formatter<'_>, span: &Span<T>, class: &str, style: &str, text: &str) -> Result {
        let (left, text) = (self.percent(span.from), Escaped(text));
        let width = self.percent(span.until) - left;
        let (from, until) = (seconds(span.from), seconds(span.until.min(self.end)));
        write!(f, r#"<div class="{class}" style="left:{left:.4}%;width:{width:.4}%;{style}" "#)?;
        writeln!(f, r#"title="{text}: {from:.3} s to {until:.3} s">{text}</div>"#)
    }

    fn axis(&self, f: &mut Formatter<'_>) -> Result {
        let mut round = (4..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
        let every = round.find(|every| self.end / every < 16).unwrap_or(self.end);
        writeln!(f, r#"<section class="axis"><h2>steps</h2><div class="lane">"#)?;
        for at in (0..=(self.end - self.end / 25) / every).map(|count| count * every) {
            self.pin(f, "tick", at, format_args!("{} s", seconds(at)), "")?;
        }
        // Steps take turns at three heights, so that those close in time do not hide one another.
        for (number, (at, action)) in self.timeline.steps.iter().enumerate() {
            self.pin(f, ["step", "step middle", "step low"][number % 3], *at, number + 1, action)?;
        }
        writeln!(f, "</div></section>")
    }

    fn lane(&self, f: &mut Formatter<'_>, node: Node, lane: &Lane, peak: u64) -> Result {
        // Faults that overlap go on rows of their own.
        let (mut busy_until, mut rows) = (Vec::new(), Vec::new());
        for fault in &lane.faults {
            let row = busy_until.iter().position(|&until| until <= fault.from).unwrap_or(busy_until.len());
            busy_until.resize(busy_until.len().max(row + 1), 0);
            busy_until[row] = fault.until;
            rows.push(row);
        }
        write!(f, r#"<section style="--hue:{};--rows:{}">"#, hue(node), busy_until.len())?;
        let name = Escaped(self.names.get(node.0).cloned().unwrap_or_else(|| node.to_string()));
        writeln!(f, r#"<h2>{name}</h2><div class="lane">"#)?;
        for span in lane.roles.iter().filter(|span| span.until > span.from) {
            let (class, colour, text) = match span.what {
                Role::Off => ("off", node, "off".into()),
                Role::Idle => ("idle", node, "idle".into()),
                Role::Joining => ("joining", node, "joining".into()),
                Role::Electing => ("electing", node, "no host".into()),
                Role::Following(host) => ("following", host, format!("follows {}", host.0)),
                Role::Host => ("hosting", node, "host".into()),
                Role::Hosting { term, branch } => {
                    ("hosting", node, format!("host, term {term} of branch {branch:08x}"))
                }
            };
            self.bar(f, span, class, &format!("--hue:{}", hue(colour)), &text)?;
        }
        for (span, row) in lane.faults.iter().zip(rows) {
            let text = match span.what {
                Fault::Stalled => "stalled".into(),
                Fault::NotReading => "reads no events".into(),
                Fault::Parted { side } => format!("parted, on side {side}"),
                Fault::CutTo(other) => format!("cannot reach {}", other.0),
                Fault::Moved => "new address".into(),
                Fault::Unresponsive => "unresponsive".into(),
                Fault::Away => "away".into(),
                Fault::NoMajority => "no majority".into(),
            };
            self.bar(f, span, "fault", &format!("--row:{row}"), &text)?;
        }
        self.activity(f, lane, peak)?;
        for violation in self.violations.iter().filter(|it| it.nodes.is_empty() || it.nodes.contains(&node)) {
            self.pin(f, "broken", micros(violation.at), "", violation)?;
        }
        writeln!(f, "</div></section>")
    }

    /// Turns and traffic, as one path each, because a long run has many thousands.
    fn activity(&self, f: &mut Formatter<'_>, lane: &Lane, peak: u64) -> Result {
        write!(f, r#"<svg viewBox="0 0 100 100" preserveAspectRatio="none"><path class="sent" d="M0 100"#)?;
        for (bucket, bytes) in (1..).zip(&lane.sent) {
            write!(f, "V{}H{:.4}", 100 - 70 * bytes / peak, self.percent(bucket * BUCKET))?;
        }
        write!(f, r#"V100z"/><path class="turns" d=""#)?;
        lane.turns.iter().try_for_each(|&at| write!(f, "M{:.4} 5v22", self.percent(at)))?;
        writeln!(f, r#""/></svg>"#)
    }
}
