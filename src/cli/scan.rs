//! `periodik scan`.

use super::overview;
use super::series::{self, SeriesArgs};
use super::shared::{InputArgs, OutputArgs, Progress, remark};
use crate::files::Format;
use crate::{Error, Result, table};

const EXAMPLES: &str = "\
Examples:
  periodik scan export.csv
  periodik scan metrics/ --id host,metric --time ts --value mean -o periods.parquet
  periodik scan sales.csv --period 1w,1y --date-format dmy
  periodik scan stars.csv --id star --time mjd --value mag --min-period 0.1
  periodik scan logins.jsonl --events --id user
  periodik scan machines.csv --id machine --value mode";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    #[command(flatten)]
    series: SeriesArgs,

    #[command(flatten)]
    input: InputArgs,

    #[command(flatten)]
    output: OutputArgs,
}

pub(super) fn run(args: Args) -> Result<()> {
    let options = args.series.options()?;
    args.output.check()?;
    let source = args.series.open(&args.input)?;
    let layout = series::layout(&source, &options)?;
    let is_for_reading = args.output.format() == Format::Table;
    let scan = {
        let progress = Progress::new("scanning", 0);
        let on_progress = |done, total| progress.set(done, total);
        table::scan_source(&source, &layout, &options, is_for_reading, &on_progress)?
    };
    scan.remarks.iter().for_each(remark);
    if scan.table.num_rows() == 0 {
        return Err(Error::data("the table has no rows"));
    }
    match is_for_reading {
        true => overview::write(
            &args.output,
            &scan.table,
            scan.id_columns,
            &options.prefix,
            &scan.shapes,
        ),
        false => args.output.write_all(&scan.table),
    }
}
