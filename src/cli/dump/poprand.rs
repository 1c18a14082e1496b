//! The chip's generators in `dump` and `bench`.

use tilesim_codelets::poprand::Profile;
use tilesim_codelets::rng::Seed;

use super::job::{Batch, Family, Generate, JobFlags, Purpose, Request};
use crate::builder::Graph;
use crate::cli::flags::one_of;
use crate::diag::{Result, refuse};
use crate::graph::{Mapping, Tensor};
use crate::io::json::array_from_values;
use crate::ops::poprand;
use crate::tensor::Array;

pub const FAMILY: Family = Family {
    names: &["uniform", "normal", "truncated-normal", "bernoulli", "dropout", "log-uniform"],
    make,
};

#[derive(clap::Args)]
#[group(id = "poprand")]
#[command(next_help_heading = "Parameters")]
pub struct Flags {
    /// uniform, log-uniform: the least value [default: 0; 1 for log-uniform]
    #[arg(long, allow_hyphen_values = true)]
    min: Option<f64>,
    /// uniform, log-uniform: the greatest value, included [default: 1; 10 for log-uniform]
    #[arg(long, allow_hyphen_values = true)]
    max: Option<f64>,
    /// normal, truncated-normal [default: 0]
    #[arg(long, allow_hyphen_values = true)]
    mean: Option<f64>,
    /// normal, truncated-normal [default: 1]
    #[arg(long, allow_hyphen_values = true)]
    std_dev: Option<f64>,
    /// truncated-normal: standard deviations at which to cut [default: 2]
    #[arg(long, allow_hyphen_values = true)]
    alpha: Option<f64>,
    /// bernoulli: the probability of 1 [default: 0.5]
    #[arg(long, allow_hyphen_values = true)]
    prob: Option<f64>,
    /// dropout: the probability that an element is kept [default: 0.5]
    #[arg(long, allow_hyphen_values = true)]
    keep: Option<f64>,
    /// dropout: what kept elements are multiplied by [default: 1 / keep]
    #[arg(long, allow_hyphen_values = true)]
    scale: Option<f64>,
    /// log-uniform: the base of the logarithm [default: e]
    #[arg(long, allow_hyphen_values = true)]
    base: Option<f64>,
    /// The chip's generator, or that of the vendor's host model [default: hardware]
    #[arg(long, ignore_case = true, value_parser = one_of(Profile::ALL))]
    pub profile: Option<Profile>,
}

impl Flags {
    /// The parameters that were given.
    pub fn given(&self) -> impl Iterator<Item = (&'static str, f64)> {
        let Self { min, max, mean, std_dev, alpha, prob, keep, scale, base, profile: _ } = *self;
        let names = ["min", "max", "mean", "std_dev", "alpha", "prob", "keep", "scale", "base"];
        let values = [min, max, mean, std_dev, alpha, prob, keep, scale, base];
        names.into_iter().zip(values).filter_map(|(name, value)| Some((name, value?)))
    }
}

/// Whether the chip's limit on a tile's elements applies.
pub fn limits_work_split(op: &str, flags: &JobFlags) -> bool {
    let copies = op == "dropout" && flags.poprand.keep == Some(1.0);
    FAMILY.names.contains(&op)
        && flags.poprand.profile.unwrap_or_default() == Profile::Hardware
        && !copies
}

/// Adds the op, given its input, its output and its parameters in order.
type Add = fn(&mut Graph, &Tensor, &Tensor, &[f64]) -> Result<()>;

struct Generator {
    add: Add,
    parameters: Vec<(&'static str, f64)>,
    profile: Profile,
    seed: Option<Seed>,
    reads_input: bool,
    input: Option<Array>,
}

fn make(op: &str, flags: &JobFlags, request: &Request) -> Result<Box<dyn Generate>> {
    let keep = flags.poprand.keep.unwrap_or(poprand::defaults::KEEP);
    let (mut parameters, add): (_, Add) = match op {
        "uniform" => (poprand::defaults::UNIFORM.to_vec(), |graph, _, out, p| {
            poprand::uniform(graph, out, p[0], p[1])
        }),
        "normal" => (poprand::defaults::NORMAL[..2].to_vec(), |graph, _, out, p| {
            poprand::normal(graph, out, p[0], p[1])
        }),
        "truncated-normal" => (poprand::defaults::NORMAL.to_vec(), |graph, _, out, p| {
            poprand::truncated_normal(graph, out, p[0], p[1], p[2])
        }),
        "bernoulli" => (vec![("prob", poprand::defaults::PROB)], |graph, _, out, p| {
            poprand::bernoulli(graph, out, p[0])
        }),
        "dropout" => {
            (vec![("keep", keep), ("scale", poprand::unbiased_scale(keep))], |graph, x, out, p| {
                poprand::dropout(graph, x, out, p[0], p[1])
            })
        }
        _ => (poprand::defaults::LOG_UNIFORM.to_vec(), |graph, _, out, p| {
            poprand::log_uniform(graph, out, p[0], p[1], p[2])
        }),
    };
    let own: Vec<_> =
        parameters.iter().map(|(name, _)| format!("--{}", name.replace('_', "-"))).collect();
    for (name, value) in flags.poprand.given() {
        match parameters.iter_mut().find(|(own, _)| *own == name) {
            Some(parameter) => parameter.1 = value,
            None => refuse!(at name, "{op} has no such parameter; it takes {}", own.join(", ")),
        }
    }
    let reads_input = op == "dropout";
    if request.input.is_some() && !reads_input {
        refuse!(at "input", "{op} reads no input; only dropout does");
    }
    if limits_work_split(op, flags) {
        poprand::check_work_split(
            request.target,
            request.most_on_a_tile,
            request.shape.iter().product(),
        )?;
    }
    let (profile, seed) = (flags.poprand.profile.unwrap_or_default(), flags.seed.seed()?);
    Ok(Box::new(Generator {
        add,
        parameters,
        profile,
        seed,
        reads_input,
        input: request.input.clone(),
    }))
}

impl Generator {
    /// Dropout's input. A dump works in place, which fits wherever the output does.
    fn input(&self, graph: &mut Graph, Batch { out, first, purpose }: &Batch) -> Result<Tensor> {
        let (dtype, size) = (out.dtype(), out.dtype().size());
        let values = match &self.input {
            Some(input) => Array::from_bytes(
                dtype,
                out.shape(),
                &input.bytes()[first * size..][..out.len() * size],
            )?,
            None => array_from_values(&serde_json::json!(1), dtype, out.shape())?.array,
        };
        if *purpose != Purpose::Dump {
            return graph.tensor_from("x", &values, &Mapping::Regions(out.regions()));
        }
        graph.initial.push((out.clone(), values));
        Ok(out.clone())
    }
}

impl Generate for Generator {
    fn add(&self, graph: &mut Graph, batch: &Batch) -> Result<()> {
        graph.set_profile(self.profile);
        match (self.seed, batch.purpose) {
            (Some(seed), _) => poprand::set_seed(graph, seed)?,
            (None, Purpose::Bench { .. }) if self.profile == Profile::Hardware => {
                poprand::reset_to_program_load(graph)?
            }
            (None, _) => {}
        }
        let x = if self.reads_input { self.input(graph, batch)? } else { batch.out.clone() };
        let values: Vec<_> = self.parameters.iter().map(|(_, value)| *value).collect();
        (self.add)(graph, &x, &batch.out, &values)
    }

    fn describe(&self) -> String {
        let mut words: Vec<_> =
            self.parameters.iter().map(|(name, value)| format!("{name} {value}")).collect();
        words.push(
            self.seed.map_or("no seed".into(), |seed| {
                format!("seed {},{}", seed.words[0], seed.words[1])
            }),
        );
        words.push(format!("{} profile", self.profile));
        words.join(", ")
    }
}
