//! `periodik alerts`.

use std::process::ExitCode;

use super::series::SeriesArgs;
use super::shared::{InputArgs, OutputArgs, Progress, remark};
use super::tracking::ModelArgs;
use crate::table::{AlertOptions, Alerted, Change, Direction, Job};
use crate::{Length, Result, files};

const EXAMPLES: &str = "\
Examples:
  periodik alerts metrics.parquet                          Every incident, with hindsight
  periodik alerts history.parquet --save-model model.json
  periodik alerts today.csv --model model.json --save-model model.json --exit-code
  periodik alerts orders.csv --direction down --for 30m --ignore holidays.csv
  periodik alerts runs.jsonl --events --id job --now 2024-05-27T09:00";

const INCIDENTS: &str = "Incidents";

/// The exit status with --exit-code, if an incident is ongoing.
const ONGOING: u8 = 3;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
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

    /// The time against which silence and missed runs are judged [default: the table's latest]
    #[arg(long, value_name = "T", allow_negative_numbers = true, help_heading = INCIDENTS)]
    now: Option<String>,

    /// Exit with 3 if an incident is ongoing
    #[arg(long, help_heading = INCIDENTS)]
    exit_code: bool,

    #[command(flatten)]
    tracking: ModelArgs,

    #[command(flatten)]
    series: SeriesArgs,

    #[command(flatten)]
    input: InputArgs,

    #[command(flatten)]
    output: OutputArgs,
}

fn duration(text: &str) -> Result<Length, &'static str> {
    text.parse().map_err(
        |_| "expected a duration such as 10m or 12h, steps such as 5steps, or a number above 0",
    )
}

pub(super) fn run(args: Args) -> Result<ExitCode> {
    let mut options = AlertOptions::from(args.series.options()?);
    options = args.direction.into_iter().fold(options, AlertOptions::direction);
    options = args.lasting.into_iter().fold(options, AlertOptions::lasting);
    options = args.min_change.into_iter().fold(options, AlertOptions::min_change);
    options = args.sensitivity.into_iter().fold(options, AlertOptions::sensitivity);
    options = args.hold.into_iter().fold(options, AlertOptions::hold);
    options = args.now.into_iter().fold(options, AlertOptions::now);
    options.validate()?;
    args.tracking.check(&args.output)?;
    args.output.check()?;
    let opened = args.tracking.open(&args.series, &args.input, &options.scan)?;
    let job =
        Job::new(&opened.source, &options.scan, opened.model.as_ref(), opened.ignore.as_ref())?;
    job.layout.remarks.iter().for_each(remark);
    let Alerted { listing, model, series, ongoing } = {
        let progress = Progress::new("watching", 0);
        job.alerts(&options, args.tracking.saves(), &|done, total| progress.set(done, total))?
    };
    listing.remarks.iter().for_each(remark);
    match args.tracking.finish(model, || args.output.write_all(&listing.table)) {
        // A reader that has had enough does not end an incident.
        Err(error) if !files::is_closed_pipe(&error) => return Err(error),
        _ => {}
    }
    let count = listing.table.num_rows();
    let noun = if count == 1 { "incident" } else { "incidents" };
    remark(format_args!("{count} {noun} in {series} series, {ongoing} ongoing"));
    Ok(if args.exit_code && ongoing > 0 { ONGOING.into() } else { ExitCode::SUCCESS })
}
