//! The command line: arguments become options, and results become output.

mod annotate;
mod completions;
mod document;
mod graph;
mod overview;
mod scan;
mod series;
mod shared;
mod trace;
mod verify;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::{Error, ErrorKind, Result, files};

const EXAMPLES: &str = "\
Examples:
  periodik scan export.csv                    Find the periods of every series
  periodik annotate export.csv -o out.csv     Remove the cycles and flag anomalies
  periodik explain export.csv -o why.html     Show the evidence for one series

Exit status: 0 done, 1 failed, 2 wrong usage.";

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
    /// Give the rows back with the trend and cycles taken out, and the anomalies flagged
    Annotate(annotate::Args),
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
    fn run(self) -> Result<()> {
        match self {
            Command::Scan(args) => scan::run(args),
            Command::Annotate(args) => annotate::run(args),
            Command::Graph(args) => graph::run(args),
            Command::Trace(args) => trace::run(args),
            Command::Verify(args) => verify::run(args),
            Command::Completions(args) => completions::run(args),
        }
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
        Ok(()) => ExitCode::SUCCESS,
        // Whoever was reading, such as `head`, has all that it wanted.
        Err(_) if files::stdout_closed() => ExitCode::SUCCESS,
        Err(error) => {
            shared::report(&error);
            ExitCode::from(if error.kind() == ErrorKind::Usage { 2 } else { 1 })
        }
    }
}

fn prepare_process(threads: Option<NonZeroUsize>) -> Result<()> {
    files::silence_decoder_panics();
    // This is refused where a signal is being ignored, as under `nohup`, and that wish stands.
    let _ = ctrlc::try_set_handler(|| files::remove_scratch_and_exit(130));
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
