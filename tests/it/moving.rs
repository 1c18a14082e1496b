//! Streams and dynamic slices, from Rust and from program files.

use tilesim::{Array, Code, DType, Engine, Graph, Mapping, Options, Program, Result, Tensor};

use crate::support::{on_cpu, tiles};

fn ints(graph: &mut Graph, shape: &[usize], values: &[i32]) -> Result<Tensor> {
    graph.tensor_from("ints", &Array::new(shape, values)?, &Mapping::default())
}

fn read(engine: &mut Engine, tensor: &Tensor) -> Vec<i32> {
    engine.read(tensor).unwrap().values().unwrap().to_vec()
}

#[test]
fn a_stream_is_a_ring_whose_position_lasts_from_run_to_run() -> Result<()> {
    let mut graph = Graph::new(tiles(1));
    // It is far more than the tile holds.
    let unused = graph.stream("large", DType::I32, &[1 << 20, 2])?;
    let (input, output) =
        (graph.stream("in", DType::I32, &[3, 2])?, graph.stream("out", DType::I32, &[5, 2])?);
    let x = graph.tensor("x", DType::I32, &[2])?;
    graph.repeat(2, |graph| {
        graph.receive(&input, &x)?;
        tilesim::math::negate(graph, &x, &x)?;
        graph.send(&x, &output)
    })?;
    for (refused, words) in [
        (graph.receive(&x, &x), "stream: this is not all of a stream"),
        (graph.receive(&unused.slice(0..1)?, &x), "not all of a stream"),
        (graph.send(&x.slice(0..1)?, &output), "from: an item of the stream has shape [2]"),
        (graph.receive(&input, &x.reinterpret(DType::F32)?), "to: this tensor is f32"),
        (graph.stream("none", DType::I32, &[]).map(drop), "counts its items"),
    ] {
        let message = refused.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }

    let mut engine = Engine::with_options(graph, Options::default().check(true))?;
    engine.write(&input, &Array::new(&[3, 2], &[1, 2, 3, 4, 5, 6])?)?;
    engine.run()?;
    engine.run()?;
    assert_eq!(read(&mut engine, &output), [-1, -2, -3, -4, -5, -6, -1, -2, 0, 0]);
    Ok(())
}

#[test]
fn a_block_follows_its_offsets_and_wraps_on_every_path() -> Result<()> {
    let agreed = on_cpu(tiles(2)).graph(|graph| {
        let x = ints(graph, &[3, 4], &Vec::from_iter(0..12))?;
        let (offsets, block) =
            (ints(graph, &[2], &[2, 1])?, graph.tensor("block", DType::I32, &[2, 2])?);
        tilesim::math::square(graph, &offsets.slice(1..2)?, &offsets.slice(1..2)?)?;
        graph.dynamic_slice(&x, &offsets, &[0, 1], &block)?;
        tilesim::math::negate(graph, &block, &block)?;
        graph.dynamic_update(&x, &offsets, &[1, 0], &block)?;
        Ok(x)
    });
    assert_eq!(agreed.unwrap().output.values::<i32>()?, [0, 1, 2, 3, 4, 5, -9, -10, 8, 9, -1, -2]);
    Ok(())
}

#[test]
fn a_block_outside_its_tensor_is_not_copied() -> Result<()> {
    let mut graph = Graph::new(tiles(1));
    let (x, offset) = (ints(&mut graph, &[3], &[1, 2, 3])?, ints(&mut graph, &[], &[0])?);
    let out = ints(&mut graph, &[1], &[9])?;
    assert!(
        graph
            .dynamic_slice(&out, &offset, &[0], &x)
            .unwrap_err()
            .to_string()
            .contains("not a block")
    );
    assert!(graph.dynamic_slice(&x, &offset, &[1], &out).unwrap_err().to_string().contains("axes"));
    graph.dynamic_slice(&x, &offset, &[0], &out)?;
    let mut engine = Engine::new(graph)?;
    for (given, expected) in [(3, 9), (-1, 9), (2, 3)] {
        engine.write(&offset, &Array::new(&[], &[given])?)?;
        engine.run()?;
        assert_eq!(read(&mut engine, &out), [expected]);
    }
    assert!(matches!(engine.findings(), [warning] if warning.code == Code::Suspicious));
    Ok(())
}

const PROGRAM: &str = r#"{
  "tensors": {"rows": {"dtype": "u32", "shape": [2, 1], "stream": true, "values": [2, 0]},
              "found": {"dtype": "f32", "shape": [2, 2], "stream": true},
              "row": {"dtype": "u32", "shape": [1]},
              "table": {"dtype": "f32", "shape": [3, 2], "values": [1, 2, 3, 4, 5, 6]},
              "entry": {"dtype": "f32", "shape": [1, 2]}},
  "views": {"bits": {"of": "entry", "reinterpret": "u32"}},
  "steps": [{"op": "repeat", "count": 2, "steps": [
    {"op": "receive", "stream": "rows", "to": "row"},
    {"op": "dynamic_slice", "x": "table", "offsets": "row", "out": "entry"},
    {"op": "send", "from": "entry", "stream": "found"}]}]}"#;

#[test]
fn a_program_file_has_streams_slices_and_other_types_for_bits() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("p.json"), PROGRAM).unwrap();
    std::fs::write(folder.path().join("rows.csv"), "1\n2\n").unwrap();
    let start = |flags: &str| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_tilesim"));
        command
            .current_dir(&folder)
            .args(["run", "p.json"])
            .args(flags.split(' '))
            .output()
            .unwrap()
    };
    let run = |flags: &str| {
        let ran = start(flags);
        assert!(ran.status.success(), "{ran:?}");
        String::from_utf8(ran.stdout).unwrap()
    };
    assert!(run("--check --dump bits --report r.html").contains("1065353216"));
    assert!(run("--dump found").contains("6.0") && run("--dump entry").contains("2.0"));
    run("--input rows=rows.csv --output found=found.bin");
    let found = std::fs::read(folder.path().join("found.bin")).unwrap();
    assert_eq!(found, Array::new(&[4], &[3f32, 4.0, 5.0, 6.0])?.bytes());
    run("--input rows=rows.csv --expect found=found.bin");
    assert_eq!(start("--expect found=found.bin").status.code(), Some(1));

    for (from, to, words) in [
        (r#""stream": true}"#, r#""stream": true, "tile": 0}"#, "lies on the host"),
        (r#""u32"}}"#, r#""f16"}}"#, "differ in size"),
    ] {
        let message =
            Program::parse(&PROGRAM.replace(from, to), ".").map(drop).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    Ok(())
}
