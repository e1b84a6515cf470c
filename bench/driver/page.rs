//! Puts fresh tables into the manual.

use std::fs;

use crate::tables::Section;
use crate::{Result, root};

const PAGE: &str = "docs/performance.md";

/// Each section replaces what lies between `<!-- name -->` and the next `<!-- end -->`.
pub fn write(sections: &[Section]) -> Result<()> {
    let path = root().join(PAGE);
    let mut page = fs::read_to_string(&path)?;
    for Section { name, markdown } in sections {
        let mark = format!("<!-- {name} -->\n");
        let start = page.find(&mark).ok_or(format!("{PAGE} has no place for {name}"))? + mark.len();
        let len = page[start..].find("<!-- end -->").ok_or(format!("{name} has no end in {PAGE}"))?;
        page.replace_range(start..start + len, &format!("\n{markdown}\n"));
    }
    Ok(fs::write(path, page)?)
}
