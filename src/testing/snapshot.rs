//! All that a run leaves in memory and in the generators, and where two runs differ.

use tilesim_codelets::num::DType;
use tilesim_codelets::rng::Generator;
use tilesim_codelets::vertex::WORKERS;

use crate::builder::Graph;
use crate::diag::{Result, refuse};
use crate::engine::Engine;
use crate::graph::{Kind, Tensor};
use crate::tensor::Array;

pub struct Snapshot {
    /// Each variable that steps may write, whole, and its contents.
    memory: Vec<(Tensor, Array)>,
    pub generators: Vec<[Generator; WORKERS]>,
}

fn writable_variables(graph: &Graph) -> Vec<Tensor> {
    let plain = graph.description.variables.iter().filter(|variable| variable.kind == Kind::Plain);
    plain.cloned().map(Tensor::whole).collect()
}

impl Snapshot {
    pub fn of(engine: &mut Engine) -> Result<Self> {
        let mut memory = Vec::new();
        for tensor in writable_variables(engine.graph()) {
            let values = engine.peek(&tensor)?;
            memory.push((tensor, values));
        }
        Ok(Self { memory, generators: engine.generators()?.to_vec() })
    }

    /// Every element's complement. Unlike a fixed pattern, it cannot be right by chance.
    pub fn poison(&self) -> Result<Self> {
        let mut memory = Vec::new();
        for (tensor, values) in &self.memory {
            let flip = if values.dtype() == DType::Bool { 1 } else { u8::MAX };
            let bytes: Vec<_> = values.bytes().iter().map(|byte| byte ^ flip).collect();
            let poison = Array::from_bytes(values.dtype(), values.shape(), &bytes)?;
            memory.push((tensor.clone(), poison));
        }
        Ok(Self { memory, generators: Vec::new() })
    }

    /// Has a graph start from this memory, except where it has starting values of its own.
    pub fn start(&self, graph: &mut Graph) -> Result<()> {
        let tensors = writable_variables(graph);
        let earlier = self.memory.iter().map(|(tensor, _)| (tensor.dtype(), tensor.shape()));
        if !earlier.eq(tensors.iter().map(|tensor| (tensor.dtype(), tensor.shape()))) {
            refuse!("the graph has other tensors than before; build the same graph every time");
        }
        let contents = self.memory.iter().map(|(_, values)| values.clone());
        graph.description.initial.splice(..0, tensors.into_iter().zip(contents));
        Ok(())
    }

    /// How this differs from a reference run that started from the same poison, if it does.
    pub fn difference(&self, reference: &Self, poison: &Self, exact_nans: bool) -> Option<String> {
        let rule = Comparison { against: "the reference", exact_nans, skips_poison: false };
        self.compare(reference, poison, rule)
    }

    /// How what this run wrote differs from the checked run, which had no poison, if it does.
    pub fn written_difference(
        &self,
        checked: &Self,
        poison: &Self,
        exact_nans: bool,
    ) -> Option<String> {
        let rule = Comparison { against: "the checked run", exact_nans, skips_poison: true };
        self.compare(checked, poison, rule)
    }

    fn compare(&self, expected: &Self, poison: &Self, rule: Comparison) -> Option<String> {
        let variables = self.memory.iter().zip(&expected.memory).zip(&poison.memory);
        for (((tensor, found), (_, expected)), (_, poison)) in variables {
            if let Some(difference) = rule.elements(tensor, found, expected, poison) {
                return Some(difference);
            }
        }
        rule.generators(self.generators.as_flattened(), expected.generators.as_flattened())
    }
}

#[derive(Clone, Copy)]
struct Comparison {
    against: &'static str,
    exact_nans: bool,
    skips_poison: bool,
}

impl Comparison {
    fn elements(
        self,
        tensor: &Tensor,
        found: &Array,
        expected: &Array,
        poison: &Array,
    ) -> Option<String> {
        if found.bytes() == expected.bytes() {
            return None;
        }
        let dtype = found.dtype();
        let elements = found.words().zip(expected.words()).zip(poison.words()).enumerate();
        let mut wrong = elements.filter(|&(_, ((found, expected), poison))| {
            let agrees =
                if self.exact_nans { found == expected } else { dtype.same(found, expected) };
            let is_skipped = self.skips_poison && found == poison;
            !agrees && !is_skipped
        });
        let (index, ((found, expected), poison)) = wrong.next()?;

        let show = |bits| format!("{} (0x{})", dtype.show(bits), dtype.hex(bits));
        let tile = tensor.regions().iter().find(|region| region.elements.contains(&index))?.tile;
        let unwritten = if found == poison { ", the poison that it started with" } else { "" };
        Some(format!(
            "`{}` on tile {tile} is {}{unwritten}, but {} left {}; {} of {} elements differ",
            tensor.layout.element(index)?,
            show(found),
            self.against,
            show(expected),
            1 + wrong.count(),
            tensor.len()
        ))
    }

    fn generators(self, found: &[Generator], expected: &[Generator]) -> Option<String> {
        let at = found.iter().zip(expected).position(|(found, expected)| found != expected)?;
        let (found, expected) = (found[at], expected[at]);
        let distance = match (draws_between(found, expected), draws_between(expected, found)) {
            (Some(draws), _) => format!("; it took {draws} too few draws"),
            (_, Some(draws)) => format!("; it took {draws} too many draws"),
            _ => String::new(),
        };
        Some(format!(
            "the generator of tile {}, worker {} has registers {:08x?}, but {} left {:08x?}{distance}",
            at / WORKERS,
            at % WORKERS,
            found.registers(),
            self.against,
            expected.registers()
        ))
    }
}

/// How many draws take `from` to `to`, if a small number does.
fn draws_between(mut from: Generator, to: Generator) -> Option<u32> {
    const MAX_DRAWS: u32 = 1 << 16;
    (1..=MAX_DRAWS).find(|_| {
        from.skip(1);
        from == to
    })
}
