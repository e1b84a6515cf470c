//! Reads the protocol's own types, which travel as postcard.
//!
//! Postcard's reader returns an error from every field, and testing for it is most of a decoder's code.
//! This one reads a bad field as zero and remembers it, so a value is tested once, at its end. It takes
//! no sequences or maps, which that would let run on.

use postcard::{Error, Result};
use serde::de::{DeserializeSeed, EnumAccess, IntoDeserializer, SeqAccess, VariantAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// Reads a value, and returns what follows it.
pub(crate) fn decode_prefix<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<(T, &'a [u8])> {
    let mut reader = Reader { rest: bytes, failed: false };
    let value = T::deserialize(&mut reader).ok()?;
    (!reader.failed).then_some((value, reader.rest))
}

/// Reads a value. Bytes after it are ignored, so a later version can add fields.
pub(crate) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<T> {
    decode_prefix(bytes).map(|(value, _)| value)
}

struct Reader<'a> {
    rest: &'a [u8],
    failed: bool,
}

impl<'a> Reader<'a> {
    #[cfg_attr(target_os = "none", inline(never))]
    fn take<T: Deserialize<'a> + Default>(&mut self) -> T {
        let Ok((value, rest)) = postcard::take_from_bytes(self.rest) else {
            self.failed = true;
            return T::default();
        };
        self.rest = rest;
        value
    }
}

/// Defines methods of [`Deserializer`] that ignore every argument but the visitor.
macro_rules! methods {
    ($($name:ident($($ignored:ty),*) = |$reader:ident, $visitor:ident| $body:expr;)*) => {$(
        #[inline(always)]
        fn $name<V: Visitor<'a>>($reader, $(_: $ignored,)* $visitor: V) -> Result<V::Value> {
            $body
        }
    )*};
}

type Names = &'static [&'static str];

impl<'a> Deserializer<'a> for &mut Reader<'a> {
    type Error = Error;

    methods! {
        deserialize_bool() = |self, visitor| visitor.visit_bool(self.take());
        deserialize_u8() = |self, visitor| visitor.visit_u8(self.take());
        deserialize_u16() = |self, visitor| visitor.visit_u16(self.take());
        deserialize_u32() = |self, visitor| visitor.visit_u32(self.take());
        deserialize_u64() = |self, visitor| visitor.visit_u64(self.take());
        deserialize_f32() = |self, visitor| visitor.visit_f32(self.take());
        deserialize_str() = |self, visitor| visitor.visit_borrowed_str(self.take());
        deserialize_bytes() = |self, visitor| visitor.visit_borrowed_bytes(self.take());
        deserialize_option() = |self, visitor| {
            if self.take() { visitor.visit_some(self) } else { visitor.visit_none() }
        };
        deserialize_unit() = |self, visitor| visitor.visit_unit();
        deserialize_unit_struct(&str) = |self, visitor| visitor.visit_unit();
        deserialize_newtype_struct(&str) = |self, visitor| visitor.visit_newtype_struct(self);
        deserialize_tuple(usize) = |self, visitor| visitor.visit_seq(self);
        deserialize_tuple_struct(&str, usize) = |self, visitor| visitor.visit_seq(self);
        deserialize_struct(&str, Names) = |self, visitor| visitor.visit_seq(self);
        deserialize_enum(&str, Names) = |self, visitor| visitor.visit_enum(self);
        deserialize_any() = |self, _visitor| Err(Error::WontImplement);
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>> i8 i16 i32 i64 f64 char string byte_buf seq map identifier ignored_any
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// The fields of a struct or tuple, whose visitor knows how many there are.
impl<'a> SeqAccess<'a> for &mut Reader<'a> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<T: DeserializeSeed<'a>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        seed.deserialize(&mut **self).map(Some)
    }

    #[inline(always)]
    fn next_element<T: Deserialize<'a>>(&mut self) -> Result<Option<T>> {
        T::deserialize(&mut **self).map(Some)
    }
}

impl<'a> EnumAccess<'a> for &mut Reader<'a> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<T: DeserializeSeed<'a>>(self, seed: T) -> Result<(T::Value, Self)> {
        Ok((seed.deserialize(self.take::<u32>().into_deserializer())?, self))
    }
}

impl<'a> VariantAccess<'a> for &mut Reader<'a> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        Ok(())
    }

    fn newtype_variant_seed<T: DeserializeSeed<'a>>(self, seed: T) -> Result<T::Value> {
        seed.deserialize(self)
    }

    methods! {
        tuple_variant(usize) = |self, visitor| visitor.visit_seq(self);
        struct_variant(Names) = |self, visitor| visitor.visit_seq(self);
    }
}
