//! What each computing instruction does, worked out apart from the C++ that runs it: by soft f32
//! arithmetic, whole numbers for exact sums, and the generator and f16 rounding of the Rust codelets.

use rustc_apfloat::ieee::Single;
use rustc_apfloat::{Float, Round, Status, StatusAnd};
use tilesim::{Generator, f16, rng};
use tilesim_codelets::num::{Rounding, chip_f16, flush};

const INV: u32 = 1;
const DIV0: u32 = 2;
const OFLO: u32 = 4;
pub const ESR: u32 = 1 << 19;
pub const NANOO: u32 = 1 << 20;

/// As in `instructions.cpp`.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub a: [u32; 8],
    pub m: [u32; 4],
    pub accumulators: [u32; 32],
    pub tas: u32,
    pub control: u32,
    pub status: u32,
    /// Its first register.
    pub generator: u32,
}

impl State {
    pub const WORDS: usize = 48;

    pub fn from_words(words: &[u32]) -> Self {
        Self {
            a: words[..8].try_into().unwrap(),
            m: words[8..12].try_into().unwrap(),
            accumulators: words[12..44].try_into().unwrap(),
            tas: words[44],
            control: words[45],
            status: words[46],
            generator: words[47],
        }
    }
}

/// Sources and results are lists of words.
pub struct Machine<'a> {
    pub state: State,
    pub generator: &'a mut Generator,
    pub weights: &'a [u32],
}

fn floats(words: &[u32]) -> Vec<f32> {
    words.iter().map(|bits| f32::from_bits(*bits)).collect()
}

fn shorts(words: &[u32]) -> Vec<u16> {
    bytemuck::cast_slice(words).to_vec()
}

fn halves(words: &[u32]) -> Vec<f32> {
    shorts(words).into_iter().map(|bits| f16::from_bits(bits).to_f32()).collect()
}

/// An infinity is a NaN to f16 arithmetic.
fn operands(words: &[u32]) -> Vec<f32> {
    halves(words).into_iter().map(|x| if x.is_finite() { x } else { f32::NAN }).collect()
}

fn join(lanes: &[u32], width: usize) -> Vec<u32> {
    let word = |lanes: &[u32]| lanes.iter().enumerate().map(|(i, x)| x << (width * i)).sum();
    lanes.chunks(32 / width).map(word).collect()
}

/// Products of f16 values are multiples of 2^-48, so their sum is exact as a whole number.
fn dot(x: &[f32], y: &[f32]) -> f32 {
    const SCALE: f32 = (1u64 << 48) as f32;
    let products: Vec<_> = x.iter().zip(y).map(|(x, y)| x * y).collect();
    if products.iter().any(|product| product.is_nan()) {
        return f32::NAN;
    }
    // Two negative zeros make one.
    if products.len() == 2 && products.iter().all(|product| *product == 0.0) {
        return products[0] + products[1];
    }
    products.iter().map(|product| (product * SCALE) as i128).sum::<i128>() as f32 / SCALE
}

fn choose(is_min: bool, x: f32, y: f32) -> usize {
    usize::from(x.is_nan() || if is_min { y < x } else { y > x })
}

fn function(name: &str, x: f64) -> f64 {
    match name {
        "exp" => libm::exp(x),
        "exp2" => libm::exp2(x),
        "ln" => libm::log(x),
        "log2" => libm::log2(x),
        "tanh" => libm::tanh(x),
        "sigm" => 1.0 / (1.0 + libm::exp(-x)),
        "sqrt" => x.sqrt(),
        "oox" => 1.0 / x,
        "oorx" => 1.0 / x.sqrt(),
        _ => panic!("no model of `{name}`"),
    }
}

fn permutation(mnemonic: &str) -> Option<(usize, &'static [usize])> {
    Some(match mnemonic {
        "sort4x32lo" => (4, &[0, 2]),
        "sort4x32hi" => (4, &[1, 3]),
        "roll32" => (4, &[1, 2]),
        "sort4x16lo" => (2, &[0, 2]),
        "sort4x16hi" => (2, &[1, 3]),
        "roll16" => (2, &[1, 2]),
        "sort8x8lo" => (1, &[0, 2, 4, 6]),
        "sort8x8hi" => (1, &[1, 3, 5, 7]),
        "shuf8x8lo" => (1, &[0, 4, 1, 5]),
        "shuf8x8hi" => (1, &[2, 6, 3, 7]),
        "roll8r" => (1, &[1, 2, 3, 4]),
        "roll8l" => (1, &[3, 4, 5, 6]),
        "sort8" => (1, &[0, 2, 1, 3]),
        "swap8" => (1, &[1, 0, 3, 2]),
        _ => return None,
    })
}

fn integer(mnemonic: &str, x: u32, y: u32) -> u32 {
    let (i, j) = (x as i32, y as i32);
    match mnemonic {
        "setzi" | "atom" => x,
        "add" => x.wrapping_add(y),
        "sub" => x.wrapping_sub(y),
        "mul" => x.wrapping_mul(y),
        "abs" => i.unsigned_abs(),
        "min" => i.min(j) as u32,
        "max" => i.max(j) as u32,
        "cmpeq" => (x == y).into(),
        "cmpne" => (x != y).into(),
        "cmpult" => (x < y).into(),
        "cmpslt" => (i < j).into(),
        "shl" => x.wrapping_shl(y),
        "shr" => x.wrapping_shr(y),
        "shrs" => i.wrapping_shr(y) as u32,
        "and" => x & y,
        "andc" => x & !y,
        "or" => x | y,
        "xor" => x ^ y,
        "xnor" => !x ^ y,
        "not" => !x,
        "popc" => x.count_ones(),
        "clz" => x.leading_zeros(),
        "cms" => x.leading_zeros().max(x.leading_ones()) - 1,
        "bitrev8" => x.reverse_bits().swap_bytes(),
        _ => panic!("no model of `{mnemonic}`"),
    }
}

impl Machine<'_> {
    /// The result of an instruction, given its operands after the destination.
    pub fn run(&mut self, mnemonic: &str, sources: &[Vec<u32>]) -> Vec<u32> {
        let source = |position: usize| sources.get(position).map_or(&[0; 2][..], Vec::as_slice);
        let (x, y) = (source(0), source(1));
        if let Some((size, order)) = permutation(mnemonic) {
            let bytes: Vec<u8> = bytemuck::cast_slice(&[x, y].concat()).to_vec();
            let parts = order.iter().flat_map(|part| &bytes[size * part..][..size]);
            return join(&parts.map(|byte| u32::from(*byte)).collect::<Vec<_>>(), 8);
        }
        if ["siso", "siho", "hiho"].iter().any(|formats| mnemonic.contains(formats)) {
            return self.convolve(mnemonic, x, y, source(2)[0] as usize);
        }
        let shapes = ["f32v2", "f32v4", "f32", "f16v2", "f16v4", "f16v8", "f16"];
        match shapes.iter().find_map(|shape| mnemonic.strip_prefix(shape)) {
            _ if mnemonic == "urand32" => vec![self.generator.urand32()],
            _ if mnemonic == "urand64" => {
                bytemuck::cast::<_, [u32; 2]>(self.generator.urand64()).into()
            }
            Some(name) => self.float(name, mnemonic.starts_with("f16"), mnemonic, sources),
            None => {
                let name = mnemonic.trim_end_matches("64");
                x.iter().zip(y).map(|(x, y)| integer(name, *x, *y)).collect()
            }
        }
    }

    fn soft(&mut self, op: fn(Single, Single, Round) -> StatusAnd<Single>, x: f32, y: f32) -> f32 {
        let [x, y] = [x, y].map(|x| Single::from_bits(flush(x).to_bits().into()));
        let StatusAnd { status, value } = op(x, y, Round::NearestTiesToEven);
        self.state.status |= if status.contains(Status::DIV_BY_ZERO) { DIV0 } else { 0 };
        self.state.status |= if status.contains(Status::OVERFLOW) { OFLO } else { 0 };
        self.tidy(f32::from_bits(value.to_bits() as u32))
    }

    fn tidy(&mut self, x: f32) -> f32 {
        self.state.status |= if x.is_nan() { INV } else { 0 };
        if x.is_nan() { f32::from_bits(0x7fc0_0000) } else { flush(x) }
    }

    fn add(&mut self, x: f32, y: f32) -> f32 {
        self.soft(Single::add_r, x, y)
    }

    fn mul(&mut self, x: f32, y: f32) -> f32 {
        self.soft(Single::mul_r, x, y)
    }

    fn narrow(&mut self, exact: &[f64]) -> Vec<u32> {
        let random = (self.state.control & ESR != 0).then(|| self.generator.urand64());
        let mut lanes = Vec::new();
        for (lane, x) in exact.iter().enumerate() {
            let nanoo = self.state.control & NANOO != 0;
            let (half, overflowed) = chip_f16(*x, Rounding::lane(random, lane), nanoo);
            self.state.status |= (u32::from(overflowed) * OFLO) | (u32::from(half.is_nan()) * INV);
            lanes.push(if half.is_nan() { 0x7e00 } else { half.to_bits().into() });
        }
        join(&lanes, 16)
    }

    fn narrow_words(&mut self, words: &[u32]) -> Vec<u32> {
        self.narrow(&floats(words).into_iter().map(|x| flush(x).into()).collect::<Vec<_>>())
    }

    fn float(&mut self, name: &str, is_half: bool, whole: &str, sources: &[Vec<u32>]) -> Vec<u32> {
        let source = |position: usize| sources.get(position).map_or(&[][..], Vec::as_slice);
        let (x, y) = (source(0), source(1));
        let width = if is_half { 16 } else { 32 };
        // Each lane's bits, and its value.
        let lanes = |words: &[u32]| -> Vec<(u32, f32)> {
            match is_half {
                true => shorts(words).into_iter().map(u32::from).zip(halves(words)).collect(),
                false => floats(words).into_iter().map(flush).map(|x| (x.to_bits(), x)).collect(),
            }
        };
        let pairs = || lanes(x).into_iter().zip(lanes(y));
        let values = || pairs().map(|(x, y)| (x.1, y.1));
        let size = |(bits, x): (u32, f32)| (bits & !(1 << (width - 1)), x.abs());
        let pick = |is_min, x: (u32, f32), y: (u32, f32)| [x, y][choose(is_min, x.1, y.1)];
        let packed = |lanes: Vec<u32>| join(&lanes, width);
        match name {
            "add" | "sub" | "mul" | "absadd" if is_half => {
                let exact = |(x, y): (f32, f32)| match (name, f64::from(x), f64::from(y)) {
                    ("add", x, y) => x + y,
                    ("sub", x, y) => x - y,
                    ("mul", x, y) => x * y,
                    (_, x, y) => x.abs() + y.abs(),
                };
                self.narrow(&values().map(exact).collect::<Vec<_>>())
            }
            "add" => values().map(|(x, y)| self.add(x, y).to_bits()).collect(),
            "sub" => values().map(|(x, y)| self.add(x, -y).to_bits()).collect(),
            "mul" => values().map(|(x, y)| self.mul(x, y).to_bits()).collect(),
            "div" => values().map(|(x, y)| self.soft(Single::div_r, x, y).to_bits()).collect(),
            "absadd" => values().map(|(x, y)| self.add(x.abs(), y.abs()).to_bits()).collect(),
            "min" | "max" => packed(pairs().map(|(x, y)| pick(name == "min", x, y).0).collect()),
            "absmax" => packed(pairs().map(|(x, y)| pick(false, size(x), size(y)).0).collect()),
            "clamp" => {
                let clamp = |x| pick(true, pick(false, x, lanes(y)[0]), lanes(y)[1]).0;
                packed(lanes(x).into_iter().map(clamp).collect())
            }
            "maxc" => {
                let greater: Vec<_> =
                    lanes(x).chunks(2).map(|x| pick(false, x[0], x[1]).0).collect();
                packed(vec![greater[0], greater[greater.len() - 1]])
            }
            "sum" => operands(x).chunks(2).map(|x| self.add(x[0], x[1]).to_bits()).collect(),
            _ if name.starts_with("cmp") => {
                let compare = |(x, y): (f32, f32)| {
                    self.state.status |= if x.is_nan() || y.is_nan() { INV } else { 0 };
                    let holds = match &name[3..] {
                        "eq" => x == y,
                        "ne" => x != y,
                        "lt" => x < y,
                        "le" => x <= y,
                        "gt" => x > y,
                        _ => x >= y,
                    };
                    if holds { u32::MAX >> (32 - width) } else { 0 }
                };
                packed(values().map(compare).collect())
            }
            "class" => join(&classes(is_half, x), 8),
            "tof32" => {
                let count = if whole == "f16tof32" { 1 } else { 2 };
                halves(x)[..count].iter().map(|x| x.to_bits()).collect()
            }
            "tof16" if x.len() == 1 => vec![self.narrow_words(x)[0] * 0x1_0001],
            "tof16" => self.narrow_words(x),
            "fromi32" => vec![(x[0] as i32 as f32).to_bits()],
            "fromui32" => vec![rng::f32fromui32(x[0]).to_bits()],
            "toi32" | "toui32" => {
                let whole = f64::from(lanes(x)[0].1).round_ties_even();
                let result =
                    if name == "toi32" { (whole as i32).into() } else { i64::from(whole as u32) };
                self.state.status |= if result as f64 == whole { 0 } else { INV };
                vec![result as u32]
            }
            "int" => {
                let modes = [f32::round_ties_even, f32::ceil, f32::floor, f32::trunc, f32::round];
                vec![self.tidy(modes[y[0] as usize](lanes(x)[0].1)).to_bits()]
            }
            "grand" if is_half => bytemuck::cast::<_, [u32; 1]>(self.generator.f16v2grand()).into(),
            "grand" => self.generator.f32v2grand().map(f32::to_bits).into(),
            "rmask" if is_half => {
                let kept = self.generator.f16v4rmask(bytemuck::cast([x[0], x[1]]), y[0]);
                bytemuck::cast::<_, [u32; 2]>(kept).into()
            }
            "rmask" => {
                let kept = self.generator.f32v2rmask(bytemuck::cast([x[0], x[1]]), y[0]);
                kept.map(f32::to_bits).into()
            }
            "sufromui" if is_half => packed(
                shorts(x).into_iter().map(|x| rng::f16sufromui(x).to_bits().into()).collect(),
            ),
            "sufromui" => x.iter().map(|x| rng::f32sufromui(*x).to_bits()).collect(),
            "exp" | "exp2" | "ln" | "log2" | "tanh" | "sigm" | "sqrt" | "oox" | "oorx" => {
                let values: Vec<_> = lanes(x).into_iter().map(|(_, x)| x).collect();
                self.functions(name, is_half, &values)
            }
            _ => self.accumulate(name, is_half, sources),
        }
    }

    fn functions(&mut self, name: &str, is_half: bool, values: &[f32]) -> Vec<u32> {
        let mut exact = Vec::new();
        for &x in values {
            let y = function(name, x.into());
            self.state.status |= if x == 0.0 && y.is_infinite() { DIV0 } else { 0 };
            let overflows = x.is_finite() && x != 0.0 && (y as f32).is_infinite();
            self.state.status |= if overflows { OFLO } else { 0 };
            exact.push(if overflows { 1e100 * y.signum() } else { y });
        }
        if is_half { self.narrow(&exact) } else { vec![self.tidy(exact[0] as f32).to_bits()] }
    }

    /// Every other accumulator, from `first` on.
    fn row(&self, first: usize) -> Vec<u32> {
        self.state.accumulators[first..].iter().step_by(2).take(8).copied().collect()
    }

    fn set_row(&mut self, first: usize, words: &[u32]) {
        for (i, word) in words.iter().enumerate() {
            self.state.accumulators[first + 2 * i] = *word;
        }
    }

    fn add_to_row(&mut self, first: usize, terms: &[f32]) {
        let held = floats(&self.row(first));
        let sums: Vec<_> =
            held.iter().zip(terms).map(|(x, y)| self.add(*x, *y).to_bits()).collect();
        self.set_row(first, &sums);
    }

    fn shift(&mut self, first: usize, length: usize, last: &[u32]) -> Vec<u32> {
        let queue = [&self.row(first)[..length], last].concat();
        self.set_row(first, &queue[2..]);
        queue[..2].to_vec()
    }

    fn accumulate(&mut self, name: &str, is_half: bool, sources: &[Vec<u32>]) -> Vec<u32> {
        let read = if is_half { operands } else { floats };
        let [x, y] =
            [0, 1].map(|position| sources.get(position).map_or(vec![], |words| read(words)));
        let flags = sources.last().map_or(0, |words| words[0] as usize);
        let before = self.row(0);
        let terms: Vec<_> = match name {
            "acc" => x,
            "absacc" => x.iter().map(|x| x.abs()).collect(),
            "sqacc" => x.iter().map(|x| self.mul(*x, *x)).collect(),
            "mac" => x.iter().zip(y).map(|(x, y)| self.mul(*x, y)).collect(),
            "aop" => [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(i, j)| self.mul(x[i], y[j])).into(),
            "cmac" => x.chunks(2).zip(y.chunks(2)).map(|(x, y)| dot(x, y)).collect(),
            "axpy" => {
                for i in 0..2 {
                    let scaled = self.mul(f32::from_bits(self.state.tas), x[i]);
                    self.state.accumulators[2 * i] = self.add(scaled, y[i]).to_bits();
                }
                return before[..2].to_vec();
            }
            "mix" => {
                for i in 0..4 {
                    let mixed = dot(&operands(&[self.state.tas]), &[x[i], y[i]]);
                    self.state.accumulators[2 * i] = self.tidy(mixed).to_bits();
                }
                return self.narrow_words(&before[..4]);
            }
            "gacc" => return self.narrow_words(&before[..4]),
            "gina" if is_half => {
                let wide: Vec<_> = halves(&sources[0]).into_iter().map(f32::to_bits).collect();
                let out = self.shift([0, 1, 16, 17][flags], 8, &wide);
                return self.narrow_words(&out);
            }
            "gina" => return self.shift([0, 1, 16, 17][flags % 4], 8, &sources[0]),
            "stacc" if flags == 1 => return self.shift(1, 8, &[0, 0]),
            "stacc" => {
                self.set_row(1, &before[2..]);
                return before[..2].to_vec();
            }
            "istacc" => {
                let out = self.shift(1, 8, &[0, 0]);
                for (j, (r, s)) in
                    shorts(&sources[0]).into_iter().zip(shorts(&sources[1])).enumerate()
                {
                    self.state.accumulators[2 * (2 * j + flags)] = bytemuck::cast([r, s]);
                }
                return out;
            }
            _ => panic!("no model of `{name}`"),
        };
        self.add_to_row(0, &terms);
        Vec::new()
    }

    fn convolve(&mut self, mnemonic: &str, x: &[u32], partials: &[u32], flags: usize) -> Vec<u32> {
        let (is_f32, is_amp) = (mnemonic.starts_with("f32"), mnemonic.ends_with("amp"));
        let sets = if mnemonic.contains("ov") { 2 } else { 1 };
        let partials = match mnemonic.contains("hi") {
            true => operands(partials).into_iter().map(f32::to_bits).collect(),
            false => partials.repeat(sets),
        };
        let (length, phase) = match is_amp {
            true => (2 * (flags / 8 + 1), flags % 8),
            false => (if flags < 4 { 6 } else { 8 }, flags % 4),
        };
        let mut out = Vec::new();
        for (set, partials) in partials.chunks(2).enumerate() {
            let first = 16 * set;
            if is_amp && phase == 0 {
                let pairs = self.state.accumulators[first..].chunks_mut(2);
                pairs.take(length).for_each(<[u32]>::reverse);
            }
            if !is_f32 || phase % 2 == set {
                out.extend(self.shift(first + usize::from(is_amp), length, partials));
            }
            let weights = self.weights[64 * set..].chunks(8).take(length);
            let term = |weights: &[u32]| match is_f32 {
                true => self.mul(f32::from_bits(x[0]), f32::from_bits(weights[phase])),
                false => dot(&operands(x), &operands(&weights[2 * phase..][..2])),
            };
            let terms: Vec<_> = weights.map(term).collect();
            self.add_to_row(first, &terms);
        }
        out.resize(out.len().max(2), 0);
        if mnemonic.contains("ho") { self.narrow_words(&out) } else { out }
    }
}

fn classes(is_half: bool, words: &[u32]) -> Vec<u32> {
    use std::num::FpCategory::{Infinite, Nan, Normal, Subnormal, Zero};
    let code = |category, is_quiet: bool, is_positive: bool| match category {
        Nan => 1 + u32::from(is_quiet),
        Infinite => 3 + u32::from(is_positive),
        Zero => 5 + u32::from(is_positive),
        Subnormal => 7 + u32::from(is_positive),
        Normal => 9 + u32::from(is_positive),
    };
    let of_half = |bits| code(f16::from_bits(bits).classify(), bits & 0x200 != 0, bits < 0x8000);
    let of_float =
        |&bits| code(f32::from_bits(bits).classify(), bits & 0x40_0000 != 0, bits < 1 << 31);
    if is_half {
        shorts(words).into_iter().map(of_half).collect()
    } else {
        words.iter().map(of_float).collect()
    }
}
