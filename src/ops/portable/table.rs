//! TensorStream's OpenCL `random_uniform`: a Mersenne Twister table with a moving pointer.
//!
//! ```
//! use tilesim::{DType, Engine, Graph, Target, table::Table};
//!
//! let mut graph = Graph::new(Target::default());
//! let x = graph.tensor("x", DType::F32, &[2, 4])?;
//! Table::new(Some(1234)).uniform(&mut graph, &x, None, 0.0, 1.0)?;
//! let mut engine = Engine::new(graph)?;
//! engine.run()?;
//! assert_eq!(engine.read(&x)?.values::<f32>()?[0], 0.19151945);
//! # Ok::<(), tilesim::Error>(())
//! ```

use bytemuck::{Pod, Zeroable};
use tilesim_codelets::num::DType;
use tilesim_codelets::portable::round_to;
use tilesim_codelets::portable::table::{ENTRIES, Scaling, TableUniform, build};

use super::faults::{FloatRange, fault};
use super::shares::Shares;
use super::{Bound, call_on_host, change_state, host_variable, state_in};
use crate::builder::Graph;
use crate::diag::{Code, Diagnostic, Result, refuse};
use crate::graph::{ComputeSet, Host, Tensor};
use crate::tensor::{Array, Storage};

/// A table of 2^20 values and its pointer. The first call that runs seeds it and fixes its type;
/// each later one goes on where the last stopped, also in the engine's next run.
#[derive(Clone, Debug)]
pub struct Table {
    graph_seed: Option<i64>,
    /// The seed and entries of the first call that was added, which is nearly always first to run.
    built: Option<(i64, Array)>,
    variables: Option<Variables>,
}

#[derive(Clone, Debug)]
struct Variables {
    entries: Tensor,
    state: Tensor,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct State {
    /// The seed of the entries.
    seed: i64,
    /// 1 once a call has run.
    started: u64,
    /// Entries used so far. The pointer is this, modulo the size of the table.
    used: u64,
}

impl Table {
    /// A table that no call has seeded yet.
    pub fn new(graph_seed: Option<i64>) -> Self {
        Self { graph_seed, built: None, variables: None }
    }

    /// Fills an f32, f64 or i32 tensor with values from `minval` to `maxval`.
    ///
    /// The first call needs the graph seed, its own `seed`, or both; later seeds are ignored.
    /// As in the original, an i32 tensor gets `minval` throughout, and a tensor of shape `[]` does
    /// not move the pointer.
    pub fn uniform(
        &mut self,
        graph: &mut Graph,
        out: &Tensor,
        seed: Option<i64>,
        minval: f64,
        maxval: f64,
    ) -> Result<()> {
        self.uniform_from(graph, out, seed, [minval, maxval], None)
    }

    /// The same table in another graph, which saves building it again.
    pub(crate) fn for_another_graph(&self) -> Self {
        Self { variables: None, ..self.clone() }
    }

    /// As [`uniform`](Self::uniform), after moving the pointer to element `first` of the stream.
    pub(crate) fn uniform_from(
        &mut self,
        graph: &mut Graph,
        out: &Tensor,
        op_seed: Option<i64>,
        [minval, maxval]: [f64; 2],
        first: Option<usize>,
    ) -> Result<()> {
        graph.step("table.uniform", |graph| {
            let ends =
                [Bound::from(minval).finite("minval")?, Bound::from(maxval).finite("maxval")?];
            let (dtype, scaling) = (out.dtype(), Scaling::new(minval, maxval));
            self.check_type(dtype, scaling)?;
            let seed = [self.graph_seed, op_seed].into_iter().flatten().reduce(|a, b| a ^ b);
            let shares = Shares::new(graph, out)?;
            let mut table = self.clone();
            let variables = table.variables(graph, dtype, seed)?;
            let state = variables.state.clone();
            if let Some(first) = first {
                change_state(graph, &state, move |state: &mut State| {
                    state.used = first as u64;
                    Ok(())
                })?;
            }
            let moves_pointer = !out.shape().is_empty();
            let has_op_seed = op_seed.is_some();
            let call = Uniform { variables, shares, scaling, seed, has_op_seed, moves_pointer };
            call_on_host(graph, &state, call.vertices(0), move |host| call.run(host))?;
            *self = table;
            let range = FloatRange { dtype, names: ["minval", "maxval"], ends };
            warnings(range, scaling, out).into_iter().for_each(|warning| graph.warn(warning));
            Ok(())
        })
    }

    fn check_type(&self, dtype: DType, Scaling { low, .. }: Scaling) -> Result<()> {
        let first = self.built.as_ref().map_or(dtype, |(_, entries)| entries.dtype());
        if !matches!(dtype, DType::F32 | DType::F64 | DType::I32) {
            refuse!(at "dtype", "`table` gives f32, f64 or i32, not {dtype}; generate f32 and cast it");
        } else if dtype != first {
            refuse!(at "dtype", "the first call made the table {first}, and the original would read its bytes as {dtype}; use {first} in every call, and cast");
        } else if dtype == DType::I32 && i32::try_from(low as i64).is_err() {
            refuse!(at "minval", "as an f32 it is {low:.0}, which is outside the range of i32; use one nearer 0");
        }
        Ok(())
    }

    fn variables(
        &mut self,
        graph: &mut Graph,
        dtype: DType,
        seed: Option<i64>,
    ) -> Result<Variables> {
        if let Some(variables) = &self.variables {
            return Ok(variables.clone());
        }
        let (seed, entries) = match self.built.clone() {
            Some(built) => built,
            None => {
                let (seed, mut bytes) = (needed(seed)?, Storage::zeroed(ENTRIES * dtype.size())?);
                build(seed, dtype, &mut bytes);
                self.built.insert((seed, Array::from_storage(dtype, &[ENTRIES], bytes)?)).clone()
            }
        };
        let entries = host_variable(graph, "table entries", entries)?;
        let state = host_variable(graph, "table state", Array::new(&[3], &[seed, 0, 0])?)?;
        Ok(self.variables.insert(Variables { entries, state }).clone())
    }
}

fn needed(seed: Option<i64>) -> Result<i64> {
    match seed {
        Some(seed) => Ok(seed),
        None => refuse!(
            at "seed",
            "the first call of a table needs a graph seed, a seed of its own or both; without one the original is not repeatable"
        ),
    }
}

struct Uniform {
    variables: Variables,
    shares: Shares,
    scaling: Scaling,
    /// What this call would seed the table with.
    seed: Option<i64>,
    has_op_seed: bool,
    moves_pointer: bool,
}

impl Uniform {
    fn run(&self, host: &mut dyn Host) -> Result<ComputeSet> {
        let Variables { entries, state: variable } = &self.variables;
        let mut state: State = *state_in(host, variable)?;
        if state.started == 0 && self.seed != Some(state.seed) {
            state.seed = needed(self.seed)?;
            build(state.seed, entries.dtype(), host.bytes_mut(entries)?);
        } else if self.has_op_seed && self.seed != Some(state.seed) {
            let message = "this call's seed is ignored: only a table's first call seeds it";
            let help = "drop the seed, or give the call a table of its own with another graph seed";
            host.warn(Diagnostic::new(Code::SeedIgnored, message, help));
        }
        let end = state.used.wrapping_add(self.shares.len as u64);
        if end > ENTRIES as u64 && entries.dtype() != DType::I32 {
            let message =
                format!("the table has {ENTRIES} values, and the stream repeats after them");
            host.warn(fault(message, "use `hash` or `poprand` for more independent values"));
        }
        let used = if self.moves_pointer { end } else { state.used };
        *state_in(host, variable)? = State { started: 1, used, ..state };
        Ok(self.vertices(state.used % ENTRIES as u64))
    }

    fn vertices(&self, pointer: u64) -> ComputeSet {
        let table = Some(&self.variables.entries).filter(|table| table.dtype() != DType::I32);
        self.shares.vertices(
            |index| pointer + index as u64,
            |vertex, mut share| TableUniform {
                entries: table.map(|table| share.window(vertex, "table", table)),
                out: share.out,
                stretches: share.stretches,
                scaling: self.scaling,
            },
        )
    }
}

fn warnings(range: FloatRange, scaling: Scaling, out: &Tensor) -> Vec<Diagnostic> {
    let FloatRange { dtype, ends, .. } = range;
    if dtype == DType::I32 {
        let message =
            format!("an i32 table holds only zeros, so every element is {}", scaling.low as i32);
        return vec![fault(message, "generate f32 and cast it, or use `hash`")];
    }
    let element = |word: u64| {
        scaling.apply(dtype, round_to(dtype, (word >> 11) as f64 / (1u64 << 53) as f64))
    };
    let used = [scaling.low.into(), f64::from(scaling.low) + f64::from(scaling.span)];
    let is_rounded = dtype == DType::F64 && used != ends && used[1].is_finite();
    let rounded = is_rounded.then(|| {
        let message = format!(
            "the bounds pass through f32, so the f64 values run from {:?} to {:?}, not from {:?} to {:?}",
            used[0], used[1], ends[0], ends[1]
        );
        fault(message, "draw from 0 to 1, and scale the result in f64")
    });
    let scalar = out.shape().is_empty().then(|| {
        let message =
            "a call of shape [] leaves the pointer alone, so the next call repeats its value";
        fault(message, "use shape [1]")
    });
    let range = range.check(out.len().min(ENTRIES), element);
    [range, rounded, scalar].into_iter().flatten().collect()
}
