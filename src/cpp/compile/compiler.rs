//! The host's C++ compiler: finding it, and running it in a folder that holds our headers.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;
use std::{env, fs};

use tilesim_codelets::headers;

use super::cache::Cache;
use super::scratch::Scratch;
use crate::cpp::runner;
use crate::diag::{Error, Result};
use crate::io::sha256;

const INSTALL: &str = "install g++ or clang++ (on Debian and Ubuntu: `apt install g++`), \
    or name a compiler in the environment variable CXX";

/// A compiler, and the cache of what it has made.
pub struct Compiler {
    program: PathBuf,
    /// What followed the program's name in CXX.
    arguments: Vec<String>,
    /// Changes whenever the compiler, the headers or tilesim does.
    identity: String,
    pub cache: Cache,
}

fn executable(name: &Path) -> Option<PathBuf> {
    let runs = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let found = if name.components().count() > 1 {
        Some(name.to_owned()).filter(runs)
    } else {
        env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(runs)
    };
    std::path::absolute(found?).ok()
}

/// The program and its first arguments, as in `CXX="ccache g++"`.
fn chosen() -> Result<(PathBuf, Vec<String>)> {
    let Some(named) = env::var_os("CXX").filter(|named| !named.is_empty()) else {
        let usual = ["g++", "clang++", "c++"].iter().find_map(|name| executable(name.as_ref()));
        let missing = || {
            Error::Unavailable(format!(
                "C++ codelets need a compiler, and none was found; {INSTALL}"
            ))
        };
        return Ok((usual.ok_or_else(missing)?, Vec::new()));
    };
    if let Some(program) = executable(named.as_ref()) {
        return Ok((program, Vec::new()));
    }
    let named = named.to_string_lossy();
    let mut words = named.split_whitespace();
    match words.next().and_then(|name| executable(name.as_ref())) {
        Some(program) => Ok((program, words.map(str::to_owned).collect())),
        None => Err(Error::Unavailable(format!(
            "CXX is `{named}`, but there is no such C++ compiler; {INSTALL}"
        ))),
    }
}

impl Compiler {
    pub fn find() -> Result<Self> {
        if !cfg!(target_os = "linux") {
            return Err(Error::Unavailable("C++ codelets run only on Linux".to_owned()));
        }
        let (program, arguments) = chosen()?;
        let wrapped = arguments.iter().filter_map(|word| executable(word.as_ref()));
        let version =
            |path: PathBuf| path.metadata().ok().map(|file| (file.len(), file.modified().ok()));
        let versions: Vec<_> = wrapped.chain([program.clone()]).map(version).collect();
        let search = ["CPATH", "CPLUS_INCLUDE_PATH"].map(env::var_os);
        // The sources that shape a build stand for tilesim's version, also between releases.
        let recipe = [
            include_str!("build.rs"),
            include_str!("rewrite/mod.rs"),
            include_str!("debug_info.rs"),
            env!("CARGO_PKG_VERSION"),
        ];
        let mut identity = format!("{:?}", (&program, &arguments, versions, search));
        identity.extend(headers::files().into_iter().map(|(_, text)| text));
        identity.extend(runner::SOURCES.iter().map(|(_, text)| *text).chain(recipe));
        Ok(Self {
            program,
            arguments,
            identity: sha256(identity.as_bytes()),
            cache: Cache::open()?,
        })
    }

    /// The cache's key for whatever `description` describes, as this compiler would make it.
    pub fn key(&self, description: impl std::fmt::Debug) -> String {
        sha256(format!("{}{description:?}", self.identity).as_bytes())
    }

    pub fn build_dir(&self) -> Result<BuildDir<'_>> {
        let build_dir = BuildDir { compiler: self, scratch: self.cache.scratch()? };
        for (path, text) in headers::files() {
            build_dir.write(&format!("include/{path}"), text)?;
        }
        Ok(build_dir)
    }

    /// The program that loads compiled codelets and runs them.
    pub fn runner(&self) -> Result<PathBuf> {
        let key = self.key("runner");
        if let Some((path, ())) = self.cache.find(&key) {
            return Ok(path);
        }
        let build_dir = self.build_dir()?;
        for (name, text) in runner::SOURCES {
            build_dir.write(name, text)?;
        }
        let flags = "-std=gnu++17 -O2 -fno-exceptions -fno-strict-aliasing -U_FORTIFY_SOURCE \
            -fPIE -pie -rdynamic -pthread -Iinclude main.cpp -o runner -ldl";
        if let Err(log) = build_dir.run(flags.split_whitespace().map(OsString::from))? {
            let program = self.program.display();
            return Err(Error::Unavailable(format!(
                "{program} cannot build tilesim's runner; {INSTALL}\n{log}"
            )));
        }
        self.cache.store(&key, &build_dir.path("runner"), (&[], SystemTime::now()), &())
    }
}

/// The compiler at work in a scratch folder, with our headers under `include`.
pub struct BuildDir<'a> {
    compiler: &'a Compiler,
    scratch: Scratch,
}

impl BuildDir<'_> {
    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        fs::read(self.path(name)).map_err(|error| {
            let program = self.compiler.program.display();
            Error::Unavailable(format!("{program} made no output ({error}); {INSTALL}"))
        })
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        let path = self.path(name);
        let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
        folder.and_then(|()| fs::write(&path, contents)).map_err(|error| Error::io(&path, error))
    }

    /// Runs the compiler. What it said comes back as `Ok` if it succeeded, and as `Err` if not.
    pub fn run(
        &self,
        arguments: impl IntoIterator<Item = OsString>,
    ) -> Result<Result<String, String>> {
        let Compiler { program, arguments: first, .. } = self.compiler;
        let mut command = Command::new(program);
        // In the C locale the messages are the English ones that `build` looks for.
        command.args(first).args(arguments).current_dir(self.scratch.path()).env("LC_ALL", "C");
        self.scratch.confine(&mut command);
        let output =
            command.stdin(Stdio::null()).output().map_err(|error| Error::io(program, error))?;
        let log = String::from_utf8_lossy(&output.stderr).into_owned();
        Ok(match output.status.success() {
            true => Ok(log),
            false if log.is_empty() => {
                Err(format!("{} said nothing ({})", program.display(), output.status))
            }
            false => Err(log),
        })
    }
}
