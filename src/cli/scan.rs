//! `periodik scan`.

use std::path::PathBuf;

use super::document::some_of;
use super::overview;
use super::series::{self, SeriesArgs};
use super::shared::{InputArgs, OutputArgs, Progress, remark};
use crate::files::{self, Format, Output};
use crate::table::ScanOptions;
use crate::{Error, Result, plot, table};

const EXAMPLES: &str = "\
Examples:
  periodik scan export.csv
  periodik scan metrics/ --id host,metric --time ts --value mean -o periods.parquet
  periodik scan sales.csv --period 1w,1y --date-format dmy
  periodik scan sales.csv --since 3y --only periodic --sort amplitude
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

    /// Give only the rows with these verdicts: periodic, drift, noise, constant, too_short, error
    #[arg(long, value_name = "VERDICT,...", help_heading = "Output")]
    only: Vec<String>,

    /// Sort by this column, with :asc or :desc if you wish [default: the ids]
    #[arg(long, value_name = "COLUMN", help_heading = "Output")]
    sort: Option<String>,

    /// Also write an overview page that sorts and filters, with a thumbnail of each series
    #[arg(long, value_name = "FILE.html", value_parser = page, help_heading = "Output")]
    report: Option<PathBuf>,
}

/// Without this check, `--report a.csv b.csv` would write the page over the first input.
fn page(name: &str) -> Result<PathBuf, &'static str> {
    let is_page = [".html", ".htm"].iter().any(|end| name.to_lowercase().ends_with(end));
    is_page.then(|| name.into()).ok_or("expected the name of an .html file")
}

pub(super) fn run(args: Args) -> Result<()> {
    let options = args.series.options()?.only(&args.only);
    let options = args.sort.iter().fold(options, ScanOptions::sort);
    args.output.check()?;
    Output::check(args.report.as_deref())?;
    let source = args.series.open(&args.input)?;
    let layout = series::layout(&source, &options)?;
    let is_for_reading = args.output.format() == Format::Table;
    let scan = {
        let progress = Progress::new("scanning", 0);
        let on_progress = |done, total| progress.set(done, total);
        let keeps_shapes = is_for_reading || args.report.is_some();
        table::scan_source(&source, &layout, &options, keeps_shapes, &on_progress)?
    };
    scan.remarks.iter().for_each(remark);
    if scan.judged == 0 {
        return Err(Error::data("the table has no rows"));
    }
    if let Some(path) = &args.report {
        let inputs = args.input.inputs.iter().map(|input| input.to_string_lossy());
        let inputs: Vec<_> = inputs.chain(args.series.prometheus.text().map(Into::into)).collect();
        let title = format!("Periods in {}", some_of(inputs.iter(), 3, ", "));
        let page = plot::report(&title, &scan, &options.prefix, layout.period_unit())?;
        files::write_bytes(Some(path), page.as_bytes())?;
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
