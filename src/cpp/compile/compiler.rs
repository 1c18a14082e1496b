//! Finds the host's C++ compilers.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::identity::IDENTITY;
use super::inputs::Stamp;
use crate::diag::{Error, Result};
use crate::io::sha256;
use crate::system::require_linux;

pub const INSTALL: &str = "install g++ 11 or clang++ 14, or a later one (on Debian and Ubuntu: \
    `apt install g++`), or name such a compiler in the environment variable CXX";

/// What a compiler reads from the environment, besides the locale and the temporary folder.
const VARIABLES: [&str; 7] = [
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
    "CCC_OVERRIDE_OPTIONS",
];

#[derive(Clone, Debug)]
pub struct Compiler {
    pub program: PathBuf,
    /// What followed the program's name in CXX, as in `ccache g++`.
    arguments: Vec<String>,
    /// Whether the user chose it.
    pub is_named: bool,
}

/// A compiler runs in another folder, so its path must be absolute.
fn executable(name: impl AsRef<Path>) -> Option<PathBuf> {
    std::path::absolute(which::which(name.as_ref()).ok()?).ok()
}

impl Compiler {
    /// The one that CXX names, or else the first of the usual ones.
    pub fn find() -> Result<Self> {
        require_linux("C++ codelets")?;
        let Some(named) = env::var_os("CXX").filter(|named| !named.is_empty()) else {
            let usual = Self::first_of(["g++", "clang++", "c++"].map(String::from));
            return usual.or_else(Self::clang).ok_or_else(|| {
                Error::Unavailable(format!(
                    "C++ codelets need a compiler, and none was found; {INSTALL}"
                ))
            });
        };
        if let Some(program) = executable(&named) {
            return Ok(Self { program, arguments: Vec::new(), is_named: true });
        }
        let named = named.to_string_lossy();
        let mut words = shlex::split(&named).unwrap_or_default().into_iter();
        match words.next().and_then(executable) {
            Some(program) => Ok(Self { program, arguments: words.collect(), is_named: true }),
            None => Err(Error::Unavailable(format!(
                "CXX is `{named}`, but there is no such C++ compiler; {INSTALL}"
            ))),
        }
    }

    /// `clang++`, or else the newest that has its version in its name, as on Debian.
    pub fn clang() -> Option<Self> {
        let versions = (14..50).rev().map(|version| format!("clang++-{version}"));
        Self::first_of(["clang++".to_owned()].into_iter().chain(versions))
    }

    fn first_of(names: impl IntoIterator<Item = String>) -> Option<Self> {
        let program = names.into_iter().find_map(executable)?;
        Some(Self { program, arguments: Vec::new(), is_named: false })
    }

    /// The cache's key for whatever `description` describes, as this compiler would make it.
    pub fn key(&self, description: impl std::fmt::Debug) -> String {
        let programs = self.arguments.iter().filter_map(executable).chain([self.program.clone()]);
        let versions: Vec<_> = programs.map(|program| Stamp::of(&program)).collect();
        let all = (&*IDENTITY, self, versions, VARIABLES.map(env::var_os), description);
        sha256(format!("{all:?}").as_bytes())
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        // In the C locale the messages are the English ones that `log` reads.
        command.args(&self.arguments).env("LC_ALL", "C");
        command
    }
}
