//! The crate's layering: which module may use which, and what a headless build links.

use std::process::Command;

use crate::support::{project_path, source_files};

/// The base modules and types, which any module may use. They use only each other.
const BASE: [&str; 7] = ["scene", "memory", "shared", "named", "error", "Error", "Result"];

/// What each module may use besides `BASE`. A row names only rows below it, so there is no cycle.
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

/// The crate's modules that `code` refers to, and its uses of `ash`, `winit` and `egui`.
fn imports_in(code: &str) -> Vec<String> {
    let word = |text: &str| text.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
    let mut named = Vec::new();
    for rest in code.split("crate::").skip(1) {
        match rest.strip_prefix('{') {
            Some(list) => named.extend(
                list.split(';').next().unwrap().split(',').map(|import| word(import.trim())),
            ),
            None => named.push(word(rest)),
        }
    }
    let words: Vec<_> = code.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).collect();
    let is_used = |name: &&str| {
        words.iter().any(|token| token.split_once("::").is_some_and(|parts| parts.0 == *name))
    };
    named.extend(["ash", "winit", "egui"].into_iter().filter(is_used).map(String::from));
    named
}

#[test]
fn imports_go_one_way() {
    for (index, (_, allowed)) in LAYERS.iter().enumerate() {
        assert!(LAYERS[..=index].iter().all(|(above, _)| !allowed.contains(above)));
    }
    let mut checked = 0;
    for (path, text) in source_files() {
        let module = path[0].as_str();
        let allowed = LAYERS.iter().find(|(name, _)| *name == module).map(|(_, imports)| *imports);
        assert!(allowed.is_some() || BASE.contains(&module), "{module} has no layer");
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code: Vec<_> = code.filter(|line| !line.trim_start().starts_with("//")).collect();
        for name in imports_in(&code.join("\n")) {
            let is_allowed =
                [&[module][..], &BASE, allowed.unwrap_or_default()].concat().contains(&&*name);
            assert!(is_allowed, "{} uses {name}", path.join("::"));
            checked += 1;
        }
    }
    assert!(checked > 300, "only {checked} imports were found");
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
