//! `periodik alerts`.

use std::process::ExitCode;

use super::rules::{INCIDENTS, RuleArgs};
use super::series::SeriesArgs;
use super::shared::{InputArgs, OutputArgs, Progress, remark};
use super::tracking::ModelArgs;
use crate::table::{AlertOptions, Alerted, Job};
use crate::{Result, files};

const EXAMPLES: &str = "\
Examples:
  periodik alerts metrics.parquet                          Every incident, with hindsight
  periodik alerts history.parquet --save-model model.json
  periodik alerts today.csv --model model.json --save-model model.json --exit-code
  periodik alerts orders.csv --direction down --for 30m --ignore holidays.csv
  periodik alerts runs.jsonl --events --id job --now 2024-05-27T09:00";

/// The exit status with --exit-code, if an incident is ongoing.
const ONGOING: u8 = 3;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    #[command(flatten)]
    rules: RuleArgs,

    /// The time against which silence and missed runs are judged [default: the table's latest, or the present with --prometheus]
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

pub(super) fn run(args: Args) -> Result<ExitCode> {
    let mut options = args.rules.options(args.series.options()?);
    options =
        args.now.or(args.series.fetched_until()?).into_iter().fold(options, AlertOptions::now);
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
