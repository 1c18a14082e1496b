//! The files of `run --output`.

use std::collections::HashMap;

use tilesim::files::{self, FileId, Member, Pending};
use tilesim::{Array, Engine, Error, Graph, Result, report};

use super::binding::Binding;
use super::claims::Claims;
use super::printing::unless_closed;

/// A view that is too large to hold is read this many elements at a time, up to so many in all.
const PIECE: usize = 1 << 20;
const MAX_STREAMED: usize = 1 << 32;

/// The outputs, grouped by their file.
pub struct Outputs(Vec<Vec<Output>>);

struct Output {
    binding: Binding,
    /// Whether it is a view that repeats elements, and is too large to hold.
    is_streamed: bool,
    /// Those of any other tensor, once they are read.
    values: Option<Array>,
}

impl Outputs {
    /// Refuses, before the run, what could not or should not be written after it.
    pub fn new(bindings: Vec<Binding>, graph: &Graph, claims: &mut Claims) -> Result<Self> {
        let mut by_file: Vec<Vec<Output>> = Vec::new();
        let mut positions = HashMap::new();
        for binding in bindings {
            let Binding { name, tensor, path } = &binding;
            let refuse = |message| Err(Error::invalid(message).at("--output"));
            let is_streamed = report::check_size(graph, tensor).is_err();
            if is_streamed && tensor.len() > MAX_STREAMED {
                return refuse(format!(
                    "`{name}` repeats elements to make {}, past the limit of 2^32; write a slice of it",
                    tensor.len()
                ));
            }
            let position = *positions.entry(FileId::of(path)).or_insert(by_file.len());
            by_file.resize_with(by_file.len().max(position + 1), Vec::new);
            let is_archive = files::is_archive(path);
            let clashes = |Output { binding: other, .. }: &Output| {
                !is_archive || !files::is_archive(&other.path) || other.name == *name
            };
            if by_file[position].iter().any(clashes) {
                let path = path.display();
                return refuse(format!(
                    "{path} is named twice; only an .npz or a .safetensors holds several tensors"
                ));
            }
            by_file[position].push(Output { binding, is_streamed, values: None });
        }
        for file in &by_file {
            let names: Vec<_> = file.iter().map(|output| output.binding.name.as_str()).collect();
            claims.add_tensor_output("--output", &file[0].binding.path, &names)?;
        }
        Ok(Self(by_file))
    }

    /// Reads the tensors that can be held, and goes on past one that fails.
    pub fn read(&mut self, engine: &mut Engine) -> Result<()> {
        let mut result = Ok(());
        for output in self.0.iter_mut().flatten().filter(|output| !output.is_streamed) {
            let read = engine.read(&output.binding.tensor);
            result = result.and(read.map(|values| output.values = Some(values)));
        }
        result
    }

    /// Writes every file. None appears until it is committed.
    pub fn write(&self, engine: &mut Engine) -> Result<Vec<Pending>> {
        let mut pending = Vec::new();
        for file in &self.0 {
            pending.extend(unless_closed(write_file(file, engine))?);
        }
        Ok(pending)
    }
}

fn write_file(outputs: &[Output], engine: &mut Engine) -> Result<Pending> {
    let member = |Output { binding, .. }: &Output| {
        Member::new(&binding.name, binding.tensor.dtype(), binding.tensor.shape())
    };
    let members: Vec<_> = outputs.iter().map(member).collect();
    files::write_arrays(&outputs[0].binding.path, &members, |position, writer| {
        let Output { binding, values, .. } = &outputs[position];
        if let Some(values) = values {
            return writer.append(values.bytes());
        }
        let flat = binding.tensor.flatten();
        for start in (0..flat.len()).step_by(PIECE) {
            let piece = flat.slice(start..flat.len().min(start + PIECE))?;
            writer.append(engine.read(&piece)?.bytes())?;
        }
        Ok(())
    })
}
