//! The timeout that the environment sets, or that its supervisor leaves room for.

use std::ffi::OsString;
use std::path::Path;
use std::{env, io};

use super::deadline::Budget;
use crate::engine::plan::Options;
use crate::foundation::time::{LONGEST, MILLISECOND, Nanos, SECOND, nanos};
use crate::foundation::unwind::catch;
use crate::schedule::policy::{DEFAULT_RELEASE_GRACE, DEFAULT_TIMEOUT};

const VARIABLE: &str = "TEARDOWN_TIMEOUT";
/// The guarantee's one second, and a little for the signal to arrive and the exit to be noticed.
const BEYOND_GRACE: Nanos = 1400 * MILLISECOND;
/// What the steps get even where a long release grace leaves less.
const SHORTEST_DEFAULT: Nanos = SECOND;

#[derive(Debug, Clone, Copy)]
struct Supervisor {
    /// How the report names a timeout that was chosen for it.
    source: &'static str,
    /// It sets at least one of these.
    variables: &'static [&'static str],
    /// From its stop signal to SIGKILL, unless it is configured otherwise.
    seconds: u64,
}

const fn supervisor(
    source: &'static str,
    seconds: u64,
    variables: &'static [&'static str],
) -> Supervisor {
    Supervisor {
        source,
        variables,
        seconds,
    }
}

#[rustfmt::skip]
const SUPERVISORS: [Supervisor; 7] = [
    supervisor("the default under Kubernetes", 30, &["KUBERNETES_SERVICE_HOST"]),
    supervisor("the default under ECS", 30, &["ECS_CONTAINER_METADATA_URI_V4", "ECS_CONTAINER_METADATA_URI"]),
    supervisor("the default under Heroku", 30, &["DYNO"]),
    supervisor("the default under Cloud Run", 10, &["K_SERVICE", "CLOUD_RUN_JOB", "CLOUD_RUN_WORKER_POOL"]),
    supervisor("the default under supervisord", 10, &["SUPERVISOR_ENABLED"]),
    supervisor("the default under Fly", 5, &["FLY_APP_NAME"]),
    supervisor("the default under Nomad", 5, &["NOMAD_ALLOC_ID"]),
];
/// Docker and Podman set no variable, and each leaves one of `CONTAINER_FILES`.
const CONTAINER: Supervisor = supervisor("the default in a container", 10, &[]);
const CONTAINER_FILES: [&str; 2] = ["/.dockerenv", "/run/.containerenv"];

/// The default says nothing, as for a `Lifecycle` that is not installed.
#[derive(Debug, Default)]
pub(super) struct Environment {
    timeout: Option<Nanos>,
    supervisor: Option<Supervisor>,
}

impl Environment {
    pub(super) fn read() -> io::Result<Self> {
        let is_in_container = CONTAINER_FILES.iter().any(|it| Path::new(it).exists());
        Self::of(|name| env::var_os(name), is_in_container)
            .map_err(|message| io::Error::new(io::ErrorKind::InvalidInput, message))
    }

    fn of(get: impl Fn(&str) -> Option<OsString>, is_in_container: bool) -> Result<Self, String> {
        let is_set = |name: &&str| get(name).is_some_and(|value| !value.is_empty());
        let shown = (SUPERVISORS.into_iter()).filter(|it| it.variables.iter().any(is_set));
        let supervisor = shown.min_by_key(|it| it.seconds);

        let text = get(VARIABLE).unwrap_or_default();
        let text = text.to_string_lossy();
        let timeout = parse(&text).map_err(|problem| {
            format!(
                "{VARIABLE}={text:?} {problem}; write seconds, as in `25`, or numbers with the \
                 units `ms`, `s`, `m` or `h`, as in `1m 30s`"
            )
        })?;
        Ok(Self {
            timeout,
            supervisor: supervisor.or(is_in_container.then_some(CONTAINER)),
        })
    }

    /// Settles the timeout of a teardown that has these options, and notes where it came from
    /// unless the program chose it.
    pub(super) fn settle(&self, options: &mut Options) -> Budget {
        let grace = options.release_grace.unwrap_or(DEFAULT_RELEASE_GRACE);
        let (timeout, source) = match (self.timeout, options.timeout, self.supervisor) {
            (Some(timeout), _, _) => (timeout, Some(VARIABLE)),
            (None, Some(timeout), _) => (timeout, None),
            (None, None, Some(supervisor)) => {
                let room = (supervisor.seconds * SECOND - BEYOND_GRACE).saturating_sub(grace);
                let timeout = room.clamp(SHORTEST_DEFAULT, DEFAULT_TIMEOUT);
                (timeout, Some(supervisor.source))
            }
            (None, None, None) => (DEFAULT_TIMEOUT, Some("the default")),
        };
        options.timeout = Some(timeout);
        options.timeout_source = source;
        Budget { timeout, grace }
    }
}

/// Takes what the `timeout` attribute takes, and plain seconds.
fn parse(text: &str) -> Result<Option<Nanos>, &'static str> {
    let text = text.trim();
    if text.is_empty() {
        return Ok(None);
    }
    if text.starts_with('-') {
        return Err("is negative");
    }
    if (text.split(|c: char| !c.is_alphabetic())).any(|unit| unit == "M") {
        return Err("would mean months, as minutes are `m`");
    }
    let is_number = text.chars().all(|c| c.is_ascii_digit() || c == '.');
    let duration = if is_number {
        let seconds = text.parse().map_err(|_| "is not a duration")?;
        std::time::Duration::try_from_secs_f64(seconds).ok()
    } else {
        // humantime panics when nanoseconds carry into a seconds count that is at its maximum.
        match catch(|| humantime::parse_duration(text)) {
            Ok(Ok(duration)) => Some(duration),
            Ok(Err(humantime::DurationError::NumberOverflow)) | Err(_) => None,
            Ok(Err(_)) => return Err("is not a duration"),
        }
    };
    let timeout = duration.map(nanos).filter(|&timeout| timeout < LONGEST);
    timeout
        .map(Some)
        .ok_or("is not a whole number of nanoseconds below 292 years")
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn environment(
        variables: &[(&str, &str)],
        is_in_container: bool,
    ) -> Result<Environment, String> {
        let get = |name: &str| Some(variables.iter().find(|it| it.0 == name)?.1.into());
        Environment::of(get, is_in_container)
    }

    fn default_millis(names: &[&str], is_in_container: bool) -> u64 {
        let variables: Vec<_> = names.iter().map(|&name| (name, "x")).collect();
        let environment = environment(&variables, is_in_container).unwrap();
        environment.settle(&mut Options::new()).timeout / MILLISECOND
    }

    #[test]
    fn the_whole_bound_fits_every_supervisor_whatever_the_grace() {
        for supervisor in SUPERVISORS {
            for name in supervisor.variables {
                for grace in [0, 100, 2000].map(Duration::from_millis) {
                    let environment = environment(&[(name, "x")], true).unwrap();
                    let budget = environment.settle(&mut Options::new().release_grace(grace));
                    let bound = budget.timeout + budget.grace + SECOND;
                    assert!(bound < supervisor.seconds * SECOND, "{name}: {budget:?}");
                }
            }
        }
    }

    #[test]
    fn the_shortest_wins_and_a_container_counts_only_when_no_variable_is_set() {
        assert_eq!(default_millis(&[], false), 25_000);
        assert_eq!(default_millis(&[], true), 8_500);
        assert_eq!(default_millis(&["KUBERNETES_SERVICE_HOST"], true), 25_000);
        assert_eq!(
            default_millis(&["DYNO", "SUPERVISOR_ENABLED"], false),
            8_500
        );
        assert_eq!(default_millis(&["K_SERVICE", "FLY_APP_NAME"], true), 3_500);
    }

    #[test]
    fn the_variable_overrides_the_program_which_overrides_the_supervisor() {
        for (text, expected) in [("7", 7), ("", 60), (" ", 60)] {
            let environment = environment(&[(VARIABLE, text), ("FLY_APP_NAME", "x")], true);
            let mut options = Options::new().timeout(Duration::from_secs(60));
            let budget = environment.unwrap().settle(&mut options);
            assert_eq!(budget.timeout, expected * SECOND);
        }
    }

    #[test]
    fn every_ordinary_spelling_gives_the_same_timeout() {
        let spellings = [
            "90",
            "90.0",
            "090",
            " 90\n",
            "90s",
            "90 s",
            "90sec",
            "90 seconds",
            "1m30s",
            "1m 30s",
            "1.5m",
            "1.5 min",
            "90000ms",
        ];
        for text in spellings {
            assert_eq!(parse(text), Ok(Some(90 * SECOND)), "{text:?}");
        }
        assert_eq!(parse(".5"), Ok(Some(500 * MILLISECOND)));
        assert_eq!(parse("0"), Ok(Some(0)));
    }

    #[test]
    fn anything_else_is_refused_with_its_cause() {
        let cases = [
            ("-5", "negative"),
            ("5M", "months"),
            ("soon", "not a duration"),
            ("1.2.3", "not a duration"),
            ("1,5", "not a duration"),
            ("30S", "not a duration"),
            ("inf", "not a duration"),
            ("\"30s\"", "not a duration"),
            ("300y", "292 years"),
            ("99999999999999999999999", "292 years"),
            ("18446744073709551615s 1000000000ns", "292 years"),
        ];
        for (text, cause) in cases {
            let error = environment(&[(VARIABLE, text)], false).unwrap_err();
            assert!(
                error.starts_with(VARIABLE) && error.contains(cause),
                "{error}"
            );
        }
    }
}
