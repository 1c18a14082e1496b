//! The page's markup. All but the tile map reads without JavaScript, and maud escapes every name.

use std::cmp::Reverse;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{FINDINGS, Page, STEPS, StepRow, TENSORS, clipped, short, tiles};
use crate::diag::Diagnostic;
use crate::report::compare::{Comparison, Difference};
use crate::report::mapped::MappedArray;
use crate::report::summary::{Figures, Histogram, Summary, rounded};
use crate::target::Target;
use crate::tensor::Array;

const BINS: usize = 32;
/// Characters in one part of a finding.
const SENTENCE: usize = 1000;

impl Page {
    /// The page's text.
    pub fn html(&self) -> String {
        let title = short(&self.title);
        let (class, verdict) = self.verdict();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    link rel="icon" href="data:,";
                    title { (title) " · tilesim" }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    header {
                        h1 { (title) }
                        span #verdict class={"badge " (class)} { (verdict) }
                        @if let Some(target) = self.target { span.quiet { (target) } }
                    }
                    @if let Some(target) = self.target.filter(|_| !self.loads.is_empty()) {
                        (self.totals(target))
                    }
                    (self.findings())
                    @if let Some(target) = self.target.filter(|_| !self.loads.is_empty() || !self.comparisons.is_empty()) {
                        (self.tile_map(target))
                    }
                    @if !self.comparisons.is_empty() {
                        section #comparisons {
                            h2 { "Comparisons" }
                            @for each in self.comparisons.iter().take(TENSORS) { (comparison(each)) }
                        }
                    }
                    @if !self.tensors.is_empty() {
                        section #tensors {
                            h2 { "Tensors" }
                            div.cards { @for shown in &self.tensors { (tensor(shown)) } }
                            (left_out(self.tensors_left_out, "tensors"))
                        }
                    }
                    (self.steps())
                    footer.quiet { "tilesim " (env!("CARGO_PKG_VERSION")) }
                }
            }
        };
        page.into_string()
    }

    fn verdict(&self) -> (&'static str, &'static str) {
        if self.findings.iter().any(Diagnostic::is_error) {
            ("error", "failed")
        } else if self.comparisons.iter().any(|comparison| comparison.differing() > 0) {
            ("error", "mismatch")
        } else if !self.findings.is_empty() {
            ("warning", "warnings")
        } else if !self.comparisons.is_empty() {
            ("good", "match")
        } else {
            ("good", "no findings")
        }
    }

    fn total(&self, of: fn(&StepRow) -> u64) -> u64 {
        self.steps.iter().map(of).fold(0, u64::saturating_add)
    }

    fn totals(&self, target: Target) -> Markup {
        let peak = self.loads.iter().map(|load| load.peak_bytes).max().unwrap_or(0);
        let used = self.loads.iter().filter(|load| load.peak_bytes > 0).count();
        let cycles = self.total(StepRow::total_cycles);
        let gigahertz = target.chip().facts().gigahertz;
        let figures = [
            (
                "Tiles with data",
                grouped(used as u64),
                format!("of {}", grouped(target.tiles().into())),
            ),
            (
                "Fullest tile",
                bytes(peak),
                format!(
                    "{:.1}% of {}; data only",
                    percent(peak, target.tile_bytes()),
                    bytes(target.tile_bytes())
                ),
            ),
            (
                "Exchange",
                bytes(self.total(|step| step.exchanged.saturating_mul(step.runs))),
                "received by all tiles".into(),
            ),
            (
                "Estimated cycles",
                grouped(cycles),
                format!(
                    "about {} at {gigahertz} GHz",
                    scaled(cycles as f64 / gigahertz, 1000.0, &["ns", "µs", "ms", "s"])
                ),
            ),
        ];
        html! {
            dl.totals {
                @for (name, figure, note) in figures {
                    div { dt { (name) } dd.figure { (figure) } dd.quiet { (note) } }
                }
            }
        }
    }

    fn findings(&self) -> Markup {
        html! {
            @if !self.findings.is_empty() {
                section #findings {
                    h2 { "Findings" }
                    @for each in self.findings.iter().take(FINDINGS) { (finding(each)) }
                    (left_out(self.findings.len().saturating_sub(FINDINGS), "findings"))
                }
            }
        }
    }

    fn tile_map(&self, target: Target) -> Markup {
        // With no `<` left, no name can end the script element or open a comment in it.
        let data = tiles::data(self, target).to_string().replace('<', "\\u003c");
        html! {
            section #tiles {
                div.heading { h2 { "Tiles" } div #metrics role="group" aria-label="Colour the tiles by" {} }
                noscript { "The tile map needs JavaScript." }
                div.columns {
                    div {
                        div #ipus role="group" aria-label="IPUs" {}
                        div #map role="group" aria-label="Tiles" {}
                        div #legend.quiet {}
                    }
                    aside #tile aria-live="polite" {}
                }
                script #data type="application/json" { (PreEscaped(data)) }
                script type="module" { (PreEscaped(include_str!("page.js"))) }
            }
        }
    }

    fn steps(&self) -> Markup {
        let mut shown: Vec<_> = self.steps.iter().enumerate().collect();
        shown.sort_by_key(|(_, step)| Reverse(step.total_cycles()));
        shown.truncate(STEPS);
        shown.sort_by_key(|(position, _)| *position);
        let total = self.total(StepRow::total_cycles);
        html! {
            @if !shown.is_empty() {
                section #steps {
                    h2 { "Steps" }
                    p.quiet {
                        "Cycles are estimates from a simple model of the chip, not measurements."
                        @if !self.ran { " The program did not run, so each step is counted once." }
                    }
                    div.scroll { table {
                        tr {
                            th.text { "Step" } th.text { "Ran on" } th { "Runs" } th { "Tiles" }
                            th { "Exchange a run" } th { "Estimated cycles a run" }
                            th.text colspan="2" { "Share of estimated time" }
                        }
                        @for (_, step) in &shown {
                            @let share = percent(step.total_cycles(), total);
                            @let depth = step.label.split(' ').next().unwrap_or("").split('.').filter(|part| part.parse::<u64>().is_ok()).count();
                            tr {
                                td.text style={"padding-left:" (depth.saturating_sub(1) as f32 + 0.5) "em"} { code { (short(&step.label)) } }
                                td.text.quiet { (step.paths.backend().map_or("", |backend| backend.name())) }
                                td { (grouped(step.runs)) }
                                @if step.tiles == 0 { td colspan="5" {} } @else {
                                    td { (grouped(step.tiles as u64)) }
                                    td title={(step.exchanged) " bytes"} { (bytes(step.exchanged)) }
                                    td { (grouped(step.cycles)) }
                                    td { (format!("{share:.1}%")) }
                                    td.bar { div style=(format!("width:{share:.1}%")) {} }
                                }
                            }
                        }
                    } }
                    (left_out(self.steps.len() - shown.len(), "steps, the cheapest,"))
                }
            }
        }
    }
}

fn finding(finding: &Diagnostic) -> Markup {
    let severity = if finding.is_error() { "error" } else { "warning" };
    html! {
        article class={"finding " (severity)} data-tile=[finding.place.tile] {
            p { code.code { (severity) "[" (finding.code.name()) "]" } " " strong { (clipped(&finding.message, SENTENCE)) } }
            p.quiet {
                (clipped(&finding.place.to_string(), SENTENCE))
                @if finding.count > 1 { " · found " (grouped(finding.count)) " times" }
                @if let Some(tile) = finding.place.tile { " " a.to-tile href={"#tile-" (tile)} { "show tile " (tile) } }
            }
            @for note in finding.notes.iter().take(8) { p { (clipped(note, SENTENCE)) } }
            p { span.quiet { "What to do: " } (clipped(&finding.help, SENTENCE)) }
        }
    }
}

fn comparison(comparison: &Comparison) -> Markup {
    let [a, b] = comparison.sides.each_ref().map(|side| short(side));
    let is_new =
        |largest: &Difference| comparison.first.iter().all(|first| first.index != largest.index);
    let largest = comparison.largest().filter(is_new);
    let class = if comparison.differing() == 0 { "good" } else { "error" };
    html! {
        article class={"finding " (class)} {
            p { strong { (a) " against " (b) } ": " (comparison.verdict()) }
            @if comparison.differing() > 0 {
                p.quiet { @for (n, (distance, count)) in comparison.distances().enumerate() {
                    @if n > 0 { " · " } (grouped(count as u64)) " by " (distance)
                } }
                div.scroll { table {
                    tr { th.text { "The first, and the largest" } th { "Tile" } th { "Worker" } th { (a) } th { (b) } th { "Distance" } }
                    @for difference in comparison.first.iter().chain(&largest) {
                        tr {
                            td.text { code { (short(&comparison.element(difference))) } }
                            td { a href={"#tile-" (difference.tile)} { (difference.tile) } }
                            td { (difference.worker) }
                            @for value in comparison.values(difference) { td { code { (value) } } }
                            td { (difference.distance()) }
                        }
                    }
                } }
            }
        }
    }
}

fn tensor(MappedArray { name, values, parts, .. }: &MappedArray) -> Markup {
    html! {
        article.card {
            h3 { code { (short(name)) } " " span.quiet { (values.dtype()) " " (format!("{:?}", values.shape())) " on " (counted(parts.len(), "tile")) } }
            (histogram(values))
        }
    }
}

fn histogram(values: &Array) -> Markup {
    let summary = Summary::of(values, BINS);
    let not_finite = summary.not_finite;
    html! {
        @if let Some(Figures { least, greatest, mean, std_dev, histogram }) = summary.finish() {
            @let Histogram { start, width, counts } = histogram;
            @let edge = |bin: usize| format!("{:?}", rounded(start + bin as f64 * width));
            @let tallest = counts.iter().copied().max().unwrap_or(1);
            @if least == greatest {
                p { span.quiet { "every finite element is " } (least) }
            } @else {
                svg viewBox={"0 0 " (counts.len()) " 100"} preserveAspectRatio="none" role="img" aria-label="Histogram" {
                    @for (bin, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
                        // A rare value still gets a bar that can be seen.
                        @let height = (100 * count / tallest).max(2);
                        rect x={(bin) ".05"} y=(100 - height) width="0.9" height=(height) {
                            title { (grouped(count)) " from " (edge(bin)) " to " (edge(bin + 1)) }
                        }
                    }
                }
                p.axis.quiet { span { (edge(0)) } span { (edge(counts.len())) } }
                p { span.quiet { "min " } (least) span.quiet { " max " } (greatest) }
                p { span.quiet { "mean " } (format!("{mean:?}")) span.quiet { " std dev " } (format!("{std_dev:?}")) }
            }
        }
        @if not_finite > 0 { p.alert { (grouped(not_finite)) " NaN or infinite" } }
    }
}

fn left_out(count: usize, what: &str) -> Markup {
    html! { @if count > 0 { p.quiet { (grouped(count as u64)) " more " (what) " are left out, to keep this page small." } } }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count as u64), if count == 1 { "" } else { "s" })
}

fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

fn bytes(count: u64) -> String {
    scaled(count as f64, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB"])
}

/// The amount in the largest unit that leaves at least 1, where each unit is `step` of the last.
fn scaled(amount: f64, step: f64, units: &[&str]) -> String {
    match units {
        [_, larger @ ..] if amount >= step && !larger.is_empty() => {
            scaled(amount / step, step, larger)
        }
        _ => format!("{} {}", (amount * 10.0).round() / 10.0, units[0]),
    }
}
