//! From a file's bytes to rows of cells, whatever wrote it.

use anyhow::{Context, Result, ensure};

/// In order of trust: a file with tabs or semicolons may have commas and spaces inside its cells.
const SEPARATORS: [u8; 5] = *b"\t;|, ";
/// The separator is judged by this many lines.
const SAMPLE_LINES: usize = 500;
const COMMENT_MARKS: [&str; 3] = ["#", "//", "%"];

pub struct Row {
    /// Counted from one, as an editor does.
    pub line: usize,
    /// Trimmed, and without any comment mark.
    pub cells: Vec<String>,
    /// A comment is never data, but is often the header.
    pub is_comment: bool,
}

impl Row {
    /// Whether it has enough numbers for a time and a place.
    pub fn looks_like_data(&self) -> bool {
        !self.is_comment && self.cells.iter().filter(|cell| looks_numeric(cell)).count() >= 3
    }

    pub fn has_numbers(&self) -> bool {
        self.cells.iter().any(|cell| looks_numeric(cell))
    }

    /// The cells up to the last that is neither empty nor part of a comment.
    pub fn width(&self) -> usize {
        let end = self.cells.iter().position(|cell| starts_comment(cell)).unwrap_or(self.cells.len());
        self.cells[..end].iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }
}

/// Generous, so that a number in a form that cannot be read is reported and not skipped.
fn looks_numeric(cell: &str) -> bool {
    cell.trim_start_matches(['-', '−', '+', '.', ',', '(']).starts_with(|c: char| c.is_ascii_digit())
        && !cell.ends_with(',')
}

fn starts_comment(cell: &str) -> bool {
    let is_failed_formula = cell == "#N/A" || (cell.ends_with(['!', '?']) && !cell.contains(' '));
    COMMENT_MARKS.iter().any(|mark| cell.starts_with(mark)) && !is_failed_formula
}

pub struct Table {
    /// Without the rows that are empty or only draw a line.
    pub rows: Vec<Row>,
    /// Spaces cannot mark an empty cell, so a short row would shift its columns.
    pub is_spaced: bool,
}

impl Table {
    pub fn parse(bytes: &[u8]) -> Result<Table> {
        let text = decode(bytes).replace("\r\n", "\n").replace('\r', "\n");
        ensure!(!text.trim().is_empty(), "the file is empty");
        ensure!(!text.starts_with("PK\u{3}\u{4}"), "this is a workbook or an archive: export it as CSV");
        let sample: String = text.split_inclusive('\n').take(SAMPLE_LINES).collect();
        let data_rows =
            |separator| split(&sample, separator).iter().filter(|row| row.looks_like_data()).count();
        let counts = SEPARATORS.map(data_rows);
        let most = counts.into_iter().max().unwrap_or(0);
        let (separator, _) = (SEPARATORS.into_iter().zip(counts))
            .find(|&(separator, count)| 2 * count > most && !splits_decimals(&sample, separator))
            .context(
                "no line has three numbers (time, x and y) between commas, semicolons, tabs or spaces",
            )?;
        Ok(Table { rows: split(&text, separator), is_spaced: separator == b' ' })
    }
}

/// Whether this is the comma of `0,5 1,5 2,5`, where every cell but the ends has a space within.
fn splits_decimals(sample: &str, separator: u8) -> bool {
    let is_spaced = |row: &Row| {
        let is_pair = |cell: &String| cell.contains([' ', '\t']) && !cell.contains(['.', ':']);
        row.cells[1..row.cells.len() - 1].iter().all(is_pair)
    };
    separator == b',' && split(sample, separator).iter().filter(|row| row.looks_like_data()).all(is_spaced)
}

fn decode(bytes: &[u8]) -> String {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        // Latin-1 stands in for the older code pages: it has their degree and micro signs.
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => str::from_utf8(rest)
            .map_or_else(|_| rest.iter().copied().map(char::from).collect(), str::to_owned),
    }
}

fn split(text: &str, separator: u8) -> Vec<Row> {
    let is_spaced = separator == b' ';
    let text = if is_spaced { &text.replace('\t', " ") } else { text };
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator);
    // Reading text from memory into rows of any length cannot fail.
    let records = builder.from_reader(text.as_bytes()).into_records().map_while(Result::ok);
    let rows = records.filter_map(|record| {
        // The reader's position is from before the empty lines that it passed over.
        let position = record.position()?;
        let skipped = text.bytes().skip(position.byte() as usize).take_while(|&byte| byte == b'\n').count();
        let line = position.line() as usize + skipped;
        let mut cells: Vec<&str> = record.iter().map(|cell| cell.trim().trim_matches('"')).collect();
        let first = cells.iter().position(|cell| !cell.is_empty())?;
        let is_comment = starts_comment(cells[first]);
        if is_comment {
            cells[first] = cells[first].trim_start_matches(['#', '/', '%']).trim_start();
        }
        if is_spaced {
            cells.retain(|cell| !cell.is_empty());
        }
        let is_rule = !cells.iter().any(|cell| cell.contains(char::is_alphanumeric));
        (!is_rule).then(|| Row { line, cells: cells.into_iter().map(str::to_owned).collect(), is_comment })
    });
    rows.collect()
}
