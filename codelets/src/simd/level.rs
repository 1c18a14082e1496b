//! The SIMD instruction sets that this CPU offers.

use std::fmt;

use fearless_simd::Level;

/// A set of SIMD instructions that this CPU has. Results never depend on it.
#[derive(Clone, Copy, Debug)]
pub struct SimdLevel {
    name: &'static str,
    level: Level,
}

impl SimdLevel {
    /// Every level that this CPU offers, the widest first. There is always one.
    pub fn available() -> Vec<Self> {
        let best = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let levels = [
            ("avx512", best.as_avx512().map(Level::Avx512)),
            ("avx2", best.as_avx2().map(Level::Avx2)),
            ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
            ("sse2", Some(Level::baseline())),
        ];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let levels =
            [(if cfg!(target_arch = "aarch64") { "neon" } else { "portable" }, Some(best))];
        levels.into_iter().filter_map(|(name, level)| Some(Self { name, level: level? })).collect()
    }

    /// The widest level.
    pub fn best() -> Self {
        Self::available()[0]
    }

    /// The name, such as `avx2`.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// The value that `fearless_simd::dispatch!` takes.
    #[inline]
    pub(crate) fn raw(self) -> Level {
        self.level
    }
}

impl fmt::Display for SimdLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}
