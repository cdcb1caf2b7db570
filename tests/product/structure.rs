//! The crate's shape: which module may use which, and what a build without a window pulls in.

use std::process::Command;

use crate::support::{in_project, source_files};

/// Anything may use these, and they nothing but each other.
const BASE: [&str; 7] = ["scene", "memory", "shared", "named", "error", "Error", "Result"];

/// What else each module may name. Every row names only rows below it, so imports go one way.
const LAYERS: [(&str, &[&str]); 10] = [
    ("cli", &["viewer", "render", "import", "picture", "spirv", "cpu", "gpu"]),
    (
        "viewer",
        &[
            "render", "import", "picture", "passes", "graph", "gpu", "spirv", "glsl", "winit",
            "egui",
        ],
    ),
    ("render", &["import", "picture", "cpu", "passes", "graph", "gpu"]),
    ("passes", &["graph", "gpu"]),
    ("graph", &["gpu", "ash"]),
    ("gpu", &["ash"]),
    ("cpu", &[]),
    ("import", &[]),
    ("picture", &[]),
    ("spirv", &[]),
];

/// The crate's modules, and the crates that are kept in their place, that some code names.
fn named_in(code: &str) -> Vec<String> {
    let word = |text: &str| text.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
    let mut named = Vec::new();
    for rest in code.split("crate::").skip(1) {
        match rest.strip_prefix('{') {
            Some(list) => {
                named.extend(list.split(';').next().unwrap().split(',').map(|it| word(it.trim())))
            }
            None => named.push(word(rest)),
        }
    }
    let words: Vec<_> = code.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).collect();
    let is_used =
        |name: &&str| words.iter().any(|it| it.split_once("::").is_some_and(|it| it.0 == *name));
    named.extend(["ash", "winit", "egui"].into_iter().filter(is_used).map(String::from));
    named
}

#[test]
fn imports_go_one_way() {
    for (place, (_, allowed)) in LAYERS.iter().enumerate() {
        assert!(LAYERS[..=place].iter().all(|(above, _)| !allowed.contains(above)));
    }
    let mut checked = 0;
    for (path, text) in source_files() {
        let module = path[0].as_str();
        let allowed = LAYERS.iter().find(|(name, _)| *name == module).map(|(_, it)| *it);
        assert!(allowed.is_some() || BASE.contains(&module), "{module} has no layer");
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code: Vec<_> = code.filter(|line| !line.trim_start().starts_with("//")).collect();
        for name in named_in(&code.join("\n")) {
            let is_fine =
                [&[module][..], &BASE, allowed.unwrap_or_default()].concat().contains(&&*name);
            assert!(is_fine, "{} uses {name}", path.join("::"));
            checked += 1;
        }
    }
    assert!(checked > 300, "only {checked} imports were found");
}

#[test]
fn a_headless_build_has_no_window_and_no_build_links_a_compiler_unasked() {
    let linked = |flags: &[&str]| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["tree", "--offline", "--edges=normal", "--prefix=none"]).args(flags);
        let output = cargo.current_dir(in_project("")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let tree = String::from_utf8(output.stdout).unwrap();
        ["winit ", "egui ", "shaderc "].map(|name| tree.lines().any(|line| line.starts_with(name)))
    };
    assert_eq!(linked(&["--no-default-features"]), [false; 3]);
    assert_eq!(linked(&["--features=shaderc-from-source"]), [true, true, false]);
    assert_eq!(linked(&["--features=hot-reload"]), [true; 3]);
}
