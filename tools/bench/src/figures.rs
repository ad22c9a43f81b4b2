//! Repeated measurements, and how they are shown.

use std::fmt;

use anyhow::Result;

/// One figure, measured several times. It shows as its median, with the least and the greatest.
pub struct Samples(pub Vec<f64>);

impl Samples {
    pub fn of(rounds: usize, measure: impl FnMut() -> Result<f64>) -> Result<Samples> {
        std::iter::repeat_with(measure).take(rounds).collect::<Result<_>>().map(Samples)
    }

    /// Measures each of `count` things once in every round.
    pub fn in_turns(
        rounds: usize,
        count: usize,
        mut measure: impl FnMut(usize) -> Result<f64>,
    ) -> Result<Vec<Samples>> {
        let mut all = vec![Vec::new(); count];
        for nth in (0..count).cycle().take(rounds * count) {
            all[nth].push(measure(nth)?);
        }
        Ok(all.into_iter().map(Samples).collect())
    }

    /// Each round's ratio.
    pub fn over(&self, other: &Samples) -> Samples {
        Samples(std::iter::zip(&self.0, &other.0).map(|(a, b)| a / b).collect())
    }

    /// Each round's geometric mean.
    pub fn mean(all: &[&Samples]) -> Samples {
        let round = |nth: usize| all.iter().map(|samples| samples.0[nth].ln()).sum::<f64>() / all.len() as f64;
        Samples((0..all[0].0.len()).map(|nth| round(nth).exp()).collect())
    }
}

impl fmt::Display for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        let (least, median, most) = (sorted[0], sorted[sorted.len() / 2], sorted[sorted.len() - 1]);
        let digits = [100.0, 10.0].into_iter().filter(|&bound| median < bound).count();
        f.pad(&format!("{median:.digits$} ({least:.digits$} to {most:.digits$})"))
    }
}

/// Starts a table in Markdown.
pub fn heading(title: &str, columns: &[&str]) {
    println!("\n{title}\n");
    row(columns[0], &columns[1..]);
    println!("{}|", "|---".repeat(columns.len()));
}

pub fn row(name: &str, cells: &[impl fmt::Display]) {
    println!("| {name:16} |{}", cells.iter().map(|cell| format!(" {cell:22} |")).collect::<String>());
}
