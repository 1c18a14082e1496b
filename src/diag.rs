//! Errors and findings as data, with stable codes.

use std::fmt;
use std::path::PathBuf;

/// The result of anything in this crate that can be refused.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a graph could not be built or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is refused.
    #[error("{path}{}{message}", if path.is_empty() { "" } else { ": " })]
    #[non_exhaustive]
    Invalid {
        /// The parameter, JSON path or file at fault; empty if there is none.
        path: String,
        /// The cause and the way out.
        message: String,
        /// What is wrong with it, as [`Error::kind`] gives it.
        kind: ErrorKind,
    },
    /// This machine lacks something that the job needs: a back end, a compiler or memory.
    #[error("{0}")]
    Unavailable(String),
    /// A file could not be read or written.
    #[error("{}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        source: std::io::Error,
    },
    /// The program is faulty, and would go wrong on a chip.
    #[error("{0}")]
    Found(Box<Diagnostic>),
    /// The run was stopped through a [`CancelHandle`](crate::CancelHandle).
    #[error("the run was cancelled")]
    Cancelled,
    /// An error of the caller's own, from a closure that it gave: see [`Error::custom`].
    #[error(transparent)]
    Custom(Box<dyn std::error::Error + Send + Sync>),
}

/// The class of an [`Error`], for a front end that treats them differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input cannot be understood: an unknown name of an op, key, tensor, vertex or field, a
    /// key that is missing, or a value of the wrong JSON type.
    Malformed,
    /// The input is understood, and what it asks for is not allowed.
    Invalid,
    /// The input may be right for a chip or for a newer tilesim, but this one cannot run it.
    Unsupported,
    /// A C++ file does not compile.
    Compile,
    /// [`Error::Unavailable`].
    Unavailable,
    /// [`Error::Io`].
    Io,
    /// [`Error::Found`].
    Found,
    /// [`Error::Cancelled`].
    Cancelled,
    /// [`Error::Custom`].
    Custom,
}

impl Error {
    /// The class of this error. [`Error::Invalid`] has one of the first four.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Invalid { kind, .. } => *kind,
            Self::Unavailable(_) => ErrorKind::Unavailable,
            Self::Io { .. } => ErrorKind::Io,
            Self::Found(_) => ErrorKind::Found,
            Self::Cancelled => ErrorKind::Cancelled,
            Self::Custom(_) => ErrorKind::Custom,
        }
    }

    /// Wraps the caller's own error or message, so that a closure which adds steps can return it.
    pub fn custom(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Custom(error.into())
    }

    /// The code of the finding, if this is one.
    pub fn code(&self) -> Option<Code> {
        match self {
            Self::Found(diagnostic) => Some(diagnostic.code),
            _ => None,
        }
    }

    /// A refusal of input. The message gives the cause and the way out.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid { path: String::new(), message: message.into(), kind: ErrorKind::Invalid }
    }

    pub(crate) fn malformed(message: impl Into<String>) -> Self {
        Self::invalid(message).of_kind(ErrorKind::Malformed)
    }

    pub(crate) fn unsupported(message: impl Into<String>) -> Self {
        Self::invalid(message).of_kind(ErrorKind::Unsupported)
    }

    /// Marks a refusal as one of input that cannot be understood.
    pub(crate) fn into_malformed(self) -> Self {
        self.of_kind(ErrorKind::Malformed)
    }

    /// Changes the class of a refusal. Other errors stay as they are.
    pub(crate) fn of_kind(mut self, new: ErrorKind) -> Self {
        if let Self::Invalid { kind, .. } = &mut self {
            *kind = new;
        }
        self
    }

    pub(crate) fn io(path: impl Into<PathBuf>, source: std::io::Error) -> Self {
        Self::Io { path: path.into(), source }
    }

    /// Puts a key or an `[index]` in front of the path of a refusal.
    pub fn at(self, key: impl fmt::Display) -> Self {
        self.prefixed(key, |path| if path.starts_with('[') { "" } else { "." })
    }

    /// Puts a file's name in front of the path.
    pub(crate) fn in_file(self, file: &std::path::Path) -> Self {
        self.prefixed(file.display(), |_| ": ")
    }

    /// Names the step of a finding that has none yet.
    pub(crate) fn in_step(mut self, label: &str) -> Self {
        if let Self::Found(finding) = &mut self {
            finding.place.step.get_or_insert_with(|| label.to_owned());
        }
        self
    }

    fn prefixed(mut self, prefix: impl fmt::Display, joint: fn(&str) -> &'static str) -> Self {
        if let Self::Invalid { path, .. } = &mut self {
            *path = format!("{prefix}{}{path}", if path.is_empty() { "" } else { joint(path) });
        }
        self
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Found(Box::new(diagnostic))
    }
}

/// Returns [`Error::Invalid`]: `refuse!("…")`, or `refuse!(at "min", "…")` to name a parameter.
macro_rules! refuse {
    (at $key:expr, $($message:tt)+) => {
        return Err($crate::diag::Error::invalid(format!($($message)+)).at($key))
    };
    ($($message:tt)+) => {
        return Err($crate::diag::Error::invalid(format!($($message)+)))
    };
}
pub(crate) use refuse;

/// Whether a finding fails the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// The chip would refuse the program, stop, or give a wrong result.
    Error,
    /// The run is valid, but may not be what was meant.
    Warning,
}

macro_rules! codes {
    ($($(#[$doc:meta])* $variant:ident, $name:literal, $severity:ident;)*) => {
        /// The kind of a finding. Its name, as in `error[race]`, never changes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $($(#[$doc])* $variant,)*
        }

        impl Code {
            /// The name between the brackets.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// Whether findings of this kind fail the run, unless they are allowed.
            pub fn severity(self) -> Severity {
                match self { $(Self::$variant => Severity::$severity,)* }
            }
        }
    };
}

codes! {
    /// A tile's data does not fit.
    TileMemory, "tile-memory", Error;
    /// Two vertices of a compute set write one element, or one reads what another writes.
    Overlap, "overlap", Error;
    /// Two workers of one vertex write different values to one element, or one reads what another
    /// changes, and nothing orders them.
    Race, "race", Error;
    /// Two workers of one vertex write different parts of one 32-bit word.
    SubwordRace, "subword-race", Error;
    /// An element that nothing wrote is read or output.
    Uninitialised, "uninitialised", Error;
    /// An access lies outside the vertex's fields.
    OutOfBounds, "out-of-bounds", Error;
    /// An access breaks its alignment.
    Misaligned, "misaligned", Error;
    /// A codelet faulted, or reported failure.
    Crash, "crash", Error;
    /// A codelet or a loop ran past the time limit.
    Timeout, "timeout", Error;
    /// A floating-point exception that the mode turns into a stop.
    FloatTrap, "float-trap", Error;
    /// A fault of the library being reproduced applies to this call.
    LibraryFault, "library-fault", Warning;
    /// A seed was given where it has no effect.
    SeedIgnored, "seed-ignored", Warning;
    /// A parameter is allowed, but is probably a slip.
    Suspicious, "suspicious", Warning;
    /// The chosen back end declined a step, and another ran it.
    Declined, "declined", Warning;
    /// A vertex relies on what an `Output` held before it ran.
    StaleOutput, "stale-output", Warning;
    /// Numbers were rounded on their way into a tensor.
    Rounded, "rounded", Warning;
    /// A C++ codelet runs here, but not quite as it is written for the chip.
    Codelet, "codelet", Warning;
}

/// Where a finding was made, in the user's own names. Parts that do not apply are empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The step's position and op, such as `3.0 (add)`.
    pub step: Option<String>,
    /// The vertex's name.
    pub vertex: Option<String>,
    /// The tile.
    pub tile: Option<u32>,
    /// The workers involved. In a race of assembly, 6 stands for the supervisor.
    pub workers: Vec<u32>,
    /// The tensor element, such as `hist[12]`.
    pub element: Option<String>,
    /// The user's source, as `file:line`.
    pub source: Option<String>,
}

pub(crate) fn worker_name(worker: u32) -> String {
    match (worker as usize) < tilesim_codelets::vertex::WORKERS {
        true => format!("worker {worker}"),
        false => "the supervisor".to_owned(),
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let workers: Vec<_> = self.workers.iter().copied().map(worker_name).collect();
        let parts = [
            self.step.as_ref().map(|step| format!("step {step}")),
            self.vertex.as_ref().map(|vertex| format!("vertex {vertex}")),
            self.tile.map(|tile| format!("tile {tile}")),
            (!workers.is_empty()).then(|| workers.join(" and ")),
            self.element.as_ref().map(|element| format!("element {element}")),
            self.source.as_ref().map(|source| format!("at {source}")),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

/// A finding: what happened, where, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Its kind.
    pub code: Code,
    /// What happened.
    pub message: String,
    /// Where it first happened.
    pub place: Place,
    /// Further facts.
    pub notes: Vec<String>,
    /// What to do.
    pub help: String,
    /// How many like findings this one stands for, itself included.
    pub count: u64,
    /// Whether the user has made it a warning, whatever its code.
    pub(crate) is_allowed: bool,
}

impl Diagnostic {
    pub(crate) fn new(code: Code, message: impl Into<String>, help: impl Into<String>) -> Self {
        let (message, help) = (message.into(), help.into());
        Self {
            code,
            message,
            place: Place::default(),
            notes: Vec::new(),
            help,
            count: 1,
            is_allowed: false,
        }
    }

    pub(crate) fn at(self, place: Place) -> Self {
        Self { place, ..self }
    }

    pub(crate) fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Whether this finding fails the run. One that is [allowed](crate::Options::allow) does not.
    pub fn is_error(&self) -> bool {
        self.code.severity() == Severity::Error && !self.is_allowed
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = if self.is_error() { "error" } else { "warning" };
        write!(f, "{severity}[{}]: {}", self.code.name(), self.message)?;
        if self.place != Place::default() {
            write!(f, "\n  --> {}", self.place)?;
        }
        for note in &self.notes {
            write!(f, "\n   = note: {note}")?;
        }
        if self.count > 1 {
            write!(f, "\n   = note: found {} times in all", self.count)?;
        }
        write!(f, "\n   = help: {}", self.help)
    }
}
