//! Tables and lists of facts, in the one style that all commands share.

use std::fmt::Display;
use std::io::{self, Write};

use comfy_table::{CellAlignment, presets};

use crate::shell::{BOLD, DIM, Shell};
use crate::text::{self, Safe};

const GAP: usize = 2;
/// No column is clipped to less than this.
const NARROWEST: usize = 12;

/// Cells are made safe for a terminal. A column with only empty cells is left out.
pub(crate) struct Table {
    headings: &'static [&'static str],
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A heading that starts with `>` aligns its column to the right.
    pub(crate) fn new(headings: &'static [&'static str]) -> Self {
        Self { headings, rows: Vec::new() }
    }

    pub(crate) fn row(&mut self, cells: &[&dyn Display]) {
        self.rows.push(cells.iter().map(|cell| Safe(&cell.to_string()).to_string()).collect());
    }

    /// Prints it within the screen's width, clipping the widest columns.
    pub(crate) fn print(&self, shell: &mut Shell) -> io::Result<()> {
        self.print_columns(&self.fit(shell.width(), self.headings.len()), None, shell)
    }

    /// Prints every cell in full. One very long cell would pad all rows, so there is still a bound,
    /// but not on the last column, which needs no padding.
    pub(crate) fn print_whole(&self, shell: &mut Shell) -> io::Result<()> {
        let (width, last) = (shell.width().max(240), self.headings.len() - 1);
        let padded = self.fit(width, last);
        let is_ragged = !self.headings[last].starts_with('>')
            && self.rows.iter().any(|row| !row[last].is_empty());
        if is_ragged && !padded.is_empty() {
            return self.print_columns(&padded, Some(last), shell);
        }
        self.print_columns(&self.fit(width, last + 1), None, shell)
    }

    /// Prints `columns` at their widths, and after them the `ragged` one as it is.
    fn print_columns(
        &self,
        columns: &[(usize, usize)],
        ragged: Option<usize>,
        shell: &mut Shell,
    ) -> io::Result<()> {
        let heading = |index: usize| self.headings[index].trim_start_matches('>');
        let mut table = comfy_table::Table::new();
        table
            .load_style(presets::NOTHING)
            .set_header(columns.iter().map(|&(index, _)| heading(index)));
        for row in &self.rows {
            table.add_row(columns.iter().map(|&(index, width)| text::clip(&row[index], width)));
        }
        for (column, &(index, _)) in table.column_iter_mut().zip(columns) {
            column.set_padding((GAP as u16, 0));
            if self.headings[index].starts_with('>') {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        let joined = |line: String, end: Option<&str>| format!("{line}  {}", end.unwrap_or(""));
        let mut lines = table.lines();
        if let Some(headings) = lines.next() {
            let headings = joined(headings, ragged.map(heading));
            writeln!(shell, "{}", shell.paint(BOLD, headings.trim_end()))?;
        }
        lines.zip(&self.rows).try_for_each(|(line, row)| {
            writeln!(shell, "{}", joined(line, ragged.map(|index| &*row[index])).trim_end())
        })
    }

    /// The position and width of each column that is shown, among the first `count`.
    fn fit(&self, width: usize, count: usize) -> Vec<(usize, usize)> {
        let natural = |index: usize| {
            let widest = self.rows.iter().map(|row| row[index].chars().count()).max()?;
            let heading = self.headings[index].trim_start_matches('>').len();
            (widest > 0).then_some((index, widest.max(heading).min(width)))
        };
        let mut columns: Vec<(usize, usize)> = (0..count).filter_map(natural).collect();
        let total: usize = columns.iter().map(|(_, width)| width + GAP).sum();
        for _ in width..total {
            match columns.iter_mut().map(|(_, width)| width).max() {
                Some(widest) if *widest > NARROWEST => *widest -= 1,
                _ => break,
            }
        }
        columns
    }
}

/// The columns before a [`fact`]'s value.
pub(crate) const FACT_INDENT: usize = 14;

/// Prints `label` and `value` on a line, unless the value is empty.
pub(crate) fn fact(shell: &mut Shell, label: &str, value: impl Display) -> io::Result<()> {
    let value = value.to_string();
    if value.is_empty() {
        return Ok(());
    }
    let label = shell.paint(DIM, format!("{label:width$}", width = FACT_INDENT - GAP));
    writeln!(shell, "  {label}{}", Safe(&value))
}
