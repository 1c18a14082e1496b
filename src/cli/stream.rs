//! `tilesim stream`: raw generator bytes, for statistical test batteries.

use std::io::{self, IsTerminal, Write};

use tilesim::registry::{Integer, Keys};
use tilesim::{Error, Generator, Result, WORKERS, generate};

use super::flags::{MachineFlags, SeedFlags, as_flag, one_of};
use super::printing::{Status, Stdout};

/// Draws written at a time.
const DRAWS: usize = 1 << 13;

#[derive(clap::Args)]
#[command(after_help = "\
Each draw gives one little-endian word: `urand64`, or with --bits 32 `urand32`.

Examples:
  tilesim stream --seed 1,2 | dieharder -g 200 -a
  tilesim stream --seed 1,2 --interleave | dieharder -g 200 -d 0
  tilesim stream --tile 7 --worker 3 --bytes 1000000 > draws.bin")]
pub struct Args {
    /// The tile of the one worker
    #[arg(long, value_name = "N", default_value_t = 0)]
    tile: u32,
    /// The worker on that tile
    #[arg(long, value_name = "N", default_value_t = 0)]
    worker: u32,
    /// Take one draw from every worker of the machine in turn, by tile and then worker
    #[arg(long, conflicts_with_all = ["tile", "worker"])]
    interleave: bool,
    /// Bits from each draw
    #[arg(long, default_value_t = 64, value_parser = one_of(&[32usize, 64]))]
    bits: usize,
    /// Stop after this many bytes [default: when the reader does]
    #[arg(long, value_name = "N")]
    bytes: Option<Integer<u64>>,
    #[command(flatten)]
    seed: SeedFlags,
    #[command(flatten)]
    machine: MachineFlags,
}

pub fn run(args: &Args, out: &mut Stdout) -> Result<Status> {
    let tiles = args.machine.target()?.tiles();
    let seed = generate::seed(&args.seed.add_to(Keys::new())).map_err(as_flag)?;
    for (what, index, count) in
        [("tile", args.tile, tiles), ("worker", args.worker, WORKERS as u32)]
    {
        if index >= count {
            let message = format!("{what} {index} does not exist; use {what}s 0 to {}", count - 1);
            return Err(Error::invalid(message).at(format_args!("--{what}")));
        }
    }
    if io::stdout().is_terminal() {
        let message = "these are raw bytes, not for a terminal; pipe them to a program or a file";
        return Err(Error::invalid(message));
    }

    let start = |tile, worker| match seed {
        Some(seed) => Generator::seeded(seed, tile, worker),
        None => Generator::at_program_load(tile, worker),
    };
    let mut generators: Vec<_> = match args.interleave {
        true => (0..tiles * WORKERS as u32)
            .map(|n| start(n / WORKERS as u32, n % WORKERS as u32))
            .collect(),
        false => vec![start(args.tile, args.worker)],
    };
    let mut draws = vec![0u64; DRAWS.next_multiple_of(generators.len())];
    let mut low_halves = Vec::new();
    let mut left = args.bytes.map_or(u64::MAX, |bytes| bytes.0);
    while left > 0 && out.is_open() {
        for round in draws.chunks_exact_mut(generators.len()) {
            round
                .iter_mut()
                .zip(&mut generators)
                .for_each(|(draw, generator)| *draw = generator.urand64());
        }
        let bytes: &[u8] = if args.bits == 64 {
            bytemuck::cast_slice(&draws)
        } else {
            low_halves.clear();
            low_halves.extend(draws.iter().map(|&draw| draw as u32));
            bytemuck::cast_slice(&low_halves)
        };
        let len = left.min(bytes.len() as u64);
        out.print(|out| out.write_all(&bytes[..len as usize]));
        left -= len;
    }
    Ok(Status::Success)
}
