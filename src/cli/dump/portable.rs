//! `table`, `buffer` and `hash` in `dump` and `bench`.

use std::cell::{Cell, RefCell};

use tilesim_codelets::num::{DType, Number};
use tilesim_codelets::rng::Mt19937;

use super::job::{Batch, Family, Generate, JobFlags, Request};
use crate::builder::Graph;
use crate::cli::flags::one_of;
use crate::diag::{Error, Result, refuse};
use crate::limits;
use crate::ops::portable::Bound;
use crate::ops::portable::buffer::{Bookmark, Buffer, Draw, Method};
use crate::ops::portable::hash::{self, Seeds};
use crate::ops::portable::table::Table;
use crate::program::{Integer, WrittenBound as Written};

pub const FAMILY: Family = Family { names: &["table", "buffer", "hash"], make };

#[derive(clap::Args)]
#[group(id = "portable")]
#[command(next_help_heading = "table, buffer and hash (their --seed is one number)")]
pub struct Flags {
    /// The start of the range; --min works too [default: 0]
    #[arg(long, visible_aliases = ["minval", "from"], allow_hyphen_values = true)]
    low: Option<Written>,
    /// The end of the range, which integers stop short of; --max works too [default: 1]
    #[arg(long, visible_aliases = ["maxval", "to"], allow_hyphen_values = true)]
    high: Option<Written>,
    /// table: the graph's seed. It needs this, the operation's --seed, or both
    #[arg(long, value_name = "S", allow_hyphen_values = true)]
    graph_seed: Option<Integer<i64>>,
    /// buffer: the method [default: next_t, next_int or next_uint; relative_unit for f16]
    #[arg(long, ignore_case = true, value_parser = one_of(&Method::ALL))]
    call: Option<Method>,
    /// buffer: its number of words [default: 1048576]
    #[arg(long, value_name = "N")]
    buffer_size: Option<Integer<u64>>,
    /// buffer: where a relative_ call starts [default: 0]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    index: Option<Integer<u64>>,
    /// hash: the seed of all types but i64 and u64 [default: NumPy's first after --seed]
    #[arg(long, value_name = "S")]
    seed32: Option<Integer<u32>>,
    /// hash: the seed of i64 and u64 [default: likewise]
    #[arg(long, value_name = "S")]
    seed64: Option<Integer<u64>>,
}

impl Flags {
    /// Refuses a flag that is not one of the generator's own.
    pub fn check(&self, op: &str) -> Result<()> {
        let flags: [(_, _, &[&str]); 8] = [
            ("low", self.low.is_some(), FAMILY.names),
            ("high", self.high.is_some(), FAMILY.names),
            ("graph_seed", self.graph_seed.is_some(), &["table"]),
            ("call", self.call.is_some(), &["buffer"]),
            ("buffer_size", self.buffer_size.is_some(), &["buffer"]),
            ("index", self.index.is_some(), &["buffer"]),
            ("seed32", self.seed32.is_some(), &["hash"]),
            ("seed64", self.seed64.is_some(), &["hash"]),
        ];
        match flags.iter().find(|(_, is_given, owners)| *is_given && !owners.contains(&op)) {
            Some((name, _, owners)) => {
                refuse!(at name, "{op} has no such parameter; it belongs to {}", owners.join(", "))
            }
            None => Ok(()),
        }
    }
}

fn make(op: &str, flags: &JobFlags, request: &Request) -> Result<Box<dyn Generate>> {
    let others = [
        ("input", request.input.is_some()),
        ("profile", flags.poprand.profile.is_some()),
        ("modifier", flags.seed.modifier.is_some()),
        ("warmup", flags.seed.warmup.is_some()),
    ];
    let others = others.into_iter().filter_map(|(name, is_given)| is_given.then_some(name));
    let mut others = others.chain(flags.poprand.given().map(|(name, _)| name));
    if let Some(name) = others.find(|name| !["min", "max"].contains(name)) {
        refuse!(at name, "{op} has no such parameter; it belongs to the chip's generators");
    } else if request.shape.contains(&0) {
        refuse!(at "shape", "{:?} has no elements; {op} needs at least one", request.shape);
    }
    let (own, dtype) = (&flags.portable, request.dtype);
    let low = bound(flags, ("low", own.low), "min", dtype)?;
    let high = bound(flags, ("high", own.high), "max", dtype)?;
    let bounds = [low.unwrap_or(0.into()), high.unwrap_or(1.into())];
    let generator: Box<dyn Generate> = match op {
        "table" => {
            let (graph_seed, seed) = (own.graph_seed.map(|seed| seed.0), seed(flags, op)?);
            if graph_seed.or(seed).is_none() {
                refuse!(at "seed", "table needs --seed, --graph-seed or both; the original is not repeatable without");
            }
            let table = RefCell::new(Table::new(graph_seed));
            Box::new(TableJob { table, graph_seed, seed, bounds })
        }
        "buffer" => {
            let size = own.buffer_size.map_or(1 << 20, |size| size.0);
            if !(1..=limits::BUFFER_WORDS).contains(&size) {
                refuse!(at "buffer_size", "use 1 to {} words, not {size}", limits::BUFFER_WORDS);
            }
            let method = own.call.unwrap_or(match dtype {
                DType::U64 => Method::NextUint,
                DType::I32 => Method::NextInt,
                DType::F32 | DType::F64 => Method::NextT,
                DType::F16 => Method::RelativeUnit,
                _ => refuse!(at "dtype", "buffer gives f16, f32, f64, i32 or u64, not {dtype}"),
            });
            let (index, range) = (own.index.map(|index| index.0), low.or(high).map(|_| bounds));
            let (seed, draw) = (seed(flags, op)?.unwrap_or(0), Draw { method, index, range });
            Box::new(BufferJob { seed, size, draw, bookmark: Cell::default() })
        }
        _ => {
            let (seed32, seed64) = (own.seed32.map(|seed| seed.0), own.seed64.map(|seed| seed.0));
            let seeds = match (seed(flags, op)?, seed32.is_some() || seed64.is_some()) {
                (Some(_), true) => refuse!(at "seed", "give it or --seed32 and --seed64, not both"),
                (None, true) => Seeds::for_type(dtype, seed32, seed64)?,
                (seed, false) => Seeds::draw(&mut Mt19937::new(seed.unwrap_or(0))),
            };
            Box::new(HashJob { seeds, bounds })
        }
    };
    Ok(Box::new(UnlessEmpty(generator)))
}

/// These generators refuse a tensor with no elements, but `--tile` may select none.
struct UnlessEmpty(Box<dyn Generate>);

impl Generate for UnlessEmpty {
    fn add(&self, graph: &mut Graph, batch: &Batch) -> Result<()> {
        if batch.out.is_empty() { Ok(()) } else { self.0.add(graph, batch) }
    }

    fn describe(&self) -> String {
        self.0.describe()
    }
}

fn seed<T: TryFrom<i128>>(flags: &JobFlags, op: &str) -> Result<Option<T>> {
    let parse = |text: &str| match text.parse() {
        Ok(Integer(seed)) => Ok(seed),
        Err(_) if text.contains(',') => refuse!(at "seed", "{op} takes one number, not `{text}`"),
        Err(cause) => Err(Error::invalid(cause).at("seed")),
    };
    flags.seed.seed.as_deref().map(parse).transpose()
}

/// One end of the range, from its own flag or from the one that the chip's generators use.
fn bound(
    flags: &JobFlags,
    (name, own): (&str, Option<Written>),
    other: &str,
    dtype: DType,
) -> Result<Option<Bound>> {
    const EXACT_INTEGERS: f64 = (1u64 << 53) as f64;
    let Some((_, value)) = flags.poprand.given().find(|(given, _)| *given == other) else {
        return Ok(own.map(|own| own.bound(dtype)));
    };
    match Number::Float(value).to_integer() {
        _ if own.is_some() => refuse!(at other, "it means the same as --{name}; give one of them"),
        Some(whole) if value.abs() < EXACT_INTEGERS => Ok(Some(Bound(Number::Int(whole)))),
        Some(_) if !dtype.is_float() => {
            refuse!(at other, "it would round a number this large; use --{name}, which is exact")
        }
        _ => Ok(Some(value.into())),
    }
}

struct TableJob {
    /// It keeps the entries from one batch to the next.
    table: RefCell<Table>,
    graph_seed: Option<i64>,
    seed: Option<i64>,
    bounds: [Bound; 2],
}

impl Generate for TableJob {
    fn add(&self, graph: &mut Graph, batch: &Batch) -> Result<()> {
        let mut table = self.table.borrow_mut();
        *table = table.for_another_graph();
        let bounds = self.bounds.map(|end| end.0.to_f64());
        table.uniform_from(graph, &batch.out, self.seed, bounds, Some(batch.first))
    }

    fn describe(&self) -> String {
        let seeds = [("graph seed", self.graph_seed), ("seed", self.seed)];
        let seeds = seeds.iter().filter_map(|(name, seed)| Some(format!(", {name} {}", (*seed)?)));
        format!("minval {}, maxval {}{}", self.bounds[0], self.bounds[1], String::from_iter(seeds))
    }
}

struct BufferJob {
    seed: i64,
    size: u64,
    draw: Draw,
    bookmark: Cell<Bookmark>,
}

impl Generate for BufferJob {
    fn add(&self, graph: &mut Graph, batch: &Batch) -> Result<()> {
        let (buffer, mut bookmark) =
            (Buffer::new(graph, self.seed, self.size)?, self.bookmark.get());
        buffer.draw_from(
            graph,
            &batch.out,
            (self.seed, self.draw),
            (batch.first, &mut bookmark),
        )?;
        self.bookmark.set(bookmark);
        Ok(())
    }

    fn describe(&self) -> String {
        let Self { seed, size, draw: Draw { method, index, range }, .. } = self;
        let index = index.map(|index| format!(", index {index}")).unwrap_or_default();
        let range = range.map(|[from, to]| format!(", from {from} to {to}")).unwrap_or_default();
        format!("{method}{index}{range}, seed {seed}, {size} words")
    }
}

struct HashJob {
    seeds: Seeds,
    bounds: [Bound; 2],
}

impl Generate for HashJob {
    fn add(&self, graph: &mut Graph, batch: &Batch) -> Result<()> {
        hash::uniform_from(graph, &batch.out, self.seeds, self.bounds, batch.first)
    }

    fn describe(&self) -> String {
        let Self { seeds: Seeds { seed32, seed64 }, bounds: [low, high] } = self;
        format!("low {low}, high {high}, seed32 {seed32}, seed64 {seed64:#x}")
    }
}
