//! NumPy's `.npz` format: a zip archive of `.npy` files.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;

use zip::result::ZipError;
use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::archive::{Member, choose};
use super::atomic::{AtomicFile, Pending};
use super::loaded::{Loaded, Wanted};
use super::npy;
use super::source::{self, excerpt};
use crate::diag::{Error, Result, refuse};
use crate::limits;

pub const MAGIC: &[u8] = b"PK";

/// An archive being written. It never seeks, so it can go to a pipe.
pub type Archive = ZipWriter<StreamWriter<AtomicFile>>;

fn damaged(error: ZipError) -> Error {
    Error::invalid(format!("this is not a readable .npz file ({error}); write it with numpy.savez"))
}

fn open(path: &Path) -> Result<ZipArchive<BufReader<File>>> {
    let (file, _) = source::open(path, limits::BINARY_TENSOR_BYTES)?;
    ZipArchive::new(BufReader::new(file)).map_err(damaged)
}

/// The files that are arrays. NumPy looks into each, but only other writers leave out `.npy`.
fn array_files(archive: &ZipArchive<BufReader<File>>) -> Vec<String> {
    let mut files: Vec<_> = archive.file_names().flatten().map(String::from).collect();
    // macOS adds a twin of each file when it makes an archive.
    files.retain(|file| !file.ends_with('/') && !file.starts_with("__MACOSX/"));
    if files.iter().any(|file| file.ends_with(".npy")) {
        files.retain(|file| file.ends_with(".npy"));
    }
    files
}

fn names_of(files: &[String]) -> Vec<String> {
    files.iter().map(|file| file.strip_suffix(".npy").unwrap_or(file).to_owned()).collect()
}

pub fn names(path: &Path) -> Result<Vec<String>> {
    Ok(names_of(&array_files(&open(path)?)))
}

/// Reads the array with the wanted name, or else the only one.
pub fn read(path: &Path, wanted: &Wanted) -> Result<Loaded> {
    let mut archive = open(path)?;
    let files = array_files(&archive);
    let names = names_of(&files);
    let position = choose(&names, wanted.name.as_deref())?;
    let name = &names[position];
    let mut member = archive.by_name(&files[position]).map_err(damaged)?;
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
pub fn start_member(archive: &mut Archive, member: &Member) -> io::Result<()> {
    let header = npy::header(member.dtype, &member.shape);
    let len = header.len() + member.len() * npy::saved_as(member.dtype).size();
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Stored)
        .large_file(len >= u32::MAX as usize);
    archive.start_file(format!("{}.npy", member.name), options)?;
    archive.write_all(&header)
}

pub fn finish(archive: Archive, path: &Path) -> Result<Pending> {
    archive.finish().map_err(|error| Error::io(path, error.into()))?.into_inner().finish()
}
