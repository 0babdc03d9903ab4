//! Finds the word that a misspelling was meant to be.

use std::borrow::Borrow;

/// The closest candidate, if it is close enough to be a slip of the fingers or a shortening.
pub(crate) fn nearest<'a>(word: &str, candidates: &'a [impl Borrow<str>]) -> Option<&'a str> {
    let mut candidates = candidates.iter().map(Borrow::<str>::borrow);
    let word = word.to_lowercase();
    let tolerance = word.chars().count().div_ceil(3);
    let misspelt = candidates
        .clone()
        .map(|candidate| (distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate);
    misspelt.or_else(|| {
        let shortened = |candidate: &&str| word.len() >= 3 && candidate.contains(&word);
        candidates.find(shortened)
    })
}

/// `` `a`, `b`, `c` ``
pub(crate) fn list(words: &[impl Borrow<str>]) -> String {
    format!("`{}`", words.join("`, `"))
}

/// Edit distance, where swapping two neighbours counts as one edit.
fn distance(a: &str, b: &str) -> usize {
    let (a, b): (Vec<char>, Vec<char>) = (a.chars().collect(), b.chars().collect());
    let mut cost = vec![vec![0; b.len() + 1]; a.len() + 1];
    for i in 0..=a.len() {
        for j in 0..=b.len() {
            if i == 0 || j == 0 {
                cost[i][j] = i + j;
                continue;
            }
            let replace = cost[i - 1][j - 1] + usize::from(a[i - 1] != b[j - 1]);
            cost[i][j] = replace.min(cost[i - 1][j] + 1).min(cost[i][j - 1] + 1);
            if i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1] {
                cost[i][j] = cost[i][j].min(cost[i - 2][j - 2] + 1);
            }
        }
    }
    cost[a.len()][b.len()]
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn suggests_for_slips_and_shortenings_only() {
        let keys = ["shutdown", "await_termination", "db", "with"];
        assert_eq!(nearest("shutdwn", &keys), Some("shutdown"));
        assert_eq!(nearest("bd", &keys), Some("db"));
        assert_eq!(nearest("Shutdown", &keys), Some("shutdown"));
        assert_eq!(nearest("await", &keys), Some("await_termination"));
        assert_eq!(nearest("priority", &keys), None);
    }
}
