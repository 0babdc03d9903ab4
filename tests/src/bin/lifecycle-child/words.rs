//! The command line: words such as `stuck` or `timeout=500`.

use std::env;
use std::time::Duration;

pub fn has(word: &str) -> bool {
    env::args().any(|given| given == word)
}

pub fn value(key: &str) -> Option<String> {
    env::args().find_map(|given| Some(given.strip_prefix(key)?.strip_prefix('=')?.to_owned()))
}

pub fn millis(key: &str) -> Option<Duration> {
    value(key).map(|millis| Duration::from_millis(millis.parse().unwrap()))
}
