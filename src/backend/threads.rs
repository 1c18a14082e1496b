//! An engine's threads.

use std::sync::OnceLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::diag::{Error, Result};

pub struct Threads {
    /// Without a number, they are those of rayon's current pool.
    count: Option<usize>,
    /// Whether even work that is too small to gain by it is shared.
    is_eager: bool,
    /// Started by the first work that is worth it.
    pool: OnceLock<ThreadPool>,
}

impl Threads {
    pub fn new(count: Option<usize>, is_eager: bool) -> Self {
        Self { count, is_eager, pool: OnceLock::new() }
    }

    pub fn count(&self) -> usize {
        self.count.unwrap_or_else(rayon::current_num_threads)
    }

    /// Calls `work` with the number of threads that its parallel iterators will have.
    pub fn run<T: Send>(
        &self,
        is_worth_it: bool,
        work: impl FnOnce(usize) -> T + Send,
    ) -> Result<T> {
        let count = if is_worth_it || self.is_eager { self.count() } else { 1 };
        if count == 1 || self.count.is_none() {
            return Ok(work(count));
        }
        let pool = match self.pool.get() {
            Some(pool) => pool,
            None => {
                let pool =
                    ThreadPoolBuilder::new().num_threads(count).build().map_err(|error| {
                        Error::Unavailable(format!(
                            "cannot start {count} threads ({error}); use fewer"
                        ))
                    })?;
                self.pool.get_or_init(|| pool)
            }
        };
        Ok(pool.install(|| work(count)))
    }
}
