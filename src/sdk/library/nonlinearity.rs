//! `popnn::nonLinearity`, by poplibs' formulas.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use tilesim_codelets::num::DType;

use super::Call;
use crate::diag::{Error, Result, refuse};
use crate::graph::Tensor;

impl Call<'_> {
    /// `name` is that of a `popnn::NonLinearityType`. Those of several steps work in f32.
    pub fn nonlinearity(&mut self, name: &str, x: &Tensor, out: Option<&Tensor>) -> Result<Tensor> {
        match name {
            "RELU" => return self.with_number("max", x, 0.0, out),
            "SIGMOID" => return self.unary("sigmoid", x, out),
            "TANH" => return self.unary("tanh", x, out),
            _ if !x.dtype().is_float() => {
                refuse!("`{name}` takes floats, not {}; cast the tensor first", x.dtype())
            }
            _ => {}
        }
        let wide = self.converted(x, DType::F32, None)?;
        let result = match name {
            "SOFTMAX" | "SOFTMAX_STABLE" => self.softmax(&wide, name == "SOFTMAX_STABLE")?,
            "SWISH" => {
                let gate = self.unary("sigmoid", &wide, None)?;
                self.binary("mul", &gate, &wide, Some(&gate))?
            }
            "HARD_SIGMOID" => {
                let y = self.with_number("mul", &wide, 0.2, None)?;
                self.in_place(&y, &[("add", 0.5), ("max", 0.0), ("min", 1.0)])?
            }
            "GELU" | "GELU_ERF" => self.gelu(&wide, name == "GELU_ERF")?,
            _ => {
                return Err(Error::unsupported(format!(
                    "tilesim lacks the non-linearity `{name}`"
                )));
            }
        };
        self.converted(&result, x.dtype(), out)
    }

    /// Applies binary ops to `y`, each with a number.
    fn in_place(&mut self, y: &Tensor, ops: &[(&str, f64)]) -> Result<Tensor> {
        for &(op, number) in ops {
            self.with_number(op, y, number, Some(y))?;
        }
        Ok(y.clone())
    }

    fn gelu(&mut self, x: &Tensor, is_exact: bool) -> Result<Tensor> {
        let y = if is_exact {
            let y = self.with_number("mul", x, FRAC_1_SQRT_2, None)?;
            self.unary("erf", &y, Some(&y))?
        } else {
            // tanh(sqrt(2 / pi) * x * (1 + 0.044715 * x^2))
            let y = self.unary("square", x, None)?;
            self.in_place(
                &y,
                &[("mul", 0.044715), ("add", 1.0), ("mul", FRAC_2_SQRT_PI * FRAC_1_SQRT_2)],
            )?;
            self.binary("mul", &y, x, Some(&y))?;
            self.unary("tanh", &y, Some(&y))?
        };
        self.in_place(&y, &[("add", 1.0), ("mul", 0.5)])?;
        self.binary("mul", &y, x, Some(&y))
    }

    /// Over the last dimension.
    fn softmax(&mut self, x: &Tensor, is_stable: bool) -> Result<Tensor> {
        let Some((_, lines)) = x.shape().split_last() else {
            refuse!("a softmax needs a dimension, and this is a scalar")
        };
        let (last, column) = ([lines.len()], [lines, &[1]].concat());
        let powers = if is_stable {
            let greatest = self.tree("reduce_max", x, &last)?.reshape(&column)?;
            let shifted = self.binary("sub", x, &greatest, None)?;
            self.unary("exp", &shifted, Some(&shifted))?
        } else {
            self.unary("exp", x, None)?
        };
        let sums = self.tree("sum", &powers, &last)?.reshape(&column)?;
        self.unary("reciprocal", &sums, Some(&sums))?;
        self.binary("mul", &powers, &sums, Some(&powers))
    }
}
