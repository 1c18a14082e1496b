//! Brings a file's values to the type and shape that are wanted, and says what was rounded.

use tilesim_codelets::num::{DType, Fit, Number};

use super::literal::{EXACT_INTEGERS, Literal, short_float};
use super::loaded::Loaded;
use crate::diag::{Code, Diagnostic, Error, Result, refuse};
use crate::tensor::{Array, element_count, element_name};

/// Takes the elements of a text, in order.
pub type Sink<'a> = &'a mut dyn FnMut(Literal) -> Result<()>;

/// The shape to give elements that a file holds as `found`.
pub fn fit_shape(found: &[usize], wanted: Option<&[usize]>) -> Result<Vec<usize>> {
    let count = element_count(found)?;
    let Some(wanted) = wanted else { return Ok(found.to_vec()) };
    let needed = element_count(wanted)?;
    if count != needed {
        refuse!(
            "found {count} values in shape {found:?}, but the tensor has {needed} in shape \
             {wanted:?}; make the two agree"
        );
    }
    let lengths =
        |shape: &[usize]| shape.iter().copied().filter(|&len| len != 1).collect::<Vec<_>>();
    if count > 0 && lengths(found).len() > 1 && lengths(found) != lengths(wanted) {
        refuse!(
            "found shape {found:?}, but the tensor has shape {wanted:?}; transpose or reshape the \
             values, or give them as one flat list"
        );
    }
    Ok(wanted.to_vec())
}

/// Converts an array that came with a type of its own.
pub fn retype(array: Array, dtype: Option<DType>) -> Result<Loaded> {
    let from = array.dtype();
    let Some(dtype) = dtype.filter(|&dtype| dtype != from) else { return Ok(array.into()) };
    if matches!((from, dtype), (DType::U8, DType::F8 { .. })) {
        let warning = Diagnostic::new(
            Code::Suspicious,
            format!("u8 elements were taken as the bit patterns of {dtype}"),
            "save values as float32, or bit patterns in a .bin file",
        );
        let array = Array::from_bytes(dtype, array.shape(), array.bytes())?;
        return Ok(Loaded { array, warnings: vec![warning] });
    }
    let mut collector = Collector::new(dtype);
    for (index, bits) in array.words().enumerate() {
        let place =
            |error: Error| error.at(element_name("element ", array.shape(), index).trim_end());
        collector.push_number(from.decode(bits), false).map_err(place)?;
    }
    collector.finish(array.shape())
}

/// Collects the elements that `scan` finds in a text, in the shape that it returns. With no
/// `dtype`, a first scan finds the narrowest usual type that holds them all.
pub fn gather(
    dtype: Option<DType>,
    scan: &mut dyn FnMut(Sink) -> Result<Vec<usize>>,
) -> Result<Loaded> {
    let dtype = match dtype {
        Some(dtype) => dtype,
        None => infer(scan)?,
    };
    let mut collector = Collector::new(dtype);
    let shape = scan(&mut |literal| collector.push(literal))?;
    collector.finish(&shape)
}

fn infer(scan: &mut dyn FnMut(Sink) -> Result<Vec<usize>>) -> Result<DType> {
    let mut candidates = vec![DType::Bool, DType::I32, DType::I64, DType::U64, DType::F32];
    let shape = scan(&mut |literal| {
        let number = match literal {
            Literal::Number(number) => number,
            Literal::Bool(_) => return Ok(()),
            Literal::Bits { .. } => {
                refuse!("a bit pattern means nothing without a type; give the type")
            }
        };
        candidates.retain(|&dtype| {
            let suits =
                dtype.is_float() || dtype != DType::Bool && matches!(number, Number::Int(_));
            let holds = |(bits, fit)| fit == Fit::Exact || spells(number, dtype, bits);
            suits && dtype.encode(number).is_some_and(holds)
        });
        Ok(())
    })?;
    Ok(if shape.contains(&0) { DType::F32 } else { *candidates.first().unwrap_or(&DType::F64) })
}

/// Whether `number` is the element `bits`, to as many digits as it was written with.
fn spells(number: Number, dtype: DType, bits: u64) -> bool {
    let Number::Float(written) = number else { return false };
    let stored = dtype.decode(bits).to_f64();
    short_float(dtype, stored) == written || {
        let digits = format!("{written:e}")
            .bytes()
            .take_while(|&byte| byte != b'e')
            .filter(u8::is_ascii_digit)
            .count();
        // FP8 is so coarse that 100 would pass for 96, to one digit.
        let decimals = if dtype.size() == 1 { digits.max(6) } else { digits } - 1;
        format!("{stored:.decimals$e}").parse() == Ok(written)
    }
}

struct Collector {
    dtype: DType,
    bytes: Vec<u8>,
    rounded: usize,
    /// The index, value and result of the first rounding.
    first_rounded: Option<(usize, Number, u64)>,
}

impl Collector {
    fn new(dtype: DType) -> Self {
        Self { dtype, bytes: Vec::new(), rounded: 0, first_rounded: None }
    }

    fn push(&mut self, literal: Literal) -> Result<()> {
        let (dtype, width) = (self.dtype, 2 * self.dtype.size());
        match literal {
            Literal::Bool(truth) => self.push_number(Number::Int(truth.into()), true),
            Literal::Number(Number::Float(value))
                if dtype.size() == 8
                    && !dtype.is_float()
                    && value.abs() >= EXACT_INTEGERS as f64
                    && dtype.encode(Number::Float(value)).is_some() =>
            {
                refuse!(
                    "{value:e} may have lost digits; write an {dtype} with no point or exponent"
                )
            }
            Literal::Number(number) => self.push_number(number, true),
            Literal::Bits { bits, .. } if dtype == DType::Bool => {
                self.push_number(Number::Int(bits.into()), true)
            }
            Literal::Bits { bits, digits } => {
                let too_wide = bits.checked_shr(4 * width as u32).is_some_and(|rest| rest != 0);
                if too_wide || dtype.is_float() && digits != width {
                    refuse!(
                        "0x{bits:0digits$x} is not a bit pattern of {dtype}, which has {width} hex digits",
                        digits = digits.min(32)
                    );
                }
                self.store(bits);
                Ok(())
            }
        }
    }

    fn push_number(&mut self, number: Number, from_text: bool) -> Result<()> {
        let dtype = self.dtype;
        let Some((bits, fit)) = dtype.encode(number) else {
            match dtype.integer_range() {
                Some((least, greatest)) => refuse!(
                    "{number} does not fit {dtype}, which holds whole numbers from {least} to \
                     {greatest}; change the value or the type"
                ),
                None => refuse!(
                    "{number} is beyond the range of {dtype}; scale the values or use a wider type"
                ),
            }
        };
        if fit == Fit::Rounded && !(from_text && spells(number, dtype, bits)) {
            self.rounded += 1;
            self.first_rounded.get_or_insert((self.bytes.len() / dtype.size(), number, bits));
        }
        self.store(bits);
        Ok(())
    }

    fn store(&mut self, bits: u64) {
        self.bytes.extend_from_slice(&bits.to_le_bytes()[..self.dtype.size()]);
    }

    fn finish(self, shape: &[usize]) -> Result<Loaded> {
        let dtype = self.dtype;
        let array = Array::from_bytes(dtype, shape, &self.bytes)?;
        let warning = self.first_rounded.map(|(index, number, bits)| {
            let message = format!("rounded {} of {} values to {dtype}", self.rounded, array.len());
            let element = element_name("element ", shape, index);
            let stored = dtype.decode(bits);
            Diagnostic::new(
                Code::Rounded,
                message,
                format!("round the values to {dtype} beforehand, or use a wider type"),
            )
            .note(format!("the first is {}: {number} became {stored}", element.trim_end()))
        });
        Ok(Loaded { array, warnings: warning.into_iter().collect() })
    }
}
