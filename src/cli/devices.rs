//! `tilesim devices`: lists the back ends, the SIMD levels and the OpenCL devices.

use indicatif::HumanBytes;
use serde_json::{Value, json};
use tilesim::{Device, Feature, SimdLevel};

use super::printing::{Status, Stdout};

const FEATURES: [Feature; 3] = [Feature::Denormals, Feature::ExactDivision, Feature::F64];

#[derive(clap::Args)]
#[command(after_help = "Choose among them with --backend, --simd and --device.")]
pub struct Args {
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
}

fn lacks(device: &Device) -> Vec<String> {
    FEATURES
        .iter()
        .filter(|feature| !device.features.contains(feature))
        .map(Feature::to_string)
        .collect()
}

pub fn run(args: &Args, out: &mut Stdout) -> Status {
    let levels: Vec<_> = SimdLevel::available().iter().map(|level| level.name()).collect();
    let devices = Device::all().unwrap_or_default();
    let preferred = Device::preferred();
    let is_default =
        |device: &Device| preferred.as_ref().is_ok_and(|best| best.index == device.index);

    if args.json {
        let describe = |device: &Device| {
            json!({
                "index": device.index, "name": device.name, "platform": device.platform,
                "driver": device.driver, "kind": device.kind.to_string(),
                "compute_units": device.compute_units, "memory": device.memory,
                "allocation": device.allocation, "lacks": lacks(device), "unusable": device.unusable,
                "default": is_default(device),
            })
        };
        let backends =
            ["reference", "simd"].into_iter().chain(preferred.is_ok().then_some("opencl"));
        let list = json!({
            "backends": backends.collect::<Value>(),
            "simd": levels,
            "opencl": devices.iter().map(describe).collect::<Value>(),
        });
        writeln!(out, "{list}");
        return Status::Success;
    }

    writeln!(out, "reference  each worker's readable scalar code");
    writeln!(out, "simd       {}; the default is {}", levels.join(", "), SimdLevel::best().name());
    match &preferred {
        Ok(device) => writeln!(out, "opencl     the default is device {}", device.index),
        Err(error) => writeln!(out, "opencl     not available: {error}"),
    }
    for device in &devices {
        let Device { index, name, kind, platform, driver, compute_units, .. } = device;
        writeln!(out, "  {index}: {name} ({kind})\n     {platform}, driver {driver}");
        let (memory, allocation) = (HumanBytes(device.memory), HumanBytes(device.allocation));
        writeln!(
            out,
            "     {compute_units} compute units, {memory}, at most {allocation} an allocation"
        );
        if let Some(reason) = device.unusable {
            writeln!(out, "     cannot be used: {reason}");
        } else if !lacks(device).is_empty() {
            writeln!(out, "     declines steps that need {}", lacks(device).join(" or "));
        }
    }
    Status::Success
}
