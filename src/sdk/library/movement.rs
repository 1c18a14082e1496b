//! The functions of `popops` that only move data: fills, padding and dynamic slices.

use serde_json::json;

use super::Call;
use crate::diag::{Result, refuse};
use crate::graph::{self, Mapping, Role, Tensor};
use crate::sdk::values::filled;
use crate::sdk::views;
use crate::tensor::Array;

impl Call<'_> {
    pub fn fill(&mut self, x: &Tensor, value: &Array) -> Result<()> {
        let value = self.constant(value, x.dtype(), &[], None)?;
        self.copy(&value.broadcast(x.shape())?, x)
    }

    pub fn iota(&mut self, x: &Tensor, start: i64) -> Result<()> {
        if x.dtype().is_float() {
            refuse!("it fills integers, not {}; cast the result", x.dtype());
        }
        self.graph.check_access(&x.layout, Role::Output)?;
        let counts = Array::new(&[x.len()], &(start..).take(x.len()).collect::<Vec<_>>())?;
        let counts = self.constant(&counts, x.dtype(), x.shape(), Some(x))?;
        self.copy(&counts, x)
    }

    /// Pads with new constants. `method` is the name of a `popops::padding::MappingMethod`.
    pub fn pad(
        &mut self,
        x: &Tensor,
        widths: &[[i64; 2]],
        value: &Array,
        method: &str,
    ) -> Result<Tensor> {
        views::pad(x, widths, |x, axis, width, is_before| {
            let mut shape = x.shape().to_vec();
            let len = std::mem::replace(&mut shape[axis], width);
            let padding =
                self.graph.unmapped(graph::Kind::Constant, self.name, x.dtype(), &shape)?;
            self.graph.check_access(&padding.layout, Role::Input)?;
            self.graph.set_initial(&padding, filled(value, x.dtype(), padding.len())?);
            match method {
                "ZERO" => self
                    .graph
                    .map(&padding, &Mapping::Tile(self.tiles.first().copied().unwrap_or(0)))?,
                "EDGE" if len == 0 => refuse!("dimension {axis} is empty, so it has no edge"),
                "EDGE" => {
                    self.graph.map(&padding, &views::edge(x, axis, width, is_before)?.mapping())?
                }
                _ => {}
            }
            Ok(padding)
        })
    }

    /// `sizes` has the slice's length along each of the `axes`.
    pub fn slice_tensor(&mut self, x: &Tensor, axes: &[usize], sizes: &[usize]) -> Result<Tensor> {
        if axes.len() != sizes.len() {
            refuse!("give one size for each of the dimensions {axes:?}, not {sizes:?}");
        }
        let mut first = x.clone();
        for (&axis, &size) in axes.iter().zip(sizes) {
            first = first.slice_axis(axis, 0..size, 1)?.shallow();
        }
        self.variable(x.dtype(), first.shape(), Some(&first))
    }

    /// `dynamic_slice` or `dynamic_update`. If it `remaps`, an offset past the end counts as 0.
    pub fn dynamic(
        &mut self,
        op: &str,
        [x, offsets, block]: [&Tensor; 3],
        axes: &[usize],
        remaps: bool,
    ) -> Result<()> {
        // A second dimension holds the same offsets for each tile.
        let mut offsets = match offsets.shape() {
            [_, _] => offsets.slice_axis(1, 0..1, 1)?.flatten(),
            _ => offsets.flatten(),
        };
        let (keys, key) =
            (json!({"axes": axes}), if op == "dynamic_slice" { "out" } else { "update" });
        self.trial(op, &keys, &[("x", x), ("offsets", &offsets), (key, block)], false)?;
        if remaps {
            let lens: Vec<_> = axes.iter().map(|&axis| x.shape()[axis] as u64).collect();
            let lens = self.constant(
                &Array::new(&[lens.len()], &lens)?,
                offsets.dtype(),
                offsets.shape(),
                None,
            )?;
            let (is_inside, zero) =
                (self.binary("less", &offsets, &lens, None)?, self.scalar(0.0, offsets.dtype())?);
            offsets = self.operation("SELECT", &[offsets, zero, is_inside], None)?;
        }
        self.push(op, &keys, &[("x", x), ("offsets", &offsets), (key, block)]);
        Ok(())
    }
}
