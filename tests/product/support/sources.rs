//! The library's own source, for the tests of its shape.

use super::in_project;

/// The path and the text of each of the library's modules, but for those that only tests compile.
pub fn source_files() -> Vec<(Vec<String>, String)> {
    let (mut found, mut unread) = (Vec::new(), modules_in(&source_of(&[]).unwrap(), &[]));
    while let Some(path) = unread.pop() {
        let text = source_of(&path).unwrap();
        unread.extend(modules_in(&text, &path));
        found.push((path, text));
    }
    found.sort();
    found
}

/// The file of a module, if the path is one's.
pub fn source_of(path: &[String]) -> Option<String> {
    let stem = if path.is_empty() { "lib".into() } else { path.join("/") };
    let read = |name: String| std::fs::read_to_string(in_project("src").join(name)).ok();
    read(format!("{stem}.rs")).or_else(|| read(format!("{stem}/mod.rs")))
}

fn modules_in(text: &str, parent: &[String]) -> Vec<Vec<String>> {
    let is_elsewhere = |it: &syn::Attribute| {
        it.path().is_ident("path")
            || it.meta.require_list().is_ok_and(|it| it.tokens.to_string() == "test")
    };
    let items = syn::parse_file(text).unwrap().items.into_iter();
    let modules = items.filter_map(|item| match item {
        syn::Item::Mod(it) if it.content.is_none() && !it.attrs.iter().any(is_elsewhere) => {
            Some(it)
        }
        _ => None,
    });
    modules.map(|it| [parent, &[it.ident.to_string()]].concat()).collect()
}
