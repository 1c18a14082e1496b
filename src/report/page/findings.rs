//! The markup of findings and comparisons, each of which links to its elements.

use maud::{Markup, html};

use super::elements::Named;
use super::figures::{grouped, left_out};
use super::{FINDINGS, NOTES, Page, clipped, short};
use crate::diag::{Diagnostic, Place};
use crate::report::compare::{Comparison, Difference};

/// Characters in one part of a finding.
const SENTENCE: usize = 1000;

pub fn findings(page: &Page, named: &Named) -> Markup {
    html! {
        @if !page.findings.is_empty() {
            section #findings {
                h2 { "Findings" }
                @for each in page.findings.iter().take(FINDINGS) { (finding(each, named)) }
                (left_out(page.findings.len().saturating_sub(FINDINGS), "findings"))
            }
        }
    }
}

fn finding(finding: &Diagnostic, named: &Named) -> Markup {
    let severity = if finding.is_error() { "error" } else { "warning" };
    let (place, element) = (&finding.place, named.first(finding));
    let sentence = |text: &str| {
        let text = clipped(text, SENTENCE);
        // A lone backtick is part of someone's name.
        let pieces: Vec<_> = if text.matches('`').count().is_multiple_of(2) {
            text.split('`').collect()
        } else {
            vec![&text]
        };
        html! {
            @for (position, piece) in pieces.into_iter().enumerate() {
                @if position % 2 == 0 { (piece) }
                @else if let Some(element) = named.get(finding, piece) { a href=(element.link()) { code { (piece) } } }
                @else { code { (piece) } }
            }
        }
    };
    html! {
        article class={"finding " (severity)} data-tile=[place.tile] data-element-tile=[element.map(|element| element.tile)] {
            p { code.code { (severity) "[" (finding.code.name()) "]" } " " strong { (sentence(&finding.message)) } }
            @if *place != Place::default() || finding.count > 1 {
                p.quiet.place {
                    (clipped(&place.to_string(), SENTENCE))
                    @if finding.count > 1 { " · found " (grouped(finding.count)) " times" }
                    @if let Some(element) = element { " · " a.to-tile href=(element.link()) { "show the element" } }
                    @if let Some(tile) = place.tile.filter(|&tile| element.is_none_or(|element| element.tile != tile)) {
                        " · " a.to-tile href={"#tile-" (tile)} { "show tile " (tile) }
                    }
                }
            }
            @for note in finding.notes.iter().take(NOTES) { p { (sentence(note)) } }
            (left_out(finding.notes.len().saturating_sub(NOTES), "notes"))
            p { span.quiet { "What to do: " } (sentence(&finding.help)) }
        }
    }
}

pub fn comparisons(page: &Page) -> Markup {
    let listed = page.listed_comparisons();
    html! {
        @if !listed.is_empty() {
            section #comparisons {
                h2 { "Comparisons" }
                @for each in listed { (comparison(page, each)) }
                (left_out(page.comparisons.len() - listed.len(), "comparisons"))
            }
        }
    }
}

fn comparison(page: &Page, comparison: &Comparison) -> Markup {
    let [a, b] = comparison.sides.each_ref().map(|side| short(side));
    let (first, differing) = (&comparison.first, comparison.differing());
    let is_new = |largest: &Difference| first.iter().all(|first| first.index != largest.index);
    let largest = comparison.largest().filter(is_new);
    let has_workers = first.iter().any(|difference| difference.worker.is_some());
    html! {
        article class={"finding " (if differing == 0 { "good" } else { "error" })} {
            p { strong { (a) " against " (b) } ": " (comparison.verdict()) }
            @if differing > 0 {
                p.quiet { @for (n, (distance, count)) in comparison.distances().enumerate() {
                    @if n > 0 { " · " } (grouped(count as u64)) " by " (distance)
                } }
                div.scroll { table {
                    tr { th.text { "Element" } th { "Tile" } @if has_workers { th { "Worker" } } th { (a) } th { (b) } th { "Distance" } }
                    @for difference in first.iter().chain(&largest) {
                        tr {
                            td.text {
                                a href=[page.element_of(comparison, difference).map(|element| element.link())] {
                                    code { (short(&comparison.element(difference))) }
                                }
                            }
                            td { a href={"#tile-" (difference.tile)} { (difference.tile) } }
                            @if let Some(worker) = difference.worker { td { (worker) } }
                            @for value in comparison.values(difference) { td { code { (value) } } }
                            td { (difference.distance()) }
                        }
                    }
                } }
                @if first.len() + largest.iter().len() < differing {
                    p.quiet { "These are the first " (first.len()) " of " (grouped(differing as u64)) @if largest.is_some() { ", and the largest" } "." }
                }
            }
        }
    }
}
