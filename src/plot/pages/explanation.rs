//! The page for one series.

use super::{escaped, page};
use crate::plot::Explanation;
use crate::plot::panels::Ring;
use crate::{Evidence, Result};

/// The counts of more states than this are left to the JSON.
const MOST_TABULATED: usize = 16;

impl Explanation {
    /// The picture, the sentences, the candidates that were turned down and the counts.
    pub(crate) fn html(&self) -> Result<String> {
        let items: String =
            self.sentences().iter().map(|text| format!("<li>{}</li>\n", escaped(text))).collect();
        let mut body = format!(
            "<figure>\n{}</figure>\n<section>\n<h2>Why</h2>\n<ul>\n{items}</ul>\n</section>\n\
             <div class=\"pair\">\n",
            self.svg()?
        );
        let evidence = self.analysis.detection.evidence.as_ref();
        body.extend(evidence.filter(|e| e.map.successors().len() <= MOST_TABULATED).map(counts));
        let row = |cells: [String; 3]| {
            format!("<tr>{}</tr>\n", cells.map(|c| format!("<td>{}</td>", escaped(&c))).concat())
        };
        let rows: String = self.turned_down().into_iter().map(row).collect();
        if !rows.is_empty() {
            body += &format!(
                "<section>\n<h2>Turned down</h2>\n<table>\n\
                 <tr><th>Period</th><th>Chance</th><th>Why</th></tr>\n{rows}</table>\n</section>\n"
            );
        }
        Ok(page(&self.title, &(body + "</div>\n")))
    }
}

fn counts(evidence: &Evidence) -> String {
    let (ring, successors) = (Ring::of(evidence), evidence.map.successors());
    let header: String = (0..successors.len()).map(|to| format!("<th>to {to}</th>")).collect();
    let mut rows = String::new();
    for (from, row) in evidence.counts().iter().enumerate() {
        let cell = |(to, count): (usize, &usize)| match ring.leads(from, to) {
            true => format!("<td class=\"ring\">{count}</td>"),
            false => format!("<td>{count}</td>"),
        };
        let cells: String = row.iter().enumerate().map(cell).collect();
        rows += &format!("<tr><th>from {from}</th>{cells}<th>{}</th></tr>\n", successors[from]);
    }
    format!(
        "<section>\n<h2>Moves between the states</h2>\n<table class=\"counts\">\n\
         <tr><th></th>{header}<th>map</th></tr>\n{rows}</table>\n</section>\n"
    )
}
