//! From unusual rows to incidents: where one starts, how long it lasts, and what is only its end.

use serde::{Deserialize, Serialize};

use super::gauges::{Gauges, Learn, Reading};
use super::rules::Terms;
use super::waveform::{Library, Waveform};
use super::{Incident, Kind};
use crate::model::{Miss, Sighting};

/// In a signal every beat differs a little. So a single row does not count, and a departure from
/// the slow level counts for this much.
const BESIDE_SHAPE: f64 = 0.1;

/// A shift keeps an incident going across at most this many usual rows.
const MOST_LAPSE: u32 = 4;

/// A shift is still moving away if in half a hold it gains this share of the series' wandering,
/// for every this many rows.
const MOVING: (f64, f64) = (0.15, 360.0);

/// A level that has moved by this score has shifted.
const SHIFTED: f64 = 4.0;

/// The way back to a former level is remembered for this many holds after a drop, and after a rise.
const RETURN: (f64, f64) = (14.0, 6.0);

/// A row is back if it has gone all the way, give or take this share.
const BACK: f64 = 0.4;

/// Where the cycles no longer fit, a new level must hold for this many halves of a hold: a whole
/// day, by default. At some phases any swing looks right.
const MISFIT: u8 = 4;

/// A young series' lag is the mean miss of about this many rows.
const LAG_ROWS: f64 = 5.0;

/// Follows the values of one series.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Monitor {
    pub gauges: Gauges,
    pub waveform: Option<Waveform>,
    episode: Option<Episode>,
    former: Option<Former>,
    /// While it is young, how far the latest rows have been off: the difference and the score.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lag: Option<[f64; 2]>,
}

/// A run of unusual rows, whether or not the user's rules make an incident of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Episode {
    /// The level that it left, on the model's scale.
    reference: f64,
    /// Whether it began with a jump, and not with a slow departure.
    is_sudden: bool,
    /// Whether its latest unusual row was zero.
    is_down: bool,
    /// The time of its latest unusual row.
    latest: f64,
    /// The rows since then, and since the tracker was last surprised.
    lapse: u32,
    calm: u32,
    half: Half,
    /// The rows' mean height above `reference` in the half before.
    earlier: Option<f64>,
    /// For how many more halves the cycles must fit.
    misfit: u8,
    draft: Option<Draft>,
}

/// The heights of an episode's rows above its reference, in the half of a hold at hand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Half {
    since: f64,
    rows: f64,
    total: f64,
    squares: f64,
    /// The total of the noise's squares.
    noise: f64,
}

/// The rows of an episode that count by the rules.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Draft {
    incident: Incident<f64>,
    /// How much of the time since its start has been unusual.
    lasted: f64,
    is_raised: bool,
    /// Whether it has changed since it was last reported.
    is_news: bool,
}

/// A level that the series has shifted from, and may come back to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Former {
    level: f64,
    shifted_to: f64,
    until: f64,
    /// Whether the slow level went along with the shift.
    was_settled: bool,
}

impl Former {
    fn is_near(self, level: f64) -> bool {
        ((level - self.level) / (self.shifted_to - self.level)).abs() < BACK
    }
}

/// What is made of one row.
struct Judged {
    reading: Reading,
    /// How unlike any other its window is, as a share of the threshold, and how long ago its middle was.
    shape: (f64, f64),
    /// What a share of a gauge's threshold is worth.
    weight: f64,
}

/// A monitor at work on a batch of rows.
pub(super) struct Monitoring<'a> {
    monitor: &'a mut Monitor,
    terms: Terms,
    library: &'a mut Option<Library>,
    /// Whether a slow departure may be a cycle that has not yet been found.
    is_young: bool,
    pub closed: Vec<Incident<f64>>,
}

impl Monitor {
    /// `library` is that of its waveform, if an earlier start has left it there.
    pub(super) fn start<'a>(
        &'a mut self,
        terms: Terms,
        is_young: bool,
        library: &'a mut Option<Library>,
    ) -> Monitoring<'a> {
        if library.is_none() {
            *library = self.waveform.as_ref().map(Waveform::library);
        }
        Monitoring { monitor: self, terms, library, is_young, closed: Vec::new() }
    }

    pub(super) fn dismiss(&mut self) {
        self.episode = None;
    }

    pub(super) fn is_open(&self) -> bool {
        self.episode.is_some()
    }

    /// The incident that later rows may yet add to.
    pub(super) fn incident(&self) -> Option<Incident<f64>> {
        let draft = self.episode.as_ref()?.draft.as_ref()?;
        draft.is_raised.then_some(draft.incident)
    }

    /// The same, unless it has been reported as it stands.
    pub(super) fn report(&mut self) -> Option<Incident<f64>> {
        let draft = self.episode.as_mut()?.draft.as_mut()?;
        let is_news = std::mem::replace(&mut draft.is_news, draft.incident.is_ongoing);
        (draft.is_raised && is_news).then_some(draft.incident)
    }

    pub(super) fn is_sound(&self) -> bool {
        self.gauges.is_sound() && self.waveform.as_ref().is_none_or(Waveform::is_sound)
    }
}

impl Monitoring<'_> {
    /// Takes in the first rows of a series, by the tails that they give as a whole.
    pub(super) fn foresee(&mut self, rows: &[Sighting]) {
        self.monitor.gauges = Gauges::foreseeing(rows.iter().filter(|row| row.is_measured()));
        rows.iter().for_each(|row| self.see(row));
    }

    pub(super) fn see(&mut self, row: &Sighting) {
        if !row.is_measured() {
            return;
        }
        let Terms { hold, step, pause, sensitivity, .. } = self.terms;
        let is_stale =
            |episode: &Episode| row.at - episode.latest > hold.max(f64::from(pause + 1) * step);
        if self.monitor.episode.as_ref().is_some_and(is_stale) {
            self.close();
        }
        let is_back = self.is_back(row);
        let mut reading = self.monitor.gauges.read(row);
        if self.is_young {
            reading = Reading { sudden: reading.sudden.min(self.jump(row)), departure: 0.0 };
        }
        let is_signal = self.monitor.waveform.as_ref().is_some_and(|waveform| waveform.is_signal);
        reading.sudden = if is_signal { 0.0 } else { reading.sudden };
        let shape = self.monitor.waveform.as_mut().zip(self.library.as_ref());
        let shape = shape.map(|(waveform, library)| waveform.see(library, row.quantity()));
        let judged = Judged {
            reading,
            shape: shape.map_or((0.0, 0.0), |(ratio, rows)| (ratio * sensitivity, rows * step)),
            weight: sensitivity * if is_signal { BESIDE_SHAPE } else { 1.0 },
        };
        let is_flagged = !is_back && judged.weight * reading.ratio() > 1.0 || judged.shape.0 > 1.0;
        if is_flagged && !self.monitor.is_open() {
            self.open(row, reading);
        }
        self.carry_on(row, &judged);
        let learn = match &self.monitor.episode {
            _ if row.is_stuck => Learn::Nothing,
            Some(episode) if episode.lapse == 0 => Learn::Roughness,
            _ => Learn::All,
        };
        self.monitor.gauges.learn(row, learn);
    }

    /// How unusual a row is beside the latest ones, if it would start an episode. The tracker lags
    /// behind a cycle that it does not know yet.
    fn jump(&mut self, row: &Sighting) -> f64 {
        let (miss, is_open) = (row.miss(), self.monitor.is_open());
        let lag = self.monitor.lag.get_or_insert_default();
        let [difference, score] = [miss.difference - lag[0], miss.score - lag[1]];
        let next = [lag[0] + difference / LAG_ROWS, lag[1] + score / LAG_ROWS];
        *lag = if is_open || !next.iter().all(|x| x.is_finite()) { [0.0; 2] } else { next };
        match is_open {
            true => f64::INFINITY,
            false => self.monitor.gauges.sudden(row, Miss { difference, score, ..miss }),
        }
    }

    /// Whether a row is only the end of a shift that is no incident any more.
    fn is_back(&mut self, row: &Sighting) -> bool {
        let Monitor { former, gauges, .. } = &mut *self.monitor;
        former.take_if(|former| row.at > former.until);
        let is_back = former.is_some_and(|former| former.is_near(row.own_level()));
        let has_followed = |former: &mut Former| is_back && former.is_near(row.level());
        if let Some(left) = former.take_if(has_followed) {
            if left.was_settled {
                gauges.settle(row.level());
            }
            // If a rise has only dipped, it is no news that it goes on.
            let until = row.at + self.terms.hold;
            let again = Former { level: left.shifted_to, shifted_to: left.level, until, ..left };
            *former = Some(again).filter(|_| left.shifted_to > left.level);
        }
        is_back
    }

    fn open(&mut self, row: &Sighting, reading: Reading) {
        let is_sudden = reading.sudden >= reading.departure;
        self.monitor.episode = Some(Episode {
            reference: self.monitor.gauges.slow.filter(|_| !is_sudden).unwrap_or(row.level()),
            is_sudden,
            is_down: false,
            latest: row.at,
            lapse: 0,
            calm: 0,
            half: Half { since: row.at, ..Half::default() },
            earlier: None,
            misfit: 0,
            draft: None,
        });
    }

    /// Adds a row to the open episode, if there is one, and ends that if it is over.
    fn carry_on(&mut self, row: &Sighting, judged: &Judged) {
        let Monitor { gauges, waveform, episode: Some(episode), .. } = &mut *self.monitor else {
            return;
        };
        let &Judged { reading, shape, weight } = judged;
        let miss = row.miss_from(episode.reference);
        // A tracker that has followed a shift is surprised by its end, which is no fault.
        let sudden = reading.sudden.min(gauges.sudden(row, miss));
        let is_first = episode.half.rows == 0.0 && episode.earlier.is_none();
        let ratio = weight
            * Reading { sudden: if is_first { reading.sudden } else { sudden }, ..reading }.ratio();
        let shift = weight * miss.score.abs() / gauges.wandering();
        let lasts = episode.lapse <= MOST_LAPSE && (shift > 1.0 || row.is_stuck);
        let is_surprised = weight * reading.sudden > 1.0 || shape.0 > 1.0 || row.is_stuck;
        // Where a metric's values explain an incident, its shape adds nothing.
        let metric = waveform.as_mut().filter(|waveform| !waveform.is_signal && ratio > 1.0);
        let is_explained = metric.map(Waveform::pass_over).is_some();
        let shape = if is_explained { (0.0, 0.0) } else { shape };
        let is_unusual = ratio > 1.0 || shape.0 > 1.0 || lasts;
        // A night in which nothing happens anyway does not show that an outage is over.
        if episode.is_down && row.quantity() == 0.0 && !is_unusual {
            return;
        }
        episode.is_down =
            if is_unusual { row.quantity() == 0.0 && !row.lacks_pulse } else { episode.is_down };
        let since = if episode.lapse == 0 { row.at - episode.latest } else { self.terms.step };
        episode.calm = if is_surprised { 0 } else { episode.calm.saturating_add(1) };
        episode.lapse = if is_unusual { 0 } else { episode.lapse.saturating_add(1) };
        episode.latest = if is_unusual { row.at } else { episode.latest };

        let is_shape = shape.0 > ratio.max(1.0);
        if is_unusual && self.terms.counts(row.quantity(), miss.difference, is_shape) {
            let (kind, at) = match miss.difference > 0.0 {
                _ if is_shape => (Kind::Shape, row.at - shape.1),
                true => (Kind::High, row.at),
                false if row.lacks_pulse => (Kind::Missed, row.at),
                false => (Kind::Low, row.at),
            };
            let severity = ratio.max(shape.0).clamp(1.0, f64::MAX);
            let worst = Some([row.value, miss.expected]);
            let point = Incident {
                kind,
                start: at,
                end: at,
                raised: row.at,
                is_ongoing: true,
                severity,
                worst,
            };
            let lasted = since * f64::from(episode.draft.is_some());
            let draft = Draft { incident: point, lasted: 0.0, is_raised: false, is_news: true };
            let draft = episode.draft.get_or_insert(draft);
            // A waveform that is off on both sides has another shape, and not another level.
            let is_bent = is_explained
                && matches!(
                    (draft.incident.kind, kind),
                    (Kind::High, Kind::Low) | (Kind::Low, Kind::High) | (Kind::Shape, _)
                );
            draft.add(point, lasted, self.terms.lasting);
            draft.incident.kind = if is_bent { Kind::Shape } else { draft.incident.kind };
        } else if let Some(Draft { incident, lasted, .. }) = &mut episode.draft {
            // A long incident may flicker, but a spike is over with its row.
            let flicker = (*lasted / 4.0).min(f64::from(MOST_LAPSE) * self.terms.step);
            incident.is_ongoing &= row.at - incident.end <= flicker;
        }

        let is_over = episode.lapse.min(episode.calm) > self.terms.pause && episode.misfit == 0;
        let is_settled = !is_over && episode.has_settled(row, &self.terms, gauges);
        if is_over || is_settled {
            let has_shifted = (miss.score - row.miss().score).abs() > SHIFTED;
            if is_settled || has_shifted && episode.is_sudden {
                let holds = if row.level() < episode.reference { RETURN.0 } else { RETURN.1 };
                let (level, until) = (episode.reference, row.at + holds * self.terms.hold);
                let former =
                    Former { level, shifted_to: row.level(), until, was_settled: is_settled };
                self.monitor.former = Some(former);
            }
            if is_settled {
                self.monitor.gauges.settle(row.level());
            }
            self.close();
        } else if let Some(waveform) = waveform
            && waveform.has_changed()
            && !row.is_stuck
            && episode.earlier.is_some()
        {
            *self.library = Some(waveform.adopt());
        }
    }

    fn close(&mut self) {
        let draft = self.monitor.episode.take().and_then(|episode| episode.draft);
        let draft = draft.filter(|draft| draft.is_raised && draft.is_news);
        self.closed.extend(draft.map(|draft| Incident { is_ongoing: false, ..draft.incident }));
    }
}

impl Episode {
    /// Takes in a row, and says whether the shift has now held long enough to be the new level.
    fn has_settled(&mut self, row: &Sighting, terms: &Terms, gauges: &Gauges) -> bool {
        let own = Some(row.own_level()).filter(|level| level.is_finite()).unwrap_or(row.level());
        let (half, height) = (&mut self.half, own - self.reference);
        (half.rows, half.total) = (half.rows + 1.0, half.total + height);
        (half.squares, half.noise) =
            (half.squares + height * height, half.noise + row.level_noise().powi(2));
        if row.at - half.since < terms.hold / 2.0 {
            return false;
        }
        let Half { rows, total, squares, noise, .. } =
            std::mem::replace(half, Half { since: row.at, ..Half::default() });
        let (height, noise) = (total / rows, (noise / rows).sqrt());
        let fits = !row.has_cycles()
            || squares / rows - height * height < (gauges.scatter() * noise).powi(2);
        // A first half in which the series came back says nothing of the cycles.
        self.misfit = if fits || self.lapse > MOST_LAPSE && self.earlier.is_none() {
            self.misfit.saturating_sub(1)
        } else {
            MISFIT
        };
        let least_gain = MOVING.0 * gauges.wandering() * noise * (rows / MOVING.1).max(1.0);
        let is_still = self
            .earlier
            .replace(height)
            .is_some_and(|earlier| height.abs() - earlier.abs() < least_gain);
        let is_calm = f64::from(self.calm) >= f64::from(terms.pause).min(rows / 2.0);
        self.lapse <= MOST_LAPSE && is_calm && is_still && self.misfit == 0
    }
}

impl Draft {
    /// Adds an unusual row, which stands for the time `since` the row before.
    fn add(&mut self, point: Incident<f64>, since: f64, lasting: f64) {
        let Incident { start, end, raised, severity, .. } = self.incident;
        let worst = if point.severity > severity { point } else { self.incident };
        // Where rows between the pulses are off too, more is wrong than a job.
        let is_more =
            worst.kind == Kind::Missed && [point.kind, self.incident.kind].contains(&Kind::Low);
        self.lasted += since;
        self.incident = Incident {
            kind: if is_more && point.severity > worst.severity / 2.0 {
                Kind::Low
            } else {
                worst.kind
            },
            start,
            end: end.max(point.end),
            raised: if self.is_raised { raised } else { point.raised },
            is_ongoing: true,
            ..worst
        };
        (self.is_raised, self.is_news) = (self.is_raised || self.lasted >= lasting, true);
    }
}
