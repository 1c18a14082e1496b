//! The page's markup. All but the tile map reads without JavaScript, and maud escapes every name.

use std::cmp::Reverse;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::cycles::counted_cycles;
use super::elements::Named;
use super::figures::{bytes, counted, grouped, left_out, percent, scaled};
use super::findings::{comparisons, findings};
use super::{Page, STEPS, StepRow, short, tiles};
use crate::diag::Diagnostic;
use crate::report::mapped::MappedArray;
use crate::report::summary::{Figures, Summary};
use crate::target::Target;

const BINS: usize = 32;

impl Page {
    /// The page's text.
    pub fn html(&self) -> String {
        let title = short(&self.title);
        let (class, verdict) = self.verdict();
        let named = Named::of(self);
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
                    @if self.ran && !self.checked {
                        p #unchecked.quiet {
                            "This run was not checked. With " code { "--check" }
                            ", tilesim also looks for races, reads of unwritten memory, and accesses that are misaligned or out of bounds."
                        }
                    } @else if !self.ran && !self.loads.is_empty() && self.steps.is_empty() {
                        p.quiet { "The program was refused before its steps were read in full, so only the tensors that could be mapped are counted." }
                    }
                    @if let Some(target) = self.target.filter(|_| !self.loads.is_empty()) {
                        (self.totals(target))
                    }
                    (findings(self, &named))
                    @if let Some(target) = self.target.filter(|_| !self.loads.is_empty() || !self.comparisons.is_empty()) {
                        (self.tile_map(target, &named))
                    }
                    (comparisons(self))
                    @if !self.tensors.is_empty() {
                        section #tensors {
                            h2 { "Tensors" }
                            div.cards { @for shown in &self.tensors { (tensor(shown)) } }
                            (left_out(self.tensors_left_out.len(), "tensors"))
                        }
                    }
                    (self.steps())
                    (counted_cycles(&self.cycles))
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
        } else if !self.ran {
            ("neutral", "not run")
        } else if !self.checked {
            ("neutral", "not checked")
        } else {
            ("good", "no findings")
        }
    }

    fn total(&self, of: fn(&StepRow) -> u64) -> u64 {
        self.steps.iter().map(of).fold(0, u64::saturating_add)
    }

    fn totals(&self, target: Target) -> Markup {
        let fullest = self.fullest_tile().unwrap_or(0);
        let (peak, room) = (self.loads[fullest].peak_bytes, target.tile_bytes());
        let used = self.loads.iter().filter(|load| load.peak_bytes > 0).count();
        let exchanged = self.total(|step| step.exchanged.saturating_mul(step.runs));
        let cycles = self.total(StepRow::total_cycles);
        let gigahertz = target.chip().facts().gigahertz;
        let time = scaled(cycles as f64 / gigahertz, 1000.0, &["ns", "µs", "ms", "s"]);
        html! {
            dl.totals {
                div {
                    dt { "Tiles with data" }
                    dd.figure { (grouped(used as u64)) }
                    dd.quiet { "of " (grouped(target.tiles().into())) }
                }
                div #fullest {
                    dt { "Fullest tile" @if peak > 0 { ": " a href={"#tile-" (fullest)} { "tile " (fullest) } } }
                    dd.figure.alert[peak > room] { (bytes(peak)) }
                    dd.quiet { (format!("{:.1}% of {}; data only", percent(peak, room), bytes(room))) }
                }
                @if !self.steps.is_empty() {
                    div { dt { "Exchange" } dd.figure { (bytes(exchanged)) } dd.quiet { "received by all tiles" } }
                    div {
                        dt { "Estimated cycles" }
                        dd.figure { (grouped(cycles)) }
                        dd.quiet { "about " (time) " at " (gigahertz) " GHz" }
                    }
                }
            }
        }
    }

    fn tile_map(&self, target: Target, named: &Named) -> Markup {
        // With no `<` left, no name can end the script element or open a comment in it.
        let data = tiles::data(self, target, named).to_string().replace('<', "\\u003c");
        html! {
            section #tiles {
                div.heading {
                    h2 { "Tiles" }
                    div #metrics role="group" aria-label="Colour the tiles by" {}
                    label { "Tile " input #number type="number" min="0" max=(target.tiles() - 1) required; }
                    span.quiet { "from 0 to " (target.tiles() - 1) "; the arrow keys also move" }
                    @if !self.tensors.is_empty() { label.hex { input #hex type="checkbox"; " hex" } }
                }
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
                    (left_out(self.steps.len() - shown.len(), "steps, the cheapest"))
                }
            }
        }
    }
}

fn tensor(array: &MappedArray) -> Markup {
    let MappedArray { name, values, parts, .. } = array;
    let written = values.words().enumerate().filter(|&(index, _)| array.is_written(index));
    let unwritten =
        array.written.iter().flat_map(|flags| flags.iter()).filter(|&&flag| !flag).count();
    html! {
        article.card {
            h3 { code { (short(name)) } " " span.quiet { (values.dtype()) " " (format!("{:?}", values.shape())) " on " (counted(parts.len(), "tile")) } }
            (histogram(Summary::of(values.dtype(), written.map(|(_, bits)| bits), BINS)))
            @if unwritten > 0 && unwritten == values.len() { p.unwritten { "never written" } }
            @else if unwritten > 0 { p.unwritten { (counted(unwritten, "element")) " never written, and left out" } }
        }
    }
}

fn histogram(summary: Summary) -> Markup {
    let not_finite = summary.not_finite;
    html! {
        @if let Some(Figures { least, greatest, mean, std_dev, histogram }) = summary.finish() {
            @let (counts, edge) = (&histogram.counts, |bin| histogram.edge(bin));
            @let tallest = counts.iter().copied().max().unwrap_or(1);
            @if least == greatest {
                p { span.quiet { "min and max " } (least) }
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
                p { span.quiet { "mean " } (mean) span.quiet { " std dev " } (format!("{std_dev:?}")) }
            }
        }
        @if not_finite > 0 { p.alert { (grouped(not_finite)) " NaN or infinite" } }
    }
}
