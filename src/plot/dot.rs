//! A series' transition graph in Graphviz's DOT language.

use super::Explanation;
use super::panels::Ring;
use crate::graph::dot_quoted;

impl Explanation {
    /// Every state and every move that was seen, with the ring in blue. Empty without states.
    pub(crate) fn dot(&self) -> String {
        let label = dot_quoted(&format!("{}\n{}\n{}", self.title, self.headline(), self.figures()));
        let mut dot = format!(
            "digraph {{\n  label={label};\n  labelloc=t;\n  node [shape=circle];\n  \
             edge [color=\"#a0aab8\", fontcolor=\"#646e7d\"];\n"
        );
        if let Some(evidence) = &self.analysis.detection.evidence {
            let ring = Ring::of(evidence);
            let filled = " [style=filled, fillcolor=\"#1d64d8\", fontcolor=white]";
            for state in 0..evidence.map.successors().len() {
                dot += &format!("  {state}{};\n", if ring.holds(state) { filled } else { "" });
            }
            let most = evidence.moves.iter().map(|&(_, _, count)| count).max().unwrap_or(1);
            for &(from, to, count) in &evidence.moves {
                let width = 0.5 + 4.0 * count as f64 / most as f64;
                let colour = if ring.leads(from, to) { ", color=\"#1d64d8\"" } else { "" };
                dot += &format!("  {from} -> {to} [label={count}, penwidth={width:.1}{colour}];\n");
            }
        }
        dot + "}\n"
    }
}
