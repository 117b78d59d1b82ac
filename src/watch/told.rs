//! What has been said of an incident, so that each `raised` gets one `resolved`.

use serde::{Deserialize, Serialize};

use super::{Axis, Event};
use crate::alerts::{Incident, Kind};

/// An incident is resolved after this many usual rows.
const QUIET_ROWS: u32 = 5;

/// The incident at hand, if there is one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Told(Option<Said>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Said {
    /// As it now stands, but with the kind and the start that it was raised with.
    incident: Incident<i64>,
    /// For how many rows it has not been ongoing.
    quiet: u32,
    stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    Raised,
    /// It may yet flare up.
    Resolved,
    /// It has flared up, and stays raised until it is over for good, so as not to flap.
    RaisedAgain,
}

/// JSON has no infinity.
fn savable(incident: Incident) -> Incident<i64> {
    let worst = incident.worst.filter(|worst| worst.iter().all(|value| value.is_finite()));
    Incident { severity: incident.severity.min(f64::MAX), worst, ..incident.map(Axis::tick) }
}

impl Told {
    /// Takes in the incident that later rows may add to, or that there is none.
    pub(super) fn update(
        &mut self,
        current: Option<Incident>,
        (axis, now): (Axis, i64),
        events: &mut Vec<Event>,
    ) {
        let timed = |incident: Incident<i64>| incident.map(|tick| axis.time(tick));
        let resolved =
            |incident| Event::Resolved(Incident { is_ongoing: false, ..timed(incident) });
        let Some(current) = current.map(savable) else {
            let open = self.0.take().filter(|said| said.stage != Stage::Resolved);
            return events.extend(open.map(|said| resolved(said.incident)));
        };
        let Some(said) = &mut self.0 else {
            self.0 = Some(Said { incident: current, quiet: 0, stage: Stage::Raised });
            return events.push(Event::Raised(timed(current)));
        };
        let Incident { kind, start, raised, .. } = said.incident;
        said.incident = Incident { kind, start, raised, ..current };
        said.quiet = if current.is_ongoing { 0 } else { said.quiet.saturating_add(1) };
        if said.stage == Stage::Resolved && current.is_ongoing {
            (said.stage, said.incident.raised) = (Stage::RaisedAgain, now);
            events.push(Event::Raised(timed(said.incident)));
        } else if said.stage == Stage::Raised && said.quiet >= QUIET_ROWS {
            said.stage = Stage::Resolved;
            events.push(resolved(said.incident));
        }
    }

    /// Takes in an incident that is over.
    pub(super) fn close(&mut self, ended: Incident, now: (Axis, i64), events: &mut Vec<Event>) {
        self.update(Some(ended), now, events);
        self.update(None, now, events);
    }

    /// Takes in an incident that only hindsight shows. It is news only if it goes on.
    pub(super) fn recall(&mut self, incident: Incident) {
        let incident = savable(incident);
        self.0.get_or_insert(Said { incident, quiet: 0, stage: Stage::Resolved });
    }

    /// The kind of the incident that has been raised and not resolved.
    pub(super) fn raised(&self) -> Option<Kind> {
        self.0.as_ref().filter(|said| said.stage != Stage::Resolved).map(|said| said.incident.kind)
    }
}
