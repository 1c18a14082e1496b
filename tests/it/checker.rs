//! For each finding, a faulty Rust vertex or graph that gets it, and a corrected twin that does not.

use std::time::Duration;

use tilesim::{
    Array, Code, ComputeSet, DType, Diagnostic, Element, Engine, Error, Fault, Graph, Input,
    Mapping, Options, Output, Region, Result, Target, Tensor, Vertex, Worker, f16,
};

type Body<T> = fn(&mut Worker<'_>, Input<T>, Output<T>) -> Result<(), Fault>;

struct Probe<T> {
    x: Input<T>,
    out: Output<T>,
    body: Body<T>,
}

impl<T: Element> Vertex for Probe<T> {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        (self.body)(worker, self.x, self.out)
    }

    fn name(&self) -> String {
        "Probe".into()
    }
}

/// `x`, which is zeros, and `y`, which is unwritten: 24 elements on each of three tiles.
fn tensors<T: Element>() -> (Graph, Tensor, Tensor) {
    let mut graph = Graph::new(Target::default().with_tiles(3).unwrap());
    let mapping = Mapping::Regions(
        (0..3)
            .map(|tile| Region::new(tile, 24 * tile as usize..24 * (tile as usize + 1)))
            .collect(),
    );
    let x =
        graph.tensor_from("x", &Array::new(&[72], &[T::zeroed(); 72]).unwrap(), &mapping).unwrap();
    let y = graph.mapped_tensor("y", T::DTYPE, &[72], &mapping).unwrap();
    (graph, x, y)
}

fn probe<T: Element>(graph: &mut Graph, x: &Tensor, y: &Tensor, body: Body<T>) -> Result<()> {
    let mut set = ComputeSet::new();
    set.add_on(y, |vertex| Probe { x: vertex.input("in", x), out: vertex.output("out", y), body });
    graph.execute(set)
}

fn findings(graph: Graph, output: Option<&Tensor>) -> Vec<Diagnostic> {
    let options = Options::default().check(true).timeout(Duration::from_millis(20));
    let mut engine = Engine::with_options(graph, options).unwrap();
    let failed = engine.run().is_err() || output.is_some_and(|output| engine.read(output).is_err());
    assert_eq!(failed, engine.findings().iter().any(Diagnostic::is_error));
    engine.findings().to_vec()
}

fn findings_of<T: Element>(body: Body<T>) -> Vec<Diagnostic> {
    let (mut graph, x, y) = tensors::<T>();
    probe(&mut graph, &x, &y, body).unwrap();
    findings(graph, None)
}

#[track_caller]
fn only(findings: Vec<Diagnostic>, code: Code) -> Diagnostic {
    assert_eq!(
        findings.iter().map(|finding| finding.code).collect::<Vec<_>>(),
        [code],
        "{findings:#?}"
    );
    findings[0].clone()
}

fn copy<T: Element>(worker: &mut Worker<'_>, x: Input<T>, out: Output<T>) -> Result<(), Fault> {
    worker
        .share(out.len())
        .try_for_each(|index| worker.load(x, index).and_then(|x| worker.store(out, index, x)))
}

#[test]
fn race() {
    let finding = only(
        findings_of::<u32>(|worker, _, out| worker.store(out, 2, worker.id() / 4 + 5)),
        Code::Race,
    );
    assert_eq!(
        finding.to_string(),
        "error[race]: two workers write different values to `y[2]`
  --> step 0 (execute), vertex Probe, tile 0, worker 3 and worker 4, element y[2]
   = note: worker 3 stores 5 and worker 4 stores 6; on a chip either can win
   = note: it happens from `y[2]` to `y[50]`
   = note: found 3 times in all
   = help: give each worker its own elements of `out`, and combine them in a later compute set"
    );
    assert_eq!(findings_of::<u32>(|worker, _, out| worker.store(out, 2, 5)), []);
    assert_eq!(
        findings_of::<u32>(|worker, _, out| (0..2).try_for_each(|value| worker.store(
            out,
            worker.id() as usize,
            value
        ))),
        []
    );
}

#[test]
fn subword_race() {
    let finding = only(
        findings_of::<f16>(|worker, _, out| worker.store(out, worker.id() as usize, f16::ONE)),
        Code::SubwordRace,
    );
    assert_eq!((finding.place.workers, finding.count), (vec![0, 1], 9));
    only(
        findings_of::<u8>(|worker, _, out| worker.store(out, 2 * worker.id() as usize, 1)),
        Code::SubwordRace,
    );
    assert_eq!(
        findings_of::<f16>(|worker, _, out| worker.store(out, 2 * worker.id() as usize, f16::ONE)),
        []
    );
    assert_eq!(findings_of::<u8>(copy), []);
}

#[test]
fn a_slice_keeps_its_place_in_the_word() -> Result<()> {
    let run = |align| {
        let (mut graph, x, y) = tensors::<f16>();
        let (x, y) = (x.slice(0..20)?, y.slice(1..21)?);
        let mut set = ComputeSet::new();
        set.add(0, |vertex| {
            let probe = Probe::<f16> {
                x: vertex.input("in", &x),
                out: vertex.output("out", &y),
                body: copy,
            };
            vertex.align(probe.out, align);
            probe
        });
        graph.execute(set).map(|()| findings(graph, None))
    };
    only(run(2)?, Code::SubwordRace);
    assert_eq!(run(4)?, []);
    Ok(())
}

#[test]
fn uninitialised() -> Result<()> {
    let (mut graph, x, y) = tensors::<f32>();
    probe::<f32>(&mut graph, &y, &x, copy)?;
    let finding = only(findings(graph, None), Code::Uninitialised);
    assert_eq!((finding.place.element.as_deref(), finding.count), (Some("y[0]"), 72));

    let (mut graph, x, y) = tensors::<f32>();
    probe::<f32>(&mut graph, &x, &y, |worker, _, out| {
        (0..23).try_for_each(|index| worker.store(out, index, 1.0))
    })?;
    assert_eq!(
        only(findings(graph, Some(&y)), Code::Uninitialised).place.element.as_deref(),
        Some("y[23]")
    );

    let (mut graph, x, y) = tensors::<f32>();
    graph.copy(&y, &x)?;
    only(findings(graph, None), Code::Uninitialised);
    only(findings_of::<f32>(|worker, _, out| worker.load(out, 0).map(drop)), Code::Uninitialised);

    let (mut graph, x, y) = tensors::<f32>();
    probe::<f32>(&mut graph, &x, &y, copy)?;
    probe::<f32>(&mut graph, &y, &y, copy)?;
    assert_eq!(findings(graph, Some(&y)), []);
    Ok(())
}

#[test]
fn an_output_has_no_content_of_its_own() -> Result<()> {
    let run = |tile| {
        let (mut graph, x, _) = tensors::<f32>();
        let (input, out) = (x.slice(0..4)?, x.slice(4..8)?);
        let body: Body<f32> = |worker, _, out| worker.load(out, 0).map(drop);
        let mut set = ComputeSet::new();
        set.add(tile, |vertex| Probe {
            x: vertex.input("in", &input),
            out: vertex.output("out", &out),
            body,
        });
        graph.execute(set).map(|()| findings(graph, None))
    };
    only(run(0)?, Code::StaleOutput);
    only(run(1)?, Code::Uninitialised);
    Ok(())
}

#[test]
fn out_of_bounds() {
    let finding = only(
        findings_of::<i32>(|worker, x, _| worker.load(x, 19 + worker.id() as usize).map(drop)),
        Code::OutOfBounds,
    );
    assert_eq!(
        (finding.place.workers, finding.place.element.as_deref()),
        (vec![5], Some("in[24]"))
    );
    only(findings_of::<i32>(|worker, _, out| worker.store(out, usize::MAX, 0)), Code::OutOfBounds);
    assert_eq!(
        findings_of::<i32>(|worker, x, _| worker.load(x, 18 + worker.id() as usize).map(drop)),
        []
    );
}

#[test]
fn a_vertex_goes_on_after_an_access_near_its_field() {
    let findings = findings_of::<i32>(|worker, x, out| {
        let id = worker.id() as usize;
        let zero = worker.load(x, 24 + id)? + worker.load(x, usize::MAX)?;
        worker.store(out, 24, 1)?;
        worker.store(out, 0, zero + worker.id() as i32 / 5)
    });
    let seen: Vec<_> = findings.iter().map(|finding| (finding.code, finding.count)).collect();
    assert_eq!(seen, [(Code::OutOfBounds, 36), (Code::OutOfBounds, 18), (Code::Race, 3)]);
    assert_eq!(findings[0].notes, ["it happens from `in[-1]` to `in[29]`"]);
    assert!(findings[2].notes[0].starts_with("worker 4 stores 0 and worker 5 stores 1"));

    let far = findings_of::<i32>(|worker, x, _| worker.load(x, 1 << 20).map(drop));
    assert_eq!(only(far, Code::OutOfBounds).count, 1);
}

#[test]
fn misaligned() {
    only(
        findings_of::<f32>(|worker, x, _| worker.load_vector::<f32, 2>(x, 1).map(drop)),
        Code::Misaligned,
    );
    only(
        findings_of::<f16>(|worker, _, out| worker.store_vector(out, 2, [f16::ONE; 4])),
        Code::Misaligned,
    );
    assert_eq!(findings_of::<f32>(|worker, x, _| worker.load_vector::<f32, 4>(x, 2).map(drop)), []);
}

#[test]
fn overlap() -> Result<()> {
    let build = |second_input: usize, second_output: usize| {
        let (mut graph, x, _) = tensors::<f32>();
        let mut set = ComputeSet::new();
        for (tile, (input, output)) in (0..).zip([(0, 10), (second_input, second_output)]) {
            let (input, output) = (x.slice(input..input + 4)?, x.slice(output..output + 4)?);
            set.add(tile, |vertex| Probe::<f32> {
                x: vertex.input("in", &input),
                out: vertex.output("out", &output),
                body: copy,
            });
        }
        graph.execute(set)
    };
    for (input, output, element) in [(0, 13, "x[13]"), (7, 30, "x[10]")] {
        let Err(Error::Found(finding)) = build(input, output) else {
            panic!("{element} is shared")
        };
        assert_eq!(
            (finding.code, finding.place.element.as_deref(), finding.place.tile),
            (Code::Overlap, Some(element), Some(1))
        );
    }
    build(0, 14)?;
    build(6, 30)?;

    let (mut graph, x, y) = tensors::<f32>();
    assert_eq!(
        graph.copy(&x, &y.slice(0..1)?.broadcast(&[72])?).unwrap_err().code(),
        Some(Code::Overlap)
    );
    Ok(())
}

#[test]
fn tile_memory() {
    let fits = |len| {
        Graph::new(Target::default().with_tiles(2).unwrap())
            .tensor("x", DType::U8, &[len])
            .map(drop)
    };
    let error = fits(2 * 638_976 + 1).unwrap_err();
    assert_eq!(error.code(), Some(Code::TileMemory));
    assert!(error.to_string().contains("at least 3 tiles"), "{error}");
    assert!(fits(2 * 638_976).is_ok());
}

#[test]
fn crash() {
    let finding = only(
        findings_of::<u8>(
            |worker, _, _| if worker.tile() > 0 { Err(Fault::new("bad table")) } else { Ok(()) },
        ),
        Code::Crash,
    );
    assert!(finding.place.tile == Some(1) && finding.message.contains("bad table"));
}

#[test]
fn timeout() -> Result<()> {
    let run = |start: u8, repeats: u64| {
        let (mut graph, ..) = tensors::<u8>();
        let go = graph.tensor_from("go", &Array::new(&[], &[start])?, &Mapping::default())?;
        let body = |graph: &mut Graph| graph.repeat(repeats, |graph| graph.copy(&go, &go));
        graph.repeat_while(|_| Ok(()), &go, body).map(|()| findings(graph, None))
    };
    only(run(1, 0)?, Code::Timeout);
    only(run(1, u64::MAX)?, Code::Timeout);
    assert_eq!(run(0, u64::MAX)?, []);
    Ok(())
}

#[test]
fn float_trap() -> Result<()> {
    let run = |oflo| {
        let (mut graph, x, y) = tensors::<f16>();
        graph.set_float_mode(move |mode| mode.oflo = oflo)?;
        probe::<f16>(&mut graph, &x, &y, |worker, _, _| {
            let sum = worker.add_f16(f16::MAX, f16::MAX)?;
            if sum == f16::MAX { Ok(()) } else { Err(Fault::new("f16 must saturate")) }
        })
        .map(|()| findings(graph, None))
    };
    only(run(true)?, Code::FloatTrap);
    assert_eq!(run(false)?, []);
    Ok(())
}
