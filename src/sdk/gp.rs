//! `.gp` files. One holds codelets' sources, with every header that they include and their flags,
//! since the code to run depends on the chip, on the host's processor and on the checker.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::sealed::FileKind;
use super::wire::{Reader, Writer};
use crate::cpp::{CodeletFile, Codelets};
use crate::diag::{Error, Result};
use crate::io::{Cache, sha256, write_bytes};

const GP: FileKind = FileKind {
    word: "gp",
    version: "1",
    name: "`.gp` file",
    remedy: "build it again from its sources with tilesim's `popc`",
};

/// A file, and all that it takes to compile it. Paths are absolute, and have no `..`.
pub struct Unit {
    path: PathBuf,
    include: Vec<PathBuf>,
    define: Vec<String>,
    texts: BTreeMap<PathBuf, Vec<u8>>,
}

/// The source files in the contents of a `.gp` file, by the paths that `popc` found them at.
pub fn gp_sources(contents: &[u8]) -> Result<Vec<PathBuf>> {
    Ok(decode(contents)?.into_iter().flat_map(Unit::into_paths).collect())
}

/// The contents of a `.gp` file of these codelets, which takes them to a machine that lacks their
/// sources. It does not say whether `__IPU__` was defined.
pub fn pack(codelets: &Codelets) -> Result<Vec<u8>> {
    let mut units = Vec::new();
    for (file, sources) in codelets.sources_by_file() {
        let sources: Vec<_> = sources.into_iter().map(Path::to_owned).collect();
        units.push(Unit::of_files(file, &sources)?);
    }
    Ok(encode(&units))
}

/// The files to compile for the contents of a `.gp` file: those that were packed if they are still
/// there and unchanged, and otherwise copies in the cache.
pub fn unpack(contents: &[u8]) -> Result<Vec<CodeletFile>> {
    decode(contents)?.iter().map(|unit| unit.original().map_or_else(|| unit.unpack(), Ok)).collect()
}

pub fn encode(units: &[Unit]) -> Vec<u8> {
    let mut body = Writer::default();
    body.list(units, |body, unit| unit.write(body));
    GP.seal(&body.0)
}

pub fn load(path: &Path) -> Result<Vec<Unit>> {
    decode(&fs::read(path).map_err(|error| Error::io(path, error))?)
        .map_err(|error| error.in_file(path))
}

fn decode(contents: &[u8]) -> Result<Vec<Unit>> {
    GP.open(contents, |body| body.list(Unit::read))
}

/// The absolute path with no `.` or `..`, so that it stays inside any folder that it is put under.
fn normal(path: &Path) -> Result<PathBuf> {
    let mut normal = PathBuf::new();
    for part in std::path::absolute(path).map_err(|error| Error::io(path, error))?.components() {
        match part {
            Component::ParentDir => _ = normal.pop(),
            part => normal.push(part),
        }
    }
    Ok(normal)
}

impl Unit {
    /// A file that is not on the disk, with the settings of `file`.
    pub fn of_text(file: &CodeletFile, text: &[u8]) -> Result<Self> {
        let path = normal(&file.path)?;
        let texts = BTreeMap::from([(path.clone(), text.to_vec())]);
        Ok(Self { path, include: Vec::new(), define: file.define.clone(), texts })
    }

    /// `sources` are the files that compiling `file` has read.
    pub fn of_files(file: &CodeletFile, sources: &[PathBuf]) -> Result<Self> {
        let mut texts = BTreeMap::new();
        // A `#line` may name a file that is not there.
        for path in sources.iter().filter(|path| path.exists()) {
            texts.insert(normal(path)?, fs::read(path).map_err(|error| Error::io(path, error))?);
        }
        let include = file.include.iter().map(|folder| normal(folder)).collect::<Result<_>>()?;
        Ok(Self { path: normal(&file.path)?, include, define: file.define.clone(), texts })
    }

    pub fn into_paths(self) -> impl Iterator<Item = PathBuf> {
        self.texts.into_keys()
    }

    pub fn write(&self, body: &mut Writer) {
        let path = |body: &mut Writer, path: &PathBuf| _ = body.bytes(&*path.to_string_lossy());
        path(body, &self.path);
        body.list(&self.include, path).list(&self.define, |body, text| _ = body.bytes(text));
        body.size(self.texts.len());
        for (name, text) in &self.texts {
            path(body, name);
            body.bytes(text);
        }
    }

    pub fn read(body: &mut Reader<'_>) -> Result<Self> {
        let path = |body: &mut Reader<'_>| normal(Path::new(body.text()?));
        Ok(Self {
            path: path(body)?,
            include: body.list(path)?,
            define: body.list(Reader::string)?,
            texts: body
                .list(|body| Ok((path(body)?, body.bytes()?.to_vec())))?
                .into_iter()
                .collect(),
        })
    }

    /// The file where it was, if all that it needs is still as it was.
    fn original(&self) -> Option<CodeletFile> {
        let has_folders = self.include.iter().all(|folder| folder.is_dir());
        let has_texts =
            self.texts.iter().all(|(path, text)| fs::read(path).is_ok_and(|now| now == *text));
        if !(has_folders && has_texts) {
            return None;
        }
        let file = self.define.iter().fold(CodeletFile::new(&self.path), CodeletFile::define);
        Some(self.include.iter().fold(file, CodeletFile::include))
    }

    /// Lays the files out in the cache. Each says where it came from, for findings to name.
    pub fn unpack(&self) -> Result<CodeletFile> {
        let mut body = Writer::default();
        self.write(&mut body);
        let Some(cache) = Cache::open(&format!("gp/{}", sha256(&body.0))) else {
            let message = "codelets cannot be unpacked; set TILESIM_CACHE to a writable folder";
            return Err(Error::Unavailable(message.to_owned()));
        };
        let inside = |path: &Path| cache.folder().join(path.strip_prefix("/").unwrap_or(path));
        let parents = self.texts.keys().filter_map(|path| path.parent());
        for folder in self.include.iter().map(PathBuf::as_path).chain(parents).map(inside) {
            fs::create_dir_all(&folder).map_err(|error| Error::io(folder, error))?;
        }
        for (path, text) in &self.texts {
            let name = path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
            let mark = format!("#line 1 \"{}\"\n", name.replace('\n', "\\n"));
            let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
            let marked = [mark.as_bytes(), text].concat();
            if fs::read(inside(path)).ok().as_ref() != Some(&marked) {
                write_bytes(&inside(path), &marked)?.commit()?;
            }
        }
        let file =
            self.define.iter().fold(CodeletFile::new(inside(&self.path)), CodeletFile::define);
        Ok(self.include.iter().map(|folder| inside(folder)).fold(file, CodeletFile::include))
    }
}
