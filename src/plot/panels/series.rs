//! The series over time, with its fit and incidents.

use plotters::style::RGBColor;

use crate::plot::Explanation;
use crate::plot::course::{Course, Quantity};
use crate::plot::folded::outline;
use crate::plot::frame::{Frame, span_of};
use crate::plot::scene::{ALARM, Area, CYCLE, DATA, Mark, Point, Scene, Type};
use crate::plot::ticks::{self, Span};
use crate::series::{DAY, PeriodUnit};

const EVENT_BINS: usize = 250;
const MOST_MARKED: usize = 1000;

/// A line is broken across a pause of this many steps, which a weekend is not.
const PAUSE_STEPS: f64 = 5.0;

pub(in crate::plot) fn series(scene: &mut Scene, area: Area, subject: &Explanation) {
    let course = &subject.course;
    let x = span_of(course.times.iter().copied(), 0.0);
    let heading = match course.quantity {
        Quantity::Value => "The series",
        Quantity::Rise => "The counter's rise in each step",
        Quantity::State => "The text states, by number",
        Quantity::Event => "Events, counted in equal stretches of time",
    };
    let room = scene.heading(area, heading, &extent(subject, x));
    if !course.values.iter().any(|value| value.is_finite()) {
        return scene.excuse(room, "There are no values.");
    }
    let x_ticks = course.origin.map_or_else(|| ticks::numbers(x, 10), |o| ticks::dates(o, x, 9));
    if course.quantity == Quantity::Event {
        let shares = course.times.iter().map(|at| (at - x.0) / (x.1 - x.0));
        let counts = outline(shares, EVENT_BINS);
        let y = (0.0, span_of(counts.iter().map(|point| point.1), 0.06).1.max(4.0));
        let frame = Frame::new(scene, room, (x, x_ticks), (y, ticks::numbers(y, 4)));
        shade(scene, &frame, subject);
        mark_incidents(scene, &frame, course);
        let points = counts.into_iter().map(|(share, count)| (x.0 + share * (x.1 - x.0), count));
        return scene.line(
            points.map(|p| frame.place(p)).collect::<Vec<_>>(),
            1.0,
            subject.colour(),
        );
    }

    let y = span_of(course.values.iter().copied(), 0.06);
    let frame = Frame::new(scene, room, (x, x_ticks), (y, ticks::numbers(y, 5)));
    shade(scene, &frame, subject);
    let mut key = vec![("observed".to_owned(), DATA)];
    let step = subject.analysis.axis.step;
    match step {
        Some(step) => frame.curve(scene, with_pauses(course, &course.values, step), 1.6, DATA),
        None => frame.cloud(scene, &along(course, &course.values).collect::<Vec<_>>()),
    }
    // Where cycles are too close to tell apart, their fit would only paint over the values.
    let cycles = subject.analysis.detection.cycles;
    let shows_cycles = step.is_some() && cycles.is_some_and(|cycles| cycles < room.width() / 5.0);
    let (name, fit) = match shows_cycles {
        true => ("trend and cycles", &course.expected),
        false => ("trend", &course.trend),
    };
    if fit.iter().any(|value| value.is_finite()) {
        let points = with_pauses(course, fit, step.unwrap_or(f64::INFINITY));
        frame.curve(scene, points, if shows_cycles { 1.0 } else { 1.6 }, subject.colour());
        key.push((name.to_owned(), subject.colour()));
    }
    let (count, nouns) = match subject.threshold {
        Some(threshold) => {
            (mark_anomalies(scene, &frame, course, threshold), ["anomaly", "anomalies"])
        }
        None => (mark_incidents(scene, &frame, course), ["incident", "incidents"]),
    };
    key.extend((count > 0).then(|| (format!("{count} {}", nouns[usize::from(count > 1)]), ALARM)));
    legend(scene, (area.right, area.top + 27.0), &key);
}

/// Returns how many there are.
fn mark_anomalies(scene: &mut Scene, frame: &Frame, course: &Course, threshold: f64) -> usize {
    let mut anomalies = course.anomalies(threshold);
    let count = anomalies.len();
    anomalies.retain(|&place| course.values[place].is_finite());
    anomalies.sort_by(|&a, &b| course.scores[b].total_cmp(&course.scores[a]));
    for &place in anomalies.iter().take(MOST_MARKED) {
        scene.disc(frame.place((course.times[place], course.values[place])), 3.0, ALARM);
    }
    count
}

/// Tints each incident, under a bar that shows even the shortest. Returns how many there are.
fn mark_incidents(scene: &mut Scene, frame: &Frame, course: &Course) -> usize {
    const TINT: RGBColor = RGBColor(252, 222, 225);
    let Area { top, bottom, .. } = frame.inner;
    let mut incidents: Vec<_> = course.incidents.iter().collect();
    incidents.sort_by(|a, b| b.severity.total_cmp(&a.severity));
    // Over the stretches' tints, which come first, and under all else.
    let depth = scene.marks.iter().take_while(|mark| matches!(mark, Mark::Shape { .. })).count();
    for incident in incidents.iter().take(MOST_MARKED) {
        let [left, right] = incident.span.map(|time| frame.place((time, 0.0)).0);
        let down_to = |end: f64| {
            vec![(left - 2.0, top), (right + 2.0, top), (right + 2.0, end), (left - 2.0, end)]
        };
        scene.marks.insert(depth, Mark::Shape { corners: down_to(bottom), colour: TINT });
        scene.shape(down_to(top + 5.0), ALARM);
    }
    incidents.len()
}

/// Tints each stretch that has a cycle, and names its period where there is room.
fn shade(scene: &mut Scene, frame: &Frame, subject: &Explanation) {
    const TINTS: [RGBColor; 2] = [RGBColor(225, 235, 252), RGBColor(224, 243, 236)];
    let Area { top, bottom, .. } = frame.inner;
    let across = |place: usize| frame.place((subject.course.times[place], 0.0)).0;
    let cyclic = subject.stretches.iter().filter_map(|s| Some((s, s.analysis.label.as_ref()?)));
    for ((stretch, label), tint) in cyclic.zip(TINTS.into_iter().cycle()) {
        let (left, right) = (across(stretch.start), across(stretch.end));
        // Under the grid, and all else.
        let corners = vec![(left, top), (right, top), (right, bottom), (left, bottom)];
        scene.marks.insert(0, Mark::Shape { corners, colour: tint });
        if right - left > 7.0 * label.len() as f64 {
            scene.text(
                (left.midpoint(right), top - 6.0),
                label,
                Type::SMALL.centred().coloured(CYCLE),
            );
        }
    }
}

fn along<'a>(course: &'a Course, heights: &'a [f64]) -> impl Iterator<Item = Point> + 'a {
    course.times.iter().copied().zip(heights.iter().copied())
}

/// The points, with a gap put into each long pause.
fn with_pauses<'a>(
    course: &'a Course,
    heights: &'a [f64],
    step: f64,
) -> impl Iterator<Item = Point> {
    let pause = move |place: usize| {
        let elapsed = course.times[place] - course.times[place.saturating_sub(1)];
        (elapsed > PAUSE_STEPS * step).then_some((f64::NAN, f64::NAN))
    };
    along(course, heights)
        .enumerate()
        .flat_map(move |(i, point)| pause(i).into_iter().chain([point]))
}

/// When the series starts and ends, and how often it is sampled.
fn extent(subject: &Explanation, (first, last): Span) -> String {
    let (unit, step) = (subject.analysis.unit, subject.analysis.axis.step);
    let pattern = if last - first < 7.0 * DAY { "%Y-%m-%d %H:%M:%S" } else { "%Y-%m-%d" };
    let date = |at: f64| Some(ticks::civil(subject.course.origin? + at)?.strftime(pattern));
    let dates = date(first).zip(date(last)).map(|(first, last)| format!("{first} to {last}, "));
    let pace = match step {
        _ if subject.course.times.len() < 2 => return String::new(),
        _ if unit == PeriodUnit::Rows => "by row number".to_owned(),
        Some(_) if subject.analysis.axis.workdays().is_some() => "on working days".to_owned(),
        Some(step) => format!("in steps of {}", unit.label(step)),
        None => "at uneven times".to_owned(),
    };
    dates.unwrap_or_default() + &pace
}

/// Names the colours, in a row that ends at `end`.
fn legend(scene: &mut Scene, end: Point, entries: &[(String, RGBColor)]) {
    let (mut x, y) = end;
    for (name, colour) in entries.iter().rev() {
        x -= 5.8 * name.len() as f64;
        scene.text((x, y), name, Type::SMALL);
        scene.disc((x - 9.0, y), 4.0, *colour);
        x -= 30.0;
    }
}
