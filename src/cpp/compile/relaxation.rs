//! The rules that are dropped, one by one, for a file that does not compile under them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relaxation {
    /// The elements of an `Input` are not const, as in old SDKs.
    WritableInputs,
    /// The compiler takes a cast of a pointer to 32 bits, and g++ an alias that reuses a name.
    Permissive,
    /// g++ knows `exp` and its like, as `constexpr` code that calls them needs.
    FoldedMath,
    /// Vectors are copied trivially even in a checked build, as a union of them needs.
    PlainCopies,
    /// An infinite constant keeps its own type everywhere.
    PlainInfinities,
    /// The names that a file may have declared for itself are left out.
    FewerNames,
    /// `long` and `int` are different types.
    DistinctLong,
    /// `long` and `size_t` are the host's.
    HostLong,
    /// A file's own vector types stay clang's, which have swizzles and cannot mix with ours.
    NativeVectors,
}

impl Relaxation {
    /// Those that only remove errors, in the order in which they are tried.
    pub const USUAL: [Self; 8] = [
        Self::WritableInputs,
        Self::Permissive,
        Self::FoldedMath,
        Self::PlainCopies,
        Self::PlainInfinities,
        Self::FewerNames,
        Self::DistinctLong,
        Self::HostLong,
    ];

    /// The macro that tells our headers of it.
    pub fn definition(self) -> Option<&'static str> {
        match self {
            Self::WritableInputs => Some("TILESIM_WRITABLE_INPUTS"),
            Self::PlainCopies => Some("TILESIM_PLAIN_COPIES"),
            Self::FewerNames => Some("TILESIM_FEWER_NAMES"),
            Self::HostLong => Some("TILESIM_HOST_LONG"),
            Self::FoldedMath => Some("TILESIM_FOLDED_MATH"),
            _ => None,
        }
    }

    /// What the user is told of the line that needed it, if results or a chip could differ.
    pub fn warning(self) -> Option<&'static str> {
        Some(match self {
            Self::WritableInputs => {
                "this compiles only if the elements of an `Input` are not const, which current SDKs refuse"
            }
            Self::PlainInfinities => {
                "because of this line, a `half` that this file makes from `INFINITY` is a NaN, where \
                 the chip's compiler makes it infinite"
            }
            Self::DistinctLong => {
                "this needs `long` to differ from `int`; it has the chip's 32 bits, but in this file \
                 arithmetic on it gives an `int`"
            }
            Self::HostLong => {
                "this compiles only with the host's `long` and `size_t`, so they have 64 bits in this \
                 file, and 32 on the chip"
            }
            // The compiler itself warns of each cast of a pointer.
            Self::Permissive => return None,
            Self::FoldedMath | Self::PlainCopies | Self::FewerNames | Self::NativeVectors => {
                return None;
            }
        })
    }
}
