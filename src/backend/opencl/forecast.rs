//! The rule of the `auto` back end: whether a GPU would finish a program sooner than the CPU.
//!
//! The rates lean toward the CPU, so that a wrong guess seldom costs time.

use std::any::Any;
use std::sync::LazyLock;
use std::thread;

use tilesim_codelets::math::Elementwise;
use tilesim_codelets::num::FloatMode;
use tilesim_codelets::vertex::WORKERS;

use super::device::{Device, DeviceKind};
use crate::graph::{Action, Description, SequenceId, VertexCode};
use crate::plan::{Launch, Plan};

/// Simulated instructions a second: for a CPU thread, a GPU's compute unit, and one work-item.
const THREAD_RATE: f64 = 4e9;
const UNIT_RATE: f64 = 2e9;
const ITEM_RATE: f64 = 2e7;
/// The instructions that the slowest elementwise operation counts as.
const MAX_INSTRUCTIONS_PER_ELEMENT: f64 = 32.0;
const BUS_BYTES_A_SECOND: f64 = 5e9;
const LAUNCH_SECONDS: f64 = 1e-5;
/// Starting the driver and building a few kernels.
const START_SECONDS: f64 = 1.0;
/// How many times faster the GPU must look.
const MARGIN: f64 = 1.5;

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

/// The estimated seconds that one run takes.
#[derive(Clone, Copy, Default)]
struct Seconds {
    cpu: f64,
    gpu: f64,
}

/// Watches an engine's runs until the GPU would pay for its start. The drivers stay unloaded for
/// as long as the work is too small to pay for them.
pub struct Forecast {
    threads: usize,
    /// The only device to consider, if the user chose one.
    chosen: Option<Device>,
    /// What a run of each sequence takes on the CPU, and what all runs so far have.
    each_run: Vec<Seconds>,
    spent: f64,
}

impl Forecast {
    pub fn new(
        graph: &Description,
        plan: &Plan,
        threads: Option<usize>,
        chosen: Option<Device>,
    ) -> Self {
        let threads = threads.unwrap_or_else(|| *CORES);
        let on_cpu = |launch: &Launch| Seconds { cpu: cpu_seconds(launch, threads), gpu: 0.0 };
        Self { threads, chosen, each_run: totals(graph, plan, on_cpu), spent: 0.0 }
    }

    /// Counts a run that is about to start. True once it is time to look for a device.
    pub fn count_run(&mut self, sequence: SequenceId) -> bool {
        self.spent += self.each_run[sequence].cpu;
        self.spent >= MARGIN * START_SECONDS
    }

    /// A device that, once started, is the quicker place to run a sequence.
    pub fn faster_device(
        self,
        graph: &Description,
        plan: &Plan,
        sequence: SequenceId,
        mode: FloatMode,
    ) -> Option<Device> {
        let device = self.chosen.or_else(|| Device::preferred().ok())?;
        let bytes: f64 = graph.variables.iter().map(|variable| variable.bytes() as f64).sum();
        if device.kind != DeviceKind::Gpu || MARGIN * bytes > device.memory as f64 {
            return None;
        }
        let run = totals(graph, plan, |launch| {
            let (cpu, group) = (cpu_seconds(launch, self.threads), &launch.group);
            let moved: usize = (0..group.fields.len()).map(|field| group.bytes(field)).sum();
            let declined = cpu + 2.0 * moved as f64 / BUS_BYTES_A_SECOND + 4.0 * LAUNCH_SECONDS;
            Seconds { cpu, gpu: gpu_seconds(launch, &device, mode).unwrap_or(declined) }
        })[sequence];
        // Every variable may have to cross the bus for each run.
        (MARGIN * (run.gpu + bytes / BUS_BYTES_A_SECOND) < run.cpu).then_some(device)
    }
}

/// For each sequence, the sum over its launches. A `while` loop counts once, and so do both sides
/// of an `if`.
fn totals(graph: &Description, plan: &Plan, each: impl Fn(&Launch) -> Seconds) -> Vec<Seconds> {
    let mut totals: Vec<Seconds> = Vec::new();
    for sequence in 0..=graph.main_id() {
        let mut sum = Seconds::default();
        let mut add = |part: Seconds, times: f64| {
            sum = Seconds { cpu: sum.cpu + times * part.cpu, gpu: sum.gpu + times * part.gpu };
        };
        // Where the host has a part, it may have to wait for the device.
        let wait = Seconds { cpu: 0.0, gpu: 2.0 * LAUNCH_SECONDS };
        for action in graph.steps_of(sequence).flat_map(|step| &step.actions) {
            match *action {
                Action::Execute(set) => {
                    plan.sets[set].launches.iter().for_each(|launch| add(each(launch), 1.0))
                }
                Action::Repeat { count, body } => add(totals[body], count as f64),
                Action::If { then: first, otherwise: second, .. }
                | Action::While { before: first, body: second, .. } => {
                    [totals[first], totals[second], wait]
                        .into_iter()
                        .for_each(|part| add(part, 1.0));
                }
                Action::Switch { ref cases, otherwise, .. } => {
                    cases.iter().for_each(|&(_, case)| add(totals[case], 1.0));
                    [totals[otherwise], wait].into_iter().for_each(|part| add(part, 1.0));
                }
                _ => add(wait, 1.0),
            }
        }
        totals.push(sum);
    }
    totals
}

/// Each vertex's instructions, over all of its workers.
fn instructions(launch: &Launch) -> impl Iterator<Item = f64> {
    let group = &launch.group;
    // The chip's `sin` and `pow` are thousands of instructions, but ours are not.
    let is_elementwise = matches!(&group.code, VertexCode::Rust(code) if (&**code as &dyn Any).is::<Vec<Elementwise>>());
    group.vertices.iter().map(move |vertex| {
        let workers = if vertex.worker.is_some() { 1 } else { WORKERS };
        let on_chip = group.code.instructions(vertex).unwrap_or(0) as f64 * workers as f64;
        let elements = vertex.fields().map(|field| group.len(field)).max();
        match elements.filter(|_| is_elementwise) {
            Some(elements) => on_chip.min(MAX_INSTRUCTIONS_PER_ELEMENT * elements as f64),
            None => on_chip,
        }
    })
}

fn cpu_seconds(launch: &Launch, threads: usize) -> f64 {
    let threads = threads.min(launch.group.vertices.len());
    instructions(launch).sum::<f64>() / (THREAD_RATE * threads as f64)
}

/// `None` if the device would decline.
fn gpu_seconds(launch: &Launch, device: &Device, mode: FloatMode) -> Option<f64> {
    let VertexCode::Rust(code) = &launch.group.code else { return None };
    let (mut all, mut slowest_item) = (0.0, 0.0_f64);
    for (vertex, instructions) in launch.group.vertices.iter().zip(instructions(launch)) {
        let kernel = code.kernel(vertex, mode).ok()?;
        if mode.traps() || device.lack(&kernel.code.features).is_some() {
            return None;
        }
        all += instructions;
        slowest_item = slowest_item.max(instructions / kernel.items.max(1) as f64);
    }
    let spread = all / (UNIT_RATE * f64::from(device.compute_units));
    Some(LAUNCH_SECONDS + spread.max(slowest_item / ITEM_RATE))
}
