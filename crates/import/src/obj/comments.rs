//! Comments at the ends of OBJ and MTL lines.

use crate::text::Words;

/// Strips a trailing `#` comment. It is only for numeric statements: in a name, such as 3ds Max's
/// "Material #25", the sign is an ordinary character.
pub fn without_comment(Words(line): Words) -> Words {
    let starts_comment = |at: &usize| line[*at] == b'#' && !line[..*at].ends_with(b"1.");
    Words(&line[..(0..line.len()).find(starts_comment).unwrap_or(line.len())])
}
