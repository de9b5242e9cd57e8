//! A table as plain text.

/// The rows under their header, with the first column set to the left and the others to the right.
pub fn columns(header: &[&str], rows: &[Vec<String>]) -> String {
    let header: Vec<String> = header.iter().map(|title| (*title).into()).collect();
    let lines = || [&header].into_iter().chain(rows);
    let width =
        |column: usize| lines().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let widths: Vec<usize> = (0..header.len()).filter_map(width).collect();
    let line = |row: &Vec<String>| {
        let cell = |(column, (cell, width)): (usize, (&String, &usize))| {
            if column == 0 { format!("{cell:<width$}") } else { format!("  {cell:>width$}") }
        };
        row.iter().zip(&widths).enumerate().map(cell).collect::<String>().trim_end().to_owned() + "\n"
    };
    lines().map(line).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn cells_line_up_by_characters() {
        let rows = [vec!["long".into(), "1 ± 2".into()], vec!["b".into(), String::new()]];
        assert_eq!(super::columns(&["a", "χ²"], &rows), "a        χ²\nlong  1 ± 2\nb\n");
    }
}
