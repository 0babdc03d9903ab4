//! Yes and no as types, since only a type can pick a message.

use std::marker::PhantomData;

#[derive(Clone, Copy, Debug)]
pub struct Yes;

#[derive(Clone, Copy, Debug)]
pub struct No;

/// [`Yes`] or [`No`].
pub trait Bit: Fact + 'static {
    type If<A, B>;
    type And<B: Bit>: Bit;
    type Or<B: Bit>: Bit;
    type Not: Bit;
}

impl Bit for Yes {
    type If<A, B> = A;
    type And<B: Bit> = B;
    type Or<B: Bit> = Yes;
    type Not = No;
}

impl Bit for No {
    type If<A, B> = B;
    type And<B: Bit> = No;
    type Or<B: Bit> = B;
    type Not = Yes;
}

pub type If<C, A, B> = <<C as Fact>::Known as Bit>::If<A, B>;

/// Something that is true or false of a type.
///
/// What a derived struct holds is a constant, and a constant can become a type only where no generic
/// parameter is involved. So a fact has both forms.
pub trait Fact {
    const HOLDS: bool;
    /// [`Yes`] if it holds, and no constant has to be read to see that.
    type Known: Bit;
}

impl Fact for Yes {
    const HOLDS: bool = true;
    type Known = Self;
}

impl Fact for No {
    const HOLDS: bool = false;
    type Known = Self;
}

#[derive(Debug)]
pub struct Or<A, B>(PhantomData<(A, B)>);

impl<A: Fact, B: Fact> Fact for Or<A, B> {
    const HOLDS: bool = A::HOLDS || B::HOLDS;
    type Known = <A::Known as Bit>::Or<B::Known>;
}

#[derive(Debug)]
pub struct And<A, B>(PhantomData<(A, B)>);

impl<A: Fact, B: Fact> Fact for And<A, B> {
    const HOLDS: bool = A::HOLDS && B::HOLDS;
    type Known = <A::Known as Bit>::And<B::Known>;
}

/// The opposite of a fact whose two forms agree.
pub type Not<A> = <<A as Fact>::Known as Bit>::Not;
