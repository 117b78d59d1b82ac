//! What `annotate` and `alerts` share: the saved model, and the table of times to ignore.

use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;

use super::series::SeriesArgs;
use super::shared::{InputArgs, OutputArgs, remark};
use crate::files::{self, Dataset, Lock, Output, is_same_file};
use crate::table::{IGNORE_COLUMNS, Long, Model, ScanOptions, Source};
use crate::{Error, ErrorKind, Result};

const MODEL: &str = "The model";

#[derive(clap::Args)]
pub(super) struct ModelArgs {
    /// Apply a saved model to new rows, each judged by earlier rows alone
    #[arg(long, value_name = "FILE", help_heading = MODEL)]
    model: Option<PathBuf>,

    /// Save the fit as JSON; with --model, save that model carried on past these rows
    #[arg(long, value_name = "FILE", help_heading = MODEL)]
    save_model: Option<PathBuf>,

    /// Holidays or maintenance, which are not flagged and teach nothing: a table with `start` and
    /// `end`, or one `date`, and any of the id columns
    #[arg(long, value_name = "FILE", help_heading = MODEL)]
    ignore: Option<PathBuf>,
}

/// A run's inputs.
pub(super) struct Opened {
    pub source: Long<Dataset>,
    pub model: Option<Model>,
    pub ignore: Option<RecordBatch>,
    /// Keeps other runs from the model that this one will save.
    pub _lock: Option<Lock>,
}

impl ModelArgs {
    pub(super) fn saves(&self) -> bool {
        self.save_model.is_some()
    }

    /// Fails now, and not after the work, if the model cannot be written or would replace a file.
    pub(super) fn check(&self, output: &OutputArgs) -> Result<()> {
        let mut models = self.model.iter().chain(&self.save_model);
        if let Some(path) =
            models.find(|model| output.path().is_some_and(|out| is_same_file(model, out)))
        {
            return Err(Error::usage(format!(
                "{} cannot be both the model and the output",
                path.display()
            )));
        }
        if let Some(path) = &self.save_model {
            if path == Path::new("-") && output.path().is_none() {
                return Err(Error::usage("--save-model - needs -o, so that the rows go elsewhere"));
            }
            Output::check(Some(path))?;
        }
        Ok(())
    }

    pub(super) fn open(
        &self,
        series: &SeriesArgs,
        input: &InputArgs,
        options: &ScanOptions,
    ) -> Result<Opened> {
        let lock = |path: &Path| {
            let wait =
                || remark(format_args!("waiting for another run that saves {}", path.display()));
            Lock::on(path, wait)
                .map_err(|cause| Error::io(format_args!("cannot lock {}", path.display()), cause))
        };
        let _lock = self.save_model.as_deref().map(lock).transpose()?.flatten();
        let load = |path| files::unpacked(path, |path| Model::load(path));
        let model = self.model.as_deref().map(load).transpose()?;
        let source = match &model {
            Some(_) => {
                let named = Model::named(model.as_ref(), options)?;
                let [ids, values] =
                    [&named.id, &named.value].map(|names| names.clone().unwrap_or_default());
                let fetched = series.fetch(Some(&ids))?;
                Long::new(fetched.map_or_else(|| input.open_batch(&ids, &values), Ok)?, &named)?
            }
            None => series.open(input)?,
        };
        let ignore =
            self.ignore.as_ref().map(|path| read_ignore(path, input, Some(&source))).transpose()?;
        Ok(Opened { source, model, ignore, _lock })
    }

    /// Writes the results and saves the model. A new fit does not wait for the results, whose reader
    /// may stop early. A model that is carried on does, so that a failed run can be repeated.
    pub(super) fn finish(
        &self,
        model: Option<Model>,
        write: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Some((model, path)) = model.zip(self.save_model.as_deref()) else { return write() };
        if self.model.is_none() {
            return save(&model, path).and_then(|()| write());
        }
        match write() {
            Err(_) if files::stdout_closed() => Err(Error::new(
                ErrorKind::Model,
                format!(
                    "the output was closed before its end, so {} was not saved",
                    path.display()
                ),
            )),
            written => written.and_then(|()| save(&model, path)),
        }
    }
}

fn save(model: &Model, path: &Path) -> Result<()> {
    let mut file = Output::create(Some(path))?;
    let task = format!("cannot write {}", path.display());
    match file.is_terminal() {
        true => file.write_json(&model.to_json())?,
        false => model.write(&mut file).map_err(|cause| Error::io(task, cause))?,
    }
    file.commit()
}

/// Its times and ids stay as they were written, to be read as those of the `rows` are. Before there
/// are any rows, each of its columns may be an id.
pub(super) fn read_ignore(
    path: &Path,
    input: &InputArgs,
    rows: Option<&dyn Source>,
) -> Result<RecordBatch> {
    let own = rows.map_or_else(
        || input.open_aside(path, &IGNORE_COLUMNS).map(|own| own.schema()),
        |rows| Ok(rows.schema()),
    )?;
    let names = own.fields().iter().map(|field| field.name().as_str()).chain(IGNORE_COLUMNS);
    let table = input.open_aside(path, &names.collect::<Vec<_>>())?;
    let all: Vec<usize> = (0..table.schema().fields().len()).collect();
    let mut batches = Vec::new();
    for part in 0..table.parts() {
        batches.extend(table.read(part, &all)?.collect::<Result<Vec<_>>>()?);
    }
    Ok(concat_batches(&table.schema(), &batches)?)
}
