//! Declares a file's tensors and views, each after those that it names.
//!
//! Tools sort the keys of JSON objects, so a file must mean the same in any order.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::document::Object;
use super::names::{Names, TensorRef};
use super::tensors::Declaration;
use super::views::View;
use crate::builder::Graph;
use crate::diag::{Error, Result};
use crate::graph::Tensor;

/// The tensors and then the views, in the order of the file.
pub struct Declarations<'a> {
    entries: Vec<Entry<'a>>,
    positions: HashMap<&'a str, usize>,
}

struct Entry<'a> {
    name: &'a str,
    keys: Declared<'a>,
}

enum Declared<'a> {
    Tensor(Declaration<'a>),
    View(View),
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Unseen,
    /// It waits for those that it names.
    Waiting,
    Declared,
}

impl Entry<'_> {
    fn locate(&self, error: Error) -> Error {
        error.at(self.name).at(if let Declared::View(_) = self.keys { "views" } else { "tensors" })
    }
}

impl<'a> Declarations<'a> {
    pub fn read(tensors: &'a Object<Object<'a>>, views: &'a Object<Object<'a>>) -> Result<Self> {
        let mut entries = Vec::new();
        for (name, keys) in tensors.iter() {
            let keys = Declaration::read(keys).map_err(|error| error.at(name).at("tensors"))?;
            entries.push(Entry { name, keys: Declared::Tensor(keys) });
        }
        for (name, keys) in views.iter() {
            let keys = keys.decode().map_err(|error| error.at(name).at("views"))?;
            entries.push(Entry { name, keys: Declared::View(keys) });
        }
        let mut positions = HashMap::new();
        for (position, entry) in entries.iter().enumerate() {
            positions.entry(entry.name).or_insert(position);
        }
        Ok(Self { entries, positions })
    }

    /// Each tensor that starts with the values of a file, and that file.
    pub fn files(&self, folder: &Path) -> Vec<(String, PathBuf)> {
        let file = |entry: &Entry| match &entry.keys {
            Declared::Tensor(keys) => {
                Some((entry.name.to_owned(), folder.join(keys.file.as_ref()?)))
            }
            Declared::View(_) => None,
        };
        self.entries.iter().filter_map(file).collect()
    }

    /// Declares everything, and gives the tensors their starting values.
    pub fn add(&self, folder: &Path, graph: &mut Graph) -> Result<Names> {
        let (names, declared) = self.declare(graph)?;
        // All that a tile needs is counted, and refused if need be, before any values are made.
        graph.check_resident()?;
        for (position, tensor) in declared {
            let entry = &self.entries[position];
            if let Declared::Tensor(keys) = &entry.keys {
                keys.initialise(entry.name, &tensor, folder, graph)
                    .map_err(|error| entry.locate(error))?;
            }
        }
        Ok(names)
    }

    /// Adds the tensors, whether they fit or not. Gives each entry's position with its tensor.
    pub fn declare(&self, graph: &mut Graph) -> Result<(Names, Vec<(usize, Tensor)>)> {
        let (mut names, mut declared) = (Names::default(), Vec::new());
        for position in self.order()? {
            let entry = &self.entries[position];
            let tensor = match &entry.keys {
                Declared::Tensor(keys) => keys.declare(entry.name, &names, graph),
                Declared::View(keys) => keys.resolve(&names),
            };
            let tensor = tensor.map_err(|error| entry.locate(error))?;
            names.insert(entry.name, tensor.clone()).map_err(|error| entry.locate(error))?;
            declared.push((position, tensor));
        }
        Ok((names, declared))
    }

    /// A depth-first search with a stack of its own, since a chain may be as long as the file.
    fn order(&self) -> Result<Vec<usize>> {
        let mut progress = vec![Progress::Unseen; self.entries.len()];
        let mut stack: Vec<_> = (0..self.entries.len()).rev().collect();
        let mut order = Vec::new();
        while let Some(position) = stack.pop() {
            match progress[position] {
                Progress::Declared => {}
                Progress::Waiting => {
                    progress[position] = Progress::Declared;
                    order.push(position);
                }
                Progress::Unseen => {
                    progress[position] = Progress::Waiting;
                    stack.push(position);
                    let entry = &self.entries[position];
                    let references = match &entry.keys {
                        Declared::Tensor(keys) => keys.references(),
                        Declared::View(keys) => keys.references(),
                    };
                    for (key, reference) in references {
                        let source = self.source(reference, position, &progress);
                        stack.push(source.map_err(|error| entry.locate(error.at(key)))?);
                    }
                }
            }
        }
        Ok(order)
    }

    /// The entry that the one at `user` refers to.
    fn source(&self, reference: &TensorRef, user: usize, progress: &[Progress]) -> Result<usize> {
        // A view may be named `x[0]` and be that slice of `x`, so to a view earlier names come first.
        let is_view = matches!(self.entries[user].keys, Declared::View(_));
        let any = |name: &str| self.positions.get(name).copied();
        let earlier = |name: &str| any(name).filter(|&position| is_view && position < user);
        let found = reference.split(earlier).or_else(|_| reference.split(any));
        let known = self.entries.iter().map(|entry| entry.name);
        let (source, _) = found.map_err(|rest| reference.unknown(rest, known))?;
        if progress[source] == Progress::Waiting {
            let name = self.entries[source].name;
            return Err(Error::invalid(format!(
                "`{name}` depends on itself through `like`, `of` or `concat`; name another tensor"
            )));
        }
        Ok(source)
    }
}
