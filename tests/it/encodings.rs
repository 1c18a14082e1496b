//! Types that no tensor has, as ml_dtypes, PopXL and safetensors save them.

use std::fs;

use serde_json::json;
use tempfile::tempdir;
use tilesim::{Array, Code, DType};

use crate::command::Folder;
use crate::files::{assert_refused, load, numpy};

/// A `.safetensors` file of one vector.
fn safetensors(dtype: &str, len: usize, bytes: &[u8]) -> Vec<u8> {
    let array = json!({"dtype": dtype, "shape": [len], "data_offsets": [0, bytes.len()]});
    let header = json!({"x": array}).to_string();
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), bytes].concat()
}

#[test]
fn every_bit_pattern_has_the_value_that_ml_dtypes_gives_it() {
    let folder = tempdir().unwrap();
    let script = r#"
for name in "bfloat16 float8_e4m3fn float8_e5m2 float8_e8m0fnu float8_e4m3fnuz float8_e5m2fnuz".split():
    size = np.dtype(getattr(ml_dtypes, name)).itemsize
    x = np.arange(256**size).astype(f"u{size}").view(getattr(ml_dtypes, name))
    x.tofile(f"{name}.bin"), np.save(f"{name}.npy", x), np.save(f"{name}-values.npy", x.astype("f4"))
for name in "float8_143", "float8_152":
    np.save(f"{name}.npy", np.arange(256, dtype="u1").view([(name, "u1")]))
"#;
    if !numpy(folder.path(), script) {
        return;
    }
    let at = |name: String| folder.path().join(name);
    let values = |name: &str| Array::load(at(format!("{name}-values.npy"))).unwrap();
    for (name, dtype) in [
        ("bfloat16", "BF16"),
        ("float8_e4m3fn", "F8_E4M3"),
        ("float8_e5m2", "F8_E5M2"),
        ("float8_e8m0fnu", "F8_E8M0"),
        ("float8_e4m3fnuz", "F8_E4M3FNUZ"),
        ("float8_e5m2fnuz", "F8_E5M2FNUZ"),
    ] {
        let (expected, bytes) = (values(name), fs::read(at(format!("{name}.bin"))).unwrap());
        let file = safetensors(dtype, expected.len(), &bytes);
        let loaded = load("x.safetensors", file, DType::F32, expected.shape()).unwrap();
        assert_eq!((loaded.array, loaded.warnings.len()), (expected, 0), "{name}");
    }
    for (file, like, warnings) in [
        ("bfloat16", "bfloat16", 1),
        ("float8_e5m2", "float8_e5m2", 0),
        ("float8_143", "float8_e4m3fnuz", 0),
        ("float8_152", "float8_e5m2fnuz", 0),
    ] {
        let expected = values(like);
        let loaded =
            Array::load_as(at(format!("{file}.npy")), DType::F32, expected.shape()).unwrap();
        assert_eq!((loaded.array, loaded.warnings.len()), (expected, warnings), "{file}");
    }
    let patterns: Vec<u8> = (0..=255).collect();
    for (file, dtype, warnings) in
        [("float8_e4m3fnuz", "f143", 1), ("float8_143", "f143", 0), ("float8_152", "f152:-3", 1)]
    {
        let loaded =
            Array::load_as(at(format!("{file}.npy")), dtype.parse().unwrap(), &[256]).unwrap();
        assert_eq!(
            (loaded.array.bytes(), loaded.warnings.len()),
            (&patterns[..], warnings),
            "{file}"
        );
    }
    assert_refused(Array::load(at("float8_e4m3fn.npy".into())), "read them as f143 or f152");
    assert_refused(load("x.safetensors", safetensors("C64", 1, &[0; 8]), DType::F32, &[1]), "C64");
}

#[test]
fn long_doubles_round_as_in_numpy() {
    let folder = tempdir().unwrap();
    let script = r#"
x = np.array([0, -0.0, np.inf, -np.inf, np.nan, 1, -1e308, 1e-300, 5e-324, 1e-310], "g")
for name, values in {"exact": x, "thirds": x / 3}.items():
    np.save(f"{name}.npy", values), np.save(f"{name}-f64.npy", values.astype("f8"))
np.save("huge.npy", x * 4)
"#;
    if !numpy(folder.path(), script) {
        return;
    }
    let load = |name: &str| Array::load_as(folder.path().join(name), DType::F64, &[10]);
    for (name, codes) in [("exact", &[][..]), ("thirds", &[Code::Rounded])] {
        let loaded = load(&format!("{name}.npy")).unwrap();
        assert_eq!(loaded.array, load(&format!("{name}-f64.npy")).unwrap().array);
        assert!(loaded.warnings.iter().map(|warning| &warning.code).eq(codes));
    }
    assert_refused(load("huge.npy"), "element 6: the value is beyond the range of f64");
}

#[test]
fn tensors_share_a_safetensors_file_and_stay_aligned() {
    let tensors = json!({
        "flag": {"dtype": "bool", "shape": [3], "values": [1, 0, 1]},
        "q": {"dtype": "f143", "shape": [1], "values": 2},
        "scaled": {"dtype": "f152:4", "shape": [1], "values": 32},
        "wide": {"dtype": "i64", "shape": [1, 2], "values": [-1, 7]}});
    let folder = Folder::new();
    folder.write("p.json", json!({"target": {"name": "c600", "tiles": 1}, "tensors": tensors}));
    let flags = |flag: &str| {
        ["flag", "q", "scaled", "wide"]
            .map(|name| format!("--{flag} {name}=all.safetensors"))
            .join(" ")
    };
    folder.run(&format!("run p.json {}", flags("output"))).ok();
    folder.run(&format!("run p.json {}", flags("expect"))).ok();
    folder
        .run("run p.json --input q=all.safetensors --output q=all.safetensors")
        .tells(2, &["lose its array"]);
    let script = r#"
data = open("all.safetensors", "rb").read()
start = 8 + int.from_bytes(data[:8], "little")
assert {name: (x["dtype"], bytes(x["data"])) for name, x in safetensors.deserialize(data)} == {
    "flag": ("BOOL", b"\1\0\1"), "q": ("F8_E4M3FNUZ", np.array([2], ml_dtypes.float8_e4m3fnuz).tobytes()),
    "scaled": ("F32", np.float32(32).tobytes()), "wide": ("I64", np.array([-1, 7]).tobytes())}
offsets = {name: start + x["data_offsets"][0] for name, x in json.loads(data[8:start]).items()}
assert offsets["wide"] % 8 == offsets["scaled"] % 4 == 0
"#;
    numpy(&folder.path(""), script);
}
