//! The keywords that several calls share. They come as JSON, so that a bad one is refused by name.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tilesim::{Backend, Device, Error, Options, Result, SimdLevel, Target};

use crate::errors::{Failure, guarded};

pub fn decode<T: DeserializeOwned>(json: &str) -> Result<T> {
    let mut reader = serde_json::Deserializer::from_str(json);
    serde_path_to_error::deserialize(&mut reader).map_err(|error| {
        let (cause, path) = (error.inner(), error.path());
        let position = format!(" at line {} column {}", cause.line(), cause.column());
        Error::invalid(cause.to_string().trim_end_matches(&position)).at(path)
    })
}

/// Reads the name of a type, a chip or the like, which was given for `key`.
pub fn parse<T: FromStr<Err: Display>>(key: &str, name: &str) -> Result<T> {
    name.parse().map_err(|cause: T::Err| Error::invalid(cause.to_string()).at(key))
}

fn one_of<T: Copy>(key: &str, name: &str, all: &[T], name_of: fn(T) -> &'static str) -> Result<T> {
    all.iter().copied().find(|&each| name_of(each).eq_ignore_ascii_case(name)).ok_or_else(|| {
        let names: Vec<_> = all.iter().copied().map(name_of).collect();
        Error::invalid(format!("`{name}` is not one of {}", names.join(", "))).at(key)
    })
}

#[derive(Deserialize)]
pub struct Machine {
    target: String,
    ipus: Option<u32>,
    tiles: Option<u32>,
}

impl Machine {
    pub fn target(&self) -> Result<Target> {
        Target::describe(parse("target", &self.target)?, self.ipus, self.tiles)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Running {
    backend: Option<String>,
    device: Option<String>,
    simd: Option<String>,
    threads: Option<usize>,
    check: bool,
    allow: Vec<String>,
    timeout: Option<f64>,
}

/// An engine's options, and the size of the pool to run it in.
pub fn options(json: &str) -> Result<(Options, Option<usize>), Failure> {
    guarded(|| {
        let running: Running = decode(json)?;
        Ok((running.options()?, running.threads))
    })
}

impl Running {
    fn options(&self) -> Result<Options> {
        let all = [Backend::Auto, Backend::Reference, Backend::Simd, Backend::OpenCl];
        let backend = self.backend.as_deref().unwrap_or(Backend::Auto.name());
        let backend = one_of("backend", backend, &all, Backend::name)?;
        let mut options = Options::default().backend(backend).check(self.check);
        if let Some(device) = &self.device {
            if matches!(backend, Backend::Reference | Backend::Simd) {
                let message = format!("the {backend} back end uses no device; leave one out");
                return Err(Error::invalid(message).at("device"));
            }
            options = options.backend(Backend::OpenCl).device(Device::find(device)?);
        }
        if let Some(level) = &self.simd {
            let level = one_of("simd", level, &SimdLevel::available(), SimdLevel::name)?;
            options = options.simd_level(level);
        }
        if let Some(seconds) = self.timeout {
            let timeout = Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
            let refusal = || Error::invalid("give a positive number of seconds").at("timeout");
            options = options.timeout(timeout.ok_or_else(refusal)?);
        }
        for allowance in &self.allow {
            options = options.allow(parse("allow", allowance)?);
        }
        Ok(options)
    }
}
