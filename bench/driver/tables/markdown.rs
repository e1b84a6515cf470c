//! Tables and numbers, as the manual writes them.

pub struct Table(pub String);

impl Table {
    pub fn new(headings: &[&str]) -> Table {
        let mut table = Table(String::new());
        table.row(headings[0], &headings[1..]);
        table.row("---", vec!["---"; headings.len() - 1]);
        table
    }

    pub fn row(&mut self, name: &str, cells: impl IntoIterator<Item: AsRef<str>>) {
        let cells: String = cells.into_iter().map(|cell| format!(" {} |", cell.as_ref())).collect();
        self.0 += &format!("| {name} |{cells}\n").replace("|  ", "| ");
    }
}

/// Rounded, with commas between thousands.
pub fn whole(value: f64) -> String {
    let mut digits = format!("{value:.0}");
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}
