//! Writes a tensor file of any format, a part at a time.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tilesim_codelets::num::DType;

use super::archive::Member;
use super::atomic::{AtomicFile, Pending};
use super::encoding::write_elements;
use super::kind::{Kind, is_archive};
use super::{csv, hex, json, npy, npz, safetensors};
use crate::diag::{Error, Result, refuse};
use crate::tensor::{Array, element_count, words};

/// Elements turned into text at a time.
const CHUNK: usize = 1 << 12;

/// A tensor file being written in row-major order, in constant memory.
pub struct TensorWriter {
    path: PathBuf,
    kind: Kind,
    out: Out,
    dtype: DType,
    shape: Vec<usize>,
    /// Elements so far.
    written: usize,
}

enum Out {
    File(AtomicFile),
    Archive(Box<npz::Archive>),
}

impl Out {
    fn get(&mut self) -> &mut dyn Write {
        match self {
            Self::File(file) => file,
            Self::Archive(archive) => archive,
        }
    }
}

/// Writes a file of several arrays, or of one in any format. For each member, `fill` gets its
/// position and appends its elements; the format decides in which order.
pub fn write_arrays(
    path: &Path,
    members: &[Member],
    mut fill: impl FnMut(usize, &mut TensorWriter) -> Result<()>,
) -> Result<Pending> {
    let mut order: Vec<_> = members.iter().enumerate().collect();
    if Kind::of(path)? == Kind::Safetensors {
        // The format allows no padding, so the widest elements come first to keep all aligned.
        order.sort_by_key(|(_, member)| Reverse(safetensors::saved_as(member.dtype).size()));
    }
    let (positions, members): (Vec<_>, Vec<_>) = order.into_iter().unzip();
    let mut writer = TensorWriter::open(path, &members)?;
    for (position, member) in positions.into_iter().zip(members) {
        writer.start(member)?;
        fill(position, &mut writer)?;
        writer.check_complete()?;
    }
    writer.finish()
}

impl TensorWriter {
    /// Starts a file in the format that its extension gives. Only an archive records `name`.
    pub fn create(path: &Path, name: &str, dtype: DType, shape: &[usize]) -> Result<Self> {
        let member = Member::new(name, dtype, shape);
        let mut writer = Self::open(path, &[&member])?;
        writer.start(&member)?;
        Ok(writer)
    }

    /// Writes what comes before the first of these arrays.
    fn open(path: &Path, members: &[&Member]) -> Result<Self> {
        let kind = Kind::of(path)?;
        if members.len() != 1 && !is_archive(path) {
            let path = path.display();
            refuse!("{path} holds one tensor; only an .npz or a .safetensors holds several");
        }
        let mut names = HashSet::new();
        for member in members {
            element_count(&member.shape)?;
            if !names.insert(&member.name) {
                refuse!("{} would hold two arrays named `{}`", path.display(), member.name);
            }
        }
        let mut file = AtomicFile::create(path)?;
        if kind == Kind::Safetensors {
            let header = safetensors::header(members).map_err(|error| error.in_file(path))?;
            file.write_all(&header).map_err(|error| Error::io(path, error))?;
        }
        let out = match kind {
            Kind::Npz => Out::Archive(Box::new(zip::ZipWriter::new_stream(file))),
            _ => Out::File(file),
        };
        Ok(Self { path: path.to_owned(), kind, out, dtype: DType::U8, shape: vec![0], written: 0 })
    }

    /// Writes what comes before the elements of an array.
    fn start(&mut self, member: &Member) -> Result<()> {
        let (dtype, shape) = (member.dtype, &member.shape);
        (self.dtype, self.shape, self.written) = (dtype, shape.clone(), 0);
        let started = match (&mut self.out, self.kind) {
            (Out::Archive(archive), _) => npz::start_member(archive, member),
            (Out::File(file), Kind::Npy) => file.write_all(&npy::header(dtype, shape)),
            (Out::File(file), Kind::Json) => file.write_all(json::header(dtype, shape).as_bytes()),
            _ => Ok(()),
        };
        started.map_err(|error| Error::io(&self.path, error))
    }

    /// Adds the next elements, which are whole and little-endian.
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        if !bytes.len().is_multiple_of(self.dtype.size()) {
            refuse!("{} bytes are not whole elements of {}", bytes.len(), self.dtype);
        }
        self.encode(bytes).map_err(|error| Error::io(&self.path, error))?;
        self.written += bytes.len() / self.dtype.size();
        Ok(())
    }

    fn encode(&mut self, bytes: &[u8]) -> io::Result<()> {
        let (out, dtype, shape) = (self.out.get(), self.dtype, &self.shape);
        let mut text = Vec::new();
        for (n, chunk) in bytes.chunks(CHUNK * dtype.size()).enumerate() {
            let mut elements = (self.written + n * CHUNK..).zip(words(dtype, chunk));
            match self.kind {
                Kind::Bin => return out.write_all(bytes),
                Kind::Npy | Kind::Npz => {
                    return write_elements(out, dtype, npy::saved_as(dtype), bytes);
                }
                Kind::Safetensors => {
                    return write_elements(out, dtype, safetensors::saved_as(dtype), bytes);
                }
                Kind::Hex => writeln!(text, "{}", hex::format(dtype, chunk).replace(' ', "\n"))?,
                Kind::Json => elements.try_for_each(|(index, bits)| {
                    json::write_element(&mut text, dtype, shape, index, bits)
                })?,
                Kind::Table(separator) => elements.try_for_each(|(index, bits)| {
                    csv::write_element(&mut text, separator, dtype, shape, index, bits)
                })?,
            }
            out.write_all(&text)?;
            text.clear();
        }
        Ok(())
    }

    fn check_complete(&self) -> Result<()> {
        let count: usize = self.shape.iter().product();
        if self.written != count {
            refuse!("{} was given {} of its {count} elements", self.path.display(), self.written);
        }
        Ok(())
    }

    /// Ends the file, which must have had all its elements.
    pub fn finish(mut self) -> Result<Pending> {
        self.check_complete()?;
        if self.kind == Kind::Json {
            let footer = json::footer(&self.shape);
            self.out
                .get()
                .write_all(footer.as_bytes())
                .map_err(|error| Error::io(&self.path, error))?;
        }
        match self.out {
            Out::File(file) => file.finish(),
            Out::Archive(archive) => npz::finish(*archive, &self.path),
        }
    }
}

impl Array {
    /// Writes a tensor file in the format that its extension gives: `.npy`, `.npz`,
    /// `.safetensors`, `.json`, `.csv`, `.tsv`, `.txt`, `.bin` or `.hex`. The file appears whole or
    /// not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        // NumPy's name for an array that was given none.
        let mut writer = TensorWriter::create(path.as_ref(), "arr_0", self.dtype(), self.shape())?;
        writer.append(self.bytes())?;
        writer.finish()?.commit()
    }

    /// The SHA-256 of the elements' little-endian bytes, in hex, as vector files give it.
    pub fn sha256(&self) -> String {
        hex::sha256(self.bytes())
    }
}
