//! Checks JSON text, and refuses a repeated key, of which a plain parser would drop one.

use std::collections::HashSet;
use std::fmt;

use serde::de::{Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::io::json::quote_non_finite;

pub fn parse(text: &str) -> serde_json::Result<Value> {
    let text = &*quote_non_finite(text);
    check(text)?;
    serde_json::from_str(text)
}

/// Finds the first mistake, with its line and column, and keeps nothing.
pub fn check(text: &str) -> serde_json::Result<()> {
    serde_json::from_str::<UniqueKeys>(text).map(drop)
}

pub fn repeated(key: &str) -> String {
    format!("the key `{key}` is repeated; keep one")
}

struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($method:ident($($type:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $type)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    accept!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        let mut seen = HashSet::<String>::new();
        while let Some(key) = entries.next_key()? {
            if let Some(key) = seen.replace(key) {
                return Err(A::Error::custom(repeated(&key)));
            }
            entries.next_value::<Self>()?;
        }
        Ok(self)
    }
}
