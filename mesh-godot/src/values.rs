//! Variants as values of the shared table. Only plain data goes in or comes out.

use godot::global::{bytes_to_var, var_to_bytes};
use godot::prelude::*;

use crate::failure::Failure;

/// Also stops a collection that contains itself.
const MAX_DEPTH: u32 = 16;

/// More items than a value has room for. It bounds the walk through a collection that contains itself many times.
const MAX_ITEMS: u32 = 1000;

fn is_plain(value: &Variant, depth: u32, items: &mut u32) -> bool {
    *items += 1;
    if depth > MAX_DEPTH || *items > MAX_ITEMS {
        return false;
    }
    let mut plain = |item: Variant| is_plain(&item, depth + 1, items);
    match value.get_type() {
        VariantType::OBJECT | VariantType::CALLABLE | VariantType::SIGNAL | VariantType::RID => false,
        VariantType::ARRAY => value.try_to::<AnyArray>().is_ok_and(|array| array.iter_shared().all(plain)),
        VariantType::DICTIONARY => plain(value.call("keys", &[])) && plain(value.call("values", &[])),
        _ => true,
    }
}

/// `None` stands for null, which is a key's absence.
pub fn encode(value: &Variant) -> Result<Option<Vec<u8>>, Failure> {
    if !is_plain(value, 0, &mut 0) {
        return Err(Failure::invalid("a value must be small, and hold no object, callable, signal or RID"));
    }
    Ok((!value.is_nil()).then(|| var_to_bytes(value).to_vec()))
}

/// Null, unless the bytes are something that [`encode`] accepts.
pub fn decode(bytes: Option<&[u8]>) -> Variant {
    let value = bytes.map(|bytes| bytes_to_var(&PackedByteArray::from(bytes)));
    value.filter(|value| is_plain(value, 0, &mut 0)).unwrap_or_default()
}
