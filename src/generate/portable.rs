//! `table`, `buffer` and `hash`. Their ops name a range in three ways; here it is `low` and `high`.

use serde_json::Value;
use tilesim_codelets::num::{DType, Number};
use tilesim_codelets::rng::Mt19937;

use super::parameters::{Given, OpCall, Parameter};
use crate::diag::{Error, Result, refuse};
use crate::limits;
use crate::ops::portable::buffer::Method;
use crate::ops::portable::hash::Seeds;
use crate::program::registry::Keys;
use crate::program::{Integer, WrittenBound, decode};

pub const GENERATORS: [&str; 3] = ["table", "buffer", "hash"];
const BUFFER_WORDS: u64 = 1 << 20;

pub fn parameters(generator: &str) -> Vec<Parameter> {
    let optional = |name, doc| Parameter::new(name, doc, None);
    let (op_keys, own) = match generator {
        "table" => (
            Some(["minval", "maxval"]),
            vec![
                optional("seed", "The operation's seed."),
                optional("graph_seed", "The graph's seed. It needs this, the seed, or both."),
            ],
        ),
        "buffer" => (
            Some(["from", "to"]),
            vec![
                Parameter::new("seed", "What fills the buffer.", Some(0.into())),
                optional("call", "The method; by default next_t, next_int or next_uint, and relative_unit for f16.")
                    .with_choices(&Method::ALL),
                Parameter::new("buffer_size", "Its number of words.", Some(BUFFER_WORDS.into())),
                Parameter::new("index", "Where a relative_ call starts.", Some(0.into())),
            ],
        ),
        _ => (
            None,
            vec![
                Parameter::new("seed", "What numpy.random.seed was given.", Some(0.into())),
                optional("seed32", "The seed of all types but i64 and u64 [default: NumPy's first after the seed]"),
                optional("seed64", "The seed of i64 and u64 [default: likewise]"),
            ],
        ),
    };
    let low = Parameter::new("low", "The start of the range; min works too.", Some(0.into()));
    let doc = "The end of the range, which integers stop short of; max works too.";
    let high = Parameter::new("high", doc, Some(1.into()));
    let mut all = vec![
        Parameter { op_key: op_keys.map(|keys| keys[0]), ..low },
        Parameter { op_key: op_keys.map(|keys| keys[1]), ..high },
    ];
    all.extend(own);
    all
}

/// Turns `min` and `max`, as the chip's generators call them, into `low` and `high`.
pub fn rename_range(given: &mut Given, dtype: DType) -> Result<()> {
    const EXACT_INTEGERS: f64 = (1u64 << 53) as f64;
    for (other, name) in [("min", "low"), ("max", "high")] {
        let Some(value) = given.take_float(other)? else { continue };
        if given.0.contains_key(name) {
            refuse!(at other, "it means the same as --{name}; give one of them");
        }
        let text = match Number::Float(value).to_integer() {
            Some(whole) if value.abs() < EXACT_INTEGERS => whole.to_string(),
            Some(_) if !dtype.is_float() => {
                refuse!(at other, "it would round a number this large; use --{name}, which is exact")
            }
            _ => format!("{value:?}"),
        };
        given.0.insert(name.into(), text.into());
    }
    Ok(())
}

pub fn prepare(generator: &str, given: Given, dtype: DType) -> Result<OpCall> {
    if let Some(Value::String(text)) = given.0.get("seed")
        && text.contains(',')
    {
        refuse!(at "seed", "{generator} takes one number, not `{text}`");
    }
    match generator {
        "table" => table(given, dtype),
        "buffer" => buffer(given, dtype),
        _ => hash(given, dtype),
    }
}

/// Moves `low` and `high` to the op's keys of these names, and gives the two ends in words.
fn take_range(given: &mut Given, names: [&str; 2], dtype: DType) -> Result<(Keys, [String; 2])> {
    let (mut keys, mut ends) = (Keys::new(), [String::new(), String::new()]);
    for (side, own) in ["low", "high"].into_iter().enumerate() {
        // The defaults are 0 and 1.
        let value = given.0.shift_remove(own).unwrap_or(side.into());
        let end: WrittenBound = decode(&value).map_err(|error| error.at(own))?;
        ends[side] = end.bound(dtype).to_string();
        keys = keys.with(names[side], value);
    }
    Ok((keys, ends))
}

fn table(mut given: Given, dtype: DType) -> Result<OpCall> {
    if !given.0.contains_key("seed") && !given.0.contains_key("graph_seed") {
        refuse!(at "seed", "table needs --seed, --graph-seed or both; the original is not repeatable without");
    }
    let (mut keys, [low, high]) = take_range(&mut given, ["minval", "maxval"], dtype)?;
    let mut description = format!("minval {low}, maxval {high}");
    for name in ["graph_seed", "seed"] {
        if let Some(Integer::<i64>(seed)) = given.take(name)? {
            keys = keys.with(name, seed);
            description += &format!(", {} {seed}", name.replace('_', " "));
        }
    }
    Ok(OpCall { op: "table.uniform", keys, description })
}

fn buffer(mut given: Given, dtype: DType) -> Result<OpCall> {
    let Integer(size) = given.take("buffer_size")?.unwrap_or(Integer(BUFFER_WORDS));
    if !(1..=limits::BUFFER_WORDS).contains(&size) {
        refuse!(at "buffer_size", "use 1 to {} words, not {size}", limits::BUFFER_WORDS);
    }
    let method = match (given.take::<String>("call")?, dtype) {
        (Some(call), _) => Method::named(&call.to_lowercase())
            .ok_or_else(|| Error::malformed(format!("`{call}` is not a draw")).at("call"))?,
        (None, DType::U64) => Method::NextUint,
        (None, DType::I32) => Method::NextInt,
        (None, DType::F32 | DType::F64) => Method::NextT,
        (None, DType::F16) => Method::RelativeUnit,
        _ => refuse!(at "dtype", "buffer gives f16, f32, f64, i32 or u64, not {dtype}"),
    };
    let (mut keys, mut range) = (Keys::new(), String::new());
    if given.0.contains_key("low") || given.0.contains_key("high") {
        let ends;
        (keys, ends) = take_range(&mut given, ["from", "to"], dtype)?;
        range = format!(", from {} to {}", ends[0], ends[1]);
    }
    let mut description = method.to_string();
    if let Some(Integer::<u64>(index)) = given.take("index")? {
        keys = keys.with("index", index);
        description += &format!(", index {index}");
    }
    let Integer::<i64>(seed) = given.take("seed")?.unwrap_or_default();
    description += &format!("{range}, seed {seed}, {size} words");
    let keys = keys.with("call", method.name()).with("seed", seed).with("size", size);
    Ok(OpCall { op: "buffer.run", keys, description })
}

fn hash(mut given: Given, dtype: DType) -> Result<OpCall> {
    let seed32 = given.take("seed32")?.map(|Integer(seed)| seed);
    let seed64 = given.take("seed64")?.map(|Integer(seed)| seed);
    let is_direct = seed32.is_some() || seed64.is_some();
    let Seeds { seed32, seed64 } = match given.take::<Integer<u32>>("seed")? {
        Some(_) if is_direct => refuse!(at "seed", "give it or --seed32 and --seed64, not both"),
        None if is_direct => Seeds::for_type(dtype, seed32, seed64)?,
        seed => Seeds::draw(&mut Mt19937::new(seed.unwrap_or_default().0)),
    };
    let (keys, [low, high]) = take_range(&mut given, ["low", "high"], dtype)?;
    Ok(OpCall {
        op: "hash.uniform",
        keys: keys.with("seed32", seed32).with("seed64", seed64),
        description: format!("low {low}, high {high}, seed32 {seed32}, seed64 {seed64:#x}"),
    })
}
