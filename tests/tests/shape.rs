//! In each crate, no files import each other in a circle, and no inner struct has many open fields.
//!
//! A file imports the file that defines an item that it names, through any re-exports and globs. Declaring
//! a module or re-exporting an item is not an import. Test code and doc links are ignored.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};
use syn::{Attribute, Item, Meta, UseTree, Visibility};

const MAX_OPEN_FIELDS: usize = 12;
/// A struct with one of these derives only describes the command's flags or its JSON.
const EXEMPT_DERIVES: [&str; 3] = ["Args", "Parser", "Serialize"];

/// A path such as `crate::wire::Frame`, split at each `::`.
type Segments = Vec<String>;
/// For each file, the files that it imports, each with one path that shows why.
type Imports<'a> = BTreeMap<&'a Path, BTreeMap<&'a Path, String>>;

#[derive(Default)]
struct Module {
    file: PathBuf,
    parent: Option<usize>,
    children: BTreeMap<String, usize>,
    defined: BTreeSet<String>,
    /// The name that each `use` brings into scope, or `*`, and its path.
    uses: Vec<(String, Segments)>,
    /// Every path that the code names, except in re-exports.
    named: BTreeSet<Segments>,
    structs: Vec<Struct>,
}

struct Struct {
    name: String,
    public: bool,
    exempt: bool,
    fields: usize,
    visible_fields: usize,
}

#[derive(Clone, Copy)]
enum Target {
    Module(usize),
    ItemIn(usize),
}

struct Crate {
    /// The root comes first.
    modules: Vec<Module>,
    library: bool,
}

/// Fills in one module of a crate, and loads its children.
struct Loader<'a> {
    modules: &'a mut Vec<Module>,
    read: &'a dyn Fn(&Path) -> Option<String>,
    index: usize,
    /// Where the files of child modules are.
    folder: PathBuf,
}

/// The words in the brackets of each attribute called `name`.
fn arguments<'a>(attributes: &'a [Attribute], name: &'a str) -> impl Iterator<Item = Vec<String>> + 'a {
    attributes.iter().filter_map(move |attribute| match &attribute.meta {
        Meta::List(list) if list.path.is_ident(name) => Some(paths_in(&list.tokens.to_string()).concat()),
        _ => None,
    })
}

fn is_test(attributes: &[Attribute]) -> bool {
    arguments(attributes, "cfg")
        .any(|words| words == ["test"] || words.starts_with(&["all".into(), "test".into()]))
}

/// Everything that looks like a path in tokens that `syn` does not parse.
fn paths_in(tokens: &str) -> Vec<Segments> {
    let code: String = tokens.replace("\\\"", "").split('"').step_by(2).collect::<Vec<_>>().join(" ");
    let code = code.replace(" :: ", "::");
    let words = code.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':');
    let words = words.map(|word| word.trim_matches(':')).filter(|word| !word.is_empty());
    words.map(|word| word.split("::").map(String::from).collect()).collect()
}

fn flatten(tree: &UseTree, prefix: &[String]) -> Vec<(String, Segments)> {
    let extend = |name: &syn::Ident| match name == "self" && !prefix.is_empty() {
        true => prefix.to_vec(),
        false => [prefix, &[name.to_string()]].concat(),
    };
    match tree {
        UseTree::Path(path) => flatten(&path.tree, &extend(&path.ident)),
        UseTree::Name(name) => vec![(extend(&name.ident).pop().unwrap(), extend(&name.ident))],
        UseTree::Rename(rename) => vec![(rename.rename.to_string(), extend(&rename.ident))],
        UseTree::Glob(_) => vec![("*".into(), prefix.to_vec())],
        UseTree::Group(group) => group.items.iter().flat_map(|tree| flatten(tree, prefix)).collect(),
    }
}

impl Loader<'_> {
    fn module(&mut self) -> &mut Module {
        &mut self.modules[self.index]
    }

    /// Notes the paths in the arguments of a macro or an attribute.
    fn scan(&mut self, tokens: &str) {
        // A lone word in lower case is more likely a variable or a field than an item.
        let is_item = |path: &Segments| path.len() > 1 || path[0].starts_with(char::is_uppercase);
        self.module().named.extend(paths_in(tokens).into_iter().filter(is_item));
    }
}

impl Visit<'_> for Loader<'_> {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, name) = match item {
            Item::Const(it) => (&it.attrs, Some(&it.ident)),
            Item::Enum(it) => (&it.attrs, Some(&it.ident)),
            Item::Fn(it) => (&it.attrs, Some(&it.sig.ident)),
            Item::Impl(it) => (&it.attrs, None),
            Item::Macro(it) => (&it.attrs, it.ident.as_ref()),
            Item::Mod(it) => (&it.attrs, None),
            Item::Static(it) => (&it.attrs, Some(&it.ident)),
            Item::Struct(it) => (&it.attrs, Some(&it.ident)),
            Item::Trait(it) => (&it.attrs, Some(&it.ident)),
            Item::Type(it) => (&it.attrs, Some(&it.ident)),
            Item::Union(it) => (&it.attrs, Some(&it.ident)),
            Item::Use(it) => (&it.attrs, None),
            _ => return,
        };
        if !is_test(attributes) {
            self.module().defined.extend(name.map(ToString::to_string));
            visit::visit_item(self, item);
        }
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        if !is_test(&method.attrs) {
            visit::visit_impl_item_fn(self, method);
        }
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        let (name, index) = (item.ident.to_string(), self.modules.len());
        let folder = self.folder.join(&name);
        let mut file = self.module().file.clone();
        let parsed;
        let items = match &item.content {
            Some((_, items)) => items,
            None => {
                let mut files = [folder.with_extension("rs"), folder.join("mod.rs")].into_iter();
                let found = files.find_map(|file| Some(((self.read)(&file)?, file)));
                let (text, path) = found.unwrap_or_else(|| panic!("{folder:?} has no file"));
                parsed = syn::parse_file(&text).unwrap_or_else(|error| panic!("{path:?}: {error}"));
                file = path;
                &parsed.items
            }
        };
        self.module().children.insert(name, index);
        self.modules.push(Module { file, parent: Some(self.index), ..Module::default() });
        let mut loader = Loader { modules: self.modules, read: self.read, index, folder };
        items.iter().for_each(|item| loader.visit_item(item));
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        for (name, path) in flatten(&item.tree, &[]) {
            if matches!(item.vis, Visibility::Inherited) {
                self.module().named.insert(path.clone());
            }
            self.module().uses.push((name, path));
        }
    }

    fn visit_item_struct(&mut self, item: &syn::ItemStruct) {
        let mut derives = arguments(&item.attrs, "derive").flatten();
        self.module().structs.push(Struct {
            name: item.ident.to_string(),
            public: matches!(item.vis, Visibility::Public(_)),
            exempt: derives.any(|name| EXEMPT_DERIVES.contains(&name.as_str())),
            fields: item.fields.len(),
            visible_fields: item.fields.iter().filter(|it| !matches!(it.vis, Visibility::Inherited)).count(),
        });
        visit::visit_item_struct(self, item);
    }

    fn visit_item_macro(&mut self, item: &syn::ItemMacro) {
        let words = paths_in(&item.mac.tokens.to_string()).concat();
        let definitions = words.windows(2).filter(|pair| ["struct", "enum"].contains(&pair[0].as_str()));
        self.module().defined.extend(definitions.map(|pair| pair[1].clone()));
        visit::visit_item_macro(self, item);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.scan(&call.tokens.to_string());
        self.visit_path(&call.path);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.leading_colon.is_none() {
            self.module().named.insert(path.segments.iter().map(|it| it.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_attribute(&mut self, attribute: &Attribute) {
        if let Meta::List(list) = &attribute.meta {
            self.scan(&list.tokens.to_string());
        }
    }

    fn visit_visibility(&mut self, _: &Visibility) {}
}

impl Crate {
    fn load(read: &dyn Fn(&Path) -> Option<String>) -> Self {
        let library = read(Path::new("main.rs")).is_none();
        let file = PathBuf::from(if library { "lib.rs" } else { "main.rs" });
        let root = syn::parse_file(&read(&file).unwrap()).unwrap();
        let mut modules = vec![Module { file, ..Module::default() }];
        Loader { modules: &mut modules, read, index: 0, folder: PathBuf::new() }.visit_file(&root);
        Self { modules, library }
    }

    fn in_workspace(name: &str) -> Self {
        let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name).join("src");
        Self::load(&|file| std::fs::read_to_string(sources.join(file)).ok())
    }

    /// What `name` means in a module: a module and a function may share a name. `open` holds the look-ups
    /// under way, because globs may import each other.
    fn look_up(&self, index: usize, name: &str, open: &mut Vec<(usize, String)>) -> Vec<Target> {
        let module = &self.modules[index];
        match name {
            "crate" => return vec![Target::Module(0)],
            "self" => return vec![Target::Module(index)],
            "super" => return module.parent.map(Target::Module).into_iter().collect(),
            _ if open.contains(&(index, name.into())) => return Vec::new(),
            _ => open.push((index, name.into())),
        }
        let mut found = Vec::from_iter(module.children.get(name).copied().map(Target::Module));
        found.extend(module.defined.contains(name).then_some(Target::ItemIn(index)));
        let paths = |name| module.uses.iter().filter(move |it| it.0 == name).map(|it| &it.1);
        found.extend(paths(name).flat_map(|path| self.resolve(index, path, open)));
        if found.is_empty() && paths(name).next().is_none() {
            for target in paths("*").flat_map(|path| self.resolve(index, path, open)).collect::<Vec<_>>() {
                if let Target::Module(source) = target {
                    found.extend(self.look_up(source, name, open));
                }
            }
        }
        open.pop();
        found
    }

    /// Where `path` leads from a module, or nothing if it leaves the crate.
    fn resolve(&self, index: usize, path: &[String], open: &mut Vec<(usize, String)>) -> Vec<Target> {
        let mut targets = vec![Target::Module(index)];
        for name in path {
            match targets.iter().find(|target| matches!(target, Target::Module(_))) {
                Some(&Target::Module(module)) => targets = self.look_up(module, name, open),
                _ => break, // The rest names a variant or an associated item.
            }
        }
        targets
    }

    fn imports(&self) -> Imports<'_> {
        let mut imports = Imports::new();
        for (index, module) in self.modules.iter().enumerate() {
            for path in &module.named {
                for target in self.resolve(index, path, &mut Vec::new()) {
                    if let Target::ItemIn(home) = target
                        && self.modules[home].file != module.file
                    {
                        let imported = imports.entry(&module.file).or_default();
                        imported.entry(&self.modules[home].file).or_insert_with(|| path.join("::"));
                    }
                }
            }
        }
        imports
    }

    /// One line for each import that is part of a circle.
    fn circles(&self) -> Vec<String> {
        let imports = self.imports();
        let mut faults = Vec::new();
        for (file, imported) in &imports {
            for (other, path) in imported.iter().filter(|(other, _)| reaches(&imports, other, file)) {
                faults.push(format!("{} imports {} ({path})", file.display(), other.display()));
            }
        }
        faults
    }

    /// One line for each inner struct with too many fields that other files can touch.
    fn wide_structs(&self) -> Vec<String> {
        let mut faults = Vec::new();
        for module in &self.modules {
            let has_child_files = module.children.values().any(|&it| self.modules[it].file != module.file);
            for it in module.structs.iter().filter(|it| !if self.library { it.public } else { it.exempt }) {
                let open = if has_child_files { it.fields } else { it.visible_fields };
                if open > MAX_OPEN_FIELDS {
                    faults.push(format!("{}: {} has {open} open fields", module.file.display(), it.name));
                }
            }
        }
        faults
    }
}

fn reaches(imports: &Imports, from: &Path, to: &Path) -> bool {
    let (mut seen, mut pending) = (BTreeSet::from([from]), vec![from]);
    while let Some(file) = pending.pop() {
        pending.extend(imports.get(file).into_iter().flat_map(BTreeMap::keys).filter(|it| seen.insert(it)));
    }
    seen.contains(to)
}

macro_rules! check_crates {
    ($($name:ident),*) => {$(
        mod $name {
            fn sources() -> super::Crate {
                super::Crate::in_workspace(&stringify!($name).replace('_', "-"))
            }

            #[test]
            fn no_files_import_each_other_in_a_circle() {
                let sources = sources();
                assert!(!sources.imports().is_empty());
                let faults = sources.circles();
                assert!(faults.is_empty(), "these imports form circles:\n{}", faults.join("\n"));
            }

            #[test]
            fn no_inner_struct_has_too_many_open_fields() {
                let faults = sources().wide_structs();
                assert!(faults.is_empty(), "these structs are too wide:\n{}", faults.join("\n"));
            }
        }
    )*};
}

check_crates!(mesh_proto, mesh_sim, mesh_cli, mesh_cluster, mesh_ffi, mesh_std, mesh_embassy);

mod checker {
    use super::*;

    fn planted(files: &[(&str, &str)]) -> Crate {
        Crate::load(&|path| files.iter().find(|file| Path::new(file.0) == path).map(|file| file.1.into()))
    }

    /// The circles of a crate in which `b.rs` imports `a.rs`, and `a.rs` holds `code`.
    fn circles_with(code: &str) -> Vec<String> {
        let root = "mod a; mod b; pub use a::*; pub use b::{B as Renamed, *};";
        let b = "use crate::A; pub struct B; pub fn f() {} id! { pub struct Id; }";
        planted(&[("lib.rs", root), ("a.rs", &format!("{code} pub struct A;")), ("b.rs", b)]).circles()
    }

    fn wide(file: &str, head: &str, visibility: &str, fields: usize) -> Vec<String> {
        let fields: String = (0..fields).map(|index| format!("{visibility} f{index}: u8,")).collect();
        planted(&[(file, &format!("{head} struct S {{ {fields} }}")), ("child.rs", "")]).wide_structs()
    }

    #[test]
    fn a_circle_is_found_however_the_import_is_written() {
        assert_eq!(
            circles_with("use crate::B;"),
            ["a.rs imports b.rs (crate::B)", "b.rs imports a.rs (crate::A)"]
        );
        for code in [
            "use super::{b::{B}};",
            "use crate::Renamed;",
            "use crate::Id;",
            "use super::*; fn g(_: B) {}",
            "use crate::b::{self}; fn g() { b::f() }",
            "fn g() { use crate::f; }",
            "fn g() -> Option<crate::B> { super::B::new() }",
            "fn g() { assert!(crate::b::f()) }",
            "pub use crate::b::B; fn g(_: B) {}",
            "struct Flags { #[arg(value_parser = crate::b::f)] x: u8 }",
            "mod inner { use super::super::B; }",
        ] {
            assert_eq!(circles_with(code).len(), 2, "{code}");
        }
    }

    #[test]
    fn re_exports_tests_and_doc_links_are_not_imports() {
        for code in [
            "pub(crate) use crate::b::B;",
            "#[cfg(test)] mod tests { use crate::B; }",
            "#[cfg(test)] mod tests;",
            "/// See [`crate::B`].\n",
            "fn g() { panic!(\"crate::B\") }",
            "use super::*; use other::B; fn g(_: B) {}",
        ] {
            assert_eq!(circles_with(code), [""; 0], "{code}");
        }
    }

    #[test]
    fn a_long_circle_names_its_own_files_only() {
        let sources = planted(&[
            ("lib.rs", "mod a; mod c; use a::A;"),
            ("a/mod.rs", "mod b; pub struct A(b::B);"),
            ("a/b.rs", "pub struct B(crate::c::C);"),
            ("c.rs", "pub struct C(Box<crate::a::A>);"),
        ]);
        let files: Vec<_> =
            sources.circles().iter().map(|it| it.split(' ').next().unwrap().to_owned()).collect();
        assert_eq!(
            files.iter().map(Path::new).collect::<Vec<_>>(),
            ["a/b.rs", "a/mod.rs", "c.rs"].map(Path::new)
        );
    }

    #[test]
    fn a_field_is_open_if_another_file_can_touch_it() {
        assert_eq!(wide("lib.rs", "pub(crate)", "pub(super)", 13), ["lib.rs: S has 13 open fields"]);
        assert_eq!(wide("lib.rs", "mod child;", "", 13).len(), 1);
        assert!(wide("lib.rs", "", "pub", 12).is_empty());
        assert!(wide("lib.rs", "#[cfg(test)] mod child;", "", 13).is_empty());
    }

    #[test]
    fn only_public_api_flags_and_json_may_be_wide() {
        assert!(wide("lib.rs", "pub", "pub", 13).is_empty());
        assert!(wide("main.rs", "#[derive(Debug, clap::Args)]", "pub", 13).is_empty());
        assert_eq!(wide("main.rs", "pub", "pub", 13).len(), 1);
        assert_eq!(wide("lib.rs", "#[derive(Serialize)]", "pub", 13).len(), 1);
    }
}
