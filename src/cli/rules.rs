//! What `alerts` and `watch` share: the arguments that say what counts as an incident.

use crate::Length;
use crate::table::{AlertOptions, Change, Direction, ScanOptions};

pub(super) const INCIDENTS: &str = "Incidents";

#[derive(clap::Args)]
pub(super) struct RuleArgs {
    /// Only values above what was expected (up) or below it (down) [default: both]
    #[arg(long, value_name = "up|down|both", help_heading = INCIDENTS)]
    direction: Option<Direction>,

    /// Only incidents that last this long, such as 10m or 5steps
    #[arg(long = "for", value_name = "D", value_parser = duration, allow_negative_numbers = true, help_heading = INCIDENTS)]
    lasting: Option<Length>,

    /// Only values at least this far from what was expected: a number, or a share such as 20%
    #[arg(long, value_name = "X", allow_hyphen_values = true, help_heading = INCIDENTS)]
    min_change: Option<Change>,

    /// Scale every threshold; 2 halves them [default: 1]
    #[arg(long, value_name = "S", allow_negative_numbers = true, help_heading = INCIDENTS)]
    sensitivity: Option<f64>,

    /// How long a shift stays an incident before it is the new level [default: 12h, or 48 steps if longer]
    #[arg(long, value_name = "D", value_parser = duration, allow_negative_numbers = true, help_heading = INCIDENTS)]
    hold: Option<Length>,
}

pub(super) fn duration(text: &str) -> Result<Length, &'static str> {
    text.parse().map_err(
        |_| "expected a duration such as 10m or 12h, steps such as 5steps, or a number above 0",
    )
}

impl RuleArgs {
    pub(super) fn options(&self, scan: ScanOptions) -> AlertOptions {
        let mut options = AlertOptions::from(scan);
        options = self.direction.into_iter().fold(options, AlertOptions::direction);
        options = self.lasting.into_iter().fold(options, AlertOptions::lasting);
        options = self.min_change.into_iter().fold(options, AlertOptions::min_change);
        options = self.sensitivity.into_iter().fold(options, AlertOptions::sensitivity);
        self.hold.into_iter().fold(options, AlertOptions::hold)
    }
}
