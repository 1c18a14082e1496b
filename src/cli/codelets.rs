//! `tilesim codelets`: lists what a program can run.

use std::io::Write;

use super::{Result, Status, stdout};
use crate::ops::OPS;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<Status> {
    let mut out = stdout();
    list_built_in(&mut out)?;
    out.flush()?;
    Ok(Status::Success)
}

/// Each op with its keys; those in brackets may be left out.
fn list_built_in(out: &mut impl Write) -> Result<()> {
    let width = OPS.iter().map(|op| op.name.len()).max().unwrap_or(0);
    for op in OPS.iter() {
        let schema = (op.schema)(&mut schemars::SchemaGenerator::default()).to_value();
        let is_required = |key: &str| {
            schema["required"].as_array().is_some_and(|keys| keys.contains(&key.into()))
        };
        let keys = schema["properties"].as_object().into_iter().flat_map(|keys| keys.keys());
        let keys: Vec<_> = keys
            .map(|key| if is_required(key) { key.clone() } else { format!("[{key}]") })
            .collect();
        writeln!(out, "{:width$}  {}\n{:width$}    {}", op.name, op.summary, "", keys.join(" "))?;
    }
    Ok(())
}
