//! Writes a tensor file of any format, a part at a time.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tilesim_codelets::num::DType;

use super::atomic::{AtomicFile, Pending};
use super::kind::Kind;
use super::{csv, hex, json, npy, npz};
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

impl TensorWriter {
    /// Starts a file in the format that its extension gives. Only `.npz` records `name`.
    pub fn create(path: &Path, name: &str, dtype: DType, shape: &[usize]) -> Result<Self> {
        let kind = Kind::of(path)?;
        element_count(shape)?;
        let file = AtomicFile::create(path)?;
        let mut out = match kind {
            Kind::Npz => Out::Archive(Box::new(zip::ZipWriter::new_stream(file))),
            _ => Out::File(file),
        };
        match (&mut out, kind) {
            (Out::Archive(archive), _) => npz::start_member(archive, name, dtype, shape),
            (Out::File(file), Kind::Npy) => file.write_all(&npy::header(dtype, shape)),
            (Out::File(file), Kind::Json) => file.write_all(json::header(dtype, shape).as_bytes()),
            _ => Ok(()),
        }
        .map_err(|error| Error::io(path, error))?;
        Ok(Self { path: path.to_owned(), kind, out, dtype, shape: shape.to_vec(), written: 0 })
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
                Kind::Npy | Kind::Npz => return npy::write_elements(out, dtype, bytes),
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

    /// Ends an array of an `.npz` file, and starts another.
    pub fn next_array(&mut self, name: &str, dtype: DType, shape: &[usize]) -> Result<()> {
        self.check_complete()?;
        element_count(shape)?;
        let Out::Archive(archive) = &mut self.out else {
            refuse!("{} holds one tensor; only an .npz holds several", self.path.display());
        };
        (self.dtype, self.shape, self.written) = (dtype, shape.to_vec(), 0);
        npz::start_member(archive, name, dtype, shape).map_err(|error| Error::io(&self.path, error))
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
    /// Writes a tensor file in the format that its extension gives: `.npy`, `.npz`, `.json`,
    /// `.csv`, `.tsv`, `.txt`, `.bin` or `.hex`. The file appears whole or not at all.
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
