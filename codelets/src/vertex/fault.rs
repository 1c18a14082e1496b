//! The ways in which a vertex can stop the program.

use std::fmt;

use super::Field;
use crate::num::Trap;

/// Stops the program. The engine adds the step, vertex, tile and worker.
#[derive(Debug)]
pub struct Fault(Box<FaultKind>);

/// The cause of a [`Fault`].
#[derive(Debug)]
pub enum FaultKind {
    /// An element past the end of a field was accessed.
    OutOfBounds {
        /// The field.
        field: Field,
        /// The element.
        index: usize,
    },
    /// A floating-point exception.
    Trap(Trap),
    /// The vertex reported failure.
    Failed(String),
    /// A built-in operation has no result for its data, as for an integer division by zero.
    Refused(String),
}

impl Fault {
    /// Reports failure, as returning `false` does in a C++ codelet.
    pub fn new(message: impl Into<String>) -> Self {
        FaultKind::Failed(message.into()).into()
    }

    /// The cause.
    #[doc(hidden)]
    pub fn kind(&self) -> &FaultKind {
        &self.0
    }
}

impl From<FaultKind> for Fault {
    #[cold]
    fn from(kind: FaultKind) -> Self {
        Self(Box::new(kind))
    }
}

impl From<Trap> for Fault {
    fn from(trap: Trap) -> Self {
        FaultKind::Trap(trap).into()
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            FaultKind::OutOfBounds { field, index } => {
                write!(f, "index {index} is outside a field of {} elements", field.len)
            }
            FaultKind::Trap(trap) => write!(f, "{trap}"),
            FaultKind::Failed(message) | FaultKind::Refused(message) => f.write_str(message),
        }
    }
}

impl std::error::Error for Fault {}
