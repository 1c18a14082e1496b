//! The table of elementwise operations.

use crate::num::DType::{self, *};

/// The types that elementwise arithmetic, sums and products take.
const ARITHMETIC: &[DType] = &[F16, F32, F64, I8, U8, I16, U16, I32, U32, I64, U64];
/// Those of them that have OpenCL arithmetic, and that matrix products, means and searches take.
pub const NUMBERS: &[DType] = &[F16, F32, F64, I32];
const INTEGERS: &[DType] = &[I8, U8, I16, U16, I32, U32, I64, U64];
const FLOATS: &[DType] = &[F16, F32, F64];
const ORDERED: &[DType] = &[F16, F32, F64, Bool, I8, U8, I16, U16, I32, U32, I64, U64];
const TRUTHS: &[DType] = &[Bool];

macro_rules! ops {
    ($($op:ident $name:literal $inputs:literal $dtypes:expr, $roundings:literal $cost:literal;)*) => {
        /// An operation that makes one element from one element of each input.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $(#[doc = concat!("`", $name, "`.")] $op,)*
        }

        impl Op {
            /// Every operation.
            pub const ALL: &[Self] = &[$(Self::$op),*];

            /// The name in program files, reports and kernels.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$op => $name,)* }
            }

            /// The number of inputs.
            pub const fn inputs(self) -> usize {
                match self { $(Self::$op => $inputs,)* }
            }

            /// The types that it takes, or `None` if it takes every type.
            pub fn dtypes(self) -> Option<&'static [DType]> {
                match self { $(Self::$op => $dtypes.into(),)* }
            }

            /// How often the f16 form rounds. Under stochastic rounding, each takes a draw.
            pub(crate) const fn roundings(self) -> usize {
                match self { $(Self::$op => $roundings,)* }
            }

            /// An estimate of a worker's instructions for each f32 element; 0 if one instruction
            /// covers a grain. Grade: source for reciprocal, sqrt, exp, log, tanh and sin.
            pub(crate) const fn cost(self) -> u64 {
                match self { $(Self::$op => $cost,)* }
            }
        }
    };
}

ops! {
    // Operation, name, inputs, types, f16 roundings, cost.
    Negate "negate" 1 ARITHMETIC, 0 0;
    Abs "abs" 1 ARITHMETIC, 0 0;
    Sign "sign" 1 ARITHMETIC, 0 2;
    Square "square" 1 ARITHMETIC, 1 0;
    Reciprocal "reciprocal" 1 ARITHMETIC, 1 3;
    Sqrt "sqrt" 1 FLOATS, 1 5;
    Floor "floor" 1 FLOATS, 0 1;
    Ceil "ceil" 1 FLOATS, 0 1;
    Round "round" 1 FLOATS, 0 1;
    Exp "exp" 1 FLOATS, 1 3;
    Log "log" 1 FLOATS, 1 6;
    Log1p "log1p" 1 FLOATS, 1 12;
    Sin "sin" 1 FLOATS, 1 2300;
    Cos "cos" 1 FLOATS, 1 2300;
    Tan "tan" 1 FLOATS, 1 2300;
    Asin "asin" 1 FLOATS, 1 100;
    Acos "acos" 1 FLOATS, 1 100;
    Tanh "tanh" 1 FLOATS, 1 6;
    Sigmoid "sigmoid" 1 FLOATS, 1 6;
    TanhGrad "tanh_grad" 1 FLOATS, 3 7;
    Add "add" 2 ARITHMETIC, 1 0;
    Sub "sub" 2 ARITHMETIC, 1 0;
    Mul "mul" 2 ARITHMETIC, 1 0;
    Div "div" 2 ARITHMETIC, 1 3;
    FloorDiv "floor_div" 2 ARITHMETIC, 1 4;
    Mod "mod" 2 ARITHMETIC, 1 40;
    FloorMod "floor_mod" 2 ARITHMETIC, 1 44;
    Max "max" 2 ARITHMETIC, 0 0;
    Min "min" 2 ARITHMETIC, 0 0;
    SquaredDifference "squared_difference" 2 ARITHMETIC, 2 1;
    Pow "pow" 2 ARITHMETIC, 1 100;
    SigmoidGrad "sigmoid_grad" 2 FLOATS, 4 8;
    ChipMul "chip_mul" 2 [F32].as_slice(), 1 0;
    Equal "equal" 2 ORDERED, 0 1;
    NotEqual "not_equal" 2 ORDERED, 0 1;
    Less "less" 2 ORDERED, 0 1;
    LessEqual "less_equal" 2 ORDERED, 0 1;
    Greater "greater" 2 ORDERED, 0 1;
    GreaterEqual "greater_equal" 2 ORDERED, 0 1;
    LogicalAnd "logical_and" 2 TRUTHS, 0 0;
    LogicalOr "logical_or" 2 TRUTHS, 0 0;
    LogicalNot "logical_not" 1 TRUTHS, 0 0;
    Select "select" 3 None, 0 2;
    Trunc "trunc" 1 FLOATS, 0 1;
    RoundEven "round_even" 1 FLOATS, 0 1;
    Cbrt "cbrt" 1 FLOATS, 1 100;
    Erf "erf" 1 FLOATS, 1 100;
    Exp2 "exp2" 1 FLOATS, 1 3;
    Expm1 "expm1" 1 FLOATS, 1 12;
    Atan2 "atan2" 2 FLOATS, 1 100;
    BitwiseNot "bitwise_not" 1 INTEGERS, 0 1;
    CountOnes "count_ones" 1 INTEGERS, 0 1;
    LeadingZeros "leading_zeros" 1 INTEGERS, 0 1;
    BitwiseAnd "bitwise_and" 2 INTEGERS, 0 1;
    BitwiseOr "bitwise_or" 2 INTEGERS, 0 1;
    BitwiseXor "bitwise_xor" 2 INTEGERS, 0 1;
    ShiftLeft "shift_left" 2 INTEGERS, 0 1;
    ShiftRight "shift_right" 2 INTEGERS, 0 1;
    ShiftRightLogical "shift_right_logical" 2 INTEGERS, 0 1;
}

impl Op {
    /// The most roundings that any operation has.
    pub(crate) const MAX_ROUNDINGS: usize = 4;

    /// Whether the output is `bool`, whatever the type of the inputs.
    pub const fn compares(self) -> bool {
        use Op::*;
        matches!(self, Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual)
    }

    /// Whether `opencl/math` has it. Those are the ones up to `select` in the table.
    pub(crate) const fn has_kernel(self) -> bool {
        self as u8 <= Self::Select as u8
    }

    /// The result of a comparison.
    #[inline(always)]
    pub(crate) fn compare<T: PartialOrd>(self, a: T, b: T) -> bool {
        match self {
            Self::Equal => a == b,
            Self::NotEqual => a != b,
            Self::Less => a < b,
            Self::LessEqual => a <= b,
            Self::Greater => a > b,
            Self::GreaterEqual => a >= b,
            _ => unreachable!("not a comparison"),
        }
    }

    /// Why an integer form has no result for these operands, if it has none.
    #[inline(always)]
    pub(crate) fn refusal(self, a: i128, b: i128) -> Option<&'static str> {
        const BY_ZERO: &str =
            "an integer is divided by zero; replace the zeros with `select` first";
        match self {
            Self::Reciprocal if a == 0 => Some(BY_ZERO),
            Self::Div | Self::FloorDiv | Self::Mod | Self::FloorMod if b == 0 => Some(BY_ZERO),
            Self::Pow if b < 0 => {
                Some("an integer is raised to a negative power; cast it to a float")
            }
            _ => None,
        }
    }

    /// Why an integer form refuses some operands, if it does.
    pub(crate) fn possible_refusal(self) -> Option<&'static str> {
        self.refusal(0, 0).or(self.refusal(0, -1))
    }
}
