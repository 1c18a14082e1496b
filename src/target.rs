//! The machines that can be simulated.

use std::fmt;
use std::str::FromStr;

use crate::diag::{Result, refuse};
use crate::limits;

/// A model of IPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Chip {
    /// Mk1.
    Gc2,
    /// Mk2.
    #[default]
    Gc200,
    /// Mk2 at a higher clock.
    Bow,
    /// Mk2.1, which has FP8 instructions.
    C600,
}

#[derive(Debug)]
pub(crate) struct ChipFacts {
    pub name: &'static str,
    pub arch_version: u32,
    pub tiles: u32,
    pub tile_bytes: u64,
    /// Where a tile's memory starts. Grade: source for C600; inferred for the others.
    pub first_address: usize,
    /// Inferred for Bow; from source for the others.
    pub gigahertz: f64,
    pub has_fp8: bool,
}

impl Chip {
    /// Every model.
    pub const ALL: &[Self] = &[Self::Gc2, Self::Gc200, Self::Bow, Self::C600];

    pub(crate) fn facts(self) -> ChipFacts {
        let (name, arch_version, tiles, tile_bytes, gigahertz) = match self {
            Self::Gc2 => ("gc2", 1, 1216, 262_144, 1.6),
            Self::Gc200 => ("gc200", 2, 1472, 638_976, 1.325),
            Self::Bow => ("bow", 2, 1472, 638_976, 1.85),
            Self::C600 => ("c600", 21, 1472, 638_976, 1.5),
        };
        let first_address = if self == Self::Gc2 { 0x40000 } else { 0x4c000 };
        let has_fp8 = self == Self::C600;
        ChipFacts { name, arch_version, tiles, tile_bytes, first_address, gigahertz, has_fp8 }
    }
}

impl fmt::Display for Chip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.facts().name)
    }
}

impl FromStr for Chip {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known =
            Self::ALL.iter().find(|chip| chip.facts().name.eq_ignore_ascii_case(text.trim()));
        known.copied().ok_or(format!("unknown target `{text}`; use gc2, gc200, bow or c600"))
    }
}

/// A machine: a model of IPU and a number of tiles. The default is one GC200.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    chip: Chip,
    tiles: u32,
    tile_bytes: u64,
}

impl Default for Target {
    fn default() -> Self {
        Self::new(Chip::default())
    }
}

impl Target {
    /// One whole IPU.
    pub fn new(chip: Chip) -> Self {
        Self { chip, tiles: chip.facts().tiles, tile_bytes: chip.facts().tile_bytes }
    }

    /// This many whole IPUs of the same model.
    pub fn with_ipus(self, ipus: u32) -> Result<Self> {
        if !(1..=limits::IPUS).contains(&ipus) {
            refuse!(at "ipus", "{ipus} is not allowed; use 1 to {} IPUs", limits::IPUS);
        }
        self.with_tiles(ipus * self.tiles_per_ipu())
    }

    /// This many tiles in all, on as many IPUs as that takes.
    pub fn with_tiles(self, tiles: u32) -> Result<Self> {
        let most = limits::IPUS * self.tiles_per_ipu();
        if !(1..=most).contains(&tiles) {
            refuse!(at "tiles", "{tiles} is not allowed; use 1 to {most} tiles");
        }
        Ok(Self { tiles, ..self })
    }

    /// The same machine with another amount of memory on each tile, as a Poplar model may have.
    pub(crate) fn with_tile_bytes(self, bytes: u64) -> Self {
        Self { tile_bytes: bytes.clamp(limits::LEAST_TILE_BYTES, u32::MAX.into()), ..self }
    }

    /// The machine that files and flags describe, where either count may be absent.
    pub fn describe(chip: Chip, ipus: Option<u32>, tiles: Option<u32>) -> Result<Self> {
        let whole = Self::new(chip).with_ipus(ipus.unwrap_or(1))?;
        match (ipus, tiles) {
            (Some(ipus), Some(tiles)) if tiles > whole.tiles => refuse!(
                at "tiles",
                "{ipus} {chip} have {} tiles, not {tiles}; ask for fewer tiles or more IPUs",
                whole.tiles
            ),
            (_, Some(tiles)) => whole.with_tiles(tiles),
            (_, None) => Ok(whole),
        }
    }

    /// The model of IPU.
    pub fn chip(self) -> Chip {
        self.chip
    }

    /// Tiles over all IPUs.
    pub fn tiles(self) -> u32 {
        self.tiles
    }

    /// The IPUs that the tiles lie on.
    pub fn ipus(self) -> u32 {
        self.tiles.div_ceil(self.tiles_per_ipu())
    }

    /// Tiles on a whole IPU. Tile `t` lies on IPU `t / tiles_per_ipu`.
    pub fn tiles_per_ipu(self) -> u32 {
        self.chip.facts().tiles
    }

    /// The memory of one tile.
    pub fn tile_bytes(self) -> u64 {
        self.tile_bytes
    }

    /// Words such as `3000 tiles (3 IPUs)`, for advice on what would fit.
    pub(crate) fn tiles_in_words(self, tiles: u64) -> String {
        match tiles.div_ceil(self.tiles_per_ipu().into()) {
            ..=1 => format!("{tiles} tiles (1 IPU)"),
            ipus => format!("{tiles} tiles ({ipus} IPUs)"),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.tiles == 1 { "" } else { "s" };
        write!(f, "{} × {}, {} tile{plural}", self.ipus(), self.chip, self.tiles)
    }
}
