//! Graphs in Graphviz's DOT language.

use ahash::AHashSet;

use super::Graph;

const FAULT_LINE: &str = "color=\"#d1495b\", penwidth=2.5, style=dashed, class=\"fault-line\"";

impl Graph {
    /// The graph for Graphviz, with a box round each component and its fault lines dashed in red.
    pub fn to_dot(&self) -> String {
        let parts = self.digraph.decompose();
        let node = |node: usize| format!("n{node} [label={}];\n", quoted(self.names.name(node)));
        let mut dot = String::from("digraph {\n  node [shape=box, style=rounded];\n");
        for (index, scc) in parts.sccs.iter().enumerate() {
            dot += &format!("  subgraph cluster_{index} {{\n    label=\"κ = {}\";\n", scc.kappa);
            dot.extend(scc.nodes.iter().map(|&member| format!("    {}", node(member))));
            dot += "  }\n";
        }
        dot.extend(parts.acyclic.iter().map(|&member| format!("  {}", node(member))));
        let cuts = parts.sccs.iter().flat_map(|scc| &scc.cut);
        let fault_lines: AHashSet<(usize, usize)> = cuts.map(|link| link.ends()).collect();
        for link in self.digraph.links() {
            let weight = self.is_weighted.then(|| format!("label=\"{}\"", link.weight));
            let mark = fault_lines.contains(&link.ends()).then(|| FAULT_LINE.to_owned());
            let attributes: Vec<String> = weight.into_iter().chain(mark).collect();
            dot += &format!("  n{} -> n{}", link.from, link.to);
            if !attributes.is_empty() {
                dot += &format!(" [{}]", attributes.join(", "));
            }
            dot += ";\n";
        }
        dot + "}\n"
    }
}

/// A DOT string that shows `text` as it is. Graphviz would expand `\N` and `&amp;` in a label.
pub(crate) fn quoted(text: &str) -> String {
    let mut dot = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => dot.extend(['\\', character]),
            '&' => dot += "&amp;",
            '\n' => dot += "\\n",
            _ if character.is_control() => dot.push(char::REPLACEMENT_CHARACTER),
            _ => dot.push(character),
        }
    }
    dot + "\""
}

#[cfg(test)]
mod tests {
    use super::super::named::tests::lettered;
    use super::*;

    #[test]
    fn only_fault_lines_are_marked() {
        let dot = lettered("ab ba ac ca bc cb xy yx xz zx yz zy ax by zc").to_dot();
        let marked: Vec<&str> = dot.lines().filter(|line| line.contains("fault-line")).collect();
        assert_eq!(marked, [format!("  n5 -> n2 [{FAULT_LINE}];")]);
        assert!(dot.contains("n5 [label=\"z\"]") && dot.contains("n2 [label=\"c\"]"));
    }

    #[test]
    fn names_stay_text() {
        assert_eq!(quoted("a\"]; \\N &lt;\n\u{1b}"), "\"a\\\"]; \\\\N &amp;lt;\\n\u{fffd}\"");
    }
}
