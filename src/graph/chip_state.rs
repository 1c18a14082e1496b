//! A vertex's state as a chip lays it out, which is what assembly reads.

use super::code::Instance;
use crate::cpp::{Direction, Layout, Member, Shape};
use crate::diag::{Result, refuse};

/// The bits of a tile address.
const ADDRESS_BITS: u32 = 21;
/// The bits of the address in a `SHORT_SPAN`, and the most elements that Poplar lets it count.
const SHORT_SPAN_BITS: u32 = 20;
const SHORT_SPAN_LONGEST: usize = 2047;
/// The least alignment of a table, or of a state vector.
const LIST_ALIGN: usize = 16;

/// An address, and a count of elements.
type Span = (u32, usize);

/// Memory that is being filled from an address on.
struct State {
    base: u32,
    bytes: Vec<u8>,
}

impl State {
    /// Adds a table or the values of a vector, and gives their address.
    fn append(&mut self, bytes: &[u8], align: usize) -> u32 {
        let address =
            (self.base as usize + self.bytes.len()).next_multiple_of(align.max(LIST_ALIGN));
        self.bytes.resize(address - self.base as usize, 0);
        self.bytes.extend(bytes);
        address as u32
    }
}

/// The bytes and the alignment of a member.
fn room(member: &Member, shape: &Shape) -> (usize, usize) {
    let (size, align) = match shape.table.map_or(shape.layout, |(layout, _)| layout) {
        Layout::Value => (shape.element.dtype().size(), shape.element.dtype().size()),
        Layout::Scaled128 | Layout::Mk1 => (2, 2),
        Layout::OnePtr | Layout::ShortSpan => (4, 4),
        Layout::Span | Layout::Deltas => (8, 4),
    };
    (size, align.max(member.align))
}

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn pointer(layout: Layout, (address, count): Span) -> Result<Vec<u8>> {
    Ok(match layout {
        Layout::OnePtr => words(&[address]),
        Layout::Span => words(&[address, count as u32]),
        Layout::ShortSpan if count > SHORT_SPAN_LONGEST => {
            refuse!(
                "a SHORT_SPAN counts at most {SHORT_SPAN_LONGEST} items, not {count}; connect fewer, or use SPAN"
            )
        }
        Layout::ShortSpan if address >> SHORT_SPAN_BITS != 0 => {
            refuse!("a SHORT_SPAN cannot hold the address {address:#x}; put less on the tile")
        }
        Layout::ShortSpan => words(&[address | (count as u32) << SHORT_SPAN_BITS]),
        Layout::Scaled128 => match u16::try_from(address >> 4) {
            Ok(scaled) if address.is_multiple_of(16) || count == 0 => scaled.to_le_bytes().to_vec(),
            _ => refuse!("a SCALED_PTR128 cannot hold the address {address:#x}"),
        },
        Layout::Value | Layout::Deltas | Layout::Mk1 => refuse!("assembly cannot have this layout"),
    })
}

/// A `VectorList`. Its table gives each row as a distance from the lowest, and a count.
fn deltas(rows: &[Span], shape: &Shape, state: &mut State) -> Result<Vec<u8>> {
    let Ok(count) = u16::try_from(rows.len()) else {
        refuse!("a VectorList has at most {} rows, not {}; connect fewer", u16::MAX, rows.len());
    };
    let shift = shape.align.max(shape.element.dtype().size()).ilog2().min(ADDRESS_BITS - 1);
    let offset_bits = ADDRESS_BITS - shift;
    let filled = rows.iter().filter(|(_, length)| *length > 0);
    let base = filled.map(|(address, _)| *address).min().unwrap_or(state.base);
    let mut table = Vec::new();
    for (row, &(address, length)) in rows.iter().enumerate() {
        let distance = if length == 0 { 0 } else { address - base };
        let longest = (1 << (32 - offset_bits)) - 1;
        if length > longest {
            refuse!(
                "a row of this VectorList has at most {longest} elements, and row {row} has {length}; split it"
            );
        } else if address >> ADDRESS_BITS != 0 || distance.trailing_zeros() < shift {
            refuse!("a VectorList cannot hold the address {address:#x} of row {row}");
        }
        table.push(distance >> shift | (length as u32) << offset_bits);
    }
    let [low, high] = count.to_le_bytes().map(u32::from);
    Ok(words(&[base | high << 24, state.append(&words(&table), 1) | low << 24]))
}

/// A member's own bytes. What they point to is added to `state`.
fn encode(shape: &Shape, values: &[u8], spans: &[Span], state: &mut State) -> Result<Vec<u8>> {
    match (shape.direction, shape.table) {
        (Direction::State, _) if shape.is_single => Ok(values.to_vec()),
        (Direction::State, _) => {
            let count = values.len() / shape.element.dtype().size();
            pointer(shape.layout, (state.append(values, shape.align), count))
        }
        (_, None) => pointer(shape.layout, spans[0]),
        (_, Some((Layout::Deltas, _))) => deltas(spans, shape, state),
        (_, Some((layout, align))) => {
            let rows = spans.iter().map(|span| pointer(shape.layout, *span));
            let table = rows.collect::<Result<Vec<_>>>()?.concat();
            pointer(layout, (state.append(&table, align), spans.len()))
        }
    }
}

/// The state at `base`, a multiple of 16, and then its tables and vectors. `field` gives the tile
/// address and the count of elements of each of the instance's slots.
pub fn chip_state(
    instance: &Instance,
    base: u32,
    field: impl Fn(usize) -> Span,
) -> Result<Vec<u8>> {
    let class = instance.class();
    let shaped = class
        .members
        .iter()
        .map(|member| (member, member.shape.as_ref().expect("such a class is refused")));
    let (mut offsets, mut end) = (Vec::new(), 0_usize);
    for (member, shape) in shaped.clone() {
        let (size, align) = room(member, shape);
        offsets.push(end.next_multiple_of(align));
        end = end.next_multiple_of(align) + size;
    }
    let mut state = State { base, bytes: vec![0; end] };
    for (position, (member, shape)) in shaped.enumerate() {
        let spans: Vec<_> = instance.slots[position].clone().map(&field).collect();
        let values = instance.values[position].as_deref().unwrap_or_default();
        let bytes = encode(shape, values, &spans, &mut state)
            .map_err(|error| error.at(format_args!("{}.{}", class.name, member.name)))?;
        state.bytes[offsets[position]..][..bytes.len()].copy_from_slice(&bytes);
    }
    state.bytes.resize(state.bytes.len().next_multiple_of(8), 0);
    Ok(state.bytes)
}
