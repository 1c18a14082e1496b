//! Stdout, stderr and the exit status. Whether anyone reads the first two changes nothing else.

use std::fmt;
use std::io::{self, BufWriter, ErrorKind, Write};

use tilesim::{Error, Result};

/// How a command ended, as its exit status.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Success = 0,
    /// A mismatch or a finding, which the command has printed.
    Failed = 1,
    Refused = 2,
}

/// Where results go. Printing cannot fail, so it cannot stop a command short of its files or its
/// verdict: after an error the rest is dropped, and [`finish`](Self::finish) gives the error.
pub struct Stdout {
    out: BufWriter<io::Stdout>,
    failure: Option<io::Error>,
}

impl Stdout {
    pub fn new() -> Self {
        Self { out: BufWriter::new(io::stdout()), failure: None }
    }

    /// Lets `write` print, unless printing has ended.
    pub fn print(&mut self, write: impl FnOnce(&mut BufWriter<io::Stdout>) -> io::Result<()>) {
        if self.is_open() {
            self.failure = write(&mut self.out).err();
        }
    }

    /// For `write!` and `writeln!`.
    pub fn write_fmt(&mut self, text: fmt::Arguments<'_>) {
        self.print(|out| out.write_fmt(text));
    }

    /// Keeps what was printed ahead of what goes to stderr next.
    pub fn flush(&mut self) {
        self.print(Write::flush);
    }

    /// Whether printing still has an effect. Work that only prints may stop once it has none.
    pub fn is_open(&self) -> bool {
        self.failure.is_none()
    }

    /// Fails if results were lost. A reader that stops early, as `head` does, has lost nothing.
    pub fn finish(mut self) -> io::Result<()> {
        self.flush();
        self.failure.filter(|error| error.kind() != ErrorKind::BrokenPipe).map_or(Ok(()), Err)
    }
}

/// Gives `None` if an output file is a pipe whose reader has gone, which is no error either.
pub fn unless_closed<T>(written: Result<T>) -> Result<Option<T>> {
    match written {
        Err(Error::Io { source, .. }) if source.kind() == ErrorKind::BrokenPipe => Ok(None),
        written => written.map(Some),
    }
}

/// Prints a warning or a finding. Unlike `eprintln!`, it does not panic if stderr is closed.
pub fn tell(message: impl fmt::Display) {
    // Messages quote users' text, which must not steer the terminal.
    let is_unsafe = |letter: char| letter.is_control() && !matches!(letter, '\n' | '\t');
    let _ = writeln!(io::stderr(), "{}", message.to_string().replace(is_unsafe, "\u{fffd}"));
}
