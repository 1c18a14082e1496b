//! The tables of the cycles that assembly was counted to take.

use maud::{Markup, html};

use super::figures::{grouped, left_out, percent};
use super::short;
use crate::cycles::CountedCycles;

/// Most vertices and lines that are listed.
const ROWS: usize = 100;

pub fn counted_cycles(counted: &CountedCycles) -> Markup {
    let (vertices, lines) = (counted.vertices(), counted.lines());
    let total = lines.iter().map(|line| line.cycles).sum();
    html! {
        @if !vertices.is_empty() {
            section #cycles {
                h2 { "Counted cycles of assembly" }
                p.quiet {
                    "These are counted instruction by instruction, not measured, and are no part of the estimates. "
                    "A line's cycles are added up over all workers and tiles."
                }
                div.scroll { table {
                    tr { th.text { "Vertex" } th { "Runs" } th { "Cycles a run" } }
                    @for vertex in vertices.iter().take(ROWS) {
                        tr {
                            td.text { code { (short(&vertex.name)) } }
                            td { (grouped(vertex.runs)) }
                            td { (vertex.each()) }
                        }
                    }
                } }
                (left_out(vertices.len().saturating_sub(ROWS), "vertices, the cheapest"))
                div.scroll { table {
                    tr {
                        th.text { "Line" } th.text { "Instruction" } th { "Issues" } th { "Cycles" }
                        th.text colspan="2" { "Share" }
                    }
                    @for line in lines.iter().take(ROWS) {
                        @let share = percent(line.cycles, total);
                        tr {
                            td.text { (line.source) }
                            td.text { code { (short(&line.instruction)) } }
                            td { (grouped(line.issues)) }
                            td { (grouped(line.cycles)) }
                            td { (format!("{share:.1}%")) }
                            td.bar { div style=(format!("width:{share:.1}%")) {} }
                        }
                    }
                } }
                (left_out(lines.len().saturating_sub(ROWS), "lines, the cheapest"))
            }
        }
    }
}
