//! The laps of a cycle with no clock: laid on each other, and their lengths over time.

use crate::cycles::Cycle;
use crate::plot::frame::{Frame, span_of};
use crate::plot::scene::{ALARM, Area, CYCLE, DATA, Point, Scene};
use crate::plot::sentences::percent;
use crate::plot::{Explanation, ticks};
use crate::stats::{detrended, median, quantile};

/// No more laps than this are drawn, evenly chosen.
const MOST_DRAWN: usize = 40;

/// A lap that is this unlike the others is drawn in red.
const ODD: f64 = 5.0;

/// The median lap has this many points.
const PLACES: usize = 60;

pub(in crate::plot) fn aligned(scene: &mut Scene, area: Area, subject: &Explanation) {
    let (course, laps) = (&subject.course, &subject.laps);
    let oddest =
        laps.iter().filter(|lap| lap.unlike > ODD).max_by(|a, b| a.unlike.total_cmp(&b.unlike));
    let caption = match oddest {
        Some(_) => "Less the level; their median, and the oddest in red",
        None => "Less the level, and their median",
    };
    let room =
        scene.heading(area, &format!("{} laps, stretched to one length", laps.len()), caption);
    let samples =
        median(&mut laps.iter().map(|lap| (lap.end - lap.start) as f64).collect::<Vec<_>>());
    let heights = detrended(&course.values, (4.0 * samples) as usize);
    let curve = |lap: &Cycle| -> Vec<Point> {
        let share =
            |place: usize| (course.samples.at[place] - course.samples.at[lap.start]) / lap.duration;
        (lap.start..lap.end).map(|place| (share(place), heights[place])).collect()
    };
    let curves: Vec<Vec<Point>> =
        laps.iter().step_by(laps.len().div_ceil(MOST_DRAWN)).map(curve).collect();
    let middle = |place: usize| {
        let share = place as f64 / PLACES as f64;
        let at = |curve: &Vec<Point>| {
            Some(curve.iter().rfind(|point| point.0 <= share)?.1).filter(|y| y.is_finite())
        };
        (share, median(&mut curves.iter().filter_map(at).collect::<Vec<_>>()))
    };
    let y = span_of(curves.iter().flatten().map(|point| point.1), 0.05);
    let x_ticks =
        (0..4).map(|quarter| (f64::from(quarter) / 4.0, format!("{}%", 25 * quarter))).collect();
    let frame = Frame::new(scene, room, ((0.0, 1.0), x_ticks), (y, ticks::numbers(y, 6)));
    curves.iter().for_each(|curve| frame.curve(scene, curve.iter().copied(), 0.7, DATA));
    oddest.into_iter().for_each(|lap| frame.curve(scene, curve(lap).into_iter(), 1.2, ALARM));
    frame.curve(scene, (0..PLACES).map(middle), 2.2, CYCLE);
}

pub(in crate::plot) fn lengths(scene: &mut Scene, area: Area, subject: &Explanation) {
    /// The axis leaves room for this multiple of nearly the longest lap, so that a pause does not flatten the rest.
    const HEADROOM: (f64, f64) = (1.3, 0.95);
    let (course, analysis, laps) = (&subject.course, &subject.analysis, &subject.laps);
    let period = &analysis.detection.periods[0];
    let caption =
        format!("Usually {}, give or take {}", analysis.label_of(period), percent(period.jitter));
    let room = scene.heading(area, "The length of each lap", &caption);
    let x = span_of(course.times.iter().copied(), 0.0);
    let x_ticks =
        course.origin.map_or_else(|| ticks::numbers(x, 4), |origin| ticks::dates(origin, x, 3));
    let top = HEADROOM.0
        * quantile(&mut laps.iter().map(|lap| lap.duration).collect::<Vec<_>>(), HEADROOM.1);
    let frame =
        Frame::new(scene, room, (x, x_ticks), ((0.0, top), ticks::lengths(top, analysis.unit, 6)));
    scene.line([x.0, x.1].map(|at| frame.place((at, period.length))), 1.6, CYCLE);
    let points: Vec<Point> =
        laps.iter().map(|lap| (course.times[lap.start], lap.duration.min(top))).collect();
    frame.cloud(scene, &points);
}
