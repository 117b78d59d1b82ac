//! `periodik annotate`.

use std::path::{Path, PathBuf};

use super::series::SeriesArgs;
use super::shared::{InputArgs, OutputArgs, Progress, remark};
use crate::files::{self, Format, Output, is_same_file};
use crate::table::{AnnotateOptions, Job, Long, Model, Scored, Source};
use crate::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  periodik annotate export.csv -o flagged.csv
  periodik annotate metrics/ --id host --value cpu,memory --threshold 4 -o flagged.parquet
  periodik annotate history.parquet --save-model model.json -o history.flagged.parquet
  periodik annotate today.csv --model model.json --save-model model.json";

const ANOMALIES: &str = "Anomalies";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("events", |events| events.hide(true)))]
pub(super) struct Args {
    /// Flag the rows whose score is further than this from 0 [default: 5]
    #[arg(long, value_name = "Z", allow_negative_numbers = true, help_heading = ANOMALIES)]
    threshold: Option<f64>,

    /// Apply a saved model to new rows, each judged by earlier rows alone
    #[arg(long, value_name = "FILE", help_heading = ANOMALIES)]
    model: Option<PathBuf>,

    /// Save the fit as JSON; with --model, save that model carried on past these rows
    #[arg(long, value_name = "FILE", help_heading = ANOMALIES)]
    save_model: Option<PathBuf>,

    #[command(flatten)]
    series: SeriesArgs,

    #[command(flatten)]
    input: InputArgs,

    #[command(flatten)]
    output: OutputArgs,
}

pub(super) fn run(args: Args) -> Result<()> {
    let options = AnnotateOptions::from(args.series.options()?);
    let options = args.threshold.into_iter().fold(options, AnnotateOptions::threshold);
    options.validate()?;
    let is_in_place = args.check_paths()?;
    let load = |path| files::unpacked(path, |path| Model::load(path));
    let model = args.model.as_deref().map(load).transpose()?;
    let mut source = match &model {
        Some(model) => {
            let named = model.options(&options.scan)?;
            let [ids, values] =
                [&named.id, &named.value].map(|names| names.clone().unwrap_or_default());
            Long::new(args.input.open_for(&ids, &values)?, &named)?
        }
        None => args.series.open(&args.input)?,
    };
    if is_in_place && !source.remarks().is_empty() {
        return Err(not_in_place("what was skipped or repaired in reading it"));
    }
    if !matches!(args.output.format(), Format::Table | Format::Csv | Format::Tsv) {
        source.repeat_typed();
    }
    let job = Job::new(&source, &options, model.as_ref())?;
    job.layout.remarks.iter().for_each(remark);
    let Scored { rows, model: mut to_save, remarks, series, anomalies } = {
        let progress = Progress::new("annotating", 0);
        let on_progress = |done, total| progress.set(done, total);
        job.run(&source.verbatim_schema(), args.save_model.is_some(), &on_progress)?
    };
    remarks.iter().for_each(remark);
    if model.is_none() {
        if series == 0 {
            return Err(Error::data("the table has no rows"));
        }
        // A new fit does not wait for the rows, whose reader may stop early. A model that is
        // carried on does, so that a failed run can be repeated.
        args.save(to_save.take())?;
    }
    let mut writer = args.output.writer(rows.schema())?;
    let mut written = 0;
    rows.replay(&source, |batch| {
        written += batch.num_rows() as u64;
        writer.write(&batch)
    })?;
    if is_in_place && (source.is_unpivoted() || written != source.count_rows(0..source.parts())?) {
        return Err(not_in_place("its rows as they are"));
    }
    writer.finish()?;
    args.save(to_save)?;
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
        let mut models = self.model.iter().chain(&self.save_model);
        if let Some(path) =
            models.find(|model| self.output.path().is_some_and(|out| is_same_file(model, out)))
        {
            return Err(Error::usage(format!(
                "{} cannot be both the model and the output",
                path.display()
            )));
        }
        if let Some(path) = &self.save_model {
            if path == Path::new("-") && self.output.path().is_none() {
                return Err(Error::usage("--save-model - needs -o, so that the rows go elsewhere"));
            }
            Output::check(Some(path))?;
        }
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

    fn save(&self, model: Option<Model>) -> Result<()> {
        let Some((model, path)) = model.zip(self.save_model.as_deref()) else { return Ok(()) };
        let mut file = Output::create(Some(path))?;
        let task = format!("cannot write {}", path.display());
        match file.is_terminal() {
            true => file.write_json(&model.to_json())?,
            false => model.write(&mut file).map_err(|cause| Error::io(task, cause))?,
        }
        file.commit()
    }
}
