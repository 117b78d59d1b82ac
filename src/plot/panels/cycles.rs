//! The series folded at each of its periods, or at the best candidate.

use crate::plot::course::Quantity;
use crate::plot::folded::Folded;
use crate::plot::frame::{Frame, span_of};
use crate::plot::scene::{Area, Scene};
use crate::plot::sentences::percent;
use crate::plot::{Explanation, ticks};
use crate::stats::quantile;

const MOST_FOLDS: usize = 2;

/// One period is nested in another if their ratio is this near to a whole number.
const NESTED: f64 = 0.1;

/// This share of the values at each end may fall outside, so that a spike does not flatten the rest.
const CLIPPED: f64 = 0.005;

pub(in crate::plot) fn cycles(scene: &mut Scene, area: Area, subject: &Explanation) {
    let (course, analysis) = (&subject.course, &subject.analysis);
    let shown = match course.quantity {
        Quantity::Event => "Events at each phase",
        Quantity::State => "States and their median",
        _ => "Values less the trend, and their median",
    };
    let periods = &analysis.detection.periods[..analysis.detection.periods.len().min(MOST_FOLDS)];
    if periods.is_empty() {
        let Some(best) = subject.best_candidate() else {
            let room = scene.heading(area, "The cycle", "");
            return scene.excuse(room, "There is no period to fold at.");
        };
        let heading = format!("Folded at the best candidate, {}", analysis.unit.label(best.period));
        let room = scene.heading(area, &heading, shown);
        return fold(
            scene,
            room,
            subject,
            &Folded::new(course, analysis, best.period, false, None),
        );
    }
    let height = (area.height() + 8.0) / periods.len() as f64;
    let mut previous: Option<Folded> = None;
    for (rank, period) in periods.iter().enumerate() {
        let top = area.top + rank as f64 * height;
        let (label, share) = (analysis.label_of(period), percent(period.strength));
        let heading = match course.quantity {
            Quantity::State | Quantity::Event => format!("Folded at {label}"),
            _ => format!("Folded at {label}: {share} of the variance"),
        };
        // A week holds its days, so neither of two nested cycles can be taken out of the other.
        let ratio = f64::max(period.length / periods[0].length, periods[0].length / period.length);
        let is_apart = (ratio - ratio.round()).abs() > NESTED
            && matches!(course.quantity, Quantity::Value | Quantity::Rise);
        let stronger = previous.as_ref().filter(|_| is_apart);
        let shown = stronger.map_or(shown, |_| "The same, with the cycle above taken out");
        let room = scene.heading(Area { top, bottom: top + height - 8.0, ..area }, &heading, shown);
        let follows_beats = period.wanders && rank == 0;
        let folded = Folded::new(course, analysis, period.length, follows_beats, stronger);
        fold(scene, room, subject, &folded);
        previous = Some(folded);
    }
}

fn fold(scene: &mut Scene, area: Area, subject: &Explanation, folded: &Folded) {
    let mut heights: Vec<f64> = folded.points.iter().map(|point| point.1).collect();
    let bulk = [CLIPPED, 1.0 - CLIPPED].map(|share| quantile(&mut heights, share));
    let y = span_of(folded.shape.iter().map(|point| point.1).chain(bulk), 0.08);
    let y_ticks = ticks::numbers(y, if area.height() > 200.0 { 6 } else { 4 });
    let frame = Frame::new(scene, area, ((0.0, 1.0), folded.ticks.clone()), (y, y_ticks));
    frame.cloud(scene, &folded.points);
    let shape: Vec<_> = folded.shape.iter().map(|&point| frame.place(point)).collect();
    scene.line(shape, 2.0, subject.colour());
}
