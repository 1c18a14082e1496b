//! Holds the rule for races, Rust vertices and the runner's fast form to the same traces.

use std::collections::{BTreeMap, VecDeque};

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use tilesim::{
    Array, Code, CodeletFile, Codelets, ComputeSet, DType, Engine, Fault, Graph, InOut, Mapping,
    Options, Target, Tensor, Vertex, Worker,
};

use crate::cpp::{Project, source};
use crate::support::seeded;

// No public interface can give the rule signals.
#[path = "../../src/check/race.rs"]
mod rule;
use rule::{Access, Clash, Manner, Races};

const BYTES: usize = 16;

/// In the order of `traces.cpp`.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Load,
    Store,
    Add,
    /// Loads until it sees something other than zero, with a fence between plain loads.
    Wait,
    Fence,
}

#[derive(Clone, Copy, Debug)]
struct Op {
    worker: u32,
    action: Action,
    manner: Manner,
    size: usize,
    address: usize,
    /// For every byte.
    value: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Stores,
    Load,
    Parts,
}

/// For each kind of race: how many bytes it has, and the lowest and the highest of them.
#[derive(Debug, Default, PartialEq)]
struct Verdict(BTreeMap<Kind, (u64, usize, usize)>);

impl Verdict {
    fn add(&mut self, kind: Kind, count: u64, lowest: usize, highest: usize) {
        let known = self.0.entry(kind).or_insert((0, lowest, highest));
        *known = (known.0 + count, known.1.min(lowest), known.2.max(highest));
    }
}

/// Reads workers that `|` separates, and their operations that commas separate. `x`, `y`, `f` and
/// `g` are the four words; `x.0` and `x.1` are halves of one, and `xy` is two.
fn parse(trace: &str) -> Vec<Op> {
    let mut ops = Vec::new();
    for (worker, text) in (0..).zip(trace.split('|')) {
        for text in text.split(',').filter(|text| !text.trim().is_empty()) {
            let words: Vec<_> = text.split_whitespace().collect();
            let (manner, words) = match words[0] {
                "volatile" => (Manner::Volatile, &words[1..]),
                "atomic" => (Manner::Atomic, &words[1..]),
                _ => (Manner::Plain, &words[..]),
            };
            let (action, place, value) = match *words {
                ["fence"] => (Action::Fence, "x", "0"),
                ["load", place] => (Action::Load, place, "0"),
                ["wait", place] => (Action::Wait, place, "0"),
                [place, "=", value] => (Action::Store, place, value),
                [place, "+=", value] => (Action::Add, place, value),
                _ => panic!("`{text}` is no operation"),
            };
            let word = 4 * "xyfg".find(&place[..1]).unwrap();
            let (address, size) = match place.split_once('.') {
                Some((_, half)) => (word + 2 * half.parse::<usize>().unwrap(), 2),
                None => (word, 4 * place.len()),
            };
            ops.push(Op { worker, action, manner, size, address, value: value.parse().unwrap() });
        }
    }
    ops
}

/// Plays a trace in the order that the runner does, where a worker gives way at each fence and
/// before each signal.
fn by_rule(ops: &[Op]) -> Verdict {
    let (mut races, mut memory) = (Races::new(BYTES), [0; BYTES]);
    let own = |worker| ops.iter().filter(|op| op.worker == worker).copied().collect();
    let mut queues: Vec<VecDeque<Op>> = (0..6).map(own).collect();
    let mut has_given_way = [false; 6];
    while queues.iter().any(|queue| !queue.is_empty()) {
        for (queue, has_given_way) in queues.iter_mut().zip(&mut has_given_way) {
            while let Some(&op) = queue.front() {
                if op.action == Action::Fence {
                    races.fence(op.worker);
                    queue.pop_front();
                    break;
                }
                if op.manner != Manner::Plain && !std::mem::replace(has_given_way, true) {
                    break;
                }
                *has_given_way = false;
                let old = play(op, &mut memory, &mut races);
                if op.action != Action::Wait || old != 0 {
                    queue.pop_front();
                } else if op.manner == Manner::Plain {
                    queue.push_front(Op { action: Action::Fence, ..op });
                }
            }
        }
    }

    let mut verdict = Verdict::default();
    for race in races.finish() {
        let [lowest, highest] =
            [race.bytes.trailing_zeros(), race.bytes.ilog2()].map(|byte| race.word + byte as usize);
        let count = race.bytes.count_ones().into();
        match race.clash {
            Clash::Stores(_) => verdict.add(Kind::Stores, count, lowest, highest),
            Clash::Load => verdict.add(Kind::Load, count, lowest, highest),
            Clash::Parts(_) => verdict.add(Kind::Parts, 1, lowest, lowest),
        }
    }
    verdict
}

/// Gives what the bytes held.
fn play(op: Op, memory: &mut [u8], races: &mut Races) -> u64 {
    let Op { worker, manner, size, address, .. } = op;
    let bytes = &mut memory[address..][..size];
    let old = bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
    let value = u64::from_le_bytes([op.value; 8]);
    let new = match op.action {
        Action::Store => Some(value),
        Action::Add => Some(old.wrapping_add(value)),
        _ => None,
    };
    bytes.copy_from_slice(&new.unwrap_or(old).to_le_bytes()[..size]);
    let loads = op.action != Action::Store;
    races.access(Access { worker, address, size, manner, loads, old, new, is_unset: false });
    old
}

fn checked(add_vertex: impl FnOnce(&mut Graph, &Tensor, &mut ComputeSet)) -> Verdict {
    let mut graph = Graph::new(target());
    let zeros = Array::new(&[BYTES], &[0u8; BYTES]).unwrap();
    let memory = graph.tensor_from("m", &zeros, &Mapping::default()).unwrap();
    let mut set = ComputeSet::new();
    add_vertex(&mut graph, &memory, &mut set);
    graph.execute(set).unwrap();
    let mut engine = Engine::with_options(graph, Options::default().check(true)).unwrap();
    assert_eq!(engine.run().is_ok(), engine.findings().is_empty());

    let mut verdict = Verdict::default();
    for finding in engine.findings() {
        let kind = match finding.code {
            Code::SubwordRace => Kind::Parts,
            Code::Race if finding.message.contains("reads") => Kind::Load,
            Code::Race => Kind::Stores,
            _ => panic!("{finding}"),
        };
        let range = finding.notes.iter().find(|note| note.starts_with("it happens from"));
        let text = range.or(finding.place.element.as_ref()).unwrap();
        let indices: Vec<_> = text.split(['[', ']']).filter_map(|part| part.parse().ok()).collect();
        verdict.add(kind, finding.count, indices[0], indices[indices.len() - 1]);
    }
    verdict
}

fn target() -> Target {
    Target::default().with_tiles(1).unwrap()
}

fn by_runner(codelets: &Codelets, ops: &[Op]) -> Verdict {
    let words = |op: &Op| {
        let (size, address) = (op.size as u32, op.address as u32);
        [op.worker, op.action as u32, op.manner as u32, size, address, op.value.into()]
    };
    let words: Vec<_> = ops.iter().flat_map(words).collect();
    checked(|graph, memory, set| {
        let words = Array::new(&[words.len()], &words).unwrap();
        let ops = graph.tensor_from("ops", &words, &Mapping::default()).unwrap();
        let sums = graph.tensor("sums", DType::U32, &[6]).unwrap();
        let mut vertex = codelets.vertex("Trace").unwrap();
        for (field, tensor) in [("ops", &ops), ("memory", memory), ("sums", &sums)] {
            vertex = vertex.connect(field, tensor).unwrap();
        }
        vertex.add_to(set, 0).unwrap();
    })
}

struct Player {
    ops: Vec<Op>,
    memory: InOut<u8>,
}

impl Vertex for Player {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        let id = worker.id();
        for op in self.ops.iter().filter(|op| op.worker == id) {
            for index in op.address..op.address + op.size {
                match op.action {
                    Action::Store => worker.store(self.memory, index, op.value)?,
                    _ => drop(worker.load(self.memory, index)?),
                }
            }
        }
        Ok(())
    }
}

/// None if a Rust vertex cannot play the trace.
fn by_rust_vertex(ops: &[Op]) -> Option<Verdict> {
    let is_plain =
        |op: &Op| op.manner == Manner::Plain && matches!(op.action, Action::Load | Action::Store);
    ops.iter().all(is_plain).then(|| {
        checked(|_, memory, set| {
            set.add(0, |vertex| Player { ops: ops.to_vec(), memory: vertex.in_out("m", memory) });
        })
    })
}

fn codelets() -> Option<Codelets> {
    Project::new()?;
    Some(Codelets::compile(&[CodeletFile::new(source("traces.cpp"))], target()).unwrap())
}

/// The rule's verdict, once the other forms have agreed with it.
fn verdict(codelets: Option<&Codelets>, ops: &[Op]) -> Verdict {
    let verdict = by_rule(ops);
    if let Some(rust) = by_rust_vertex(ops) {
        assert_eq!(rust, verdict, "a Rust vertex, on {ops:?}");
    }
    if let Some(codelets) = codelets {
        assert_eq!(by_runner(codelets, ops), verdict, "the runner, on {ops:?}");
    }
    verdict
}

const TRACES: &[(&str, &[Kind])] = &[
    ("x = 1 | y = 2", &[]),
    ("x = 1 | x = 1", &[]),
    ("x = 1 | x = 2", &[Kind::Stores]),
    ("x = 0 | x = 2", &[Kind::Stores]),
    ("x = 1, x = 2 | x = 2", &[Kind::Stores]),
    ("xy = 1 | y = 2", &[Kind::Stores]),
    // A load against a store, in either order.
    ("load x | load x", &[]),
    ("x = 1 | load x", &[Kind::Load]),
    ("load x | x = 1", &[Kind::Load]),
    ("load x | x = 0", &[]),
    ("x = 1, x = 0 | load x", &[Kind::Load]),
    ("x = 1, load x | x = 1, load x", &[]),
    ("x = 1 | x = 1 | load x", &[Kind::Load]),
    ("load x, x = 1 | x = 1", &[Kind::Load]),
    ("x.0 = 1 | load x.1", &[]),
    // Parts of a word.
    ("x.0 = 1 | x.1 = 1", &[Kind::Parts]),
    ("x.0 = 1 | x.0 = 1, x.1 = 1", &[Kind::Parts]),
    ("x = 1 | x.0 = 1", &[Kind::Parts]),
    ("x.0 = 1, x.1 = 2 | x.0 = 1, x.1 = 2", &[]),
    ("volatile f.0 = 1 | volatile f.1 = 1", &[Kind::Parts]),
    ("atomic f.0 += 1 | atomic f.1 += 1", &[]),
    // Flags.
    ("x = 1, volatile f = 1 | volatile wait f, load x, x = 2", &[]),
    ("volatile wait f, load x | x = 1, volatile f = 1", &[]),
    ("volatile f = 1, x = 1 | volatile wait f, load x", &[Kind::Load]),
    ("x = 1, volatile f = 1 | load x, volatile wait f", &[Kind::Load]),
    ("x = 1, volatile f = 1 | volatile wait f, volatile g = 1 | volatile wait g, x = 2", &[]),
    ("x.0 = 1, atomic f += 1 | atomic wait f, x.1 = 1", &[]),
    ("f = 1 | volatile wait f", &[Kind::Load]),
    ("volatile x = 1 | volatile x = 2", &[Kind::Stores]),
    ("atomic x = 1 | atomic x = 2 | atomic x += 1 | volatile x = 0", &[]),
    ("atomic x += 1 | load x", &[Kind::Load]),
    ("x = 1 | x = 1, volatile f = 1 | volatile wait f, load x", &[]),
    // Fences.
    ("x = 1, fence | fence, load x", &[Kind::Load]),
    ("x = 1, fence, f = 1 | wait f, load x, x = 2", &[]),
    ("wait f, load x | x = 1, fence, f = 1", &[]),
    ("load x, wait f | x = 1, fence, f = 1", &[Kind::Load]),
    ("volatile f = 1, fence, x = 1 | volatile wait f, fence, load x", &[Kind::Load]),
];

#[test]
fn every_form_of_the_rule_judges_the_table_of_traces() {
    let codelets = codelets();
    for (trace, kinds) in TRACES {
        let found: Vec<_> = verdict(codelets.as_ref(), &parse(trace)).0.into_keys().collect();
        assert_eq!(&found, kinds, "{trace}");
    }
}

/// Traces of the first `kinds` kinds of operation, of which two are plain loads and stores.
fn traces(kinds: usize) -> impl Strategy<Value = Vec<Op>> {
    let all = [
        (Action::Load, Manner::Plain),
        (Action::Store, Manner::Plain),
        (Action::Load, Manner::Volatile),
        (Action::Store, Manner::Volatile),
        (Action::Add, Manner::Atomic),
        (Action::Fence, Manner::Plain),
        (Action::Load, Manner::Atomic),
        (Action::Store, Manner::Atomic),
    ];
    let size = prop::sample::select(&[1, 2, 4, 4, 4, 8][..]);
    let op = (0..3u32, 0..kinds, size, 0..BYTES, 0..3u8).prop_map(
        move |(worker, kind, size, address, value)| {
            let (action, manner) = all[kind];
            Op { worker, action, manner, size, address: address / size * size, value }
        },
    );
    prop::collection::vec(op, 1..3 * kinds)
}

#[test]
fn every_form_of_the_rule_agrees_on_random_traces() {
    let codelets = codelets();
    for (kinds, cases) in [(2, 100), (8, 400)] {
        let agree = |ops: Vec<Op>| {
            verdict(codelets.as_ref(), &ops);
            Ok(())
        };
        TestRunner::new(seeded(cases)).run(&traces(kinds), agree).unwrap();
    }
}

proptest! {
    #![proptest_config(seeded(5000))]

    #[test]
    fn whether_plain_accesses_race_does_not_depend_on_who_runs_first(ops in traces(2)) {
        let reversed: Vec<_> = ops.iter().map(|&op| Op { worker: 2 - op.worker, ..op }).collect();
        prop_assert_eq!(by_rule(&ops).0.is_empty(), by_rule(&reversed).0.is_empty());
    }
}
