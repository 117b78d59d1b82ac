//! `periodik trace`.

use std::path::PathBuf;

use super::document::{counted, grouped, some_of};
use super::shared::{OutputArgs, ReadArgs, remark};
use crate::Result;
use crate::files::Format;
use crate::graph::Rules;
use crate::table::{Source, TraceOptions, Traced};

const EXAMPLES: &str = "\
Verdicts, of which the first that applies is given:
  cycle_detected          The path already holds this node, or is longer than --max-path
  repeat_suppressed       This node has had the item before, and is not on its path
  origin_misattribution   With --require-origin: the origin is empty, or not the item's first
  fresh                   None of these

Examples:
  periodik trace hops.csv
  periodik trace redirects.jsonl --item request --node url --max-path 20 -o judged.csv
  periodik trace relay.parquet --require-origin --format jsonl";

/// How many looping items the summary names, and how many nodes of each loop.
const MOST_SHOWN: usize = 10;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A table with a row for each time that an item reached a node; - for standard input
    #[arg(value_name = "HOPS", required = true)]
    inputs: Vec<PathBuf>,

    /// The column of the things that travel [default: item]
    #[arg(long, value_name = "COLUMN")]
    item: Option<String>,

    /// The column of the nodes that they reach [default: node]
    #[arg(long, value_name = "COLUMN")]
    node: Option<String>,

    /// The column of the nodes that they come from [default: from, if it is there]
    #[arg(long, value_name = "COLUMN")]
    from: Option<String>,

    /// The column of the origins that they claim [default: origin, if it is there]
    #[arg(long, value_name = "COLUMN")]
    origin: Option<String>,

    /// The column that orders the hops [default: time, timestamp, ts, datetime or date]
    #[arg(long, value_name = "COLUMN")]
    time: Option<String>,

    /// Take the hops in the order of the rows
    #[arg(long, conflicts_with = "time")]
    no_time: bool,

    /// How dates are written: dmy, mdy, ymd, or a pattern such as '%d/%m/%Y %H:%M' [default: inferred]
    #[arg(long, value_name = "FORMAT")]
    date_format: Option<String>,

    /// Call a hop a cycle if more than this many led to it, and show only the last N + 1 of them
    /// [default: no limit]
    #[arg(long, value_name = "N")]
    max_path: Option<usize>,

    /// Every hop must name its item's first origin
    #[arg(long)]
    require_origin: bool,

    #[command(flatten)]
    output: OutputArgs,

    /// Put this in front of the name of every added column
    #[arg(long, value_name = "TEXT", help_heading = "Output")]
    prefix: Option<String>,

    #[command(flatten)]
    read: ReadArgs,
}

pub(super) fn run(args: Args) -> Result<()> {
    args.output.check()?;
    let options = TraceOptions {
        item: args.item,
        node: args.node,
        from: args.from,
        origin: args.origin,
        time: args.time,
        no_time: args.no_time,
        date_format: args.date_format,
        rules: Rules { max_path: args.max_path, require_origin: args.require_origin },
        prefix: args.prefix.unwrap_or_default(),
    };
    let mut hops = args.read.open_with_text(&args.inputs, &options.name_columns())?;
    if !matches!(args.output.format(), Format::Csv | Format::Tsv | Format::Table) {
        hops.repeat_typed();
    }
    let traced = Traced::new(&hops, &hops.verbatim_schema(), &options)?;
    if !traced.inferred().is_empty() {
        remark(format_args!("using {}", traced.inferred().join(" ")));
    }
    let mut writer = args.output.writer(traced.schema.clone())?;
    traced.replay(&hops, |batch| writer.write(&batch))?;
    writer.finish()?;
    summary(&traced).into_iter().for_each(remark);
    Ok(())
}

fn summary(traced: &Traced) -> Vec<String> {
    let counts = traced.counts().map(|(verdict, count)| (verdict.as_str(), count as u64));
    let hops = counted(counts.iter().map(|(_, count)| count).sum(), "hop");
    let counts = counts.map(|(verdict, count)| format!("{} {verdict}", grouped(count)));
    let looping = traced.looping_items();
    let mut lines = vec![format!("{hops}: {}", counts.join(", "))];
    lines.push(match looping.len() {
        0 => "no item loops".to_owned(),
        1 => "1 item loops:".to_owned(),
        count @ ..=MOST_SHOWN => format!("{count} items loop:"),
        count => format!("{} items loop; the {MOST_SHOWN} that do so most:", grouped(count as u64)),
    });
    lines.extend(looping.iter().take(MOST_SHOWN).map(|item| {
        let way = match item.first_loop.is_empty() {
            true => "its path is longer than --max-path".to_owned(),
            false => some_of(item.first_loop.iter(), MOST_SHOWN, " → "),
        };
        format!("  {}: {way} ({})", item.item, counted(item.hops as u64, "hop"))
    }));
    lines
}
