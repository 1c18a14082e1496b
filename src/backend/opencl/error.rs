//! A driver's errors, in words for the user.

use opencl3::error_codes::{
    CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY,
    CL_OUT_OF_RESOURCES, ClError,
};

use super::device::Device;
use crate::diag::Error;

pub const LESS_MEMORY: &str = "use smaller tensors, another device or another back end";

pub fn driver_error(device: &Device, error: ClError) -> Error {
    let name = &device.name;
    Error::Unavailable(match error.0 {
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY | CL_INVALID_BUFFER_SIZE => {
            format!("the OpenCL device {name} is out of memory ({error}); {LESS_MEMORY}")
        }
        CL_OUT_OF_RESOURCES => {
            format!(
                "the OpenCL device {name} is out of memory, or a kernel faulted ({error}); {LESS_MEMORY}"
            )
        }
        _ => format!("the OpenCL device {name} failed ({error}); use another device or back end"),
    })
}
