//! ZIP archives, whose entries are unpacked into memory.

use std::collections::HashMap;
use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use flate2::bufread::DeflateDecoder;
use percent_encoding::percent_decode;
use rawzip::{CompressionMethod, ZipArchive, ZipArchiveEntryWayfinder, ZipSliceArchive};
use triptych_base::memory;

use super::{limits, text};

pub(super) const SIGNATURE: &[u8] = b"PK\x03\x04";

pub(super) struct Archive<'a> {
    archive: ZipSliceArchive<&'a [u8]>,
    /// The entries, by their [`canonical`] names.
    entries: HashMap<String, (ZipArchiveEntryWayfinder, CompressionMethod)>,
}

impl<'a> Archive<'a> {
    /// Reads the central directory, and refuses an archive that would unpack past the limit.
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        const DAMAGED: &str = "the ZIP archive is truncated or damaged";
        let archive = ZipArchive::from_slice(bytes).context(DAMAGED)?;
        let directory = (bytes.len() as u64).saturating_sub(archive.directory_offset());
        let _reservation = memory::reserve(6 * directory, "listing its entries")?;
        let (mut entries, mut total) = (HashMap::new(), 0_u64);
        for entry in archive.entries() {
            let entry = entry.context(DAMAGED)?;
            total = total.saturating_add(entry.uncompressed_size_hint());
            let name = canonical(entry.file_path().as_ref());
            entries.insert(name, (entry.wayfinder(), entry.compression_method()));
        }
        let limit = limits::unpacked_bytes(bytes.len());
        ensure!(
            total <= limit,
            "the ZIP archive unpacks to {total} bytes, over the limit of {limit} for its size"
        );
        Ok(Self { archive, entries })
    }

    /// The [`canonical`] names of the entries, in no order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    /// Unpacks the entry with a [`canonical`] name, and checks its length and checksum.
    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        let &(wayfinder, method) = self.entries.get(name).context("it is not in the archive")?;
        let entry = self.archive.get_entry(wayfinder).context("it is damaged")?;
        let unpacked: Box<dyn Read> = match method {
            CompressionMethod::STORE => Box::new(entry.data()),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(entry.data())),
            _ => bail!("its compression method is {method}, and not deflate"),
        };
        let size = wayfinder.uncompressed_size_hint();
        let _reservation = memory::reserve(size, "unpacking it")?;
        let mut bytes = Vec::with_capacity(size as usize + 1);
        let read = entry.verifying_reader(unpacked.take(size + 1)).read_to_end(&mut bytes);
        read.context("it is damaged or encrypted")?;
        Ok(bytes)
    }
}

/// The one spelling of a path in an archive: unescaped, in lower case, and with no leading slash.
pub(super) fn canonical(path: &[u8]) -> String {
    let path = text::string(&Vec::from_iter(percent_decode(path))).to_lowercase();
    let components = path.split(['/', '\\']).filter(|component| !matches!(*component, "" | "."));
    Vec::from_iter(components).join("/")
}
