//! Text files that people have saved, on any system.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

#[derive(Clone, Copy)]
pub struct Megabytes(pub u64);

/// Reads UTF-8, or UTF-16 after a byte order mark, and ends every line with `\n`. A byte of any other
/// encoding becomes U+FFFD. `what` names the kind of file in a refusal.
pub fn read(path: &Path, what: &str, Megabytes(limit): Megabytes) -> Result<String> {
    let (name, limit_bytes, mut text) = (path.display(), limit << 20, Vec::new());
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(Some(encoding_rs::UTF_8)).bom_override(true).strip_bom(true);
    File::open(path)
        .and_then(|file| decoder.build(file).take(limit_bytes + 1).read_to_end(&mut text))
        .with_context(|| format!("cannot read {name}"))?;
    ensure!(text.len() as u64 <= limit_bytes, "{name} is longer than {limit} MB, the limit for a {what}");
    // Workbooks, archives and unmarked UTF-16 all have a zero among their first bytes.
    ensure!(
        !text.iter().take(32).any(|&byte| byte == 0),
        "{name} is not plain text, but perhaps a workbook or an archive: save the {what} as UTF-8 text or CSV"
    );
    // In place, because the text may take a good part of the memory that there is.
    let mut follows_return = false;
    text.retain_mut(|byte| {
        let ends_pair = std::mem::replace(&mut follows_return, *byte == b'\r') && *byte == b'\n';
        *byte = if follows_return { b'\n' } else { *byte };
        !ends_pair
    });
    text.shrink_to_fit();
    Ok(String::from_utf8(text)?)
}
