//! One host program's objects, and what is said to it while it waits for a reply.

use std::rc::Rc;
use std::sync::{Arc, Mutex};

use super::channel::Channel;
use super::draft::Draft;
use super::exception::Exception;
use super::executable::Executable;
use super::program::{Operands, Program, Stream};
use super::wire::{Reader, Writer};
use crate::backend::CancelHandle;
use crate::diag::{Diagnostic, Error, Result};
use crate::graph::Tensor;

const ARGUMENT_ALIGNMENT: usize = 16;

/// Objects of one kind, by the numbers that the program has given them. 0 is an empty handle.
pub struct Table<T> {
    kind: &'static str,
    pub objects: foldhash::HashMap<u64, T>,
}

impl<T> Table<T> {
    fn new(kind: &'static str) -> Self {
        Self { kind, objects: Default::default() }
    }

    pub fn get(&mut self, id: u64) -> Result<&mut T> {
        let empty =
            || Error::invalid(format!("the {} is empty, or has been moved from", self.kind));
        self.objects.get_mut(&id).ok_or_else(empty)
    }

    /// The object whose number comes next in a request.
    pub fn read(&mut self, request: &mut Reader<'_>) -> Result<&mut T> {
        self.get(request.number()?)
    }

    pub fn insert(&mut self, id: u64, object: T) {
        self.objects.insert(id, object);
    }
}

pub struct Session {
    pub channel: Channel,
    /// Serves the requests that a callback makes, and gives whether it returned normally.
    answer_all: fn(&mut Self) -> bool,
    pub drafts: Table<Draft>,
    pub tensors: Table<Tensor>,
    pub streams: Table<Rc<Stream>>,
    pub programs: Table<Rc<Program>>,
    pub executables: Table<Executable>,
    /// The first mistake in a request that did not wait. The next that does throws it.
    pub deferred: Option<Exception>,
    /// Stops the run in progress, if there is one.
    pub running: Arc<Mutex<Option<CancelHandle>>>,
}

impl Session {
    pub fn new(channel: Channel, answer_all: fn(&mut Self) -> bool) -> Self {
        let mut programs = Table::new("program");
        programs.insert(0, Program::sequence(Vec::new()));
        Self {
            channel,
            answer_all,
            drafts: Table::new("graph"),
            tensors: Table::new("tensor"),
            streams: Table::new("stream"),
            programs,
            executables: Table::new("engine or executable"),
            deferred: None,
            running: Arc::default(),
        }
    }

    pub fn release(&mut self, id: u64) {
        let is_released = self.tensors.objects.remove(&id).is_some()
            || self.programs.objects.remove(&id).is_some()
            || self.streams.objects.remove(&id).is_some()
            || self.drafts.objects.remove(&id).is_some();
        if !is_released
            && let Some(mut executable) = self.executables.objects.remove(&id)
            && let Err(error) = executable.write_report()
        {
            // A destructor cannot throw, and the program may be gone.
            eprintln!("error: TILESIM_REPORT: {error}");
        }
    }

    /// Has the program `fill` or `take` the item of a stream or a handle that is in the window.
    pub fn transfer(&mut self, verb: &str, name: &str, bytes: usize) -> Result<&mut [u8]> {
        self.channel.window(bytes)?;
        self.ask(Writer::named(verb).bytes(name).size(bytes))?;
        self.channel.window(bytes)
    }

    /// Has the program run a host function, and gives its outputs, which have these sizes.
    pub fn call(
        &mut self,
        name: &str,
        inputs: &[Vec<u8>],
        outputs: &[usize],
    ) -> Result<Vec<Vec<u8>>> {
        // They lie one after another in the window, each aligned for any type.
        let mut starts = vec![0];
        for (position, size) in
            inputs.iter().map(Vec::len).chain(outputs.iter().copied()).enumerate()
        {
            starts.push((starts[position] + size).next_multiple_of(ARGUMENT_ALIGNMENT));
        }
        let bytes = starts.pop().unwrap_or(0);
        let (input_starts, output_starts) = starts.split_at(inputs.len());
        let window = self.channel.window(bytes)?;
        window.fill(0);
        for (input, &start) in inputs.iter().zip(input_starts) {
            window[start..][..input.len()].copy_from_slice(input);
        }
        let mut message = Writer::named("call");
        self.ask(message.bytes(name).size(bytes).sizes(input_starts).sizes(output_starts))?;
        let window = self.channel.window(bytes)?;
        Ok(outputs
            .iter()
            .zip(output_starts)
            .map(|(&size, &start)| window[start..][..size].to_vec())
            .collect())
    }

    /// Waits until the program has done what the message asks.
    fn ask(&mut self, message: &Writer) -> Result<()> {
        self.channel.write(message)?;
        if (self.answer_all)(self) { Ok(()) } else { Err(Error::Cancelled) }
    }

    /// The program writes the text itself, so that it comes in order with its own.
    pub fn print(&mut self, stream: &str, text: &str) -> Result<()> {
        self.channel.write(Writer::named(stream).bytes(text))
    }

    /// Shows findings. After an error, the program can no longer end with status 0.
    pub fn show(&mut self, findings: impl IntoIterator<Item = Diagnostic>) -> Result<()> {
        for finding in findings {
            self.print("stderr", &format!("{finding}\n"))?;
            if finding.is_error() {
                self.channel.write(&Writer::named("fail"))?;
            }
        }
        Ok(())
    }
}

impl Operands for Session {
    fn tensor(&mut self, request: &mut Reader<'_>) -> Result<Tensor> {
        self.tensors.read(request).cloned()
    }

    fn stream(&mut self, request: &mut Reader<'_>) -> Result<Rc<Stream>> {
        self.streams.read(request).cloned()
    }
}
