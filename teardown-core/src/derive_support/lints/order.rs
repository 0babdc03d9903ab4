//! Finds the work that a shared client has no order against.
//!
//! To ask about every pair of fields would take quadratic time. So a struct's fields are the leaves of
//! one balanced tree, in the order they start, from which all that is not work is pruned. Each field
//! has a mask of the same shape, in which a subtree whose leaves are all alike is one word.

use std::marker::PhantomData;

use super::facts::Facts;
use super::holding::Annotated;
use super::logic::{Bit, Fact, If, No, Yes};
use super::mistakes::{Fine, Messages, One};
use crate::derive_support::expansion::never;

/// What a field is to the order, as a number that `part` gave.
#[derive(Debug)]
pub struct Part<const N: u8>;

macro_rules! parts {
    ($($number:literal: $work:ident $shared:ident,)*) => {$(
        impl Part<$number> {
            pub fn placed(self) -> &'static Placed<$work, $shared> {
                never()
            }
        }
    )*};
}

parts!(0: No No, 1: Yes No, 2: No Yes, 3: Yes Yes,);

impl<F: Facts, Shared: Fact> Annotated<F, Shared> {
    /// For a field whose type has a generic parameter, and so cannot be named in a constant.
    pub fn placed(self) -> &'static Placed<<F::IsWork as Fact>::Known, Shared::Known> {
        never()
    }
}

/// Whether a field is work, and whether it is a shared client.
#[derive(Debug)]
pub struct Placed<Work, Shared>(PhantomData<(Work, Shared)>);

impl<Work: Bit, Shared: Bit> Placed<Work, Shared> {
    /// The field's leaf. `M` tells another field to take an order against this one.
    pub fn leaf<M>(&self, _: M) -> If<Work, LeafOf<M, Shared>, Pruned> {
        never()
    }

    /// The messages of the work in `tree` that `mask` leaves, if this field is a shared client.
    pub fn unordered<M: Mask<Work>, T: Tree>(&self, _mask: M, _: &T) -> If<Shared, M::Of<T>, Fine> {
        never()
    }
}

pub trait Tree {
    type Left: Tree;
    type Right: Tree;
    /// The messages of all its work.
    type All: Messages;
    /// Those of the work that is no shared client.
    type Unshared: Messages;
    /// The tree with this on the left, and `B` on the right.
    type Fork<B: Tree>: Tree;
    /// The tree with nothing on the left, and this on the right.
    type RightOfPruned: Tree;
}

pub fn fork<A: Tree, B: Tree>(_: A, _: B) -> A::Fork<B> {
    never()
}

/// A subtree with no work.
#[derive(Debug)]
pub struct Pruned;

impl Tree for Pruned {
    type Left = Self;
    type Right = Self;
    type All = Fine;
    type Unshared = Fine;
    type Fork<B: Tree> = B::RightOfPruned;
    type RightOfPruned = Self;
}

#[derive(Debug)]
pub struct Leaf<M, Unshared>(PhantomData<(M, Unshared)>);

type LeafOf<M, Shared> = Leaf<M, If<Shared, Fine, One<M>>>;

impl<M, Unshared: Messages> Tree for Leaf<M, Unshared> {
    type Left = Pruned;
    type Right = Pruned;
    type All = One<M>;
    type Unshared = Unshared;
    type Fork<B: Tree> = (Self, B);
    type RightOfPruned = (Pruned, Self);
}

impl<L: Tree, R: Tree> Tree for (L, R) {
    type Left = L;
    type Right = R;
    type All = <L::All as Messages>::Union<R::All>;
    type Unshared = <L::Unshared as Messages>::Union<R::Unshared>;
    type Fork<B: Tree> = (Self, B);
    type RightOfPruned = (Pruned, Self);
}

/// Which fields one field has no order against. `Work` is whether that field is work itself.
pub trait Mask<Work> {
    type Of<T: Tree>: Messages;
}

/// The field has an order against these, or is beside them.
#[derive(Debug)]
pub struct Ordered;

impl<Work> Mask<Work> for Ordered {
    type Of<T: Tree> = Fine;
}

/// It has none, and they come before it in the tree.
#[derive(Debug)]
pub struct Earlier;

impl<Work> Mask<Work> for Earlier {
    type Of<T: Tree> = T::All;
}

/// It has none, and they come after it. Of two fields that are both work and shared, only the later
/// gets the error: one order mends both, and an `after` on each would be a cycle.
#[derive(Debug)]
pub struct Later;

impl Mask<No> for Later {
    type Of<T: Tree> = T::All;
}

impl Mask<Yes> for Later {
    type Of<T: Tree> = T::Unshared;
}

impl<Work, A: Mask<Work>, B: Mask<Work>> Mask<Work> for (A, B) {
    type Of<T: Tree> = <A::Of<T::Left> as Messages>::Union<B::Of<T::Right>>;
}
