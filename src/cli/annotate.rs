//! `periodik annotate`.

use arrow::array::RecordBatch;

use super::series::SeriesArgs;
use super::shared::{InputArgs, OutputArgs, Progress, remark};
use super::tracking::ModelArgs;
use crate::files::{Format, is_same_file};
use crate::table::parallel::piped;
use crate::table::{AnnotateOptions, Job, Scored, Source};
use crate::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  periodik annotate export.csv -o flagged.csv
  periodik annotate metrics/ --id host --value cpu,memory --threshold 4 -o flagged.parquet
  periodik annotate sales.csv --with components,band --ignore holidays.csv
  periodik annotate history.parquet --save-model model.json -o history.flagged.parquet
  periodik annotate today.csv --model model.json --save-model model.json";

const ANOMALIES: &str = "Anomalies";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("events", |events| events.hide(true)))]
pub(super) struct Args {
    /// Flag the rows whose score is further than this from 0 [default: 5]
    #[arg(long, value_name = "Z", allow_negative_numbers = true, help_heading = ANOMALIES)]
    threshold: Option<f64>,

    /// Add a column for each cycle (components), or the values that would be anomalies (band)
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = ANOMALIES)]
    with: Vec<Extra>,

    #[command(flatten)]
    tracking: ModelArgs,

    #[command(flatten)]
    series: SeriesArgs,

    #[command(flatten)]
    input: InputArgs,

    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Extra {
    Components,
    Band,
}

pub(super) fn run(args: Args) -> Result<()> {
    let options = AnnotateOptions::from(args.series.options()?)
        .components(args.with.contains(&Extra::Components))
        .band(args.with.contains(&Extra::Band));
    let options = args.threshold.into_iter().fold(options, AnnotateOptions::threshold);
    options.validate()?;
    let is_in_place = args.check_paths()?;
    let mut opened = args.tracking.open(&args.series, &args.input, &options.scan)?;
    let options = opened.ignore.take().into_iter().fold(options, AnnotateOptions::ignore);
    let source = &mut opened.source;
    if is_in_place && !source.remarks().is_empty() {
        return Err(not_in_place("what was skipped or repaired in reading it"));
    }
    if !matches!(args.output.format(), Format::Table | Format::Csv | Format::Tsv) {
        source.repeat_typed();
    }
    let source = &*source;
    let job = Job::new(source, &options.scan, opened.model.as_ref(), options.ignored())?;
    job.layout.remarks.iter().for_each(remark);
    let Scored { rows, model, remarks, series, anomalies } = {
        let progress = Progress::new("annotating", 0);
        let on_progress = |done, total| progress.set(done, total);
        job.annotate(&source.verbatim_schema(), &options, args.tracking.saves(), &on_progress)?
    };
    remarks.iter().for_each(remark);
    if opened.model.is_none() && series == 0 {
        return Err(Error::data("the table has no rows"));
    }
    args.tracking.finish(model, || {
        let mut writer = args.output.writer(rows.schema())?;
        let mut written = 0;
        let write = |batch: RecordBatch| {
            written += batch.num_rows() as u64;
            writer.write(&batch)
        };
        piped(|emit| rows.replay(source, emit), write)?;
        if is_in_place
            && (source.is_unpivoted() || written != source.count_rows(0..source.parts())?)
        {
            return Err(not_in_place("its rows as they are"));
        }
        writer.finish()
    })?;
    let noun = if anomalies == 1 { "anomaly" } else { "anomalies" };
    remark(format_args!("{anomalies} {noun} in {series} series"));
    Ok(())
}

fn not_in_place(lost: &str) -> Error {
    Error::usage(format!("writing would replace the input, and lose {lost}; write to another file"))
}

impl Args {
    /// Fails now, and not after the work, if a file cannot be written or would replace another.
    /// Says whether the output is the one input, which is allowed since every row is given back.
    fn check_paths(&self) -> Result<bool> {
        self.tracking.check(&self.output)?;
        // A table for reading rounds its numbers.
        let is_in_place = self.output.format() != Format::Table
            && !self.input.is_read_in_part()
            && matches!((&self.input.inputs[..], self.output.path()),
                ([input], Some(output)) if input.is_file() && is_same_file(input, output));
        if !is_in_place {
            self.output.check()?;
        }
        Ok(is_in_place)
    }
}
