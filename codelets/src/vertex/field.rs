//! Handles by which a vertex names its connected fields.

use std::marker::PhantomData;

use crate::num::{DType, Element};

/// A field whose type is known only at run time. The built-in vertices use these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// The position among the vertex's fields, in the order they were connected.
    pub slot: u32,
    /// The type of its elements.
    pub dtype: DType,
    /// The number of elements.
    pub len: usize,
}

/// Any field handle.
pub trait Handle: Copy {
    /// The field behind the handle.
    fn field(self) -> Field;
}

/// A field that a worker may load `T` from: an [`Input`], an [`InOut`], or an [`Output`] once
/// it has been stored to.
pub trait Readable<T>: Handle {}

/// A field that a worker may store `T` to: an [`Output`] or an [`InOut`].
pub trait Writable<T>: Handle {}

impl Handle for Field {
    #[inline(always)]
    fn field(self) -> Field {
        self
    }
}

impl<T: Element> Readable<T> for Field {}
impl<T: Element> Writable<T> for Field {}

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident: $($access:ident),+) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name<T>(Field, PhantomData<T>);

        impl<T: Element> $name<T> {
            #[doc(hidden)]
            pub fn new(field: Field) -> Self {
                Self(field, PhantomData)
            }

            /// The number of elements.
            pub fn len(&self) -> usize {
                self.0.len
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.0.len == 0
            }
        }

        impl<T: Element> Handle for $name<T> {
            #[inline(always)]
            fn field(self) -> Field {
                self.0
            }
        }

        $(impl<T: Element> $access<T> for $name<T> {})+
    };
}

handle! {
    /// A field that the vertex reads.
    Input: Readable
}
handle! {
    /// A field that the vertex writes. On a chip it has no defined content until then.
    Output: Readable, Writable
}
handle! {
    /// A field that the vertex reads and writes.
    InOut: Readable, Writable
}
