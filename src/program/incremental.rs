//! A program file's tensors and views, one at a time, for a front end that writes such a file.

use std::path::Path;

use super::call::Context;
use super::document::{Object, decode_text};
use super::names::TensorRef;
use super::tensors::Declaration;
use super::views::View;
use crate::builder::Graph;
use crate::diag::{Result, refuse};
use crate::graph::Tensor;
use crate::io::Wanted;
use crate::tensor::Array;

impl Context {
    /// Adds a tensor to `graph` and names it. `keys` is its JSON object, as a program file has it
    /// under `tensors`. `values` takes the place of any starting values there.
    pub fn declare(
        &mut self,
        graph: &mut Graph,
        name: &str,
        keys: &str,
        values: Option<&Array>,
    ) -> Result<Tensor> {
        let keys: Object = decode_text(keys)?;
        let declaration: Declaration = keys.decode()?;
        if self.names.contains(name) {
            refuse!("`{name}` is declared twice; rename one");
        }
        let tensor = graph.undo_on_error(|graph| {
            let tensor = declaration.declare(name, &self.names, graph)?;
            graph.check_resident()?;
            match values {
                Some(values) => {
                    let start = values.convert(&Wanted::for_tensor(name, &tensor))?;
                    start.warnings.into_iter().for_each(|warning| graph.warn(warning));
                    graph.set_initial(&tensor, start.array);
                }
                None => declaration.initialise(name, &tensor, Path::new("."), graph)?,
            }
            Ok(tensor)
        })?;
        self.name(name, &tensor).map(|()| tensor)
    }

    /// The view that a JSON object describes, as a program file has it under `views`.
    pub fn view(&self, keys: &str) -> Result<Tensor> {
        decode_text::<Object>(keys)?.decode::<View>()?.resolve(&self.names)
    }

    /// A tensor by its [name](Self::name), with any slices and reshapes.
    pub fn tensor(&self, name: &str) -> Result<Tensor> {
        self.names.resolve(&TensorRef(name.to_owned()))
    }
}
