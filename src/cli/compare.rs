//! `tilesim compare`: runs a program with its assembly and with the C++ twins, and compares them.

use serde_json::Value;
use tilesim::report::{self, Comparison, MappedArray};
use tilesim::{Array, Engine, Program, Result, Tensor, Twins};

use super::flags::ToleranceFlags;
use super::printing::{Status, Stdout, tell};
use super::simulation::{SimulationFlags, print_to_stderr, simulate};

#[derive(clap::Args)]
#[command(after_help = "\
The twin of an external vertex is its `compute`. That of inline assembly is the branch which its
file takes without __IPU__.

Examples:
  tilesim compare axpy.json --input x=x.npy --check
  tilesim compare reduce.json --twin-define POPLIBS_DISABLE_ASM_CODELETS --tensor y --ulp 2

Exit status: 0 they agree; 1 they differ, or a run has an error; 2 they cannot be compared.")]
pub struct Args {
    /// Compare this tensor or slice; repeatable [default: every tensor that is not a view]
    #[arg(long, value_name = "y", allow_hyphen_values = true)]
    tensor: Vec<String>,
    /// Define a macro when the twins are compiled; repeatable
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]")]
    twin_define: Vec<String>,
    /// Leave __IPU__ undefined for the twins of all files, not only of those that need it
    #[arg(long)]
    twin_no_ipu: bool,
    /// Print the results as a JSON object, by tensor
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    simulation: SimulationFlags,
    #[command(flatten)]
    tolerance: ToleranceFlags,
}

pub fn run(args: &Args, out: &mut Stdout) -> Result<Status> {
    let twins =
        args.twin_define.iter().fold(Twins::default(), Twins::define).no_ipu(args.twin_no_ipu);
    let SimulationFlags { program: path, check, .. } = &args.simulation;
    let [mut program, mut twin] = Program::open_with_twins(path, *check, &twins)?;
    let (tensors, twin_tensors) = (args.tensors(&mut program)?, args.tensors(&mut twin)?);
    let ((inputs, _), (twin_inputs, _)) =
        (args.simulation.inputs(&program)?, args.simulation.inputs(&twin)?);

    // Each input is read once, since it may be a pipe.
    let (options, mut values) = (args.simulation.options()?, Vec::new());
    let mut engine = SimulationFlags::load(program, options.clone(), &inputs, |_, array| {
        values.push(array.clone());
        Ok(())
    })?;
    let mut twin_engine = twin.load(options)?;
    for (input, values) in twin_inputs.iter().zip(values) {
        twin_engine.write(&input.tensor, &values)?;
    }
    let Some(results) = run_side(&mut engine, &tensors, "with its assembly")? else {
        return Ok(Status::Failed);
    };
    let Some(references) = run_side(&mut twin_engine, &twin_tensors, "with the C++ twins")? else {
        return Ok(Status::Failed);
    };

    let mut comparisons = Vec::new();
    for (((name, tensor), values), reference) in tensors.iter().zip(results).zip(references) {
        let values = MappedArray::of_tensor(name, values, tensor)?;
        let tolerance = args.tolerance.tolerance();
        comparisons.push((name, Comparison::new(&values, "its C++ twin", &reference, tolerance)?));
    }
    if args.json {
        let entries = comparisons.iter().map(|(name, comparison)| (*name, comparison.to_json()));
        writeln!(out, "{}", Value::from_iter(entries));
    } else {
        comparisons.iter().for_each(|(_, comparison)| writeln!(out, "{comparison}"));
    }
    let agree = comparisons.iter().all(|(_, comparison)| comparison.differing() == 0);
    Ok(if agree { Status::Success } else { Status::Failed })
}

/// The tensors as a run leaves them, written or not; none if it has an error.
fn run_side(
    engine: &mut Engine,
    tensors: &[(String, Tensor)],
    side: &str,
) -> Result<Option<Vec<Array>>> {
    let read =
        |engine: &mut Engine| tensors.iter().map(|(_, tensor)| engine.peek(tensor)).collect();
    let results = simulate(engine, read, print_to_stderr)?;
    if results.is_none() {
        tell(format_args!("the program fails {side}, so nothing is compared"));
    }
    Ok(results)
}

impl Args {
    fn tensors(&self, program: &mut Program) -> Result<Vec<(String, Tensor)>> {
        let mut names = self.tensor.clone();
        if names.is_empty() {
            let all = program.tensors().map(|(name, _)| name.to_owned());
            names = all.filter(|name| !program.is_view(name)).collect();
        }
        let mut tensors = Vec::new();
        for name in names {
            let tensor = program.tensor(&name).map_err(|error| error.at("--tensor"))?;
            report::check_size(program.graph(), &tensor).map_err(|error| error.at("--tensor"))?;
            tensors.push((name, tensor));
        }
        Ok(tensors)
    }
}
