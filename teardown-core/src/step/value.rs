use crate::step::outcome::{BoxError, Outcome};

/// What a step written as a closure may return: `()`, `bool`, or a `Result` of those.
///
/// | value | read as |
/// |---|---|
/// | `()`, `!` | done |
/// | `bool` | done, except that `false` from a wait is [`Incomplete`](crate::Status::Incomplete) |
/// | `Ok(v)` | `v` |
/// | `Err(e)` | [`Failed`](crate::Status::Failed), except that from a wait a timeout is `Incomplete`, and the `JoinError` of an aborted task is done |
///
/// The error may be of any type that converts to `Box<dyn Error + Send + Sync>`. The trait is
/// sealed.
#[diagnostic::on_unimplemented(
    message = "a teardown step cannot return `{Self}`",
    label = "this value would go unread",
    note = "return `()`, a `bool`, or a `Result` of those whose error converts to `Box<dyn Error + Send + Sync>`"
)]
pub trait StepValue: sealed::Sealed {
    #[doc(hidden)]
    fn into_outcome(self) -> Outcome;
}

mod sealed {
    pub trait Sealed {}

    /// Stable Rust can name `!` only as what a function returns.
    pub trait Returns {
        type Output;
    }

    impl<T> Returns for fn() -> T {
        type Output = T;
    }

    pub type Never = <fn() -> ! as Returns>::Output;

    impl Sealed for Never {}
    impl Sealed for () {}
    impl Sealed for bool {}
    impl<T, E> Sealed for Result<T, E> {}
}

impl StepValue for () {
    fn into_outcome(self) -> Outcome {
        Outcome::done()
    }
}

/// `!`, which since edition 2024 is what a closure returns if it only panics or loops.
impl StepValue for sealed::Never {
    fn into_outcome(self) -> Outcome {
        self
    }
}

impl StepValue for bool {
    fn into_outcome(self) -> Outcome {
        Outcome::answer(self)
    }
}

impl<T: StepValue, E: Into<BoxError>> StepValue for Result<T, E> {
    fn into_outcome(self) -> Outcome {
        match self {
            Ok(value) => value.into_outcome(),
            Err(error) => Outcome::error(error.into()),
        }
    }
}
