//! No public call can change a session and go unrecorded.
//!
//! To add one: give it a variant at the end of `session/record/call.rs`, start it with `record!`, play it in
//! `session/record/rerun.rs`, and make it in one of the stories.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use mesh_proto::record::Entry;
use syn::visit::{self, Visit};

use crate::{entries, open, public_story, story};

/// These change the session only through other public calls, which are recorded.
const COMPOSED: [&str; 10] = [
    "Session::command_value",
    "Session::decline_request",
    "Session::kick",
    "Session::set_component_value",
    "Session::set_locked",
    "Session::set_value",
    "Transaction::exists",
    "Transaction::get_value",
    "Transaction::resolve_value",
    "Transaction::set_value",
];

#[derive(Default)]
struct Method {
    is_public: bool,
    may_change: bool,
    /// The variant that it records.
    records: Option<String>,
    /// The methods that it calls on `self`.
    calls: Vec<String>,
}

impl Visit<'_> for Method {
    fn visit_macro(&mut self, it: &syn::Macro) {
        if it.path.is_ident("record") || it.path.is_ident("record_step") {
            self.records = it
                .tokens
                .to_string()
                .split([' ', ',', '('])
                .filter(|it| !it.is_empty())
                .nth(1)
                .map(Into::into);
        }
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        if call.method == "write_send_value" {
            self.records = Some("SendValue".into());
        } else if matches!(&*call.receiver, syn::Expr::Path(it) if it.path.is_ident("self")) {
            self.calls.push(call.method.to_string());
        }
        visit::visit_expr_method_call(self, call);
    }
}

/// By names such as `Session::send`.
#[derive(Default)]
struct Methods(BTreeMap<String, Method>);

impl Visit<'_> for Methods {
    fn visit_item_impl(&mut self, block: &syn::ItemImpl) {
        let syn::Type::Path(owner) = &*block.self_ty else { return };
        let owner = &owner.path.segments.last().unwrap().ident;
        for item in block.items.iter().filter(|_| owner == "Session" || owner == "Transaction") {
            let syn::ImplItem::Fn(function) = item else { continue };
            let mut method = Method {
                is_public: block.trait_.is_some() || matches!(function.vis, syn::Visibility::Public(_)),
                may_change: function
                    .sig
                    .receiver()
                    .is_some_and(|it| it.mutability.is_some() || it.reference.is_none()),
                ..Method::default()
            };
            method.visit_block(&function.block);
            self.0.insert(format!("{owner}::{}", function.sig.ident), method);
        }
    }
}

impl Methods {
    fn of_the_core() -> Methods {
        let (mut methods, mut paths) =
            (Methods::default(), vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("../mesh-proto/src")]);
        while let Some(path) = paths.pop() {
            if path.is_dir() {
                paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            } else if !path.ends_with("session/testing.rs") {
                methods.visit_file(&syn::parse_file(&std::fs::read_to_string(path).unwrap()).unwrap());
            }
        }
        methods
    }

    /// Whether a method of `owner` is recorded, or calls one that is.
    fn leads_to_a_record(&self, owner: &str, name: &str, depth: usize) -> bool {
        self.0.get(&format!("{owner}::{name}")).is_some_and(|method| {
            method.records.is_some()
                || (depth > 0 && method.calls.iter().any(|it| self.leads_to_a_record(owner, it, depth - 1)))
        })
    }

    fn faults(&self) -> Vec<String> {
        let fault = |(full_name, method): (&String, &Method)| {
            let (owner, name) = full_name.split_once("::").unwrap();
            let cause = match &method.records {
                None if method.is_public && method.may_change && !COMPOSED.contains(&&**full_name) => {
                    "is not recorded"
                }
                Some(_) if method.calls.iter().any(|it| self.leads_to_a_record(owner, it, 4)) => {
                    "would be played twice"
                }
                Some(variant)
                    if name != "handle" && !name.replace('_', "").starts_with(&variant.to_lowercase()) =>
                {
                    "is recorded as another call"
                }
                _ => return None,
            };
            Some(format!("{full_name} {cause}"))
        };
        self.0.iter().filter_map(fault).collect()
    }
}

#[test]
fn every_public_method_that_may_change_a_session_is_recorded_once() {
    let methods = Methods::of_the_core();
    assert_eq!(methods.faults(), [""; 0]);
    assert!(COMPOSED.iter().all(|&name| methods.0[name].records.is_none()));
}

#[test]
fn and_one_that_is_not_would_be_named() {
    let source = "impl Session<'_> {
        pub fn kick(&mut self) { record!(self, Kick); }
        fn remove(&mut self) { self.kick(); }
        pub fn ban(&mut self) { record!(self, Ban); self.remove(); }
        pub fn invite(&mut self) { record!(self, Kick { member }); }
        pub fn mute(&mut self) {}
        pub fn is_muted(&self) {}
    }";
    let mut methods = Methods::default();
    methods.visit_file(&syn::parse_file(source).unwrap());
    let faults = ["ban would be played twice", "invite is recorded as another call", "mute is not recorded"];
    assert_eq!(methods.faults(), faults.map(|fault| format!("Session::{fault}")));
}

#[test]
fn the_stories_make_every_call_and_replay_exactly() {
    let mut calls = Vec::new();
    for recording in [story::recording(), public_story::recording()] {
        let mut replay = open(&recording).unwrap();
        replay.finish().unwrap();
        assert_eq!(replay.difference(), None);
        calls.extend(entries(&recording, |entry| matches!(entry, Entry::Call { .. })));
    }
    let name = |call: &str| {
        let (owner, call) = call
            .split_once("InTransaction(")
            .map_or(("Session", &call["Call { call: ".len()..]), |it| ("Transaction", it.1));
        format!("{owner}::{}", call.split([' ', ',', ')']).next().unwrap())
    };
    let made: BTreeSet<String> = calls.iter().map(|call| name(call)).collect();
    let unshown = ["of_input", "PollCommand", "PollEvent", "MayHaveEvent"];
    let methods = Methods::of_the_core().0;
    let all = methods.iter().filter_map(|(name, method)| {
        let variant = method.records.as_deref().filter(|variant| !unshown.contains(variant))?;
        Some(format!("{}::{variant}", name.split_once("::")?.0))
    });
    assert_eq!(all.filter(|call| !made.contains(call)).collect::<Vec<_>>(), [""; 0]);
    assert!(calls.iter().any(|call| call.contains("fe80::1%3")));
    assert!(calls.iter().any(|call| call.contains("value: None") && call.contains("Some(Encoding)")));
}
