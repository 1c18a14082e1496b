//! Tensors in JSON: nested lists, or an object with a type, a shape, and values or hex words.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, Write};

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;
use tilesim_codelets::num::{DType, Number};

use super::convert::{Sink, fit_shape, gather, retype};
use super::hex;
use super::literal::{self, EXACT_INTEGERS, Literal, short_float};
use super::loaded::{Loaded, Wanted};
use crate::diag::{Error, Result, refuse};
use crate::limits;
use crate::tensor::{Array, Storage, element_count};

/// Reads nested lists, one flat list, or one number that fills the tensor.
pub fn array_from_values<'de>(
    values: impl Deserializer<'de> + Copy,
    dtype: DType,
    shape: &[usize],
) -> Result<Loaded> {
    let mut loaded = gather(Some(dtype), &mut |sink| {
        let found = walk(values, sink)?;
        if found.is_empty() { Ok(found) } else { fit_shape(&found, Some(shape)) }
    })?;
    if loaded.array.shape() != shape {
        let mut data = Storage::zeroed(element_count(shape)? * dtype.size())?;
        let element = loaded.array.bytes();
        if element.iter().any(|&byte| byte != 0) {
            data.chunks_exact_mut(element.len()).for_each(|slot| slot.copy_from_slice(element));
        }
        loaded.array = Array::from_storage(dtype, shape, data)?;
    }
    Ok(loaded)
}

/// Reads one number or lists of them, however many, as a flat list.
pub fn flat_values(values: &RawValue, dtype: DType) -> Result<Array> {
    let array = gather(Some(dtype), &mut |sink| walk(values, sink))?.array;
    array.reshape(&[array.len()])
}

/// An element for any JSON reader. What a double cannot carry is a string: `"nan"`, `"inf"`,
/// `"-inf"`, or the `"0x…"` bit pattern of a large integer.
pub fn value(dtype: DType, bits: u64) -> Value {
    match dtype.decode(bits) {
        _ if dtype == DType::Bool => (bits != 0).into(),
        Number::Int(integer) if integer.abs() <= EXACT_INTEGERS => (integer as i64).into(),
        Number::Int(_) => format!("0x{}", dtype.hex(bits)).into(),
        Number::Float(float) if float.is_finite() => short_float(dtype, float).into(),
        Number::Float(float) => float.to_string().to_lowercase().into(),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Described<'a> {
    dtype: Option<String>,
    /// Some writers give every number a point.
    shape: Option<Vec<f64>>,
    hex: Option<String>,
    #[serde(borrow)]
    values: Option<&'a RawValue>,
}

pub(super) fn read(text: &str, wanted: &Wanted) -> Result<Loaded> {
    let text = &*quote_non_finite(text);
    if !text.trim_start().starts_with('{') {
        return read_lists(text, wanted.dtype, wanted.shape.as_deref());
    }
    let Described { dtype, shape, hex, values } = serde_json::from_str(text).map_err(malformed)?;
    let dtype = dtype.map(|name| name.parse().map_err(|why| Error::invalid(why).at("dtype")));
    let dtype = dtype.transpose()?.or(wanted.dtype);
    let shape =
        shape.map(|shape| shape.into_iter().map(length).collect::<Result<Vec<_>>>()).transpose()?;
    let shape = shape.as_deref().or(wanted.shape.as_deref());
    let Loaded { array, mut warnings } = match (hex, values, dtype) {
        (Some(words), None, Some(dtype)) => {
            read_hex(&words, dtype, shape).map_err(|error| error.at("hex"))?
        }
        (Some(_), None, None) => refuse!("`hex` means nothing without a type; add `dtype`"),
        (None, Some(values), _) => {
            read_lists(values.get(), dtype, shape).map_err(|error| error.at("values"))?
        }
        _ => refuse!("give the elements once, as `values` or as `hex`"),
    };
    let mut loaded =
        retype(array.reshape(&fit_shape(array.shape(), wanted.shape.as_deref())?)?, wanted.dtype)?;
    warnings.append(&mut loaded.warnings);
    Ok(Loaded { warnings, ..loaded })
}

fn length(number: f64) -> Result<usize> {
    if number < 0.0 || number.fract() != 0.0 {
        refuse!(at "shape", "{number} is not a length; give whole numbers, 0 or more");
    }
    Ok(number as usize)
}

/// Reads hex words, as a flat list if the shape is not known.
pub(super) fn read_hex(words: &str, dtype: DType, shape: Option<&[usize]>) -> Result<Loaded> {
    let flat = || vec![words.split_whitespace().count()];
    Ok(hex::parse(dtype, &shape.map_or_else(flat, <[usize]>::to_vec), words)?.into())
}

/// Reads straight from the text, since a tree of `Value`s takes many times the tensor's memory.
fn read_lists(text: &str, dtype: Option<DType>, shape: Option<&[usize]>) -> Result<Loaded> {
    gather(dtype, &mut |sink| {
        let mut parser = serde_json::Deserializer::from_str(text);
        let found = walk(&mut parser, sink)?;
        parser.end().map_err(malformed)?;
        fit_shape(&found, shape)
    })
}

/// Python writes `NaN` and `Infinity` bare, which JSON does not allow. They become strings.
pub fn quote_non_finite(text: &str) -> Cow<'_, str> {
    const WORDS: [(&str, &str); 3] =
        [("NaN", "\"nan\""), ("Infinity", "\"inf\""), ("-Infinity", "\"-inf\"")];
    if !text.contains("NaN") && !text.contains("Infinity") {
        return text.into();
    }
    let (mut quoted, mut copied) = (String::new(), 0);
    let (bytes, mut at, mut in_string) = (text.as_bytes(), 0, false);
    while at < bytes.len() {
        let starts_here = |(bare, _): &&(&str, &str)| bytes[at..].starts_with(bare.as_bytes());
        if !in_string && let Some((bare, string)) = WORDS.iter().find(starts_here) {
            quoted.extend([&text[copied..at], string]);
            at += bare.len();
            copied = at;
            continue;
        }
        in_string ^= bytes[at] == b'"';
        at += if in_string && bytes[at] == b'\\' { 2 } else { 1 };
    }
    if copied == 0 { text.into() } else { (quoted + &text[copied..]).into() }
}

fn malformed(error: impl fmt::Display) -> Error {
    Error::invalid(format!(
        "{error}; a tensor in JSON is a list of numbers or of lists, or an object with `dtype`, \
         `shape` and `values`"
    ))
}

/// Sends each number to `sink`, and returns the shape of the lists around them.
fn walk<'de>(values: impl Deserializer<'de>, sink: Sink) -> Result<Vec<usize>> {
    let mut walk =
        Walk { sink, position: Vec::new(), lengths: Vec::new(), rank: None, refusal: None };
    match values.deserialize_any(&mut walk) {
        Ok(()) => Ok(walk.lengths.into_iter().flatten().collect()),
        Err(error) => {
            let error = walk.refusal.unwrap_or_else(|| malformed(error));
            Err(walk
                .position
                .iter()
                .rev()
                .fold(error, |error, index| error.at(format_args!("[{index}]"))))
        }
    }
}

struct Walk<'a> {
    sink: Sink<'a>,
    /// The index in each open list.
    position: Vec<usize>,
    /// The length of the lists at each depth, once one has ended.
    lengths: Vec<Option<usize>>,
    /// The depth of the numbers, once one has been seen.
    rank: Option<usize>,
    /// Our own reason for stopping, which serde's errors cannot carry.
    refusal: Option<Error>,
}

impl Walk<'_> {
    fn stop<E: de::Error>(&mut self, error: Error) -> E {
        self.refusal = Some(error);
        E::custom("refused")
    }

    fn uneven<E: de::Error>(&mut self) -> E {
        self.stop(Error::invalid("the lists are uneven; give those of one depth the same length, and put every number at the same depth"))
    }

    fn element<E: de::Error>(&mut self, literal: Result<Literal>) -> Result<(), E> {
        let depth = self.position.len();
        if *self.rank.get_or_insert(depth) != depth || self.lengths.len() != depth {
            return Err(self.uneven());
        }
        literal.and_then(&mut *self.sink).map_err(|error| self.stop(error))
    }
}

impl<'de> DeserializeSeed<'de> for &mut Walk<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, values: D) -> Result<(), D::Error> {
        values.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Walk<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number or a list")
    }

    fn visit_bool<E: de::Error>(self, truth: bool) -> Result<(), E> {
        self.element(Ok(Literal::Bool(truth)))
    }

    fn visit_i64<E: de::Error>(self, integer: i64) -> Result<(), E> {
        self.element(Ok(Literal::Number(Number::Int(integer.into()))))
    }

    fn visit_u64<E: de::Error>(self, integer: u64) -> Result<(), E> {
        self.element(Ok(Literal::Number(Number::Int(integer.into()))))
    }

    fn visit_f64<E: de::Error>(self, float: f64) -> Result<(), E> {
        self.element(Ok(Literal::Number(Number::Float(float))))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.element(Literal::parse(text.trim()))
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.element(Err(Error::invalid(
            "null could stand for several values; write a number, \"nan\", \"inf\" or \"-inf\"",
        )))
    }

    fn visit_map<A: MapAccess<'de>>(self, _: A) -> Result<(), A::Error> {
        Err(self.stop(Error::invalid("expected a number or a list, not an object")))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let depth = self.position.len();
        if depth == limits::RANK {
            self.position.clear();
            let message =
                format!("the lists nest past the limit of {depth} dimensions; flatten them");
            return Err(self.stop(Error::invalid(message)));
        }
        if self.rank.is_some_and(|rank| depth >= rank) {
            return Err(self.uneven());
        }
        self.lengths.resize(self.lengths.len().max(depth + 1), None);
        self.position.push(0);
        while list.next_element_seed(&mut *self)?.is_some() {
            self.position[depth] += 1;
        }
        let len = self.position.pop();
        if self.lengths[depth].is_some_and(|earlier| Some(earlier) != len) {
            return Err(self.uneven());
        }
        self.lengths[depth] = len;
        Ok(())
    }
}

/// All that comes before the first element of a file.
pub(super) fn header(dtype: DType, shape: &[usize]) -> String {
    format!(
        "{{\"dtype\": \"{dtype}\", \"shape\": {shape:?}, \"values\":\n{}",
        "[".repeat(depth(shape))
    )
}

/// All that comes after the last element.
pub(super) fn footer(shape: &[usize]) -> String {
    format!("{}}}\n", "]".repeat(depth(shape)))
}

/// A tensor with no elements is written as one empty list.
fn depth(shape: &[usize]) -> usize {
    if shape.contains(&0) { 1 } else { shape.len() }
}

/// Writes the element at `index`, after the brackets between it and the one before.
pub(super) fn write_element(
    out: &mut Vec<u8>,
    dtype: DType,
    shape: &[usize],
    index: usize,
    bits: u64,
) -> io::Result<()> {
    if index > 0 {
        let spans = shape.iter().rev().scan(1, |span, len| {
            *span *= len;
            Some(*span)
        });
        match spans.take_while(|&span| index.is_multiple_of(span)).count() {
            0 => out.extend(b", "),
            ended => write!(out, "{},\n{}", "]".repeat(ended), "[".repeat(ended))?,
        }
    }
    if dtype == DType::Bool || !dtype.decode(bits).to_f64().is_finite() {
        write!(out, "{}", value(dtype, bits))
    } else {
        // Large integers stay numbers here, which Python reads exactly.
        literal::write(out, dtype, bits)
    }
}
