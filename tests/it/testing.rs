//! The `testing` module finds each way in which a fast path can be wrong, and says where.

use std::sync::atomic::{AtomicUsize, Ordering};

use tilesim::testing::{Agreed, Agreement, Cause, Failure};
use tilesim::{
    Backend, Code, ComputeSet, DType, Fault, FloatMode, Kernel, Outcome, Output, SimdLevel, Tile,
    Vertex, Worker,
};

use crate::opencl::device;
use crate::support::{on_cpu, on_opencl, tiles};

/// What is wrong with a [`Count`].
#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    None,
    Race,
    Gap,
    BatchDeclines,
    BatchIsOff,
    BatchSkips,
    BatchDraws,
    BatchNan,
    NarrowestBatchIsOff,
    KernelIsOff,
}

/// Stores NaN in element 1, and its index in each other element.
struct Count(Output<f32>, Flaw);

fn count(index: usize) -> f32 {
    if index == 1 { f32::NAN } else { index as f32 }
}

impl Vertex for Count {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        let Self(out, flaw) = *self;
        for index in worker.share(out.len() - usize::from(flaw == Flaw::Gap)) {
            worker.store(out, index, count(index))?;
        }
        match (flaw, worker.id()) {
            (Flaw::Race, 5) => worker.store(out, 0, 1.0),
            _ => Ok(()),
        }
    }

    fn batch(group: &mut [(&Self, Tile<'_>)], level: SimdLevel) -> Outcome {
        let is_narrowest = SimdLevel::available().last().unwrap().name() == level.name();
        for (Self(out, flaw), tile) in group {
            if *flaw == Flaw::BatchDeclines {
                return Outcome::Declined("it is shy");
            }
            let is_flawed = tile.id() == 2;
            let (out, generators) = tile.output_and_generators(*out);
            let skipped = usize::from(is_flawed && *flaw == Flaw::BatchSkips);
            (skipped..out.len()).for_each(|index| out[index] = count(index));
            match flaw {
                _ if !is_flawed => {}
                Flaw::BatchIsOff => out[3..5].fill(0.5),
                Flaw::NarrowestBatchIsOff if is_narrowest => out[3] = 0.5,
                Flaw::BatchDraws => generators[4].skip(3),
                Flaw::BatchNan => out[1] = -f32::NAN,
                _ => {}
            }
        }
        Outcome::Done
    }

    fn kernel(&self, _: FloatMode) -> Result<Kernel, &'static str> {
        const SOURCE: &str = "void compute(const Vertex *v) {
            global float *out = v->field[0];
            out[v->item] = v->item == 1 ? NAN : v->item + (uint)v->parameter[0];
        }";
        let off = u32::from(self.1 == Flaw::KernelIsOff);
        Ok(Kernel::new(SOURCE).parameter(off).items(self.0.len()))
    }
}

/// Each of four tiles holds a row of 32 elements.
fn test(paths: Agreement, flaw: Flaw) -> Result<Agreed, Failure> {
    paths.vertex(DType::F32, &[4, 32], |vertex, out| Count(vertex.output("out", out), flaw))
}

#[test]
fn a_sound_vertex_passes_and_each_path_is_listed() {
    let agreed = test(on_cpu(tiles(4)), Flaw::None).unwrap();
    assert_eq!(agreed.output.values::<f32>().unwrap()[62..65], [30.0, 31.0, 0.0]);
    let mut expected = vec!["checker, 3 threads".to_owned(), "reference".to_owned()];
    for level in SimdLevel::available() {
        expected.extend([format!("simd {level}"), format!("simd {level}, 3 threads")]);
    }
    let lines = expected.iter().map(|path| format!("{path}: ran 4 of 4 vertices\n"));
    assert_eq!(agreed.to_string(), lines.collect::<String>());
}

#[test]
fn a_difference_names_its_path_and_place() {
    let levels = SimdLevel::available();
    for (flaw, level, message) in [
        (
            Flaw::BatchIsOff,
            levels[0],
            "`out[2, 3]` on tile 2 is 0.5 (0x3f000000), but the reference left 3.0 (0x40400000); \
             2 of 128 elements differ",
        ),
        // The element that is skipped should be zero, as fresh memory is.
        (Flaw::BatchSkips, levels[0], "`out[2, 0]` on tile 2 is NaN (0xffffffff), the poison"),
        (Flaw::BatchDraws, levels[0], "the generator of tile 2, worker 4 has registers"),
        (Flaw::BatchDraws, levels[0], "it took 3 too many draws"),
        (Flaw::NarrowestBatchIsOff, levels[levels.len() - 1], "`out[2, 3]` on tile 2"),
    ] {
        let failure = test(on_cpu(tiles(4)), flaw).unwrap_err();
        assert_eq!(failure.path, format!("simd {level}"));
        assert!(
            matches!(&failure.cause, Cause::Differs(text) if text.contains(message)),
            "{failure}"
        );
    }
}

#[test]
fn nans_differ_only_on_request() {
    test(on_cpu(tiles(4)), Flaw::BatchNan).unwrap();
    let failure = test(on_cpu(tiles(4)).exact_nans(), Flaw::BatchNan).unwrap_err();
    assert!(failure.to_string().contains("is NaN (0xffc00000), but"), "{failure}");
}

#[test]
fn the_checker_finds_a_faulty_definition() {
    for (flaw, code) in [(Flaw::Race, Code::Race), (Flaw::Gap, Code::Uninitialised)] {
        let failure = test(on_cpu(tiles(4)), flaw).unwrap_err();
        assert!(matches!(&failure.cause, Cause::Error(e) if e.code() == Some(code)), "{failure}");
    }
}

#[test]
fn a_path_that_declines_is_told_and_fails_only_if_required() {
    let optional = Agreement::on(tiles(4)).skip(Backend::OpenCl);
    let agreed = test(optional.clone(), Flaw::BatchDeclines).unwrap();
    assert!(agreed.runs[1].ran_all() && !agreed.runs[2].ran_all());
    assert!(agreed.to_string().contains("ran 0 of 4 vertices; the simd back end declined"));

    let failure = test(on_cpu(tiles(4)), Flaw::BatchDeclines).unwrap_err();
    assert!(matches!(&failure.cause, Cause::Declined(why) if why.contains("it is shy")));
    let failure = test(optional.require(Backend::OpenCl), Flaw::None).unwrap_err();
    assert_eq!(failure.to_string(), "opencl: it is required, but the test has no run of it");
}

#[test]
fn a_kernel_is_held_to_the_reference() {
    let Some(device) = device() else { return };
    assert_eq!(test(on_opencl(tiles(4)), Flaw::None).unwrap().runs[2].vertices.opencl, 4);
    let failure = test(Agreement::on(tiles(4)), Flaw::KernelIsOff).unwrap_err();
    assert_eq!(failure.path, format!("opencl on {}", device.name));
}

#[test]
fn memory_beside_the_output_is_compared_but_need_not_be_written() {
    let beside = |flaw| {
        on_cpu(tiles(4)).graph(|graph| {
            let other = graph.tensor("other", DType::F32, &[128])?;
            let written = other.slice(0..96)?;
            let mut set = ComputeSet::new();
            set.add_on(&written, |vertex| Count(vertex.output("out", &written), flaw));
            graph.execute(set)?;
            other.slice(0..1)
        })
    };
    beside(Flaw::None).unwrap();
    assert!(beside(Flaw::BatchIsOff).unwrap_err().to_string().contains("`other[67]` on tile 2"));
}

#[test]
fn a_graph_that_changes_between_builds_fails() {
    let builds = AtomicUsize::new(0);
    let next = || builds.fetch_add(1, Ordering::Relaxed);
    let holding = |values: &[u64]| {
        let values = tilesim::Array::new(&[values.len()], values);
        |graph: &mut tilesim::Graph| graph.tensor_from("x", &values?, &Default::default())
    };
    let failure = on_cpu(tiles(1)).graph(|graph| holding(&[next() as u64])(graph)).unwrap_err();
    assert!(failure.to_string().starts_with("reference: `x[0]` on tile 0 is 1"), "{failure}");
    let failure = on_cpu(tiles(1)).graph(|graph| holding(&vec![0; next()])(graph)).unwrap_err();
    assert!(failure.to_string().contains("build the same graph every time"), "{failure}");
}
