//! Polars' 128-bit integers, which are no Arrow type, and so make a whole schema unreadable.

use arrow_ipc::{Field, Int, Schema, Type};

/// Relabels them as 16 bytes each in the message that starts a stream. Gives their names.
pub(super) fn mend_message(bytes: &mut [u8]) -> Vec<String> {
    // The message follows its length, and a marker before that in all but the oldest files.
    let start = if bytes.starts_with(&[0xff; 4]) { 8 } else { 4 };
    let Some(bytes) = bytes.get_mut(start..) else { return Vec::new() };
    let message = arrow_ipc::root_as_message(bytes).ok();
    relabel(wide_integers(message.and_then(|message| message.header_as_schema())), bytes)
}

/// The same in the footer of a file.
pub(super) fn mend_footer(bytes: &mut [u8]) -> Vec<String> {
    let footer = arrow_ipc::root_as_footer(bytes).ok();
    relabel(wide_integers(footer.and_then(|footer| footer.schema())), bytes)
}

/// The name of each such field, and where its type's tag and its width lie.
fn wide_integers(schema: Option<Schema>) -> Vec<(String, usize, usize)> {
    let mut open: Vec<Field> = schema.and_then(|s| s.fields()).into_iter().flatten().collect();
    let mut found = Vec::new();
    while let Some(field) = open.pop() {
        open.extend(field.children().into_iter().flatten());
        if let Some(int) = field.type_as_int().filter(|int| int.bitWidth() == 128) {
            found.push((
                field.name().unwrap_or_default().to_owned(),
                field._tab.loc() + usize::from(field._tab.vtable().get(Field::VT_TYPE_TYPE)),
                int._tab.loc() + usize::from(int._tab.vtable().get(Int::VT_BITWIDTH)),
            ));
        }
    }
    found
}

/// Both types keep their width in their first slot, so nothing moves.
fn relabel(fields: Vec<(String, usize, usize)>, bytes: &mut [u8]) -> Vec<String> {
    let mend = |(name, tag, width): (String, usize, usize)| {
        (bytes[tag], bytes[width]) = (Type::FixedSizeBinary.0, 16);
        name
    };
    fields.into_iter().map(mend).collect()
}
