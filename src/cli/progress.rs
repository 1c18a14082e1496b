//! A progress bar that shows only at a terminal, and only once the work has proved long.

use std::fmt::Display;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::printing::tell;

const PATIENCE: Duration = Duration::from_millis(400);

pub struct Progress {
    bar: ProgressBar,
    /// When the work began, until the bar is shown.
    waiting_since: Option<Instant>,
}

impl Progress {
    /// Counts `unit`s up to `total`, if that is known.
    pub fn new(total: Option<u64>, unit: &'static str) -> Self {
        let template = match total {
            Some(_) => "{wide_bar} {human_pos}/{human_len} {msg}, {eta} left",
            None => "{spinner} {human_pos} {msg} in {elapsed}",
        };
        let bar = ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden())
            .with_style(ProgressStyle::with_template(template).expect("the templates are valid"))
            .with_message(unit)
            .with_finish(ProgressFinish::AndClear);
        Self { bar, waiting_since: Some(Instant::now()) }
    }

    pub fn advance(&mut self, by: u64) {
        if self.waiting_since.take_if(|since| since.elapsed() > PATIENCE).is_some() {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(by);
    }

    pub fn tell(&self, message: impl Display) {
        self.bar.suspend(|| tell(message));
    }
}
