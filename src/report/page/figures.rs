//! Counts and amounts as the page words them.

use maud::{Markup, html};

pub fn left_out(count: usize, what: &str) -> Markup {
    html! { @if count > 0 { p.quiet { "To keep this page small, it leaves out " (grouped(count as u64)) " of the " (what) "." } } }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count as u64), if count == 1 { "" } else { "s" })
}

pub fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

pub fn bytes(count: u64) -> String {
    scaled(count as f64, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB"])
}

/// The amount in the largest unit that leaves at least 1, where each unit is `step` of the last.
pub fn scaled(amount: f64, step: f64, units: &[&str]) -> String {
    match units {
        [_, larger @ ..] if amount >= step && !larger.is_empty() => {
            scaled(amount / step, step, larger)
        }
        _ => format!("{} {}", (amount * 10.0).round() / 10.0, units[0]),
    }
}
