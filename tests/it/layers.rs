//! The direction of imports, which `docs/architecture.md` describes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::command::repository;

/// A module may import only from those before it.
const LAYERS: &str = "limits diag system tensor target io cycles asm cpp graph memory plan builder check state \
                      backend engine ops program generate report verify testing sdk";

/// A module's path below the crate's root.
type Module = Vec<String>;

/// Each module's code, without its comments and its unit tests.
fn read_modules(folder: &Path, parent: &[String], all: &mut BTreeMap<Module, String>) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let own = [parent, &[name.to_owned()]].concat();
        if path.is_dir() {
            read_modules(&path, &own, all);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = std::fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let code: Vec<_> = code.filter(|line| !line.trim_start().starts_with("//")).collect();
            all.insert(if name == "mod" { parent.to_vec() } else { own }, code.join("\n"));
        }
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The paths that follow `prefix` in some code. `a::{b, c}` gives `a::b` and `a::c`.
fn paths_after<'a>(code: &'a str, prefix: &str) -> Vec<Vec<&'a str>> {
    let mut paths = Vec::new();
    for rest in code.split(prefix).skip(1) {
        let end = rest.find(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).unwrap();
        let stem: Vec<_> = words(&rest[..end]).collect();
        match rest[end..].strip_prefix('{').and_then(|list| list.split_once('}')) {
            Some((list, _)) => paths.extend(words(list).map(|name| [&stem[..], &[name]].concat())),
            None => paths.push(stem),
        }
    }
    paths
}

/// The module that a path leads to from `base`. An item that a folder passes on is its child's.
fn owner(modules: &BTreeMap<Module, String>, base: &[String], path: &[&str]) -> Module {
    let mut module = base.to_vec();
    for &name in path {
        let child = |name: &str| [&module[..], &[name.to_owned()]].concat();
        if name == "super" {
            module.pop();
        } else if modules.contains_key(&child(name)) {
            module = child(name);
        } else {
            let imports = modules.get(&module).map(|code| paths_after(code, "use "));
            let passed_on = imports.into_iter().flatten().find(|import| {
                import.last() == Some(&name) && modules.contains_key(&child(import[0]))
            });
            return passed_on.map_or(module.clone(), |import| child(import[0]));
        }
    }
    module
}

/// Every import, as the module that makes it and the module that it names.
fn imports() -> Vec<(Module, Module)> {
    let mut modules = BTreeMap::new();
    read_modules(Path::new(&repository("src")), &[], &mut modules);
    let mut imports = Vec::new();
    for (module, code) in
        modules.iter().filter(|(module, _)| !["lib", "main"].contains(&&*module[0]))
    {
        for (prefix, base) in [("crate::", &[][..]), ("super::", &module[..module.len() - 1])] {
            let paths = paths_after(code, prefix);
            imports.extend(paths.iter().map(|path| (module.clone(), owner(&modules, base, path))));
        }
    }
    assert!(imports.len() > 500, "only {} imports were found", imports.len());
    imports
}

#[test]
fn a_layer_imports_from_the_owners_below_it() {
    let rank = |module: &Module| LAYERS.split_whitespace().position(|layer| layer == module[0]);
    // The command is a crate of its own, which the compiler holds to the public API.
    for (from, to) in imports().iter().filter(|(from, _)| from[0] != "cli") {
        assert!(!to.is_empty(), "{from:?} imports through the crate's root");
        assert!(rank(to).is_some() && rank(to) <= rank(from), "{from:?} imports {to:?}");
    }
}

#[test]
fn the_files_of_a_folder_form_no_ring() {
    let mut edges = BTreeSet::new();
    for (from, to) in imports() {
        // An import joins the two children of the innermost folder that holds both ends.
        if let Some(depth) = from.iter().zip(&to).position(|(a, b)| a != b) {
            edges.insert((from[..=depth].join("::"), to[..=depth].join("::")));
        }
    }
    // An import is in no ring if nothing imports its maker, or if what it names imports nothing.
    loop {
        let (sources, targets): (BTreeSet<_>, BTreeSet<_>) = edges.iter().cloned().unzip();
        let before = edges.len();
        edges.retain(|(from, to)| targets.contains(from) && sources.contains(to));
        if edges.len() == before {
            break;
        }
    }
    assert!(edges.is_empty(), "{edges:#?}");
}
