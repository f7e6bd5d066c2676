//! A module imports only from the layers below it.

use std::path::{Path, PathBuf};

const LAYERS: [&[&str]; 14] = [
    &["error"],
    &["memory", "names", "numeric"],
    &["data"],
    &["loss", "kernel", "bias"],
    &["problem"],
    &["gram"],
    &["model"],
    &["certificate"],
    &["solver"],
    &["diagnostics", "verification"],
    &["tune"],
    &["io", "reference"],
    &["cluster", "oracle"],
    &["cli"],
];

pub fn rust_files(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
        Err(_) => {
            path.extension().is_some_and(|extension| extension == "rs").then(|| path.to_owned()).into_iter().collect()
        }
    }
}

/// Each `crate::name` in a module's code, with its file.
fn imports(module: &str) -> Vec<(String, PathBuf)> {
    let files = rust_files(Path::new("src")).into_iter();
    let mut found = Vec::new();
    for file in files.filter(|file| Path::new(file.iter().nth(1).unwrap()).file_stem().unwrap() == module) {
        let text = std::fs::read_to_string(&file).unwrap();
        for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
            let name = |rest: &str| rest.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
            found.extend(line.split("crate::").skip(1).map(|rest| (name(rest), file.clone())));
        }
    }
    found
}

#[test]
fn modules_import_only_from_lower_layers() {
    let mut checked = 0;
    for (level, modules) in LAYERS.iter().enumerate() {
        for &module in modules.iter().filter(|&&module| module != "reference") {
            for (name, file) in imports(module) {
                assert!(
                    name == module || LAYERS[..level].concat().contains(&name.as_str()),
                    "{file:?} imports {name:?}"
                );
                checked += 1;
            }
        }
    }
    assert!(checked > 100);
}

#[test]
fn the_references_borrow_nothing_from_the_code_that_they_check() {
    let allowed = ["reference", "loss", "kernel", "bias", "Features", "Interval", "Problem", "Row"];
    let found = imports("reference");
    assert!(found.len() > 5);
    for (name, file) in found {
        assert!(allowed.contains(&name.as_str()), "{file:?} imports {name:?}");
    }
    for file in rust_files(Path::new("src/reference")) {
        let text = std::fs::read_to_string(&file).unwrap();
        // These reach the production code through `Problem`, or round the check above.
        for call in [".fit(", ".fit_with(", ".part(", ".dual_shape(", "super::super::", "faer"] {
            assert!(!text.contains(call), "{file:?} uses {call}");
        }
        assert!(!(file.to_string_lossy().contains("dual_qp") && text.contains("loss.map(")), "{file:?} touches S");
    }
}

#[test]
fn the_rigorous_check_shares_no_formula() {
    let allowed = [
        "bias::Bias",
        "data::Row",
        "error::",
        "kernel::KernelSpec",
        "loss::LossSpec",
        "model::",
        "numeric::Interval",
        "problem::Problem",
    ];
    let files = rust_files(Path::new("src/certificate/rigorous"));
    assert!(files.len() > 3);
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap();
        for import in text.split("crate::").skip(1) {
            assert!(allowed.iter().any(|name| import.starts_with(name)), "{file:?} imports {}", &import[..20]);
        }
        for call in [".part(", ".build(", "formulation.loss.value", "formulation.kernel.value", "super::super::"] {
            assert!(!text.contains(call), "{file:?} uses {call}");
        }
    }
}
