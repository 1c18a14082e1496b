//! Ops by name, the description of their keys, and the kinds of their errors.

use serde_json::json;
use tilesim::registry::{Context, Keys, Op};
use tilesim::*;

use crate::cpp::Project;

fn graph_with_x() -> (Graph, Tensor) {
    let mut graph = Graph::new(Target::default().with_tiles(2).unwrap());
    let values = Array::new(&[4], &[1f32, 2.0, 3.0, 4.0]).unwrap();
    let x = graph.tensor_from("x", &values, &Mapping::default()).unwrap();
    (graph, x)
}

fn read(graph: Graph, tensor: &Tensor) -> Vec<f32> {
    let mut engine = Engine::new(graph).unwrap();
    engine.run().unwrap();
    engine.read(tensor).unwrap().values().unwrap().to_vec()
}

#[test]
fn tensors_are_given_as_handles_or_by_name_at_any_depth() -> Result<()> {
    let ((mut graph, x), mut context) = (graph_with_x(), Context::default());
    context.name("x", &x)?;
    let head = x.slice(0..2)?;
    let step = Keys::new().with("op", "add").with("a", &head).with("b", "x[2:]").with("out", &head);
    let keys = Keys::new().with("count", 2).with("steps", [step]);
    assert!(context.add(&mut graph, "repeat", &keys)?.is_none());
    let keys = Keys::new().with("x", &x).with("out", Destination::from("negated"));
    let negated = context.add(&mut graph, "negate", &keys)?.unwrap();
    assert_eq!(read(graph, &negated), [-7.0, -10.0, -3.0, -4.0]);
    Ok(())
}

#[test]
fn a_context_continues_its_generators() -> Result<()> {
    let ((mut by_name, x), (mut typed, y)) = (graph_with_x(), graph_with_x());
    let mut context = Context::default();
    let first = Keys::new().with("graph_seed", 7).with("out", &x.slice(0..1)?);
    context.add(&mut by_name, "table.uniform", &first)?;
    context.add(&mut by_name, "table.uniform", &Keys::new().with("out", &x.slice(1..4)?))?;
    table::Table::new(Some(7)).uniform(&mut typed, &y, None, 0.0, 1.0)?;
    assert_eq!(read(by_name, &x), read(typed, &y));
    Ok(())
}

#[test]
fn every_listed_default_is_the_one_that_is_used() -> Result<()> {
    let mut compared = 0;
    for op in Op::all().iter().filter(|op| op.name().starts_with("poprand.")) {
        let keys = op.keys();
        if keys.iter().any(|key| key.is_required && !key.is_tensor) || op.name().ends_with("state")
        {
            continue;
        }
        let run = |with_defaults: bool| {
            let (mut graph, x) = graph_with_x();
            let mut given = Keys::new();
            for key in &keys {
                match &key.default {
                    _ if key.is_tensor && key.is_required => given = given.with(&key.name, &x),
                    Some(value) if with_defaults => given = given.with(&key.name, value.clone()),
                    _ => {}
                }
            }
            Context::default().add(&mut graph, op.name(), &given).map(|_| read(graph, &x))
        };
        assert_eq!(run(true)?, run(false)?, "{op:?}");
        compared += 1;
    }
    assert_eq!(compared, 6);
    let high = Op::find("hash.uniform")?.keys().into_iter().find(|key| key.name == "high").unwrap();
    assert_eq!((high.default, high.is_required), (Some(json!(1)), false));
    assert!(high.doc.contains("end of the range"));
    Ok(())
}

#[test]
fn a_typo_is_told_from_a_refusal() {
    use ErrorKind::{Invalid, Malformed};

    let (mut graph, x) = graph_with_x();
    let out = || Keys::new().with("out", &x);
    for (op, keys, kind, words) in [
        ("poprand.unifrom", out(), Malformed, "did you mean `poprand.uniform`"),
        ("poprand.uniform", out().with("minn", 0), Malformed, "did you mean `min`"),
        ("poprand.uniform", out().with("min", "low"), Malformed, "min: invalid type"),
        ("poprand.uniform", Keys::new(), Malformed, "missing key `out`"),
        ("poprand.uniform", out().with("out", "y"), Malformed, "no tensor is named `y`"),
        ("poprand.uniform", out().with("out", Destination::from("y")), Malformed, "cannot create"),
        ("poprand.uniform", out().with("min", 2), Invalid, "above max"),
        ("poprand.uniform", out().with("max", f64::NAN), Invalid, "max: NaN is not allowed"),
        ("hash.seeded", out().with("seed", -1), Invalid, "fits u32"),
    ] {
        let error = Context::default().add(&mut graph, op, &keys).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
        assert!(matches!(error, Error::Invalid { .. }));
    }
    let newer = Program::parse(r#"{"format": 2}"#, ".").map(drop).unwrap_err();
    assert_eq!(newer.kind(), ErrorKind::Unsupported);
}

#[test]
fn a_cpp_vertex_is_described_and_runs_by_name() -> Result<()> {
    let Some(folder) = Project::new() else { return Ok(()) };
    let scale = "#include <poplar/Vertex.hpp>
        struct Scale : poplar::Vertex {
          poplar::InOut<poplar::Vector<float>> x;
          float by;
          void compute() { for (float &v : x) v *= by; }
        };
        void stop() { asm(\"exitz $mzero\"); }";
    folder.write("scale.cpp", scale).write("broken.cpp", "int x = ;");
    let ((mut graph, x), mut context) = (graph_with_x(), Context::default());
    let compile = |name| Codelets::compile(&[CodeletFile::new(folder.path(name))], graph.target());
    assert_eq!(compile("broken.cpp").unwrap_err().kind(), ErrorKind::Compile);
    let codelets = compile("scale.cpp")?;
    assert_eq!(codelets.check_supported().unwrap_err().kind(), ErrorKind::Unsupported);
    let field = codelets.describe("Scale")?.fields.remove(0).field_type.unwrap();
    assert_eq!((field.direction, field.dtype), (CppDirection::InOut, DType::F32));
    assert_eq!(field.to_string(), "InOut<Vector<float>>");

    context.set_codelets(codelets);
    let fields = Keys::new().with("x", &x).with("by", f64::NEG_INFINITY);
    let vertex = Keys::new().with("vertex", "Scale").with("on", &x).with("fields", fields);
    context.add(&mut graph, "execute", &Keys::new().with("vertices", [vertex]))?;
    assert_eq!(read(graph, &x), [f32::NEG_INFINITY; 4]);
    Ok(())
}
