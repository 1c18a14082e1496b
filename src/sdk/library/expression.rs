//! `popops::map`, which every elementwise function of `popops` is a case of.

use std::ops::Range;

use serde_json::json;
use tilesim_codelets::num::DType;

use super::Call;
use crate::diag::{Result, refuse};
use crate::graph::Tensor;
use crate::tensor::Array;

/// The operations that are one op of the registry: poplibs' name, and the op's.
const PLAIN: [(&str, &str); 49] = [
    ("ABSOLUTE", "abs"),
    ("ASIN", "asin"),
    ("BITWISE_NOT", "bitwise_not"),
    ("CBRT", "cbrt"),
    ("CEIL", "ceil"),
    ("COS", "cos"),
    ("COUNT_LEADING_ZEROS", "leading_zeros"),
    ("ERF", "erf"),
    ("EXPONENT", "exp"),
    ("EXPONENT_MINUS_ONE", "expm1"),
    ("EXPONENT2", "exp2"),
    ("FLOOR", "floor"),
    ("INVERSE", "reciprocal"),
    ("LOGARITHM", "log"),
    ("LOGARITHM_ONE_PLUS", "log1p"),
    ("LOGICAL_NOT", "logical_not"),
    ("NEGATE", "negate"),
    ("NEARBY_INT", "round_even"),
    ("POPCOUNT", "count_ones"),
    ("SIGNUM", "sign"),
    ("SIN", "sin"),
    ("TAN", "tan"),
    ("TANH", "tanh"),
    ("ROUND", "round"),
    ("SQRT", "sqrt"),
    ("SQUARE", "square"),
    ("SIGMOID", "sigmoid"),
    ("TRUNC", "trunc"),
    ("ADD", "add"),
    ("ATAN2", "atan2"),
    ("BITWISE_AND", "bitwise_and"),
    ("BITWISE_OR", "bitwise_or"),
    ("BITWISE_XOR", "bitwise_xor"),
    ("DIVIDE", "div"),
    ("EQUAL", "equal"),
    ("GREATER_THAN_EQUAL", "greater_equal"),
    ("GREATER_THAN", "greater"),
    ("LESS_THAN_EQUAL", "less_equal"),
    ("LOGICAL_AND", "logical_and"),
    ("LOGICAL_OR", "logical_or"),
    ("LESS_THAN", "less"),
    ("MAXIMUM", "max"),
    ("MINIMUM", "min"),
    ("MULTIPLY", "mul"),
    ("NOT_EQUAL", "not_equal"),
    ("POWER", "pow"),
    ("REMAINDER", "mod"),
    ("SHIFT_LEFT", "shift_left"),
    ("SUBTRACT", "sub"),
];

/// An expression is a list of these, with each operation after its operands.
pub enum Term {
    Tensor(Tensor),
    /// It takes the type of what it is combined with.
    Number(Array),
    Cast(DType),
    /// poplibs' name for it, and the number of its operands.
    Operation(String, usize),
}

enum Operand {
    Tensor(Tensor),
    /// Terms with only numbers for operands, which wait for a type.
    Numbers(Range<usize>),
}

impl Call<'_> {
    /// Never gives one of the expression's own tensors, unless that is `out`.
    pub fn map(&mut self, terms: &[Term], out: Option<&Tensor>) -> Result<Tensor> {
        let result = self.evaluate(terms, None, out)?;
        match terms {
            [Term::Tensor(_) | Term::Number(_)] => self.cast(&result, result.dtype(), out),
            _ => Ok(result),
        }
    }

    /// `numbers` is their type, if that is known. The last operation writes `out`.
    fn evaluate(
        &mut self,
        terms: &[Term],
        numbers: Option<DType>,
        out: Option<&Tensor>,
    ) -> Result<Tensor> {
        let mut stack = Vec::new();
        for (position, term) in terms.iter().enumerate() {
            let out = out.filter(|_| position + 1 == terms.len());
            let count = match term {
                Term::Tensor(_) | Term::Number(_) => 0,
                Term::Cast(_) => 1,
                Term::Operation(_, count) => *count,
            };
            let Some(first) = stack.len().checked_sub(count) else {
                refuse!("an operation lacks an operand")
            };
            let operands = stack.split_off(first);
            let are_numbers = operands.iter().all(|operand| matches!(operand, Operand::Numbers(_)));
            stack.push(match (term, numbers, operands.first()) {
                (Term::Tensor(tensor), ..) => Operand::Tensor(tensor.clone()),
                (Term::Number(value), Some(dtype), _) => {
                    Operand::Tensor(self.constant(value, dtype, &[], None)?)
                }
                (Term::Number(_), None, _) => Operand::Numbers(position..position + 1),
                (Term::Operation(..), _, Some(Operand::Numbers(first))) if are_numbers => {
                    Operand::Numbers(first.start..position + 1)
                }
                (Term::Cast(dtype), ..) => {
                    let x = self.typed(terms, operands)?;
                    Operand::Tensor(self.cast(&x[0], *dtype, out)?)
                }
                (Term::Operation(name, _), ..) => {
                    let mut operands = operands;
                    let condition = if name == "SELECT" { operands.pop() } else { None };
                    let mut tensors = self.typed(terms, operands)?;
                    tensors.extend(self.typed(terms, Vec::from_iter(condition))?);
                    Operand::Tensor(self.operation(name, &tensors, out)?)
                }
            });
        }
        match &stack[..] {
            [Operand::Tensor(result)] => Ok(result.clone()),
            [Operand::Numbers(_)] => {
                self.evaluate(terms, Some(out.map_or(own_type(terms), Tensor::dtype)), out)
            }
            _ => refuse!("the expression has no one result"),
        }
    }

    /// Gives numbers the type of the first tensor among the operands, or else their own.
    fn typed(&mut self, terms: &[Term], operands: Vec<Operand>) -> Result<Vec<Tensor>> {
        let mut dtype = operands.iter().find_map(|operand| match operand {
            Operand::Tensor(tensor) => Some(tensor.dtype()),
            Operand::Numbers(_) => None,
        });
        let typed = |operand| match operand {
            Operand::Tensor(tensor) => Ok(tensor),
            Operand::Numbers(range) => {
                let dtype = *dtype.get_or_insert(own_type(&terms[range.clone()]));
                self.evaluate(&terms[range], Some(dtype), None)
            }
        };
        operands.into_iter().map(typed).collect()
    }

    pub(super) fn operation(
        &mut self,
        name: &str,
        operands: &[Tensor],
        out: Option<&Tensor>,
    ) -> Result<Tensor> {
        let plain = PLAIN.iter().find(|(known, _)| *known == name).map(|(_, op)| *op);
        match (name, plain, operands) {
            (_, Some(op), [x]) => self.unary(op, x, out),
            (_, Some(op), [a, b]) => self.binary(op, a, b, out),
            ("IS_NAN", _, [x]) => self.binary("not_equal", x, x, out),
            ("IS_FINITE" | "IS_INF", _, [x]) => {
                let largest =
                    if x.dtype() == DType::F16 { half::f16::MAX.into() } else { f32::MAX.into() };
                let magnitude = self.unary("abs", x, None)?;
                self.with_number(
                    if name == "IS_INF" { "greater" } else { "less_equal" },
                    &magnitude,
                    largest,
                    out,
                )
            }
            ("RSQRT", _, [x]) => {
                let root = self.unary("sqrt", x, None)?;
                self.unary("reciprocal", &root, out)
            }
            ("RELU" | "GELU_ERF", _, [x]) => self.nonlinearity(name, x, out),
            ("SHIFT_RIGHT", _, [a, b]) => self.binary("shift_right_logical", a, b, out),
            ("SHIFT_RIGHT_SIGN_EXTEND", _, [a, b]) => self.binary("shift_right", a, b, out),
            ("BITWISE_XNOR", _, [a, b]) => {
                let differing = self.binary("bitwise_xor", a, b, None)?;
                self.unary("bitwise_not", &differing, out)
            }
            ("VARIANCE_TO_INV_STD_DEV", _, [variance, epsilon]) => {
                let sum = self.binary("add", variance, epsilon, None)?;
                self.operation("RSQRT", &[sum], out)
            }
            ("INV_STD_DEV_TO_VARIANCE", _, [inverse, epsilon]) => {
                let square = self.unary("square", inverse, None)?;
                self.unary("reciprocal", &square, Some(&square))?;
                self.binary("sub", &square, epsilon, out)
            }
            ("SELECT", _, [a, b, condition]) => {
                self.op("select", json!({}), &[("a", a), ("b", b), ("condition", condition)], out)
            }
            ("CLAMP", _, [x, least, most]) => {
                let raised = self.binary("max", x, least, None)?;
                self.binary("min", &raised, most, out)
            }
            _ => refuse!("there is no operation `{name}` of {} operands", operands.len()),
        }
    }
}

/// The type of the first number, as a tile has it.
fn own_type(terms: &[Term]) -> DType {
    match terms.first() {
        Some(Term::Number(value)) if value.dtype() != DType::F64 => value.dtype(),
        _ => DType::F32,
    }
}
