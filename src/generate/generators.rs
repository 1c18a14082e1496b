//! The generators by name.

use std::sync::LazyLock;

use super::parameters::{Given, Parameter};
use super::{chip, portable};
use crate::diag::{Error, Result};
use crate::program::nearest;

/// A generator, and its parameters.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GeneratorInfo {
    /// Its name, such as `truncated-normal`.
    pub name: &'static str,
    /// What a [`Request`](super::Request) may set.
    pub parameters: Vec<Parameter>,
    /// Whether it reads an [`input`](super::Request::input).
    pub reads_input: bool,
    /// Its op, if it is one of the chip's.
    pub(super) poprand_op: Option<&'static str>,
}

/// Every generator.
pub fn generators() -> &'static [GeneratorInfo] {
    static ALL: LazyLock<Vec<GeneratorInfo>> = LazyLock::new(|| {
        let of_chip = chip::GENERATORS.map(|(name, op)| GeneratorInfo {
            name,
            parameters: chip::parameters(op),
            reads_input: chip::reads_input(op),
            poprand_op: Some(op),
        });
        let others = portable::GENERATORS.map(|name| GeneratorInfo {
            name,
            parameters: portable::parameters(name),
            reads_input: false,
            poprand_op: None,
        });
        of_chip.into_iter().chain(others).collect()
    });
    &ALL
}

impl GeneratorInfo {
    /// The generator that has this name, or whose op has, in any letter case.
    pub(super) fn find(written: &str) -> Result<&'static Self> {
        let name = written.to_lowercase().replace('_', "-");
        let name = name.strip_prefix("poprand.").unwrap_or(&name);
        let name = name.strip_suffix(".uniform").or(name.strip_suffix(".run")).unwrap_or(name);
        generators().iter().find(|known| known.name == name).ok_or_else(|| {
            let known: Vec<_> = generators().iter().map(|known| known.name).collect();
            let advice = nearest(name, known.iter().copied());
            let known = known.join(", ");
            Error::malformed(format!("unknown generator `{written}`{advice} (known: {known})"))
        })
    }

    fn has(&self, name: &str) -> bool {
        self.parameters.iter().any(|parameter| parameter.name == name)
    }

    /// Refuses a parameter that is not one of this generator's.
    pub(super) fn check(&self, given: &Given) -> Result<()> {
        let Some(name) = given.0.keys().find(|name| !self.has(name)) else { return Ok(()) };
        let own: Vec<_> = self.parameters.iter().map(|own| own.name.as_str()).collect();
        let owners: Vec<_> =
            generators().iter().filter(|other| other.has(name)).map(|other| other.name).collect();
        let advice = match owners.is_empty() {
            true => nearest(name, own.iter().copied()),
            false => format!("; it belongs to {}", owners.join(", ")),
        };
        let message =
            format!("{} has no such parameter{advice} (known: {})", self.name, own.join(", "));
        Err(Error::malformed(message).at(name))
    }
}
