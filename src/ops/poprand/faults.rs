//! Warnings for the faults of the vendor's library, which the codelets reproduce.

use half::f16;
use tilesim_codelets::num::{DType, Rounding, chip_f16};
use tilesim_codelets::poprand::{Distribution, Profile};

use crate::builder::Graph;
use crate::diag::{Code, Diagnostic};
use crate::graph::Share;

fn warn(graph: &mut Graph, message: String, help: &str) {
    graph.warn(Diagnostic::new(Code::LibraryFault, message, help));
}

pub fn of_distribution(
    graph: &mut Graph,
    distribution: Distribution,
    dtype: DType,
    shares: &[Share],
) {
    if dtype == DType::F16 {
        too_large_for_f16(graph, distribution);
    }
    if graph.profile() != Profile::Hardware {
        return;
    }
    match distribution {
        Distribution::TruncatedNormal { alpha, .. } if dtype == DType::F16 => {
            let bound = Distribution::chip_bound(dtype, alpha);
            if bound != alpha {
                let message = format!(
                    "the chip's library cuts an f16 truncated normal at {bound:.3}, not at alpha = {alpha}"
                );
                warn(graph, message, "only alpha = 2 is right in f16; generate f32 and cast it");
            }
        }
        Distribution::TruncatedNormal { .. } => {
            if let Some(Share { tile, .. }) =
                shares.iter().find(|share| share.elements.len() % 2 == 1)
            {
                let message = format!(
                    "tile {tile} holds an odd number of f32 elements, and the chip's library may stop drawing its last one too early, leaving the mean"
                );
                warn(graph, message, "give each tile an even number of elements");
            }
        }
        Distribution::UniformInt { scale: 1..0x100_0000, .. } => {
            let message =
                "the chip's library gives max + 1 about once in 2^25 i32 samples".to_owned();
            warn(graph, message, "clamp the samples before using them as indices");
        }
        Distribution::UniformInt { scale: 0x100_0000.., .. } => {
            let message = "for 2^24 or more values the chip's library drops carries, so both ends of the range are slightly uneven".to_owned();
            warn(graph, message, "if that matters, draw the full i32 range and scale it yourself");
        }
        _ => {}
    }
}

fn too_large_for_f16(graph: &mut Graph, distribution: Distribution) {
    let parameters = match distribution {
        Distribution::Normal { mean, std_dev }
        | Distribution::TruncatedNormal { mean, std_dev, .. } => {
            vec![("mean", mean), ("std_dev", std_dev)]
        }
        Distribution::Dropout { scale, .. } if !distribution.copies() => vec![("scale", scale)],
        _ => Vec::new(),
    };
    for (name, value) in parameters.into_iter().filter(|(_, value)| value.abs() > f16::MAX.to_f32())
    {
        let message = format!("{name} is {value}, beyond the largest f16, 65504");
        graph.warn(Diagnostic::new(
            Code::Suspicious,
            message,
            format!("use f32, or a smaller {name}"),
        ));
    }
}

/// Warns if rounding can put an f16 uniform sample outside its range.
pub fn outside_range(
    graph: &mut Graph,
    distribution: Distribution,
    dtype: DType,
    [min, max]: [f64; 2],
) {
    let (Distribution::Uniform { scale, offset }, DType::F16) = (distribution, dtype) else {
        return;
    };
    let round = |exact: f64| chip_f16(exact, Rounding::Nearest, false).0.to_f64();
    let [low, high] = [-0.5, 0.5].map(|extreme: f32| match graph.profile() {
        Profile::Hardware => {
            round(round(f64::from(extreme) * round(scale.into())) + round(offset.into()))
        }
        _ => round((extreme * scale + offset).into()),
    });
    if low.min(high) < min || low.max(high) > max {
        let message = format!(
            "rounding to f16 lets samples run from {low:?} to {high:?}, outside [{min:?}, {max:?}]"
        );
        warn(
            graph,
            message,
            "clamp the samples, or choose bounds whose width and middle f16 holds exactly",
        );
    }
}
