//! Reads the source of the workspace's libraries, for the tests of their layering and public API.

use std::collections::BTreeMap;

use syn::{Attribute, Item, UseTree};

use super::project_path;

/// A crate's name, then those of modules, and perhaps that of an item.
pub type Path = Vec<String>;

/// The name of the main library.
pub const ROOT: &str = "triptych";

/// The items of every module that has a file of its own. Test-only items are left out.
pub struct Sources(pub BTreeMap<Path, Vec<Item>>);

impl Sources {
    pub fn read() -> Self {
        let mut sources = Self(BTreeMap::new());
        sources.read_module(vec![ROOT.into()], &project_path("src"), "lib");
        for entry in project_path("crates").read_dir().unwrap().map(Result::unwrap) {
            let name = format!("{ROOT}_{}", entry.file_name().display());
            sources.read_module(vec![name], &entry.path().join("src"), "lib");
        }
        sources
    }

    fn read_module(&mut self, path: Path, folder: &std::path::Path, stem: &str) {
        let (folder, stem) = match folder.join(stem).join("mod.rs").exists() {
            true => (folder.join(stem), "mod"),
            false => (folder.to_owned(), stem),
        };
        let text = std::fs::read_to_string(folder.join(format!("{stem}.rs"))).unwrap();
        let mut items = syn::parse_file(&text).unwrap().items;
        items.retain(
            |item| !matches!(item, Item::Mod(module) if module.attrs.iter().any(is_cfg_test)),
        );
        for item in &items {
            if let Item::Mod(module @ syn::ItemMod { content: None, .. }) = item {
                let name = module.ident.to_string();
                self.read_module(join(&path, &name), &folder, &name);
            }
        }
        self.0.insert(path, items);
    }

    /// Follows `path`, as `module` writes it, through any re-exports. Returns the module that
    /// declares what it names, and that item unless it is the module. `None` is a foreign path.
    pub fn resolve(&self, module: &[String], path: &[String]) -> Option<(Path, Option<&Item>)> {
        let Some((name, rest)) = path.split_first() else { return Some((module.into(), None)) };
        let next = match name.as_str() {
            "crate" => module[..1].to_vec(),
            "super" => module[..module.len() - 1].to_vec(),
            "self" => module.to_vec(),
            _ if self.0.contains_key(std::slice::from_ref(name)) => vec![name.clone()],
            _ => join(module, name),
        };
        if self.0.contains_key(&next) {
            return self.resolve(&next, rest);
        }
        let items = &self.0[module];
        if let Some(item) = items.iter().find(|item| name_of(item).as_ref() == Some(name)) {
            return Some((module.into(), Some(item)));
        }
        let (_, target) =
            imports(items).find(|(alias, target)| alias == name && target[0] != *name)?;
        self.resolve(module, &[&target, rest].concat())
    }
}

fn is_cfg_test(attribute: &Attribute) -> bool {
    attribute.meta.require_list().is_ok_and(|list| list.tokens.to_string() == "test")
}

pub fn join(path: &[String], name: &str) -> Path {
    [path, &[name.to_owned()]].concat()
}

pub fn name_of(item: &Item) -> Option<String> {
    let name = match item {
        Item::Struct(node) => &node.ident,
        Item::Enum(node) => &node.ident,
        Item::Type(node) => &node.ident,
        Item::Trait(node) => &node.ident,
        Item::Fn(node) => &node.sig.ident,
        Item::Const(node) => &node.ident,
        Item::Static(node) => &node.ident,
        _ => return None,
    };
    Some(name.to_string())
}

/// Each name that the `use` items among `items` bring in, with its path.
pub fn imports(items: &[Item]) -> impl Iterator<Item = (String, Path)> {
    fn leaves(tree: &UseTree, prefix: &[String]) -> Vec<(String, Path)> {
        let path = |name: &syn::Ident| match name == "self" {
            true => prefix.to_vec(),
            false => join(prefix, &name.to_string()),
        };
        match tree {
            UseTree::Path(node) => leaves(&node.tree, &join(prefix, &node.ident.to_string())),
            UseTree::Name(node) => vec![(path(&node.ident).pop().unwrap(), path(&node.ident))],
            UseTree::Rename(node) => vec![(node.rename.to_string(), path(&node.ident))],
            UseTree::Group(node) => {
                node.items.iter().flat_map(|tree| leaves(tree, prefix)).collect()
            }
            UseTree::Glob(_) => Vec::new(),
        }
    }
    items.iter().flat_map(|item| match item {
        Item::Use(node) => leaves(&node.tree, &[]),
        _ => Vec::new(),
    })
}

/// Formats items as source text.
pub fn unparse(items: impl IntoIterator<Item = Item>) -> String {
    let mut file = syn::parse_file("").unwrap();
    file.items.extend(items);
    prettyplease::unparse(&file)
}
