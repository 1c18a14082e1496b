//! What the environment and an engine's options ask for.

use std::env;
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde_json::{Map, Value};
use tilesim_codelets::num::FloatMode;

use super::exception::{Thrown, throw};
use super::wire::{Reader, Writer};
use crate::diag::{Code, Diagnostic, Error, Result, refuse};
use crate::engine::Options;
use crate::target::{Chip, Target};

/// The families of engine options that are accepted, and do nothing.
const IGNORED: [&str; 7] =
    ["debug.", "autoReport.", "profiler.", "target.", "exchange.", "opt.", "streamCallbacks."];
const ARCHITECTURES: [(&str, Chip); 3] =
    [("ipu1", Chip::Gc2), ("ipu2", Chip::Gc200), ("ipu21", Chip::C600)];

fn variable<T: FromStr<Err: Display>>(name: &str) -> Result<Option<T>> {
    let Some(text) = env::var_os(name).filter(|text| !text.is_empty()) else { return Ok(None) };
    let text = text.to_string_lossy();
    let refusal = |error| Error::invalid(format!("`{text}` is not allowed: {error}")).at(name);
    text.parse().map(Some).map_err(refusal)
}

pub fn options() -> Result<Options> {
    let check = match variable::<String>("TILESIM_CHECK")?.as_deref() {
        None | Some("0") => false,
        Some("1") => true,
        Some(other) => refuse!(at "TILESIM_CHECK", "`{other}` is not allowed; use 1 or 0"),
    };
    let threads = variable("TILESIM_THREADS")?;
    let mut options = Options { as_poplar: true, check, threads, ..Options::default() };
    for word in variable::<String>("TILESIM_ALLOW")?.unwrap_or_default().split_whitespace() {
        options = options.allow(word.parse().map_err(|error: Error| error.at("TILESIM_ALLOW"))?);
    }
    options.trace = variable("TILESIM_TRACE")?;
    options.counts_cycles = report_path().is_some();
    if let Some(seconds) = variable("TILESIM_TIMEOUT")? {
        match Duration::try_from_secs_f64(seconds) {
            Ok(timeout) if !timeout.is_zero() => options = options.timeout(timeout),
            _ => refuse!(at "TILESIM_TIMEOUT", "give a positive number of seconds"),
        }
    }
    Ok(options)
}

pub fn report_path() -> Option<PathBuf> {
    env::var_os("TILESIM_REPORT").filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The chip that stands for an architecture or a system, such as `ipu2`. With no name, it is the user's choice.
pub fn chip(architecture: &str) -> Result<Chip> {
    if architecture.is_empty() {
        return Ok(variable("TILESIM_TARGET")?.unwrap_or_default());
    }
    let architecture = architecture.to_lowercase();
    match ARCHITECTURES.iter().find(|(name, _)| *name == architecture) {
        Some((_, chip)) => Ok(*chip),
        None if architecture.starts_with("ipu-pod") => Ok(Chip::Gc200),
        None if architecture.starts_with("bow-") => Ok(Chip::Bow),
        None if architecture == "c600" => Ok(Chip::C600),
        None => refuse!("tilesim lacks the architecture `{architecture}`; use ipu1, ipu2 or ipu21"),
    }
}

/// A chip by its own name, a number of tiles, and the bytes of each.
pub fn read_target(request: &mut Reader<'_>) -> Result<Target> {
    let empty = |_| {
        Error::invalid(
            "the device or target is empty; get one from a `DeviceManager` or an `IPUModel`",
        )
    };
    let target =
        Target::new(request.text()?.parse().map_err(empty)?).with_tiles(request.tile()?)?;
    Ok(target.with_tile_bytes(request.number()?))
}

/// The facts that a `poplar::Target` holds. With no `tiles` on each IPU, they are whole.
pub fn describe_target(chip: Chip, ipus: u32, tiles: u32, reply: &mut Writer) -> Result<()> {
    let facts = chip.facts();
    let tiles = if tiles == 0 { facts.tiles } else { tiles };
    Target::new(chip).with_ipus(ipus)?.with_tiles(ipus.saturating_mul(tiles))?;
    // Grade: documented for Mk2; inferred for the others.
    let longest_loop = if chip == Chip::Gc2 { 4095 } else { 65535 };
    reply.bytes(facts.name).bytes(format!("ipu{}", facts.arch_version)).number(tiles.into());
    reply
        .number(facts.tile_bytes)
        .number((facts.gigahertz * 1e9).round() as u64)
        .number(longest_loop);
    Ok(())
}

/// The members of a JSON object, as options.
pub fn parse_options(text: &str) -> Thrown<Vec<(String, String)>> {
    let object: Map<String, Value> = match serde_json::from_str(text) {
        Ok(object) => object,
        Err(error) => throw!("parse_error", "the options `{text}` are not a JSON object: {error}"),
    };
    let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Ok(object.into_iter().map(|(name, value)| (name, text(value))).collect())
}

/// Changes the mode that a program starts in, by its options and then by the environment's.
pub fn apply_engine_options(
    mut options: Vec<(String, String)>,
    mode: &mut FloatMode,
) -> Thrown<Option<Diagnostic>> {
    if let Some(text) = variable::<String>("POPLAR_ENGINE_OPTIONS")? {
        options.extend(parse_options(&text)?);
    }
    let mut warning = None;
    for (name, value) in &options {
        let switch = match name.as_str() {
            "debug.floatPointOpException" => &mut mode.inv,
            "debug.nanOverflowMode" => &mut mode.nanoo,
            "prng.enableStochasticRounding" => &mut mode.esr,
            "prng.seed" => {
                let message = "the engine option `prng.seed` has no effect here";
                let help = "what it does to a chip's generators is not known";
                warning = Some(Diagnostic::new(Code::SeedIgnored, message, help));
                continue;
            }
            _ if IGNORED.iter().any(|family| name.starts_with(family)) => continue,
            _ => throw!("invalid_option", "there is no engine option `{name}`"),
        };
        match value.parse() {
            Ok(value) => *switch = value,
            Err(_) => throw!("invalid_option", "`{name}` is `true` or `false`, not `{value}`"),
        }
    }
    Ok(warning)
}
