//! The program's own GLSL, made fit to stand before a user's code.
//!
//! A stored pass must still compile when that GLSL has gained a function. So every name that it declares gets the
//! prefix `tp_`, but for those that start with `api_`, which lose that and are the documented interface.

use std::collections::BTreeSet;

use triptych_spirv::glsl::included;

/// Shader files, each with the name that an `#include` gives it.
pub type Library<'a> = &'a [(&'a str, &'a str)];

/// Expands the includes of `text`, and renames what it declares. A file that the library has both as GLSL and as
/// Slang is taken in the language of `extension`.
pub fn prepare(text: &str, library: Library, extension: &str) -> String {
    let mut expanded = String::new();
    expand(text, library, extension, &mut BTreeSet::new(), &mut expanded);
    let declared = BTreeSet::from_iter(expanded.lines().filter_map(declared_name));
    let pieces = expanded.split_inclusive(|c| !is_identifier(c)).flat_map(|piece| {
        match (
            piece.strip_prefix("api_"),
            declared.contains(piece.trim_end_matches(|c| !is_identifier(c))),
        ) {
            (Some(public), _) => ["", public],
            (None, true) => ["tp_", piece],
            (None, false) => ["", piece],
        }
    });
    pieces.collect()
}

fn expand<'a>(
    text: &'a str,
    library: Library<'a>,
    extension: &str,
    seen: &mut BTreeSet<&'a str>,
    out: &mut String,
) {
    for line in text.lines() {
        let Some(name) = included(line) else {
            out.extend([line, "\n"]);
            continue;
        };
        let find = |name: &str| library.iter().find(|(file, _)| *file == name);
        let file = find(&name.replace(".glsl", &format!(".{extension}"))).or_else(|| find(name));
        if seen.insert(name) {
            expand(
                file.expect("the library holds all that it includes").1,
                library,
                extension,
                seen,
                out,
            );
        }
    }
}

pub fn is_identifier(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The name that a line declares, if it starts a declaration at file scope, which is never indented.
fn declared_name(line: &str) -> Option<&str> {
    let last_word = |text| str::rsplit(text, |c| !is_identifier(c)).find(|word| !word.is_empty());
    if let Some(definition) = line.strip_prefix("#define ") {
        return definition.split(|c| !is_identifier(c)).next();
    }
    if let Some(arguments) = line.strip_prefix("READS(") {
        return last_word(arguments.split(')').next()?);
    }
    let declaration = match line {
        _ if line.starts_with("layout(") => line.split_once(')')?.1,
        _ if line.starts_with("[[") => line.rsplit_once("] ")?.1,
        _ if line.starts_with(char::is_alphabetic) && !line.starts_with("PUSH(") => line,
        _ => return None,
    };
    last_word(declaration.split(['(', '{', '=', '[', ';']).next()?)
}
