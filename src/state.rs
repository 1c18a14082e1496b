//! All that a run changes: memory, generators, modes, findings and printed text.
//!
//! A back end may keep its own copy of a variable or of the generators, and leave the newest bytes
//! there. Nothing reaches the host's copy but through the accessors here, which fetch what is
//! newer and count each change, so that a back end can tell whether its copy is out of date.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use tilesim_codelets::num::FloatMode;
use tilesim_codelets::rng::Generator;
use tilesim_codelets::vertex::WORKERS;

use crate::check::{Finding, Findings, Report, Shadow};
use crate::cycles::CountedCycles;
use crate::diag::{Code, Diagnostic, Result};
use crate::graph::{Description, Step, Tensor, Transfer, Use};
use crate::limits;
use crate::memory::Memory;
use crate::tensor::{Array, Storage};

/// What a back end can keep a copy of.
#[derive(Clone, Copy)]
pub enum Item {
    Variable(usize),
    Generators,
}

/// A back end's copy of an item.
pub trait Replica: Send + Sync {
    /// Brings these bytes of the host's copy up to date.
    fn fetch(&self, host: &mut [u8], bytes: Range<usize>) -> Result<()>;
}

/// Counts the changes to an item.
pub type Version = u64;

/// The version of a variable that nothing has written, which is all zeros.
pub const ZEROS: Version = 0;

#[derive(Clone, Default)]
struct Status {
    version: Version,
    /// The copy that is newer than the host's, if one is.
    newer: Option<Arc<dyn Replica>>,
}

pub struct State {
    memory: Memory,
    generators: Vec<[Generator; WORKERS]>,
    /// For each variable, and last for the generators.
    statuses: Vec<Status>,
    /// The variables that have been used since the list was last taken; at first, all.
    touched: BTreeSet<usize>,
    /// The tile of the first generators.
    pub first_tile: u32,
    pub mode: FloatMode,
    /// How many steps have set the mode.
    pub mode_changes: u64,
    pub cycles: CountedCycles,
    /// Present in a checked run.
    pub shadow: Option<Shadow>,
    pub findings: Findings,
    /// Whether codelets' text is kept as they print it, not in lines that name the worker.
    pub prints_plainly: bool,
    printed: String,
}

/// The host's side of the state. Only what was asked for is up to date in it.
pub struct HostState<'a> {
    pub memory: &'a mut Memory,
    pub generators: &'a mut [[Generator; WORKERS]],
    pub shadow: Option<&'a Shadow>,
}

impl State {
    pub fn new(graph: &Description, check: bool) -> Result<Self> {
        let loaded =
            |tile| std::array::from_fn(|worker| Generator::at_program_load(tile, worker as u32));
        let mut statuses = vec![Status::default(); graph.variables.len()];
        statuses.push(Status { version: ZEROS + 1, newer: None });
        Ok(Self {
            memory: Memory::new(&graph.variables)?,
            generators: graph.tiles.clone().map(loaded).collect(),
            statuses,
            touched: (0..graph.variables.len()).collect(),
            first_tile: graph.tiles.start,
            mode: FloatMode::default(),
            mode_changes: 0,
            cycles: CountedCycles::default(),
            shadow: check.then(|| Shadow::new(&graph.variables)).transpose()?,
            findings: Findings::default(),
            prints_plainly: false,
            printed: String::new(),
        })
    }

    fn position(&self, item: Item) -> usize {
        match item {
            Item::Variable(variable) => variable,
            Item::Generators => self.statuses.len() - 1,
        }
    }

    pub fn version(&self, item: Item) -> Version {
        self.statuses[self.position(item)].version
    }

    /// Whether the host's copy is up to date.
    pub fn is_on_host(&self, item: Item) -> bool {
        self.statuses[self.position(item)].newer.is_none()
    }

    /// Notes that a back end changes its copy, which was up to date. Gives that copy's new version.
    pub fn change_on(&mut self, replica: Arc<dyn Replica>, item: Item) -> Version {
        self.change(item, Some(replica))
    }

    /// The variables that have been read or changed through here since the last call. A back end
    /// that holds many need look only at those.
    pub fn take_touched(&mut self) -> BTreeSet<usize> {
        std::mem::take(&mut self.touched)
    }

    fn touch(&mut self, item: Item) -> usize {
        if let Item::Variable(variable) = item {
            self.touched.insert(variable);
        }
        self.position(item)
    }

    fn change(&mut self, item: Item, newer: Option<Arc<dyn Replica>>) -> Version {
        let position = self.touch(item);
        let version = self.statuses[position].version + 1;
        self.statuses[position] = Status { version, newer };
        version
    }

    /// Brings some bytes of the host's copy up to date, or all of them.
    fn fetch(&mut self, item: Item, part: Option<Range<usize>>) -> Result<()> {
        let position = self.touch(item);
        let Some(replica) = &self.statuses[position].newer else { return Ok(()) };
        let host: &mut [u8] = match item {
            Item::Variable(variable) => self.memory.storage_mut(variable)?,
            Item::Generators => bytemuck::cast_slice_mut(&mut self.generators),
        };
        let bytes = part.unwrap_or(0..host.len());
        let is_whole = bytes.len() == host.len();
        replica.fetch(host, bytes)?;
        if is_whole {
            self.statuses[position].newer = None;
        }
        Ok(())
    }

    /// After this no back end's copy is needed.
    pub fn fetch_all(&mut self) -> Result<()> {
        let variables = (0..self.statuses.len() - 1).map(Item::Variable);
        variables.chain([Item::Generators]).try_for_each(|item| self.fetch(item, None))
    }

    fn acquire(&mut self, item: Item, is_written: bool) -> Result<()> {
        self.fetch(item, None)?;
        if is_written {
            self.change(item, None);
        }
        Ok(())
    }

    fn acquire_all(&mut self, uses: &[Use]) -> Result<()> {
        uses.iter()
            .try_for_each(|used| self.acquire(Item::Variable(used.variable), used.is_written))
    }

    /// Readies the host for a write to every element of a view.
    fn acquire_to_overwrite(&mut self, tensor: &Tensor) -> Result<()> {
        let Some(variable) = tensor.layout.whole_variable() else {
            return self.acquire_all(&tensor.layout.uses(true));
        };
        self.change(Item::Variable(variable.id), None);
        Ok(())
    }

    fn acquire_to_read(&mut self, tensor: &Tensor) -> Result<()> {
        match tensor.layout.span() {
            // A short read, such as a loop's condition, need not bring all of its variable.
            Some((variable, bytes)) => self.fetch(Item::Variable(variable), Some(bytes)),
            None => self.acquire_all(&tensor.layout.uses(false)),
        }
    }

    /// The memory, for using these variables.
    pub fn memory(&mut self, uses: &[Use]) -> Result<&mut Memory> {
        self.acquire_all(uses)?;
        Ok(&mut self.memory)
    }

    /// What it takes to run vertices over these variables on the host.
    pub fn host(&mut self, uses: &[Use]) -> Result<HostState<'_>> {
        self.acquire_all(uses)?;
        self.acquire(Item::Generators, true)?;
        let Self { memory, generators, shadow, .. } = self;
        Ok(HostState { memory, generators, shadow: shadow.as_ref() })
    }

    pub fn bytes(&mut self, item: Item) -> Result<&[u8]> {
        self.acquire(item, false)?;
        Ok(match item {
            Item::Variable(variable) => self.memory.bytes(variable),
            Item::Generators => bytemuck::cast_slice(&self.generators),
        })
    }

    pub fn bytes_mut(&mut self, variable: usize) -> Result<&mut Storage> {
        self.acquire(Item::Variable(variable), true)?;
        self.memory.storage_mut(variable)
    }

    pub fn generators(&mut self) -> Result<&[[Generator; WORKERS]]> {
        self.acquire(Item::Generators, false)?;
        Ok(&self.generators)
    }

    pub fn generators_mut(&mut self) -> Result<&mut [[Generator; WORKERS]]> {
        Ok(self.host(&[])?.generators)
    }

    pub fn read(&mut self, tensor: &Tensor) -> Result<Array> {
        self.acquire_to_read(tensor)?;
        self.memory.read(tensor)
    }

    /// `values` must have the tensor's type and size.
    pub fn write(&mut self, tensor: &Tensor, values: &Array) -> Result<()> {
        if let Some(shadow) = &mut self.shadow {
            shadow.mark_written(&tensor.layout)?;
        }
        self.acquire_to_overwrite(tensor)?;
        self.memory.write(tensor, values)
    }

    /// Reads a tensor into a buffer of exactly its size.
    pub fn read_into(&mut self, tensor: &Tensor, bytes: &mut [u8]) -> Result<()> {
        self.acquire_to_read(tensor)?;
        self.memory.gather(&tensor.layout, bytes);
        Ok(())
    }

    /// The reverse of [`read_into`](Self::read_into).
    pub fn write_from(&mut self, tensor: &Tensor, bytes: &[u8]) -> Result<()> {
        if let Some(shadow) = &mut self.shadow {
            shadow.mark_written(&tensor.layout)?;
        }
        self.acquire_to_overwrite(tensor)?;
        self.memory.scatter(&tensor.layout, bytes)
    }

    /// Makes a copy on the host.
    pub fn copy(&mut self, transfer: &Transfer) -> Result<()> {
        self.acquire_to_read(&transfer.from)?;
        self.acquire_to_overwrite(&transfer.to)?;
        self.memory.copy(transfer)
    }

    /// Keeps a finding that was made during a step.
    pub fn report(&mut self, step: &Step, finding: impl Into<Report>) {
        let mut report = finding.into();
        let (Report::Checked(Finding { place, .. }) | Report::Worded(Diagnostic { place, .. })) =
            &mut report;
        place.step = Some(step.label.clone());
        self.findings.add(report);
    }

    pub fn printed(&self) -> &str {
        &self.printed
    }

    pub fn take_printed(&mut self) -> String {
        std::mem::take(&mut self.printed)
    }

    /// Keeps a line of a codelet's, which may lack its end.
    pub fn print_line(&mut self, speaker: &str, line: &str) {
        if self.prints_plainly {
            self.print(line);
        } else {
            self.print(&format!("[{speaker}] {}\n", line.trim_end_matches('\n')));
        }
    }

    /// Keeps printed text, up to the limit.
    pub fn print(&mut self, text: &str) {
        let limit = limits::PRINTED_BYTES;
        if self.printed.len() < limit {
            self.printed.push_str(text);
        } else {
            let message = format!("the program printed over {limit} bytes; the rest is dropped");
            let help = "print less, or write tensors to files";
            self.findings.add(Diagnostic::new(Code::Suspicious, message, help));
        }
    }
}
