//! `popc`, which checks that codelets compile and packs them into a `.gp` file.

use super::codelets::{Flags, is_gp, runnable};
use super::gp::{self, Unit};
use crate::diag::{Diagnostic, Result, refuse};
use crate::io::write_bytes;
use crate::target::{Chip, Target};

/// Does what `popc INPUT... -o OUT.gp` does, and gives its warnings.
pub fn popc(arguments: &[String]) -> Result<Vec<Diagnostic>> {
    let flags = Flags::parse(arguments)?;
    let (Some(output), false) = (&flags.output, flags.inputs.is_empty()) else {
        refuse!("usage: popc [-I FOLDER] [-D NAME=VALUE] [--target ipu2] INPUT... -o OUT.gp");
    };
    let chips = if flags.chips.is_empty() { &[Chip::default()][..] } else { &flags.chips };
    let (mut units, mut warnings) = (Vec::new(), Vec::new());
    for input in &flags.inputs {
        if is_gp(input) {
            units.extend(gp::load(input)?);
            continue;
        } else if output
            .canonicalize()
            .is_ok_and(|output| input.canonicalize().ok() == Some(output))
        {
            refuse!("{} is a source file; give `-o` another name", output.display());
        }
        let (file, mut sources) = (flags.file(input), Vec::new());
        for &chip in chips {
            let built = runnable(file.clone(), Target::new(chip), None)?;
            sources.extend(built.sources);
            warnings.extend(built.warning);
        }
        units.push(Unit::of_files(&file, &sources)?);
    }
    write_bytes(output, &gp::encode(&units))?.commit()?;
    warnings.dedup();
    Ok(warnings)
}
