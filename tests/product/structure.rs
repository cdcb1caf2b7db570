//! The workspace's layering: which module may use which, and what a headless build links.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use syn::{ImplItem, Item, Visibility};

use crate::support::project_path;
use crate::support::sources::{Path, ROOT, Sources, imports, name_of, unparse};
use crate::surface::api::{exports, impls};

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

/// For each folder, the pairs of its entries of which the first uses the second, with an example.
/// The folder's own `mod.rs` or `lib.rs` is the entry `mod`.
fn uses_by_folder(sources: &Sources) -> BTreeMap<Path, BTreeMap<[String; 2], String>> {
    let mut folders = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (module, items) in &sources.0 {
        for path in paths_in(items) {
            let Some((home, Some(_))) = sources.resolve(module, &path) else { continue };
            let depth = module.iter().zip(&home).take_while(|(a, b)| a == b).count();
            let pair = [module, &home].map(|path| path.get(depth).cloned().unwrap_or("mod".into()));
            if depth > 0 && pair[0] != pair[1] {
                folders.entry(module[..depth].to_vec()).or_default().insert(pair, path.join("::"));
            }
        }
    }
    folders
}

#[test]
fn imports_go_one_way_in_every_folder() {
    let (mut circles, mut checked) = (String::new(), 0);
    for (folder, mut uses) in uses_by_folder(&Sources::read()) {
        checked += uses.len();
        // What is left after peeling off every source and sink lies on a circle, or between two.
        loop {
            let [users, used] =
                [0, 1].map(|end| BTreeSet::from_iter(uses.keys().map(|pair| pair[end].clone())));
            if users == used {
                break;
            }
            uses.retain(|[from, to], _| used.contains(from) && users.contains(to));
        }
        for ([from, to], example) in uses {
            circles += &format!("{}: {from} uses {to} ({example})\n", folder.join("::"));
        }
    }
    assert!(checked > 400, "only {checked} imports were found");
    assert!(circles.is_empty(), "\n{circles}");
}

/// The modules of the command line, but for `view` and `graph`, which show the machinery.
fn public_commands(sources: &Sources) -> impl Iterator<Item = (&Path, &Vec<Item>)> {
    let is_public_command = |module: &Path| {
        module.get(1).is_some_and(|name| name == "cli")
            && !["view", "graph"].contains(&&*module[module.len() - 1])
    };
    sources.0.iter().filter(move |(module, _)| is_public_command(module))
}

#[test]
fn the_commands_use_only_the_public_api() {
    let sources = Sources::read();
    let exported = exports(&sources);
    // The fields and methods of exported types, by whether they are public.
    let mut members = [BTreeSet::new(), BTreeSet::new()];
    let mut add = |name: &syn::Ident, visibility: &Visibility| match visibility {
        Visibility::Inherited => {}
        Visibility::Restricted(scope) if scope.path.is_ident("super") => {}
        _ => {
            _ = members[usize::from(matches!(visibility, Visibility::Public(_)))]
                .insert(name.to_string())
        }
    };
    // The compiler already keeps the commands from the private members of other crates' types.
    let types = exported.iter().map(|(key, &item)| (key.clone(), item));
    let items = types.chain(impls(&sources).filter(|(key, _)| exported.contains_key(key)));
    for (_, item) in items.filter(|((_, home), _)| home[0] == ROOT) {
        match item {
            Item::Struct(node) => node
                .fields
                .iter()
                .for_each(|field| field.ident.iter().for_each(|name| add(name, &field.vis))),
            Item::Impl(node) => node.items.iter().for_each(|member| {
                if let ImplItem::Fn(method) = member {
                    add(&method.sig.ident, &method.vis)
                }
            }),
            _ => {}
        }
    }
    let own_code = String::from_iter(public_commands(&sources).map(|(_, items)| code_of(items)));
    let is_own = |name: &str| {
        own_code.contains(&format!("fn {name}(")) || own_code.contains(&format!(" {name}: "))
    };
    let private = members[0].difference(&members[1]).filter(|name| !is_own(name));
    let is_used = |name: &&String| {
        own_code
            .split(&format!(".{name}"))
            .skip(1)
            .any(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
    };
    assert!(members[0].contains("flat"));
    assert_eq!(Vec::from_iter(private.filter(is_used)), [] as [&String; 0]);

    let mut checked = 0;
    for (module, items) in public_commands(&sources) {
        for path in paths_in(items) {
            let Some((home, Some(item))) = sources.resolve(module, &path) else { continue };
            // `triptych-base` has the plumbing that any program needs, such as atomic writes.
            let is_the_programs = home[0] == "triptych_base"
                || home.get(1).is_some_and(|name| name == "cli" || name == "flags");
            assert!(
                is_the_programs || exported.contains_key(&(name_of(item).unwrap(), home)),
                "{module:?} uses {path:?}"
            );
            checked += 1;
        }
    }
    assert!(checked > 100, "only {checked} paths were found");
}

#[test]
fn no_library_message_names_a_flag() {
    let is_the_programs = |module: &Path| {
        module.iter().any(|name| ["cli", "viewer", "flags", "glsl"].contains(&&**name))
    };
    for (module, items) in
        Sources::read().0.into_iter().filter(|(module, _)| !is_the_programs(module))
    {
        let text = unparse(items);
        let flags = text.split([' ', '"', '(']).filter(|word| {
            word.strip_prefix("--").is_some_and(|name| name.starts_with(char::is_alphabetic))
        });
        // The report's style sheet has a custom property, and one message quotes renderdoccmd.
        let is_ours = |flag: &&str| !flag.starts_with("--width:") && *flag != "--explain`";
        let flags: Vec<_> = flags.filter(is_ours).collect();
        assert!(flags.is_empty(), "{module:?} names {flags:?}");
    }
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
