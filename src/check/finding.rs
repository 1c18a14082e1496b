//! What the checker finds, as data.

use std::mem::{Discriminant, discriminant};

use tilesim_codelets::num::DType;

use super::race::WORD;
use crate::diag::{Code, Place};
use crate::graph::{Layout, Role};
use crate::plan::{Connection, Site};

/// Something that a program did, which a chip would not forgive.
#[derive(Clone, Debug)]
pub enum Hazard {
    /// A step other than a vertex used what nothing wrote. It says how, as in "copied".
    Unwritten(&'static str),
    Uninitialised,
    /// Assembly used this register, or other memory of its own, before setting it.
    NeverSet(String),
    StaleOutput,
    InputWritten,
    /// Two workers stored these values, if they are known, to one element.
    Race(Option<[u64; 2]>),
    /// The first worker loaded what the second changed.
    LoadRace,
    /// Two workers stored parts of one word. The other part is this element, if the field has it.
    SubwordRace(Option<Element>),
    Misaligned {
        alignment: usize,
        past: usize,
    },
    /// Outside a field of `len` elements.
    OverRead {
        len: usize,
    },
    OverWrite {
        len: usize,
    },
    /// An access through a pointer that was kept to the copy of a field.
    DeadCopy,
    /// A tile's data and its workers' stacks take more bytes than it has room for.
    Stacks {
        data: u64,
        stacks: u64,
        room: u64,
    },
}

impl Hazard {
    /// A race of two stores that left `words` in the word of an element, `offset` bytes into it.
    pub fn race(words: [u32; 2], offset: usize, dtype: DType) -> Self {
        let size = dtype.size();
        let element = |word| u64::from(word) >> (8 * offset) & ((1 << (8 * size)) - 1);
        Self::Race((size <= WORD).then(|| words.map(element)))
    }

    pub fn kind(&self) -> Discriminant<Self> {
        discriminant(self)
    }

    pub fn code(&self) -> Code {
        match self {
            Self::Unwritten(_) | Self::Uninitialised | Self::NeverSet(_) => Code::Uninitialised,
            Self::StaleOutput => Code::StaleOutput,
            Self::InputWritten => Code::Codelet,
            Self::Race(_) | Self::LoadRace => Code::Race,
            Self::SubwordRace(_) => Code::SubwordRace,
            Self::Misaligned { .. } => Code::Misaligned,
            Self::OverRead { .. } | Self::OverWrite { .. } | Self::DeadCopy => Code::OutOfBounds,
            Self::Stacks { .. } => Code::TileMemory,
        }
    }
}

/// The memory that a finding is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// A tensor, through a vertex's field.
    Field {
        name: String,
        dtype: DType,
        is_output: bool,
        is_copy: bool,
    },
    /// A tensor, used by a step or reached through a pointer that an earlier vertex kept.
    Tensor {
        name: String,
        dtype: DType,
    },
    /// A field of the vertex that is connected to no tensor.
    State(String),
    /// The vertex object as a whole.
    Object,
    OtherVertex,
    /// The copy that an earlier vertex had of the field of this name.
    DeadCopy(String),
    Global,
    Local,
}

impl Subject {
    pub fn field(field: &Connection) -> Self {
        Self::Field {
            name: field.name.to_string(),
            dtype: field.dtype,
            is_output: field.role == Role::Output,
            is_copy: field.site == Site::Copy,
        }
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Field { name, .. }
            | Self::Tensor { name, .. }
            | Self::State(name)
            | Self::DeadCopy(name) => Some(name),
            Self::Object | Self::OtherVertex | Self::Global | Self::Local => None,
        }
    }
}

/// An element of a variable, or an index outside a field. They sort as they lie.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Element {
    variable: Option<usize>,
    pub index: i64,
    pub name: String,
}

impl Element {
    pub fn of(layout: &Layout, index: usize) -> Option<Self> {
        let (variable, index) = layout.resolve(index)?;
        let name = variable.element(index);
        Some(Self { variable: Some(variable.id), index: index as i64, name })
    }

    pub fn outside(field: &str, index: i64) -> Self {
        Self { variable: None, index, name: format!("{field}[{index}]") }
    }
}

/// Where a hazard was met first, and between which elements it was met at all.
#[derive(Clone, Debug)]
pub struct Elements {
    pub first: Element,
    pub lowest: Element,
    pub highest: Element,
}

impl Elements {
    /// `indices` are the first, the lowest and the highest.
    pub fn of(layout: &Layout, indices: [usize; 3]) -> Option<Self> {
        let [first, one, other] = indices.map(|index| Element::of(layout, index));
        // A view may run against the order of its variables.
        let mut all = [first.clone()?, one?, other?];
        all.sort();
        let [lowest, _, highest] = all;
        Some(Self { first: first?, lowest, highest })
    }

    pub fn outside(field: &str, indices: [i64; 3]) -> Self {
        let [first, lowest, highest] = indices.map(|index| Element::outside(field, index));
        Self { first, lowest, highest }
    }
}

/// All the occurrences of one hazard, described by the first.
#[derive(Clone, Debug)]
pub struct Finding {
    pub hazard: Hazard,
    pub subject: Subject,
    pub elements: Option<Elements>,
    /// But for the element.
    pub place: Place,
    /// The `file:line` of the other store in a race.
    pub other_source: Option<String>,
    /// The calls that led to the place's source line, the innermost first.
    pub callers: Vec<String>,
    /// How many elements were affected, each time that one was.
    pub count: u64,
}

impl Finding {
    /// One occurrence, of which no more is known.
    pub fn new(hazard: Hazard, subject: Subject, place: Place) -> Self {
        let callers = Vec::new();
        Self { hazard, subject, elements: None, place, other_source: None, callers, count: 1 }
    }

    /// Takes in a later finding of the same hazard.
    pub fn extend(&mut self, later: Self) {
        self.count += later.count;
        if let (Some(elements), Some(later)) = (&mut self.elements, later.elements) {
            if later.lowest < elements.lowest {
                elements.lowest = later.lowest;
            }
            if later.highest > elements.highest {
                elements.highest = later.highest;
            }
        }
    }
}
