//! From text to rows of cells, whatever wrote it. Rows are made as they are asked for, and never all kept.

use std::io::Read;

use anyhow::{Context, Result, ensure};

/// In order of trust: a file with tabs or semicolons may have commas and spaces inside its cells.
const SEPARATORS: [u8; 5] = *b"\t;|, ";
/// The separator and the header are judged by this many rows, within this many bytes.
const HEAD: (usize, usize) = (500, 1 << 20);
const MAX_ROW_BYTES: u64 = 256 << 10;

#[derive(Clone)]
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
pub fn looks_numeric(cell: &str) -> bool {
    cell.trim_start_matches(['-', '−', '+', '.', ',', '(']).starts_with(|c: char| c.is_ascii_digit())
        && !cell.ends_with(',')
}

fn starts_comment(cell: &str) -> bool {
    let is_failed_formula = cell == "#N/A" || (cell.ends_with(['!', '?']) && !cell.contains(' '));
    (cell.starts_with(['#', '%']) || cell.starts_with("//")) && !is_failed_formula
}

pub struct Table {
    text: String,
    separator: u8,
}

impl Table {
    pub fn parse(text: String) -> Result<Table> {
        ensure!(!text.trim().is_empty(), "the file is empty");
        let head = &text[..text.floor_char_boundary(HEAD.1)];
        let counts = SEPARATORS.map(|separator| Table::new(head.into(), separator).evidence());
        let most = counts.into_iter().max().unwrap_or(0);
        let (separator, _) = (SEPARATORS.into_iter().zip(counts).find(|&(_, count)| 2 * count > most))
            .context("no line near the top has three numbers between commas, semicolons, tabs or spaces")?;
        let table = Table::new(text, separator);
        table.check_row_lengths().map(|()| table)
    }

    fn new(text: String, separator: u8) -> Table {
        Table { text: if separator == b' ' { text.replace('\t', " ") } else { text }, separator }
    }

    /// Spaces cannot mark an empty cell, so a short row would shift its columns.
    pub fn is_spaced(&self) -> bool {
        self.separator == b' '
    }

    /// How many rows of data the separator makes. The commas of `0,5 1,5 2,5` make none.
    fn evidence(&self) -> usize {
        let data = || self.rows().take(HEAD.0).filter(Row::looks_like_data);
        let is_pair = |cell: &String| cell.contains([' ', '\t']) && !cell.contains(['.', ':']);
        let splits_decimals = |row: Row| row.cells[1..row.cells.len() - 1].iter().all(is_pair);
        if self.separator == b',' && data().all(splits_decimals) { 0 } else { data().count() }
    }

    fn reader<R: Read>(&self, source: R) -> csv::Reader<R> {
        csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(self.separator)
            .from_reader(source)
    }

    fn check_row_lengths(&self) -> Result<()> {
        let (mut reader, mut record) = (self.reader(self.text.as_bytes().take(0)), csv::ByteRecord::new());
        while !reader.is_done() {
            let (start, line) = (reader.position().byte(), reader.position().line());
            reader.get_mut().set_limit(2 * MAX_ROW_BYTES);
            reader.read_byte_record(&mut record)?;
            let fits = reader.position().byte() - start <= MAX_ROW_BYTES;
            ensure!(
                fits,
                "line {line}: a row is limited to {} kB: is a quote left open?",
                MAX_ROW_BYTES >> 10
            );
        }
        Ok(())
    }

    pub fn check_width(&self, row: &Row, expected: usize, header_line: usize) -> Result<()> {
        let (line, width) = (row.line, row.width());
        let cause =
            if self.is_spaced() { "is missing or has a space in it" } else { "has a separator in it" };
        ensure!(
            width == expected || (width < expected && !self.is_spaced()),
            "line {line}: {width} cells where line {header_line} has {expected}: perhaps a cell {cause}"
        );
        Ok(())
    }

    /// The rows among which the header is sought.
    pub fn head(&self) -> Vec<Row> {
        let lines = self.text.bytes().take(HEAD.1).filter(|&byte| byte == b'\n').count() + 1;
        self.rows().take(HEAD.0).take_while(|row| row.line <= lines).collect()
    }

    /// Without the rows that are empty or only draw a line.
    pub fn rows(&self) -> impl Iterator<Item = Row> {
        // Reading text from memory into rows of any length cannot fail.
        self.reader(self.text.as_bytes()).into_records().map_while(Result::ok).filter_map(|record| {
            // The reader's position is from before the empty lines that it passed over.
            let position = record.position()?;
            let rest = self.text.as_bytes().get(position.byte() as usize..)?;
            let line = position.line() as usize + rest.iter().take_while(|&&byte| byte == b'\n').count();
            let mut cells: Vec<&str> = record.iter().map(|cell| cell.trim().trim_matches('"')).collect();
            let first = cells.iter().position(|cell| !cell.is_empty())?;
            let is_comment = starts_comment(cells[first]);
            if is_comment {
                cells[first] = cells[first].trim_start_matches(['#', '/', '%']).trim_start();
            }
            cells.retain(|cell| !cell.is_empty() || !self.is_spaced());
            let is_rule = !cells.iter().any(|cell| cell.contains(char::is_alphanumeric));
            (!is_rule).then(|| Row {
                line,
                cells: cells.into_iter().map(str::to_owned).collect(),
                is_comment,
            })
        })
    }
}
