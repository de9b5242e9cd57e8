//! The folders of the `argand` crate stand in an order, and none uses a later one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const ORDER: [&str; 11] =
    ["run", "model", "sample", "analysis", "fit", "study", "chi2", "slices", "present", "foreign", "cli"];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("crates/argand/src")
}

/// The code of each file in a folder and below it, without its comments.
fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let of_entry = |path: PathBuf| {
        if path.is_dir() {
            return sources(&path);
        }
        let text = std::fs::read_to_string(&path).unwrap();
        let code = Vec::from_iter(text.lines().filter(|line| !line.trim_start().starts_with("//")));
        vec![(path, code.join("\n"))]
    };
    std::fs::read_dir(folder).unwrap().flat_map(|entry| of_entry(entry.unwrap().path())).collect()
}

/// The word that follows each `opening`. It is empty where something else follows.
fn words_after<'a>(code: &'a str, opening: &'a str) -> impl Iterator<Item = &'a str> {
    let word =
        |rest: &'a str| rest.split(|sign: char| !sign.is_alphanumeric() && sign != '_').next().unwrap();
    code.split(opening).skip(1).map(word)
}

#[test]
fn no_folder_imports_a_later_one() {
    for (rank, folder) in ORDER.iter().enumerate().filter(|(_, folder)| **folder != "cli") {
        for (path, code) in sources(&root().join(folder)) {
            // The names that `lib.rs` exports would hide where they come from, so they are refused too.
            for used in words_after(&code, "crate::") {
                assert!(
                    used == "error" || ORDER[..=rank].contains(&used),
                    "{} uses crate::{used}",
                    path.display()
                );
            }
            assert!(!code.contains("super::super"), "{} leaves its folder by `super`", path.display());
        }
    }
}

#[test]
fn no_folder_calls_a_method_that_only_a_later_one_defines() {
    let mut defined = BTreeSet::new();
    let mut earlier: Vec<(PathBuf, String)> = Vec::new();
    for folder in ORDER {
        let files = sources(&root().join(folder));
        for (path, code) in &files {
            let blocks = code.split("\nimpl ").skip(1).map(|block| block.split("\n}").next().unwrap());
            let is_foreign = |block: &&str| {
                let declaration = format!("struct {} ", block.split([' ', '<']).next().unwrap());
                earlier.iter().any(|(_, code)| code.contains(&declaration))
                    && !files.iter().any(|(_, code)| code.contains(&declaration))
            };
            let methods = blocks.filter(is_foreign).flat_map(|block| words_after(block, " fn "));
            for method in methods.filter(|method| !defined.contains(*method)) {
                let caller = earlier.iter().find(|(_, code)| code.contains(&format!("self.{method}(")));
                assert!(
                    caller.is_none(),
                    "{:?} calls `{method}` of {}",
                    caller.map(|(path, _)| path),
                    path.display()
                );
            }
        }
        defined.extend(files.iter().flat_map(|(_, code)| words_after(code, "fn ")).map(str::to_owned));
        earlier.extend(files);
    }
}

#[test]
fn every_file_is_in_one_of_the_folders() {
    let names =
        std::fs::read_dir(root()).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let others = BTreeSet::from_iter(names.filter(|name| !ORDER.contains(&name.as_str())));
    assert_eq!(Vec::from_iter(others), ["error.rs", "lib.rs", "main.rs"]);
}
