//! The command line: arguments become options, and results become output.

mod alerts;
mod annotate;
mod completions;
mod document;
mod explain;
mod graph;
mod listing;
mod overview;
mod rules;
mod scan;
mod series;
mod shared;
mod trace;
mod tracking;
mod verify;
mod watch;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use rayon::prelude::*;

use crate::table::{CYCLES, SEGMENT, Source};
use crate::{Error, ErrorKind, Result, files};

const EXAMPLES: &str = "\
Examples:
  periodik scan export.csv                    Find the periods of every series
  periodik annotate export.csv -o out.csv     Remove the cycles and flag anomalies
  periodik alerts export.csv                  List the incidents
  periodik explain export.csv -o why.html     Show the evidence for one series

Exit status: 0 done, 1 failed, 2 wrong usage; 3 from `alerts --exit-code`.";

/// More workers than this only exhaust the operating system's threads.
const MAX_THREADS: usize = 1024;

/// Finds the periods in time series, and says no when there are none
#[derive(Parser)]
#[command(name = "periodik", version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Worker threads; never changes a result [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = threads, help_heading = "General")]
    threads: Option<NonZeroUsize>,

    /// Print no remarks and no progress, only errors
    #[arg(short, long, global = true, help_heading = "General")]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Find the periods of every series, or say that there are none
    Scan(scan::Args),
    /// List every cycle, with its start, length, range and how unlike the others it is
    #[command(after_help = listing::CYCLES_EXAMPLES)]
    Cycles(listing::Args),
    /// Find the stretches in which a cycle is on, off or at another period
    #[command(after_help = listing::SEGMENT_EXAMPLES)]
    Segment(listing::Args),
    /// Give the rows back with the trend and cycles taken out, and the anomalies flagged
    Annotate(annotate::Args),
    /// List the incidents: spikes, outages, odd cycles, missed runs and silences
    Alerts(alerts::Args),
    /// Follow rows as they come, and say when an incident is raised or resolved
    Watch(watch::Args),
    /// Show the evidence for one series, in words, as a picture or as a page
    Explain(explain::Args),
    /// Find κ, the components and the fault lines of a directed graph
    Graph(graph::Args),
    /// Find the items that loop back in a log of hops
    Trace(trace::Args),
    /// Check the κ theorem on every small digraph and map
    Verify(verify::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

impl Command {
    fn run(self) -> Result<ExitCode> {
        let done = match self {
            Command::Alerts(args) => return alerts::run(args),
            Command::Scan(args) => scan::run(args),
            Command::Cycles(args) => listing::run(args, CYCLES, None),
            Command::Segment(args) => listing::run(args, SEGMENT, Some(overview::stretches)),
            Command::Annotate(args) => annotate::run(args),
            Command::Watch(args) => watch::run(args),
            Command::Explain(args) => explain::run(args),
            Command::Graph(args) => graph::run(args),
            Command::Trace(args) => trace::run(args),
            Command::Verify(args) => verify::run(args),
            Command::Completions(args) => completions::run(args),
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}

fn threads(text: &str) -> Result<NonZeroUsize, String> {
    let count = text.parse::<NonZeroUsize>().ok().filter(|count| count.get() <= MAX_THREADS);
    count.ok_or_else(|| format!("expected a whole number from 1 to {MAX_THREADS}"))
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    shared::set_quiet(cli.quiet);
    match prepare_process(cli.threads).and_then(|()| cli.command.run()) {
        Ok(status) => status,
        Err(error) if files::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            shared::report(&error);
            ExitCode::from(if error.kind() == ErrorKind::Usage { 2 } else { 1 })
        }
    }
}

/// Opens the inputs and decodes every cell, for the benchmarks. Gives the number of rows.
pub fn read_all(inputs: &[PathBuf]) -> Result<usize> {
    let dataset = files::open(inputs, &files::ReadOptions::default(), &|_, _| ())?;
    let columns: Vec<_> = (0..dataset.schema().fields().len()).collect();
    let rows = |part| -> Result<usize> {
        dataset.read(part, &columns)?.map(|batch| Ok(batch?.num_rows())).sum()
    };
    (0..dataset.parts()).into_par_iter().map(rows).sum()
}

fn prepare_process(threads: Option<NonZeroUsize>) -> Result<()> {
    files::silence_decoder_panics();
    shared::watch_signals().map_err(|cause| Error::io("cannot watch for signals", cause))?;
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads.map_or(0, NonZeroUsize::get))
        .build_global()
        .map_err(|cause| Error::io("cannot start the worker threads", cause))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn no_two_flags_clash() {
        super::Cli::command().debug_assert();
    }
}
