//! A pair of axes, and data drawn between them.

use plotters::style::RGBColor;

use super::scene::{Area, DATA, GRID, Mark, Point, Scene, Type};
use super::ticks::{Span, Tick};

/// The width of a digit in a tick's label.
const DIGIT_WIDTH: f64 = 6.8;

/// A cloud is thinned to about this many dots.
const MOST_DOTS: usize = 2500;

/// The span of the finite `values`, with `margin` of it added at each end.
pub(super) fn span_of(values: impl IntoIterator<Item = f64>, margin: f64) -> Span {
    let known = values.into_iter().filter(|value| value.is_finite());
    let widen = |(low, high): Span, (value, _): Span| (low.min(value), high.max(value));
    let (low, high) = known.map(|value| (value, value)).reduce(widen).unwrap_or_default();
    let room = match high > low {
        true => margin * high - margin * low,
        false if low == 0.0 => 1.0,
        false => low.abs() / 10.0,
    };
    ((low - room).max(f64::MIN), (high + room).min(f64::MAX))
}

pub(super) struct Frame {
    pub inner: Area,
    x: Span,
    y: Span,
}

impl Frame {
    /// Draws the grid and the labels within `area`.
    pub(super) fn new(
        scene: &mut Scene,
        area: Area,
        (x, x_ticks): (Span, Vec<Tick>),
        (y, y_ticks): (Span, Vec<Tick>),
    ) -> Self {
        let widest = y_ticks.iter().map(|tick| tick.1.chars().count().max(4)).max();
        let gutter = widest.map_or(0.0, |digits| digits as f64 * DIGIT_WIDTH + 6.0);
        let inner = Area { left: area.left + gutter, bottom: area.bottom - 22.0, ..area };
        let frame = Self { inner, x, y };
        for (value, label) in y_ticks {
            let level = frame.place((x.0, value)).1;
            scene.line([(inner.left, level), (inner.right, level)], 1.0, GRID);
            scene.text((inner.left - 6.0, level), &label, Type::SMALL.right());
        }
        for (value, label) in x_ticks {
            let across = frame.place((value, y.0)).0;
            scene.line([(across, inner.top), (across, inner.bottom)], 1.0, GRID);
            scene.text((across, inner.bottom + 13.0), &label, Type::SMALL.centred());
        }
        scene.line([(inner.left, inner.bottom), (inner.right, inner.bottom)], 1.0, DATA);
        frame
    }

    /// Where a value is drawn; at the edge if it lies beyond.
    pub(super) fn place(&self, (x, y): Point) -> Point {
        // Halved, so that a span of the largest floats does not overflow.
        let share = |value: f64, (low, high): Span| {
            ((value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0)).clamp(0.0, 1.0)
        };
        (
            self.inner.left + share(x, self.x) * self.inner.width(),
            self.inner.bottom - share(y, self.y) * self.inner.height(),
        )
    }

    /// A line through `points`, broken where one is not finite. Of those that share a column of
    /// pixels only the highest and the lowest are kept, so no spike is lost in a long series.
    pub(super) fn curve(
        &self,
        scene: &mut Scene,
        points: impl Iterator<Item = Point>,
        width: f64,
        colour: RGBColor,
    ) {
        let mut runs: Vec<Vec<Point>> = Vec::new();
        let (mut is_broken, mut last_x) = (true, f64::NEG_INFINITY);
        for point in points {
            if !point.1.is_finite() {
                is_broken = true;
                continue;
            }
            let place = self.place(point);
            match runs.last_mut() {
                Some(run) if !is_broken || (place.0 - last_x).abs() < 2.0 => run.push(place),
                _ => runs.push(vec![place]),
            }
            (is_broken, last_x) = (false, place.0);
        }
        for run in runs {
            let columns = run.chunk_by(|a, b| a.0.floor() == b.0.floor());
            match columns.flat_map(extremes).collect::<Vec<_>>() {
                alone if alone.len() == 1 => scene.disc(alone[0], width + 0.5, colour),
                line => scene.line(line, width, colour),
            }
        }
    }

    /// A dot for each of `points` that lies within the frame.
    pub(super) fn cloud(&self, scene: &mut Scene, points: &[Point]) {
        let (radius, opacity) = if points.len() > 400 { (1.4, 0.5) } else { (2.2, 0.8) };
        // Steps of the golden ratio thin the points without falling into step with a cycle.
        let kept_share = MOST_DOTS as f64 / points.len() as f64;
        let is_kept = |index: usize| (index as f64 * 0.618_033_988_749_895).fract() < kept_share;
        for (index, &point) in points.iter().enumerate() {
            if is_kept(index) && (self.y.0..=self.y.1).contains(&point.1) {
                let centre = self.place(point);
                scene.marks.push(Mark::Disc { centre, radius, colour: DATA, opacity });
            }
        }
    }
}

/// The highest and the lowest of `points`, in their order.
fn extremes(points: &[Point]) -> impl Iterator<Item = Point> {
    let by_height = |a: &usize, b: &usize| points[*a].1.total_cmp(&points[*b].1);
    let kept = [(0..points.len()).min_by(by_height), (0..points.len()).max_by(by_height)];
    (0..points.len()).filter(move |index| kept.contains(&Some(*index))).map(|index| points[index])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_curve_is_thinned_but_keeps_its_spike_and_its_gap() {
        let mut scene = Scene { size: (100, 122), marks: Vec::new() };
        let area = Area { left: 0.0, top: 0.0, right: 100.0, bottom: 122.0 };
        let frame = Frame::new(&mut scene, area, ((0.0, 1e4), vec![]), ((0.0, 1.0), vec![]));
        let value = |i| if (5000..6000).contains(&i) { f64::NAN } else { f64::from(i == 1234) };
        scene.marks.clear();
        frame.curve(&mut scene, (0..10_000).map(|i| (f64::from(i), value(i))), 1.0, DATA);
        let [Mark::Line { points, .. }, Mark::Line { .. }] = &scene.marks[..] else {
            panic!("expected a line on each side of the gap");
        };
        assert!(points.len() <= 102);
        assert_eq!(points.iter().filter(|point| point.1 == 0.0).count(), 1);
    }
}
