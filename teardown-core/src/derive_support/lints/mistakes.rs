//! Picks a field's message. Each rule takes the messages that it may pick, and the answers of the
//! probes that tell which fixes would compile.

use std::marker::PhantomData;
use std::ops::Deref;

use super::facts::Facts;
use super::logic::{And, Bit, If, Not, Or};
use super::walk::Found;
use crate::derive_support::expansion::never;

/// In place of a message, where there is no mistake.
#[derive(Debug)]
pub struct Fine {
    pub teardown: (),
}

/// The message `M`.
#[derive(Debug)]
pub struct One<M>(PhantomData<M>);

/// The messages of `A` and of `B`, neither of which is [`Fine`].
#[derive(Debug)]
pub struct Both<A, B>(PhantomData<(A, B)>);

/// [`Fine`], [`One`] or [`Both`].
pub trait Messages {
    type Last;
    /// These and then `B`'s.
    type Union<B: Messages>: Messages;
    /// `A`'s, which is not [`Fine`], and then these.
    type After<A: Messages>: Messages;
    /// These, or `B` if there are none.
    type Or<B>;
}

impl Messages for Fine {
    type Last = Self;
    type Union<B: Messages> = B;
    type After<A: Messages> = A;
    type Or<B> = B;
}

impl<M> Messages for One<M> {
    type Last = M;
    type Union<B: Messages> = B::After<Self>;
    type After<A: Messages> = Both<A, Self>;
    type Or<B> = Self;
}

impl<X: Messages, Y: Messages> Messages for Both<X, Y> {
    type Last = Y::Last;
    type Union<B: Messages> = B::After<Self>;
    type After<A: Messages> = Both<A, Self>;
    type Or<B> = Self;
}

/// Whether dropping it only lets go of one or more `Arc`s.
type IsArc<F> = And<<F as Facts>::IsInArc, Not<<F as Facts>::IsOwned>>;

/// Whether a `last_owner` with no steps would lose nothing.
type ClosesAsLastOwner<F, Closes> = Or<Closes, Not<<F as Facts>::DropLoses>>;

#[expect(clippy::type_complexity, reason = "each rule is its return type")]
impl<F: Facts> Found<F> {
    /// The field has no attribute.
    pub fn unannotated<Signals: Bit, Bare: Bit, Owner: Bit, Closes: Bit, A, B, C>(
        self,
        _signals_count: Signals,
        _can_be_bare: Bare,
        (_can_be_last_owner, _content_has_teardown): (Owner, Closes),
        (_bare, _last_owner, _steps): (A, B, C),
    ) -> If<
        Or<F::MustClose, And<F::IsSignal, Signals>>,
        One<If<Bare, A, If<And<Owner, Closes>, B, C>>>,
        Fine,
    > {
        never()
    }

    /// Its only step is `drop(x)`. An `Arc` counts only if `x` is one: `each .. in` may give anything.
    pub fn only_dropped<Arcs: Bit, Bare: Bit, Owner: Bit, Closes: Bit, A, B, C, D>(
        self,
        _arcs_count: Arcs,
        _can_be_bare: Bare,
        (_can_be_last_owner, _content_has_teardown): (Owner, Closes),
        (_bare, _last_owner, _arc, _steps): (A, B, C, D),
    ) -> If<
        And<F::DropLoses, Bare>,
        One<A>,
        If<
            And<IsArc<F>, Arcs>,
            One<If<And<Owner, ClosesAsLastOwner<F, Closes>>, B, C>>,
            If<F::DropLoses, One<D>, Fine>,
        >,
    > {
        never()
    }

    /// It is `drop_first`. If it has no teardown and is not `Send`, there is nothing else to write.
    pub fn dropped_first<Bare: Bit, Sent: Bit, A, B, C>(
        self,
        _can_be_bare: Bare,
        _is_send: Sent,
        (_bare_or_detach, _bare, _steps): (A, B, C),
    ) -> If<
        F::DropLoses,
        If<Bare, One<If<Sent, A, B>>, If<And<Sent, Not<IsArc<F>>>, One<C>, Fine>>,
        Fine,
    > {
        never()
    }

    /// It has `last_owner` and no steps.
    pub fn bare_last_owner<Bare: Bit, Closes: Bit, A, B>(
        self,
        _arc_has_teardown: Bare,
        _content_has_teardown: Closes,
        (_in_arc, _steps): (A, B),
    ) -> If<Bare, One<A>, If<ClosesAsLastOwner<F, Closes>, Fine, One<B>>> {
        never()
    }
}

/// Implemented by the derive, for each set of messages `S` that it has a single message for.
pub trait Explains<S> {
    type Message;
}

/// The messages of `first`, or else those of `second`. `Table` has the impls of [`Explains`].
pub fn explain<Table, A: Messages, B>(_: Table, _first: A, _second: B) -> Known<Table, A::Or<B>> {
    never()
}

/// Messages that the table may have a single one for.
#[derive(Debug)]
pub struct Known<Table, S>(Unknown<S>, PhantomData<Table>);

#[derive(Debug)]
pub struct Unknown<S>(PhantomData<S>);

impl<Table, S> Deref for Known<Table, S> {
    type Target = Unknown<S>;

    fn deref(&self) -> &Unknown<S> {
        &self.0
    }
}

impl<Table: Explains<S>, S> Known<Table, S> {
    pub fn message(self) -> Table::Message {
        never()
    }
}

impl<S: Messages> Unknown<S> {
    pub fn message(&self) -> S::Last {
        never()
    }
}
