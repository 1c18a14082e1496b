//! The envelope of our stored files: a line with the kind and the format's version, a line with the
//! SHA-256 of the body, and the body.

use super::wire::Reader;
use crate::diag::{Error, Result, refuse};
use crate::io::sha256;

pub struct FileKind {
    /// Its word in the first line.
    pub word: &'static str,
    pub version: &'static str,
    /// What messages call it.
    pub name: &'static str,
    /// How to get a good one.
    pub remedy: &'static str,
}

impl FileKind {
    pub fn seal(&self, body: &[u8]) -> Vec<u8> {
        [format!("tilesim {} {}\n{}\n", self.word, self.version, sha256(body)).as_bytes(), body]
            .concat()
    }

    pub fn open<T>(
        &self,
        contents: &[u8],
        read: impl FnOnce(&mut Reader<'_>) -> Result<T>,
    ) -> Result<T> {
        let Self { word, version, name, remedy } = self;
        let Some(rest) = contents.strip_prefix(format!("tilesim {word} ").as_bytes()) else {
            refuse!("this is not tilesim's {name}, and the vendor's cannot run here; {remedy}");
        };
        let damaged = || Error::invalid(format!("the file is damaged; {remedy}"));
        let lines: Vec<_> = rest.splitn(3, |&byte| byte == b'\n').collect();
        let [found, digest, body] = lines[..] else { return Err(damaged()) };
        if found != version.as_bytes() {
            let found = String::from_utf8_lossy(&found[..found.len().min(8)]);
            refuse!(
                "the file has format {found}, and this tilesim reads format {version}; {remedy}"
            );
        } else if digest != sha256(body).as_bytes() {
            return Err(damaged());
        }
        read(&mut Reader(body)).map_err(|_| damaged())
    }
}
