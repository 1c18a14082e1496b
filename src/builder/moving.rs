//! Adding copies whose place moves as the program runs: streams, and slices at computed offsets.

use tilesim_codelets::num::DType;

use super::Graph;
use crate::diag::{Result, refuse};
use crate::graph::{Action, Kind, MovingCopy, Role, Tensor};
use crate::plan::{check_written_once, validate_copy};

impl Graph {
    /// Adds a tensor on the host, which takes no tile memory and starts as zeros. Each index of its
    /// first dimension is an item for [`receive`](Self::receive) and [`send`](Self::send).
    /// [`Engine::write`](crate::Engine::write) fills it, and [`Engine::read`](crate::Engine::read)
    /// gives what was sent.
    pub fn stream(&mut self, name: &str, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        if shape.first().is_none_or(|&items| items == 0) {
            refuse!(at "shape", "a stream's first dimension counts its items; give it at least one");
        }
        self.host_tensor(name, dtype, shape)
    }

    /// Adds a copy from the next item of a [`stream`](Self::stream). After the last item comes the
    /// first again, and the position lasts from run to run.
    pub fn receive(&mut self, stream: &Tensor, to: &Tensor) -> Result<()> {
        self.act("receive", |graph| graph.stream_copy(stream, ("to", to), false))
    }

    /// Adds a copy to the next item of a [`stream`](Self::stream), which counts as it does for
    /// [`receive`](Self::receive).
    pub fn send(&mut self, from: &Tensor, stream: &Tensor) -> Result<()> {
        self.act("send", |graph| graph.stream_copy(stream, ("from", from), true))
    }

    /// Adds a copy to `out` from the block of `x` that has the shape of `out`, and that starts at
    /// `offsets` along `axes`. The offsets are integers, which are read when the step runs.
    ///
    /// A block wraps around the end of an axis. With an offset outside `x`, the step copies nothing,
    /// and warns.
    pub fn dynamic_slice(
        &mut self,
        x: &Tensor,
        offsets: &Tensor,
        axes: &[usize],
        out: &Tensor,
    ) -> Result<()> {
        self.act("dynamic_slice", |graph| graph.block_copy(x, offsets, axes, ("out", out), false))
    }

    /// The reverse of [`dynamic_slice`](Self::dynamic_slice): copies `update` into a block of `x`.
    pub fn dynamic_update(
        &mut self,
        x: &Tensor,
        offsets: &Tensor,
        axes: &[usize],
        update: &Tensor,
    ) -> Result<()> {
        self.act("dynamic_update", |graph| {
            graph.block_copy(x, offsets, axes, ("update", update), true)
        })
    }

    fn stream_copy(
        &self,
        stream: &Tensor,
        (key, item): (&str, &Tensor),
        sends: bool,
    ) -> Result<Action> {
        let is_stream =
            stream.layout.whole_variable().is_some_and(|variable| variable.kind == Kind::Host);
        let (true, [_, item_shape @ ..]) = (is_stream, stream.shape()) else {
            refuse!(at "stream", "this is not all of a stream that has elements; declare the tensor as one");
        };
        let shape = [&[1], item_shape].concat();
        let Ok(part) = item.reshape(&shape) else {
            refuse!(at key, "an item of the stream has shape {item_shape:?}, but this tensor has {:?}", item.shape());
        };
        self.moving_copy(
            key,
            MovingCopy {
                whole: stream.clone(),
                part,
                axes: vec![0],
                offsets: None,
                writes_whole: sends,
            },
        )
    }

    fn block_copy(
        &self,
        x: &Tensor,
        offsets: &Tensor,
        axes: &[usize],
        (key, part): (&str, &Tensor),
        writes_whole: bool,
    ) -> Result<Action> {
        let (shape, block) = (x.shape(), part.shape());
        self.check_access(&offsets.layout, Role::Input).map_err(|error| error.at("offsets"))?;
        if (0..shape.len()).filter(|axis| axes.contains(axis)).count() != axes.len() {
            refuse!(at "axes", "{axes:?} are not distinct dimensions of shape {shape:?}");
        } else if offsets.dtype().is_float() || offsets.len() != axes.len() {
            refuse!(at "offsets", "give one integer for each of the axes {axes:?}, not {} {:?}", offsets.dtype(), offsets.shape());
        }
        let fits = |axis: usize| {
            block[axis] == shape[axis] || block[axis] < shape[axis] && axes.contains(&axis)
        };
        if block.len() != shape.len() || !(0..shape.len()).all(fits) {
            refuse!(at key, "shape {block:?} is not a block of {shape:?}; it may be shorter only along the axes {axes:?}");
        }
        let (whole, part, offsets) = (x.clone(), part.clone(), Some(offsets.clone()));
        self.moving_copy(
            key,
            MovingCopy { whole, part, axes: axes.to_vec(), offsets, writes_whole },
        )
    }

    /// Refuses a copy that is wrong at any offset. `key` is that of its `part`.
    fn moving_copy(&self, key: &str, copy: MovingCopy) -> Result<Action> {
        let MovingCopy { whole, part, .. } = &copy;
        if whole.dtype() != part.dtype() {
            refuse!(at key, "this tensor is {}, but the other is {}; `cast` it first", part.dtype(), whole.dtype());
        }
        if copy.writes_whole {
            self.check_access(&whole.layout, Role::Output)?;
            check_written_once(&whole.layout)?;
        } else {
            self.check_access(&whole.layout, Role::Input)?;
        }
        let (from, to) = copy.ends(&vec![0; copy.axes.len()])?;
        validate_copy(&self.description, &from, &to)?;
        Ok(Action::MovingCopy(Box::new(copy)))
    }
}
