//! Errors as the exceptions that a Poplar program expects.

use crate::diag::{Code, Error, ErrorKind};

pub struct Exception {
    /// The name of a class in `host/exceptions.hpp`.
    pub class: &'static str,
    pub message: String,
}

pub type Thrown<T> = Result<T, Exception>;

impl From<Error> for Exception {
    fn from(error: Error) -> Self {
        let class = match (error.kind(), error.code()) {
            (_, Some(Code::TileMemory)) => "graph_memory_allocation_error",
            (_, Some(Code::Overlap)) => "graph_connection_error",
            (_, Some(_)) => "application_runtime_error",
            (ErrorKind::Compile, _) => "graph_program_compilation_error",
            (ErrorKind::Io, _) => "file_load_error",
            _ => "poplar_error",
        };
        match error {
            Error::Custom(own) if own.is::<Self>() => *own.downcast().expect("it was just tested"),
            error => Self { class, message: error.to_string() },
        }
    }
}

/// So that it can pass through the closures of a graph and an engine.
impl From<Exception> for Error {
    fn from(exception: Exception) -> Self {
        Self::custom(exception)
    }
}

impl std::fmt::Debug for Exception {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.class, self.message)
    }
}

impl std::fmt::Display for Exception {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Exception {}

/// For a request that has no answer here.
pub fn unknown(name: &str) -> Exception {
    Error::unsupported(format!("tilesim lacks `{name}`")).into()
}

pub trait OrThrow<T> {
    /// Gives the class to a refusal that has none of its own.
    fn or_throw(self, class: &'static str) -> Thrown<T>;
}

impl<T> OrThrow<T> for Result<T, Error> {
    fn or_throw(self, class: &'static str) -> Thrown<T> {
        self.map_err(|error| match error.kind() {
            ErrorKind::Invalid | ErrorKind::Malformed => {
                Exception { class, message: error.to_string() }
            }
            _ => error.into(),
        })
    }
}

/// Returns an exception: `throw!("index_error", "…")`.
macro_rules! throw {
    ($class:literal, $($message:tt)+) => {
        return Err($crate::sdk::exception::Exception { class: $class, message: format!($($message)+) }.into())
    };
}
pub(crate) use throw;
