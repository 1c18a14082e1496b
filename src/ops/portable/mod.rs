//! Generators of other projects, for comparing a run on an IPU with one elsewhere.

mod bound;
pub mod buffer;
mod faults;
pub mod hash;
mod shares;
pub mod table;

pub use bound::Bound;

use bytemuck::Pod;

use crate::builder::Graph;
use crate::diag::Result;
use crate::graph::{ComputeSet, Host, HostAction, Role, Tensor};
use crate::tensor::Array;

/// Adds a variable on the host that starts with these values.
fn host_variable(graph: &mut Graph, name: &str, values: Array) -> Result<Tensor> {
    let variable = graph.host_tensor(name, values.dtype(), values.shape())?;
    graph.set_initial(&variable, values);
    Ok(variable)
}

/// The generator's state that a host variable holds.
fn state_in<'h, T: Pod>(host: &'h mut dyn Host, variable: &Tensor) -> Result<&'h mut T> {
    host.bytes_mut(variable).map(bytemuck::from_bytes_mut)
}

struct Prepare<F>(F);

impl<F: Fn(&mut dyn Host) -> Result<ComputeSet> + Send + Sync> HostAction for Prepare<F> {
    fn prepare(&self, host: &mut dyn Host) -> Result<ComputeSet> {
        self.0(host)
    }
}

/// Adds a call of the generator whose state is in `state`. See [`Graph::execute_from_host`].
fn call_on_host(
    graph: &mut Graph,
    state: &Tensor,
    typical: ComputeSet,
    prepare: impl Fn(&mut dyn Host) -> Result<ComputeSet> + Send + Sync + 'static,
) -> Result<()> {
    graph.check_access(&state.layout, Role::InOut)?;
    graph.execute_from_host(Prepare(prepare), typical)
}

/// Adds a call that only changes the state.
fn change_state<T: Pod>(
    graph: &mut Graph,
    state: &Tensor,
    change: impl Fn(&mut T) -> Result<()> + Send + Sync + 'static,
) -> Result<()> {
    let variable = state.clone();
    call_on_host(graph, state, ComputeSet::new(), move |host| {
        change(state_in(host, &variable)?).map(|()| ComputeSet::new())
    })
}
