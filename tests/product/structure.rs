//! The workspace's layering: which module may use which, and what a headless build links.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use syn::Item;

use crate::support::project_path;
use crate::support::sources::{Path, ROOT, Sources, imports, unparse};

/// A module's code, without its imports, comments and string literals.
fn code_of(items: &[Item]) -> String {
    let is_code = |item: &&Item| {
        !matches!(item, Item::Use(_) | Item::Mod(syn::ItemMod { content: None, .. }))
    };
    let text =
        unparse(items.iter().filter(is_code).cloned()).replace("\\\"", "").replace("'\"'", "");
    let lines: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    lines.join("\n").split('"').step_by(2).collect()
}

/// Every path in a module's code that starts with an imported name or has several segments.
fn paths_in(items: &[Item]) -> BTreeSet<Path> {
    let (code, imported) = (code_of(items), BTreeMap::from_iter(imports(items)));
    let words = code.split(|c: char| !c.is_alphanumeric() && !"_:.".contains(c));
    // A word that ends in one colon names a field or a parameter, and so does one after a dot.
    let words = words.filter(|word| !word.ends_with(':') || word.ends_with("::"));
    let words = words.flat_map(|word| word.split("..")).filter_map(|word| word.split('.').next());
    let paths = words.map(|word| word.split("::").map(String::from).collect::<Path>());
    paths
        .filter_map(|path| match imported.get(&path[0]) {
            Some(start) => Some([start, &path[1..]].concat()),
            None => (path.len() > 1).then_some(path),
        })
        .collect()
}

#[test]
fn only_their_own_layers_name_vulkan_and_the_window_system() {
    let owners: [(&str, &[&str]); 2] = [("ash", &["gpu", "graph"]), ("winit", &["viewer"])];
    for (library, layers) in owners {
        let sources = Sources::read().0.into_iter();
        let users =
            sources.filter(|(_, items)| paths_in(items).iter().any(|path| path[0] == library));
        let users = BTreeSet::from_iter(users.map(|(module, _)| module[..2].join("::")));
        assert_eq!(users, layers.iter().map(|layer| format!("{ROOT}::{layer}")).collect());
    }
}

#[test]
fn headless_build_links_no_windowing_and_only_hot_reload_links_shaderc() {
    let linked = |flags: &[&str]| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["tree", "--offline", "--edges=normal", "--prefix=none"]).args(flags);
        let output = cargo.current_dir(project_path("")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let tree = String::from_utf8(output.stdout).unwrap();
        ["winit ", "egui ", "shaderc "].map(|name| tree.lines().any(|line| line.starts_with(name)))
    };
    assert_eq!(linked(&["--no-default-features"]), [false; 3]);
    assert_eq!(linked(&["--features=shaderc-from-source"]), [true, true, false]);
    assert_eq!(linked(&["--features=hot-reload"]), [true; 3]);
}
