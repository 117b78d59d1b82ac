//! Rows from a pipe as they come, or from files.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::{Duration, Instant};

use super::Args;
use super::running::Running;
use crate::cli::shared::{is_stopped, remark};
use crate::files::{Line, Parsed, Parser, is_device, read_lines};
use crate::table::{Feed, InMemory, Source};
use crate::{Error, Result};

/// Columns that are not named are inferred from at least this many rows.
const FEWEST_ROWS: usize = 16;

/// If the first rows cannot be read, they may only be bad lines. Once there are
/// [`FEWEST_ROWS`], more are waited for this long.
const SECOND_THOUGHTS: Duration = Duration::from_secs(3);

/// And up to this many.
const MOST_DOUBTFUL_LINES: usize = 10_000;

/// How much later than our input's writer we may hear of a signal to both.
const SIGNAL_DELAY: Duration = Duration::from_millis(200);

/// How many batches of lines may wait to be judged.
const READ_AHEAD: usize = 2;

pub(super) fn feed(args: &Args, running: &mut Running) -> Result<()> {
    match &args.input.inputs[..] {
        [path] if path == Path::new("-") || is_device(path) => stream(args, path.clone(), running),
        _ => files(args, running),
    }
}

fn files(args: &Args, running: &mut Running) -> Result<()> {
    let known = running.watcher.names().map(|names| names.ids).unwrap_or_default();
    let (ids, values) = args.series.names();
    let dataset = args.input.open_batch(&[ids, known].concat(), &values)?;
    let all: Vec<usize> = (0..dataset.schema().fields().len()).collect();
    for part in 0..dataset.parts() {
        running.watcher.name_columns(&dataset)?;
        let mut before = 0;
        let mut batches = dataset.read(part, &all)?.take_while(|_| !is_stopped()).peekable();
        while let Some(batch) = batches.next() {
            // Sorting a piece of a file that goes by id would make its last series seem to end.
            let sorts = dataset.parts() == 1 && before == 0 && batches.peek().is_none();
            let (batch, locate) = (batch?, &|row| dataset.locate(part, before + row));
            let feed = Feed { is_history: args.learn, sorts, overlaps: false, locate };
            running.apply(|watcher| {
                watcher.feed(batch.schema(), std::slice::from_ref(&batch), feed)
            })?;
            before += batch.num_rows();
        }
        if is_stopped() {
            break;
        }
    }
    Ok(())
}

fn stream(args: &Args, path: PathBuf, running: &mut Running) -> Result<()> {
    let (ids, values) = args.series.names();
    let reading = args.input.options_for(&ids, &values);
    let lines = spawn_reader(path, reading.encoding)?;
    let known = running.watcher.names().map(|names| [names.ids, names.others].concat());
    let mut parser = Parser::new(reading, known.unwrap_or_default())?;
    let (mut waiting, mut deadline, mut is_in_doubt) = (Vec::new(), None, false);
    loop {
        let more = running.receive(&lines, deadline).transpose()?;
        let is_last = more.is_none() || waiting.len() > MOST_DOUBTFUL_LINES;
        let has_ended = more.is_none();
        waiting.extend(more.into_iter().flatten());
        if is_stopped() {
            // They have left the pipe, and will not come again.
            waiting.extend(lines.try_iter().take(READ_AHEAD + 1).flatten().flatten());
        }
        let mut trial = parser.clone();
        let parsed = trial.parse(&waiting)?;
        let rows = parsed.batch.num_rows();
        if (1..FEWEST_ROWS).contains(&rows) && !is_last && !running.watcher.knows_columns() {
            continue;
        }
        match settle(&trial, &parsed, running) {
            Ok(()) => (parser, waiting, deadline) = (trial, Vec::new(), None),
            Err(error) if is_last => return Err(error),
            Err(error) => {
                if rows >= FEWEST_ROWS {
                    deadline.get_or_insert(Instant::now() + SECOND_THOUGHTS);
                } else if !std::mem::replace(&mut is_in_doubt, true) {
                    remark(format_args!("{error}; waiting for more rows"));
                }
                continue;
            }
        }
        let Parsed { batch, lines, remarks } = parsed;
        remarks.iter().for_each(remark);
        let locate = &|row: usize| format!("line {}", lines[row]);
        let feed = Feed { is_history: args.learn, sorts: false, overlaps: false, locate };
        if rows > 0 {
            running.apply(|watcher| watcher.feed(batch.schema(), &[batch], feed))?;
        }
        if has_ended {
            return Ok(());
        }
    }
}

/// Finds out how the rows are to be read, if that is not yet known.
fn settle(parser: &Parser, Parsed { batch, .. }: &Parsed, running: &mut Running) -> Result<()> {
    let source = |batch: &arrow::array::RecordBatch| {
        InMemory::new(batch.schema(), std::slice::from_ref(batch))
    };
    if batch.num_rows() == 0 {
        return Ok(());
    } else if running.watcher.names().is_none() {
        running.watcher.name_columns(&source(&parser.typed(batch)?)?)?;
    }
    running.watcher.settle(&source(batch)?)
}

/// Reads on a thread of its own, so that a quiet pipe holds up neither saving nor stopping.
fn spawn_reader(
    path: PathBuf,
    encoding: Option<&'static encoding_rs::Encoding>,
) -> Result<Receiver<Result<Vec<Line>>>> {
    let (sender, receiver) = sync_channel(READ_AHEAD);
    let read = move || {
        let is_stdin = path == Path::new("-");
        let open = || -> io::Result<Box<dyn Read>> {
            Ok(if is_stdin { Box::new(io::stdin()) } else { Box::new(File::open(&path)?) })
        };
        let send = |mut lines: Vec<Line>| {
            // Ctrl-C ends the whole pipeline, and may do so in the middle of a number.
            if lines.last().is_some_and(Line::lacks_its_end) {
                std::thread::sleep(SIGNAL_DELAY);
                lines.pop_if(|_| is_stopped());
            }
            sender.send(Ok(lines)).is_ok()
        };
        if let Err(cause) = open().and_then(|from| read_lines(from, encoding, send)) {
            let name = if is_stdin { "standard input".into() } else { path.to_string_lossy() };
            // Nobody may be left to hear of it.
            let _ = sender.send(Err(Error::io(format_args!("cannot read {name}"), cause)));
        }
    };
    std::thread::Builder::new()
        .spawn(read)
        .map_err(|cause| Error::io("cannot start a thread", cause))?;
    Ok(receiver)
}
