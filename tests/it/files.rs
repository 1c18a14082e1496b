//! Tensor files, as NumPy and people write them, and as NumPy reads ours.

use std::fs;
use std::path::Path;
use std::process::Command;

use proptest::prelude::*;
use tempfile::tempdir;
use tilesim::files::{self, Wanted};
use tilesim::{Array, Code, DType, Loaded, Result, f16};

use crate::support;

const TYPES: [&str; 14] = [
    "bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "f32", "f64", "f143:-3",
    "f152:31",
];
const EXTENSIONS: [&str; 9] =
    ["npy", "npz", "safetensors", "csv", "tsv", "txt", "json", "bin", "hex"];

/// Runs a script in `folder` with NumPy and its companions imported. False if they are missing.
pub fn numpy(folder: &Path, script: &str) -> bool {
    const IMPORTS: &str = "import json, ml_dtypes, numpy as np, safetensors
from safetensors.numpy import load_file, save_file";
    let python = std::env::var("TILESIM_PYTHON").unwrap_or("python3".into());
    let run =
        |script: &str| Command::new(&python).args(["-c", script]).current_dir(folder).output();
    if !run(IMPORTS).is_ok_and(|output| output.status.success()) {
        support::missing("Python with NumPy, ml_dtypes and safetensors");
        return false;
    }
    let output = run(&format!("{IMPORTS}\n{script}")).unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    true
}

fn array_of(dtype: DType, shape: &[usize], bytes: impl Iterator<Item = u8>) -> Array {
    let mask = if dtype == DType::Bool { 1 } else { 0xff };
    let len = shape.iter().product::<usize>() * dtype.size();
    let bytes: Vec<_> = bytes.map(|byte| byte & mask).take(len).collect();
    Array::from_bytes(dtype, shape, &bytes).unwrap()
}

pub fn load(name: &str, bytes: impl AsRef<[u8]>, dtype: DType, shape: &[usize]) -> Result<Loaded> {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join(name), bytes).unwrap();
    Array::load_as(folder.path().join(name), dtype, shape)
}

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "expected {cause:?} in {message:?}");
}

proptest! {
    #![proptest_config(support::seeded(48))]

    #[test]
    fn every_format_reads_back_what_was_written(
        name in prop::sample::select(&TYPES[..]),
        shape in prop::collection::vec(0..4usize, 0..4),
        bytes in prop::collection::vec(any::<u8>(), 216),
    ) {
        let folder = tempdir().unwrap();
        let array = array_of(name.parse().unwrap(), &shape, bytes.into_iter());
        for extension in EXTENSIONS {
            let path = folder.path().join(format!("x.{extension}"));
            array.save(&path).unwrap();
            let loaded = Array::load_as(&path, array.dtype(), &shape).unwrap();
            prop_assert_eq!(&loaded.array, &array, "{}", extension);
            // A table may happen to start with 0,1.
            prop_assert!(loaded.warnings.iter().all(|warning| warning.message.contains("pandas")));
        }
        prop_assert_eq!(Array::load(folder.path().join("x.json")).unwrap(), array);
    }
}

#[test]
fn numpy_reads_everything_we_write() {
    let folder = tempdir().unwrap();
    let save = |name: &str, array: Array| {
        for extension in EXTENSIONS {
            array.save(folder.path().join(format!("{name}.{extension}"))).unwrap();
        }
    };
    for name in &TYPES[..12] {
        let bytes =
            (0u64..).map(|n| (n.wrapping_mul(n).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8);
        save(name, array_of(name.parse().unwrap(), &[3, 50, 31], bytes));
    }
    // The shortest digits of the first give its neighbour when they are read by way of f64.
    let edges = [7.038531e-26, -0.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, f32::MAX, 1e-45];
    save("edges", Array::new(&[7], &edges).unwrap());
    save("scalar", Array::new(&[], &[2.5f32]).unwrap());
    save("fp8", Array::from_bytes("f143:-1".parse().unwrap(), &[2], &[0x7f, 0xc0]).unwrap());
    numpy(
        folder.path(),
        r#"
cases = {"bool": ("?", (3, 50, 31)), "edges": ("<f4", (7,)), "scalar": ("<f4", ())}
for name in "i8 u8 i16 u16 i32 u32 i64 u64 f16 f32 f64".split():
    cases[name] = (f"<{name[0]}{int(name[1:]) // 8}", (3, 50, 31))
for name, (dtype, shape) in cases.items():
    raw = np.fromfile(f"{name}.bin", dtype).reshape(shape)
    tables = [np.loadtxt(f"{name}.{e}", dtype, delimiter=d).reshape(shape) for e, d in [("csv", ","), ("tsv", "\t"), ("txt", None)]]
    values = np.array(json.load(open(f"{name}.json"))["values"], dtype)
    archives = [np.load(f"{name}.npz")["arr_0"], load_file(f"{name}.safetensors")["arr_0"]]
    for n, read in enumerate([np.load(f"{name}.npy"), values, *archives, *tables]):
        assert (read.dtype, read.shape) == (raw.dtype, raw.shape), (name, n)
        assert read[raw == raw].tobytes() == raw[raw == raw].tobytes(), (name, n)
        assert ((read != read) == (raw != raw)).all(), (name, n)
assert np.load("fp8.npy").tolist() == np.loadtxt("fp8.csv").tolist() == [120, -0.5]
"#,
    );
}

#[test]
fn we_read_what_numpy_writes() {
    let folder = tempdir().unwrap();
    let script = r#"
x = np.arange(24, dtype="<f4").reshape(2, 3, 4)
np.save("big-endian.npy", x.astype(">f4"))
np.save("fortran.npy", np.asfortranarray(x.astype(">f8")))
np.save("int64.npy", x.astype("i8"))
np.save("flat.npy", x.ravel())
for version in 1, 2, 3:
    np.lib.format.write_array(open(f"version{version}.npy", "wb"), x, (version, 0))
np.savez("stored.npz", x)
np.savez_compressed("compressed.npz", weights=x)
np.savetxt("savetxt.txt", x.reshape(6, 4), header='a "b', footer="end")
np.savetxt("savetxt.csv", x.reshape(6, 4), "%8.2f", ",", "\r\n", "a,b,c,d", comments="")
save_file({"x": x.astype("f2")}, "half.safetensors", {"format": "np"})
np.save("long-double.npy", x.astype("g"))
np.savez(open("archive.npy", "wb"), x)
np.save(open("plain.npz", "wb"), x)
import zipfile
with zipfile.ZipFile("no-suffix.npz", "w") as archive:
    archive.write("flat.npy", "x")
for name, descr, shape, dtype in [
    ("python2", "u'<f4'", "(2L, 3L,\n4L)", "f4"), ("named", "'float64'", x.shape, "f8"), ("letter", '">h"', x.shape, ">i2")
]:
    header = f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}\n".encode()
    open(f"{name}.npy", "wb").write(b"\x93NUMPY\1\0" + bytes([len(header), 0]) + header + x.astype(dtype).tobytes())
    assert (np.load(f"{name}.npy") == x).all()
np.save("flags.npy", np.array([0, 1, 255], "u1").view("?"))
with open("two.npy", "wb") as file:
    np.save(file, x), np.save(file, -x)
json.dump(x.tolist(), open("lists.json", "w"))
np.save("bad-transposed.npy", x.T)
np.save("bad-complex.npy", x.astype("c8"))
np.save("bad-objects.npy", x.astype("O"))
np.save("bad-records.npy", np.zeros(24, "f4,i4"))
np.save("bad-huge.npy", x.astype("f8") * 1e300)
np.savez("bad-two.npz", a=x, b=x)
np.save("thirds.npy", x.astype("f8") / 3)
"#;
    if !numpy(folder.path(), script) {
        return;
    }
    let load = |name: &str| Array::load_as(folder.path().join(name), DType::F32, &[2, 3, 4]);
    let expected = Array::new(&[2, 3, 4], &(0..24).map(|n| n as f32).collect::<Vec<_>>()).unwrap();
    let good = "big-endian.npy fortran.npy int64.npy flat.npy version1.npy version2.npy \
                version3.npy stored.npz compressed.npz savetxt.txt savetxt.csv lists.json \
                half.safetensors long-double.npy archive.npy plain.npz no-suffix.npz python2.npy \
                named.npy letter.npy";
    for name in good.split(' ') {
        let loaded = load(name).unwrap();
        assert_eq!((&loaded.array, loaded.warnings.len()), (&expected, 0), "{name}");
    }
    let first = load("two.npy").unwrap();
    assert!(first.array == expected && first.warnings[0].message.contains("goes on after"));
    assert_eq!(Array::load(folder.path().join("flags.npy")).unwrap().bytes(), [0, 1, 1]);
    assert_refused(load("bad-transposed.npy"), "found shape [4, 3, 2]");
    assert_refused(load("bad-complex.npy"), "`<c8`");
    assert_refused(load("bad-objects.npy"), "`|O`");
    assert_refused(load("bad-records.npy"), "records");
    assert_refused(load("bad-huge.npy"), "element [0, 0, 1]: 1e300 is beyond the range of f32");
    assert_refused(load("bad-two.npz"), "2 arrays (`a`, `b`)");
    let warning = &load("thirds.npy").unwrap().warnings[0];
    assert_eq!(
        (warning.code, &*warning.message),
        (Code::Rounded, "rounded 16 of 24 values to f32")
    );
}

#[test]
fn tables_read_as_people_save_them() {
    let expected = Array::new(&[2, 2], &[0.1f32, -2.0, 3.5, 1e3]).unwrap();
    let utf16 = "\u{feff}0.1\t-2\r\n3.5\t1000\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    let files: [&[u8]; _] = [
        b"0.1,-2\n3.5,1000",
        b"\xef\xbb\xbf0.1,-2\r\n3.5,1.00E+03\r\n\r\n",
        b"0.1,-2\r3.5,1000\r",
        b"sep=;\nGr\xf6\xdfe;Wert\n0,1;-2\n3,5;1000\n;\n",
        b"\"0,1\",-2\n\"3,5\",1000\n",
        b"Weights, second try\n\nx0,x1,\n\"0.1\", -2,\n+3.5 , 1000,\n,,\n",
        b",0,1\n0,0.1,-2\n1,3.5,1000\n",
        b",,\n,0.1,-2\n,3.5,1000\n",
        b"  0.1   -2 # first, of two\n# a \"note\n  3.5 1000\n",
        b"0.1\n-2\n3.5\n1000\n",
        b"\"layer\r\n1\";\"layer #\n2, \"\"b\"\"\"\n0.1;-2\n3.5; \"1000\"\n",
        b"\"unclosed, 5\" title\" too\n0.1,-2\r\r\n3.5,1000\r\r\n",
        "0.1,−2,3.5,0x447a0000".as_bytes(),
        &utf16,
    ];
    for file in files {
        let loaded = load("x.CSV", file, DType::F32, &[2, 2]).unwrap();
        assert_eq!(
            (&loaded.array, loaded.warnings.len()),
            (&expected, 0),
            "{}",
            file.escape_ascii()
        );
    }
}

#[test]
fn doubtful_text_is_refused_with_its_place() {
    for (name, text, cause) in [
        ("x.csv", "1,2\n\n3,x\n", "x.csv: line 3: column 2: `x` is not a number"),
        ("x.csv", "1,2\n3\n", "line 2: this row fills columns 1 to 1"),
        ("x.csv", "1,,2,3\n", "column 2: the value is missing"),
        ("x.csv", "1\n\"\"\n2\n3\n4\n", "line 2: the value is missing"),
        ("x.csv", "#N/A\n1\n2\n3\n4\n", "`#N/A` is not a number"),
        ("x.csv", "1.O\n1\n2\n3\n4\n", "`1.O` is not a number"),
        ("x.csv", "1,234;2\n3;4\n", "line 1: the comma in `1,234` could be"),
        ("x.csv", "1,5;2.500\n3;4\n", "could be a decimal mark"),
        ("x.csv", "1;2\n3;12.345,5\n", "`12.345,5` has grouped digits"),
        ("x.csv", "a,b\n", "holds no numbers"),
        ("x.csv", ",0,1\n,1,2\n,3,4\n", "column numbers"),
        ("x.csv", "1,2\n3,\"4\"5", "column 2: `\\\"4\\\"5` is not a number"),
        ("x.csv", "1,2\n3,\"4", "column 2: `\\\"4` is not a number"),
        ("x.csv", "1,2\n\"3\n3\",4", "line 2: column 1"),
        ("x.csv", "0,1\n1,2\n3,4", "line 1 was read as values, but may be a heading"),
        ("x.csv", "1,2,3,1e999", "too large"),
        ("x.csv", "1,2,3,0x10", "8 hex digits"),
        ("x.csv", "1,2,3", "found 3 values"),
        ("x.json", "[[1, 2], [3]]", "x.json: [1]: the lists are uneven"),
        ("x.json", "[[1, 2], 3, 4]", "[1]: the lists are uneven"),
        ("x.json", "[[1, 2], [3, null]]", "[1][1]: null"),
        ("x.json", "[1, 2, 3, 4] 5", "trailing characters"),
        ("x.json", r#"{"shape": [3], "values": [1, 2, 3, 4]}"#, "values: found 4 values"),
        ("x.json", r#"{"dtype": "f16", "hex": "3c00 3c0 3c00 3c00"}"#, "hex: word 1 is `3c0`"),
        ("x.json", &"[".repeat(100_000), "limit of 32 dimensions"),
        ("x.bin", "123456789012345", "takes 16 bytes, but the file has 15"),
        ("x.npy", "1,2\n3,4\n", "not an .npy file"),
        ("x.npz", "1,2\n3,4\n", "not a readable .npz file"),
        ("x.safetensors", "1,2\n3,4\n", "past the limit of 100000000"),
        ("x.safetensors", "\x02\0\0\0\0\0\0\0{}", "holds no array"),
        ("x.safetensors", "\x02\0\0\0\0\0\0\0{}?", "describes 10 bytes, but it has 11"),
        ("x.xlsx", "", "use one of .npy"),
    ] {
        assert_refused(load(name, text, DType::F32, &[2, 2]), cause);
    }
    assert_refused(load("x.csv", "1.5", DType::I32, &[]), "1.5 does not fit i32");
    assert_refused(load("x.csv", "-1", DType::U8, &[]), "from 0 to 255");
    assert_refused(load("x.csv", "9007199254740993.0", DType::I64, &[]), "lost digits");
    assert_refused(load("x.bin", [2], DType::Bool, &[]), "a bool is 0 or 1");
}

#[test]
fn a_row_that_may_be_a_slip_gets_a_warning() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("x.csv");
    for (text, len, warning) in [
        ("1,2\n,\n3,4\n", 4, "line 2 is empty"),
        ("1\t2\n\t\n3\t4\n", 4, "line 2 is empty"),
        ("a,b\n,\n1,2\n", 2, "line 2 is empty"),
        ("1,2\n3,4\n\"\",\"\"\n", 4, "line 3 is empty"),
        ("\"\"\n1\n2\n", 2, "line 1 is empty"),
        ("1\n\n2\n", 2, "line 2 is empty"),
        ("O.5\n1.5\n", 1, "line 1 was skipped as a heading"),
        ("x\nq5\n1\n", 1, "line 2 was skipped as a heading"),
        ("l0;a2,5\n1;2\n", 2, "line 1 was skipped as a heading"),
        ("0,1,2\n5,6,7\n", 6, "line 1 was read as values"),
        ("Title\n0,1\n1.5,2.5\n", 4, "line 2 was read as values"),
        ("0\n1.5\n2.5\n", 3, "line 1 was read as values"),
        ("2019,2020,2021\n1.5,2.5,3.5\n", 6, "line 1 was read as values"),
        (",0,1\n5,6,7\n", 2, "line 2 lost its first cell"),
        (",a,b\n0.5,6,7\n", 2, "line 2 lost its first cell"),
        ("x0,x1\n0,1\n2,3\n", 4, ""),
        ("Title\n,\nx,y\n1,2\n\n3,4\n\n", 4, ""),
        ("value\n0\n1\n", 2, ""),
        ("0,1,2\n", 3, ""),
        ("1,2,3\n4,5,6\n", 6, ""),
        ("\"\",\"a\"\n\"1\",5\n\"2\",6\n", 2, ""),
    ] {
        fs::write(&path, text).unwrap();
        let loaded = files::read(&path, &Wanted::default()).unwrap();
        let messages: Vec<_> = loaded.warnings.iter().map(|warning| &warning.message).collect();
        assert_eq!(
            (loaded.array.len(), messages.len()),
            (len, usize::from(!warning.is_empty())),
            "{text:?}: {messages:?}"
        );
        assert!(
            messages.iter().all(|message| message.starts_with(warning)),
            "{text:?}: {messages:?}"
        );
    }
    // The shape of the file that it is compared with does not vouch for a table.
    let clean = folder.path().join("clean.csv");
    fs::write(&clean, "1,2\n3,4\n").unwrap();
    fs::write(&path, "1,2\n3,4\n,\n").unwrap();
    assert_eq!(files::read_alike(&clean, &path, &Wanted::default()).unwrap()[1].warnings.len(), 1);
    assert_eq!(load("x.csv", "1,2\n,\n3,4", DType::F32, &[2, 2]).unwrap().warnings.len(), 1);
}

#[test]
fn only_real_rounding_is_warned_of() {
    for (text, dtype, rounded) in [
        ("0.1", "f32", false),
        ("0.100000001", "f32", false),
        ("1.000000014901161194e-01", "f32", false),
        ("0.123456789012", "f32", true),
        ("16777217", "f32", true),
        ("1e-60", "f32", true),
        ("0.1", "f16", false),
        ("0.12345", "f16", true),
        ("100.0", "f143", true),
    ] {
        let loaded = load("x.csv", text, dtype.parse().unwrap(), &[]).unwrap();
        assert_eq!(loaded.warnings.len(), usize::from(rounded), "{text} as {dtype}");
    }
    // By way of f32, this would round twice and give 1.
    let above_tie = load("x.csv", "1.00048828125091", DType::F16, &[]).unwrap();
    assert_eq!(above_tie.array.values::<f16>().unwrap()[0].to_bits(), 0x3c01);
}

#[test]
fn untyped_text_gets_the_first_type_that_holds_it() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("x.json");
    for (text, expected) in [
        ("[true, false]", "bool [2] [1, 0]"),
        ("[[1], [-2]]", "i32 [2, 1] [1, -2]"),
        ("[1, 4294967296]", "i64 [2] [1, 4294967296]"),
        ("[0.1, NaN, -Infinity, \"inf\", -0]", "f32 [5] [0.1, NaN, -inf, inf, -0.0]"),
        (r#"{"shape": [1.0, 1e0], "values": [7]}"#, "i32 [1, 1] [7]"),
        ("0.123456789012", "f64 [] [0.123456789012]"),
        (r#"{"dtype": "i64", "values": ["0xffffffffffffffff"]}"#, "i64 [1] [-1]"),
    ] {
        fs::write(&path, text).unwrap();
        assert_eq!(format!("{:?}", Array::load(&path).unwrap()), expected);
    }
}

#[test]
fn sizes_past_the_limits_are_refused_before_they_are_read() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("x.npy");
    for (shape, cause) in [
        ("(4294967296, 4294967296, 2)", "past the limit"),
        ("(1000000000,)", "takes 4000000000 bytes, but the file has 0"),
        ("(-1,)", "damaged"),
        (&"(".repeat(5000), "records"),
        (&" ".repeat(20_000), "past the limit of 10000"),
    ] {
        let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}\n");
        let len = (header.len() as u16).to_le_bytes();
        fs::write(&path, [b"\x93NUMPY\x01\x00", &len[..], header.as_bytes()].concat()).unwrap();
        assert_refused(Array::load(&path), cause);
    }
    let sparse = folder.path().join("x.csv");
    fs::File::create(&sparse).unwrap().set_len(5 << 30).unwrap();
    assert_refused(Array::load(sparse), "past the limit of 4096 MiB");
    let script = r#"
import zipfile
with zipfile.ZipFile("bomb.npz", "w", zipfile.ZIP_DEFLATED) as archive:
    archive.writestr("x.npy", bytes(100))
    archive.filelist[0].file_size = 1 << 36
np.savez("flipped.npz", np.zeros(100))
data = bytearray(open("flipped.npz", "rb").read())
data[500] ^= 1
open("flipped.npz", "wb").write(data)
"#;
    if numpy(folder.path(), script) {
        assert_refused(Array::load(folder.path().join("bomb.npz")), "past the limit of 4 GiB");
        assert_refused(Array::load(folder.path().join("flipped.npz")), "checksum");
    }
}

#[test]
#[cfg(unix)]
fn output_keeps_permissions_and_follows_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    let mode = |name: &str| fs::metadata(at(name)).unwrap().permissions().mode() & 0o777;
    let array = Array::new(&[2], &[1u8, 2]).unwrap();
    fs::write(at("plain"), "").unwrap();
    symlink("target.bin", at("link.bin")).unwrap();
    array.save(at("link.bin")).unwrap();
    assert_eq!(mode("target.bin"), mode("plain"));

    fs::set_permissions(at("target.bin"), fs::Permissions::from_mode(0o640)).unwrap();
    array.save(at("link.bin")).unwrap();
    assert_eq!((mode("target.bin"), fs::read(at("target.bin")).unwrap()), (0o640, vec![1, 2]));
    assert!(at("link.bin").is_symlink());

    assert_refused(array.save(at("absent/x.npy")), "its folder does not exist");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
}

#[test]
#[cfg(target_os = "linux")]
fn pipes_and_devices_are_written_directly() {
    let folder = tempdir().unwrap();
    let array = Array::new(&[2], &[1u8, 2]).unwrap();
    let pipe = folder.path().join("pipe.npy");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    std::thread::scope(|scope| {
        scope.spawn(|| array.save(&pipe).unwrap());
        assert_eq!(Array::load(&pipe).unwrap(), array);
    });
    for extension in EXTENSIONS {
        let full = folder.path().join(format!("full.{extension}"));
        std::os::unix::fs::symlink("/dev/full", &full).unwrap();
        assert_refused(array.save(full), "No space left");
    }
}
