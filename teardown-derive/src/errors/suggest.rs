//! Finds the word that a misspelling was meant to be.

use std::borrow::Borrow;

use strsim::osa_distance;

/// The closest candidate, if it is close enough to be a slip of the fingers or a shortening.
pub(crate) fn nearest<'a>(word: &str, candidates: &'a [impl Borrow<str>]) -> Option<&'a str> {
    let mut candidates = candidates.iter().map(Borrow::<str>::borrow);
    let word = word.to_lowercase();
    let tolerance = word.chars().count().div_ceil(3);
    let misspelt = candidates
        .clone()
        .map(|candidate| (osa_distance(&word, &candidate.to_lowercase()), candidate))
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
