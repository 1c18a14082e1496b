//! A random program gives the same tensors and generators on the reference path, on every SIMD
//! level, with several threads, and under the checker.
#![no_main]

use arbitrary::Arbitrary;
use serde_json::{Map, Value, json};
use tilesim::{Array, Backend, Generator, Options, Program, SimdLevel};

const DTYPES: [&str; 4] = ["f32", "f16", "i32", "f64"];
const UNARY: [&str; 12] = [
    "negate",
    "abs",
    "square",
    "sqrt",
    "round",
    "exp",
    "log",
    "sin",
    "tan",
    "tanh",
    "sigmoid",
    "reciprocal",
];
const BINARY: [&str; 9] =
    ["add", "sub", "mul", "div", "floor_div", "mod", "max", "pow", "squared_difference"];

#[derive(Arbitrary, Debug)]
struct Graph {
    tiles: u8,
    side: u8,
    profile: u8,
    esr: bool,
    nanoo: bool,
    seed: u32,
    mappings: [Mapping; 8],
    steps: Vec<Step>,
}

#[derive(Arbitrary, Debug)]
enum Mapping {
    /// The lengths and tiles of the first regions.
    Regions([(u8, u8); 3]),
    Blocks {
        counts: [u8; 2],
        border: bool,
    },
    /// Any of the tensors, so a later one or a circle too.
    Like {
        tensor: u8,
        transposed: bool,
    },
}

#[derive(Arbitrary, Debug)]
struct Step {
    kind: u8,
    choice: u8,
    out: u8,
    operands: [bool; 2],
    numbers: [f32; 2],
}

fn pick<T: Copy>(from: &[T], choice: u8) -> T {
    from[usize::from(choice) % from.len()]
}

impl Mapping {
    fn keys(&self, tiles: u8, side: usize) -> Value {
        match *self {
            Self::Regions(cuts) => {
                let (mut regions, mut end) = (Vec::new(), 0);
                let cuts = cuts.map(|(len, tile)| (usize::from(len), tile % tiles));
                for (len, tile) in cuts.into_iter().chain([(side * side, 0)]) {
                    let start = end;
                    end = (end + len).min(side * side);
                    regions.push(json!([tile, start, end]));
                }
                json!({"regions": regions})
            }
            Self::Blocks { counts: [rows, columns], border } => {
                let rows = 1 + rows % tiles;
                json!({"blocks": [rows, 1 + columns % (tiles / rows)], "border": u8::from(border)})
            }
            Self::Like { tensor, transposed } => {
                json!({"like": format!("t{}{}", tensor % 8, if transposed { ".T" } else { "" })})
            }
        }
    }
}

impl Step {
    /// Tensors `2k` and `2k + 1` have the same type.
    fn json(&self, side: usize) -> Value {
        let out = format!("t{}", self.out % 8);
        let [a, b] =
            self.operands.map(|second| format!("t{}", self.out % 8 / 2 * 2 + u8::from(second)));
        let ([x, y], chance) = (self.numbers, f64::from(self.choice) / 255.0);
        let row = usize::from(self.choice) % side;
        match self.kind % 19 {
            0 => json!({"op": "poprand.uniform", "min": x.min(y), "max": x.max(y), "out": out}),
            1 => {
                json!({"op": "poprand.normal", "mean": x, "std_dev": y.abs(), "out": format!("{out}[{row}:]")})
            }
            2 => {
                json!({"op": "poprand.truncated_normal", "mean": x, "alpha": 0.2 + 4.0 * chance, "out": out})
            }
            3 => {
                json!({"op": "poprand.bernoulli", "prob": chance, "seed": self.choice, "out": format!("{out}[:, {row}:]")})
            }
            4 => json!({"op": "poprand.dropout", "x": a, "keep": chance, "scale": x, "out": out}),
            5 => {
                json!({"op": "poprand.log_uniform", "max": 2 + u32::from(self.choice), "out": out})
            }
            6 => json!({"op": pick(&UNARY, self.choice), "x": a, "out": out}),
            7 => json!({"op": pick(&BINARY, self.choice), "a": a, "b": b, "out": out}),
            8 => {
                json!({"op": pick(&BINARY, self.choice), "a": format!("{a}[:, {row}:{}]", row + 1), "b": format!("{b}[{row}]"), "out": out})
            }
            9 => {
                json!({"op": "mat_mul", "a": a, "b": b, "transpose_a": x < 0.0, "transpose_b": y < 0.0, "out": out})
            }
            10 => {
                json!({"op": pick(&["sum", "prod", "mean"], self.choice), "x": a, "axes": [u8::from(x < 0.0)], "out": format!("{out}[{row}]")})
            }
            11 => {
                json!({"op": pick(&["argmin", "argmax"], self.choice), "x": a, "axis": u8::from(x < 0.0), "out": format!("t4[:, {row}]")})
            }
            12 => json!({"op": "cast", "x": format!("t{}", self.choice % 8), "out": out}),
            13 => {
                json!({"op": "copy", "from": format!("{a}[{row}:]"), "to": format!("{out}[:{}]", side - row)})
            }
            14 => {
                json!({"op": "hash.uniform", "seed32": self.choice, "seed64": 1, "low": x, "high": y, "out": out})
            }
            15 => {
                json!({"op": "copy", "from": format!("{a}.T"), "to": format!("{out}.reshape(-1, 1)")})
            }
            16 => {
                json!({"op": "poprand.set_seed", "seed": format!("seeds[:, {}]", self.choice % 2), "warmup": self.choice})
            }
            17 => {
                json!({"op": "poprand.normal", "seed": format!("seeds[{}]", self.choice % 2), "out": format!("{out}.T")})
            }
            _ => json!({"op": "add_n", "x0": a, "x1": b, "x2": out, "out": out}),
        }
    }
}

impl Graph {
    fn program(&self) -> String {
        let (tiles, side) = (1 + self.tiles % 9, 1 + usize::from(self.side) % 24);
        let mut bits = Generator::from_prng_seed(self.seed);
        let mut tensors = Map::new();
        for (index, mapping) in self.mappings.iter().enumerate() {
            let digits = [8, 4, 8, 16][index / 2];
            let hex: Vec<_> = (0..side * side)
                .map(|_| format!("{:016x}", bits.urand64())[..digits].to_owned())
                .collect();
            let mut keys = mapping.keys(tiles, side);
            keys["dtype"] = DTYPES[index / 2].into();
            keys["shape"] = json!([side, side]);
            keys["hex"] = hex.join(" ").into();
            tensors.insert(format!("t{index}"), keys);
        }
        let seeds = [(); 4].map(|()| bits.urand32());
        tensors.insert("seeds".into(), json!({"dtype": "u32", "shape": [2, 2], "values": seeds}));
        let steps: Vec<_> = self.steps.iter().take(4).map(|step| step.json(side)).collect();
        let profile = pick(&["hardware", "model", "model-aox"], self.profile);
        json!({"target": {"tiles": tiles}, "profile": profile, "esr": self.esr, "nanoo": self.nanoo, "tensors": tensors, "steps": steps}).to_string()
    }
}

/// `None` if the program is refused. A finding means that a built-in codelet is faulty.
fn results(text: &str, options: Options) -> Option<(Vec<Array>, Vec<[Generator; 6]>)> {
    let program = Program::parse(text, ".")
        .inspect_err(|error| assert!(error.code().is_none(), "{error}\n{text}"))
        .ok()?;
    let tensors: Vec<_> =
        (0..8).map(|index| program.tensor(&format!("t{index}")).unwrap()).collect();
    let mut engine = program.load(options).unwrap();
    engine.run().inspect_err(|error| assert!(error.code().is_none(), "{error}\n{text}")).ok()?;
    Some((
        tensors.iter().map(|tensor| engine.read(tensor).unwrap()).collect(),
        engine.generators().unwrap().to_vec(),
    ))
}

libfuzzer_sys::fuzz_target!(|graph: Graph| {
    let text = graph.program();
    let Some(expected) = results(&text, Options::default().backend(Backend::Reference).threads(1))
    else {
        return;
    };
    let simd = |(threads, level)| {
        Options::default().backend(Backend::Simd).simd_level(level).threads(threads)
    };
    for options in (1..)
        .zip(SimdLevel::available())
        .map(simd)
        .chain([Options::default().check(true).threads(3)])
    {
        assert!(results(&text, options.clone()).as_ref() == Some(&expected), "{options:?}\n{text}");
    }
});
