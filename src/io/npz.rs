//! NumPy's `.npz` format: a zip archive of `.npy` files.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;

use tilesim_codelets::num::DType;
use zip::result::ZipError;
use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::atomic::{AtomicFile, Pending};
use super::loaded::{Loaded, Wanted};
use super::npy;
use super::source::{self, excerpt};
use crate::diag::{Error, Result, refuse};
use crate::limits;

/// An archive being written. It never seeks, so it can go to a pipe.
pub type Archive = ZipWriter<StreamWriter<AtomicFile>>;

fn damaged(error: ZipError) -> Error {
    Error::invalid(format!("this is not a readable .npz file ({error}); write it with numpy.savez"))
}

fn open(path: &Path) -> Result<ZipArchive<BufReader<File>>> {
    let (file, _) = source::open(path, limits::BINARY_TENSOR_BYTES)?;
    ZipArchive::new(BufReader::new(file)).map_err(damaged)
}

fn names(archive: &ZipArchive<BufReader<File>>) -> Vec<String> {
    let files = archive.file_names();
    files.filter_map(|name| Some(name.ok()?.strip_suffix(".npy")?.to_owned())).collect()
}

/// The names of the arrays in an `.npz` file.
pub fn array_names(path: &Path) -> Result<Vec<String>> {
    Ok(names(&open(path).map_err(|error| error.in_file(path))?))
}

/// Reads the array with the wanted name, or else the only one.
pub fn read(path: &Path, wanted: &Wanted) -> Result<Loaded> {
    let mut archive = open(path)?;
    let names = names(&archive);
    let name = match (wanted.name.as_ref().filter(|name| names.contains(name)), &names[..]) {
        (Some(name), _) | (None, [name]) => name,
        (None, []) => refuse!("the archive holds no .npy file; write it with numpy.savez"),
        (None, _) => {
            let listed: Vec<_> = names.iter().take(10).map(|name| excerpt(name)).collect();
            let problem = match &wanted.name {
                Some(name) => {
                    format!("none is named {}; save the array under that name", excerpt(name))
                }
                None => "none was chosen; name one".to_owned(),
            };
            refuse!(
                "the archive holds {} arrays ({}), and {problem}",
                names.len(),
                listed.join(", ")
            );
        }
    };
    let mut member = archive.by_name(&format!("{name}.npy")).map_err(damaged)?;
    let len = member.size();
    if len > limits::EXPANDED_BYTES.max(member.compressed_size().min(limits::BINARY_TENSOR_BYTES)) {
        refuse!(
            "{} expands to {len} bytes, past the limit of {} GiB; save it without compression",
            excerpt(name),
            limits::EXPANDED_BYTES >> 30
        );
    }
    npy::read(&mut member, Some(len), wanted)
        .map_err(|error| error.in_file(Path::new(&excerpt(name))))
}

/// Starts an array, whose elements come next. Like `numpy.savez`, this does not compress.
pub fn start_member(
    archive: &mut Archive,
    name: &str,
    dtype: DType,
    shape: &[usize],
) -> io::Result<()> {
    let header = npy::header(dtype, shape);
    let len = header.len() + shape.iter().product::<usize>() * npy::saved_as(dtype).size();
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Stored)
        .large_file(len >= u32::MAX as usize);
    archive.start_file(format!("{name}.npy"), options)?;
    archive.write_all(&header)
}

pub fn finish(archive: Archive, path: &Path) -> Result<Pending> {
    archive.finish().map_err(|error| Error::io(path, error.into()))?.into_inner().finish()
}
