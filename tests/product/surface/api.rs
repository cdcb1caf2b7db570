//! Lists the public API from the source: what `lib.rs` exports, with its public fields, methods and
//! traits, and without docs or bodies.

use std::collections::BTreeMap;

use syn::{Attribute, ImplItem, Item, Type, Visibility};

use crate::support::sources::{Path, ROOT, Sources, imports, name_of, unparse};

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

fn strip_attributes(attributes: &mut Vec<Attribute>) {
    let kept = ["derive", "non_exhaustive", "default", "cfg", "deprecated", "strum"];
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
            for variant in &mut node.variants {
                strip_attributes(&mut variant.attrs);
                variant.fields.iter_mut().for_each(|field| strip_attributes(&mut field.attrs));
            }
        }
        Item::Fn(node) => {
            strip_attributes(&mut node.attrs);
            node.block.stmts.clear();
        }
        Item::Type(node) => strip_attributes(&mut node.attrs),
        Item::Impl(node) if node.trait_.is_some() => node.items.clear(),
        Item::Impl(node) => {
            node.attrs.clear();
            node.items.retain_mut(|member| match member {
                ImplItem::Fn(node) => {
                    strip_attributes(&mut node.attrs);
                    node.block.stmts.clear();
                    is_public(&node.vis)
                }
                ImplItem::Const(node) => {
                    strip_attributes(&mut node.attrs);
                    is_public(&node.vis)
                }
                _ => true,
            });
            if node.items.is_empty() {
                return String::new();
            }
        }
        _ => {}
    }
    unparse([item]).replace("crate::", "")
}

/// Each exported item, by its name and the module that declares it.
pub fn exports(sources: &Sources) -> BTreeMap<(String, Path), &Item> {
    let root = [ROOT.to_owned()];
    let mut public_uses = sources.0[&root[..]].clone();
    public_uses.retain(|item| match item {
        Item::Use(node) => is_public(&node.vis),
        Item::Mod(node) if !is_public(&node.vis) || node.ident == "cli" => false,
        _ => panic!("lib.rs is to hold only private modules and exports"),
    });
    let resolved = imports(&public_uses).map(|(name, path)| {
        let (module, item) = sources.resolve(&root, &path).unwrap();
        ((name, module), item.unwrap())
    });
    resolved.collect()
}

/// Each `impl` whose trait is not the workspace's own, with the name and module of its type.
pub fn impls(sources: &Sources) -> impl Iterator<Item = ((String, Path), &Item)> {
    let items =
        sources.0.iter().flat_map(|(module, items)| items.iter().map(move |item| (module, item)));
    items.filter_map(|(module, item)| {
        let Item::Impl(block) = item else { return None };
        let resolve = |path: &syn::Path| {
            let path: Path = path.segments.iter().map(|part| part.ident.to_string()).collect();
            sources.resolve(module, &path)
        };
        let Type::Path(self_type) = &*block.self_ty else { return None };
        let (home, declared) = resolve(&self_type.path)?;
        let is_private = block.trait_.as_ref().is_some_and(|named| resolve(&named.0).is_some());
        (!is_private).then_some(((name_of(declared?)?, home), item))
    })
}

pub fn listing() -> String {
    let sources = Sources::read();
    let exported = exports(&sources).into_iter();
    let mut texts: BTreeMap<_, _> =
        exported.map(|(key, item)| (key, outline(item.clone()))).collect();
    for (key, block) in impls(&sources) {
        texts.entry(key).and_modify(|text| *text += &outline(block.clone()));
    }
    Vec::from_iter(texts.into_values()).join("\n")
}
