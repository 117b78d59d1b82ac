//! `periodik verify`.

use std::collections::BTreeMap;

use super::document::{DocumentArgs, aligned, counted, grouped};
use super::shared::Progress;
use crate::verify::{Claim, Counterexample, Report, Verifier};
use crate::{Error, Result};

const EXAMPLES: &str = "\
Claims:
  theorem        κ > 0 exactly when there is a cycle, for digraphs and for maps
  cycle-rank     False: the same with the ordinary cycle rank, which ignores directions
  least-degree   False from 6 nodes up: κ is a component's least in- or out-degree

Examples:
  periodik verify                            1.9 million digraphs and maps
  periodik verify --graph-n 6 --map-n 9      1.48 billion
  periodik verify --claim cycle-rank         See a false claim fail

Exit status 1 means that a counterexample was found.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The most nodes in a digraph, from 2 to 6 [default: 5; 6 for least-degree]
    #[arg(long, value_name = "N")]
    graph_n: Option<usize>,

    /// The most states in a map, from 2 to 11 [default: 7]
    #[arg(long, value_name = "N")]
    map_n: Option<usize>,

    /// What to check: theorem, cycle-rank or least-degree [default: theorem]
    #[arg(long)]
    claim: Option<Claim>,

    #[command(flatten)]
    output: DocumentArgs<Format>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Table,
    Json,
}

pub(super) fn run(args: Args) -> Result<()> {
    let format = args.output.format()?;
    let verifier = args.claim.into_iter().fold(Verifier::new(), Verifier::claim);
    let verifier = args.graph_n.into_iter().fold(verifier, Verifier::graph_n);
    let verifier = args.map_n.into_iter().fold(verifier, Verifier::map_n);
    let progress = Progress::new("verifying", verifier.workload()?);
    let report = verifier.run_watched(&|objects| {
        progress.advance(objects);
        Ok(())
    })?;
    drop(progress);
    match format {
        Format::Table => args.output.write(describe(&report))?,
        Format::Json => args.output.write_json(&report)?,
    }
    match report.counterexamples {
        _ if report.holds() => Ok(()),
        0 => Err(Error::data("a count differs from its known value")),
        count => Err(Error::data(format!(
            "the claim `{}` has {}",
            report.claim,
            counted(count, "counterexample")
        ))),
    }
}

fn describe(report: &Report) -> String {
    let header = |names: &[&str]| vec![names.iter().map(ToString::to_string).collect::<Vec<_>>()];
    let mut rows = header(&["n", "digraphs", "strongly connected", "refuting", "by max κ"]);
    rows.extend(report.digraphs.iter().map(|size| {
        let counts = [size.n as u64, size.total, size.strongly_connected, size.counterexamples];
        counts.map(grouped).into_iter().chain([histogram(&size.kappa_histogram)]).collect()
    }));
    let mut text = aligned(&rows) + "\n";
    if !report.maps.is_empty() {
        let mut rows = header(&["n", "maps", "κ = 0", "κ = 1", "refuting", "by longest cycle"]);
        rows.extend(report.maps.iter().map(|size| {
            let with = |kappa| size.kappa_histogram.get(&kappa).copied().unwrap_or(0);
            let counts = [size.n as u64, size.total, with(0), with(1), size.counterexamples];
            let cycles = histogram(&size.longest_cycle_histogram);
            counts.map(grouped).into_iter().chain([cycles]).collect()
        }));
        text += &(aligned(&rows) + "\n");
    }
    let (agreeing, differing): (Vec<_>, Vec<_>) =
        report.cross_checks.iter().partition(|check| check.counted == check.expected);
    text += &format!("{} counts agree with their known values.\n", agreeing.len());
    for check in differing {
        let (name, n, found, known) = (check.name, check.n, check.counted, check.expected);
        text += &format!("For n = {n} there are {found} {name}, and there should be {known}.\n");
    }
    if report.compared_with_library > 0 {
        let objects = counted(report.compared_with_library, "object");
        text += &format!("The κ that scan uses was compared with the definition on {objects}.\n");
    }
    text += &format!(
        "Checked {} in {:.2} s: {}.\n",
        counted(report.total, "object"),
        report.seconds,
        counted(report.counterexamples, "counterexample")
    );
    text + &report.smallest_counterexample.as_ref().map(in_full).unwrap_or_default()
}

fn histogram(counts: &BTreeMap<usize, u64>) -> String {
    let bars = counts.iter().map(|(value, &count)| format!("{value}: {}", grouped(count)));
    bars.collect::<Vec<_>>().join("  ")
}

fn in_full(found: &Counterexample) -> String {
    let edges: Vec<String> = found.edges.iter().map(|(from, to)| format!("{from}→{to}")).collect();
    let map = found.map.as_ref().map(|map| format!("  f = {map:?}\n")).unwrap_or_default();
    format!(
        "\nThe smallest counterexample has {} nodes and {}:\n{map}  {}\n  {}.\n",
        found.n,
        counted(edges.len() as u64, "edge"),
        edges.join("  "),
        found.finding
    )
}
