//! Wrappers, whose content keeps its path and settings, and collections, whose items all start at
//! once.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fmt::Display;
use std::sync::{Mutex, OnceLock, PoisonError, RwLock};

use crate::api::nest::{label, nest_item, short_type_name};
use crate::api::{BoundedTeardown, Teardown};
use crate::engine::plan::{Member, Options, Plan};
use crate::order::Order;
use crate::report::Segment;

/// Has no entry when it is `None`.
impl<T: BoundedTeardown> BoundedTeardown for Option<T> {
    fn into_plan(self) -> Plan {
        self.map_or_else(|| Plan::empty(short_type_name::<T>()), T::into_plan)
    }

    fn start_teardown_with(self, options: Options) -> Teardown {
        match self {
            Some(value) => value.start_teardown_with(options),
            None => self.into_plan().start_teardown_with(options),
        }
    }

    fn teardown_order() -> Order {
        T::teardown_order()
    }

    fn __budget(&self) -> Options {
        self.as_ref().map(T::__budget).unwrap_or_default()
    }
}

/// `$peek` gives an `Option` of something that derefs to the content, without waiting.
macro_rules! transparent {
    ($(#[$meta:meta])* $wrapper:ty, |$this:ident| $content:expr, $peek:expr) => {
        $(#[$meta])*
        impl<T: BoundedTeardown> BoundedTeardown for $wrapper {
            fn into_plan(self) -> Plan {
                let $this = self;
                $content.into_plan()
            }

            fn start_teardown_with(self, options: Options) -> Teardown {
                let $this = self;
                $content.start_teardown_with(options)
            }

            fn teardown_order() -> Order {
                T::teardown_order()
            }

            fn __budget(&self) -> Options {
                let $this = self;
                $peek.map(|content| T::__budget(&content)).unwrap_or_default()
            }
        }
    };
}

transparent!(Box<T>, |boxed| (*boxed), Some(boxed));
transparent!(OnceLock<T>, |cell| cell.into_inner(), cell.get());
transparent!(
    /// Tears the content down even if the lock is poisoned.
    Mutex<T>,
    |lock| lock.into_inner().unwrap_or_else(PoisonError::into_inner),
    lock.try_lock().ok()
);
transparent!(
    /// Tears the content down even if the lock is poisoned.
    RwLock<T>,
    |lock| lock.into_inner().unwrap_or_else(PoisonError::into_inner),
    lock.try_read().ok()
);
transparent!(
    #[cfg(feature = "tokio")]
    tokio::sync::Mutex<T>,
    |lock| lock.into_inner(),
    lock.try_lock().ok()
);
transparent!(
    #[cfg(feature = "tokio")]
    tokio::sync::RwLock<T>,
    |lock| lock.into_inner(),
    lock.try_read().ok()
);

fn sequence<T: BoundedTeardown>(name: &'static str, items: impl IntoIterator<Item = T>) -> Plan {
    let items = match T::__plan_of_items(name, items.into_iter()) {
        Ok(plan) => return plan,
        Err(items) => items,
    };
    let mut members = Vec::with_capacity(items.size_hint().0);
    // A plain loop, because adapters would add frames to each level of a recursive type.
    for item in items {
        members.push(Member::new(
            Some(Segment::Index(members.len())),
            nest_item(item),
        ));
    }
    Plan::of_items(name, members)
}

/// Paths are `field[0]`, `field[1]` and so on.
impl<T: BoundedTeardown> BoundedTeardown for Vec<T> {
    fn into_plan(self) -> Plan {
        sequence("Vec", self)
    }

    fn teardown_order() -> Order {
        T::teardown_order().for_each_item()
    }
}

/// Paths are `field[0]`, `field[1]` and so on.
impl<T: BoundedTeardown> BoundedTeardown for Box<[T]> {
    fn into_plan(self) -> Plan {
        sequence("slice", self)
    }

    fn teardown_order() -> Order {
        T::teardown_order().for_each_item()
    }
}

/// Paths are `field[0]`, `field[1]` and so on.
impl<T: BoundedTeardown> BoundedTeardown for VecDeque<T> {
    fn into_plan(self) -> Plan {
        sequence("VecDeque", self)
    }

    fn teardown_order() -> Order {
        T::teardown_order().for_each_item()
    }
}

/// Paths are `field[0]`, `field[1]` and so on.
impl<T: BoundedTeardown, const N: usize> BoundedTeardown for [T; N] {
    fn into_plan(self) -> Plan {
        sequence("array", self)
    }

    fn teardown_order() -> Order {
        T::teardown_order().for_each_item()
    }
}

fn map<K, V>(name: &'static str, pairs: impl Iterator<Item = (String, K, V)>) -> Plan
where
    K: Send + 'static,
    V: BoundedTeardown,
{
    let (mut keys, mut members) = (Vec::new(), Vec::new());
    for (label, key, value) in pairs {
        keys.push(key);
        members.push(Member::new(Some(Segment::Key(label)), nest_item(value)));
    }
    // A key's `Drop` is client code too.
    let parts = [Plan::of_items("", members), Plan::unannotated_each(keys)];
    Plan::of_fields(name, parts.map(|plan| Member::new(None, plan)).into())
}

fn labelled<K: Display, V>(
    pairs: impl IntoIterator<Item = (K, V)>,
) -> impl Iterator<Item = (String, K, V)> {
    (pairs.into_iter().enumerate()).map(|(at, (key, value))| (label(&key, at), key, value))
}

/// Paths are `field[key]`, and the report lists them in the order of that text.
impl<K: Display + Send + 'static, V: BoundedTeardown, S> BoundedTeardown for HashMap<K, V, S> {
    fn into_plan(self) -> Plan {
        let mut pairs: Vec<_> = labelled(self).collect();
        pairs.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        map("HashMap", pairs.into_iter())
    }

    fn teardown_order() -> Order {
        V::teardown_order().for_each_item()
    }
}

/// Paths are `field[key]`.
impl<K: Display + Send + 'static, V: BoundedTeardown> BoundedTeardown for BTreeMap<K, V> {
    fn into_plan(self) -> Plan {
        map("BTreeMap", labelled(self))
    }

    fn teardown_order() -> Order {
        V::teardown_order().for_each_item()
    }
}

macro_rules! tuples {
    ([$($done:tt)*]) => {};
    ([$(($index:tt $member:ident))*] ($next_index:tt $next:ident) $($rest:tt)*) => {
        /// Paths are `field.0`, `field.1` and so on.
        impl<$($member: BoundedTeardown,)* $next: BoundedTeardown> BoundedTeardown
            for ($($member,)* $next,)
        {
            fn into_plan(self) -> Plan {
                let member = |name: &'static str, plan| {
                    Member::new(Some(Segment::Field(name.into())), plan)
                };
                Plan::of_fields("tuple", vec![
                    $(member(stringify!($index), nest_item(self.$index)),)*
                    member(stringify!($next_index), nest_item(self.$next_index)),
                ])
            }

            fn teardown_order() -> Order {
                Order::side_by_side::<Self>([$($member::teardown_order(),)* $next::teardown_order()])
            }
        }

        tuples!([$(($index $member))* ($next_index $next)] $($rest)*);
    };
}

tuples!([] (0 A) (1 B) (2 C) (3 D) (4 E) (5 F) (6 G) (7 H) (8 I) (9 J) (10 K) (11 L));
