//! A map for the library's own numbers.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, DefaultHasher};

/// For keys that need no order. Each kind of `BTreeMap` adds about a tenth of a second to every
/// user's debug build, and this a fraction of that. Nobody outside chooses the keys, so the hasher
/// needs no random seed, and the model checker's runs can be repeated.
pub(crate) type NumberMap<K, V> = HashMap<K, V, BuildHasherDefault<DefaultHasher>>;
