//! What a graph and an engine do after a mistake, and the ways to start and stop a run.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tilesim::registry::{Context, Keys};
use tilesim::{
    Array, Code, ComputeSet, DType, Engine, Error, Fault, InOut, Mapping, Options, Result, Seed,
    Vertex, Worker, math, poprand,
};

use crate::vertices::{Shift, counting, graph, indices, shift, values};

#[test]
fn a_run_fails_only_for_its_own_findings() -> Result<()> {
    let mut graph = graph(1);
    let (x, y) = (graph.tensor("x", DType::U32, &[4])?, graph.tensor("y", DType::U32, &[4])?);
    shift(&mut graph, &x, &y, 1)?;
    let mut engine = Engine::with_options(graph, Options::default().check(true))?;
    for _ in 0..2 {
        assert_eq!(engine.run().unwrap_err().code(), Some(Code::Uninitialised));
    }
    engine.write(&x, &indices(&[4]))?;
    engine.run()?;
    assert_eq!(values(&mut engine, &y), [1, 2, 3, 4]);
    assert_eq!(engine.findings().len(), 1, "the earlier finding is kept");
    Ok(())
}

/// Counts down, and panics at zero.
struct CountDown(InOut<u32>);

impl Vertex for CountDown {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        for index in worker.share(self.0.len()) {
            let x = worker.load(self.0, index)?;
            worker.store(self.0, index, x.checked_sub(1).expect("the count is above zero"))?;
        }
        Ok(())
    }
}

#[test]
fn an_engine_outlives_a_panic_in_a_vertex() -> Result<()> {
    for threads in [1, 2] {
        let mut graph = graph(4);
        let x = counting(&mut graph, "x", &[8]);
        let mut set = ComputeSet::new();
        set.add_on(&x, |vertex| CountDown(vertex.in_out("x", &x)));
        graph.execute(set)?;
        let mut engine = Engine::with_options(graph, Options::default().threads(threads))?;
        assert!(catch_unwind(AssertUnwindSafe(|| engine.run())).is_err());
        assert_eq!(values(&mut engine, &x)[0], 0);
        engine.write(&x, &Array::new(&[8], &[5u32; 8])?)?;
        engine.run()?;
        assert_eq!(values(&mut engine, &x), [4; 8]);
    }
    Ok(())
}

#[test]
fn a_refused_step_leaves_no_tensor_memory_or_warning() -> Result<()> {
    let mut graph = graph(1);
    let x =
        graph.tensor_from("x", &Array::new(&[100_000], &[1f32; 100_000])?, &Mapping::default())?;
    let (before, mut escaped) = (graph.peak_memory(), None);
    let refused = graph.repeat(2, |graph| {
        let half = math::cast(graph, &x, DType::F16, Default::default(), "half")?;
        math::cast(
            graph,
            &half.slice(0..4)?,
            "f143".parse().unwrap(),
            Default::default(),
            "warns",
        )?;
        escaped = Some(half);
        Err(Error::custom(std::fmt::Error))
    });
    assert!(matches!(refused, Err(Error::Custom(own)) if own.is::<std::fmt::Error>()));
    assert_eq!(graph.peak_memory(), before);

    // The tile has room for one such tensor only, and the new one takes the old one's place.
    let half = math::cast(&mut graph, &x, DType::F16, Default::default(), "half")?;
    let stale = graph.copy(&escaped.unwrap(), &half).unwrap_err();
    assert!(stale.to_string().contains("a step that was then refused"), "{stale}");
    let mut engine = Engine::new(graph)?;
    engine.run()?;
    assert_eq!(engine.findings(), []);
    assert!(format!("{engine:?}").contains("tensors: 2, steps: 1"), "{engine:?}");
    Ok(())
}

#[test]
fn a_field_may_be_named_at_run_time() {
    let mut graph = graph(1);
    let (x, floats) =
        (counting(&mut graph, "x", &[4]), graph.tensor("f", DType::F32, &[4]).unwrap());
    let (mut set, name) = (ComputeSet::new(), format!("term {}", 7));
    set.add(0, |vertex| Shift {
        x: vertex.input(&name, &floats),
        out: vertex.output("out", &x),
        by: 0,
    });
    assert!(graph.execute(set).unwrap_err().to_string().starts_with("term 7: the field is u32"));
}

#[test]
fn a_sequence_runs_where_it_is_called_and_by_itself() -> Result<()> {
    let mut graph = graph(2);
    let x = counting(&mut graph, "x", &[2]);
    let one = graph.sequence(|graph| shift(graph, &x, &x, 1))?;
    let ten = graph.sequence(|graph| graph.repeat(10, |graph| graph.call(one)))?;
    graph.call(one)?;
    graph.call(ten)?;
    assert!(graph.repeat(1, |graph| graph.sequence(|_| Ok(())).map(drop)).is_err());
    assert!(self::graph(2).call(one).unwrap_err().to_string().contains("another graph"));

    let mut engine = Engine::new(graph)?;
    engine.run_sequence(ten)?;
    assert_eq!(values(&mut engine, &x), [10, 11]);
    engine.run()?;
    assert_eq!(values(&mut engine, &x), [21, 22]);
    Ok(())
}

#[test]
fn calls_count_towards_the_limit_of_nesting() -> Result<()> {
    let mut graph = graph(1);
    let mut chain = graph.sequence(|_| Ok(()))?;
    for _ in 1..32 {
        chain = graph.sequence(|graph| graph.call(chain))?;
    }
    graph.call(chain)?;
    let refusal = graph.sequence(|graph| graph.call(chain)).unwrap_err();
    assert!(refusal.to_string().contains("nest 32 deep"), "{refusal}");
    Ok(())
}

#[test]
fn a_cancelled_run_ends_and_the_next_one_runs() -> Result<()> {
    let mut graph = graph(1);
    let (x, forever) = (counting(&mut graph, "x", &[2]), counting(&mut graph, "forever", &[2]));
    let once = graph.sequence(|graph| shift(graph, &x, &x, 1))?;
    graph.repeat_while(|_| Ok(()), &forever.slice(1..2)?, |graph| graph.call(once))?;
    let mut engine = Engine::new(graph)?;
    let (handle, mut steps) = (engine.cancel_handle(), 0);
    // Each pass reports two steps: the call, and the step inside it.
    let ended = engine.run_with_progress(&mut || {
        steps += 1;
        if steps == 6 {
            handle.cancel();
        }
    });
    assert!(matches!(ended, Err(Error::Cancelled)), "{ended:?}");
    engine.run_sequence(once)?;
    assert_eq!(values(&mut engine, &x), [4, 5]);
    Ok(())
}

#[test]
fn a_sequence_with_a_constant_seed_is_warned_of_where_a_loop_calls_it() -> Result<()> {
    let warnings = |count| {
        let mut graph = graph(1);
        let seed = graph.sequence(|graph| poprand::set_seed(graph, Seed::new(1, 2)))?;
        let outer = graph.sequence(|graph| graph.call(seed))?;
        graph.repeat(count, |graph| graph.call(outer))?;
        Engine::new(graph).map(|engine| engine.findings().len())
    };
    assert_eq!([warnings(1)?, warnings(2)?], [0, 1]);
    Ok(())
}

#[test]
fn a_refused_op_can_be_given_again() -> Result<()> {
    let (mut graph, mut context) = (graph(1), Context::default());
    let out = graph.tensor("out", DType::F32, &[4])?;
    let keys = Keys::new().with("call", "next_t").with("seed", 1).with("size", 64);
    assert!(context.add(&mut graph, "buffer.run", &keys).is_err());
    context.add(&mut graph, "buffer.run", &keys.with("out", &out))?;
    Engine::new(graph)?.run()
}
