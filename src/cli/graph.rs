//! `periodik graph`.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use clap::builder::PossibleValuesParser;

use super::document::{DocumentArgs, counted, some_of};
use super::shared::{OutputArgs, ReadArgs, remark};
use crate::files::{self, printable};
use crate::graph::{Change, Component};
use crate::table::{self, Changes, GraphOptions, GraphReport};
use crate::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  periodik graph edges.csv
  periodik graph calls.parquet --source caller --target callee --weight calls --format json
  periodik graph edges.csv --add billing,auth --remove auth,cache
  periodik graph edges.csv --changes changes.csv -o history.parquet
  periodik graph edges.csv --from checkout --format dot | dot -Tsvg > checkout.svg

In a flag, put a name that holds a comma in double quotes: --add '\"Paris, TX\",Austin'";

/// How many components, and how many names in a list, the table format shows.
const MOST_SHOWN: usize = 20;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A table with a row for each edge, in any format that scan reads; - for standard input
    #[arg(value_name = "EDGES", required = true)]
    inputs: Vec<PathBuf>,

    /// The column of the nodes that the edges leave [default: source]
    #[arg(long, value_name = "COLUMN")]
    source: Option<String>,

    /// The column of the nodes that the edges enter [default: target]
    #[arg(long, value_name = "COLUMN")]
    target: Option<String>,

    /// A column of positive weights: κ becomes the weight of the lightest cut
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,

    /// Say what an edge from A to B would do to κ; may be repeated
    #[arg(long, value_name = "A,B", value_parser = edge)]
    add: Vec<(String, String)>,

    /// Say what losing the edge from A to B would do to κ; may be repeated
    #[arg(long, value_name = "A,B", value_parser = edge)]
    remove: Vec<(String, String)>,

    /// Report on the neighbourhood of these nodes, and not on the whole graph
    #[arg(long, value_name = "NODES", value_parser = nodes)]
    from: Vec<Nodes>,

    /// Apply a table of change (add or remove), source and target, and give κ after each row
    #[arg(long, value_name = "FILE", conflicts_with_all = ["add", "remove", "from"])]
    changes: Option<PathBuf>,

    /// Write to this file and not to standard output; a failed run leaves it as it was
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,

    /// The report is table, json or dot; the rows of --changes are any but dot [default: by the
    /// file's extension; else table, or csv for rows in a pipe]
    #[arg(long, value_parser = formats(), help_heading = "Output")]
    format: Option<String>,

    /// In a CSV file, put no apostrophe before text that a spreadsheet would run as a formula
    #[arg(long, requires = "changes", help_heading = "Output")]
    raw_text: bool,

    #[command(flatten)]
    read: ReadArgs,
}

/// The formats of the report.
#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Table,
    Json,
    #[value(alias = "gv")]
    Dot,
}

/// The formats of rows and of the report, since `--changes` decides which is written.
fn formats() -> PossibleValuesParser {
    let of_rows = files::Format::value_variants().iter().map(ValueEnum::to_possible_value);
    PossibleValuesParser::new(of_rows.chain([Format::Dot.to_possible_value()]).flatten())
}

/// The `--format`, if it is one of `F`.
fn format_among<F: ValueEnum>(name: Option<&str>, refusal: &str) -> Result<Option<F>> {
    let refuse = |name| Error::usage(format!("--format {name} {refusal}"));
    name.map(|name| F::from_str(name, false).map_err(|_| refuse(name))).transpose()
}

/// The names in one flag. The alias keeps clap from taking the list for repeats of the flag.
type Nodes = Vec<String>;

fn nodes(text: &str) -> Result<Nodes, &'static str> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
    let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
    let names: Nodes = record.iter().map(|name| name.trim().to_owned()).collect();
    let is_whole = !names.is_empty() && !names.iter().any(String::is_empty);
    is_whole.then_some(names).ok_or("expected names of nodes, with commas between them")
}

fn edge(text: &str) -> Result<(String, String), &'static str> {
    let ends = nodes(text).ok().and_then(|names| <[String; 2]>::try_from(names).ok());
    ends.map(Into::into).ok_or("expected two nodes, as in A,B")
}

pub(super) fn run(args: Args) -> Result<()> {
    let previews = [(Change::Add, &args.add), (Change::Remove, &args.remove)].into_iter();
    let previews = previews.flat_map(|(c, all)| all.iter().cloned().map(move |(a, b)| (c, a, b)));
    let options = GraphOptions {
        source: args.source.clone(),
        target: args.target.clone(),
        weight: args.weight.clone(),
        from: args.from.concat(),
        changes: previews.collect(),
    };
    match &args.changes {
        Some(path) => follow_changes(&args, path, &options),
        None => report(&args, &options),
    }
}

fn report(args: &Args, options: &GraphOptions) -> Result<()> {
    let refusal = "is for the rows of --changes; the report is table, json or dot";
    let output =
        DocumentArgs::new(args.output.clone(), format_among(args.format.as_deref(), refusal)?);
    let format = output.format()?;
    let edges = args.read.open_with_text(&args.inputs, &options.name_columns())?;
    let report = table::graph_source(&edges, options)?;
    match format {
        Format::Table => output.write(describe(&report)),
        Format::Json => output.write_json(&report),
        Format::Dot => {
            report.previews.iter().for_each(|preview| remark(&preview.description));
            output.write(report.graph.to_dot())
        }
    }
}

fn follow_changes(args: &Args, path: &Path, options: &GraphOptions) -> Result<()> {
    let refusal = "draws one graph, and --changes gives rows; choose another, such as csv";
    let format = format_among(args.format.as_deref(), refusal)?;
    let output = OutputArgs::new(args.output.clone(), format, args.raw_text);
    output.check()?;
    if path == Path::new("-") && args.inputs.iter().any(|input| input == path) {
        return Err(Error::usage("the edges and --changes cannot both be standard input"));
    }
    let edges = args.read.open_with_text(&args.inputs, &options.name_columns())?;
    let names = Changes::name_columns(options);
    let table = args.read.spelling_only().open_with_text(&[path.to_owned()], &names)?;
    let changes = Changes::new(&table, options)?;
    let mut graph = table::read_graph(&edges, options)?.into();
    if changes.lack_weights() {
        remark("--changes has no column of weights, so an added edge weighs 1");
    }
    output.write_all(&changes.apply(&mut graph)?)
}

fn describe(report: &GraphReport) -> String {
    let topology = &report.topology;
    let mut text = format!(
        "{}, {}, {} with cycles\nκ = {}, max κ = {}, routing: {}\n",
        counted(topology.nodes as u64, "node"),
        counted(topology.edges as u64, "edge"),
        counted(topology.scc_count as u64, "component"),
        topology.kappa,
        topology.max_kappa,
        topology.routing
    );
    text.extend(topology.sccs.iter().take(MOST_SHOWN).enumerate().map(describe_component));
    if let Some(rest @ 1..) = topology.scc_count.checked_sub(MOST_SHOWN) {
        text += &format!("\n--format json lists {} more.\n", counted(rest as u64, "component"));
    }
    if !topology.dag_nodes.is_empty() {
        let nodes = some_of(topology.dag_nodes.iter(), MOST_SHOWN, ", ");
        text += &format!("\nOn no cycle, in topological order: {nodes}\n");
    }
    text.extend(report.previews.iter().map(|p| format!("\n{}\n", printable(&p.description))));
    text
}

fn describe_component((index, component): (usize, &Component)) -> String {
    let fault_lines = component.fault_line_edges.iter().map(|edge| {
        let weight = edge.weight.map(|weight| format!(" ({weight})")).unwrap_or_default();
        format!("{} → {}{weight}", edge.source, edge.target)
    });
    let budget = component.deliberation_budget;
    format!(
        "\nComponent {}: {}, κ = {}\n  nodes        {}\n  fault lines  {}\n  \
         budget       {}, {}, timeout × {:.2}, confidence {:.2}\n",
        index + 1,
        counted(component.nodes.len() as u64, "node"),
        component.kappa,
        some_of(component.nodes.iter(), MOST_SHOWN, ", "),
        some_of(fault_lines, MOST_SHOWN, ", "),
        counted(budget.max_iterations.into(), "iteration"),
        counted(budget.agent_count.into(), "agent"),
        budget.timeout_multiplier,
        budget.confidence_threshold
    )
}
