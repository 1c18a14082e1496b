//! Fixes a draft and its programs as a graph of their own, which later changes do not reach. It has
//! only the variables and compute sets that the programs and the handles use.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;

use tilesim_codelets::num::DType;

use super::draft::{Draft, Field, Set, Vertex};
use super::exception::{Exception, OrThrow, Thrown, throw};
use super::print::Format;
use super::program::{Kind, Program, Stream};
use crate::builder::{Graph, Sequence};
use crate::cpp::Direction;
use crate::diag::{Code, Diagnostic, Error, Result};
use crate::graph::{self, Action, ComputeSet, Mapping, ModeChange, Rebinding, Role, Tensor};
use crate::limits;
use crate::program::registry::{Context, Keys};

/// The host's end of one of the graph's numbered streams.
pub enum Port {
    Stream(Rc<Stream>),
    Print(Box<Format>, Tensor),
    /// Row numbers of this type, for the copy that follows.
    Rows(DType),
    Remote(Rc<Stream>),
    Abort(String),
    /// An input or an output of a host function.
    Argument,
    /// A host function's name, and the bytes of each of its outputs.
    Call(String, Vec<usize>),
}

/// What the host knows a fixed graph by.
pub struct Interface {
    pub programs: Vec<Sequence>,
    pub ports: Vec<Port>,
    pub handles: BTreeMap<(String, bool), Tensor>,
    pub streams: BTreeMap<String, Rc<Stream>>,
    pub host_functions: BTreeSet<String>,
    /// Each compute set's label, its vertices, and the user's estimate of its busiest tile's cycles.
    pub sets: Vec<(String, usize, u64)>,
}

struct Lowering<'a> {
    draft: &'a Draft,
    rebinding: RefCell<Rebinding>,
    ports: RefCell<Vec<Port>>,
    /// Each is recorded once, so that it has the same vertices wherever it runs.
    sets: BTreeMap<usize, Sequence>,
}

/// `id` is what the programs call the draft.
pub fn lower(draft: &Draft, id: u64, programs: &[Rc<Program>]) -> Thrown<(Graph, Interface)> {
    let mut graph = Graph::new(draft.graph.target());
    let mut lowering = Lowering {
        draft,
        rebinding: RefCell::default(),
        ports: RefCell::default(),
        sets: BTreeMap::new(),
    };
    for position in executed_sets(draft, id, programs)? {
        let set = &draft.sets[position];
        let vertices =
            lowering.compute_set(&mut graph, set).map_err(|error| within(&set.label, error))?;
        let execute = |graph: &mut Graph| {
            if !set.vertices.is_empty() || set.programs.is_empty() {
                graph.labelled_step(set.label.clone(), |graph| graph.execute(vertices))?;
            }
            set.programs.iter().try_for_each(|program| lowering.steps(graph, program))
        };
        let recorded = graph.sequence(execute).or_throw("graph_connection_error");
        lowering.sets.insert(position, recorded.map_err(|error| within(&set.label, error))?);
    }
    let record = |program: &Rc<Program>| graph.sequence(|graph| lowering.steps(graph, program));
    let programs = programs.iter().map(record).collect::<Result<_>>()?;
    let mut handles = BTreeMap::new();
    for (key, tensor) in &draft.handles {
        let tensor = lowering.tensor(&mut graph, tensor)?;
        graph.description.handles.push(tensor.clone());
        handles.insert(key.clone(), tensor);
    }
    for (tensor, values) in &draft.graph.description.initial {
        if tensor
            .layout
            .uses(false)
            .iter()
            .any(|used| lowering.rebinding.borrow().has(used.variable))
        {
            let tensor = lowering.tensor(&mut graph, tensor)?;
            graph.set_initial(&tensor, values.clone());
        }
    }
    let mut variables = graph.description.variables.iter();
    variables.try_for_each(|variable| variable.check_mapped()).or_throw("invalid_tile_mapping")?;
    let sets = lowering.sets.keys().map(|&set| summary(draft, &draft.sets[set])).collect();
    let (ports, streams) = (lowering.ports.take(), draft.streams.clone());
    Ok((
        graph,
        Interface {
            programs,
            ports,
            handles,
            streams,
            host_functions: draft.host_functions.clone(),
            sets,
        },
    ))
}

/// A finding names its step already.
fn within(label: &str, mut exception: Exception) -> Exception {
    if !exception.message.contains(label) {
        exception.message = format!("{label}: {}", exception.message);
    }
    exception
}

fn executed_sets(draft: &Draft, id: u64, programs: &[Rc<Program>]) -> Thrown<BTreeSet<usize>> {
    let (mut sets, mut seen) = (BTreeSet::new(), HashSet::new());
    let mut waiting: Vec<_> = programs.iter().collect();
    while let Some(program) = waiting.pop() {
        match program.kind {
            Kind::Execute { graph, set } if graph == id && set < draft.sets.len() => {
                _ = sets.insert(set)
            }
            Kind::Execute { .. } => {
                throw!(
                    "control_program_error",
                    "{}: the compute set is empty, or belongs to another graph",
                    program.label
                )
            }
            _ => waiting.extend(program.parts.iter().filter(|part| seen.insert(Rc::as_ptr(part)))),
        }
    }
    Ok(sets)
}

fn summary(draft: &Draft, set: &Set) -> (String, usize, u64) {
    let mut by_tile = foldhash::HashMap::<_, u64>::default();
    for vertex in set.vertices.iter().map(|&vertex| &draft.vertices[vertex]) {
        let cycles = by_tile.entry(vertex.tile).or_default();
        *cycles = cycles.saturating_add(vertex.cycles.unwrap_or(0));
    }
    (set.label.clone(), set.vertices.len(), by_tile.into_values().max().unwrap_or(0))
}

impl Lowering<'_> {
    fn tensor(&self, graph: &mut Graph, tensor: &Tensor) -> Result<Tensor> {
        self.draft.graph.check_access(&tensor.layout, Role::Input)?;
        Ok(self.rebinding.borrow_mut().tensor(tensor, &mut |variable| graph.adopt(variable)))
    }

    fn port(&self, port: Port) -> usize {
        let mut ports = self.ports.borrow_mut();
        ports.push(port);
        ports.len() - 1
    }

    fn transfer(
        &self,
        graph: &mut Graph,
        tensor: &Tensor,
        port: Port,
        to_host: bool,
    ) -> Result<()> {
        let (tensor, port) = (self.tensor(graph, tensor)?, self.port(port));
        if to_host {
            graph.send_to_port(&tensor, port, "output")
        } else {
            graph.receive_from_port(port, &tensor)
        }
    }

    /// Reaches a port with no data.
    fn signal(&self, graph: &mut Graph, port: Port) -> Result<()> {
        graph.send_to_port(&Tensor::of_slabs(DType::Bool, Vec::new()), self.port(port), "output")
    }

    fn compute_set(&self, graph: &mut Graph, set: &Set) -> Thrown<ComputeSet> {
        let mut vertices = ComputeSet::new();
        for (position, &vertex) in set.vertices.iter().enumerate() {
            let vertex = &self.draft.vertices[vertex];
            let class = &self.draft.names[vertex.class];
            let Some(tile) = vertex.tile else {
                throw!(
                    "invalid_tile_mapping",
                    "vertex {position}, a `{class}`, is on no tile; give it one with `setTileMapping`"
                );
            };
            let added = self.add_vertex(graph, vertex, tile, &mut vertices);
            added.or_throw("graph_connection_error").map_err(|mut exception| {
                exception.message += &format!(" (vertex {position}, a `{class}` on tile {tile})");
                exception
            })?;
        }
        Ok(vertices)
    }

    fn add_vertex(
        &self,
        graph: &mut Graph,
        vertex: &Vertex,
        tile: u32,
        set: &mut ComputeSet,
    ) -> Result<()> {
        let mut built = self.draft.blank(vertex).clone();
        for (name, field) in &vertex.fields {
            let name = &self.draft.names[*name];
            let is_state = built.field(name)?.1.direction == Direction::State;
            let mut operand = |field: Option<&Field>| match field {
                Some(Field::Tensor(tensor)) => self.tensor(graph, tensor),
                Some(Field::Values(values)) => {
                    let (kind, mapping) = (graph::Kind::Constant, Mapping::Tile(tile));
                    let constant =
                        graph.declare(kind, name, values.dtype(), values.shape(), &mapping)?;
                    graph.set_initial(&constant, values.clone());
                    Ok(constant)
                }
                _ => Err(Error::invalid("an item of this list is not connected").at(name)),
            };
            built = match field {
                Field::Values(values) if is_state => built.set_values(name, values)?,
                Field::Rows(rows) => {
                    let rows = rows.iter().map(|row| operand(row.as_ref()));
                    built.connect_rows(name, &rows.collect::<Result<Vec<_>>>()?)?
                }
                _ => built.connect(name, &operand(Some(field))?)?,
            };
        }
        built.instructions = vertex.cycles;
        built.add_to(set, tile)
    }

    fn steps(&self, graph: &mut Graph, program: &Program) -> Result<()> {
        for program in program.in_order() {
            if graph.all_steps().len() >= limits::HOST_STEPS {
                throw!(
                    "control_program_error",
                    "the programs have over {} steps; use `Repeat`",
                    limits::HOST_STEPS
                );
            }
            let added =
                graph.labelled_step(program.label.clone(), |graph| self.step(graph, program));
            // An error from a step inside this one has its label.
            let is_inner = matches!(added, Err(Error::Custom(_))) && !program.parts.is_empty();
            match added.or_throw("control_program_error") {
                Err(exception) if is_inner => return Err(exception.into()),
                added => added.map_err(|exception| within(&program.label, exception))?,
            }
        }
        Ok(())
    }

    fn step(&self, graph: &mut Graph, program: &Program) -> Result<()> {
        let part =
            |position: usize| move |graph: &mut Graph| self.steps(graph, &program.parts[position]);
        match &program.kind {
            Kind::Sequence => unreachable!("sequences have been laid out in order"),
            Kind::Execute { set, .. } => match self.sets.get(set) {
                Some(&recorded) => graph.call(recorded),
                None => throw!("control_program_error", "a compute set cannot execute another"),
            },
            Kind::HostCall { function, inputs, outputs } => {
                for input in inputs {
                    self.transfer(graph, input, Port::Argument, true)?;
                }
                self.signal(
                    graph,
                    Port::Call(function.clone(), outputs.iter().map(Tensor::byte_len).collect()),
                )?;
                outputs
                    .iter()
                    .try_for_each(|output| self.transfer(graph, output, Port::Argument, false))
            }
            Kind::Copy { from, to } => {
                if from.dtype() != to.dtype() {
                    throw!(
                        "type_error",
                        "cannot copy {} to {}; cast it first",
                        from.dtype(),
                        to.dtype()
                    );
                }
                let (from, to) = (self.tensor(graph, from)?, self.tensor(graph, to)?);
                graph.copy(&from, &to)
            }
            Kind::Transfer { stream, tensor, to_host } => {
                check_transfer(stream, tensor, *to_host)?;
                self.transfer(graph, tensor, Port::Stream(stream.clone()), *to_host)
            }
            Kind::Remote { buffer, tensor, rows, to_host } => {
                if tensor.dtype() != buffer.dtype || rows.dtype().is_float() {
                    throw!(
                        "type_error",
                        "remote buffer `{}` needs a tensor of {}, and integers for its rows",
                        buffer.name,
                        buffer.dtype
                    );
                } else if tensor.len() != rows.len().saturating_mul(buffer.len) {
                    throw!(
                        "control_program_error",
                        "{} rows of remote buffer `{}` have {} elements each, but the tensor has {}",
                        rows.len(),
                        buffer.name,
                        buffer.len,
                        tensor.len()
                    );
                }
                let rows = self.tensor(graph, rows)?;
                graph.send_to_port(&rows, self.port(Port::Rows(rows.dtype())), "tested")?;
                self.transfer(graph, tensor, Port::Remote(buffer.clone()), *to_host)
            }
            Kind::Abort(message) => {
                self.signal(graph, Port::Abort(format!("{}: {message}", program.label)))
            }
            Kind::CountCycles { tensor, subtracts } => {
                if tensor.byte_len() != size_of::<u64>() {
                    throw!("control_program_error", "a count of cycles takes two words");
                }
                // With no step in its place, it is given only once.
                let message = "cycle counts are tilesim's estimates, not measurements";
                let warning =
                    Diagnostic::new(Code::Suspicious, message, "time the program on a chip");
                graph.description.warnings.push(warning);
                let tensor = self.tensor(graph, tensor)?;
                graph.act("count", |_| Ok(Action::CountCycles { tensor, subtracts: *subtracts }))
            }
            Kind::WriteUndef(tensor) => {
                let tensor = self.tensor(graph, tensor)?;
                graph.act("forget", |_| Ok(Action::Forget(tensor)))
            }
            Kind::Print { format, tensor } => {
                let tensor = self.tensor(graph, tensor)?;
                graph.send_to_port(
                    &tensor,
                    self.port(Port::Print(format.clone(), tensor.clone())),
                    "printed",
                )
            }
            Kind::SetMode(switches) => graph.change_mode(ModeChange::Switches(*switches)),
            Kind::Op { name, keys, tensors } => {
                let mut keys = Keys::from(keys.clone());
                for (key, tensor) in tensors {
                    keys = keys.with(key, &self.tensor(graph, tensor)?);
                }
                Context::default().add(graph, name, &keys).map(drop)
            }
            Kind::Repeat(count) => graph.repeat(*count, part(0)),
            Kind::While { condition, wanted } => {
                let condition = self.tensor(graph, condition)?;
                graph.repeat_while_is(*wanted, part(0), &condition, part(1))
            }
            Kind::If(condition) => {
                let condition = self.tensor(graph, condition)?;
                graph.if_else(&condition, part(0), part(1))
            }
            Kind::Switch { value, cases } => {
                let value = self.tensor(graph, value)?;
                // Poplar gives the cases as `int`s, also for an unsigned value.
                let is_unsigned = value.dtype() == DType::U32;
                let as_value = |&case: &i64| if is_unsigned { (case as u32).into() } else { case };
                let cases: Vec<_> = cases.iter().map(as_value).collect();
                graph.switch(&value, &cases, |graph, case| part(case.unwrap_or(cases.len()))(graph))
            }
        }
    }
}

fn check_transfer(stream: &Stream, tensor: &Tensor, to_host: bool) -> Thrown<()> {
    let Stream { name, dtype, len, .. } = stream;
    if stream.to_host != to_host {
        let way = if stream.to_host { "to" } else { "from" };
        throw!("control_program_error", "stream `{name}` goes {way} the host; copy the other way");
    } else if *dtype != tensor.dtype() {
        throw!(
            "type_error",
            "stream `{name}` carries {dtype}, but the tensor is {}",
            tensor.dtype()
        );
    } else if *len != tensor.len() {
        throw!(
            "control_program_error",
            "stream `{name}` carries {len} elements, but the tensor has {}",
            tensor.len()
        );
    }
    Ok(())
}
