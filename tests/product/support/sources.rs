//! Reads the library's source, for the tests of its layering and public API.

use super::project_path;

/// The path and source of each library module, except test-only and `#[path]` ones.
pub fn source_files() -> Vec<(Vec<String>, String)> {
    let (mut found, mut pending) = (Vec::new(), modules_in(&source_of(&[]).unwrap(), &[]));
    while let Some(path) = pending.pop() {
        let text = source_of(&path).unwrap();
        pending.extend(modules_in(&text, &path));
        found.push((path, text));
    }
    found.sort();
    found
}

/// The source of the module at `path`, or `None` if there is no such module.
pub fn source_of(path: &[String]) -> Option<String> {
    let stem = if path.is_empty() { "lib".into() } else { path.join("/") };
    let read = |name: String| std::fs::read_to_string(project_path("src").join(name)).ok();
    read(format!("{stem}.rs")).or_else(|| read(format!("{stem}/mod.rs")))
}

fn modules_in(text: &str, parent: &[String]) -> Vec<Vec<String>> {
    let is_excluded = |attribute: &syn::Attribute| {
        attribute.path().is_ident("path")
            || attribute.meta.require_list().is_ok_and(|list| list.tokens.to_string() == "test")
    };
    let items = syn::parse_file(text).unwrap().items.into_iter();
    let modules = items.filter_map(|item| match item {
        syn::Item::Mod(module)
            if module.content.is_none() && !module.attrs.iter().any(is_excluded) =>
        {
            Some(module)
        }
        _ => None,
    });
    modules.map(|module| [parent, &[module.ident.to_string()]].concat()).collect()
}
