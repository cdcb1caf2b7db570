//! Lists the public API from the source: what `lib.rs` exports, with its public fields, methods and
//! traits, and without docs or bodies.

use std::collections::BTreeMap;

use syn::{Attribute, ImplItem, Item, ItemImpl, Type, UseTree, Visibility};

use crate::support::{source_files, source_of};

/// A module's path, and then an item's name.
type Path = Vec<String>;

/// Parses a file's items, and expands `named!` into its enum and trait impls.
fn items_of(text: &str) -> Vec<Item> {
    let expand = |item| match item {
        Item::Macro(call) if call.mac.path.is_ident("named") => {
            let name = call.mac.parse_body::<syn::ItemEnum>().unwrap().ident;
            let traits = format!("impl Display for {name} {{}} impl FromStr for {name} {{}}");
            [vec![call.mac.parse_body().unwrap()], syn::parse_file(&traits).unwrap().items].concat()
        }
        other => vec![other],
    };
    syn::parse_file(text).unwrap().items.into_iter().flat_map(expand).collect()
}

fn paths_in(tree: &UseTree, prefix: &[String]) -> Vec<Path> {
    let append = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
    match tree {
        UseTree::Path(node) => paths_in(&node.tree, &append(&node.ident)),
        UseTree::Name(node) => vec![append(&node.ident)],
        UseTree::Group(node) => node.items.iter().flat_map(|tree| paths_in(tree, prefix)).collect(),
        UseTree::Rename(_) | UseTree::Glob(_) => Vec::new(),
    }
}

/// The path and declaration of a name that `module` uses, or `None` if it is from another crate.
fn resolve(module: &[String], name: &str) -> Option<(Path, Item)> {
    items_of(&source_of(module)?).into_iter().find_map(|item| {
        let declared = match &item {
            Item::Struct(node) => &node.ident,
            Item::Enum(node) => &node.ident,
            Item::Type(node) => &node.ident,
            Item::Trait(node) => &node.ident,
            Item::Fn(node) => &node.sig.ident,
            Item::Const(node) => &node.ident,
            Item::Use(node) => {
                let mut path = paths_in(&node.tree, &[])
                    .into_iter()
                    .find(|path| path.last().unwrap() == name)?;
                let mut from = module.to_vec();
                for step in path.drain(..path.len() - 1) {
                    match step.as_str() {
                        "crate" => from.clear(),
                        "super" => _ = from.pop(),
                        _ => from.push(step),
                    }
                }
                return resolve(&from, name);
            }
            _ => return None,
        };
        (declared == name).then(|| ([module, &[name.to_owned()]].concat(), item.clone()))
    })
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

fn strip_attributes(attributes: &mut Vec<Attribute>) {
    let kept = ["derive", "non_exhaustive", "default", "cfg", "deprecated"];
    attributes.retain(|attribute| kept.iter().any(|name| attribute.path().is_ident(name)));
}

fn outline(mut item: Item) -> String {
    match &mut item {
        Item::Struct(node) => {
            strip_attributes(&mut node.attrs);
            let fields = node.fields.iter().filter(|field| is_public(&field.vis)).cloned();
            let mut named: syn::FieldsNamed = syn::parse_str("{}").unwrap();
            named.named.extend(fields);
            named.named.iter_mut().for_each(|field| strip_attributes(&mut field.attrs));
            node.fields = syn::Fields::Named(named);
        }
        Item::Enum(node) => {
            strip_attributes(&mut node.attrs);
            node.variants.iter_mut().for_each(|variant| strip_attributes(&mut variant.attrs));
        }
        Item::Type(node) => strip_attributes(&mut node.attrs),
        Item::Impl(node) if node.trait_.is_some() => node.items.clear(),
        Item::Impl(node) => {
            node.items.retain_mut(|member| match member {
                ImplItem::Fn(node) => {
                    strip_attributes(&mut node.attrs);
                    node.block.stmts.clear();
                    is_public(&node.vis)
                }
                ImplItem::Const(node) => is_public(&node.vis),
                _ => true,
            });
            if node.items.is_empty() {
                return String::new();
            }
        }
        _ => {}
    }
    let mut file = syn::parse_file("").unwrap();
    file.items.push(item);
    prettyplease::unparse(&file).replace("crate::", "")
}

/// The type that an `impl` is for, if it is one of `names` and the trait is not the crate's own.
fn impl_target(module: &[String], block: &ItemImpl, names: &[String]) -> Option<Path> {
    let last = |path: &syn::Path| path.segments.last().unwrap().ident.to_string();
    let Type::Path(self_type) = &*block.self_ty else { return None };
    let name = Some(last(&self_type.path)).filter(|name| names.contains(name))?;
    let is_private = matches!(
        block.trait_.as_ref().and_then(|trait_ref| resolve(module, &last(&trait_ref.0))),
        Some((_, Item::Trait(_)))
    );
    resolve(module, &name).filter(|_| !is_private).map(|(path, _)| path)
}

pub fn listing() -> String {
    let mut texts: BTreeMap<Path, String> = BTreeMap::new();
    for item in items_of(&source_of(&[]).unwrap()) {
        match item {
            Item::Use(node) if is_public(&node.vis) => {
                for path in paths_in(&node.tree, &[]) {
                    let (path, item) = resolve(&[], path.last().unwrap()).unwrap();
                    texts.insert(path, outline(item));
                }
            }
            Item::Mod(node) => {
                assert!(!is_public(&node.vis) || node.ident == "cli", "{}", node.ident)
            }
            Item::Use(_) => {}
            _ => panic!("lib.rs is to hold only modules and exports"),
        }
    }
    let names: Vec<_> = texts.keys().map(|path| path.last().unwrap().clone()).collect();
    for (module, text) in source_files() {
        for item in items_of(&text) {
            let Item::Impl(block) = &item else { continue };
            if let Some(text) =
                impl_target(&module, block, &names).and_then(|path| texts.get_mut(&path))
            {
                *text += &outline(item);
            }
        }
    }
    let mut texts: Vec<_> = texts.into_iter().collect();
    texts.sort_by_key(|(path, _)| path.last().cloned());
    texts.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join("\n")
}
