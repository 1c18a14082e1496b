//! Stencils in program files: mappings in blocks, `like`, and what each vertex under `on` gets.

use serde_json::{Value, json};
use tilesim::{Array, Code, Options, Program, Result};

use crate::command::repository;
use crate::cpp::{Project, program};

fn parse(program: &Value) -> Result<Program> {
    Program::parse(&program.to_string(), repository("examples"))
}

/// A tensor after a checked run, which must find nothing.
fn result(program: &Value, name: &str) -> Result<Array> {
    let program = parse(program)?;
    let tensor = program.tensor(name)?;
    let mut engine = program.load(Options::default().check(true))?;
    engine.run()?;
    assert_eq!(engine.findings(), []);
    engine.read(&tensor)
}

/// An i32 tensor with further keys.
fn integers(shape: &[usize], mut keys: Value) -> Value {
    (keys["dtype"], keys["shape"]) = (json!("i32"), json!(shape));
    keys
}

/// The tile of each element of `x`, as a digit.
fn tiles_of_x(tensors: Value, views: Value) -> Result<String> {
    let x =
        parse(&json!({"target": {"tiles": 6}, "tensors": tensors, "views": views}))?.tensor("x")?;
    let digits = x.regions().into_iter().map(|run| run.tile.to_string().repeat(run.elements.len()));
    Ok(digits.collect())
}

#[test]
fn blocks_go_to_tiles_in_row_major_order() {
    for (shape, keys, rows) in [
        ([2, 6], json!({"blocks": [2, 3]}), "001122 334455"),
        ([3, 2], json!({"blocks": [3]}), "00 11 22"),
        ([3, 8], json!({"blocks": [1, 3], "border": 1}), "00011222 00011222 00011222"),
    ] {
        let tiles = tiles_of_x(json!({"x": integers(&shape, keys)}), json!({}));
        assert_eq!(tiles.unwrap(), rows.replace(' ', ""));
    }
}

#[test]
fn like_takes_a_tensor_slice_or_view_from_anywhere_in_the_file() {
    let grid = integers(&[2, 4], json!({"blocks": [2, 2]}));
    let views = json!({"row": {"of": "columns.T[1]"}, "columns": {"of": "grid.T"}});
    for (like, tiles) in
        [("grid", "00112233"), ("grid[:, 1:3]", "0123"), ("columns", "02021313"), ("row", "2233")]
    {
        let x = integers(&[tiles.len()], json!({"like": like}));
        for tensors in [json!({"grid": grid, "x": x}), json!({"x": x, "grid": grid})] {
            assert_eq!(tiles_of_x(tensors, views.clone()).unwrap(), tiles, "{like}");
        }
    }
}

#[test]
fn a_long_chain_of_later_tensors_is_followed() {
    const LINKS: usize = 20_000;
    let mut tensors = json!({"x": integers(&[], json!({"like": "0"}))});
    for link in 0..LINKS {
        tensors[link.to_string()] = integers(&[], json!({"like": (link + 1).to_string()}));
    }
    tensors[LINKS.to_string()] = integers(&[], json!({"tile": 5}));
    assert_eq!(tiles_of_x(tensors, json!({})).unwrap(), "5");
}

#[test]
fn a_view_may_have_the_name_of_its_own_slice() {
    let tensors = json!({"y": integers(&[2, 1], json!({"blocks": [2]}))});
    let views = json!({"x": {"of": "y[1]"}, "y[1]": {"of": "y[0]"}, "y[0]": {"of": "y[0]"}});
    assert_eq!(tiles_of_x(tensors, views).unwrap(), "1");
}

#[test]
fn a_wrong_mapping_is_refused_with_its_path() {
    for (keys, start) in [
        (json!({"blocks": [2, 4]}), "tensors.x.blocks: [2, 4] makes 8 blocks"),
        (json!({"blocks": [0]}), "tensors.x.blocks: "),
        (json!({"blocks": [1, 1, 1]}), "tensors.x.blocks: "),
        (json!({"blocks": [3], "border": 1}), "tensors.x.blocks: dimension 0 has 2 elements"),
        (json!({"border": 1}), "tensors.x.border: it belongs with `blocks`"),
        (json!({"blocks": [2], "like": "grid"}), "tensors.x: give only one of"),
        (json!({"like": "gird"}), "tensors.x.like: no tensor is named `gird`; did you mean `grid`"),
        (json!({"like": "grid[9]"}), "tensors.x.like: `grid[9]`"),
        (json!({"like": "grid"}), "tensors.x.like: `grid` has 2 elements, but this tensor has 16"),
        (json!({"like": "x"}), "tensors.x.like: `x` depends on itself"),
        (json!({"like": "turned"}), "views.turned.concat[1]: `x` depends on itself"),
    ] {
        let tensors = json!({"x": integers(&[4, 4], keys), "grid": integers(&[2], json!({}))});
        let views = json!({"turned": {"concat": ["grid", "x[0]"]}});
        let message = tiles_of_x(tensors, views).unwrap_err().to_string();
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
fn a_tensor_like_a_vast_broadcast_is_refused_at_once() {
    let shape = [1 << 30, 2];
    let tensors = json!({"x": integers(&shape, json!({"like": "vast"})),
                         "pair": integers(&[2], json!({"blocks": [2]}))});
    let refused = tiles_of_x(tensors, json!({"vast": {"of": "pair", "broadcast": shape}}));
    assert_eq!(refused.unwrap_err().code(), Some(Code::TileMemory));
}

/// `y` after one vertex on each of its blocks, which are 1 or 2 rows by 2 or 3 columns. `x` holds
/// ones in `y`'s shape, and `padded` holds 1, 2, 3, … with a row and two columns more on each side.
fn on_blocks(vertex: &str, keys: Value, mut fields: Value) -> Result<Vec<i32>> {
    let tensors = json!({
        "x": integers(&[3, 5], json!({"values": 1})),
        "padded": integers(&[5, 9], json!({"values": (1..=45).collect::<Vec<_>>()})),
        "tall": integers(&[256], json!({"tile": 0})),
        "stripes": integers(&[3, 5], json!({"regions": [[0, 0, 7], [1, 7, 15]]})),
        "y": integers(&[3, 5], json!({"blocks": [2, 2]}))});
    fields["out"] = json!("y");
    let mut placement = keys;
    (placement["vertex"], placement["fields"]) = (json!(vertex), fields);
    let steps = json!([{"op": "execute", "vertices": [placement]}]);
    // The corners are one element of each block.
    Ok(result(&program("blocks.cpp", tensors, steps), "y[::2, ::4]")?.values()?.to_vec())
}

#[test]
fn each_vertex_gets_its_part_the_whole_or_a_halo() {
    let Some(_) = Project::new() else { return };
    let halo = json!({"halo": [1, 2], "of": "padded"});
    // The sum of `padded[rows, columns]`.
    let sum = |rows: std::ops::Range<i32>, columns: std::ops::Range<i32>| -> i32 {
        rows.flat_map(|row| columns.clone().map(move |column| 9 * row + column + 1)).sum()
    };
    let halos = [sum(0..3, 0..6), sum(0..3, 2..9), sum(1..5, 0..6), sum(1..5, 2..9)];
    for (vertex, given, expected) in [
        ("Total", json!("x"), [2, 3, 4, 6]),
        ("Total", json!({"whole": "x"}), [15; 4]),
        ("Total", json!({"whole": ["x[0]", "x[1:]"]}), [15; 4]),
        ("Total", json!({"whole": vec![2; 15]}), [30; 4]),
        ("Total", json!({"halo": 0, "of": "x"}), [2, 3, 4, 6]),
        ("Total", halo.clone(), halos),
        ("TotalOfRows", halo.clone(), halos),
        ("TotalOfRows", json!({"whole": "x"}), [15; 4]),
        ("TotalOfRows", json!(["x", {"whole": "x"}, [100, 200]]), [317, 318, 319, 321]),
    ] {
        let totals = on_blocks(vertex, json!({"on": "y"}), json!({"in": given}));
        assert_eq!(totals.unwrap(), expected, "{vertex}: {given}");
    }
}

#[test]
fn state_and_single_inputs_take_extents() {
    let Some(_) = Project::new() else { return };
    let fields = json!({"rows": {"extent": 0, "of": null}, "columns": {"extent": 1.0}});
    assert_eq!(on_blocks("Extents", json!({"on": "y"}), fields).unwrap(), [102, 103, 202, 203]);
}

#[test]
fn a_wrong_field_is_refused_with_its_path() {
    let Some(_) = Project::new() else { return };
    let refusal = |vertex, keys, fields| {
        let message = on_blocks(vertex, keys, fields).unwrap_err().to_string();
        message.strip_prefix("steps[0].vertices[0].fields.").expect(&message).to_owned()
    };
    let (on_y, on_tile) = (json!({"on": "y"}), json!({"tile": 0}));
    for (keys, given, start) in [
        (&on_y, json!({"hole": "x"}), "in.hole: unknown key `hole`; did you mean `whole`?"),
        (&on_y, json!({"whole": "z"}), "in.whole: no tensor is named `z`"),
        (&on_y, json!({"whole": null}), "in: give `whole`"),
        (&on_y, json!({"halo": 1}), "in: give `whole`, or `halo` with `of`, or `extent`"),
        (&on_y, json!({"halo": -1, "of": "x"}), "in.halo: a halo is one width"),
        (&on_y, json!({"halo": [1, 1, 1], "of": "x"}), "in.halo: give one width"),
        (&on_y, json!({"halo": 1.0, "of": "x"}), "in: with a halo of [1, 1] around the [3, 5]"),
        (&on_y, json!({"extent": 0}), "in: `extent` is one number"),
        (&on_tile, json!({"halo": 0, "of": "x"}), "in: only a vertex that is added on a tensor"),
        (&json!({"on": "stripes"}), json!({"halo": 0, "of": "x"}), "in: tile 0's elements"),
    ] {
        let message = refusal("Total", keys.clone(), json!({"in": given}));
        assert!(message.starts_with(start), "{message}");
    }
    for (keys, given, start) in [
        (&on_y, json!({"extent": 2}), "rows.extent: `on` has shape [3, 5], so it has no dimension"),
        (&on_y, json!({"whole": "x"}), "rows: a `unsigned char` is vertex state"),
        (&on_tile, json!({"extent": 0}), "rows: `extent` is a length of the vertex's block"),
        (&json!({"on": "tall"}), json!({"extent": 0}), "rows: a `unsigned char` cannot hold"),
    ] {
        let message = refusal("Extents", keys.clone(), json!({"rows": given, "columns": 1}));
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
fn vertices_share_an_input_whose_values_are_equal() {
    let Some(_) = Project::new() else { return };
    let vertex = |tile: usize| {
        let fields = json!({"in": [1, tile / 3], "out": format!("y[{tile}]")});
        json!({"vertex": "Total", "tile": tile, "fields": fields})
    };
    let steps = json!([{"op": "execute", "vertices": ([0, 1, 2, 3].map(vertex))}]);
    let program = program("blocks.cpp", json!({"y": integers(&[4], json!({}))}), steps);
    assert_eq!(result(&program, "y").unwrap().values::<i32>().unwrap(), [1, 1, 1, 2]);
    let graph = format!("{:?}", parse(&program).unwrap().graph());
    assert!(graph.contains("tensors: 3"), "`y` and two lists of values, not {graph}");
}

/// The example with each region, and each vertex with its slices, written out.
fn explicit_heat(mut heat: Value) -> Value {
    const SHAPE: [usize; 3] = [26, 14, 12];
    const BLOCK: [usize; 3] = [8, 6, 5];
    let (mut regions, mut sweeps) = (Vec::new(), [Vec::new(), Vec::new()]);
    for tile in 0..12 {
        let place = [tile / 4, tile / 2 % 2, tile % 2];
        let inside = [0, 1, 2].map(|axis| {
            let start = 1 + place[axis] * BLOCK[axis];
            start..start + BLOCK[axis]
        });
        // A block at an edge also holds the boundary beside it.
        let [xs, ys, zs] = [0, 1, 2].map(|axis| {
            let (start, end) = (inside[axis].start, inside[axis].end);
            start - usize::from(start == 1)..end + usize::from(end == SHAPE[axis] - 1)
        });
        for row in xs.flat_map(|x| ys.clone().map(move |y| (x * SHAPE[1] + y) * SHAPE[2])) {
            regions.push([tile, row + zs.start, row + zs.end]);
        }
        let [block, halo] = [0, 1].map(|width| {
            inside.each_ref().map(|r| format!("{}:{}", r.start - width, r.end + width)).join(",")
        });
        for (vertices, (old, new)) in sweeps.iter_mut().zip([("a", "b"), ("b", "a")]) {
            let fields = json!({"in": format!("{old}[{halo}]"), "out": format!("{new}[{block}]"),
                                "nx": BLOCK[0], "ny": BLOCK[1], "nz": BLOCK[2]});
            vertices.push(json!({"vertex": "Heat", "tile": tile, "fields": fields}));
        }
    }
    let grid = json!({"dtype": "f32", "shape": SHAPE, "regions": regions});
    heat["tensors"] = json!({"a": grid, "b": grid});
    heat["steps"][2]["steps"] =
        json!(sweeps.map(|vertices| json!({"op": "execute", "vertices": vertices})));
    heat
}

#[test]
fn the_heat_example_gives_the_bits_of_its_explicit_form() -> Result<()> {
    let Some(_) = Project::new() else { return Ok(()) };
    let mut heat: Value = serde_json::from_str(include_str!("../../examples/heat.json")).unwrap();
    let end = result(&heat, "a")?;
    assert_eq!(end, result(&explicit_heat(heat.clone()), "a")?);
    heat["steps"][2]["count"] = json!(4);
    assert_ne!(end, result(&heat, "a")?);
    Ok(())
}
