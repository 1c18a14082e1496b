//! Takes two spellings that the schema allows and serde does not: null for a key that is left out,
//! and a whole number with a point or an exponent. No op needs code of its own for either.

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{Error as _, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer, forward_to_deserialize_any};
use serde_json::{Error, Result};

use super::object::{Json, Object};

/// A value of any kind.
pub struct Lenient<'de>(pub Json<'de>);

/// An object that has been split into its entries.
pub struct Entries<'a, 'de>(pub &'a Object<'de>);

/// The integer that a float was written for, unless it has a fraction or may have lost digits.
pub fn exact_integer(float: f64) -> Option<i128> {
    // These are the shortest digits, so 1e23 comes back as it was written.
    let digits = float.to_string();
    let is_short = digits.trim_matches(['-', '0']).len() <= f64::DIGITS as usize;
    digits.parse().ok().filter(|integer: &i128| is_short || integer.unsigned_abs() < 1 << 53)
}

impl<'de> Lenient<'de> {
    fn opens_with(&self, bracket: char) -> bool {
        self.0.get().starts_with(bracket)
    }

    fn integer<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let text = self.0.get();
        let is_whole = |float: &f64| float.fract() == 0.0 && text.contains(['.', 'e', 'E']);
        let Some(float) = text.parse().ok().filter(is_whole) else {
            return self.0.deserialize_i64(visitor);
        };
        let Some(integer) = exact_integer(float) else {
            let advice = "write it with no point or exponent";
            return Err(Error::custom(format!("{text} may have lost digits; {advice}")));
        };
        match (u64::try_from(integer), i64::try_from(integer)) {
            (Ok(unsigned), _) => visitor.visit_u64(unsigned),
            (_, Ok(signed)) => visitor.visit_i64(signed),
            _ => visitor.visit_i128(integer),
        }
    }
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            self.integer(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Lenient<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.0.deserialize_any(visitor)
    }

    integers! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.0.get() == "null" { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if !self.opens_with('[') {
            return self.0.deserialize_seq(visitor);
        }
        let items = Vec::<Json>::deserialize(self.0)?;
        let mut items = SeqDeserializer::new(items.into_iter().map(Lenient));
        let list = visitor.visit_seq(&mut items)?;
        items.end().map_err(|_| Error::custom("the list has too many items"))?;
        Ok(list)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_struct("", &[], visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        if !self.opens_with('{') {
            return self.0.deserialize_struct(name, keys, visitor);
        }
        Entries(&Object::deserialize(self.0)?).deserialize_struct(name, keys, visitor)
    }

    /// This is also how a [`Json`] asks for its text.
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        self.0.deserialize_newtype_struct(name, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.0.deserialize_enum(name, variants, visitor)
    }

    forward_to_deserialize_any! {
        bool f32 f64 char str string bytes byte_buf unit unit_struct identifier ignored_any
    }
}

impl<'de> IntoDeserializer<'de, Error> for Lenient<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Entries<'_, 'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_struct("", &[], visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        // A misspelt key stays, to be refused.
        let given =
            self.0.iter().filter(|(key, value)| value.get() != "null" || !keys.contains(key));
        visitor.visit_map(MapDeserializer::new(given.map(|(key, value)| (key, Lenient(value)))))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}
