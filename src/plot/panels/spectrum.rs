//! The periodogram against the drift model.

use crate::plot::Explanation;
use crate::plot::course::Quantity;
use crate::plot::frame::{Frame, span_of};
use crate::plot::scene::{Area, CYCLE, DATA, DRIFT, MUTED, Scene, Type};
use crate::plot::ticks;
use crate::{StateKind, Verdict};

/// The room that a label on the axis needs, in pixels.
const LABEL_WIDTH: f64 = 40.0;

/// How many decades below the drift model's least power are shown. The troughs go far deeper.
const DEPTH: f64 = 1.0;

pub(in crate::plot) fn spectrum(scene: &mut Scene, area: Area, subject: &Explanation) {
    let (analysis, found) = (&subject.analysis, &subject.analysis.detection);
    let Some(spectrum) = found.spectrum.as_ref().filter(|s| s.frequencies.len() > 1) else {
        let room = scene.heading(area, "The spectrum", "");
        let why = match (found.verdict, found.evidence.as_ref().map(|evidence| evidence.kind)) {
            (Verdict::Constant, _) => "A constant has none.",
            (_, Some(StateKind::Value)) => "None was needed: the values recur.",
            _ if subject.course.quantity == Quantity::Event => {
                "The events were judged without one."
            }
            _ => "None was taken.",
        };
        return scene.excuse(room, why);
    };
    let caption = "Log power by period; amber is what noise and drift give";
    let room = scene.heading(area, "The spectrum against the drift model", caption);
    let periods = || spectrum.frequencies.iter().map(|frequency| -frequency.log10());
    let logs = |powers: &[f64]| powers.iter().map(|power| power.log10()).collect::<Vec<_>>();
    let (power, drift) = (logs(&spectrum.power), logs(&spectrum.drift));

    let x = span_of(periods(), 0.02);
    let floor = span_of(drift.iter().copied(), 0.0).0 - DEPTH;
    let ceiling = span_of(power.iter().chain(&drift).copied(), 0.0).1;
    let y = (floor, ceiling + 0.12 * (ceiling - floor));
    let x_ticks = ticks::log_lengths(x, analysis.unit, (x.1 - x.0) * LABEL_WIDTH / room.width());
    let frame = Frame::new(scene, room, (x, x_ticks), (y, Vec::new()));
    frame.curve(scene, periods().zip(power.iter().copied()), 1.0, DATA);
    frame.curve(scene, periods().zip(drift), 2.0, DRIFT);

    let accepted = found.periods.iter().map(|p| (p.length, analysis.label_of(p), CYCLE));
    let best = subject.best_candidate().map(|c| (c.period, analysis.unit.label(c.period), MUTED));
    for (length, label, colour) in accepted.chain(best) {
        // The highest power within two pixels.
        let reach = 2.0 * (x.1 - x.0) / room.width();
        let near = periods().zip(&power).filter(|(at, _)| (at - length.log10()).abs() <= reach);
        let nearest = spectrum.frequencies.partition_point(|frequency| frequency * length < 1.0);
        let Some(peak) = near.map(|(_, p)| *p).chain(power.get(nearest).copied()).reduce(f64::max)
        else {
            continue;
        };
        let (across, up) = frame.place((length.log10(), peak));
        scene.disc((across, up), 3.5, colour);
        let across = across.clamp(room.left + 12.0, room.right - 12.0);
        scene.text((across, up - 13.0), &label, Type::SMALL.centred().bold().coloured(colour));
    }
}
