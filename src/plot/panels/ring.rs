//! The transition graph: states on a circle, and arrows as wide as their counts.

use std::collections::BTreeMap;
use std::f64::consts::{PI, TAU};

use plotters::style::RGBColor;

use crate::plot::Explanation;
use crate::plot::scene::{Area, CYCLE, DATA, GRID, INK, PAPER, Point, Scene, Type};
use crate::plot::sentences::{amount, move_count, percent};
use crate::{Evidence, Verdict};

/// With more states than this, the last place on the circle stands for all the rest.
const MOST_PLACES: usize = 12;

/// A move with less than this share of the commonest one's count gets no number.
const LEAST_NUMBERED: f64 = 0.4;

const CURVE_STEPS: usize = 40;

/// The orbits of a series' map.
pub(in crate::plot) struct Ring<'a> {
    successors: &'a [usize],
    /// Their states, in the order in which they are walked.
    states: Vec<usize>,
    is_member: Vec<bool>,
}

impl<'a> Ring<'a> {
    pub(in crate::plot) fn of(evidence: &'a Evidence) -> Self {
        let (successors, states) = (evidence.map.successors(), evidence.map.orbits().concat());
        let mut is_member = vec![false; successors.len()];
        states.iter().for_each(|&state| is_member[state] = true);
        Self { successors, states, is_member }
    }

    pub(in crate::plot) fn holds(&self, state: usize) -> bool {
        self.is_member[state]
    }

    pub(in crate::plot) fn leads(&self, from: usize, to: usize) -> bool {
        self.holds(from) && self.successors[from] == to
    }
}

pub(in crate::plot) fn ring(scene: &mut Scene, area: Area, subject: &Explanation) {
    let found = &subject.analysis.detection;
    let heading = found.kappa.map_or_else(
        || "The transition graph".to_owned(),
        |kappa| format!("The transition graph: κ = {kappa}"),
    );
    let Some(evidence) = &found.evidence else {
        if found.verdict != Verdict::Constant {
            let room = scene.heading(area, &heading, "");
            return scene.excuse(room, "No states were counted.");
        }
        let room = scene.heading(area, &heading, "One state, which leads only to itself");
        let circle = Circle { centre: room.centre(), radius: 0.0, places: 1, node_radius: 17.0 };
        circle.arrow(scene, (0, 0), 3.0, DATA, None);
        return circle.node(scene, 0, "0", false);
    };
    let caption = match evidence.kappa {
        0 if subject.is_explained_by_noise() => {
            "Noise explains the candidate, so no move enters the map".to_owned()
        }
        0 => format!("No ring dominates the {} moves", move_count(evidence)),
        _ => format!(
            "{} of {} moves follow the ring",
            percent(evidence.regularity),
            move_count(evidence)
        ),
    };
    let room = scene.heading(area, &heading, &caption);
    let circle = draw(scene, room, evidence);
    // The stages are drawn in their own order if they close a ring.
    for (place, stage) in
        evidence.lap.iter().flat_map(|lap| &lap.stages).enumerate().filter(|_| evidence.kappa > 0)
    {
        let lasts = stage.share * evidence.period;
        let (x, y) =
            moved(circle.position(place), circle.angle(place) + PI, 3.3 * circle.node_radius);
        let style = Type::SMALL.centred().coloured(INK);
        scene.text((x, y - 7.0), &format!("near {}", amount(stage.level)), style);
        scene.text(
            (x, y + 7.0),
            &format!("for {}", subject.analysis.unit.label_within(lasts, lasts / 20.0)),
            style,
        );
    }
}

fn draw(scene: &mut Scene, area: Area, evidence: &Evidence) -> Circle {
    let ring = Ring::of(evidence);
    let others = (0..ring.successors.len()).filter(|&state| !ring.holds(state));
    let order: Vec<usize> = ring.states.iter().copied().chain(others).collect();
    let places = order.len().min(MOST_PLACES);
    let rest = (order.len() > places).then(|| places - 1);
    let mut place_of = vec![0; order.len()];
    order.iter().enumerate().for_each(|(rank, &state)| place_of[state] = rank.min(places - 1));

    // Ordered so that the ring is drawn last, on top.
    let mut arrows: BTreeMap<(bool, (usize, usize)), usize> = BTreeMap::new();
    for &(from, to, count) in &evidence.moves {
        let ends = (place_of[from], place_of[to]);
        if (Some(ends.0), Some(ends.1)) != (rest, rest) {
            *arrows.entry((ring.leads(from, to), ends)).or_default() += count;
        }
    }
    let circle = Circle {
        centre: area.centre(),
        radius: area.width().min(area.height()) / 2.0 - 44.0,
        places,
        node_radius: if places > 8 { 13.0 } else { 17.0 },
    };
    let most = arrows.values().copied().max().unwrap_or(1) as f64;
    for ((is_ring, ends), count) in arrows {
        let share = count as f64 / most;
        let width = 0.7 + share * if places > 8 { 2.8 } else { 4.3 };
        let number = (is_ring || (places <= 6 && share >= LEAST_NUMBERED)).then_some(count);
        circle.arrow(scene, ends, width, if is_ring { CYCLE } else { DATA }, number);
    }
    for (place, &state) in order.iter().enumerate().take(places) {
        let name = match rest == Some(place) {
            true => format!("+{}", order.len() - place),
            false => state.to_string(),
        };
        circle.node(scene, place, &name, ring.holds(state));
    }
    circle
}

struct Circle {
    centre: Point,
    radius: f64,
    places: usize,
    node_radius: f64,
}

impl Circle {
    /// Clockwise from the top.
    fn angle(&self, place: usize) -> f64 {
        TAU * place as f64 / self.places as f64 - PI / 2.0
    }

    fn position(&self, place: usize) -> Point {
        moved(self.centre, self.angle(place), self.radius)
    }

    fn node(&self, scene: &mut Scene, place: usize, name: &str, is_on_ring: bool) {
        let (fill, ink) = if is_on_ring { (CYCLE, PAPER) } else { (GRID, INK) };
        let size = if name.len() > 3 { 9.0 } else { 13.0 };
        scene.disc(self.position(place), self.node_radius, fill);
        scene.text(
            self.position(place),
            name,
            Type { size, ..Type::HEADING.centred().coloured(ink) },
        );
    }

    fn arrow(
        &self,
        scene: &mut Scene,
        (from, to): (usize, usize),
        width: f64,
        colour: RGBColor,
        number: Option<usize>,
    ) {
        let (start, end) = (self.position(from), self.position(to));
        let shares = (0..=CURVE_STEPS).map(|step| step as f64 / CURVE_STEPS as f64);
        let (mut path, beside): (Vec<Point>, Point) = if from == to {
            let (outward, size) = (self.angle(from), self.node_radius * 0.85);
            let hub = moved(start, outward, self.node_radius + size / 2.0);
            (
                shares.map(|t| moved(hub, outward + PI + TAU * t, size)).collect(),
                moved(hub, outward + PI / 2.0, size + 16.0),
            )
        } else {
            // Each arrow bends to its left, so that the two between a pair of states stay apart.
            let (heading, length) = bearing(start, end);
            let is_neighbour = to == (from + 1) % self.places;
            let bulge = length * if is_neighbour { 0.8 / self.places as f64 } else { 0.05 };
            let left = heading - PI / 2.0;
            let at = |t: f64| {
                moved(moved(start, heading, t * length), left, 4.0 * t * (1.0 - t) * bulge)
            };
            // Chords cross in the middle, so their numbers stand near their starts.
            let (along, aside) = if is_neighbour { (0.5, 17.0) } else { (0.3, 11.0) };
            (shares.map(at).collect(), moved(at(along), left, aside))
        };
        let is_clear =
            |point: &Point, node: Point, gap: f64| bearing(*point, node).1 > self.node_radius + gap;
        path.retain(|point| is_clear(point, start, 1.0) && is_clear(point, end, 1.0));
        let Some(&tip) = path.last() else { return };
        let head = 5.0 + 1.5 * width;
        while path.len() > 1 && path.last().is_some_and(|&point| bearing(point, tip).1 < head * 0.8)
        {
            path.pop();
        }
        let backwards = bearing(tip, path[path.len() - 1]).0;
        scene.line(path, width, colour);
        scene.shape(
            [
                tip,
                moved(tip, backwards - 0.45, head * 1.2),
                moved(tip, backwards + 0.45, head * 1.2),
            ],
            colour,
        );
        if let Some(count) = number {
            let style = Type::SMALL.centred();
            let style = if colour == CYCLE { style.coloured(CYCLE) } else { style };
            scene.text(beside, &count.to_string(), style);
        }
    }
}

fn moved((x, y): Point, angle: f64, distance: f64) -> Point {
    (x + distance * angle.cos(), y + distance * angle.sin())
}

/// The angle and the distance from one point to another.
fn bearing(from: Point, to: Point) -> (f64, f64) {
    let (across, down) = (to.0 - from.0, to.1 - from.1);
    (down.atan2(across), across.hypot(down))
}
