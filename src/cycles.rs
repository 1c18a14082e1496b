//! The cycles that assembly is counted to take, as opposed to the estimates of a plan.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

/// The lines that the text form lists.
const SHOWN_LINES: usize = 20;

/// The cycles of a program's assembly, by the rules in the manual. They are counted, not measured.
#[derive(Clone, Debug, Default)]
pub struct CountedCycles {
    vertices: BTreeMap<String, VertexCycles>,
    /// By the source, and by the line within an `asm` statement.
    lines: BTreeMap<(String, u32), LineCycles>,
}

/// The cycles of all the runs of the vertices of one class, each from its entry to its last exit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VertexCycles {
    /// The class's name.
    pub name: String,
    /// How often such a vertex ran, on any tile.
    pub runs: u64,
    /// The cycles of the shortest run.
    pub least: u64,
    /// The cycles of the longest run.
    pub most: u64,
    /// The cycles of all the runs.
    pub total: u64,
    /// Whether the assembly is inline, so that the time in the C++ around it is left out.
    pub is_lower_bound: bool,
}

/// The cycles that workers and supervisors spent on one line of assembly.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LineCycles {
    /// The `file:line` of the instruction, or of its `asm` statement.
    pub source: String,
    /// The instruction or bundle. A line in a macro may stand for several, and this is one.
    pub instruction: String,
    /// How often it issued.
    pub issues: u64,
    /// Added up over all the workers and tiles.
    pub cycles: u64,
}

impl CountedCycles {
    /// Each class that ran assembly, the costliest first.
    pub fn vertices(&self) -> Vec<&VertexCycles> {
        let mut all: Vec<_> = self.vertices.values().collect();
        all.sort_by_key(|vertex| Reverse(vertex.total));
        all
    }

    /// Each line that ran, the costliest first.
    pub fn lines(&self) -> Vec<&LineCycles> {
        let mut all: Vec<_> = self.lines.values().collect();
        all.sort_by_key(|line| Reverse(line.cycles));
        all
    }

    pub(crate) fn add_run(&mut self, name: &str, cycles: u64, is_lower_bound: bool) {
        let vertex = self.vertices.entry(name.to_owned()).or_insert_with(|| VertexCycles {
            name: name.to_owned(),
            runs: 0,
            least: cycles,
            most: cycles,
            total: 0,
            is_lower_bound,
        });
        vertex.runs += 1;
        vertex.least = vertex.least.min(cycles);
        vertex.most = vertex.most.max(cycles);
        vertex.total += cycles;
    }

    pub(crate) fn add_line(
        &mut self,
        source: String,
        own_line: u32,
        instruction: String,
        issues: u64,
        cycles: u64,
    ) {
        let line = self.lines.entry((source.clone(), own_line)).or_insert_with(|| LineCycles {
            source,
            instruction: instruction.clone(),
            issues: 0,
            cycles: 0,
        });
        // Which one is kept must not depend on which runner answered first.
        if instruction < line.instruction {
            line.instruction = instruction;
        }
        line.issues += issues;
        line.cycles += cycles;
    }
}

impl VertexCycles {
    /// The cycles of one run, as in `120`, `120 to 126` or `at least 120`.
    pub(crate) fn each(&self) -> String {
        let bound = if self.is_lower_bound { "at least " } else { "" };
        match self.least == self.most {
            true => format!("{bound}{}", self.least),
            false => format!("{bound}{} to {}", self.least, self.most),
        }
    }
}

/// A table of the vertices, and one of the costliest lines.
impl fmt::Display for CountedCycles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.vertices.is_empty() {
            return write!(f, "no assembly ran, so no cycles were counted");
        }
        writeln!(f, "counted cycles, by vertex:\n{:>22} {:>10}  vertex", "cycles a run", "runs")?;
        for vertex in self.vertices() {
            writeln!(f, "{:>22} {:>10}  {}", vertex.each(), vertex.runs, vertex.name)?;
        }
        let lines = self.lines();
        let total: u64 = lines.iter().map(|line| line.cycles).sum();
        write!(f, "by line, over all workers and tiles:")?;
        write!(f, "\n{:>6} {:>15} {:>10}  line", "share", "cycles", "issues")?;
        for LineCycles { source, instruction, issues, cycles } in lines.iter().take(SHOWN_LINES) {
            let share = 100.0 * *cycles as f64 / total as f64;
            write!(f, "\n{share:>5.1}% {cycles:>15} {issues:>10}  {source}  {instruction}")?;
        }
        if lines.len() > SHOWN_LINES {
            write!(f, "\nand {} cheaper lines", lines.len() - SHOWN_LINES)?;
        }
        Ok(())
    }
}
