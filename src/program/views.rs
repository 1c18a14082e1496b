//! The `views` of a program file.

use schemars::JsonSchema;
use serde::Deserialize;
use tilesim_codelets::num::DType;

use super::names::{Names, TensorRef};
use super::values::Text;
use crate::diag::{Result, refuse};
use crate::graph::Tensor;

/// Another name for elements of tensors and other views. It takes no memory. `transpose`,
/// `reshape` and `broadcast` apply in that order.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct View {
    /// The tensor or slice to start from.
    of: Option<TensorRef>,
    /// Tensors to join along `axis`, in place of `of`.
    concat: Option<Vec<TensorRef>>,
    /// 0 by default.
    axis: Option<usize>,
    /// The new order of the dimensions.
    transpose: Option<Vec<usize>>,
    /// A new shape with as many elements.
    reshape: Option<Vec<usize>>,
    /// A larger shape to fill by repeating, as in NumPy.
    broadcast: Option<Vec<usize>>,
    /// Another type of the same size, as which the bits are read.
    reinterpret: Option<Text<DType>>,
}

impl View {
    /// The tensors that it names, each with its key.
    pub fn references(&self) -> Vec<(String, &TensorRef)> {
        let parts = self.concat.iter().flatten().enumerate();
        let parts = parts.map(|(position, part)| (format!("concat[{position}]"), part));
        self.of.iter().map(|of| ("of".to_owned(), of)).chain(parts).collect()
    }

    pub fn resolve(&self, names: &Names) -> Result<Tensor> {
        let mut tensor = match (&self.of, &self.concat, self.axis) {
            (Some(of), None, None) => names.resolve(of).map_err(|error| error.at("of"))?,
            (None, Some(parts), axis) => {
                let resolve = |(at, part)| {
                    names.resolve(part).map_err(|error| error.at(format_args!("[{at}]")))
                };
                let parts = parts.iter().enumerate().map(resolve).collect::<Result<Vec<_>>>();
                parts
                    .and_then(|parts| Tensor::concat(&parts, axis.unwrap_or(0)))
                    .map_err(|error| error.at("concat"))?
            }
            _ => refuse!("give either `of`, or `concat` with an optional `axis`"),
        };
        type Change = fn(&Tensor, &[usize]) -> Result<Tensor>;
        let changes: [(_, _, Change); 3] = [
            ("transpose", &self.transpose, Tensor::transpose),
            ("reshape", &self.reshape, Tensor::reshape),
            ("broadcast", &self.broadcast, Tensor::broadcast),
        ];
        for (key, argument, change) in changes {
            if let Some(argument) = argument {
                tensor = change(&tensor, argument).map_err(|error| error.at(key))?;
            }
        }
        match &self.reinterpret {
            Some(Text(dtype)) => {
                tensor.reinterpret(*dtype).map_err(|error| error.at("reinterpret"))
            }
            None => Ok(tensor),
        }
    }
}
