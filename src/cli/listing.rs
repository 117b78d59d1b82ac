//! `periodik cycles` and `periodik segment`.

use arrow::array::RecordBatch;

use super::series::{self, SeriesArgs};
use super::shared::{InputArgs, OutputArgs, Progress, remark};
use crate::Result;
use crate::files::Format;
use crate::table::{Lister, Listing};

pub(super) const CYCLES_EXAMPLES: &str = "\
Examples:
  periodik cycles fridge.csv                     Each run of the compressor, and how odd it was
  periodik cycles load.csv --period 1w           Each week, where the day is the stronger cycle
  periodik cycles jobs.jsonl --events --id job   From each run of a job to the next";

pub(super) const SEGMENT_EXAMPLES: &str = "\
Examples:
  periodik segment export.csv                    When cycles start, stop or change pace
  periodik segment valve.csv --max-period 1h     Follow only the fast ones
  periodik segment logins.jsonl --events --id user";

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    series: SeriesArgs,

    #[command(flatten)]
    input: InputArgs,

    #[command(flatten)]
    output: OutputArgs,
}

/// The columns to show at a terminal, given their prefix.
type View = fn(&Listing, &str) -> Result<RecordBatch>;

pub(super) fn run(args: Args, list: Lister, view: Option<View>) -> Result<()> {
    let options = args.series.options()?;
    args.output.check()?;
    let source = args.series.open(&args.input)?;
    let layout = series::layout(&source, &options)?;
    let found = {
        let progress = Progress::new("following", 0);
        list(&source, &layout, &options, &|done, total| progress.set(done, total))?
    };
    found.remarks.iter().for_each(remark);
    match view.filter(|_| args.output.format() == Format::Table) {
        Some(view) => args.output.write_all(&view(&found, &options.prefix)?),
        None => args.output.write_all(&found.table),
    }
}
