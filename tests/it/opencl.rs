//! The OpenCL back end: users' kernels, views, residency, splitting, declines and errors.

use tilesim::poprand;
use tilesim::testing::{Agreement, Run};
use tilesim::{
    Array, Backend, Code, ComputeSet, DType, Device, DeviceKind, Engine, Error, Fault, Feature,
    FloatMode, Graph, InOut, Input, Kernel, Mapping, Options, Result, Tensor, Vertex, Worker,
};

use crate::support;

pub fn device() -> Option<Device> {
    Device::preferred().inspect_err(|_| support::missing("an OpenCL driver")).ok()
}

/// Bit patterns of every kind, NaNs and subnormals among them.
pub fn noise(dtype: DType, len: usize) -> Array {
    let byte = |i: usize| ((i as u64 + 1).pow(2).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8;
    let bytes: Vec<u8> = (0..len * dtype.size()).map(byte).collect();
    Array::from_bytes(dtype, &[len], &bytes).unwrap()
}

pub fn noisy_tensor(graph: &mut Graph, name: &str, dtype: DType, len: usize) -> Result<Tensor> {
    graph.tensor_from(name, &noise(dtype, len), &Mapping::default())
}

fn load<T>(options: Options, build: impl Fn(&mut Graph) -> Result<T>) -> (Engine, T) {
    let mut graph = Graph::new(support::tiles(4));
    let outputs = build(&mut graph).unwrap();
    (Engine::with_options(graph, options).unwrap(), outputs)
}

fn on(device: &Device) -> Options {
    Options::default().backend(Backend::OpenCl).device(device.clone())
}

/// What two runs with `options` did. They must leave what two on the reference path do.
#[track_caller]
fn compare(options: Options, tiles: u32, build: impl Fn(&mut Graph) -> Result<Tensor>) -> Run {
    let reference = Agreement::on(support::tiles(tiles)).skip(Backend::Simd).skip(Backend::OpenCl);
    reference.also(options).runs(2).graph(build).unwrap().runs.pop().unwrap()
}

/// As [`compare`], and every vertex must have run on the device.
#[track_caller]
fn agree(device: &Device, tiles: u32, build: impl Fn(&mut Graph) -> Result<Tensor>) {
    let run = compare(on(device), tiles, build);
    assert!(run.ran_all(), "{run:?}");
}

type Form = fn(Kernel) -> Result<Kernel, &'static str>;

/// `sum = 3 * sum + x + tile`, for all but the last element, which is left alone.
struct Accumulate {
    x: Input<u32>,
    sum: InOut<u32>,
    form: Form,
}

impl Vertex for Accumulate {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        for i in worker.share(self.sum.len() - 1) {
            let (x, sum) = (worker.load(self.x, i)?, worker.load(self.sum, i)?);
            worker.store(
                self.sum,
                i,
                sum.wrapping_mul(3).wrapping_add(x).wrapping_add(worker.tile()),
            )?;
        }
        Ok(())
    }

    /// Far too many, so that a quick test looks like a long job to `auto`.
    fn instructions(&self) -> Option<u64> {
        Some(10_000_000)
    }

    fn kernel(&self, _: FloatMode) -> Result<Kernel, &'static str> {
        const SOURCE: &str = "void compute(const Vertex *v) {
            global const uint *x = v->field[0];
            global uint *sum = v->field[1];
            for (uint i = v->item; i + 1 < v->length[1]; i += v->items) {
                sum[i] = (uint)v->parameter[0] * sum[i] + x[i] + v->tile;
                #ifdef FAILS
                if (v->tile >= 2) fail(v);
                #endif
            }
        }";
        (self.form)(Kernel::new(SOURCE).parameter(3_u32).items(self.sum.len() / 3 + 1))
    }
}

fn accumulate(graph: &mut Graph, x: &Tensor, sum: &Tensor, form: Form) -> Result<()> {
    let mut set = ComputeSet::new();
    set.add_on(sum, |vertex| Accumulate {
        x: vertex.input("x", x),
        sum: vertex.in_out("sum", sum),
        form,
    });
    graph.execute(set)
}

fn one_step(form: Form) -> impl Fn(&mut Graph) -> Result<Tensor> {
    move |graph| {
        let (x, sum) = (
            noisy_tensor(graph, "x", DType::U32, 999)?,
            noisy_tensor(graph, "sum", DType::U32, 999)?,
        );
        accumulate(graph, &x, &sum, form)?;
        Ok(sum)
    }
}

/// Transposed, strided, joined, repeated and aliased fields, and copies at several alignments.
fn views(graph: &mut Graph) -> Result<Tensor> {
    let a = noisy_tensor(graph, "a", DType::U32, 60 * 50)?;
    let b = noisy_tensor(graph, "b", DType::U32, 60 * 50)?;
    let c = noisy_tensor(graph, "c", DType::U32, 3000)?;
    let transposed = a.reshape(&[60, 50])?.transpose(&[1, 0])?;
    accumulate(graph, &b, &transposed, Ok)?;
    accumulate(graph, &transposed, &c, Ok)?;
    accumulate(graph, &c, &c, Ok)?;
    accumulate(graph, &a.slice(7..8)?.broadcast(&[3000])?, &b, Ok)?;
    let joined = Tensor::concat(&[b.slice_axis(0, 0..3000, 3)?, c.slice(1..501)?], 0)?;
    accumulate(graph, &a.slice(1500..3000)?, &joined, Ok)?;
    let backward: Result<Vec<_>> =
        (0..300).rev().map(|row| b.slice(10 * row..10 * row + 10)).collect();
    accumulate(graph, &Tensor::concat(&backward?, 0)?, &a, Ok)?;
    graph.copy(&transposed, &c)?;
    graph.copy(&c.slice(0..700)?, &c.slice(3..703)?)?;
    graph.copy(&c.slice(0..2990)?, &c.slice(10..3000)?)?;
    graph.copy(&c.slice(5..1505)?, &joined)?;

    let (half, other) = (
        noisy_tensor(graph, "half", DType::F16, 3000)?,
        noisy_tensor(graph, "other", DType::F16, 3001)?,
    );
    poprand::dropout(
        graph,
        &half,
        &half.reshape(&[30, 100])?.transpose(&[1, 0])?.flatten(),
        0.6,
        1.0,
    )?;
    graph.copy(&half, &other.slice(1..3001)?)?;
    Ok(other)
}

#[test]
fn views_are_gathered_and_scattered_on_the_device() {
    let Some(device) = device() else { return };
    agree(&device, 7, views);
}

#[test]
fn tensors_larger_than_one_allocation_are_split() {
    let Some(mut device) = device() else { return };
    for allocation in [8192, 9000] {
        device.allocation = allocation;
        agree(&device, 7, views);
        agree(&device, 40, |graph| {
            let out = graph.tensor("out", DType::F32, &[30_001])?;
            poprand::normal(graph, &out, 0.0, 1.0)?;
            out.slice(1000..9000)
        });
    }
}

#[test]
fn host_and_device_take_turns() {
    let Some(device) = device() else { return };
    let run = compare(on(&device), 4, |graph| {
        let (x, sum) = (
            noisy_tensor(graph, "x", DType::U32, 400)?,
            noisy_tensor(graph, "sum", DType::U32, 400)?,
        );
        let coins = graph.tensor("coins", DType::I32, &[400])?;
        graph.repeat(6, |graph| {
            poprand::bernoulli(graph, &coins, 0.5)?;
            let on_cpu = |graph: &mut Graph| accumulate(graph, &sum, &x, |_| Err("it is shy"));
            graph.if_else(&coins.slice(9..10)?, on_cpu, |_| Ok(()))?;
            accumulate(graph, &x, &sum, Ok)
        })?;
        Ok(sum)
    });
    assert_eq!(run.vertices.opencl, 2 * 6 * 2 * 4);
    assert!(run.vertices.reference > 0);
    let [finding] = &run.warnings[..] else { panic!("{run:?}") };
    assert_eq!(
        (finding.code, finding.place.vertex.as_deref()),
        (Code::Declined, Some("Accumulate"))
    );
    assert!(finding.message.ends_with("it is shy"), "{finding}");
}

#[test]
fn the_hosts_writes_between_runs_reach_the_device() {
    let Some(device) = device() else { return };
    let results = [on(&device), Options::default().backend(Backend::Reference)].map(|options| {
        let (mut engine, outputs) = load(options, |graph| {
            let outputs = [one_step(Ok)(graph)?, graph.tensor("random", DType::F32, &[200])?];
            poprand::uniform(graph, &outputs[1], 0.0, 1.0).map(|()| outputs)
        });
        for elements in [0..999, 500..503] {
            engine.run().unwrap();
            let values = Array::new(&[elements.len()], &vec![7_u32; elements.len()]).unwrap();
            engine.write(&outputs[0].slice(elements).unwrap(), &values).unwrap();
            engine.set_generator(1, 2, tilesim::Generator::from_prng_seed(9)).unwrap();
        }
        engine.run().unwrap();
        outputs
            .iter()
            .map(|output| engine.read(output).unwrap().bytes().to_vec())
            .collect::<Vec<_>>()
    });
    assert_eq!(results[0], results[1]);
}

fn assert_declined(run: &Run, reason: &str) {
    assert_eq!(run.vertices.opencl, 0);
    let declined = run.warnings.iter().find(|finding| finding.code == Code::Declined).unwrap();
    assert!(declined.message.contains(reason), "{declined}");
}

#[test]
fn a_device_declines_what_it_cannot_do_exactly() {
    let Some(mut device) = device() else { return };
    device.features.clear();
    let forms: [(Form, &str); 5] = [
        (|kernel| Ok(kernel.needs(Feature::Denormals)), "lacks f32 denormals"),
        (|kernel| Ok(kernel.needs(Feature::ExactDivision)), "lacks correctly rounded division"),
        (|kernel| Ok(kernel.needs(Feature::F64)), "lacks f64"),
        (|kernel| Ok(kernel.group(8, u32::MAX)), "local memory"),
        (|kernel| Ok(kernel.items(usize::MAX)), "work-items"),
    ];
    for (form, reason) in forms {
        assert_declined(&compare(on(&device), 4, one_step(form)), reason);
    }
    let uniform = |max: f64| {
        move |graph: &mut Graph| {
            let out = graph.tensor("out", DType::F32, &[100])?;
            poprand::uniform(graph, &out, 0.0, max).map(|()| out)
        }
    };
    agree(&device, 2, uniform(1.0));
    assert_declined(&compare(on(&device), 2, uniform(1e-37)), "lacks f32 denormals");
    let trapping = |graph: &mut Graph| {
        graph.set_float_mode(|mode| mode.oflo = true).and_then(|()| uniform(1.0)(graph))
    };
    assert_declined(&compare(on(&device), 2, trapping), "trap");
}

fn failure(device: &Device, form: Form) -> Error {
    load(on(device), one_step(form)).0.run().unwrap_err()
}

#[test]
fn a_failed_build_gives_the_compilers_words() {
    let Some(device) = device() else { return };
    let error =
        failure(&device, |_| Ok(Kernel::new("void compute(const Vertex *v) {\n  misspelt = 1; }")));
    let text = error.to_string();
    assert!(matches!(error, Error::Unavailable(_)));
    let first_line = text.split("at line ").nth(1).and_then(|rest| rest.split(',').next()).unwrap();
    let line = format!(":{}:", first_line.parse::<u32>().unwrap() + 1);
    assert!(
        ["Accumulate", "did not build", "misspelt", &line].iter().all(|part| text.contains(part)),
        "{text}"
    );
}

#[test]
fn exhausted_memory_is_an_error() {
    let Some(mut device) = device() else { return };
    device.memory = 6000;
    let text = failure(&device, Ok).to_string();
    assert!(text.contains("out of memory") && text.contains("smaller tensors"), "{text}");
}

#[test]
fn the_first_vertex_that_fails_is_named() {
    let Some(device) = device() else { return };
    let text =
        failure(&device, |kernel| Ok(kernel.define("FAILS", 1).fails_with("no luck"))).to_string();
    assert!(text.contains("no luck") && text.contains("tile 2"), "{text}");
}

#[test]
fn auto_takes_a_gpu_only_when_it_would_be_faster() {
    let Some(mut gpu) = device() else { return };
    (gpu.kind, gpu.compute_units) = (DeviceKind::Gpu, 100);
    let used = |device: &Device, repeats: u64, form: Form| {
        let build = |graph: &mut Graph| {
            let sum = noisy_tensor(graph, "sum", DType::U32, 8000)?;
            graph.repeat(repeats, |graph| accumulate(graph, &sum, &sum, form)).map(|()| sum)
        };
        let auto = Options::default().device(device.clone()).threads(1);
        let run = compare(auto, 4, build);
        assert_eq!(run.warnings, []);
        run.vertices.opencl > 0
    };
    assert!(used(&gpu, 100, Ok));
    assert!(!used(&gpu, 1, Ok), "too little work");
    assert!(!used(&gpu, 100, |kernel| Ok(kernel.items(1))), "too few work-items");
    assert!(!used(&gpu, 100, |kernel| Ok(kernel.source("nonsense"))), "a failed build");
    let changes: [fn(&mut Device); 2] =
        [|gpu| gpu.kind = DeviceKind::Cpu, |gpu| gpu.memory = 40_000];
    for change in changes {
        let mut device = gpu.clone();
        change(&mut device);
        assert!(!used(&device, 100, Ok));
    }
}

#[test]
fn an_engine_on_a_device_can_move_to_another_thread() {
    let Some(device) = device() else { return };
    let (mut engine, _) = load(on(&device), one_step(Ok));
    let paths = std::thread::spawn(move || engine.run().map(|()| engine.paths())).join();
    assert_eq!(paths.unwrap().unwrap().opencl, 4);
}

#[test]
fn devices_are_found_by_index_and_name() {
    let Some(device) = device() else { return };
    for text in [device.index.to_string(), format!(" {} ", device.name.to_uppercase())] {
        assert_eq!(Device::find(&text).unwrap().index, device.index);
    }
    let text = Device::find("abacus").unwrap_err().to_string();
    assert!(text.contains("abacus") && text.contains(&device.name), "{text}");
}
