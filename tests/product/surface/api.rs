//! Lists the public API from the source: what `lib.rs` exports, with its public fields, methods and
//! traits, and without docs or bodies.

use std::collections::BTreeMap;

use syn::{Attribute, ImplItem, Item, ItemImpl, Type, UseTree, Visibility};

use crate::support::{source_files, source_of};

/// A module's path, and then an item's name.
type Path = Vec<String>;

/// With the enums that `named!` declares, and the traits that it gives them.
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

fn paths_in(tree: &UseTree, before: &[String]) -> Vec<Path> {
    let with = |name: &syn::Ident| [before, &[name.to_string()]].concat();
    match tree {
        UseTree::Path(it) => paths_in(&it.tree, &with(&it.ident)),
        UseTree::Name(it) => vec![with(&it.ident)],
        UseTree::Group(it) => it.items.iter().flat_map(|tree| paths_in(tree, before)).collect(),
        UseTree::Rename(_) | UseTree::Glob(_) => Vec::new(),
    }
}

/// Where a name that a module uses is declared, and how; `None` if not in this crate.
fn resolve(module: &[String], name: &str) -> Option<(Path, Item)> {
    items_of(&source_of(module)?).into_iter().find_map(|item| {
        let declared = match &item {
            Item::Struct(it) => &it.ident,
            Item::Enum(it) => &it.ident,
            Item::Type(it) => &it.ident,
            Item::Trait(it) => &it.ident,
            Item::Fn(it) => &it.sig.ident,
            Item::Const(it) => &it.ident,
            Item::Use(it) => {
                let mut path =
                    paths_in(&it.tree, &[]).into_iter().find(|it| it.last().unwrap() == name)?;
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

fn strip(attributes: &mut Vec<Attribute>) {
    let kept = ["derive", "non_exhaustive", "default", "cfg", "deprecated"];
    attributes.retain(|it| kept.iter().any(|name| it.path().is_ident(name)));
}

fn outline(mut item: Item) -> String {
    match &mut item {
        Item::Struct(it) => {
            strip(&mut it.attrs);
            let fields = it.fields.iter().filter(|it| is_public(&it.vis)).cloned();
            let mut named: syn::FieldsNamed = syn::parse_str("{}").unwrap();
            named.named.extend(fields);
            named.named.iter_mut().for_each(|it| strip(&mut it.attrs));
            it.fields = syn::Fields::Named(named);
        }
        Item::Enum(it) => {
            strip(&mut it.attrs);
            it.variants.iter_mut().for_each(|it| strip(&mut it.attrs));
        }
        Item::Type(it) => strip(&mut it.attrs),
        Item::Impl(it) if it.trait_.is_some() => it.items.clear(),
        Item::Impl(it) => {
            it.items.retain_mut(|member| match member {
                ImplItem::Fn(it) => {
                    strip(&mut it.attrs);
                    it.block.stmts.clear();
                    is_public(&it.vis)
                }
                ImplItem::Const(it) => is_public(&it.vis),
                _ => true,
            });
            if it.items.is_empty() {
                return String::new();
            }
        }
        _ => {}
    }
    let mut file = syn::parse_file("").unwrap();
    file.items.push(item);
    prettyplease::unparse(&file).replace("crate::", "")
}

/// The type that an `impl` is for, if it has one of these names and the trait is not the crate's own.
fn subject(module: &[String], block: &ItemImpl, names: &[String]) -> Option<Path> {
    let last = |path: &syn::Path| path.segments.last().unwrap().ident.to_string();
    let Type::Path(own) = &*block.self_ty else { return None };
    let name = Some(last(&own.path)).filter(|it| names.contains(it))?;
    let is_private = matches!(
        block.trait_.as_ref().and_then(|it| resolve(module, &last(&it.0))),
        Some((_, Item::Trait(_)))
    );
    resolve(module, &name).filter(|_| !is_private).map(|(path, _)| path)
}

pub fn listing() -> String {
    let mut texts: BTreeMap<Path, String> = BTreeMap::new();
    for item in items_of(&source_of(&[]).unwrap()) {
        match item {
            Item::Use(it) if is_public(&it.vis) => {
                for path in paths_in(&it.tree, &[]) {
                    let (path, item) = resolve(&[], path.last().unwrap()).unwrap();
                    texts.insert(path, outline(item));
                }
            }
            Item::Mod(it) => assert!(!is_public(&it.vis) || it.ident == "cli", "{}", it.ident),
            Item::Use(_) => {}
            _ => panic!("lib.rs is to hold only modules and exports"),
        }
    }
    let names: Vec<_> = texts.keys().map(|path| path.last().unwrap().clone()).collect();
    for (module, text) in source_files() {
        for item in items_of(&text) {
            let Item::Impl(block) = &item else { continue };
            if let Some(text) = subject(&module, block, &names).and_then(|it| texts.get_mut(&it)) {
                *text += &outline(item);
            }
        }
    }
    let mut texts: Vec<_> = texts.into_iter().collect();
    texts.sort_by_key(|(path, _)| path.last().cloned());
    texts.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join("\n")
}
