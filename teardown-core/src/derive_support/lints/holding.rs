//! What a derived struct is, from the fields that it holds.

use std::marker::PhantomData;

use super::facts::Facts;
use super::logic::{Bit, Fact, No, Yes};

const WORK: u8 = 1;
const SHARED: u8 = 2;
const TAKES_JOBS: u8 = 4;
const CLIENT: u8 = 8;
const MORE_THAN_SIGNAL: u8 = 16;

/// Implemented by the derive. `D` is how many more levels of derived structs are looked into.
pub trait Derived<D: Depth> {
    /// What its annotated fields are, all together.
    const HOLDS: u8;
    /// Whether its teardown is more than a drop.
    type HasSteps: Bit;
}

/// Types may contain each other, and a constant may not depend on itself. So each level of structs is
/// read at a smaller depth than its owner, and nothing is read at the last.
pub trait Depth {
    type Less: Depth;
    type Read<T: Derived<Self::Less> + ?Sized>: Flags;
}

impl Depth for () {
    type Less = ();
    type Read<T: Derived<()> + ?Sized> = ();
}

impl<D: Depth> Depth for (D,) {
    type Less = D;
    type Read<T: Derived<D> + ?Sized> = Holds<T, D>;
}

/// Eight levels.
pub type Deepest = (((((((((),),),),),),),),);

/// A type that stands for some of the flags above.
pub trait Flags {
    const SET: u8;
}

impl Flags for () {
    const SET: u8 = 0;
}

impl<A: Flags, B: Flags> Flags for (A, B) {
    const SET: u8 = A::SET | B::SET;
}

#[derive(Debug)]
pub struct Holds<T: ?Sized, D>(PhantomData<(D, T)>);

impl<T: Derived<D> + ?Sized, D: Depth> Flags for Holds<T, D> {
    const SET: u8 = as_a_whole(T::HOLDS);
}

/// A struct with work has ordered its own clients against that work, so they are taken to be its own.
const fn as_a_whole(fields: u8) -> u8 {
    match (fields & WORK != 0, fields & TAKES_JOBS != 0) {
        (_, true) => fields & !CLIENT | SHARED,
        (true, false) => fields & !CLIENT & !SHARED,
        (false, false) => fields,
    }
}

/// The flags of what the closure returns. It is never called, so a constant may use this.
pub const fn evaluate<F: Flags>(_: &impl FnOnce() -> F) -> u8 {
    F::SET
}

/// The same, as the number of a `Part`.
pub const fn part<F: Flags>(_: &impl FnOnce() -> F) -> u8 {
    F::SET & (WORK | SHARED)
}

/// An annotated field, by the facts of its type and whether it is shared.
#[derive(Debug)]
pub struct Annotated<F, Shared>(PhantomData<(F, Shared)>);

impl<F: Facts, Shared: Fact> Flags for Annotated<F, Shared> {
    const SET: u8 = flag::<F::IsWork>(WORK)
        | flag::<Shared>(SHARED | flag::<F::TakesJobs>(TAKES_JOBS))
        | flag::<F::IsClient>(CLIENT)
        | flag::<F::IsMoreThanSignal>(MORE_THAN_SIGNAL);
}

const fn flag<F: Fact>(flag: u8) -> u8 {
    if F::HOLDS { flag } else { 0 }
}

/// The facts of a derived struct.
#[derive(Debug)]
pub struct Struct<F, HasSteps>(PhantomData<(F, HasSteps)>);

impl<F: Flags, HasSteps: Bit> Facts for Struct<F, HasSteps> {
    type IsWork = Has<F, WORK>;
    type IsShared = Has<F, SHARED>;
    type TakesJobs = Has<F, TAKES_JOBS>;
    type IsClient = Has<F, CLIENT>;
    type IsMoreThanSignal = Has<F, MORE_THAN_SIGNAL>;
    type MustClose = Yes;
    type IsSignal = No;
    type DropLoses = HasSteps;
    type IsInArc = No;
    type IsOwned = Yes;
}

#[derive(Debug)]
pub struct Has<F, const FLAG: u8>(PhantomData<F>);

impl<F: Flags, const FLAG: u8> Fact for Has<F, FLAG> {
    const HOLDS: bool = F::SET & FLAG != 0;
    type Known = No;
}
