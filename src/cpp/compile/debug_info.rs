//! What a compiled codelet file says of itself: its vertices and their fields, its symbols, and
//! the source line of each instruction.

use std::borrow::Cow;
use std::collections::HashMap;

use addr2line::gimli::{self, AttributeValue, DwAt, DwTag, UnitOffset, constants as dw};
use object::{Object, ObjectSection, ObjectSymbol};

use super::class::{Base, Class, Direction, Implementation, Layout, Member, Scalar, Shape};
use super::names::{Enumerators, normalised, of_symbol};

type Bytes<'a> = gimli::EndianSlice<'a, gimli::LittleEndian>;

#[derive(Clone, PartialEq, Eq)]
pub struct Frame {
    pub function: String,
    pub file: String,
    pub line: u32,
}

pub struct Binary<'a> {
    file: object::File<'a>,
    /// Unpacked, since a linker may compress them.
    sections: gimli::DwarfSections<Cow<'a, [u8]>>,
}

impl<'a> Binary<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let file = object::File::parse(bytes).ok()?;
        let sections = gimli::DwarfSections::load(|id| match file.section_by_name(id.name()) {
            Some(section) => section.uncompressed_data(),
            None => Ok(Cow::default()),
        });
        Some(Self { sections: sections.ok()?, file })
    }

    pub fn defined_symbols(&self) -> impl Iterator<Item = &'a str> {
        self.file
            .symbols()
            .filter(ObjectSymbol::is_definition)
            .filter_map(|symbol| symbol.name().ok())
    }

    /// A symbol of a system library has `@` and a version after its name.
    pub fn undefined_symbols(&self) -> impl Iterator<Item = &'a str> {
        let needed =
            self.file.symbols().filter(|symbol| symbol.is_undefined() && !symbol.is_weak());
        needed.filter_map(|symbol| symbol.name().ok()).filter(|name| !name.is_empty())
    }

    fn dwarf(&self) -> gimli::Dwarf<Bytes<'_>> {
        self.sections.borrow(|section| Bytes::new(section, gimli::LittleEndian))
    }

    /// Whether the compiler described anything at all.
    pub fn has_debug_info(&self) -> bool {
        matches!(self.dwarf().units().next(), Ok(Some(_)))
    }

    /// Where an instruction is, and then the calls that it was inlined at.
    pub fn frames(&self, address: u64) -> gimli::Result<Vec<Frame>> {
        let context = addr2line::Context::from_dwarf(self.dwarf())?;
        let mut found = context.find_frames(address).skip_all_loads()?;
        let mut frames = Vec::new();
        while let Some(addr2line::Frame { function, location, .. }) = found.next()? {
            let Some((file, line)) = location.and_then(|at| at.file.zip(at.line)) else { continue };
            let symbol = function.as_ref().and_then(|function| function.raw_name().ok());
            let function = of_symbol(&symbol.unwrap_or_default());
            frames.push(Frame { function, file: file.to_owned(), line });
        }
        Ok(frames)
    }

    /// The vertices, in the order of their definitions.
    pub fn classes(&self) -> gimli::Result<Vec<Class>> {
        let dwarf = self.dwarf();
        let mut classes = Vec::new();
        let mut headers = dwarf.units();
        while let Some(header) = headers.next()? {
            let unit = dwarf.unit(header)?;
            let mut types = Types::default();
            types.read(unit.unit_ref(&dwarf), unit.entries_tree(None)?.root()?, "")?;
            let candidates = types
                .nodes
                .values()
                .filter(|node| node.name.starts_with("tilesim::detail::Candidate<"));
            classes.extend(candidates.filter_map(|node| types.class(node)));
        }
        classes.sort_by_key(|class| class.entry);
        let mut seen = std::collections::HashSet::new();
        classes.retain(|class| seen.insert(class.name.clone()));
        Ok(classes)
    }
}

/// A type, or a member, base or template argument of one.
struct Node {
    tag: DwTag,
    /// Qualified, for a type.
    name: String,
    target: Option<UnitOffset>,
    /// A type's size, a member's offset, or a constant's value.
    number: Option<i64>,
    encoding: Option<gimli::DwAte>,
    line: u32,
    align: usize,
    parts: Vec<Node>,
}

#[derive(Default)]
struct Types {
    nodes: HashMap<UnitOffset, Node>,
    enumerators: Enumerators,
}

impl Types {
    /// Records the types at and under an entry. A part of a type comes back instead.
    fn read<'a>(
        &mut self,
        unit: gimli::UnitRef<'_, Bytes<'a>>,
        tree: gimli::EntriesTreeNode<'_, '_, Bytes<'a>>,
        scope: &str,
    ) -> gimli::Result<Option<Node>> {
        let entry = tree.entry();
        let (tag, offset) = (entry.tag(), entry.offset());
        let has = |name: DwAt| entry.attr_value(name).is_some();
        if tag == dw::DW_TAG_subprogram || tag == dw::DW_TAG_member && has(dw::DW_AT_declaration) {
            return Ok(None);
        }
        let is_part = matches!(
            tag,
            dw::DW_TAG_member
                | dw::DW_TAG_inheritance
                | dw::DW_TAG_enumerator
                | dw::DW_TAG_template_type_parameter
                | dw::DW_TAG_template_value_parameter
        );
        let own = entry.attr_value(dw::DW_AT_name).filter(|_| tag != dw::DW_TAG_compile_unit);
        let own = own
            .map(|name| unit.attr_string(name))
            .transpose()?
            .map(|name| name.to_string_lossy())
            .unwrap_or_default();
        let number = |name: DwAt| match entry.attr_value(name)? {
            AttributeValue::Sdata(value) => Some(value),
            value => value.udata_value().map(|value| value as i64),
        };
        let mut node = Node {
            tag,
            name: format!("{}{own}", if is_part { "" } else { scope }),
            target: match entry.attr_value(dw::DW_AT_type) {
                Some(AttributeValue::UnitRef(target)) if !has(dw::DW_AT_bit_size) => Some(target),
                _ => None,
            },
            number: [dw::DW_AT_data_member_location, dw::DW_AT_const_value, dw::DW_AT_byte_size]
                .into_iter()
                .find_map(number),
            encoding: match entry.attr_value(dw::DW_AT_encoding) {
                Some(AttributeValue::Encoding(encoding)) => Some(encoding),
                _ => None,
            },
            line: number(dw::DW_AT_decl_line).unwrap_or_default() as u32,
            align: number(dw::DW_AT_alignment).unwrap_or(1) as usize,
            parts: Vec::new(),
        };
        let is_scope =
            !own.is_empty() && (tag != dw::DW_TAG_enumeration_type || has(dw::DW_AT_enum_class));
        let inner = if is_scope { format!("{}::", node.name) } else { scope.to_owned() };
        let mut children = tree.children();
        while let Some(child) = children.next()? {
            node.parts.extend(self.read(unit, child, &inner)?);
        }
        for part in node.parts.iter().filter(|part| part.tag == dw::DW_TAG_enumerator) {
            let key = (node.name.clone(), part.number.unwrap_or_default());
            self.enumerators.entry(key).or_insert_with(|| format!("{inner}{}", part.name));
        }
        if is_part {
            return Ok(Some(node));
        }
        self.nodes.insert(offset, node);
        Ok(None)
    }

    /// The type that a node refers to, without its aliases and qualifiers.
    fn target(&self, node: &Node) -> Option<&Node> {
        let target = self.nodes.get(&node.target?)?;
        match target.tag {
            dw::DW_TAG_typedef | dw::DW_TAG_const_type | dw::DW_TAG_volatile_type => {
                self.target(target)
            }
            _ => Some(target),
        }
    }

    fn class(&self, candidate: &Node) -> Option<Class> {
        let class = self.target(candidate.part("Class")?)?;
        let bases = [Base::Vertex, Base::MultiVertex, Base::SupervisorVertex];
        Some(Class {
            globals: Vec::new(),
            base: bases
                .into_iter()
                .find(|base| candidate.constant("Base") == Some(*base as usize))?,
            name: normalised(&class.name, &self.enumerators),
            entry: candidate.constant("Index")? as u64,
            is_external: candidate.constant("External")? != 0,
            has_body: candidate.constant("Computes")? != 0,
            implementation: Implementation::Cpp,
            size: class.number? as usize,
            members: self.members(class, 0),
        })
    }

    /// The data members of a class that starts at `start`, its bases' first.
    fn members(&self, class: &Node, start: usize) -> Vec<Member> {
        let mut members = Vec::new();
        for part in &class.parts {
            let offset = start + part.number.unwrap_or_default() as usize;
            match (part.tag, self.target(part)) {
                (dw::DW_TAG_inheritance, Some(base)) => members.extend(self.members(base, offset)),
                (dw::DW_TAG_member, target) => {
                    let shape = target.and_then(|target| self.shape(target));
                    members.push(Member {
                        name: part.name.clone(),
                        offset,
                        align: part.align,
                        line: part.line,
                        shape,
                    });
                }
                _ => {}
            }
        }
        members
    }

    fn shape(&self, field: &Node) -> Option<Shape> {
        let Some(span) = self.span(field) else {
            let element = self.scalar(field)?;
            return Some(Shape {
                direction: Direction::State,
                element,
                is_single: true,
                has_rows: false,
                align: 1,
                longest: None,
                layout: Layout::Value,
                table: None,
                is_interleaved: false,
            });
        };
        let item = self.target(span.part("Item")?)?;
        let directions = [Direction::State, Direction::Input, Direction::Output, Direction::InOut];
        let direction = *directions.get(span.constant("Way")?)?;
        let align = span.constant("Align")?;
        let placement = self.base(field, "tilesim::Placement<");
        let layout = placement.map_or(Some(Layout::OnePtr), |placement| placement.layout(align))?;
        let is_interleaved =
            placement.is_some_and(|placement| placement.constant("Interleaved") != Some(0));
        if self.span(item).is_some() {
            let row = self.shape(item)?;
            let is_list =
                direction == Direction::State && row.direction != Direction::State && !row.has_rows;
            // A `VectorList` speaks for its rows, and a `Vector` of them only for its table.
            let is_interleaved =
                if layout == Layout::Deltas { is_interleaved } else { row.is_interleaved };
            let table = Some((layout, align));
            return is_list.then_some(Shape { has_rows: true, table, is_interleaved, ..row });
        }
        Some(Shape {
            direction,
            element: self.scalar(item)?,
            is_single: span.constant("Single")? != 0,
            has_rows: false,
            align,
            layout,
            table: None,
            is_interleaved,
            longest: span.constant("Longest").filter(|&longest| longest > 0),
        })
    }

    /// The `Span` that a field type derives from.
    fn span<'a>(&'a self, field: &'a Node) -> Option<&'a Node> {
        self.base(field, "tilesim::Span<")
    }

    /// The type itself or the base of it whose name starts so.
    fn base<'a>(&'a self, derived: &'a Node, start: &str) -> Option<&'a Node> {
        if derived.name.starts_with(start) {
            return Some(derived);
        }
        let mut bases = derived.parts.iter().filter(|part| part.tag == dw::DW_TAG_inheritance);
        bases.find_map(|base| self.base(self.target(base)?, start))
    }

    fn scalar(&self, node: &Node) -> Option<Scalar> {
        let bits = 8 * node.number?;
        let dtype = match (node.name.as_str(), node.tag, node.encoding) {
            ("tilesim::half", ..) => "f16".to_owned(),
            ("tilesim::quarter", ..) => "f143".to_owned(),
            (_, dw::DW_TAG_enumeration_type, _) => self.scalar(self.target(node)?)?.dtype,
            _ if bits > 64 => return None,
            (.., Some(dw::DW_ATE_boolean)) => "bool".to_owned(),
            (.., Some(dw::DW_ATE_float)) => format!("f{bits}"),
            (.., Some(dw::DW_ATE_signed | dw::DW_ATE_signed_char)) => format!("i{bits}"),
            (.., Some(dw::DW_ATE_unsigned | dw::DW_ATE_unsigned_char | dw::DW_ATE_UTF)) => {
                format!("u{bits}")
            }
            _ => return None,
        };
        Some(Scalar { name: normalised(&node.name, &self.enumerators), dtype })
    }
}

impl Node {
    fn part(&self, name: &str) -> Option<&Self> {
        self.parts.iter().find(|part| part.name == name)
    }

    /// That of a `Placement`, whose number is the position in Poplar's enum.
    fn layout(&self, align: usize) -> Option<Layout> {
        Some(match (self.constant("List")? != 0, self.constant("Layout")?) {
            (true, 0) | (false, 4 | 5) => Layout::Mk1,
            (true, _) => Layout::Deltas,
            (false, 0) => Layout::Span,
            (false, 1) => Layout::ShortSpan,
            (false, 6) if align >= 16 => Layout::Scaled128,
            // poplibs' assembly reads a COMPACT_PTR as a whole address, whatever its alignment.
            (false, _) => Layout::OnePtr,
        })
    }

    fn constant(&self, name: &str) -> Option<usize> {
        self.part(name)?.number.map(|value| value as usize)
    }
}
