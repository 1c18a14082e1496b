//! The rule of the `auto` back end: whether a GPU would finish a program sooner than the CPU.
//!
//! The rates lean toward the CPU, so that a wrong guess seldom costs time.

use std::any::Any;
use std::sync::LazyLock;
use std::thread;

use tilesim_codelets::math::Elementwise;
use tilesim_codelets::num::FloatMode;
use tilesim_codelets::vertex::WORKERS;

use super::{Device, DeviceKind};
use crate::builder::Graph;
use crate::graph::{Action, Step};
use crate::plan::Launch;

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

/// Watches an engine's runs until the GPU would pay for its start, or never would.
pub struct Forecast {
    threads: Option<usize>,
    /// The only device to consider, if the user chose one.
    chosen: Option<Device>,
    /// What one run takes on the CPU, and what all so far have.
    each_run: Option<f64>,
    spent: f64,
    is_settled: bool,
}

impl Forecast {
    pub fn new(threads: Option<usize>, chosen: Option<Device>) -> Self {
        Self { threads, chosen, each_run: None, spent: 0.0, is_settled: false }
    }

    /// Called before each run. It gives a device at most once, and leaves the drivers unloaded for
    /// as long as the work is too small to pay for them.
    pub fn device_for_run(&mut self, graph: &Graph, mode: FloatMode) -> Option<Device> {
        let threads = self.threads.unwrap_or_else(|| *CORES);
        self.spent += *self.each_run.get_or_insert_with(|| {
            total(graph.steps(), &|launch| Seconds { cpu: cpu_seconds(launch, threads), gpu: 0.0 })
                .cpu
        });
        if self.is_settled || self.spent < MARGIN * START_SECONDS {
            return None;
        }
        self.is_settled = true;
        let device = self.chosen.take().or_else(|| Device::preferred().ok())?;
        is_faster(&device, graph, mode, threads).then_some(device)
    }
}

/// Whether a device that has started is the quicker place for a run.
fn is_faster(device: &Device, graph: &Graph, mode: FloatMode, threads: usize) -> bool {
    let bytes: f64 = graph
        .variables
        .iter()
        .map(|variable| (variable.len() * variable.dtype.size()) as f64)
        .sum();
    if device.kind != DeviceKind::Gpu || MARGIN * bytes > device.memory as f64 {
        return false;
    }
    let run = total(graph.steps(), &|launch| {
        let cpu = cpu_seconds(launch, threads);
        let moved: usize = launch.fields.iter().map(|field| field.bytes()).sum();
        let declined = cpu + 2.0 * moved as f64 / BUS_BYTES_A_SECOND + 4.0 * LAUNCH_SECONDS;
        Seconds { cpu, gpu: gpu_seconds(launch, device, mode).unwrap_or(declined) }
    });
    // Every variable may have to cross the bus for each run.
    MARGIN * (run.gpu + bytes / BUS_BYTES_A_SECOND) < run.cpu
}

/// Sums over the launches of one run. A `while` loop counts once, and so do both sides of an `if`.
fn total(steps: &[Step], each: &dyn Fn(&Launch) -> Seconds) -> Seconds {
    let mut sum = Seconds::default();
    let mut add = |part: Seconds, times: f64| {
        sum = Seconds { cpu: sum.cpu + times * part.cpu, gpu: sum.gpu + times * part.gpu };
    };
    for action in steps.iter().flat_map(|step| &step.actions) {
        match action {
            Action::Compute(plan) => plan.launches.iter().for_each(|launch| add(each(launch), 1.0)),
            Action::Repeat { count, body } => add(total(body, each), *count as f64),
            _ => {
                action.nested().iter().for_each(|steps| add(total(steps, each), 1.0));
                // The host has a part in all the rest, and may have to wait for the device.
                add(Seconds { cpu: 0.0, gpu: 2.0 * LAUNCH_SECONDS }, 1.0);
            }
        }
    }
    sum
}

/// Each vertex's instructions, over all of its workers.
fn instructions(launch: &Launch) -> impl Iterator<Item = f64> {
    // The chip's `sin` and `pow` are thousands of instructions, but ours are not.
    let is_elementwise = (&*launch.group as &dyn Any).is::<Vec<Elementwise>>();
    launch.vertices.iter().map(move |vertex| {
        let workers = if vertex.worker.is_some() { 1 } else { WORKERS };
        let on_chip = launch.group.instructions(vertex).unwrap_or(0) as f64 * workers as f64;
        let elements = launch.fields_of(vertex).iter().map(|field| field.layout.len()).max();
        match elements.filter(|_| is_elementwise) {
            Some(elements) => on_chip.min(MAX_INSTRUCTIONS_PER_ELEMENT * elements as f64),
            None => on_chip,
        }
    })
}

fn cpu_seconds(launch: &Launch, threads: usize) -> f64 {
    instructions(launch).sum::<f64>() / (THREAD_RATE * threads.min(launch.vertices.len()) as f64)
}

/// `None` if the device would decline.
fn gpu_seconds(launch: &Launch, device: &Device, mode: FloatMode) -> Option<f64> {
    let (mut all, mut slowest_item) = (0.0, 0.0_f64);
    for (vertex, instructions) in launch.vertices.iter().zip(instructions(launch)) {
        let kernel = launch.group.kernel(vertex, mode).ok();
        let kernel = kernel
            .filter(|kernel| !mode.traps() && device.lack(&kernel.code.features).is_none())?;
        all += instructions;
        slowest_item = slowest_item.max(instructions / kernel.items.max(1) as f64);
    }
    Some(
        LAUNCH_SECONDS
            + (all / (UNIT_RATE * f64::from(device.compute_units))).max(slowest_item / ITEM_RATE),
    )
}
