//! The drawing. It holds no text from the file.

use std::iter;
use std::ops::Range;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

use super::path::{FRAMES_PER_SECOND, Path, Point, distance};
use super::replay::Outcome;
use super::report::{Method, Run};

type Panel<'a> = DrawingArea<SVGBackend<'a>, Shift>;

const SIZE: (u32, u32) = (1200, 840);
/// The height of the two square panels, and the width of each.
const SQUARE: u32 = 600;
/// Lines are thinned to about this many points, so that a long recording makes a small file.
const MAX_POINTS: usize = 4000;

const TRUTH: RGBColor = RGBColor(200, 200, 200);
const RECKONED: RGBColor = RGBColor(0, 114, 178);
const SNAPSHOTS: [RGBColor; 2] = [RGBColor(0, 158, 115), RGBColor(213, 94, 0)];
const GRID: RGBColor = RGBColor(235, 235, 235);
const TEXT: (&str, u32) = ("sans-serif", 15);

pub fn draw(path: &Path, chosen: &Run, sweep: &[Run], baselines: &[Run; 2]) -> Result<String> {
    let mut svg = String::new();
    {
        let page = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        page.fill(&WHITE)?;
        let (top, bottom) = page.split_vertically(SQUARE);
        let (left, right) = top.split_horizontally(SQUARE);
        draw_paths(&left, path, chosen)?;
        draw_costs(&right, chosen, sweep, baselines)?;
        draw_errors(&bottom, chosen)?;
        page.present()?;
    }
    Ok(svg)
}

fn frame<'a, 'b>(panel: &'a Panel<'b>, title: &str) -> ChartBuilder<'a, 'static, SVGBackend<'b>> {
    let mut builder = ChartBuilder::on(panel);
    builder.caption(title, ("sans-serif", 20)).margin(16).x_label_area_size(44).y_label_area_size(70);
    builder
}

fn extent(values: impl Iterator<Item = f64> + Clone) -> Range<f64> {
    values.clone().fold(f64::INFINITY, f64::min)..values.fold(f64::NEG_INFINITY, f64::max)
}

fn stride(len: usize) -> usize {
    len.div_ceil(MAX_POINTS).max(1)
}

/// Thins a point for each frame to a line for each measured stretch, so that no line crosses a break.
fn stretches(path: &Path, points: impl Iterator<Item = Point>) -> Vec<Vec<Point>> {
    let (step, mut lines) = (stride(path.frames.len()), vec![Vec::new()]);
    let mut has_broken = false;
    for (number, (frame, point)) in path.frames.iter().zip(points).enumerate() {
        has_broken |= frame.follows_break;
        if number % step == 0 && (frame.is_measured || (lines.len() == 1 && !has_broken)) {
            match lines.last_mut().filter(|_| !std::mem::take(&mut has_broken)) {
                Some(line) => line.push(point),
                None => lines.push(vec![point]),
            }
        }
    }
    lines
}

/// Seen along the axis on which the path moves least, with one scale for the other two.
fn draw_paths(panel: &Panel<'_>, path: &Path, run: &Run) -> Result<()> {
    let truth = path.frames.iter().map(|frame| frame.position);
    let extents = [0, 1, 2].map(|axis| extent(truth.clone().map(|point| point[axis])));
    let width = |axis: usize| extents[axis].end - extents[axis].start;
    let narrowest = [2, 1, 0].into_iter().min_by(|&a, &b| width(a).total_cmp(&width(b)));
    let [across, up] = [[1, 2], [0, 2], [0, 1]][narrowest.unwrap_or(2)];
    let reach = 0.6 * width(across).max(width(up)).max(1.0);
    let range = |axis: usize| {
        let middle = extents[axis].start.midpoint(extents[axis].end);
        middle - reach..middle + reach
    };
    let project = |point: Point| (point[across], point[up]);

    let mut chart = frame(panel, "The path").build_cartesian_2d(range(across), range(up))?;
    let names = ["x (m)", "y (m)", "z (m)"];
    let mut grid = chart.configure_mesh();
    grid.max_light_lines(0).bold_line_style(GRID).label_style(TEXT).x_labels(6).y_labels(6);
    grid.x_desc(names[across]).y_desc(names[up]).draw()?;
    // A thick line through points that are less than a pixel apart comes out ragged.
    let mut sparse = stretches(path, truth);
    sparse.iter_mut().for_each(|it| it.dedup_by(|next, kept| distance(*next, *kept) < reach / 40.0));
    let line = |points: Vec<Point>, style: ShapeStyle| {
        PathElement::new(points.into_iter().map(project).collect::<Vec<_>>(), style)
    };
    chart
        .draw_series(sparse.into_iter().map(|points| line(points, TRUTH.stroke_width(7))))?
        .label("true")
        .legend(|(x, y)| PathElement::new([(x, y), (x + 20, y)], TRUTH.stroke_width(7)));
    let Outcome { positions, updates, .. } = &run.outcome;
    chart
        .draw_series(
            stretches(path, positions.iter().copied()).into_iter().map(|it| line(it, RECKONED.into())),
        )?
        .label("shown")
        .legend(|(x, y)| PathElement::new([(x, y), (x + 20, y)], RECKONED));
    let places = updates.iter().step_by(stride(updates.len())).map(|&at| project(path.frames[at].position));
    chart
        .draw_series(places.map(|place| Circle::new(place, 2, BLACK.filled())))?
        .label("update")
        .legend(|(x, y)| Circle::new((x + 10, y), 2, BLACK.filled()));
    chart.configure_series_labels().label_font(TEXT).position(SeriesLabelPosition::UpperRight).draw()?;
    Ok(())
}

fn draw_costs(panel: &Panel<'_>, chosen: &Run, sweep: &[Run], baselines: &[Run; 2]) -> Result<()> {
    // A logarithmic axis has no place for an error of zero.
    let place = |run: &Run| (run.bytes_per_second, run.mean_error.max(1e-4));
    let (tighter, looser) = sweep.split_at(sweep.len() / 2);
    let curve = tighter.iter().chain(iter::once(chosen)).chain(looser);
    let places = curve.clone().chain(baselines).map(place);
    let (bytes, errors) = (extent(places.clone().map(|it| it.0)), extent(places.map(|it| it.1)));

    let mut chart = frame(panel, "Bytes against error").build_cartesian_2d(
        0.0..1.2 * bytes.end.max(1.0),
        (errors.start / 2.0..errors.end * 5.0).log_scale(),
    )?;
    let mut grid = chart.configure_mesh();
    grid.max_light_lines(0).bold_line_style(GRID).label_style(TEXT).x_labels(7);
    grid.x_label_formatter(&|bytes| format!("{bytes:.0}"))
        .y_label_formatter(&|error| format!("{}", *error as f32));
    grid.x_desc("bytes a second").y_desc("mean error (m)").draw()?;
    chart
        .draw_series(LineSeries::new(curve.clone().map(place), RECKONED.stroke_width(2)))?
        .label("dead reckoning, by threshold")
        .legend(|(x, y)| PathElement::new([(x, y), (x + 20, y)], RECKONED.stroke_width(2)));
    for run in curve {
        if let Method::DeadReckoning { threshold } = run.method {
            let label = Text::new(format!("{threshold} m"), (8, -14), TEXT);
            let dot = EmptyElement::at(place(run)) + Circle::new((0, 0), 4, RECKONED.filled()) + label;
            chart.draw_series([dot])?;
        }
    }
    for (run, colour) in baselines.iter().zip(SNAPSHOTS) {
        chart
            .draw_series([Circle::new(place(run), 5, colour.filled())])?
            .label(run.method.to_string())
            .legend(move |(x, y)| Circle::new((x + 10, y), 5, colour.filled()));
    }
    chart.configure_series_labels().label_font(TEXT).position(SeriesLabelPosition::UpperLeft).draw()?;
    Ok(())
}

fn draw_errors(panel: &Panel<'_>, run: &Run) -> Result<()> {
    let (step, worst) =
        (stride(run.errors.len()), |errors: &[f64]| errors.iter().copied().fold(0.0, f64::max));
    let seconds = |at: usize| at as f64 / FRAMES_PER_SECOND;

    let mut chart = frame(panel, &format!("The error of {}", run.method))
        .build_cartesian_2d(0.0..seconds(run.errors.len()), 0.0..1.1 * worst(&run.errors).max(0.01))?;
    let mut grid = chart.configure_mesh();
    grid.max_light_lines(0).bold_line_style(GRID).label_style(TEXT).y_labels(5);
    grid.x_desc("time (s)").y_desc("error (m)").draw()?;
    let peaks = run.errors.chunks(step).enumerate().map(|(at, errors)| (seconds(at * step), worst(errors)));
    chart.draw_series(LineSeries::new(peaks, RECKONED))?;
    Ok(())
}
