//! Finding and choosing OpenCL devices.

use std::fmt;
use std::sync::LazyLock;

use opencl3::device::{
    CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU,
    CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, CL_FP_DENORM, CL_FP_INF_NAN, CL_FP_ROUND_TO_NEAREST,
};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};
use tilesim_codelets::vertex::Feature;

use crate::diag::{Error, Result, refuse};

/// The name of PoCL's platform.
pub(super) const POCL: &str = "Portable Computing Language";
const INSTALL: &str = "install your GPU's driver, or PoCL (Debian: pocl-opencl-icd) for the CPU, \
                       or choose another back end";

/// What sort of processor a [`Device`] is. A later sort is preferred to an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A driver that runs kernels on the host's processor.
    Cpu,
    /// An accelerator of another sort.
    Other,
    /// A GPU that shares the host's memory.
    IntegratedGpu,
    /// A GPU with memory of its own.
    Gpu,
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cpu => "CPU",
            Self::Other => "accelerator",
            Self::IntegratedGpu => "integrated GPU",
            Self::Gpu => "GPU",
        })
    }
}

/// An OpenCL device, for [`Options::device`](crate::Options::device).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Device {
    /// Its position in [`Device::all`].
    pub index: usize,
    /// The name that its driver gives it.
    pub name: String,
    /// The name of its driver's platform.
    pub platform: String,
    /// Its driver's version.
    pub driver: String,
    /// What sort of processor it is.
    pub kind: DeviceKind,
    /// Its compute units.
    pub compute_units: u32,
    /// The bytes of its memory that tilesim may use. Lower it to leave room for other programs.
    pub memory: u64,
    /// The most bytes of a tensor that go into one allocation. It may be lowered.
    pub allocation: u64,
    /// What it has of the things that exact results may need.
    pub features: Vec<Feature>,
    /// Why tilesim cannot use it at all, if so.
    pub unusable: Option<&'static str>,
    pub(super) local_memory: u64,
    pub(super) handle: opencl3::device::Device,
}

/// Drivers are asked once: some do not survive being started by two threads at a time.
static FOUND: LazyLock<Result<Vec<Device>, String>> = LazyLock::new(|| {
    let platforms = match get_platforms() {
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => {
            return Err(format!("this computer has no OpenCL library; {INSTALL}"));
        }
        // The loader reports a lack of drivers as an error.
        platforms => platforms.unwrap_or_default(),
    };
    let mut devices = Vec::new();
    for platform in platforms {
        // One broken driver must not hide the others.
        for id in platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default() {
            devices.extend(Device::describe(devices.len(), &platform, id.into()));
        }
    }
    if devices.is_empty() {
        return Err(format!("no OpenCL driver offers a device; {INSTALL}"));
    }
    Ok(devices)
});

impl Device {
    /// Every device, or an error that says why there is none.
    pub fn all() -> Result<Vec<Self>> {
        FOUND.clone().map_err(Error::Unavailable)
    }

    /// The device that is used unless another is chosen: a GPU if there is one, the largest first.
    pub fn preferred() -> Result<Self> {
        Self::best_of(Self::all()?).expect("the list is not empty").if_usable()
    }

    /// The device with this index, or else the best whose kind (`gpu` or `cpu`) this is, or whose
    /// name or platform contains this text.
    pub fn find(text: &str) -> Result<Self> {
        let (all, wanted) = (Self::all()?, text.trim().to_lowercase());
        let index = wanted.parse().ok().filter(|index: &usize| *index < all.len().max(10));
        let matches = |device: &&Self| match (index, wanted.as_str()) {
            (Some(index), _) => device.index == index,
            (_, "") => false,
            (_, "gpu") => device.kind >= DeviceKind::IntegratedGpu,
            (_, "cpu") => device.kind == DeviceKind::Cpu,
            (_, "pocl") => device.platform == POCL,
            _ => format!("{} {}", device.platform, device.name).to_lowercase().contains(&wanted),
        };
        match Self::best_of(all.iter().filter(matches).cloned().collect()) {
            Some(device) => device.if_usable(),
            None => {
                let known: Vec<_> = all
                    .iter()
                    .map(|device| format!("{} ({})", device.index, device.name))
                    .collect();
                refuse!(at "device", "no OpenCL device matches {text:?}; use {}", known.join(" or "))
            }
        }
    }

    fn best_of(devices: Vec<Self>) -> Option<Self> {
        // Of equals the last is taken, so the order is reversed.
        let rank = |device: &Self| (device.unusable.is_none(), device.kind, device.compute_units);
        devices.into_iter().rev().max_by_key(rank)
    }

    pub(super) fn if_usable(self) -> Result<Self> {
        match self.unusable {
            None => Ok(self),
            Some(reason) => Err(Error::Unavailable(format!(
                "the OpenCL device {} cannot be used: {reason}; choose another device or back end",
                self.name
            ))),
        }
    }

    /// Why this device cannot give exact results where `features` are needed.
    pub(crate) fn lack(&self, features: &[Feature]) -> Option<String> {
        let what = features.iter().find(|feature| !self.features.contains(feature))?;
        Some(format!("{} lacks {what}, which exact results need", self.name))
    }

    fn describe(
        index: usize,
        platform: &Platform,
        handle: opencl3::device::Device,
    ) -> opencl3::Result<Self> {
        let (sort, floats) = (handle.dev_type()?, handle.single_fp_config()?);
        let kind = if sort & CL_DEVICE_TYPE_CPU != 0 {
            DeviceKind::Cpu
        } else if sort & CL_DEVICE_TYPE_GPU == 0 {
            DeviceKind::Other
        } else if handle.host_unified_memory().unwrap_or(false) {
            DeviceKind::IntegratedGpu
        } else {
            DeviceKind::Gpu
        };
        let features = [
            (Feature::Denormals, floats & CL_FP_DENORM != 0),
            (Feature::ExactDivision, floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0),
            (Feature::F64, handle.double_fp_config().unwrap_or(0) != 0),
        ];
        let ieee = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
        let language = handle.opencl_c_version().unwrap_or_default();
        let needs = [
            (handle.available()?, "it is not available"),
            (handle.compiler_available()?, "its driver has no compiler"),
            (language.as_str() >= "OpenCL C 1.2", "it predates OpenCL 1.2"),
            (handle.endian_little()?, "it is big-endian"),
            (handle.profile()? == "FULL_PROFILE", "it has only the embedded profile"),
            (floats & ieee == ieee, "its f32 arithmetic is not IEEE"),
        ];
        Ok(Self {
            index,
            name: handle.name()?.trim().to_owned(),
            platform: platform.name()?,
            driver: handle.driver_version()?,
            kind,
            compute_units: handle.max_compute_units()?,
            memory: handle.global_mem_size()?,
            allocation: handle.max_mem_alloc_size()?,
            features: features
                .iter()
                .filter(|(_, has)| *has)
                .map(|(feature, _)| *feature)
                .collect(),
            unusable: needs.iter().find(|(holds, _)| !holds).map(|(_, reason)| *reason),
            local_memory: handle.local_mem_size()?,
            handle,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device(index: usize, kind: DeviceKind, compute_units: u32) -> Device {
        Device {
            index,
            name: String::new(),
            platform: String::new(),
            driver: String::new(),
            kind,
            compute_units,
            memory: 0,
            allocation: 0,
            features: Vec::new(),
            unusable: None,
            local_memory: 0,
            handle: opencl3::device::Device::new(std::ptr::null_mut()),
        }
    }

    #[test]
    fn the_first_large_usable_gpu_is_preferred() {
        let broken = Device { unusable: Some("broken"), ..device(2, DeviceKind::Gpu, 200) };
        let devices = vec![
            device(0, DeviceKind::Cpu, 256),
            device(1, DeviceKind::IntegratedGpu, 96),
            broken,
            device(3, DeviceKind::Gpu, 20),
            device(4, DeviceKind::Gpu, 80),
            device(5, DeviceKind::Gpu, 80),
        ];
        assert_eq!(Device::best_of(devices).map(|device| device.index), Some(4));
    }
}
