//! Wraps an input in its format's container, whose lengths and checksums few mutants would get right.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

/// A GLB file. The JSON ends at the first zero byte, and the binary chunk follows that.
pub fn glb(bytes: &[u8]) -> Vec<u8> {
    let mut body = Vec::new();
    let kinds = [(b"JSON", b' '), (b"BIN\0", 0)];
    for (chunk, (kind, padding)) in bytes.splitn(2, |&byte| byte == 0).zip(kinds) {
        let length = chunk.len().next_multiple_of(4);
        body.extend([&(length as u32).to_le_bytes(), kind, chunk].concat());
        body.resize(body.len().next_multiple_of(4), padding);
    }
    [b"glTF\x02\0\0\0", &(12 + body.len() as u32).to_le_bytes()[..], &body].concat()
}

/// A 3MF package of one part.
pub fn package(model: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut archive = rawzip::ZipArchiveWriter::new(&mut bytes);
    let (mut entry, config) = archive.new_file("3D/3dmodel.model").start().unwrap();
    let mut writer = config.wrap(&mut entry);
    writer.write_all(model).unwrap();
    let descriptor = writer.finish().unwrap().1;
    entry.finish(descriptor).unwrap();
    archive.finish().unwrap();
    bytes
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
